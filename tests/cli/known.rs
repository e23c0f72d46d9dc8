//! `warpsmith known add` and `warpsmith known remove`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::sandbox::{MODF_AMDGCN_ID, MODF_ID, Sandbox};

const LIST: &str = "warpsmith-known.toml";

/// Triages a call of a math function, which NVPTX has no library for, and returns the finding's state.
fn state_of(sandbox: &Sandbox, function: &str) -> String {
    let call = format!("%r = call double @llvm.{function}.f64(double %a)");
    let module = format!("define double @f(double %a) {{\n  {call}\n  ret double %r\n}}\n");
    sandbox.write("math.ll", module);
    let triaged = sandbox.triage("math.ll --target nvptx").json();
    triaged["findings"][0]["state"].as_str().unwrap().to_owned()
}

#[test]
fn the_first_digits_of_an_id_are_enough_and_the_matches_are_counted() {
    let sandbox = Sandbox::with_modf_twice();
    let added = sandbox.warpsmith(&format!("known add {}", &MODF_ID[..5]));
    let said = added.exits(0).stderr;
    assert!(said.contains("matches 1 finding (looked in out"), "{said}");
    assert!(sandbox.read(LIST).contains(MODF_ID));
}

#[test]
fn a_title_that_was_copied_from_a_web_page_matches_in_spite_of_its_no_break_spaces() {
    let sandbox = Sandbox::new();
    let title = "Cannot\u{a0}select\u{a0}fmodf";
    sandbox.write(
        LIST,
        format!("[[known]]\ntitle = '{title}'\nstatus = 'ignored'\nnote = 'pasted'\n"),
    );
    sandbox.triage("modf.ll --target nvptx").exits(0);
    assert!(sandbox.read("out/summary.json").contains("pasted"));
}

#[test]
fn an_entry_that_matches_nothing_is_refused_unless_it_is_forced() {
    let sandbox = Sandbox::with_modf_twice();
    for subject in ["bbace4711ab0", "'No such family'", "--title fmodd"] {
        let refused = sandbox.warpsmith(&format!("known add {subject}")).exits(2);
        assert!(refused.stderr.contains("matches no finding"), "{refused:?}");
        assert!(!sandbox.has(LIST));
    }
    sandbox.warpsmith("known add bbace4711ab0 --force").exits(0);
    assert!(sandbox.read(LIST).contains("bbace4711ab0"));
}

#[test]
fn later_members_of_a_dismissed_family_stay_dismissed_until_it_is_removed() {
    let sandbox = Sandbox::new();
    assert_eq!(state_of(&sandbox, "sin"), "open");
    let report = sandbox.warpsmith("report out --json").json();
    let title = report["families"][0]["title"].as_str().unwrap();

    sandbox.warpsmith(&format!("known add '{title}'")).exits(0);
    assert_eq!(state_of(&sandbox, "cos"), "known");
    let removed = sandbox.warpsmith(&format!("known remove '{title}' --json"));
    assert_eq!(removed.json()["matches"], 2);
    assert_eq!(state_of(&sandbox, "cos"), "open");
}

#[test]
fn an_id_can_stand_for_its_family_on_every_target() {
    let added = Sandbox::with_modf_twice()
        .warpsmith(&format!("known add {MODF_AMDGCN_ID} --family --json"));
    assert_eq!(added.json()["matches"], 2);
}

#[test]
fn removing_an_entry_leaves_the_rest_of_the_file_as_it_was() {
    let sandbox = Sandbox::new();
    let entry = |id| format!("[[known]]\r\nid = '{id}'\r\nstatus = 'ignored' # why\r\n\r\n");
    let (first, second) = (entry(MODF_ID), entry(MODF_AMDGCN_ID));
    sandbox.write(
        LIST,
        format!("\u{feff}# Ours.\r\n{first}# Keep.\r\n{second}"),
    );
    sandbox.warpsmith("known remove bbace").exits(0);
    let rest = format!("\u{feff}# Ours.\r\n# Keep.\r\n{second}");
    assert_eq!(sandbox.read(LIST), rest);
    let again = sandbox.warpsmith("known remove bbace").exits(2);
    assert!(again.stderr.contains("no such entry"), "{again:?}");
}

#[test]
fn parallel_additions_all_arrive_and_the_file_keeps_its_mode() {
    let sandbox = Sandbox::new();
    sandbox.write(LIST, "");
    fs::set_permissions(sandbox.path(LIST), fs::Permissions::from_mode(0o600)).unwrap();
    let twenty = "sh -c 'seq -f %012g 20 | xargs -P4 -n1 warpsmith known add'";
    sandbox.run(twenty).exits(0);
    assert_eq!(sandbox.read(LIST).matches("[[known]]").count(), 20);
    let mode = sandbox.path(LIST).metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
}

#[test]
fn built_in_entries_match_the_reports_that_they_come_from() {
    let masked_copy = "define void @f(ptr %p, ptr %q, <3 x i1> %m) {
      %v = call <3 x i31> @llvm.masked.load.v3i31.p0(ptr %p, <3 x i1> %m, <3 x i31> zeroinitializer)
      call void @llvm.masked.store.v3i31.p0(<3 x i31> %v, ptr %q, <3 x i1> %m)
      ret void
    }";
    let wide_array = "declare [2 x i128] @g()
    define void @f(ptr %p) {
      %v = call [2 x i128] @g()
      store [2 x i128] %v, ptr %p
      ret void
    }";
    for (module, command, report) in [
        (
            masked_copy,
            "llc-22 -mtriple=amdgcn-amd-amdhsa -mcpu=gfx1100",
            "196582",
        ),
        (wide_array, "llc-19 -mtriple=nvptx64 -mcpu=sm_80", "83179"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("k.ll", module);
        let triaged = sandbox.warpsmith(&format!("triage k.ll --no-compare -- {command}"));
        let said = triaged.exits(0).stdout;
        assert!(said.contains(&format!("issues/{report}")), "{said}");
    }
}

#[test]
fn an_expected_gap_gets_advice_and_is_not_ready_to_paste() {
    let triage = "triage sine.ll --toolchain 22 --target nvptx --no-compare";
    let said = Sandbox::new().warpsmith(triage).exits(0).stdout;
    assert!(
        said.contains("libdevice") && !said.contains("Ready to paste"),
        "{said}"
    );
}
