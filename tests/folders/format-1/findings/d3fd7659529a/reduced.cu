typedef _Float16 h2 __attribute__((ext_vector_type(2)));
typedef __bf16 b2 __attribute__((ext_vector_type(2)));
__attribute__((global)) void k(h2 *in, b2 *out) {
  *out = __builtin_convertvector(*in, b2);
}
