//! `attachment.zip`, since GitHub accepts no `.ll` files.

use std::collections::BTreeMap;
use std::io::{self, Cursor, Write};

use warpsmith_corpus::{Attachment, Finding};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::privacy::{mask, redact};

/// Setting a compressor up costs more than all else that is done for a finding, and saves little on less.
const WORTH_COMPRESSING: usize = 16 << 10;

pub(super) fn zip(finding: &Finding, attachments: &[Attachment]) -> io::Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in contents(finding, attachments) {
        let is_large = bytes.len() >= WORTH_COMPRESSING;
        let settings = SimpleFileOptions::default()
            .last_modified_time(DateTime::default())
            .unix_permissions(if name == "repro.sh" { 0o755 } else { 0o644 })
            .compression_method(if is_large {
                CompressionMethod::Deflated
            } else {
                CompressionMethod::Stored
            });
        archive.start_file(name, settings)?;
        archive.write_all(&bytes)?;
    }
    Ok(archive.finish()?.into_inner())
}

fn contents(finding: &Finding, attachments: &[Attachment]) -> BTreeMap<String, Vec<u8>> {
    let texts = &finding.texts;
    let source = finding.source.as_ref().zip(texts.source.as_ref());
    let original = finding.shared_original();
    let stored = [
        source.map(|(source, text)| (source.file.clone(), mask(text))),
        original.map(|(extension, text)| (format!("original.{extension}"), mask(text))),
        Some((finding.reproducer.clone(), mask(&texts.reproducer))),
        Some(("stderr.txt".to_owned(), redact(&texts.log))),
    ];
    // No name may lead out of the folder that the archive is unpacked in.
    let stored = stored
        .into_iter()
        .flatten()
        .map(|(name, text)| (name.replace(['/', '\\'], "_"), text.into()));
    let made = attachments
        .iter()
        .map(|file| (file.name.to_owned(), file.bytes.clone()));
    stored.chain(made).collect()
}
