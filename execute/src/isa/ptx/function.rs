//! Reads a function: its parameters, registers, variables and statements.

use rustc_hash::FxHashMap;

use super::instruction::{Instruction, Operand, Register, Statement, Type, literal};
use super::tokens::Cursor;
use crate::layout::Space;
use crate::memory::Memory;
use crate::position::Query;
use crate::stop::{NotModelled, not_modelled};

const MOST_REGISTERS: usize = 1 << 20;

/// A parameter or a variable, as in `.param .align 4 .b8 name[8]`.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub(super) name: String,
    pub(super) ty: Type,
    pub(super) alignment: usize,
    /// The number of elements, if it is an array.
    pub(super) length: Option<usize>,
}

impl Declaration {
    pub(super) fn read(cursor: &mut Cursor<'_>) -> Result<Self, NotModelled> {
        let (mut ty, mut alignment) = (None, 1);
        while let Some(word) = cursor.peek().strip_prefix('.') {
            match word {
                "param" | "local" | "shared" | "global" | "const" | "ptr" | "align" => {}
                _ if ty.is_none() => {
                    ty = Some(Type::parse(word).ok_or_else(|| cursor.unexpected())?)
                }
                _ => return Err(cursor.unexpected()),
            }
            cursor.next()?;
            if word == "align" {
                alignment = cursor.size()?;
            }
        }
        let (ty, name) = (
            ty.ok_or_else(|| cursor.unexpected())?,
            cursor.next()?.to_owned(),
        );
        let length = if cursor.eat("[") {
            Some(cursor.list("]", Cursor::size)?.pop().unwrap_or(0))
        } else {
            None
        };
        Ok(Self {
            name,
            ty,
            alignment,
            length,
        })
    }

    pub(super) fn size(&self) -> usize {
        self.ty.size().saturating_mul(self.length.unwrap_or(1))
    }
}

/// A kernel or a device function.
#[derive(Debug, Default)]
pub(super) struct Function {
    pub(super) is_kernel: bool,
    /// The result if there is one, then the parameters, then all other variables.
    pub(super) variables: Vec<Declaration>,
    pub(super) results: usize,
    pub(super) parameters: usize,
    pub(super) registers: usize,
    pub(super) statements: Vec<Statement>,
    pub(super) labels: FxHashMap<String, usize>,
    /// The lists of labels that `brx.idx` chooses from.
    pub(super) tables: FxHashMap<String, Vec<String>>,
}

/// What a name stands for within a pair of braces.
enum Binding {
    Operand(Operand),
    /// `%r<9>`: so many registers, from this one on.
    Numbered(Register, usize),
}

/// Reads one function.
pub(super) struct Reader<'a> {
    /// The module's memory, for the shared variables that the function declares.
    memory: &'a mut Memory,
    function: Function,
    /// The names in scope, innermost last.
    names: Vec<(String, Binding)>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(memory: &'a mut Memory) -> Self {
        Self {
            memory,
            function: Function::default(),
            names: Vec::new(),
        }
    }

    /// Reads from after `.func` or `.entry`. Returns the name, and the function unless it is only declared.
    pub(super) fn read(
        mut self,
        cursor: &mut Cursor<'_>,
        is_kernel: bool,
    ) -> Result<(String, Option<Function>), NotModelled> {
        self.function.is_kernel = is_kernel;
        self.function.results = self.parameters(cursor)?;
        let name = cursor.next()?;
        self.function.parameters = self.parameters(cursor)?;
        while !matches!(cursor.peek(), "{" | ";") {
            cursor.next()?;
        }
        let definition = if cursor.eat(";") {
            None
        } else {
            Some(self.body(cursor)?)
        };
        Ok((name.to_owned(), definition))
    }

    fn parameters(&mut self, cursor: &mut Cursor<'_>) -> Result<usize, NotModelled> {
        let declared = if cursor.eat("(") {
            cursor.list(")", Declaration::read)?
        } else {
            Vec::new()
        };
        let count = declared.len();
        declared
            .into_iter()
            .for_each(|declaration| self.declare(declaration));
        Ok(count)
    }

    fn declare(&mut self, declaration: Declaration) {
        let operand = Operand::Variable(self.function.variables.len());
        self.names
            .push((declaration.name.clone(), Binding::Operand(operand)));
        self.function.variables.push(declaration);
    }

    fn body(mut self, cursor: &mut Cursor<'_>) -> Result<Function, NotModelled> {
        cursor.expect("{")?;
        let mut scopes = vec![self.names.len()];
        while let Some(&outer_names) = scopes.last() {
            match (cursor.peek(), cursor.peek_at(1)) {
                _ if cursor.eat("{") => scopes.push(self.names.len()),
                _ if cursor.eat("}") => {
                    self.names.truncate(outer_names);
                    scopes.pop();
                }
                (".loc" | ".file", _) => cursor.skip_line(),
                (".pragma", _) => cursor.skip_through(";")?,
                (".reg", _) => self.registers(cursor)?,
                (".shared", _) => {
                    let declaration = Declaration::read(cursor)?;
                    let address = self.memory.allocate(Space::Shared, declaration.size())?;
                    self.names
                        .push((declaration.name, Binding::Operand(Operand::Shared(address))));
                    cursor.expect(";")?;
                }
                (".local" | ".param", _) => {
                    self.declare(Declaration::read(cursor)?);
                    cursor.expect(";")?;
                }
                (label, ":") => {
                    cursor.position += 2;
                    if cursor.eat(".branchtargets") {
                        let targets =
                            cursor.list(";", |cursor| cursor.next().map(str::to_owned))?;
                        self.function.tables.insert(label.to_owned(), targets);
                    } else if self
                        .function
                        .labels
                        .insert(label.to_owned(), self.function.statements.len())
                        .is_some()
                    {
                        return not_modelled("a PTX label that is defined twice");
                    }
                }
                _ => self.statement(cursor)?,
            }
        }
        Ok(self.function)
    }

    fn registers(&mut self, cursor: &mut Cursor<'_>) -> Result<(), NotModelled> {
        cursor.next()?;
        let bits = cursor
            .next()?
            .strip_prefix('.')
            .and_then(Type::parse)
            .ok_or_else(|| cursor.unexpected())?
            .width();
        let declare = |cursor: &mut Cursor<'_>| {
            let (name, first) = (
                cursor.next()?.to_owned(),
                Register {
                    index: self.function.registers,
                    bits,
                },
            );
            let count = if cursor.eat("<") {
                cursor.list(">", Cursor::size)?.pop()
            } else {
                None
            };
            self.function.registers = first.index.saturating_add(count.unwrap_or(1));
            if self.function.registers > MOST_REGISTERS {
                return not_modelled("this many registers");
            }
            let binding = count.map_or(Binding::Operand(Operand::Register(first)), |count| {
                Binding::Numbered(first, count)
            });
            self.names.push((name, binding));
            Ok(())
        };
        cursor.list(";", declare).map(drop)
    }

    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<(), NotModelled> {
        let start = cursor.offset();
        let mut guard = None;
        if cursor.eat("@") {
            let wanted = !cursor.eat("!");
            let Operand::Register(predicate) = self.look_up(cursor.next()?) else {
                return Err(cursor.unexpected());
            };
            guard = Some((predicate, wanted));
        }
        let position = cursor.position;
        let mnemonic = cursor.next()?;
        let instruction = cursor
            .list(";", |cursor| self.operand(cursor, 0))
            .and_then(|operands| Instruction::decode(mnemonic, operands));
        if instruction.is_err() {
            cursor.position = position;
            cursor.skip_through(";")?;
        }
        self.function.statements.push(Statement {
            span: start..cursor.end_offset(),
            guard,
            instruction,
        });
        Ok(())
    }

    fn operand(&self, cursor: &mut Cursor<'_>, depth: usize) -> Result<Operand, NotModelled> {
        const DEEPEST: usize = 4;
        let inner = |cursor: &mut Cursor<'_>| self.operand(cursor, depth + 1);
        let operand = match cursor.next()? {
            _ if depth > DEEPEST => return Err(cursor.unexpected()),
            "{" => Operand::List(cursor.list("}", inner)?),
            "(" => Operand::List(cursor.list(")", inner)?),
            "[" => {
                let address = inner(cursor)?;
                cursor.expect("]")?;
                address
            }
            "-" => match inner(cursor)? {
                Operand::Integer(magnitude) => Operand::Integer(magnitude.wrapping_neg()),
                _ => return Err(cursor.unexpected()),
            },
            "_" => Operand::Sink,
            word => literal(word).unwrap_or_else(|| self.look_up(word)),
        };
        Ok(if cursor.eat("|") {
            Operand::List(vec![operand, inner(cursor)?])
        } else if cursor.eat("+") || cursor.peek() == "-" {
            let Operand::Integer(offset) = inner(cursor)? else {
                return Err(cursor.unexpected());
            };
            Operand::Offset(Box::new(operand), offset)
        } else {
            operand
        })
    }

    fn look_up(&self, name: &str) -> Operand {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = name[stem.len()..].parse::<usize>();
        let bound = self
            .names
            .iter()
            .rev()
            .find_map(|(known, binding)| match (binding, &number) {
                (Binding::Operand(operand), _) if known == name => Some(operand.clone()),
                (Binding::Numbered(first, count), Ok(number))
                    if known == stem && number < count =>
                {
                    Some(Operand::Register(Register {
                        index: first.index + number,
                        ..*first
                    }))
                }
                _ => None,
            });
        let special = || {
            let register = if name == "WARP_SZ" {
                "warpsize"
            } else {
                name.strip_prefix('%')?
            };
            let query = Query::of_register(register)?;
            Some(Operand::Position(query.coordinate, query.dimension?))
        };
        bound
            .or_else(special)
            .unwrap_or_else(|| Operand::Name(name.to_owned()))
    }
}
