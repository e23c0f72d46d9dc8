use arbitrary::Unstructured;
use warpsmith_ir::{Construct, Language, Target};

use super::families::FAMILIES;
use super::operation::Recipe;
use super::{Kernel, KernelConfig, Scalar};

const SEEDS: u64 = 200;

fn config(language: Language) -> KernelConfig {
    KernelConfig::new(language, Target::Spirv, 22, Scalar::ALL)
}

fn focused(words: &[&str]) -> Option<KernelConfig> {
    config(Language::OpenCl).focused(&words.iter().map(ToString::to_string).collect::<Vec<_>>())
}

fn from_bytes(
    bytes: &[u8],
    config: &KernelConfig,
    id: u64,
    avoid: &dyn Fn(&Construct) -> bool,
) -> Kernel {
    let mut u = Unstructured::new(bytes);
    let swarm = config.swarm(&mut u).unwrap();
    Kernel::generate(&mut u, &swarm, id, avoid).unwrap()
}

fn seeded(seed: u64, config: &KernelConfig, avoid: &dyn Fn(&Construct) -> bool) -> Kernel {
    let mut bytes = [0; 2048];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    from_bytes(&bytes, config, seed, avoid)
}

#[test]
fn the_same_bytes_give_the_same_text() {
    for &language in Language::ALL {
        let config = config(language);
        let text = |seed| Kernel::unit(&[&seeded(seed, &config, &|_| false)]);
        (0..SEEDS).for_each(|seed| assert_eq!(text(seed), text(seed)));
    }
}

#[test]
fn empty_and_short_data_give_a_kernel_that_stores() {
    for &language in Language::ALL {
        for bytes in [&[][..], &[7], &[255; 3]] {
            let kernel = from_bytes(bytes, &config(language), 0, &|_| false);
            assert!(
                kernel.constructs().iter().any(|c| c.operation == "store"),
                "{}",
                kernel.text
            );
        }
    }
}

#[test]
fn a_compiler_with_no_types_gets_an_empty_kernel() {
    let config = KernelConfig::new(Language::Cuda, Target::Nvptx, 22, &[]);
    assert_eq!(seeded(1, &config, &|_| false).constructs(), []);
}

#[test]
fn avoided_constructs_are_left_out() {
    let avoid = |c: &Construct| c.element.contains("fp128") || c.operation == "llvm.modf";
    let config = config(Language::Cuda);
    for seed in 0..5 * SEEDS {
        let kernel = seeded(seed, &config, &avoid);
        assert!(!kernel.constructs().iter().any(avoid));
        assert!(
            !kernel.text.contains("__float128") && !kernel.text.contains("_modf"),
            "{}",
            kernel.text
        );
    }
}

#[test]
fn every_template_can_be_filled_in() {
    for operation in FAMILIES.iter().flat_map(|family| family.operations) {
        let Recipe::Expression(..) = operation.recipe else {
            continue;
        };
        let configs = Language::ALL
            .iter()
            .filter_map(|l| config(*l).focused(&[operation.name.to_owned()]));
        let mut kernels =
            configs.flat_map(|c| (0..SEEDS).map(move |seed| seeded(seed, &c, &|_| false)));
        let kernel = kernels.find(|k| k.constructs().iter().any(|c| c.operation == operation.name));
        assert!(
            kernel.is_some_and(|kernel| !kernel.text.contains('$')),
            "{}",
            operation.name
        );
    }
}

#[test]
fn focus_keeps_only_what_the_words_name() {
    let config = focused(&["modf", "f32", "nonsense"]).unwrap();
    for seed in 0..SEEDS {
        let kernel = seeded(seed, &config, &|_| false);
        let is_named = |c: &Construct| {
            c.element == "float" && (c.is_plumbing() || c.operation.ends_with("modf"))
        };
        assert!(kernel.constructs().iter().all(is_named), "{}", kernel.text);
    }
    assert!(focused(&["nonsense"]).is_none());
    assert!(focused(&["modf", "i8"]).is_none());
}

#[test]
fn a_line_of_a_unit_leads_back_to_its_kernel() {
    for &language in Language::ALL {
        let kernels: Vec<_> = (0..5)
            .map(|seed| seeded(seed, &config(language), &|_| false))
            .collect();
        let kernels: Vec<_> = kernels.iter().collect();
        let unit = Kernel::unit(&kernels);
        for (line, text) in (1..).zip(unit.lines()) {
            if let Some(id) = (0..kernels.len()).find(|id| text.contains(&format!("k{id}_"))) {
                assert_eq!(Kernel::at_line(&kernels, line), Some(id));
            }
        }
        let last = unit.lines().count();
        assert_eq!(
            [1, last, last + 1].map(|line| Kernel::at_line(&kernels, line)),
            [None, Some(4), None]
        );
    }
}

#[test]
fn a_probe_names_its_type() {
    for &scalar in Scalar::ALL {
        let probe = Kernel::probe(&config(Language::Hip), scalar, 0);
        assert!(
            probe.text.contains(&format!("{scalar} v2 = v0 + v1;")),
            "{}",
            probe.text
        );
    }
}
