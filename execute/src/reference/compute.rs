//! The instructions that need nothing but their operands.

use super::casts::bitcast;
use super::code::Step;
use super::flags::Flags;
use super::floats::pass_on;
use super::integers::IntOp;
use super::operation::{Elementwise, Operation};
use super::vectors;
use crate::layout::Scalar;
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{Element, Elements};

impl Elementwise {
    /// The result for one element of each operand.
    pub(super) fn apply(
        self,
        flags: Flags,
        types: &[Scalar],
        result: Scalar,
        operands: &[&Element],
    ) -> Result<Element, Stop> {
        match self {
            Self::Int(op) => op.apply(flags, types[0].bits(), result.bits(), operands),
            Self::Float(op) => Ok(op.apply(flags, types, result, operands)?),
            Self::Cast(cast) => Ok(cast
                .apply(flags, types[0], result, operands[0])
                .unwrap_or(Element::Any)),
        }
    }
}

impl Step<'_> {
    pub(super) fn scalar(&self, operand: usize) -> Result<Scalar, NotModelled> {
        self.types[operand]
            .ok_or_else(|| NotModelled::new(format!("the type {}", self.inst.operands[operand].ty)))
    }

    pub(super) fn result_scalar(&self) -> Result<Scalar, NotModelled> {
        self.result_type
            .ok_or_else(|| NotModelled::new(format!("the type {}", self.inst.ty)))
    }

    pub(super) fn compute(&self, operands: &[&[Element]]) -> Result<Elements, Stop> {
        Ok(match (&self.operation, operands) {
            (Operation::Elementwise(members), [first, ..]) => {
                let types = (0..operands.len())
                    .map(|operand| self.scalar(operand))
                    .collect::<Result<Vec<_>, _>>()?;
                let mut elements = Vec::with_capacity(first.len() * members.len());
                let mut inputs = Vec::with_capacity(operands.len());
                for &(op, result) in members {
                    for element in 0..first.len() {
                        // A scalar operand of a vector intrinsic goes with every element.
                        inputs.clear();
                        inputs.extend(
                            operands
                                .iter()
                                .map(|operand| &operand[element % operand.len()]),
                        );
                        elements.push(op.apply(self.flags, &types, result, &inputs)?);
                    }
                }
                elements
            }
            (Operation::Reduce(op), _) => {
                let scalar = self.result_scalar()?;
                let mut elements = operands.iter().copied().flatten();
                let first = elements.next().cloned().unwrap_or(Element::Any);
                let reduced = elements.try_fold(first, |sum, element| {
                    op.apply(self.flags, &[scalar; 2], scalar, &[&sum, element])
                })?;
                self.passed_on(vec![reduced])
            }
            (Operation::ComparePointers(op), [left, right]) => left
                .iter()
                .zip(*right)
                .map(|(a, b)| self.compare_pointers(*op, a, b))
                .collect::<Result<_, _>>()?,
            (Operation::Bitcast, [value]) => bitcast(value, self.scalar(0)?, self.result_scalar()?),
            (Operation::Identity, [value, ..]) => self.passed_on(value.to_vec()),
            (Operation::Select, [conditions, if_true, if_false]) => {
                let mut elements = self.passed_on(vectors::select(conditions, if_true, if_false));
                // LLVM's versions differ on whether `nnan` and `ninf` also speak of the operand that is not chosen.
                if self.flags.intersects(Flags::NNAN | Flags::NINF) && self.inst.ty.bits().is_some()
                {
                    let other = self.passed_on(vectors::select(conditions, if_false, if_true));
                    let spoiled = elements
                        .iter_mut()
                        .zip(other)
                        .filter(|(_, other)| *other == Element::Any);
                    spoiled.for_each(|(element, _)| *element = Element::Any);
                }
                elements
            }
            (Operation::ExtractElement, [vector, [index]]) => vec![vectors::extract(vector, index)],
            (Operation::InsertElement, [vector, [element], [index]]) => {
                vectors::insert(vector, element, index)
            }
            (Operation::Shuffle, [first, second, mask]) => vectors::shuffle(first, second, mask),
            (Operation::ExtractValue(range), [aggregate]) => aggregate[range.clone()].to_vec(),
            (Operation::InsertValue(range), [aggregate, member]) => {
                [&aggregate[..range.start], member, &aggregate[range.end..]].concat()
            }
            (Operation::Assume, [[condition]]) if *condition == Element::exact(1_u8) => Vec::new(),
            (Operation::Assume, _) => return Err(Stop::Undefined("a false assumption")),
            (Operation::Number(number), _) => vec![Element::exact(*number)],
            (Operation::Nothing, _) => Vec::new(),
            _ => return not_modelled(format!("this form of `{}`", self.inst.keyword())),
        })
    }

    /// A result that is one of the operands, as its fast-math flags leave it.
    pub(super) fn passed_on(&self, elements: Elements) -> Elements {
        let has_own_flags = self
            .inst
            .flags
            .iter()
            .filter_map(|word| Flags::of_word(word))
            .any(|flag| flag.intersects(Flags::FAST));
        match self.result_type {
            Some(Scalar::Float(format)) => elements
                .iter()
                .map(|element| pass_on(self.flags, format, element))
                .collect(),
            None if has_own_flags => vec![Element::Any; elements.len()],
            _ => elements,
        }
    }

    fn compare_pointers(&self, op: IntOp, a: &Element, b: &Element) -> Result<Element, Stop> {
        let is_equality = matches!(op, IntOp::Compare(_, [less, _, greater]) if less == greater);
        // A variable in one of the small address spaces may well lie at address zero.
        let null_is_nowhere = matches!(self.scalar(0)?, Scalar::Pointer { space: 0 | 1, .. });
        let positions = match (a, b) {
            (Element::Pointer(a), Element::Pointer(b)) if a.allocation == b.allocation => {
                [a.offset, b.offset].map(|offset| offset.abs_diff(i64::MIN / 4))
            }
            (Element::Exact(_), Element::Exact(_)) => [0, 0],
            (Element::Pointer(_), Element::Exact(_)) | (Element::Exact(_), Element::Pointer(_))
                if is_equality && null_is_nowhere =>
            {
                [0, 1]
            }
            _ => return Ok(Element::Any),
        };
        let [a, b] = positions.map(Element::exact);
        op.apply(Flags::empty(), u64::BITS, 1, &[&a, &b])
    }
}
