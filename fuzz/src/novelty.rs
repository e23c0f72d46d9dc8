//! Decides which crashes are worth reducing. Nobody should wait for one that is already known.

use rustc_hash::{FxHashMap, FxHashSet};
use warpsmith_corpus::Finding;
use warpsmith_driver::{Kind, Signature};
use warpsmith_ir::{Construct, Shape, Target};

/// After this many findings with one message, each further one has to wait for twice as many crashes.
const VARIANTS_PER_DOUBLING: u32 = 6;

/// What a crash is, going by its log and its program alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Novelty {
    /// Its message has not been seen.
    New,
    /// Its message has, but not with these types or operations.
    Variant,
    /// A finding accounts for it.
    Known,
}

/// A signature without its types, for one target, from IR or from source.
type Message = (Target, bool, Signature);

#[derive(Default)]
struct Record {
    /// Crashes that have been passed over since the last reduction.
    skipped: u32,
    /// Reductions that led to a new finding, and the latest ones in a row that did not.
    fruitful: u32,
    fruitless: u32,
}

#[derive(Default)]
pub(crate) struct Registry {
    messages: FxHashMap<Message, Record>,
    /// The IDs and aliases of the findings that fail, each with whether it counts for source.
    ids: FxHashSet<(bool, String)>,
}

fn message(target: Target, from_source: bool, signature: &Signature) -> Message {
    let pass = if signature.kind.is_mute() {
        signature.pass.clone()
    } else {
        String::new()
    };
    // `unable to translate instruction: llvm.x` is one message, whatever the intrinsic.
    let what = signature
        .what
        .split(": llvm.")
        .next()
        .unwrap_or_default()
        .to_owned();
    (
        target,
        from_source,
        Signature {
            what,
            types: String::new(),
            pass,
            ..signature.clone()
        },
    )
}

impl Registry {
    /// Notes a finding. Returns whether it is news, if only for having source now.
    pub(crate) fn add(&mut self, finding: &Finding) -> bool {
        let mut is_news = false;
        for from_source in [false, true]
            .into_iter()
            .filter(|&from_source| !from_source || finding.source.is_some())
        {
            self.messages
                .entry(message(finding.target, from_source, &finding.signature))
                .or_default();
            is_news |= self.ids.insert((from_source, finding.id.clone()));
            self.ids.extend(
                finding
                    .aliases
                    .iter()
                    .map(|alias| (from_source, alias.clone())),
            );
        }
        is_news
    }

    pub(crate) fn has_source_for(&self, finding: &Finding) -> bool {
        self.ids.contains(&(true, finding.id.clone()))
    }

    pub(crate) fn judge(
        &self,
        target: Target,
        from_source: bool,
        signature: &Signature,
        constructs: &[Construct],
    ) -> Novelty {
        let is_known = |cause: &[Construct]| {
            self.ids
                .contains(&(from_source, Finding::identify(target, signature, cause)))
        };
        // Reduction may end at any of the program's constructs, as it is or with plainer types.
        let could_end_known = |construct: &Construct| {
            let scalar = Construct {
                shape: Shape::Scalar,
                ..construct.clone()
            };
            let plain = Construct {
                element: "i32".into(),
                ..construct.clone()
            };
            let plainest = Construct {
                shape: Shape::Scalar,
                ..plain.clone()
            };
            [construct.clone(), scalar, plain, plainest]
                .into_iter()
                .any(|cause| is_known(&[cause]))
        };
        let is_seen = self
            .messages
            .contains_key(&message(target, from_source, signature));
        let is_accounted_for = if signature.is_specific() {
            is_known(&[])
        } else {
            constructs.iter().any(could_end_known)
        };
        match (is_seen, is_accounted_for) {
            // An ID leaves the top frame out, so a new frame is news even if an ID fits.
            (false, true) if signature.kind != Kind::Signal => Novelty::Known,
            (false, _) => Novelty::New,
            (true, true) => Novelty::Known,
            (true, false) => Novelty::Variant,
        }
    }

    /// Whether it is this message's turn to be reduced. Messages that keep leading to known findings, and
    /// those that already have many, get their turns ever more rarely.
    pub(crate) fn takes_turn(
        &mut self,
        target: Target,
        from_source: bool,
        signature: &Signature,
    ) -> bool {
        let record = self
            .messages
            .entry(message(target, from_source, signature))
            .or_default();
        record.skipped += 1;
        let is_due =
            record.skipped.ilog2() >= record.fruitless + record.fruitful / VARIANTS_PER_DOUBLING;
        if is_due {
            (record.skipped, record.fruitless) = (0, record.fruitless + 1);
        }
        is_due
    }

    /// Notes that this message's turn led to a new finding.
    pub(crate) fn bore_fruit(&mut self, target: Target, from_source: bool, signature: &Signature) {
        let record = self
            .messages
            .entry(message(target, from_source, signature))
            .or_default();
        (record.fruitful, record.fruitless) =
            (record.fruitful + 1, record.fruitless.saturating_sub(2));
    }
}
