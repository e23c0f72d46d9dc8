//! Instructions and their operands.

use itertools::Itertools;

use crate::{Float, Name, Text, Type, types};

/// What an operand refers to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    /// An argument, or an instruction's result.
    Local(Name),
    /// A function or a global variable.
    Global(Name),
    /// A constant vector, array or struct, member by member.
    Members(Vec<Operand>),
    /// Any other constant, a constant expression, inline assembly or metadata.
    Literal(Text),
}

impl Value {
    /// A constant, as IR spells it.
    pub fn literal(text: impl Into<Text>) -> Self {
        Self::Literal(text.into())
    }

    /// The zero of a type.
    pub fn zero(ty: &Type) -> Self {
        Self::literal(match ty {
            Type::Int(1) => "false",
            Type::Int(_) => "0",
            Type::Float(Float::Fp128) => "0xL00000000000000000000000000000000",
            Type::Float(_) => "0.0",
            Type::Ptr(_) | Type::TypedPtr(..) => "null",
            Type::Other(text) if text == "token" => "none",
            Type::Other(_) => "poison",
            _ => "zeroinitializer",
        })
    }

    /// The name of a local value.
    pub fn local(&self) -> Option<&Name> {
        if let Self::Local(name) = self {
            Some(name)
        } else {
            None
        }
    }

    /// The value of an integer constant that is not negative.
    pub fn index(&self) -> Option<u64> {
        if let Self::Literal(text) = self {
            text.parse().ok()
        } else {
            None
        }
    }
}

/// A value with its type, and the attributes that it has as an argument of a call.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The value's type.
    pub ty: Type,
    /// `noundef`, `byval(i32)` and the like.
    pub attributes: Vec<Text>,
    /// The value.
    pub value: Value,
}

impl Operand {
    /// An operand without attributes.
    pub fn new(ty: Type, value: Value) -> Self {
        Self {
            ty,
            attributes: Vec::new(),
            value,
        }
    }

    /// The zero of a type.
    pub fn zero(ty: Type) -> Self {
        let value = Value::zero(&ty);
        Self::new(ty, value)
    }

    /// An integer constant.
    pub fn int(bits: u32, value: i64) -> Self {
        Self::new(Type::Int(bits), Value::literal(value.to_string()))
    }
}

/// What only a call has. Its callee is the instruction's last operand.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Call {
    /// `tail`, `musttail` or `notail`.
    pub tail: Option<Text>,
    /// The callee's parameter list in parentheses, which a variadic call must spell out.
    pub signature: Option<Text>,
    /// Function attributes and operand bundles.
    pub attributes: Vec<Text>,
}

/// An instruction's opcode, grouped by syntax. A [`Text`] holds the keyword unless it says otherwise.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Typed operands and nothing else: `fneg`, `freeze`, `select`, `resume` and the vector instructions.
    Plain(Text),
    /// Two operands of the result's type.
    Binary(Text),
    /// `icmp` or `fcmp`, by the operands' type, with this predicate.
    Compare(Text),
    /// A conversion to the result's type.
    Cast(Text),
    /// `extractvalue` at these indices.
    ExtractValue(Vec<u64>),
    /// `insertvalue` at these indices.
    InsertValue(Vec<u64>),
    /// Stack space for this type. The operand, if any, is the count.
    Alloca(Type),
    /// `getelementptr` over this type.
    Gep(Type),
    /// `load`; an atomic one has a scope and ordering.
    Load(Option<Text>),
    /// `store`; an atomic one has a scope and ordering.
    Store(Option<Text>),
    /// `atomicrmw`, with its operation, and its scope and ordering.
    AtomicRmw(Text, Text),
    /// `cmpxchg`, with its scope and orderings.
    CmpXchg(Text),
    /// `fence`, with its scope and ordering.
    Fence(Text),
    /// `va_arg`.
    VaArg,
    /// `phi`. Each operand comes from the label at the same position.
    Phi,
    /// `call`, or `invoke` if the instruction has labels.
    Call(Box<Call>),
    /// `ret`.
    Ret,
    /// `br`.
    Br,
    /// `switch`. The first operand and label are the value and the default, the others the cases.
    Switch,
    /// `unreachable`.
    Unreachable,
    /// The whole text of any other instruction, or of a debug record.
    Opaque(Text),
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Inst {
    /// The result's name.
    pub name: Option<Name>,
    /// The result's type.
    pub ty: Type,
    /// What it does.
    pub op: Op,
    /// The words after the opcode: `nsw`, `volatile`, a call's convention and result attributes.
    pub flags: Vec<Text>,
    /// The values that it uses.
    pub operands: Vec<Operand>,
    /// The blocks that it names.
    pub labels: Vec<Name>,
    /// What follows after commas: `align 4`, `!dbg !7`.
    pub options: Vec<Text>,
}

impl Inst {
    /// An instruction without a name, flags or labels.
    pub fn new(op: Op, ty: Type, operands: impl IntoIterator<Item = Operand>) -> Self {
        let operands = operands.into_iter().collect();
        Self {
            name: None,
            ty,
            op,
            flags: Vec::new(),
            operands,
            labels: Vec::new(),
            options: Vec::new(),
        }
    }

    /// A call of `callee`.
    pub fn call(ty: Type, callee: Value, arguments: impl IntoIterator<Item = Operand>) -> Self {
        let operands = arguments
            .into_iter()
            .chain([Operand::new(Type::Ptr(0), callee)]);
        Self::new(Op::Call(Box::default()), ty, operands)
    }

    /// A plain store.
    pub fn store(value: Operand, pointer: Operand) -> Self {
        Self::new(Op::Store(None), Type::Void, [value, pointer])
    }

    /// An unconditional branch.
    pub fn jump(label: Name) -> Self {
        Self {
            labels: vec![label],
            ..Self::new(Op::Br, Type::Void, [])
        }
    }

    /// A return, of a value or of nothing.
    pub fn ret(value: Option<Operand>) -> Self {
        Self::new(Op::Ret, Type::Void, value)
    }

    /// The instruction's result as an operand.
    pub fn result(&self) -> Option<Operand> {
        Some(Operand::new(
            self.ty.clone(),
            Value::Local(self.name.clone()?),
        ))
    }

    /// The opcode as IR spells it.
    pub fn keyword(&self) -> &str {
        match &self.op {
            Op::Plain(keyword) | Op::Binary(keyword) | Op::Cast(keyword) => keyword,
            Op::Compare(_) => match self.operands.first().map(|operand| operand.ty.scalar()) {
                Some(Type::Int(_) | Type::Ptr(_) | Type::TypedPtr(..)) => "icmp",
                _ => "fcmp",
            },
            Op::ExtractValue(_) => "extractvalue",
            Op::InsertValue(_) => "insertvalue",
            Op::Alloca(_) => "alloca",
            Op::Gep(_) => "getelementptr",
            Op::Load(_) => "load",
            Op::Store(_) => "store",
            Op::AtomicRmw(..) => "atomicrmw",
            Op::CmpXchg(_) => "cmpxchg",
            Op::Fence(_) => "fence",
            Op::VaArg => "va_arg",
            Op::Phi => "phi",
            Op::Call(_) if self.labels.is_empty() => "call",
            Op::Call(_) => "invoke",
            Op::Ret => "ret",
            Op::Br => "br",
            Op::Switch => "switch",
            Op::Unreachable => "unreachable",
            Op::Opaque(text) => text.split([' ', '(', '\n']).next().unwrap_or_default(),
        }
    }

    /// Whether the instruction ends its block.
    pub fn is_terminator(&self) -> bool {
        matches!(
            self.keyword(),
            "ret" | "unreachable" | "resume" | "cleanupret"
        ) || (self.op != Op::Phi && !self.labels.is_empty())
    }

    /// Whether this is a debug record, which stands among instructions without being one.
    pub fn is_debug_record(&self) -> bool {
        matches!(&self.op, Op::Opaque(text) if text.starts_with('#'))
    }

    /// The function that a direct call names.
    pub fn callee(&self) -> Option<&Name> {
        match (&self.op, &self.operands.last()?.value) {
            (Op::Call(_), Value::Global(name)) => Some(name),
            _ => None,
        }
    }

    /// A call's calling convention, unless that is the default.
    pub fn convention(&self) -> Option<&str> {
        self.flags
            .iter()
            .map(|flag| &**flag)
            .find(|flag| crate::is_convention(flag))
    }

    /// Whether it calls a function whose name starts with `prefix`.
    pub fn calls(&self, prefix: &str) -> bool {
        self.callee().is_some_and(|name| name.starts_with(prefix))
    }

    /// Whether this calls inline assembly.
    pub fn is_inline_asm(&self) -> bool {
        let callee = self.operands.last().map(|operand| &operand.value);
        matches!(self.op, Op::Call(_))
            && matches!(callee, Some(Value::Literal(text)) if text.starts_with("asm"))
    }

    /// The first few instructions of the inline assembly that this calls, without their operands.
    pub fn mnemonics(&self) -> Option<String> {
        const MOST: usize = 3;
        let callee = self.operands.last().filter(|_| self.is_inline_asm())?;
        let Value::Literal(text) = &callee.value else {
            return None;
        };
        let text = text
            .split('"')
            .nth(1)?
            .replace("\\0A", ";")
            .replace("\\09", " ");
        // Directives, predicates and labels are no instructions.
        let mnemonic = |statement| {
            let mut words = str::split_whitespace(statement);
            let word = words.find(|word| !word.starts_with('@') && !word.ends_with(':'))?;
            word.starts_with(char::is_alphabetic).then_some(word)
        };
        let statements = text.split([';', '{', '}']);
        Some(
            statements
                .filter_map(mnemonic)
                .unique()
                .take(MOST)
                .join(", "),
        )
    }

    /// The operands, less a call's callee.
    pub fn arguments(&self) -> &[Operand] {
        &self.operands[..self
            .operands
            .len()
            .saturating_sub(matches!(self.op, Op::Call(_)).into())]
    }

    /// The types of the arguments, and then the type of the result.
    pub fn types(&self) -> impl Iterator<Item = &Type> {
        let arguments = self.arguments().iter();
        arguments.map(|argument| &argument.ty).chain([&self.ty])
    }

    /// The name of the intrinsic that this calls, without its type suffixes: `llvm.modf`.
    pub fn intrinsic(&self) -> Option<&str> {
        let mut name = self
            .callee()
            .filter(|name| name.starts_with("llvm."))?
            .as_str();
        while let Some((stem, _)) = name
            .rsplit_once('.')
            .filter(|(_, last)| types::is_mangled(last))
        {
            name = stem;
        }
        Some(name)
    }

    /// Every stretch of uninterpreted text outside the operands.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &Text> {
        let (first, rest) = match &self.op {
            Op::Opaque(text) => (Some(text), &[][..]),
            Op::Call(call) => (call.signature.as_ref(), &call.attributes[..]),
            _ => (None, &[][..]),
        };
        first
            .into_iter()
            .chain(rest)
            .chain(&self.flags)
            .chain(&self.options)
    }

    /// The texts that can mention local values.
    pub(crate) fn texts_mut(&mut self) -> &mut [Text] {
        match &mut self.op {
            Op::Opaque(text) => std::slice::from_mut(text),
            Op::Call(call) => &mut call.attributes,
            _ => &mut [],
        }
    }
}
