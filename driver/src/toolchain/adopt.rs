//! Moves an invocation to a toolchain, or says why it cannot go there.

use warpsmith_ir::{Language, Module, Target};

use super::Toolchain;
use crate::programs::{find_tool, sibling};
use crate::{Flag, Format, Invocation, Machine, OptLevel, Program, Tool, backend};

/// The first LLVM whose triples may start with `amdgpu`.
const FIRST_WITH_AMDGPU_TRIPLES: u32 = 23;
/// LLVM 14 needs this flag to read `ptr`, and LLVM 17 no longer knows it.
const OPAQUE_POINTERS: &str = "-opaque-pointers";
/// With these DPC++ runs its device compiler and llvm-spirv, and leaves the host's half out.
const DPCPP_ARGS: &str = "-x c++ -fsycl -fsycl-device-only -fsycl-device-obj=spirv -O2";

/// Why a toolchain cannot run an invocation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Mismatch {
    /// It lacks the back end.
    #[error("it has no {} back end", backend(*.0).label)]
    NoTarget(Target),
    /// It lacks the program.
    #[error("it has no {0}")]
    NoTool(Tool),
    /// No flags are known that compile the language for the target.
    #[error("{0} cannot be compiled for {label}", label = backend(*.1).label)]
    NoLanguage(Language, Target),
}

impl Toolchain {
    /// Its llc, or what stands in for one.
    pub(crate) fn back_end(&self) -> Program {
        match (&self.llc, &self.python) {
            (Some(llc), _) => Program::Llc(llc.clone()),
            (None, Some(python)) => Program::Triton {
                python: python.clone(),
                library: self.path.clone(),
            },
            (None, None) => Program::ClangAsLlc(self.path.clone()),
        }
    }

    /// Its program for a tool.
    pub fn program(&self, tool: Tool) -> Option<Program> {
        let own = || sibling(&self.path, tool.name());
        match tool {
            Tool::Llc => Some(self.back_end()),
            Tool::Other => None,
            _ if tool.is_clang() => self.clang.clone().map(Program::Clang),
            Tool::LlvmSpirv => own()
                .or_else(|| find_tool(&format!("{tool}-{}", self.major())))
                .map(Program::Other),
            _ => own().map(Program::by_name),
        }
    }

    /// The same run with this toolchain's program, and in the words of its version.
    pub fn adopt(&self, invocation: &Invocation) -> Result<Invocation, Mismatch> {
        let tool = invocation.tool;
        let needs_back_end =
            !matches!(tool, Tool::LlvmSpirv | Tool::LlvmLink) && !invocation.has("-fsycl");
        if let Some(target) = invocation
            .target()
            .filter(|target| needs_back_end && !self.targets.contains(target))
        {
            return Err(Mismatch::NoTarget(target));
        }
        if invocation.input == Format::Mir && !self.has_llc() {
            return Err(Mismatch::NoTool(tool));
        }
        let mut adopted = invocation.clone();
        adopted.program = self.program(tool).ok_or(Mismatch::NoTool(tool))?;
        if self.major() < FIRST_WITH_AMDGPU_TRIPLES {
            adopted.machine = adopted.machine.in_old_spelling();
        }
        if adopted.is_triton() && matches!(adopted.level, None | Some(OptLevel::O2)) {
            adopted.level = Some(OptLevel::O3);
        }
        adopted.drop_triton_flags_unknown_to(self.major());
        Ok(adopted)
    }

    /// The run of one of its tools on IR, with these arguments.
    pub fn invocation(&self, tool: Tool, args: &[String]) -> Result<Invocation, Mismatch> {
        self.adopt(&Invocation::named(tool, args, Format::Ir))
    }

    /// `invocation` with just the flags that this version needs to read `ir`.
    pub fn reading(&self, invocation: &Invocation, ir: &str) -> Invocation {
        if !matches!(invocation.tool, Tool::Llc | Tool::Opt) || invocation.input != Format::Ir {
            return invocation.clone();
        }
        if self.major() <= 14 && Module::uses_opaque_pointers(ir) {
            invocation.with_flag(Flag::new(OPAQUE_POINTERS))
        } else {
            invocation.for_any_version()
        }
    }

    /// The run that compiles `language` for `target` without an SDK.
    pub fn compiler_for(&self, language: Language, target: Target) -> Result<Invocation, Mismatch> {
        let args = if self.is_dpcpp() {
            ((language, target) == (Language::Sycl, Target::Spirv))
                .then(|| DPCPP_ARGS.split(' ').map(str::to_owned).collect())
        } else {
            backend(target).source_args(language, self.major())
        };
        let args = args.ok_or(Mismatch::NoLanguage(language, target))?;
        self.adopt(&Invocation::named(
            Tool::Clang,
            &args,
            Format::Source(language),
        ))
    }

    /// Like [`Toolchain::compiler_for`], and for another CPU than the default.
    pub fn compiler_for_cpu(
        &self,
        language: Language,
        target: Target,
        cpu: &str,
    ) -> Result<Invocation, Mismatch> {
        let mut compiler = self.compiler_for(language, target)?;
        let version = Machine::new(target, Some(cpu))
            .ptx_version()
            .map(|version| format!("+ptx{version}"));
        let default = compiler.machine.cpu.replace(cpu.to_owned());
        compiler
            .flags
            .retain(|flag| flag.name() != "-target-feature" || version.is_some());
        for flag in &mut compiler.flags {
            match &version {
                Some(version) if flag.name() == "-target-feature" => {
                    *flag = flag.with_value(version)
                }
                _ if default.is_some() && flag.value() == default.as_deref() => {
                    *flag = flag.with_value(cpu)
                }
                _ => {}
            }
        }
        Ok(compiler)
    }

    /// The run that turns bitcode into text, or text into bitcode: by its own tool for that, or else by its clang.
    pub fn converter(&self, to: Format) -> Option<Invocation> {
        let (tool, action, from) = match to {
            Format::Bitcode => (Tool::LlvmAs, "-emit-llvm-bc", Format::Ir),
            _ => (Tool::LlvmDis, "-emit-llvm", Format::Bitcode),
        };
        let args = ["-cc1", action, "-disable-llvm-passes", "-x", "ir"].map(str::to_owned);
        let by_clang = || self.adopt(&Invocation::named(Tool::Clang, &args, from));
        self.adopt(&Invocation::new(tool, from))
            .or_else(|_| by_clang())
            .ok()
    }
}

impl Invocation {
    /// The same without the flag that only LLVM 14 needs.
    pub fn for_any_version(&self) -> Self {
        self.without(|flag| flag.name() == OPAQUE_POINTERS)
    }
}
