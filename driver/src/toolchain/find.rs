//! Finds the toolchains on this machine, and the one that a user names.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::thread::Builder;

use itertools::Itertools;

use super::Toolchain;
use super::probe::probe;
use crate::programs::{added, entries, find_tool, home, is_program, path_folders, sibling, which};
use crate::{Error, Program, Runner, Tool};

/// The oldest LLVM that reads what we write.
const OLDEST: u32 = 14;

/// Where installations live outside the PATH: each entry of the first folder that starts as given.
const PREFIXES: &[(&str, &str, &str)] = &[
    ("/usr/lib", "llvm", "bin"),
    ("/usr/lib64", "llvm", "bin"),
    ("/usr/local", "llvm", "bin"),
    ("/opt", "llvm", "bin"),
    ("/opt", "rocm", "llvm/bin"),
];

/// The compilers in a folder: each llc, and each clang that has none. Numbered names come first.
fn compilers_in(folder: &Path) -> Vec<PathBuf> {
    let is_compiler = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match Program::by_name(path.clone()) {
            Program::Llc(_) => is_program(path),
            Program::Clang(_) => {
                name.starts_with("clang")
                    && !name.contains('+')
                    && is_program(path)
                    && sibling(path, "llc").is_none()
            }
            _ => false,
        }
    };
    entries(folder)
        .into_iter()
        .rev()
        .filter(is_compiler)
        .collect()
}

/// What to probe in an install, build or package folder.
fn compilers_under(folder: &Path) -> Vec<PathBuf> {
    let is_library = |path: &PathBuf| {
        path.file_name()
            .is_some_and(|name| name.to_string_lossy().starts_with("libtriton."))
            && path.extension().is_some_and(|e| e == "so")
    };
    let triton = ["triton/_C", "_C"]
        .iter()
        .flat_map(|inner| entries(&folder.join(inner)))
        .filter(is_library);
    triton
        .chain(
            ["bin", "", "llvm/bin"]
                .iter()
                .flat_map(|inner| compilers_in(&folder.join(inner))),
        )
        .collect()
}

/// The toolchains on this machine. They are looked for once, and only when needed.
pub struct Toolchains<'a> {
    runner: &'a Runner,
    found: OnceLock<Vec<Arc<Toolchain>>>,
    tritons: OnceLock<Vec<Arc<Toolchain>>>,
}

impl<'a> Toolchains<'a> {
    /// Probes with `runner`.
    pub fn new(runner: &'a Runner) -> Self {
        Self {
            runner,
            found: OnceLock::new(),
            tritons: OnceLock::new(),
        }
    }

    /// Every toolchain that has a GPU back end, newest first.
    pub fn all(&self) -> &[Arc<Toolchain>] {
        self.found.get_or_init(|| {
            let prefixes = PREFIXES.iter().flat_map(|(parent, start, inner)| {
                let named = move |path: &PathBuf| {
                    path.file_name()
                        .is_some_and(|name| name.to_string_lossy().starts_with(start))
                };
                entries(Path::new(parent))
                    .into_iter()
                    .filter(named)
                    .map(move |prefix| prefix.join(inner))
            });
            let programs = path_folders()
                .into_iter()
                .chain(prefixes)
                .unique()
                .flat_map(|folder| compilers_in(&folder));
            let programs = programs.chain(
                added()
                    .into_iter()
                    .flat_map(|folder| compilers_under(&folder)),
            );
            let programs = programs
                .unique_by(|path| path.canonicalize().ok())
                .collect_vec();
            // Not on rayon's pool: a worker that waits there takes other work, which may wait for this search.
            let mut found = std::thread::scope(|scope| {
                let probes = programs
                    .iter()
                    .map(|path| {
                        (
                            path,
                            Builder::new().spawn_scoped(scope, || probe(self.runner, path)),
                        )
                    })
                    .collect_vec();
                probes
                    .into_iter()
                    .filter_map(|(path, thread)| match thread {
                        Ok(thread) => thread.join().ok()?.ok(),
                        Err(_) => probe(self.runner, path).ok(),
                    })
                    .collect_vec()
            });
            found.retain(|toolchain| !toolchain.targets.is_empty() && toolchain.major() >= OLDEST);
            found.sort_by_key(|toolchain| Reverse(toolchain.identity.order()));
            found
                .into_iter()
                .unique_by(|toolchain| toolchain.identity.build.clone())
                .map(Arc::new)
                .collect()
        })
    }

    /// The DPC++ on the PATH. It is not among [`Toolchains::all`], since it reads no IR and takes seconds for any file.
    pub fn dpcpp(&self) -> Option<Arc<Toolchain>> {
        self.around(&which("icpx")?).ok()
    }

    /// The Triton packages in the Python environments on the PATH, then those of [`Toolchains::all`]. The first are not
    /// among those, so that a campaign does not depend on which environment is active.
    pub fn tritons(&self) -> &[Arc<Toolchain>] {
        self.tritons.get_or_init(|| {
            let environments = path_folders()
                .into_iter()
                .flat_map(|bin| entries(&bin.with_file_name("lib")));
            let packages = environments.flat_map(|python| {
                ["site-packages", "dist-packages"].map(|name| python.join(name))
            });
            let libraries = packages.map(|packages| packages.join("triton/_C/libtriton.so"));
            let installed = libraries.filter(|library| library.is_file());
            let installed = installed
                .filter_map(|library| self.around(&library).ok())
                .collect_vec();
            let mut all = self.besides(&installed);
            all.retain(|toolchain| toolchain.is_triton());
            all
        })
    }

    /// These toolchains, then those of [`Toolchains::all`] that are other builds.
    pub fn besides<'t>(
        &'t self,
        first: impl IntoIterator<Item = &'t Arc<Toolchain>>,
    ) -> Vec<Arc<Toolchain>> {
        first
            .into_iter()
            .chain(self.all())
            .unique_by(|toolchain| &toolchain.identity.build)
            .cloned()
            .collect()
    }

    /// The toolchain with this build hash, if it is installed or the user has ever named it, and it is unchanged.
    ///
    /// Its place comes from the user's own record of probes, since a findings folder may be a stranger's.
    pub fn with_build(&self, build: &str) -> Option<Arc<Toolchain>> {
        let is_it = |toolchain: &Toolchain| toolchain.identity.build == build;
        if let Some(installed) = self.all().iter().find(|toolchain| is_it(toolchain)) {
            return Some(Arc::clone(installed));
        }
        let records = entries(&home()?.join("probes")).into_iter();
        let probed =
            records.filter_map(|file| serde_json::from_slice(&std::fs::read(file).ok()?).ok());
        let mut unchanged = probed.filter(|old: &Toolchain| is_it(old) && !old.was_replaced());
        unchanged.find_map(|old| self.around(&old.path).ok())
    }

    /// The toolchain that a version, a name, a program or a folder stands for.
    pub fn resolve(&self, name: &str) -> Result<Arc<Toolchain>, Error> {
        let is_path = name.contains('/') || name == ".";
        if !is_path && let Some(program) = which(name) {
            return self.around(&program);
        }
        let wanted = name
            .replace('@', "-")
            .replace("llc-", "llvm-")
            .replace("clang-", "llvm-");
        let has_version = |toolchain: &Toolchain| {
            format!("{}.", toolchain.identity.version).starts_with(&format!("{name}."))
        };
        let matching = (!is_path)
            .then(|| {
                if wanted.starts_with("triton") {
                    self.tritons()
                } else {
                    self.all()
                }
            })
            .into_iter()
            .flatten()
            .filter(|t| t.name() == wanted || has_version(t));
        if let Some(toolchain) =
            matching.min_by_key(|toolchain| !toolchain.name().starts_with("llvm"))
        {
            return Ok(Arc::clone(toolchain));
        }
        match std::path::absolute(name) {
            Ok(path) if path.is_dir() => {
                let found = compilers_under(&path);
                self.around(found.first().ok_or(Error::NotAToolchain(
                    path,
                    "it holds no compiler".to_owned(),
                ))?)
            }
            Ok(path) if path.is_file() => self.around(&path),
            _ => {
                let version = wanted
                    .rsplit('-')
                    .next()
                    .filter(|version| !is_path && version.starts_with(char::is_numeric));
                let family = if wanted.starts_with("triton-") && version.is_some() {
                    "triton"
                } else {
                    "llvm"
                };
                Err(Error::NoToolchain {
                    name: name.to_owned(),
                    install: format!("{family}@{}", version.unwrap_or("22")),
                })
            }
        }
    }

    /// The toolchain that a program belongs to.
    pub fn around(&self, program: &Path) -> Result<Arc<Toolchain>, Error> {
        let compiler = match Tool::of_program(program) {
            Tool::Llc | Tool::Clang | Tool::Other => None,
            _ => sibling(program, "llc").or_else(|| sibling(program, "clang")),
        };
        probe(self.runner, compiler.as_deref().unwrap_or(program)).map(Arc::new)
    }

    /// The program that a user's command starts with: a path, a name on the PATH, or one that was added.
    pub fn program(name: &str) -> Result<Program, Error> {
        let path = if name.contains('/') {
            std::path::absolute(name)
                .ok()
                .filter(|path| is_program(path))
        } else {
            which(name).or_else(|| find_tool(name))
        };
        match path {
            Some(path) => Ok(Program::by_name(path)),
            None if name.contains('/') && Path::new(name).is_file() => {
                Err(Error::NotExecutable(name.to_owned()))
            }
            None => Err(Error::NoProgram(name.to_owned())),
        }
    }

    /// The shortest way to name a program: by its name if the PATH leads to it, else by its path.
    pub fn short_name(program: &Path) -> String {
        let name = program.file_name().unwrap_or_default().to_string_lossy();
        let is_on_path = which(&name)
            .is_some_and(|found| found.canonicalize().ok() == program.canonicalize().ok());
        if is_on_path {
            name
        } else {
            program.to_string_lossy()
        }
        .into_owned()
    }
}
