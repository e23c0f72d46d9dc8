//! A result that the LangRef does not allow, in the words of a report.

use std::fmt;

use serde::Serialize;

use super::symptom::{Extent, Symptom};
use crate::launch::Launch;

/// A launch on which emitted code is wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Mismatch {
    /// The function that was called, or the global whose initialiser is wrong, without its `@`.
    pub function: String,
    /// Each argument, as in `i16 %x = -1`.
    pub input: Vec<String>,
    /// What is wrong: `the result`, or a place in a buffer or a global.
    pub place: String,
    /// The values that the LangRef allows there.
    pub expected: String,
    /// What the compiled code gives.
    pub actual: String,
    /// The emitted instructions that ran, each with the value that it gave.
    pub trace: Vec<String>,
    /// The position in `trace` of the first instruction that goes wrong, where that is known.
    pub first_wrong: Option<usize>,
    /// What that instruction computes by the ISA's manual, where the interpreter can say that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    /// All of the input, as data.
    pub launch: Option<Launch>,
    /// What a real GPU made of the same input, if one was asked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hardware: Option<Hardware>,
    /// Whether `actual` is what the IR gives once it is optimised, before any back end.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_optimised: bool,
    /// What goes wrong, if the function's other launches bear that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symptom: Option<Symptom>,
    /// How many of the function's launches are wrong, if all were tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extent: Option<Extent>,
    /// For a fault of NVIDIA's assembler, what it takes to show that without LLVM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub demonstration: Option<Demonstration>,
}

/// One launch of a kernel, as NVIDIA's driver takes it. Bytes are in hexadecimal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Demonstration {
    pub(crate) ptx: String,
    pub(crate) kernel: String,
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) dynamic_shared: u32,
    /// The address that the pointers take `memory` to begin at.
    pub(crate) base: u64,
    pub(crate) memory: String,
    pub(crate) arguments: Vec<String>,
}

/// What a real GPU made of an input.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "verdict", rename_all = "kebab-case")]
pub enum Hardware {
    /// It is wrong, as the interpreter is.
    Confirms {
        /// The GPU and its driver.
        device: String,
        /// What it gives.
        actual: String,
    },
    /// It is right, though the interpreter is not.
    IsRight {
        /// The GPU and its driver.
        device: String,
    },
    /// It is wrong where the interpreter is right, but not with the assembler's optimisations off.
    IsWrongIfOptimised {
        /// The GPU and its driver.
        device: String,
    },
    /// It is wrong where the interpreter is right, also with the assembler's optimisations off.
    IsWrongAlone {
        /// The GPU and its driver.
        device: String,
    },
}

impl Mismatch {
    /// Whether the emitted code is right, and NVIDIA's assembler makes it wrong.
    pub fn blames_assembler(&self) -> bool {
        matches!(self.hardware, Some(Hardware::IsWrongIfOptimised { .. }))
    }
}

/// The input, both values, what hardware says and the trace, on lines of their own.
impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Wrong code in @{}: {}", self.function, self.place)?;
        let labels = std::iter::once("input:").chain(std::iter::repeat(""));
        for (label, argument) in labels.zip(&self.input) {
            writeln!(f, "  {label:9} {argument}")?;
        }
        writeln!(
            f,
            "  expected: {}\n  actual:   {}",
            self.expected, self.actual
        )?;
        if let Some(Extent {
            wrong,
            tried,
            other,
        }) = &self.extent
        {
            writeln!(
                f,
                "  affected: {wrong} of the {tried} launches that were tried"
            )?;
            (other.iter()).try_for_each(|other| writeln!(f, "  also:     {other}"))?;
        }
        if self.is_optimised {
            return writeln!(
                f,
                "Both values are the evaluator's, for the IR before and after the optimiser."
            );
        }
        if self.launch.is_none() {
            return Ok(());
        }
        match &self.hardware {
            Some(hardware) => writeln!(f, "  hardware: {hardware}")?,
            None => writeln!(
                f,
                "  hardware: not tried; the actual value is an interpreter's"
            )?,
        }
        writeln!(
            f,
            "The emitted code that ran, with the values that the interpreter gives:"
        )?;
        self.trace
            .iter()
            .try_for_each(|line| writeln!(f, "  {line}"))?;
        if let Some(rule) = &self.rule {
            writeln!(f, "The ISA's rule for the marked instruction: {rule}.")?;
        }
        if self
            .trace
            .iter()
            .chain([&self.actual])
            .any(|line| line.contains("0xa5"))
        {
            writeln!(
                f,
                "Bytes of 0xa5 stand for an unknown value: nothing has written it, or the target leaves it undefined."
            )?;
        }
        Ok(())
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Confirms { device, actual } => write!(f, "confirmed; {device} gives {actual}"),
            Self::IsRight { device } => {
                write!(f, "not confirmed; {device} gives the expected value")
            }
            Self::IsWrongIfOptimised { device } => write!(
                f,
                "only {device} is wrong, and only if its driver optimises the PTX, so this is for NVIDIA to fix"
            ),
            Self::IsWrongAlone { device } => write!(
                f,
                "only {device} is wrong, whether or not its driver optimises"
            ),
        }
    }
}
