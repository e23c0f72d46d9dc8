//! What a function takes and gives, as all runners see it.

use warpsmith_ir::{Function, Param, Text, Type};

use crate::layout::{Layout, Scalar};
use crate::stop::{NotModelled, not_modelled};

/// One parameter of the function under test.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// The type of the value: for a `byval` pointer, that of its content.
    pub(crate) ty: Type,
    pub(crate) scalars: Vec<Scalar>,
    pub(crate) is_by_value: bool,
    pub(crate) is_sign_extended: bool,
    /// Whether the caller promises that no other argument leads to the same memory.
    pub(crate) is_unaliased: bool,
}

/// The function under test.
#[derive(Clone, Debug)]
pub(crate) struct Interface<'m> {
    pub(crate) function: &'m Function,
    pub(crate) layout: &'m Layout,
    pub(crate) parameters: Vec<Parameter>,
    pub(crate) result: Vec<Scalar>,
}

impl<'m> Interface<'m> {
    pub(crate) fn of(function: &'m Function, layout: &'m Layout) -> Result<Self, NotModelled> {
        if function.variadic {
            return not_modelled("a variadic function");
        }
        let parameter = |param: &Param| {
            let content = by_value_type(&param.attributes)?;
            let ty = content.clone().unwrap_or_else(|| param.ty.clone());
            let has = |name: &str| param.attributes.iter().any(|own| own.starts_with(name));
            Ok(Parameter {
                scalars: layout.scalars(&ty)?,
                ty,
                is_by_value: content.is_some(),
                is_sign_extended: has("signext"),
                is_unaliased: has("noalias") || has("sret"),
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
