//! Makes a stranger's flags harmless.
//!
//! LLVM has thousands of flags, and any release may add one that writes a file. So what is dropped is a
//! shape, not a list: anything that holds a path, and anything whose name speaks of files or programs.
//! What stays runs in a scratch folder, so a plain file name leads nowhere.

use super::args::{FORWARDING, flag_groups, include};

/// Parts of the names of flags that load, run or write something.
#[rustfmt::skip]
const SUSPECT_WORDS: &[&str] = &[
    "load", "plugin", "exec", "output", "file", "filename", "path", "dir", "directory", "dump", "view", "viewer", "write",
    "save", "config", "cache", "trace", "changed", "wrapper", "toolchain", "compiler", "sysroot", "ccc", "specs", "ld",
    "linker", "prefix", "tool", "script", "log", "pch", "module", "modules", "fmodule", "fmodules", "fplugin", "fprofile",
    "vfsoverlay", "ivfsoverlay",
];
const SUSPECT_STARTS: &[&str] = &[
    "-B", "-M", "-Wl,", "-Wa,", "-Wp,", "-fuse-", "-L", "-l", "-T",
];

/// What clang puts into every crash script. It is dropped like the rest, but is not worth a warning.
const BOOKKEEPING: &[&str] = &[
    "-main-file-name",
    "-fno-dwarf-directory-asm",
    "-fdebug-compilation-dir=",
    "-fcoverage-compilation-dir=",
    "-crash-diagnostics-dir=",
];

fn is_suspect(word: &str) -> bool {
    let (name, value) = word.split_once('=').unwrap_or((word, ""));
    // The flags that tune loads and stores name them as well as `-load` does.
    let is_about_memory = |part: &str| {
        part == "load"
            && !name.trim_start_matches('-').starts_with("load")
            && !name.contains("plugin")
    };
    word.contains(['/', '\\', '{', '%', '@'])
        // `-mllvm=-load=x`
        || (value.starts_with('-') && is_suspect(value))
        || word.contains("..")
        || SUSPECT_STARTS
            .iter()
            .any(|start| word.starts_with(start) && !word.starts_with("-loop") && !word.starts_with("-lsr"))
        || matches!(name, "-o" | "--o" | "--")
        || (word.starts_with('-')
            && name.split(['-', '_']).any(|part| SUSPECT_WORDS.contains(&part) && !is_about_memory(part)))
}

/// The arguments that are safe to run, and those that are not and that the user should hear of.
pub(crate) fn harmless(args: &[String]) -> (Vec<String>, Vec<String>) {
    let is_safe = |group: &&[String]| match group[0].as_str() {
        // Commands are listed line by line, so a line break could add one.
        _ if group
            .iter()
            .any(|word| word.contains(char::is_control) || word.starts_with('@')) =>
        {
            false
        }
        // Headers are only read.
        _ if include(group)
            .is_some_and(|(flag, _)| group.len() == 1 + usize::from(group[0] == flag)) =>
        {
            true
        }
        flag if flag.starts_with("-D") || flag.starts_with("-U") => group
            .get(1)
            .is_none_or(|value| flag.len() == 2 && !value.starts_with('-')),
        flag if flag.starts_with("-X") && !FORWARDING.contains(&flag) => false,
        flag => flag.starts_with('-') && !group.iter().any(|word| is_suspect(word)),
    };
    let (safe, mut dropped): (Vec<_>, Vec<_>) = flag_groups(args).into_iter().partition(is_safe);
    dropped.retain(|group| {
        !group
            .iter()
            .any(|word| BOOKKEEPING.iter().any(|start| word.starts_with(start)))
    });
    (safe.concat(), dropped.concat())
}

#[cfg(test)]
mod tests {
    use super::harmless;

    fn kept(line: &str) -> String {
        harmless(&shlex::split(line).unwrap()).0.join(" ")
    }

    #[test]
    fn flags_that_shape_code_stay() {
        for line in [
            "-mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -O3 -global-isel -verify-machineinstrs -filetype=obj",
            "-amdgpu-load-store-vectorizer=0 -spirv-ext=all -passes=default<O2>",
            "-x cuda --cuda-device-only -Xclang -target-feature -Xclang +ptx70 -I /usr/include -DN=1/2 -S",
            "-cc1 -triple nvptx64 -target-feature -sm_90 -mllvm -enable-memcpyopt-without-libcalls",
        ] {
            assert_eq!(kept(line), line);
        }
    }

    #[test]
    fn flags_that_load_run_or_write_go_with_their_values() {
        for line in [
            "-load evil.so",
            "--load=evil.so",
            "-load-pass-plugin=p",
            "-fplugin=p",
            "-fpass-plugin=p",
            "-Xclang -load -Xclang p",
            "-mllvm -exec-on-ir-change=sh",
            "-print-changed=diff",
            "-pass-remarks-output=x",
            "-unheard-of=../x",
            "-unheard-of /tmp/x",
            "-o x",
            "-MF x",
            "-B.",
            "-fuse-ld=sh",
            "--config=c",
            "@more",
            "-Wl,-plugin,p",
            "-Xlinker -plugin",
            "-fsycl-host-compiler=sh",
            "-view-isel-dags",
            "-save-temps",
            "other.ll",
            "-mllvm=-exec-on-ir-change=sh",
            "-mcpu=@input.ll",
            "-Ifoo /any/path",
            "'-DX=1\n \"sh\" \"-c\"'",
            "-I 'a\nb'",
        ] {
            assert_eq!(kept(&format!("-O2=2 {line}")), "-O2=2", "{line}");
        }
    }
}
