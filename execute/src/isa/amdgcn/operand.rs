//! The words of one line of assembly: its mnemonic, operands and modifiers.

use warpsmith_ir::Float;

use crate::value::Number;

/// The numbers of the scalar registers that have names.
pub(super) const VCC: usize = 106;
pub(super) const TTMP: usize = 108;
pub(super) const M0: usize = 124;
/// It reads as zero, whatever is written to it.
pub(super) const NULL: usize = 130;
pub(super) const EXEC: usize = 126;
const FLAT_SCRATCH: usize = 128;
pub(super) const SCALAR_REGISTERS: usize = 132;
/// The number of `a0` among the vector registers.
const FIRST_AGPR: usize = 256;

/// Where an operand's value is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Location {
    Scalar(usize),
    Vector(usize),
    /// A number that is written in decimal, or an address.
    Integer(i64),
    /// Bits that are written in hexadecimal. For a double they are its upper half.
    Literal(u64),
    Float(f64),
    Scc,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Operand {
    pub(super) location: Location,
    /// How many registers it spans.
    pub(super) words: usize,
    /// Which half of the register it is, as in `v0.h`.
    pub(super) half: Option<u32>,
    pub(super) is_negated: bool,
    pub(super) is_absolute: bool,
    pub(super) is_sign_extended: bool,
}

impl Operand {
    pub(super) fn at(location: Location) -> Self {
        Self {
            location,
            words: 1,
            half: None,
            is_negated: false,
            is_absolute: false,
            is_sign_extended: false,
        }
    }

    /// `symbol` gives the value of an expression that names a symbol.
    pub(super) fn parse(text: &str, symbol: &dyn Fn(&str) -> Option<i64>) -> Option<Self> {
        let within = |start: &str, end: &str| {
            Self::parse(text.strip_prefix(start)?.strip_suffix(end)?, symbol)
        };
        if let Some(location) = constant(text) {
            return Some(Self::at(location));
        }
        if let Some(inner) = within("-", "").or_else(|| within("neg(", ")")) {
            return Some(Self {
                is_negated: true,
                ..inner
            });
        }
        if let Some(inner) = within("|", "|").or_else(|| within("abs(", ")")) {
            return Some(Self {
                is_absolute: true,
                ..inner
            });
        }
        if let Some(inner) = within("sext(", ")") {
            return Some(Self {
                is_sign_extended: true,
                ..inner
            });
        }
        register(text).or_else(|| Some(Self::at(Location::Integer(symbol(text)?))))
    }

    pub(super) fn scalar(self) -> Option<usize> {
        if let Location::Scalar(register) = self.location {
            Some(register)
        } else {
            None
        }
    }

    pub(super) fn vector(self) -> Option<usize> {
        if let Location::Vector(register) = self.location {
            Some(register)
        } else {
            None
        }
    }

    /// The bits of a constant in an operand that has `bits`, and is a float of `format` if that is given.
    pub(super) fn constant_bits(self, bits: u32, format: Option<Float>) -> Option<u64> {
        Some(match self.location {
            Location::Integer(value) => value as u64,
            Location::Literal(upper @ ..=0xffff_ffff) if format == Some(Float::Double) => {
                upper << 32
            }
            Location::Literal(word) => word,
            Location::Float(value) => {
                let by_width = if bits == 64 {
                    Float::Double
                } else {
                    Float::Float
                };
                Number::from_f64(format.unwrap_or(by_width), value).bits as u64
            }
            _ => return None,
        })
    }
}

/// A decimal or hexadecimal number with an optional sign.
pub(super) fn number(text: &str) -> Option<i64> {
    let (sign, digits) = text
        .strip_prefix('-')
        .map_or((1, text), |digits| (-1, digits));
    let magnitude = match digits.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => digits.parse(),
    };
    Some((magnitude.ok()? as i64).wrapping_mul(sign))
}

fn constant(text: &str) -> Option<Location> {
    Some(match text {
        "off" => Location::Off,
        "scc" | "src_scc" => Location::Scc,
        _ if !text
            .trim_start_matches('-')
            .starts_with(|first: char| first.is_ascii_digit()) =>
        {
            return None;
        }
        _ if text.starts_with("0x") => Location::Literal(number(text)? as u64),
        _ if text.contains('.') => Location::Float(text.parse().ok()?),
        _ => Location::Integer(number(text)?),
    })
}

fn register(text: &str) -> Option<Operand> {
    let (text, half) = match text.rsplit_once('.') {
        Some((name, "l")) => (name, Some(0)),
        Some((name, "h")) => (name, Some(1)),
        _ => (text, None),
    };
    let named = |first: usize, suffix: &str| match suffix {
        "" => Some((Location::Scalar(first), 2)),
        "_lo" => Some((Location::Scalar(first), 1)),
        "_hi" => Some((Location::Scalar(first + 1), 1)),
        _ => None,
    };
    let (file, index) = text.split_at(
        text.find(|c: char| c.is_ascii_digit() || c == '[')
            .unwrap_or(text.len()),
    );
    let range = || {
        let inner = index.trim_start_matches('[').trim_end_matches(']');
        let (first, last) = inner.split_once(':').unwrap_or((inner, inner));
        let (first, last): (u8, u8) = (first.parse().ok()?, last.parse().ok()?);
        Some((
            usize::from(first),
            usize::from(last.checked_sub(first)?) + 1,
        ))
    };
    let (location, words) = match (file, range()) {
        ("v", Some((first, words))) => (Location::Vector(first), words),
        ("a", Some((first, words))) => (Location::Vector(FIRST_AGPR + first), words),
        ("s", Some((first, words))) if first + words <= VCC => (Location::Scalar(first), words),
        ("ttmp", Some((first, words))) if TTMP + first + words <= M0 => {
            (Location::Scalar(TTMP + first), words)
        }
        ("m", Some((0, 1))) => (Location::Scalar(M0), 1),
        ("null", None) => (Location::Scalar(NULL), 1),
        _ => [("vcc", VCC), ("exec", EXEC), ("flat_scratch", FLAT_SCRATCH)]
            .into_iter()
            .find_map(|(name, first)| named(first, text.strip_prefix(name)?))?,
    };
    Some(Operand {
        words,
        half,
        ..Operand::at(location)
    })
}

/// One instruction in words.
#[derive(Clone, Debug)]
pub(super) struct Words<'t> {
    pub(super) mnemonic: &'t str,
    pub(super) operands: Vec<&'t str>,
    /// What follows the operands, such as `clamp` or `offset:4`.
    pub(super) modifiers: Vec<&'t str>,
}

impl<'t> Words<'t> {
    pub(super) fn split(line: &'t str) -> Self {
        let (mnemonic, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let mut operands = split_outside_brackets(rest, ',');
        let mut modifiers = split_outside_brackets(operands.pop().unwrap_or_default(), ' ');
        if !modifiers.is_empty() {
            operands.push(modifiers.remove(0));
        }
        Self {
            mnemonic,
            operands,
            modifiers,
        }
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.modifiers.contains(&name)
    }

    /// What follows the colon of a modifier.
    pub(super) fn value(&self, name: &str) -> Option<&'t str> {
        self.modifiers
            .iter()
            .find_map(|modifier| modifier.strip_prefix(name)?.strip_prefix(':'))
    }

    pub(super) fn number(&self, name: &str) -> Option<i64> {
        number(self.value(name)?)
    }

    /// A list such as `[1,0,2]` as one number with `bits` for each item, the first item lowest.
    pub(super) fn packed(&self, name: &str, bits: u32) -> Option<u32> {
        let items = self.value(name)?.trim_matches(['[', ']']).rsplit(',');
        items
            .map(number)
            .try_fold(0, |high: u32, low| Some(high << bits | low? as u32))
    }

    /// Whether every modifier has one of these names. Any other may change what the instruction does.
    pub(super) fn has_only(&self, names: &[&str]) -> bool {
        self.modifiers
            .iter()
            .all(|modifier| names.contains(&modifier.split(':').next().unwrap_or(modifier)))
    }
}

fn split_outside_brackets(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let is_separator = |character| {
        match character {
            '[' | '(' => depth += 1,
            ']' | ')' => depth -= 1,
            _ => {}
        }
        character == separator && depth == 0
    };
    text.split(is_separator)
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect()
}
