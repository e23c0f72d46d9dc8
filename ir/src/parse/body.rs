//! Reads blocks and instructions, and works out each result's type.

use super::cursor::Parser;
use crate::lex::{self, Kind};
use crate::{Block, Call, Fact, Inst, Name, Op, Operand, Operation, Text, Type, text};

const ORDERINGS: &[&str] = &[
    "unordered",
    "monotonic",
    "acquire",
    "release",
    "acq_rel",
    "seq_cst",
];

impl Parser<'_> {
    pub(super) fn body(&mut self) -> Option<Vec<Block>> {
        self.expect("{")?;
        let has_label = self.token_at(0)?.kind == Kind::Label;
        let mut blocks: Vec<Block> = Vec::new();
        while !self.eat("}") {
            let token = self.token_at(0)?;
            if token.text == "uselistorder" {
                // Any edit would invalidate it, and it says nothing about the program.
                self.rest_of_statement()?;
                continue;
            }
            let closed = blocks
                .last()
                .is_none_or(|block| block.insts.last().is_some_and(Inst::is_terminator));
            if token.kind == Kind::Label || closed {
                let written = token
                    .text
                    .strip_suffix(':')
                    .filter(|_| token.kind == Kind::Label);
                let written = written
                    .map(text::name)
                    .inspect(|_| self.rewind(self.position() + 1));
                blocks.push(Block {
                    label: self.number(written),
                    insts: Vec::new(),
                });
            }
            blocks.last_mut()?.insts.push(self.statement_in_block()?);
        }
        // Nothing can refer to a lone block, and without a label it takes the same number again.
        if let ([only], false) = (&mut blocks[..], has_label) {
            only.label = Name::default();
        }
        (!blocks.is_empty()).then_some(blocks)
    }

    fn statement_in_block(&mut self) -> Option<Inst> {
        let written = self.attempt(|parser| parser.symbol('%').filter(|_| parser.eat("=")));
        let mut inst = self
            .attempt(Self::inst)
            .or_else(|| self.opaque(written.is_some()))?;
        if written.is_some() || inst.ty != Type::Void {
            inst.name = Some(self.number(written));
        }
        Some(inst)
    }

    fn opaque(&mut self, has_result: bool) -> Option<Inst> {
        let text = self.rest_of_statement()?;
        let words: Vec<_> = lex::tokens(&text).map(|token| token.text).collect();
        let named = words
            .windows(2)
            .filter(|pair| pair[0] == "label")
            .filter_map(|pair| pair[1].strip_prefix('%'));
        let labels = named.map(text::name).collect();
        let ty = if has_result {
            Type::unknown()
        } else {
            Type::Void
        };
        Some(Inst {
            labels,
            ..Inst::new(Op::Opaque(text.clone()), ty, [])
        })
    }

    fn inst(&mut self) -> Option<Inst> {
        let tail = matches!(self.peek(), "tail" | "musttail" | "notail")
            .then(|| self.next())
            .flatten();
        let keyword = self.next()?.text;
        let mut inst = match keyword {
            "call" | "invoke" => {
                self.call(tail.map(|token| token.text.into()), keyword == "invoke")?
            }
            "br" | "switch" | "ret" | "unreachable" => self.terminator(keyword)?,
            "fence" => Inst::new(Op::Fence(self.ordering()?), Type::Void, []),
            _ => {
                let mut flags = self.attributes_until(Self::at_type)?;
                flags.retain(|flag| flag != "atomic");
                let inst = self.computation(keyword, &mut flags)?;
                Inst { flags, ..inst }
            }
        };
        inst.options = self.options()?;
        if let Op::Alloca(content) = &inst.op {
            let space = inst
                .options
                .iter()
                .find_map(|option| option.strip_prefix("addrspace(")?.strip_suffix(')'));
            inst.ty = self.pointer_to(
                Some(content),
                space.map_or(Some(0), |space| space.parse().ok())?,
            );
        }
        // Anything left on the line is syntax that we do not know, unless a new statement starts there.
        let ends =
            self.at_line_end() || self.token_at(0)?.kind != Kind::Word || inst.is_terminator();
        (ends || matches!(self.peek(), "ret" | "br" | "store" | "call")).then_some(inst)
    }

    fn computation(&mut self, keyword: &str, flags: &mut Vec<Text>) -> Option<Inst> {
        let (op, ty, operands) = match keyword {
            _ if Operation(keyword).is(Fact::Binary) => {
                let operands = self.pair()?;
                (Op::Binary(keyword.into()), operands[0].ty.clone(), operands)
            }
            "icmp" | "fcmp" => {
                let operands = self.pair()?;
                (
                    Op::Compare(flags.pop()?),
                    operands[0].ty.with_scalar(Type::BOOL),
                    operands,
                )
            }
            _ if Operation(keyword).is(Fact::Cast) => {
                let operand = self.operand()?;
                self.expect("to")?;
                (Op::Cast(keyword.into()), self.ty()?, vec![operand])
            }
            "alloca" => (
                Op::Alloca(self.ty()?),
                Type::unknown(),
                self.more_operands(),
            ),
            "getelementptr" => {
                let (content, operands) = (self.ty()?, self.more_operands());
                let ty = self.address_type(&content, &operands)?;
                (Op::Gep(content), ty, operands)
            }
            "load" => {
                let (ty, operands) = (self.ty()?, self.more_operands());
                (operands.len() == 1).then_some((Op::Load(self.ordering()), ty, operands))?
            }
            "va_arg" => {
                let list = self.operand()?;
                self.expect(",")?;
                (Op::VaArg, self.ty()?, vec![list])
            }
            "phi" => return self.phi(),
            _ => {
                let operands: Vec<_> = std::iter::once(self.operand()?)
                    .chain(self.more_operands())
                    .collect();
                let (op, ty) = self.with_operand_list(keyword, &operands, flags)?;
                (op, ty, operands)
            }
        };
        Some(Inst::new(op, ty, operands))
    }

    /// The instructions whose operands are a plain list.
    fn with_operand_list(
        &mut self,
        keyword: &str,
        operands: &[Operand],
        flags: &mut Vec<Text>,
    ) -> Option<(Op, Type)> {
        let plain = |ty: &Type| (Op::Plain(keyword.into()), ty.clone());
        Some(match (keyword, operands) {
            ("fneg" | "freeze", [value])
            | ("select", [_, value, _])
            | ("insertelement", [value, _, _]) => plain(&value.ty),
            ("extractelement", [vector, _]) => {
                plain(vector.ty.lanes().map(|_| vector.ty.scalar())?)
            }
            ("shufflevector", [vector, _, mask]) => {
                plain(&vector.ty.scalar().vector(mask.ty.lanes()?))
            }
            ("resume", [_]) => plain(&Type::Void),
            ("store", [_, _]) => (Op::Store(self.ordering()), Type::Void),
            ("atomicrmw", [_, value]) => (
                Op::AtomicRmw(flags.pop()?, self.ordering()?),
                value.ty.clone(),
            ),
            ("cmpxchg", [_, value, _]) => (
                Op::CmpXchg(self.ordering()?),
                Type::structure([value.ty.clone(), Type::BOOL]),
            ),
            ("insertvalue", [aggregate, _]) => {
                (Op::InsertValue(self.indices()), aggregate.ty.clone())
            }
            ("extractvalue", [aggregate]) => {
                let indices = self.indices();
                let ty = self
                    .member_type(&aggregate.ty, indices.iter().copied())?
                    .clone();
                (Op::ExtractValue(indices), ty)
            }
            _ => return None,
        })
    }

    fn pair(&mut self) -> Option<Vec<Operand>> {
        let left = self.operand()?;
        self.expect(",")?;
        let right = Operand::new(left.ty.clone(), self.value(&left.ty)?);
        Some(vec![left, right])
    }

    fn after_commas<T>(&mut self, item: fn(&mut Self) -> Option<T>) -> Vec<T> {
        std::iter::from_fn(|| self.attempt(|parser| parser.expect(",").and_then(|()| item(parser))))
            .collect()
    }

    fn more_operands(&mut self) -> Vec<Operand> {
        self.after_commas(Self::operand)
    }

    fn indices(&mut self) -> Vec<u64> {
        self.after_commas(Self::integer)
    }

    fn ordering(&mut self) -> Option<Text> {
        let start = self.position();
        while self.peek() == "syncscope" || ORDERINGS.contains(&self.peek()) {
            self.attribute()?;
        }
        self.text_since(start)
    }

    fn member_type<'t>(
        &'t self,
        outer: &'t Type,
        mut indices: impl Iterator<Item = u64>,
    ) -> Option<&'t Type> {
        indices.try_fold(outer, |ty, index| match ty {
            Type::Named(name) => self.named_types.get(name)?.member(index),
            _ => ty.member(index),
        })
    }

    fn pointer_to(&self, pointee: Option<&Type>, space: u32) -> Type {
        match pointee.filter(|_| self.typed_pointers) {
            Some(pointee) => Type::TypedPtr(pointee.clone().into(), space),
            None => Type::Ptr(space),
        }
    }

    fn address_type(&self, content: &Type, operands: &[Operand]) -> Option<Type> {
        let indices = operands
            .iter()
            .skip(2)
            .map(|index| index.value.index().unwrap_or(0));
        let pointer = self.pointer_to(
            self.member_type(content, indices),
            operands.first()?.ty.address_space()?,
        );
        Some(
            match operands.iter().find_map(|operand| operand.ty.lanes()) {
                Some(lanes) => pointer.vector(lanes),
                None => pointer,
            },
        )
    }

    fn phi(&mut self) -> Option<Inst> {
        let mut phi = Inst::new(Op::Phi, self.ty()?, []);
        while self.peek() == "[" || (self.peek_at(1) == "[" && self.eat(",")) {
            self.next();
            phi.operands
                .push(Operand::new(phi.ty.clone(), self.value(&phi.ty)?));
            self.expect(",")?;
            phi.labels.push(self.symbol('%')?);
            self.expect("]")?;
        }
        Some(phi)
    }

    fn call(&mut self, tail: Option<Text>, is_invoke: bool) -> Option<Inst> {
        let flags = self.attributes_until(Self::at_type)?;
        let ty = self.ty()?;
        let signature = if self.peek() == "(" {
            Some(self.text_until(|_| true)?)
        } else {
            None
        };
        let callee = self.value(&Type::Ptr(0))?;
        let arguments = self.list("(", ")", Self::operand)?;
        let attributes = self.attributes_until(|parser| {
            let word = parser.peek();
            parser.at_line_end()
                || matches!(word, "," | "to" | "}" | "ret")
                || word.starts_with('%')
        })?;
        let mut labels = Vec::new();
        if is_invoke {
            labels = vec![self.label_after("to")?, self.label_after("unwind")?];
        }
        let op = Op::Call(Box::new(Call {
            tail,
            signature,
            attributes,
        }));
        Some(Inst {
            op,
            flags,
            labels,
            ..Inst::call(ty, callee, arguments)
        })
    }

    fn label(&mut self) -> Option<Name> {
        self.expect("label")?;
        self.symbol('%')
    }

    fn label_after(&mut self, word: &str) -> Option<Name> {
        self.expect(word)?;
        self.label()
    }

    fn terminator(&mut self, keyword: &str) -> Option<Inst> {
        Some(match keyword {
            "unreachable" => Inst::new(Op::Unreachable, Type::Void, []),
            "ret" if self.peek_at(1) != "(" && self.eat("void") => Inst::ret(None),
            "ret" => Inst::ret(Some(self.operand()?)),
            "br" if self.peek() == "label" => Inst::jump(self.label()?),
            "br" => {
                let branch = Inst::new(Op::Br, Type::Void, [self.operand()?]);
                Inst {
                    labels: vec![self.label_after(",")?, self.label_after(",")?],
                    ..branch
                }
            }
            _ => {
                let mut switch = Inst::new(Op::Switch, Type::Void, [self.operand()?]);
                switch.labels.push(self.label_after(",")?);
                for (case, label) in
                    self.list("[", "]", |p| Some((p.operand()?, p.label_after(",")?)))?
                {
                    switch.operands.push(case);
                    switch.labels.push(label);
                }
                switch
            }
        })
    }
}
