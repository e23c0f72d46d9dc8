//! Values, and how an instruction finds its operands.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::Word;
use rustc_hash::FxHashMap;
use warpsmith_ir::Type;

use crate::layout::Layout;
use crate::stop::{NotModelled, not_modelled};
use crate::value::truncate;

/// A value of any type: the bits of its scalars, in order.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub(super) ty: Type,
    pub(super) words: Vec<u128>,
}

impl Value {
    /// Keeps of each word the bits that its scalar has.
    pub(super) fn new(
        ty: Type,
        mut words: Vec<u128>,
        layout: &Layout,
    ) -> Result<Self, NotModelled> {
        let scalars = layout.scalars(&ty)?;
        if scalars.len() != words.len() {
            return not_modelled("SPIR-V whose types do not match");
        }
        words
            .iter_mut()
            .zip(scalars)
            .for_each(|(word, scalar)| *word = truncate(*word, scalar.bits()));
        Ok(Self { ty, words })
    }

    pub(super) fn scalar(&self) -> Result<u128, NotModelled> {
        match self.words[..] {
            [word] => Ok(word),
            _ => not_modelled("SPIR-V whose types do not match"),
        }
    }
}

/// The results of the instructions that one call has run.
pub(super) type Locals = FxHashMap<Word, Value>;

pub(super) fn literal(operand: &Operand) -> Result<u128, NotModelled> {
    match *operand {
        Operand::LiteralBit32(word) => Ok(word.into()),
        Operand::LiteralBit64(word) => Ok(word.into()),
        _ => not_modelled("SPIR-V with another operand in place of a number"),
    }
}

/// The error for an instruction that has no model, or whose operands break the specification's rules. An invalid
/// module has no meaning, so it is the validator's to report.
pub(super) fn invalid(instruction: &Instruction) -> NotModelled {
    NotModelled::new(format!("this Op{}", instruction.class.opname))
}
