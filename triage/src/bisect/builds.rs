//! Searches ready-made builds. Trying one is cheap, so a sample is tried first: a bug may come and go more than once.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use itertools::Itertools;
use warpsmith_corpus::Revision;
use warpsmith_driver::Toolchain;

use super::{BisectError, Bisected, Bisection, State, boundary};

/// How many builds are tried before the search narrows down. For a hang, each takes the whole time limit.
const SAMPLE: usize = 16;
const SAMPLE_OF_SLOW: usize = 2;

struct Build {
    name: String,
    toolchain: Arc<Toolchain>,
}

/// A key under which `night-9` comes before `night-10`.
fn natural_order(name: &str) -> Vec<(Option<u128>, String)> {
    let chunks = name.chars().chunk_by(char::is_ascii_digit);
    let parts = chunks.into_iter().map(|(_, part)| String::from_iter(part));
    parts.map(|part| (part.parse().ok(), part)).collect()
}

/// The builds in a folder from old to new: by their versions, then by their names.
fn builds_in(bisection: &Bisection<'_>, folder: &Path) -> Result<Vec<Build>, BisectError> {
    let triager = bisection.triager;
    let whole = std::path::absolute(folder).map_err(BisectError::at(folder))?;
    let entries = whole.read_dir().map_err(BisectError::at(folder))?;
    let mut builds = Vec::new();
    for entry in entries.flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        match triager.toolchains.resolve(&entry.path().to_string_lossy()) {
            Ok(toolchain) => builds.push(Build { name, toolchain }),
            Err(_) => (triager.progress)(&format!("{name}: skipped: it is no working compiler")),
        }
    }
    builds.sort_by_cached_key(|build| {
        let (version, _) = build.toolchain.identity.order();
        (version, natural_order(&build.name))
    });
    // A link such as `latest` is no build of its own.
    let builds = builds.into_iter();
    Ok(builds
        .unique_by(|build| build.toolchain.path.canonicalize().ok())
        .collect())
}

/// The neighbours among the builds that could tell, where one has the failure and the other does not.
fn changes(states: &BTreeMap<usize, State>) -> Vec<(usize, usize)> {
    let telling = (states.iter()).filter_map(|(&at, state)| Some((at, state.is_bad()?)));
    let pairs = telling.tuple_windows();
    pairs
        .filter(|((_, earlier), (_, later))| earlier != later)
        .map(|((before, _), (after, _))| (before, after))
        .collect()
}

/// The build to try next: the middle one within a change, or any at all while there is no change.
fn next(states: &BTreeMap<usize, State>, count: usize) -> Option<usize> {
    let middle = |(before, end): (usize, usize)| {
        let open = (before..end).filter(|at| !states.contains_key(at));
        open.min_by_key(|at| at.abs_diff(before.midpoint(end)))
    };
    match changes(states) {
        none if none.is_empty() => (0..count).rfind(|at| !states.contains_key(at)),
        some => some.into_iter().find_map(middle),
    }
}

pub(super) fn search(bisection: &Bisection<'_>, folder: &Path) -> Result<Bisected, BisectError> {
    let builds = builds_in(bisection, folder)?;
    if builds.len() < 2 {
        return Err(BisectError::Refused(format!(
            "{} holds fewer than two builds; give a folder with one install or build folder for each",
            folder.display()
        )));
    }
    let input = bisection.input_for(builds.iter().map(|build| &build.toolchain));
    let size = builds.len().min(if bisection.finding.kind.is_slow() {
        SAMPLE_OF_SLOW
    } else {
        SAMPLE
    });
    let mut sample = (0..size).map(|step| step * (builds.len() - 1) / (size - 1));
    let mut states = BTreeMap::new();
    while let Some(at) = sample.next().or_else(|| next(&states, builds.len())) {
        let state = bisection.judge(&builds[at].toolchain, input)?;
        (bisection.triager.progress)(&format!("{}: {}", builds[at].name, state.describe()));
        states.insert(at, state);
    }

    let side = |at: usize| {
        let Build { name, toolchain } = &builds[at];
        let version = format!("LLVM {}", toolchain.identity.version);
        (
            Revision {
                name: name.clone(),
                description: version,
            },
            &states[&at],
        )
    };
    let found = changes(&states).into_iter().map(|(before, after)| {
        let untested = builds[before + 1..after].iter();
        let untested = untested.map(|build| build.name.clone()).collect();
        boundary(input, side(before), side(after), untested)
    });
    let boundaries = found.collect_vec();
    if boundaries.is_empty() {
        let problem = match states.values().find_map(State::is_bad) {
            Some(true) => "every build that can tell has the failure; add an older or a newer one",
            Some(false) => "no build has the failure; add one that does",
            None => "no build can run the reproducer; add builds with its back end and its tool",
        };
        let place = folder.display();
        return Err(BisectError::Refused(format!("in {place}, {problem}")));
    }
    Ok(Bisected {
        boundaries,
        steps: states.len(),
    })
}
