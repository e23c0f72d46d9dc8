//! A module as the evaluator holds it: its functions decoded on demand, and its globals initialised.

use std::cell::OnceCell;
use std::rc::Rc;

use warpsmith_ir::{Global, Module, Text, Value};

use super::allocation::{Allocation, Byte};
use super::code::Code;
use super::constants::Constants;
use super::flags::Flags;
use super::memory::Allocations;
use super::metadata::{ALIAS_KINDS, Nodes};
use super::operation::{alignment, loads_constant};
use crate::layout::{Layout, Space};
use crate::memory::Pages;
use crate::stop::{NotModelled, Stop, not_modelled};

/// A module that is ready to run.
pub(crate) struct Program<'m> {
    pub(crate) module: &'m Module,
    pub(crate) layout: Layout,
    /// The fast-math flags that the command implies.
    implied: Flags,
    nodes: Nodes<'m>,
    pub(super) has_alias_metadata: bool,
    functions: Vec<OnceCell<Result<Code<'m>, NotModelled>>>,
    /// Memory as it is before any run. Each global's allocation has the global's position.
    pub(super) globals: Allocations,
}

impl<'m> Program<'m> {
    /// `implied` are the fast-math flags that the compiler's command puts on every operation.
    pub(crate) fn new(module: &'m Module, layout: Layout, implied: Flags) -> Self {
        let constants = Constants::new(module, &layout);
        let initialise = |global| Ok(Rc::new(initialised(global, constants)?));
        let globals = module.globals.iter().map(initialise).collect();
        let is_alias_kind = |text: &Text| ALIAS_KINDS.iter().any(|kind| text.starts_with(kind));
        let has_alias_metadata = module
            .insts()
            .any(|inst| inst.options.iter().any(is_alias_kind) || loads_constant(inst, &layout));
        Self {
            module,
            layout,
            implied,
            nodes: Nodes::of(module),
            has_alias_metadata,
            functions: module.functions.iter().map(|_| OnceCell::new()).collect(),
            globals,
        }
    }

    pub(super) fn code(&self, function: usize) -> Result<&Code<'m>, NotModelled> {
        let constants = Constants::new(self.module, &self.layout);
        let decode = || {
            Code::new(
                &self.module.functions[function],
                constants,
                &self.nodes,
                self.implied,
            )
        };
        self.functions[function]
            .get_or_init(decode)
            .as_ref()
            .map_err(Clone::clone)
    }

    /// The first content of the global at this position.
    pub(crate) fn global(&self, position: usize) -> Result<&Allocation, Stop> {
        self.globals[position].as_deref().map_err(Stop::clone)
    }
}

fn initialised(global: &Global, constants: Constants<'_, '_>) -> Result<Allocation, NotModelled> {
    let layout = constants.layout;
    let (size, space) = (constants.size_of(global)?, layout.home(global.space)?);
    let mut allocation =
        Allocation::new(size, alignment(&global.options, &global.ty, layout)?, space);
    allocation.is_writable &= !global.constant;
    match (&global.value, layout.fields(&global.ty)) {
        // No GPU initialises shared memory.
        _ if space == Space::Shared => {}
        (None, _) => return not_modelled("a variable that another module defines"),
        (Some(value), Ok(fields)) => {
            allocation.store(0, size, &fields, &constants.value(&global.ty, value)?)
        }
        (Some(Value::Literal(text)), Err(_)) if text == "zeroinitializer" => {
            allocation.bytes = Pages::filled(Byte::Known(0));
        }
        (_, Err(reason)) => return Err(reason),
    }
    Ok(allocation)
}
