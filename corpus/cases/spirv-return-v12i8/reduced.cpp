using Vec = unsigned short __attribute__((ext_vector_type(9)));
[[clang::sycl_external]] void k6_submit(Vec *out5, Vec v2, Vec v4, Vec v3) {
  out5[0] = __builtin_elementwise_fshr(v2, v3, v4);
}
