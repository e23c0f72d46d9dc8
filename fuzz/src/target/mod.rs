//! What a campaign tests: one [`TargetConfig`] for each toolchain, target, language and variant of the back end.

mod clang;
mod material;
mod modes;
mod optimiser;
mod plan;
mod wrong_code;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use warpsmith_driver::{Invocation, Machine, Options, Run, Runner, Toolchain, Verdict};
use warpsmith_generator::{Config, Intrinsic};
use warpsmith_ir::{Target, Type};

pub(crate) use self::clang::ClangConfig;
pub(crate) use self::material::Material;
pub(crate) use self::optimiser::VERIFY_EACH;
#[cfg(test)]
pub(crate) use self::plan::ir_configs;
pub(crate) use self::plan::{plan, serving, targets};
pub(crate) use self::wrong_code::{EXECUTED, runnable};
use crate::Lang;

/// A first guess at what a compiler run takes whatever is in it.
const START_TIME: f64 = 0.05;
/// The same for DPC++, which starts three programs and has no fork server.
const DPCPP_START_TIME: f64 = 1.0;

/// The flag with which a variant ends its runs early.
pub(crate) const STOP: &str = "-stop-after";

/// Runs a compiler. Unit tests put a closure in its place.
pub(crate) trait Compiler {
    fn compile(&self, invocation: &Invocation, text: &str, options: Options) -> Run;

    /// The text of bitcode, if the converter can read it.
    fn disassemble(&self, _converter: &Invocation, _bitcode: &[u8]) -> Option<String> {
        None
    }

    /// Whether the campaign has ended, so that no run says anything.
    fn is_stopped(&self) -> bool {
        false
    }
}

impl Compiler for Runner {
    fn is_stopped(&self) -> bool {
        Runner::is_stopped(self)
    }

    fn compile(&self, invocation: &Invocation, text: &str, options: Options) -> Run {
        Runner::compile(self, invocation, text, options)
    }

    fn disassemble(&self, converter: &Invocation, bitcode: &[u8]) -> Option<String> {
        let run = Runner::compile(self, converter, bitcode, Options::PLAIN);
        (run.verdict == Verdict::Ok).then(|| run.output_text().into_owned())
    }
}

/// Why there is nothing to compile.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Unavailable {
    /// All has been done that there was to do.
    Exhausted,
    /// The compiler does not take even a trivial program, and says this.
    Unsupported(String),
    /// A trial run said nothing, for this reason. The next one may.
    Inconclusive(String),
}

/// One toolchain on one target, in one language and one variant of the back end.
pub(crate) struct TargetConfig {
    pub(crate) toolchain: Arc<Toolchain>,
    pub(crate) target: Target,
    pub(crate) lang: Lang,
    /// The flags that select its variant, such as `-global-isel`. The default variant has none.
    pub(crate) variant: &'static [&'static str],
    /// Whether its output is run, in search of wrong code.
    pub(crate) executes: bool,
    /// The flags that every run has because the user asked for them.
    pub(crate) user_flags: Vec<String>,
    /// Its claim on time, against the other configs of its kind of language.
    pub(crate) weight: f64,
    /// For IR, llc on each CPU, the default first. For source it is empty.
    pub(crate) cpus: Vec<CpuConfig>,
    /// Some of those again, each in another mode.
    pub(crate) modes: Vec<CpuConfig>,
    /// For source, clang.
    pub(crate) clang: Option<ClangConfig>,
    /// The toolchain's target intrinsics that the focus asks for, and the CPUs to try them on.
    pub(crate) intrinsics: Arc<[Intrinsic]>,
    pub(crate) intrinsic_cpus: Vec<IntrinsicCpu>,
    /// The toolchain's device libraries, and the tools that may be able to turn them into text, the best first.
    pub(crate) libraries: Vec<PathBuf>,
    pub(crate) converters: Vec<Invocation>,
}

impl TargetConfig {
    /// The types that its toolchain lacks altogether.
    pub(crate) fn lacking_types(&self) -> &[Type] {
        self.cpus
            .first()
            .map_or(&[], |cpu| &cpu.generator.lacking_types)
    }

    /// The default variant, as yet without a compiler.
    fn new(toolchain: &Arc<Toolchain>, target: Target, lang: Lang) -> Self {
        Self {
            toolchain: Arc::clone(toolchain),
            target,
            lang,
            variant: &[],
            executes: false,
            user_flags: Vec::new(),
            weight: 1.0,
            cpus: Vec::new(),
            modes: Vec::new(),
            clang: None,
            intrinsics: Arc::default(),
            intrinsic_cpus: Vec::new(),
            libraries: Vec::new(),
            converters: Vec::new(),
        }
    }

    /// About how many seconds its compiler takes for a trivial program.
    pub(crate) fn start_time(&self) -> f64 {
        if self.toolchain.is_dpcpp() {
            DPCPP_START_TIME
        } else {
            START_TIME
        }
    }

    /// Whether its runs end after instruction selection.
    pub(crate) fn stops_early(&self) -> bool {
        self.variant.iter().any(|flag| flag.starts_with(STOP))
    }

    /// Whether it runs opt in the place of llc.
    pub(crate) fn is_optimiser(&self) -> bool {
        self.variant == [VERIFY_EACH]
    }

    /// The flags that set all of its commands apart from the target's default one.
    pub(crate) fn fixed_flags(&self) -> Vec<String> {
        let of_variant = self.variant.iter().map(|&flag| flag.to_owned());
        let mut flags: Vec<_> = of_variant
            .filter(|flag| !self.user_flags.contains(flag))
            .collect();
        flags.extend(self.executes.then(|| EXECUTED.to_owned()));
        flags.extend(self.user_flags.iter().cloned());
        flags
    }
}

/// `llvm-22 amdgcn ir -global-isel`.
impl std::fmt::Display for TargetConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} {}", self.toolchain.name(), self.target, self.lang)?;
        let mut words = self
            .variant
            .iter()
            .copied()
            .chain(self.executes.then_some(EXECUTED));
        words.try_for_each(|word| write!(f, " {word}"))
    }
}

/// llc for one CPU, and what may be generated for it.
pub(crate) struct CpuConfig {
    pub(crate) invocation: Invocation,
    pub(crate) generator: Config,
    /// The flag of its mode, which is in the invocation too.
    pub(crate) mode: Option<&'static str>,
    trial: OnceLock<Result<(), Unavailable>>,
}

/// The generator's config for everything that a machine has on a toolchain.
pub(crate) fn generator_for(toolchain: &Toolchain, target: Target, machine: &Machine) -> Config {
    let triple = machine
        .triple
        .as_ref()
        .map(ToString::to_string)
        .unwrap_or_default();
    let cpu = machine.effective_cpu().unwrap_or_default();
    let config = Config::for_machine(target, toolchain.ir_version(), &triple, &cpu);
    if machine.features.iter().any(|f| f == "+wavefrontsize64") {
        config.with_wave64()
    } else {
        config
    }
}

/// A CPU with all the features that target intrinsics may need.
pub(crate) struct IntrinsicCpu {
    pub(crate) config: CpuConfig,
    /// The same run of a build that is known to be good.
    pub(crate) baseline: Option<Invocation>,
}

impl IntrinsicCpu {
    pub(crate) fn name(&self) -> String {
        self.config
            .invocation
            .machine
            .cpu
            .clone()
            .unwrap_or_default()
    }
}

impl CpuConfig {
    fn new(invocation: Invocation, generator: Config) -> Self {
        Self {
            invocation,
            generator,
            mode: None,
            trial: OnceLock::new(),
        }
    }

    /// Itself, if it compiles an empty function: an old compiler does not know new CPUs.
    pub(crate) fn checked(&self, compiler: &dyn Compiler) -> Result<&Self, Unavailable> {
        let trial = || {
            // A shader can export nothing, and LLVM 19's AMDGCN crashes on an internal function that nothing calls.
            let triple = self.invocation.machine.triple.as_ref();
            let is_shader = triple.is_some_and(|triple| triple.vulkan().is_some());
            let linkage = if is_shader { "internal " } else { "" };
            let empty = format!("define {linkage}void @f() {{\n  ret void\n}}\n");
            match conclusive(compiler, &self.invocation, &empty)? {
                Verdict::Ok => Ok(()),
                other => Err(Unavailable::Unsupported(other.to_string())),
            }
        };
        once_conclusive(&self.trial, trial).map(|()| self)
    }
}

fn conclusive(
    compiler: &dyn Compiler,
    invocation: &Invocation,
    text: &str,
) -> Result<Verdict, Unavailable> {
    match compiler
        .compile(invocation, text, Options::default())
        .verdict
    {
        Verdict::Inconclusive(reason) => Err(Unavailable::Inconclusive(reason)),
        verdict => Ok(verdict),
    }
}

/// Remembers the result of a trial unless it was inconclusive, so that one stall turns nothing off for good.
fn once_conclusive<T>(
    cell: &OnceLock<Result<T, Unavailable>>,
    trial: impl FnOnce() -> Result<T, Unavailable>,
) -> Result<&T, Unavailable> {
    let result = match cell.get() {
        Some(known) => known,
        None => match trial() {
            Err(stall @ Unavailable::Inconclusive(_)) => return Err(stall),
            result => cell.get_or_init(|| result),
        },
    };
    result.as_ref().map_err(Clone::clone)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Always, crash, nvptx_configs};

    #[test]
    fn a_stalled_trial_is_repeated_and_a_failed_one_is_not() {
        let configs = nvptx_configs(&[]);
        let [first, second, ..] = &configs[0].cpus[..] else {
            panic!("NVPTX has several CPUs");
        };
        let stalls = Always(Verdict::Inconclusive("stalled".to_owned()));
        assert!(matches!(
            first.checked(&stalls),
            Err(Unavailable::Inconclusive(_))
        ));
        assert!(first.checked(&Always(Verdict::Ok)).is_ok());

        let crashes = Always(crash(warpsmith_driver::Kind::Signal, ""));
        assert!(second.checked(&crashes).is_err());
        assert!(matches!(
            second.checked(&Always(Verdict::Ok)),
            Err(Unavailable::Unsupported(_))
        ));
    }
}
