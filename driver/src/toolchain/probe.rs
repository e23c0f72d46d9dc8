//! Asks a compiler what it is, and remembers the answer until its files change.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use warpsmith_ir::Target;

use super::{DPCPP, Identity, Toolchain};
use crate::invocation::TRITON_SCRIPT;
use crate::programs::{entries, home, sibling, which};
use crate::{Error, Program, Runner, backend, digest};

/// The sizes and dates of a build's compilers and of the libraries beside them, where a rebuild shows first.
pub(super) fn stamp(path: &Path) -> String {
    let real = path.canonicalize().unwrap_or_default();
    let libraries = real
        .parent()
        .and_then(Path::parent)
        .filter(|prefix| *prefix != Path::new("/usr"));
    let is_llvm = |file: &PathBuf| {
        file.file_name().is_some_and(|name| {
            let name = name.to_string_lossy();
            ["libLLVM", "libclang-cpp"]
                .iter()
                .any(|start| name.starts_with(start))
                && name.contains(".so")
        })
    };
    let libraries = libraries
        .into_iter()
        .flat_map(|prefix| entries(&prefix.join("lib")))
        .filter(is_llvm);
    let siblings = ["llc", "clang"]
        .into_iter()
        .filter_map(|tool| sibling(path, tool)?.canonicalize().ok());
    let files = siblings
        .chain([real.clone()])
        .sorted()
        .dedup()
        .chain(libraries)
        .filter_map(|file| fs::metadata(file).ok());
    digest(files.map(|file| format!("{} {}.{}", file.len(), file.mtime(), file.mtime_nsec())))
}

/// The toolchain around an llc, a clang or Triton's library.
pub(super) fn probe(runner: &Runner, path: &Path) -> Result<Toolchain, Error> {
    let stamp = stamp(path);
    let key = digest([env!("CARGO_PKG_VERSION"), &path.to_string_lossy()]);
    let cache = home().map(|home| home.join("probes").join(format!("{key}.json")));
    let cached = cache
        .as_ref()
        .and_then(|file| serde_json::from_slice::<Toolchain>(&fs::read(file).ok()?).ok());
    let is_current = |old: &Toolchain| {
        old.stamp == stamp && old.python.as_ref().is_none_or(|python| python.exists())
    };
    let mut toolchain = match cached.filter(is_current) {
        Some(toolchain) => toolchain,
        None => {
            let asked = if path.extension().is_some_and(|e| e == "so") {
                triton(runner, path, stamp)
            } else {
                llvm(runner, path, stamp)
            };
            let toolchain =
                asked.map_err(|reason| Error::NotAToolchain(path.to_owned(), reason))?;
            // The cache only saves time, and a torn entry reads as a missing one.
            if let (Some(file), Ok(json)) = (&cache, serde_json::to_vec(&toolchain)) {
                let _ = file
                    .parent()
                    .map(fs::create_dir_all)
                    .map(|_| fs::write(file, json));
            }
            toolchain
        }
    };
    match Program::by_name(path.to_owned()) {
        _ if toolchain.python.is_some() => {}
        Program::Clang(clang) => {
            (toolchain.llc, toolchain.clang) = (sibling(path, "llc"), Some(clang))
        }
        _ => (toolchain.llc, toolchain.clang) = (Some(path.to_owned()), sibling(path, "clang")),
    }
    Ok(toolchain)
}

fn ask(runner: &Runner, program: &Path, args: &[&str]) -> Result<String, String> {
    let argv = std::iter::once(program.to_string_lossy().into_owned())
        .chain(args.iter().map(|&arg| arg.to_owned()));
    let run = runner.capture(&argv.collect_vec());
    match run.status {
        Some(0) => Ok(run.log),
        _ if let Some(line) = run
            .log
            .lines()
            .find(|line| line.contains("Permission denied")) =>
        {
            Err(format!(
                "{line}; if it needs files that the sandbox hides, add --no-sandbox"
            ))
        }
        _ => Err(run
            .log
            .lines()
            .last()
            .map_or_else(|| run.verdict.to_string(), str::to_owned)),
    }
}

fn identity(
    name: impl FnOnce(&str) -> String,
    answer: &str,
    stamp: &str,
) -> Result<Identity, String> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || c == '.';
    let after = ["LLVM version ", "clang version ", "Compiler "]
        .iter()
        .find_map(|start| answer.split_once(start));
    let version = after
        .and_then(|(_, rest)| rest.split(|c| !is_part(c)).next())
        .filter(|v| v.starts_with(char::is_numeric));
    let version = version.ok_or("it does not say which LLVM it is")?;
    Ok(Identity {
        name: name(version.split('.').next().unwrap_or(version)),
        version: version.to_owned(),
        build: digest([version, stamp]),
        assertions: answer.contains("with assertions") || answer.contains("+assertions"),
    })
}

fn llvm(runner: &Runner, path: &Path, stamp: String) -> Result<Toolchain, String> {
    let mut answer = ask(runner, path, &["--version"])?;
    let mut family = "llvm";
    if !answer.contains("Registered Targets") {
        answer += &ask(runner, path, &["-print-targets"]).unwrap_or_default();
    }
    if answer.contains("DPC++") {
        // Intel numbers its releases by the year. Its macros still say which clang is inside.
        let macros = ask(runner, path, &["-dM", "-E", "-x", "c", "/dev/null"])?;
        let major = macros
            .lines()
            .find_map(|line| line.strip_prefix("#define __clang_major__ "))
            .unwrap_or_default();
        (answer, family) = (format!("clang version {major}.0.0git\n{answer}"), DPCPP);
    }
    let has = |target: &Target| {
        answer
            .lines()
            .any(|line| line.split_whitespace().next() == Some(backend(*target).registered_as))
    };
    Ok(Toolchain {
        identity: identity(|major| format!("{family}-{major}"), &answer, &stamp)?,
        targets: Target::ALL.iter().copied().filter(has).collect(),
        path: path.to_owned(),
        llc: None,
        clang: None,
        python: None,
        stamp,
    })
}

fn triton(runner: &Runner, library: &Path, stamp: String) -> Result<Toolchain, String> {
    let folder = library.ancestors().nth(3).unwrap_or(library);
    let release = |path: &PathBuf| {
        Some(
            path.file_name()?
                .to_str()?
                .strip_prefix("triton-")?
                .strip_suffix(".dist-info")?
                .to_owned(),
        )
    };
    let metadata = entries(folder)
        .into_iter()
        .find(|path| release(path).is_some());
    let name = metadata.as_ref().and_then(release).map_or_else(
        || "triton".to_owned(),
        |release| format!("triton-{release}"),
    );

    // The library loads only into the Python that it was built for.
    let wheel = metadata
        .and_then(|folder| fs::read_to_string(folder.join("WHEEL")).ok())
        .unwrap_or_default();
    let tagged = wheel
        .split_once("Tag: cp3")
        .and_then(|(_, rest)| rest.split('-').next())
        .map(|minor| format!("python3.{minor}"));
    let of_environment = match folder.ancestors().nth(3) {
        Some(prefix) if folder.ends_with("site-packages") => Some(prefix.join("bin/python3")),
        _ => None,
    };
    let mut answer = Err("it needs python3".to_owned());
    for python in [
        of_environment,
        tagged.and_then(|name| which(&name)),
        which("python3"),
    ]
    .into_iter()
    .flatten()
    {
        answer = answer.or_else(|_| {
            ask(
                runner,
                &python,
                &["-S", "-E", "-c", TRITON_SCRIPT, &library.to_string_lossy()],
            )
        });
    }
    let answer = answer?;
    Ok(Toolchain {
        identity: identity(|_| name, &answer, &stamp)?,
        targets: vec![Target::Nvptx, Target::Amdgcn],
        path: library.to_owned(),
        llc: None,
        clang: None,
        python: answer.lines().next().map(PathBuf::from),
        stamp,
    })
}
