//! `test.ll`: a test in the style of `llvm/test/CodeGen` that fails until the bug is fixed.

use std::io;

use warpsmith_corpus::{Finding, PassTest, Tool};
use warpsmith_driver::{Kind, backend};
use warpsmith_ir::{Module, Target};

use super::portable;
use crate::escape::{clip, line, shell_line};
use crate::privacy::{mask, redact};
use crate::templates::render;

/// lit obeys these wherever they are in a file, even inside a string.
const LIT_KEYWORDS: [&str; 6] = [
    "RUN:",
    "XFAIL:",
    "REQUIRES:",
    "UNSUPPORTED:",
    "ALLOW_RETRIES:",
    "DEFINE:",
];
const LONGEST_TITLE: usize = 200;

pub(super) fn text(finding: &Finding) -> io::Result<String> {
    let title = line(&clip(&redact(&finding.title), LONGEST_TITLE));
    let ir = mask(finding.texts.reproducer.trim());
    let args = portable::trunk_args(finding);
    let compile = compile(finding, &args);
    let stranger_wrote = |word: &str| {
        [&title, &ir, &compile]
            .iter()
            .any(|text| text.contains(word))
    };

    let symbol = (finding.kind == Kind::UnresolvedSymbol).then(|| words([&finding.signature.what]));
    // FileCheck would take the reproducer's own CHECK lines for ours.
    let can_check = finding.tool == Tool::Llc
        && finding.invocation().emits_assembly()
        && !stranger_wrote("CHECK");
    let (runs, check) = match (
        portable::validator(finding),
        symbol,
        check_line(finding.target, &ir),
    ) {
        (Some(validator), ..) => (
            vec![
                format!("{compile} -o %t"),
                format!("{} %t", words(validator)),
            ],
            None,
        ),
        (_, Some(symbol), Some(check)) if can_check => (
            vec![format!(
                "{compile} | FileCheck %s --implicit-check-not={symbol}"
            )],
            Some(check),
        ),
        (_, Some(symbol), _) => (
            vec![
                format!("{compile} -o %t"),
                format!("not grep -F -e {symbol} %t"),
            ],
            None,
        ),
        (.., Some(check)) if can_check => (vec![format!("{compile} | FileCheck %s")], Some(check)),
        _ => (vec![format!("{compile} -o /dev/null")], None),
    };
    // The lit feature of a validator that is no part of LLVM.
    let validator = match (&finding.validator, finding.target) {
        (Some(_), Target::Nvptx) => Some("ptxas"),
        (Some(_), Target::Spirv) => Some("spirv-tools"),
        _ => None,
    };
    let values = minijinja::context! {
        runs, validator, title, check, ir,
        target => backend(finding.target).lit_name,
        needs_assertions => finding.kind.needs_assertions(),
        hides_keywords => LIT_KEYWORDS.into_iter().any(stranger_wrote),
    };
    render("test.ll", values)
}

/// A test that runs the guilty pass alone.
pub(super) fn pass_test(finding: &Finding, test: &PassTest) -> io::Result<String> {
    let args = test.invocation().for_any_version().args();
    let args = words(args.iter().map(|arg| redact(arg)));
    let (comment, run) = match test.tool {
        Tool::Llc => ("#", format!("llc {args} %s -o /dev/null")),
        _ => (";", format!("opt {args} -disable-output %s")),
    };
    let text = mask(test.text.trim());
    let is_written = |word: &str| text.contains(word) || run.contains(word);
    let values = minijinja::context! {
        comment, run, text,
        target => backend(finding.target).lit_name,
        needs_assertions => finding.kind.needs_assertions(),
        hides_keywords => LIT_KEYWORDS.into_iter().any(is_written),
    };
    render("pass-test.ll", values)
}

/// Words for a RUN line, where `%` starts a substitution even inside quotes.
fn words(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    shell_line(words).replace('%', "%%")
}

fn compile(finding: &Finding, args: &[String]) -> String {
    let limits = finding.limits();
    let limit = match (finding.kind, limits.memory) {
        (Kind::Hang, _) => format!("timeout {} ", limits.cpu.as_secs()),
        (Kind::OutOfMemory, Some(bytes)) => format!("prlimit --as={bytes} "),
        _ => String::new(),
    };
    match finding.tool {
        Tool::Clang => format!("{limit}%clang {} %s", words(args)),
        tool if tool.needs_bitcode() => {
            format!("llvm-as %s -o %t.bc && {limit}{tool} %t.bc {}", words(args))
        }
        tool => format!("{limit}{tool} < %s {}", words(args)),
    }
}

/// Checks that a function was emitted. What its code should be is for whoever fixes the bug to say.
fn check_line(target: Target, ir: &str) -> Option<String> {
    let name = Module::exported_functions(ir).find(|name| {
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })?;
    Some(match target {
        Target::Nvptx => format!("CHECK-LABEL: {name}("),
        Target::Spirv => "CHECK: OpFunctionEnd".to_owned(),
        Target::Amdgcn => format!("CHECK-LABEL: {name}:"),
    })
}
