//! `index.html`: one file that holds its own style, script and data.
//!
//! The lists are built in the browser, a screenful at a time. The data is very repetitive, so it is compressed.
//! What only an opened finding shows is most of it, and comes in batches that the browser unpacks on demand.

use std::io::{self, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::Compression;
use flate2::write::ZlibEncoder;
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use warpsmith_corpus::{Learned, Status};
use warpsmith_driver::{Kind, backend};
use warpsmith_ir::Target;
use warpsmith_triage::{Entry, Origin, Overview};

use super::nights::nights;
use super::summary::{Member, State, Summary};
use crate::attachments::excerpt;
use crate::attachments::issue::{self, Issue};
use crate::privacy::redact;
use crate::templates::render;

const BATCH: usize = 100;
const MOST_NIGHTS: usize = 60;
/// How many hexadecimal constants of a reproducer the search knows.
const MOST_CONSTANTS: usize = 32;
const LONGEST_BLOCK: usize = 8000;

/// What a list shows of a finding, and what the search looks through.
#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    title: &'a str,
    target: Target,
    kind: Kind,
    reason: &'a str,
    tags: Vec<String>,
    keywords: String,
    /// Texts that any log of this failure holds, whatever program it came from.
    needles: Vec<String>,
}

pub(super) fn html(overview: &Overview, summary: &Summary<'_>) -> io::Result<String> {
    let entries = overview.entries().zip(summary.members()).collect_vec();
    let batches: Vec<String> = entries
        .par_chunks(BATCH)
        .map(details)
        .collect::<io::Result<_>>()?;
    let families = summary.families.iter().map(|family| {
        json!({ "title": family.title, "targets": family.targets, "size": family.members.len() })
    });
    let rows = entries
        .par_iter()
        .map(|(entry, member)| Row::of(entry, member));
    let targets = Target::ALL.iter();
    let targets = targets.map(|&target| (target, backend(target).label));
    let targets = targets.collect_vec();
    let data = json!({
        "targets": targets,
        "families": pack(&families.collect_vec())?,
        "findings": pack(&rows.collect::<Vec<_>>())?,
        "support": summary.support,
        "batch": BATCH,
        "batches": batches,
        "learned": pack(&Target::ALL.iter().filter_map(|&target| learned(overview, target)).collect_vec())?,
    });
    let is_settled_regression =
        |entry: &&Entry| entry.trend.regression.is_some() && !entry.is_regression();
    let page = json!({
        "counts": summary.counts,
        "settled_regressions": overview.entries().filter(is_settled_regression).count(),
        "run": summary.latest_run,
        "upgrade": summary.upgrade,
        "patch": summary.patch,
        "files": summary.files,
        "pairs": summary.pairs,
        "is_later_night": overview.nights().len() > 1,
        "damaged": summary.damaged.iter().map(|message| redact(message)).collect_vec(),
        "targets": targets,
        "nights": nights(overview, MOST_NIGHTS),
        "data": data,
    });
    render("index.html", page)
}

impl<'a> Row<'a> {
    fn of(entry: &Entry, member: &Member<'a>) -> Self {
        let state = match member.state {
            State::Open => "open",
            State::Fixed => "fixed",
            State::Refused => "now refused",
            State::Known => "known",
            State::Misuse => "misuse",
        };
        let is_introduced = member.is_introduced() && !member.broken_by_upgrade;
        let tags = [
            (member.to_file, "to file"),
            (member.for_nvidia, "for NVIDIA"),
            (member.broken_by_upgrade, "broken by the upgrade"),
            (member.fixed_by_upgrade, "fixed by the upgrade"),
            (is_introduced, "introduced"),
            (member.regression, "regression"),
            (member.news && member.status == Status::New, "new"),
            (
                member.news && member.status == Status::BackAgain,
                "back again",
            ),
            (
                member.origin == Some(&Origin::NewlyMet),
                "old bug, newly met",
            ),
            (member.newly_fixed, "newly fixed"),
            (member.gap.is_some(), "expected gap"),
            (true, state),
        ];
        let tags = tags.into_iter().filter(|(holds, _)| *holds);
        let language = member.language.map(|language| language.to_string());
        Self {
            id: member.id,
            title: member.title,
            target: member.target,
            kind: member.kind,
            reason: member.reason,
            tags: tags
                .map(|(_, tag)| tag.to_owned())
                .chain(language)
                .collect(),
            keywords: keywords(entry),
            needles: (entry.finding.signature.needles().iter())
                .map(|needle| redact(needle))
                .collect(),
        }
    }
}

/// What an opened finding shows besides its code, and what its reproducer consists of.
fn keywords(entry: &Entry) -> String {
    let finding = &entry.finding;
    let constructs = finding.constructs.iter();
    let constructs = constructs.filter(|construct| !construct.is_plumbing());
    let known = entry.known.iter();
    let remarks = known.flat_map(|known| [&known.link, &known.note]);
    let words = finding.texts.reproducer.split([' ', ',', '\n', ')', '>']);
    let constants = words
        .filter(|word| word.starts_with("0x"))
        .take(MOST_CONSTANTS);
    redact(&format!(
        "{} {} {} {} {} {}",
        finding.title,
        constructs.format(" "),
        constants.format(" "),
        finding.args.join(" "),
        remarks.chain([&finding.advice]).flatten().format(" "),
        excerpt::of(&entry.reported().finding)
    ))
}

fn details(batch: &[(&Entry, &Member<'_>)]) -> io::Result<String> {
    #[derive(Serialize)]
    struct Details<'a> {
        finding: &'a Member<'a>,
        shown: Issue<'a>,
        issue: Option<String>,
    }
    let details = batch.iter().map(|&(entry, finding)| Details {
        finding,
        shown: Issue::new(entry, LONGEST_BLOCK),
        issue: issue::text(entry),
    });
    pack(&details.collect_vec())
}

/// What the most recently tested build that has `target` has taught about it.
fn learned(overview: &Overview, target: Target) -> Option<Value> {
    let has_target = |build: &&Learned| {
        build.coverage.contains_key(&target) || build.rules.iter().any(|rule| rule.target == target)
    };
    let build = overview.learned.iter().find(has_target)?;
    let rules = build.rules.iter().filter(|rule| rule.target == target);
    Some(json!({
        "label": backend(target).label,
        "toolchain": build.toolchain,
        "coverage": build.coverage.get(&target),
        "rules": rules.map(|rule| [redact(&rule.to_string()), redact(&rule.reason)]).collect_vec(),
    }))
}

/// The inverse of `unpack` in page.js.
fn pack(value: &impl Serialize) -> io::Result<String> {
    let mut encoder = ZlibEncoder::new(Vec::new(), Compression::new(3));
    encoder.write_all(&serde_json::to_vec(value)?)?;
    Ok(STANDARD.encode(encoder.finish()?))
}
