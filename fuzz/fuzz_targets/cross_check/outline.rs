//! What both models know about a module, in one form.

use std::collections::BTreeMap;
use std::fmt::Debug;

use llvm_ir::types::{FPType, Typed};
use warpsmith_ir::{Float, Module, Type};

/// A module's definitions, by name.
pub(crate) type Outline = BTreeMap<String, Function>;

#[derive(Debug, PartialEq)]
pub(crate) struct Function {
    result: Type,
    params: Vec<Type>,
    is_variadic: bool,
    blocks: Vec<Vec<Instruction>>,
}

#[derive(Debug, PartialEq)]
struct Instruction {
    opcode: String,
    result: Option<Type>,
}

impl Instruction {
    fn new(opcode: String, result: Type) -> Self {
        // `llvm-ir` does not ask LLVM for the types of these two, but takes them all for a plain `ptr`.
        let is_known = !matches!(opcode.as_str(), "alloca" | "getelementptr");
        Self {
            opcode,
            result: is_known.then_some(result),
        }
    }
}

pub(crate) fn of_ours(module: &Module) -> Outline {
    let instruction =
        |inst: &warpsmith_ir::Inst| Instruction::new(inst.keyword().to_owned(), inst.ty.clone());
    // LLVM turns these calls into records, which are not instructions.
    let is_kept = |inst: &&warpsmith_ir::Inst| inst.intrinsic() != Some("llvm.dbg.value");
    let functions = module.definitions().map(|function| {
        let outline = Function {
            result: function.ret.clone(),
            params: function
                .params
                .iter()
                .map(|param| param.ty.clone())
                .collect(),
            is_variadic: function.variadic,
            blocks: function
                .blocks
                .iter()
                .map(|block| {
                    block
                        .insts
                        .iter()
                        .filter(is_kept)
                        .map(instruction)
                        .collect()
                })
                .collect(),
        };
        (function.name.to_string(), outline)
    });
    functions.collect()
}

pub(crate) fn of_theirs(module: &llvm_ir::Module) -> Outline {
    let block = |block: &llvm_ir::BasicBlock| {
        let body = block.instrs.iter().map(|inst| instruction(inst, module));
        body.chain([instruction(&block.term, module)]).collect()
    };
    let functions = module.functions.iter().map(|function| {
        let outline = Function {
            result: convert(&function.return_type),
            params: function
                .parameters
                .iter()
                .map(|param| convert(&param.ty))
                .collect(),
            is_variadic: function.is_var_arg,
            blocks: function.basic_blocks.iter().map(block).collect(),
        };
        (function.name.clone(), outline)
    });
    functions.collect()
}

fn instruction(inst: &(impl Typed + Debug), module: &llvm_ir::Module) -> Instruction {
    // `llvm-ir` has no names for opcodes, but its variants are spelled like them.
    let opcode = match format!("{inst:?}").split('(').next().unwrap_or_default() {
        "CondBr" => "br".to_owned(),
        "VAArg" => "va_arg".to_owned(),
        variant => variant.to_lowercase(),
    };
    Instruction::new(opcode, convert(&inst.get_type(&module.types)))
}

fn convert(ty: &llvm_ir::Type) -> Type {
    use llvm_ir::Type as Theirs;
    match ty {
        Theirs::VoidType => Type::Void,
        Theirs::IntegerType { bits } => Type::Int(*bits),
        Theirs::FPType(FPType::Half) => Type::Float(Float::Half),
        Theirs::FPType(FPType::BFloat) => Type::Float(Float::Bfloat),
        Theirs::FPType(FPType::Single) => Type::Float(Float::Float),
        Theirs::FPType(FPType::Double) => Type::Float(Float::Double),
        Theirs::FPType(FPType::FP128) => Type::Float(Float::Fp128),
        Theirs::PointerType { addr_space } => Type::Ptr(*addr_space),
        Theirs::VectorType {
            element_type,
            num_elements,
            scalable: false,
        } => convert(element_type).vector(*num_elements as u32),
        Theirs::ArrayType {
            element_type,
            num_elements,
        } => Type::Array(*num_elements as u64, convert(element_type).into()),
        Theirs::StructType {
            element_types,
            is_packed,
        } => Type::Struct {
            fields: element_types.iter().map(|ty| convert(ty)).collect(),
            packed: *is_packed,
        },
        Theirs::NamedStructType { name } => Type::Named(name.as_str().into()),
        other => Type::Other(other.to_string().into()),
    }
}
