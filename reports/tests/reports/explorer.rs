//! The link to Compiler Explorer in an issue.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::Value;
use warpsmith_corpus::KnownList;
use warpsmith_reports::attachments;
use warpsmith_triage::Entry;

use crate::fixtures::{FP128, finding};

#[test]
fn the_link_holds_the_reproducer_and_its_flags() {
    let entry = Entry::new(finding("19", FP128), &KnownList::default());
    let issue = attachments(&entry).remove(0).bytes;
    let issue = String::from_utf8(issue).unwrap();
    let (_, rest) = issue
        .split_once("(https://godbolt.org/clientstate/")
        .unwrap();
    let (state, _) = rest.split_once(')').unwrap();
    let state: Value = serde_json::from_slice(&URL_SAFE.decode(state).unwrap()).unwrap();

    let session = &state["sessions"][0];
    assert_eq!(session["language"], "llvm");
    assert_eq!(session["source"], FP128);
    assert_eq!(session["compilers"][0]["id"], "llc-assertions-trunk");
    assert_eq!(
        session["compilers"][0]["options"],
        "-mtriple=nvptx64-nvidia-cuda -mcpu=sm_80 -mattr=+ptx70"
    );
}
