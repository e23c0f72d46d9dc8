//! Builds the fork server's preload library, which the crate embeds.

use std::{env, error::Error, path::PathBuf};

fn main() -> Result<(), Box<dyn Error>> {
    const SOURCE: &str = "helpers/forkserver.c";
    println!("cargo::rerun-if-changed={SOURCE}");
    let library = PathBuf::from(env::var("OUT_DIR")?).join("forkserver.so");
    let mut compiler = cc::Build::new()
        .opt_level(2)
        .debug(false)
        .try_get_compiler()?
        .to_command();
    let status = compiler
        .args(["-shared", "-fPIC", SOURCE, "-ldl", "-lrt", "-o"])
        .arg(library)
        .status()?;
    if status.success() {
        Ok(())
    } else {
        Err(format!("cannot build {SOURCE}: {status}").into())
    }
}
