use std::fs;

use tempfile::tempdir;
use warpsmith_reports::{comparison_text, summary, table_text, write_overview};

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
fn the_number_in_a_heading_is_that_of_the_rows_under_it() {
    let place = tempdir().unwrap();
    write_overview(place.path(), &campaign(24)).unwrap();
    let text = fs::read_to_string(place.path().join("summary.md")).unwrap();
    let (_, section) = text.split_once("### Fixed (").unwrap();
    let (number, rest) = section.split_once(")\n\n").unwrap();
    let table = rest.lines().take_while(|line| line.starts_with('|'));
    assert_eq!(number, table.skip(2).count().to_string(), "{text}");
}

#[test]
fn terminal_tables_fit_and_say_what_is_left_out() {
    let overview = campaign(40);
    let table = table_text(&overview, 3);
    assert!(
        table.ends_with("and 2 more families\n") && table.lines().all(|line| line.len() <= 125),
        "{table}"
    );
    let table = comparison_text(&overview.entries().next().unwrap().finding);
    assert!(
        table
            .lines()
            .any(|line| line.starts_with("llvm-22") && line.ends_with("ok")),
        "{table}"
    );
}
