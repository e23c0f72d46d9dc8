//! Confines compilers with Landlock. They read their toolchain, the system and what [`Invocation::readable`] lists,
//! write only in the folder of their run, and have no network.

mod needs;

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use landlock::{
    ABI, Access, AccessFs, AccessNet, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, RulesetStatus, Scope, path_beneath_rules,
};
use parking_lot::Mutex;

use self::needs::Needs;
use super::Runner;
use super::library::Library;
use super::process::Setup;
use crate::{Invocation, Program};

/// The newest rights that are asked for. An older kernel enforces those that it knows.
const RIGHTS: ABI = ABI::V10;

/// A program's path and date.
type Build = (PathBuf, Option<SystemTime>);

pub(super) struct Sandbox {
    /// Whether the kernel has Landlock, and the user has not turned it off.
    pub(super) is_on: bool,
    /// `helpers/confine.c`.
    confiner: Library,
    programs: Mutex<HashMap<Build, Arc<Needs>>>,
}

impl Sandbox {
    pub(super) fn new() -> io::Result<Self> {
        // Only a trial tells, since a container may forbid any of Landlock's calls. It confines just its own thread.
        let trial = || ruleset(&[], &[])?.restrict_self();
        let status = std::thread::Builder::new().spawn(trial)?.join();
        let is_on =
            matches!(status, Ok(Ok(status)) if status.ruleset != RulesetStatus::NotEnforced);
        if !is_on {
            tracing::info!(
                "this kernel has no Landlock, so only the allow list confines compilers"
            );
        }
        Ok(Self {
            is_on,
            confiner: Library::new(include_bytes!(concat!(env!("OUT_DIR"), "/confine.so")))?,
            programs: Mutex::default(),
        })
    }

    fn needs_of(&self, program: &Path) -> Arc<Needs> {
        let date = program.metadata().and_then(|file| file.modified()).ok();
        let key = (program.to_owned(), date);
        let known = self.programs.lock().get(&key).cloned();
        known.unwrap_or_else(|| {
            let needs = Arc::new(Needs::of(program));
            self.programs.lock().insert(key, Arc::clone(&needs));
            needs
        })
    }

    /// The files and folders that any run of a program may read.
    fn installation(&self, program: &Program) -> Vec<PathBuf> {
        let mut readable = needs::of_every_program().to_vec();
        readable.extend_from_slice(&self.needs_of(program.path()).readable);
        if let Program::Triton { python, library } = program {
            let backends = library
                .ancestors()
                .nth(2)
                .map(|package| package.join("backends"));
            readable.extend(backends.and_then(|folder| folder.canonicalize().ok()));
            readable.extend_from_slice(&self.needs_of(python).readable);
        }
        readable
    }

    /// Makes a run of `invocation` start confined, with the right to write in the first of `writable` and, for our
    /// own helpers, in the others.
    pub(super) fn confine(
        &self,
        invocation: &Invocation,
        mut writable: Vec<PathBuf>,
        setup: &mut Setup<'_>,
    ) -> io::Result<()> {
        if !self.is_on || invocation.is_trusted {
            return Ok(());
        }
        let mut readable = self.installation(&invocation.program);
        readable.extend(named_by(invocation));
        if let Some(folder) = &self.needs_of(invocation.program.path()).wrappers_folder {
            let run = writable[0].to_string_lossy().into_owned();
            setup.environment.push(("WARPSMITH_RUN", run));
            setup.preloads.push(self.confiner.clone());
            writable.push(folder.clone());
        }
        writable.push("/dev/null".into());
        setup.ruleset = Some(ruleset(&readable, &writable).map_err(io::Error::other)?);
        Ok(())
    }
}

fn named_by(invocation: &Invocation) -> impl Iterator<Item = PathBuf> {
    invocation
        .readable
        .iter()
        .flat_map(|path| needs::named(path))
}

fn ruleset(readable: &[PathBuf], writable: &[PathBuf]) -> Result<RulesetCreated, RulesetError> {
    Ruleset::default()
        .handle_access(AccessFs::from_all(RIGHTS))?
        .handle_access(AccessNet::from_all(RIGHTS))?
        .scope(Scope::AbstractUnixSocket)?
        .create()?
        .add_rules(path_beneath_rules(readable, AccessFs::from_read(RIGHTS)))?
        .add_rules(path_beneath_rules(writable, AccessFs::from_all(RIGHTS)))
}

/// Why a compiler may read a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Permit {
    /// It belongs to the system or to a toolchain.
    Installed,
    /// [`Invocation::readable`] covers it.
    Named,
}

impl Runner {
    /// Runs compilers without the sandbox from now on, as on a kernel that has no Landlock.
    pub fn turn_off_sandbox(&mut self) {
        self.sandbox.is_on = false;
    }

    /// Tells for a file's real path what the sandbox's rules say, whether or not the kernel enforces them.
    pub(super) fn permits(&self, invocation: &Invocation) -> impl Fn(&Path) -> Option<Permit> {
        let installed = self.sandbox.installation(&invocation.program).into_iter();
        let rules: Vec<_> = named_by(invocation)
            .filter(|path| !needs::is_of_system(path))
            .map(|path| (path, Permit::Named))
            .chain(installed.map(|path| (path, Permit::Installed)))
            .collect();
        move |file| {
            let rule = rules.iter().find(|(path, _)| file.starts_with(path));
            rule.map(|(_, permit)| *permit)
        }
    }
}
