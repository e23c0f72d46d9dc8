//! Which of a compiler's functions the fork servers have entered, as `helpers/coverage.c` records it.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use object::{Object, ObjectSymbol, ReadCache};
use serde::Serialize;
use warpsmith_ir::Target;

use super::Runner;
use super::library::Library;
use super::process::Setup;
use crate::{Error, Program};

/// How many of some functions were entered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Reach {
    /// Those that ran.
    pub entered: usize,
    /// All of them.
    pub functions: usize,
}

impl Reach {
    fn count(&mut self, is_entered: bool) {
        self.entered += usize::from(is_entered);
        self.functions += 1;
    }
}

/// What ran in one build of LLVM.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Coverage {
    /// The library or program that holds LLVM.
    pub library: PathBuf,
    /// All its functions, which include those of every other target and tool.
    #[serde(flatten)]
    pub total: Reach,
    /// The methods of each GPU back end's own classes. A stripped build has no names for them.
    pub targets: BTreeMap<Target, Reach>,
    /// The methods of each class that has a name and was entered or belongs to a GPU back end. A pass is a class.
    pub classes: BTreeMap<String, Reach>,
}

/// What a runner keeps while it records.
pub(super) struct Recorder {
    library: Library,
    pub(super) folder: PathBuf,
    programs: Vec<Program>,
}

impl Recorder {
    /// Makes a fork server record, if its program is one of those measured.
    pub(super) fn attach(&self, program: &Program, setup: &mut Setup<'_>) {
        if self.programs.contains(program) {
            let folder = self.folder.to_string_lossy().into_owned();
            setup.preloads.push(self.library.clone());
            setup.environment.push(("WARPSMITH_COVERAGE", folder));
        }
    }
}

impl Runner {
    /// Makes the fork servers of these programs that start from now on record which functions they enter.
    pub fn record_coverage(&self, programs: Vec<Program>) -> Result<(), Error> {
        let folder = self.scratch.join("coverage");
        let library = fs::create_dir_all(&folder)
            .and_then(|()| Library::new(include_bytes!(concat!(env!("OUT_DIR"), "/coverage.so"))))
            .map_err(|error| Error::Scratch(folder.clone(), error))?;
        self.recorder.get_or_init(|| Recorder {
            library,
            folder,
            programs,
        });
        Ok(())
    }

    /// What has been recorded, for each build that ran in a fork server on x86-64.
    pub fn coverage(&self) -> Result<Vec<Coverage>, Error> {
        let Some(Recorder { folder, .. }) = self.recorder.get() else {
            return Ok(Vec::new());
        };
        read_all(folder).map_err(|error| Error::Scratch(folder.clone(), error))
    }
}

fn read_all(folder: &Path) -> io::Result<Vec<Coverage>> {
    let mut all = Vec::new();
    for entry in fs::read_dir(folder)? {
        let record = entry?.path();
        if record
            .extension()
            .is_some_and(|extension| extension == "functions")
        {
            all.push(read(&record)?);
        }
    }
    all.sort_by(|a, b| a.library.cmp(&b.library));
    Ok(all)
}

fn read(record: &Path) -> io::Result<Coverage> {
    let library = fs::read_link(record.with_extension("library"))?;
    let file = ReadCache::new(File::open(&library)?);
    let binary = object::File::parse(&file).map_err(io::Error::other)?;
    let class_at: HashMap<u64, &str> = (binary.symbols().chain(binary.dynamic_symbols()))
        .filter_map(|symbol| Some((symbol.address(), class_of(symbol.name().ok()?)?)))
        .collect();

    let mut coverage = Coverage {
        library,
        ..Coverage::default()
    };
    let bytes = fs::read(record)?;
    for [address, entered] in bytes.as_chunks::<4>().0.as_chunks::<2>().0 {
        let is_entered = u32::from_ne_bytes(*entered) != 0;
        coverage.total.count(is_entered);
        let Some(&class) = class_at.get(&u32::from_ne_bytes(*address).into()) else {
            continue;
        };
        coverage
            .classes
            .entry(class.to_owned())
            .or_default()
            .count(is_entered);
        if let Some(target) = owner(class) {
            coverage
                .targets
                .entry(target)
                .or_default()
                .count(is_entered);
        }
    }
    // A stripped build names only a few stray functions of each back end, which would pass for all of it.
    if binary.symbols().next().is_none() {
        coverage.targets.clear();
    }
    coverage
        .classes
        .retain(|class, reach| reach.entered > 0 || owner(class).is_some());
    coverage.targets.retain(|_, reach| reach.entered > 0);
    Ok(coverage)
}

/// The outermost class or namespace of a mangled name, within `llvm` or an anonymous namespace.
fn class_of(symbol: &str) -> Option<&str> {
    let mut rest = symbol.strip_prefix("_ZN")?.trim_start_matches('K');
    let mut names = std::iter::from_fn(|| {
        let digits = rest.find(|c: char| !c.is_ascii_digit())?;
        let (name, after) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        rest = after;
        Some(name)
    });
    let is_scope = |name: &&str| matches!(*name, "llvm" | "_GLOBAL__N_1");
    names.next().filter(is_scope)?;
    let class = names.find(|name| !is_scope(name))?;
    // A free function's name is the last.
    (!rest.starts_with(['E', 'I', 'B'])).then_some(class)
}

/// The back end that a class belongs to, going by its name.
fn owner(class: &str) -> Option<Target> {
    let prefix =
        pattern!(r"^(?:(NVPTX|NVVM)|(AMDGPU|GCN|SI[A-Z][a-z]|SIDAG)|SPIRV)").captures(class)?;
    Some(match (prefix.get(1), prefix.get(2)) {
        (Some(_), _) => Target::Nvptx,
        (_, Some(_)) => Target::Amdgcn,
        _ => Target::Spirv,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_method_belongs_to_its_class_and_a_free_function_to_none() {
        for (symbol, class) in [
            (
                "_ZNK4llvm11SIInstrInfo11copyPhysRegERNS_17MachineBasicBlockE",
                Some("SIInstrInfo"),
            ),
            (
                "_ZN12_GLOBAL__N_114NVPTXLowerArgs13runOnFunctionERN4llvm8FunctionE",
                Some("NVPTXLowerArgs"),
            ),
            (
                "_ZN4llvm12SelectionDAGC2ERKNS_13TargetMachineE",
                Some("SelectionDAG"),
            ),
            ("_ZN4llvm12verifyModuleERKNS_6ModuleE", None),
            ("_ZN4mlir9Operation5eraseEv", None),
            ("main", None),
        ] {
            assert_eq!(class_of(symbol), class, "{symbol}");
        }
    }
}
