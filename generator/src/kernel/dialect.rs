//! How the languages spell the same things.

use warpsmith_ir::Language;

use super::Scalar;
use super::types::Ty;

/// The work-items in a group. `device.hpp` and OpenMP's `global_id` hold the same number.
pub(super) const GROUP_SIZE: u32 = 64;

pub(super) struct Dialect {
    /// The parts of what precedes the kernels, each of whole lines.
    pub prelude: &'static [&'static str],
    /// What precedes a kernel, a helper function, a buffer's element type and a table of constants.
    pub kernel: &'static str,
    pub helper: &'static str,
    pub global: &'static str,
    pub constant: &'static str,
    pub global_id: &'static str,
    pub local_id: &'static str,
    pub barrier: &'static str,
    /// Reads the bits of a value as a type.
    pub bit_cast: fn(ty: &str, value: &str) -> String,
    /// Declares an array in local memory, with one element for each work-item.
    pub local_array: fn(ty: &str, name: &str) -> String,
}

const DEVICE: &str = include_str!("device.hpp");
const VEC: &str = "template <class T, int N> using Vec = T __attribute__((ext_vector_type(N)));\n";

const SYCL: Dialect = Dialect {
    prelude: &[
        "#if defined(__INTEL_LLVM_COMPILER)\n#define __device__ __attribute__((sycl_device))\n",
        "#else\n#define __device__\n#endif\n",
        DEVICE,
        include_str!("sycl.hpp"),
        "using sycl::ext::oneapi::bfloat16;\n",
        VEC,
    ],
    kernel: "",
    helper: "",
    global: "",
    constant: "const ",
    global_id: "item.get_global_id(0)",
    local_id: "item.get_local_id(0)",
    barrier: "sycl::group_barrier(item.get_group());",
    bit_cast: |ty, value| format!("sycl::bit_cast<{ty}>({value})"),
    local_array: |ty, name| format!("sycl::local_accessor<{ty}, 1> {name}({GROUP_SIZE}, cgh);"),
};

const CUDA: Dialect = Dialect {
    prelude: &[
        "#define __global__ __attribute__((global))\n",
        "#define __device__ __attribute__((device))\n",
        "#define __shared__ __attribute__((shared))\n",
        "#define __constant__ __attribute__((constant))\n",
        DEVICE,
        VEC,
    ],
    kernel: "extern \"C\" __global__ ",
    helper: "__device__ ",
    global: "",
    constant: "__constant__ ",
    global_id: "global_id()",
    local_id: "local_id()",
    barrier: "sync_threads();",
    bit_cast: |ty, value| format!("__builtin_bit_cast({ty}, {value})"),
    local_array: |ty, name| format!("__shared__ {ty} {name}[{GROUP_SIZE}];"),
};

const OPENCL: Dialect = Dialect {
    prelude: &["#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"],
    kernel: "kernel ",
    helper: "",
    global: "global ",
    constant: "constant ",
    global_id: "get_global_id(0)",
    local_id: "get_local_id(0)",
    barrier: "barrier(CLK_LOCAL_MEM_FENCE);",
    bit_cast: |ty, value| format!("__builtin_astype({value}, {ty})"),
    local_array: |ty, name| format!("local {ty} {name}[{GROUP_SIZE}];"),
};

const OPENMP: Dialect = Dialect {
    prelude: &[
        "#define true 1\n#define false 0\n",
        "int omp_get_team_num(void);\nint omp_get_thread_num(void);\n",
    ],
    kernel: "",
    helper: "",
    global: "",
    constant: "const ",
    global_id: "omp_get_team_num() * 64 + omp_get_thread_num()",
    local_id: "omp_get_thread_num()",
    barrier: "_Pragma(\"omp barrier\")",
    // C has no `__builtin_bit_cast`, but allows the same through a union.
    bit_cast: |ty, value| {
        format!("((union {{ __typeof__({value}) from; {ty} to; }}){{{value}}}).to")
    },
    local_array: |ty, name| format!("{ty} {name}[{GROUP_SIZE}];"),
};

impl Dialect {
    pub(super) fn of(language: Language) -> &'static Self {
        match language {
            Language::Sycl => &SYCL,
            Language::Cuda | Language::Hip => &CUDA,
            Language::OpenCl => &OPENCL,
            Language::OpenMp => &OPENMP,
            _ => unreachable!("every language has a dialect"),
        }
    }
}

/// The SYCL class that carries `ty` between host and device, if there is one. Builtins take no classes, so
/// a kernel computes with the native type of the same layout.
pub(super) fn sycl_class(language: Language, ty: &Ty) -> Option<String> {
    let number = ty
        .number()
        .filter(|n| language == Language::Sycl && n.has_standard_lanes())?;
    let element = match number.scalar {
        Scalar::Half => "sycl::half",
        Scalar::Bfloat => "bfloat16",
        scalar if scalar.is_standard() && number.lanes.is_some() => scalar.spelling(language),
        _ => return None,
    };
    Some(number.lanes.map_or_else(
        || element.to_owned(),
        |lanes| format!("sycl::vec<{element}, {lanes}>"),
    ))
}
