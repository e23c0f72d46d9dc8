//! Turns a file's bytes into text, however it was saved.

use std::fmt::Write;

const ESCAPE: &str = "\x1b[";

/// The text of a file: without a byte-order mark or colours, with plain line ends and spaces, from UTF-8 or UTF-16.
///
/// A byte that is not UTF-8 becomes `\XX`, which means that same byte in an IR string and nothing in a comment.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(
            &rest
                .as_chunks()
                .0
                .iter()
                .map(|&pair| unit(pair))
                .collect::<Vec<_>>(),
        )
    };
    let text = match bytes {
        // What PowerShell's `>` writes.
        [0xFF, 0xFE, rest @ ..] => wide(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => wide(rest, u16::from_be_bytes),
        _ => bytes
            .utf8_chunks()
            .fold(String::with_capacity(bytes.len()), |mut text, chunk| {
                text.push_str(chunk.valid());
                for byte in chunk.invalid() {
                    let _ = write!(text, "\\{byte:02X}");
                }
                text
            }),
    };
    let text = if text.contains(ESCAPE) {
        without_colours(&text)
    } else {
        text
    };
    if !text.contains(['\r', '\u{feff}', '\u{a0}']) {
        return text;
    }
    // Web pages indent with no-break spaces. Inside quotes, one is data.
    let line = |line: &str| {
        line.split('"')
            .zip([true, false].into_iter().cycle())
            .map(|(part, is_code)| {
                if is_code {
                    part.replace('\u{a0}', " ")
                } else {
                    part.to_owned()
                }
            })
            .collect::<Vec<_>>()
            .join("\"")
    };
    text.trim_start_matches('\u{feff}')
        .replace("\r\n", "\n")
        .split(['\n', '\r'])
        .map(line)
        .collect::<Vec<_>>()
        .join("\n")
}

/// CI logs and saved terminals keep the codes that set a colour, and that clear the rest of a line.
fn without_colours(text: &str) -> String {
    let mut parts = text.split(ESCAPE);
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ';')
            .strip_prefix(['m', 'K'])
        {
            Some(rest) => plain.push_str(rest),
            None => plain.extend([ESCAPE, part]),
        }
    }
    plain
}

#[cfg(test)]
mod tests {
    use super::decode;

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
}
