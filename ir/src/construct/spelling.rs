//! Goes back from a construct to the type that a module has for it.

use std::iter::once;

use super::Construct;
use crate::{Inst, Module, Op, Type};

impl Module {
    /// The type on which the module does `construct`, as IR spells it: `<5 x half>`, or `i65 to float` for a
    /// conversion. `None` if it has no such construct, or that has no type.
    pub fn type_of(&self, construct: &Construct) -> Option<String> {
        let mut insts = self.insts().filter(|inst| inst.construct() == *construct);
        if construct.element.contains(" to ") {
            let conversion = insts.next()?;
            let from = &conversion.arguments().first()?.ty;
            return Some(format!("{from} to {}", conversion.ty));
        }
        let params = self.definitions().flat_map(|function| {
            let params = function.params.iter();
            params.filter(move |param| function.param_construct(param) == *construct)
        });
        let globals = self.globals.iter();
        let operands = self.insts().flat_map(Inst::arguments);
        let expressions =
            operands.filter(|operand| operand.construct().as_ref() == Some(construct));
        let is_its_class = |ty: &&Type| {
            **ty != Type::Void && Construct::new(construct.operation.clone(), ty) == *construct
        };
        (insts.flat_map(types))
            .chain(params.map(|param| &param.ty))
            .chain(
                globals
                    .filter(|global| global.construct() == *construct)
                    .map(|global| &global.ty),
            )
            .chain(expressions.map(|operand| &operand.ty))
            .find(is_its_class)
            .map(Type::to_string)
    }
}

fn types(inst: &Inst) -> impl Iterator<Item = &Type> {
    let own = match &inst.op {
        Op::Alloca(content) => content,
        _ => &inst.ty,
    };
    once(own).chain(inst.operands.iter().map(|operand| &operand.ty))
}
