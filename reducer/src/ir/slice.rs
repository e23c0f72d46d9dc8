//! Lifts an instruction, with some of what feeds it, into a function of its own.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_ir::{Block, Function, Inst, Module, Name, Op, Param, Type, Value};

/// Whether an instruction means the same in a straight line of code anywhere.
pub(super) fn can_stand_alone(inst: &Inst) -> bool {
    let has_plain_operands = inst
        .operands
        .iter()
        .all(|operand| operand.ty.is_passable() || operand.value.local().is_none());
    let is_marker =
        inst.calls("llvm.dbg.") || inst.calls("llvm.lifetime.") || inst.calls("llvm.va_start");
    !inst.is_terminator()
        && !matches!(inst.op, Op::Phi | Op::Opaque(_))
        && has_plain_operands
        && !is_marker
}

pub(super) struct Slicer<'a> {
    insts: Vec<&'a Inst>,
    positions: FxHashMap<&'a Name, usize>,
}

impl<'a> Slicer<'a> {
    pub(super) fn new(function: &'a Function) -> Self {
        let insts: Vec<&Inst> = function
            .insts()
            .filter(|inst| can_stand_alone(inst))
            .collect();
        let positions = insts
            .iter()
            .zip(0..)
            .filter_map(|(inst, at)| Some((inst.name.as_ref()?, at)))
            .collect();
        Self { insts, positions }
    }

    pub(super) fn insts(&self) -> &[&'a Inst] {
        &self.insts
    }

    /// The positions of the instructions that compute the operands of the one at `at`.
    pub(super) fn inputs(&self, at: usize) -> impl Iterator<Item = usize> {
        self.insts[at]
            .operands
            .iter()
            .filter_map(|operand| self.positions.get(operand.value.local()?).copied())
    }

    /// A function that does the instruction at `root` and its inputs `depth` deep, takes whatever else they
    /// need as parameters, and returns the result.
    pub(super) fn slice(&self, root: usize, depth: u32) -> Function {
        let mut order = Vec::new();
        self.visit(root, depth, &mut order);
        let mut insts: Vec<Inst> = order.iter().map(|&at| self.insts[at].clone()).collect();
        // An input may have been cut off on one path and reached on a shorter one later.
        let mut defined: FxHashSet<Name> = FxHashSet::default();
        let mut function = Function::new("f".into(), self.insts[root].ty.clone());
        for inst in &mut insts {
            for operand in &mut inst.operands {
                if operand
                    .value
                    .local()
                    .is_some_and(|name| !defined.contains(name))
                {
                    let name: Name = format!("in.{}", function.params.len()).into();
                    function
                        .params
                        .push(Param::new(operand.ty.clone(), name.clone()));
                    operand.value = Value::Local(name);
                }
            }
            defined.extend(inst.name.clone());
        }
        if !function.ret.is_passable() {
            function.ret = Type::Void;
        }
        insts.push(Inst::ret(
            self.insts[root]
                .result()
                .filter(|result| result.ty.is_passable()),
        ));
        if insts.iter().any(super::passes::is_constrained) {
            function.attributes.push("strictfp".into());
        }
        function.blocks.push(Block {
            label: Name::default(),
            insts,
        });
        function
    }

    fn visit(&self, at: usize, depth: u32, order: &mut Vec<usize>) {
        if !order.contains(&at) {
            self.inputs(at)
                .filter(|_| depth > 0)
                .for_each(|input| self.visit(input, depth - 1, order));
            order.push(at);
        }
    }
}

/// The module with `functions` as its only definitions, and just what they refer to.
pub(super) fn only(module: &Module, functions: impl IntoIterator<Item = Function>) -> Module {
    let functions: Vec<_> = functions.into_iter().map(Arc::new).collect();
    let wanted: FxHashSet<Name> = functions
        .iter()
        .map(|function| function.name.clone())
        .collect();
    let others = module
        .functions
        .iter()
        .filter(|function| !wanted.contains(&function.name));
    let others = others.map(|other| {
        if other.is_defined() {
            Arc::new(other.declaration())
        } else {
            Arc::clone(other)
        }
    });
    let mut result = Module {
        triple: module.triple.clone(),
        header: module.header.clone(),
        types: module.types.clone(),
        globals: module.globals.clone(),
        functions: others.chain(functions).collect(),
        entities: module.entities.clone(),
    };
    result.keep_only(|name| wanted.contains(name));
    result
}
