//! `warpsmith upgrade`.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use itertools::Itertools;
use serde_json::json;
use warpsmith_corpus::Folder;
use warpsmith_ir::Target;
use warpsmith_triage::{FileVerdict, ProjectFile, Request, Triager, user_command};

use super::triage::{Results, nothing_checked};
use crate::output::{self, Exit};
use crate::session::{self, DEFAULT_FOLDER, Shared};
use crate::values;

/// The default for `--timeout`. A project's largest files take far longer than a test does.
pub(crate) const TIMEOUT: Duration = Duration::from_secs(120);
const DATABASE: &str = "compile_commands.json";

#[derive(Debug, clap::Args)]
pub(crate) struct Args {
    /// A compile_commands.json, a folder that holds one, a Triton cache, or folders and files of GPU source, IR or bitcode
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The toolchain that you use now: a version, a program, or an install, build or triton folder
    #[arg(long, value_name = "T")]
    from: String,
    /// The toolchain to move to
    #[arg(long, value_name = "T")]
    to: String,
    /// Only these back ends: nvptx, amdgcn, spirv [default: those that each file is for]
    #[arg(long, value_delimiter = ',', value_parser = values::target)]
    target: Vec<Target>,
    /// The findings folder. A second run into it does only what has changed
    #[arg(long, value_name = "DIR", default_value = DEFAULT_FOLDER)]
    out: PathBuf,
    /// Do not run the findings on other toolchains and targets
    #[arg(long)]
    no_compare: bool,
    /// The command that compiles each file, where there is no database. The two toolchains take its compiler's place
    #[arg(last = true, value_name = "COMPILER ARGS")]
    command: Vec<String>,
}

fn files_of(path: &Path) -> Result<Vec<ProjectFile>> {
    if path.join(DATABASE).is_file() {
        Ok(ProjectFile::of_database(&path.join(DATABASE))?)
    } else if session::is_database(path) {
        Ok(ProjectFile::of_database(path)?)
    } else if path.is_file() {
        Ok(vec![ProjectFile::new(path.to_owned(), None)])
    } else if path.is_dir() {
        let programs = session::files_under(path)?
            .into_iter()
            .filter(|file| session::is_program(file));
        Ok(programs.map(|file| ProjectFile::new(file, None)).collect())
    } else {
        bail!(
            "there is no file or folder {}; check the path",
            path.display()
        )
    }
}

pub(crate) fn run(args: &Args, triager: &Triager<'_>, shared: &Shared) -> Result<Exit> {
    let triager = Triager {
        finds_wrong_code: true,
        ..*triager
    };
    let request = Request {
        baseline: Some(triager.toolchains.resolve(&args.from)?),
        toolchains: vec![triager.toolchains.resolve(&args.to)?],
        targets: args.target.clone(),
        command: (!args.command.is_empty())
            .then(|| user_command(&args.command, &args.paths[0]))
            .transpose()?,
        skips_comparison: args.no_compare,
        is_upgrade: true,
        ..Request::default()
    };
    let files = args
        .paths
        .iter()
        .map(|path| files_of(path))
        .flatten_ok()
        .try_collect()?;
    let files = ProjectFile::distinct(files);
    if files.is_empty() {
        bail!(
            "{} holds nothing to compile; give a {DATABASE}, GPU source, IR or bitcode",
            args.paths[0].display()
        );
    }
    let archive = shared.archive(Folder::create(&args.out)?)?;
    let mut results = Results::new(&archive, false);
    let list = results.sweep(&triager, &files, &request)?;
    results.save_unfinished()?;
    let overview = results.report(&list)?;
    if shared.json {
        let is_listed = |id: &String| list.files.iter().any(|file| file.findings.contains(id));
        let entries = overview
            .entries()
            .filter(|entry| is_listed(&entry.finding.id));
        let mut result = json!(list);
        result["out"] = json!(args.out.to_string_lossy());
        result["kernels"] = json!(list.kernels());
        result["findings"] = entries.map(warpsmith_reports::describe).collect();
        output::json(&result);
    } else {
        session::show_files(&list, &overview);
        output::say(format!("Report: {}", args.out.join("index.html").display()));
    }
    if let Some(first) = list.files.first()
        && list.with(FileVerdict::Unchecked).count() == list.files.len()
    {
        return Err(nothing_checked(first));
    }
    let has_broken = list.with(FileVerdict::Breaks).next().is_some();
    Ok(if has_broken { Exit::No } else { Exit::Done })
}
