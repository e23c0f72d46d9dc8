//! The numbers that steer a campaign. `scripts/bench throttles` shows what happens without each throttle.

use serde::{Deserialize, Serialize};

/// Declares [`Tuning`], with each field's default beside its comment.
macro_rules! tuning {
    ($($(#[$comment:meta])* $name:ident: $type:ty = $default:expr,)*) => {
        /// Times are in seconds, and odds and shares run from 0 to 1.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub(crate) struct Tuning {
            $($(#[$comment])* pub(crate) $name: $type,)*
        }

        impl Tuning {
            pub(crate) const DEFAULT: Self = Self { $($name: $default,)* };
        }
    };
}

tuning! {
    // The phases of a run.

    /// After this many functions a run generates no more, so that a test does not depend on the clock.
    most_functions: u64 = u64::MAX,
    /// The most of a run that goes to replaying stored findings.
    replay_share: f64 = 0.6,
    /// The end of a run that goes to comparing its best findings on other toolchains.
    comparison_share: f64 = 0.1,
    /// The most time that goes to that. It is enough for the short list of any folder.
    longest_comparison: f64 = 120.0,
    /// A shorter run leaves DPC++ out unless it is named, since each of its compiles takes seconds.
    shortest_run_for_dpcpp: f64 = 600.0,
    /// What is left to the caller for writing reports.
    reporting_time: f64 = 0.4,
    /// How often what was learned is saved, so that a killed run loses little of it.
    save_interval: f64 = 30.0,
    /// After this many runs in a row without a verdict, the machine is in no state to go on.
    most_inconclusive_runs: u32 = 20,

    // The scheduler. Shares count against each other, among the work that is there to do.

    /// The share of generating IR.
    ir_share: f64 = 0.8,
    /// The share of generating source.
    source_share: f64 = 0.2,
    /// The share of looking for wrong code, which is a quarter of these three.
    wrong_code_share: f64 = 0.33,
    /// The share of reducing the first crash with each message, which is what a campaign is for.
    new_message_share: f64 = 3.0,
    /// The share of reducing further types and operations for a message that has been seen.
    variant_share: f64 = 0.25,
    /// The share of reducing hangs, and crashes whose first reduction ran out of time.
    slow_share: f64 = 0.06,
    /// AMDGCN's claim against another target's. It has several times the code, and is that much slower to yield.
    amdgcn_weight: f64 = 3.0,
    /// What a source earns for a new message that is a missing lowering. It is the unit of yield.
    missing_lowering_reward: f64 = 1.0,
    /// What it earns for any other new message. Those are faults in logic, which maintainers fix.
    deep_reward: f64 = 3.0,
    /// What it earns for a variant of a known message.
    variant_reward: f64 = 0.1,
    /// The seconds of its own work over which a source's yield is averaged.
    yield_memory: f64 = 3.0,
    /// A reward that every source is credited with at all times, so that none starves.
    yield_floor: f64 = 0.3,
    /// How strongly time follows yield: 1 is in proportion, and 0 leaves only the fixed weights.
    yield_exponent: f64 = 1.0,
    /// The part of the sources' time that follows the programs that they compile, and not their rewards.
    volume_share: f64 = 0.4,
    /// How strongly it does. Above 1 it goes mostly to the quickest.
    volume_exponent: f64 = 3.0,

    // Batches.

    /// The odds that a batch is for a random CPU, and not for the default one.
    other_cpu_odds: f32 = 0.75,
    /// The odds that such a CPU is in another mode, such as wave64.
    mode_odds: f32 = 0.3,
    /// The odds of `-O0`.
    o0_odds: f32 = 0.25,
    /// The odds of `-O1`, where it is not `-O0`.
    o1_odds: f32 = 0.1,
    /// The odds of `-O3`, where it is neither.
    o3_odds: f32 = 0.15,
    /// The odds of `-verify-machineinstrs`.
    verifier_odds: f32 = 0.5,
    /// The odds of `-filetype=obj`.
    object_odds: f32 = 0.1,
    /// The odds of `-tailcallopt` under GlobalISel.
    guaranteed_tail_call_odds: f32 = 0.5,
    /// The odds of looking for unresolved symbols in the output.
    symbols_odds: f32 = 0.3,
    /// The odds of giving the output to a validator, which takes longer than the compiler.
    validator_odds: f32 = 0.06,
    /// A batch has about enough programs for this much compiler time.
    batch_time: f64 = 0.5,
    /// It has no more programs than would give this many failures.
    failures_per_batch: f64 = 20.0,
    /// The fewest programs that are generated for a batch.
    smallest_batch: usize = 32,
    /// The most programs that are generated for a batch.
    largest_batch: usize = 2048,
    /// A batch stays short if it turns down this many programs for each one that it wants.
    tries_per_program: u64 = 3,
    /// The fewest instructions, `ret` included, in a function of several operations.
    fewest_instructions: usize = 3,
    /// The programs in a batch of the sweep.
    sweep_batch: usize = 96,
    /// The programs in a batch of mutants, each of which takes a run of its own.
    mutant_batch: usize = 8,
    /// The programs in a batch of tiled kernels, each of which takes a run of its own.
    tiled_batch: usize = 4,
    /// How many more target intrinsics have their trials before a batch.
    intrinsic_trials: usize = 8,
    /// The same in a run that is focused on them.
    focused_intrinsic_trials: usize = 32,
    /// A batch has at most this many programs for each target intrinsic that it is about.
    programs_per_intrinsic: usize = 4,
    /// The odds that a batch of target intrinsics without new ones is of tiled kernels.
    tiled_intrinsic_odds: f32 = 0.5,
    /// How many functions share one swarm config.
    swarm_size: u64 = 12,

    // Packs.

    /// A first guess at what a compiler run takes whatever is in it.
    start_time: f64 = 0.05,
    /// The same for DPC++, which has to read SYCL's headers.
    dpcpp_start_time: f64 = 4.0,
    /// The most programs in one compiler run.
    largest_pack: usize = 512,
    /// What each run leaves of the earlier measurements from which packs are sized.
    pack_memory: f64 = 0.95,
    /// A pack is suspected of a hang after this much CPU time, and `hang_slowdown` times its usual time.
    hang_patience: f64 = 0.08,
    /// See `hang_patience`.
    hang_slowdown: f64 = 4.0,
    /// Whole files differ too much in size for a usual time, so one is suspected of a hang after this much.
    file_patience: f64 = 2.0,

    // The failure model.

    /// How strongly a failure rate keeps a feature out. With 2000, a rate of 1% lets it into a third of
    /// the batches, and one of 10% into almost none. With 0 nothing is avoided.
    aversion: f32 = 2000.0,
    /// Nothing is avoided in a target config until this many of its programs have compiled. Before that the blame
    /// falls on what all programs have, and avoiding that would leave none to clear it.
    warm_up_passes: usize = 30,
    /// Past this many failures or passes, more of them add no certainty.
    certain_after: f32 = 3.0,
    /// The same for the times that a feature has been there when one symptom showed.
    symptom_certain_after: f32 = 12.0,
    /// What a hang counts for, in failures. It costs a hundred times as much as a crash to meet again.
    hang_weight: f32 = 4.0,
    /// What a reduced reproducer counts for, in failures.
    reproducer_weight: f32 = 3.0,
    /// The same for one that corrupts memory. It mostly seems to compile, and then strikes an innocent function.
    corruption_weight: f32 = 1000.0,
    /// What gets into fewer batches than this is shown and stored as avoided.
    avoided_below: f32 = 0.02,
    /// The sweep leaves out what gets into fewer batches than this.
    sweep_threshold: f32 = 0.5,
    /// A batch of proven constructs leaves out what gets into fewer batches than this.
    proven_threshold: f32 = 0.9,
    /// How many rules are kept for the user and for the next run.
    most_rules: usize = 6000,

    // The crash queue.

    /// After each reduction that finds nothing new, a message waits for twice as many crashes. With 0 it never waits.
    backoff: u32 = 1,
    /// It does the same after this many findings, so that one missing lowering does not fill the folder.
    variants_per_doubling: u32 = 6,
    /// A failure of source waits as long as one of IR whose message has this many more findings.
    source_delay: u32 = 8,
    /// How long IR is reduced at first. Only memory corruption and large programs need longer.
    ir_reduction_time: f64 = 2.5,
    /// How many times longer each further attempt gets.
    retry_factor: f64 = 8.0,
    /// How many times longer wrong code gets. Its reproducer names its cause, so an unfinished one invents a cause.
    wrong_code_time_factor: f64 = 8.0,
    /// How long source is reduced.
    source_reduction_time: f64 = 4.0,
    /// With a slow compiler, it gets at least the time for this many runs.
    source_reduction_runs: f64 = 20.0,
    /// A reduction that ran out of time is still good enough if it has got down to this many lines.
    most_unfinished_lines: usize = 36,
    /// A hang takes about this many time limits to confirm and reduce.
    limits_per_hang: f64 = 5.0,
    /// A program that finishes within this part of the time limit is only slow, and is not tried under all of it.
    hang_screening_share: f64 = 0.2,
    /// A slow reduction that would take more of the run than this waits for the next run.
    slow_reduction_share: f64 = 0.3,
    /// One that has waited may take this much of what is left of the run.
    waited_reduction_share: f64 = 0.7,
}

impl Tuning {
    /// Changes one number, given as `NAME=VALUE`.
    pub(crate) fn set(&mut self, assignment: &str) -> Result<(), String> {
        const LARGEST: f64 = 1e6;
        let (name, value) = assignment.split_once('=').ok_or("write NAME=VALUE")?;
        let value: serde_json::Value = value.parse().map_err(|_| "give a number")?;
        if !value.as_f64().is_some_and(|n| (0.0..=LARGEST).contains(&n)) {
            return Err(format!("give a number from 0 to {LARGEST}"));
        }
        let mut fields = serde_json::to_value(&*self).map_err(|error| error.to_string())?;
        *fields
            .get_mut(name)
            .ok_or("see fuzz/src/tuning.rs for the names")? = value;
        *self = serde_json::from_value(fields).map_err(|error| error.to_string())?;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::Tuning;

    #[test]
    fn a_number_is_set_by_its_name_and_nonsense_is_refused() {
        let mut tuning = Tuning::DEFAULT;
        tuning.set("aversion=0").unwrap();
        assert_eq!(tuning.aversion, 0.0);
        for wrong in ["aversion", "aversoin=1", "aversion=-1", "backoff=0.5"] {
            assert!(tuning.set(wrong).is_err(), "{wrong}");
        }
    }
}
