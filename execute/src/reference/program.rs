//! A module as the evaluator holds it: its functions decoded on demand, and its globals initialised.

use std::cell::OnceCell;

use warpsmith_ir::{Global, Module};

use super::code::Code;
use super::constants::Constants;
use super::flags::Flags;
use super::memory::{Memory, Object};
use super::operation::alignment;
use crate::layout::Layout;
use crate::stop::{NotModelled, not_modelled};

/// The address space of global memory, on both targets.
pub(super) const GLOBAL_SPACE: u32 = 1;

/// A module that is ready to run.
pub(super) struct Program<'m> {
    pub(super) module: &'m Module,
    pub(super) layout: Layout<'m>,
    /// The fast-math flags that the command implies.
    implied: Flags,
    functions: Vec<OnceCell<Result<Code<'m>, NotModelled>>>,
    /// Memory as it is before any run.
    pub(super) globals: Memory,
}

impl<'m> Program<'m> {
    pub(super) fn new(module: &'m Module, layout: Layout<'m>, implied: Flags) -> Self {
        let constants = Constants {
            layout,
            globals: &module.globals,
        };
        let mut globals = Memory::default();
        for global in &module.globals {
            globals.add(initialised(global, constants));
        }
        let functions = module.functions.iter().map(|_| OnceCell::new()).collect();
        Self {
            module,
            layout,
            implied,
            functions,
            globals,
        }
    }

    pub(super) fn code(&self, function: usize) -> Result<&Code<'m>, NotModelled> {
        let constants = Constants {
            layout: self.layout,
            globals: &self.module.globals,
        };
        let decode = || {
            Code::new(
                &self.module.functions[function],
                self.module,
                constants,
                self.implied,
            )
        };
        self.functions[function]
            .get_or_init(decode)
            .as_ref()
            .map_err(Clone::clone)
    }
}

fn initialised(global: &Global, constants: Constants<'_>) -> Result<Object, NotModelled> {
    const SHARED_SPACE: u32 = 3;
    let layout = constants.layout;
    let Some(value) = &global.value else {
        return not_modelled("a variable that another module defines");
    };
    let space = if global.space == layout.generic_space() {
        GLOBAL_SPACE
    } else {
        global.space
    };
    let size = layout.size(&global.ty)?;
    let mut object = Object::new(size, alignment(&global.options, &global.ty, layout)?, space)?;
    // No GPU initialises shared memory.
    if space != SHARED_SPACE {
        object.store(
            0,
            size,
            &layout.fields(&global.ty)?,
            &constants.value(&global.ty, value)?,
        );
    }
    object.is_writable = !global.constant && space != layout.constant_space();
    Ok(object)
}
