//! What a row in a table of operations says.

use arbitrary::Result;
use warpsmith_ir::{Language, Target};

use super::Scalar;
use super::builder::Builder;
use super::types::{Number, Ty, Value};

/// Operations that swarm testing switches on and off together.
#[derive(Debug)]
pub(super) struct Family {
    /// What users call it.
    pub words: &'static [&'static str],
    /// Whether it needs nothing but its operands, so that a helper function can hold it.
    pub is_pure: bool,
    pub exists_in: fn(Language, Target) -> bool,
    pub operations: &'static [Operation],
}

impl Family {
    pub(super) const fn pure(
        words: &'static [&'static str],
        operations: &'static [Operation],
    ) -> Self {
        Self {
            words,
            is_pure: true,
            exists_in: |_, _| true,
            operations,
        }
    }

    pub(super) const fn impure(
        words: &'static [&'static str],
        operations: &'static [Operation],
    ) -> Self {
        Self {
            is_pure: false,
            ..Self::pure(words, operations)
        }
    }
}

/// Something to do with a value, which is called its subject.
#[derive(Debug)]
pub(super) struct Operation {
    /// The instruction or intrinsic that it becomes.
    pub name: &'static str,
    pub domain: Domain,
    pub form: Form,
    /// The first version of clang that is known to have it.
    pub since: u32,
    /// A language in which some compiler refuses it.
    pub except: Option<Language>,
    pub recipe: Recipe,
}

impl Operation {
    pub(super) const fn except(self, language: Language) -> Self {
        Self {
            except: Some(language),
            ..self
        }
    }

    pub(super) fn accepts(&self, ty: &Ty) -> bool {
        match ty {
            Ty::Number(number) => self.domain.accepts(number.scalar) && self.form.accepts(*number),
            Ty::Struct(_) => self.form == Form::Value,
        }
    }

    /// Whether a user may mean this by `word`: `modf` and `llvm.modf` both name `llvm.modf`.
    pub(super) fn answers_to(&self, word: &str) -> bool {
        self.name == word
            || self
                .name
                .split(['.', ' '])
                .any(|part| part == word && part != "llvm")
    }
}

/// The scalars that an operation applies to.
#[derive(Clone, Copy, Debug)]
pub(super) enum Domain {
    All,
    Ints,
    Signed,
    Unsigned,
    /// Integers of 8, 16, 32, 64 or 128 bits.
    Words,
    /// Integers of 32 or 64 bits.
    Registers,
    Floats,
    /// The floating-point types that have a builtin for every libm function.
    Libm,
    /// Those, and half.
    LibmHalf,
    /// The floating-point types of C itself.
    CFloats,
    Only(Scalar),
}

impl Domain {
    pub(super) fn accepts(self, scalar: Scalar) -> bool {
        let (is_float, bits) = (scalar.is_float(), scalar.bits());
        match self {
            Self::All => true,
            Self::Ints => !is_float,
            Self::Signed => scalar.is_signed(),
            Self::Unsigned => !is_float && !scalar.is_signed(),
            Self::Words => !is_float && matches!(bits, 8 | 16 | 32 | 64 | 128),
            Self::Registers => !is_float && matches!(bits, 32 | 64),
            Self::Floats => is_float,
            Self::Libm => is_float && bits > 16,
            Self::LibmHalf => is_float && scalar != Scalar::Bfloat,
            Self::CFloats => is_float && bits > 16 && scalar != Scalar::Float128,
            Self::Only(only) => scalar == only,
        }
    }
}

/// The shapes that an operation applies to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Form {
    Single,
    Vector,
    /// A scalar or a vector.
    Either,
    /// A scalar or a vector that OpenCL defines.
    Standard,
    /// Any value, structs too.
    Value,
}

impl Form {
    pub(super) fn accepts(self, number: Number) -> bool {
        match self {
            Self::Single => number.lanes.is_none(),
            Self::Vector => number.lanes.is_some(),
            Self::Standard => number.is_standard(),
            Self::Either | Self::Value => true,
        }
    }
}

/// The type of an expression, given that of its subject.
#[derive(Clone, Copy, Debug)]
pub(super) enum Yields {
    Same,
    Element,
    Int,
    Long,
    /// The template is a list of statements, and its results are its output placeholders.
    Nothing,
}

/// Writes an operation on a subject, or fails if it does not fit.
pub(super) type Writer = fn(&mut Builder, &Value) -> Result<()>;

#[derive(Clone, Copy, Debug)]
pub(super) enum Recipe {
    /// A template with the placeholders of [`super::expression`].
    Expression(Yields, &'static str),
    /// How the name of an `__atomic_` builtin ends.
    Atomic(&'static str),
    /// The function names its own constructs.
    Custom(Writer),
}

/// The oldest clang that kernels are written for.
pub(super) const OLDEST: u32 = 14;

pub(super) const fn row(
    name: &'static str,
    domain: Domain,
    form: Form,
    since: u32,
    yields: Yields,
    template: &'static str,
) -> Operation {
    Operation {
        name,
        domain,
        form,
        since,
        except: None,
        recipe: Recipe::Expression(yields, template),
    }
}

pub(super) const fn atomic(
    name: &'static str,
    domain: Domain,
    since: u32,
    builtin: &'static str,
) -> Operation {
    Operation {
        name,
        domain,
        form: Form::Single,
        since,
        except: None,
        recipe: Recipe::Atomic(builtin),
    }
}

pub(super) const fn custom(name: &'static str, form: Form, writer: Writer) -> Operation {
    Operation {
        name,
        domain: Domain::All,
        form,
        since: OLDEST,
        except: None,
        recipe: Recipe::Custom(writer),
    }
}
