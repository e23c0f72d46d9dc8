//! Which of a stranger's flags may reach a compiler.
//!
//! Such a command runs in a scratch folder, so a switch can do no harm unless it starts another program, and a
//! value none unless it names a file or a program. Switches and numbers therefore pass by their shape, and other
//! values only for the flags that are listed here. A pass may name a file after something in the input, so passes
//! are listed too, in `passes.txt`.

use super::tool::Syntax;
use super::{Flag, Invocation, Tool};

/// Words in the names of LLVM's switches that open a viewer, run a program, or read or write files.
#[rustfmt::skip]
const LLVM_SIDE_EFFECTS: &[&str] = &[
    "view", "dot", "changed", "plugin", "exec", "temps", "trace", "help", "version", "gcov", "polly", "jscop", "graph",
    "dotcfg", "orderfile", "instrorderfile", "instrumentor",
];
/// LLVM's options whose value is a list of passes.
const LLVM_PIPELINES: &[&str] = &["p", "run-pass", "passes*"];
/// LLVM's options whose value chooses how code is generated. A `*` stands for the rest of a name.
#[rustfmt::skip]
const LLVM_CHOICES: &[&str] = &[
    "march", "start-*", "stop-*", "filetype", "x", "data-layout", "default-data-layout",
    "amdgpu-*", "amdhsa-*", "nvptx-*", "nvvm-*", "spirv-*", "spv-*", "avoid-spirv-capabilities", "global-isel*", "regalloc*",
    "sgpr-regalloc", "vgpr-regalloc", "wwm-regalloc", "pre-RA-sched", "misched*", "enable-*", "disable-*", "split-spill-mode",
    "denormal-fp-math*", "fp-contract", "float-abi", "frame-pointer", "relocation-model", "code-model", "exception-model",
    "debugger-tune", "dwarf-*", "aa-pipeline", "vector-library", "target-abi", "strict-*", "accel-tables",
];

/// clang's switches that shape the language, the code or the diagnostics.
#[rustfmt::skip]
const CLANG_SWITCHES: &[&str] = &[
    "-f*", "-m*", "-g*", "-W*", "-O*", "-w", "-S", "-c", "-no*", "--no-*", "-cl-*", "--cuda-*", "--hip-*", "--gpu-*",
    "--offload*", "-emit-*", "-disable-*", "-enable-*", "-vectorize-*", "-pedantic*", "-pthread", "-pipe", "-ansi",
    "-Qunused-arguments", "-discard-value-names", "-clear-ast-before-backend", "-pic-is-pie", "-relaxed-aliasing",
    "-opaque-pointers", "-sys-header-deps", "-hlsl-*", "-spirv", "-Vd", "-Zi", "-Zpr", "-Zpc", "-shared", "-sycl-opt",
    "-save-temps",
];
/// The switches among those that run a program, write where the input says, or keep files between runs.
const CLANG_SIDE_EFFECTS: &[&str] = &[
    "-fmodules*",
    "-fimplicit-module*",
    "-fno-integrated-cc1",
    "-ftime-trace*",
    "-ftest-coverage",
    "-fprofile-arcs",
    "-fcoverage-*",
    "-Wl,*",
    "-Wa,*",
    "-Wp,*",
];
/// clang's flags whose value is a name or a list of names.
#[rustfmt::skip]
const CLANG_CHOICES: &[&str] = &[
    "-x", "-std", "--std", "-stdlib", "-T", "-E", "-HV", "-target", "--target", "-triple", "-aux-*", "-target-*", "-tune-cpu",
    "-march", "-mcpu", "-mtune", "-mrelocation-model", "-mframe-pointer", "-mthread-model", "-mcode*", "-mprintf-kind",
    "--offload", "--offload-arch", "--offload-targets", "--no-offload-arch", "--cuda-gpu-arch", "--cuda-feature", "--amdgpu-target",
    "-cuid", "-cl-*", "-hlsl-entry", "-sycl-std", "-fsycl-targets", "-fsycl-device-code-split", "-fsycl-unique-prefix",
    "-fsycl-device-obj",
    "-fopenmp", "-fopenmp-targets", "-foffload-lto", "-flto", "-ffp-*", "-fdenormal-fp-math*", "-fvisibility", "-fgnuc-version",
    "-fexcess-precision", "-ffloat16-*", "-fbfloat16-*", "-fcomplex-arithmetic", "-complex-range", "-fgpu-default-stream",
    "-fsanitize", "-fno-sanitize", "-fcf-protection", "-ftrivial-auto-var-init", "-fclang-abi-compat", "-fveclib",
    "-fspv-*", "-debug-info-kind", "-debugger-tuning", "-W*",
];
/// The compiler proper's flags for a file or a folder that it only reads. The driver would take their values for
/// something else.
const CC1_READS: &[&str] = &[
    "-internal-isystem",
    "-internal-externc-isystem",
    "-mlink-builtin-bitcode",
    "-mlink-bitcode-file",
];
/// clang's flags for where an SDK is installed, or for the names of files in debug info. Only a user's own build may
/// give them, since clang runs the SDK's assembler.
#[rustfmt::skip]
const OF_A_BUILD: &[&str] = &[
    "--cuda-path", "--rocm-path", "--hip-path", "--rocm-device-lib-path", "--hip-device-lib*", "--hip-version",
    "--libomptarget-*", "--sysroot", "-isysroot", "--gcc-toolchain", "--gcc-install-dir", "-ffile-prefix-map",
    "-fdebug-prefix-map", "-fmacro-prefix-map",
];
/// What clang puts into every crash script. It is dropped like the rest, but is not worth a word.
const BOOKKEEPING: &[&str] = &[
    "-main-file-name",
    "-fdebug-compilation-dir",
    "-fcoverage-compilation-dir",
    "-crash-diagnostics-dir",
    "-resource-dir",
    "-dumpdir",
];

const LINKER_SWITCHES: &[&str] = &[
    "-shared",
    "--shared",
    "-r",
    "-S",
    "--no-undefined",
    "--gc-sections",
    "--whole-archive",
    "--no-whole-archive",
    "--lto-O*",
    "--lto-CGO*",
    "-internalize",
    "--internalize",
    "-only-needed",
    "--only-needed",
];

pub(super) fn is_listed(list: &[&str], name: &str) -> bool {
    list.iter().any(|entry| {
        entry
            .strip_suffix('*')
            .map_or(*entry == name, |start| name.starts_with(start))
    })
}

fn is_name(word: &str) -> bool {
    word.chars()
        .all(|c| c.is_ascii_alphanumeric() || "-_+.,".contains(c))
        && !word.contains("..")
}

fn is_choice(value: &str) -> bool {
    value.split(|c| ":;=<>()".contains(c)).all(is_name)
}

fn is_number(value: &str) -> bool {
    matches!(value, "true" | "false") || value.parse::<f64>().is_ok()
}

fn has_side_effect(name: &str) -> bool {
    name == "load"
        || name
            .split('-')
            .any(|word| LLVM_SIDE_EFFECTS.contains(&word))
}

fn is_harmless_pipeline(pipeline: &str) -> bool {
    let lines = include_str!("passes.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    let listed: Vec<&str> = lines.flat_map(str::split_whitespace).collect();
    let mut passes = pipeline
        .split([',', '(', ')'])
        .filter(|pass| !pass.is_empty());
    passes.all(|pass| {
        let name = pass.split('<').next().unwrap_or(pass);
        is_listed(&listed, name) && !name.ends_with("-dot") && !name.contains("-dot-")
    })
}

fn llvm_allows(flag: &Flag) -> bool {
    let name = flag.name().trim_start_matches('-');
    match flag.value() {
        Some(value) if is_listed(LLVM_PIPELINES, name) => {
            is_choice(value) && is_harmless_pipeline(value)
        }
        Some(value) if is_listed(LLVM_CHOICES, name) => is_choice(value),
        Some(value) if name.ends_with("-version") => is_number(value),
        value => !has_side_effect(name) && name != "o" && value.is_none_or(is_number),
    }
}

fn is_path_or_macro(flag: &Flag) -> bool {
    flag.is_include() || ["-D", "-U"].contains(&flag.name()) || CC1_READS.contains(&flag.name())
}

fn clang_allows(flag: &Flag) -> bool {
    let name = flag.name();
    match flag.value() {
        _ if is_listed(CLANG_SIDE_EFFECTS, name) => false,
        Some(value) if is_path_or_macro(flag) => {
            !value.is_empty() && !value.starts_with(['@', '-'])
        }
        Some(value) if name == "--driver-mode" => ["gcc", "g++"].contains(&value),
        // A feature that is turned off looks like a flag, and must not be one that takes a value.
        Some(value) if name == "-target-feature" => {
            is_name(value) && !is_listed(&["-load", "-plugin", "-add-plugin"], value)
        }
        Some(value) if name == "-mllvm" => allows(Syntax::Llvm, &Flag::new(value)),
        Some(value) if is_listed(&["-Xarch_*", "-Xopenmp-target*"], name) => {
            allows(Syntax::Clang, &Flag::new(value))
        }
        Some(value) if is_listed(CLANG_CHOICES, name) => {
            is_choice(value) && !value.starts_with('-')
        }
        Some(value) => {
            is_number(value)
                && is_listed(
                    &[
                        "-f*",
                        "-m*",
                        "-g*",
                        "--gpu-*",
                        "-dwarf-version",
                        "-pic-level",
                        "-stack-*",
                    ],
                    name,
                )
        }
        None => is_listed(CLANG_SWITCHES, name),
    }
}

fn linker_allows(flag: &Flag) -> bool {
    match (flag.name().trim_start_matches('-'), flag.value()) {
        ("plugin-opt" | "mllvm", Some(value)) => {
            let machine = ["mcpu=", "-mattr=", "O"]
                .iter()
                .any(|start| value.starts_with(start));
            (machine && is_choice(value)) || allows(Syntax::Llvm, &Flag::new(value))
        }
        ("m" | "flavor" | "lto-partitions", Some(value)) => is_name(value),
        (_, value) => value.is_none() && is_listed(LINKER_SWITCHES, flag.name()),
    }
}

fn allows(syntax: Syntax, flag: &Flag) -> bool {
    // Commands are listed line by line, so a line break could add one.
    let is_one_line = !flag.value().unwrap_or_default().contains(char::is_control);
    let allows_flag = match syntax {
        Syntax::Llvm => llvm_allows,
        Syntax::Clang | Syntax::Dxc => clang_allows,
        Syntax::Gnu => linker_allows,
        Syntax::Verbatim => return false,
    };
    is_one_line && is_name(flag.name()) && !flag.is_operand() && allows_flag(flag)
}

impl Flag {
    /// Whether its value is a file or a folder that clang reads: a header, a device library or a part of an SDK.
    pub fn names_build_input(&self) -> bool {
        let is_path = !self.name().ends_with("-map")
            && !matches!(self.name(), "--hip-version" | "--hip-device-lib");
        self.is_include()
            || CC1_READS.contains(&self.name())
            || (is_path && is_listed(OF_A_BUILD, self.name()))
    }
}

impl Invocation {
    /// Like [`Invocation::restricted`] for a command of the user's own build, which keeps its SDK and its libraries.
    pub fn restricted_for_build(&self) -> (Self, Vec<Flag>) {
        let (mut restricted, mut dropped) = self.restricted();
        let is_needed = |flag: &mut Flag| {
            let is_path = flag.value().is_some_and(|value| {
                !value.starts_with(['@', '-']) && !value.contains(char::is_control)
            });
            is_path && (is_listed(OF_A_BUILD, flag.name()) || flag.name().starts_with("-mlink-"))
        };
        restricted
            .flags
            .splice(..0, dropped.extract_if(.., is_needed));
        (restricted, dropped)
    }

    /// The same with only the flags that cannot load code, run a program or write a file, and the flags that are
    /// missing from it. It runs in a scratch folder.
    pub fn restricted(&self) -> (Self, Vec<Flag>) {
        let syntax = self.tool.row().syntax;
        let flags = self.flags.iter().cloned();
        let is_allowed = |flag: &Flag| {
            allows(syntax, flag) && (self.tool == Tool::Cc1 || !CC1_READS.contains(&flag.name()))
        };
        let (allowed, mut dropped): (Vec<_>, Vec<_>) = flags.partition(is_allowed);
        // A switch may take a value without our knowing, and so set the next flag's value free. Paths and macros,
        // which can hold anything, therefore come before every switch.
        let (mut flags, switches): (Vec<_>, Vec<_>) =
            allowed.into_iter().partition(is_path_or_macro);
        // clang's driver for HLSL takes a word that starts with a slash for a flag.
        flags.retain(|flag| self.tool != Tool::Dxc || ["-I", "-D"].contains(&flag.name()));
        flags.extend(switches);
        let is_bookkeeping = |flag: &Flag| {
            let carried = match flag.name() {
                "-mllvm" => flag.value().map(Flag::new),
                _ => None,
            };
            BOOKKEEPING.contains(&carried.as_ref().unwrap_or(flag).name())
        };
        dropped.retain(|flag| !is_bookkeeping(flag) && flag.name() != Flag::INPUT);
        (
            Self {
                flags,
                folder: None,
                ..self.clone()
            },
            dropped,
        )
    }
}

#[cfg(test)]
mod tests {
    use crate::{Format, Invocation, Tool};

    fn kept(tool: Tool, line: &str) -> String {
        Invocation::named(tool, &shlex::split(line).unwrap(), Format::Ir)
            .restricted()
            .0
            .args()
            .join(" ")
    }

    #[test]
    fn flags_that_shape_code_stay() {
        for (tool, line) in [
            (
                Tool::Llc,
                "-mtriple=amdgcn -mcpu=gfx90a -O3 -global-isel -verify-machineinstrs -filetype=obj",
            ),
            (
                Tool::Llc,
                "-amdgpu-load-store-vectorizer=0 -amdgpu-enable-lower-module-lds=false -spirv-ext=all",
            ),
            (
                Tool::Llc,
                "-amdhsa-code-object-version=5 -stress-regalloc=2 -sgpr-regalloc=basic",
            ),
            (Tool::Opt, "-passes=default<O2>,function(sroa)"),
            (
                Tool::Clang,
                "-I/a -I /usr/include -DN=1/2 -x cuda --cuda-device-only -Xclang -target-feature -Xclang +ptx70 -S",
            ),
            (
                Tool::Clang,
                "--offload-arch=gfx90a:xnack+ --gpu-bundle-output -fopenmp-version=51 -Xarch_device -O3",
            ),
            (
                Tool::Clang,
                "-cc1 -triple nvptx64 -target-feature -sm_90 -mllvm -enable-memcpyopt-without-libcalls",
            ),
            (Tool::Lld, "-shared -plugin-opt=mcpu=gfx90a"),
        ] {
            assert_eq!(kept(tool, line), line);
        }
    }

    #[test]
    fn flags_that_load_run_or_write_go_with_their_values() {
        let llc = [
            "-load evil.so",
            "--load=evil.so",
            "-load-pass-plugin=p",
            "-print-changed=diff",
            "-pass-remarks-output=x",
            "-unheard-of=../x",
            "-unheard-of /tmp/x",
            "-o x",
            "-view-isel-dags",
            "-passes=view-cfg",
            "-passes=function(sroa,dot-cfg)",
            "-p insert-gcov-profiling",
            "-passes=unheard-of",
            "-passes-ep-peephole=dot-dom",
            "-run-pass=dot-machine-cfg",
            "-insert-gcov-profiling",
            "-polly-export-jscop",
            "other.ll",
            "@more",
            "-mcpu=@input.ll",
            "-exec-on-ir-change=sh",
            "-amdgpu-module-splitting-print-module-dotcfg=/tmp/x",
        ];
        let clang = [
            "-fplugin=p",
            "-fpass-plugin=p",
            "-Xclang -load -Xclang p",
            "-mllvm -exec-on-ir-change=sh",
            "-MF x",
            "-B.",
            "-fuse-ld=sh",
            "--config=c",
            "-Wl,-plugin,p",
            "-Xlinker -plugin",
            "-fsycl-host-compiler=sh",
            "-save-temps=cwd",
            "-mllvm=-exec-on-ir-change=sh",
            "/any/path",
            "'-DX=1\n \"sh\" \"-c\"'",
            "-I 'a\nb'",
            "-I @more",
            "--cuda-path=.",
            "-Xarch_device -fplugin=p",
            "-fmodules",
            "-ftest-coverage",
            "--driver-mode=cl",
            "-internal-isystem /clang:-MD",
            "-D -fplugin=p",
            "-x -fplugin=p",
        ];
        let lld = [
            "-plugin p",
            "-plugin-opt=save-temps",
            "--load-pass-plugin=p",
            "-T script",
            "-Map=x",
        ];
        for (tool, lines) in [
            (Tool::Llc, &llc[..]),
            (Tool::Clang, &clang),
            (Tool::Lld, &lld),
        ] {
            lines
                .iter()
                .for_each(|line| assert_eq!(kept(tool, line), "", "{line}"));
        }
    }

    #[test]
    fn a_path_never_becomes_a_second_input() {
        assert_eq!(kept(Tool::Clang, "-S -I -D /other.o"), "-S");
        assert_eq!(
            kept(Tool::Clang, "-funheard-of -D /other.o"),
            "-D /other.o -funheard-of"
        );
    }
}
