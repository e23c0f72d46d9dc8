//! How the generations differ, beyond their mnemonics.

use crate::stop::{NotModelled, not_modelled};

/// One GPU.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpu {
    /// 9 for gfx90a, 11 for gfx1100.
    pub(crate) generation: u32,
    /// Whether `v0` holds all three coordinates of a work-item.
    pub(super) packs_thread_ids: bool,
    /// Whether the hardware sets up scratch memory, so that no buffer descriptor is passed around.
    pub(super) has_architected_scratch: bool,
}

impl Cpu {
    /// The GPU in a target such as `amdgcn-amd-amdhsa--gfx90a:xnack+`.
    pub(crate) fn of_target(target: &str) -> Result<Self, NotModelled> {
        let name = target
            .split_once("gfx")
            .and_then(|(_, rest)| rest.split([':', '"']).next())
            .unwrap_or_default();
        let (generation, model) = match name.strip_suffix("-generic") {
            Some(family) => family.split_once('-').unwrap_or((family, "0")),
            None => name.split_at(name.len().saturating_sub(2)),
        };
        let is_cdna3 = generation == "9" && model.starts_with(['4', '5']);
        match generation.parse() {
            Ok(generation @ 9..=12) if generation < 12 || model.starts_with('0') => Ok(Self {
                generation,
                packs_thread_ids: generation >= 11 || is_cdna3 || name == "90a",
                has_architected_scratch: generation >= 11 || is_cdna3,
            }),
            _ if name.is_empty() => not_modelled("AMDGCN code for no particular GPU"),
            _ => not_modelled(format!("gfx{name}")),
        }
    }
}

/// The target features that change how a function is called. The code itself need not show them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Features {
    /// The size of a wave, if a feature chooses the size.
    pub(crate) wave: Option<u32>,
    pub(super) has_flat_scratch: bool,
}

impl Features {
    pub(crate) const NONE: Self = Self {
        wave: None,
        has_flat_scratch: false,
    };

    /// These features, and those of a list such as `+wavefrontsize64,+cumode`. An earlier choice stands.
    pub(crate) fn and(self, list: &str) -> Self {
        let size = list.rsplit_once("+wavefrontsize");
        let wave = size.and_then(|(_, size)| size.get(..2)?.parse().ok());
        Self {
            wave: self.wave.or(wave),
            has_flat_scratch: self.has_flat_scratch || list.contains("+enable-flat-scratch"),
        }
    }
}
