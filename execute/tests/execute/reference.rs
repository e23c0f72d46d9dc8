//! The evaluator allows what the LangRef allows.

use warpsmith_execute::{Comparison, Executable, Outcome, Settings};
use warpsmith_ir::{Module, Target};

/// What a function that ends in `ret TYPE %r` may return. Code that traps is wrong whenever anything is expected.
fn allowed_with(outside: &str, ty: &str, body: &str, settings: Settings) -> String {
    let text = format!(
        "{outside}\ndefine {ty} @f() #0 {{\nentry:\n{}\nret {ty} %r\n}}",
        body.replace(';', "\n")
    );
    let module = Module::parse(&text).unwrap();
    let ptx = ".version 7.0\n.address_size 64\n.func (.param .b8 result[64]) f() { trap; }";
    let executable = Executable::parse(Target::Nvptx, ptx.as_bytes()).unwrap();
    match Comparison::new(&module, &executable, settings)
        .run(module.function("f").unwrap())
        .outcome
    {
        Outcome::Wrong(mismatch) => mismatch.expected,
        Outcome::Skipped(reason) => reason.to_string(),
        other => panic!("{other:?} for {text}"),
    }
}

fn assert_allowed(outside: &str, rows: &[(&str, &str, &str)]) {
    for (ty, body, expected) in rows {
        assert_eq!(
            allowed_with(outside, ty, body, Settings::with_launches(1)),
            *expected,
            "{body}"
        );
    }
}

#[test]
#[rustfmt::skip]
fn integers_are_exact_at_any_width() {
    assert_allowed("", &[
        ("i24", "%r = ashr i24 -8388608, 4", "-524288 (0xf80000)"),
        ("i8", "%x = mul i300 -3, 5; %y = lshr i300 %x, 296; %r = trunc i300 %y to i8", "15"),
        ("i8", "%r = srem i8 -7, 2", "-1"),
        ("i8", "%r = call i8 @llvm.fshl.i8(i8 1, i8 -128, i8 9)", "3"),
        ("i8", "%r = call i8 @llvm.fshr.i8(i8 1, i8 7, i8 8)", "7"),
        ("i8", "%r = call i8 @llvm.sshl.sat.i8(i8 -65, i8 1)", "-128"),
        ("i1", "%r = icmp slt i1 true, false", "1"),
        ("{ i8, i1 }", "%r = call { i8, i1 } @llvm.smul.with.overflow.i8(i8 -15, i8 8)", "<-120, 0>"),
        ("i8", "%r = call i8 @llvm.vector.reduce.umax.v2i8(<2 x i8> <i8 -1, i8 5>)", "-1"),
    ]);
}

#[test]
#[rustfmt::skip]
fn poison_spoils_its_own_lane_and_no_other() {
    assert_allowed("", &[
        ("<2 x i8>", "%r = add nsw <2 x i8> <i8 127, i8 1>, splat (i8 1)", "<any, 2>"),
        ("<2 x i8>", "%r = shl <2 x i8> splat (i8 1), <i8 8, i8 2>", "<any, 4>"),
        ("<2 x i8>", "%r = lshr exact <2 x i8> <i8 3, i8 4>, splat (i8 1)", "<any, 2>"),
        ("<2 x i8>", "%r = fptoui <2 x float> <float -1.0, float -0.5> to <2 x i8>", "<any, 0>"),
        ("<2 x i16>", "%r = bitcast <4 x i8> <i8 poison, i8 1, i8 2, i8 0> to <2 x i16>", "<any, 2>"),
        ("i8", "%r = select i1 false, i8 poison, i8 3", "3"),
        ("i8", "%r = freeze i8 poison", "any"),
        ("i8", "%r = call range(i8 0, 4) i8 @llvm.ctpop.i8(i8 15)", "any"),
    ]);
}

#[test]
#[rustfmt::skip]
fn undefined_behaviour_proves_nothing() {
    assert_allowed("@c = addrspace(1) constant i8 1", &[
        ("i8", "%x = sdiv i8 -128, -1; %r = add i8 0, 0", "a division that overflows"),
        ("i8", "%x = udiv i8 1, poison; %r = add i8 0, 0", "a division by zero"),
        ("i8", "br i1 poison, label %a, label %a; a:; %r = add i8 0, 0", "a branch on a value that the IR leaves open"),
        ("i8", "call void @llvm.assume(i1 false); %r = add i8 0, 0", "a false assumption"),
        ("i16", "%p = alloca i8, align 2; %r = load i16, ptr %p", "an access out of bounds"),
        ("i16", "%p = alloca i16, align 1; %r = load i16, ptr %p, align 2", "a misaligned access"),
        ("i8", "%p = alloca i8; %r = load i8, ptr %p, !noundef !{}", "a value that the IR leaves open where it is `noundef`"),
        ("i8", "store i8 2, ptr addrspace(1) @c; %r = add i8 0, 0", "a store to constant memory"),
        ("i8", "br label %a; a:; br label %a; b:; %r = add i8 0, 0", "a run that takes too long"),
    ]);
}

#[test]
#[rustfmt::skip]
fn floats_are_rounded_once_in_their_own_format() {
    assert_allowed("", &[
        ("half", "%r = fptrunc double 0x3FF0020000000001 to half", "1.0009765625 (0x3c01)"),
        ("bfloat", "%r = uitofp i32 16842753 to bfloat", "16908288.0 (0x4b81)"),
        ("float", "%x = shl i200 1, 199; %r = sitofp i200 %x to float", "-inf (0xff800000)"),
        ("float", "%r = frem float -0.0, 3.0", "-0.0 (0x80000000)"),
        ("float", "%r = call float @llvm.minimum.f32(float 0.0, float -0.0)", "-0.0 (0x80000000)"),
        ("float", "%r = call float @llvm.round.f32(float 0x3FDFFFFFE0000000)", "0.0 (0x00000000)"),
        ("i8", "%r = call i8 @llvm.fptosi.sat.i8.f32(float -1000.0)", "-128"),
    ]);
}

/// The square of 1 + 2^-12 needs 25 bits, so fusing it with a subtraction shows.
const SQUARE: &str = "float 0x3FF0010000000000, 0x3FF0010000000000";

#[test]
#[rustfmt::skip]
fn each_freedom_of_floating_point_widens_the_set() {
    assert_allowed("", &[
        ("float", "%r = fdiv float 0.0, 0.0", "NaN"),
        ("i32", "%x = fdiv float 0.0, 0.0; %r = bitcast float %x to i32", "any"),
        ("float", "%r = fadd nnan float 0x7FF8000000000000, 1.0", "any"),
        ("half", "%r = fsub nsz half 1.0, 1.0", "0.0 (0x0000) or -0.0 (0x8000)"),
        ("half", "%r = call half @llvm.minnum.f16(half 0.0, half -0.0)", "0.0 (0x0000) or -0.0 (0x8000)"),
        ("float", "%r = fdiv afn float 1.0, 3.0", "any"),
        ("float", "%r = call float @llvm.tan.f32(float 1.0)", "any"),
        ("half", "%r = call half @llvm.exp2.f16(half 0.0)", "from 0.99169921875 (0x3bef) to 1.0166015625 (0x3c11)"),
        ("i1", "%x = call float @llvm.log.f32(float 3.0); %r = fcmp ogt float %x, 1.0", "1"),
        ("i1", "%x = call float @llvm.log2.f32(float 2.0); %r = fcmp ogt float %x, 1.0", "any"),
        ("float", "%r = fadd fast float 3.0, 4.0", "7.0 (0x40e00000)"),
        ("float", "%r = fadd fast float 3.0, 0.5", "any"),
        ("float", &format!("%x = fmul {SQUARE}; %r = fsub float %x, 1.0"), "0.00048828125 (0x3a000000)"),
        ("float", &format!("%x = fmul contract {SQUARE}; %r = fsub contract float %x, 1.0"), "0.00048828125 (0x3a000000) or 4.8834085e-4 (0x3a000400)"),
    ]);
}

#[test]
fn attributes_and_options_relax_arithmetic_as_flags_do() {
    let (tiny, plain) = (
        "%r = fmul float 0x3810000000000000, 0.5",
        Settings::with_launches(1),
    );
    let with_mode = |mode: &str| {
        allowed_with(
            &format!("attributes #0 = {{ \"denormal-fp-math-f32\"=\"{mode}\" }}"),
            "float",
            tiny,
            plain,
        )
    };
    assert_eq!(with_mode("ieee,ieee"), "5.877472e-39 (0x00400000)");
    assert_eq!(with_mode("preserve-sign,preserve-sign"), "any");
    let fusible = format!("%x = fmul {SQUARE}; %r = fsub float %x, 1.0");
    assert!(
        allowed_with("", "float", &fusible, plain.allowing(["-fp-contract=fast"])).contains(" or ")
    );
}

#[test]
#[rustfmt::skip]
fn memory_has_the_targets_layout() {
    let outside = "%pair = type { i8, <3 x i16>, i8 }
                   @g = addrspace(1) global %pair { i8 1, <3 x i16> splat (i16 2), i8 3 }
                   @s = addrspace(1) constant [3 x i8] c\"a\\\\\\07\"
                   @shared = addrspace(3) global i8 5";
    assert_allowed(outside, &[
        ("i8", "%p = getelementptr i8, ptr addrspace(1) @g, i32 16; %r = load i8, ptr addrspace(1) %p", "3"),
        ("i8", "%r = load i8, ptr addrspace(1) getelementptr (%pair, ptr addrspace(1) @g, i32 0, i32 2)", "3"),
        ("i16", "%r = load i16, ptr addrspace(1) @g", "any"),
        ("[3 x i8]", "%r = load [3 x i8], ptr addrspace(1) @s", "<97, 92, 7>"),
        ("i8", "%r = load i8, ptr addrspace(3) @shared", "any"),
        ("i8", "%p = alloca i8; store <8 x i1> <i1 1, i1 0, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0>, ptr %p; %r = load i8, ptr %p", "5"),
        ("i8", "%p = alloca i8; store i1 true, ptr %p; %r = load i8, ptr %p", "any"),
        ("i1", "%p = alloca i8; store i8 1, ptr %p; %r = load i1, ptr %p", "any"),
        ("i8", "%p = alloca i8; store i8 7, ptr %p; %x = atomicrmw uinc_wrap ptr %p, i8 7 monotonic; %r = load i8, ptr %p", "0"),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_has_no_model_is_named_and_skipped() {
    assert_allowed("declare i8 @elsewhere()", &[
        ("i8", "%r = call i8 @elsewhere()", "a call of `elsewhere`, a function without a body, is not modelled"),
        ("i32", "%r = call i32 @llvm.nvvm.sad.i(i32 1, i32 2, i32 3)", "`llvm.nvvm.sad.i` is not modelled"),
        ("i8", "%p = alloca i8; %r = load i8, ptr %p, !invariant.group !{}", "`!invariant.group` is not modelled"),
    ]);
}

#[test]
#[rustfmt::skip]
fn every_spelling_of_a_number_is_read() {
    let bits_of = |ty: &str, literal: &str| {
        let integer = if ty == "fp128" { "i128" } else { "i32" };
        let body = format!("%r = bitcast {ty} {literal} to {integer}");
        allowed_with("", integer, &body, Settings::with_launches(1))
    };
    for (ty, literal, bits) in [
        ("float", "1.000000e-01", "0x3dcccccd"), ("float", "0x3FB99999A0000000", "0x3dcccccd"),
        ("float", "f0x3DCCCCCD", "0x3dcccccd"), ("float", "-0x1.8p+1", "0xc0400000"), ("float", "-0.0", "0x80000000"),
        ("float", "+inf", "0x7f800000"), ("float", "-qnan", "0xffc00000"), ("float", "+nan(0x5)", "0x7fc00005"),
        ("float", "+snan(0x5)", "0x7f800005"), ("fp128", "0.1", "0x3ffb999999999999999999999999999a"),
        ("i32", "u0x1234", "0x1234"), ("i32", "s0x8000", "0xffff8000"),
    ] {
        let shown = bits_of(ty, literal);
        assert!(shown.ends_with(&format!("({bits})")), "{literal} is {shown}");
    }
}

#[test]
#[rustfmt::skip]
fn a_value_is_shown_exactly() {
    assert_allowed("", &[
        ("bfloat", "%r = bitcast i16 19840 to bfloat", "268435456.0 (0x4d80)"),
        ("bfloat", "%r = bitcast i16 24576 to bfloat", "3.689349e19 (0x6000)"),
        ("i4", "%r = add i4 0, -1", "-1 (0xf)"),
    ]);
}

#[test]
fn an_option_that_asks_for_precision_allows_nothing() {
    let allowed = |option: &str, body: &str| {
        allowed_with(
            "",
            "float",
            body,
            Settings::with_launches(1).allowing([option]),
        )
    };
    let (quotient, product) = ("%r = fdiv float 1.0, 4.0", "%r = fmul float 1.0, 0.25");
    assert_eq!(
        allowed("-nvptx-prec-divf32=2", quotient),
        "0.25 (0x3e800000)"
    );
    assert_eq!(
        allowed("-nvptx-prec-divf32=0", quotient),
        "from 2.4999976e-1 (0x3e7ffff0) to 2.5000048e-1 (0x3e800010)"
    );
    assert_eq!(
        allowed("-nvptx-prec-divf32=0", product),
        "0.25 (0x3e800000)"
    );
}

#[test]
#[rustfmt::skip]
fn a_broken_promise_about_memory_is_undefined() {
    let outside = r#"
        define void @both(ptr noalias %a, ptr %b) { store i8 1, ptr %a  store i8 2, ptr %b  ret void }
        define void @clear(ptr readonly %a) { store i8 0, ptr %a  ret void }
        define void @set(ptr %a) { store i8 2, ptr %a  ret void }
        !0 = !{!"root"}
        !1 = !{!"char", !0, i64 0}
        !2 = !{!"int", !1, i64 0}
        !3 = !{!"float", !1, i64 0}
        !4 = !{!"pair", !2, i64 0, !2, i64 4}
        !10 = !{!1, !1, i64 0}
        !11 = !{!2, !2, i64 0}
        !12 = !{!3, !3, i64 0}
        !13 = !{!4, !2, i64 0}
        !14 = !{!4, !2, i64 4}
        !20 = distinct !{!20, !"a, domain"}
        !21 = distinct !{!21, !20}
        !22 = distinct !{!22, !20}"#.replace("  store", "\nstore").replace("  ret", "\nret");
    let pair = |stored: &str, loaded: &str| format!("%p = alloca i8; store i8 2, ptr %p{stored}; %r = load i8, ptr %p{loaded}");
    let then_load = |body: &str| format!("%p = alloca i8; %q = alloca i8; {body}; %r = load i8, ptr %p");
    let (start, end) = ("call void @llvm.lifetime.start.p0(ptr %p)", "call void @llvm.lifetime.end.p0(ptr %p)");
    let (tbaa, scopes, dead) = ("an access that breaks its `!tbaa` type", "an access that breaks its alias scopes", "an access to a variable outside its lifetime");
    assert_allowed(&outside, &[
        ("i8", &pair(", !tbaa !11", ", !tbaa !12"), tbaa),
        ("i8", &pair(", !tbaa !13", ", !tbaa !14"), tbaa),
        ("i8", &pair(", !tbaa !11", ", !tbaa !10"), "2"),
        ("i8", &pair(", !tbaa !14", ", !tbaa !11"), "2"),
        ("i8", &pair(", !noalias !{!21}", ", !alias.scope !{!21}"), scopes),
        ("i8", &pair(", !noalias !{!21}", ", !alias.scope !{!21, !22}"), "2"),
        ("i8", &pair("", ", !invariant.load !{}"), "a store to memory that metadata calls invariant"),
        ("i8", "%p = alloca i8; call void @set(ptr %p), !noalias !{!21}; %r = load i8, ptr %p, !alias.scope !{!21}", scopes),
        ("i8", &then_load("call void @both(ptr %p, ptr %p)"), "an access that breaks `noalias`"),
        ("i8", &then_load("store i8 0, ptr %p; call void @both(ptr %p, ptr %q)"), "1"),
        ("i8", &then_load("call void @clear(ptr %p)"), "a store through a `readonly` parameter"),
        ("i8", &then_load(&format!("{start}; store i8 2, ptr %p")), "2"),
        ("i8", &then_load(&format!("store i8 2, ptr %p; {start}")), dead),
        ("i8", &then_load(&format!("{start}; {end}")), dead),
    ]);
}

#[test]
fn a_type_is_measured_once_and_may_not_nest_for_ever() {
    let chain = |levels: usize, members: &str| {
        let level = |level| {
            format!(
                "%t{level} = type {{ {} }}\n",
                members.replace('T', &format!("%t{}", level - 1))
            )
        };
        let types: String = (1..=levels).rev().map(level).collect();
        let body = format!(
            "%p = alloca i8; %q = getelementptr %t{levels}, ptr %p, i32 0, i32 0; store i8 1, ptr %q; %r = load i8, ptr %p"
        );
        allowed_with(
            &format!("{types}%t0 = type {{ i8 }}"),
            "i8",
            &body,
            Settings::with_launches(1),
        )
    };
    assert_eq!(chain(30, "T, T"), "1");
    for too_deep in [chain(5000, "T"), chain(1, "%t1")] {
        assert!(too_deep.contains("nests more than 200 deep"), "{too_deep}");
    }
}
