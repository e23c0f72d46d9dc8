//! Which assembly in a stranger's file may reach an assembler.
//!
//! `.include` and `.incbin` read any file, and macros and operands can piece those words together. So a statement may
//! begin only with a directive that is listed here, written out in full.

use std::ops::Range;

use warpsmith_ir::Target;

use super::allowed::is_listed;
use super::{Format, Invocation, Tool};

/// A `*` stands for the rest of a name. `.l*` takes in local labels.
#[rustfmt::skip]
const DIRECTIVES: &[&str] = &[
    ".amd*", ".end*", ".cfi_*", ".if*", ".else*", ".l*", ".p2align*", ".balign*", ".align", ".text", ".data", ".bss", ".rodata",
    ".section", ".subsection", ".pushsection", ".popsection", ".previous", ".globl", ".global", ".weak*", ".hidden",
    ".protected", ".internal", ".extern", ".comm", ".type", ".size", ".set", ".equ*", ".symver", ".byte", ".short", ".hword",
    ".word", ".int", ".quad", ".octa", ".2byte", ".4byte", ".8byte", ".float", ".single", ".double", ".ascii", ".asciz",
    ".string", ".base64", ".zero", ".fill", ".space", ".skip", ".org", ".nops", ".uleb128", ".sleb128", ".rept", ".reloc",
    ".file", ".ident", ".addrsig*", ".err*", ".warning", ".hsa_*", ".cg_profile", ".pseudoprobe", ".prefalign", ".code*",
    ".intel_syntax", ".att_syntax", ".arch*", ".cpu", ".inst", ".option", ".machine", ".",  "...",
];

/// The first word that begins a statement of `assembly` and is not allowed there. With `has_odd_symbols`, an operand
/// may print as a directive.
fn unlisted_word(assembly: &str, has_odd_symbols: bool) -> Option<String> {
    // Each target has its own separators and comments, so anything that may end either is taken to.
    let starts = pattern!(r#"(?m)(?:\$[(|)]|[\r\x00;:/%@{}`]|^)[\s"]*"#).find_iter(assembly);
    let mut words = starts.filter_map(|start| {
        let word = pattern!(r"^([\w.$\\]+)(\s*[:=])?").captures(&assembly[start.end()..])?;
        // A label, an assignment or a key of the metadata is no directive.
        word.get(2).is_none().then(|| word[1].to_lowercase())
    });
    words.find(|word| match word.chars().next() {
        Some('.') => {
            word.contains(['$', '\\']) && !word.starts_with(".l") || !is_listed(DIRECTIVES, word)
        }
        Some('$') => has_odd_symbols,
        first => first == Some('\\') && assembly.to_lowercase().contains(".rept"),
    })
}

/// The places of the strings of module and inline assembly in IR or machine IR, without their quotes.
fn assembly_in(text: &str, format: Format) -> Vec<Range<usize>> {
    let tokens = pattern!(r#";[^\n\r]*|/\*(?s:.*?)\*/|"[^"]*"|asm\b|[(),=@%!{]"#);
    let inside = |string: Range<usize>| string.start + 1..string.end - 1;
    // Machine IR has comments of another kind, and its module starts on a line of its own.
    let start = match format {
        Format::Mir => pattern!(r"(?m)^---.*\n")
            .find(text)
            .map_or(0, |line| line.end()),
        _ => 0,
    };
    let (mut places, mut depth) = (Vec::new(), None);
    for token in tokens.find_iter(&text[start..]) {
        depth = match (token.as_str(), depth) {
            ("asm", _) => Some(0_usize),
            ("(", Some(depth)) => Some(depth + 1),
            (")", Some(depth)) => depth.checked_sub(1),
            ("," | "=" | "@" | "%" | "!" | "{", Some(0)) => None,
            (string, Some(_)) if string.starts_with('"') => {
                places.push(inside(start + token.start()..start + token.end()));
                depth
            }
            _ => depth,
        };
    }
    if format == Format::Mir {
        let operands = pattern!(r#"&"[^"]*""#).find_iter(text);
        places.extend(operands.map(|operand| inside(operand.start() + 1..operand.end())));
    }
    places
}

fn unescaped(string: &str) -> String {
    let escape = |found: &regex::Captures<'_>| {
        let byte = u8::from_str_radix(&found[1], 16).unwrap_or(b'\\');
        char::from(byte).to_string()
    };
    pattern!(r"\\([[:xdigit:]]{2}|\\)")
        .replace_all(string, escape)
        .into_owned()
}

impl Invocation {
    /// Whether LLVM may parse the assembly in `ir`. It has no assembler for NVPTX or SPIR-V, and only copies theirs.
    fn may_assemble(&self, ir: &str) -> bool {
        let of_module = pattern!(r#"triple\s*=\s*"([^"]*)""#).captures_iter(ir);
        let own = self.machine.triple.as_ref().map(|triple| triple.target());
        // llc's triple replaces the module's.
        let targets: Vec<_> = match own {
            Some(target) if self.tool == Tool::Llc => vec![target],
            _ => of_module
                .map(|found| Target::of_triple(&found[1]))
                .chain(own)
                .collect(),
        };
        let only_copies = |target| matches!(target, &Some(Target::Nvptx | Target::Spirv));
        if targets.is_empty() {
            self.tool != Tool::LlvmAs
        } else {
            self.has("-march") || !targets.iter().all(only_copies)
        }
    }

    /// Each piece of assembly in `input` that this run must not be given, with the word that is not allowed.
    pub fn forbidden_assembly(&self, input: &str) -> Vec<(Range<usize>, String)> {
        if self.tool == Tool::LlvmMc {
            return Vec::from_iter(unlisted_word(input, false).map(|word| (0..input.len(), word)));
        }
        let is_ir = matches!(self.input, Format::Ir | Format::Bitcode | Format::Mir);
        let has_assembly = input.contains("asm") || self.input == Format::Mir;
        if self.is_trusted || !is_ir || !has_assembly || !self.may_assemble(input) {
            return Vec::new();
        }
        let has_odd_symbols = pattern!(r#"[@&](?:"\\01)?"?(?:\.[iI\W]|\\)"#).is_match(input);
        let forbidden = |place: Range<usize>| {
            let word = unlisted_word(&unescaped(&input[place.clone()]), has_odd_symbols)?;
            Some((place, word))
        };
        assembly_in(input, self.input)
            .into_iter()
            .filter_map(forbidden)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Machine;

    fn is_forbidden(target: Target, ir: &str) -> bool {
        !Invocation::llc(Machine::default_of(target))
            .forbidden_assembly(ir)
            .is_empty()
    }

    #[test]
    fn no_spelling_of_a_directive_that_reads_a_file_passes() {
        for ir in [
            r#"module asm "table: .include \22/a\22""#,
            r#"module asm "s_nop 0\0A\09\2EINCBIN \22/a\22""#,
            r#"module asm "/* x */ \22.include\22 \22/a\22""#,
            "; asm \"\nmodule asm ; why\n \".incbin \\22/a\\22\"",
            r#"module asm ".irp x,lude\0A.inc\5Cx \22/a\22\0A.endr""#,
            r#"module asm ".rept 1\0A\5C().include \22/a\22\0A.endr""#,
            r#"call void asm sideeffect "$(.incbin$) \22/a\22", ""()"#,
            r#"call i32asm ".inc$1 \22/a\22", "=v,i"(ptr @bin)"#,
            r#"call void asm "$0 \22/a\22", "i"(ptr @.incbin)"#,
        ] {
            assert!(is_forbidden(Target::Amdgcn, ir), "{ir}");
        }
    }

    #[test]
    fn ordinary_assembly_passes() {
        for ir in [
            r#"call void asm "ds_read_b32 $0, $1 offset:$2 ; $0", "=v,v,n"(i32 0, i32 4)"#,
            r#"module asm ".section .rodata.x\0A.Lx: .long 1\0A.amdgcn_target \22a\22""#,
            r#"@asm = constant [9 x i8] c".include ""#,
        ] {
            assert!(!is_forbidden(Target::Amdgcn, ir), "{ir}");
        }
        let ptx = r#"call void asm "{ .reg .pred p;\0A@$0 ret; }", "b"(i1 0)"#;
        assert!(!is_forbidden(Target::Nvptx, ptx));
    }
}
