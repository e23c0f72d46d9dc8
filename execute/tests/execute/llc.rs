//! Compiles with llc 22, and checks what it emits, as it is or with a planted fault.

use warpsmith_driver::{Limits, Options, Runner, Tool, Toolchains, Verdict};
use warpsmith_execute::{Comparison, Executable, GivenLaunch, Mismatch, Outcome, Report, Settings};
use warpsmith_ir::{Module, Target};

/// A module with its assembly.
pub(crate) struct Compiled {
    module: Module,
    target: Target,
    flags: String,
    assembly: String,
}

impl Compiled {
    /// `cpu` may be followed by more of llc's flags.
    pub(crate) fn new(cpu: &str, ir: &str) -> Self {
        let (target, triple) = match cpu.starts_with("gfx") {
            true => (Target::Amdgcn, "amdgcn-amd-amdhsa"),
            false => (Target::Nvptx, "nvptx64-nvidia-cuda -mattr=+ptx80"),
        };
        let args = format!("-mtriple={triple} -mcpu={cpu}");
        let args: Vec<_> = args.split(' ').map(str::to_owned).collect();
        let runner = Runner::new(Limits::default()).unwrap();
        let llvm = Toolchains::new(&runner).resolve("llc-22").unwrap();
        let llc = llvm.invocation(Tool::Llc, &args).unwrap();
        let run = runner.compile(&llc, ir, Options::PLAIN);
        assert_eq!(run.verdict, Verdict::Ok, "{}", run.log);
        Self {
            module: Module::parse(ir).unwrap(),
            target,
            flags: cpu.to_owned(),
            assembly: run.output_text().into_owned(),
        }
    }

    fn check(&self, assembly: &str, launch: &GivenLaunch) -> Report {
        let executable = Executable::parse(self.target, assembly.as_bytes()).unwrap();
        let settings = Settings::with_launches(64).allowing([&self.flags]);
        let comparison = Comparison::new(&self.module, &executable, settings).launched_by(launch);
        comparison.run(comparison.functions().last().unwrap())
    }

    pub(crate) fn launched_by(&self, launch: &GivenLaunch) -> Report {
        self.check(&self.assembly, launch)
    }

    #[track_caller]
    pub(crate) fn assert_right(&self) -> &Self {
        let outcome = self.launched_by(&GivenLaunch::default()).outcome;
        assert_eq!(outcome, Outcome::Right, "{}", self.assembly);
        self
    }

    /// How the code is wrong once each match of a pattern is replaced.
    #[track_caller]
    pub(crate) fn with_fault(&self, pattern: &str, replacement: &str) -> Mismatch {
        let edited = regex::Regex::new(pattern)
            .unwrap()
            .replace_all(&self.assembly, replacement);
        assert_ne!(edited, self.assembly, "nothing matches {pattern}");
        match self.check(&edited, &GivenLaunch::default()).outcome {
            Outcome::Wrong(mismatch) => *mismatch,
            other => panic!("{other:?} for\n{edited}"),
        }
    }
}
