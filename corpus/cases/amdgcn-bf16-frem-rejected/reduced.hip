__attribute__((global)) void k(__bf16 *out, __bf16 a, __bf16 b) {
  out[0] = __builtin_elementwise_fmod(a, b);
}
