//! A candidate, and the views of it that passes share. Each view is built on first use.

use std::cell::OnceCell;
use std::fmt;
use std::rc::Rc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::edit::{Change, apply};
use super::layout::layout;
use super::outline::{Declaration, Kind, outline};
use super::syntax::Tree;
use super::tokens::{Span, Tokens};

pub(super) struct Program {
    pub tokens: Tokens,
    /// False while the failure depends on comments or spacing, which edits must then leave alone.
    is_tidy: bool,
    outline: OnceCell<Vec<Declaration>>,
    tree: OnceCell<Tree>,
    mentions: OnceCell<FxHashMap<String, Vec<usize>>>,
}

impl Program {
    pub(super) fn verbatim(text: &str) -> Rc<Self> {
        let tokens = Tokens::new(text.to_owned());
        Self::new(text.to_owned(), layout(&tokens) == text)
    }

    fn new(text: String, is_tidy: bool) -> Rc<Self> {
        let (outline, tree, mentions) = Default::default();
        Rc::new(Self {
            tokens: Tokens::new(text),
            is_tidy,
            outline,
            tree,
            mentions,
        })
    }

    pub(super) fn tidied(&self) -> Rc<Self> {
        Self::new(layout(&self.tokens), true)
    }

    pub(super) fn with<'a>(&self, changes: impl IntoIterator<Item = &'a Change>) -> Rc<Self> {
        let edited = Self::new(apply(&self.tokens, changes), false);
        if self.is_tidy {
            edited.tidied()
        } else {
            edited
        }
    }

    /// Declarations outside function bodies. A scope comes before its members.
    pub(super) fn outline(&self) -> &[Declaration] {
        self.outline.get_or_init(|| outline(&self.tokens))
    }

    pub(super) fn tree(&self) -> &Tree {
        self.tree.get_or_init(|| Tree::parse(&self.tokens))
    }

    /// Where a word occurs, in order.
    pub(super) fn mentions(&self, word: &str) -> &[usize] {
        let index = self.mentions.get_or_init(|| {
            let mut index: FxHashMap<String, Vec<usize>> = FxHashMap::default();
            for at in self.tokens.all() {
                let directive = self.tokens.directive(at);
                let (tokens, span) = directive
                    .as_ref()
                    .map_or((&self.tokens, at..at + 1), |line| (line, line.all()));
                for word in span.filter(|&word| tokens.is_word(word)) {
                    index
                        .entry(tokens.at(word).to_owned())
                        .or_default()
                        .push(at);
                }
            }
            index
        });
        index.get(word).map_or(&[], Vec::as_slice)
    }

    /// Where the word at `name` occurs outside `span`.
    pub(super) fn uses_outside(&self, name: usize, span: &Span) -> impl Iterator<Item = usize> {
        self.mentions(self.tokens.at(name))
            .iter()
            .copied()
            .filter(move |at| !span.contains(at))
    }

    /// Where the variable declared at `name` is used, up to `end`.
    pub(super) fn uses_until(&self, name: usize, end: usize) -> Vec<usize> {
        let all = self.mentions(self.tokens.at(name));
        let later = all[all.partition_point(|&at| at <= name)..]
            .iter()
            .copied()
            .take_while(|&at| at < end);
        later
            .filter(|&at| !matches!(self.tokens.before(at), "." | "->" | "::"))
            .collect_vec()
    }

    pub(super) fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.outline()
            .iter()
            .filter(|declaration| declaration.kind == Kind::Function)
            .filter_map(|declaration| {
                Some(Function {
                    declaration,
                    name: *declaration.names.first()?,
                    parameters: declaration.signature.clone()?,
                    body: declaration.body.clone()?,
                })
            })
    }

    /// The functions that nothing calls, whose signatures are therefore free to change.
    pub(super) fn entry_points(&self) -> impl Iterator<Item = Function<'_>> {
        self.functions().filter(|function| {
            !function.declaration.is_member
                && self
                    .uses_outside(function.name, &function.declaration.span)
                    .next()
                    .is_none()
        })
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.tokens.text())
    }
}

/// The definition of a named function. The spans exclude their brackets.
pub(super) struct Function<'a> {
    pub declaration: &'a Declaration,
    pub name: usize,
    pub parameters: Span,
    pub body: Span,
}

impl Function<'_> {
    pub(super) fn add_parameters(&self, change: Change, tokens: &Tokens, added: &str) -> Change {
        match tokens.slice(self.parameters.clone()) {
            _ if added.is_empty() => change,
            "" | "void" => change.replace(self.parameters.clone(), added),
            _ => change.insert(self.parameters.end, format!(", {added}")),
        }
    }
}
