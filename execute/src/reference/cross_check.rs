//! Checks the evaluator against `lli`, which compiles the same programs for the host.

use std::fmt::Write as _;
use std::fs::{self, File};
use std::process::Command;

use arbitrary::Unstructured;
use itertools::Itertools;
use num_bigint::BigUint;
use warpsmith_generator::DefinedConfig;
use warpsmith_ir::{Construct, Module, Target};

use super::{Evaluator, Expected, Flags, Program};
use crate::check::{Arena, Difference};
use crate::interface::Interface;
use crate::launch::Recipe;
use crate::layout::{Layout, Scalar};
use crate::value::{ones, to_bytes};

const LAUNCHES: usize = 16;
/// One call's bytes: its result, then its arguments, then its buffers.
const FRAME_SIZE: usize = 8192;
const ARGUMENTS_START: usize = 256;
const BUFFERS_START: u64 = 2048;

/// x86-64 lays out every type that has a model as NVPTX does.
fn layout(module: &Module) -> Layout {
    Layout::new(Target::Nvptx, 64, &module.types)
}

/// How many programs share one run of `lli`, whose start costs as much as dozens of them.
const PACK: usize = 128;
/// The way to run all programs, then others for a second opinion where `lli` differs from the evaluator.
const COMMANDS: [&str; 4] = [
    "lli-22 -O0 -mcpu=x86-64 pack.ll",
    "opt-22 -passes=scalarizer pack.ll -o pack.bc && lli-22 -O0 -mcpu=x86-64 pack.bc",
    "opt-22 -O1 pack.ll -o pack.bc && lli-22 -O1 -mcpu=x86-64 pack.bc",
    "lli-22 -O0 pack.ll",
];

/// Reads `%count` frames from the standard input, one by one, and writes each back after `%call` has had it.
const DRIVER: &str = "
    @frame = addrspace(1) global [65536 x i8] zeroinitializer, align 4096
    declare i64 @read(i32, ptr addrspace(1), i64)
    declare i64 @write(i32, ptr addrspace(1), i64)
    define void @each(ptr %call, i64 %size, i64 %count) {
    entry:
      br label %loop
    loop:
      %done = phi i64 [ 0, %entry ], [ %next, %loop ]
      call i64 @read(i32 0, ptr addrspace(1) @frame, i64 %size)
      call void %call(ptr addrspace(1) @frame)
      call i64 @write(i32 1, ptr addrspace(1) @frame, i64 %size)
      %next = add i64 %done, 1
      %more = icmp ult i64 %next, %count
      br i1 %more, label %loop, label %end
    end:
      ret void
    }";

/// A program with the inputs for which it is defined.
struct Case {
    module: Module,
    layout: Layout,
    trials: Vec<(Arena, Expected)>,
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
        let program = Program::new(&module, layout(&module), Flags::empty());
        let interface = Interface::of(
            module.definitions().last().unwrap(),
            &module,
            &program.layout,
            32,
        )
        .unwrap();
        let evaluator = Evaluator::new(&program, &interface, &|| false).unwrap();
        let trial = |number| {
            let expected = evaluator
                .evaluate(Recipe::single(number, 32), None)
                .expected
                .ok()?;
            let arena = Arena::new(&expected, BUFFERS_START);
            (arena.span.end <= FRAME_SIZE as u64).then_some((arena, expected))
        };
        // The generator stores only to variables without a value, and what a call leaves there would reach the next.
        let has_state = module
            .globals
            .iter()
            .any(|global| global.construct().operation == "global");
        let needs_gpu = module.to_string().contains("@llvm.nvvm.");
        let trials = (0..if needs_gpu { 0 } else { LAUNCHES })
            .filter_map(trial)
            .take(if has_state { 1 } else { LAUNCHES })
            .collect();
        Self {
            module: module.clone(),
            layout: layout(&module),
            trials,
        }
    }

    fn interface(&self) -> Interface<'_> {
        Interface::of(
            self.module.definitions().last().unwrap(),
            &self.module,
            &self.layout,
            32,
        )
        .unwrap()
    }

    /// The bytes of one call. A pointer among the arguments is an offset into them.
    fn frame(arena: &Arena, expected: &Expected) -> Vec<u8> {
        let mut bytes = vec![0; ARGUMENTS_START];
        for input in expected.launch.arguments_of(0).unwrap().iter().flatten() {
            bytes.extend(to_bytes(&input.bits(&arena.addresses), input.scalar.size()));
        }
        assert!(bytes.len() <= BUFFERS_START as usize);
        bytes.resize(BUFFERS_START as usize, 0);
        bytes.extend(arena.bytes(expected));
        bytes.resize(FRAME_SIZE, 0);
        bytes
    }

    /// A function `@run_NAME` that makes the call of one frame.
    fn harness(&self) -> String {
        let interface = self.interface();
        let (name, ret) = (&interface.function.name, &interface.function.ret);
        let (mut body, mut arguments) = (String::new(), Vec::new());
        let mut offset = ARGUMENTS_START;
        for (position, parameter) in interface.parameters.iter().enumerate() {
            let ty = &parameter.ty;
            _ = writeln!(
                body,
                "%p{position} = getelementptr i8, ptr addrspace(1) %frame, i64 {offset}"
            );
            _ = match parameter.scalars[0] {
                Scalar::Pointer { .. } => writeln!(
                    body,
                    "%o{position} = load i64, ptr addrspace(1) %p{position}, align 1\n%a{position} = getelementptr i8, {ty} %frame, i64 %o{position}"
                ),
                _ => writeln!(
                    body,
                    "%a{position} = load {ty}, ptr addrspace(1) %p{position}, align 1"
                ),
            };
            offset += parameter
                .scalars
                .iter()
                .map(|scalar| scalar.size())
                .sum::<usize>();
            arguments.push(if parameter.is_by_value {
                _ = writeln!(
                    body,
                    "%b{position} = alloca {ty}, align 64\nstore {ty} %a{position}, ptr %b{position}"
                );
                let attributes = interface.function.params[position].attributes.iter().join(" ");
                format!("ptr {attributes} %b{position}")
            } else {
                format!("{ty} %a{position}")
            });
        }
        let call = format!("call {ret} @{name}({})", arguments.join(", "));
        let call = if interface.result.is_empty() {
            call
        } else {
            format!("%r = {call}\nstore {ret} %r, ptr addrspace(1) %frame, align 1")
        };
        format!(
            "define void @run_{name}(ptr addrspace(1) %frame) {{
               {body}{call}
               ret void
             }}\n"
        )
    }

    /// Takes its frames off the front of `output`, and describes the first one that is not as expected.
    fn difference(&self, output: &mut &[u8]) -> Option<String> {
        let interface = self.interface();
        let differences = self.trials.iter().filter_map(|(arena, expected)| {
            let frame = output.split_off(..FRAME_SIZE).unwrap();
            let read = |(offset, scalar): (usize, Scalar)| {
                BigUint::from_bytes_le(&frame[offset..][..scalar.size()]) & ones(scalar.bits())
            };
            let result = self.layout.placed_scalars(&interface.function.ret).unwrap();
            let observed = arena.observe(
                result.into_iter().map(read).collect(),
                &frame[BUFFERS_START as usize..],
            );
            let difference = Difference::find(&interface.result, expected, &observed)?;
            Some(format!(
                "{}{difference:?} on {:?}\n",
                self.module, expected.launch
            ))
        });
        differences.collect_vec().into_iter().next()
    }
}

/// What the cases write when `lli` runs them by this command, or else what it complains of.
fn run_on_host(cases: &[Case], command: &str) -> Result<Vec<u8>, String> {
    let (mut calls, mut frames) = (String::new(), Vec::new());
    for case in cases {
        let own = case
            .trials
            .iter()
            .map(|(arena, expected)| Case::frame(arena, expected));
        let own = own.collect_vec();
        let (name, size) = (&case.interface().function.name, own[0].len());
        _ = writeln!(
            calls,
            "call void @each(ptr @run_{name}, i64 {size}, i64 {})",
            own.len()
        );
        frames.extend(own.concat());
    }
    let text = format!(
        "{}{}{DRIVER}\ndefine i32 @main() {{\n{calls}ret i32 0\n}}",
        Module::link(cases.iter().map(|case| &case.module)),
        cases.iter().map(Case::harness).join(""),
    );
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("pack.ll"), text).unwrap();
    fs::write(folder.path().join("frames"), frames).unwrap();
    let limited = format!("ulimit -t 60; ulimit -c 0; ulimit -v 4000000; {command}");
    let output = Command::new("sh")
        .args(["-c", &limited])
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .current_dir(&folder)
        .stdin(File::open(folder.path().join("frames")).unwrap())
        .output()
        .unwrap();
    if output.status.success() {
        return Ok(output.stdout);
    }
    let log = String::from_utf8_lossy(&output.stderr);
    Err(log.lines().next().unwrap_or_default().to_owned())
}

/// What came of a range of seeds.
#[derive(Default)]
struct Tally {
    /// How many programs `lli` ran.
    ran: usize,
    /// What it said of each that it could not run.
    failures: Vec<String>,
    /// Those on which it differs from the evaluator, but not by another command. So it contradicts itself.
    explained: Vec<String>,
    unexplained: Vec<String>,
}

impl Tally {
    fn of(seeds: std::ops::Range<u64>) -> Self {
        let mut tally = Self::default();
        let cases = seeds.map(Case::generate);
        for pack in &cases.filter(|case| !case.trials.is_empty()).chunks(PACK) {
            tally.add(&pack.collect_vec());
        }
        tally
    }

    fn add(&mut self, pack: &[Case]) {
        match run_on_host(pack, COMMANDS[0]) {
            Ok(output) => {
                self.ran += pack.len();
                let mut output = &output[..];
                for case in pack {
                    if let Some(difference) = case.difference(&mut output) {
                        self.explain(case, difference);
                    }
                }
            }
            Err(complaint) if pack.len() == 1 => self
                .failures
                .push(format!("{}{complaint}\n", pack[0].module)),
            Err(_) => pack
                .chunks(pack.len().div_ceil(4))
                .for_each(|part| self.add(part)),
        }
    }

    fn explain(&mut self, case: &Case, difference: String) {
        let agrees = |command: &&&str| {
            run_on_host(std::slice::from_ref(case), command)
                .is_ok_and(|output| case.difference(&mut &output[..]).is_none())
        };
        match COMMANDS[1..].iter().find(agrees) {
            Some(command) => self
                .explained
                .push(format!("{difference}It agrees under `{command}`.\n")),
            None => self.unexplained.push(difference),
        }
    }
}

#[test]
fn the_evaluator_allows_what_lli_computes() {
    let Tally {
        ran, unexplained, ..
    } = Tally::of(0..256);
    assert!(ran > 200, "lli ran only {ran} programs");
    assert!(unexplained.is_empty(), "{}", unexplained.join("\n"));
}

/// The host's back end has wrong code of its own, so a few differences remain. They are printed to be read.
#[test]
#[ignore = "takes half a minute"]
fn the_evaluator_and_lli_rarely_differ_on_many_programs() {
    let number =
        |name: &str, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, count) = (
        number("WARPSMITH_FIRST_SEED", 0),
        number("WARPSMITH_SEEDS", 5000),
    );
    let Tally {
        ran,
        failures,
        explained,
        unexplained,
    } = Tally::of(first..first + count);
    for (heading, texts) in [
        ("Not run", &failures),
        ("Explained", &explained),
        ("Unexplained", &unexplained),
    ] {
        println!("{heading}: {}\n{}", texts.len(), texts.join("\n"));
    }
    println!("lli ran {ran} programs");
    assert!(ran as u64 > count * 9 / 10 && unexplained.len() * 1000 < ran);
}
