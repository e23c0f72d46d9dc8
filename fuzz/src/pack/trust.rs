//! Whether to believe the function that a log names.
//!
//! A pass over the whole module names the first function whichever is at fault, and a corrupted heap strikes
//! any. Most logs are right, though, and believing them saves a run for each failure.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use crate::model::Symptom;

#[derive(Clone, Copy)]
enum Record {
    Right(u32),
    Wrong,
}

pub(crate) struct LogTrust {
    trusted_after: u32,
    records: Mutex<FxHashMap<Symptom, Record>>,
}

impl LogTrust {
    pub(crate) fn new(trusted_after: u32) -> Self {
        Self {
            trusted_after,
            records: Mutex::default(),
        }
    }

    pub(super) fn believes(&self, symptom: Symptom) -> bool {
        let record = self.records.lock().get(&symptom).copied();
        matches!(record, Some(Record::Right(times)) if times >= self.trusted_after)
    }

    /// Notes that the named function failed alone.
    pub(super) fn was_right(&self, symptom: Symptom) {
        let mut records = self.records.lock();
        if let Record::Right(times) = records.entry(symptom).or_insert(Record::Right(0)) {
            *times += 1;
        }
    }

    /// Notes that the named function compiled alone.
    pub(super) fn was_wrong(&self, symptom: Symptom) {
        self.records.lock().insert(symptom, Record::Wrong);
    }
}
