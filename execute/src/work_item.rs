//! Where the one thread that runs a kernel stands: first in the only block of a grid.

/// OpenCL's functions, mangled as clang does, with their results.
#[rustfmt::skip]
const OPENCL: &[(&str, u8)] = &[
    ("_Z13get_global_idj", 0), ("_Z12get_local_idj", 0), ("_Z12get_group_idj", 0), ("_Z17get_global_offsetj", 0),
    ("_Z15get_global_sizej", 1), ("_Z14get_local_sizej", 1), ("_Z14get_num_groupsj", 1),
];

/// The value of a special register of PTX, such as `tid.x`.
pub(crate) fn of_register(name: &str) -> Option<u8> {
    match name.split_once('.')? {
        ("tid" | "ctaid", "x" | "y" | "z") => Some(0),
        ("ntid" | "nctaid", "x" | "y" | "z") => Some(1),
        _ => None,
    }
}

/// The result of an intrinsic or a built-in function.
pub(crate) fn of_function(name: &str) -> Option<u8> {
    match name.strip_prefix("llvm.nvvm.read.ptx.sreg.") {
        Some(register) => of_register(register),
        None => OPENCL
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, value)| *value),
    }
}
