//! Finds the symbols that GPU assembly needs and does not define.

use std::collections::BTreeSet;

/// The undefined functions in PTX, AMDGCN assembly or SPIR-V text.
pub fn undefined_symbols(assembly: &str) -> BTreeSet<&str> {
    let mut symbols = BTreeSet::new();
    for (at, marker) in assembly.match_indices(".extern .func") {
        // `.extern .func (.param .b32 func_retval0) NAME`, with or without the result
        let rest = assembly[at + marker.len()..].trim_start();
        let rest = rest
            .strip_prefix('(')
            .and_then(|result| result.split_once(')'))
            .map_or(rest, |(_, rest)| rest);
        symbols.extend(
            rest.split(['(', ';', ' ', '\n'])
                .find(|word| !word.is_empty()),
        );
    }
    for (at, _) in assembly.match_indices("rel32@lo") {
        // `s_add_u32 s4, s4, NAME@gotpcrel32@lo+4`
        let name = assembly[..at]
            .rsplit([' ', ','])
            .next()
            .and_then(|word| word.split('@').next());
        symbols.extend(
            name.filter(|name| {
                !name.starts_with(".L") && !assembly.contains(&format!("\n{name}:"))
            }),
        );
    }
    for (at, _) in assembly.match_indices("\" Import") {
        // `OpDecorate %4 LinkageAttributes "NAME" Import`
        symbols.extend(
            assembly[..at]
                .rsplit('"')
                .next()
                .filter(|name| !name.starts_with("__spirv_")),
        );
    }
    symbols
}

/// Whether a symbol belongs to a library that is meant to be linked into device code before this point.
pub(crate) fn is_from_device_library(symbol: &str) -> bool {
    symbol.starts_with("__devicelib_")
}

/// Whether a back end could have made this symbol up, and left it to nobody. It knows no C++ names, PTX's own
/// system calls are always there, and the linker defines the bounds of sections.
pub(crate) fn could_be_libcall(symbol: &str) -> bool {
    let of_linker = [
        "__init_array_",
        "__fini_array_",
        "__preinit_array_",
        "__start_",
        "__stop_",
    ];
    !symbol.starts_with("_Z")
        && !symbol.contains(['.', '$'])
        && !matches!(symbol, "vprintf" | "malloc" | "free")
        && !of_linker.iter().any(|start| symbol.starts_with(start))
}

/// Whether IR names a global.
pub(crate) fn is_named_in(ir: &str, symbol: &str) -> bool {
    let is_whole = |(at, _): (usize, &str)| {
        let after = ir[at + symbol.len()..].chars().next();
        ir[..at].ends_with(['@', '"']) && !after.is_some_and(|c| c.is_alphanumeric() || c == '_')
    };
    ir.match_indices(symbol).any(is_whole)
}
