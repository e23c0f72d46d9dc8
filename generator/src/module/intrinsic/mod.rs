//! Target intrinsics as a toolchain declares them, and calls of them.
//!
//! A declaration does not say which CPUs have an intrinsic, nor which types and immediates are legal. So this
//! module only proposes [`Form`]s. The caller keeps those whose [`Config::trial`] compiles.

mod declaration;
mod forms;
mod overloads;
mod retype;

use arbitrary::Unstructured;
use warpsmith_ir::{Construct, Inst, Module, Op, Operand, Type, Value};

pub use self::declaration::Intrinsic;
pub use self::forms::Form;
use self::forms::{Argument, Operands};
use super::builder::Builder;
use super::config::Config;

/// The steps of a function around calls of intrinsics.
const STEPS: std::ops::RangeInclusive<u32> = 4..=14;
/// How many members of a returned struct later instructions get to use.
const USED_MEMBERS: u64 = 8;

impl Config {
    /// A module that does nothing but call a form. If that compiles, the form is legal on the machine.
    pub fn trial(&self, form: &Form, id: u64) -> Module {
        // Without bytes there are no constants and no decorations.
        let mut no_bytes = Unstructured::new(&[]);
        let mut builder = Builder::new(&mut no_bytes, self, id, &|_| false);
        builder.plain = true;
        if form.operands == Operands::Uniform {
            builder.make_kernel();
        }
        builder.call_form(form, &[]);
        builder.finish()
    }

    /// A function that calls each of `forms` among ordinary operations, branches and loops.
    pub fn around(
        &self,
        forms: &[&Form],
        bytes: &mut Unstructured<'_>,
        id: u64,
        avoid: &dyn Fn(&Construct) -> bool,
    ) -> Module {
        let config = self.everyday(bytes);
        let mut builder = Builder::new(bytes, &config, id, avoid);
        if forms.iter().any(|form| form.operands == Operands::Uniform) {
            builder.make_kernel();
        }
        builder.vary_function();
        builder.pending = forms.to_vec();
        builder.fuel = builder.dice.within(STEPS);
        builder.region(builder.fuel, 0);
        builder.call_pending();
        builder.finish()
    }
}

impl Builder<'_, '_> {
    /// Calls the forms that no step has got to.
    pub(super) fn call_pending(&mut self) {
        while let Some(form) = self.pending.pop() {
            self.use_form(form);
        }
    }

    /// Calls a form, and unpacks its results for later steps.
    pub(super) fn use_form(&mut self, form: &Form) -> Option<()> {
        let result = self.call_form(form, &[])?;
        self.members(&result, USED_MEMBERS).map(drop)
    }

    /// The first members of a struct, or any other value itself.
    pub(super) fn members(&mut self, value: &Operand, most: u64) -> Option<Vec<Operand>> {
        if !value.ty.is_aggregate() {
            return Some(vec![value.clone()]);
        }
        let member = |at| {
            let ty = value.ty.member(at)?.clone();
            self.emit(Inst::new(Op::ExtractValue(vec![at]), ty, [value.clone()]))
        };
        (0..value.ty.member_count().min(most)).map(member).collect()
    }

    /// Calls a form. Its last operands that have the types of `accumulators` are those values.
    pub(super) fn call_form(&mut self, form: &Form, accumulators: &[Operand]) -> Option<Operand> {
        let mut accumulators = accumulators.to_vec();
        let mut operands = Vec::new();
        for argument in form.arguments.iter().rev() {
            operands.push(match argument {
                Argument::Immediate { ty, value, .. } | Argument::Pinned { ty, value } => {
                    Operand::new(ty.clone(), Value::literal(spelled(ty, *value)))
                }
                Argument::Value(ty) if form.operands == Operands::Uniform => self.uniform(ty)?,
                Argument::Value(ty) => match (accumulators.pop_if(|last| last.ty == *ty), ty) {
                    (Some(accumulator), _) => accumulator,
                    (None, Type::Ptr(space)) => self.pointer(*space, &Type::I32)?,
                    (None, _) => self.value(ty),
                },
            });
        }
        operands.reverse();
        let callee = Value::Global(form.callee.clone());
        self.emit(Inst::call(form.result.clone(), callee, operands))
    }

    /// A value that is the same in all lanes of a kernel: a parameter, or else a pointer made from one.
    fn uniform(&mut self, ty: &Type) -> Option<Operand> {
        if self.can_take(ty) {
            return self.param(ty);
        }
        let bits = if *ty == Type::Ptr(8) { 128 } else { 32 };
        let address = self.param(&Type::Int(bits))?;
        self.cast("inttoptr", address, ty.clone())
    }
}

fn spelled(ty: &Type, value: i64) -> String {
    match ty {
        Type::Int(1) => (value != 0).to_string(),
        Type::Float(_) => format!("{value}.0"),
        _ => value.to_string(),
    }
}
