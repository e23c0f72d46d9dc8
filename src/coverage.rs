//! What `fuzz --coverage` writes and prints.

use std::path::Path;

use anyhow::{Context, Result};
use warpsmith_driver::{Coverage, Reach, Runner, backend};

use crate::output;

/// Writes `coverage.json` into the findings folder, and returns the lines that sum it up.
pub(crate) fn write(runner: &Runner, folder: &Path) -> Result<Vec<String>> {
    let (builds, path) = (runner.coverage()?, folder.join("coverage.json"));
    if builds.is_empty() {
        output::warn(
            "no coverage was recorded: that takes x86-64 and a compiler that runs in the fork server",
        );
        return Ok(Vec::new());
    }
    let json = serde_json::to_string_pretty(&serde_json::json!({ "builds": builds }))?;
    std::fs::write(&path, json).with_context(|| format!("cannot write {}", path.display()))?;
    let mut lines: Vec<_> = builds.iter().flat_map(summary).collect();
    lines.push(format!("By class and pass: {}", path.display()));
    Ok(lines)
}

fn summary(build: &Coverage) -> Vec<String> {
    let count = |reach: &Reach| format!("{} of {} functions", reach.entered, reach.functions);
    let total = format!(
        "Entered {} in {}",
        count(&build.total),
        build.library.display()
    );
    let targets = build
        .targets
        .iter()
        .map(|(&target, reach)| format!("  {}: {}", backend(target).label, count(reach)));
    std::iter::once(total).chain(targets).collect()
}
