//! What a function takes and gives.

use itertools::Itertools;
use warpsmith_ir::{Function, Module, Param, Text, Type};

use super::demands::{Demands, annotation};
use super::shader::{Binding, STORAGE_BUFFER};
use crate::launch::{Fixed, GivenLaunch};
use crate::layout::{Layout, Scalar};
use crate::stop::{NotModelled, Stop, not_modelled};

/// One parameter of the function under test.
#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    /// Without its `%`.
    pub(crate) name: Text,
    /// The type of the value: for a `byval` pointer, that of its content.
    pub(crate) ty: Type,
    pub(crate) scalars: Vec<Scalar>,
    pub(crate) is_by_value: bool,
    pub(crate) is_sign_extended: bool,
    pub(crate) is_zero_extended: bool,
    /// Whether all threads get the same value.
    pub(crate) is_uniform: bool,
    /// Whether the caller promises that no other argument leads to the same memory.
    pub(crate) is_unaliased: bool,
}

/// The function under test.
#[derive(Clone, Debug)]
pub(crate) struct Interface<'m> {
    pub(crate) module: &'m Module,
    pub(crate) function: &'m Function,
    pub(crate) is_kernel: bool,
    pub(crate) demands: Demands,
    /// How many lanes a wave has.
    pub(crate) wave: u32,
    pub(crate) layout: &'m Layout,
    pub(crate) parameters: Vec<Parameter>,
    /// For a shader, where the buffer is bound that each parameter stands for.
    pub(crate) bindings: Vec<Binding>,
    pub(crate) result: Vec<Scalar>,
    pub(crate) given: GivenLaunch,
    /// The argument that the user gives for each parameter.
    pub(crate) fixed: Vec<Option<Fixed>>,
}

impl<'m> Interface<'m> {
    pub(crate) fn of(
        function: &'m Function,
        module: &'m Module,
        layout: &'m Layout,
        wave: u32,
    ) -> Result<Self, NotModelled> {
        if function.variadic {
            return not_modelled("a variadic function");
        }
        let bindings = Binding::all(function, module);
        let is_kernel = function.is_kernel()
            || bindings.is_some()
            || annotation(function, module, "kernel") == Some(1);
        let parameter = |param: &Param| {
            let content = by_value_type(&param.attributes)?;
            let ty = content.clone().unwrap_or_else(|| param.ty.clone());
            let has = |name: &str| param.attributes.iter().any(|own| own.starts_with(name));
            Ok(Parameter {
                name: param.name.as_str().into(),
                scalars: layout.scalars(&ty)?,
                ty,
                is_by_value: content.is_some(),
                is_sign_extended: has("signext"),
                is_zero_extended: has("zeroext"),
                is_uniform: is_kernel || has("inreg"),
                is_unaliased: has("noalias") || has("sret"),
            })
        };
        let bindings = bindings.unwrap_or_default();
        let bound = bindings.iter().map(|Binding { set, number }| Param {
            ty: Type::Ptr(STORAGE_BUFFER),
            attributes: vec!["noalias".into()],
            name: format!("set{set}.binding{number}").into(),
        });
        let parameters = bound
            .chain(function.params.iter().cloned())
            .map(|param| parameter(&param));
        let parameters = parameters.collect::<Result<Vec<_>, _>>()?;
        Ok(Self {
            module,
            function,
            is_kernel,
            demands: Demands::of(function, module),
            wave,
            layout,
            fixed: vec![None; parameters.len()],
            parameters,
            bindings,
            result: layout.scalars(&function.ret)?,
            given: GivenLaunch::default(),
        })
    }

    /// The same with what a user says about the launch.
    pub(crate) fn launched_by(self, given: &GivenLaunch) -> Result<Self, Stop> {
        given.check_limits().map_err(Stop::Unsuited)?;
        if let Some(threads) = given.threads {
            let (least, most) = self.demands.block_sizes;
            let needed = match self.demands.required_block {
                Some(required) => (required != threads).then(|| required.iter().join(",")),
                None => (!(least..=most).contains(&threads.iter().product()))
                    .then(|| format!("from {least} to {most}")),
            };
            if let Some(needed) = needed {
                return Err(Stop::Unsuited(format!(
                    "its attributes demand other --threads: {needed}"
                )));
            }
        }
        Ok(Self {
            fixed: given.arguments_for(&self.parameters)?,
            given: given.clone(),
            ..self
        })
    }

    /// Whether the function has an attribute, be that spelled out or in a group.
    pub(crate) fn has_attribute(&self, attribute: &str) -> bool {
        let is_in_group = |name: &str| {
            let mut groups = self
                .module
                .entities
                .iter()
                .filter(|entity| matches!(&entity.defines, Some(('#', own)) if own == name));
            groups.any(|group| group.text.contains(attribute))
        };
        let mut own = self.function.attributes.iter();
        own.any(|text| {
            text.strip_prefix('#')
                .map_or(text == attribute, is_in_group)
        })
    }

    /// The function's name in emitted code.
    pub(crate) fn symbol(&self) -> &str {
        self.function.name.trim_matches('"')
    }
}

/// The `T` of a `byval(T)` attribute, or of the `byref(T)` that stands for it in a kernel of AMDGCN.
pub(crate) fn by_value_type(attributes: &[Text]) -> Result<Option<Type>, NotModelled> {
    let spelled = attributes.iter().find_map(|attribute| {
        attribute
            .strip_prefix("byval(")
            .or_else(|| attribute.strip_prefix("byref("))?
            .strip_suffix(')')
    });
    spelled
        .map(|text| Type::parse(text).ok_or_else(|| NotModelled::new(format!("the type {text}"))))
        .transpose()
}
