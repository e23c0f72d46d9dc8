//! Memory instructions as data: what they move, and how they form their addresses.

use warpsmith_ir::Float;

use super::operand::{Location, Operand, Words};

#[rustfmt::skip]
const MODIFIERS: &[&str] = &[
    "offset", "offset0", "offset1", "offen", "lds", "glc", "slc", "dlc", "scc", "sc0", "sc1", "nt", "nv", "th", "scope",
];

/// How each lane's address is formed. The instruction's offset is added to all.
#[derive(Clone, Copy, Debug)]
pub(super) enum Addressing {
    /// One address for the wave: a pair of scalar registers, and a scalar offset.
    Scalar {
        base: usize,
        offset: Operand,
    },
    /// A pair of vector registers.
    Flat(usize),
    /// A pair of vector registers, or a pair of scalar registers and a vector offset.
    Global {
        vector: usize,
        base: Option<usize>,
    },
    Scratch {
        vector: Option<usize>,
        scalar: Option<usize>,
    },
    /// A descriptor in four scalar registers, a scalar offset and a vector offset.
    Buffer {
        descriptor: usize,
        scalar: Operand,
        vector: Option<usize>,
    },
    Lds(usize),
}

/// How an atomic instruction reads its words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Unsigned,
    Signed,
    Float(Float),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Update {
    Swap,
    CompareSwap,
    Add,
    Sub,
    Min,
    Max,
    And,
    Or,
    Xor,
    Increment,
    Decrement,
    /// A subtraction that stops at zero, and one that is left out where it would go below zero.
    ClampedSub,
    ConditionalSub,
}

#[derive(Clone, Debug)]
pub(super) enum Action {
    /// Each piece goes to a register from an offset of its own. `half` is the half of it that a `d16` load writes.
    Load {
        pieces: Vec<(usize, i64)>,
        is_signed: bool,
        half: Option<u32>,
    },
    /// `shift` is where the stored bits are in the register.
    Store {
        pieces: Vec<(usize, i64)>,
        shift: u32,
    },
    Atomic {
        update: Update,
        class: Class,
        data: usize,
        compared: Option<usize>,
        result: Option<usize>,
    },
    /// A load whose destination is LDS, at M0.
    LoadToLds,
}

#[derive(Clone, Debug)]
pub(super) struct Access {
    pub(super) addressing: Addressing,
    pub(super) offset: i64,
    /// The bytes of one piece.
    pub(super) size: usize,
    pub(super) action: Action,
}

impl Access {
    /// `None` for a memory instruction without a model, and for any other instruction.
    pub(super) fn decode(words: &Words<'_>, operands: &[Operand]) -> Option<Self> {
        words.has_only(MODIFIERS).then_some(())?;
        let (family, name) = words.mnemonic.split_once('_')?;
        let (verb, rest) = name.split_once('_')?;
        let offset = words.number("offset").unwrap_or(0);
        if family == "ds" {
            return lds(words, verb, rest, operands);
        }
        // The operands that form the address come last, but for the data of a store or an atomic.
        let goes_to_lds = rest.starts_with("lds_") || words.has("lds");
        let (result, address, data) = match (family, verb, operands) {
            (_, "load", _) if goes_to_lds => (None, operands.to_vec(), None),
            (_, "load", [result, address @ ..]) => (Some(*result), address.to_vec(), None),
            ("buffer", _, [data, address @ ..]) => {
                let returns = words.has("glc")
                    || words.has("sc0")
                    || words
                        .value("th")
                        .is_some_and(|hint| hint.contains("RETURN"));
                (returns.then_some(*data), address.to_vec(), Some(*data))
            }
            ("flat", _, &[address, data]) => (None, vec![address], Some(data)),
            ("flat", _, &[result, address, data]) => (Some(result), vec![address], Some(data)),
            (_, _, &[vector, data, scalar]) => (None, vec![vector, scalar], Some(data)),
            (_, _, &[result, vector, data, scalar]) => {
                (Some(result), vec![vector, scalar], Some(data))
            }
            _ => return None,
        };
        let addressing = match (family, &address[..]) {
            ("s", &[base, offset]) => Addressing::Scalar {
                base: base.scalar()?,
                offset,
            },
            ("flat", [vector]) => Addressing::Flat(vector.vector()?),
            ("global", [vector, base]) => Addressing::Global {
                vector: vector.vector()?,
                base: base.scalar(),
            },
            ("scratch", [vector, scalar]) => Addressing::Scratch {
                vector: vector.vector(),
                scalar: scalar.scalar(),
            },
            ("buffer", &[vector, descriptor, scalar]) => Addressing::Buffer {
                descriptor: descriptor.scalar()?,
                scalar,
                vector: vector.vector(),
            },
            _ => return None,
        };
        let (size, action) = match verb {
            "load" if goes_to_lds => (
                Width::parse(rest.trim_start_matches("lds_"))?.size,
                Action::LoadToLds,
            ),
            "load" => Width::parse(rest)?.load(&[(result?, 0)])?,
            "store" => Width::parse(rest)?.store(&[(data?, 0)])?,
            "atomic" => {
                let (update, class, size) = atomic(rest)?;
                let data = data?.vector()?;
                let compared = (update == Update::CompareSwap).then_some(data + size / 4);
                (
                    size,
                    Action::Atomic {
                        update,
                        class,
                        data,
                        compared,
                        result: result.and_then(Operand::vector),
                    },
                )
            }
            _ => return None,
        };
        (size >= 4 || !goes_to_lds).then_some(Self {
            addressing,
            offset,
            size,
            action,
        })
    }
}

fn lds(words: &Words<'_>, verb: &str, rest: &str, operands: &[Operand]) -> Option<Access> {
    let is_load = verb.starts_with("read") || verb == "load";
    let is_paired = verb.contains('2') || rest.starts_with("2addr");
    let width = Width::parse(
        rest.trim_start_matches("2addr_")
            .trim_start_matches("stride64_"),
    );
    let stride = width.map_or(0, |width| width.size as i64)
        * if words.mnemonic.contains("st64") || words.mnemonic.contains("stride64") {
            64
        } else {
            1
        };
    let [first, second] =
        ["offset0", "offset1"].map(|name| stride * words.number(name).unwrap_or(0));
    let is_store = verb.starts_with("write") || verb == "store";
    let (address, (size, action)) = match *operands {
        [result, address] if is_load && is_paired => {
            let upper = Operand::at(Location::Vector(result.vector()? + width?.size / 4));
            (address, width?.load(&[(result, first), (upper, second)])?)
        }
        [result, address] if is_load => (address, width?.load(&[(result, 0)])?),
        [address, a, b] if is_store && is_paired => {
            (address, width?.store(&[(a, first), (b, second)])?)
        }
        [address, data] if is_store => (address, width?.store(&[(data, 0)])?),
        _ => {
            let returns = rest.contains("rtn");
            let (update, class, size) = atomic(&format!("{verb}_{}", rest.replace("rtn_", "")))?;
            let registers: Vec<usize> = operands
                .iter()
                .map(|operand| operand.vector())
                .collect::<Option<_>>()?;
            let (data, compared) = match *registers.get(usize::from(returns) + 1..)? {
                [data] => (data, None),
                // gfx11 has changed their order along with the name.
                [compared, data] if verb == "cmpst" => (data, Some(compared)),
                [data, compared] if verb == "cmpstore" => (data, Some(compared)),
                _ => return None,
            };
            let result = returns.then_some(registers[0]);
            (
                operands[usize::from(returns)],
                (
                    size,
                    Action::Atomic {
                        update,
                        class,
                        data,
                        compared,
                        result,
                    },
                ),
            )
        }
    };
    Some(Access {
        addressing: Addressing::Lds(address.vector()?),
        offset: words.number("offset").unwrap_or(0),
        size,
        action,
    })
}

/// What the end of a load's or a store's mnemonic says, as `ubyte_d16_hi` or `d16_hi_u8` does.
#[derive(Clone, Copy)]
struct Width {
    size: usize,
    is_signed: bool,
    half: Option<u32>,
}

impl Width {
    fn parse(name: &str) -> Option<Self> {
        let mut words = name
            .split('_')
            .filter(|word| !matches!(*word, "d16" | "hi"));
        let (size, is_signed) = match (words.next()?, words.next()) {
            (_, Some(_)) => return None,
            ("byte" | "ubyte" | "u8", _) => (1, false),
            ("sbyte" | "i8", _) => (1, true),
            ("short" | "ushort" | "u16", _) => (2, false),
            ("sshort" | "i16", _) => (2, true),
            ("dword", _) => (4, false),
            (word, _) => match word.strip_prefix("dwordx") {
                Some(count) => (4 * usize::from(count.parse::<u8>().ok()?), false),
                None => (
                    usize::from(word.strip_prefix('b')?.parse::<u16>().ok()?) / 8,
                    false,
                ),
            },
        };
        let half = name.contains("d16").then(|| u32::from(name.contains("hi")));
        (1..=64).contains(&size).then_some(Self {
            size,
            is_signed,
            half,
        })
    }

    fn pieces(operands: &[(Operand, i64)]) -> Option<Vec<(usize, i64)>> {
        let piece = |&(operand, offset): &(Operand, i64)| {
            Some((operand.vector().or(operand.scalar())?, offset))
        };
        operands.iter().map(piece).collect()
    }

    fn load(self, operands: &[(Operand, i64)]) -> Option<(usize, Action)> {
        let (is_signed, half) = (self.is_signed, self.half);
        Some((
            self.size,
            Action::Load {
                pieces: Self::pieces(operands)?,
                is_signed,
                half,
            },
        ))
    }

    fn store(self, operands: &[(Operand, i64)]) -> Option<(usize, Action)> {
        operands[0].0.vector()?;
        Some((
            self.size,
            Action::Store {
                pieces: Self::pieces(operands)?,
                shift: 16 * self.half.unwrap_or(0),
            },
        ))
    }
}

/// The operation, the class and the size in a name such as `smin_x2`, `min_num_f32` or `pk_add_bf16`.
fn atomic(name: &str) -> Option<(Update, Class, usize)> {
    let (operation, class, size) = match name.rsplit_once('_') {
        Some((operation, "x2" | "b64" | "u64")) => (operation, Class::Unsigned, 8),
        Some((operation, "b32" | "u32")) => (operation, Class::Unsigned, 4),
        Some((operation, "i64")) => (operation, Class::Signed, 8),
        Some((operation, "i32")) => (operation, Class::Signed, 4),
        Some((operation, "f64")) => (operation, Class::Float(Float::Double), 8),
        Some((operation, "f32")) => (operation, Class::Float(Float::Float), 4),
        Some(("pk_add", "f16")) => ("add", Class::Float(Float::Half), 4),
        Some(("pk_add", "bf16")) => ("add", Class::Float(Float::Bfloat), 4),
        _ => (name, Class::Unsigned, 4),
    };
    let class = match operation {
        "smin" | "smax" => Class::Signed,
        "fmin" | "fmax" => Class::Float(if size == 8 {
            Float::Double
        } else {
            Float::Float
        }),
        _ => class,
    };
    let update = match operation {
        "swap" | "wrxchg" | "storexchg" => Update::Swap,
        "cmpswap" | "cmpst" | "cmpstore" if class == Class::Unsigned => Update::CompareSwap,
        "add" => Update::Add,
        "sub" => Update::Sub,
        "min" | "smin" | "umin" | "fmin" | "min_num" => Update::Min,
        "max" | "smax" | "umax" | "fmax" | "max_num" => Update::Max,
        "and" => Update::And,
        "or" => Update::Or,
        "xor" => Update::Xor,
        "inc" => Update::Increment,
        "dec" => Update::Decrement,
        "csub" | "sub_clamp" => Update::ClampedSub,
        "cond_sub" => Update::ConditionalSub,
        _ => return None,
    };
    Some((update, class, size))
}
