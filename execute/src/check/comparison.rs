//! Checks the functions and globals of a module against the code that was emitted for them.

use warpsmith_ir::{Function, Global, Module, Op};

use super::difference::{Difference, Site, compared_values};
use super::explanation::displaced;
use super::mismatch::Mismatch;
use super::plainest::{is_all_zeros, plainest};
use super::subject::{Subject, Trial, address_of, is_exported, region};
use crate::interface::Interface;
use crate::isa::{Executable, Record};
use crate::launch::Recipe;
use crate::layout::Space;
use crate::reference::{Flags, Program};
use crate::stop::Stop;
use crate::value::Element;

/// Where one launch leads to something without a model, another may still show a fault. This many are passed over.
const MOST_NOT_MODELLED: usize = 8;

/// How to compare.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    launches: usize,
    implied: Flags,
    explains: bool,
}

impl Settings {
    /// Runs each function this many times. The launches are the start of one fixed sequence, so whatever few of
    /// them show, more of them show too.
    pub fn with_launches(launches: usize) -> Self {
        Self {
            launches,
            implied: Flags::empty(),
            explains: false,
        }
    }

    /// Also allows what these options of the compiler allow, such as `-fp-contract=fast`.
    #[must_use]
    pub fn allowing(self, options: impl IntoIterator<Item: AsRef<str>>) -> Self {
        let implied = options
            .into_iter()
            .map(|option| Flags::of_setting(option.as_ref()));
        Self {
            implied: self.implied | implied.collect(),
            ..self
        }
    }

    /// Also looks for the plainest launch that fails and for the first instruction that goes wrong. That takes up to
    /// a second for each mismatch, so it is for a final report.
    #[must_use]
    pub fn explaining(self) -> Self {
        Self {
            explains: true,
            ..self
        }
    }
}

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
    /// Why all or some of the code is unchecked, for a user.
    pub fn gap(&self) -> Option<String> {
        let reason = |stop: &Stop| match stop {
            Stop::Undefined(what) => format!("the IR may be undefined ({what})"),
            other => other.to_string(),
        };
        match self {
            Self::Right | Self::Wrong(_) => None,
            Self::PartlyRight(stop) => Some(format!("a part is unchecked: {}", reason(stop))),
            Self::Unconstrained => Some("unchecked: the IR fixes none of its results".to_owned()),
            Self::Skipped(stop) => Some(format!("unchecked: {}", reason(stop))),
        }
    }

    /// Whether code is unchecked for want of a model or of time, and not for what the IR does.
    pub fn lacks_model(&self) -> bool {
        let (Self::PartlyRight(stop) | Self::Skipped(stop)) = self else {
            return false;
        };
        matches!(stop, Stop::NotModelled(_) | Stop::Cancelled)
    }
}

/// The outcome of a check, with how much that rests on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// What the check says.
    pub outcome: Outcome,
    /// The most threads in one launch.
    pub threads: u32,
    /// How many launches ran on both sides.
    pub launches: usize,
    /// How many results were compared with a value or a bound.
    pub values: usize,
}

impl Report {
    /// The report for something of which nothing ran.
    pub fn skipped(reason: impl Into<Stop>) -> Self {
        Self {
            outcome: Outcome::Skipped(reason.into()),
            threads: 0,
            launches: 0,
            values: 0,
        }
    }
}

/// A module beside the code that it was compiled to. That code may hold other modules' functions too.
pub struct Comparison<'m> {
    program: Program<'m>,
    pub(crate) executable: &'m Executable,
    settings: Settings,
    is_cancelled: &'m dyn Fn() -> bool,
}

impl<'m> Comparison<'m> {
    /// `module` must be valid IR.
    pub fn new(module: &'m Module, executable: &'m Executable, settings: Settings) -> Self {
        Self {
            program: Program::new(module, executable.layout(module), settings.implied),
            executable,
            settings,
            is_cancelled: &|| false,
        }
    }

    /// Ends every run within a millisecond or so once `is_cancelled` holds.
    #[must_use]
    pub fn cancelled_by(self, is_cancelled: &'m dyn Fn() -> bool) -> Self {
        Self {
            is_cancelled,
            ..self
        }
    }

    /// The functions that another module could call. The compiler may change the others as it likes.
    pub fn functions(&self) -> impl Iterator<Item = &'m Function> + use<'m> {
        self.program
            .module
            .definitions()
            .filter(|function| is_exported(&function.flags))
    }

    /// Runs one of [`Comparison::functions`], up to the first launch on which it is wrong.
    pub fn run(&self, function: &Function) -> Report {
        self.with_subject(function, |subject| self.check(subject))
            .unwrap_or_else(Report::skipped)
    }

    pub(crate) fn with_subject<T>(
        &self,
        function: &Function,
        work: impl FnOnce(&Subject<'_, '_>) -> Result<T, Stop>,
    ) -> Result<T, Stop> {
        let interface = Interface::of(function, &self.program.layout)?;
        work(&Subject::new(
            &self.program,
            &interface,
            self.executable,
            self.is_cancelled,
        )?)
    }

    /// A function without parameters does the same on every launch.
    pub(crate) fn recipes(
        &self,
        subject: &Subject<'_, '_>,
    ) -> impl Iterator<Item = Recipe> + use<> {
        let count = if subject.interface.parameters.is_empty() {
            1
        } else {
            self.settings.launches
        };
        (0..count).map(Recipe::numbered)
    }

    fn check(&self, subject: &Subject<'_, '_>) -> Result<Report, Stop> {
        let mut tally = Tally::new(subject.interface.function);
        let mut wrong: Option<Trial> = None;
        for recipe in self.recipes(subject) {
            let (expected, entered) = subject.evaluate(&recipe, false);
            let trial =
                expected.and_then(|expected| subject.run(recipe, expected, Record::default()));
            if !tally.add(&trial, &entered) {
                break;
            }
            if let Ok(trial) = trial
                && subject.difference(&trial).is_some()
            {
                let wants_another = self.settings.explains && is_all_zeros(&trial.expected.launch);
                wrong = Some(trial);
                if !wants_another {
                    break;
                }
            }
        }
        let outcome = match wrong {
            Some(trial) => Outcome::Wrong(Box::new(self.mismatch(subject, trial)?)),
            None => tally.outcome(),
        };
        Ok(Report {
            outcome,
            ..tally.report
        })
    }

    pub(crate) fn mismatch(
        &self,
        subject: &Subject<'_, '_>,
        mut trial: Trial,
    ) -> Result<Mismatch, Stop> {
        if self.settings.explains {
            trial = plainest(subject, trial);
        }
        let difference = subject.difference(&trial).expect("the trial has failed");
        subject.explain(&trial, difference, self.settings.explains)
    }

    pub(crate) fn explains(&self) -> bool {
        self.settings.explains
    }

    /// Compares the first content of each exported global with its initialiser, where the IR fixes any of that.
    pub fn initialisers(&self) -> impl Iterator<Item = (&'m Global, Report)> {
        let globals = self.program.module.globals.iter().enumerate();
        globals
            .filter(|(_, global)| is_exported(&global.flags) && global.value.is_some())
            .filter(|(_, global)| self.program.layout.home(global.space) != Ok(Space::Shared))
            .map(|(position, global)| {
                (
                    global,
                    self.initialiser(position, global)
                        .unwrap_or_else(Report::skipped),
                )
            })
            .filter(|(_, report)| report.outcome != Outcome::Unconstrained)
    }

    fn initialiser(&self, position: usize, global: &Global) -> Result<Report, Stop> {
        let allowed = self.program.global(position)?;
        let actual = region(
            self.executable.memory(),
            address_of(global, self.executable)?,
        );
        let site = |offset| Site::Variable {
            global: position,
            offset,
        };
        let difference = actual
            .and_then(|actual| Difference::in_memory(allowed, &actual, &Element::clone, site));
        let fields = self.program.layout.fields(&global.ty).unwrap_or_default();
        let values = allowed
            .load(0, &fields)
            .iter()
            .filter(|element| element.is_checkable())
            .count();
        let outcome = match difference {
            Some(Difference {
                site: Site::Variable { offset, .. },
                expected,
                actual,
                ..
            }) => Outcome::Wrong(Box::new(Mismatch {
                function: global.name.to_string(),
                place: format!(
                    "its first content at {}",
                    displaced(&format!("@{}", global.name), offset)
                ),
                expected,
                actual,
                ..Mismatch::default()
            })),
            _ if values == 0 => Outcome::Unconstrained,
            _ => Outcome::Right,
        };
        Ok(Report {
            outcome,
            threads: 0,
            launches: 0,
            values,
        })
    }
}

/// What the launches of one function have shown so far.
struct Tally<'f> {
    function: &'f Function,
    report: Report,
    /// Why launches were skipped, each with how many were.
    stops: Vec<(Stop, usize)>,
    /// For each block of the function, whether it has run on both sides, or else why a launch that entered it was skipped.
    blocks: Vec<Option<Result<(), Stop>>>,
}

impl<'f> Tally<'f> {
    fn new(function: &'f Function) -> Self {
        Self {
            function,
            report: Report::skipped(Stop::Cancelled),
            stops: Vec::new(),
            blocks: vec![None; function.blocks.len()],
        }
    }

    /// Returns whether more launches are worth running.
    fn add(&mut self, trial: &Result<Trial, Stop>, entered: &[bool]) -> bool {
        let entered = self
            .blocks
            .iter_mut()
            .zip(entered)
            .filter(|(_, is_entered)| **is_entered);
        let stop = match trial {
            Ok(trial) => {
                entered.for_each(|(block, _)| *block = Some(Ok(())));
                let grid = trial.expected.launch.grid;
                self.report.launches += 1;
                self.report.threads = self
                    .report
                    .threads
                    .max(grid.block_size() * grid.block_count());
                self.report.values += trial
                    .observed
                    .as_ref()
                    .map_or(1, |observed| compared_values(&trial.expected, observed));
                return true;
            }
            Err(stop) => stop,
        };
        entered.for_each(|(block, _)| _ = block.get_or_insert_with(|| Err(stop.clone())));
        match self.stops.iter_mut().find(|(known, _)| known == stop) {
            Some((_, count)) => *count += 1,
            None => self.stops.push((stop.clone(), 1)),
        }
        let not_modelled = self
            .stops
            .iter()
            .filter(|(stop, _)| matches!(stop, Stop::NotModelled(_)));
        *stop != Stop::Cancelled
            && not_modelled.map(|(_, count)| count).sum::<usize>() <= MOST_NOT_MODELLED
    }

    fn outcome(&self) -> Outcome {
        let mut stops = self.stops.iter().map(|(stop, _)| stop);
        let ours = stops.find(|stop| matches!(stop, Stop::NotModelled(_) | Stop::Cancelled));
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
        match (self.report.values, ours.or(missed)) {
            (0, Some(stop)) if self.report.launches > 0 => Outcome::Skipped(stop.clone()),
            (0, _) if self.report.launches > 0 => Outcome::Unconstrained,
            (0, _) => ours.or(commonest).map_or(Outcome::Unconstrained, |stop| {
                Outcome::Skipped(stop.clone())
            }),
            (_, Some(stop)) => Outcome::PartlyRight(stop.clone()),
            (_, None) => Outcome::Right,
        }
    }
}
