//! Finds the commit that a toolchain was built from.

use std::fs;

use super::Toolchain;
use crate::Runner;

impl Toolchain {
    /// The commit of LLVM that it was built from, if its headers or its version text say so.
    pub fn commit(&self, runner: &Runner) -> Option<String> {
        let in_header = || {
            let program = self.path.canonicalize().ok()?;
            let prefix = program.parent()?.parent()?;
            let header = prefix.join("include/llvm/Support/VCSRevision.h");
            commit_in(&fs::read_to_string(header).ok()?)
        };
        let in_version = || {
            let clang = self.clang.as_ref()?.to_string_lossy().into_owned();
            commit_in(&runner.capture(&[clang, "--version".to_owned()]).log)
        };
        in_header().or_else(in_version)
    }
}

/// A packager's build may name the commit of its recipe, so a hash counts only beside a repository of LLVM.
fn commit_in(text: &str) -> Option<String> {
    let spellings = pattern!(
        r#"(?x)
        /llvm(?:-project)?(?:\.git)?\x20(?:\S+\x20)?([0-9a-f]{40})\)
        | \(\+\+[0-9]+\+([0-9a-f]{12})-
        | LLVM_REVISION\x20R?"\(?([0-9a-f]{40})\)?"\s+\#define\x20LLVM_REPOSITORY\x20.*/llvm(?:-project)?(?:\.git)?\)?"
        "#
    );
    let hash = spellings.captures(text)?.iter().skip(1).flatten().next()?;
    Some(hash.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use super::commit_in;

    const HASH: &str = "0123456789abcdef0123456789abcdef01234567";

    #[test]
    fn only_a_commit_of_llvm_counts() {
        let version = |repository| format!("clang version 23.0.0git ({repository} {HASH})");
        let header = |repository| {
            format!("#define LLVM_REVISION \"{HASH}\"\n#define LLVM_REPOSITORY \"{repository}\"\n")
        };
        for text in [version, header] {
            let upstream = text("https://github.com/llvm/llvm-project.git");
            assert_eq!(commit_in(&upstream).as_deref(), Some(HASH));
            let recipe = text("https://github.com/conda-forge/clangdev-feedstock");
            assert_eq!(commit_in(&recipe), None);
        }
        let snapshot = "Debian clang version 22.1.8 (++20260613092233+e80beda6e255-1~exp1~2026.77)";
        assert_eq!(commit_in(snapshot).as_deref(), Some("e80beda6e255"));
    }
}
