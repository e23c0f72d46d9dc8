//! What the launches of one function add up to.

use warpsmith_ir::{Function, Module, Op};

use super::difference::compared_values;
use super::mismatch::Mismatch;
use super::subject::Trial;
use crate::reference::{Place, Skip};
use crate::stop::Stop;

/// Where one launch leads to something without a model, another may still show a fault. This many are passed over.
const MOST_NOT_MODELLED: usize = 8;

/// What a check says about the code that was emitted for one function or global.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Some results were compared with what the IR fixes, and all were right.
    Right,
    /// The same, but some of the code ran only on launches that were skipped, for this reason.
    PartlyRight(Stop),
    /// It is wrong on a launch for which the function is defined.
    Wrong(Box<Mismatch>),
    /// It ran, but the IR fixes none of its results.
    Unconstrained,
    /// Every launch was skipped, most of them for this reason.
    Skipped(Stop),
}

impl Outcome {
    /// Whether code is unchecked for want of a model or of time, and not for what the IR does.
    pub fn lacks_model(&self) -> bool {
        let (Self::PartlyRight(stop) | Self::Skipped(stop)) = self else {
            return false;
        };
        !stop.is_the_programs()
    }
}

/// The outcome of a check, with how much that rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// What the check says.
    pub outcome: Outcome,
    /// The instruction and the thread at which the IR may be undefined, if that is why code is unchecked.
    pub place: Option<String>,
    /// The most threads in one launch.
    pub threads: u32,
    /// How many launches ran on both sides.
    pub launches: usize,
    /// How many results were compared with a value or a bound.
    pub values: usize,
    /// The share of the function's own instructions that ran on both sides.
    pub percent_run: u32,
}

impl Report {
    /// Why all or some of the code is unchecked, for a user.
    pub fn gap(&self) -> Option<String> {
        let reason = |stop: &Stop| match (stop, &self.place) {
            (Stop::Undefined(what), Some(place)) => {
                format!("the IR may be undefined ({what}): {place}")
            }
            (Stop::Undefined(what), None) => format!("the IR may be undefined ({what})"),
            (other, _) => other.to_string(),
        };
        match &self.outcome {
            Outcome::Right | Outcome::Wrong(_) => None,
            Outcome::PartlyRight(stop) => Some(format!("a part is unchecked: {}", reason(stop))),
            Outcome::Unconstrained => {
                Some("unchecked: the IR fixes none of its results".to_owned())
            }
            Outcome::Skipped(stop) => Some(format!("unchecked: {}", reason(stop))),
        }
    }

    /// The report for something of which nothing ran.
    pub fn skipped(reason: impl Into<Stop>) -> Self {
        Self {
            outcome: Outcome::Skipped(reason.into()),
            place: None,
            threads: 0,
            launches: 0,
            values: 0,
            percent_run: 0,
        }
    }
}

/// What the launches of one function have shown so far.
pub(super) struct Tally<'f> {
    function: &'f Function,
    report: Report,
    /// Why launches were skipped, each with how many were.
    stops: Vec<(Stop, usize)>,
    /// Where the IR was first undefined for each reason.
    places: Vec<(Stop, Place)>,
    /// For each block of the function, whether it has run on both sides, or else why a launch that entered it was skipped.
    blocks: Vec<Option<Result<(), Stop>>>,
    /// The most threads in a block that has run, and the fewest in a block that had a race, with that race.
    largest_block: u32,
    race: Option<(u32, Stop)>,
}

impl<'f> Tally<'f> {
    pub(super) fn new(function: &'f Function) -> Self {
        Self {
            function,
            report: Report::skipped(Stop::Cancelled),
            stops: Vec::new(),
            places: Vec::new(),
            blocks: vec![None; function.blocks.len()],
            largest_block: 0,
            race: None,
        }
    }

    pub(super) fn add_trial(&mut self, trial: &Trial) {
        let (expected, report) = (&trial.expected, &mut self.report);
        let entered = self
            .blocks
            .iter_mut()
            .zip(&expected.entered)
            .filter(|(_, is_entered)| **is_entered);
        entered.for_each(|(block, _)| *block = Some(Ok(())));
        self.largest_block = self.largest_block.max(expected.launch.grid.block_size());
        report.launches += 1;
        report.threads = report.threads.max(expected.launch.thread_count());
        report.values += trial
            .observed
            .as_ref()
            .map_or(1, |observed| compared_values(expected, observed));
    }

    /// Adds a run that proves nothing.
    pub(super) fn add_skipped(&mut self, skip: Skip, block_size: u32) {
        let Skip {
            stop,
            entered,
            place,
        } = skip;
        let entered = self
            .blocks
            .iter_mut()
            .zip(&entered)
            .filter(|(_, is_entered)| **is_entered);
        entered.for_each(|(block, _)| _ = block.get_or_insert_with(|| Err(stop.clone())));
        if matches!(stop, Stop::Race(_))
            && self
                .race
                .as_ref()
                .is_none_or(|(size, _)| block_size < *size)
        {
            self.race = Some((block_size, stop.clone()));
        }
        match self.stops.iter_mut().find(|(known, _)| *known == stop) {
            Some((_, count)) => *count += 1,
            None => {
                self.places.extend(place.map(|place| (stop.clone(), place)));
                self.stops.push((stop, 1));
            }
        }
    }

    pub(super) fn is_hopeless(&self) -> bool {
        let count = |(stop, count): &(Stop, usize)| match stop {
            Stop::Cancelled => MOST_NOT_MODELLED + 1,
            Stop::NotModelled(_) => *count,
            _ => 0,
        };
        self.stops.iter().map(count).sum::<usize>() > MOST_NOT_MODELLED
    }

    /// The report, with `wrong` for its outcome if there is a mismatch.
    pub(super) fn report(self, wrong: Option<Mismatch>, module: &Module) -> Report {
        let size = |(block, _): (&warpsmith_ir::Block, _)| {
            block
                .insts
                .iter()
                .filter(|inst| !inst.is_debug_record())
                .count()
        };
        let blocks = self.function.blocks.iter().zip(&self.blocks);
        let ran: usize = blocks
            .clone()
            .filter(|(_, state)| matches!(state, Some(Ok(()))))
            .map(size)
            .sum();
        let outcome = wrong.map_or_else(
            || self.outcome(),
            |mismatch| Outcome::Wrong(Box::new(mismatch)),
        );
        let place = match &outcome {
            Outcome::PartlyRight(stop @ Stop::Undefined(_))
            | Outcome::Skipped(stop @ Stop::Undefined(_)) => {
                self.places.iter().find(|(known, _)| known == stop)
            }
            _ => None,
        };
        Report {
            outcome,
            place: place.map(|(_, place)| place.describe(module)),
            percent_run: (100 * ran / blocks.map(size).sum::<usize>().max(1)) as u32,
            ..self.report
        }
    }

    fn outcome(&self) -> Outcome {
        let mut stops = self.stops.iter().map(|(stop, _)| stop);
        let ours = stops.find(|stop| !stop.is_the_programs());
        // A kernel may be made for smaller blocks than were tried, but hardly for a single wave.
        let race = self
            .race
            .as_ref()
            .filter(|(size, _)| *size > self.largest_block && self.largest_block <= 32);
        let commonest = self
            .stops
            .iter()
            .max_by_key(|(_, count)| *count)
            .map(|(stop, _)| stop);
        // A block that ends in `unreachable` is on no defined launch, and so has nothing to check.
        let missed = self
            .function
            .blocks
            .iter()
            .zip(&self.blocks)
            .find_map(|(block, state)| {
                let is_dead_end = block
                    .insts
                    .last()
                    .is_some_and(|last| last.op == Op::Unreachable);
                state.as_ref()?.as_ref().err().filter(|_| !is_dead_end)
            });
        let decisive = ours.or(race.map(|(_, stop)| stop));
        let gap = decisive
            .or(if self.report.launches == 0 {
                commonest
            } else {
                missed
            })
            .cloned();
        match (self.report.values, gap) {
            (0, Some(stop)) => Outcome::Skipped(stop),
            (0, None) => Outcome::Unconstrained,
            (_, Some(stop)) => Outcome::PartlyRight(stop),
            (_, None) => Outcome::Right,
        }
    }
}
