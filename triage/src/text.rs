//! Turns a file's bytes into text that means the same to a compiler.

use std::borrow::Cow;
use std::fmt::Write;

use encoding_rs::{Encoding, UTF_8};
use itertools::Itertools;
use warpsmith_driver::Format;

/// The text of a file of IR: without a byte-order mark or colours, and with plain line ends and spaces.
///
/// A byte that is not UTF-8 becomes `\XX`, which means that same byte in an IR string and nothing in a comment.
pub fn decode(bytes: &[u8]) -> String {
    cleaned(bytes, Format::Ir)
}

/// The text of a file in `format`, without what editors, terminals and web pages add.
pub(crate) fn cleaned(bytes: &[u8], format: Format) -> String {
    let text = match Encoding::for_bom(bytes) {
        Some((encoding, _)) if encoding != UTF_8 => encoding.decode(bytes).0,
        _ => as_text(bytes, format),
    };
    let text = console::strip_ansi_codes(&text);
    if !text.contains(['\r', '\u{feff}', '\u{a0}']) {
        return text.into_owned();
    }
    // Web pages indent with no-break spaces. Inside quotes, one is data.
    let with_plain_spaces = |line: &str| {
        let parts = line.split('"').zip([true, false].into_iter().cycle());
        parts
            .map(|(part, is_code)| {
                if is_code {
                    part.replace('\u{a0}', " ")
                } else {
                    part.to_owned()
                }
            })
            .join("\"")
    };
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    text.split(['\n', '\r']).map(with_plain_spaces).join("\n")
}

/// The same bytes, with each that is not UTF-8 as an escape that means it in a string of `format`.
pub(crate) fn as_text(bytes: &[u8], format: Format) -> Cow<'_, str> {
    if let Ok(text) = std::str::from_utf8(bytes) {
        return text.into();
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = match format {
                Format::Source(_) => write!(text, "\\{byte:o}"),
                _ => write!(text, "\\{byte:02X}"),
            };
        }
    }
    text.into()
}

/// The intrinsics that source binds its own functions to, with labels such as `asm("llvm.amdgcn.s.barrier")`.
pub(crate) fn intrinsics_named_in(source: &str) -> impl Iterator<Item = &str> {
    let literals = source.split('"').skip(1).step_by(2);
    literals.filter(|literal| literal.starts_with("llvm."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text() {
        let utf16: Vec<u8> = "\u{feff}a\r\n b\r\n"
            .encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect();
        for saved in [
            b"\xEF\xBB\xBFa\n b\n",
            &b"a\r\n b\r\n"[..],
            b"a\r b\r",
            b"a\n\xC2\xA0b\n",
            b"\x1b[1;31ma\x1b[m\x1b[K\n b\n",
            &utf16,
        ] {
            assert_eq!(decode(saved), "a\n b\n");
        }
    }

    #[test]
    fn bytes_in_strings_keep_their_meaning() {
        assert_eq!(decode(b"c\"caf\xE9\xC2\xA0\"\r\n"), "c\"caf\\E9\u{a0}\"\n");
    }

    #[test]
    fn a_byte_that_is_not_utf_8_means_the_same_in_a_c_string() {
        assert_eq!(
            as_text(b"\"caf\xE9\"", Format::Source(warpsmith_ir::Language::C)),
            "\"caf\\351\""
        );
    }
}
