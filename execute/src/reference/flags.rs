//! The words that make a result poison or let it vary.

use warpsmith_ir::{Function, Module, Text};

bitflags::bitflags! {
    /// An instruction's flags, together with those that its function or the command implies.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub(crate) struct Flags: u16 {
        const NUW = 1;
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const NNAN = 1 << 6;
        const NINF = 1 << 7;
        const NSZ = 1 << 8;
        const CONTRACT = 1 << 9;
        /// `reassoc`, `arcp` or `afn`, none of which bounds the error.
        const APPROXIMATE = 1 << 10;
        /// Subnormal operands and results may be taken for zero.
        const FLUSH = 1 << 11;
        /// `fdiv` alone may be approximate, or `llvm.sqrt` alone.
        const APPROXIMATE_DIVISION = 1 << 12;
        const APPROXIMATE_ROOT = 1 << 13;
        /// Operands may be combined in another order.
        const REASSOCIATE = Self::APPROXIMATE.bits();
        const FAST = Self::NNAN.bits() | Self::NINF.bits() | Self::NSZ.bits() | Self::CONTRACT.bits() | Self::APPROXIMATE.bits();
    }
}

/// Parts of the names of function attributes and of llc's options, and what each permits. Both kinds are
/// spelled alike: `"no-nans-fp-math"="true"` and `-enable-no-nans-fp-math`.
const RELAXATIONS: &[(&str, Flags)] = &[
    ("unsafe-fp-math", Flags::FAST),
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
    ("approx", Flags::APPROXIMATE),
    ("less-precise-fpmad", Flags::APPROXIMATE),
    ("reciprocal-estimates", Flags::APPROXIMATE),
    ("nvptx-prec-divf32", Flags::APPROXIMATE_DIVISION),
    ("nvptx-prec-sqrtf32", Flags::APPROXIMATE_ROOT),
    ("fp-contract", Flags::CONTRACT),
    ("fma-level", Flags::CONTRACT),
    ("denormal", Flags::FLUSH),
    ("ftz", Flags::FLUSH),
];

impl Flags {
    /// The flag that a word after an opcode stands for.
    pub(super) fn of_word(word: &str) -> Option<Self> {
        Some(match word {
            "nuw" => Self::NUW,
            "nsw" => Self::NSW,
            "exact" => Self::EXACT,
            "disjoint" => Self::DISJOINT,
            "nneg" => Self::NNEG,
            "samesign" => Self::SAMESIGN,
            "nnan" => Self::NNAN,
            "ninf" => Self::NINF,
            "nsz" => Self::NSZ,
            "contract" => Self::CONTRACT,
            "reassoc" | "arcp" | "afn" => Self::APPROXIMATE,
            "fast" => Self::FAST,
            // The evaluator keeps every address in bounds anyway.
            "inbounds" | "nusw" | "volatile" => Self::empty(),
            _ => return None,
        })
    }

    /// What a function attribute or an option of llc permits in all floating-point code.
    pub(crate) fn of_setting(setting: &str) -> Self {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let is_strict = match value.trim_matches('"') {
            // These options ask for precision, where the others give it up.
            level if name.contains("nvptx-prec-div") => matches!(level, "2" | "3"),
            switch if name.contains("nvptx-prec-") => !matches!(switch, "0" | "false"),
            value => matches!(value, "0" | "false" | "off" | "ieee" | "ieee,ieee"),
        };
        if is_strict {
            return Self::empty();
        }
        RELAXATIONS
            .iter()
            .filter(|(part, _)| name.contains(part))
            .map(|(_, flags)| *flags)
            .collect()
    }

    /// What a function's attributes permit.
    pub(super) fn of_function(function: &Function, module: &Module) -> Self {
        let of_all = |attributes: &[Text]| {
            attributes
                .iter()
                .map(|text| Self::of_setting(text))
                .collect::<Self>()
        };
        let groups = module
            .entities
            .iter()
            .filter(|entity| match &entity.defines {
                Some(('#', number)) => function
                    .attributes
                    .iter()
                    .any(|text| text.strip_prefix('#') == Some(number)),
                _ => false,
            });
        groups
            .filter_map(|group| group.attributes())
            .fold(of_all(&function.attributes), |all, group| {
                all | of_all(&group)
            })
    }
}
