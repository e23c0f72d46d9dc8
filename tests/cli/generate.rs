//! `warpsmith generate`.

use crate::sandbox::Sandbox;

fn generate(sandbox: &Sandbox, args: &str) -> String {
    sandbox
        .warpsmith(&format!("generate {args}"))
        .exits(0)
        .stdout
}

#[test]
fn the_same_seed_gives_the_same_bytes_and_another_seed_does_not() {
    let sandbox = Sandbox::new();
    for args in [
        "--target amdgcn",
        "--target nvptx --lang cuda --toolchain 22",
    ] {
        let [first, again, other] = ["--seed 7 -j1", "--seed 7 -j2", "--seed 8"]
            .map(|seed| generate(&sandbox, &format!("{seed} {args}")));
        assert_eq!(first, again);
        assert_ne!(first, other);
    }
}

#[test]
fn ir_passes_the_verifier_of_the_version_that_it_is_for() {
    let sandbox = Sandbox::new();
    for (version, target) in [(14, "nvptx"), (19, "amdgcn"), (22, "spirv")] {
        let flag = if version == 14 {
            "-opaque-pointers"
        } else {
            ""
        };
        for seed in 0..3 {
            let args = format!("--seed {seed} --target {target} --toolchain {version}");
            sandbox.write("generated.ll", generate(&sandbox, &args));
            sandbox
                .run(&format!(
                    "opt-{version} {flag} -passes=verify -disable-output generated.ll"
                ))
                .exits(0);
        }
    }
}

#[test]
fn kernels_of_every_language_get_through_the_front_end_with_their_bodies() {
    const PTX: &str = "--target=nvptx64-nvidia-cuda -march=sm_80 -Xclang -target-feature -Xclang +ptx70 -nogpulib";
    const GCN: &str = "--target=amdgcn-amd-amdhsa -mcpu=gfx90a -nogpulib";
    const SPV: &str = "--target=spirv64 -fintegrated-objemitter";
    const SYCL: &str = "-x c++ -std=c++17 -Xclang -fsycl-is-device -Xclang -aux-triple -Xclang x86_64-unknown-linux-gnu";
    const CUDA: &str = "-x cuda --cuda-device-only -nocudainc -nocudalib";
    const HIP: &str = "-x hip --cuda-device-only -nogpuinc -nogpulib";
    const CL: &str = "-x cl -cl-std=CL2.0 -Xclang -cl-ext=+cl_khr_fp16";
    let sandbox = Sandbox::new();
    for (seed, (lang, target, language, machine, convention)) in (1..).zip([
        ("sycl", "nvptx", SYCL, PTX, "ptx_kernel"),
        ("sycl", "amdgcn", SYCL, GCN, "amdgpu_kernel"),
        ("sycl", "spirv", SYCL, SPV, "spir_kernel"),
        (
            "cuda",
            "nvptx",
            CUDA,
            "--cuda-gpu-arch=sm_80 --cuda-feature=+ptx70",
            "ptx_kernel",
        ),
        ("cuda", "spirv", CUDA, "--offload=spirv64", "spir_kernel"),
        (
            "hip",
            "amdgcn",
            HIP,
            "--offload-arch=gfx90a",
            "amdgpu_kernel",
        ),
        ("hip", "spirv", HIP, "--offload=spirv64", "spir_kernel"),
        ("opencl", "nvptx", CL, PTX, "ptx_kernel"),
        ("opencl", "amdgcn", CL, GCN, "amdgpu_kernel"),
        ("opencl", "spirv", CL, SPV, "spir_kernel"),
    ]) {
        // Only the body of the kernel can bring a division into the IR.
        let args =
            format!("--seed {seed} --lang {lang} --target {target} --toolchain 22 --focus fdiv");
        sandbox.write("kernel.txt", generate(&sandbox, &args));
        let ir = sandbox
            .run(&format!(
                "clang-22 {language} {machine} -S -emit-llvm kernel.txt -o -"
            ))
            .exits(0)
            .stdout;
        assert!(
            ir.contains(convention) && ir.contains(" = fdiv "),
            "{args}\n{ir}"
        );
    }
}

#[test]
fn amdgcn_gets_no_buffer_access_over_128_bits() {
    let sandbox = Sandbox::new();
    for seed in 0..20 {
        let args = format!("--seed {seed} --target amdgcn");
        let loads = generate(
            &sandbox,
            &format!("{args} --focus amdgcn.raw.buffer.load,i64"),
        );
        let is_narrow = |ty: &str| {
            ["i32", "i64", "v1i64", "v2i64"]
                .iter()
                .any(|narrow| ty.starts_with(narrow))
        };
        assert!(
            loads.split("buffer.load.").skip(1).all(is_narrow),
            "{loads}"
        );
    }
}
