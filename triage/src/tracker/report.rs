//! An issue or a pull request, as GitHub's `gh` exports it.

use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use serde::Deserialize;
use warpsmith_driver::{Toolchain, digest};
use warpsmith_ir::Target;

use crate::{Error, decode};

/// What titles and labels call each back end, in lower case.
const NAMES: &[(Target, &[&str])] = &[
    (Target::Nvptx, &["ptx", "cuda"]),
    (Target::Amdgcn, &["amdgpu", "amdgcn"]),
    (Target::Spirv, &["spir-v", "spirv"]),
];

/// An issue or a pull request.
#[derive(Clone, Debug, Deserialize)]
pub struct TrackerReport {
    /// Where it is.
    pub url: String,
    /// Its title.
    pub title: String,
    #[serde(deserialize_with = "Option::deserialize")]
    body: Option<String>,
    state: String,
    #[serde(default)]
    labels: Vec<Label>,
}

#[derive(Clone, Debug, Deserialize)]
struct Label {
    name: String,
}

impl TrackerReport {
    /// Reads the output of `gh issue list --json` or `gh pr list --json`.
    pub fn read_all(path: &Path) -> Result<Vec<Self>, Error> {
        let bytes = std::fs::read(path).map_err(|error| Error::Read(path.to_owned(), error))?;
        serde_json::from_str(&decode(&bytes)).map_err(|error| {
            let reason = format!(
                "{error}; make the file with `gh issue list --json number,title,body,state,url,labels`"
            );
            Error::Unusable(path.display().to_string(), reason)
        })
    }

    /// A hash that changes with the report, and with the toolchains that it is to be tried on.
    pub fn digest(&self, toolchains: &[Arc<Toolchain>]) -> String {
        let builds = toolchains.iter().map(|one| one.identity.build.as_str());
        let own = [&self.heading(), self.body(), &self.state];
        digest(own.into_iter().chain(builds))
    }

    pub(super) fn body(&self) -> &str {
        self.body.as_deref().unwrap_or_default()
    }

    pub(super) fn is_open(&self) -> bool {
        self.state.eq_ignore_ascii_case("open")
    }

    /// The title and the labels, in lower case.
    pub(super) fn heading(&self) -> String {
        let labels = self.labels.iter().map(|label| &label.name);
        labels.chain([&self.title]).join("\n").to_lowercase()
    }

    /// The back end that the title and the labels name, if they name just one.
    pub(super) fn target(&self) -> Option<Target> {
        let heading = self.heading();
        let named = NAMES
            .iter()
            .filter(|(_, names)| names.iter().any(|name| heading.contains(name)));
        named.map(|(target, _)| *target).exactly_one().ok()
    }
}
