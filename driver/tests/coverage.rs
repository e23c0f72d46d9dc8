//! Coverage of a stock llc.

#![cfg(target_arch = "x86_64")]

use warpsmith_driver::{Invocation, Limits, Machine, Options, Runner, Toolchains, Verdict};
use warpsmith_ir::Target;

const EMPTY: &str = "define void @f() {\n  ret void\n}\n";
const DIVISION: &str = "define i128 @f(i128 %x) {\n  %y = sdiv i128 7, %x\n  ret i128 %y\n}\n";
const CRASH: &str = "define fp128 @f(fp128 %x) {\n  ret fp128 %x\n}\n";

fn llc(runner: &Runner) -> Invocation {
    let toolchain = Toolchains::new(runner).resolve("llc-19").unwrap();
    toolchain
        .adopt(&Invocation::llc(Machine::default_of(Target::Nvptx)))
        .unwrap()
}

#[test]
fn more_code_enters_more_functions_and_no_verdict_changes() {
    let runner = Runner::new(Limits::default()).unwrap();
    let llc = llc(&runner);
    runner.record_coverage(vec![llc.program.clone()]).unwrap();
    let entered_after = |text| {
        assert_eq!(
            runner.compile(&llc, text, Options::default()).verdict,
            Verdict::Ok
        );
        runner.coverage().unwrap()[0].total.entered
    };
    let (few, more) = (entered_after(EMPTY), entered_after(DIVISION));
    assert!(1000 < few && few + 100 < more, "{few}, {more}");
    assert!(runner.coverage().unwrap()[0].classes["SelectionDAG"].entered > 20);

    let [recorded, plain] = [Options::default(), Options::PLAIN]
        .map(|options| runner.compile(&llc, CRASH, options).verdict);
    assert!(recorded.signature().is_some());
    assert_eq!(recorded, plain);
    assert_eq!(runner.notes(), [""; 0]);
}
