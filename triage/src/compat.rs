//! Released items under their old names.

#![expect(deprecated, reason = "these items use each other")]

use std::sync::Arc;

use warpsmith_corpus::Finding;
use warpsmith_driver::{Format, Invocation, Run, Signature, Tool, Toolchain};
use warpsmith_ir::Module;

use crate::{Case, Failure, Triager};

/// The compilers, and how much effort to spend on each crash.
#[deprecated = "use `Triager`"]
pub type Lab<'a> = Triager<'a>;

/// A case that has failed.
#[deprecated = "use `Failure`"]
#[derive(Clone, Debug)]
pub struct Crash {
    /// What was compiled, and how.
    pub case: Case,
    /// How it failed.
    pub signature: Signature,
    /// The function in which it did.
    pub function: Option<String>,
    accepted_by: Option<Arc<Toolchain>>,
}

impl Crash {
    /// The crash that a run of `case` shows, if any.
    pub fn of(case: Case, run: &Run) -> Option<Self> {
        Failure::of((&case).into(), run).map(Self::from)
    }
}

impl From<Failure> for Crash {
    fn from(
        Failure {
            compilation,
            signature,
            function,
            accepted_by,
        }: Failure,
    ) -> Self {
        Self {
            case: (&compilation).into(),
            signature,
            function,
            accepted_by,
        }
    }
}

impl Triager<'_> {
    /// Reduces and confirms a crash.
    #[deprecated = "use `Triager::minimize`"]
    pub fn explain(
        &self,
        crash: &Crash,
        wants_source: &dyn Fn(&Finding) -> bool,
    ) -> (Option<Finding>, Vec<Crash>) {
        let Crash {
            case,
            signature,
            function,
            accepted_by,
        } = crash.clone();
        let (finding, others) = self.minimize(
            &Failure {
                compilation: (&case).into(),
                signature,
                function,
                accepted_by,
            },
            wants_source,
        );
        (finding, others.into_iter().map(Crash::from).collect())
    }

    /// The crash that a refusal is, if `older` accepts the same program.
    #[deprecated = "use `Triager::new_rejection`"]
    pub fn newly_rejected(&self, case: &Case, run: &Run, older: &Arc<Toolchain>) -> Option<Crash> {
        self.new_rejection(&case.into(), run, older)
            .map(Crash::from)
    }
}

/// llc's or opt's arguments in one spelling, `-name=value`, starting with the triple if there is one.
#[deprecated = "use `Invocation::named` and `Invocation::for_module`"]
pub fn llc_style(args: &[String], module_triple: Option<&str>) -> Vec<String> {
    let module = Module {
        triple: module_triple.map(str::to_owned),
        ..Module::default()
    };
    Invocation::named(Tool::Llc, args, Format::Ir)
        .for_module(&module)
        .args()
}
