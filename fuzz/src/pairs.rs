//! The choices that a program and its command make, and the run's record of which pairs of them were compiled.

use std::collections::BTreeMap;

use itertools::Itertools;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use warpsmith_corpus::{Choice, Dimension, Learned, Pairs};
use warpsmith_ir::{Construct, Function, Module, Name, Op, Operand, Target, Text, Value};

use crate::program::TestProgram;
use crate::setup::Setup;

/// The choices that meet in one instruction or variable.
pub(crate) type Situation = Vec<Choice>;

/// The pairs that have been compiled on each target, in this run or an earlier one.
pub(crate) struct PairCoverage(BTreeMap<Target, RwLock<Pairs>>);

impl PairCoverage {
    /// Goes on from the pairs of every earlier build, since a nightly run seldom meets one build twice.
    pub(crate) fn new(earlier: &[Learned]) -> Self {
        let of_target = |target| {
            let mut pairs = Pairs::default();
            let stored = earlier.iter().filter_map(|build| build.pairs.get(&target));
            stored.for_each(|stored| pairs.merge(stored));
            (target, RwLock::new(pairs))
        };
        Self(Target::ALL.iter().copied().map(of_target).collect())
    }

    /// Whether a program has a pair that has not been compiled.
    pub(crate) fn is_new(&self, setup: &Setup<'_>, program: &TestProgram) -> bool {
        let pairs = self.0[&setup.config.target].read();
        under_command(setup, program).any(|choices| pairs.missing(&choices) > 0)
    }

    /// Notes a program that has its verdict. Returns how many of its pairs are new.
    pub(crate) fn add(&self, setup: &Setup<'_>, program: &TestProgram) -> usize {
        let pairs = &self.0[&setup.config.target];
        let add = |choices: Situation| {
            let missing = pairs.read().missing(&choices);
            if missing > 0 {
                pairs.write().insert(&choices);
            }
            missing
        };
        under_command(setup, program).map(add).sum()
    }

    pub(crate) fn of(&self, target: Target) -> Pairs {
        self.0[&target].read().clone()
    }
}

/// A program's situations, each with the choices of the command.
fn under_command(setup: &Setup<'_>, program: &TestProgram) -> impl Iterator<Item = Situation> {
    let command = setup.choices();
    let situations = program.situations.iter();
    situations.map(move |own| [&own[..], &command].concat())
}

pub(crate) fn of_construct(construct: &Construct) -> Situation {
    let mut choices = vec![(Dimension::Operation, construct.operation.clone())];
    if !construct.element.is_empty() {
        choices.extend([
            (Dimension::Element, construct.rarest_element().into()),
            (Dimension::Shape, <&str>::from(construct.shape).into()),
        ]);
    }
    choices
}

/// The situations of a module's variables and instructions.
pub(crate) fn of_module(module: &Module) -> Vec<Situation> {
    let variables = module.globals.iter().map(|global| {
        let mut choices = of_construct(&global.construct());
        choices.push(address_space(global.space));
        choices
    });
    let instructions = module.definitions().flat_map(of_function);
    variables.chain(instructions).collect()
}

fn address_space(space: u32) -> Choice {
    (Dimension::AddressSpace, space.to_string().into())
}

/// An attribute, a flag or a kind of metadata, without its arguments.
fn attribute(text: &Text) -> Choice {
    let name = text.split([' ', '(', '=']).next().unwrap_or(text);
    (Dimension::Attribute, name.trim_matches('"').into())
}

fn of_function(function: &Function) -> Vec<Situation> {
    let convention = (
        Dimension::Convention,
        function.convention().unwrap_or("ccc").into(),
    );
    let mut common = function.attributes.iter().map(attribute).collect_vec();
    common.push(convention);
    let (mut situations, mut definitions) = (Vec::new(), FxHashMap::default());
    for (at, block) in function.blocks.iter().enumerate() {
        let control_flow = (Dimension::ControlFlow, control_flow(function, at).into());
        for inst in &block.insts {
            definitions.extend(inst.name.as_ref().map(|name| (name, (at, &inst.op))));
            if inst.operands.is_empty() && inst.is_terminator() {
                continue;
            }
            let mut choices = of_construct(&inst.construct());
            let spaces = inst.types().filter_map(|ty| ty.scalar().address_space());
            choices.extend(spaces.map(address_space));
            choices.extend(inst.flags.iter().chain(&inst.options).map(attribute));
            for operand in inst.arguments() {
                let origin = position(operand, at, &definitions);
                choices.push((Dimension::Position, origin.into()));
                let mut params = function.params.iter();
                let param = params.find(|param| Some(&param.name) == operand.value.local());
                let of_param = param.into_iter().flat_map(|param| &param.attributes);
                choices.extend(of_param.chain(&operand.attributes).map(attribute));
            }
            choices.extend(common.iter().chain([&control_flow]).cloned());
            choices.sort_unstable();
            choices.dedup();
            situations.push(choices);
        }
    }
    situations
}

/// What surrounds a block. Generated blocks are in the order of their source, so a jump backwards closes a loop.
fn control_flow(function: &Function, at: usize) -> &'static str {
    let (blocks, up_to_here) = (&function.blocks, &function.blocks[..=at]);
    let mut later_jumps = blocks[at..].iter().flat_map(|block| block.successors());
    if later_jumps.any(|label| up_to_here.iter().any(|block| block.label == *label)) {
        "loop"
    } else if at == 0 {
        "entry"
    } else if at + 1 == blocks.len() {
        "exit"
    } else {
        "branch"
    }
}

/// Where an operand in this block comes from, given the block and the operation of each earlier result.
fn position(
    operand: &Operand,
    block: usize,
    definitions: &FxHashMap<&Name, (usize, &Op)>,
) -> &'static str {
    match &operand.value {
        Value::Local(name) => match definitions.get(name) {
            None => "parameter",
            Some((other, _)) if *other != block => "other block",
            Some((_, Op::Load(_))) => "load",
            Some((_, Op::Phi)) => "phi",
            Some((_, Op::Alloca(_))) => "stack",
            Some(_) => "result",
        },
        Value::Global(_) => "symbol",
        Value::Literal(text) if text == "poison" => "poison",
        _ => "constant",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_s_situation_has_its_operands_its_function_and_its_loop() {
        let module = Module::parse(
            "define fastcc void @f(ptr addrspace(3) noalias %p, i1 %c) optsize {\n\
             entry:\n  br label %loop\n\
             loop:\n  store volatile <3 x half> poison, ptr addrspace(3) %p\n  br i1 %c, label %loop, label %exit\n\
             exit:\n  ret void\n}\n",
        );
        let situations = of_module(&module.unwrap());
        assert_eq!(
            situations[0].iter().map(|(_, value)| value).join(", "),
            "store addrspace(3), half, vector3, 3, parameter, poison, noalias, optsize, volatile, fastcc, loop"
        );
    }
}
