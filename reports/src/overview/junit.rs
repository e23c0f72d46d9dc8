//! `junit.xml`: open findings fail, known ones, refused ones and misuse are skipped, and fixed ones pass.

use std::io;

use serde::Serialize;
use warpsmith_driver::Kind;
use warpsmith_ir::Target;

use super::summary::{Counts, State, Summary};
use crate::templates::render;

#[derive(Serialize)]
struct Suite<'a> {
    counts: &'a Counts,
    cases: Vec<Case<'a>>,
}

#[derive(Serialize)]
struct Case<'a> {
    id: &'a str,
    title: &'a str,
    target: Target,
    kind: Kind,
    state: State,
    reason: &'a str,
    trend: &'a str,
    folder: &'a str,
}

pub(super) fn xml(summary: &Summary<'_>) -> io::Result<String> {
    let cases = summary.members().map(|member| Case {
        id: member.id,
        title: member.title,
        target: member.target,
        kind: member.kind,
        state: member.state,
        reason: member.advice.unwrap_or(member.reason),
        trend: &member.trend.text,
        folder: &member.folder,
    });
    render(
        "junit.xml",
        Suite {
            counts: &summary.counts,
            cases: cases.collect(),
        },
    )
}
