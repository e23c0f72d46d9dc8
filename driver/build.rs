//! Builds the libraries that are preloaded into compilers, which the crate embeds.

use std::{env, error::Error, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    ["forkserver", "intrinsics", "coverage", "confine"]
        .into_iter()
        .try_for_each(build)
}

fn build(name: &str) -> Result<(), Box<dyn Error>> {
    let source = format!("helpers/{name}.c");
    println!("cargo::rerun-if-changed={source}");
    let library = PathBuf::from(env::var("OUT_DIR")?).join(format!("{name}.so"));
    let mut compiler = cc::Build::new()
        .opt_level(2)
        .debug(false)
        .try_get_compiler()?
        .to_command();
    let status = compiler
        .args([
            "-shared", "-fPIC", &source, "-pthread", "-ldl", "-lrt", "-o",
        ])
        .arg(library)
        .status()?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("cannot build {source}: {status}").into())
    }
}
