//! Builds a kernel one operation at a time.
//!
//! An operation that turns out not to fit, or to need a construct that is to be avoided, returns an error
//! at any point. The builder then takes back all that it wrote and tries another.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;

use arbitrary::{Error, Result, Unstructured};
use warpsmith_ir::{Construct, Language};

use super::Scalar;
use super::dialect::Dialect;
use super::types::{Number, Ty, Value};

pub(super) const INDENT: &str = "  ";

/// A chance of so many in so many.
pub(super) type Rate = (u8, u8);

/// A tiny kernel is quick to blame and reduce, and no other crash hides its own.
const TINY: Rate = (1, 2);
const TINY_OPERATIONS: RangeInclusive<usize> = 1..=2;
/// Those in blocks and helpers count too.
const OPERATIONS: RangeInclusive<usize> = 3..=9;
const ATTEMPTS_PER_OPERATION: usize = 8;

/// The language of a kernel, and its types.
#[derive(Clone, Debug)]
pub(super) struct Palette {
    pub language: Language,
    pub clang: u32,
    /// What the compiler takes. Any of these may be the other side of a conversion.
    pub accepted: Vec<Scalar>,
    /// What operations are applied to.
    pub scalars: Vec<Scalar>,
    pub lanes: Vec<u32>,
}

/// A kernel under construction.
#[derive(Clone, Default)]
pub(super) struct Draft {
    /// Types, tables and helpers, each before its uses.
    pub definitions: Vec<String>,
    pub params: Vec<String>,
    pub local_arrays: Vec<String>,
    /// The buffer that each load so far has read.
    pub loads: Vec<Value>,
    /// The function that statements go to.
    pub function: Function,
    pub constructs: BTreeSet<Construct>,
    /// How many more operations it may get.
    budget: usize,
    /// The stem of each name so far.
    stems: Vec<&'static str>,
}

#[derive(Clone, Default)]
pub(super) struct Function {
    pub lines: Vec<String>,
    /// The number of open blocks.
    pub depth: usize,
    /// What is in scope, oldest first.
    pub variables: Vec<Variable>,
    /// The parameters of a helper. `None` in the kernel itself.
    pub params: Option<Vec<Value>>,
}

#[derive(Clone)]
pub(super) struct Variable {
    pub value: Value,
    pub is_used: bool,
}

pub(super) struct Builder<'a, 'data> {
    pub u: &'a mut Unstructured<'data>,
    pub palette: &'a Palette,
    /// Tries to add one operation.
    add_operation: &'a dyn Fn(&mut Builder) -> Result<()>,
    pub draft: Draft,
    id: u64,
    avoid: &'a dyn Fn(&Construct) -> bool,
}

/// Gives up on the current operation unless `fits`.
pub(super) fn require(fits: bool) -> Result<()> {
    if fits {
        Ok(())
    } else {
        Err(Error::IncorrectFormat)
    }
}

impl<'a, 'data> Builder<'a, 'data> {
    pub(super) fn new(
        u: &'a mut Unstructured<'data>,
        palette: &'a Palette,
        add_operation: &'a dyn Fn(&mut Builder) -> Result<()>,
        id: u64,
        avoid: &'a dyn Fn(&Construct) -> bool,
    ) -> Self {
        Self {
            u,
            palette,
            add_operation,
            draft: Draft::default(),
            id,
            avoid,
        }
    }

    pub(super) fn kernel(mut self) -> Result<Draft> {
        let size = if self.chance(TINY)? {
            TINY_OPERATIONS
        } else {
            OPERATIONS
        };
        self.draft.budget = self.u.int_in_range(size)?;
        self.operations(self.draft.budget);
        self.store_unused(0)?;
        Ok(self.draft)
    }

    pub(super) fn probe(mut self, scalar: Scalar) -> Result<Draft> {
        let ty = Number::scalar(scalar).into();
        let (a, b) = (self.load(&ty)?, self.load(&ty)?);
        self.record(if scalar.is_float() { "fadd" } else { "add" }, &ty)?;
        self.define(&ty, format_args!("{a} + {b}"))?;
        self.store_unused(0)?;
        Ok(self.draft)
    }

    /// Adds `count` operations, or fewer if the budget runs out or little fits.
    pub(super) fn operations(&mut self, count: usize) {
        for _ in 0..count {
            let Some(budget) = self.draft.budget.checked_sub(1) else {
                return;
            };
            for _ in 0..ATTEMPTS_PER_OPERATION {
                let before = self.draft.clone();
                self.draft.budget = budget;
                match (self.add_operation)(self) {
                    Ok(()) => break,
                    Err(_) => self.draft = before,
                }
            }
        }
    }

    pub(super) fn chance(&mut self, (times, of): Rate) -> Result<bool> {
        self.u.ratio(times, of)
    }

    pub(super) fn pick<T: Clone>(&mut self, choices: &[T]) -> Result<T> {
        self.u.choose(choices).cloned()
    }

    pub(super) fn dialect(&self) -> &'static Dialect {
        Dialect::of(self.palette.language)
    }

    pub(super) fn construct(&self, operation: &str, ty: &Ty) -> Construct {
        Construct::new(operation, &ty.ir(self.palette.language))
    }

    /// Fails if `operation` on `ty` is to be avoided.
    pub(super) fn check(&self, operation: &str, ty: &Ty) -> Result<()> {
        require(!(self.avoid)(&self.construct(operation, ty)))
    }

    /// Notes that the kernel applies `operation` to `ty`, or fails if that is to be avoided.
    pub(super) fn record(&mut self, operation: &str, ty: &Ty) -> Result<()> {
        self.record_construct(self.construct(operation, ty))
    }

    pub(super) fn record_construct(&mut self, construct: Construct) -> Result<()> {
        require(!(self.avoid)(&construct))?;
        self.draft.constructs.insert(construct);
        Ok(())
    }

    pub(super) fn line(&mut self, text: impl Display) {
        let function = &mut self.draft.function;
        function
            .lines
            .push(format!("{}{text}", INDENT.repeat(function.depth)));
    }

    /// A name that is new within the kernel.
    pub(super) fn name(&mut self, stem: &'static str) -> String {
        let number = self
            .draft
            .stems
            .iter()
            .filter(|earlier| **earlier == stem)
            .count();
        self.draft.stems.push(stem);
        format!("{stem}{number}")
    }

    /// A name that is new within the translation unit.
    pub(super) fn global_name(&mut self, stem: &'static str) -> String {
        let name = self.name(stem);
        format!("k{}_{name}", self.id)
    }

    /// How source names `ty`. Defines the name if the language lacks it.
    pub(super) fn spell(&mut self, ty: &Ty) -> String {
        let language = self.palette.language;
        let number = match ty {
            Ty::Number(number) => number,
            Ty::Struct(definition) => return definition.name.clone(),
        };
        let element = number.scalar.spelling(language);
        match number.lanes {
            None => element.to_owned(),
            Some(lanes) if !matches!(language, Language::OpenCl | Language::OpenMp) => {
                format!("Vec<{element}, {lanes}>")
            }
            Some(lanes) if language == Language::OpenCl && number.is_standard() => {
                format!("{element}{lanes}")
            }
            Some(lanes) => {
                let name = format!("k{}_{}x{lanes}", self.id, number.scalar.short_name());
                let typedef =
                    format!("typedef {element} {name} __attribute__((ext_vector_type({lanes})));");
                if !self.draft.definitions.contains(&typedef) {
                    self.draft.definitions.push(typedef);
                }
                name
            }
        }
    }
}
