//! One generated function, kernel or file, and how several of them share a compiler run.

use std::borrow::Borrow;

use warpsmith_driver::{Run, Verdict};
use warpsmith_generator::Kernel;
use warpsmith_ir::{Construct, Module};

use crate::pairs::{self, Situation};

/// What a program source makes. All programs of a batch use the same case of this enum.
pub(crate) enum Code {
    /// IR that can be linked with the rest of its batch, because its names hold the program's ID.
    Ir(Module),
    /// IR that gets a run of its own, because it is slow to compile or likely to fail.
    Alone(Module),
    /// Source that can share a file with the rest of its batch, for the same reason.
    Kernel(Kernel),
    /// A whole file in any language, which is compiled alone, and what it is made of.
    File(String, Vec<Construct>),
}

pub(crate) struct TestProgram {
    /// Every global name that it defines holds `f{id}_`, `h{id}_` or `k{id}_`. That keeps names apart in a pack,
    /// and tells which program a log speaks of.
    id: u64,
    code: Code,
    /// Its constructs, sorted, including its attributes, metadata and constants.
    pub(crate) constructs: Vec<Construct>,
    /// The construct that it is mainly about.
    pub(crate) principal: Option<Construct>,
    pub(crate) situations: Vec<Situation>,
}

impl TestProgram {
    /// `None` if the code does nothing, because all that it was to do is being avoided.
    pub(crate) fn new(id: u64, code: Code) -> Option<Self> {
        let (mut constructs, lesser) = match &code {
            Code::Ir(module) | Code::Alone(module) => {
                (module.constructs(), module.lesser_constructs())
            }
            Code::Kernel(kernel) => (kernel.constructs().to_vec(), Vec::new()),
            Code::File(_, constructs) => (constructs.clone(), Vec::new()),
        };
        let is_trivial =
            |construct: &Construct| construct.element.is_empty() && construct.is_plumbing();
        if constructs.iter().all(is_trivial) && !matches!(code, Code::File(..)) {
            return None;
        }
        let principal = Construct::principal(&constructs).cloned();
        let situations = match &code {
            Code::Ir(module) | Code::Alone(module) => pairs::of_module(module),
            _ => constructs.iter().map(pairs::of_construct).collect(),
        };
        constructs.extend(lesser);
        constructs.sort_unstable();
        constructs.dedup();
        Some(Self {
            id,
            code,
            constructs,
            principal,
            situations,
        })
    }

    pub(crate) fn can_share_a_run(&self) -> bool {
        !matches!(self.code, Code::Alone(_) | Code::File(..))
    }

    /// Whether a function of this name is the program's, in a pack.
    pub(crate) fn defines(&self, name: &str) -> bool {
        let has_id_after = |letter| name.contains(&format!("{letter}{}_", self.id));
        self.can_share_a_run() && ['f', 'h', 'k'].into_iter().any(has_id_after)
    }

    /// Its IR, unless it is source.
    pub(crate) fn to_module(&self) -> Option<Module> {
        match &self.code {
            Code::File(text, _) => Module::parse(text).ok(),
            _ => self.module().cloned(),
        }
    }

    fn module(&self) -> Option<&Module> {
        match &self.code {
            Code::Ir(module) | Code::Alone(module) => Some(module),
            _ => None,
        }
    }

    fn kernel(&self) -> Option<&Kernel> {
        match &self.code {
            Code::Kernel(kernel) => Some(kernel),
            _ => None,
        }
    }
}

fn kernels(pack: &[impl Borrow<TestProgram>]) -> Vec<&Kernel> {
    pack.iter()
        .filter_map(|program| program.borrow().kernel())
        .collect()
}

/// One file that holds all the programs of a pack.
pub(crate) fn text_of(pack: &[impl Borrow<TestProgram>]) -> String {
    match pack.first().map(|first| &first.borrow().code) {
        Some(Code::File(text, _)) => text.clone(),
        Some(Code::Kernel(_)) => Kernel::unit(&kernels(pack)),
        Some(Code::Ir(module) | Code::Alone(module)) if pack.len() == 1 => module.to_string(),
        _ => Module::link(pack.iter().filter_map(|program| program.borrow().module())).to_string(),
    }
}

/// The position of the program that a run's log names, by a function's name or by a line.
pub(crate) fn named_by(pack: &[TestProgram], run: &Run) -> Option<usize> {
    let owner = |name: &String| pack.iter().position(|program| program.defines(name));
    let by_name = run.function.as_ref().and_then(owner);
    by_name.or_else(|| match &run.verdict {
        Verdict::Refused(diagnostic) | Verdict::Invalid(diagnostic) => {
            Kernel::at_line(&kernels(pack), diagnostic.line?)
        }
        _ => None,
    })
}
