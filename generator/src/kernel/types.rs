//! The types and values of the kernel model.

use std::fmt;
use std::rc::Rc;

use warpsmith_ir::{Language, Type};

use super::Scalar;

/// The vector lengths that OpenCL and SYCL define.
pub(super) const STANDARD_LANES: &[u32] = &[2, 3, 4, 8, 16];

/// A scalar, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub scalar: Scalar,
    pub lanes: Option<u32>,
}

impl Number {
    pub(super) const INT: Self = Self::scalar(Scalar::I32);

    pub(super) const fn scalar(scalar: Scalar) -> Self {
        Self {
            scalar,
            lanes: None,
        }
    }

    /// `scalar` in as many lanes as this has.
    pub(super) fn with(self, scalar: Scalar) -> Self {
        Self { scalar, ..self }
    }

    pub(super) fn element(self) -> Self {
        Self::scalar(self.scalar)
    }

    pub(super) fn lane_count(self) -> u32 {
        self.lanes.unwrap_or(1)
    }

    pub(super) fn has_standard_lanes(self) -> bool {
        self.lanes
            .is_none_or(|lanes| STANDARD_LANES.contains(&lanes))
    }

    pub(super) fn is_standard(self) -> bool {
        self.scalar.is_standard() && self.has_standard_lanes()
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct Struct {
    pub name: String,
    pub fields: Vec<Field>,
}

#[derive(Debug, PartialEq)]
pub(super) struct Field {
    pub ty: Ty,
    /// The number of elements, if the field is an array of `ty`.
    pub length: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ty {
    Number(Number),
    Struct(Rc<Struct>),
}

impl Ty {
    pub(super) fn number(&self) -> Option<Number> {
        if let Self::Number(number) = self {
            Some(*number)
        } else {
            None
        }
    }

    /// The type that clang gives it in IR.
    pub(super) fn ir(&self, language: Language) -> Type {
        match self {
            Self::Number(Number { scalar, lanes }) => match lanes {
                Some(lanes) => scalar.ir(language).vector(*lanes),
                None => scalar.ir(language),
            },
            Self::Struct(definition) => {
                Type::structure(definition.fields.iter().map(|f| f.ty.ir(language)))
            }
        }
    }
}

impl From<Number> for Ty {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

/// A variable or a constant. It displays as its source text.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub text: String,
    pub ty: Ty,
}

impl Value {
    pub(super) fn new(text: String, ty: &Ty) -> Self {
        let ty = ty.clone();
        Self { text, ty }
    }

    /// Its type, for an operation that takes no structs.
    pub(super) fn number(&self) -> arbitrary::Result<Number> {
        self.ty.number().ok_or(arbitrary::Error::IncorrectFormat)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
