//! Works out what a text is.

use warpsmith_driver::{Format, Verdict, read_log};
use warpsmith_ir::{Language, Module};

/// What a file turned out to be.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Content {
    /// Textual IR.
    Ir(String),
    /// Binary IR.
    Bitcode(Vec<u8>),
    /// Machine IR.
    Mir(String),
    /// A kernel.
    Source(String, Language),
    /// A compiler's output, with nothing to compile.
    Log(String),
}

impl Content {
    /// A text whose extension says that it is in `language`.
    pub(super) fn of_source(text: &str, language: Language) -> Self {
        let language = match language {
            // C++ files hold CUDA and HIP too.
            Language::Sycl => guess_language(text).unwrap_or(language),
            Language::C if text.contains("omp target") => Language::OpenMp,
            _ => language,
        };
        Self::Source(text.to_owned(), language)
    }

    /// A text of which nothing else is known. What is nothing else is taken for IR, so that the parser says why not.
    pub(super) fn of_text(text: &str) -> Self {
        if Format::of_ir(text.as_bytes()) == Format::Mir {
            return Self::Mir(text.to_owned());
        }
        let is_ir = looks_like_ir(text);
        let may_be_log = !is_ir
            || ["LLVM ERROR", "Stack dump", "Assertion"]
                .iter()
                .any(|mark| text.contains(mark));
        let is_log =
            || read_log(text).verdict != Verdict::Ok && (!is_ir || Module::parse(text).is_err());
        match guess_language(text) {
            _ if may_be_log && is_log() => Self::Log(text.to_owned()),
            Some(language) if !is_ir => Self::Source(text.to_owned(), language),
            _ => Self::Ir(text.to_owned()),
        }
    }
}

/// The language that the text itself gives away.
pub(super) fn guess_language(text: &str) -> Option<Language> {
    const MARKS: &[(&str, Language)] = &[
        ("sycl::", Language::Sycl),
        ("sycl.hpp", Language::Sycl),
        ("sycl_kernel", Language::Sycl),
        ("sycl_external", Language::Sycl),
        ("hip/hip_", Language::Hip),
        ("__global__", Language::Cuda),
        ("__device__", Language::Cuda),
        ("((global))", Language::Cuda),
        ("((device))", Language::Cuda),
        ("kernel void", Language::OpenCl),
        ("[numthreads(", Language::Hlsl),
        ("omp target", Language::OpenMp),
    ];
    MARKS
        .iter()
        .find(|(mark, _)| text.contains(mark) && text.contains('{'))
        .map(|(_, language)| *language)
}

pub(super) fn looks_like_ir(text: &str) -> bool {
    let starts = [
        "define ",
        "declare ",
        "target triple",
        "target datalayout",
        "@",
    ];
    let is_marker = |line: &str| {
        starts
            .iter()
            .any(|start| line.trim_start().starts_with(start))
            && line.contains(['(', '='])
    };
    text.lines().any(is_marker)
}
