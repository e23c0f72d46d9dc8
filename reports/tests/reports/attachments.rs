use std::fs;
use std::io::Cursor;
use std::process::Command;

use tempfile::{TempDir, tempdir};
use warpsmith_corpus::{Attachment, Finding, KnownList};
use warpsmith_driver::Kind;
use warpsmith_reports::attachments;
use warpsmith_triage::Entry;

use crate::fixtures::{FP128, HOSTILE, finding};

const BITCAST: &str = "define <2 x half> @f(float %a, <2 x half> %h) {\n  %s = fadd float %a, %a
  %v = bitcast float %s to <2 x half>\n  %r = fadd <2 x half> %v, %h\n  ret <2 x half> %r\n}";
const LIBCALL: &str = "define i128 @k(ptr %p) {\n  %v = atomicrmw add ptr %p, i128 1 monotonic, align 8\n  ret i128 %v\n}";

fn files(finding: &Finding) -> Vec<Attachment> {
    attachments(&Entry::new(finding.clone(), &KnownList::default()))
}

fn unzipped(finding: &Finding) -> TempDir {
    let (zip, place) = (files(finding).pop().unwrap().bytes, tempdir().unwrap());
    zip::ZipArchive::new(Cursor::new(zip))
        .unwrap()
        .extract(place.path())
        .unwrap();
    place
}

fn repro(finding: &Finding, llc: &str) -> Option<i32> {
    let place = unzipped(finding);
    let mut script = Command::new("sh");
    script
        .arg(place.path().join("repro.sh"))
        .env("LLC", llc)
        .current_dir(std::env::temp_dir());
    let status = script.output().unwrap().status.code();
    assert_eq!(
        place.path().read_dir().unwrap().count(),
        5,
        "it wrote beside itself"
    );
    status
}

#[test]
fn the_script_tells_this_bug_from_none_and_from_another() {
    let (crash, selection) = (finding("19", FP128), finding("14", BITCAST));
    assert_eq!(
        ["", "llc-19", "llc-22", "no-llc"].map(|llc| repro(&crash, llc)),
        [1, 1, 0, 125].map(Some)
    );
    assert_eq!(
        ["", "llc-22"].map(|llc| repro(&selection, llc)),
        [1, 0].map(Some)
    );
    assert_eq!(
        repro(
            &Finding {
                texts: selection.texts,
                ..crash
            },
            "llc-14"
        ),
        Some(125)
    );
}

#[test]
fn the_script_looks_at_the_output_of_a_compiler_that_succeeds() {
    let mut symbol = finding("19", LIBCALL);
    assert_eq!(
        (symbol.kind, repro(&symbol, "")),
        (Kind::UnresolvedSymbol, Some(1))
    );
    symbol.texts.reproducer = FP128.to_owned();
    assert_eq!(repro(&symbol, "llc-22"), Some(0));

    (symbol.kind, symbol.signature.what) = (Kind::InvalidOutput, "unknown directive".to_owned());
    symbol.validator = Some(vec!["llvm-mc-22".to_owned(), "-triple=amdgcn".to_owned()]);
    assert_eq!(repro(&symbol, "llc-22"), Some(1));
}

#[test]
fn the_script_takes_running_out_of_cpu_time_for_a_hang_and_a_crash_for_none() {
    let mut hang = finding("19", FP128);
    (hang.kind, hang.signature.kind, hang.signature.pass) = (Kind::Hang, Kind::Hang, String::new());
    assert_eq!(repro(&hang, ""), Some(125));
    hang.command = ["sh", "-c", "ulimit -S -t 1; while :; do :; done"]
        .map(str::to_owned)
        .to_vec();
    assert_eq!(repro(&hang, ""), Some(1));
}

#[test]
fn the_script_of_every_kind_passes_shellcheck_whatever_it_quotes() {
    let mut finding = finding("19", FP128);
    finding
        .args
        .extend([HOSTILE, "-opaque-pointers", "-I/home/ada/x"].map(str::to_owned));
    (finding.signature.what, finding.validator) = (HOSTILE.to_owned(), Some(finding.args.clone()));
    for kind in [
        "signal",
        "cannot-select",
        "assertion",
        "hang",
        "out-of-memory",
        "invalid-output",
        "unresolved-symbol",
    ] {
        (finding.kind, finding.signature.kind) = (kind.parse().unwrap(), kind.parse().unwrap());
        let place = unzipped(&finding);
        let check = Command::new("shellcheck")
            .arg(place.path().join("repro.sh"))
            .output()
            .unwrap();
        assert!(
            check.status.success(),
            "{kind}: {}",
            String::from_utf8_lossy(&check.stdout)
        );
    }
}

#[test]
fn an_issue_fits_github_and_nothing_names_the_user() {
    let mut finding = finding("19", FP128);
    let flood = format!("/home/lovelace/llc {}", "`".repeat(100_000));
    (finding.title, finding.texts.log, finding.texts.reproducer) =
        (flood.clone(), flood.clone(), flood.clone());
    (finding.command, finding.args) = (vec![flood.clone()], vec![flood]);
    let place = unzipped(&finding);
    for file in place.path().read_dir().unwrap() {
        assert!(
            !fs::read_to_string(file.unwrap().path())
                .unwrap()
                .contains("lovelace")
        );
    }
    assert!(fs::read(place.path().join("issue.md")).unwrap().len() < 65_536);
}

#[test]
fn the_archive_is_reproducible_and_holds_the_original_only_if_asked() {
    let mut finding = finding("19", FP128);
    finding.texts.original = Some(("cu".to_owned(), "secret".into()));
    assert_eq!(files(&finding), files(&finding));
    assert!(!unzipped(&finding).path().join("original.cu").exists());
    finding.share_original();
    assert!(unzipped(&finding).path().join("original.cu").exists());
}

#[test]
fn a_title_has_the_logs_own_words_without_blanks_or_colour_codes() {
    let mut finding = finding("19", FP128);
    let log = "LLVM ERROR: \x1b[0;31msize must be less than%limit or 8\x1b[0m\nStack dump:\n";
    finding.signature.kind = Kind::FatalError;
    finding.signature.what = "[_;31msize must be less than_ or _ [0m".to_owned();
    finding.texts.log = log.to_owned();
    finding.set_title(None);
    assert_eq!(finding.title, "size must be less than%limit or 8");
}

#[test]
fn misuse_gets_only_a_script() {
    let misuse = Finding {
        advice: Some("use sm_90".to_owned()),
        ..finding("19", FP128)
    };
    let files = files(&misuse);
    assert!(matches!(&files[..], [only] if only.name == "repro.sh"));
}

#[test]
#[ignore = "needs LLVM's lit; scripts/test --full runs it"]
fn the_lit_test_fails_until_the_bug_is_fixed() {
    // Debian's packages have had it in either place.
    const LIT: &str =
        "import sys; sys.path[:0] = ['/usr/lib/llvm-22/utils/lit', '/usr/lib/llvm-22/build/utils/lit']
from lit.main import main; main()";
    const CONFIG: &str = "import lit.formats
config.name, config.suffixes, config.test_format = 'test', ['.ll'], lit.formats.ShTest()
config.available_features.add('nvptx-registered-target')";
    let passes = |finding: &Finding, version| {
        let place = unzipped(finding);
        let path = format!(
            "config.environment['PATH'] = '/usr/lib/llvm-{version}/bin:/usr/lib/llvm-22/bin'"
        );
        fs::write(place.path().join("lit.cfg"), format!("{CONFIG}\n{path}")).unwrap();
        let lit = Command::new("python3")
            .args(["-c", LIT])
            .arg(place.path().join("test.ll"))
            .output()
            .unwrap();
        let said = String::from_utf8_lossy(&lit.stdout);
        assert!(
            said.contains("PASS: ") || said.contains("FAIL: "),
            "{lit:?}"
        );
        lit.status.success()
    };
    let crash = Finding {
        title: HOSTILE.to_owned(),
        ..finding("19", FP128)
    };
    assert_eq!([passes(&crash, 19), passes(&crash, 22)], [false, true]);

    let mut symbol = finding("19", LIBCALL);
    assert!(!passes(&symbol, 19));
    symbol.texts.reproducer = FP128.to_owned();
    symbol.signature.what = HOSTILE.to_owned();
    assert!(passes(&symbol, 22));
}
