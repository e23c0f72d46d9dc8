//! Runs generated kernels of many threads on an interpreter and on a device, and prints each on which the two differ.
//!
//! `scripts/second-opinion` starts it as `second_opinion TARGET KERNELS FIRST_SEED [WORKER...]`. Without a worker's
//! command it starts itself, with no arguments, to drive an NVIDIA GPU.

use std::collections::BTreeMap;
use std::error::Error;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};

use arbitrary::Unstructured;
use warpsmith_driver::{Invocation, Limits, Machine, Options, Runner, Tool, Toolchains};
use warpsmith_execute::{Comparison, Executable, Gpu, GpuOutcome, Settings};
use warpsmith_generator::DefinedConfig;
use warpsmith_ir::Target;

const LLVM: u32 = 22;

/// A worker process, which a kernel that fails leaves spent.
struct Worker {
    process: Child,
    device: Gpu<UnixStream>,
}

impl Worker {
    fn start(command: &[String]) -> Result<Self, Box<dyn Error>> {
        let mut worker = match command.first() {
            Some(program) => Command::new(program),
            None => Command::new(std::env::current_exe()?),
        };
        let (ours, theirs) = UnixStream::pair()?;
        let process = worker
            .args(command.iter().skip(1))
            .stdin(OwnedFd::from(theirs))
            .spawn()?;
        Ok(Self {
            process,
            device: Gpu::connect(ours)?,
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [target, count, first, command @ ..] = &args[..] else {
        let channel = UnixStream::from(std::io::stdin().as_fd().try_clone_to_owned()?);
        return Ok(warpsmith_execute::serve(channel)?);
    };
    let (target, count, first): (Target, usize, u64) =
        (target.parse()?, count.parse()?, first.parse()?);
    let runner = Runner::new(Limits::default())?;
    let mut flags = Invocation::llc(Machine::default_of(target)).args();
    flags.extend((target == Target::Spirv).then(|| "-filetype=obj".to_owned()));
    let llc = Toolchains::new(&runner)
        .resolve(&format!("llc-{LLVM}"))?
        .invocation(Tool::Llc, &flags)?;
    let generator = DefinedConfig::new(target, LLVM).in_blocks();

    let mut worker = Worker::start(command)?;
    // For each outcome, how many kernels had that outcome and how many launches the device ran for them.
    let mut tally = BTreeMap::<String, (usize, usize)>::new();
    for seed in (first..).take(count) {
        let mut bytes = vec![0; 1024];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let module = generator.generate(&mut Unstructured::new(&bytes), seed, &|_| false);
        let options = Options {
            validate: true,
            ..Options::default()
        };
        let run = runner.compile(&llc, module.to_string(), options);
        let (true, Ok(executable)) = (run.has_passed(), Executable::parse(target, &run.output))
        else {
            tally.entry("no valid code".to_owned()).or_default().0 += 1;
            continue;
        };
        let comparison = Comparison::new(&module, &executable, Settings::with_launches(256));
        let kernel = comparison
            .functions()
            .last()
            .ok_or("a module has no kernel")?;
        let outcome = comparison.run_on(&mut worker.device, kernel);
        let launches = worker.device.take_launch_count();
        let name = match outcome {
            Ok(GpuOutcome::Right) => "both are right".to_owned(),
            Ok(GpuOutcome::Confirmed(_)) => "both are wrong".to_owned(),
            Ok(GpuOutcome::Skipped(reason)) => format!("skipped: {reason}"),
            Ok(GpuOutcome::WrongAssembler(mismatch) | GpuOutcome::Disagreement(mismatch)) => {
                println!("Seed {seed}:\n{module}{mismatch}");
                if mismatch.blames_assembler() {
                    "the device's optimiser is wrong"
                } else {
                    "they differ"
                }
                .to_owned()
            }
            Err(error) => {
                println!("Seed {seed}: {error}\n{module}");
                worker = Worker::start(command)?;
                "the device failed".to_owned()
            }
        };
        let counts = tally.entry(name).or_default();
        *counts = (counts.0 + 1, counts.1 + launches);
    }
    println!("{}\nkernels launches", worker.device.device());
    for (name, (kernels, launches)) in tally {
        println!("{kernels:7} {launches:8}  {name}");
    }
    Ok(())
}
