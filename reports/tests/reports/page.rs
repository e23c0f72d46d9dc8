//! `index.html` as its readers use it, in a real browser.

use serde_json::json;
use tempfile::{TempDir, tempdir};
use warpsmith_corpus::{Cell, Contents, Finding, Folder, KnownList, Outcome, built_in_cases};
use warpsmith_ir::Target;
use warpsmith_reports::{attachments, write_overview};
use warpsmith_triage::{Entry, Overview};

use crate::browser::{Browser, serve};
use crate::fixtures::{FP128, campaign, finding};

/// The built-in case of `llvm.modf` on NVPTX.
const MODF: &str = "bbace4711ab2";
const MATCHES: &str = "parseInt(filters.elements.matches.value)";

struct Site {
    url: String,
    overview: Overview,
    _place: TempDir,
}

impl Site {
    fn of(overview: Overview) -> Self {
        let place = tempdir().unwrap();
        let folder = Folder::create(place.path()).unwrap();
        for entry in overview.entries().filter(|entry| entry.finding.id == MODF) {
            let files = attachments(entry);
            folder.save(&entry.finding, &files).unwrap();
        }
        write_overview(place.path(), &overview).unwrap();
        Self {
            url: format!("{}/index.html", serve(place.path())),
            overview,
            _place: place,
        }
    }

    fn of_cases() -> Self {
        Self::of_findings(built_in_cases().unwrap())
    }

    fn of_findings(findings: Vec<Finding>) -> Self {
        let contents = Contents {
            findings,
            ..Contents::default()
        };
        let known = KnownList::load("no-list-of-our-own.toml".as_ref()).unwrap();
        Self::of(Overview::new(contents, &known))
    }

    fn browser(&self, hash: &str) -> Browser {
        let mut browser = Browser::new(1200);
        browser.open(&format!("{}{hash}", self.url));
        browser
    }
}

fn is_open_and_in_view(id: &str) -> String {
    format!(
        "((row) => row.dataset.id === '{id}' && row.open && row.querySelector('pre') !== null
            && row.getBoundingClientRect().top >= 0 && row.getBoundingClientRect().top < innerHeight - 50
        )(document.activeElement.parentNode)"
    )
}

fn clipboard_starts_with(text: &str) -> String {
    let text = json!(text);
    format!("navigator.clipboard.readText().then((text) => text.startsWith({text}))")
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn every_finding_opens_in_view_from_its_link() {
    let site = Site::of_cases();
    let mut browser = site.browser(&format!("#{MODF}"));
    browser.until(&is_open_and_in_view(MODF));
    for id in site.overview.entries().map(|entry| &entry.finding.id) {
        browser.value(&format!("location.hash = '{id}'"));
        browser.until(&is_open_and_in_view(id));
    }
    browser.value("location.hash = '000000000000'");
    browser.until("!byId('missing').hidden");
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_address_holds_the_filters_and_back_restores_the_list() {
    let site = Site::of_cases();
    let mut browser = site.browser("#target=amdgcn");
    browser.search("fmodf");
    assert_eq!(browser.value("location.hash"), "#words=fmodf&target=amdgcn");
    assert_eq!(browser.value(MATCHES), 1);
    browser.leave();
    browser.value("history.back()");
    browser.until("document.querySelectorAll('.row').length === 1");
    assert_eq!(browser.value("filters.elements.words.value"), "fmodf");
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_search_finds_labels_error_lines_and_upstream_numbers() {
    let site = Site::of_cases();
    let mut browser = site.browser("");
    let on = |target| {
        let entries = site.overview.entries();
        entries
            .filter(|entry| entry.finding.target == target)
            .count()
    };
    for (query, count) in [
        ("AMDGPU", on(Target::Amdgcn)),
        ("SPIR-V", on(Target::Spirv)),
        (
            "LLVM ERROR: Cannot select: 0x55d0c8a4: f32,f32 = fmodf 0x55d0c8b0",
            2,
        ),
        (
            "fatal error: error in backend: Cannot select: t7: f64,f64 = fmodf nnan t2",
            2,
        ),
        ("#179434", 2),
        ("no such words", 0),
    ] {
        browser.search(query);
        assert_eq!(browser.value(MATCHES), count, "{query}");
    }
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn a_findings_files_are_linked_on_a_server_that_lists_no_folders() {
    let site = Site::of_cases();
    let mut browser = site.browser(&format!("#{MODF}"));
    let links = browser.value(
        "[...document.querySelectorAll('.actions a')].filter((a) => a.origin === location.origin).map((a) => a.href)",
    );
    let links = links.as_array().unwrap();
    for name in ["issue.md", "attachment.zip"] {
        assert!(
            links
                .iter()
                .any(|link| link.as_str().unwrap().ends_with(name))
        );
    }
    // The report may fetch nothing, so another page of the server asks.
    browser.value(&format!("location.href = {}", links[0]));
    browser.until(&format!(
        "Promise.all({}.map((link) => fetch(link))).then((all) => all.every(({{ ok }}) => ok))",
        json!(links)
    ));
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_keyboard_alone_copies_all_that_a_report_needs() {
    let site = Site::of_cases();
    let mut browser = site.browser("");
    for key in ["/", "b", "b", "a", "c", "e", "4"] {
        browser.press(key);
    }
    while browser.value("document.activeElement.matches('summary')") != true {
        browser.press("Tab");
    }
    browser.press("Enter");
    browser.until("document.querySelector('.row .row') !== null");
    browser.press("j");
    for (key, start) in [
        ("c", "# [NVPTX] Cannot select fmodf"),
        ("r", "declare { float, float } @llvm.modf"),
        ("m", "llc -mtriple=nvptx64"),
        ("l", &format!("{}#{MODF}", site.url)),
    ] {
        browser.press(key);
        browser.until(&clipboard_starts_with(start));
    }
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_last_show_more_keeps_the_focus_in_its_list() {
    let site = Site::of(campaign(400));
    let mut browser = site.browser("");
    for list in ["settled", "rules"] {
        let more = format!("byId('{list}').querySelector('.more')");
        assert_eq!(browser.value(&format!("{more}.hidden")), false);
        while browser.value(&format!("{more}.hidden")) == false {
            browser.value(&format!("{more}.focus()"));
            browser.press("Enter");
        }
        browser.until(&format!(
            "byId('{list}').contains(document.activeElement) && document.activeElement !== {more}"
        ));
    }
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_counts_agree_and_are_explained_and_newly_fixed_leads_to_the_fixed_finding() {
    let mut findings: Vec<_> = campaign(8)
        .entries()
        .map(|one| one.finding.clone())
        .collect();
    findings.sort_by(|a, b| a.id.cmp(&b.id));
    // One of the two that no longer fail gets a diagnostic, and one is left from the first night.
    let message = "no libcall available".to_owned();
    findings[4].comparison.cells = vec![Cell {
        outcome: Outcome::Refused { message },
        ..findings[4].own_cell()
    }];
    findings[2].history.pop();
    let contents = Contents {
        findings,
        runs: campaign(0).runs,
        ..Contents::default()
    };
    let site = Site::of(Overview::new(contents, &KnownList::default()));
    let mut browser = site.browser("#tag=newly+fixed");
    let text = |selector: &str| format!("document.querySelector('{selector}').textContent.trim()");
    assert_eq!(browser.value(&text("a[href=\"#tag=new\"] b")), "2");
    assert_eq!(browser.value(&text("#nights td:nth-child(5)")), "2");
    // Following the tile opens the fixed finding, and shows no sibling.
    browser.until(&is_open_and_in_view("000000000000"));
    assert_eq!(browser.value("document.querySelectorAll('.row').length"), 1);
    browser.open(&site.url);
    let row = browser.value(&text("#settled summary")).to_string();
    assert!(row.contains("7 of 8 findings"), "{row}");
    for sum in ["Functions", "New", "Fixed", "Failing"] {
        browser.until(&format!("{}.includes('{sum}: ')", text("#nights p")));
    }
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn a_regressions_table_has_every_version_and_the_tile_says_what_it_leaves_out() {
    let site = Site::of_cases();
    let entries = site.overview.entries();
    let regressions = entries.filter(|entry| entry.trend.regression.is_some());
    let (open, settled): (Vec<_>, Vec<_>) = regressions.partition(|entry| entry.is_regression());
    let mut browser = site.browser("#tag=regression");
    assert_eq!(browser.value(MATCHES), open.len());
    let tile = "parseInt(document.querySelector('a[href=\"#tag=regression\"]').innerText)";
    assert_eq!(browser.value(tile), open.len());
    browser.until(&format!(
        "byId('uncounted').innerText.includes(': {} that')",
        settled.len()
    ));
    for Entry { finding, trend, .. } in open.into_iter().chain(settled) {
        browser.value(&format!("location.hash = '{}'", finding.id));
        browser.until(&is_open_and_in_view(&finding.id));
        let shown = browser.value("document.activeElement.parentNode.innerText");
        let shown = shown.as_str().unwrap();
        assert!(shown.contains(&format!("Versions: {trend}.")), "{shown}");
        for Cell { toolchain, .. } in &finding.comparison.cells {
            assert!(
                shown.contains(&format!("\n{} (", toolchain.name)),
                "{shown}"
            );
        }
    }
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_first_wrong_instruction_is_marked_and_values_and_phrases_can_be_searched() {
    let mut finding = finding("19", FP128);
    let wrong =
        "cvt.rn.bf16.f32 %rs1, %r2;  // 0x4d80  <-- first goes wrong here: should be 0x4d81";
    finding.texts.log = format!("ld.param.b32 %r1, [a];\n{wrong}\nret;\n");
    finding.id = "000000000001".to_owned();
    let site = Site::of_findings([built_in_cases().unwrap(), vec![finding]].concat());
    let mut browser = site.browser("#000000000001");
    assert_eq!(
        browser.value("document.querySelector('mark').innerText"),
        wrong
    );
    for (query, count) in [
        ("0x4D81 <--", 1),
        ("0x4d82", 0),
        ("\"first goes wrong here: should be 0x4d81\"", 1),
        ("\"Cannot select fmodf\" nvptx", 1),
        ("\"fmodf select Cannot\"", 0),
    ] {
        browser.search(query);
        assert_eq!(browser.value(MATCHES), count, "{query}");
    }
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn j_then_c_copies_the_issue_of_the_row_in_focus_be_it_a_family_or_a_finding() {
    let site = Site::of_cases();
    let mut browser = site.browser("");
    browser.value("document.querySelector('nav a[href=\"#rest\"]').click()");
    let settled = site
        .overview
        .bugs()
        .filter(|family| !family.members[0].is_to_file());
    let mut families = 0;
    for family in settled.filter(|family| family.members[0].finding.advice.is_none()) {
        let best = &family.members[0];
        for key in ["j", "c"] {
            browser.press(key);
        }
        let issue = attachments(best)
            .into_iter()
            .find(|file| file.name == "issue.md");
        browser.until(&clipboard_starts_with(
            str::from_utf8(&issue.unwrap().bytes).unwrap(),
        ));
        browser.press("Enter");
        families += usize::from(family.members.len() > 1);
    }
    assert!(families > 0);
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn on_a_phone_no_label_breaks_and_the_findings_own_column_is_first_and_in_view() {
    let site = Site::of_cases();
    let mut entries = site.overview.entries();
    let on_spirv =
        entries.find(|entry| entry.finding.target == Target::Spirv && entry.finding.is_ir());
    let mut browser = Browser::new(390);
    browser.open(&format!("{}#{}", site.url, on_spirv.unwrap().finding.id));
    let first = "document.querySelector('.comparison th:nth-child(2)')";
    assert_eq!(
        browser.value(&format!("{first}.innerText")),
        "SPIR-V IR\nthis finding"
    );
    browser.until(&format!("{first}.getBoundingClientRect().right <= 390"));
    browser.until("document.documentElement.scrollWidth <= 390");
    let label_lines = "(tile) => { const range = new Range(); range.selectNode(tile.lastChild); return range.getClientRects().length; }";
    browser.until(&format!(
        "[...document.querySelectorAll('.tiles a')].map({label_lines}).every((lines) => lines === 1)"
    ));
    browser.until("document.querySelector('.key').textContent.includes('n/a: not comparable')");
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_page_of_5000_findings_is_small_and_a_hostile_title_stays_text() {
    let site = Site::of(campaign(5000));
    let mut browser = site.browser("#000000001387");
    browser.until(&is_open_and_in_view("000000001387"));
    browser.until("performance.getEntriesByType('navigation')[0].decodedBodySize < 4 << 20");
    browser.search("img touch");
    assert_eq!(browser.value(MATCHES), 1);
    assert_eq!(browser.value("document.images.length"), 0);
    assert_eq!(
        browser.value("byId('heat').querySelectorAll('td').length"),
        8050
    );
}
