//! Checks the evaluator against `lli`, which compiles the same programs for the host.

use std::fmt::Write as _;
use std::io::Write as _;
use std::process::{Command, Stdio};

use arbitrary::Unstructured;
use itertools::Itertools;
use num_bigint::BigUint;
use warpsmith_generator::DefinedConfig;
use warpsmith_ir::{Construct, Module, Target};

use super::{Evaluator, Expected, Flags};
use crate::inputs::Inputs;
use crate::integer::{ones, to_bytes};
use crate::interface::{BUFFER_SIZE, Input, Interface, Observed};
use crate::layout::{Layout, Scalar};
use crate::mismatch::Difference;

const INPUTS: usize = 16;
/// x86-64 lays out every type that has a model as NVPTX does.
const LAYOUT: Layout<'_> = Layout {
    target: Target::Nvptx,
    pointer_bits: 64,
    named: &[],
};

/// A program with the inputs for which it is defined.
struct Case {
    module: Module,
    trials: Vec<(Input, Expected)>,
}

impl Case {
    fn generate(seed: u64) -> Self {
        // The host's library cannot round to bfloat, and LLVM lays out a global vector of odd integers wrongly.
        let avoid = |construct: &Construct| {
            construct.element.contains("bfloat")
                || construct.is_initialiser()
                    && ["i1", "odd-int", "wide-int"].contains(&&*construct.element)
        };
        let mut bytes = vec![0; 2048];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let mut module = DefinedConfig::new(Target::Nvptx, 22).generate(
            &mut Unstructured::new(&bytes),
            seed,
            &avoid,
        );
        module
            .definitions_mut()
            .for_each(|function| function.flags.retain(|flag| flag != "ptx_kernel"));
        let mut case = Self {
            module,
            trials: Vec::new(),
        };
        let (interface, evaluator) = (
            case.interface(),
            Evaluator::new(&case.module, LAYOUT, Flags::empty()),
        );
        let inputs = Inputs::new(&interface);
        let trial = |input| {
            Some((
                evaluator
                    .evaluate(&interface, &input)
                    .ok()
                    .filter(Expected::is_checkable)?,
                input,
            ))
        };
        let trials = (0..INPUTS)
            .filter_map(|number| trial(inputs.get(number)))
            .map(|(expected, input)| (input, expected))
            .collect();
        drop(evaluator);
        case.trials = trials;
        case
    }

    fn interface(&self) -> Interface<'_> {
        Interface::of(self.module.definitions().last().unwrap(), LAYOUT).unwrap()
    }

    /// The bytes of one call: its buffers, its result, and its other arguments.
    fn frame(&self, input: &Input) -> Vec<u8> {
        let mut bytes = input.buffers.concat();
        bytes.extend([0; BUFFER_SIZE]);
        for (parameter, values) in self.interface().parameters.iter().zip(&input.arguments) {
            bytes.extend(
                parameter
                    .scalars
                    .iter()
                    .zip(values)
                    .flat_map(|(scalar, value)| to_bytes(value, scalar.size())),
            );
        }
        bytes.resize(bytes.len().next_multiple_of(BUFFER_SIZE), 0);
        bytes
    }

    /// A function `@run_NAME` that makes each call and then writes all frames to the standard output.
    fn harness(&self) -> String {
        let (interface, frames) = (
            self.interface(),
            self.trials
                .iter()
                .map(|(input, _)| self.frame(input))
                .collect_vec(),
        );
        let (name, ret, stride, size) = (
            &interface.function.name,
            &interface.function.ret,
            frames[0].len(),
            frames.concat().len(),
        );
        let result = self.trials[0].0.buffers.len() * BUFFER_SIZE;
        let (mut body, mut arguments) = (String::new(), Vec::new());
        let (mut buffers, mut offset) = ((0..).step_by(BUFFER_SIZE), result + BUFFER_SIZE);
        for (position, parameter) in interface.parameters.iter().enumerate() {
            let ty = &parameter.ty;
            _ = match parameter.scalars[0] {
                Scalar::Pointer { .. } => writeln!(
                    body,
                    "%a{position} = getelementptr i8, {ty} %frame, i64 {}",
                    buffers.next().unwrap()
                ),
                _ => writeln!(
                    body,
                    "%p{position} = getelementptr i8, ptr addrspace(1) %frame, i64 {offset}\n%a{position} = load {ty}, ptr addrspace(1) %p{position}, align 1"
                ),
            };
            offset += parameter
                .scalars
                .iter()
                .map(|scalar| scalar.size())
                .sum::<usize>();
            arguments.push(format!("{ty} %a{position}"));
        }
        let call = format!("call {ret} @{name}({})", arguments.join(", "));
        let call = if interface.result.is_empty() {
            call
        } else {
            format!("%r = {call}\nstore {ret} %r, ptr addrspace(1) %result, align 1")
        };
        let data = frames
            .concat()
            .iter()
            .format_with("", |byte, write| write(&format_args!("\\{byte:02X}")))
            .to_string();
        format!(
            "@data_{name} = addrspace(1) global [{size} x i8] c\"{data}\", align {BUFFER_SIZE}
             define void @run_{name}() {{
             entry:
               br label %loop
             loop:
               %at = phi i64 [ 0, %entry ], [ %next, %loop ]
               %frame = getelementptr i8, ptr addrspace(1) @data_{name}, i64 %at
               %result = getelementptr i8, ptr addrspace(1) %frame, i64 {result}
               {body}{call}
               %next = add i64 %at, {stride}
               %more = icmp ult i64 %next, {size}
               br i1 %more, label %loop, label %done
             done:
               call i64 @write(i32 1, ptr addrspace(1) @data_{name}, i64 {size})
               ret void
             }}\n"
        )
    }

    /// Takes its frames off the front of `output`, and describes the first one that is not as expected.
    fn difference(&self, output: &mut &[u8]) -> Option<String> {
        let interface = self.interface();
        let differences = self.trials.iter().filter_map(|(input, expected)| {
            let frame = output.split_off(..self.frame(input).len()).unwrap();
            let (buffers, result) = frame.split_at(input.buffers.len() * BUFFER_SIZE);
            let read = |(offset, scalar): (usize, Scalar)| {
                BigUint::from_bytes_le(&result[offset..][..scalar.size()]) & ones(scalar.bits())
            };
            let observed = Observed {
                result: LAYOUT
                    .placed_scalars(&interface.function.ret)
                    .unwrap()
                    .into_iter()
                    .map(read)
                    .collect(),
                buffers: buffers.chunks(BUFFER_SIZE).map(<[u8]>::to_vec).collect(),
            };
            Some(Difference::find(&interface, expected, &observed)?.on(
                &interface,
                input,
                Vec::new(),
            ))
        });
        differences
            .collect_vec()
            .first()
            .map(|mismatch| format!("{}{mismatch:?}\n", self.module))
    }
}

/// What the cases write when `lli` runs them, unless it fails.
fn run_on_host(cases: &[Case]) -> Option<Vec<u8>> {
    let calls = cases
        .iter()
        .map(|case| format!("call void @run_{}()", case.interface().function.name))
        .join("\n");
    let text = format!(
        "{}{}declare i64 @write(i32, ptr addrspace(1), i64)\ndefine i32 @main() {{\n{calls}\nret i32 0\n}}",
        Module::link(cases.iter().map(|case| &case.module)),
        cases.iter().map(Case::harness).join(""),
    );
    let mut lli = Command::new("sh");
    lli.args([
        "-c",
        "ulimit -t 60 -c 0; ulimit -v 4000000; exec lli-22 -O0",
    ])
    .env("LLVM_DISABLE_SYMBOLIZATION", "1");
    let mut child = lli
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    child
        .stdin
        .take()
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
    let output = child.wait_with_output().unwrap();
    output.status.success().then_some(output.stdout)
}

/// How many programs `lli` ran, and how it differs from the evaluator.
fn cross_check(seeds: std::ops::Range<u64>) -> (usize, Vec<String>) {
    let (mut count, mut differences) = (0, Vec::new());
    for seeds in &seeds.chunks(64) {
        let cases = seeds
            .map(Case::generate)
            .filter(|case| !case.trials.is_empty())
            .collect_vec();
        let mut packs = vec![&cases[..]];
        while let Some(pack) = packs.pop() {
            match run_on_host(pack) {
                Some(output) => {
                    let mut output = &output[..];
                    differences.extend(pack.iter().filter_map(|case| case.difference(&mut output)));
                    count += pack.len();
                }
                None => packs.extend(
                    pack.chunks(pack.len().div_ceil(4))
                        .filter(|part| part.len() < pack.len()),
                ),
            }
        }
    }
    (count, differences)
}

#[test]
fn the_evaluator_allows_what_lli_computes() {
    let (count, differences) = cross_check(0..256);
    assert!(count > 200, "lli ran only {count} programs");
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// The host's back end has wrong code of its own, so a few differences remain. They are printed to be read.
#[test]
#[ignore = "takes half a minute"]
fn the_evaluator_and_lli_rarely_differ_on_many_programs() {
    const PROGRAMS: u64 = 5000;
    let first = std::env::var("WARPSMITH_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (count, differences) = cross_check(first..first + PROGRAMS);
    println!(
        "{}\n{} of {count} programs differ",
        differences.join("\n"),
        differences.len()
    );
    assert!(count as u64 > PROGRAMS * 9 / 10 && differences.len() * 200 < count);
}
