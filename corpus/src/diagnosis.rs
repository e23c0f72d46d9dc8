//! What further runs have shown about a finding: the pass to blame, and the change that brought or fixed it.

use std::fmt;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use warpsmith_driver::{Format, Invocation, Tool, Toolchains, digest};

use crate::{Finding, Input, Outcome};

const DIAGNOSIS: &str = "diagnosis";
/// The field that says which reproducer and build the diagnosis is of. Merging may replace those.
const DIAGNOSED: &str = "diagnosed";
const BISECTED: &str = "bisected";
/// The field that holds how the newest toolchain fails on the same reproducer, if it fails in another way.
const NEWEST: &str = "newest";
const GENERATED: &str = "generated";

/// What a closer look at the reproducer has shown, on the finding's own toolchain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Diagnosis {
    /// The signal that ends the compiler, such as `SIGSEGV`.
    pub signal: Option<String>,
    /// The commit that the compiler was built from.
    pub commit: Option<String>,
    /// A log whose stack dump has more names than the finding's own.
    pub symbolized_log: Option<String>,
    /// What the verifier says, where an earlier stage than the one that fails has made something invalid.
    pub verifier_log: Option<String>,
    /// The pass to blame.
    pub culprit: Option<Culprit>,
    /// A test that runs that pass alone, and fails.
    pub test: Option<PassTest>,
    /// Where the machine verifier objects: what comes of the same command without the verifier.
    pub without_verifier: Option<String>,
}

/// Another failure of a finding's reproducer.
#[derive(Serialize, Deserialize)]
struct OtherFailure {
    /// Which reproducer and build the finding had then. Merging may replace those.
    of: String,
    finding: Finding,
    log: String,
}

/// The pass that is to blame for a failure.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culprit {
    /// Its name on a command line, or else in logs.
    pub pass: String,
    /// What it does wrong.
    pub fault: Fault,
}

/// What a pass does wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fault {
    /// The compiler stops in it.
    Fails,
    /// The IR verifies before it, and not after it.
    BreaksIr,
    /// The machine verifier first complains after it.
    BreaksMachineCode,
    /// The failure comes later, but not if the optional passes end before this one.
    LeadsThere,
    /// The code is right before it, and wrong after it.
    Miscompiles,
    /// The code is right before it, and goes wrong without any optional pass.
    MiscompilesOrLater,
}

impl Culprit {
    /// Blames `pass`.
    pub fn new(pass: impl Into<String>, fault: Fault) -> Self {
        let pass = pass.into();
        Self { pass, fault }
    }
}

impl fmt::Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = match self.fault {
            Fault::Fails => "fails",
            Fault::BreaksIr => "leaves invalid IR",
            Fault::BreaksMachineCode => "leaves bad machine code",
            Fault::LeadsThere => "leads there (it compiles if -opt-bisect-limit stops before that)",
            Fault::Miscompiles => "makes the code wrong",
            Fault::MiscompilesOrLater => {
                "makes the code wrong, or a later pass that always runs does"
            }
        };
        write!(f, "{} {what}", self.pass)
    }
}

/// IR or machine IR on which one pass fails by itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PassTest {
    /// opt for IR, llc for machine IR.
    pub tool: Tool,
    /// What to type for that tool of the finding's own toolchain.
    pub program: String,
    /// Its arguments, without input and output.
    pub args: Vec<String>,
    /// Its input.
    pub text: String,
}

impl PassTest {
    /// The test that runs `invocation` on `text`.
    pub fn new(invocation: &Invocation, text: String) -> Self {
        let (tool, args) = (invocation.tool, invocation.args());
        let program = Toolchains::short_name(invocation.program.path());
        Self {
            tool,
            program,
            args,
            text,
        }
    }

    /// The name of the lit test in the finding's folder.
    pub fn file_name(&self) -> &'static str {
        match self.tool {
            Tool::Llc => "pass.mir",
            _ => "pass.ll",
        }
    }

    /// What fails on it, with the tool by its usual name.
    pub fn invocation(&self) -> Invocation {
        let format = match self.tool {
            Tool::Llc => Format::Mir,
            _ => Format::Ir,
        };
        Invocation::named(self.tool, &self.args, format)
    }
}

/// Which way a change went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Direction {
    /// The failure came.
    Introduced,
    /// The failure went.
    Fixed,
}

/// A commit or a ready-made build.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Revision {
    /// The commit's hash, or the build's name.
    pub name: String,
    /// The commit's subject, or the build's version.
    pub description: String,
}

impl fmt::Display for Revision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.description)
    }
}

/// The place in a history at which a failure comes or goes. Both sides of it were run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Boundary {
    /// Whether it comes or goes.
    pub direction: Direction,
    /// Which reproducer was run.
    pub input: Input,
    /// The last revision before the change.
    pub before: Revision,
    /// The first revision that is known to have the change.
    pub after: Revision,
    /// The names of those between them, which could not be tested. The change may be in any.
    pub untested: Vec<String>,
    /// The diagnostic, if the side without the failure does not compile the reproducer either.
    pub refusal: Option<String>,
}

impl fmt::Display for Boundary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (input, before, after) = (self.input, &self.before, &self.after);
        let (verb, earlier) = match (self.direction, &self.refusal) {
            (Direction::Introduced, None) => ("Introduced", "compiles"),
            (Direction::Introduced, Some(_)) => ("Introduced", "refuses"),
            (Direction::Fixed, None) => ("Fixed", "fails on"),
            (Direction::Fixed, Some(_)) => ("Turned into a diagnostic", "fails on"),
        };
        write!(f, "{verb} by {after}")?;
        if !self.untested.is_empty() {
            let names = self.untested.join(", ");
            write!(f, ", or by one that could not be tested: {names}")?;
        }
        write!(f, ". Before that, {before} {earlier} the {input}.")?;
        let mut refusal = self.refusal.iter();
        refusal.try_for_each(|message| write!(f, " The diagnostic is: {message}"))
    }
}

impl Finding {
    fn field<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        T::deserialize(self.other.get(name)?).ok()
    }

    pub(crate) fn set_field(&mut self, name: &str, value: impl Serialize) {
        let value = serde_json::to_value(value).unwrap_or_default();
        self.other.insert(name.to_owned(), value);
    }

    fn run_digest(&self) -> String {
        let start = [&self.toolchain.build, &self.texts.reproducer];
        digest(start.into_iter().chain(&self.args))
    }

    /// Its diagnosis, if this very reproducer has had one.
    pub fn diagnosis(&self) -> Option<Diagnosis> {
        if self.field::<String>(DIAGNOSED)? != self.run_digest() {
            return None;
        }
        self.field(DIAGNOSIS)
    }

    /// The test for a single pass that is on record, whichever reproducer it was made from.
    pub(crate) fn stored_pass_test(&self) -> Option<PassTest> {
        self.field::<Diagnosis>(DIAGNOSIS)?.test
    }

    /// Stores the diagnosis of its present reproducer.
    pub fn set_diagnosis(&mut self, diagnosis: &Diagnosis) {
        self.set_field(DIAGNOSED, self.run_digest());
        self.set_field(DIAGNOSIS, diagnosis);
    }

    /// The finding that the same reproducer gives on the newest toolchain, if that is another one.
    pub fn newest_failure(&self) -> Option<Self> {
        let OtherFailure {
            of,
            mut finding,
            log,
        } = self.field(NEWEST)?;
        let newest = self.newest_cell()?;
        if of != self.run_digest() || newest.toolchain != finding.toolchain {
            return None;
        }
        finding.texts.reproducer.clone_from(&self.texts.reproducer);
        finding.texts.log = log;
        finding.built.clone_from(&self.built);
        let signature = finding.signature.to_string();
        let cells = self.comparison.cells.iter().cloned();
        finding.comparison.cells = cells.filter(|cell| cell.input == Input::Ir).collect();
        for cell in &mut finding.comparison.cells {
            if let Outcome::Failed { title, same, .. } = &mut cell.outcome {
                *same = *title == signature;
            }
        }
        if self.is_generated() {
            finding.set_generated();
        }
        Some(finding)
    }

    /// Stores the finding that the same reproducer gives on the newest toolchain.
    pub fn set_newest_failure(&mut self, finding: Self) {
        let (of, log) = (self.run_digest(), finding.texts.log.clone());
        self.set_field(NEWEST, OtherFailure { of, finding, log });
    }

    /// Where bisection has seen it come or go.
    pub fn boundaries(&self) -> Vec<Boundary> {
        self.field(BISECTED).unwrap_or_default()
    }

    /// Stores what a bisection has found, in the place of older results with the same direction.
    pub fn add_boundaries(&mut self, found: &[Boundary]) {
        let mut all = self.boundaries();
        all.retain(|old| found.iter().all(|new| new.direction != old.direction));
        all.extend_from_slice(found);
        self.set_field(BISECTED, all);
    }

    /// Whether a campaign has met it.
    pub fn is_generated(&self) -> bool {
        self.field(GENERATED).unwrap_or(false)
    }

    /// Says that a campaign has met it.
    pub fn set_generated(&mut self) {
        self.set_field(GENERATED, true);
    }
}
