//! Moves through the tokens of a module. A method that returns `None` has not found what it reads.

use rustc_hash::FxHashMap;

use super::{MAX_BYTES, MAX_NESTING, ParseError};
use crate::lex::{self, Kind, Token};
use crate::{Name, Text, Type, text};

pub(super) struct Parser<'a> {
    source: &'a str,
    tokens: Vec<Token<'a>>,
    position: usize,
    pub(super) named_types: FxHashMap<Name, Type>,
    pub(super) typed_pointers: bool,
    /// The number that the next unnamed value or block gets.
    pub(super) next_number: u64,
}

impl<'a> Parser<'a> {
    pub(super) fn new(source: &'a str) -> Result<Self, ParseError> {
        if source.len() > MAX_BYTES {
            return Err(ParseError::TooLarge);
        }
        let (mut tokens, mut depth, mut stars, mut typed_pointers) = (Vec::new(), 0usize, 0, false);
        for token in lex::tokens(source) {
            depth = depth.saturating_add_signed(token.nesting());
            // Each `*` wraps a type once more, just as a bracket does.
            stars = if token.text == "*" {
                stars + 1
            } else if token.starts_line || token.text == "," {
                0
            } else {
                stars
            };
            typed_pointers |= stars > 0;
            if depth + stars > MAX_NESTING {
                return Err(ParseError::TooDeep(line_number(source, token.start())));
            }
            tokens.push(token);
        }
        // A quote that is never closed takes in the rest of the file, and would take in whatever we print next.
        let unclosed = tokens
            .last()
            .is_some_and(|token| token.text.matches('"').count() == 1);
        let named_types = FxHashMap::default();
        let parser = Self {
            source,
            tokens,
            position: 0,
            named_types,
            typed_pointers,
            next_number: 0,
        };
        if unclosed {
            Err(parser.not_ir(parser.tokens.len() - 1))
        } else {
            Ok(parser)
        }
    }

    pub(super) fn not_ir(&self, position: usize) -> ParseError {
        const SHOWN: usize = 40;
        let start = self.tokens[position].start();
        let line = self.source[start..]
            .chars()
            .take_while(|c| !c.is_control())
            .take(SHOWN)
            .collect();
        ParseError::NotIr(line_number(self.source, start), line)
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn rewind(&mut self, position: usize) {
        self.position = position;
    }

    pub(super) fn at_end(&self) -> bool {
        self.position >= self.tokens.len()
    }

    pub(super) fn at_line_end(&self) -> bool {
        self.token_at(0).is_none_or(|token| token.starts_line)
    }

    pub(super) fn token_at(&self, ahead: usize) -> Option<Token<'a>> {
        self.tokens.get(self.position + ahead).copied()
    }

    pub(super) fn peek_at(&self, ahead: usize) -> &'a str {
        self.token_at(ahead).map_or("", |token| token.text)
    }

    pub(super) fn peek(&self) -> &'a str {
        self.peek_at(0)
    }

    pub(super) fn next(&mut self) -> Option<Token<'a>> {
        self.token_at(0).inspect(|_| self.position += 1)
    }

    pub(super) fn eat(&mut self, text: &str) -> bool {
        self.peek() == text && self.next().is_some()
    }

    pub(super) fn expect(&mut self, text: &str) -> Option<()> {
        self.eat(text).then_some(())
    }

    /// Runs `read`, and goes back if it finds nothing.
    pub(super) fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let start = self.position;
        read(self).or_else(|| {
            self.position = start;
            None
        })
    }

    pub(super) fn symbol(&mut self, sigil: char) -> Option<Name> {
        let token = self.next().filter(|token| token.kind == Kind::Symbol)?;
        token.text.strip_prefix(sigil).map(text::name)
    }

    pub(super) fn integer<T: std::str::FromStr>(&mut self) -> Option<T> {
        self.next()?.text.parse().ok()
    }

    /// Gives an unnamed value or block the number that LLVM would.
    pub(super) fn number(&mut self, written: Option<Name>) -> Name {
        let name = written.unwrap_or_else(|| self.next_number.to_string().into());
        if let Ok(number) = name.parse::<u32>() {
            self.next_number = u64::from(number) + 1;
        }
        name
    }

    /// Skips one token, or a bracket with all that it holds.
    pub(super) fn skip_group(&mut self) -> Option<()> {
        let mut depth = self.next()?.nesting();
        while depth > 0 {
            depth += self.next()?.nesting();
        }
        (depth == 0).then_some(())
    }

    /// The source from the token at `start` up to here, unless that is nothing.
    pub(super) fn text_since(&self, start: usize) -> Option<Text> {
        let read = self.tokens.get(start..self.position)?;
        Some(self.source[read.first()?.start()..read.last()?.end()].into())
    }

    /// The text of one or more groups, up to where `done` holds.
    pub(super) fn text_until(&mut self, done: impl Fn(&Self) -> bool) -> Option<Text> {
        let start = self.position;
        self.skip_group()?;
        while !self.at_end() && !done(self) {
            self.skip_group()?;
        }
        self.text_since(start)
    }

    /// The text up to the end of the line, and of the lines that continue it.
    pub(super) fn rest_of_statement(&mut self) -> Option<Text> {
        self.text_until(|parser| {
            let continues = matches!(
                parser.peek(),
                "to" | "unwind" | "cleanup" | "catch" | "filter" | "," | "=" | "["
            ) || matches!(parser.tokens[parser.position - 1].text, "," | "=");
            parser.peek() == "}" || (parser.at_line_end() && !continues)
        })
    }
}

fn line_number(source: &str, offset: usize) -> usize {
    source[..offset].matches('\n').count() + 1
}
