//! The decorations and execution modes that have a model. Any other may change what the instructions mean.

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Decoration, ExecutionMode, Op};

use super::values::invalid;
use crate::stop::{NotModelled, not_modelled};

/// The first line has those that the interpreter acts on. The others only promise or permit something.
#[rustfmt::skip]
const DECORATIONS: &[Decoration] = {
    use Decoration::*;
    &[
        LinkageAttributes, FuncParamAttr, CPacked, BuiltIn, FPRoundingMode, SaturatedConversion, DescriptorSet, Binding, ArrayStride,
        Alignment, Constant, Volatile, Restrict, Aliased, MaxByteOffset, NonWritable, NonReadable, UserSemantic,
        FPFastMathMode, NoContraction, NoSignedWrap, NoUnsignedWrap, Block,
    ]
};

/// Those under which one work-item may compute as the interpreter does.
#[rustfmt::skip]
const EXECUTION_MODES: &[ExecutionMode] = {
    use ExecutionMode::*;
    &[
        LocalSize, LocalSizeHint, VecTypeHint, SubgroupSize, ContractionOff, FPFastMathDefault, DenormPreserve,
        SignedZeroInfNanPreserve, RoundingModeRTE,
    ]
};

/// The instructions on which a rounding mode has a model, and those on which saturation has one.
pub(super) const ROUNDED: &[Op] = &[
    Op::FConvert,
    Op::ConvertUToF,
    Op::ConvertSToF,
    Op::ConvertFToU,
    Op::ConvertFToS,
];
pub(super) const SATURATED: &[Op] = &[Op::UConvert, Op::SConvert, Op::ConvertFToU, Op::ConvertFToS];

/// Fails on the first annotation or execution mode without a model.
pub(super) fn check(module: &Module) -> Result<(), NotModelled> {
    let mut all = module.annotations.iter().chain(&module.execution_modes);
    all.try_for_each(
        |instruction: &Instruction| match instruction.operands.get(1) {
            Some(Operand::Decoration(decoration)) if !DECORATIONS.contains(decoration) => {
                not_modelled(format!("the decoration {decoration:?}"))
            }
            Some(Operand::ExecutionMode(mode)) if !EXECUTION_MODES.contains(mode) => {
                not_modelled(format!("the execution mode {mode:?}"))
            }
            Some(Operand::Decoration(_) | Operand::ExecutionMode(_)) => Ok(()),
            // Reading a struct's type checks its offsets.
            _ if matches!(
                instruction.operands.get(2),
                Some(Operand::Decoration(
                    Decoration::Offset | Decoration::NonWritable
                ))
            ) =>
            {
                Ok(())
            }
            _ => Err(invalid(instruction)),
        },
    )
}
