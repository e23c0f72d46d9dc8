//! Parsing and printing changes nothing that LLVM can see.

use warpsmith_driver::{Limits, Options, Runner, Tool, Toolchains, Verdict};
use warpsmith_ir::{MAX_NESTING, Module, ParseError};

/// The module as LLVM `version` prints it.
fn canonical(version: u32, text: &str) -> String {
    let runner = Runner::new(Limits::default()).unwrap();
    let toolchain = Toolchains::new(&runner)
        .resolve(&format!("llc-{version}"))
        .unwrap();
    let run = runner.compile(
        &toolchain.invocation(Tool::Opt, &["-S".to_owned()]).unwrap(),
        text,
        Options::PLAIN,
    );
    assert_eq!(run.verdict, Verdict::Ok, "{text}\n{}", run.log);
    run.output_text()
        .lines()
        .filter(|line| !line.contains("input.ll"))
        .collect::<Vec<_>>()
        .join("\n")
}

fn assert_round_trip(version: u32, text: &str) {
    let mut module = Module::parse(text).unwrap();
    assert_eq!(
        canonical(version, &module.to_string()),
        canonical(version, text)
    );
    // Renaming has to reach every mention, also in text that the model does not understand.
    module.name_numbered_locals();
    module.prune();
    canonical(version, &module.to_string());
}

#[test]
fn front_end_syntax_survives() {
    assert_round_trip(22, include_str!("tour.ll"));
}

#[test]
fn typed_pointers_and_implicit_numbers_survive() {
    assert_round_trip(
        14,
        "%t = type { i32, [2 x float addrspace(1)*] }
         @hook = global void (i32)* null
         define float @f(%t addrspace(3)*, i1) { br i1 %1, label %3, label %6
           getelementptr %t, %t addrspace(3)* %0, i32 0, i32 1, i32 1
           %5 = load float addrspace(1)*, float addrspace(1)* addrspace(3)* %4
           br label %6
           ret float 1.0e+00 }",
    );
}

#[test]
fn result_types_are_worked_out() {
    let module = Module::parse(
        "define void @f(%pair %p, <2 x half> %v, i32 addrspace(1)* %q) {
           %a = extractvalue %pair %p, 1, 0
           %b = fcmp nnan olt <2 x half> %v, %v
           %c = cmpxchg weak i32 addrspace(1)* %q, i32 0, i32 1 syncscope(\"agent\") seq_cst monotonic
           %d = shufflevector <2 x half> %v, <2 x half> poison, <3 x i32> zeroinitializer
           %e = alloca i8, align 4, addrspace(5)
           ret void
         }
         %pair = type { i8, [2 x fp128] }",
    );
    let types: Vec<_> = module
        .unwrap()
        .insts()
        .map(|inst| inst.ty.to_string())
        .collect();
    assert_eq!(
        types,
        [
            "fp128",
            "<2 x i1>",
            "{ i32, i1 }",
            "<3 x half>",
            "i8 addrspace(5)*",
            "void"
        ]
    );
}

#[test]
fn an_instruction_from_the_future_is_kept_and_can_be_removed() {
    let text = "define i32 @f(i32 %x) {\n  %y = teleport fast i32 %x via [1, 2]\n  ret i32 %y\n}\n";
    let mut module = Module::parse(text).unwrap();
    assert_eq!(module.to_string(), text);
    module
        .definitions_mut()
        .for_each(|function| function.remove_insts(|inst| inst.keyword() == "teleport"));
    assert_eq!(
        module.to_string(),
        "define i32 @f(i32 %x, i32 %y) {\n  ret i32 %y\n}\n"
    );
}

#[test]
fn new_syntax_is_respelled_for_old_versions() {
    let mut module = Module::parse(
        "define <2 x i8> @f(ptr addrspace(1) captures(none) %p, <2 x i1> %m) {
           %v = call <2 x i32> @llvm.masked.load.v2i32.p1(ptr addrspace(1) align 8 %p, <2 x i1> %m, <2 x i32> splat (i32 3))
           %w = call <2 x i32> @llvm.vector.reverse.v2i32(<2 x i32> %v)
           %r = trunc nuw <2 x i32> %w to <2 x i8>
           ret <2 x i8> %r
         }",
    )
    .unwrap();
    let meaning = canonical(22, &module.to_string());
    module.adapt_to(14);
    let old = module.to_string();
    assert!(
        old.contains("%p, i32 8, <2 x i1> %m, <2 x i32> <i32 3, i32 3>)")
            && old.contains("experimental.vector.reverse"),
        "{old}"
    );
    canonical(19, &old);
    assert_eq!(
        canonical(22, &old),
        meaning
            .replace(" captures(none) %p", " %p")
            .replace("trunc nuw", "trunc")
    );
}

#[test]
fn what_is_not_ir_or_nests_too_deep_is_refused_with_its_line() {
    assert_eq!(
        Module::parse("; fine\nDear all,\n"),
        Err(ParseError::NotIr(2, "Dear all,".to_owned()))
    );
    for deep in [
        "[1 x ".repeat(MAX_NESTING + 1),
        format!("i8{}", "*".repeat(MAX_NESTING + 1)),
    ] {
        assert_eq!(
            Module::parse(&format!("\n@g = global {deep}")),
            Err(ParseError::TooDeep(2))
        );
    }
}

#[test]
fn attributes_that_hold_values_cannot_nest_without_end() {
    let text = format!("declare void @f(){}", " prefix i8".repeat(100_000));
    assert!(matches!(Module::parse(&text), Err(ParseError::NotIr(1, _))));
}
