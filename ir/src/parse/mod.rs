//! Reads IR text into the model. This file reads the top level.

mod body;
mod cursor;
mod values;

use std::sync::Arc;

use self::cursor::Parser;
use crate::lex::Kind;
use crate::{Entity, Function, Global, Module, Name, Param, Text, Type, text};

/// The largest text that [`Module::parse`] takes.
pub const MAX_BYTES: usize = 64 << 20;
/// How deep brackets may nest.
pub const MAX_NESTING: usize = 200;

/// Why a text is not IR that we can work on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    /// It has more than [`MAX_BYTES`].
    #[error("it is larger than the limit of {} MiB; cut it down with llvm-extract first", MAX_BYTES >> 20)]
    TooLarge,
    /// It nests deeper than [`MAX_NESTING`].
    #[error(
        "line {0} nests deeper than the limit of {MAX_NESTING} levels; use llvm-reduce for this file"
    )]
    TooDeep(usize),
    /// This line does not read as IR.
    #[error("line {0} is not LLVM IR: `{1}`")]
    NotIr(usize, String),
}

impl Module {
    /// Reads a module. This checks far less than LLVM does: a compiler has the last word on validity.
    pub fn parse(source: &str) -> Result<Self, ParseError> {
        let mut parser = Parser::new(source)?;
        parser.collect_named_types();
        let mut module = Self::default();
        while !parser.at_end() {
            let start = parser.position();
            if parser
                .attempt(|parser| parser.statement(&mut module))
                .is_none()
            {
                module
                    .entities
                    .push(parser.entity().ok_or_else(|| parser.not_ir(start))?);
            }
        }
        Ok(module)
    }
}

impl Type {
    /// Reads a type that stands alone, as it does inside `byval(...)`.
    pub fn parse(source: &str) -> Option<Self> {
        let mut parser = Parser::new(source).ok()?;
        let ty = parser.ty()?;
        parser.at_end().then_some(ty)
    }
}

impl Entity {
    /// The attributes of an attribute group, one by one.
    pub fn attributes(&self) -> Option<Vec<Text>> {
        let mut parser =
            Parser::new(self.text.strip_prefix("attributes")?.split_once('{')?.1).ok()?;
        let attributes = parser.attributes_until(|parser| parser.peek() == "}")?;
        // Only a group spells alignments with `=`.
        Some(
            attributes
                .into_iter()
                .filter(|attribute| !attribute.starts_with("align"))
                .collect(),
        )
    }
}

impl Parser<'_> {
    /// Result types depend on named structs, which may be defined after their use.
    fn collect_named_types(&mut self) {
        while !self.at_end() {
            if let Some((name, ty)) = self.attempt(Self::named_type) {
                self.named_types.insert(name, ty);
            } else {
                self.next();
            }
        }
        self.rewind(0);
    }

    fn named_type(&mut self) -> Option<(Name, Type)> {
        if self.peek_at(2) != "type" {
            return None;
        }
        let name = self.symbol('%')?;
        self.expect("=")?;
        self.expect("type")?;
        Some((name, self.ty()?))
    }

    fn statement(&mut self, module: &mut Module) -> Option<()> {
        match (self.peek(), self.peek_at(1)) {
            ("target", "triple") => {
                let line = self.rest_of_statement()?;
                module.triple = Some(line.split('"').nth(1)?.to_owned());
            }
            ("source_filename", "=") | ("target", "datalayout") | ("module", "asm") => {
                module.header.push(self.rest_of_statement()?);
            }
            ("define" | "declare", _) => module.functions.push(Arc::new(self.function()?)),
            (name, _) if name.starts_with('%') => module.types.push(self.named_type()?),
            _ => module.globals.push(self.global()?),
        }
        Some(())
    }

    /// A statement that has the outline of IR, but that the model has no place for.
    fn entity(&mut self) -> Option<Entity> {
        let keyword = self.peek();
        let defined = self
            .token_at(usize::from(keyword == "attributes"))
            .filter(|token| token.kind == Kind::Symbol);
        let is_definition = defined.is_some() && [self.peek_at(1), self.peek_at(2)].contains(&"=");
        if !is_definition && !keyword.starts_with("uselistorder") {
            return None;
        }
        Some(Entity {
            defines: defined.map(|token| text::split(token.text)),
            text: self.rest_of_statement()?,
        })
    }

    fn global(&mut self) -> Option<Global> {
        let name = self.symbol('@')?;
        self.expect("=")?;
        let (mut flags, mut space) = (Vec::new(), 0);
        while !matches!(self.peek(), "global" | "constant") {
            match self.peek() {
                "alias" | "ifunc" => return None,
                "addrspace" => space = self.address_space()?,
                _ => flags.push(self.attribute()?),
            }
        }
        let constant = self.next()?.text == "constant";
        let ty = self.ty()?;
        let external = flags
            .iter()
            .any(|flag| flag == "external" || flag == "extern_weak");
        let value = if external {
            None
        } else {
            Some(self.value(&ty)?)
        };
        let mut options = self.options()?;
        options.extend(
            self.attempt(|parser| parser.symbol('#'))
                .map(|group| Text::from(format!("#{group}"))),
        );
        Some(Global {
            name,
            flags,
            space,
            constant,
            ty,
            value,
            options,
        })
    }

    fn function(&mut self) -> Option<Function> {
        let defined = self.next()?.text == "define";
        let flags = self.attributes_until(Self::at_type)?;
        let ret = self.ty()?;
        let mut function = Function {
            flags,
            ..Function::new(self.symbol('@')?, ret)
        };
        self.next_number = 0;
        self.expect("(")?;
        while !self.eat(")") {
            if self.eat("...") {
                function.variadic = true;
                continue;
            }
            let ty = self.ty()?;
            let attributes = self
                .attributes_until(|p| matches!(p.peek(), "," | ")") || p.peek().starts_with('%'))?;
            let written = self.attempt(|parser| parser.symbol('%'));
            function.params.push(Param {
                ty,
                attributes,
                name: self.number(written),
            });
            self.eat(",");
        }
        if defined {
            function.attributes = self.attributes_until(|parser| parser.peek() == "{")?;
            function.blocks = self.body()?;
        } else {
            function.attributes = self.attributes_until(Self::at_line_end)?;
        }
        Some(function)
    }
}
