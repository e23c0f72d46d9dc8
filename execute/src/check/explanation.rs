//! Puts a failing launch into the words of a report.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::culprit::{self, Culprit};
use super::difference::{Difference, Site, list, show_bytes};
use super::mismatch::Mismatch;
use super::subject::{Subject, Trial};
use crate::interface::Interface;
use crate::isa::{Line, Record};
use crate::launch::{Buffer, Content, Input, Launch};
use crate::layout::Scalar;
use crate::stop::Stop;
use crate::value::{low_bits, show};

/// How many instructions a report shows from each end of a long run, and on each side of the culprit.
const TRACE_END: usize = 12;
/// How many values of a buffer a report shows.
const VALUES_SHOWN: usize = 16;

impl Subject<'_, '_> {
    /// A mismatch with a trace. Looking for the first wrong instruction takes many more runs.
    pub(crate) fn explain(
        &self,
        trial: &Trial,
        difference: Difference,
        finds_culprit: bool,
    ) -> Result<Mismatch, Stop> {
        let expected = self.evaluate(&trial.recipe, finds_culprit).0?;
        let traced = self.run(trial.recipe.clone(), expected, Record::tracing())?;
        let culprit = finds_culprit
            .then(|| culprit::find(self, &traced, &difference))
            .flatten();
        let (trace, first_wrong) = excerpt(&traced.record.trace.unwrap_or_default(), culprit);
        let launch = traced.expected.launch;
        let names = buffer_names(self.interface, &launch);
        let place = match difference.site {
            Site::Ending | Site::Result { .. } => "the result".to_owned(),
            Site::Buffer { buffer, offset } => {
                format!("the memory at {}", displaced(&names[buffer], offset))
            }
            Site::Variable { global, offset } => {
                let name = format!("@{}", self.program.module.globals[global].name);
                format!("the memory at {}", displaced(&name, offset))
            }
        };
        Ok(Mismatch {
            function: self.interface.function.name.to_string(),
            input: inputs(self.interface, &launch, &names),
            place,
            expected: difference.expected,
            actual: difference.actual,
            trace,
            first_wrong,
            launch: Some(launch),
            hardware: None,
        })
    }
}

pub(super) fn displaced(name: &str, offset: i64) -> String {
    let sign = if offset < 0 { '-' } else { '+' };
    format!("{name} {sign} {}", offset.unsigned_abs())
}

/// What to call each buffer: after the first pointer that leads to it.
fn buffer_names(interface: &Interface<'_>, launch: &Launch) -> Vec<String> {
    // Buffers are numbered in the order in which their first pointers come.
    let mut names: Vec<String> = Vec::new();
    for (param, inputs) in interface.function.params.iter().zip(&launch.arguments) {
        for (position, input) in inputs.iter().enumerate() {
            if matches!(input.content, Content::Address { buffer, .. } if buffer == names.len()) {
                names.push(match inputs.len() {
                    1 => format!("%{}", param.name),
                    _ => format!("member {position} of %{}", param.name),
                });
            }
        }
    }
    let loaded = names.len()..launch.buffers.len();
    names.extend(loaded.map(|buffer| format!("buffer {buffer}")));
    names
}

/// A line for each argument, and for each buffer that only a pointer in memory leads to.
fn inputs(interface: &Interface<'_>, launch: &Launch, names: &[String]) -> Vec<String> {
    let mut described = 0;
    let mut lines = Vec::new();
    for ((param, parameter), inputs) in interface
        .function
        .params
        .iter()
        .zip(&interface.parameters)
        .zip(&launch.arguments)
    {
        let shown = inputs.iter().map(|input| match input.content {
            Content::Address { buffer, .. } if buffer == described => {
                described += 1;
                show_buffer(&launch.buffers[buffer], names)
            }
            _ => show_input(input, names),
        });
        lines.push(format!(
            "{} %{} = {}",
            parameter.ty,
            param.name,
            list(shown.collect())
        ));
    }
    let rest = names.iter().zip(&launch.buffers).skip(described);
    lines.extend(rest.map(|(name, buffer)| format!("{name} = {}", show_buffer(buffer, names))));
    lines
}

fn show_input(input: &Input, names: &[String]) -> String {
    match input.content {
        Content::Bits(ref bits) => show(input.scalar, bits),
        Content::Address { buffer, offset: 0 } => names[buffer].clone(),
        Content::Address { buffer, offset } => displaced(&names[buffer], offset),
    }
}

fn show_buffer(buffer: &Buffer, names: &[String]) -> String {
    let mut text = "a buffer".to_owned();
    if buffer.alignment < Buffer::USUAL_ALIGNMENT {
        text += &format!(" that is aligned to {} and no more", buffer.alignment);
    }
    // Values of one type that follow each other are shown as an array.
    let mut runs: Vec<(i64, Vec<&Input>)> = Vec::new();
    for (&offset, input) in buffer.values.iter().take(VALUES_SHOWN) {
        match runs.last_mut() {
            Some((start, run))
                if run[0].scalar == input.scalar
                    && *start + (run.len() * input.scalar.size()) as i64 == offset =>
            {
                run.push(input);
            }
            _ => runs.push((offset, vec![input])),
        }
    }
    let show_run = |(start, run): &(i64, Vec<&Input>)| {
        let values = match run[..] {
            [only] => format!("{} {}", only.scalar, show_input(only, names)),
            _ if run[0].scalar == Scalar::Int(8) => show_bytes(
                run.iter()
                    .map(|input| Some(low_bits(&input.bits(&[])) as u8)),
            ),
            _ => format!(
                "{} [{}]",
                run[0].scalar,
                run.iter()
                    .map(|input| show_input(input, names))
                    .format(", ")
            ),
        };
        format!("{values} at {start}")
    };
    if !runs.is_empty() {
        text += &format!(", with {}", runs.iter().map(show_run).format(", "));
    }
    if buffer.values.len() > VALUES_SHOWN {
        text += &format!(", and {} more values", buffer.values.len() - VALUES_SHOWN);
    }
    text
}

/// The lines of a trace that are worth reading, and the position of the culprit among them.
fn excerpt(trace: &[Line], culprit: Option<Culprit>) -> (Vec<String>, Option<usize>) {
    let centres = [
        Some(0),
        trace.len().checked_sub(1),
        culprit.as_ref().map(|culprit| culprit.line),
    ];
    let is_shown = |position: usize| {
        trace.len() <= 4 * TRACE_END
            || centres
                .iter()
                .flatten()
                .any(|centre| centre.abs_diff(position) <= TRACE_END)
    };
    // The definition of a global variable comes with each use, and once is enough.
    let mut definitions = FxHashSet::default();
    let (mut lines, mut first_wrong) = (Vec::new(), None);
    for (position, line) in trace.iter().enumerate() {
        if !is_shown(position) {
            lines.extend(is_shown(position - 1).then(|| "...".to_owned()));
            continue;
        }
        let new = line
            .text
            .lines()
            .filter(|text| !text.starts_with('.') || definitions.insert(*text));
        lines.extend(new.map(str::to_owned));
        if let (Some(culprit), Some(last)) = (&culprit, lines.last_mut())
            && culprit.line == position
        {
            *last += "  <-- first goes wrong here";
            last.extend(
                culprit
                    .right_value
                    .map(|word| format!(": should be {word:#x}")),
            );
            first_wrong = Some(lines.len() - 1);
        }
    }
    (lines, first_wrong)
}
