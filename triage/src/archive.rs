//! A findings folder in use: new findings join the ones that it has.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jiff::Timestamp;
use parking_lot::Mutex;
use rayon::prelude::*;
use warpsmith_corpus::{
    Attachment, Contents, Error, Finding, Folder, KnownList, Learned, QueuedCrash, RunRecord,
    Status,
};
use warpsmith_driver::{Identity, is_interrupted};

use crate::{Entry, FileList, Overview};

/// Makes the files that go beside a finding.
type Attach = Box<dyn Fn(&Entry) -> Vec<Attachment> + Send + Sync>;

/// A findings folder, with its contents at hand. Every change is on the disk when its method returns.
pub struct Archive {
    folder: Folder,
    known: KnownList,
    attach: Attach,
    started: Timestamp,
    findings: Mutex<BTreeMap<String, Finding>>,
    runs: Mutex<Vec<RunRecord>>,
    learned: Mutex<Vec<Learned>>,
    damaged: Vec<String>,
}

/// When the latest run started that has left a trace.
fn latest_time(findings: &[Finding], runs: &[RunRecord]) -> Option<Timestamp> {
    let tried = findings.iter().filter_map(Finding::last_tried);
    tried.chain(runs.iter().map(|run| run.started)).max()
}

impl Archive {
    /// Reads a folder. `attach` makes the files that go beside each finding.
    pub fn open(
        folder: Folder,
        known: KnownList,
        attach: impl Fn(&Entry) -> Vec<Attachment> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let Contents {
            findings,
            runs,
            learned,
            damaged,
        } = folder.contents()?;
        // Two runs must never share a time, and a clock that was set back must not reorder them.
        let latest = latest_time(&findings, &runs);
        let after_latest = latest.and_then(|latest| {
            latest
                .checked_add(jiff::SignedDuration::from_millis(1))
                .ok()
        });
        Ok(Self {
            folder,
            known,
            attach: Box::new(attach),
            started: Timestamp::now().max(after_latest.unwrap_or(Timestamp::MIN)),
            findings: Mutex::new(
                findings
                    .into_iter()
                    .map(|finding| (finding.id.clone(), finding))
                    .collect(),
            ),
            runs: Mutex::new(runs),
            learned: Mutex::new(learned),
            damaged: damaged.iter().map(Error::to_string).collect(),
        })
    }

    /// The folder.
    pub fn folder(&self) -> &Folder {
        &self.folder
    }

    /// The time that this run goes by in findings' histories.
    pub fn started(&self) -> Timestamp {
        self.started
    }

    /// A message for each stored file that could not be read.
    pub fn damaged(&self) -> &[String] {
        &self.damaged
    }

    /// Every finding, by ID.
    pub fn findings(&self) -> Vec<Finding> {
        self.findings.lock().values().cloned().collect()
    }

    /// The campaigns so far, oldest first.
    pub fn runs(&self) -> Vec<RunRecord> {
        self.runs.lock().clone()
    }

    /// What is known about each of the last builds.
    pub fn learned(&self) -> Vec<Learned> {
        self.learned.lock().clone()
    }

    /// Stores a finding that this run has seen fail. If the folder has that bug already, under this ID or as
    /// another symptom, the two are joined and the old ID stays. Returns the result.
    pub fn keep(&self, mut finding: Finding) -> Result<Entry, Error> {
        let mut findings = self.findings.lock();
        let toolchain = finding.toolchain.clone();
        let is_symptom =
            |other: &&Finding| other.aliases.contains(&finding.id) && other.has_symptom(&finding);
        if let Some(mut old) = findings
            .get(&finding.id)
            .or_else(|| findings.values().find(is_symptom))
            .cloned()
        {
            if old.id != finding.id {
                old.absorb(finding);
                finding = old;
            } else if old.status() == Status::Fixed || old.texts.damage.is_some() {
                // Its old reproducer no longer fails, however small it is.
                (finding.history, finding.aliases) = (old.history, old.aliases);
            } else {
                finding.history.clone_from(&old.history);
                finding = finding.merged(old);
            }
        }
        finding.record(&toolchain, self.started, true);
        let entry = self.write(finding)?;
        findings.insert(entry.finding.id.clone(), entry.finding.clone());
        Ok(entry)
    }

    /// Stores a finding in the place of the one with its ID.
    pub fn update(&self, finding: Finding) -> Result<(), Error> {
        let finding = self.write(finding)?.finding;
        self.findings.lock().insert(finding.id.clone(), finding);
        Ok(())
    }

    /// Adds all that other findings folders hold, the files that people keep there included. Returns what could not
    /// be read in those.
    pub fn merge(&self, folders: &[PathBuf]) -> Result<Vec<Error>, Error> {
        let mut merged = Contents::merge(&[folders, &[self.folder.path().to_owned()]].concat())?;
        merged
            .findings
            .into_par_iter()
            .take_any_while(|_| !is_interrupted())
            .try_for_each(|finding| {
                let entry = Entry::new(finding, &self.known);
                self.folder.save(&entry.finding, &(self.attach)(&entry))?;
                self.folder.copy_users_files(&entry.finding)?;
                let mut finding = entry.finding;
                finding.texts.original = None;
                self.findings.lock().insert(finding.id.clone(), finding);
                Ok::<_, Error>(())
            })?;
        for folder in folders {
            let (queued, mut damaged) = QueuedCrash::read_all(folder)?;
            merged.damaged.append(&mut damaged);
            queued
                .iter()
                .try_for_each(|crash| self.folder.enqueue(crash))?;
        }
        self.remember(merged.runs, merged.learned)?;
        merged
            .damaged
            .retain(|error| !self.damaged.contains(&error.to_string()));
        Ok(merged.damaged)
    }

    /// Makes every finding's attachments anew.
    pub fn refresh(&self) -> Result<(), Error> {
        self.findings()
            .into_par_iter()
            .try_for_each(|finding| self.update(finding))
    }

    fn write(&self, mut finding: Finding) -> Result<Entry, Error> {
        if finding.may_share_original() && finding.texts.original.is_none() {
            finding.texts.original = self.folder.original(&finding);
        }
        let mut entry = Entry::new(finding, &self.known);
        self.folder.save(&entry.finding, &(self.attach)(&entry))?;
        entry.finding.texts.original = None;
        Ok(entry)
    }

    /// Stores the records of runs, and what was learned about builds, in the place of older versions of them.
    pub fn remember(&self, runs: Vec<RunRecord>, builds: Vec<Learned>) -> Result<(), Error> {
        runs.iter().try_for_each(|run| self.folder.save_run(run))?;
        let (mut all_runs, mut learned) = (self.runs.lock(), self.learned.lock());
        all_runs.retain(|old| runs.iter().all(|run| run.id != old.id));
        all_runs.extend(runs);
        learned.retain(|old| {
            builds
                .iter()
                .all(|build| build.toolchain.build != old.toolchain.build)
        });
        learned.extend(builds);
        self.folder.save_learned(&mut learned)
    }

    /// Notes that a campaign has reported its findings, which are no longer new for the next campaign.
    pub fn finish(&self, mut run: RunRecord) -> Result<(), Error> {
        run.unfinished = false;
        self.remember(vec![run], Vec::new())
    }

    /// The contents, grouped and ranked.
    pub fn overview(&self) -> Overview {
        self.overview_against(None)
    }

    /// The same, led by what `baseline` compiles. Without one, the latest run's baseline counts.
    pub fn overview_against(&self, baseline: Option<&Identity>) -> Overview {
        let mut contents = Contents {
            findings: self.findings(),
            runs: self.runs(),
            learned: self.learned.lock().clone(),
            damaged: Vec::new(),
        };
        contents.sort();
        let latest = latest_time(&contents.findings, &contents.runs);
        Overview {
            damaged: self.damaged.clone(),
            files: FileList::read(self.folder.path()).filter(|list| Some(list.started) >= latest),
            ..Overview::against(contents, &self.known, baseline)
        }
    }
}
