//! What a compiler's words mean. A new message is one row of [`PHRASES`].

use std::borrow::Cow;
use std::sync::OnceLock;

use itertools::Itertools;
use regex::Regex;
use strum::EnumCount;

/// Something that a message can say. One message may say several of these things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumCount)]
pub enum Meaning {
    /// The computer or the installation is at fault, so the run says nothing.
    HostTrouble,
    /// A sanitizer could not reserve its address space.
    NoShadowMemory,
    /// The command is wrong or a parser rejects the input, even if the compiler then aborts.
    BadInput,
    /// The IR verifier rejects the input.
    Unverified,
    /// The compiler crashed.
    Crash,
    /// An allocation failed.
    OutOfMemory,
    /// The compiler went past the end of a buffer, or the C library found the heap corrupt.
    Corruption,
    /// A back end has made an error that no input excuses.
    Internal,
    /// The target lacks what the input asks for.
    Refusal,
    /// Something that the input's author wrote is wrong.
    AboutInput,
    /// The target has a limit, which maintainers do not mean to lift.
    Limit,
    /// The CPU, the PTX version or the extensions do not allow what the input does.
    NeedsMachine,
    /// It mentions the CPU, the PTX version or an extension at all.
    AboutMachine,
    /// A flag would make the compiler accept the input.
    NeedsFlag,
    /// Nobody has written the code for this case.
    Unwritten,
    /// A legalizer or an instruction selector has no rule.
    NoLowering,
    /// The back end wanted to call a run-time library.
    LibraryCall,
    /// The target cannot initialise a global variable in this way.
    Initialiser,
    /// Device code refers to host code. clang may have emitted that device code unasked.
    HostReference,
    /// An assembler rejects an operand.
    BadOperand,
    /// Inline assembly names a register that it cannot have. Older versions silently took another.
    NamedRegister,
    /// A validator is too old, or the program asks too much of the hardware or lacks a function.
    NotTheBackEnd,
}

use Meaning::*;

/// Regular expressions, in which case does not matter. Names are blanked first: see [`without_names`].
#[rustfmt::skip]
const PHRASES: &[(&str, &[Meaning])] = &[
    ("No space left on device|Disk quota exceeded|Too many open files", &[HostTrouble]),
    ("File too large|File size limit exceeded|IO failure on output stream", &[HostTrouble]),
    ("error while loading shared libraries|symbol lookup error|cannot find SPIR-V Tools", &[HostTrouble]),
    ("unable to execute command: (Killed|Terminated|posix_spawn failed|Executable)", &[HostTrouble]),
    ("ReserveShadowMemoryRange failed|Sanitizer failed to allocate", &[NoShadowMemory]),

    ("PTX version .* does not support target|is not defined for option", &[BadInput]),
    ("Unknown command line argument|Unknown SPIR-V extension|pass is not registered", &[BadInput]),
    (r"failed to parse IR|Error parsing inline asm|^error: (YAML:|\S+\.mir:)", &[BadInput]),
    (r"in datalayout string|\(Producer: ", &[BadInput]),
    ("input module (is broken|cannot be verified)", &[Unverified]),

    ("Stack dump|PLEASE submit a bug report|Segmentation fault|due to signal|Exception Code: 0xC", &[Crash]),
    (r"ERROR: out of memory$|^ *(Allocation failed|MemoryError|what\(\):  std::bad_alloc)", &[OutOfMemory]),
    (r"(alloc|free)\(\): |double free|corrupted |malloc assertion|malloc\.c:", &[Corruption]),
    (r"curpos\b.* <=? size|buffer.overflow|use.after.free", &[Corruption]),
    ("illegal .* copy|Illegal instruction detected", &[Internal]),
    ("ran out of registers|no registers from class|failed to find free scratch register", &[Internal]),

    ("need scope|not allowed|(does not|doesn't|do not) support|only support|supported only", &[Refusal, Limit]),
    ("unsupported|not (yet |currently )?supported", &[Refusal, Unwritten]),
    ("cannot be a bfloat|no libcall available|exceeds? (the )?limit|invalid addrspacecast|scratch size", &[Refusal]),
    ("requires? (at least|the following|SPV_|sm_|PTX|target)", &[Refusal]),
    ("requires? .* (support|extension|feature|or higher|or newer)", &[Refusal]),
    ("requires |or higher|or newer|exceeds|cannot be|can only", &[Limit]),
    ("must (be|not)", &[Limit, AboutInput]),
    ("extension", &[Limit, NeedsFlag]),
    ("requires? .*(PTX|sm_|SPV_|extension|version|target)|sm_[0-9]+ or older", &[NeedsMachine]),
    (r"not (supported|available) (on|for|in|by)|on this GPU|unsupported on|\bon GFX", &[NeedsMachine]),
    ("PTX|sm_|processor|subtarget|GPU|SPV_", &[AboutMachine]),
    (r"requires? (SPV_|sm_|PTX|.*version)|\b(flag|option)s?\b", &[NeedsFlag]),

    ("constraint|inline as(m|sembly)|dontcall|attribute|invalid (type for )?register", &[AboutInput]),
    ("already defined|hsa intrinsic|does not match module|calling convention|must have", &[AboutInput]),
    ("only (be|valid|available)|not (valid|available)|too (large|many)|out of range|unaligned", &[AboutInput]),
    ("unsupported initializer for address space|initial value of .* is not allowed", &[Initialiser]),
    ("nontrivial global [cd]tor", &[Initialiser]),
    ("reference to __host__ .* in __host__ __device__ function", &[HostReference]),
    ("^invalid operand for instruction", &[BadOperand]),
    (r"for constraint '\{", &[NamedRegister]),

    ("cannot (lower|handle)", &[Unwritten]),
    ("libcall|library call|Undefined external", &[NoLowering, LibraryCall]),
    ("unable to meet", &[NoLowering, Limit]),
    ("Do not know how|unable to (map|translate)|Cannot (scalarize|expand)", &[NoLowering]),
    ("not implemented|unimplemented|rules defined", &[NoLowering]),

    (r"Unsupported \.(version|target)|not defined for option|32-Bit", &[NotTheBackEnd]),
    ("Invalid (SPIR-V binary version|capability operand|opcode)", &[NotTheBackEnd]),
    (r"too much|exceeds|too large|\blimits?\b|Unresolved extern", &[NotTheBackEnd]),
];

/// Words that take a meaning away again.
const EXCEPTIONS: &[(&str, Meaning)] = &[
    // "unsupported libcall legalization" comes from a legalizer that is stuck.
    ("nsupported lib", Refusal),
    // The encoder says this of an instruction that the back end itself has made wrongly.
    ("nsupported instruction", Unwritten),
];

impl Meaning {
    /// Whether a message or a log says this.
    pub fn is_in(self, text: &str) -> bool {
        self.line_in(text).is_some()
    }

    /// The first line of a log that says this.
    pub(crate) fn line_in(self, log: &str) -> Option<&str> {
        let pattern = self.pattern();
        let says_so = |line: &&str| {
            let cancels =
                |&(words, meaning): &(&str, Self)| meaning == self && line.contains(words);
            pattern.is_match(line)
                && pattern.is_match(&without_names(line))
                && !EXCEPTIONS.iter().any(cancels)
        };
        log.lines().find(says_so)
    }

    /// Compiled on first use, since most runs need few of the patterns.
    fn pattern(self) -> &'static Regex {
        static PATTERNS: [OnceLock<Regex>; Meaning::COUNT] =
            [const { OnceLock::new() }; Meaning::COUNT];
        PATTERNS[self as usize].get_or_init(|| {
            let rows = PHRASES
                .iter()
                .filter(|(_, meanings)| meanings.contains(&self));
            let phrases = rows.map(|(phrase, _)| phrase).join("|");
            Regex::new(&format!("(?i){phrases}")).expect("the table's patterns are valid")
        })
    }
}

/// A line without the input's names, so that a function called `extension` or `unsupported` means nothing.
fn without_names(line: &str) -> Cow<'_, str> {
    pattern!(
        r#"(?x)
          \B (?<quote> '\{? ) [^']* ' | "[^"]*" | [%@][[:word:].$]+ | \b_Z[[:word:]]+
        | (?<before> (?:[Ii]n|to|of|variadic)\ function:?\ | symbol:\ ) (?:.*\):|\S+)
        | [[:word:].$]+ (?<after> :\ unsupported\ initializer )"#
    )
    .replace_all(line, "${quote}${before}_${after}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::read_log;

    #[test]
    fn no_name_in_the_input_adds_a_meaning() {
        let meanings = PHRASES.iter().flat_map(|(_, meanings)| *meanings);
        let names = [
            "extension",
            "set_flag",
            "option",
            "unsupported",
            "libcall",
            "limit",
            "attribute",
            "MemoryError",
        ];
        for message in [
            "unsupported call to variadic function NAME",
            "initial value of 'NAME' is wrong",
            "NAME: unsupported initializer for address space",
            "in function NAME void (%struct.NAME): bad call to function NAME",
            "cannot emit @NAME (in function: NAME)",
            "undefined symbol: NAME",
        ] {
            for (meaning, name) in meanings.clone().cartesian_product(names) {
                let [plain, named] = ["f", name].map(|name| message.replace("NAME", name));
                assert_eq!(
                    meaning.is_in(&plain),
                    meaning.is_in(&named),
                    "{meaning:?}: {named}"
                );
            }
        }
    }

    #[test]
    fn a_function_named_after_an_operation_leaves_the_signature_alone() {
        for log in [
            "LLVM ERROR: Cannot select: t7: f32 = fp_extend t2\nIn function: NAME",
            "LLVM ERROR: unable to translate instruction: fp_extend (in function: NAME)",
        ] {
            let [plain, named] =
                ["f", "fp_extend"].map(|name| read_log(&log.replace("NAME", name)));
            assert!(plain.verdict.signature().is_some());
            assert_eq!(plain.verdict, named.verdict);
        }
    }
}
