//! Which pairs of choices have been compiled together on one target.
//!
//! Most crashes need two things at once, such as an operation and an address space. A campaign records the pairs
//! that it compiles, and prefers programs with others.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use warpsmith_ir::Name;

/// Something about a program or its command that is chosen independently of the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dimension {
    /// An opcode or an intrinsic. It comes first, because it has far more choices than the others.
    Operation,
    /// The class of a type's elements.
    Element,
    /// Whether that type is a scalar, a vector or an aggregate.
    Shape,
    /// The address space of a pointer.
    AddressSpace,
    /// Where an operand comes from.
    Position,
    /// An attribute of the function or of an operand, a flag or a kind of metadata.
    Attribute,
    /// The function's calling convention.
    Convention,
    /// Whether the instruction is in a branch or a loop.
    ControlFlow,
    /// The optimisation level.
    Level,
    /// The instruction selector, or another flag of the command.
    Flag,
    /// The CPU.
    Cpu,
    /// llc, opt, or clang on one language.
    Tool,
}

/// A dimension and its value.
pub type Choice = (Dimension, Name);

/// What one choice has been compiled with.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Row {
    /// The choice's bit in other rows. Operations are in no other row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bit: Option<u16>,
    /// A bit for each choice in a later dimension.
    with: Vec<u64>,
}

/// A bit's word, and its mask there.
fn locate(bit: u16) -> (usize, u64) {
    (usize::from(bit / 64), 1 << (bit % 64))
}

impl Row {
    fn has(&self, other: &Self) -> bool {
        let is_set = |(word, mask)| self.with.get(word).is_some_and(|bits| bits & mask != 0);
        other.bit.map(locate).is_some_and(is_set)
    }

    fn set(&mut self, bit: u16) {
        let (word, mask) = locate(bit);
        self.with.resize(self.with.len().max(word + 1), 0);
        self.with[word] |= mask;
    }
}

/// The pairs of choices in different dimensions that have been compiled together.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pairs(BTreeMap<Dimension, BTreeMap<Name, Row>>);

impl Pairs {
    /// How many pairs among these choices have not been compiled.
    pub fn missing(&self, choices: &[Choice]) -> usize {
        let rows = choices
            .iter()
            .map(|(dimension, value)| {
                (
                    dimension,
                    self.0.get(dimension).and_then(|rows| rows.get(value)),
                )
            })
            .collect_vec();
        let pairs = rows.iter().cartesian_product(&rows);
        pairs
            .filter(|((first, _), (second, _))| first < second)
            .filter(|((_, first), (_, second))| !first.zip(*second).is_some_and(|(a, b)| a.has(b)))
            .count()
    }

    /// Notes that these choices have been compiled together.
    pub fn insert(&mut self, choices: &[Choice]) {
        let bits = choices
            .iter()
            .map(|choice| (choice.0, self.row(choice).bit));
        let bits = bits.collect_vec();
        for choice in choices {
            let row = self.row(choice);
            let later = bits.iter().filter(|(dimension, _)| *dimension > choice.0);
            later
                .filter_map(|(_, bit)| *bit)
                .for_each(|bit| row.set(bit));
        }
    }

    /// Adds the pairs of another record, whose bits may be in another order.
    pub fn merge(&mut self, other: &Self) {
        let partners = other.rows().filter(|(_, row)| row.bit.is_some());
        let partners = partners.collect_vec();
        for (choice, row) in other.rows() {
            for (partner, _) in partners.iter().filter(|(_, partner)| row.has(partner)) {
                self.insert(&[choice.clone(), partner.clone()]);
            }
        }
    }

    /// How many pairs have been compiled.
    pub fn covered(&self) -> u64 {
        let words = self.rows().flat_map(|(_, row)| &row.with);
        words.map(|word| u64::from(word.count_ones())).sum()
    }

    /// How many pairs the choices met so far make. Some of them cannot exist, such as `fadd` on `i32`.
    pub fn total(&self) -> u64 {
        let sizes = self.0.values().map(|rows| rows.len() as u64);
        sizes.tuple_combinations().map(|(a, b)| a * b).sum()
    }

    fn rows(&self) -> impl Iterator<Item = (Choice, &Row)> {
        self.0.iter().flat_map(|(&dimension, rows)| {
            (rows.iter()).map(move |(value, row)| ((dimension, value.clone()), row))
        })
    }

    fn row(&mut self, (dimension, value): &Choice) -> &mut Row {
        let with_bits = self.0.range(Dimension::Element..);
        let taken: usize = with_bits.map(|(_, rows)| rows.len()).sum();
        let row = self.0.entry(*dimension).or_default().entry(value.clone());
        row.or_insert_with(|| Row {
            bit: match dimension {
                Dimension::Operation => None,
                _ => taken.try_into().ok(),
            },
            with: Vec::new(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choices(operation: &str, element: &str, cpu: &str) -> [Choice; 3] {
        [
            (Dimension::Cpu, cpu.into()),
            (Dimension::Operation, operation.into()),
            (Dimension::Element, element.into()),
        ]
    }

    #[test]
    fn a_pair_is_missing_until_its_choices_have_been_compiled_together() {
        let mut pairs = Pairs::default();
        pairs.insert(&choices("fadd", "half", "sm_80"));
        pairs.insert(&choices("fmul", "float", "sm_80"));
        assert_eq!(pairs.missing(&choices("fadd", "half", "sm_80")), 0);
        assert_eq!(pairs.missing(&choices("fadd", "float", "sm_80")), 1);
        assert_eq!(pairs.missing(&choices("fadd", "half", "sm_90")), 2);
        assert_eq!((pairs.covered(), pairs.total()), (6, 8));
    }

    #[test]
    fn records_that_met_their_choices_in_another_order_merge() {
        let (mut first, mut second) = (Pairs::default(), Pairs::default());
        first.insert(&choices("fadd", "half", "sm_80"));
        second.insert(&choices("fadd", "float", "sm_90"));
        let stored = serde_json::to_string(&second).unwrap();
        first.merge(&serde_json::from_str(&stored).unwrap());
        assert_eq!(first.missing(&choices("fadd", "float", "sm_90")), 0);
        assert_eq!(first.missing(&choices("fadd", "half", "sm_90")), 1);
        assert_eq!(first.covered(), 6);
    }
}
