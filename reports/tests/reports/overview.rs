use std::fs;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use tempfile::tempdir;
use warpsmith_reports::{grid_text, summary, table_text, write_overview};

use crate::fixtures::campaign;

#[test]
fn the_shards_of_a_night_count_each_finding_once() {
    let summary = summary(&campaign(8));
    let counts = ["new", "open", "newly_fixed", "misuse"].map(|name| &summary["counts"][name]);
    assert_eq!(counts, [2, 4, 2, 2]);
    let night = ["shards", "functions", "new", "fixed"].map(|name| &summary["latest_run"][name]);
    assert_eq!(night, [2, 120_000, 2, 2]);
}

#[test]
fn a_hostile_title_stays_text_in_every_overview() {
    let (place, overview) = (tempdir().unwrap(), campaign(2));
    write_overview(place.path(), &overview).unwrap();
    let read = |name| fs::read_to_string(place.path().join(name)).unwrap();
    for name in ["index.html", "summary.md", "junit.xml"] {
        assert!(
            ["</script><img", "]]> ", "\x1b"]
                .iter()
                .all(|raw| !read(name).contains(raw)),
            "{name}"
        );
    }
    assert!(read("junit.xml").contains(r#"tests="2" failures="1""#));
    assert!(read("summary.md").contains("### Fixed (1)"));
}

#[test]
fn terminal_tables_fit_and_say_what_is_left_out() {
    let overview = campaign(40);
    let table = table_text(&overview, 3);
    assert!(
        table.ends_with("and 2 more families\n") && table.lines().all(|line| line.len() <= 125),
        "{table}"
    );
    let grid = grid_text(&overview.entries().next().unwrap().finding);
    assert!(
        grid.lines()
            .any(|line| line.starts_with("llvm-22") && line.ends_with("ok")),
        "{grid}"
    );
}

#[test]
#[ignore = "needs Chromium; scripts/test --full runs it"]
fn the_page_of_5000_findings_is_small_and_can_be_searched_and_copied_from() {
    const USER: &str = r#"<script>
        const until = async (find) => find() ?? new Promise((wake) => setTimeout(wake, 20)).then(() => until(find));
        navigator.clipboard.writeText = async (text) => {
          const facts = [filters.elements.matches.value, document.images.length, byId("heat").querySelectorAll("td").length];
          console.log(`RESULT ${facts} ${text.slice(0, 9)}`);
          window.close();
        };
        filters.elements.words.value = "img touch";
        filters.dispatchEvent(new Event("input"));
        document.querySelector('#news summary').click();
        ready.then(() => until(() => document.querySelector(".actions button"))).then((copy) => copy.click());
        </script>"#;
    let place = tempdir().unwrap();
    write_overview(place.path(), &campaign(5000)).unwrap();
    let page = place.path().join("index.html");
    let html = fs::read_to_string(&page).unwrap();
    assert!(html.len() < 4 << 20);
    fs::write(&page, html + USER).unwrap();

    let is_root = page.metadata().unwrap().uid() == 0;
    let browser = Command::new("timeout")
        .args([
            "30",
            "chromium",
            "--headless",
            "--disable-gpu",
            "--no-first-run",
            "--enable-logging=stderr",
        ])
        .args([
            "--disable-background-networking",
            "--disable-component-update",
            "--disable-sync",
            "--disable-quic",
        ])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!(
            "--user-data-dir={}",
            place.path().join("profile").display()
        ))
        .arg(&page)
        .output()
        .unwrap();
    let console = String::from_utf8_lossy(&browser.stderr);
    assert!(
        console.contains("RESULT 1 finding,0,8050 # [NVPTX]"),
        "{console}"
    );
}
