//! Ranks instructions by how well they fit the words of a crash log.

use warpsmith_ir::{Inst, Op, Operation};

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
        let name = inst.intrinsic().unwrap_or(inst.keyword());
        let name = name
            .rsplit("constrained.")
            .next()
            .unwrap_or(name)
            .trim_start_matches("llvm.");
        let (operation, nodes) = (letters(name), Operation(name).nodes());
        let names_it = |word: &String| {
            word.ends_with(&operation)
                || (operation.len() > 3 && word.contains(&operation))
                || nodes.iter().any(|part| word.contains(part))
        };
        let is_mentioned = |mangled: String| self.words.contains(&mangled);
        let element_is_mentioned = |mangled: String| {
            self.words.iter().any(|word| {
                word.trim_start_matches(|c: char| c == 'v' || c.is_ascii_digit()) == mangled
            })
        };
        let construct = inst.construct();
        u32::from(self.words.iter().any(names_it)) * Self::NAMED
            + u32::from(inst.types().any(|ty| is_mentioned(ty.mangled()))) * 3
            + u32::from(
                inst.types()
                    .any(|ty| element_is_mentioned(ty.scalar().mangled())),
            ) * 2
            + u32::from(construct.exotic().is_some())
            + u32::from(!construct.is_plumbing() && !matches!(inst.op, Op::Gep(_) | Op::Phi))
    }
}
