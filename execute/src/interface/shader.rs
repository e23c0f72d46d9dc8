//! What a compute shader takes: buffers that are bound to it, in the place of parameters.

use itertools::Itertools;
use warpsmith_ir::{Function, Inst, Module, Type};

use crate::stop::NotModelled;

/// The address space of a storage buffer.
pub(super) const STORAGE_BUFFER: u32 = 11;

/// Where a buffer is bound.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Binding {
    pub(crate) set: u32,
    pub(crate) number: u32,
}

impl Binding {
    /// The binding of a single buffer whose handle a call makes.
    pub(crate) fn of(call: &Inst) -> Option<Self> {
        let is_handle = call
            .callee()?
            .starts_with("llvm.spv.resource.handlefrombinding.");
        let numbers = call
            .arguments()
            .iter()
            .map(|argument| argument.value.index());
        let (set, number, count) = numbers.take(3).collect_tuple().filter(|_| is_handle)?;
        (count == Some(1)).then_some(Self {
            set: set? as u32,
            number: number? as u32,
        })
    }

    /// Those that a function may use, if it is a compute shader.
    pub(super) fn all(function: &Function, module: &Module) -> Option<Vec<Self>> {
        let is_compute = module.function_attribute(function, "hlsl.shader") == Some("compute");
        is_compute.then(|| {
            module
                .insts()
                .filter_map(Self::of)
                .sorted()
                .dedup()
                .collect()
        })
    }
}

/// The array behind a handle such as `target("spirv.VulkanBuffer", [0 x float], 12, 1)`.
pub(crate) fn content_of(handle: &Type) -> Result<Type, NotModelled> {
    let text = handle.to_string();
    let array = text
        .strip_prefix("target(\"spirv.VulkanBuffer\", ")
        .and_then(|rest| rest.rsplit_once(", 12, "))
        .filter(|(array, _)| array.starts_with("[0 x "));
    array
        .and_then(|(array, _)| Type::parse(array))
        .ok_or_else(|| NotModelled::new("a resource that is no structured buffer"))
}
