//! One work-item of SPIR-V: its control flow, its calls, and the instructions that use memory.

use itertools::Itertools;
use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{Decoration, FunctionParameterAttribute, Op, OpenclStd100Op as ExtendedOp};
use warpsmith_ir::Type;

use super::accesses::{self, load, pointee, store, target};
use super::elementwise::{Element, Elements};
use super::module::Module;
use super::opencl;
use super::scope::Scope;
use super::show::{show, words};
use super::values::{Locals, Value, invalid, literal};
use crate::budget::Budget;
use crate::isa::device::{DEEPEST_CALL, Device};
use crate::memory::Memory;
use crate::position::Position;
use crate::schedule::{Machine, Yield};
use crate::stop::{NotModelled, Stop, not_modelled};

/// A copy of this many bytes counts as one step.
const BYTES_PER_STEP: u64 = 16;

/// One call that has not returned.
struct Call<'m> {
    module: &'m Module,
    function: &'m Function,
    block: &'m Block,
    /// The instruction that runs next.
    next: usize,
    locals: Locals,
    /// How many local variables the callers have.
    outer_variables: usize,
}

/// One work-item on its way through a module.
pub(super) struct Thread<'m> {
    module: &'m Module,
    position: Position,
    /// The pointers to its own copies of the built-in variables, and to a shader's buffers.
    variables: Locals,
    /// The innermost call comes last.
    calls: Vec<Call<'m>>,
    pub(super) result: Option<Value>,
}

impl<'m> Thread<'m> {
    /// A work-item that is about to run a function.
    pub(super) fn new(
        module: &'m Module,
        position: Position,
        function: &'m Function,
        arguments: Vec<Value>,
        resources: Locals,
        device: &mut Device,
    ) -> Result<Self, Stop> {
        let mut variables = module.built_ins_at(position, &mut device.memory)?;
        variables.extend(resources);
        let mut thread = Self {
            module,
            position,
            variables,
            calls: Vec::new(),
            result: None,
        };
        thread.enter(function, arguments, device)?;
        Ok(thread)
    }

    fn enter(
        &mut self,
        function: &'m Function,
        arguments: Vec<Value>,
        device: &mut Device,
    ) -> Result<(), Stop> {
        let definitions = &self.module.definitions;
        let Some(block) = function.blocks.first() else {
            let mut symbols = self.module.symbols.iter();
            let name = symbols
                .find(|(_, id)| Some(**id) == function.def_id())
                .map_or("", |(name, _)| name);
            return not_modelled(format!("a call of `{name}`, a function without a body,"));
        };
        if self.calls.len() > DEEPEST_CALL || arguments.len() != function.parameters.len() {
            return not_modelled("this call in SPIR-V");
        }
        let mut call = Call {
            module: self.module,
            function,
            block,
            next: 0,
            locals: self.variables.clone(),
            outer_variables: device.memory.stack_height(),
        };
        let by_value = Operand::FunctionParameterAttribute(FunctionParameterAttribute::ByVal);
        for (parameter, mut argument) in function.parameters.iter().zip(arguments) {
            let attributes = definitions.decoration(parameter.result_id, Decoration::FuncParamAttr);
            if attributes.is_some_and(|all| all.contains(&by_value)) {
                let content = load(&argument, &device.memory, &definitions.layout)?;
                argument = accesses::on_stack(
                    &argument.ty,
                    Some(&content),
                    &mut device.memory,
                    &definitions.layout,
                )?;
            }
            call.define(parameter, argument, device)?;
        }
        self.calls.push(call);
        Ok(())
    }

    fn leave(&mut self, value: Option<Value>, device: &mut Device) -> Result<(), Stop> {
        let Some(call) = self.calls.pop() else {
            return Ok(());
        };
        device.memory.pop_to(call.outer_variables);
        let declared = call.function.def.as_ref().and_then(|def| def.result_type);
        let declared = self.module.definitions.ty(declared)?;
        match (self.calls.last_mut(), value) {
            (_, Some(value)) if value.ty != *declared => {
                not_modelled("SPIR-V whose types do not match")
            }
            (Some(caller), Some(value)) => {
                let site = &caller.block.instructions[caller.next - 1];
                Ok(caller.define(site, value, device)?)
            }
            (_, value) => {
                self.result = value;
                Ok(())
            }
        }
    }
}

impl Machine for Thread<'_> {
    type Shared = Device;

    fn start_block(device: &mut Device) {
        device.memory.start_block();
    }

    fn step(
        &mut self,
        device: &mut Device,
        budget: &mut Budget<'_>,
    ) -> Result<Option<Yield>, Stop> {
        budget.spend(1)?;
        device.enter(self.position);
        let Some(call) = self.calls.last_mut() else {
            return Ok(Some(Yield::Done));
        };
        let Some(instruction) = call.block.instructions.get(call.next) else {
            return not_modelled("a block without a terminator");
        };
        call.next += 1;
        let scope = call.scope();
        let outcome = execute(instruction, scope, &mut device.memory, budget);
        if !matches!(outcome, Ok(Some(_))) && instruction.class.opcode != Op::Phi {
            device.note(|| show(instruction, scope));
        }
        match (
            instruction.class.opcode,
            &instruction.operands[..],
            outcome?,
        ) {
            (_, _, Some(value)) => call.define(instruction, value, device)?,
            (Op::Return, ..) => self.leave(None, device)?,
            (Op::ReturnValue, [value], _) => {
                let value = scope.value(value)?.clone();
                self.leave(Some(value), device)?;
            }
            (Op::Branch | Op::BranchConditional | Op::Switch, ..) => {
                let label = successor(instruction, scope)?;
                call.jump(label, device)?;
            }
            (Op::FunctionCall, [callee, arguments @ ..], _) => {
                let function = callee
                    .id_ref_any()
                    .and_then(|id| self.module.functions.get(&id));
                let arguments = scope.values(arguments)?.into_iter().cloned().collect();
                self.enter(
                    function.ok_or_else(|| invalid(instruction))?,
                    arguments,
                    device,
                )?;
            }
            (Op::ControlBarrier, ..) => return Ok(Some(Yield::Barrier)),
            _ => {}
        }
        Ok(None)
    }
}

impl Call<'_> {
    fn scope(&self) -> Scope<'_> {
        Scope {
            definitions: &self.module.definitions,
            locals: Some(&self.locals),
        }
    }

    fn define(
        &mut self,
        instruction: &Instruction,
        mut value: Value,
        device: &mut Device,
    ) -> Result<(), NotModelled> {
        let definitions = &self.module.definitions;
        if *definitions.ty(instruction.result_type)? != value.ty {
            return Err(invalid(instruction));
        }
        if let Ok(scalar) = definitions.layout.scalar(&value.ty) {
            for word in &mut value.words {
                *word = device.record.define(*word, scalar.bits());
            }
        }
        device.note(|| format!("{}  ; {}", show(instruction, self.scope()), words(&value)));
        self.locals
            .insert(instruction.result_id.unwrap_or_default(), value);
        Ok(())
    }

    fn jump(&mut self, label: &Operand, device: &mut Device) -> Result<(), NotModelled> {
        let mut blocks = self.function.blocks.iter();
        let Some(block) = blocks.find(|block| block.label_id() == label.id_ref_any()) else {
            return not_modelled("a block that does not exist");
        };
        // Phis read the values that the previous block left, so none is set before all are read.
        let mut phis = Vec::new();
        for phi in block
            .instructions
            .iter()
            .filter(|instruction| instruction.class.opcode == Op::Phi)
        {
            let mut edges = phi.operands.iter().tuples();
            let edge = edges.find(|(_, from)| from.id_ref_any() == self.block.label_id());
            let (incoming, _) = edge.ok_or_else(|| invalid(phi))?;
            phis.push((phi, self.scope().value(incoming)?.clone()));
        }
        (self.block, self.next) = (block, 0);
        phis.into_iter()
            .try_for_each(|(phi, value)| self.define(phi, value, device))
    }
}

/// The label that a branch goes to.
fn successor<'i>(
    instruction: &'i Instruction,
    scope: Scope<'_>,
) -> Result<&'i Operand, NotModelled> {
    match (instruction.class.opcode, &instruction.operands[..]) {
        (Op::Branch, [label]) => Ok(label),
        (Op::BranchConditional, [condition, yes, no, ..]) => {
            Ok(if scope.value(condition)?.scalar()? == 0 {
                no
            } else {
                yes
            })
        }
        (Op::Switch, [selector, default, cases @ ..]) => {
            let selector = scope.value(selector)?;
            for (case, label) in cases.iter().tuples() {
                let case = Value::new(
                    selector.ty.clone(),
                    vec![literal(case)?],
                    &scope.definitions.layout,
                )?;
                if case.words == selector.words {
                    return Ok(label);
                }
            }
            Ok(default)
        }
        _ => Err(invalid(instruction)),
    }
}

/// Does all of an instruction that is not control flow, and returns the instruction's value.
fn execute(
    instruction: &Instruction,
    scope: Scope<'_>,
    memory: &mut Memory,
    budget: &mut Budget<'_>,
) -> Result<Option<Value>, Stop> {
    let (layout, opcode) = (&scope.definitions.layout, instruction.class.opcode);
    let result_type = || scope.definitions.ty(instruction.result_type);
    if let Some((op @ (ExtendedOp::frexp | ExtendedOp::modf), [value, pointer])) =
        scope.extended(instruction)
    {
        let (value, pointer) = (scope.value(value)?, scope.value(pointer)?);
        let part = |ty: &Type, apply: fn(ExtendedOp, Element<'_>) -> Option<u128>| {
            let words = Elements::new(ty, &[value], layout)?.map(|element| apply(op, element));
            Value::new(
                ty.clone(),
                words.ok_or_else(|| invalid(instruction))?,
                layout,
            )
        };
        store(
            pointer,
            &part(pointee(&pointer.ty)?, opencl::stored)?,
            memory,
            layout,
        )?;
        return Ok(Some(part(result_type()?, opencl::apply)?));
    }
    match scope.extended(instruction) {
        Some((ExtendedOp::vloadn, [index, pointer, _])) => {
            let vector = accesses::vector_at(
                result_type()?,
                scope.value(pointer)?,
                scope.value(index)?,
                layout,
            )?;
            return Ok(Some(load(&vector, memory, layout)?));
        }
        Some((ExtendedOp::vstoren, [data, index, pointer])) => {
            let data = scope.value(data)?;
            let vector =
                accesses::vector_at(&data.ty, scope.value(pointer)?, scope.value(index)?, layout)?;
            return store(&vector, data, memory, layout).map(|()| None);
        }
        _ => {}
    }
    let aligned = |pointer, operands: &[Operand]| {
        let pointer = scope.value(pointer)?;
        match operands {
            [
                Operand::MemoryAccess(_),
                Operand::LiteralBit32(alignment),
                ..,
            ] if !pointer.scalar()?.is_multiple_of((*alignment).into()) => {
                Err(Stop::Fault("a misaligned address"))
            }
            _ => Ok(pointer),
        }
    };
    Ok(match (opcode, &instruction.operands[..]) {
        (Op::Nop | Op::Line | Op::NoLine | Op::LoopMerge | Op::SelectionMerge | Op::Phi, _) => None,
        (Op::LifetimeStart | Op::LifetimeStop | Op::ControlBarrier | Op::MemoryBarrier, _) => None,
        (Op::Branch | Op::BranchConditional | Op::Switch, _) => None,
        (Op::FunctionCall | Op::Return | Op::ReturnValue, _) => None,
        (Op::Unreachable, _) => return Err(Stop::Fault("OpUnreachable")),
        (Op::Variable, [_, initialiser @ ..]) => {
            let first = scope.values(initialiser)?.pop();
            Some(accesses::on_stack(result_type()?, first, memory, layout)?)
        }
        (Op::Load, [pointer, rest @ ..]) => Some(load(aligned(pointer, rest)?, memory, layout)?),
        (Op::Store, [pointer, value, rest @ ..]) => {
            store(aligned(pointer, rest)?, scope.value(value)?, memory, layout)?;
            None
        }
        (Op::CopyMemorySized, [to, from, size, ..]) => {
            let size = scope.value(size)?.scalar()? as u64;
            budget.spend(size / BYTES_PER_STEP)?;
            if size > 0 {
                let mut bytes = vec![0; size as usize];
                memory.read_bytes(target(scope.value(from)?)?, &mut bytes)?;
                memory.write_bytes(target(scope.value(to)?)?, &bytes)?;
            }
            None
        }
        (_, [pointer, Operand::IdScope(_), _, operands @ ..]) => {
            let pointer = scope.value(pointer)?;
            let old = load(pointer, memory, layout)?;
            let new = accesses::update(opcode, &old, &scope.values(operands)?);
            let new = Value::new(
                old.ty.clone(),
                vec![new.ok_or_else(|| invalid(instruction))?],
                layout,
            )?;
            if opcode != Op::AtomicLoad {
                store(pointer, &new, memory, layout)?;
            }
            instruction.result_id.map(|_| old)
        }
        _ => Some(scope.compute(instruction)?),
    })
}
