//! Runs a compiler driver's jobs one at a time, to see which fails and on what.

use std::io;
use std::path::Path;
use std::sync::Arc;

use super::workplace::Workplace;
use super::{Options, Run, Runner};
use crate::{Flag, Invocation, Job, Tool, Verdict};

/// The jobs of one command, with a folder for the files that they pass on.
pub struct Pipeline<'r> {
    runner: &'r Runner,
    whole: Invocation,
    jobs: Vec<Job>,
    place: Workplace,
}

impl Runner {
    /// The jobs that `invocation` would run on `input`. A tool that is no driver is its own only job.
    pub fn pipeline(&self, invocation: &Invocation, input: &[u8]) -> io::Result<Pipeline<'_>> {
        let place = Workplace::new(&self.scratch, invocation.input.extension())?;
        place.prepare(input)?;
        let mut argv = invocation.argv(&place.input, &place.output);
        let jobs = if matches!(invocation.tool, Tool::Clang | Tool::Dxc | Tool::Other) {
            argv.push("-###".to_owned());
            self.run_plainly(&argv, invocation, &place, Options::PLAIN)?;
            Job::parse_all(&place.read_log()?)
        } else {
            vec![Job::new(argv)]
        };
        // DPC++ names a temporary folder for its jobs, and removes it again after listing them.
        let own = place.folder().to_string_lossy();
        let files = jobs
            .iter()
            .flat_map(Job::argv)
            .filter_map(|word| Some(Path::new(&word[word.find(&*own)?..])));
        for folder in files
            .filter_map(Path::parent)
            .filter(|folder| folder.parent() == Some(place.folder()))
        {
            std::fs::create_dir_all(folder)?;
        }
        Ok(Pipeline {
            runner: self,
            whole: invocation.clone(),
            jobs,
            place,
        })
    }

    /// What the jobs of `invocation` run, whatever its input. Their files' names mean nothing.
    pub fn stages(&self, invocation: &Invocation) -> Arc<[Invocation]> {
        if !invocation.tool.is_driver() {
            return Arc::new([invocation.clone()]);
        }
        if let Some(known) = self.stages.lock().get(invocation) {
            return Arc::clone(known);
        }
        let jobs = self
            .pipeline(invocation, &[])
            .map(|pipeline| pipeline.jobs)
            .unwrap_or_default();
        let stages: Arc<[_]> = jobs.iter().map(|job| job.invocation().clone()).collect();
        if !stages.is_empty() {
            self.stages
                .lock()
                .insert(invocation.clone(), Arc::clone(&stages));
        }
        stages
    }
}

impl Pipeline<'_> {
    /// The jobs, in order.
    pub fn jobs(&self) -> &[Job] {
        &self.jobs
    }

    pub(crate) fn input(&self) -> &str {
        &self.place.input
    }

    fn run(&self, argv: &[String]) -> io::Result<Run> {
        self.place.clear()?;
        self.runner
            .run_plainly(argv, &self.whole, &self.place, Options::PLAIN)
    }

    /// Runs the jobs up to the first that fails, and returns that one.
    pub fn first_failure(&self) -> Option<&Job> {
        self.jobs
            .iter()
            .find(|job| !self.run(job.argv()).is_ok_and(|run| run.status == Some(0)))
    }

    /// A job as a command of its own, if it needs nothing but the pipeline's input.
    pub fn alone(&self, job: &Job) -> Option<Invocation> {
        let folder = self.place.folder().to_string_lossy();
        let alone = job
            .invocation()
            .without(|flag| flag.name().ends_with("-compilation-dir") || flag.name() == "-dumpdir")
            .in_place_of(&self.whole);
        let needs_more = alone
            .flags
            .iter()
            .any(|flag| flag.value().is_some_and(|value| value.contains(&*folder)));
        (job.input() == Some(self.input()) && !needs_more).then_some(alone)
    }

    /// What a job writes once it is changed, say to stop before its back end. The jobs before it must have run.
    /// The result names no scratch folder.
    pub fn output_of(
        &self,
        job: &Job,
        change: impl Fn(&Invocation) -> Invocation,
    ) -> Option<Vec<u8>> {
        let (mut changed, place) = (change(job.invocation()), &self.place);
        let folder = format!("{}/", place.folder().display());
        let argv = match job.input() {
            Some(input) => {
                let maps = ["-fmacro-prefix-map", "-fdebug-prefix-map"]
                    .map(|name| format!("{name}={folder}="));
                changed
                    .flags
                    .extend(maps.iter().map(|word| Flag::new(word)));
                changed
                    .with_flag(Flag::new("-fdebug-compilation-dir=."))
                    .argv(input, &place.output)
            }
            None => {
                let program = changed.program.path().to_string_lossy().into_owned();
                [
                    vec![program],
                    changed.args(),
                    vec!["-o".to_owned(), place.output.clone()],
                ]
                .concat()
            }
        };
        let run = self
            .run(&argv)
            .ok()
            .filter(|run| run.verdict == Verdict::Ok)?;
        Some(match String::from_utf8(run.output) {
            Ok(text) => text.replace(&folder, "").into_bytes(),
            Err(binary) => binary.into_bytes(),
        })
    }
}
