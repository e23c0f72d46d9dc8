//! A link that opens a reproducer in Compiler Explorer. It holds the whole session, so making it sends nothing.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::json;
use warpsmith_corpus::{Finding, Tool};

use super::portable;
use crate::escape::shell_line;

/// Servers commonly refuse a request line of more than 8 KiB.
const LONGEST_LINK: usize = 8000;

/// The link for `ir` on the newest llc, if it is llc that fails and the link is short enough to work.
pub(super) fn link(finding: &Finding, ir: &str) -> Option<String> {
    if finding.tool != Tool::Llc || ir.len() > LONGEST_LINK {
        return None;
    }
    let compiler = json!({ "id": "llc-assertions-trunk", "options": shell_line(portable::trunk_args(finding)) });
    let state = json!({ "sessions": [{ "id": 1, "language": "llvm", "source": ir, "compilers": [compiler] }] });
    let link = format!(
        "https://godbolt.org/clientstate/{}",
        URL_SAFE.encode(state.to_string())
    );
    (link.len() <= LONGEST_LINK).then_some(link)
}
