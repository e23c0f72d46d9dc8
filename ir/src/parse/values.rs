//! Reads types, values and attributes.

use super::cursor::Parser;
use crate::lex::Kind;
use crate::{Fact, Float, Operand, Operation, Text, Type, Value};

const OTHER_TYPES: &[&str] = &[
    "label",
    "metadata",
    "token",
    "opaque",
    "x86_fp80",
    "ppc_fp128",
    "x86_mmx",
    "x86_amx",
    "target",
];

const SIMPLE_CONSTANTS: &[&str] = &[
    "true",
    "false",
    "null",
    "none",
    "undef",
    "poison",
    "zeroinitializer",
];

/// Whether a word starts a constant that runs up to a closing parenthesis.
fn starts_expression(word: &str) -> bool {
    let facts = [Fact::Binary, Fact::Cast, Fact::InConstants];
    word.starts_with(char::is_lowercase) && facts.into_iter().any(|fact| Operation(word).is(fact))
}

fn integer_width(word: &str, prefix: char) -> Option<u32> {
    word.strip_prefix(prefix)?.parse().ok()
}

impl Parser<'_> {
    pub(super) fn at_type(&self) -> bool {
        let word = self.peek();
        matches!(word, "void" | "ptr" | "<" | "[" | "{")
            || word.starts_with('%')
            || integer_width(word, 'i')
                .or_else(|| integer_width(word, 'b'))
                .is_some()
            || word.parse::<Float>().is_ok()
            || OTHER_TYPES.contains(&word)
    }

    pub(super) fn ty(&mut self) -> Option<Type> {
        let start = self.position();
        let mut ty = self.base_type()?;
        loop {
            // A parameter list makes a function type. Only a pointer to one is the type of a value.
            let pointer = self.attempt(|parser| {
                let pointee = match parser.peek() {
                    "(" => parser
                        .skip_group()
                        .and_then(|()| parser.text_since(start))
                        .map(Type::Other),
                    _ => None,
                };
                let space = parser.attempt(Self::address_space).unwrap_or(0);
                parser.expect("*").map(|()| (pointee, space))
            });
            let Some((pointee, space)) = pointer else {
                return Some(ty);
            };
            ty = Type::TypedPtr(pointee.unwrap_or(ty).into(), space);
        }
    }

    fn base_type(&mut self) -> Option<Type> {
        if !self.at_type() {
            return None;
        }
        let start = self.position();
        Some(match (self.peek(), self.peek_at(1)) {
            (name, _) if name.starts_with('%') => Type::Named(self.symbol('%')?),
            ("<", "{") | ("{", _) => {
                let packed = self.eat("<");
                let fields = self.list("{", "}", Self::ty)?.into();
                (!packed || self.eat(">")).then_some(Type::Struct { fields, packed })?
            }
            ("<", "vscale") => self
                .skip_group()
                .and_then(|()| self.text_since(start))
                .map(Type::Other)?,
            (open @ ("<" | "["), _) => {
                self.next();
                let length: u64 = self.integer()?;
                self.expect("x")?;
                let element = self.ty()?.into();
                self.expect(if open == "<" { ">" } else { "]" })?;
                if open == "<" {
                    Type::Vector(length.try_into().ok()?, element)
                } else {
                    Type::Array(length, element)
                }
            }
            (word, _) => {
                self.next();
                match word {
                    "void" => Type::Void,
                    "ptr" => Type::Ptr(self.attempt(Self::address_space).unwrap_or(0)),
                    "target" => self
                        .skip_group()
                        .and_then(|()| self.text_since(start))
                        .map(Type::Other)?,
                    _ => (integer_width(word, 'i').map(Type::Int))
                        .or_else(|| word.parse().ok().map(Type::Float))
                        .unwrap_or_else(|| Type::Other(word.into())),
                }
            }
        })
    }

    pub(super) fn address_space(&mut self) -> Option<u32> {
        self.expect("addrspace")?;
        self.expect("(")?;
        let space = self.integer()?;
        self.expect(")").map(|()| space)
    }

    pub(super) fn list<T>(
        &mut self,
        open: &str,
        close: &str,
        item: fn(&mut Self) -> Option<T>,
    ) -> Option<Vec<T>> {
        self.expect(open)?;
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(item(self)?);
            self.eat(",");
        }
        Some(items)
    }

    fn at_value(&self) -> bool {
        let word = self.peek();
        word.starts_with(['%', '@', '<', '[', '{', '!', '-', '+'])
            || word.starts_with(|first: char| first.is_ascii_digit())
            || ["c\"", "u0x", "s0x", "f0x"]
                .iter()
                .any(|start| word.starts_with(start))
            || matches!(word, "asm" | "dso_local_equivalent" | "no_cfi")
            || SIMPLE_CONSTANTS.contains(&word)
            || starts_expression(word)
    }

    pub(super) fn value(&mut self, ty: &Type) -> Option<Value> {
        if matches!(ty, Type::Other(name) if name == "metadata") {
            return self
                .text_until(|parser| matches!(parser.peek(), "," | ")"))
                .map(Value::Literal);
        }
        let start = self.position();
        match (self.peek(), self.peek_at(1), ty) {
            (name, ..) if name.starts_with('%') => return self.symbol('%').map(Value::Local),
            (name, ..) if name.starts_with('@') => return self.symbol('@').map(Value::Global),
            ("<", "{", Type::Struct { .. }) => {
                self.next();
                let members = self.list("{", "}", Self::operand)?;
                return self.expect(">").map(|()| Value::Members(members));
            }
            ("<", _, Type::Vector(..)) => {
                return self.list("<", ">", Self::operand).map(Value::Members);
            }
            ("[", _, Type::Array(..)) => {
                return self.list("[", "]", Self::operand).map(Value::Members);
            }
            ("{", ..) => return self.list("{", "}", Self::operand).map(Value::Members),
            ("asm", ..) => drop(self.text_until(|parser| parser.peek() == "(")?),
            ("dso_local_equivalent" | "no_cfi", ..) => drop((self.next(), self.next()?)),
            (word, ..)
                if starts_expression(word) || word.ends_with("nan") && self.peek_at(1) == "(" =>
            {
                while self.peek() != "(" {
                    if self.next()?.text == "inrange" {
                        self.skip_group()?;
                    }
                }
                self.skip_group()?;
            }
            _ if self.at_value() => self.skip_group()?,
            _ => return None,
        }
        self.text_since(start).map(Value::Literal)
    }

    pub(super) fn operand(&mut self) -> Option<Operand> {
        let ty = self.ty()?;
        let is_metadata = matches!(&ty, Type::Other(name) if name == "metadata");
        let attributes = self.attributes_until(|parser| is_metadata || parser.at_value())?;
        Some(Operand {
            value: self.value(&ty)?,
            ty,
            attributes,
        })
    }

    /// One flag or attribute, with whatever belongs to it: `nsw`, `align 4`, `"a"="b"`, `!dbg !3`.
    pub(super) fn attribute(&mut self) -> Option<Text> {
        let start = self.position();
        let first = self
            .token_at(0)
            .filter(|token| token.kind != Kind::Punctuation || token.text == "[")?;
        self.skip_group()?;
        match (first.text, self.peek()) {
            (_, "(") => self.skip_group()?,
            (_, "=") => drop((self.next(), self.next()?)),
            ("align" | "cc" | "section" | "partition" | "gc" | "code_model", _) => {
                self.next()?;
            }
            ("personality" | "prefix" | "prologue", _) => {
                drop(self.ty().and_then(|ty| self.value(&ty))?)
            }
            (kind, _) if kind.starts_with('!') => {
                self.eat("!");
                self.skip_group()?;
                if self.peek() == "(" {
                    self.skip_group()?;
                }
            }
            _ => {}
        }
        self.text_since(start)
    }

    pub(super) fn attributes_until(&mut self, done: impl Fn(&Self) -> bool) -> Option<Vec<Text>> {
        let mut attributes = Vec::new();
        while !done(self) {
            attributes.push(self.attribute()?);
        }
        Some(attributes)
    }

    /// The `, align 4, !dbg !7` at the end of a statement.
    pub(super) fn options(&mut self) -> Option<Vec<Text>> {
        let mut options = Vec::new();
        while self.eat(",") {
            options.push(self.attribute()?);
        }
        Some(options)
    }
}
