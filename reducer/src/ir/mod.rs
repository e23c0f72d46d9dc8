//! Reduces LLVM IR.

mod jumps;
mod passes;
mod slice;
mod suspects;
mod tidy;

use std::cell::Cell;

use warpsmith_ir::{Module, Rules};

use self::passes::Pass;
use crate::search::{Hints, Oracle, Search};

/// The smallest module that can be reached from `module`, which must be interesting, by interesting steps.
/// None of them adds misuse: see [`Rules`].
pub fn reduce_ir(mut module: Module, hints: &Hints, oracle: &dyn Oracle) -> Module {
    module.name_numbered_locals();
    let (rules, was_held_back) = (Rules::of(&module), Cell::new(false));
    let admits = |candidate: &Module| {
        let is_legal = rules.admits(candidate);
        was_held_back.set(was_held_back.get() || !is_legal);
        is_legal
    };
    let mut reduction = Reduction {
        search: Search::new(oracle, module).within(&admits),
        retypes: oracle.allows_retyping(),
        renames: false,
        sweeps: false,
    };
    jumps::jump(&mut reduction.search, hints);
    reduction.run_to_the_end();
    // A symbol with a plain name may lose the linkage or the parameters that its own name needed.
    if was_held_back.get() {
        reduction.run_to_the_end();
    }
    reduction.search.into_best()
}

struct Reduction<'a> {
    search: Search<'a, Module>,
    retypes: bool,
    /// Whether the failure survives renaming locals, and removing dead code and unused parameters. If it
    /// does, every candidate gets that for free, and equal candidates get equal texts.
    renames: bool,
    sweeps: bool,
}

impl Reduction<'_> {
    /// Runs all passes until none helps, and then gives things plain names.
    fn run_to_the_end(&mut self) {
        loop {
            self.sweeps = self.allows(tidy::sweep);
            self.renames = self.allows(tidy::rename_locals);
            while self.run(passes::SHRINKING) {}
            let simplified = self.run(passes::SIMPLIFYING);
            // A failure may need the dead code or the unused parameter that a smaller candidate would leave.
            self.sweeps = false;
            if !(self.run(passes::UNSWEPT) || simplified) {
                break;
            }
        }
        // An input that was minimal already should get its own names back.
        self.search.allow_going_back();
        self.run(passes::COSMETIC);
    }

    /// Whether the best module is, or can be made, as `edit` leaves it.
    fn allows(&mut self, edit: fn(&mut Module)) -> bool {
        if self.search.stopped() {
            return false;
        }
        let mut candidate = self.search.best().clone();
        edit(&mut candidate);
        let candidate = tidy::finish(candidate, false, self.renames);
        candidate == *self.search.best() || self.search.first([candidate]).is_some()
    }

    /// Runs each pass once, and returns whether any helped.
    fn run(&mut self, passes: &[Pass]) -> bool {
        let (sweeps, renames) = (self.sweeps, self.renames);
        let finish = |module| tidy::finish(module, sweeps, renames);
        let mut improved = false;
        for pass in passes {
            match pass {
                _ if self.search.stopped() => break,
                Pass::Delta(edit) => improved |= passes::delta(&mut self.search, *edit, finish),
                Pass::Retyping(_) if !self.retypes => {}
                Pass::Choice(alternatives) | Pass::Retyping(alternatives) => loop {
                    let best = self.search.best().clone();
                    if self.search.first(alternatives(&best).map(finish)).is_none() {
                        break;
                    }
                    improved = true;
                },
            }
        }
        improved
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plainer_pointer_types_bring_in_no_cast_that_the_target_lacks() {
        // SPIR-V casts between its generic space 4 and another, so neither side may become plain `ptr` alone.
        let text = "define ptr addrspace(4) @f(ptr addrspace(1) %p) {
              %r = addrspacecast ptr addrspace(1) %p to ptr addrspace(4)
              ret ptr addrspace(4) %r
            }";
        let oracle = |text: &str| text.contains("addrspacecast ptr addrspace(1)");
        let reduced = reduce_ir(Module::parse(text).unwrap(), &Hints::default(), &oracle);
        assert!(
            reduced.to_string().contains("to ptr addrspace(4)"),
            "{reduced}"
        );
    }
}
