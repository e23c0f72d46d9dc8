// RUN: %clang_cc1 -triple nvptx64-nvidia-cuda -emit-llvm-bc -DLIBRARY %s -o %t.bc
// RUN: %clang_cc1 -triple nvptx64-nvidia-cuda -mlink-builtin-bitcode %t.bc -S %s -o -
#ifdef LIBRARY
int one(void) { return 1; }
#else
int one(void);
int two(void) { return one() + 1; }
#endif
