//! The scalars that a type is made of, and where they lie in memory.

use std::fmt;

use rustc_hash::FxHashMap;
use warpsmith_ir::{Float, Name, Target, Type};

use crate::stop::{NotModelled, not_modelled};

/// The most scalars in one value, and the widest integer. Beyond them a run would take too long.
const MOST_SCALARS: u64 = 1 << 14;
const WIDEST_INTEGER: u32 = 1 << 12;
/// How deep aggregates may nest. The functions here recurse.
pub(crate) const DEEPEST_TYPE: usize = 200;
/// The size of the shared memory that a launch provides, which is the most that every GPU has.
pub(crate) const DYNAMIC_SHARED_BYTES: usize = 48 << 10;

/// The type of one element of a vector, or of one leaf of an aggregate.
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

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Int(bits) => Type::Int(bits),
            Self::Float(format) => Type::Float(format),
            Self::Pointer { space, .. } => Type::Ptr(space),
        }
        .fmt(f)
    }
}

/// A scalar or a vector at its place in a larger type. Elements follow each other without padding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Field {
    pub(crate) offset: usize,
    pub(crate) scalar: Scalar,
    pub(crate) elements: usize,
}

impl Field {
    /// Whether its elements share bytes.
    pub(crate) fn is_packed(self) -> bool {
        self.elements > 1 && !self.scalar.is_whole_bytes()
    }

    /// The offset and type of each element. Elements that share bytes are stored as one integer.
    pub(crate) fn in_memory(self) -> impl Iterator<Item = (usize, Scalar)> {
        let (count, scalar) = if self.is_packed() {
            (1, Scalar::Int(self.scalar.bits() * self.elements as u32))
        } else {
            (self.elements, self.scalar)
        };
        (0..count).map(move |element| (self.offset + element * scalar.size(), scalar))
    }
}

/// Where memory lies, whatever number a target gives the address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Space {
    /// Its pointers may point into any other space.
    Generic,
    Global,
    /// A block's own.
    Shared,
    /// A thread's own.
    Local,
    Constant,
}

/// A named struct, measured once. Each of a chain of structs may hold the one before it twice.
#[derive(Debug)]
struct Named {
    body: Type,
    depth: usize,
    count: Result<usize, NotModelled>,
    size: Result<usize, NotModelled>,
    alignment: Result<usize, NotModelled>,
}

/// A target's data layout. llc ignores the layout that a module states.
#[derive(Debug)]
pub(crate) struct Layout {
    pub(crate) target: Target,
    pub(crate) pointer_bits: u32,
    /// Without the structs that are opaque, contain themselves or nest too deep.
    named: FxHashMap<Name, Named>,
}

impl Layout {
    pub(crate) fn new(target: Target, pointer_bits: u32, structs: &[(Name, Type)]) -> Self {
        let mut layout = Self {
            target,
            pointer_bits,
            named: FxHashMap::default(),
        };
        // A struct may be defined before its members are. Each round measures those whose members are known.
        let mut open: Vec<_> = structs.iter().collect();
        loop {
            let before = open.len();
            open.retain(|(name, body)| layout.add_struct(name, body).is_none());
            if open.len() == before {
                return layout;
            }
        }
    }

    fn add_struct(&mut self, name: &Name, body: &Type) -> Option<()> {
        let depth = self.depth(body)?;
        if depth > DEEPEST_TYPE || !matches!(body, Type::Struct { .. }) {
            return None;
        }
        let named = Named {
            body: body.clone(),
            depth,
            count: self.count(body),
            size: self.size(body),
            alignment: self.alignment(body),
        };
        self.named.insert(name.clone(), named);
        Some(())
    }

    /// How deep aggregates nest in a type. `None` if a struct in it has not been measured.
    fn depth(&self, ty: &Type) -> Option<usize> {
        match ty {
            Type::Named(name) => Some(self.named.get(name)?.depth),
            Type::Array(_, element) => Some(1 + self.depth(element)?),
            Type::Struct { fields, .. } => fields
                .iter()
                .try_fold(1, |most, field| Some(most.max(1 + self.depth(field)?))),
            _ => Some(0),
        }
    }

    fn named(&self, name: &Name) -> Result<&Named, NotModelled> {
        self.named.get(name).ok_or_else(|| {
            NotModelled::new(format!(
                "a struct that is opaque, contains itself or nests more than {DEEPEST_TYPE} deep"
            ))
        })
    }

    /// What an address space of the IR stands for.
    pub(crate) fn space(&self, number: u32) -> Result<Space, NotModelled> {
        Ok(match (self.target == Target::Spirv, number) {
            // AMDGCN's constant memory is global memory that nothing writes.
            (_, 4) if self.target == Target::Amdgcn => Space::Global,
            (_, 1) | (true, 11) => Space::Global,
            (_, 3) => Space::Shared,
            (false, 0) | (true, 4) => Space::Generic,
            (false, 4) | (true, 2) => Space::Constant,
            (false, 5) | (true, 0) => Space::Local,
            _ => return not_modelled(format!("address space {number}")),
        })
    }

    /// Where the memory lies that a caller or the module provides in an address space.
    pub(crate) fn home(&self, number: u32) -> Result<Space, NotModelled> {
        Ok(match self.space(number)? {
            Space::Generic => Space::Global,
            space => space,
        })
    }

    /// A named struct's body; any other type itself.
    pub(crate) fn resolve<'t>(&'t self, ty: &'t Type) -> Result<&'t Type, NotModelled> {
        match ty {
            Type::Named(name) => Ok(&self.named(name)?.body),
            _ => Ok(ty),
        }
    }

    /// The type of a scalar, or of a vector's elements.
    pub(crate) fn scalar(&self, ty: &Type) -> Result<Scalar, NotModelled> {
        match *ty.scalar() {
            Type::Int(bits @ 1..=WIDEST_INTEGER) => Ok(Scalar::Int(bits)),
            Type::Float(format) => Ok(Scalar::Float(format)),
            Type::Ptr(space) | Type::TypedPtr(_, space) => Ok(Scalar::Pointer {
                space,
                bits: match (self.target, space) {
                    (Target::Amdgcn, 2 | 3 | 5 | 6) => 32,
                    (Target::Amdgcn, 7..=9) => return not_modelled(format!("the type {ty}")),
                    _ => self.pointer_bits,
                },
            }),
            _ => not_modelled(format!("the type {ty}")),
        }
    }

    /// How many scalars a value of the type has.
    pub(crate) fn count(&self, ty: &Type) -> Result<usize, NotModelled> {
        let count = match ty {
            Type::Named(name) => return self.named(name)?.count.clone(),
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
            _ if count == 0 => Ok(Vec::new()),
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
        match ty {
            Type::Named(name) => self.named(name)?.alignment.clone(),
            Type::Struct { packed: true, .. } => Ok(1),
            Type::Struct { fields, .. } => fields
                .iter()
                .try_fold(1, |most, field| Ok(self.alignment(field)?.max(most))),
            Type::Array(_, element) => self.alignment(element),
            Type::Int(65..) if self.target == Target::Amdgcn => Ok(8),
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
        let unpadded = match ty {
            Type::Named(name) => return self.named(name)?.size.clone(),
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
            _ if self.count(ty)? == 0 => {}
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
                    elements: self.count(other)?,
                });
            }
        }
        Ok(())
    }

    /// Each scalar of a type with its offset, for a type whose scalars share no bytes.
    pub(crate) fn placed_scalars(&self, ty: &Type) -> Result<Vec<(usize, Scalar)>, NotModelled> {
        let mut placed = Vec::new();
        for field in self.fields(ty)? {
            if field.is_packed() {
                return not_modelled("the layout of a vector whose elements share bytes");
            }
            placed.extend(field.in_memory());
        }
        Ok(placed)
    }
}
