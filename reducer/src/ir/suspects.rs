//! Ranks instructions by how well they fit the words of a crash log.

use warpsmith_ir::{Inst, Op};

/// Parts of the names of DAG nodes and generic opcodes, and the IR operations that turn into them.
#[rustfmt::skip]
const ORIGINS: &[(&str, &[&str])] = &[
    ("setcc", &["icmp", "fcmp"]), ("selectcc", &["select"]), ("brcc", &["icmp", "fcmp"]),
    ("sinttofp", &["sitofp"]), ("uinttofp", &["uitofp"]), ("fptosint", &["fptosi"]), ("fptouint", &["fptoui"]),
    ("fpround", &["fptrunc"]), ("fpextend", &["fpext"]), ("tofp16", &["fptrunc"]), ("fp16to", &["fpext"]),
    ("signextend", &["sext"]), ("zeroextend", &["zext"]), ("anyextend", &["zext", "sext"]),
    ("extractvectorelt", &["extractelement"]), ("insertvectorelt", &["insertelement"]),
    ("buildvector", &["insertelement", "shufflevector"]), ("shuffle", &["shufflevector"]),
    ("cmpswap", &["cmpxchg"]), ("atomicload", &["atomicrmw", "load"]), ("atomicswap", &["atomicrmw"]),
    ("stackalloc", &["alloca"]), ("frameindex", &["alloca"]), ("sra", &["ashr"]), ("srl", &["lshr"]),
    ("ptradd", &["getelementptr"]), ("vaarg", &["vaarg"]),
];

fn letters(word: &str) -> String {
    word.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

pub(super) struct Suspects {
    words: Vec<String>,
}

impl Suspects {
    /// The score of an instruction whose operation the log names.
    pub(super) const NAMED: u32 = 8;

    pub(super) fn new(words: &[String]) -> Self {
        Self {
            words: words.iter().map(|word| letters(word)).collect(),
        }
    }

    pub(super) fn score(&self, inst: &Inst) -> u32 {
        let operation = letters(
            inst.intrinsic()
                .map_or(inst.keyword(), |name| {
                    name.rsplit("constrained.").next().unwrap_or(name)
                })
                .trim_start_matches("llvm."),
        );
        let names_it = |word: &String| {
            let origins = ORIGINS
                .iter()
                .filter(|(part, _)| word.contains(part))
                .flat_map(|(_, origins)| *origins);
            word.ends_with(&operation) || (operation.len() > 3 && word.contains(&operation)) || {
                origins
            }
            .any(|origin| *origin == operation)
        };
        let types = || {
            inst.arguments()
                .iter()
                .map(|operand| &operand.ty)
                .chain([&inst.ty])
        };
        let is_mentioned = |mangled: String| self.words.contains(&mangled);
        let element_is_mentioned = |mangled: String| {
            self.words.iter().any(|word| {
                word.trim_start_matches(|c: char| c == 'v' || c.is_ascii_digit()) == mangled
            })
        };
        let construct = inst.construct();
        u32::from(self.words.iter().any(names_it)) * Self::NAMED
            + u32::from(types().any(|ty| is_mentioned(ty.mangled()))) * 3
            + u32::from(types().any(|ty| element_is_mentioned(ty.scalar().mangled()))) * 2
            + u32::from(construct.exotic().is_some())
            + u32::from(!construct.is_plumbing() && !matches!(inst.op, Op::Gep(_) | Op::Phi))
    }
}
