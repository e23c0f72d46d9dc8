//! The instructions that need nothing but their operands.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, FPRoundingMode, Op, OpenclStd100Op as ExtendedOp, Word};
use rustc_hash::FxHashMap;
use warpsmith_ir::{Target, Type};

use super::annotations::{ROUNDED, SATURATED};
use super::elementwise::{Elements, Rounding};
use super::values::{Locals, Value, invalid, literal};
use super::{accesses, opencl};
use crate::layout::Layout;
use crate::stop::{NotModelled, not_modelled};
use crate::value::Round;
use crate::value::UNKNOWN;

/// What a module has defined outside its functions. Its types are held as the IR types with the same layout.
#[derive(Debug)]
pub(super) struct Definitions {
    pub(super) layout: Layout,
    pub(super) types: FxHashMap<Word, Result<Type, NotModelled>>,
    /// The values of constants, and the addresses of variables.
    pub(super) constants: FxHashMap<Word, Result<Value, NotModelled>>,
    pub(super) decorations: FxHashMap<(Word, Decoration), Vec<Operand>>,
    /// The ids of the instruction sets `OpenCL.std` and `GLSL.std.450`.
    opencl: Option<Word>,
    glsl: Option<Word>,
}

impl Definitions {
    pub(super) fn new(pointer_bits: u32, opencl: Option<Word>, glsl: Option<Word>) -> Self {
        Self {
            layout: Layout::new(Target::Spirv, pointer_bits, &[]),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            decorations: FxHashMap::default(),
            opencl,
            glsl,
        }
    }

    pub(super) fn decoration(
        &self,
        id: Option<Word>,
        decoration: Decoration,
    ) -> Option<&[Operand]> {
        self.decorations.get(&(id?, decoration)).map(Vec::as_slice)
    }

    pub(super) fn ty(&self, id: Option<Word>) -> Result<&Type, NotModelled> {
        match id.and_then(|id| self.types.get(&id)) {
            Some(known) => known.as_ref().map_err(Clone::clone),
            None => not_modelled("a SPIR-V type that is used before its definition"),
        }
    }

    /// The scope outside any function.
    pub(super) fn scope(&self) -> Scope<'_> {
        Scope {
            definitions: self,
            locals: None,
        }
    }
}

/// The values that an instruction can name.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) locals: Option<&'a Locals>,
}

impl<'a> Scope<'a> {
    pub(super) fn value(self, operand: &Operand) -> Result<&'a Value, NotModelled> {
        let id = operand.id_ref_any().unwrap_or_default();
        match (
            self.locals.and_then(|locals| locals.get(&id)),
            self.definitions.constants.get(&id),
        ) {
            (Some(value), _) => Ok(value),
            (_, Some(constant)) => constant.as_ref().map_err(Clone::clone),
            _ => not_modelled("a SPIR-V value that is used before its definition"),
        }
    }

    pub(super) fn values(self, operands: &[Operand]) -> Result<Vec<&'a Value>, NotModelled> {
        operands.iter().map(|operand| self.value(operand)).collect()
    }

    /// The instruction of `OpenCL.std` that an `OpExtInst` names, with its operands.
    pub(super) fn extended(self, instruction: &Instruction) -> Option<(ExtendedOp, &[Operand])> {
        match &instruction.operands[..] {
            [set, Operand::LiteralExtInstInteger(number), operands @ ..]
                if set.id_ref_any() == self.definitions.opencl =>
            {
                Some((ExtendedOp::from_u32(*number)?, operands))
            }
            [set, Operand::LiteralExtInstInteger(number), operands @ ..]
                if set.id_ref_any() == self.definitions.glsl =>
            {
                Some((opencl::of_glsl(*number)?, operands))
            }
            _ => None,
        }
    }

    pub(super) fn compute(self, instruction: &Instruction) -> Result<Value, NotModelled> {
        let ty = self
            .definitions
            .ty(instruction.result_type)
            .map_err(|_| invalid(instruction))?;
        let (Rounding { mode, saturates }, opcode) =
            (self.rounding(instruction), &instruction.class.opcode);
        if (mode.is_some() && !ROUNDED.contains(opcode))
            || (saturates && !SATURATED.contains(opcode))
        {
            return Err(invalid(instruction));
        }
        let words =
            self.words(instruction, ty)?
                .ok_or_else(|| match self.extended(instruction) {
                    Some((op, _)) => NotModelled::new(format!("this use of OpenCL's {op:?}")),
                    None => invalid(instruction),
                })?;
        Value::new(ty.clone(), words, &self.definitions.layout)
    }

    /// `None` if the instruction has no model or is invalid.
    fn words(self, instruction: &Instruction, ty: &Type) -> Result<Option<Vec<u128>>, NotModelled> {
        let (layout, opcode) = (&self.definitions.layout, instruction.class.opcode);
        let member = |composite: &Value, indices: &[Operand]| {
            let indices = indices
                .iter()
                .map(|index| Ok(literal(index)? as u64))
                .collect::<Result<Vec<_>, NotModelled>>()?;
            let ty = indices
                .iter()
                .try_fold(&composite.ty, |ty, index| ty.member(*index))
                .cloned();
            Ok::<_, NotModelled>((ty, layout.member_range(&composite.ty, &indices)?))
        };
        Ok(match (opcode, &instruction.operands[..]) {
            (Op::Undef, _) => Some(vec![UNKNOWN; layout.count(ty)?]),
            (Op::CompositeExtract, [composite, indices @ ..]) => {
                let composite = self.value(composite)?;
                let (member, range) = member(composite, indices)?;
                (member.as_ref() == Some(ty)).then(|| composite.words[range].to_vec())
            }
            (Op::CompositeInsert, [object, composite, indices @ ..]) => {
                let (object, composite) = (self.value(object)?, self.value(composite)?);
                let (member, range) = member(composite, indices)?;
                let words = [
                    &composite.words[..range.start],
                    &object.words,
                    &composite.words[range.end..],
                ];
                (member.as_ref() == Some(&object.ty)).then(|| words.concat())
            }
            (Op::VectorShuffle, [first, second, mask @ ..]) => {
                let (first, second) = (self.value(first)?, self.value(second)?);
                let both = [&first.words[..], &second.words].concat();
                let pick = |index: &Operand| match literal(index).ok()? {
                    0xffff_ffff => Some(UNKNOWN),
                    index => both.get(index as usize).copied(),
                };
                let is_valid = [first, second]
                    .iter()
                    .all(|vector| vector.ty.scalar() == ty.scalar());
                if is_valid {
                    mask.iter().map(pick).collect()
                } else {
                    None
                }
            }
            (Op::ExtInst, _) => match self.extended(instruction) {
                Some((ExtendedOp::select, [no, yes, conditions])) => {
                    let (no, yes, conditions) =
                        (self.value(no)?, self.value(yes)?, self.value(conditions)?);
                    // A vector's condition is the top bit of each element.
                    let ignored = ty.lanes().map_or(0, |_| {
                        layout.scalar(ty).map_or(0, |scalar| scalar.bits() - 1)
                    });
                    let choices = conditions.words.iter().zip(no.words.iter().zip(&yes.words));
                    Some(
                        choices
                            .map(
                                |(condition, (no, yes))| {
                                    if condition >> ignored == 0 { *no } else { *yes }
                                },
                            )
                            .collect(),
                    )
                }
                Some((ExtendedOp::length | ExtendedOp::distance, [from, to @ ..])) => {
                    let to = self.values(to)?.pop().map(|to| &to.words[..]);
                    let length = opencl::distance(
                        layout.scalar(ty)?.format()?,
                        &self.value(from)?.words,
                        to,
                    );
                    length.map(|length| vec![length.bits])
                }
                Some((op, operands)) => Elements::new(ty, &self.values(operands)?, layout)?
                    .map(|element| opencl::apply(op, element)),
                None => None,
            },
            (_, operands)
                if operands
                    .iter()
                    .all(|operand| matches!(operand, Operand::IdRef(_))) =>
            {
                self.on_values(instruction, ty, &self.values(operands)?)?
            }
            _ => None,
        })
    }

    fn on_values(
        self,
        instruction: &Instruction,
        ty: &Type,
        operands: &[&Value],
    ) -> Result<Option<Vec<u128>>, NotModelled> {
        let (layout, opcode) = (&self.definitions.layout, instruction.class.opcode);
        let chosen = |vector: &Value, index: &Value| {
            index
                .words
                .first()
                .map(|index| *index as usize)
                .filter(|index| *index < vector.words.len())
        };
        Ok(match (opcode, operands) {
            (Op::CompositeConstruct | Op::ConstantComposite | Op::SpecConstantComposite, parts) => {
                let scalars = parts
                    .iter()
                    .map(|part| layout.scalars(&part.ty))
                    .collect::<Result<Vec<_>, _>>()?;
                (scalars.concat() == layout.scalars(ty)?)
                    .then(|| parts.iter().flat_map(|part| part.words.clone()).collect())
            }
            (Op::CopyObject, [value]) if value.ty == *ty => Some(value.words.clone()),
            (Op::PtrCastToGeneric | Op::GenericCastToPtr, [pointer]) => {
                let converted =
                    accesses::target(pointer)?.converted(accesses::space(ty)?, layout.pointer_bits);
                // A null pointer stays one in every storage class.
                Some(vec![if pointer.words == [0] {
                    0
                } else {
                    converted.bits.into()
                }])
            }
            (Op::Bitcast, [value]) => bitcast(value, ty, layout)?,
            (Op::Select, [conditions, yes, no])
                if yes.ty == *ty && no.ty == *ty && *conditions.ty.scalar() == Type::BOOL =>
            {
                let choices = conditions
                    .words
                    .iter()
                    .cycle()
                    .zip(yes.words.iter().zip(&no.words));
                Some(
                    choices
                        .map(|(condition, (yes, no))| if *condition == 1 { *yes } else { *no })
                        .collect(),
                )
            }
            (Op::VectorExtractDynamic, [vector, index]) if vector.ty.scalar() == ty => Some(vec![
                chosen(vector, index).map_or(UNKNOWN, |element| vector.words[element]),
            ]),
            (Op::VectorInsertDynamic, [vector, element, index]) if *ty.scalar() == element.ty => {
                let mut words = vector.words.clone();
                match chosen(vector, index) {
                    Some(position) => words[position] = element.scalar()?,
                    None => words.fill(UNKNOWN),
                }
                Some(words)
            }
            (Op::Dot, [left, right]) if left.ty == right.ty && left.ty.scalar() == ty => {
                let sum = opencl::dot(layout.scalar(ty)?.format()?, &left.words, &right.words);
                sum.map(|sum| vec![sum.bits])
            }
            (Op::Any, [vector]) => Some(vec![vector.words.contains(&1).into()]),
            (Op::All, [vector]) => Some(vec![(!vector.words.contains(&0)).into()]),
            (Op::AccessChain | Op::InBoundsAccessChain, [base, indices @ ..]) => {
                accesses::address(base, None, indices, ty, layout)?
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, [base, element, indices @ ..]) => {
                accesses::address(base, Some(element), indices, ty, layout)?
            }
            (Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended, [first, _]) => {
                let elements = Elements::new(&first.ty, operands, layout)?;
                let halves = [0, layout.scalar(&first.ty)?.bits()]
                    .map(|shift| elements.map(|element| Some(element.extended(opcode)? >> shift)));
                halves
                    .into_iter()
                    .collect::<Option<Vec<_>>>()
                    .map(|halves| halves.concat())
            }
            _ => {
                let rounding = self.rounding(instruction);
                Elements::new(ty, operands, layout)?.map(|element| element.apply(opcode, rounding))
            }
        })
    }

    fn rounding(self, instruction: &Instruction) -> Rounding {
        let decoration = |decoration| {
            self.definitions
                .decoration(instruction.result_id, decoration)
        };
        let mode = match decoration(Decoration::FPRoundingMode) {
            Some([Operand::FPRoundingMode(FPRoundingMode::RTE)]) => Some(Round::NearestTiesToEven),
            Some([Operand::FPRoundingMode(FPRoundingMode::RTZ)]) => Some(Round::TowardZero),
            Some([Operand::FPRoundingMode(FPRoundingMode::RTP)]) => Some(Round::TowardPositive),
            Some([Operand::FPRoundingMode(FPRoundingMode::RTN)]) => Some(Round::TowardNegative),
            _ => None,
        };
        Rounding {
            mode,
            saturates: decoration(Decoration::SaturatedConversion).is_some(),
        }
    }
}

fn bitcast(value: &Value, ty: &Type, layout: &Layout) -> Result<Option<Vec<u128>>, NotModelled> {
    let (from, to) = (layout.scalar(&value.ty)?, layout.scalar(ty)?);
    let bytes: Vec<u8> = value
        .words
        .iter()
        .flat_map(|word| word.to_le_bytes().into_iter().take(from.size()))
        .collect();
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .rev()
            .fold(0, |high, low| high << 8 | u128::from(*low))
    };
    let is_valid =
        from.is_whole_bytes() && to.is_whole_bytes() && bytes.len().is_multiple_of(to.size());
    Ok(is_valid.then(|| bytes.chunks(to.size()).map(word).collect()))
}
