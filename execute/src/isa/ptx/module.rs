//! Reads a PTX module: its functions, and its variables with their first values.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::function::{Declaration, Function, Reader};
use super::instruction::{Operand, Type, literal, space_named};
use super::tokens::Cursor;
use crate::layout::{DYNAMIC_SHARED_BYTES, Space};
use crate::memory::{Address, Memory, Pages};
use crate::stop::{NotModelled, not_modelled};

/// A variable of the module.
#[derive(Debug)]
pub(super) struct Global {
    pub(super) address: Result<Address, NotModelled>,
    /// Where its definition stands in the text.
    pub(super) span: Range<usize>,
}

/// PTX that is ready to run.
#[derive(Debug)]
pub(crate) struct Module {
    pub(super) text: String,
    pub(super) functions: FxHashMap<String, Function>,
    pub(super) globals: FxHashMap<String, Global>,
    /// Each declaration and definition that has a name, in order, with where it stands in the text.
    items: Vec<(String, Range<usize>)>,
    /// Memory as it is before any run.
    pub(crate) memory: Memory,
    /// The shared memory whose size the launch gives. Every external shared variable is a name for it.
    pub(super) dynamic_shared: Option<Address>,
}

impl Module {
    pub(crate) fn parse(text: &str) -> Result<Self, NotModelled> {
        let mut module = Self {
            text: text.to_owned(),
            functions: FxHashMap::default(),
            globals: FxHashMap::default(),
            items: Vec::new(),
            memory: Memory::new(32),
            dynamic_shared: None,
        };
        let cursor = &mut Cursor::new(text);
        if cursor.peek() != ".version" {
            return not_modelled("output that is not PTX");
        }
        while !cursor.peek().is_empty() {
            let start = (cursor.position, cursor.offset());
            let is_external = cursor.eat(".extern");
            match cursor.peek() {
                ".version" | ".target" | ".file" => cursor.skip_line(),
                _ if cursor.eat(".address_size") => {
                    module.memory.pointer_bits = if cursor.size()? == 64 { 64 } else { 32 }
                }
                ".section" => cursor.skip_through("}")?,
                ".alias" | ".pragma" => cursor.skip_through(";")?,
                _ => {
                    _ = cursor.eat(".visible") || cursor.eat(".weak") || cursor.eat(".common");
                    match cursor.next()? {
                        keyword @ (".func" | ".entry") => {
                            module.read_function(cursor, keyword == ".entry", start.1)?
                        }
                        other => match other.strip_prefix('.').and_then(space_named) {
                            Some(space) => module.read_global(cursor, space, is_external, start)?,
                            None => return not_modelled(format!("PTX's `{other}`")),
                        },
                    }
                }
            }
        }
        Ok(module)
    }

    fn read_function(
        &mut self,
        cursor: &mut Cursor<'_>,
        is_kernel: bool,
        offset: usize,
    ) -> Result<(), NotModelled> {
        let start = cursor.position;
        match Reader::new(&mut self.memory).read(cursor, is_kernel) {
            Ok((name, definition)) => {
                self.items.push((name.clone(), offset..cursor.end_offset()));
                self.functions
                    .extend(definition.map(|function| (name, function)));
            }
            // One function that has no model, or is not valid, must not cost the others.
            Err(_) => {
                cursor.position = start;
                cursor.skip_definition()?;
            }
        }
        Ok(())
    }

    fn read_global(
        &mut self,
        cursor: &mut Cursor<'_>,
        space: Space,
        is_external: bool,
        (position, offset): (usize, usize),
    ) -> Result<(), NotModelled> {
        let declaration = Declaration::read(cursor);
        let address = match &declaration {
            Ok(declaration) if !is_external => self.initialise(declaration, space, cursor),
            Ok(_) if space == Space::Shared => self.dynamic_shared(),
            _ => not_modelled("a variable that another module defines"),
        };
        cursor.position = position;
        cursor.skip_through(";")?;
        if let Ok(declaration) = declaration {
            self.items
                .push((declaration.name.clone(), offset..cursor.end_offset()));
            self.globals.insert(
                declaration.name,
                Global {
                    address,
                    span: offset..cursor.end_offset(),
                },
            );
        }
        Ok(())
    }

    fn dynamic_shared(&mut self) -> Result<Address, NotModelled> {
        let allocate = || self.memory.allocate(Space::Shared, DYNAMIC_SHARED_BYTES);
        let address = self.dynamic_shared.map_or_else(allocate, Ok)?;
        Ok(*self.dynamic_shared.insert(address))
    }

    fn initialise(
        &mut self,
        declaration: &Declaration,
        space: Space,
        cursor: &mut Cursor<'_>,
    ) -> Result<Address, NotModelled> {
        let (ty, size) = (declaration.ty, declaration.size());
        let values = match (cursor.eat("="), cursor.eat("{")) {
            (true, true) => cursor.list("}", |cursor| self.element(ty, cursor))?,
            (true, false) => vec![self.element(ty, cursor)?],
            _ => Vec::new(),
        };
        cursor.expect(";")?;
        let bytes = values
            .iter()
            .flat_map(|value| value.to_le_bytes().into_iter().take(ty.size()));
        let address = self
            .memory
            .allocate(space, size.max(values.len() * ty.size()))?;
        if matches!(space, Space::Global | Space::Constant) {
            // What an initialiser leaves out is zero.
            let mut content = Pages::filled(0);
            content.write(0, bytes);
            self.memory.initialise(address, content);
        }
        Ok(address)
    }

    /// A number, an address such as `generic(name)+4`, or one byte of an address such as `0xFF00(name)`.
    fn element(&self, ty: Type, cursor: &mut Cursor<'_>) -> Result<u128, NotModelled> {
        let is_negative = cursor.eat("-");
        let Some(number) = literal(cursor.peek()) else {
            return self.address(cursor);
        };
        cursor.next()?;
        match number {
            Operand::Integer(mask @ 1..) if cursor.eat("(") => {
                let address = self.address(cursor)?;
                cursor
                    .expect(")")
                    .map(|()| (address & mask) >> mask.trailing_zeros())
            }
            Operand::Integer(magnitude) if is_negative => {
                Operand::Integer(magnitude.wrapping_neg()).literal_bits(ty)
            }
            _ if is_negative => Err(cursor.unexpected()),
            _ => number.literal_bits(ty),
        }
    }

    fn address(&self, cursor: &mut Cursor<'_>) -> Result<u128, NotModelled> {
        let is_generic = cursor.eat("generic") && cursor.eat("(");
        let mut base = self.address_of(cursor.next()?)?;
        if is_generic {
            cursor.expect(")")?;
            base = base.converted(Space::Generic, self.memory.pointer_bits);
        }
        match cursor.peek() {
            _ if cursor.eat("+") => Ok(base.plus(cursor.size()?).bits.into()),
            "," | "}" | ";" | ")" => Ok(base.bits.into()),
            _ => Err(cursor.unexpected()),
        }
    }

    pub(super) fn function(&self, name: &str) -> Result<&Function, NotModelled> {
        self.functions.get(name).ok_or_else(|| {
            NotModelled::new("a function that the output lacks, or has in an unknown form,")
        })
    }

    /// The module's text with only the function `name` and what that refers to.
    pub(super) fn excerpt(&self, name: &str) -> String {
        let (mut needed, mut open) = (FxHashSet::default(), vec![name]);
        while let Some(name) = open.pop() {
            if needed.insert(name) {
                let spans = self.items.iter().filter(|(known, _)| known == name);
                open.extend(
                    spans.flat_map(|(_, span)| Cursor::new(&self.text[span.clone()]).into_words()),
                );
            }
        }
        let header = 0..self.items.first().map_or(0, |(_, span)| span.start);
        let spans = self
            .items
            .iter()
            .filter(|(name, _)| needed.contains(&**name))
            .map(|(_, span)| span.clone());
        [header]
            .into_iter()
            .chain(spans)
            .flat_map(|span| [&self.text[span], "\n"])
            .collect()
    }

    pub(crate) fn address_of(&self, name: &str) -> Result<Address, NotModelled> {
        match self.globals.get(name) {
            Some(global) => global.address.clone(),
            None if name.starts_with('%') => not_modelled(format!("PTX's `{name}`")),
            None => {
                not_modelled("the address of a function, or of a variable that the output lacks,")
            }
        }
    }
}
