//! Shares time out among the lanes, and keeps account of where it went.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// How many times over a second that went to known crashes counts against its lane, in the end. At the
/// start it counts once: nothing can be avoided before it has been met.
const FINAL_WASTE_PENALTY: f64 = 30.0;
const PENALTY_RAMP: Duration = Duration::from_secs(400);
/// The share of compiler time that may go to known crashes. It is all of it at first, and falls to a floor.
const FREE_PERIOD: Duration = Duration::from_secs(70);
const LEAST_ALLOWANCE: f64 = 0.02;
/// How many seconds of that allowance can be saved up, or owed.
const CREDIT: std::ops::RangeInclusive<f64> = -4.0..=0.5;
/// How many seconds of accounts are kept.
const WINDOW: usize = 60;

/// Compiler time, and the part of it that went to crashes and refusals that were already known.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Spent {
    pub(crate) total: Duration,
    pub(crate) on_known_crashes: Duration,
    pub(crate) on_refusals: Duration,
}

pub(crate) struct Schedule {
    started: Instant,
    /// For each lane, its weight and what it has been charged. A lane that cannot run has no weight.
    lanes: Vec<(f64, f64)>,
    /// What was spent in each of the last seconds.
    seconds: VecDeque<(u64, Spent)>,
    /// What is left of the allowance for known crashes, in seconds.
    credit: f64,
}

impl Schedule {
    pub(crate) fn new(weights: impl Iterator<Item = f64>) -> Self {
        Self {
            started: Instant::now(),
            lanes: weights.map(|weight| (weight, 0.0)).collect(),
            seconds: VecDeque::new(),
            credit: 0.0,
        }
    }

    /// The lane that is furthest behind its share.
    pub(crate) fn next(&mut self) -> Option<usize> {
        /// Paid in advance, so that two threads do not both take the one lane.
        const DEPOSIT: f64 = 0.02;
        let open = self
            .lanes
            .iter_mut()
            .enumerate()
            .filter(|(_, (weight, _))| *weight > 0.0);
        let (lane, (_, charged)) = open
            .min_by(|(_, a), (_, b)| ((a.1 + DEPOSIT) / a.0).total_cmp(&((b.1 + DEPOSIT) / b.0)))?;
        *charged += DEPOSIT;
        Some(lane)
    }

    /// Whether known crashes have had more than their allowance, so that only proven ground should be trodden.
    pub(crate) fn calls_for_caution(&self) -> bool {
        self.credit < 0.0
    }

    pub(crate) fn close(&mut self, lane: usize) {
        self.lanes[lane].0 = 0.0;
    }

    pub(crate) fn charge(&mut self, lane: usize, spent: Spent) {
        let elapsed = self.started.elapsed();
        let penalty = FINAL_WASTE_PENALTY * elapsed.div_duration_f64(PENALTY_RAMP).min(1.0).powi(2);
        self.lanes[lane].1 += spent.total.as_secs_f64()
            + penalty * (spent.on_known_crashes + spent.on_refusals / 4).as_secs_f64();

        let allowance = FREE_PERIOD
            .div_duration_f64(elapsed)
            .powi(2)
            .clamp(LEAST_ALLOWANCE, 1.0);
        self.credit += allowance * spent.total.as_secs_f64() - spent.on_known_crashes.as_secs_f64();
        self.credit = self.credit.clamp(*CREDIT.start(), *CREDIT.end());

        if self
            .seconds
            .back()
            .is_none_or(|(second, _)| *second != elapsed.as_secs())
        {
            self.seconds
                .push_back((elapsed.as_secs(), Spent::default()));
        }
        self.seconds
            .retain(|(second, _)| second + WINDOW as u64 > elapsed.as_secs());
        if let Some((_, sum)) = self.seconds.back_mut() {
            sum.total += spent.total;
            sum.on_known_crashes += spent.on_known_crashes;
        }
    }

    /// The share of the last minute's compiler time that went to known crashes.
    pub(crate) fn known_crash_share(&self) -> f64 {
        let sum = |part: fn(&Spent) -> Duration| {
            self.seconds
                .iter()
                .map(|(_, spent)| part(spent))
                .sum::<Duration>()
        };
        sum(|spent| spent.on_known_crashes)
            .div_duration_f64(sum(|spent| spent.total).max(Duration::from_millis(1)))
    }
}
