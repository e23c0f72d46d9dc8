//! `index.html`: one file that holds its own style, script and data.
//!
//! The lists are built in the browser, a screenful at a time. What only an opened finding shows is most of
//! the data and very repetitive, so it is compressed in batches that the browser unpacks on demand.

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
use warpsmith_triage::{Entry, Overview};

use super::nights::nights;
use super::summary::{Member, State, Summary};
use crate::attachments::issue::{self, Issue};
use crate::privacy::redact;
use crate::templates::render;

const BATCH: usize = 100;
const MOST_NIGHTS: usize = 60;
const LONGEST_BLOCK: usize = 8000;

/// What a list shows of a finding, and what the search looks through.
#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    title: &'a str,
    kind: Kind,
    reason: &'a str,
    tags: Vec<String>,
    keywords: String,
}

pub(super) fn html(overview: &Overview, summary: &Summary<'_>) -> io::Result<String> {
    let entries = overview.entries().zip(summary.members()).collect_vec();
    let batches: Vec<String> = entries
        .par_chunks(BATCH)
        .map(details)
        .collect::<io::Result<_>>()?;
    let families = summary
        .families
        .iter()
        .map(|family| (family.title, family.target, family.members.len()));
    let data = json!({
        "families": families.collect_vec(),
        "findings": entries.iter().map(|(entry, member)| Row::of(entry, member)).collect_vec(),
        "batch": BATCH,
        "batches": batches,
        "learned": pack(&Target::ALL.iter().filter_map(|&target| learned(overview, target)).collect_vec())?,
    });
    let page = json!({
        "counts": summary.counts,
        "run": summary.latest_run,
        "damaged": summary.damaged.iter().map(|message| redact(message)).collect_vec(),
        "targets": Target::ALL,
        "nights": nights(overview, MOST_NIGHTS),
        "data": data,
    });
    render("index.html", page)
}

impl<'a> Row<'a> {
    fn of(entry: &Entry, member: &Member<'a>) -> Self {
        let tags = [
            member.regression.then(|| "regression".to_owned()),
            member.news.then(|| member.status.to_string()),
            (member.status == Status::Fixed).then(|| {
                if member.newly_fixed {
                    "newly fixed"
                } else {
                    "fixed"
                }
                .to_owned()
            }),
            (member.state == State::Known).then(|| "known".to_owned()),
            (member.state == State::Misuse).then(|| "misuse".to_owned()),
            (member.state == State::Open).then(|| "open".to_owned()),
            member.language.map(|language| language.to_string()),
        ];
        let constructs = entry
            .finding
            .constructs
            .iter()
            .filter(|construct| !construct.is_plumbing());
        let args = entry
            .finding
            .args
            .iter()
            .filter(|arg| !arg.starts_with("-mtriple"));
        Self {
            id: member.id,
            title: member.title,
            kind: member.kind,
            reason: member.reason,
            tags: tags.into_iter().flatten().collect(),
            keywords: redact(&format!("{} {}", constructs.format(" "), args.format(" "))),
        }
    }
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
