//! Second looks at a run that exited with success. Crashes need none: the driver reads them from the log.
//!
//! To add an oracle, write a file beside this one and add a line to [`ALL`].

mod symbols;
mod validator;
mod wrong_code;

use warpsmith_driver::{Kind, Run, Verdict};

pub(crate) use self::symbols::UnresolvedSymbols;
pub(crate) use self::wrong_code::WrongCode;
use crate::setup::Setup;
use crate::target::Compiler;
use crate::tuning::Tuning;

pub(crate) const ALL: &[&dyn Oracle] = &[&UnresolvedSymbols, &validator::Validator];

pub(crate) trait Oracle: Sync {
    /// The kind of failure that it finds. By this it is found again when a queued failure is reproduced.
    fn kind(&self) -> Kind;

    /// The odds that it joins a batch. One that needs special programs says 0, and their source asks for it.
    fn odds(&self, tuning: &Tuning) -> f32;

    /// Makes the compiler write what it needs, or asks the driver for one of its own checks.
    fn prepare(&self, setup: &mut Setup<'_>);

    /// Looks at a run on `text` that has passed so far. If its output is wrong, it sets the run's verdict, adds
    /// to its log, and names the function if it can.
    fn judge(&self, _setup: &Setup<'_>, _text: &str, _run: &mut Run) {}
}

/// Compiles a text and lets each oracle judge the result, until one objects.
pub(crate) fn compile_and_judge(
    compiler: &dyn Compiler,
    setup: &Setup<'_>,
    oracles: &[&dyn Oracle],
    text: &str,
    cpu: Option<std::time::Duration>,
) -> Run {
    let mut options = setup.options;
    options.cpu = cpu;
    let mut run = compiler.compile(&setup.invocation, text, options);
    for oracle in oracles {
        if run.verdict == Verdict::Ok {
            oracle.judge(setup, text, &mut run);
        }
    }
    run
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Always, crash, nvptx_configs};

    struct NeverContent;

    impl Oracle for NeverContent {
        fn kind(&self) -> Kind {
            Kind::InvalidOutput
        }

        fn odds(&self, _: &Tuning) -> f32 {
            1.0
        }

        fn prepare(&self, _: &mut Setup<'_>) {}

        fn judge(&self, _: &Setup<'_>, _: &str, run: &mut Run) {
            run.verdict = crash(self.kind(), "wrong");
        }
    }

    #[test]
    fn an_oracle_can_fail_a_run_that_passed_but_hides_no_crash() {
        let configs = nvptx_configs(&[]);
        let setup = Setup::new(0, &configs[0], configs[0].cpus[0].invocation.clone());
        let judged = |verdict| {
            compile_and_judge(&Always(verdict), &setup, &[&NeverContent], "", None).verdict
        };
        assert_eq!(judged(Verdict::Ok), crash(Kind::InvalidOutput, "wrong"));
        assert_eq!(judged(crash(Kind::Signal, "")), crash(Kind::Signal, ""));
    }
}
