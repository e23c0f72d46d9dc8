//! Puts a failing launch into the words of a report.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::culprit::{self, Culprit};
use super::difference::{Difference, Site, list, show_bytes};
use super::mismatch::Mismatch;
use super::subject::{Subject, Trial};
use crate::interface::Interface;
use crate::isa::{Line, Record};
use crate::launch::{Arguments, Buffer, Content, Input, Launch, Order};
use crate::layout::Scalar;
use crate::stop::Stop;
use crate::value::{low_bits, show};

/// How many instructions a report shows from each end of a long run, and on each side of the culprit.
const TRACE_END: usize = 12;
/// How many values of a buffer a report shows.
const VALUES_SHOWN: usize = 16;
/// How many lanes' arguments a report shows.
const LANES_SHOWN: usize = 4;

impl Subject<'_, '_> {
    /// A mismatch with a trace. Looking for the first wrong instruction takes many more runs.
    pub(crate) fn explain(
        &self,
        trial: &Trial,
        difference: Difference,
        finds_culprit: bool,
    ) -> Result<Mismatch, Stop> {
        let focus = self.thread_at_fault(trial, &difference)?;
        let expected = self
            .evaluator
            .evaluate(trial.expected.recipe.clone(), Some(focus))
            .expected?;
        let traced = self.run(expected, Record::tracing(focus))?;
        let culprit = (finds_culprit && !self.is_optimised())
            .then(|| culprit::find(self, &traced, focus, &difference))
            .flatten();
        let lines = traced.record.trace.unwrap_or_default();
        let rule = match culprit {
            Some(Culprit::Mendable(line, _)) => lines[line].rule,
            _ => None,
        };
        let (trace, first_wrong) = excerpt(&lines, culprit);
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
            place: place + &whose(&launch, focus, self.is_optimised()),
            expected: difference.expected,
            actual: difference.actual,
            trace,
            first_wrong,
            rule: rule.map(str::to_owned),
            launch: Some(launch),
            is_optimised: self.is_optimised(),
            ..Mismatch::default()
        })
    }

    /// A failing launch in a line, with the arguments of the lane that is wrong.
    pub(super) fn in_a_line(&self, trial: &Trial, difference: &Difference) -> String {
        let mut launch = trial.expected.launch.clone();
        let names = buffer_names(self.interface, &launch);
        if let (Arguments::PerThread(lists), Site::Result { thread, .. }) =
            (&mut launch.arguments, difference.site)
        {
            lists.retain(|lane, _| *lane == thread);
        }
        let Difference {
            expected, actual, ..
        } = difference;
        let inputs = inputs(self.interface, &launch, &names).join(", ");
        format!("{actual} instead of {expected}, for {inputs}")
    }

    /// The block and the thread that has faulted, or has delivered the wrong value.
    fn thread_at_fault(&self, trial: &Trial, difference: &Difference) -> Result<(u32, u32), Stop> {
        let launch = &trial.expected.launch;
        let first = (0, trial.expected.results[0].0);
        Ok(match difference.site {
            _ if launch.thread_count() == 1 => first,
            Site::Ending => trial.record.runner,
            Site::Result { thread, .. } => (0, thread),
            Site::Buffer { .. } | Site::Variable { .. } => {
                let watched =
                    self.run(trial.expected.clone(), Record::watching(difference.address))?;
                watched.record.writer.unwrap_or(first)
            }
        })
    }
}

/// Which thread a report's trace follows, if there is a choice.
fn whose(launch: &Launch, (block, thread): (u32, u32), is_optimised: bool) -> String {
    match launch.arguments {
        _ if launch.thread_count() == 1 => String::new(),
        Arguments::PerThread(_) => format!(", in lane {thread}"),
        Arguments::Uniform(_) if is_optimised => String::new(),
        Arguments::Uniform(_) if launch.grid.block_count() == 1 => {
            format!(", traced in thread {thread}")
        }
        Arguments::Uniform(_) => format!(", traced in thread {thread} of block {block}"),
    }
}

/// The shape of a launch of more than one thread.
fn shape(launch: &Launch) -> Option<String> {
    let sizes = |sizes: [u32; 3]| {
        let used = sizes.iter().rposition(|size| *size > 1).unwrap_or(0);
        sizes[..=used].iter().join(" x ")
    };
    let order = match launch.order {
        Order::Ascending => "",
        Order::Descending => ", of which the highest run first",
        Order::InStep => ", which run in step",
    };
    let blocks = match launch.grid.block_count() {
        1 => "1 block".to_owned(),
        _ => format!("{} blocks", sizes(launch.grid.blocks)),
    };
    let is_grid = matches!(launch.arguments, Arguments::Uniform(_)) && launch.thread_count() > 1;
    is_grid.then(|| format!("{blocks} of {} threads{order}", sizes(launch.grid.threads)))
}

pub(super) fn displaced(name: &str, offset: i64) -> String {
    let sign = if offset < 0 { '-' } else { '+' };
    format!("{name} {sign} {}", offset.unsigned_abs())
}

/// What to call each buffer: after the first pointer that leads to it.
fn buffer_names(interface: &Interface<'_>, launch: &Launch) -> Vec<String> {
    // Buffers are numbered in the order in which their first pointers come.
    let mut names: Vec<String> = Vec::new();
    let lists = launch.argument_lists();
    for (thread, list) in &lists {
        let owner = thread
            .filter(|_| lists.len() > 1)
            .map(|lane| format!("lane {lane}'s "))
            .unwrap_or_default();
        for (param, inputs) in interface.parameters.iter().zip(*list) {
            for (position, input) in inputs.iter().enumerate() {
                if matches!(input.content, Content::Address { buffer, .. } if buffer == names.len())
                {
                    names.push(match inputs.len() {
                        1 => format!("{owner}%{}", param.name),
                        _ => format!("member {position} of {owner}%{}", param.name),
                    });
                }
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
    let mut lines = Vec::from_iter(shape(launch));
    let lists = launch.argument_lists();
    for (thread, arguments) in lists.iter().take(LANES_SHOWN) {
        // A lane by itself needs no name, unless the function can tell which lane it is.
        let is_named = lists.len() > 1 || interface.demands.has_collectives;
        let lane = thread
            .filter(|_| is_named)
            .map(|lane| format!("lane {lane}: "))
            .unwrap_or_default();
        for (parameter, inputs) in interface.parameters.iter().zip(*arguments) {
            let shown = inputs.iter().map(|input| match input.content {
                Content::Address { buffer, .. } if buffer == described => {
                    described += 1;
                    show_buffer(&launch.buffers[buffer], names)
                }
                _ => show_input(input, names),
            });
            lines.push(format!(
                "{lane}{} %{} = {}",
                parameter.ty,
                parameter.name,
                list(shown.collect())
            ));
        }
    }
    if lists.len() > LANES_SHOWN {
        lines.push(format!("and {} more lanes", lists.len() - LANES_SHOWN));
        return lines;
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
    let mark = culprit.map(|culprit| match culprit {
        Culprit::Mendable(line, word) => {
            (line, format!("first goes wrong here: should be {word:#x}"))
        }
        Culprit::Faults(line) => (line, "first goes wrong here".to_owned()),
        Culprit::Delivers(line) => (line, "wrong by here".to_owned()),
    });
    let centres = [
        Some(0),
        trace.len().checked_sub(1),
        mark.as_ref().map(|(line, _)| *line),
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
        if let (Some((line, words)), Some(last)) = (&mark, lines.last_mut())
            && *line == position
        {
            *last += &format!("  <-- {words}");
            first_wrong = Some(lines.len() - 1);
        }
    }
    (lines, first_wrong)
}
