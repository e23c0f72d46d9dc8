//! Installs toolchains and validators into the user's folder, through a package manager.

use std::fs;
use std::path::PathBuf;

use crate::Error;
use crate::programs::{UNFINISHED, home, which};

/// Where a package comes from, with the sets of packages to try there, best first.
enum Source {
    Conda(Vec<Vec<String>>),
    Pip(String),
}

fn source(name: &str) -> Option<Source> {
    let is_version = |version: &str| {
        version.starts_with(char::is_numeric)
            && version
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '.')
    };
    Some(
        match name
            .split_once('@')
            .filter(|(_, version)| is_version(version))
        {
            Some(("llvm", version)) => {
                let (tools, clang) = (
                    format!("llvm-tools={version}"),
                    format!("clang-{}={version}", version.split('.').next()?),
                );
                // The newest clang is often packaged before its llc is.
                Source::Conda(vec![
                    vec![tools.clone(), clang.clone()],
                    vec![tools],
                    vec![clang],
                ])
            }
            Some(("triton", version)) => Source::Pip(format!("triton=={version}")),
            None if name == "ptxas" => Source::Conda(vec![vec!["cuda-nvcc-tools".to_owned()]]),
            None if name == "spirv-val" => Source::Conda(vec![vec!["spirv-tools".to_owned()]]),
            _ => return None,
        },
    )
}

/// The command lines that could install `source` into `folder`, best first.
fn attempts(name: &str, source: Source, folder: &str) -> Result<Vec<Vec<String>>, Error> {
    let words = |program: PathBuf, text: &str| {
        let args = text.split(' ').chain([folder]).map(str::to_owned);
        std::iter::once(program.to_string_lossy().into_owned())
            .chain(args)
            .collect::<Vec<_>>()
    };
    match source {
        Source::Conda(choices) => {
            let manager = ["micromamba", "mamba", "conda"].into_iter().find_map(which);
            let manager = manager.ok_or(Error::NoInstaller(
                name.to_owned(),
                "micromamba, mamba or conda",
            ))?;
            let start = words(
                manager,
                "create --quiet --yes --override-channels --channel conda-forge --prefix",
            );
            Ok(choices
                .into_iter()
                .map(|packages| [start.clone(), packages].concat())
                .collect())
        }
        Source::Pip(package) => {
            let uv = which("uv").map(|uv| words(uv, "pip install --quiet --no-deps --target"));
            let pips = ["pip3", "pip"]
                .into_iter()
                .find_map(which)
                .map(|pip| words(pip, "install --quiet --no-deps --target"));
            let attempts: Vec<_> = pips
                .into_iter()
                .chain(uv)
                .map(|start| [start, vec![package.clone()]].concat())
                .collect();
            if attempts.is_empty() {
                Err(Error::NoInstaller(name.to_owned(), "pip or uv"))
            } else {
                Ok(attempts)
            }
        }
    }
}

/// Installs `llvm@VERSION`, `triton@VERSION`, `ptxas` or `spirv-val`, unless it is there already.
/// `announce` hears of each command before it runs. Returns the folder.
pub fn install(name: &str, announce: impl Fn(&[String])) -> Result<PathBuf, Error> {
    let failed = |reason: String| Error::Install(name.to_owned(), reason);
    let source = source(name).ok_or_else(|| Error::UnknownPackage(name.to_owned()))?;
    let parent = home()
        .ok_or_else(|| failed("neither HOME nor WARPSMITH_HOME is set".to_owned()))?
        .join("toolchains");
    let folder = parent.join(name.replace('@', "-"));
    let marker = folder.with_added_extension(UNFINISHED);
    if folder.is_dir() && !marker.exists() {
        return Ok(folder);
    }
    let attempts = attempts(name, source, &folder.to_string_lossy())?;
    // A conda environment cannot be moved into place afterwards, so a marker says that it is not ready.
    fs::create_dir_all(&parent)
        .and_then(|()| fs::write(&marker, ""))
        .map_err(|error| failed(format!("{}: {error}", parent.display())))?;
    let mut complaint = String::new();
    for argv in attempts {
        announce(&argv);
        let _ = fs::remove_dir_all(&folder);
        let result = duct::cmd(&argv[0], &argv[1..])
            .stdin_null()
            .stderr_to_stdout()
            .stdout_capture()
            .unchecked()
            .run();
        let output = result.map_err(|error| failed(error.to_string()))?;
        if output.status.success() {
            return fs::remove_file(&marker)
                .map(|()| folder)
                .map_err(|error| failed(error.to_string()));
        }
        complaint = String::from_utf8_lossy(&output.stdout)
            .trim()
            .lines()
            .last()
            .unwrap_or_default()
            .trim()
            .to_owned();
    }
    let _ = (fs::remove_dir_all(&folder), fs::remove_file(&marker));
    Err(failed(complaint))
}
