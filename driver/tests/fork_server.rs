//! A fork server gives the verdicts that plain runs give.

use warpsmith_driver::{Limits, Options, Runner, Tool, Toolchains, Verdict};
use warpsmith_ir::{Language, Target};

#[test]
fn served_and_plain_runs_agree_on_passes_crashes_bad_input_and_bad_flags() {
    let runner = Runner::new(Limits::default()).unwrap();
    let llvm = Toolchains::new(&runner).resolve("llc-19").unwrap();
    let inputs = [
        "define void @f() { ret void }",
        "define fp128 @f(fp128 %x) { ret fp128 %x }",
        "define void @f() { ret i32 0 }",
    ];
    // The first runs of a command fork at `main`, and the later ones where the input is opened.
    for flag in ["-mcpu=sm_80", "-mcpu=sm_999", "-no-such-flag"] {
        let llc = llvm
            .invocation(Tool::Llc, &["-mtriple=nvptx64", flag].map(str::to_owned))
            .unwrap();
        for input in inputs.iter().cycle().take(5 * inputs.len()) {
            let [served, plain] =
                [Options::default(), Options::PLAIN].map(|how| runner.compile(&llc, input, how));
            assert_eq!(served.verdict, plain.verdict, "{flag}: {input}");
        }
    }
    assert_eq!(runner.notes(), [""; 0]);
}

#[test]
fn openmp_runs_plainly_and_costs_other_languages_no_fork_server() {
    let runner = Runner::new(Limits::default()).unwrap();
    let clang = Toolchains::new(&runner).resolve("22").unwrap();
    let openmp = clang.compiler_for(Language::OpenMp, Target::Nvptx).unwrap();
    let run = runner.compile(&openmp, "void f(void) {}\n", Options::default());
    assert_eq!(run.verdict, Verdict::Ok);
    assert_eq!(runner.notes(), [""; 0]);
}
