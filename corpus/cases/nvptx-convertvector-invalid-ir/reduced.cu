template <class T, int N> using Vec = T __attribute__((ext_vector_type(N)));
__attribute__((global)) void k37_kernel(Vec<__bf16, 2> *out3, Vec<_Float16, 2> v2) {
  out3[0] = __builtin_convertvector(v2, Vec<__bf16, 2>);
}
