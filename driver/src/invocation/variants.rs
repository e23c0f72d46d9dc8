//! The same run, stopped at another point or handed to another tool.

use itertools::Itertools;
use warpsmith_ir::{Language, Target};

use super::{Flag, Format, Invocation, Machine, OptLevel, SAVE_TEMPS, Tool};

/// clang's flags that say what to make.
const ACTIONS: &[&str] = &[
    "-S",
    "-c",
    "-E",
    "-emit-obj",
    "-emit-llvm",
    "-emit-llvm-bc",
    "-emit-llvm-uselists",
];
/// What clang asks for when it finds no CUDA installation, whatever the CPU needs.
const FALLBACK_PTX_VERSION: u32 = 42;

impl Invocation {
    fn with_action(&self, action: &[&str]) -> Self {
        let mut changed =
            self.without(|flag| flag.value().is_none() && ACTIONS.contains(&flag.name()));
        changed
            .flags
            .extend(action.iter().map(|word| Flag::new(word)));
        changed
    }

    /// A flag of the compiler proper, as this mode of clang takes it.
    fn with_cc1_flag(mut self, word: &str) -> Self {
        let flag = Flag::new(word);
        self.flags.push(if self.tool == Tool::Cc1 {
            flag
        } else {
            flag.forwarded()
        });
        self
    }

    /// clang's or the linker's run for the IR that it would hand to its back end.
    pub fn emitting_ir(&self) -> Self {
        match self.tool {
            Tool::Cc1 => self.with_action(&["-emit-llvm"]),
            Tool::Dxc => self.clone().with_cc1_flag("-emit-llvm"),
            Tool::Lld => self
                .clone()
                .with_args(&["-plugin-opt=emit-llvm".to_owned()]),
            _ => self.with_action(&["-S", "-emit-llvm"]),
        }
    }

    /// The runs that make just the device's assembly, one for each GPU that this run compiles for. They need no linker
    /// and no assembler, and their output can be run. Any other command than clang's for source stays as it is.
    pub fn device_parts(&self) -> Vec<Self> {
        let names_gpus = |flag: &Flag| {
            matches!(
                flag.name(),
                "--offload-arch" | "--cuda-gpu-arch" | "--amdgpu-target"
            )
        };
        let language = self.input.language();
        let is_offloaded = matches!(language, Some(Language::Cuda | Language::Hip))
            || self.has("-fopenmp-targets")
            || self.flags.iter().any(names_gpus);
        if self.tool != Tool::Clang || language.is_none() || self.has("-fsycl") || self.emits_ir() {
            return vec![self.clone()];
        }
        // With these flags clang stops at bitcode, and leaves the back end to the linker.
        let defers_code = |flag: &Flag| {
            matches!(flag.name(), "-flto" | "-foffload-lto")
                || (flag.name() == "-fgpu-rdc" && language == Some(Language::Hip))
        };
        let mut device = self.without(defers_code);
        if self.target() != Some(Target::Spirv) {
            device = device.with_action(&["-S"]);
        }
        if is_offloaded {
            device = device.with_flag(Flag::new("--cuda-device-only"));
        }
        let gpus = self
            .flags
            .iter()
            .filter(|flag| names_gpus(flag))
            .filter_map(Flag::value);
        let gpus = gpus.flat_map(|names| names.split(',')).unique();
        let parts = gpus
            .map(|gpu| {
                device
                    .without(names_gpus)
                    .with_args(&[format!("--offload-arch={gpu}")])
            })
            .collect_vec();
        if parts.is_empty() {
            vec![device]
        } else {
            parts
        }
    }

    /// clang's run for the preprocessed source.
    pub fn preprocessing(&self) -> Self {
        self.with_action(&["-E", "-P"])
    }

    /// The compiler proper's run that prints the files which the source includes, and makes nothing.
    pub(crate) fn listing_includes(&self) -> Self {
        let flags = "-H -sys-header-deps -w -dependency-file - -MT warpsmith-input".split(' ');
        self.with_action(&["-Eonly"])
            .with_args(&flags.map(str::to_owned).collect::<Vec<_>>())
    }

    /// clang's run without the passes that come before the back end.
    pub fn without_optimiser(&self) -> Self {
        self.clone().with_cc1_flag("-disable-llvm-passes")
    }

    /// The same run without `-save-temps`, if it has that flag.
    pub fn without_temporaries(&self) -> Option<Self> {
        self.has(SAVE_TEMPS)
            .then(|| self.without(|flag| flag.name() == SAVE_TEMPS))
    }

    /// Whether clang alone decides how the globals of `source` are initialised on the device. In an offloading language
    /// it must reject what the device cannot do, unless the source or the command overrides that.
    pub fn leaves_initialisers_to_clang(&self, source: &[u8]) -> bool {
        let is_offloaded = match self.input.language() {
            None => false,
            Some(Language::C | Language::Cxx | Language::Sycl) => self.has("-fopenmp"),
            Some(_) => true,
        };
        let attribute =
            pattern!(r"(\(\(|::|,) *_*(address_space|constructor|destructor)_* *[(),\]]");
        is_offloaded
            && !self.has("-fgpu-allow-device-init")
            && !attribute.is_match(&String::from_utf8_lossy(source))
    }

    /// The same run for an object file, if it makes assembly now.
    pub fn emitting_object(&self) -> Option<Self> {
        match self.tool {
            _ if !self.emits_assembly() => None,
            Tool::Llc => Some(self.with_flag(Flag::new("-filetype=obj"))),
            Tool::Cc1 => Some(self.with_action(&["-emit-obj"])),
            _ => Some(self.with_action(&["-c"])),
        }
    }

    /// Whether its output is a back end's assembly.
    pub fn emits_assembly(&self) -> bool {
        match self.tool {
            Tool::Llc => {
                let stops_early = ["-stop-after", "-stop-before", "-run-pass", "-passes"]
                    .iter()
                    .any(|name| self.has(name));
                !stops_early
                    && self
                        .value_of("-filetype")
                        .is_none_or(|filetype| filetype == "asm")
            }
            tool => tool.is_clang() && self.has("-S") && !self.has("-emit-llvm"),
        }
    }

    /// Whether its output is IR of some form, which another tool can go on with.
    pub fn emits_ir(&self) -> bool {
        match self.tool {
            Tool::Llc => ["-stop-after", "-stop-before", "-run-pass"]
                .iter()
                .any(|name| self.has(name)),
            Tool::Opt | Tool::LlvmLink | Tool::LlvmAs | Tool::LlvmDis => {
                !self.has("-disable-output")
            }
            tool => tool.is_clang() && (self.has("-emit-llvm") || self.has("-emit-llvm-bc")),
        }
    }

    /// Whether it asks for the host's half of a program alone.
    pub fn is_host_only(&self) -> bool {
        let is_host_job = self.tool == Tool::Cc1 && self.machine.target().is_none();
        is_host_job || self.has("--cuda-host-only") || self.has("--offload-host-only")
    }

    /// The run in which llc generates code as this compiler proper or linker does.
    pub fn as_llc(&self) -> Option<Self> {
        if !matches!(self.tool, Tool::Cc1 | Tool::Lld) {
            return None;
        }
        let target = self.machine.target()?;
        // The driver's own PTX version comes first, and the user's after it. With none, llc takes what the CPU needs.
        let version = self
            .machine
            .ptx_version()
            .filter(|&version| version != FALLBACK_PTX_VERSION);
        let mut machine = self.machine.with_ptx_version(version);
        machine.triple = machine.triple.or(Machine::new(target, None).triple);
        let level = match self.level {
            None if self.tool == Tool::Cc1 => Some(OptLevel::O0),
            Some(OptLevel::Og) => Some(OptLevel::O1),
            Some(OptLevel::Ofast) => Some(OptLevel::O3),
            Some(level @ (OptLevel::O0 | OptLevel::O1 | OptLevel::O3)) => Some(level),
            _ => None,
        };
        let carried = self
            .flags
            .iter()
            .filter(|flag| matches!(flag.name(), "-mllvm" | "-plugin-opt"));
        let options = carried
            .filter_map(Flag::value)
            .filter(|option| option.starts_with('-'));
        Some(
            Self::llc(machine)
                .with_level(level)
                .with_args(&options.map(str::to_owned).collect::<Vec<_>>()),
        )
    }

    /// A program that does next to nothing, in the form that this run reads. If that fails too, the command is
    /// at fault. Bitcode is given as text.
    pub fn trivial_input(&self, target: Target) -> String {
        const SHADER: &str = "define void @main() \"hlsl.shader\"=\"compute\" \"hlsl.numthreads\"=\"1,1,1\" {\n  ret void\n}\n";
        let is_vulkan = self
            .machine
            .triple
            .as_ref()
            .is_some_and(|triple| triple.vulkan().is_some());
        let text = match self.input {
            Format::Source(Language::Cuda | Language::Hip) => {
                "__attribute__((device)) void f() {}\n"
            }
            Format::Source(Language::OpenCl | Language::OpenClCxx) => "kernel void k() {}\n",
            Format::Source(Language::Hlsl) => "[numthreads(1, 1, 1)] void main() {}\n",
            Format::Source(_) => "void f(void) {}\n",
            Format::Mir => "---\nname: f\nbody: |\n  bb.0:\n...\n",
            _ if is_vulkan => SHADER,
            // LLVM 14 can crash on any opaque pointer.
            _ if self.has("-opaque-pointers") => "define void @f(ptr %p) {\n  ret void\n}\n",
            _ => {
                let kernel = target.kernel_convention();
                return format!(
                    "define void @f() {{\n  ret void\n}}\n\ndefine {kernel} void @k() {{\n  ret void\n}}\n"
                );
            }
        };
        text.to_owned()
    }
}
