//! `warpsmith fuzz`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use itertools::Itertools;
use warpsmith_corpus::{Folder, RunRecord};
use warpsmith_fuzz::{Lang, Settings, Shard, campaign};
use warpsmith_ir::{Module, Target};
use warpsmith_triage::{Content, Entry, Lab, Overview, Submission};

use crate::cli::{DEFAULT_FOLDER, Shared};
use crate::progress::Progress;
use crate::{Exit, output, session, values};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// How long the whole run takes, reduction and reports included
    #[arg(long, default_value = "60s", value_parser = values::duration)]
    time: Duration,
    /// The back ends: nvptx, amdgcn, spirv [default: all]
    #[arg(long, value_delimiter = ',', value_parser = values::target)]
    target: Vec<Target>,
    /// The languages: ir, sycl, cuda, hip, opencl [default: all]
    #[arg(long, value_delimiter = ',')]
    lang: Vec<Lang>,
    /// A version, a program, or an install, build or triton folder [default: the newest for each target and language]
    #[arg(long, value_name = "T")]
    toolchain: Vec<String>,
    /// A build that is known to be good, whatever its version
    #[arg(long, value_name = "T")]
    baseline: Option<String>,
    /// Decides which programs are generated [default: random]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The findings folder. One that exists is continued
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    out: PathBuf,
    /// Do only part K of N parts that do not overlap. Give each the same --seed and a folder of its own
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Exit with 1 if there are such findings. Known ones do not count
    #[arg(long, value_name = "WHAT")]
    fail_on: Option<Gate>,
    /// Keep to these operations, families and types: modf, atomics, bf16, vectors, ...
    #[arg(long, value_delimiter = ',', value_name = "WORDS")]
    focus: Vec<String>,
    /// Keep to this CPU
    #[arg(long, value_delimiter = ',', value_name = "CPU")]
    mcpu: Vec<String>,
    /// Give this flag to every llc run
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    llc_arg: Vec<String>,
    /// Also mutate the .ll files in this folder
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// Take the flags that are not given from this file [default: warpsmith.toml]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Gate {
    /// New in this run, or back after a fix
    New,
    /// An earlier build or the baseline compiles it
    Regression,
    /// Anything that fails
    Any,
}

pub(super) fn run(args: Args, lab: &Lab<'_>, shared: &Shared) -> Result<Exit> {
    let started = Instant::now();
    let mut settings = Settings::new(args.time);
    settings.toolchains = session::resolve(lab, &args.toolchain)?;
    settings.baseline = session::resolve(lab, &args.baseline)?.pop();
    settings.seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
    settings.shard = args.shard.unwrap_or(Shard::WHOLE);
    settings.corpus = args
        .corpus
        .as_deref()
        .map(corpus)
        .transpose()?
        .unwrap_or_default();
    (settings.targets, settings.langs, settings.focus) = (args.target, args.lang, args.focus);
    (settings.cpus, settings.llc_args) = (args.mcpu, args.llc_arg);

    let archive = shared.archive(Folder::create(&args.out)?, Default::default())?;
    // Writing the reports takes about as long as reading the folder did.
    settings.time = args.time.saturating_sub(started.elapsed() * 2);
    let progress = Progress::new(Some(args.time));
    let result = campaign(lab, &archive, &settings, &|now| {
        progress.show(&format!(
            "{}: {} functions compiled, {} new findings",
            now.phase, now.functions, now.new_findings
        ));
    });
    drop(progress);
    // What was found before an error is still worth its reports.
    let overview = (!archive.runs().is_empty())
        .then(|| session::write_reports(&archive))
        .transpose();
    let (record, overview) = (result?, overview?.unwrap_or_default());
    record.notes.iter().for_each(output::warn);
    let is_tonight = |entry: &Entry| entry.finding.was_tried_at(record.started);
    // A gate must not pass because the compiler never answered.
    if record.functions == 0
        && !overview.entries().any(is_tonight)
        && !warpsmith_driver::is_interrupted()
    {
        bail!(
            "no function got a verdict in {}; give more --time, or see whether the compiler works by hand",
            humantime::format_duration(args.time)
        );
    }
    if !shared.json {
        let new = overview
            .entries()
            .filter(|entry| entry.is_news() && is_tonight(entry))
            .count();
        output::heading(headline(&record, new, &overview));
        settings
            .baseline
            .iter()
            .for_each(|baseline| output::heading(against(baseline.name(), &overview)));
        output::say("");
    }
    session::show(&overview, &args.out, shared);

    let meets = |gate, entry: &Entry| match gate {
        Gate::New => entry.is_news() && is_tonight(entry),
        Gate::Regression => entry.is_regression(),
        Gate::Any => entry.is_open(),
    };
    let met = overview
        .entries()
        .filter(|entry| args.fail_on.is_some_and(|gate| meets(gate, entry)))
        .collect_vec();
    if met.is_empty() {
        return Ok(Exit::Done);
    }
    output::aside(format!("--fail-on is met by {}", listed(&met)));
    Ok(Exit::No)
}

fn headline(run: &RunRecord, new: usize, overview: &Overview) -> String {
    format!(
        "{} functions on {} in {:.0} s, seed {}: {} new, {} fixed, {} failing in {} {}",
        run.functions,
        run.toolchains
            .iter()
            .map(|toolchain| &toolchain.name)
            .join(" and "),
        run.seconds,
        run.seed,
        new,
        run.fixed,
        run.failing,
        overview.families.len(),
        if overview.families.len() == 1 {
            "family"
        } else {
            "families"
        },
    )
}

/// `2 findings: ID ID`, the most urgent first.
fn listed(entries: &[&Entry]) -> String {
    const SHOWN: usize = 8;
    let ids = entries
        .iter()
        .map(|entry| entry.finding.id.as_str())
        .take(SHOWN);
    let more = (entries.len() > SHOWN).then_some("...");
    format!(
        "{}: {}",
        output::count(entries.len(), "finding"),
        ids.chain(more).join(" ")
    )
}

/// What a maintainer with a patch wants to know.
fn against(baseline: &str, overview: &Overview) -> String {
    let is_worse = |entry: &&Entry| {
        entry
            .trend
            .regression
            .as_ref()
            .is_some_and(|(good, _)| good.name == baseline)
    };
    match &overview
        .entries()
        .filter(|entry| entry.is_regression())
        .filter(is_worse)
        .collect_vec()[..]
    {
        [] => format!("Nothing that was found is worse than on the baseline, {baseline}"),
        worse => format!("Worse than on the baseline, {baseline}: {}", listed(worse)),
    }
}

fn corpus(folder: &Path) -> Result<Vec<Module>> {
    let read = |path: &PathBuf| {
        let submission = Submission::read(path)?;
        let Content::Ir(text) = &submission.content else {
            bail!("{} is not textual IR", path.display())
        };
        Ok(submission.parse(text)?)
    };
    let mut files = super::files_under(folder)?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "ll"));
    let modules = files
        .iter()
        .filter_map(|path| {
            read(path)
                .inspect_err(|error| output::warn(format!("left out of the corpus: {error}")))
                .ok()
        })
        .collect_vec();
    if modules.is_empty() {
        bail!(
            "{} holds no .ll file to mutate; give a folder that does",
            folder.display()
        );
    }
    Ok(modules)
}
