typedef _Float16 half2 __attribute__((ext_vector_type(2)));
__attribute__((global)) void k(half2 *out, float *in, float acc) {
  acc += in[0];
  out[0] += __builtin_bit_cast(half2, acc);
}
