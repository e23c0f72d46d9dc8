//! One run of one tool, as a value. A command line is parsed into it once, and all others are made from it.

mod allowed;
mod argv;
mod assembly;
mod flag;
mod format;
mod machine;
mod tool;
mod triton;
mod variants;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use warpsmith_ir::{Language, Module, Target};

pub use self::argv::Program;
pub(crate) use self::argv::TRITON_SCRIPT;
pub use self::flag::Flag;
pub use self::format::Format;
use self::machine::is_plain;
pub use self::machine::{Machine, Triple};
pub use self::tool::Tool;
pub use self::triton::TritonOptions;

const SAVE_TEMPS: &str = "-save-temps";

/// How hard a compiler optimises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString)]
#[expect(missing_docs, reason = "each is the flag of its name")]
pub enum OptLevel {
    O0,
    O1,
    O2,
    O3,
    Os,
    Oz,
    Og,
    Ofast,
}

impl OptLevel {
    /// The levels that llc has.
    pub const OF_LLC: [Self; 4] = [Self::O0, Self::O1, Self::O2, Self::O3];

    fn of(flag: &Flag) -> Option<Self> {
        format!(
            "{}{}",
            flag.name().strip_prefix('-')?,
            flag.value().unwrap_or_default()
        )
        .parse()
        .ok()
    }
}

/// One run of one tool, with its input and output left open.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Invocation {
    /// What it runs.
    pub tool: Tool,
    /// The program that is this tool, or that stands in for it.
    pub program: Program,
    /// What the tool reads.
    pub input: Format,
    /// What it generates code for. A driver or a linker has many ways to say that, so for those this is only what
    /// their [`Invocation::flags`] say, and changing it changes nothing.
    pub machine: Machine,
    /// Its optimisation level, unless it has the default.
    pub level: Option<OptLevel>,
    /// The remaining flags and operands.
    pub flags: Vec<Flag>,
    /// Where to run it, if its flags hold relative paths.
    pub folder: Option<PathBuf>,
    /// The files and folders that it may read besides its toolchain and the system.
    pub readable: Vec<PathBuf>,
    /// Whether it is a script of the user's own, which runs without the sandbox.
    pub is_trusted: bool,
    /// The triple, if `-march` alone has given it. Unlike `-mtriple`, that leaves the module without one, which some
    /// passes take notice of, so it must be spelled as it was.
    architecture_alone: Option<Triple>,
}

impl Invocation {
    /// A tool by its usual name, without any flags.
    pub fn new(tool: Tool, input: Format) -> Self {
        let program = Program::by_name(tool.name().into());
        Self {
            tool,
            program,
            input,
            machine: Machine::default(),
            level: None,
            flags: Vec::new(),
            folder: None,
            readable: Vec::new(),
            is_trusted: false,
            architecture_alone: None,
        }
    }

    /// llc for a machine.
    pub fn llc(machine: Machine) -> Self {
        Self {
            machine,
            ..Self::new(Tool::Llc, Format::Ir)
        }
    }

    /// Parses the arguments of a program. `input` is what its input seems to be; the arguments have the last word.
    pub fn parse(program: Program, args: &[String], input: Format) -> Self {
        let tool = program.tool();
        Self {
            program,
            ..Self::new(tool, input)
        }
        .with_args(args)
    }

    /// Parses the arguments of a tool that goes by its usual name.
    pub fn named(tool: Tool, args: &[String], input: Format) -> Self {
        Self::new(tool, input).with_args(args)
    }

    /// A program whose arguments are passed on as they are.
    pub fn verbatim(program: PathBuf, args: &[String], input: Format) -> Self {
        Self {
            program: Program::Other(program),
            ..Self::named(Tool::Other, args, input)
        }
    }

    /// The same with more arguments. As on a command line, features add up and a later CPU or level wins.
    pub fn with_args(mut self, args: &[String]) -> Self {
        self.tool = self.tool.in_mode(args);
        let row = self.tool.row();
        let args: Vec<String> = args
            .iter()
            .filter(|arg| Some(arg.as_str()) != row.mode)
            .cloned()
            .collect();
        for flag in Flag::split(row.syntax, &args) {
            self.add(flag);
        }
        if self.tool.is_clang() {
            self.input = self.clang_input();
        } else if self.value_of("-x") == Some("mir") {
            self.input = Format::Mir;
        }
        if self.machine.triple.is_some() {
            self.apply_architecture();
        }
        self
    }

    fn add(&mut self, flag: Flag) {
        let has_level = self.tool.is_clang() || matches!(self.tool, Tool::Llc | Tool::Opt);
        match OptLevel::of(&flag) {
            Some(level) if has_level && flag.words().len() == 1 => self.level = Some(level),
            _ if self.take_machine(&flag) => {}
            _ => {
                self.note_machine(&flag);
                self.flags.push(flag);
            }
        }
    }

    /// Takes a flag for the triple, the CPU or features into the machine. Returns whether it was one.
    fn take_machine(&mut self, flag: &Flag) -> bool {
        let (Some([triple, cpu, features]), Some(value)) = (self.tool.row().machine, flag.value())
        else {
            return false;
        };
        match flag.name() {
            name if name == triple && Triple::new(value).is_some() => {
                self.machine.triple = Triple::new(value)
            }
            name if name == cpu && is_plain(value) => self.machine.cpu = Some(value.to_owned()),
            name if name == features && value.split(',').all(is_plain) => {
                self.machine
                    .features
                    .extend(value.split(',').map(str::to_owned));
            }
            _ => return false,
        }
        true
    }

    /// Notes what a driver's or a linker's flag says about the machine.
    fn note_machine(&mut self, flag: &Flag) {
        let first = |value: &str| {
            value
                .split([',', ':'])
                .next()
                .filter(|name| is_plain(name))
                .map(str::to_owned)
        };
        let gpu_triple =
            |value: &str| Triple::new(&first(value)?).filter(|triple| triple.target().is_some());
        let machine = &mut self.machine;
        match (flag.name().trim_start_matches('-'), flag.value()) {
            _ if self.tool.takes_machine() => {}
            ("target" | "offload" | "fsycl-targets" | "fopenmp-targets", Some(value)) => {
                machine.triple = gpu_triple(value).or(machine.triple.take());
            }
            ("spirv", None) => machine.triple = Triple::new("spirv-unknown-vulkan"),
            ("mcpu" | "march" | "offload-arch" | "cuda-gpu-arch", Some(value)) => {
                let named = Machine {
                    cpu: first(value),
                    ..Machine::default()
                };
                if named.target().is_some() {
                    machine.cpu = named.cpu;
                }
            }
            ("plugin-opt", Some(value)) => {
                machine.cpu = value
                    .strip_prefix("mcpu=")
                    .and_then(first)
                    .or(machine.cpu.take())
            }
            _ => {}
        }
    }

    /// What clang reads its input as.
    fn clang_input(&self) -> Format {
        let program = self
            .program
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let is_cxx_driver = program.contains("++") || program.starts_with("icpx");
        let is_sycl = self
            .flags
            .iter()
            .any(|flag| flag.name().starts_with("-fsycl"));
        let is_offloaded = self.has("-fopenmp");
        let named = self.value_of("-x").and_then(Format::of_clang_name);
        Format::Source(match named.unwrap_or(self.input) {
            _ if self.tool == Tool::Dxc => Language::Hlsl,
            Format::Ir if self.input == Format::Bitcode => return Format::Bitcode,
            Format::Source(Language::C | Language::OpenMp) if is_cxx_driver && named.is_none() => {
                Language::Cxx
            }
            Format::Source(Language::C | Language::OpenMp) if is_offloaded => Language::OpenMp,
            Format::Source(Language::OpenMp) => Language::C,
            Format::Source(Language::Cxx | Language::Sycl) if is_sycl => Language::Sycl,
            Format::Source(Language::Sycl) => Language::Cxx,
            other => return other,
        })
    }

    /// llc's `-march` replaces just the architecture of the triple.
    fn apply_architecture(&mut self) {
        let architecture = self.value_of("-march").and_then(Triple::new);
        if self.tool.takes_machine()
            && let Some(architecture) = architecture
        {
            let within = self
                .machine
                .triple
                .as_ref()
                .map(|triple| triple.with_architecture(&architecture.to_string()));
            if within.is_none() {
                self.architecture_alone = Some(architecture.clone());
            }
            self.machine.triple = within.or(Some(architecture));
            self.flags.retain(|flag| flag.name() != "-march");
        }
    }

    /// The same with the triple that the tool would take from `module`, if it names none itself.
    pub fn for_module(mut self, module: &Module) -> Self {
        if self.machine.triple.is_none() && !self.tool.is_driver() {
            self.machine.triple = module.triple.as_deref().and_then(Triple::new);
        }
        self.apply_architecture();
        self
    }

    /// The GPU back end that it asks for.
    pub fn target(&self) -> Option<Target> {
        let is_spirv = self.tool == Tool::LlvmSpirv || self.has("-fsycl");
        self.machine.target().or(is_spirv.then_some(Target::Spirv))
    }

    /// Whether it has a flag of this name.
    pub fn has(&self, name: &str) -> bool {
        self.flags.iter().any(|flag| flag.name() == name)
    }

    /// The last value of a flag.
    pub fn value_of(&self, name: &str) -> Option<&str> {
        self.flags.iter().rfind(|flag| flag.name() == name)?.value()
    }

    /// The same with `flag` in the place of any of its name.
    pub fn with_flag(&self, flag: Flag) -> Self {
        let mut changed = self.without(|other| other.name() == flag.name());
        changed.flags.push(flag);
        changed
    }

    /// The same without some flags.
    pub fn without(&self, is_unwanted: impl Fn(&Flag) -> bool) -> Self {
        let flags = self
            .flags
            .iter()
            .filter(|flag| !is_unwanted(flag))
            .cloned()
            .collect();
        Self {
            flags,
            ..self.clone()
        }
    }

    /// The same for another machine.
    pub fn with_machine(&self, machine: Machine) -> Self {
        Self {
            machine,
            ..self.clone()
        }
    }

    /// The same for another program of the same tool.
    pub fn with_program(&self, program: Program) -> Self {
        Self {
            program,
            ..self.clone()
        }
    }

    /// The same at another level.
    pub fn with_level(&self, level: Option<OptLevel>) -> Self {
        Self {
            level,
            ..self.clone()
        }
    }

    /// The same for an input that seems to be in this format. The flags have the last word.
    pub fn reading(&self, input: Format) -> Self {
        Self {
            input,
            ..self.clone()
        }
        .with_args(&[])
    }

    /// Lets it read every file and folder that its arguments name, from `folder` on. Only for a user's own command.
    pub fn allow_named_paths(&mut self, folder: &Path) {
        let values = self
            .flags
            .iter()
            .map(|flag| flag.value().unwrap_or(flag.name()));
        let words = values.flat_map(|value| value.split([',', '=', ':']).chain([value]));
        let paths = words
            .filter(|word| !word.is_empty())
            .map(|word| folder.join(word));
        self.readable
            .extend(paths.filter(|path| path.exists()).unique());
    }

    /// One of a `driver`'s jobs as a run of its own: on the driver's input, in its folder and with its rights.
    pub(crate) fn in_place_of(self, driver: &Self) -> Self {
        Self {
            input: driver.input,
            folder: driver.folder.clone(),
            readable: driver.readable.clone(),
            ..self
        }
    }

    /// Takes out the flag that names the output, and those that write files beside it. Returns the output's name.
    pub fn take_output(&mut self) -> Option<String> {
        #[rustfmt::skip]
        const SIDE_OUTPUTS: &[&str] = &[
            "-MD", "-MMD", "-MP", "-MF", "-MT", "-MQ", "-MJ", "-Fc", "-dependency-file", "--serialize-diagnostics",
            "-serialize-diagnostic-file", "-save-temps", "--save-temps", "-fcrash-diagnostics", "-fcrash-diagnostics-dir",
            "-fno-crash-diagnostics", "-fcolor-diagnostics", "-fdiagnostics-color",
        ];
        let name = self.tool.row().output?;
        let output = self.value_of(name).map(str::to_owned);
        let saves_temporaries = self.has(SAVE_TEMPS) || self.has("--save-temps");
        self.flags
            .retain(|flag| flag.name() != name && !SIDE_OUTPUTS.contains(&flag.name()));
        // It makes the driver run other jobs, which can fail by themselves.
        if saves_temporaries && self.tool == Tool::Clang {
            self.flags.push(Flag::new(SAVE_TEMPS));
        }
        output
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str, input: Format) -> Invocation {
        let words = shlex::split(line).unwrap();
        Invocation::parse(
            Program::by_name(words[0].clone().into()),
            &words[1..],
            input,
        )
    }

    #[test]
    fn every_spelling_of_a_machine_gives_one_value() {
        let plain = parse(
            "llc -mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -mattr=+a,+b -O3",
            Format::Ir,
        );
        let odd = "llc -O=3 --mattr +a -march=amdgcn -mcpu=gfx900 --mcpu gfx1030 -mtriple r600-amd-amdpal -mattr=+b";
        assert_eq!(parse(odd, Format::Ir), plain);
        assert_eq!(
            plain.args().join(" "),
            "-mtriple=amdgcn-amd-amdpal -mcpu=gfx1030 -mattr=+a,+b -O3"
        );
    }

    #[test]
    fn the_command_decides_the_language() {
        let c = Format::Source(Language::C);
        for (line, language) in [
            ("clang", Language::C),
            ("clang++-22", Language::Cxx),
            ("clang -xcuda", Language::Cuda),
            ("clang -fopenmp", Language::OpenMp),
            ("icpx -x c++ -fsycl", Language::Sycl),
            ("clang --driver-mode=dxc -T cs_6_0", Language::Hlsl),
        ] {
            assert_eq!(parse(line, c).input, Format::Source(language), "{line}");
        }
    }

    #[test]
    fn a_driver_s_target_is_its_device_and_not_its_host() {
        let line = "clang --target=x86_64-linux-gnu --offload-arch=gfx90a:xnack+ -march=znver4";
        assert_eq!(
            parse(line, Format::Source(Language::Hip)).target(),
            Some(Target::Amdgcn)
        );
    }
}
