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
    match Comparison::new(&module, &executable, settings).run(module.function("f").unwrap()) {
        Outcome::Wrong(mismatch) => mismatch.expected,
        Outcome::Undefined(reason) if reason.contains("any result") => "any".to_owned(),
        Outcome::Undefined(reason) => reason.to_owned(),
        Outcome::NotModelled(reason) => reason.to_string(),
        other => panic!("{other:?} for {text}"),
    }
}

fn assert_allowed(outside: &str, rows: &[(&str, &str, &str)]) {
    for (ty, body, expected) in rows {
        assert_eq!(
            allowed_with(outside, ty, body, Settings::with_inputs(1)),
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
        ("i8", "br i1 poison, label %a, label %a; a:; %r = add i8 0, 0", "a branch on poison"),
        ("i8", "call void @llvm.assume(i1 false); %r = add i8 0, 0", "a false assumption"),
        ("i16", "%p = alloca i8, align 2; %r = load i16, ptr %p", "an access out of bounds"),
        ("i16", "%p = alloca i16, align 1; %r = load i16, ptr %p, align 2", "a misaligned access"),
        ("i8", "%p = alloca i8; %r = load i8, ptr %p, !noundef !{}", "poison where it is `noundef`"),
        ("i8", "store i8 2, ptr addrspace(1) @c; %r = add i8 0, 0", "a store to constant memory"),
        ("i8", "br label %a; a:; br label %a; b:; %r = add i8 0, 0", "a run that takes too long"),
    ]);
}

#[test]
#[rustfmt::skip]
fn floats_are_rounded_once_in_their_own_format() {
    assert_allowed("", &[
        ("half", "%r = fptrunc double 0x3FF0020000000001 to half", "1.0009766 (0x3c01)"),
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
        ("float", "%r = call float @llvm.sin.f32(float 1.0)", "any"),
        ("float", &format!("%x = fmul {SQUARE}; %r = fsub float %x, 1.0"), "0.00048828125 (0x3a000000)"),
        ("float", &format!("%x = fmul contract {SQUARE}; %r = fsub contract float %x, 1.0"), "0.00048828125 (0x3a000000) or 0.00048834085 (0x3a000400)"),
    ]);
}

#[test]
fn attributes_and_options_relax_arithmetic_as_flags_do() {
    let (tiny, plain) = (
        "%r = fmul float 0x3810000000000000, 0.5",
        Settings::with_inputs(1),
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
        ("i8", "%r = call i8 @elsewhere()", "a call of a function without a body is not modelled"),
        ("i32", "%r = call i32 @llvm.nvvm.mul24.i(i32 1, i32 2)", "`llvm.nvvm.mul24.i` is not modelled"),
        ("i8", "%p = alloca i8; %r = load i8, ptr %p, !invariant.load !{}", "`!invariant.load` is not modelled"),
    ]);
}
