//! Numbers and strings, in each spelling that some version of LLVM prints.

use itertools::Itertools;
use num_bigint::BigInt;
use warpsmith_ir::Float;
use warpsmith_ir::{Inst, Value};

use crate::value::{Element, NEAREST, Number, Signedness};

/// An integer in decimal, or in hexadecimal after `u0x` or `s0x`.
pub(super) fn integer(text: &str) -> Option<BigInt> {
    let hex = |digits: &str| BigInt::parse_bytes(digits.as_bytes(), 16);
    match text.split_at_checked(3) {
        Some(("u0x", digits)) => hex(digits),
        // Its highest set bit is its sign.
        Some(("s0x", digits)) => {
            let bits = hex(digits)?.into_parts().1;
            Some(Signedness::Signed.read(&bits, bits.bits().max(1) as u32))
        }
        _ => text.parse().ok(),
    }
}

pub(super) fn float(format: Float, text: &str) -> Option<Element> {
    let hex = |digits: &str| u128::from_str_radix(digits, 16).ok();
    if let Some(digits) = text.strip_prefix("f0x") {
        return hex(digits).map(Element::exact);
    }
    match text
        .strip_prefix("0x")
        .and_then(|digits| digits.split_at_checked(1))
    {
        Some(("H" | "R", digits)) => hex(digits).map(Element::exact),
        // An fp128 is written with its low half first.
        Some(("L", digits)) => Some(Element::exact(hex(digits)?.rotate_left(64))),
        Some(_) if !text.contains(['p', 'P']) => widened(format, hex(&text[2..])?),
        _ => {
            let magnitude = magnitude(format, text.trim_start_matches(['+', '-']))?;
            let is_negative = text.starts_with('-');
            Some(Element::exact(
                if is_negative {
                    magnitude.negated()
                } else {
                    magnitude
                }
                .bits,
            ))
        }
    }
}

/// A number of any format that is written as the bits of a double.
fn widened(format: Float, bits: u128) -> Option<Element> {
    let double = Number::new(Float::Double, bits);
    if format == Float::Double {
        return Some(Element::exact(bits));
    }
    let narrowed = double.convert(format, NEAREST);
    match narrowed.value {
        // Converting makes it quiet, which LLVM's parser undoes.
        _ if double.is_signaling() => Some(Element::Nan),
        value if narrowed.is_exact || value.is_nan() => Some(Element::exact(value.bits)),
        _ => None,
    }
}

/// `inf`, `qnan`, a NaN with a payload, or digits. Up to LLVM 22 those must be exact, and later they are rounded.
fn magnitude(format: Float, text: &str) -> Option<Number> {
    let (infinity, quiet) = (Number::infinity(format), Number::nan(format));
    let with_payload = |base: Number, rest: &str| {
        let digits = rest.strip_suffix(')')?.strip_prefix("0x")?;
        let payload = u128::from_str_radix(digits, 16).ok()?;
        let fits = payload < quiet.bits - infinity.bits;
        fits.then(|| Number::new(format, base.bits | payload))
    };
    match text.split_once('(') {
        Some(("nan", rest)) => with_payload(quiet, rest),
        Some(("snan", rest)) => with_payload(infinity, rest).filter(|number| number.is_nan()),
        None if text == "inf" => Some(infinity),
        None if text == "qnan" => Some(quiet),
        _ => Number::parse(format, text),
    }
}

/// The bytes of a string constant, in which a backslash comes before two hex digits or another backslash.
pub(super) fn unescape(text: &str) -> Option<Vec<u8>> {
    let (mut bytes, mut rest) = (Vec::new(), text);
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend(plain.bytes());
        let (byte, length) = if escaped.starts_with('\\') {
            (b'\\', 1)
        } else {
            (u8::from_str_radix(escaped.get(..2)?, 16).ok()?, 2)
        };
        bytes.push(byte);
        rest = &escaped[length..];
    }
    bytes.extend(rest.bytes());
    Some(bytes)
}

/// The text and the constraints of the inline assembly that an instruction calls.
pub(super) fn inline_assembly(inst: &Inst) -> Option<(String, &str)> {
    let Value::Literal(callee) = &inst.operands.last()?.value else {
        return None;
    };
    let (_, text, _, constraints, _) = callee.split('"').collect_tuple()?;
    Some((
        String::from_utf8_lossy(&unescape(text)?).into_owned(),
        constraints,
    ))
}
