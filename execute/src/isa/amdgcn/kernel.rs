//! A kernel's descriptor and metadata, which are the ABI between it and the runtime.

use rustc_hash::FxHashMap;

use super::operand::number;

/// One argument in the metadata.
#[derive(Debug, Default)]
pub(super) struct Argument {
    pub(super) offset: usize,
    pub(super) size: usize,
    pub(super) kind: String,
}

#[derive(Debug, Default)]
pub(super) struct Kernel {
    /// The descriptor's directives, without their `.amdhsa_`.
    settings: FxHashMap<String, u32>,
    /// Those of the source, then the hidden ones.
    pub(super) arguments: Vec<Argument>,
}

impl Kernel {
    pub(super) fn set(&mut self, name: &str, value: &str) {
        // The counts of registers may be expressions, and are not needed.
        self.settings
            .extend(number(value).map(|value| (name.to_owned(), value as u32)));
    }

    pub(super) fn get(&self, name: &str) -> Option<u32> {
        self.settings.get(name).copied()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.get(name).is_some_and(|value| value != 0)
    }
}

/// The name and the arguments of each kernel in the lines of a module's metadata.
pub(super) fn arguments<'t>(lines: impl Iterator<Item = &'t str>) -> Vec<(String, Vec<Argument>)> {
    /// How far the keys of a kernel are indented. Those of an argument are twice as far.
    const KERNEL_INDENT: usize = 4;
    let mut kernels: Vec<(String, Vec<Argument>)> = Vec::new();
    for line in lines {
        let entry = line.trim_start_matches([' ', '-']);
        let (indent, starts_item) = (
            line.len() - entry.len(),
            line.trim_start().starts_with("- "),
        );
        let Some((key, value)) = entry
            .split_once(':')
            .map(|(key, value)| (key, value.trim()))
        else {
            continue;
        };
        if starts_item && indent == KERNEL_INDENT {
            kernels.push(Default::default());
        }
        let Some((name, arguments)) = kernels.last_mut() else {
            continue;
        };
        if starts_item && indent == 2 * KERNEL_INDENT {
            arguments.push(Argument::default());
        }
        match (indent / KERNEL_INDENT, key, arguments.last_mut()) {
            (1, ".symbol", _) => value
                .trim_matches(['\'', '"'])
                .trim_end_matches(".kd")
                .clone_into(name),
            (2, ".offset", Some(argument)) => argument.offset = value.parse().unwrap_or(0),
            (2, ".size", Some(argument)) => argument.size = value.parse().unwrap_or(0),
            (2, ".value_kind", Some(argument)) => value.clone_into(&mut argument.kind),
            _ => {}
        }
    }
    kernels
}
