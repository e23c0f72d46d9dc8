//! Finds out which calls of intrinsics are legal on a machine, by compiling each alone.
//!
//! No table says so for a toolchain of tomorrow. A call that fails alone stays out of larger programs.

use std::collections::VecDeque;
use std::time::Duration;

use rustc_hash::FxHashSet;
use warpsmith_driver::{Flag, Invocation, OptLevel, Options, Run, Verdict};
use warpsmith_generator::{Config, Form};
use warpsmith_ir::Module;

use crate::setup::VERIFIER;
use crate::target::{Compiler, Unavailable};

/// The calls in one compiler run. Each that fails costs a run, in which the others are read again.
const PACK: usize = 24;
const PATIENCE: Duration = Duration::from_secs(2);

/// Tries calls on one machine.
pub(crate) struct Trial<'a> {
    pub(crate) compiler: &'a dyn Compiler,
    pub(crate) llc: &'a Invocation,
    pub(crate) generator: &'a Config,
}

impl Trial<'_> {
    /// The forms that compile to code that passes the machine verifier.
    pub(crate) fn legal(&self, forms: Vec<Form>) -> Result<Vec<Form>, Unavailable> {
        let verifying = self.llc.with_flag(Flag::new(VERIFIER));
        if verifying.ignored_flag().is_some() {
            return self.passing(self.llc, forms);
        }
        // GlobalISel selects some intrinsics without asking whether the CPU has them, so the other selector decides.
        let by_dag = verifying.without(|flag| flag.name().starts_with("-global-isel"));
        let forms = self.passing(&by_dag, forms)?;
        if by_dag == verifying {
            return Ok(forms);
        }
        self.passing(&verifying, forms)
    }

    /// Those of the legal forms that compile without optimisation too, so that none has passed by being folded.
    pub(crate) fn legal_at_any_level(&self, forms: Vec<Form>) -> Result<Vec<Form>, Unavailable> {
        let (forms, unoptimised) = (self.legal(forms)?, self.llc.with_level(Some(OptLevel::O0)));
        if unoptimised.ignored_flag().is_some() {
            return Ok(forms);
        }
        self.passing(&unoptimised, forms)
    }

    fn passing(&self, llc: &Invocation, forms: Vec<Form>) -> Result<Vec<Form>, Unavailable> {
        let (mut waiting, mut passed) = (VecDeque::from(forms), Vec::new());
        let mut size = PACK;
        while !waiting.is_empty() {
            let pack = take_pack(&mut waiting, size);
            let modules: Vec<_> = pack
                .iter()
                .zip(0..)
                .map(|(form, id)| self.generator.trial(form, id))
                .collect();
            let options = Options {
                cpu: Some(PATIENCE),
                ..Options::default()
            };
            let run = self
                .compiler
                .compile(llc, &Module::link(&modules).to_string(), options);
            if let Verdict::Inconclusive(reason) = run.verdict {
                return Err(Unavailable::Inconclusive(reason));
            }
            let count = pack.len();
            let unblamed = unblamed(pack, &run);
            if run.verdict == Verdict::Ok {
                passed.extend(unblamed);
            } else if count > 1 {
                // Where the log blames nobody, smaller packs will show who it was.
                size = if unblamed.len() == count {
                    count / 2
                } else {
                    PACK
                };
                unblamed
                    .into_iter()
                    .rev()
                    .for_each(|form| waiting.push_front(form));
            } else {
                size = PACK;
            }
        }
        Ok(passed)
    }
}

/// Takes the first forms that can share a module, in which one name has one declaration.
fn take_pack(waiting: &mut VecDeque<Form>, size: usize) -> Vec<Form> {
    let (mut pack, mut clashing) = (Vec::<Form>::new(), Vec::new());
    while pack.len() < size
        && let Some(form) = waiting.pop_front()
    {
        let is_clash = pack.iter().any(|other| other.callee() == form.callee());
        if is_clash {
            clashing.push(form)
        } else {
            pack.push(form)
        }
    }
    waiting.extend(clashing);
    pack
}

/// The forms that a run does not name. A failed run's log names the function or the intrinsic at fault. Output
/// names an intrinsic only if the compiler has taken it for an external function.
fn unblamed(pack: Vec<Form>, run: &Run) -> Vec<Form> {
    let (output, is_ok) = (run.output_text(), run.verdict == Verdict::Ok);
    let text: &str = if is_ok { &output } else { &run.log };
    let words: FxHashSet<&str> = text
        .split(|c: char| !c.is_ascii_alphanumeric() && !"._".contains(c))
        .collect();
    let is_named = |(form, id): &(Form, u64)| {
        words.contains(form.callee()) || (!is_ok && words.contains(&*format!("f{id}_")))
    };
    pack.into_iter()
        .zip(0..)
        .filter(|entry| !is_named(entry))
        .map(|(form, _)| form)
        .collect()
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use warpsmith_driver::{Limits, Machine, Runner, Toolchains};
    use warpsmith_generator::Intrinsic;
    use warpsmith_ir::Target;

    use super::*;
    use crate::target::generator_for;

    /// The legal calls of those intrinsics of LLVM 22 whose names hold `word`.
    fn legal(version: &str, cpu: &str, word: &str) -> Vec<String> {
        legal_under(&[], version, cpu, word)
    }

    fn legal_under(flags: &[String], version: &str, cpu: &str, word: &str) -> Vec<String> {
        let runner = Runner::new(Limits::default()).unwrap();
        let toolchains = Toolchains::new(&runner);
        let [toolchain, lister] = [version, "llc-22"].map(|name| toolchains.resolve(name).unwrap());
        let machine = Machine::new(Target::Amdgcn, Some(cpu));
        let generator = &generator_for(&toolchain, Target::Amdgcn, &machine);
        let mut intrinsics =
            Intrinsic::all_in(&lister.intrinsics(&runner, Target::Amdgcn).unwrap());
        intrinsics.retain(|intrinsic| intrinsic.name().contains(word));
        let forms = intrinsics
            .iter()
            .flat_map(|intrinsic| generator.forms(intrinsic));
        let llc = &toolchain
            .adopt(&Invocation::llc(machine).with_args(flags))
            .unwrap();
        let trial = Trial {
            compiler: &runner,
            llc,
            generator,
        };
        let legal = trial.legal_at_any_level(forms.collect()).unwrap();
        legal
            .iter()
            .map(|form| form.callee().to_owned())
            .sorted()
            .collect()
    }

    #[test]
    fn a_matrix_instruction_has_the_types_of_its_cpu_and_none_where_it_is_missing() {
        const NAME: &str = "llvm.amdgcn.wmma.f32.16x16x16.f16";
        assert_eq!(
            legal("llc-22", "gfx1100", NAME),
            [format!("{NAME}.v8f32.v16f16")]
        );
        assert_eq!(
            legal("llc-22", "gfx1200", NAME),
            [format!("{NAME}.v8f32.v8f16")]
        );
        assert_eq!(legal("llc-22", "gfx942", NAME), [""; 0]);
    }

    #[test]
    fn global_isel_makes_nothing_legal_that_the_cpu_lacks() {
        const NAME: &str = "llvm.amdgcn.smfmac.f32.16x16x128.bf8.fp8";
        let on = |cpu| legal_under(&["-global-isel".to_owned()], "llc-22", cpu, NAME);
        assert_eq!(on("gfx950"), [NAME]);
        assert_eq!(on("gfx942"), [""; 0]);
    }

    #[test]
    fn an_intrinsic_that_a_version_takes_for_a_function_fails_its_trial() {
        assert_eq!(legal("llc-22", "gfx950", "prng"), ["llvm.amdgcn.prng.b32"]);
        assert_eq!(legal("llc-19", "gfx942", "prng"), [""; 0]);
    }
}
