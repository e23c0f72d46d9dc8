// RUN: split-file %s %t
// RUN: %clang_cc1 -triple nvptx64-nvidia-cuda -target-cpu sm_80 -target-feature +ptx80 -O2 -S %t/main.cpp -o -

//--- fraction.h
inline float fraction(float x) {
  float whole;
  return __builtin_modff(x, &whole);
}

//--- main.cpp
#include "fraction.h"
float twice(float x) { return 2 * fraction(x); }
