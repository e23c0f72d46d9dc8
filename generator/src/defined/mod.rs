//! Generates functions that are defined on most inputs, so that their results can be checked.
//!
//! A function grows from its result backwards: an [idiom](idioms) makes a value of the wanted type, and each of its
//! operands is made in the same way. So nothing in it is dead.

mod builder;
mod constants;
mod idioms;
mod mutation;
mod template;
mod types;

use std::ops::RangeInclusive;

use arbitrary::Unstructured;
use warpsmith_ir::{Construct, Float, Module, Target, Type};

use self::builder::Builder;
use self::template::Idiom;
use self::types::Palette;
use crate::module::dice::{Dice, Percent};
use crate::module::selection::element;

/// The most idioms in a function. Most wrong code needs one or two, and more of them make poison likelier.
const MOST_IDIOMS: [u32; 8] = [1, 1, 2, 2, 3, 3, 4, 8];
/// What one swarm config keeps.
const SWARM_FAMILIES: RangeInclusive<u32> = 2..=6;
const SWARM_ELEMENTS: RangeInclusive<u32> = 2..=5;
const SWARM_LANES: RangeInclusive<u32> = 1..=3;

/// A function may have types that GPU code seldom has. Their faults are easy to find, and matter less.
const RARE_TYPES: Percent = 25;

/// Integer widths and vector lengths, each as often as it should be drawn. No lanes stands for a scalar.
const WIDTHS: &[u32] = &[32, 32, 32, 32, 16, 16, 16, 64, 64, 64, 8, 8, 8, 1, 1];
const ODD_WIDTHS: &[u32] = &[24, 24, 4, 48, 7, 2, 33];
const WIDE_WIDTHS: &[u32] = &[128, 128, 128, 65, 96];
const LANES: &[u32] = &[0, 0, 0, 0, 0, 0, 0, 2, 2, 2, 4, 4, 3, 8];
const ODD_LANES: &[u32] = &[1, 5, 16];
/// How many of a palette's elements are floats.
const FLOATS: usize = 9;

/// What to generate for a search for wrong code, and for whom.
#[derive(Clone, Debug)]
pub struct DefinedConfig {
    target: Target,
    version: u32,
    families: Vec<Vec<&'static Idiom>>,
    /// What the threads of a block do together. There are none for plain functions.
    block_idioms: Vec<&'static Idiom>,
    ordinary: Palette,
    /// The same with the rare types too.
    all: Palette,
}

impl DefinedConfig {
    /// Every idiom that LLVM `version` has, on the types that `target` takes.
    pub fn new(target: Target, version: u32) -> Self {
        // SPIR-V has none of these without extensions.
        let (wide, odd_lanes, more_floats) = match target {
            Target::Spirv => (&[][..], &[][..], &[][..]),
            _ if version < 19 => (WIDE_WIDTHS, ODD_LANES, &[][..]),
            _ => (WIDE_WIDTHS, ODD_LANES, &[Float::Bfloat][..]),
        };
        let palette = |widths: &[&[u32]], lanes: &[&[u32]]| {
            let formats = [Float::Float, Float::Half, Float::Double];
            let floats = formats.iter().chain(more_floats).copied().cycle();
            let integers = widths.concat().into_iter().map(Type::Int);
            let elements = integers.chain(floats.take(FLOATS).map(Type::Float));
            Palette::new(elements.collect(), lanes.concat())
        };
        let available = |family: &&'static [Idiom]| Idiom::available(family, target, version);
        Self {
            target,
            version,
            families: idioms::FAMILIES
                .iter()
                .map(available)
                .filter(|family| !family.is_empty())
                .collect(),
            block_idioms: Vec::new(),
            ordinary: palette(&[WIDTHS], &[LANES]),
            all: palette(&[WIDTHS, ODD_WIDTHS, wide], &[LANES, odd_lanes]),
        }
    }

    /// The same for kernels whose threads work together. They take far longer to run than plain functions.
    #[must_use]
    pub fn in_blocks(self) -> Self {
        Self {
            block_idioms: Idiom::available(idioms::BLOCKS, self.target, self.version),
            ..self
        }
    }

    /// Keeps only the operations and types that `words` name, as [`Config::focus`](crate::Config::focus) reads them.
    /// `None` if they name operations and no idiom has one of them.
    pub fn focus(mut self, words: &[String]) -> Option<Self> {
        let (types, names): (Vec<_>, Vec<_>) =
            words.iter().partition(|word| element(word).is_some());
        let elements: Vec<Type> = types.into_iter().filter_map(|word| element(word)).collect();
        if !elements.is_empty() {
            self.all.elements = elements
                .into_iter()
                .filter(|ty| ty.bits().is_some() && *ty != Type::Float(Float::Fp128))
                .collect();
            self.ordinary.elements.clone_from(&self.all.elements);
        }
        let (shapes, names): (Vec<_>, Vec<_>) =
            names.into_iter().partition(|word| *word == "vectors");
        if !shapes.is_empty() {
            for palette in [&mut self.ordinary, &mut self.all] {
                palette.lanes.retain(|&lanes| lanes > 0);
            }
        }
        if !names.is_empty() {
            for family in &mut self.families {
                family.retain(|idiom| names.iter().any(|word| idiom.mentions(word)));
            }
            self.families.retain(|family| !family.is_empty());
        }
        (!self.families.is_empty() && !self.all.elements.is_empty()).then_some(self)
    }

    /// A module with one function or kernel to test, and whatever that needs.
    ///
    /// Each draws on a small random part of the idioms and types, so that they meet in more ways. Every name that the
    /// module defines holds `{id}_`, so modules with different ids can be linked. What `avoid` holds for is left out.
    pub fn generate(
        &self,
        bytes: &mut Unstructured<'_>,
        id: u64,
        avoid: &dyn Fn(&Construct) -> bool,
    ) -> Module {
        let mut dice = Dice(bytes);
        let families: Vec<&[&Idiom]> = self.families.iter().map(Vec::as_slice).collect();
        let idioms = dice.some_of(&families, &SWARM_FAMILIES).concat();
        let whole = if dice.chance(RARE_TYPES) {
            &self.all
        } else {
            &self.ordinary
        };
        let palette = Palette {
            elements: dice.some_of(&whole.elements, &SWARM_ELEMENTS),
            lanes: dice.some_of(&whole.lanes, &SWARM_LANES),
            ..whole.clone()
        };
        let fuel = dice.one_of(&MOST_IDIOMS);
        let builder = Builder::new(
            dice,
            self.target,
            self.version,
            &idioms,
            &palette,
            id,
            avoid,
        );
        let mut module = if self.block_idioms.is_empty() {
            builder.function(fuel)
        } else {
            builder.block_kernel(&self.block_idioms, fuel)
        };
        module.adapt_to(self.version);
        module
    }
}
