//! Reads a SPIR-V module: its types, constants, variables and functions.

use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{AddressingModel, BuiltIn, Decoration, LinkageType, MemoryModel, Op, Word};
use rustc_hash::FxHashMap;
use warpsmith_ir::{Float, Type};

use super::accesses::{on_stack, pointee, target, variable};
use super::annotations;
use super::scope::Definitions;
use super::values::{Locals, Value, invalid, literal};
use crate::interface::Binding;
use crate::layout::DEEPEST_TYPE;
use crate::memory::{Address, Memory};
use crate::position::{Coordinate, Position};
use crate::stop::{NotModelled, not_modelled};
use crate::value::UNKNOWN;

/// How many types one type may be made of. Each of a chain of structs may hold the one before it twice.
const LARGEST_TYPE: usize = 1 << 12;

/// A module that is ready to run.
#[derive(Debug)]
pub(crate) struct Module {
    pub(crate) binary: Vec<u8>,
    pub(super) definitions: Definitions,
    pub(super) functions: FxHashMap<Word, dr::Function>,
    /// Kernels, and exported functions and variables, by name.
    pub(super) symbols: FxHashMap<String, Word>,
    /// Memory as it is before any run.
    pub(crate) memory: Memory,
    /// The variables through which a work-item reads its position, each with the type of its pointer.
    built_ins: Vec<(Word, Type, Coordinate)>,
    /// The variables that stand for a shader's buffers, each with the type of its pointer.
    pub(super) resources: Vec<(Word, Type, Binding)>,
    /// For each type, how many types it is made of and how deep they nest.
    extents: FxHashMap<Word, (usize, usize)>,
}

impl Module {
    pub(crate) fn parse(binary: &[u8]) -> Result<Self, NotModelled> {
        let parsed = dr::load_bytes(binary)
            .map_err(|_| NotModelled::new("output that does not read as binary SPIR-V"))?;
        let pointer_bits = match parsed
            .memory_model
            .as_ref()
            .map(|model| &model.operands[..])
        {
            Some(
                [
                    Operand::AddressingModel(AddressingModel::Physical64),
                    Operand::MemoryModel(MemoryModel::OpenCL),
                ],
            ) => 64,
            Some(
                [
                    Operand::AddressingModel(AddressingModel::Physical32),
                    Operand::MemoryModel(MemoryModel::OpenCL),
                ],
            ) => 32,
            Some([Operand::AddressingModel(AddressingModel::Logical), _]) => 64,
            _ => return not_modelled("this memory model of SPIR-V"),
        };
        annotations::check(&parsed)?;
        let import = |name: &str| {
            let is_named = |import: &&Instruction| {
                import.operands == [Operand::LiteralString(name.to_owned())]
            };
            parsed.ext_inst_imports.iter().find(is_named)?.result_id
        };
        let mut module = Self {
            binary: binary.to_vec(),
            definitions: Definitions::new(
                pointer_bits,
                import("OpenCL.std"),
                import("GLSL.std.450"),
            ),
            functions: FxHashMap::default(),
            symbols: FxHashMap::default(),
            memory: Memory::new(pointer_bits),
            built_ins: Vec::new(),
            resources: Vec::new(),
            extents: FxHashMap::default(),
        };
        for instruction in parsed.annotations.iter().chain(&parsed.entry_points) {
            if let [
                Operand::IdRef(id),
                Operand::Decoration(Decoration::LinkageAttributes),
                Operand::LiteralString(name),
                ..,
            ]
            | [
                Operand::ExecutionModel(_),
                Operand::IdRef(id),
                Operand::LiteralString(name),
                ..,
            ] = &instruction.operands[..]
            {
                module.symbols.insert(name.clone(), *id);
            }
            if let [
                Operand::IdRef(id),
                Operand::Decoration(decoration),
                rest @ ..,
            ] = &instruction.operands[..]
            {
                module
                    .definitions
                    .decorations
                    .entry((*id, *decoration))
                    .or_default()
                    .extend_from_slice(rest);
            }
        }
        for instruction in &parsed.types_global_values {
            match (instruction.result_id, instruction.result_type) {
                (Some(id), None) => {
                    let ty = module
                        .define_type(id, instruction)
                        .and_then(|ty| module.laid_out(id, ty, &parsed.annotations));
                    module.definitions.types.insert(id, ty);
                }
                (Some(id), Some(_)) => {
                    let value = module.define_value(id, instruction);
                    module.definitions.constants.insert(id, value);
                }
                _ => {}
            }
        }
        module.functions = parsed
            .functions
            .into_iter()
            .filter_map(|function| Some((function.def_id()?, function)))
            .collect();
        Ok(module)
    }

    pub(crate) fn address_of(&self, name: &str) -> Result<Address, NotModelled> {
        match self.symbols.get(name) {
            Some(id) => target(self.definitions.scope().value(&Operand::IdRef(*id))?),
            None => not_modelled("a variable that the output lacks"),
        }
    }

    /// Makes one work-item's copies of the built-in variables, and returns the pointers to them.
    pub(super) fn built_ins_at(
        &self,
        position: Position,
        memory: &mut Memory,
    ) -> Result<Locals, NotModelled> {
        let layout = &self.definitions.layout;
        let copy = |(id, pointer, coordinate): &(Word, Type, Coordinate)| {
            let ty = pointee(pointer)?;
            let words = (0..layout.count(ty)?)
                .map(|dimension| position.read(*coordinate, dimension).into());
            let value = Value::new(ty.clone(), words.collect(), layout)?;
            Ok((*id, on_stack(pointer, Some(&value), memory, layout)?))
        };
        self.built_ins.iter().map(copy).collect()
    }

    fn is_imported(&self, id: Word) -> bool {
        let linkage = self
            .definitions
            .decoration(Some(id), Decoration::LinkageAttributes);
        linkage.is_some_and(|operands| operands.contains(&LinkageType::Import.into()))
    }

    fn define_type(&mut self, id: Word, instruction: &Instruction) -> Result<Type, NotModelled> {
        let parts = instruction
            .operands
            .iter()
            .filter_map(|operand| self.extents.get(&operand.id_ref_any()?));
        let (size, depth) = parts.fold((1, 1), |(size, depth), part| {
            (size + part.0, depth.max(1 + part.1))
        });
        if size > LARGEST_TYPE || depth > DEEPEST_TYPE {
            return not_modelled("a type that nests this many others");
        }
        self.extents.insert(id, (size, depth));
        let ty = |operand: &Operand| self.definitions.ty(operand.id_ref_any()).cloned();
        Ok(
            match (instruction.class.opcode, &instruction.operands[..]) {
                (Op::TypeVoid, _) => Type::Void,
                (Op::TypeBool, _) => Type::BOOL,
                (Op::TypeInt, [Operand::LiteralBit32(bits @ (8 | 16 | 32 | 64)), _]) => {
                    Type::Int(*bits)
                }
                (Op::TypeFloat, [Operand::LiteralBit32(16)]) => Type::Float(Float::Half),
                (Op::TypeFloat, [Operand::LiteralBit32(32)]) => Type::Float(Float::Float),
                (Op::TypeFloat, [Operand::LiteralBit32(64)]) => Type::Float(Float::Double),
                (Op::TypeVector, [element, Operand::LiteralBit32(elements @ 2..)]) => {
                    ty(element)?.vector(*elements)
                }
                (Op::TypeArray, [element, length]) => Type::Array(
                    self.definitions.scope().value(length)?.scalar()? as u64,
                    ty(element)?.into(),
                ),
                (Op::TypeRuntimeArray, [element]) => Type::Array(0, ty(element)?.into()),
                (Op::TypeStruct, members) => Type::Struct {
                    fields: members.iter().map(ty).collect::<Result<_, _>>()?,
                    packed: self
                        .definitions
                        .decoration(Some(id), Decoration::CPacked)
                        .is_some(),
                },
                (Op::TypePointer, [Operand::StorageClass(class), pointee]) => {
                    Type::TypedPtr(ty(pointee)?.into(), *class as u32)
                }
                _ => return not_modelled(format!("this Op{}", instruction.class.opname)),
            },
        )
    }

    /// A type, unless its decorations place its members where the interpreter does not.
    fn laid_out(
        &self,
        id: Word,
        ty: Type,
        annotations: &[Instruction],
    ) -> Result<Type, NotModelled> {
        let layout = &self.definitions.layout;
        for annotation in annotations
            .iter()
            .filter(|own| own.operands.first() == Some(&Operand::IdRef(id)))
        {
            let (stated, usual) = match (&annotation.operands[1..], &ty) {
                (
                    [Operand::Decoration(Decoration::ArrayStride), stride],
                    Type::Array(_, element),
                ) => (stride, layout.size(element)?),
                (
                    [
                        Operand::LiteralBit32(member),
                        Operand::Decoration(Decoration::Offset),
                        offset,
                    ],
                    _,
                ) => (offset, layout.offset_of(&ty, *member as usize)?),
                _ => continue,
            };
            if literal(stated)? != usual as u128 {
                return not_modelled("this layout of a shader's buffer");
            }
        }
        Ok(ty)
    }

    fn binding(&self, id: Word) -> Option<Binding> {
        let number = |decoration| {
            self.definitions
                .decoration(Some(id), decoration)?
                .first()
                .and_then(|number| literal(number).ok())
        };
        Some(Binding {
            set: number(Decoration::DescriptorSet)? as u32,
            number: number(Decoration::Binding)? as u32,
        })
    }

    fn define_value(&mut self, id: Word, instruction: &Instruction) -> Result<Value, NotModelled> {
        let (ty, layout) = (
            self.definitions.ty(instruction.result_type)?.clone(),
            &self.definitions.layout,
        );
        let splat = |word| Value::new(ty.clone(), vec![word; layout.count(&ty)?], layout);
        match (instruction.class.opcode, &instruction.operands[..]) {
            (Op::ConstantTrue, _) => splat(1),
            (Op::ConstantFalse | Op::ConstantNull, _) => splat(0),
            (Op::Undef, _) => splat(UNKNOWN),
            (Op::Constant, [value]) if ty.lanes().is_none() => splat(literal(value)?),
            (Op::Variable, _) if let Some(binding) = self.binding(id) => {
                self.resources.push((id, ty, binding));
                not_modelled("a buffer that the IR does not bind")
            }
            (Op::Variable, [_, initialiser @ ..]) => {
                let first = match (
                    initialiser.first(),
                    self.definitions.decoration(Some(id), Decoration::BuiltIn),
                ) {
                    (Some(initialiser), _) => {
                        Some(self.definitions.scope().value(initialiser)?.clone())
                    }
                    (None, Some([Operand::BuiltIn(built_in)])) => {
                        self.built_ins.push((id, ty, coordinate(*built_in)?));
                        return not_modelled("a built-in variable in a constant");
                    }
                    (None, _) if self.is_imported(id) => {
                        return not_modelled("a variable that another module defines");
                    }
                    (None, _) => None,
                };
                variable(&ty, first.as_ref(), &mut self.memory, layout)
            }
            (
                Op::SpecConstantOp,
                [Operand::LiteralSpecConstantOpInteger(opcode), operands @ ..],
            ) => self.definitions.scope().compute(&Instruction::new(
                *opcode,
                instruction.result_type,
                Some(id),
                operands.to_vec(),
            )),
            (Op::ConstantComposite | Op::SpecConstantComposite, _) => {
                self.definitions.scope().compute(instruction)
            }
            _ => Err(invalid(instruction)),
        }
    }
}

fn coordinate(built_in: BuiltIn) -> Result<Coordinate, NotModelled> {
    Ok(match built_in {
        BuiltIn::LocalInvocationId => Coordinate::Thread,
        BuiltIn::LocalInvocationIndex => Coordinate::FlatThread,
        BuiltIn::WorkgroupId => Coordinate::Block,
        BuiltIn::WorkgroupSize => Coordinate::BlockSize,
        BuiltIn::NumWorkgroups => Coordinate::BlockCount,
        BuiltIn::GlobalInvocationId => Coordinate::GlobalThread,
        BuiltIn::GlobalSize => Coordinate::GlobalSize,
        BuiltIn::GlobalOffset => Coordinate::GlobalOffset,
        other => return not_modelled(format!("the built-in {other:?}")),
    })
}
