//! Asks a toolchain which CPUs and features it has for a target.

use itertools::Itertools;
use warpsmith_ir::{Language, Target};

use super::Toolchain;
use crate::{Format, Invocation, Machine, Options, Runner, Tool, backend};

/// The CPUs and features that one toolchain lists for one target.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Catalog {
    /// From the oldest to the newest, without aliases and generic ones.
    pub cpus: Vec<String>,
    /// Without a sign.
    pub features: Vec<String>,
}

/// Orders the CPUs of a target by age: gfx908, gfx90a, gfx1030; sm_90, sm_90a, sm_100.
fn age(cpu: &str) -> (usize, &str) {
    let has_suffix = cpu.starts_with("sm_") && cpu.ends_with(char::is_alphabetic);
    (cpu.len() - usize::from(has_suffix), cpu)
}

impl Catalog {
    fn parse(listing: &str, target: Target) -> Self {
        let names = |part: &str| {
            let entries = part
                .lines()
                .filter(|line| line.starts_with(' ') && line.contains(" - "));
            entries
                .filter_map(|line| line.split_whitespace().next())
                .map(str::to_owned)
                .unique()
                .collect_vec()
        };
        let (cpus, features) = listing.split_once("Available features").unwrap_or_default();
        let mut cpus = names(cpus);
        cpus.retain(|cpu| backend(target).owns_cpu(cpu) && !cpu.contains("generic"));
        cpus.sort_by(|a, b| age(a).cmp(&age(b)));
        Self {
            cpus,
            features: names(features.split("Available CPUs").next().unwrap_or_default()),
        }
    }

    /// The PTX versions, such as 70 for 7.0, from the oldest to the newest.
    pub fn ptx_versions(&self) -> Vec<u32> {
        self.features
            .iter()
            .filter_map(|feature| feature.strip_prefix("ptx")?.parse().ok())
            .sorted()
            .collect()
    }

    /// The other CPUs: first the newer ones and then the older, the nearest of each first.
    pub fn cpus_around(&self, own: &str) -> impl Iterator<Item = &str> {
        let split = self.cpus.partition_point(|cpu| age(cpu) < age(own));
        let (older, newer) = self.cpus.split_at(split);
        newer
            .iter()
            .chain(older.iter().rev())
            .map(String::as_str)
            .filter(move |cpu| *cpu != own)
    }
}

impl Toolchain {
    /// What it lists for `target`. It is empty for a target that it lacks.
    pub fn catalog(&self, runner: &Runner, target: Target) -> Catalog {
        // Every LLVM answers to this feature, also one that takes no flags.
        let machine = Machine {
            features: vec!["+help".to_owned()],
            ..Machine::new(target, None)
        };
        let Ok(llc) = self.adopt(&Invocation::llc(machine)) else {
            return Catalog::default();
        };
        Catalog::parse(&runner.compile(&llc, "", Options::PLAIN).log, target)
    }

    /// The line with which a module gives the data layout of `machine`, if it has a clang to ask.
    pub fn data_layout(&self, runner: &Runner, machine: &Machine) -> Option<String> {
        let clang =
            Invocation::new(Tool::Cc1, Format::Source(Language::C)).with_machine(machine.clone());
        let run = runner.compile(&self.adopt(&clang.emitting_ir()).ok()?, "", Options::PLAIN);
        run.output_text()
            .lines()
            .find(|line| line.starts_with("target datalayout"))
            .map(str::to_owned)
    }
}

#[cfg(test)]
mod tests {
    use warpsmith_ir::Target;

    use crate::{Limits, Runner, Toolchains};

    #[test]
    fn llc_and_triton_list_their_own_cpus_with_the_nearest_first() {
        let runner = Runner::new(Limits::default()).unwrap();
        for name in ["22", "triton-3.1.0"] {
            let catalog = Toolchains::new(&runner)
                .resolve(name)
                .unwrap()
                .catalog(&runner, Target::Nvptx);
            assert_eq!(
                catalog.cpus_around("sm_90").next(),
                Some("sm_90a"),
                "{name}"
            );
            assert!(catalog.ptx_versions().contains(&80), "{name}");
        }
    }
}
