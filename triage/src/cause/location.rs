//! Finds the line of the user's source that leads to a finding.
//!
//! The source is compiled again with line tables. Some messages then name the place. For the others, instructions
//! are taken out of the IR until the one is found that the failure needs.

use std::collections::HashMap;
use std::fmt;
use std::iter::successors;
use std::path::Path;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpsmith_driver::{Format, Invocation, Kind, Options, Runner, Tool};
use warpsmith_ir::{Construct, Function, Inst, Module, Text, Value};

use super::{Found, first_where};
use crate::control::fails_with;
use crate::edit::remove_instructions;
use crate::minimize::failure_on_ir;
use crate::{Compilation, Failure};

/// A line of source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    /// The input, by the name that the user gave it, or a header.
    pub file: String,
    /// The first is 1.
    pub line: u32,
    /// The line of a header that was inlined here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub inlined: Option<Box<Location>>,
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        let mut inlined = self.inlined.iter();
        inlined.try_for_each(|inner| write!(f, ", through {inner}"))
    }
}

/// A file as the compiler names it, and a line.
type Frame = (String, u32);

/// The place of each finding, if the input is source that goes by `name`, or IR with debug info.
pub(super) fn find(
    runner: &Runner,
    failure: &Failure,
    name: &str,
    findings: &[Found],
) -> Vec<Option<Location>> {
    let mut stacks = vec![Vec::new(); findings.len()];
    let given = &failure.compilation;
    let is_source = given.invocation.input.language().is_some();
    if failure.signature.kind.is_slow() {
        return vec![None; findings.len()];
    }
    if is_source {
        let traced = with_lines(given, findings);
        let run = traced.run(runner, Options::PLAIN);
        // A run that exits 0 has only warnings in its log.
        if !failure.signature.kind.is_bad_output()
            && fails_with(runner, &traced, &failure.signature)
        {
            stacks[0] = frames_in_log(&run.log, failure.signature.kind);
        }
        if stacks.iter().any(Vec::is_empty) {
            let traced = Failure {
                compilation: traced,
                ..failure.clone()
            };
            let on_ir = match traced.accepted_by {
                Some(_) => rejection_on_ir(runner, &traced),
                None => failure_on_ir(runner, &traced),
            };
            if let Some(on_ir) = on_ir {
                search_ir(runner, &on_ir, findings, &mut stacks);
            }
        }
    } else if given.invocation.input == Format::Ir && given.text().contains("!dbg ") {
        search_ir(runner, failure, findings, &mut stacks);
    }
    let copy = format!("input.{}", given.invocation.input.extension());
    let location = |stack: Vec<Frame>| match stack.last() {
        // The user's file is the one that everything else was inlined into.
        Some((outermost, _)) if !is_source => own_line(&stack, outermost, outermost),
        _ => own_line(&stack, &copy, name),
    };
    stacks.into_iter().map(location).collect()
}

/// Line tables change the code least, but only full debug info has the places of variables.
fn with_lines(given: &Compilation, findings: &[Found]) -> Compilation {
    let mut causes = findings
        .iter()
        .filter_map(|found| Construct::principal(&found.finding.constructs));
    let flags: &[&str] = match (given.invocation.tool, causes.any(is_global)) {
        (Tool::Cc1, true) => &["-debug-info-kind=constructor"],
        (Tool::Cc1, false) => &["-debug-info-kind=line-tables-only"],
        // For optimised NVPTX code the driver turns `-g` into line tables.
        (_, true) => &["-g", "-Xclang", "-debug-info-kind=constructor"],
        (_, false) => &["-gline-tables-only"],
    };
    // Otherwise clang cuts from a header's path whatever it has in common with the folder that it runs in.
    let flags = flags.iter().chain(&["-fdebug-compilation-dir=/"]);
    let flags = flags.map(|&flag| flag.to_owned()).collect_vec();
    given.with(given.invocation.clone().with_args(&flags))
}

fn is_global(cause: &Construct) -> bool {
    cause.operation.starts_with("global")
}

/// The innermost frame in the input, of which the compiler has read a `copy`. Without one, the innermost of all.
fn own_line(stack: &[Frame], copy: &str, name: &str) -> Option<Location> {
    let is_input = |(file, _): &&Frame| Path::new(file).ends_with(copy);
    let location = |frame @ (file, line): &Frame| Location {
        file: if is_input(&frame) { name } else { file }.to_owned(),
        line: *line,
        inlined: None,
    };
    // Line 0 stands for code that has no single line.
    let mut frames = stack.iter().filter(|(_, line)| *line > 0);
    let innermost = frames.clone().next()?;
    let own = frames.find(is_input).unwrap_or(innermost);
    Some(Location {
        inlined: (own != innermost).then(|| location(innermost).into()),
        ..location(own)
    })
}

/// `k.cu:2:64`, with or without a colon after it.
fn frame(word: &str) -> Option<Frame> {
    let (rest, column) = word.trim_end_matches(':').rsplit_once(':')?;
    let (file, line) = rest.rsplit_once(':')?;
    column.parse::<u32>().ok()?;
    Some((file.to_owned(), line.parse().ok()?))
}

/// The frames in the line of a log that says what has failed, the innermost first.
fn frames_in_log(log: &str, kind: Kind) -> Vec<Frame> {
    let frames = |text: &str| -> Vec<Frame> {
        let places = text
            .split(" @[ ")
            .map(|place| place.trim_end_matches([' ', ']']));
        places.filter_map(frame).collect()
    };
    let of_line = |line: &str| match kind {
        Kind::CannotSelect | Kind::CannotLegalize => {
            let (_, node) = line.split_once("error in backend: ")?;
            let start = node.split(" @[ ").next()?.rfind([',', ';'])?;
            Some(frames(node[start + 1..].trim()))
        }
        _ => {
            // An error begins with its place, and so does a numbered line of the front end's crash report.
            let (place, _) = line
                .split_once(": error: ")
                .or_else(|| line.split_once(".\t")?.1.split_once(": "))?;
            Some(frames(place.split(" <Spelling=").next()?))
        }
    };
    let found = log.lines().filter_map(of_line);
    // A crash report goes from the outside in.
    let found = found.filter(|frames| !frames.is_empty()).collect_vec();
    let chosen = match kind {
        Kind::NewlyRejected => found.first(),
        _ => found.last(),
    };
    chosen.cloned().unwrap_or_default()
}

/// Fills in the stacks that are still empty.
fn search_ir(runner: &Runner, on_ir: &Failure, findings: &[Found], stacks: &mut [Vec<Frame>]) {
    let Ok(mut module) = Module::parse(&on_ir.compilation.text()) else {
        return;
    };
    module.name_numbered_locals();
    let nodes = DebugNodes::of(&module);
    let mut function = on_ir.function.as_deref();
    for (found, stack) in findings.iter().zip(stacks) {
        let (finding, cause) = (
            &found.finding,
            Construct::principal(&found.finding.constructs),
        );
        if stack.is_empty() {
            let mut module = module.clone();
            // Any other wrong function would pass for the same failure.
            if on_ir.checks().executes()
                && let Some(own) = &found.function
            {
                module.keep_only(|name| name.trim_matches('"') == own.symbol);
            }
            let fails = |module: &Module| {
                let edited = on_ir.compilation.with_input(module.to_string());
                fails_with(runner, &edited, &finding.signature)
            };
            let node = match cause {
                _ if !fails(&module) => None,
                Some(cause) if is_global(cause) => guilty_initialiser(&module, &fails),
                _ => guilty_node(&module, function, cause, &fails),
            };
            *stack = node.map(|node| nodes.stack(&node)).unwrap_or_default();
        }
        // The next finding shows only once this one's cause is gone, and may be in any function.
        if !on_ir.checks().executes() {
            module = without(&module, &|inst| Some(&inst.construct()) == cause);
        }
        function = None;
    }
}

/// A back end's diagnostic as llc would give it, on the IR that clang makes.
fn rejection_on_ir(runner: &Runner, traced: &Failure) -> Option<Failure> {
    let given = &traced.compilation;
    let stages = runner.stages(&given.invocation);
    let llc = stages.iter().find_map(Invocation::as_llc)?;
    let emitting = given.with(given.invocation.emitting_ir());
    let ir = emitting.run(runner, Options::PLAIN).output;
    Some(Failure {
        compilation: given.with(llc).with_input(ir).on(&given.toolchain).ok()?,
        ..traced.clone()
    })
}

fn debug_node(attachments: &[Text]) -> Option<&str> {
    let mut nodes = attachments.iter();
    nodes.find_map(|text| text.split_once("!dbg ")?.1.split([' ', ',']).next())
}

fn without(module: &Module, is_unwanted: &dyn Fn(&Inst) -> bool) -> Module {
    let mut edited = module.clone();
    for function in edited.definitions_mut() {
        remove_instructions(function, is_unwanted);
    }
    edited.repair_calls();
    edited
}

/// The debug node of the first global whose initialiser the failure needs. For one that clang has made of a local
/// variable's initialiser, it is that of its first use.
fn guilty_initialiser(module: &Module, fails: &dyn Fn(&Module) -> bool) -> Option<String> {
    let fails_with_first = |count: usize| {
        let mut edited = module.clone();
        for global in edited.globals[count..]
            .iter_mut()
            .filter(|global| !global.name.starts_with("llvm."))
        {
            global.value = global.value.as_ref().map(|_| Value::literal("undef"));
        }
        fails(&edited)
    };
    let global =
        &module.globals[first_where(module.globals.len(), fails_with_first).checked_sub(1)?];
    let symbol = format!("@{}", global.name);
    let node = if global.name.starts_with("__const.") {
        let is_use = |inst: &&Inst| {
            inst.to_string()
                .split([' ', ',', ')'])
                .contains(&symbol.as_str())
        };
        module
            .insts()
            .filter(is_use)
            .find_map(|inst| debug_node(&inst.options))
    } else {
        debug_node(&global.options)
    };
    node.map(str::to_owned)
}

/// The debug node of the first instruction that the failure needs, or else of the only function or branch that is like
/// the reproducer's.
fn guilty_node(
    module: &Module,
    function: Option<&str>,
    cause: Option<&Construct>,
    fails: &dyn Fn(&Module) -> bool,
) -> Option<String> {
    let is_suspect = |candidate: &&Function| {
        function.is_none_or(|name| candidate.name.trim_matches('"') == name)
    };
    let suspects = || module.definitions().filter(is_suspect);
    let search = |is_candidate: &dyn Fn(&Inst) -> bool| {
        // Another function may fail in the same way, as the stub that clang makes of each OpenCL kernel does.
        let others = module.definitions().filter(|other| !is_suspect(other));
        let insts = suspects().chain(others).flat_map(Function::insts);
        let candidates = insts.filter(|inst| !inst.is_terminator() && is_candidate(inst));
        let nodes = candidates.filter_map(|inst| debug_node(&inst.options));
        let nodes = nodes.unique().collect_vec();
        let position: HashMap<&str, usize> = nodes.iter().copied().zip(0..).collect();
        let fails_with_first = |count: usize| {
            fails(&without(module, &|inst| {
                let at = debug_node(&inst.options).and_then(|node| position.get(node));
                at.is_some_and(|&at| at >= count) && is_candidate(inst)
            }))
        };
        let needed = first_where(nodes.len(), fails_with_first);
        nodes.get(needed.checked_sub(1)?).copied()
    };
    let has_operation =
        |inst: &Inst| cause.is_some_and(|cause| cause.operation == inst.construct().operation);
    let has_signature = |candidate: &&Function| {
        let params = candidate.params.iter();
        let params = params.map(|param| candidate.param_construct(param));
        let mut signature = params.chain([Construct::new("ret", &candidate.ret)]);
        signature.any(|construct| Some(&construct) == cause)
    };
    let by_signature = || {
        let only = suspects().filter(has_signature).exactly_one().ok()?;
        debug_node(&only.attributes)
    };
    let by_terminator = || {
        let like_it = suspects()
            .flat_map(Function::insts)
            .filter(|inst| inst.is_terminator() && has_operation(inst));
        debug_node(&like_it.exactly_one().ok()?.options)
    };
    let node = search(&has_operation)
        .or_else(by_signature)
        .or_else(|| search(&|_| true))
        .or_else(by_terminator);
    node.map(str::to_owned)
}

/// A module's numbered metadata, by names such as `!12`.
struct DebugNodes(HashMap<String, String>);

impl DebugNodes {
    fn of(module: &Module) -> Self {
        let definitions = module.entities.iter();
        let nodes = definitions.filter_map(|entity| entity.text.split_once(" = "));
        let owned = nodes.map(|(name, node)| (name.to_owned(), node.to_owned()));
        Self(owned.collect())
    }

    /// The value of a field such as `line`, without any quotes.
    fn field(&self, node: &str, name: &str) -> Option<&str> {
        let text = self.0.get(node)?;
        let (_, value) = (text.split_once(&format!("({name}: ")))
            .or_else(|| text.split_once(&format!(", {name}: ")))?;
        match value.strip_prefix('"') {
            Some(quoted) => quoted.split('"').next(),
            None => value.split([',', ')']).next(),
        }
    }

    fn frame(&self, node: &str) -> Option<Frame> {
        let node = self.field(node, "var").unwrap_or(node);
        let scope = self.field(node, "scope").unwrap_or(node);
        let file = (self.field(node, "file")).or_else(|| self.field(scope, "file"))?;
        let line = self.field(node, "line")?.parse().ok()?;
        let (folder, name) = (
            self.field(file, "directory").unwrap_or_default(),
            self.field(file, "filename")?,
        );
        // `with_lines` makes the root the folder of every file.
        let folder = if folder == "/" { "" } else { folder };
        Some((Path::new(folder).join(name).display().to_string(), line))
    }

    /// The place of a location or a function, and each place that it was inlined at.
    fn stack(&self, node: &str) -> Vec<Frame> {
        let nodes = successors(Some(node), |node| self.field(node, "inlinedAt"));
        let frames = nodes.take(self.0.len()).filter_map(|node| self.frame(node));
        frames.collect()
    }
}
