//! One generated function or kernel, which can share a compiler run with others.

use warpsmith_driver::{Run, Verdict};
use warpsmith_generator::Kernel;
use warpsmith_ir::{Construct, Module};

pub(crate) enum Code {
    Ir(Module),
    Source(Kernel),
}

pub(crate) struct Program {
    /// What every name that it defines holds, after one letter and before an underscore.
    id: u64,
    code: Code,
    /// Sorted, and with the lesser ones.
    pub(crate) constructs: Vec<Construct>,
    /// What it is mainly about.
    pub(crate) principal: Construct,
}

impl Program {
    /// `None` if everything that it was to do is being avoided.
    pub(crate) fn new(id: u64, code: Code) -> Option<Self> {
        let (mut constructs, lesser) = match &code {
            Code::Ir(module) => (module.constructs(), module.lesser_constructs()),
            Code::Source(kernel) => (kernel.constructs().to_vec(), Vec::new()),
        };
        let principal = Construct::principal(&constructs)?.clone();
        constructs
            .iter()
            .find(|construct| !construct.element.is_empty() || !construct.is_plumbing())?;
        constructs.extend(lesser);
        constructs.sort_unstable();
        constructs.dedup();
        Some(Self {
            id,
            code,
            constructs,
            principal,
        })
    }

    fn kernels(pack: &[Self]) -> Vec<&Kernel> {
        pack.iter()
            .filter_map(|program| {
                if let Code::Source(kernel) = &program.code {
                    Some(kernel)
                } else {
                    None
                }
            })
            .collect()
    }

    /// One file that holds all of them.
    pub(crate) fn text(pack: &[Self]) -> String {
        match pack {
            [
                Self {
                    code: Code::Ir(module),
                    ..
                },
            ] => module.to_string(),
            [
                Self {
                    code: Code::Source(_),
                    ..
                },
                ..,
            ] => Kernel::unit(&Self::kernels(pack)),
            _ => Module::link(pack.iter().filter_map(|program| {
                if let Code::Ir(module) = &program.code {
                    Some(module)
                } else {
                    None
                }
            }))
            .to_string(),
        }
    }

    /// Which of them a run that did not succeed is about, if its log says.
    pub(crate) fn named(pack: &[Self], run: &Run) -> Option<usize> {
        if pack.len() == 1 {
            return Some(0);
        }
        let by_name = run.function.as_ref().and_then(|name| {
            pack.iter().position(|program| {
                ['f', 'h', 'k']
                    .iter()
                    .any(|letter| name.contains(&format!("{letter}{}_", program.id)))
            })
        });
        by_name.or_else(|| match &run.verdict {
            Verdict::Refused(diagnostic) | Verdict::Invalid(diagnostic) => Kernel::at_line(
                &Some(Self::kernels(pack)).filter(|kernels| !kernels.is_empty())?,
                diagnostic.line?,
            ),
            _ => None,
        })
    }
}
