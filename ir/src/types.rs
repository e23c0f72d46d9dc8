//! LLVM's types.

use std::sync::Arc;

use itertools::Itertools;
use strum::{Display, EnumString, IntoStaticStr};

use crate::{Name, Text};

/// A floating-point format that GPU code uses.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumString, IntoStaticStr,
)]
#[strum(serialize_all = "lowercase")]
pub enum Float {
    /// IEEE binary16.
    Half,
    /// The upper half of a binary32.
    Bfloat,
    /// IEEE binary32.
    Float,
    /// IEEE binary64.
    Double,
    /// IEEE binary128.
    Fp128,
}

impl Float {
    /// The format's width.
    pub const fn bits(self) -> u32 {
        match self {
            Self::Half | Self::Bfloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::Fp128 => 128,
        }
    }
}

/// The type of a value. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Type {
    /// No value.
    Void,
    /// An integer of this many bits.
    Int(u32),
    /// A floating-point number.
    Float(Float),
    /// An opaque pointer into this address space.
    Ptr(u32),
    /// A pointer with a pointee, as LLVM wrote them up to version 16.
    TypedPtr(Arc<Type>, u32),
    /// `<N x T>`.
    Vector(u32, Arc<Type>),
    /// `[N x T]`.
    Array(u64, Arc<Type>),
    /// `{ A, B }`, or `<{ A, B }>`.
    Struct {
        /// The members, in order.
        fields: Arc<[Type]>,
        /// Whether they are laid out without padding.
        packed: bool,
    },
    /// A struct that the module defines under this name.
    Named(Name),
    /// Any other type: `token`, `metadata`, `target(...)`, a function type, a scalable vector.
    Other(Text),
}

impl Type {
    /// `i1`.
    pub const BOOL: Self = Self::Int(1);
    /// `i32`.
    pub const I32: Self = Self::Int(32);

    /// An unpacked struct.
    pub fn structure(fields: impl IntoIterator<Item = Self>) -> Self {
        Self::Struct {
            fields: fields.into_iter().collect(),
            packed: false,
        }
    }

    /// A vector of this type.
    pub fn vector(&self, lanes: u32) -> Self {
        Self::Vector(lanes, self.clone().into())
    }

    /// The number of lanes, if this is a vector.
    pub fn lanes(&self) -> Option<u32> {
        if let Self::Vector(lanes, _) = self {
            Some(*lanes)
        } else {
            None
        }
    }

    /// A vector's element type; any other type itself.
    pub fn scalar(&self) -> &Self {
        if let Self::Vector(_, element) = self {
            element
        } else {
            self
        }
    }

    /// `element`, in as many lanes as this type has.
    pub fn with_scalar(&self, element: Self) -> Self {
        self.lanes()
            .map_or_else(|| element.clone(), |lanes| element.vector(lanes))
    }

    /// The width of a number or a vector of numbers.
    pub fn bits(&self) -> Option<u64> {
        match self {
            Self::Int(bits) => Some(u64::from(*bits)),
            Self::Float(format) => Some(u64::from(format.bits())),
            Self::Vector(lanes, element) => Some(u64::from(*lanes) * element.bits()?),
            _ => None,
        }
    }

    /// The address space of a pointer or a vector of pointers.
    pub fn address_space(&self) -> Option<u32> {
        if let Self::Ptr(space) | Self::TypedPtr(_, space) = self.scalar() {
            Some(*space)
        } else {
            None
        }
    }

    /// Whether this is a struct or an array.
    pub fn is_aggregate(&self) -> bool {
        matches!(self, Self::Array(..) | Self::Struct { .. } | Self::Named(_))
    }

    /// Whether a function may take and return values of this type.
    pub fn is_passable(&self) -> bool {
        match self {
            Self::Void => false,
            Self::Other(text) => !matches!(&**text, "token" | "metadata" | "label" | UNKNOWN),
            _ => true,
        }
    }

    /// The type of a vector's, array's or literal struct's member.
    pub fn member(&self, index: u64) -> Option<&Self> {
        match self {
            Self::Vector(_, element) | Self::Array(_, element) => Some(element),
            Self::Struct { fields, .. } => fields.get(usize::try_from(index).ok()?),
            _ => None,
        }
    }

    /// How many members a vector, array or literal struct has.
    pub fn member_count(&self) -> u64 {
        match self {
            Self::Vector(lanes, _) => u64::from(*lanes),
            Self::Array(length, _) => *length,
            Self::Struct { fields, .. } => fields.len() as u64,
            _ => 0,
        }
    }

    /// Calls `visit` on this type and on every type inside it.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Self)) {
        visit(self);
        match self {
            Self::TypedPtr(inner, _) | Self::Vector(_, inner) | Self::Array(_, inner) => {
                inner.walk(visit)
            }
            Self::Struct { fields, .. } => fields.iter().for_each(|field| field.walk(visit)),
            _ => {}
        }
    }

    /// Whether `holds` is true of this type and of every type inside it.
    pub fn all_parts(&self, holds: impl Fn(&Self) -> bool) -> bool {
        let mut all = true;
        self.walk(&mut |part| all &= holds(part));
        all
    }

    /// This type with the outermost parts that `replace` has an answer for replaced.
    pub fn map(&self, replace: &dyn Fn(&Self) -> Option<Self>) -> Self {
        replace(self).unwrap_or_else(|| match self {
            Self::TypedPtr(inner, space) => Self::TypedPtr(inner.map(replace).into(), *space),
            Self::Vector(lanes, inner) => Self::Vector(*lanes, inner.map(replace).into()),
            Self::Array(length, inner) => Self::Array(*length, inner.map(replace).into()),
            Self::Struct { fields, packed } => Self::Struct {
                fields: fields.iter().map(|field| field.map(replace)).collect(),
                packed: *packed,
            },
            leaf => leaf.clone(),
        })
    }

    /// The suffix that stands for this type in an intrinsic's name, such as `v2f16`.
    pub fn mangled(&self) -> String {
        match self {
            Self::Float(Float::Bfloat) => "bf16".to_owned(),
            Self::Float(format) => format!("f{}", format.bits()),
            Self::Ptr(space) => format!("p{space}"),
            Self::TypedPtr(pointee, space) => format!("p{space}{}", pointee.mangled()),
            Self::Vector(lanes, element) => format!("v{lanes}{}", element.mangled()),
            Self::Array(length, element) => format!("a{length}{}", element.mangled()),
            Self::Struct { fields, .. } => {
                format!("sl_{}s", fields.iter().map(Self::mangled).format(""))
            }
            Self::Named(name) => format!("s_{name}s"),
            Self::Void | Self::Int(_) | Self::Other(_) => self.to_string(),
        }
    }

    /// The type of a result that the parser could not work out.
    pub(crate) fn unknown() -> Self {
        Self::Other(UNKNOWN.into())
    }
}

const UNKNOWN: &str = "?";

/// Whether a part of an intrinsic's name is a type suffix: `f32`, `v2bf16`, `p1`, `p0i8`.
pub(crate) fn is_mangled(part: &str) -> bool {
    let sized = ["v", "i", "f", "bf", "p", "a", "nxv"]
        .iter()
        .filter_map(|start| part.strip_prefix(start));
    part.starts_with("sl_") || { sized }.any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}
