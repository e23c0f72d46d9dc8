//! The directives that give a variable its content.

use super::operand::number;

/// A variable as the assembly spells it out.
#[derive(Debug, Default)]
pub(super) struct Variable<'t> {
    pub(super) size: usize,
    /// Runs of bytes by offset. Everything between them is zero.
    pub(super) bytes: Vec<(usize, Vec<u8>)>,
    /// Each expression that names a symbol, with its offset and its size.
    pub(super) relocations: Vec<(usize, usize, &'t str)>,
    /// Whether a directive in it has no model.
    pub(super) is_unread: bool,
}

impl<'t> Variable<'t> {
    pub(super) fn add(&mut self, directive: &str, argument: &'t str) {
        self.is_unread |= self.try_add(directive, argument).is_none();
    }

    fn try_add(&mut self, directive: &str, argument: &'t str) -> Option<()> {
        let size = match directive {
            ".byte" => 1,
            ".short" => 2,
            ".long" => 4,
            ".quad" => 8,
            ".zero" | ".space" => {
                let (count, byte) = argument.split_once(',').unwrap_or((argument, "0"));
                return self.repeat(number(count)?, number(byte.trim())? as u8);
            }
            ".fill" => {
                let [count, "1", byte] = argument.split(',').map(str::trim).collect::<Vec<_>>()[..]
                else {
                    return None;
                };
                return self.repeat(number(count)?, number(byte)? as u8);
            }
            ".ascii" | ".asciz" => {
                let mut bytes = unquote(argument)?;
                bytes.extend((directive == ".asciz").then_some(0));
                self.push(bytes);
                return Some(());
            }
            _ => return None,
        };
        match number(argument) {
            Some(value) => self.push(value.to_le_bytes()[..size].to_vec()),
            None => {
                self.relocations.push((self.size, size, argument));
                self.size += size;
            }
        }
        Some(())
    }

    fn repeat(&mut self, count: i64, byte: u8) -> Option<()> {
        const LONGEST_RUN: usize = 1 << 20;
        match (usize::try_from(count).ok()?, byte) {
            (count, 0) => self.size = self.size.checked_add(count)?,
            (count @ ..=LONGEST_RUN, _) => self.push(vec![byte; count]),
            _ => return None,
        }
        Some(())
    }

    fn push(&mut self, bytes: Vec<u8>) {
        let offset = self.size;
        self.size += bytes.len();
        self.bytes.push((offset, bytes));
    }
}

/// The bytes of a string with C's escapes, in which three octal digits stand for a byte.
fn unquote(text: &str) -> Option<Vec<u8>> {
    let (mut rest, mut bytes) = (text.strip_prefix('"')?.bytes(), Vec::new());
    loop {
        bytes.push(match rest.next()? {
            b'"' => return Some(bytes),
            b'\\' => match rest.next()? {
                b'b' => 8,
                b't' => b'\t',
                b'n' => b'\n',
                b'f' => 12,
                b'r' => b'\r',
                first @ b'0'..=b'3' => {
                    (first - b'0') << 6 | (rest.next()? & 7) << 3 | rest.next()? & 7
                }
                other => other,
            },
            other => other,
        });
    }
}
