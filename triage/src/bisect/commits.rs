//! Searches a repository's commits.
//!
//! git's bisection (`rev-list --bisect-all`) ranks the commits by how evenly each splits the rest. `git bisect skip`
//! would then jump to a commit at random, which costs builds, so the choice after a skip is made here.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;
use warpsmith_corpus::{Boundary, Revision};
use warpsmith_driver::{Toolchain, digest};

use super::git::Git;
use super::journal::Journal;
use super::{BisectError, Bisected, Bisection, State, boundary};

/// The ends are taken on trust, which saves two builds, until this many results in a row point at one of them.
const RESULTS_BEFORE_DOUBT: usize = 5;
/// After this many skips without one result, the build command is in doubt.
const SKIPS_BEFORE_DOUBT: usize = 3;
/// A build stays broken for a while, so the next try keeps this share of the range away from a skipped commit.
const SHARE_AROUND_SKIP: usize = 10;

/// The commits to search, and how to get a compiler from each.
#[derive(Clone, Debug)]
pub struct Commits {
    /// Any folder of it. Its checkout is left alone.
    pub repository: PathBuf,
    /// A revision without the failure.
    pub good: String,
    /// A revision with it. If it is the older of the two, the search is for the fix.
    pub bad: String,
    /// A shell command that builds the worktree that it is run in.
    pub build: String,
    /// Where that leaves the compiler, within the worktree, if it is not to be looked for.
    pub compiler: Option<PathBuf>,
    /// The folder for the worktree, the logs and the results so far.
    pub work: PathBuf,
}

struct Search<'a> {
    bisection: &'a Bisection<'a>,
    git: Git<'a>,
    recipe: &'a Commits,
    journal: Journal,
    work: PathBuf,
}

/// The two ends of a search.
struct Ends {
    old: String,
    new: String,
    is_new_bad: bool,
}

pub(super) fn search(bisection: &Bisection<'_>, recipe: &Commits) -> Result<Bisected, BisectError> {
    let work = std::path::absolute(&recipe.work).map_err(BisectError::at(&recipe.work))?;
    let finding = bisection.finding;
    let question = digest([
        &finding.texts.reproducer,
        finding.texts.source.as_deref().unwrap_or_default(),
        &finding.args.join(" "),
        &recipe.build,
        &format!("{:?} {:?}", recipe.compiler, bisection.input),
    ]);
    let mut search = Search {
        bisection,
        journal: Journal::open(&work, question)?,
        git: Git::new(bisection.triager.runner, &recipe.repository, &work),
        recipe,
        work,
    };
    let found = search.ends().and_then(|ends| search.narrow(&ends));
    let steps = search.journal.results.states.len();
    match &found {
        Err(BisectError::Stopped) => {}
        Ok(boundary) if boundary.untested.is_empty() => search.git.remove_worktree()?,
        Ok(_) => {
            search.journal.forget_skips()?;
            search.git.remove_worktree()?;
        }
        Err(_) => search.journal.forget_skips()?,
    }
    Ok(Bisected {
        boundaries: vec![found?],
        steps,
    })
}

fn short(commit: &str) -> &str {
    &commit[..12]
}

impl Search<'_> {
    fn ends(&mut self) -> Result<Ends, BisectError> {
        let Commits { good, bad, .. } = self.recipe;
        let (good, bad) = (self.git.resolve(good)?, self.git.resolve(bad)?);
        if good == bad {
            return Err(BisectError::Refused(
                "--good and --bad are the same commit; name one without the failure and one with it".to_owned(),
            ));
        }
        let base = self.git.merge_base(&good, &bad)?;
        // On two branches, as two releases are, the change is on the one that differs from where they part.
        let is_base_bad = base == bad || (base != good && self.must_tell(&base)?);
        Ok(Ends {
            old: base,
            new: if is_base_bad { good } else { bad },
            is_new_bad: !is_base_bad,
        })
    }

    fn narrow(&mut self, ends: &Ends) -> Result<Boundary, BisectError> {
        let (mut old, mut new) = (vec![ends.old.clone()], ends.new.clone());
        let (mut results, mut skipped) = (0, Vec::new());
        while let Some(commit) = self.next(&new, &old, &skipped)? {
            match self.test(&commit)?.is_bad() {
                None => skipped.push(commit),
                Some(is_bad) => {
                    results += 1;
                    if is_bad == ends.is_new_bad {
                        new = commit;
                    } else {
                        old.push(commit);
                    }
                }
            }
            let doubts_command = results == 0 && skipped.len() == SKIPS_BEFORE_DOUBT;
            if doubts_command || (results == RESULTS_BEFORE_DOUBT && new == ends.new) {
                self.confirm(&ends.new, ends.is_new_bad, ends)?;
            } else if results == RESULTS_BEFORE_DOUBT && old.len() == 1 {
                self.confirm(&ends.old, !ends.is_new_bad, ends)?;
            }
        }
        self.conclude(&new, &old, ends)
    }

    /// The best commit to try of those that may still be the first with the change, `new` aside.
    fn next(
        &self,
        new: &str,
        old: &[String],
        skipped: &[String],
    ) -> Result<Option<String>, BisectError> {
        let in_order = self.git.range("--topo-order", new, old)?;
        let position: HashMap<&String, usize> = in_order.iter().zip(0..).collect();
        let skips = skipped.iter().filter_map(|commit| position.get(commit));
        let skips = skips.collect_vec();
        // Each skip adds to the distance, so that a long breakage is soon left behind.
        let reach = (in_order.len() / SHARE_AROUND_SKIP) * skips.len();
        let distance = |commit: &String| {
            let at = position.get(commit).copied().unwrap_or_default();
            let nearest = skips.iter().map(|skip| skip.abs_diff(at)).min();
            nearest.unwrap_or(reach).min(reach)
        };
        let ranked = self.git.range("--bisect-all", new, old)?.into_iter();
        let open = ranked.filter(|commit| commit != new && !skipped.contains(commit));
        // Of equals, `max_by_key` takes the last, and git's best comes first.
        Ok(open.rev().max_by_key(distance))
    }

    /// Runs both sides of the change, of which one may so far have been only inferred.
    fn conclude(
        &mut self,
        new: &str,
        old: &[String],
        ends: &Ends,
    ) -> Result<Boundary, BisectError> {
        self.confirm(new, ends.is_new_bad, ends)?;
        let candidates = self.git.range("--topo-order", new, old)?;
        let mut untested = candidates.iter().skip(1).rev().cloned().collect_vec();
        let mut parents = Vec::new();
        for commit in candidates.iter().rev() {
            parents.extend(self.git.parents(commit)?);
        }
        parents.retain(|parent| !candidates.contains(parent));
        let mut before = None;
        for parent in parents.into_iter().unique() {
            if self.test(&parent)?.is_bad().is_some() {
                self.confirm(&parent, !ends.is_new_bad, ends)?;
                before.get_or_insert(parent);
            } else {
                untested.push(parent);
            }
        }
        let before = before.unwrap_or_else(|| old.last().unwrap_or(&ends.old).clone());
        self.confirm(&before, !ends.is_new_bad, ends)?;
        let results = &self.journal.results;
        let side = |commit: &str| {
            let revision = Revision {
                name: commit.to_owned(),
                description: self.git.subject(commit)?,
            };
            Ok((revision, &results.states[commit]))
        };
        let input = results
            .input
            .unwrap_or(self.bisection.finding.primary_input());
        Ok(boundary(input, side(&before)?, side(new)?, untested))
    }

    /// Whether a commit that the search cannot do without has the failure.
    fn must_tell(&mut self, commit: &str) -> Result<bool, BisectError> {
        match self.test(commit)? {
            State::Skipped(reason) => Err(BisectError::Refused(format!(
                "the search needs {}, which cannot be tested: {reason}; correct --build, or name other commits",
                short(commit)
            ))),
            state => Ok(state == State::Bad),
        }
    }

    fn confirm(&mut self, commit: &str, is_bad: bool, ends: &Ends) -> Result<(), BisectError> {
        if self.must_tell(commit)? == is_bad {
            return Ok(());
        }
        let (flag, fact) = match is_bad {
            true => ("--bad", "does not have the failure"),
            false => ("--good", "has the failure"),
        };
        let name = short(commit);
        Err(BisectError::Refused(
            if commit == ends.old || commit == ends.new {
                format!(
                    "{name}, given as {flag}, {fact}; --bad must fail and --good must not, whichever is older"
                )
            } else {
                format!(
                    "{name} {fact}, though a later commit says otherwise, so it comes and goes; give {name} as {}",
                    if is_bad { "--good" } else { "--bad" }
                )
            },
        ))
    }

    /// What a commit makes of the reproducer. It is built unless the journal knows.
    fn test(&mut self, commit: &str) -> Result<State, BisectError> {
        if let Some(state) = self.journal.results.states.get(commit) {
            return Ok(state.clone());
        }
        let progress = self.bisection.triager.progress;
        let subject = self.git.subject(commit)?;
        progress(&format!("building {} {subject}", short(commit)));
        self.git.check_out(commit)?;
        let log = self.work.join(format!("{}.log", short(commit)));
        let argv = ["sh", "-c", &self.recipe.build];
        let state = if !self.git.run(&self.git.worktree, &argv, &log)? {
            State::Skipped(format!("it does not build (see {})", log.display()))
        } else if let Some(toolchain) = self.built_toolchain() {
            let chosen = self.bisection.input_for([&toolchain]);
            let input = *self.journal.results.input.get_or_insert(chosen);
            self.bisection.judge(&toolchain, input)?
        } else if self.bisection.triager.runner.is_stopped() {
            return Err(BisectError::Stopped);
        } else {
            State::Skipped(
                "its build leaves no working llc or clang (--toolchain says where to look)"
                    .to_owned(),
            )
        };
        progress(&format!("{}: {}", short(commit), state.describe()));
        self.journal.record(commit, state.clone())?;
        Ok(state)
    }

    /// The compiler where the user has said, or else in the worktree or a folder at most two levels below it.
    fn built_toolchain(&self) -> Option<Arc<Toolchain>> {
        let worktree = &self.git.worktree;
        let toolchains = self.bisection.triager.toolchains;
        let resolve = |place: PathBuf| toolchains.resolve(&place.to_string_lossy()).ok();
        if let Some(place) = &self.recipe.compiler {
            return resolve(worktree.join(place));
        }
        let folders_in = |folder: &PathBuf| {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let paths = entries.map(|entry| entry.path());
            paths.filter(|path| path.is_dir()).sorted()
        };
        let first = folders_in(worktree).collect_vec();
        let second = first.iter().flat_map(folders_in);
        [worktree.join("build"), worktree.clone()]
            .into_iter()
            .chain(first.clone())
            .chain(second)
            .find_map(resolve)
    }
}
