//! Finds the first instruction that goes wrong.
//!
//! Emitted instructions do not say which instruction of the IR they stand for. So each is given, in turn, the values
//! that the reference computed and the emitted code never had. The culprit is the first instruction for which one of
//! those values mends the result.

use itertools::Itertools;
use num_bigint::BigUint;

use super::difference::{Difference, Site};
use super::subject::{Subject, Trial};
use crate::isa::{Definition, Line, Record};
use crate::launch::Content;
use crate::layout::Scalar;
use crate::stop::Stop;
use crate::value::{Element, low_bits, signed, truncate};

/// How many emitted instructions the search may run in all.
const EFFORT: usize = 500_000;

/// The position of an instruction in a trace, with the value that it should have given if that is known.
pub(super) struct Culprit {
    pub(super) line: usize,
    pub(super) right_value: Option<u128>,
}

/// The forms in which registers may hold a value: extended, in parts, or with neighbouring elements packed.
fn register_forms(scalar: Scalar, elements: &[Option<&BigUint>]) -> Vec<u128> {
    let bits = scalar.bits();
    let mut words = Vec::new();
    for element in elements.iter().flatten() {
        let word = low_bits(element);
        words.extend([word, signed(word, bits.min(128)) as u128]);
        words.extend(
            (32..bits)
                .step_by(32)
                .map(|shift| low_bits(&(*element >> shift))),
        );
    }
    for count in [2, 4].into_iter().filter(|count| count * bits <= 64) {
        let pack = |group: &[Option<&BigUint>]| {
            group
                .iter()
                .rev()
                .try_fold(0, |high, low| Some(high << bits | low_bits((*low)?)))
        };
        words.extend(elements.chunks(count as usize).filter_map(pack));
    }
    words
}

/// Every value that the reference was given or has computed.
fn reference_words(trial: &Trial) -> Vec<u128> {
    let launch = &trial.expected.launch;
    let given = launch.arguments.iter().filter_map(|inputs| {
        let elements = inputs.iter().map(|input| match &input.content {
            Content::Bits(bits) => Some(bits),
            Content::Address { .. } => None,
        });
        Some(register_forms(
            inputs.first()?.scalar,
            &elements.collect_vec(),
        ))
    });
    let computed = trial.expected.computed.iter().map(|(scalar, elements)| {
        register_forms(*scalar, &elements.iter().map(Element::bits).collect_vec())
    });
    given.chain(computed).flatten().unique().collect()
}

/// `trial` has a trace, and the values that the reference computed.
pub(super) fn find(
    subject: &Subject<'_, '_>,
    trial: &Trial,
    difference: &Difference,
) -> Option<Culprit> {
    let trace = trial.record.trace.as_deref()?;
    let at = |line| Culprit {
        line,
        right_value: None,
    };
    match trial.observed {
        Err(Stop::OutOfSteps) => None,
        Err(_) => trace.len().checked_sub(1).map(at),
        Ok(_) => repair(subject, trial, trace, difference.site)
            .or_else(|| last_writer(trace, difference).map(at)),
    }
}

/// The store that wrote the wrong byte or, for a wrong result, the last instruction. `None` if a store is missing.
fn last_writer(trace: &[Line], difference: &Difference) -> Option<usize> {
    let Some(address) = difference.address else {
        return trace.len().checked_sub(1);
    };
    let has_written = |line: &Line| {
        line.stored
            .as_ref()
            .is_some_and(|stored| stored.contains(&address))
    };
    trace.iter().rposition(has_written)
}

fn repair(subject: &Subject<'_, '_>, trial: &Trial, trace: &[Line], site: Site) -> Option<Culprit> {
    let wanted = reference_words(trial);
    let is_mended = |repair: &Definition| {
        let again = subject.run(
            trial.recipe.clone(),
            trial.expected.clone(),
            Record::repairing(*repair),
        );
        again.is_ok_and(|again| {
            subject
                .difference(&again)
                .is_none_or(|next| next.site > site)
        })
    };
    let (mut seen, mut runs) = (Vec::new(), EFFORT / (trace.len() + 100));
    for (line, definitions) in trace.iter().map(|line| &line.definitions).enumerate() {
        for &own in definitions {
            let forms = wanted.iter().map(|word| truncate(*word, own.bits));
            let candidates = if own.bits == 1 {
                // A predicate has so few values that its being among the reference's says nothing.
                let never_computed = |word: &u128| {
                    let mut conditions = trial
                        .expected
                        .computed
                        .iter()
                        .filter(|(scalar, _)| scalar.bits() == 1);
                    !conditions.any(|(_, elements)| elements.contains(&Element::exact(*word)))
                };
                Some(own.word)
                    .into_iter()
                    .filter(never_computed)
                    .map(|word| word ^ 1)
                    .collect()
            } else if !seen.contains(&own.word) && forms.clone().contains(&own.word) {
                // It brings in a value that the reference has too.
                Vec::new()
            } else {
                forms
                    .filter(|word| *word != own.word && !seen.contains(word))
                    .unique()
                    .collect_vec()
            };
            seen.push(own.word);
            for word in candidates {
                runs = runs.checked_sub(1)?;
                if is_mended(&Definition { word, ..own }) {
                    return Some(Culprit {
                        line,
                        right_value: Some(word),
                    });
                }
            }
        }
    }
    None
}
