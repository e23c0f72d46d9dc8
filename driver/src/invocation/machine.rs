//! What code is generated for: a triple, a CPU and features.

use std::fmt;

use itertools::Itertools;
use warpsmith_ir::{Module, Target};

use crate::backend;

/// Whether a word can only be a name. Others never reach a command line as a part of a machine.
pub(super) fn is_plain(word: &str) -> bool {
    !word.is_empty()
        && word
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_-+.:".contains(c))
}

/// A target triple, as it was spelled.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Triple(String);

impl Triple {
    /// `None` for a text that no triple could be.
    pub fn new(text: &str) -> Option<Self> {
        (is_plain(text) && !text.starts_with('-')).then(|| Self(text.to_owned()))
    }

    /// The most common triple of a target.
    pub fn of(target: Target) -> Self {
        Self(target.triple().to_owned())
    }

    /// The GPU back end that it selects.
    pub fn target(&self) -> Option<Target> {
        Target::of_triple(&self.0)
    }

    /// Its first part, such as `nvptx64`.
    pub fn architecture(&self) -> &str {
        self.0.split('-').next().unwrap_or_default()
    }

    /// The same vendor, system and environment on another architecture.
    pub(super) fn with_architecture(&self, architecture: &str) -> Self {
        Self(self.0.replacen(self.architecture(), architecture, 1))
    }

    /// Whether it is SPIR, which only Khronos's translator compiles.
    pub fn is_spir(&self) -> bool {
        matches!(self.architecture(), "spir" | "spir64")
    }

    /// The Vulkan environment that it names, such as `vulkan1.3`.
    pub fn vulkan(&self) -> Option<&str> {
        self.0.split('-').find(|part| part.starts_with("vulkan"))
    }

    /// From LLVM 23 on a triple can name an AMD CPU: `amdgpu10.30` is gfx1030, `amdgpu10.3` gfx10-3-generic.
    fn cpu(&self) -> Option<String> {
        let version = self
            .architecture()
            .strip_prefix("amdgpu")
            .filter(|version| !version.is_empty())?;
        Some(match version.split_once('.') {
            None => format!("gfx{version}-generic"),
            Some((major, minor)) if minor.len() == 1 => format!("gfx{major}-{minor}-generic"),
            Some((major, minor)) => format!("gfx{major}{minor}"),
        })
    }
}

impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// What code is generated for. A part that is missing is left to the input, or to the tool's default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Machine {
    /// The triple.
    pub triple: Option<Triple>,
    /// The CPU.
    pub cpu: Option<String>,
    /// Each feature with its sign, such as `+ptx70`. The last word on a feature counts.
    pub features: Vec<String>,
}

impl Machine {
    /// The default triple of a target with this CPU, and the features that go with it.
    pub fn new(target: Target, cpu: Option<&str>) -> Self {
        let known = backend(target)
            .cpus
            .iter()
            .find(|known| Some(known.name) == cpu);
        let features = known
            .into_iter()
            .flat_map(|known| known.features.split_terminator(','));
        Self {
            triple: Some(Triple::of(target)),
            cpu: cpu.map(str::to_owned),
            features: features.map(str::to_owned).collect(),
        }
    }

    /// The machine of a target that every supported LLVM knows.
    pub fn default_of(target: Target) -> Self {
        Self::new(target, backend(target).cpus.first().map(|cpu| cpu.name))
    }

    /// As much of a machine as a module names in its triple and its functions' attributes. Of the features it
    /// takes only the PTX version, which llc does not read from the IR.
    pub fn named_by(module: &Module) -> Self {
        let attribute = |key| {
            module
                .string_attribute(key)
                .unwrap_or_default()
                .split(',')
                .filter(|word| is_plain(word))
        };
        let version = attribute("target-features").filter_map(ptx_version).max();
        Self {
            triple: module.triple.as_deref().and_then(Triple::new),
            cpu: attribute("target-cpu").next().map(str::to_owned),
            features: version
                .map(|version| format!("+ptx{version}"))
                .into_iter()
                .collect(),
        }
    }

    /// The machine that the code of a module is really for, since a function's attributes override the command.
    /// `None` if its functions disagree.
    pub fn for_functions_of(&self, module: &Module) -> Option<Self> {
        let of_function = |function| {
            let attribute = |key| module.function_attribute(function, key);
            (attribute("target-cpu"), attribute("target-features"))
        };
        let mut machines = module
            .definitions()
            .map(of_function)
            .map(|(cpu, features)| {
                let own = features
                    .unwrap_or_default()
                    .split(',')
                    .filter(|word| is_plain(word))
                    .map(str::to_owned);
                Self {
                    triple: self.triple.clone(),
                    cpu: cpu
                        .filter(|cpu| is_plain(cpu))
                        .map(str::to_owned)
                        .or_else(|| self.cpu.clone()),
                    features: own.chain(self.features.iter().cloned()).collect(),
                }
            });
        match machines.all_equal_value() {
            Ok(machine) => Some(machine),
            Err(None) => Some(self.clone()),
            Err(Some(_)) => None,
        }
    }

    /// The GPU back end that its triple selects or, without one, that its CPU belongs to.
    pub fn target(&self) -> Option<Target> {
        match (&self.triple, &self.cpu) {
            (Some(triple), _) => triple.target(),
            (None, Some(cpu)) => Target::ALL
                .iter()
                .copied()
                .find(|&target| backend(target).owns_cpu(cpu)),
            (None, None) => None,
        }
    }

    /// Its CPU, whether that is named apart or by the triple.
    pub fn effective_cpu(&self) -> Option<String> {
        self.cpu.clone().or_else(|| self.triple.as_ref()?.cpu())
    }

    /// The same machine in words that LLVM 22 and older know.
    pub fn in_old_spelling(&self) -> Self {
        let respell = |triple: &Triple| {
            if triple.architecture().starts_with("amdgpu") {
                triple.with_architecture("amdgcn")
            } else {
                triple.clone()
            }
        };
        Self {
            triple: self.triple.as_ref().map(respell),
            cpu: self.effective_cpu(),
            features: self.features.clone(),
        }
    }

    /// The same triple and features on another CPU.
    pub fn with_cpu(&self, cpu: &str) -> Self {
        Self {
            cpu: Some(cpu.to_owned()),
            ..self.in_old_spelling()
        }
    }

    /// The PTX version that it asks for, such as 70 for 7.0.
    pub fn ptx_version(&self) -> Option<u32> {
        self.features
            .iter()
            .filter_map(|feature| ptx_version(feature))
            .max()
    }

    /// The same machine with another PTX version, or with the least that its CPU needs.
    pub fn with_ptx_version(&self, version: Option<u32>) -> Self {
        let others = self
            .features
            .iter()
            .filter(|feature| ptx_version(feature).is_none())
            .cloned();
        Self {
            features: others
                .chain(version.map(|version| format!("+ptx{version}")))
                .collect(),
            ..self.clone()
        }
    }

    /// llc's flags for the parts in which this machine differs from `other`.
    pub fn changes_from(&self, other: &Self) -> String {
        let triple = self
            .triple
            .as_ref()
            .filter(|&own| Some(own) != other.triple.as_ref());
        let cpu = self
            .cpu
            .as_ref()
            .filter(|&own| Some(own) != other.cpu.as_ref());
        let has_new_features = self.features != other.features && !self.features.is_empty();
        let flags = [
            triple.map(|triple| format!("-mtriple={triple}")),
            cpu.map(|cpu| format!("-mcpu={cpu}")),
            has_new_features.then(|| format!("-mattr={}", self.features.join(","))),
        ];
        flags.into_iter().flatten().join(" ")
    }
}

fn ptx_version(feature: &str) -> Option<u32> {
    feature.strip_prefix("+ptx")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triple_that_names_its_cpu_is_respelled_for_older_versions() {
        for (architecture, cpu) in [
            ("amdgpu10.30", "gfx1030"),
            ("amdgpu9.0a", "gfx90a"),
            ("amdgpu9.4", "gfx9-4-generic"),
            ("amdgpu11", "gfx11-generic"),
        ] {
            let machine = Machine {
                triple: Triple::new(&format!("{architecture}-amd-amdpal")),
                ..Machine::default()
            };
            assert_eq!(
                machine.in_old_spelling().changes_from(&Machine::default()),
                format!("-mtriple=amdgcn-amd-amdpal -mcpu={cpu}")
            );
        }
    }

    #[test]
    fn functions_that_ask_for_different_machines_have_no_common_one() {
        let machine = Machine::new(Target::Amdgcn, Some("gfx1030"));
        let wave64 = "define void @f() #0 {\nret void\n}\nattributes #0 = { \"target-features\"=\"+wavefrontsize64\" }\n";
        let of = |text: &str| machine.for_functions_of(&Module::parse(text).unwrap());
        assert_eq!(of(wave64).unwrap().features, ["+wavefrontsize64"]);
        assert_eq!(
            of(&format!("{wave64}define void @g() {{\nret void\n}}")),
            None
        );
    }
}
