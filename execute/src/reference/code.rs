//! A function with its names resolved and its constants read, ready to run many times.

use std::cell::OnceCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ir::{Function, Inst, Name, Op, Operand, Type};

use super::attributes::ValueAttributes;
use super::bounds::TOLERANCE;
use super::constants::Constants;
use super::convergence::block_places;
use super::flags::Flags;
use super::metadata::{AliasMetadata, Nodes};
use super::operation::{Operation, loads_constant};
use crate::layout::Scalar;
use crate::stop::{NotModelled, not_modelled};
use crate::value::Elements;

/// Where an operand's value comes from.
#[derive(Debug)]
pub(super) enum Source {
    Slot(usize),
    Constant(Elements),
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
    pub(super) argument_attributes: Vec<ValueAttributes>,
    pub(super) attributes: ValueAttributes,
    pub(super) metadata: Rc<AliasMetadata>,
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
    pub(super) parameter_attributes: Vec<ValueAttributes>,
    pub(super) result_attributes: ValueAttributes,
    places: OnceCell<Option<Vec<Vec<u32>>>>,
}

struct Decoder<'a, 'm> {
    constants: Constants<'a, 'm>,
    nodes: &'a Nodes<'m>,
    /// The variables whose lifetime starts at a marker, and not at their `alloca`.
    marked: FxHashSet<&'m Name>,
    /// The fast-math flags that hold throughout the function.
    implied: Flags,
    slots: FxHashMap<&'m Name, usize>,
    blocks: FxHashMap<&'m Name, usize>,
}

impl<'m> Code<'m> {
    /// Where a block comes in the order in which the lanes of a wave go through the function.
    pub(super) fn place(&self, block: usize) -> Result<&[u32], NotModelled> {
        let places = self.places.get_or_init(|| {
            let successors = self.blocks.iter().map(|steps| match steps.last() {
                Some(Ok(terminator)) => terminator.blocks.clone(),
                _ => Vec::new(),
            });
            block_places(&successors.collect::<Vec<_>>())
        });
        match places {
            Some(places) => Ok(&places[block]),
            None => not_modelled("a collective beside a loop with two entries"),
        }
    }

    pub(super) fn new(
        function: &'m Function,
        constants: Constants<'_, 'm>,
        nodes: &Nodes<'m>,
        implied: Flags,
    ) -> Result<Self, NotModelled> {
        let params = function.params.iter().map(|param| &param.name);
        let names: Vec<&Name> = params
            .chain(function.insts().filter_map(|inst| inst.name.as_ref()))
            .collect();
        let decoder = Decoder {
            constants,
            nodes,
            marked: marked_variables(function)?,
            implied: implied | Flags::of_function(function, constants.module),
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
            places: OnceCell::new(),
            parameter_attributes: function
                .params
                .iter()
                .map(|param| ValueAttributes::of(&param.attributes))
                .collect::<Result<_, _>>()?,
            result_attributes: ValueAttributes::of(&function.flags)?,
        })
    }
}

/// The variables that an `llvm.lifetime.start` names, perhaps through casts.
fn marked_variables(function: &Function) -> Result<FxHashSet<&Name>, NotModelled> {
    let is_marker = |inst: &&Inst| {
        inst.callee()
            .is_some_and(|name| name.starts_with("llvm.lifetime.start"))
    };
    let markers: Vec<&Inst> = function.insts().filter(is_marker).collect();
    if markers.is_empty() {
        return Ok(FxHashSet::default());
    }
    let named = function
        .insts()
        .filter_map(|inst| Some((inst.name.as_ref()?, inst)));
    let definitions: FxHashMap<&Name, &Inst> = named.collect();
    let definition = |operand: &Operand| definitions.get(operand.value.local()?).copied();
    let variable = |marker: &Inst| {
        let chain =
            std::iter::successors(definition(marker.arguments().last()?), |inst| {
                match inst.op {
                    Op::Cast(_) | Op::Gep(_) => definition(inst.operands.first()?),
                    _ => None,
                }
            });
        let origin = chain.take(definitions.len()).last()?;
        matches!(origin.op, Op::Alloca(_)).then_some(origin.name.as_ref()?)
    };
    let variables: Option<_> = markers.into_iter().map(variable).collect();
    variables.ok_or_else(|| NotModelled::new("a lifetime marker on something that is no `alloca`"))
}

impl<'m> Decoder<'_, 'm> {
    fn step(&self, inst: &'m Inst) -> Result<Step<'m>, NotModelled> {
        let layout = self.constants.layout;
        let mut metadata = AliasMetadata::of(&inst.options, self.nodes)?;
        metadata.is_invariant |= loads_constant(inst, layout);
        let metadata = Rc::new(metadata);
        let mut operation = Operation::of(inst, self.constants.module, layout, &metadata)?;
        if let (Operation::Alloca { is_live, .. }, Some(name)) = (&mut operation, &inst.name) {
            *is_live = !self.marked.contains(name);
        }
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
        let mut attributes = ValueAttributes::of(
            inst.flags
                .iter()
                .filter(|word| Flags::of_word(word).is_none()),
        )?;
        for attachment in inst.options.iter().filter(|option| option.starts_with('!')) {
            attributes.add_metadata(attachment, self.nodes)?;
            if let Some(node) = attachment.strip_prefix("!fpmath ") {
                let ulps = self.nodes.operands(node).and_then(|operands| {
                    operands
                        .first()?
                        .strip_prefix("float ")?
                        .parse::<f64>()
                        .ok()
                });
                let is_root = inst.intrinsic() == Some("llvm.sqrt");
                let is_bounded = (is_root
                    || inst.keyword() == "fdiv"
                    || inst.intrinsic().is_none() && inst.callee().is_some())
                    && ulps.is_some_and(|ulps| ulps <= f64::from(TOLERANCE / 2));
                flags |= if is_bounded {
                    Flags::APPROXIMATE_DIVISION | Flags::APPROXIMATE_ROOT
                } else {
                    Flags::APPROXIMATE
                };
            }
        }
        if let Op::Call(call) = &inst.op
            && call.attributes.iter().any(|attribute| {
                attribute.starts_with('[') && !attribute.contains("convergencectrl")
            })
        {
            return not_modelled("an operand bundle");
        }
        let mut argument_attributes: Vec<_> = arguments
            .iter()
            .map(|operand| ValueAttributes::of(&operand.attributes))
            .collect::<Result<_, _>>()?;
        // A float without bounds is seldom poison, and no pass learns anything from a math function's `noundef`.
        let is_math = matches!(operation, Operation::Elementwise(_))
            && inst.callee().is_some()
            && inst.intrinsic().is_none()
            && matches!(inst.ty.scalar(), Type::Float(_));
        if is_math {
            argument_attributes
                .iter_mut()
                .chain([&mut attributes])
                .for_each(|promise| promise.is_defined = false);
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
            argument_attributes,
            attributes,
            metadata,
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
