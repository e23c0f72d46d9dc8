//! `warpsmith fuzz`.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use warpsmith_corpus::Folder;
use warpsmith_fuzz::{Lang, Patch, Seed, Settings, Shard, campaign};
use warpsmith_ir::Target;
use warpsmith_triage::{Entry, Triager};

use crate::night::{Gate, Night};
use crate::output::{self, Exit};
use crate::progress::Progress;
use crate::session::{self, DEFAULT_FOLDER, Shared};
use crate::values::Find;
use crate::{coverage, values};

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// How long the whole run takes, reduction and reports included
    #[arg(long, default_value = "60s", value_parser = values::duration)]
    time: Duration,
    /// The back ends: nvptx, amdgcn, spirv [default: all]
    #[arg(long, value_delimiter = ',', value_parser = values::target)]
    target: Vec<Target>,
    /// What to look for. With both, a quarter of the time goes to wrong code
    #[arg(
        long,
        value_delimiter = ',',
        value_name = "KINDS",
        default_value = "crashes,wrong-code"
    )]
    find: Vec<Find>,
    /// The languages: ir, sycl, cuda, hip, opencl, openmp [default: all]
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
    /// Keep to these operations, families, types and target intrinsics: modf, atomics, bf16, mfma, tiled, opt, ...
    #[arg(long, value_delimiter = ',', value_name = "WORDS")]
    focus: Vec<String>,
    /// Keep to this CPU
    #[arg(long, value_delimiter = ',', value_name = "CPU")]
    mcpu: Vec<String>,
    /// Give this flag to every llc run
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    llc_arg: Vec<String>,
    /// Test this patch: a file, - for standard input, or revisions of --repo such as main..HEAD
    #[arg(long, value_name = "PATCH")]
    diff: Option<String>,
    /// The checkout that the patch is for, which has the rest of the tests that it changes
    #[arg(long, value_name = "DIR", default_value = ".")]
    repo: PathBuf,
    /// Also run and mutate this .ll or .bc file, or those in this folder, each under its own RUN lines
    #[arg(long, value_name = "PATH")]
    corpus: Option<PathBuf>,
    /// Spend the whole run on the corpus
    #[arg(long)]
    corpus_only: bool,
    /// Count the compiler's functions that the run enters, and write coverage.json
    #[arg(long)]
    coverage: bool,
    /// Change a number that steers the campaign; for benchmarks, and no part of the compatibility promise
    #[arg(long, hide = true, value_name = "NAME=VALUE")]
    tune: Vec<String>,
}

pub(crate) fn run(args: Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let started = Instant::now();
    let mut settings = Settings {
        toolchains: session::resolve(triager, &args.toolchain)?,
        baseline: session::resolve(triager, &args.baseline)?.pop(),
        seed: args.seed.unwrap_or_else(|| fastrand::u32(..).into()),
        shard: args.shard.unwrap_or_default(),
        ignores_crashes: !args.find.contains(&Find::Crashes),
        finds_wrong_code: args.find.contains(&Find::WrongCode),
        targets: args.target,
        langs: args.lang,
        focus: args.focus,
        cpus: args.mcpu,
        llc_args: args.llc_arg,
        corpus_only: args.corpus_only,
        coverage: args.coverage,
        ..Settings::default()
    };
    match &args.corpus {
        Some(path) => settings.seeds = corpus(path, triager, &settings)?,
        None if args.corpus_only && args.diff.is_none() => {
            bail!("--corpus-only needs files to mutate; add --corpus DIR")
        }
        None => {}
    }
    if let Some(diff) = &args.diff {
        if args.fail_on == Some(Gate::Introduced) && settings.baseline.is_none() {
            bail!(
                "only a build without the patch can tell what the patch introduces; add --baseline"
            );
        }
        if !args.repo.is_dir() {
            bail!("there is no folder {}; check --repo", args.repo.display());
        }
        Patch::aim(diff, &args.repo, triager, &mut settings)?;
        introduce_patch(&settings);
    }
    for number in &args.tune {
        (settings.tuning.set(number))
            .map_err(|advice| anyhow!("cannot tune `{number}`; {advice}"))?;
    }

    let archive = shared.archive(Folder::create(&args.out)?)?;
    // Writing the reports takes about as long as reading the folder did.
    settings.time = args.time.saturating_sub(started.elapsed() * 2);
    let progress = Progress::new(Some(args.time));
    let result = campaign(triager, &archive, &settings, &|now| {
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
    record.notes.iter().for_each(output::warn);
    if args.coverage {
        let lines = coverage::write(triager.runner, &args.out)?;
        if !shared.json {
            lines.into_iter().for_each(output::say);
        }
    }
    let night = Night {
        run: &record,
        overview: &overview,
    };
    let exit = night.conclude(args.fail_on, &args.out, triager, shared)?;
    output::finish()?;
    // Only now has this run said what it found, so a run that ends any earlier leaves that to the next.
    if !warpsmith_driver::is_interrupted() {
        archive.finish(record)?;
    }
    Ok(exit)
}

/// Says what was chosen for a patch, and what is amiss with the builds, before the run takes its time.
fn introduce_patch(settings: &Settings) {
    if let Some(patch) = &settings.patch {
        output::aside(warpsmith_reports::aim_text(&patch.record(settings)));
    }
    for (new, old) in itertools::iproduct!(&settings.toolchains, &settings.baseline) {
        let (new, old) = (&new.identity, &old.identity);
        if new.build == old.build {
            output::warn("--toolchain and --baseline are the same build");
        } else if new.assertions && !old.assertions {
            output::warn(
                "the baseline has no assertions, so it cannot tell whether one is the patch's",
            );
        } else if new.major() != old.major() {
            output::warn(
                "the baseline is another version, so all that has changed since counts as the patch's",
            );
        }
    }
}

fn corpus(path: &Path, triager: &Triager<'_>, settings: &Settings) -> Result<Vec<Arc<Seed>>> {
    // Text from the toolchain under test is sure to be readable by it.
    let toolchains = [&settings.toolchains[..], triager.toolchains.all()].concat();
    let files = if path.is_file() {
        vec![path.to_owned()]
    } else {
        session::files_under(path)?
    };
    let seeds = Seed::read_all(&files, triager.runner, &toolchains);
    if seeds.is_empty() {
        bail!(
            "{} holds no .ll file to mutate, and no .bc file; give such a file, or a folder that has some",
            path.display()
        );
    }
    Ok(seeds)
}
