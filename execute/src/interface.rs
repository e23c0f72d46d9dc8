//! What a function takes and gives, as all runners see it.

use num_bigint::BigUint;
use warpsmith_ir::{Function, Param, Text, Type};

use crate::layout::{Layout, Scalar};
use crate::stop::{NotModelled, not_modelled};

/// The size of the buffer behind each pointer argument, and how it is aligned.
pub(crate) const BUFFER_SIZE: usize = 256;

/// One parameter of the function under test.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// The type of the value: for a `byval` pointer, that of its content.
    pub(crate) ty: Type,
    pub(crate) scalars: Vec<Scalar>,
    pub(crate) is_by_value: bool,
    pub(crate) is_sign_extended: bool,
}

/// The function under test.
#[derive(Clone, Debug)]
pub(crate) struct Interface<'m> {
    pub(crate) function: &'m Function,
    pub(crate) layout: Layout<'m>,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) result: Vec<Scalar>,
}

/// What a function is called with.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Input {
    /// The scalars of each argument. A pointer is the number of its buffer.
    pub(crate) arguments: Vec<Vec<BigUint>>,
    pub(crate) buffers: Vec<Vec<u8>>,
}

/// What compiled code did with an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Observed {
    pub(crate) result: Vec<BigUint>,
    pub(crate) buffers: Vec<Vec<u8>>,
}

impl<'m> Interface<'m> {
    pub(crate) fn of(function: &'m Function, layout: Layout<'m>) -> Result<Self, NotModelled> {
        if function.variadic {
            return not_modelled("a variadic function");
        }
        let parameter = |param: &Param| {
            let content = by_value_type(&param.attributes)?;
            let ty = content.clone().unwrap_or_else(|| param.ty.clone());
            Ok(Parameter {
                scalars: layout.scalars(&ty)?,
                ty,
                is_by_value: content.is_some(),
                is_sign_extended: param
                    .attributes
                    .iter()
                    .any(|attribute| attribute == "signext"),
            })
        };
        Ok(Self {
            function,
            layout,
            parameters: function
                .params
                .iter()
                .map(parameter)
                .collect::<Result<_, _>>()?,
            result: layout.scalars(&function.ret)?,
        })
    }

    /// The function's name in emitted code.
    pub(crate) fn symbol(&self) -> &str {
        self.function.name.trim_matches('"')
    }
}

/// The `T` of a `byval(T)` attribute.
pub(crate) fn by_value_type(attributes: &[Text]) -> Result<Option<Type>, NotModelled> {
    let spelled = attributes
        .iter()
        .find_map(|attribute| attribute.strip_prefix("byval(")?.strip_suffix(')'));
    spelled
        .map(|text| Type::parse(text).ok_or_else(|| NotModelled::new(format!("the type {text}"))))
        .transpose()
}
