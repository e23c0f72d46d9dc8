//! Seeded property tests: whatever a pass is told to take, the module stays valid for LLVM.

use arbitrary::Unstructured;
use warpsmith_driver::{Limits, Options, Runner, Tool, Toolchains, Verdict};
use warpsmith_generator::Config;
use warpsmith_ir::Target;

use super::super::tidy;
use super::*;

const MODULES: u64 = 40;

fn seeds() -> Vec<Module> {
    let generated = (0..MODULES).map(|seed| {
        let mut bytes = vec![0; 2048];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let mut bytes = Unstructured::new(&bytes);
        let mut module = Config::new(Target::Nvptx, 22).generate(&mut bytes, seed, &|_| false);
        // Some passes only have work once a branch has been folded.
        branches::take_first(&mut module, &mut Chooser::new(0..seed as usize % 2));
        module
    });
    let mut written = Module::parse(include_str!("../../../../ir/tests/tour.ll")).unwrap();
    written.name_numbered_locals();
    generated.chain(std::iter::repeat_n(written, 8)).collect()
}

fn candidates(pass: &Pass, module: &Module, random: &mut fastrand::Rng) -> Vec<Module> {
    match pass {
        Pass::Choice(alternatives) | Pass::Retyping(alternatives) => {
            random.choose_multiple(alternatives(module), 3)
        }
        Pass::Delta(edit) => {
            let start = random.usize(0..6);
            let edited = |range| {
                let (mut module, mut chooser) = (module.clone(), Chooser::new(range));
                edit(&mut module, &mut chooser);
                chooser.took_any().then_some(module)
            };
            [0..usize::MAX, start..start + random.usize(1..4)]
                .into_iter()
                .filter_map(edited)
                .collect()
        }
    }
}

#[test]
fn every_pass_keeps_modules_valid() {
    let runner = Runner::new(Limits::default()).unwrap();
    let args = vec!["-passes=verify".to_owned(), "-disable-output".to_owned()];
    let opt = Toolchains::new(&runner)
        .resolve("llc-22")
        .unwrap()
        .invocation(Tool::Opt, &args)
        .unwrap();
    let (seeds, mut random) = (seeds(), fastrand::Rng::with_seed(1));
    for (number, pass) in SHRINKING
        .iter()
        .chain(SIMPLIFYING)
        .chain(COSMETIC)
        .enumerate()
    {
        let mut tried = 0;
        for seed in &seeds {
            for candidate in candidates(pass, seed, &mut random) {
                let text = tidy::finish(candidate, random.bool(), random.bool()).to_string();
                let run = runner.compile(&opt, &text, Options::default());
                assert_eq!(
                    run.verdict,
                    Verdict::Ok,
                    "pass {number}: {}\n{text}\nfrom\n{seed}",
                    run.log
                );
                tried += 1;
            }
        }
        assert!(tried > 0, "pass {number} found nothing to do");
    }
}
