//! Failures that a campaign has seen but not yet reduced: the folders under `queue/`.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpsmith_driver::{Format, Identity, Invocation, Signature, Tool, digest};
use warpsmith_ir::{Construct, Target};

use crate::contents::QUEUE;
use crate::files::entries;
use crate::finding::LOG;
use crate::{Error, FORMAT, Folder, files, write_atomically};

const RECORD: &str = "crash.json";

/// A failure as it was first seen: the content of `crash.json`, and the files beside it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueuedCrash {
    /// See [`FORMAT`].
    pub format: u32,
    /// The name of its folder.
    pub id: String,
    /// The back end.
    pub target: Target,
    /// The toolchain that failed.
    pub toolchain: Identity,
    /// Which of the toolchain's programs failed.
    pub tool: Tool,
    /// That program's arguments, without input and output.
    pub args: Vec<String>,
    /// The program is in the file `input` with this extension.
    pub extension: String,
    /// What the log says about the cause.
    pub signature: Signature,
    /// What the program is made of, if that is known.
    #[serde(default)]
    pub constructs: Vec<Construct>,
    /// How many reductions of it have run out of time.
    #[serde(default)]
    pub attempts: u32,
    /// The program.
    #[serde(skip)]
    pub text: Arc<str>,
    /// What the compiler said.
    #[serde(skip)]
    pub log: String,
}

impl QueuedCrash {
    /// A failure of `invocation` on `text`, without a log so far.
    pub fn new(
        target: Target,
        toolchain: Identity,
        invocation: &Invocation,
        signature: Signature,
        text: Arc<str>,
    ) -> Self {
        Self {
            format: FORMAT,
            id: digest([&target.to_string(), &signature.to_string(), &*text]),
            target,
            toolchain,
            tool: invocation.tool,
            args: invocation.args(),
            extension: invocation.input.extension().to_owned(),
            signature,
            constructs: Vec::new(),
            attempts: 0,
            text,
            log: String::new(),
        }
    }

    /// What fails on it, with the tool by its usual name. Its flags are as stored, and the folder may be a
    /// stranger's: see [`Invocation::restricted`].
    pub fn invocation(&self) -> Invocation {
        let format = Format::of_extension(&self.extension).unwrap_or(Format::Ir);
        Invocation::named(self.tool, &self.args, format)
    }

    /// All that wait in a findings folder, and an error for each that is damaged.
    pub fn read_all(root: &Path) -> Result<(Vec<Self>, Vec<Error>), Error> {
        let places = entries(&root.join(QUEUE)).into_iter();
        // The record is written last, so a folder without one was cut short.
        let whole = places.filter(|place| place.join(RECORD).exists());
        let (crashes, mut errors): (_, Vec<_>) =
            whole.map(|place| Self::read(&place)).partition_result();
        match errors.iter().position(|e| matches!(e, Error::TooNew(..))) {
            Some(at) => Err(errors.swap_remove(at)),
            None => Ok((crashes, errors)),
        }
    }

    fn read(place: &Path) -> Result<Self, Error> {
        let mut crash: Self = files::read_json(&place.join(RECORD))?;
        if !crash.has_plain_names() || !place.ends_with(&crash.id) {
            let reason = "it names a file that is not its own".to_owned();
            return Err(Error::Damaged(place.join(RECORD), reason));
        }
        let input = place.join(crash.input_name());
        let text =
            files::read_text(&input).map_err(|error| Error::Damaged(input, error.to_string()))?;
        crash.text = text.into();
        crash.log = files::read_text(&place.join(LOG)).unwrap_or_default();
        Ok(crash)
    }

    fn input_name(&self) -> String {
        format!("input.{}", self.extension)
    }

    fn has_plain_names(&self) -> bool {
        files::is_plain_name(&self.id) && files::is_plain_name(&self.extension)
    }
}

impl Folder {
    /// Stores a failure that waits to be reduced, in the place of any with its ID.
    pub fn enqueue(&self, crash: &QueuedCrash) -> Result<(), Error> {
        let queue = self.path().join(QUEUE);
        if !crash.has_plain_names() {
            let reason = format!("a record is named `{}`", crash.id);
            return Err(Error::Damaged(queue, reason));
        }
        let place = queue.join(&crash.id);
        fs::create_dir_all(&place).map_err(Error::writing(&place))?;
        write_atomically(&place.join(crash.input_name()), crash.text.as_bytes())?;
        write_atomically(&place.join(LOG), crash.log.as_bytes())?;
        write_atomically(&place.join(RECORD), &files::to_json(crash))
    }

    /// Forgets a failure that no longer waits.
    pub fn dequeue(&self, crash: &QueuedCrash) {
        if crash.has_plain_names() {
            let place = self.path().join(QUEUE).join(&crash.id);
            // What cannot be removed is only looked at once more by the next run.
            let _ = fs::remove_file(place.join(RECORD)).and_then(|()| fs::remove_dir_all(place));
        }
    }
}
