//! The `cross_check` fuzz target, on fixed seeds.

#[path = "../fuzz_targets/cross_check/check.rs"]
mod check;
#[path = "../fuzz_targets/cross_check/outline.rs"]
mod outline;

const MODULES: u64 = 3000;

#[test]
fn llvm_reads_generated_modules_as_they_were_meant() {
    for seed in 0..MODULES {
        let mut bytes = [0; 4096];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        check::cross_check(&bytes);
    }
}
