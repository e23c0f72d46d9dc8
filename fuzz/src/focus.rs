//! What the words of `--focus` ask for.

use warpsmith_generator::Config;
use warpsmith_ir::Target;

const TILED: &str = "tiled";
const OPTIMISER: &str = "opt";

/// The kind of program that a source makes, by which a run can be aimed at it or away from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Programs made of the generators' own operations.
    Operations,
    /// The same operations in kernels whose threads work together.
    Blocks,
    Tiled,
    Intrinsics,
    Libraries,
    Corpus,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Focus {
    /// The words for types and shapes.
    pub(crate) types: Vec<String>,
    /// The words for the generator's own operations and families.
    operations: Vec<String>,
    /// The words to look for in the names of a toolchain's target intrinsics.
    pub(crate) intrinsics: Vec<String>,
    is_on_tiled: bool,
    pub(crate) is_on_optimiser: bool,
}

impl Focus {
    pub(crate) fn new(words: &[String]) -> Self {
        let mut focus = Self::default();
        for word in words {
            match word.as_str() {
                TILED => focus.is_on_tiled = true,
                OPTIMISER => focus.is_on_optimiser = true,
                _ if Config::names_type(word) => focus.types.push(word.clone()),
                _ => {
                    if check_known(word).is_ok() {
                        focus.operations.push(word.clone());
                    }
                    if Config::may_name_intrinsic(word) {
                        focus.intrinsics.push(word.clone());
                    }
                }
            }
        }
        focus
    }

    /// The words that the generators understand.
    pub(crate) fn generators_words(&self) -> Vec<String> {
        [&self.types[..], &self.operations].concat()
    }

    /// Whether it asks for no particular programs.
    pub(crate) fn is_open(&self) -> bool {
        !self.is_on_tiled && self.intrinsics.is_empty() && self.generators_words().is_empty()
    }

    pub(crate) fn wants(&self, kind: Kind) -> bool {
        let is_elsewhere = self.is_on_tiled || !self.intrinsics.is_empty();
        match kind {
            Kind::Operations | Kind::Blocks => !self.operations.is_empty() || !is_elsewhere,
            Kind::Tiled => self.is_on_tiled || self.is_open(),
            Kind::Intrinsics => !self.intrinsics.is_empty() || self.is_open(),
            Kind::Libraries => self.is_open(),
            Kind::Corpus => true,
        }
    }

    pub(crate) fn wants_intrinsic(&self, name: &str) -> bool {
        self.is_open() || self.intrinsics.iter().any(|word| is_part_of(word, name))
    }
}

pub(crate) fn is_part_of(word: &str, intrinsic: &str) -> bool {
    !word.is_empty() && intrinsic.contains(word)
}

/// An error unless the generator has something of this name, for some target and version.
pub(crate) fn check_known(word: &str) -> Result<(), warpsmith_generator::UnknownFocus> {
    let everything = Config::new(Target::Nvptx, u32::MAX);
    everything.focus(&[word.to_owned()]).map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kinds(words: &[&str]) -> Vec<Kind> {
        use Kind::*;
        let focus = Focus::new(
            &words
                .iter()
                .map(|&word| word.to_owned())
                .collect::<Vec<_>>(),
        );
        let all = [Operations, Tiled, Intrinsics, Libraries];
        all.into_iter().filter(|&kind| focus.wants(kind)).collect()
    }

    #[test]
    fn a_word_brings_in_intrinsics_only_if_it_names_nothing_that_every_target_has() {
        assert_eq!(kinds(&[]).len(), 4);
        assert_eq!(kinds(&["add", "f16"]), [Kind::Operations]);
        assert_eq!(kinds(&["mfma", "f16"]), [Kind::Intrinsics]);
        assert_eq!(kinds(&["readlane"]), [Kind::Operations, Kind::Intrinsics]);
        assert_eq!(kinds(&["tiled", "bf16"]), [Kind::Tiled]);
    }
}
