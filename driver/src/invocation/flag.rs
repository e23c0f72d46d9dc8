//! Splits a command line into flags, each with its value.

use std::fmt;
use std::path::Path;

use super::Format;
use super::tool::Syntax;

/// clang's flags whose value may be the next word. Every flag that starts with `-X` is one too.
#[rustfmt::skip]
const CLANG_SEPARATE: &[&str] = &[
    "-o", "-x", "-I", "-D", "-U", "-L", "-B", "-F", "-T", "-u", "-z", "-e", "-l", "-MF", "-MT", "-MQ", "-MJ", "-arch",
    "-target", "-mllvm", "-include", "-include-pch", "-imacros", "-isystem", "-isysroot", "-iquote", "-idirafter",
    "-iprefix", "-iwithprefix", "-iwithprefixbefore", "-iwithsysroot", "-isystem-after", "-ivfsoverlay", "-cxx-isystem",
    "-c-isystem", "--sysroot", "--config", "--param", "--serialize-diagnostics", "-serialize-diagnostics",
    "-working-directory", "-dumpdir", "-rpath", "-resource-dir", "-gen-cdb-fragment-path", "-ccc-install-dir",
    // The compiler proper's.
    "-triple", "-aux-triple", "-target-cpu", "-aux-target-cpu", "-tune-cpu", "-target-feature", "-aux-target-feature",
    "-target-abi", "-main-file-name", "-mrelocation-model", "-mthread-model", "-mfloat-abi", "-mdebug-pass", "-pic-level",
    "-ferror-limit", "-fmessage-length", "-ftemplate-depth", "-fvisibility", "-ftype-visibility", "-stack-protector",
    "-stack-protector-buffer-size", "-function-alignment", "-internal-isystem", "-internal-externc-isystem",
    "-mlink-builtin-bitcode", "-mlink-bitcode-file", "-fopenmp-host-ir-file-path", "-fcuda-include-gpubinary",
    "-fdebug-compilation-dir", "-dependency-file", "-serialize-diagnostic-file", "-split-dwarf-file",
    "-split-dwarf-output", "-dwarf-debug-flags", "-record-command-line", "-opt-record-file", "-load", "-plugin",
    "-add-plugin", "-hlsl-entry", "-fdiagnostics-format", "-header-include-file", "-main-file-path",
];
/// clang's flags whose value may follow with nothing between.
const CLANG_JOINED: &[&str] = &[
    "-isystem",
    "-iquote",
    "-idirafter",
    "-MF",
    "-MT",
    "-MQ",
    "-I",
    "-D",
    "-U",
    "-L",
    "-B",
    "-x",
];
const DXC_SEPARATE: &[&str] = &["-E", "-Fo", "-Fc", "-Fh", "-HV"];
const GNU_SEPARATE: &[&str] = &[
    "-o",
    "-m",
    "-z",
    "-e",
    "-u",
    "-T",
    "-L",
    "-l",
    "-flavor",
    "-mllvm",
    "-plugin",
    "-plugin-opt",
    "-soname",
    "-rpath",
    "--target-env",
    "-arch",
    "--gpu-name",
    "--output-file",
];

/// What stands between a flag and its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Separator {
    Nothing,
    Equals,
    Space,
}

/// One flag with its value, or an operand such as a file's name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Flag {
    name: String,
    value: Option<(Separator, String)>,
    /// Whether `-Xclang` hands each of its words to the compiler proper.
    is_forwarded: bool,
}

impl Flag {
    /// The operand that stands for the input file.
    pub const INPUT: &str = "{input}";

    /// A flag of one word: `-global-isel`, `-filetype=obj`.
    pub fn new(word: &str) -> Self {
        match word.split_once('=') {
            Some((name, value)) if word.starts_with('-') => {
                Self::joining(name, Separator::Equals, value)
            }
            _ => Self::verbatim(word),
        }
    }

    /// A flag whose value is the next word: `-iquote DIR`.
    pub fn pair(name: &str, value: &str) -> Self {
        Self::joining(name, Separator::Space, value)
    }

    fn verbatim(word: &str) -> Self {
        Self {
            name: word.to_owned(),
            value: None,
            is_forwarded: false,
        }
    }

    fn joining(name: &str, separator: Separator, value: &str) -> Self {
        Self {
            value: Some((separator, value.to_owned())),
            ..Self::verbatim(name)
        }
    }

    pub(super) fn forwarded(self) -> Self {
        Self {
            is_forwarded: true,
            ..self
        }
    }

    /// Its name with the dashes, or the whole of an operand.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its value.
    pub fn value(&self) -> Option<&str> {
        self.value.as_ref().map(|(_, value)| value.as_str())
    }

    fn separator(&self) -> Option<Separator> {
        self.value.as_ref().map(|(separator, _)| *separator)
    }

    /// Whether it is no flag, but something to work on.
    pub fn is_operand(&self) -> bool {
        self.name == "-" || !self.name.starts_with('-')
    }

    /// Whether it names a header, or a folder of them.
    pub fn is_include(&self) -> bool {
        const NAMES: &[&str] = &[
            "-I",
            "-isystem",
            "-iquote",
            "-idirafter",
            "-include",
            "-imacros",
            "-internal-isystem",
            "-internal-externc-isystem",
        ];
        NAMES.contains(&self.name())
    }

    /// The same flag with another value.
    pub fn with_value(&self, value: &str) -> Self {
        let separator = self.separator().unwrap_or(Separator::Equals);
        Self {
            value: Some((separator, value.to_owned())),
            ..self.clone()
        }
    }

    /// The same flag for another file or folder.
    pub fn with_path(&self, path: &Path) -> Self {
        Self {
            value: Some((Separator::Space, path.to_string_lossy().into_owned())),
            ..self.clone()
        }
    }

    /// Its words on a command line.
    pub fn words(&self) -> Vec<String> {
        let Self {
            name,
            value,
            is_forwarded,
        } = self;
        let words = match value {
            None => vec![name.clone()],
            Some((Separator::Nothing, value)) => vec![format!("{name}{value}")],
            Some((Separator::Equals, value)) => vec![format!("{name}={value}")],
            Some((Separator::Space, value)) => vec![name.clone(), value.clone()],
        };
        if *is_forwarded {
            words
                .into_iter()
                .flat_map(|word| ["-Xclang".to_owned(), word])
                .collect()
        } else {
            words
        }
    }

    pub(super) fn split(syntax: Syntax, mut words: &[String]) -> Vec<Self> {
        let mut flags = Vec::new();
        while let [first, rest @ ..] = words {
            let (flag, taken) = match syntax {
                Syntax::Verbatim => (Self::verbatim(first), 0),
                _ if first == "-" || !first.starts_with('-') => (Self::verbatim(first), 0),
                Syntax::Llvm => Self::of_llvm(first, rest),
                Syntax::Gnu => Self::by_table(GNU_SEPARATE.contains(&first.as_str()), first, rest),
                Syntax::Dxc if DXC_SEPARATE.contains(&first.as_str()) => {
                    Self::by_table(true, first, rest)
                }
                Syntax::Clang | Syntax::Dxc => Self::of_clang(first, rest),
            };
            flags.push(flag);
            words = &rest[taken..];
        }
        flags
    }

    /// The flag that starts with `first`, and how many of the words after it it takes.
    fn by_table(takes_next: bool, first: &str, rest: &[String]) -> (Self, usize) {
        match rest.first() {
            Some(value) if takes_next => (Self::pair(first, value), 1),
            _ => (Self::new(first), 0),
        }
    }

    /// LLVM's tools have thousands of options and one input, so a next word is a value unless it is that input.
    fn of_llvm(first: &str, rest: &[String]) -> (Self, usize) {
        let flag = Self::new(&format!("-{}", first.trim_start_matches('-')));
        let is_value = |word: &str| {
            let is_file = word
                .rsplit_once('.')
                .is_some_and(|(_, extension)| Format::of_extension(extension).is_some());
            flag.name == "-o"
                || !(word.starts_with(['-', '%', '@']) || word == Self::INPUT || is_file)
        };
        match rest.first() {
            Some(value) if flag.value.is_none() && is_value(value) => {
                (Self::joining(&flag.name, Separator::Equals, value), 1)
            }
            _ => (flag, 0),
        }
    }

    fn of_clang(first: &str, rest: &[String]) -> (Self, usize) {
        if let ("-Xclang", [inner, more @ ..]) = (first, rest) {
            let (flag, taken) = match more {
                [again, value, ..] if again == first => {
                    Self::of_clang(inner, std::slice::from_ref(value))
                }
                _ => Self::of_clang(inner, &[]),
            };
            return (flag.forwarded(), 1 + 2 * taken);
        }
        if CLANG_SEPARATE.contains(&first)
            || first.starts_with("-X") && !first.starts_with("-Xclang=")
        {
            return Self::by_table(true, first, rest);
        }
        // Several flags of clang's start with `-o` too.
        let output = first
            .strip_prefix("-o")
            .filter(|rest| rest.contains(['/', '.']) && !rest.contains('='));
        let joined = CLANG_JOINED
            .iter()
            .find_map(|name| Some((*name, first.strip_prefix(name)?)));
        match joined.or(output.map(|file| ("-o", file))) {
            Some((name, value)) => (Self::joining(name, Separator::Nothing, value), 0),
            None => (Self::new(first), 0),
        }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    fn split(syntax: Syntax, line: &str) -> String {
        Flag::split(syntax, &shlex::split(line).unwrap())
            .iter()
            .join(" | ")
    }

    #[test]
    fn a_flag_that_takes_a_value_takes_whatever_comes_next() {
        assert_eq!(
            split(Syntax::Clang, "-S -I -D other.o -c k.cu"),
            "-S | -I -D | other.o | -c | k.cu"
        );
    }

    #[test]
    fn a_forwarded_flag_keeps_its_forwarded_value() {
        assert_eq!(
            split(
                Syntax::Clang,
                "-Xclang -target-feature -Xclang +ptx70 -Xclang -fnative-half-type -Xclang -O1"
            ),
            "-Xclang -target-feature -Xclang +ptx70 | -Xclang -fnative-half-type | -Xclang -O1"
        );
    }

    #[test]
    fn llvm_options_get_one_spelling() {
        assert_eq!(
            split(
                Syntax::Llvm,
                "--mcpu sm_80 -global-isel k.ll -o - -O 3 -as-triton k.llir"
            ),
            "-mcpu=sm_80 | -global-isel | k.ll | -o=- | -O=3 | -as-triton | k.llir"
        );
    }
}
