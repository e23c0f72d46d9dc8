//! The few things that bisection asks of git.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use warpsmith_driver::Runner;

use super::BisectError;

/// Inside a hook, these variables would send git to the user's own checkout.
#[rustfmt::skip]
const CLEAN_ENVIRONMENT: [&str; 7] = ["env", "-u", "GIT_DIR", "-u", "GIT_WORK_TREE", "-u", "GIT_INDEX_FILE"];

/// A repository, and our worktree of it.
pub(super) struct Git<'a> {
    runner: &'a Runner,
    repository: &'a Path,
    pub(super) worktree: PathBuf,
    log: PathBuf,
}

fn is_hash(word: &str) -> bool {
    word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The hash that each line starts with. Warnings share the stream.
fn hashes(output: &str) -> Vec<String> {
    let words = output.lines().filter_map(|line| line.split(' ').next());
    let hashes = words.filter(|word| is_hash(word));
    hashes.map(str::to_owned).collect()
}

impl<'a> Git<'a> {
    /// `work` is absolute.
    pub(super) fn new(runner: &'a Runner, repository: &'a Path, work: &Path) -> Self {
        Self {
            runner,
            repository,
            worktree: work.join("worktree"),
            log: work.join("git.log"),
        }
    }

    /// Runs a program, and returns whether it has succeeded.
    pub(super) fn run(
        &self,
        folder: &Path,
        argv: &[&str],
        log: &Path,
    ) -> Result<bool, BisectError> {
        let words = CLEAN_ENVIRONMENT.iter().chain(argv);
        let words: Vec<String> = words.map(|&word| word.to_owned()).collect();
        let file = File::create(log).map_err(BisectError::at(log))?;
        let status = self.runner.run_unlimited(&words, folder, file);
        match status.map_err(BisectError::at(folder))? {
            Some(status) if !self.runner.is_stopped() => Ok(status.success()),
            _ => Err(BisectError::Stopped),
        }
    }

    /// What git prints, or its complaint.
    fn ask(&self, folder: &Path, args: &[&str]) -> Result<Result<String, String>, BisectError> {
        // The user's hooks are written for the user's checkout.
        let argv = [&["git", "-c", "core.hooksPath=/dev/null"], args].concat();
        let has_succeeded = self.run(folder, &argv, &self.log)?;
        let output = fs::read(&self.log).map_err(BisectError::at(&self.log))?;
        let output = String::from_utf8_lossy(&output).trim().to_owned();
        Ok(if has_succeeded {
            Ok(output)
        } else {
            Err(output)
        })
    }

    fn git_in(&self, folder: &Path, args: &[&str]) -> Result<String, BisectError> {
        self.ask(folder, args)?.map_err(|complaint| {
            BisectError::Refused(format!(
                "`git {}` fails in {}: {complaint}; check --repo, and that git is installed",
                args[0],
                folder.display()
            ))
        })
    }

    fn git(&self, args: &[&str]) -> Result<String, BisectError> {
        self.git_in(self.repository, args)
    }

    /// The hash of the commit that a user has named.
    pub(super) fn resolve(&self, revision: &str) -> Result<String, BisectError> {
        self.git(&["rev-parse", "--git-dir"])?;
        let commit = format!("{revision}^{{commit}}");
        let args = ["rev-parse", "--verify", "--end-of-options", &commit];
        let answer = self.ask(self.repository, &args)?.unwrap_or_default();
        hashes(&answer).pop().ok_or_else(|| {
            BisectError::Refused(format!(
                "{} has no commit `{revision}`; check the name, or fetch it",
                self.repository.display()
            ))
        })
    }

    pub(super) fn merge_base(&self, a: &str, b: &str) -> Result<String, BisectError> {
        let answer = self.ask(self.repository, &["merge-base", a, b])?;
        hashes(&answer.unwrap_or_default()).pop().ok_or_else(|| {
            BisectError::Refused(
                "--good and --bad share no history; if the clone is shallow, run `git fetch --unshallow`".to_owned(),
            )
        })
    }

    pub(super) fn parents(&self, commit: &str) -> Result<Vec<String>, BisectError> {
        Ok(hashes(&self.git(&["rev-parse", &format!("{commit}^@")])?))
    }

    pub(super) fn subject(&self, commit: &str) -> Result<String, BisectError> {
        let args = [
            "log",
            "-1",
            "--no-show-signature",
            "--format=%s",
            commit,
            "--",
        ];
        Ok(self
            .git(&args)?
            .lines()
            .last()
            .unwrap_or_default()
            .to_owned())
    }

    /// The commits up to `new` that are in the history of none of `old`, listed as `order` says.
    pub(super) fn range(
        &self,
        order: &str,
        new: &str,
        old: &[String],
    ) -> Result<Vec<String>, BisectError> {
        let old = old.iter().map(String::as_str);
        let start = ["rev-list", order, new, "--not"];
        let args: Vec<&str> = start.into_iter().chain(old).chain(["--"]).collect();
        Ok(hashes(&self.git(&args)?))
    }

    /// Puts the worktree at a commit. What git does not track stays, so that builds are incremental.
    pub(super) fn check_out(&self, commit: &str) -> Result<(), BisectError> {
        // Without its `.git`, git would take the worktree for a part of whatever repository is around it.
        let args = ["checkout", "--quiet", "--force", "--detach", commit];
        if self.worktree.join(".git").is_file() && self.ask(&self.worktree, &args)?.is_ok() {
            return Ok(());
        }
        // It is new, or a checkout that was killed has left it locked.
        self.remove_worktree()?;
        let path = self.worktree.to_string_lossy();
        let args = [
            "worktree", "add", "--force", "--force", "--detach", &path, commit,
        ];
        self.git(&args).map(drop)
    }

    pub(super) fn remove_worktree(&self) -> Result<(), BisectError> {
        let path = self.worktree.to_string_lossy();
        let args = ["worktree", "remove", "--force", "--force", &path];
        if self.ask(self.repository, &args)?.is_err() && self.worktree.exists() {
            fs::remove_dir_all(&self.worktree).map_err(BisectError::at(&self.worktree))?;
        }
        Ok(())
    }
}
