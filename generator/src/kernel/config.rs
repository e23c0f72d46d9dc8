//! Which types and operations kernels are made of.

use std::ops::RangeInclusive;

use arbitrary::{Result, Unstructured};
use itertools::Itertools;
use warpsmith_ir::{Language, Target};

use super::builder::{Builder, Palette};
use super::families::FAMILIES;
use super::operation::{Family, Operation, Recipe};
use super::{Scalar, atomics, expression};

const LANES: &[u32] = &[2, 3, 4, 8, 16, 1, 5, 6, 7, 9, 12, 17, 32];

/// How much a swarm keeps. It has integers and floats both, so that every family finds a type.
const SWARM_FAMILIES: RangeInclusive<usize> = 2..=5;
const SWARM_INTEGERS: RangeInclusive<usize> = 1..=3;
const SWARM_FLOATS: RangeInclusive<usize> = 1..=3;
const SWARM_LANES: RangeInclusive<usize> = 1..=4;

/// The operations of one family that are switched on. Never empty.
#[derive(Clone, Debug)]
pub(super) struct Group {
    pub family: &'static Family,
    pub operations: Vec<&'static Operation>,
}

/// What [`Kernel::generate`](super::Kernel::generate) may use.
#[derive(Clone, Debug)]
pub struct KernelConfig {
    pub(super) palette: Palette,
    groups: Vec<Group>,
}

impl KernelConfig {
    /// Everything that this major version of clang has, on the `types` that it was found to accept.
    pub fn new(language: Language, target: Target, clang: u32, types: &[Scalar]) -> Self {
        let families = FAMILIES
            .iter()
            .filter(|family| (family.exists_in)(language, target));
        let groups = families.map(|family| Group {
            family,
            operations: family.operations.iter().collect(),
        });
        let palette = Palette {
            language,
            clang,
            accepted: types.to_vec(),
            scalars: types.to_vec(),
            lanes: LANES.to_vec(),
        };
        let groups = groups.collect();
        let mut config = Self { palette, groups };
        config
            .retain(|_, operation| operation.since <= clang && operation.except != Some(language));
        config
    }

    /// Keeps only the types (`bf16`), families (`atomics`) and operations (`modf`) that `words` name.
    ///
    /// Unknown words are ignored. `None` if no word is known, or if this compiler has nothing that fits.
    pub fn focused(mut self, words: &[String]) -> Option<Self> {
        let language = self.palette.language;
        let is_named_type =
            |scalar: &Scalar| words.iter().any(|word| scalar.answers_to(word, language));
        let is_named = |family: &Family, operation: &Operation| {
            words
                .iter()
                .any(|word| family.words.contains(&word.as_str()) || operation.answers_to(word))
        };
        let names_types = Scalar::ALL.iter().any(is_named_type);
        let names_operations = FAMILIES
            .iter()
            .any(|f| f.operations.iter().any(|o| is_named(f, o)));
        if names_types {
            self.palette.scalars.retain(is_named_type);
        }
        if names_operations {
            self.retain(is_named);
        }
        self.drop_operations_without_types();
        ((names_types || names_operations) && !self.groups.is_empty()).then_some(self)
    }

    /// A small random part of this, so that each kernel dwells on a few types and families.
    pub fn swarm(&self, u: &mut Unstructured) -> Result<Self> {
        let (floats, integers) = self
            .palette
            .scalars
            .iter()
            .partition(|scalar| scalar.is_float());
        let scalars = [
            subset(u, integers, SWARM_INTEGERS)?,
            subset(u, floats, SWARM_FLOATS)?,
        ]
        .concat();
        let mut swarm = self.clone();
        swarm.palette.scalars = scalars;
        swarm.palette.lanes = subset(u, swarm.palette.lanes, SWARM_LANES)?;
        swarm.drop_operations_without_types();
        if swarm.groups.is_empty() {
            return Ok(self.clone());
        }
        Ok(Self {
            groups: subset(u, swarm.groups, SWARM_FAMILIES)?,
            ..swarm
        })
    }

    /// Tries to add one of its operations to a kernel.
    pub(super) fn add_operation(&self, b: &mut Builder) -> Result<()> {
        let in_kernel = b.draft.function.params.is_none();
        let groups = self
            .groups
            .iter()
            .filter(|group| in_kernel || group.family.is_pure);
        let group = b.pick(&groups.collect_vec())?;
        let operation = b.pick(&group.operations)?;
        let subject = b.subject(operation)?;
        match operation.recipe {
            Recipe::Expression(yields, text) => {
                expression::write(b, operation.name, yields, text, &subject)
            }
            Recipe::Atomic(builtin) => atomics::fetch(b, operation.name, builtin, &subject),
            Recipe::Custom(write) => write(b, &subject),
        }
    }

    fn drop_operations_without_types(&mut self) {
        let scalars = self.palette.scalars.clone();
        self.retain(|_, operation| {
            scalars
                .iter()
                .any(|scalar| operation.domain.accepts(*scalar))
        });
    }

    fn retain(&mut self, keep: impl Fn(&Family, &Operation) -> bool) {
        self.groups.retain_mut(|group| {
            group
                .operations
                .retain(|operation| keep(group.family, operation));
            !group.operations.is_empty()
        });
    }
}

fn subset<T>(
    u: &mut Unstructured,
    mut items: Vec<T>,
    size: RangeInclusive<usize>,
) -> Result<Vec<T>> {
    let size = u.int_in_range(size)?.min(items.len());
    (0..size)
        .map(|_| Ok(items.swap_remove(u.choose_index(items.len())?)))
        .collect()
}
