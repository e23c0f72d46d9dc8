//! The patch that a range of revisions is.

use std::path::Path;

use warpsmith_driver::Runner;

use crate::Error;

/// What the commits of `range` change, or with one revision what the checkout has changed since. Tests of IR come whole.
pub(super) fn diff(runner: &Runner, repository: &Path, range: &str) -> Result<String, Error> {
    // To `git diff`, two dots would also undo what the left side has gained since the branch began.
    let revisions = match range.split_once("..") {
        Some((old, new)) if !new.starts_with('.') => format!("{old}...{new}"),
        _ => range.to_owned(),
    };
    let unusable = |complaint: &str| {
        let reason = format!(
            "there is no such file, and git says in {}: {complaint}; check the name and --repo",
            repository.display()
        );
        Error::Patch(range.to_owned(), reason)
    };
    let run = |context: &str, paths: &str| -> std::io::Result<Result<String, Error>> {
        let (log, patch) = (
            tempfile::NamedTempFile::new()?,
            tempfile::NamedTempFile::new()?,
        );
        let output = format!("--output={}", std::path::absolute(patch.path())?.display());
        // The repository's settings must neither start a program nor change the format.
        let git = "git -c core.fsmonitor=false -c diff.suppressBlankEmpty=false diff --no-ext-diff --no-textconv \
                   --no-color --no-relative --src-prefix=a/ --dst-prefix=b/";
        let rest = [
            context,
            &output,
            "--end-of-options",
            &revisions,
            "--",
            paths,
        ];
        let argv: Vec<_> = git.split(' ').chain(rest).map(str::to_owned).collect();
        let status = runner.run_unlimited(&argv, repository, log.reopen()?)?;
        let read = |file: &Path| std::fs::read(file).map(|bytes| warpsmith_triage::decode(&bytes));
        Ok(if status.is_some_and(|status| status.success()) {
            Ok(read(patch.path())?)
        } else {
            Err(unusable(
                read(log.path())?.lines().next().unwrap_or_default(),
            ))
        })
    };
    let part =
        |context, paths| run(context, paths).map_err(|error| unusable(&error.to_string()))?;
    Ok(part("-U3", ":(top,exclude)*.ll")? + &part("-U99999999", ":(top)*.ll")?)
}
