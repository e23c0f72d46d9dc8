//! The passes, one to a file, and their order.

mod aliases;
mod conditionals;
mod declarations;
mod declarators;
mod expressions;
mod extract;
mod fields;
mod halves;
mod hoist;
mod isolate;
mod lines;
mod literals;
mod locals;
mod macros;
mod namespaces;
mod parameters;
mod reachable;
mod results;
mod slice;
mod specifiers;
mod statements;
mod templates;
mod unparsed;
mod variables;
mod wrappers;

use std::rc::Rc;

use super::clues::Clues;
use super::edit::Change;
use super::program::Program;

pub(super) type Propose = fn(&Program) -> Vec<Change>;
pub(super) type Jumps = for<'a> fn(&'a Program, &'a Clues) -> Candidates<'a>;
type Candidates<'a> = Box<dyn Iterator<Item = Rc<Program>> + 'a>;

pub(super) enum Pass {
    /// Offers whole programs, boldest first. One at most is taken.
    Jump(Jumps),
    /// The same, again and again while one is taken.
    Repeated(Jumps),
    /// Offers changes that combine and mostly work, so they are tried in bulk.
    Together(Propose),
    /// Offers changes that conflict or mostly fail, so they are tried one at a time.
    Singly(Propose),
}

/// Removes what another pass has left unused.
pub(super) const SWEEP: Pass = Pass::Jump(reachable::jumps);

/// Passes that drop most of a large file. They come first, since every run on the whole of it is slow.
pub(super) const COARSE: &[Pass] = &[SWEEP, Pass::Repeated(halves::jumps)];

pub(super) const OPENING: &[Pass] = &[
    Pass::Singly(conditionals::propose),
    Pass::Singly(macros::propose),
    Pass::Jump(isolate::jumps),
    Pass::Jump(slice::jumps),
    SWEEP,
    Pass::Jump(extract::jumps),
];

pub(super) const ROUND: &[Pass] = &[
    Pass::Together(declarators::propose),
    Pass::Together(statements::propose),
    Pass::Together(locals::propose),
    Pass::Together(parameters::propose),
    Pass::Together(declarations::propose),
    Pass::Singly(hoist::propose),
    Pass::Singly(expressions::propose),
    Pass::Singly(wrappers::propose),
    Pass::Singly(variables::propose),
    Pass::Singly(templates::propose),
    Pass::Singly(results::propose),
    Pass::Singly(fields::propose),
    Pass::Singly(aliases::propose),
    Pass::Together(namespaces::propose),
    Pass::Together(specifiers::propose),
    Pass::Together(literals::propose),
    Pass::Singly(conditionals::propose),
    Pass::Singly(macros::propose),
    Pass::Together(lines::propose),
    Pass::Singly(unparsed::propose),
];
