//! The fork servers of a runner: which wait for work, and which compilers get none.
//!
//! A fork server only saves time, and must not change a verdict. So a script never gets one, some of each
//! compiler's verdicts are checked against plain runs, and every fall-back to plain runs leaves a note.

use std::collections::{HashMap, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem::discriminant;
use std::path::Path;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::server::{Server, Serves};
use crate::programs::is_script;
use crate::{Invocation, Kind, Verdict};

/// How many idle fork servers to keep for each thread, and how many at least: a comparison runs dozens of programs.
const SERVERS_PER_THREAD: usize = 20;
const FEWEST_SERVERS: usize = 100;
/// A command repays a server of its own if it has had this many of the last runs, of so many for each thread.
const FREQUENT: usize = 10;
const RECENT_PER_THREAD: usize = 16;
/// How long runs are plain after a server has failed to start. It doubles with each failure in a row.
const FIRST_PAUSE: Duration = Duration::from_secs(1);
const MOST_DOUBLINGS: u32 = 9;
/// A compiler's first served run is checked against a plain one, then its 64th, its 4096th, and so on.
const CHECK_SPACING: u64 = 64;

/// How one compiler has done as a fork server.
#[derive(Default)]
struct Health {
    is_barred: bool,
    failed_starts: u32,
    paused_until: Option<Instant>,
    served: u64,
    next_check: u64,
}

#[derive(Default)]
pub(super) struct Pool {
    /// Servers that are not in use, each with what it serves. The most recently used comes last.
    idle: Mutex<VecDeque<(Serves, Server)>>,
    /// The hashes of the commands of the last runs.
    recent: Mutex<VecDeque<u64>>,
    compilers: Mutex<HashMap<Box<Path>, Health>>,
    notes: Mutex<Vec<String>>,
}

impl Pool {
    pub(super) fn take(&self, serves: &Serves) -> Option<Server> {
        let mut idle = self.idle.lock();
        let at = idle.iter().rposition(|(other, _)| other == serves)?;
        idle.remove(at).map(|(_, server)| server)
    }

    /// Counts a run of `invocation`, and says whether it has had many lately.
    pub(super) fn is_frequent(&self, invocation: &Invocation) -> bool {
        let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(invocation);
        let mut recent = self.recent.lock();
        recent.push_front(hash);
        recent.truncate(RECENT_PER_THREAD * rayon::current_num_threads());
        recent.iter().filter(|&&other| other == hash).count() >= FREQUENT
    }

    pub(super) fn put_back(&self, serves: Serves, server: Server) {
        let mut idle = self.idle.lock();
        idle.push_back((serves, server));
        if idle.len() > FEWEST_SERVERS.max(SERVERS_PER_THREAD * rayon::current_num_threads()) {
            let oldest = idle.pop_front();
            // Ending a server takes a while, for which other threads should not wait.
            drop(idle);
            drop(oldest);
        }
    }

    /// Whether this compiler's next run may come from a fork server.
    pub(super) fn admits(&self, compiler: &Path) -> bool {
        let mut compilers = self.compilers.lock();
        if let Some(health) = compilers.get(compiler) {
            let is_paused = health.paused_until.is_some_and(|end| Instant::now() < end);
            return !health.is_barred && !is_paused;
        }
        // A script may look at its input before the compiler does, and would do so only once for a server.
        let is_barred = is_script(compiler);
        if is_barred {
            self.note(compiler, "it is a script, so every run starts it afresh");
        }
        let health = Health {
            is_barred,
            ..Health::default()
        };
        compilers.insert(compiler.into(), health);
        !is_barred
    }

    /// Makes a compiler's runs plain for a while, because its server did not start or has died.
    pub(super) fn pause(&self, compiler: &Path, reason: &str) {
        self.update(compiler, |health| {
            let pause = FIRST_PAUSE * (1 << health.failed_starts.min(MOST_DOUBLINGS));
            health.paused_until = Some(Instant::now() + pause);
            health.failed_starts += 1;
        });
        self.note(
            compiler,
            &format!("{reason}, so runs were plain until another one started"),
        );
    }

    /// Counts a served run, and says whether to check it against a plain one.
    pub(super) fn is_check_due(&self, compiler: &Path) -> bool {
        self.update(compiler, |health| {
            health.failed_starts = 0;
            health.served += 1;
            let is_due = health.served >= health.next_check;
            if is_due {
                health.next_check = health.served * CHECK_SPACING;
            }
            is_due
        })
    }

    /// Makes all of a compiler's runs plain from now on, if the two verdicts on one input disagree.
    pub(super) fn compare(&self, compiler: &Path, served: &Verdict, plain: &Verdict) {
        if disagree(served, plain) {
            self.update(compiler, |health| health.is_barred = true);
            let reason = format!(
                "it gave `{served}` where a plain run gave `{plain}`, so all later runs were plain"
            );
            self.note(compiler, &reason);
        }
    }

    pub(super) fn notes(&self) -> Vec<String> {
        self.notes.lock().clone()
    }

    fn update<T>(&self, compiler: &Path, change: impl FnOnce(&mut Health) -> T) -> T {
        change(self.compilers.lock().entry(compiler.into()).or_default())
    }

    fn note(&self, compiler: &Path, reason: &str) {
        let note = format!("no fork server for {}: {reason}", compiler.display());
        tracing::info!("{note}");
        let mut notes = self.notes.lock();
        if !notes.contains(&note) {
            notes.push(note);
        }
    }
}

/// Whether two verdicts on one input differ by more than chance explains.
fn disagree(a: &Verdict, b: &Verdict) -> bool {
    // Time limits are rounded for plain runs, and memory corruption depends on a process's addresses.
    let varies_anyway = |verdict: &Verdict| match verdict {
        Verdict::Inconclusive(_) => true,
        Verdict::Failed(signature) => signature.kind.is_slow() || signature.kind == Kind::Signal,
        _ => false,
    };
    let class = |verdict: &Verdict| {
        let kind = verdict.signature().map(|signature| signature.kind);
        (discriminant(verdict), kind)
    };
    !varies_anyway(a) && !varies_anyway(b) && class(a) != class(b)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Signature;

    fn failed(kind: Kind) -> Verdict {
        Verdict::Failed(Signature::new(kind, "sdiv"))
    }

    #[test]
    fn a_script_gets_no_server_and_one_note() {
        let (pool, script) = (Pool::default(), tempfile::NamedTempFile::new().unwrap());
        std::fs::write(&script, "#!/bin/sh\nexec llc \"$@\"\n").unwrap();
        assert!(!pool.admits(script.path()) && !pool.admits(script.path()));
        assert!(pool.admits(Path::new("/bin/sh")));
        assert!(matches!(&pool.notes()[..], [note] if note.contains("it is a script")));
    }

    #[test]
    fn a_failed_start_is_noted_and_tried_again_after_a_pause() {
        let (pool, compiler) = (Pool::default(), Path::new("/bin/sh"));
        pool.pause(compiler, "it was slow to start");
        assert!(!pool.admits(compiler));
        assert!(pool.notes()[0].contains("slow to start"));
        std::thread::sleep(FIRST_PAUSE);
        assert!(pool.admits(compiler));
    }

    #[test]
    fn a_verdict_that_a_plain_run_contradicts_ends_the_use_of_servers() {
        let (pool, compiler) = (Pool::default(), Path::new("/bin/sh"));
        pool.compare(compiler, &Verdict::Ok, &Verdict::Ok);
        pool.compare(compiler, &Verdict::Ok, &failed(Kind::Signal));
        assert!(pool.admits(compiler));
        pool.compare(compiler, &Verdict::Ok, &failed(Kind::CannotSelect));
        assert!(!pool.admits(compiler));
        assert!(pool.notes()[0].contains("a plain run gave"));
    }

    #[test]
    fn checks_start_with_the_first_run_and_get_rarer() {
        let pool = Pool::default();
        let checked = (1..=5000).filter(|_| pool.is_check_due(Path::new("llc")));
        assert_eq!(checked.collect::<Vec<_>>(), [1, 64, 4096]);
    }
}
