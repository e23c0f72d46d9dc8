//! Inline PTX, and the intrinsics of NVVM that stand for one instruction. The PTX interpreter does their arithmetic.

use std::cmp::Ordering;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};
use warpsmith_ir::{Inst, Value};

use super::bounds;
use super::casts::{join_elements, split_elements};
use super::code::Step;
use super::flags::Flags;
use super::floats::{Extremum, FloatOp};
use super::literals::unescape;
use super::memory::{Access, Memory};
use crate::isa::ptx::{Effect, FloatForm, Part, Snippet};
use crate::layout::{Field, Layout, Scalar};
use crate::position::Position;
use crate::stop::{NotModelled, Stop, not_modelled};
use crate::value::{Element, Elements, Number, Pointer, low_bits, ones, truncate};

/// A call that runs PTX.
#[derive(Debug)]
pub(super) struct Assembly {
    snippet: Snippet,
    /// What the first registers hold at the end.
    results: Vec<Field>,
    /// The register of each argument.
    arguments: Vec<usize>,
}

impl Assembly {
    /// A call of inline assembly.
    pub(super) fn inline(inst: &Inst, layout: &Layout) -> Result<Self, NotModelled> {
        static PLACEHOLDER: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\$(\d+|\{\d+\})").expect("the pattern is valid"));
        let unknown = || NotModelled::new("this inline assembly");
        let Some(Value::Literal(callee)) = inst.operands.last().map(|operand| &operand.value)
        else {
            return Err(unknown());
        };
        let (_, text, _, constraints, _) = callee.split('"').collect_tuple().ok_or_else(unknown)?;
        let text = String::from_utf8_lossy(&unescape(text).ok_or_else(unknown)?).into_owned();
        let (mut widths, mut names, mut arguments) = (Vec::new(), Vec::new(), Vec::new());
        for constraint in constraints
            .split(',')
            .filter(|item| !item.is_empty() && !item.starts_with('~'))
        {
            let letters = constraint.trim_start_matches(['=', '&']);
            let argument = inst.arguments().get(arguments.len());
            let register = letters.parse().unwrap_or(widths.len());
            widths.push(match letters {
                "b" => 1,
                "c" | "h" => 16,
                "l" | "d" | "N" => 64,
                "q" => 128,
                "r" | "f" | "n" | "i" => 32,
                _ if register < widths.len() => widths[register],
                _ => return Err(unknown()),
            });
            names.push(match (letters, argument.map(|argument| &argument.value)) {
                ("n" | "i", Some(Value::Literal(number))) => number.to_string(),
                _ => Snippet::operand(register),
            });
            if !constraint.starts_with('=') {
                arguments.push(register);
            }
        }
        let text = PLACEHOLDER.replace_all(&text, |found: &Captures<'_>| {
            let index = found[1].trim_matches(['{', '}']).parse::<usize>().ok();
            index
                .and_then(|index| names.get(index))
                .cloned()
                .unwrap_or_default()
        });
        let assembly = Self::new(inst, layout, &text, &widths, arguments)?;
        // The compiler may merge and move such a statement, whatever it accesses.
        let is_pure = !callee.contains("sideeffect") && !constraints.contains("~{memory}");
        let mut effects = assembly.snippet.actions.iter().map(|action| &action.effect);
        if is_pure && effects.any(|effect| matches!(effect, Effect::Access { .. })) {
            return not_modelled(
                "inline assembly that accesses memory without `volatile` or a \"memory\" clobber",
            );
        }
        Ok(assembly)
    }

    /// A call of an intrinsic that stands for `instruction`, in which `$` is all its operands.
    pub(super) fn intrinsic(
        inst: &Inst,
        layout: &Layout,
        instruction: &str,
    ) -> Result<Self, NotModelled> {
        let types =
            std::iter::once(&inst.ty).chain(inst.arguments().iter().map(|argument| &argument.ty));
        let widths: Vec<u32> = types
            .map(|ty| layout.size(ty).map(|size| 8 * size as u32))
            .try_collect()?;
        let mut text = instruction.to_owned();
        for index in 0..widths.len() {
            text = text.replace(&format!("${index}"), &Snippet::operand(index));
        }
        let text = text.replace('$', &(0..widths.len()).map(Snippet::operand).join(", "));
        Self::new(
            inst,
            layout,
            &format!("{text};"),
            &widths,
            (1..widths.len()).collect(),
        )
    }

    fn new(
        inst: &Inst,
        layout: &Layout,
        text: &str,
        widths: &[u32],
        arguments: Vec<usize>,
    ) -> Result<Self, NotModelled> {
        let results = layout.fields(&inst.ty)?;
        if results.len() + arguments.len() != widths.len()
            || arguments.len() != inst.arguments().len()
        {
            return not_modelled("this inline assembly");
        }
        // Nothing says what the rest of a wider register holds, but PTX has no register of one byte.
        for (argument, register) in inst.arguments().iter().zip(&arguments) {
            let is_narrow = |bits: u64| bits != 8 && bits < widths[*register].into();
            if argument.ty.bits().is_some_and(is_narrow) {
                return not_modelled(
                    "an operand of inline assembly that is narrower than its register",
                );
            }
        }
        Ok(Self {
            snippet: Snippet::parse(text, widths)?,
            results,
            arguments,
        })
    }

    pub(super) fn run(
        &self,
        step: &Step<'_>,
        operands: &[&[Element]],
        position: Position,
        memory: &mut Memory<'_>,
    ) -> Result<Elements, Stop> {
        let mut registers = Registers(vec![Element::Any; self.snippet.registers]);
        for (index, (register, operand)) in self.arguments.iter().zip(operands).enumerate() {
            registers.0[*register] = match operand {
                [only] => only.clone(),
                all => join_elements(all, step.scalar(index)?.bits()),
            };
        }
        // What an earlier asm statement has left in the carry flag is unknown.
        let mut known_carry = None;
        for (index, action) in self.snippet.actions.iter().enumerate() {
            if let Some((predicate, wanted)) = action.guard {
                match registers.0[predicate].bits() {
                    Some(bits) if bits.bit(0) == wanted => {}
                    Some(_) => continue,
                    None => {
                        return Err(Stop::Undefined(
                            "a branch on a value that the IR leaves open",
                        ));
                    }
                }
            }
            match &action.effect {
                Effect::Copy { to, from } => registers.0[*to] = registers.0[*from].clone(),
                Effect::Access {
                    is_store,
                    space,
                    base,
                    offset,
                    bits,
                    parts,
                } => {
                    let address = match registers.0[*base] {
                        Element::Pointer(base) => Element::Pointer(Pointer {
                            offset: base.offset.saturating_add(*offset),
                            ..base
                        }),
                        _ => Element::Any,
                    };
                    let fields = [Field {
                        offset: 0,
                        scalar: Scalar::Int(*bits),
                        elements: parts.len(),
                    }];
                    let size = parts.len() * *bits as usize / 8;
                    let access = Access {
                        alignment: size,
                        space: *space,
                        ..Access::plain(size)
                    };
                    if *is_store {
                        let values = parts
                            .iter()
                            .map(|part| narrowed(&registers.get(*part), *bits))
                            .collect_vec();
                        memory.store(&address, &access, &fields, &values)?;
                    } else {
                        registers.set(parts, memory.load(&address, &access, &fields)?);
                    }
                }
                Effect::Compute {
                    results,
                    sources,
                    float,
                    reads_carry,
                    sets_carry,
                } => {
                    let sources = sources
                        .iter()
                        .map(|part| registers.get(*part))
                        .collect_vec();
                    let is_exact = sources.iter().all(|source| source.bits().is_some())
                        && (known_carry.is_some() || !reads_carry)
                        && !float.as_ref().is_some_and(|form| form.is_approximate);
                    let mut carry = known_carry.unwrap_or(false);
                    if is_exact {
                        let words =
                            self.snippet
                                .compute(index, position, registers.words(), &mut carry)?;
                        registers.set(
                            results,
                            results
                                .iter()
                                .map(|part| computed(*part, &words, float.as_ref())),
                        );
                    } else {
                        let bounded = float.as_ref().and_then(|form| bounded(form, &sources));
                        registers.set(results, std::iter::repeat(bounded.unwrap_or(Element::Any)));
                    }
                    if *sets_carry {
                        known_carry = is_exact.then_some(carry);
                    }
                }
            }
        }
        let result = |(field, register): (&Field, &Element)| match field.elements {
            1 => vec![narrowed(register, field.scalar.bits())],
            count => split_elements(register, count, field.scalar.bits()),
        };
        Ok(self
            .results
            .iter()
            .zip(&registers.0)
            .flat_map(result)
            .collect())
    }
}

struct Registers(Elements);

impl Registers {
    fn get(&self, part: Part) -> Element {
        match part {
            Part::Register(index, _) => self.0[index].clone(),
            Part::Literal(word) => Element::exact(word),
        }
    }

    fn set(&mut self, parts: &[Part], values: impl IntoIterator<Item = Element>) {
        for (part, value) in parts.iter().zip(values) {
            if let Part::Register(index, _) = part {
                self.0[*index] = value;
            }
        }
    }

    fn words(&self) -> Vec<u128> {
        self.0
            .iter()
            .map(|element| element.bits().map_or(0, low_bits))
            .collect()
    }
}

/// The low bits of a register.
fn narrowed(register: &Element, bits: u32) -> Element {
    match register {
        Element::Exact(word) => Element::Exact(word & ones(bits)),
        other => other.reinterpreted(bits),
    }
}

fn computed(result: Part, words: &[u128], form: Option<&FloatForm>) -> Element {
    let Part::Register(index, bits) = result else {
        return Element::Any;
    };
    let word = truncate(words[index], bits);
    form.map_or_else(
        || Element::exact(word),
        |form| Element::computed(Number::new(form.to, word)),
    )
}

/// The result of an instruction that is approximate, or whose operands are.
fn bounded(form: &FloatForm, sources: &[Element]) -> Option<Element> {
    let (opcode, from) = form.plain.as_ref()?;
    let op = match &**opcode {
        _ if form.is_approximate => FloatOp::Approximated(opcode.parse().ok()?),
        "cvt" => FloatOp::Convert,
        "min" => FloatOp::Extreme(Ordering::Less, Extremum::Number),
        "max" => FloatOp::Extreme(Ordering::Greater, Extremum::Number),
        "fma" | "sqrt" => FloatOp::named(opcode)?,
        _ => FloatOp::named(&format!("f{opcode}"))?,
    };
    let sources =
        Some(sources.iter().collect_vec()).filter(|sources| sources.len() == op.arity())?;
    bounds::apply(
        op,
        Flags::FLUSH,
        &[Scalar::Float(*from)],
        Scalar::Float(form.to),
        &sources,
    )
}
