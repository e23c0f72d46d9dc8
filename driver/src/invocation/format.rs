//! What a tool is given to read.

use warpsmith_ir::Language;

/// The form of a tool's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Format {
    /// Textual IR.
    Ir,
    /// Binary IR.
    Bitcode,
    /// Machine IR.
    Mir,
    /// Source in this language.
    Source(Language),
    /// What a back end wrote: assembly or an object file.
    Output,
}

impl Format {
    /// The extension by which tools know it.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Ir => "ll",
            Self::Bitcode => "bc",
            Self::Mir => "mir",
            Self::Source(language) => language.extension(),
            Self::Output => "out",
        }
    }

    /// The format that a file's extension suggests.
    pub fn of_extension(extension: &str) -> Option<Self> {
        let own = [Self::Ir, Self::Bitcode, Self::Mir]
            .into_iter()
            .find(|format| format.extension() == extension);
        // That is Triton's name for IR.
        own.or((extension == "llir").then_some(Self::Ir))
            .or_else(|| Language::of_extension(extension).map(Self::Source))
    }

    /// The format that clang's `-x` names.
    pub(super) fn of_clang_name(name: &str) -> Option<Self> {
        let language = match name.trim_end_matches("-cpp-output") {
            "ir" => return Some(Self::Ir),
            "c" | "cpp-output" => Language::C,
            "c++" => Language::Cxx,
            "cuda" => Language::Cuda,
            "hip" => Language::Hip,
            "cl" => Language::OpenCl,
            "clcpp" => Language::OpenClCxx,
            "hlsl" => Language::Hlsl,
            _ => return None,
        };
        Some(Self::Source(language))
    }

    /// Which of the three forms of IR these bytes are, given that they are one.
    pub fn of_ir(bytes: &[u8]) -> Self {
        const BITCODE_MAGICS: [&[u8]; 2] = [b"BC\xC0\xDE", b"\xDE\xC0\x17\x0B"];
        let has_line = |start: &[u8]| {
            bytes
                .split(|&byte| byte == b'\n')
                .any(|line| line.starts_with(start))
        };
        if BITCODE_MAGICS.iter().any(|magic| bytes.starts_with(magic)) {
            Self::Bitcode
        } else if has_line(b"---") && has_line(b"name:") && has_line(b"body:") {
            Self::Mir
        } else {
            Self::Ir
        }
    }

    /// The language, if this is source.
    pub fn language(self) -> Option<Language> {
        if let Self::Source(language) = self {
            Some(language)
        } else {
            None
        }
    }
}
