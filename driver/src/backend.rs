//! One table row for each target: what to tell llc and clang.

use warpsmith_ir::{Language, Target};

/// A CPU that campaigns try.
#[derive(Debug)]
pub struct Cpu {
    /// The value of `-mcpu`.
    pub name: &'static str,
    /// The value of `-mattr` that goes with it.
    pub features: &'static str,
}

/// Another way to run a back end, with different code behind it.
#[derive(Debug)]
pub struct Variant {
    /// The flags that select it. An option that the command already has is replaced.
    pub flags: &'static [&'static str],
    /// Its share of a campaign, against the other variants of its target.
    pub weight: u32,
}

/// How to drive one target.
#[derive(Debug)]
pub struct Backend {
    target: Target,
    /// Its name in the titles and labels of LLVM's tracker.
    pub label: &'static str,
    /// Its name in llc's list of targets.
    pub(crate) registered_as: &'static str,
    /// Its name in lit's `REQUIRES` lines.
    pub lit_name: &'static str,
    /// The default first, which every supported LLVM knows; then from old to new.
    pub cpus: &'static [Cpu],
    /// The default first.
    pub variants: &'static [Variant],
}

const fn cpu(name: &'static str, features: &'static str) -> Cpu {
    Cpu { name, features }
}

const fn variant(weight: u32, flags: &'static [&'static str]) -> Variant {
    Variant { flags, weight }
}

#[rustfmt::skip]
const BACKENDS: &[Backend] = &[
    Backend {
        target: Target::Nvptx, label: "NVPTX", registered_as: "nvptx64", lit_name: "nvptx",
        cpus: &[
            cpu("sm_80", "+ptx70"), cpu("sm_50", "+ptx60"), cpu("sm_60", "+ptx63"), cpu("sm_70", "+ptx70"),
            cpu("sm_90", "+ptx80"), cpu("sm_100a", "+ptx86"), cpu("sm_120", "+ptx87"),
        ],
        variants: &[variant(7, &[]), variant(1, &["-mtriple=nvptx-nvidia-cuda"])],
    },
    Backend {
        target: Target::Amdgcn, label: "AMDGPU", registered_as: "amdgcn", lit_name: "amdgpu",
        cpus: &[
            cpu("gfx90a", ""), cpu("gfx803", ""), cpu("gfx900", ""), cpu("gfx908", ""), cpu("gfx942", ""),
            cpu("gfx950", ""), cpu("gfx1010", ""), cpu("gfx1030", ""), cpu("gfx1100", ""), cpu("gfx1200", ""),
            cpu("gfx1250", ""),
        ],
        variants: &[
            variant(6, &[]), variant(2, &["-global-isel"]), variant(1, &["-global-isel", "-global-isel-abort=2"]),
            variant(1, &["-mtriple=amdgcn-amd-amdpal"]),
            // Most crashes come by the end of instruction selection, and what follows takes nine tenths of the time.
            variant(4, &["-stop-after=finalize-isel", "-filetype=null"]),
            variant(2, &["-global-isel", "-stop-after=finalize-isel", "-filetype=null"]),
        ],
    },
    Backend {
        target: Target::Spirv, label: "SPIR-V", registered_as: "spirv64", lit_name: "spirv",
        cpus: &[],
        variants: &[
            variant(4, &[]), variant(3, &["-spirv-ext=all"]), variant(3, &["-mtriple=spirv-unknown-vulkan1.3-compute"]),
            variant(1, &["-mtriple=spirv32-unknown-unknown"]),
        ],
    },
];

/// clang's flags for a language and a target, with no SDK installed.
#[rustfmt::skip]
const CELLS: &[(Language, Target, &str)] = &[
    (Language::Sycl, Target::Nvptx, "-x c++ -std=c++17 --target=nvptx64-nvidia-cuda -march=sm_80 PTX70 -nogpulib SYCL"),
    (Language::Sycl, Target::Amdgcn, "-x c++ -std=c++17 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib SYCL"),
    (Language::Sycl, Target::Spirv, "-x c++ -std=c++17 --target=spirv64 -fintegrated-objemitter SYCL"),
    (Language::Cuda, Target::Nvptx, "-x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 PTX70"),
    (Language::Cuda, Target::Spirv, "-x cuda --cuda-device-only -nocudainc -nocudalib --offload=spirv64"),
    (Language::Hip, Target::Amdgcn, "-x hip --cuda-device-only -nogpuinc -nogpulib --offload-arch=gfx90a"),
    (Language::Hip, Target::Spirv, "-x hip --cuda-device-only -nogpuinc -nogpulib --offload=spirv64"),
    (Language::OpenCl, Target::Nvptx, "-x cl -cl-std=CL2.0 --target=nvptx64-nvidia-cuda -march=sm_80 PTX70 -nogpulib -Xclang -cl-ext=+cl_khr_fp16"),
    (Language::OpenCl, Target::Amdgcn, "-x cl -cl-std=CL2.0 --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib"),
    (Language::OpenCl, Target::Spirv, "-x cl -cl-std=CL2.0 --target=spirv64 -fintegrated-objemitter"),
    (Language::C, Target::Nvptx, "-x c --target=nvptx64-nvidia-cuda -march=sm_80 PTX70 -nogpulib"),
    (Language::C, Target::Amdgcn, "-x c --target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib"),
    (Language::C, Target::Spirv, "-x c --target=spirv64 -fintegrated-objemitter"),
    (Language::OpenMp, Target::Nvptx, "-x c -fopenmp --offload-arch=sm_80 PTX70 -nogpulib -nogpuinc --offload-device-only"),
    (Language::OpenMp, Target::Amdgcn, "-x c -fopenmp --offload-arch=gfx90a -nogpulib -nogpuinc --offload-device-only"),
    (Language::Hlsl, Target::Spirv, "-x hlsl --target=spirv-unknown-vulkan1.3-compute"),
];

const PTX70: &str = "-Xclang -target-feature -Xclang +ptx70";
/// A SYCL device has a host, and clang mangles some types as the host does.
const SYCL: &str = "-Xclang -fsycl-is-device -Xclang -aux-triple -Xclang x86_64-unknown-linux-gnu";

/// The row of a target.
pub fn backend(target: Target) -> &'static Backend {
    BACKENDS
        .iter()
        .find(|row| row.target == target)
        .expect("every target has a row")
}

impl Backend {
    /// Whether a CPU's name is in this target's style.
    pub fn owns_cpu(&self, name: &str) -> bool {
        let family = |name: &'static str| name.split(|c: char| c.is_ascii_digit()).next();
        self.cpus
            .first()
            .and_then(|cpu| family(cpu.name))
            .is_some_and(|family| name.starts_with(family))
    }

    /// The arguments with which clang `version` compiles `language` to this target's assembly, if it can.
    pub fn source_args(&self, language: Language, version: u32) -> Option<Vec<String>> {
        const OLD_HALF: &str = " -D_Float16=__fp16 -Xclang -fnative-half-type -Xclang -fallow-half-arguments-and-returns";
        let (.., flags) = CELLS
            .iter()
            .find(|cell| (cell.0, cell.1) == (language, self.target))?;
        let needs_old_half =
            (language, self.target) == (Language::Sycl, Target::Nvptx) && version < 16;
        let flags = flags.replace("PTX70", PTX70).replace("SYCL", SYCL)
            + if needs_old_half { OLD_HALF } else { "" };
        Some(
            flags
                .split(' ')
                .chain(["-O2", "-S"])
                .map(str::to_owned)
                .collect(),
        )
    }
}
