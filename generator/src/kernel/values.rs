//! Where operands come from and where results go.

use std::fmt::Display;

use arbitrary::Result;
use itertools::Itertools;

use super::builder::{Builder, Rate, Variable};
use super::dialect::sycl_class;
use super::operation::{Form, Operation};
use super::structs;
use super::types::{Number, Ty, Value};

/// An operation continues from an earlier result where there is one that fits.
const CHAIN: Rate = (5, 6);
/// A further operand is a variable that has been used before.
const REUSE: Rate = (1, 3);
/// A further operand is a constant.
const CONSTANT: Rate = (1, 6);
/// An input is passed by value, which in SYCL means captured.
const BY_VALUE: Rate = (1, 4);
/// A new type is a vector or a struct, where the operation leaves the choice.
const VECTOR: Rate = (1, 2);
const STRUCT: Rate = (1, 4);

/// None is zero, since a constant may be a divisor, and all fit the narrowest type.
const INTEGERS: &[&str] = &["1", "2", "3", "7", "8", "10", "15"];
const FLOATS: &[&str] = &["1.0f", "0.5f", "2.0f", "-1.5f", "0.1f", "10000.0f"];

impl Builder<'_, '_> {
    /// A variable for `operation` to work on.
    pub(super) fn subject(&mut self, operation: &Operation) -> Result<Value> {
        let scalars = &self.palette.scalars;
        let is_wanted = |ty: &Ty| {
            ty.number()
                .is_none_or(|number| scalars.contains(&number.scalar))
        };
        if self.chance(CHAIN)?
            && let Some(value) =
                self.take(|v| operation.accepts(&v.value.ty) && is_wanted(&v.value.ty))
        {
            return Ok(value);
        }
        let ty = if operation.form == Form::Value && self.chance(STRUCT)? {
            structs::new_type(self)?
        } else {
            self.new_number(|number| operation.accepts(&number.into()))?
                .into()
        };
        self.input(&ty)
    }

    /// A scalar or vector type of the config that `fits`.
    pub(super) fn new_number(&mut self, fits: impl Fn(Number) -> bool) -> Result<Number> {
        let palette = self.palette;
        let lanes = Some(self.pick(&palette.lanes)?);
        let scalars = palette.scalars.iter().map(|scalar| Number::scalar(*scalar));
        let vectors = scalars
            .clone()
            .filter(|number| number.scalar.is_dense(palette.language));
        let vectors = vectors
            .map(|number| Number { lanes, ..number })
            .filter(|n| fits(*n))
            .collect_vec();
        let scalars = scalars.filter(|number| fits(*number)).collect_vec();
        let is_vector = scalars.is_empty() || (!vectors.is_empty() && self.chance(VECTOR)?);
        self.pick(if is_vector { &vectors } else { &scalars })
    }

    /// A variable of type `ty`. It is none of `others`, since `a - a` would be folded away.
    pub(super) fn variable(&mut self, ty: &Ty, others: &[&str]) -> Result<Value> {
        let may_reuse = self.chance(REUSE)?;
        self.take(|v| {
            v.value.ty == *ty && (may_reuse || !v.is_used) && !others.contains(&&*v.value.text)
        })
        .map_or_else(|| self.input(ty), Ok)
    }

    /// A variable as above, or a constant.
    pub(super) fn operand(&mut self, ty: &Ty, others: &[&str]) -> Result<Value> {
        match ty.number() {
            Some(number) if self.chance(CONSTANT)? => self.constant(number),
            _ => self.variable(ty, others),
        }
    }

    pub(super) fn constant(&mut self, number: Number) -> Result<Value> {
        let literal = self.pick(if number.scalar.is_float() {
            FLOATS
        } else {
            INTEGERS
        })?;
        let ty = number.into();
        Ok(Value {
            text: format!("({}){literal}", self.spell(&ty)),
            ty,
        })
    }

    /// The newest variable that `fits`, now marked as used.
    fn take(&mut self, fits: impl Fn(&Variable) -> bool) -> Option<Value> {
        let variable = self
            .draft
            .function
            .variables
            .iter_mut()
            .rfind(|variable| fits(variable))?;
        variable.is_used = true;
        Some(variable.value.clone())
    }

    pub(super) fn mark_used(&mut self, value: &Value) {
        self.take(|variable| variable.value.text == value.text);
    }

    /// A value that the optimiser knows nothing about.
    fn input(&mut self, ty: &Ty) -> Result<Value> {
        if self.draft.function.params.is_some() {
            self.record("argument", ty)?;
            let param = Value::new(self.name("p"), ty);
            self.draft
                .function
                .params
                .get_or_insert_default()
                .push(param.clone());
            return Ok(self.enter(param, true));
        }
        if !self.chance(BY_VALUE)? {
            return self.load(ty);
        }
        self.record("kernel argument", ty)?;
        let (spelling, name) = (self.spell_for_host(ty), self.name("arg"));
        self.draft.params.push(format!("{spelling} {name}"));
        Ok(self.receive(ty, &name))
    }

    pub(super) fn load(&mut self, ty: &Ty) -> Result<Value> {
        self.record("load", ty)?;
        let earlier = self
            .draft
            .loads
            .iter()
            .filter(|buffer| buffer.ty == *ty)
            .cloned()
            .collect_vec();
        let (buffer, index) = match earlier.first() {
            Some(buffer) => (buffer.text.clone(), format!("i + {}", earlier.len())),
            None => {
                let element = format!("const {}", self.spell_for_host(ty));
                (self.buffer("in", &element), "i".to_owned())
            }
        };
        let value = self.receive(ty, &format!("{buffer}[{index}]"));
        self.draft.loads.push(Value::new(buffer, ty));
        Ok(value)
    }

    /// Copies what the host has sent into a variable.
    fn receive(&mut self, ty: &Ty, source: &str) -> Value {
        let (spelling, name) = (self.spell(ty), self.name("v"));
        let source = match sycl_class(self.palette.language, ty) {
            Some(_) => (self.dialect().bit_cast)(&spelling, source),
            None => source.to_owned(),
        };
        self.line(format_args!("{spelling} {name} = {source};"));
        self.enter(Value::new(name, ty), true)
    }

    fn spell_for_host(&mut self, ty: &Ty) -> String {
        sycl_class(self.palette.language, ty).unwrap_or_else(|| self.spell(ty))
    }

    /// Adds a pointer to global memory to the kernel's parameters, and returns its name.
    pub(super) fn buffer(&mut self, stem: &'static str, element: &str) -> String {
        let name = self.name(stem);
        self.draft
            .params
            .push(format!("{}{element} *{name}", self.dialect().global));
        name
    }

    /// A new variable that holds `expression`.
    pub(super) fn define(&mut self, ty: &Ty, expression: impl Display) -> Result<Value> {
        self.result(ty, format_args!(" = {expression}"))
    }

    /// A new variable that the caller assigns to.
    pub(super) fn declare(&mut self, ty: &Ty) -> Result<Value> {
        self.result(ty, "")
    }

    fn result(&mut self, ty: &Ty, initializer: impl Display) -> Result<Value> {
        // Any result may end up stored, and by then it is too late to take the operation back.
        self.check("store", ty)?;
        let (spelling, name) = (self.spell(ty), self.name("v"));
        self.line(format_args!("{spelling} {name}{initializer};"));
        Ok(self.enter(Value::new(name, ty), false))
    }

    /// Brings `value` into scope as the newest variable.
    pub(super) fn enter(&mut self, value: Value, is_used: bool) -> Value {
        self.draft.function.variables.push(Variable {
            value: value.clone(),
            is_used,
        });
        value
    }

    /// Ends the scope of the variables from position `first` on, and returns those that nothing has used.
    pub(super) fn close_scope(&mut self, first: usize) -> Vec<Value> {
        self.draft
            .function
            .variables
            .drain(first..)
            .filter(|v| !v.is_used)
            .map(|v| v.value)
            .collect()
    }

    /// Ends a scope as above, and stores what the optimiser would otherwise delete.
    pub(super) fn store_unused(&mut self, first: usize) -> Result<()> {
        for Value { text, ty } in self.close_scope(first) {
            self.record("store", &ty)?;
            let element = self.spell_for_host(&ty);
            let buffer = self.buffer("out", &element);
            let source = match sycl_class(self.palette.language, &ty) {
                Some(class) => (self.dialect().bit_cast)(&class, &text),
                None => text,
            };
            self.line(format_args!("{buffer}[i] = {source};"));
        }
        Ok(())
    }
}
