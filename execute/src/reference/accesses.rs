//! The instructions that make addresses, and that read and write memory.

use num_bigint::BigInt;
use num_traits::{Signed as _, ToPrimitive, Zero};
use warpsmith_ir::Type;

use super::addresses::advance;
use super::code::Step;
use super::flags::Flags;
use super::memory::{Access, Memory};
use super::operation::{Operation, Update, claimed_space};
use crate::allowed::{Lane, Lanes};
use crate::integer::{Signedness, ones, wrap};
use crate::layout::{Layout, Scalar};
use crate::stop::Stop;

impl Step<'_> {
    /// Runs any instruction but a call, an `alloca` or a terminator.
    pub(super) fn execute(
        &self,
        operands: &[&[Lane]],
        memory: &mut Memory,
        layout: Layout<'_>,
    ) -> Result<Lanes, Stop> {
        let nothing = |()| Vec::new();
        match (&self.operation, operands) {
            (Operation::Address(content), [[base], indices @ ..]) => {
                Ok(vec![self.address(base, content, indices, memory, layout)?])
            }
            (Operation::Load(place), [[address]]) => {
                memory.load(address, place.access, &place.fields)
            }
            (Operation::Store(place), [value, [address]]) => memory
                .store(address, place.access, &place.fields, value)
                .map(nothing),
            (Operation::Update(update, place), [[address], operand]) => {
                let old = memory.load(address, place.access, &place.fields)?;
                let scalar = self.scalar(1)?;
                let new = old
                    .iter()
                    .zip(*operand)
                    .map(|(old, operand)| update.apply(self.flags, scalar, old, operand));
                memory.store(
                    address,
                    place.access,
                    &place.fields,
                    &new.collect::<Result<Lanes, _>>()?,
                )?;
                Ok(old)
            }
            (Operation::CompareExchange(place), [[address], [expected], new]) => {
                let old = memory.load(address, place.access, &place.fields)?;
                let (Some(found), Some(expected)) = (old[0].bits(), expected.bits()) else {
                    return Err(Stop::Undefined("a `cmpxchg` on poison"));
                };
                let is_equal = found == expected;
                memory.store(
                    address,
                    place.access,
                    &place.fields,
                    if is_equal { new } else { &old },
                )?;
                Ok(vec![old[0].clone(), Lane::exact(is_equal)])
            }
            (Operation::Copy { may_overlap }, [[to], [from], [length], _]) => {
                let size = length_of(length)?;
                if let (Lane::Pointer(a), Lane::Pointer(b), false) = (to, from, may_overlap)
                    && a.object == b.object
                    && a.offset.abs_diff(b.offset) < size
                {
                    return Err(Stop::Undefined("a `memcpy` between places that overlap"));
                }
                memory
                    .copy(
                        (to, self.access(0, size, layout)),
                        (from, self.access(1, size, layout)),
                    )
                    .map(nothing)
            }
            (Operation::Fill, [[to], [byte], [length], _]) => {
                let access = self.access(0, length_of(length)?, layout);
                memory
                    .fill(to, access, byte.bits().and_then(ToPrimitive::to_u8))
                    .map(nothing)
            }
            (Operation::Undefine, [.., [address]]) => {
                let size = if let Lane::Pointer(pointer) = address {
                    memory.bytes_from(*pointer)
                } else {
                    0
                };
                memory
                    .fill(
                        address,
                        Access {
                            size,
                            alignment: 1,
                            space: None,
                        },
                        None,
                    )
                    .map(nothing)
            }
            _ => self.compute(operands),
        }
    }

    /// An access through an intrinsic's pointer argument, whose alignment its attribute has vouched for.
    fn access(&self, operand: usize, size: usize, layout: Layout<'_>) -> Access {
        Access {
            size,
            alignment: 1,
            space: claimed_space(&self.inst.operands[operand].ty, layout),
        }
    }

    fn address(
        &self,
        base: &Lane,
        content: &Type,
        indices: &[&[Lane]],
        memory: &Memory,
        layout: Layout<'_>,
    ) -> Result<Lane, Stop> {
        let read = |(position, index): (usize, &&[Lane])| {
            Some(Signedness::Signed.read(index.first()?.bits()?, self.types[position + 1]?.bits()))
        };
        let (Lane::Pointer(base), Some(indices)) = (
            base,
            indices
                .iter()
                .enumerate()
                .map(read)
                .collect::<Option<Vec<_>>>(),
        ) else {
            return Ok(Lane::Any);
        };
        if self.flags.contains(Flags::NUW) && indices.iter().any(BigInt::is_negative) {
            return Ok(Lane::Any);
        }
        Ok(advance(
            layout,
            *base,
            memory.object(*base)?.bytes.len(),
            content,
            &indices,
        )?)
    }
}

fn length_of(lane: &Lane) -> Result<usize, Stop> {
    lane.bits()
        .and_then(ToPrimitive::to_usize)
        .ok_or(Stop::Undefined("a length that is poison"))
}

impl Update {
    fn apply(self, flags: Flags, scalar: Scalar, old: &Lane, operand: &Lane) -> Result<Lane, Stop> {
        let bits = match (self, old.bits(), operand.bits()) {
            (Self::Xchg, ..) => return Ok(operand.clone()),
            (Self::Plain(op), ..) => return op.apply(flags, &[scalar; 2], scalar, &[old, operand]),
            (_, None, _) | (_, _, None) => return Ok(Lane::Any),
            (Self::Nand, Some(old), Some(value)) => (old & value) ^ ones(scalar.bits()),
            (Self::UincWrap, Some(old), Some(limit)) if old >= limit => 0_u8.into(),
            (Self::UincWrap, Some(old), _) => old + 1_u8,
            (Self::UdecWrap, Some(old), Some(limit)) if old.is_zero() || old > limit => {
                limit.clone()
            }
            (Self::UdecWrap, Some(old), _) => old - 1_u8,
            (Self::UsubCond, Some(old), Some(value)) if old >= value => old - value,
            (Self::UsubCond, Some(old), _) => old.clone(),
        };
        Ok(Lane::Exact(wrap(bits.into(), scalar.bits())))
    }
}
