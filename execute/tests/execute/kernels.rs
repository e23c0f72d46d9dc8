//! Kernels whose threads work together, what real kernels contain, and the launches that a user gives.

use warpsmith_execute::{Comparison, Executable, GivenLaunch, GivenValue, Outcome, Settings, Stop};
use warpsmith_ir::{Module, Target};

use crate::llc::Compiled;

/// A kernel in which thread `%t` loads the word `%x` and stores the word `%r`. `;` stands between its instructions.
pub(crate) fn kernel(cpu: &str, body: &str) -> Compiled {
    let (convention, index, barrier) = match cpu.starts_with("gfx") {
        true => ("amdgpu", "amdgcn.workitem.id.x()", "amdgcn.s.barrier()"),
        false => (
            "ptx",
            "nvvm.read.ptx.sreg.tid.x()",
            "nvvm.barrier.cta.sync.aligned.all(i32 0)",
        ),
    };
    let barrier = format!("fence release; call void @llvm.{barrier}; fence acquire");
    let body = body.replace("BARRIER", &barrier).replace("; ", "\n");
    let (declarations, body) = body.split_once("---").unwrap_or(("", &body));
    let text = format!(
        "{declarations}\n@tile = internal addrspace(3) global [1024 x i32] undef
         define {convention}_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) {{
           %t = call i32 @llvm.{index}
           %from = getelementptr i32, ptr addrspace(1) %in, i32 %t
           %to = getelementptr i32, ptr addrspace(1) %out, i32 %t
           %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %t
           %x = load i32, ptr addrspace(1) %from
           {body}
           store i32 %r, ptr addrspace(1) %to
           ret void
         }}"
    );
    Compiled::new(cpu, &text)
}

const EXCHANGE: &str = "store i32 %x, ptr addrspace(3) %mine; BARRIER; %other = xor i32 %t, 64; \
                        %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %other; %r = load i32, ptr addrspace(3) %theirs";

#[test]
fn a_lost_barrier_is_wrong_code() {
    for (cpu, barrier) in [
        ("sm_80", r"bar\.sync.*"),
        ("gfx90a", "s_barrier"),
        ("gfx1200", "s_barrier_.*"),
    ] {
        let fault = kernel(cpu, EXCHANGE).assert_right().with_fault(barrier, "");
        assert_eq!(fault.input[0], "1 block of 128 threads");
    }
}

#[test]
fn a_race_in_the_ir_is_said_with_both_accesses() {
    let racy = kernel(
        "sm_80",
        &EXCHANGE.replace("BARRIER; ", "").replace("64", "1"),
    );
    let Outcome::Skipped(Stop::Race(accesses)) = racy.launched_by(&GivenLaunch::default()).outcome
    else {
        panic!("it has no race")
    };
    assert!(
        accesses.contains("load i32, ptr addrspace(3) %theirs` in thread 0"),
        "{accesses}"
    );
    assert!(
        accesses.contains("store i32 %x, ptr addrspace(3) %mine` in thread 1"),
        "{accesses}"
    );
}

#[test]
#[rustfmt::skip]
fn shuffles_votes_and_reductions_take_the_lanes_that_they_name() {
    for (body, right, wrong) in [
        ("%r = call i32 @llvm.nvvm.shfl.sync.down.i32(i32 -1, i32 %x, i32 1, i32 31)", "down", "bfly"),
        ("%c = icmp ult i32 %t, 5; %v = call i1 @llvm.nvvm.vote.all.sync(i32 -1, i1 %c); %r = zext i1 %v to i32", "all", "any"),
        ("%r = call i32 @llvm.nvvm.redux.sync.min(i32 %x, i32 -1)", "min.s32", "min.u32"),
        ("%r = call i32 @llvm.nvvm.match.any.sync.i32(i32 -1, i32 %x)", "match.any.sync.b32", "redux.sync.or.b32"),
    ] {
        kernel("sm_80", body).assert_right().with_fault(right, wrong);
    }
}

#[test]
fn an_update_that_is_not_atomic_is_wrong_code() {
    let count = "%old = atomicrmw add ptr addrspace(1) %count, i32 1 monotonic; %r = add i32 %x, 0";
    let body = format!("%count = getelementptr i32, ptr addrspace(1) %out, i32 -1; {count}");
    let plain = "ld.global.u32 $1, $2; add.s32 $1, $1, 1; st.global.u32 $2, $1;";
    kernel("sm_80", &body)
        .assert_right()
        .with_fault(r"atom\S+\s+(%r\d+), (\[.*\]), 1;", plain);
}

#[test]
fn approximations_are_checked_within_bounds() {
    let body = |function| {
        format!(
            "%f = sitofp i32 %x to float; %s = fmul contract float %f, 0x3FB99999A0000000; \
                                   %e = call float @llvm.{function}(float %s); %g = fadd contract float %e, %s; %r = bitcast float %g to i32"
        )
    };
    let fault = kernel("sm_80", &body("nvvm.ex2.approx.f32"))
        .assert_right()
        .with_fault("ex2", "lg2");
    assert!(fault.expected.starts_with("from "), "{fault}");
    kernel("gfx90a", &body("exp.f32"))
        .assert_right()
        .with_fault("v_exp_f32", "v_log_f32");
}

#[test]
fn inline_ptx_runs_inside_the_reference() {
    let masked = r#"%c = icmp ult i32 %t, %n; %v = call i32 asm sideeffect "mov.u32 $0, 7;\0A@$2 ld.global.b32 { $0 }, [ $1 + 4 ];", "=r,l,b"(ptr addrspace(1) %from, i1 %c); %r = call i32 asm "lop3.b32 $0, $1, $2, $3, $4;", "=r,r,r,r,n"(i32 %v, i32 %x, i32 %t, i32 202)"#;
    let compiled = kernel("sm_80", masked);
    compiled.assert_right().with_fault("setp.lt", "setp.le");
}

#[test]
fn inline_ptx_that_counts_on_more_than_its_constraints_say_proves_nothing() {
    let gap = |body: &str| {
        kernel("sm_80", body)
            .launched_by(&GivenLaunch::default())
            .gap()
            .unwrap()
    };
    let carry = r#"%low = call i32 asm sideeffect "add.cc.u32 $0, $1, $1;", "=r,r"(i32 %x); %r = call i32 asm sideeffect "addc.u32 $0, $1, 0;", "=r,r"(i32 %t)"#;
    assert!(gap(carry).contains("fixes none of its results"));
    let pure = r#"%r = call i32 asm "ld.global.u32 $0, [$1];", "=r,l"(ptr addrspace(1) %from)"#;
    kernel("sm_80", pure).assert_right();
    let written = format!("store i32 %t, ptr addrspace(1) %from; {pure}");
    assert!(gap(&written).contains("the IR may be undefined"));
}

fn npy(words: &[u32]) -> Vec<u8> {
    let header = format!(
        "{{'descr': '<u4', 'fortran_order': False, 'shape': ({},), }}  \n",
        words.len()
    );
    let start = [
        b"\x93NUMPY\x01\x00",
        &(header.len() as u16).to_le_bytes()[..],
        header.as_bytes(),
    ]
    .concat();
    start
        .into_iter()
        .chain(words.iter().flat_map(|word| word.to_le_bytes()))
        .collect()
}

#[test]
fn a_user_gives_threads_numbers_and_arrays() {
    let divides = kernel("sm_80", "%d = sub i32 %x, %n; %r = udiv i32 100, %d");
    let launch = |threads, n: &str| GivenLaunch {
        threads: Some([threads, 1, 1]),
        arguments: vec![
            (
                "0".to_owned(),
                GivenValue::from_npy(&npy(&[5, 6, 7])[..]).unwrap(),
            ),
            ("n".to_owned(), GivenValue::Number(n.to_owned())),
        ],
        ..GivenLaunch::default()
    };
    let report = divides.launched_by(&launch(3, "4"));
    assert_eq!((report.outcome, report.threads), (Outcome::Right, 3));
    let gap = |threads, n| divides.launched_by(&launch(threads, n)).gap().unwrap();
    assert!(
        gap(3, "7")
            .ends_with("(a division by zero): `%r = udiv i32 100, %d` in thread 2 of block 0")
    );
    assert!(gap(4, "4").contains("out of bounds"));
    assert!(gap(3, "1.5").ends_with("--arg n: give a number that fits i32"));
    assert!(gap(2000, "4").contains("from 1 to 1024 threads"));
    let whole = npy(&[1, 2]);
    assert!(
        GivenValue::from_npy(&whole[..whole.len() - 1])
            .unwrap_err()
            .contains("cut short")
    );
    assert!(
        GivenValue::from_npy(&b"1,2,3"[..])
            .unwrap_err()
            .contains("no .npy file")
    );
}

#[test]
fn an_array_of_another_type_or_order_is_not_read_as_it_lies() {
    let saved_as = |from: &str, to: &str| {
        let file = regex::bytes::Regex::new(from)
            .unwrap()
            .replace(&npy(&[1, 0, 2, 0]), to.as_bytes())
            .into_owned();
        GivenValue::from_npy(&file[..])
    };
    assert!(
        saved_as("False", "True ")
            .unwrap_err()
            .contains("ascontiguousarray")
    );
    let launch = GivenLaunch {
        threads: Some([2, 1, 1]),
        arguments: vec![(
            "in".to_owned(),
            saved_as(r"<u4(.*)\(4", "<i8${1}(2").unwrap(),
        )],
        ..GivenLaunch::default()
    };
    let report = kernel("sm_80", "%r = add i32 %x, 1").launched_by(&launch);
    assert!(
        report
            .gap()
            .unwrap()
            .contains("holds int64, but the kernel loads i32")
    );
}

#[test]
fn optimised_ir_is_wrong_only_where_it_fixes_another_value() {
    let function = |body: &str| {
        format!(
            "target datalayout = \"e-i64:64\"\ndefine i32 @f(i32 %x, ptr %p) {{\n{}\nret i32 %r\n}}",
            body.replace(';', "\n")
        )
    };
    let before = Module::parse(&function("%r = sdiv i32 %x, 2; store i32 %r, ptr %p")).unwrap();
    let is_wrong = |after: &str| {
        let optimised = Executable::optimised(Target::Nvptx, "sm_80", &function(after)).unwrap();
        let comparison = Comparison::new(
            &before,
            &optimised,
            Settings::with_launches(32).explaining(),
        );
        matches!(
            comparison.run(&before.functions[0]).outcome,
            Outcome::Wrong(_)
        )
    };
    assert!(!is_wrong(
        "%r = sdiv i32 %x, 2; %early = load i64, ptr %p; store i32 %r, ptr %p"
    ));
    assert!(!is_wrong("%r = freeze i32 poison; store i32 %r, ptr %p"));
    assert!(is_wrong("%r = ashr i32 %x, 1; store i32 %r, ptr %p"));
    assert!(is_wrong("%r = sdiv i32 %x, 2"));
    assert!(is_wrong(
        "%r = sdiv i32 %x, 2; %w = zext i32 %r to i64; store i64 %w, ptr %p, align 4"
    ));
}

#[test]
fn a_vector_that_is_passed_in_more_bytes_than_it_declares_proves_nothing() {
    let text = "define internal <2 x i2> @same(<2 x i2> %a) {\nret <2 x i2> %a\n}
                define <2 x i32> @f() {
                  %x = call <2 x i2> @same(<2 x i2> zeroinitializer)
                  %r = sext <2 x i2> %x to <2 x i32>
                  ret <2 x i32> %r
                }";
    let report = Compiled::new("sm_80", text).launched_by(&GivenLaunch::default());
    assert!(report.outcome.lacks_model(), "{report:?}");
}

#[test]
fn a_thread_s_own_atomic_hides_no_race_of_its_plain_store() {
    let body = "store i32 %x, ptr addrspace(3) %mine; %old = atomicrmw add ptr addrspace(3) @tile, i32 1 monotonic; \
                BARRIER; %r = load i32, ptr addrspace(3) %mine";
    let outcome = kernel("gfx1100", body)
        .launched_by(&GivenLaunch::default())
        .outcome;
    assert!(
        matches!(outcome, Outcome::Skipped(Stop::Race(_))),
        "{outcome:?}"
    );
}
