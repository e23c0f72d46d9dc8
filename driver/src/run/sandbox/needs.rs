//! Works out which files a compiler needs to run. Every path that comes out of here is a real one, without links.

use std::env;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use itertools::Itertools;

use crate::programs::{added, entries, is_program, is_script, path_folders};

#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/opt", "/nix/store", "/gnu/store", "/snap", "/proc", "/sys",
    "/dev/zero", "/dev/random", "/dev/urandom",
];
/// Parts of the names in `/etc` that the loader, interpreters and clang read. The rest holds secrets too.
#[rustfmt::skip]
const SETTINGS: &[&str] = &[
    "ld.so", "release", "_version", "clang", "env.d", "python", "perl", "locale", "localtime",
];
/// Parts of the names in an install or build folder that hold its programs, libraries and headers. The rest of a
/// folder such as `~/.local` or `~/.cargo` is private.
#[rustfmt::skip]
const INSTALLED: &[&str] = &[
    "bin", "lib", "include", "-linux-gnu", "nvvm", "targets", "amdgcn", "llvm", "opt", "version", "pyvenv.cfg",
];
/// The variables that lead compilers and interpreters to libraries, headers and SDKs.
#[rustfmt::skip]
const SEARCH_PATHS: &[&str] = &[
    "LD_LIBRARY_PATH", "LD_PRELOAD", "LIBRARY_PATH", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "CUDA_PATH",
    "CUDA_HOME", "ROCM_PATH", "HIP_PATH", "HIP_DEVICE_LIB_PATH", "ONEAPI_ROOT", "CONDA_PREFIX", "PYTHONPATH", "PERL5LIB",
    "LLVM_SYMBOLIZER_PATH", "ASAN_SYMBOLIZER_PATH",
];
/// How a script in the shell, Python or Perl learns where it is.
const OWN_PATH: &[&str] = &["$0", "${0", "BASH_SOURCE", "__file__", "argv[0]"];
/// How many scripts may stand between warpsmith and a compiler.
const MOST_WRAPPERS: usize = 4;

static HOME: LazyLock<Option<PathBuf>> = LazyLock::new(|| env::home_dir()?.canonicalize().ok());

/// What one program needs besides [`of_every_program`].
#[derive(Default)]
pub(super) struct Needs {
    pub(super) readable: Vec<PathBuf>,
    /// The folder of a wrapper script that refers to its own place, and so may keep files there.
    pub(super) wrappers_folder: Option<PathBuf>,
}

impl Needs {
    pub(super) fn of(program: &Path) -> Self {
        let mut needs = Self::default();
        needs.add_program(program, MOST_WRAPPERS);
        needs.readable = needs.readable.into_iter().unique().collect();
        if let Some(script) = script_text(program)
            && let Some(folder) = program.parent()
        {
            let is_named = script.contains(&*folder.to_string_lossy());
            let knows_place = is_named || OWN_PATH.iter().any(|word| script.contains(word));
            let is_own = |real: &PathBuf| knows_place && !holds_home(real) && !is_of_system(real);
            needs.wrappers_folder = folder.canonicalize().ok().filter(is_own);
        }
        needs
    }

    fn add_program(&mut self, program: &Path, wrappers_left: usize) {
        let Ok(real) = program.canonicalize() else {
            return;
        };
        let folders = program.parent().into_iter().chain(real.parent());
        self.readable.extend(folders.flat_map(installation));
        match script_text(&real) {
            Some(script) if wrappers_left > 0 => {
                for path in paths_in(&script, program) {
                    if is_program(&path) {
                        self.add_program(&path, wrappers_left - 1);
                    } else if path.is_dir() {
                        self.readable.extend(installation(&path));
                    }
                }
            }
            None if !is_of_system(&real) => self.readable.extend(shared_libraries(&real)),
            _ => {}
        }
        self.readable.push(real);
    }
}

/// The system, the toolchains that were added, and what the PATH and the other search paths lead to.
pub(super) fn of_every_program() -> &'static [PathBuf] {
    static READABLE: LazyLock<Vec<PathBuf>> = LazyLock::new(|| {
        let values = SEARCH_PATHS.iter().filter_map(env::var_os).collect_vec();
        let searched = values.iter().flat_map(env::split_paths);
        let whole = (SYSTEM.iter().map(PathBuf::from))
            .chain(entries_named(Path::new("/etc"), SETTINGS))
            .chain(added())
            .chain(searched.filter(|path| path.is_absolute()));
        let on_path = path_folders();
        let linked = (on_path.iter().filter(|folder| !is_of_system(folder)))
            .flat_map(|folder| entries(folder))
            .filter(|entry| entry.is_symlink())
            .filter_map(|link| link.canonicalize().ok())
            .map(|real| match real.parent() {
                Some(folder) if folder.ends_with("bin") => folder.to_owned(),
                _ => real,
            });
        let programs = on_path.iter().cloned().chain(linked).unique();
        whole
            .flat_map(|path| without_home(&path))
            .chain(programs.flat_map(|folder| installation(&folder)))
            .unique()
            .collect()
    });
    &READABLE
}

/// What to open up for a path that the user has named. Of the home folder that is only what is not hidden.
pub(super) fn named(path: &Path) -> Vec<PathBuf> {
    if path.canonicalize().ok() != *HOME {
        return without_home(path);
    }
    let is_visible = |entry: &PathBuf| !name_of(entry).starts_with('.');
    let visible = entries(path).into_iter().filter(is_visible);
    visible.flat_map(|entry| without_home(&entry)).collect()
}

pub(super) fn is_of_system(path: &Path) -> bool {
    let is_at_home = HOME.as_ref().is_some_and(|home| path.starts_with(home));
    !is_at_home && SYSTEM.iter().any(|folder| path.starts_with(folder))
}

fn holds_home(real: &Path) -> bool {
    HOME.as_deref().unwrap_or(Path::new("/")).starts_with(real)
}

/// `path`, or if the home folder is inside it, everything else in it.
fn without_home(path: &Path) -> Vec<PathBuf> {
    let Ok(real) = path.canonicalize() else {
        return Vec::new();
    };
    if !holds_home(&real) {
        vec![real]
    } else if Some(&real) == HOME.as_ref() {
        Vec::new()
    } else {
        let inner = entries(&real).into_iter().filter(|path| !path.is_symlink());
        inner.flat_map(|entry| without_home(&entry)).collect()
    }
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

fn entries_named(folder: &Path, parts: &[&str]) -> Vec<PathBuf> {
    let mut found = entries(folder);
    found.retain(|entry| parts.iter().any(|part| name_of(entry).contains(part)));
    found
}

/// A folder of programs, with the libraries and headers that are installed beside it.
fn installation(folder: &Path) -> Vec<PathBuf> {
    if is_of_system(folder) {
        return Vec::new();
    }
    // DPC++ has its compiler proper in bin/compiler.
    let bin = folder.ancestors().take(2).find(|up| up.ends_with("bin"));
    let mut parts = match bin.and_then(Path::parent) {
        Some(prefix) if prefix.canonicalize().is_ok_and(|real| holds_home(&real)) => {
            ["lib", "lib64", "include"]
                .map(|name| prefix.join(name))
                .to_vec()
        }
        Some(prefix) => entries_named(prefix, INSTALLED),
        None => Vec::new(),
    };
    parts.push(folder.to_owned());
    let real = parts.iter().filter_map(|part| part.canonicalize().ok());
    real.filter(|part| !holds_home(part)).collect()
}

/// The libraries that the loader finds for a program, which a build may have linked from anywhere.
fn shared_libraries(program: &Path) -> Vec<PathBuf> {
    let ldd = duct::cmd!("ldd", program).stdin_null().stderr_null();
    let listing = ldd.unchecked().read().unwrap_or_default();
    let found = pattern!(r"(/.+) \(0x").captures_iter(&listing);
    found
        .filter_map(|library| Path::new(&library[1]).canonicalize().ok())
        .collect()
}

fn script_text(program: &Path) -> Option<String> {
    let bytes = is_script(program).then(|| fs::read(program).ok())??;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

/// The paths that a script spells out, or starts from its own folder or from a variable of ours.
fn paths_in(script: &str, own: &Path) -> Vec<PathBuf> {
    let words =
        pattern!(r#"(?:(~)|\$\{?(\w+)(?:%/\*)?\}?"?|(\))"?)?(/[^\s"'`:;|&<>(){}$*]*)|\$\{?(\w+)"#);
    let quoted = pattern!(r#"["'](/[^"'\n]* [^"'\n]*)["']"#).captures_iter(script);
    let path = |word: regex::Captures<'_>| {
        let variable = word.get(2).or(word.get(5)).map(|name| name.as_str());
        let start = match variable.and_then(env::var_os) {
            Some(value) => PathBuf::from(value),
            None if word.get(1).is_some() => env::home_dir()?,
            // A variable of the script's own, or a command's output, is most often the script's folder.
            None if word.get(2).or(word.get(3)).is_some() => own.parent()?.to_owned(),
            None => PathBuf::from("/"),
        };
        let rest = word.get(4).map_or("", |rest| rest.as_str());
        Some(
            start
                .components()
                .chain(Path::new(rest.trim_start_matches('/')).components())
                .collect(),
        )
    };
    (words.captures_iter(script).filter_map(path))
        .chain(quoted.map(|found| PathBuf::from(&found[1])))
        .filter(|path| path.is_absolute() && path != own && !path.starts_with("/dev"))
        .filter(|path| is_program(path) || holds_software(path))
        .unique()
        .collect()
}

/// Whether a folder is an installation, or one of its folders of programs or libraries.
fn holds_software(folder: &Path) -> bool {
    const PARTS: [&str; 4] = ["bin", "lib", "lib64", "include"];
    PARTS
        .iter()
        .any(|part| folder.ends_with(part) || folder.join(part).is_dir())
}
