template <class Name, class... A> void sycl_kernel_launch(A...) {}
template <class Name, class F> [[clang::sycl_kernel_entry_point(Name)]] void entry(F f) {
  f();
}
void run(__float128 *p) {
  entry<class K>([=] {
    p[0] = p[0];
  });
}
