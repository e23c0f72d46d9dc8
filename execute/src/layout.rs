//! The scalars that a type is made of, and where they lie in memory.

use warpsmith_ir::{Float, Name, Target, Type};

use crate::stop::{NotModelled, not_modelled};

/// The most scalars in one value, and the widest integer. Beyond them a run would take too long.
const MOST_SCALARS: u64 = 1 << 14;
const WIDEST_INTEGER: u32 = 1 << 12;

/// The type of one lane of a vector, or of one leaf of an aggregate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Scalar {
    Int(u32),
    Float(Float),
    Pointer { space: u32, bits: u32 },
}

impl Scalar {
    pub(crate) fn bits(self) -> u32 {
        match self {
            Self::Int(bits) | Self::Pointer { bits, .. } => bits,
            Self::Float(format) => format.bits(),
        }
    }

    /// The bytes that a store of it writes.
    pub(crate) fn size(self) -> usize {
        self.bits().div_ceil(8) as usize
    }

    pub(crate) fn is_whole_bytes(self) -> bool {
        self.bits().is_multiple_of(8)
    }

    pub(crate) fn format(self) -> Result<Float, NotModelled> {
        match self {
            Self::Float(format) => Ok(format),
            _ => not_modelled("a floating-point operation on another type"),
        }
    }
}

/// A scalar or a vector at its place in a larger type. Lanes follow each other without padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) offset: usize,
    pub(crate) scalar: Scalar,
    pub(crate) lanes: usize,
}

impl Field {
    /// The offset of each lane, unless lanes share bytes.
    pub(crate) fn lane_offsets(self) -> Option<impl Iterator<Item = usize>> {
        let is_addressable = self.lanes == 1 || self.scalar.is_whole_bytes();
        is_addressable
            .then(|| (0..self.lanes).map(move |lane| self.offset + lane * self.scalar.size()))
    }
}

/// A target's data layout. llc ignores the one that a module states.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout<'m> {
    pub(crate) target: Target,
    pub(crate) pointer_bits: u32,
    pub(crate) named: &'m [(Name, Type)],
}

impl<'m> Layout<'m> {
    /// The address space whose pointers may point anywhere.
    pub(crate) fn generic_space(&self) -> u32 {
        if self.target == Target::Spirv { 4 } else { 0 }
    }

    /// The address space that a kernel cannot write.
    pub(crate) fn constant_space(&self) -> u32 {
        if self.target == Target::Spirv { 2 } else { 4 }
    }

    /// A named struct's body; any other type itself.
    pub(crate) fn resolve<'t>(&self, ty: &'t Type) -> Result<&'t Type, NotModelled>
    where
        'm: 't,
    {
        let Type::Named(name) = ty else { return Ok(ty) };
        match self.named.iter().find(|(known, _)| known == name) {
            Some((_, body @ Type::Struct { .. })) => Ok(body),
            _ => not_modelled("an opaque struct"),
        }
    }

    /// The type of a scalar, or of a vector's lanes.
    pub(crate) fn scalar(&self, ty: &Type) -> Result<Scalar, NotModelled> {
        match *ty.scalar() {
            Type::Int(bits @ 1..=WIDEST_INTEGER) => Ok(Scalar::Int(bits)),
            Type::Float(format) => Ok(Scalar::Float(format)),
            Type::Ptr(space) | Type::TypedPtr(_, space) => Ok(Scalar::Pointer {
                space,
                bits: self.pointer_bits,
            }),
            _ => not_modelled(format!("the type {ty}")),
        }
    }

    /// How many scalars a value of the type has.
    pub(crate) fn count(&self, ty: &Type) -> Result<usize, NotModelled> {
        let count = match self.resolve(ty)? {
            Type::Void => 0,
            Type::Struct { fields, .. } => fields
                .iter()
                .map(|field| self.count(field))
                .sum::<Result<usize, _>>()? as u64,
            Type::Array(length @ ..=MOST_SCALARS, element) => length * self.count(element)? as u64,
            Type::Array(length, _) => *length,
            other => other.lanes().unwrap_or(1).into(),
        };
        if count > MOST_SCALARS {
            return not_modelled(format!("a value of more than {MOST_SCALARS} scalars"));
        }
        Ok(count as usize)
    }

    /// The scalars of a value, in order.
    pub(crate) fn scalars(&self, ty: &Type) -> Result<Vec<Scalar>, NotModelled> {
        let count = self.count(ty)?;
        match self.resolve(ty)? {
            Type::Void => Ok(Vec::new()),
            Type::Struct { fields, .. } => Ok(fields
                .iter()
                .map(|field| self.scalars(field))
                .collect::<Result<Vec<_>, _>>()?
                .concat()),
            Type::Array(length, element) => Ok(self.scalars(element)?.repeat(*length as usize)),
            other => Ok(vec![self.scalar(other)?; count]),
        }
    }

    /// Which of a value's scalars belong to the member at `indices`.
    pub(crate) fn member_range(
        &self,
        ty: &Type,
        indices: &[u64],
    ) -> Result<std::ops::Range<usize>, NotModelled> {
        let (mut ty, mut start) = (ty, 0);
        for &index in indices {
            let outer = self.resolve(ty)?;
            match outer.member(index) {
                Some(member) if index < outer.member_count() => ty = member,
                _ => return not_modelled("a member that does not exist"),
            }
            for earlier in (0..index).filter_map(|index| outer.member(index)) {
                start += self.count(earlier)?;
            }
        }
        Ok(start..start + self.count(ty)?)
    }

    pub(crate) fn alignment(&self, ty: &Type) -> Result<usize, NotModelled> {
        let widest_integer = if self.target == Target::Nvptx {
            128
        } else {
            64
        };
        match self.resolve(ty)? {
            Type::Struct { packed: true, .. } => Ok(1),
            Type::Struct { fields, .. } => fields
                .iter()
                .try_fold(1, |most, field| Ok(self.alignment(field)?.max(most))),
            Type::Array(_, element) => self.alignment(element),
            Type::Int(bits) if *bits > widest_integer => {
                not_modelled(format!("the alignment of {ty}, which varies by version,"))
            }
            other => Ok(self.store_size(other)?.next_power_of_two()),
        }
    }

    fn store_size(&self, ty: &Type) -> Result<usize, NotModelled> {
        match self.scalar(ty)? {
            // A flag makes these pointers shorter, and the emitted code does not say whether it was given.
            Scalar::Pointer { space: 2.., .. } if self.target == Target::Nvptx => {
                not_modelled(format!("the size of {ty}"))
            }
            scalar => Ok((scalar.bits() as usize * self.count(ty)?).div_ceil(8)),
        }
    }

    /// The distance between two elements of an array of the type.
    pub(crate) fn size(&self, ty: &Type) -> Result<usize, NotModelled> {
        let unpadded = match self.resolve(ty)? {
            Type::Struct { fields, .. } => self.offset_of(ty, fields.len())?,
            Type::Array(length, element) => (*length as usize).saturating_mul(self.size(element)?),
            other => self.store_size(other)?,
        };
        if unpadded > u32::MAX as usize {
            return not_modelled("a type of more than 4 GiB");
        }
        Ok(unpadded.next_multiple_of(self.alignment(ty)?))
    }

    /// The offset of a struct's member, or of its end.
    pub(crate) fn offset_of(&self, ty: &Type, index: usize) -> Result<usize, NotModelled> {
        let Type::Struct { fields, packed } = self.resolve(ty)? else {
            return not_modelled("a member of something that is no struct");
        };
        let mut offset = 0_usize;
        for (position, field) in fields.iter().enumerate() {
            if !packed {
                offset = offset.next_multiple_of(self.alignment(field)?);
            }
            if position == index {
                break;
            }
            offset += self.size(field)?;
        }
        Ok(offset)
    }

    /// The scalars and vectors of a type as memory holds them, in order.
    pub(crate) fn fields(&self, ty: &Type) -> Result<Vec<Field>, NotModelled> {
        self.count(ty)?;
        let mut fields = Vec::new();
        self.add_fields(ty, 0, &mut fields)?;
        Ok(fields)
    }

    fn add_fields(
        &self,
        ty: &Type,
        offset: usize,
        all: &mut Vec<Field>,
    ) -> Result<(), NotModelled> {
        match self.resolve(ty)? {
            Type::Void => {}
            Type::Struct { fields, .. } => {
                for (index, field) in fields.iter().enumerate() {
                    self.add_fields(field, offset + self.offset_of(ty, index)?, all)?;
                }
            }
            Type::Array(length, element) => {
                let stride = self.size(element)?;
                for index in 0..*length as usize {
                    self.add_fields(element, offset + index * stride, all)?;
                }
            }
            other => {
                self.store_size(other)?;
                all.push(Field {
                    offset,
                    scalar: self.scalar(other)?,
                    lanes: self.count(other)?,
                });
            }
        }
        Ok(())
    }

    /// Each scalar of a type with its offset, for a type whose scalars share no bytes.
    pub(crate) fn placed_scalars(&self, ty: &Type) -> Result<Vec<(usize, Scalar)>, NotModelled> {
        let mut placed = Vec::new();
        for field in self.fields(ty)? {
            let Some(offsets) = field.lane_offsets() else {
                return not_modelled("the layout of a vector whose lanes share bytes");
            };
            placed.extend(offsets.map(|offset| (offset, field.scalar)));
        }
        Ok(placed)
    }
}
