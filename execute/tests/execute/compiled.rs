//! What real back ends emit is run, and is called wrong only where it is.

use arbitrary::Unstructured;
use warpsmith_driver::{Invocation, Limits, Machine, Options, Runner, Tool, Toolchains, Verdict};
use warpsmith_execute::{Comparison, Executable, Outcome, Settings};
use warpsmith_generator::DefinedConfig;
use warpsmith_ir::{Construct, Module, Shape, Target};

/// The outcome of the last function of each module that llc `version` compiles, when it gets them together.
fn outcomes<'m>(
    runner: &Runner,
    version: u32,
    target: Target,
    modules: &'m [Module],
) -> Vec<(&'m Module, Outcome)> {
    let mut args = Invocation::llc(Machine::default_of(target)).args();
    args.extend((target == Target::Spirv).then(|| "-filetype=obj".to_owned()));
    let llvm = Toolchains::new(runner)
        .resolve(&format!("llc-{version}"))
        .unwrap();
    let llc = llvm.reading(&llvm.invocation(Tool::Llc, &args).unwrap(), "ptr");
    let mut outcomes = Vec::new();
    let mut packs: Vec<&[Module]> = modules.chunks(16).collect();
    while let Some(pack) = packs.pop() {
        let run = runner.compile(&llc, Module::link(pack).to_string(), Options::default());
        assert!(!matches!(run.verdict, Verdict::Invalid(_)), "{}", run.log);
        if run.verdict != Verdict::Ok {
            packs.extend(
                pack.chunks(pack.len().div_ceil(4))
                    .filter(|part| part.len() < pack.len()),
            );
            continue;
        }
        let executable = Executable::parse(target, &run.output).unwrap();
        outcomes.extend(pack.iter().map(|module| {
            let comparison = Comparison::new(module, &executable, Settings::with_launches(16));
            let function = comparison.functions().last().unwrap();
            (module, comparison.run(function).outcome)
        }));
    }
    outcomes
}

fn outcome(target: Target, text: &str) -> Outcome {
    let runner = Runner::new(Limits::default()).unwrap();
    outcomes(&runner, 22, target, &[Module::parse(text).unwrap()])
        .remove(0)
        .1
}

/// Whether a construct is one that some llc is known to get wrong. Each of these is a true finding.
fn is_miscompiled(construct: &Construct) -> bool {
    let names = [
        "frem",
        "fsh",
        "minimum",
        "maximum",
        "mul.with",
        "global",
        "ldexp",
        "frexp",
        "memmove",
        "llvm.round",
        "sat",
    ];
    let is_named = |names: &[&str]| names.iter().any(|name| construct.operation.contains(name));
    let has_bool = construct.element.split(" to ").any(|part| part == "i1");
    (has_bool && (construct.shape != Shape::Scalar || is_named(&["fpto", "sitofp", "load"])))
        || (construct.shape == Shape::Aggregate && is_named(&["load"]))
        || construct.exotic().is_some()
        || is_named(&names)
}

fn has(module: &Module, keyword: &str) -> bool {
    module.insts().any(|inst| inst.keyword() == keyword)
}

/// llc 22 drops the guard of a shift whose amount is wider than 32 bits.
fn may_guard_a_shift(module: &Module) -> bool {
    has(module, "select") && (has(module, "shl") || has(module, "lshr"))
}

#[test]
fn generated_functions_are_defined_modelled_and_right() {
    const PROGRAMS: usize = 160;
    let runner = Runner::new(Limits::default()).unwrap();
    for (target, version) in [
        (Target::Nvptx, 22),
        (Target::Nvptx, 19),
        (Target::Nvptx, 14),
        (Target::Spirv, 22),
    ] {
        let config = DefinedConfig::new(target, version);
        let generate = |seed| {
            let mut bytes = vec![0; 1024];
            fastrand::Rng::with_seed(seed).fill(&mut bytes);
            config.generate(&mut Unstructured::new(&bytes), seed, &is_miscompiled)
        };
        // A kernel's last store and the casts of its arguments are no idioms, so the generator does not avoid them.
        let modules: Vec<Module> = (0..)
            .map(generate)
            .filter(|module| !module.constructs().iter().any(is_miscompiled))
            .filter(|module| !may_guard_a_shift(module))
            // llc 14 takes a mask on an arithmetic shift for a bit field, and loses the sign.
            .filter(|module| version > 14 || !(has(module, "ashr") && has(module, "and")))
            // Up to LLVM 19, such an argument or result is taken for two halves of a word.
            .filter(|module| version > 19 || !module.to_string().contains("<2 x i8>"))
            .take(PROGRAMS)
            .collect();
        let outcomes = outcomes(&runner, version, target, &modules);
        for (module, outcome) in &outcomes {
            assert!(
                !matches!(outcome, Outcome::Wrong(_)),
                "{target} on {version}: {outcome:?} for\n{module}"
            );
        }
        let outcomes = outcomes.iter().map(|(_, outcome)| outcome);
        let (right, gaps): (Vec<_>, Vec<_>) =
            outcomes.partition(|outcome| **outcome == Outcome::Right);
        let (right, unmodelled) = (
            right.len(),
            gaps.iter().filter(|gap| gap.lacks_model()).count(),
        );
        assert!(
            right > PROGRAMS / 2 && unmodelled.max(gaps.len() - unmodelled) * 20 < right,
            "{right} right for {target} on {version}, and these skipped: {gaps:#?}"
        );
    }
}

#[test]
fn a_kernel_is_judged_by_what_it_stores() {
    let kernel = "define ptx_kernel void @k(ptr addrspace(1) %out, i16 %x) {
                    %s = shl nsw i16 %x, 15
                    %w = sext i16 %s to i32
                    %at = getelementptr i32, ptr addrspace(1) %out, i32 1
                    store i32 %w, ptr addrspace(1) %at
                    ret void
                  }";
    let Outcome::Wrong(mismatch) = outcome(Target::Nvptx, kernel) else {
        panic!("it is not wrong")
    };
    assert_eq!(mismatch.input[1], "i16 %x = -1");
    assert_eq!(
        [mismatch.place, mismatch.expected, mismatch.actual],
        [
            "the memory at %out + 4",
            "-32768 (0xffff8000)",
            "32768 (0x8000)"
        ]
    );
    assert!(
        mismatch
            .trace
            .iter()
            .any(|line| line.starts_with("mul.wide.s16") && line.ends_with("// 0x8000"))
    );
}

#[test]
fn a_struct_of_pointers_passed_by_value_gets_buffers() {
    for target in Target::ALL {
        let (pointer, passing) = match target {
            Target::Amdgcn => ("ptr addrspace(4)", "byref"),
            _ => ("ptr", "byval"),
        };
        let kernel = format!(
            "%args = type {{ i32, ptr addrspace(1) }}
             define {} void @k({pointer} {passing}(%args) align 8 %args) {{
               %value = load i32, {pointer} %args
               %member = getelementptr %args, {pointer} %args, i32 0, i32 1
               %out = load ptr addrspace(1), {pointer} %member
               store i32 %value, ptr addrspace(1) %out
               ret void
             }}",
            target.kernel_convention()
        );
        assert_eq!(outcome(*target, &kernel), Outcome::Right, "{target}");
    }
}

#[test]
fn an_input_that_leads_to_no_model_hides_no_fault_on_another() {
    let function = "declare void @elsewhere()
                    define i32 @f(i16 %x) {
                      %is_one = icmp eq i16 %x, 1
                      br i1 %is_one, label %call, label %shift
                    call:
                      call void @elsewhere()
                      ret i32 0
                    shift:
                      %s = shl nsw i16 %x, 15
                      %w = sext i16 %s to i32
                      ret i32 %w
                    }";
    assert!(matches!(
        outcome(Target::Nvptx, function),
        Outcome::Wrong(_)
    ));
}

#[test]
fn a_spirv_shift_by_the_whole_width_is_not_taken_for_zero() {
    let funnel = "define i32 @f(i32 %a, i32 %b, i32 %n) {
                    %r = call i32 @llvm.fshl.i32(i32 %a, i32 %b, i32 %n)
                    ret i32 %r
                  }";
    let Outcome::Wrong(mismatch) = outcome(Target::Spirv, funnel) else {
        panic!("it is not wrong")
    };
    assert_eq!(mismatch.input[2], "i32 %n = 0");
}
