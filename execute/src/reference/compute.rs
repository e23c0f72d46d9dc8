//! The instructions that need nothing but their operands.

use super::casts::bitcast;
use super::code::Step;
use super::flags::Flags;
use super::floats::pass_on;
use super::integers::IntOp;
use super::operation::{Lanewise, Operation};
use super::vectors;
use crate::allowed::{Lane, Lanes};
use crate::layout::Scalar;
use crate::stop::{NotModelled, Stop, not_modelled};

impl Lanewise {
    /// The result for one lane of each operand.
    pub(super) fn apply(
        self,
        flags: Flags,
        types: &[Scalar],
        result: Scalar,
        operands: &[&Lane],
    ) -> Result<Lane, Stop> {
        match self {
            Self::Int(op) => op.apply(flags, types[0].bits(), result.bits(), operands),
            Self::Float(op) => Ok(op.apply(flags, types, result, operands)?),
            Self::Cast(cast) => Ok(cast
                .apply(flags, types[0], result, operands[0])
                .unwrap_or(Lane::Any)),
        }
    }
}

impl Step<'_> {
    pub(super) fn scalar(&self, operand: usize) -> Result<Scalar, NotModelled> {
        self.types[operand]
            .ok_or_else(|| NotModelled::new(format!("the type {}", self.inst.operands[operand].ty)))
    }

    fn result_scalar(&self) -> Result<Scalar, NotModelled> {
        self.result_type
            .ok_or_else(|| NotModelled::new(format!("the type {}", self.inst.ty)))
    }

    pub(super) fn compute(&self, operands: &[&[Lane]]) -> Result<Lanes, Stop> {
        Ok(match (&self.operation, operands) {
            (Operation::Lanewise(members), [first, ..]) => {
                let types = (0..operands.len())
                    .map(|operand| self.scalar(operand))
                    .collect::<Result<Vec<_>, _>>()?;
                let mut lanes = Vec::with_capacity(first.len() * members.len());
                let mut inputs = Vec::with_capacity(operands.len());
                for &(op, result) in members {
                    for lane in 0..first.len() {
                        // A scalar operand of a vector intrinsic goes with every lane.
                        inputs.clear();
                        inputs.extend(
                            operands
                                .iter()
                                .map(|operand| &operand[lane % operand.len()]),
                        );
                        lanes.push(op.apply(self.flags, &types, result, &inputs)?);
                    }
                }
                lanes
            }
            (Operation::Reduce(op), _) => {
                let scalar = self.result_scalar()?;
                let mut lanes = operands.iter().copied().flatten();
                let first = lanes.next().cloned().unwrap_or(Lane::Any);
                let reduced = lanes.try_fold(first, |sum, lane| {
                    op.apply(self.flags, &[scalar; 2], scalar, &[&sum, lane])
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
            (Operation::Constant(value), _) => vec![Lane::exact(*value)],
            (Operation::Select, [conditions, if_true, if_false]) => {
                let mut lanes = self.passed_on(vectors::select(conditions, if_true, if_false));
                // LLVM's versions differ on whether `nnan` and `ninf` also speak of the operand that is not chosen.
                if self.flags.intersects(Flags::NNAN | Flags::NINF) && self.inst.ty.bits().is_some()
                {
                    let other = self.passed_on(vectors::select(conditions, if_false, if_true));
                    let spoiled = lanes
                        .iter_mut()
                        .zip(other)
                        .filter(|(_, other)| *other == Lane::Any);
                    spoiled.for_each(|(lane, _)| *lane = Lane::Any);
                }
                lanes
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
            (Operation::Assume, [[condition]]) if *condition == Lane::exact(1_u8) => Vec::new(),
            (Operation::Assume, _) => return Err(Stop::Undefined("a false assumption")),
            (Operation::Nothing, _) => Vec::new(),
            _ => return not_modelled(format!("this form of `{}`", self.inst.keyword())),
        })
    }

    /// A result that is one of the operands, as its fast-math flags leave it.
    pub(super) fn passed_on(&self, lanes: Lanes) -> Lanes {
        let has_own_flags = self
            .inst
            .flags
            .iter()
            .filter_map(|word| Flags::of_word(word))
            .any(|flag| flag.intersects(Flags::FAST));
        match self.result_type {
            Some(Scalar::Float(format)) => lanes
                .iter()
                .map(|lane| pass_on(self.flags, format, lane))
                .collect(),
            None if has_own_flags => vec![Lane::Any; lanes.len()],
            _ => lanes,
        }
    }

    fn compare_pointers(&self, op: IntOp, a: &Lane, b: &Lane) -> Result<Lane, Stop> {
        let is_equality = matches!(op, IntOp::Compare(_, [less, _, greater]) if less == greater);
        // A variable in one of the small address spaces may well lie at address zero.
        let null_is_nowhere = matches!(self.scalar(0)?, Scalar::Pointer { space: 0 | 1, .. });
        let positions = match (a, b) {
            (Lane::Pointer(a), Lane::Pointer(b)) if a.object == b.object => [a.offset, b.offset],
            (Lane::Exact(_), Lane::Exact(_)) => [0, 0],
            (Lane::Pointer(_), Lane::Exact(_)) | (Lane::Exact(_), Lane::Pointer(_))
                if is_equality && null_is_nowhere =>
            {
                [0, 1]
            }
            _ => return Ok(Lane::Any),
        };
        let [a, b] = positions.map(Lane::exact);
        op.apply(Flags::empty(), usize::BITS, 1, &[&a, &b])
    }
}
