//! What real kernels call: math libraries, OpenCL's built-in functions, inline AMDGCN, buffers and asynchronous copies.

use warpsmith_execute::GivenLaunch;

use crate::kernels::kernel;
use crate::llc::Compiled;

#[test]
fn a_math_library_needs_no_body() {
    let body = |function: &str| {
        format!(
            "declare float @{function}(float)---%small = and i32 %x, 15; %f = uitofp i32 %small to float; \
             %g = fmul float %f, 0.125; %e = call float @{function}(float %g); %r = bitcast float %e to i32"
        )
    };
    kernel("sm_80", &body("__nv_erff"))
        .assert_right()
        .with_fault("erff", "tanhf");
    kernel("gfx90a", &body("__ocml_atan_f32"))
        .assert_right()
        .with_fault("atan", "sinh");
}

#[test]
#[rustfmt::skip]
fn opencl_s_built_in_functions_mean_the_same_on_both_sides() {
    let (int, float, floats) = ("i32", "float", "<4 x float>");
    for (result, name, parameters) in [
        (int, "5mul24ii", &[int, int][..]), (int, "5mad24jjj", &[int; 3]), (int, "3absi", &[int]), (int, "3clzj", &[int]),
        (int, "7add_satii", &[int; 2]), (int, "6mul_hijj", &[int; 2]), (int, "4haddii", &[int; 2]), (int, "6rotatejj", &[int; 2]),
        ("<2 x i32>", "5clampDv2_iS_S_", &["<2 x i32>"; 3]), (float, "5clampfff", &[float; 3]), (float, "3mixfff", &[float; 3]),
        (float, "3dotDv4_fS_", &[floats; 2]), (float, "6lengthDv4_f", &[floats]), (float, "8distanceDv4_fS_", &[floats; 2]),
        (int, "5isnanf", &[float]), (float, "4atanf", &[float]), (float, "13convert_floatj", &[int]), ("i8", "17convert_uchar_satf", &[float]),
        (floats, "6vload4mPU3AS1Kf", &["i64", "ptr addrspace(1)"]), ("void", "7vstore4Dv4_fmPU3AS1f", &[floats, "i64", "ptr addrspace(1)"]),
        (floats, "6selectDv4_fS_Dv4_i", &[floats, floats, "<4 x i32>"]), ("i8", "21convert_uchar_sat_rtef", &[float]),
        (int, "14atomic_cmpxchgPU3AS1Viii", &["ptr addrspace(1)", int, int]),
    ] {
        let list = parameters.iter().zip('a'..).map(|(ty, name)| format!("{ty} %{name}")).collect::<Vec<_>>().join(", ");
        let (named, value) = if result == "void" { ("", "") } else { ("%r = ", "%r") };
        let text = format!(
            "declare spir_func {result} @_Z{name}({list})
             define spir_func {result} @f({list}) {{
               {named}call spir_func {result} @_Z{name}({list})
               ret {result} {value}
             }}"
        );
        let report = Compiled::new("spirv", &text).launched_by(&GivenLaunch::default());
        assert_eq!(report.outcome, warpsmith_execute::Outcome::Right, "{name}");
    }
}

#[test]
fn inline_amdgcn_runs_inside_the_reference() {
    let body = r#"%hidden = call i32 asm "", "=v,0"(i32 %x); call void asm sideeffect "s_waitcnt vmcnt(0)", "~{memory}"(); %y = ashr i32 %hidden, 3; %r = call i32 asm "v_and_or_b32 $0, $2, 15, $1", "=v,v,v"(i32 %y, i32 %t)"#;
    kernel("gfx90a", body)
        .assert_right()
        .with_fault("v_ashrrev_i32", "v_lshrrev_b32");
}

#[test]
fn a_buffer_access_beyond_the_end_gives_zeros() {
    let body = "%d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %in, i16 0, i64 2147483646, i32 159744); \
                %is = icmp ult i32 %t, 40; %near = shl i32 %t, 3; %at = select i1 %is, i32 %near, i32 -2147483648; \
                %r = call i32 @llvm.amdgcn.raw.ptr.buffer.load.i32(ptr addrspace(8) %d, i32 %at, i32 0, i32 0)";
    kernel("gfx942", body)
        .assert_right()
        .with_fault(", 40", ", 41");
}

#[test]
fn an_asynchronous_copy_arrives_only_with_its_wait() {
    let intrinsics = "call void @llvm.nvvm.cp.async.ca.shared.global.4(ptr addrspace(3) %mine, ptr addrspace(1) %from); \
                      call void @llvm.nvvm.cp.async.commit.group(); call void @llvm.nvvm.cp.async.wait.group(i32 0)";
    let inline = r#"%size = and i32 %t, 4; call void asm sideeffect "cp.async.ca.shared.global [ $0 + 0 ], [ $1 + 0 ], 0x4, $2;", "r,l,r"(ptr addrspace(3) %mine, ptr addrspace(1) %from, i32 %size); call void @llvm.nvvm.cp.async.wait.all()"#;
    for copy in [intrinsics, inline] {
        let body = format!("{copy}; %r = load i32, ptr addrspace(3) %mine");
        kernel("sm_80 -nvptx-short-ptr", &body)
            .assert_right()
            .with_fault(r"cp\.async\.wait.*", "");
    }
}

#[test]
fn inline_amdgcn_on_floats_is_compared_only_where_the_ir_has_floats() {
    let floats = r#"%f = uitofp i32 %t to float; %g = call contract float asm "v_fmac_f32 $0, $1, $1", "=v,v,0"(float %f, float 2.0); %r = bitcast float %g to i32"#;
    kernel("gfx90a", floats)
        .assert_right()
        .with_fault("v_fmac_f32", "v_add_f32");
    let bits = kernel(
        "gfx90a",
        r#"%r = call i32 asm "v_add_f32 $0, $1, $1", "=v,v"(i32 %x)"#,
    );
    assert!(
        bits.launched_by(&GivenLaunch::default())
            .outcome
            .lacks_model()
    );
}

#[test]
#[rustfmt::skip]
fn what_clang_and_triton_write_is_defined() {
    let counter = "%count = getelementptr i32, ptr addrspace(1) %out, i32 -1";
    for (cpu, body, right, wrong) in [
        // An address that leaves its array and comes back.
        ("gfx90a", "store i32 %x, ptr addrspace(3) %mine; BARRIER; %back = xor i32 %t, -1; %before = getelementptr i32, ptr addrspace(3) @tile, i32 %back; \
                    %theirs = getelementptr i32, ptr addrspace(3) %before, i32 256; %r = load i32, ptr addrspace(3) %theirs", "ds_read_b32", "ds_read_u8"),
        // A global pointer that is loaded as a generic one.
        ("gfx90a -O0", "%slot = alloca ptr, addrspace(5); store ptr addrspace(1) %from, ptr addrspace(5) %slot; %p = load ptr, ptr addrspace(5) %slot; \
                        %r = load i32, ptr %p", "flat_load_dword", "flat_load_ubyte"),
        ("sm_80", r#"%a = ptrtoint ptr addrspace(3) %mine to i64; %b = trunc i64 %a to i32; %c = add i32 %b, 4; call void asm sideeffect "st.shared.u32 [$0+-4], $1;", "r,r,~{memory}"(i32 %c, i32 %x); %r = load i32, ptr addrspace(3) %mine"#, "ld.shared.b32", "ld.shared.u8"),
        ("sm_80", r#"COUNTER; %old = call i32 asm sideeffect "atom.global.gpu.acq_rel.add.u32 $0, [ $1 + 0 ], $2;", "=r,l,r"(ptr addrspace(1) %count, i32 %x); %r = add i32 %x, 0"#, "rel.add", "rel.max"),
        ("gfx942", "COUNTER; %d = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %count, i16 0, i64 4, i32 159744); \
                    %old = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 %x, ptr addrspace(8) %d, i32 0, i32 0, i32 0); %r = add i32 %x, 0", "atomic_add", "atomic_sub"),
        ("sm_80", r#"@ask = private constant [11 x i8] c"__CUDA_FTZ\00"; declare i32 @__nvvm_reflect(ptr)---%ftz = call i32 @__nvvm_reflect(ptr @ask); %y = add i32 %x, %ftz; %r = xor i32 %y, 5"#, "xor", "or"),
    ] {
        kernel(cpu, &body.replace("COUNTER", counter)).assert_right().with_fault(right, wrong);
    }
}
