// RUN: %clang_cc1 -fopenmp -x c -triple x86_64-unknown-linux -fopenmp-targets=nvptx64-nvidia-cuda -emit-llvm-bc %s -o %t-host.bc
// RUN: %clang_cc1 -fopenmp -x c -triple nvptx64-nvidia-cuda -target-cpu sm_80 -target-feature +ptx80 -fopenmp-targets=nvptx64-nvidia-cuda -S -O2 %s -fopenmp-is-target-device -fopenmp-host-ir-file-path %t-host.bc -o -
void f(float *p) {
#pragma omp target map(p[0:2])
 { p[0] = __builtin_modff(p[0], p + 1); }
}
