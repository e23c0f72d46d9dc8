//! A function with its names resolved and its constants read, ready to run many times.

use rustc_hash::FxHashMap;
use warpsmith_ir::{Function, Inst, Module, Name, Op, Operand};

use super::constants::Constants;
use super::flags::Flags;
use super::operation::Operation;
use super::promises::Promises;
use crate::allowed::Lanes;
use crate::layout::Scalar;
use crate::stop::{NotModelled, not_modelled};

/// Where an operand's value comes from.
#[derive(Debug)]
pub(super) enum Source {
    Slot(usize),
    Constant(Lanes),
}

/// One decoded instruction.
#[derive(Debug)]
pub(super) struct Step<'m> {
    pub(super) inst: &'m Inst,
    pub(super) operation: Operation<'m>,
    pub(super) flags: Flags,
    pub(super) operands: Vec<Source>,
    /// The scalar type of each operand and of the result, unless it is an aggregate.
    pub(super) types: Vec<Option<Scalar>>,
    pub(super) result_type: Option<Scalar>,
    /// What is promised about each argument of a call, and about the result.
    pub(super) argument_promises: Vec<Promises>,
    pub(super) promises: Promises,
    pub(super) slot: Option<usize>,
    pub(super) blocks: Vec<usize>,
}

/// A decoded function. The first slots are its parameters.
#[derive(Debug)]
pub(super) struct Code<'m> {
    pub(super) function: &'m Function,
    /// An instruction without a model matters only if a run reaches it.
    pub(super) blocks: Vec<Vec<Result<Step<'m>, NotModelled>>>,
    pub(super) slots: usize,
    pub(super) parameter_promises: Vec<Promises>,
    pub(super) result_promises: Promises,
}

struct Decoder<'m> {
    module: &'m Module,
    constants: Constants<'m>,
    /// The fast-math flags that hold throughout the function.
    implied: Flags,
    slots: FxHashMap<&'m Name, usize>,
    blocks: FxHashMap<&'m Name, usize>,
}

impl<'m> Code<'m> {
    pub(super) fn new(
        function: &'m Function,
        module: &'m Module,
        constants: Constants<'m>,
        implied: Flags,
    ) -> Result<Self, NotModelled> {
        let params = function.params.iter().map(|param| &param.name);
        let names: Vec<&Name> = params
            .chain(function.insts().filter_map(|inst| inst.name.as_ref()))
            .collect();
        let decoder = Decoder {
            module,
            constants,
            implied: implied | Flags::of_function(function, module),
            slots: names.iter().copied().zip(0..).collect(),
            blocks: function
                .blocks
                .iter()
                .map(|block| &block.label)
                .zip(0..)
                .collect(),
        };
        let steps = |insts: &'m [Inst]| {
            insts
                .iter()
                .filter(|inst| !inst.is_debug_record())
                .map(|inst| decoder.step(inst))
                .collect()
        };
        Ok(Self {
            function,
            blocks: function
                .blocks
                .iter()
                .map(|block| steps(&block.insts))
                .collect(),
            slots: names.len(),
            parameter_promises: function
                .params
                .iter()
                .map(|param| Promises::of(&param.attributes))
                .collect::<Result<_, _>>()?,
            result_promises: Promises::of(&function.flags)?,
        })
    }
}

impl<'m> Decoder<'m> {
    fn step(&self, inst: &'m Inst) -> Result<Step<'m>, NotModelled> {
        let layout = self.constants.layout;
        let operation = Operation::of(inst, self.module, layout)?;
        let arguments = if matches!(operation, Operation::Nothing) {
            &[]
        } else {
            inst.arguments()
        };
        let mut flags = self.implied
            | inst
                .flags
                .iter()
                .filter_map(|word| Flags::of_word(word))
                .collect();
        // `weak` lets a `cmpxchg` fail for no reason, where elsewhere it is a linkage.
        if inst.flags.iter().any(|word| word == "weak") {
            return not_modelled("`cmpxchg weak`");
        }
        let mut promises = Promises::of(
            inst.flags
                .iter()
                .filter(|word| Flags::of_word(word).is_none()),
        )?;
        for attachment in inst.options.iter().filter(|option| option.starts_with('!')) {
            promises.add_metadata(attachment, self.module)?;
            if attachment.starts_with("!fpmath") {
                flags |= Flags::APPROXIMATE;
            }
        }
        match &inst.op {
            // The floating-point environment of an atomic operation need not be the thread's.
            Op::AtomicRmw(..) => flags |= Flags::FLUSH,
            Op::Call(call)
                if call
                    .attributes
                    .iter()
                    .any(|attribute| attribute.starts_with('[')) =>
            {
                return not_modelled("an operand bundle");
            }
            _ => {}
        }
        let block = |label| {
            self.blocks
                .get(label)
                .copied()
                .ok_or_else(|| NotModelled::new("a block that does not exist"))
        };
        Ok(Step {
            inst,
            operation,
            flags,
            operands: arguments
                .iter()
                .map(|operand| self.source(operand))
                .collect::<Result<_, _>>()?,
            types: arguments
                .iter()
                .map(|operand| layout.scalar(&operand.ty).ok())
                .collect(),
            result_type: layout.scalar(&inst.ty).ok(),
            argument_promises: arguments
                .iter()
                .map(|operand| Promises::of(&operand.attributes))
                .collect::<Result<_, _>>()?,
            promises,
            slot: inst
                .name
                .as_ref()
                .and_then(|name| self.slots.get(name).copied()),
            blocks: inst.labels.iter().map(block).collect::<Result<_, _>>()?,
        })
    }

    fn source(&self, operand: &Operand) -> Result<Source, NotModelled> {
        match operand.value.local().and_then(|name| self.slots.get(name)) {
            Some(&slot) => Ok(Source::Slot(slot)),
            None => Ok(Source::Constant(
                self.constants.value(&operand.ty, &operand.value)?,
            )),
        }
    }
}
