// As much of SYCL as the kernels use, for compiling the device side without the real headers.
namespace sycl {
template <class To, class From> To bit_cast(const From &from) { return __builtin_bit_cast(To, from); }

// Every target has __fp16, even where it lacks _Float16.
class half {
  __fp16 value;
public:
  half() = default;
  half(float f) : value(f) {}
  operator float() const { return value; }
};

namespace ext::oneapi {
class bfloat16 {
  unsigned short bits;
public:
  bfloat16() = default;
  bfloat16(float f) {
    unsigned u = bit_cast<unsigned>(f);
    bits = f != f ? 0x7fc0 : (u + 0x7fff + (u >> 16 & 1)) >> 16;
  }
  operator float() const { return bit_cast<float>(unsigned(bits) << 16); }
};
} // namespace ext::oneapi

template <class T, int N> class alignas(sizeof(T) * (N == 3 ? 4 : N)) vec {
  T lanes[N == 3 ? 4 : N];
public:
  vec() = default;
  explicit vec(T all) { for (T &lane : lanes) lane = all; }
  T operator[](int i) const { return lanes[i]; }
  template <class To> To as() const { return bit_cast<To>(*this); }
};

template <int> struct nd_range { nd_range(unsigned long, unsigned long) {} };
template <int> struct group {};
template <int D> struct nd_item {
  unsigned long get_global_id(int) const { return global_id(); }
  unsigned long get_local_id(int) const { return local_id(); }
  group<D> get_group() const { return {}; }
};
template <int D> void group_barrier(group<D>) { sync_threads(); }

// clang 23 looks this up for every entry point.
template <class Name, class... Args> void sycl_kernel_launch(const char *, Args...) {}

// Before clang 21 there are no entry points, so a kernel is compiled as a plain function.
template <class Name, class Kernel>
#if defined(__INTEL_LLVM_COMPILER)
[[clang::sycl_kernel]]
#elif __clang_major__ >= 21
[[clang::sycl_kernel_entry_point(Name)]]
#else
[[gnu::noinline]]
#endif
void entry(Kernel kernel) { kernel(nd_item<1>()); }

struct handler {
  template <class Name, class Kernel> void parallel_for(nd_range<1>, Kernel kernel) { entry<Name>(kernel); }
};
struct queue {
  template <class Commands> void submit(Commands commands) { handler cgh; commands(cgh); }
};

template <class T, int> class local_accessor {
  __attribute__((opencl_local)) T *data = nullptr;
public:
  local_accessor(unsigned long, handler &) {}
  T &operator[](unsigned long i) const { return ((T *)data)[i]; }
};

enum class memory_order { relaxed = __ATOMIC_RELAXED, acq_rel = __ATOMIC_ACQ_REL, seq_cst = __ATOMIC_SEQ_CST };
enum class memory_scope { system };
template <class T, memory_order Order, memory_scope> class atomic_ref {
  T *at;
public:
  explicit atomic_ref(T &object) : at(&object) {}
  T fetch_add(T x) const { return __atomic_fetch_add(at, x, int(Order)); }
  T fetch_sub(T x) const { return __atomic_fetch_sub(at, x, int(Order)); }
  T fetch_and(T x) const { return __atomic_fetch_and(at, x, int(Order)); }
  T fetch_or(T x) const { return __atomic_fetch_or(at, x, int(Order)); }
  T fetch_xor(T x) const { return __atomic_fetch_xor(at, x, int(Order)); }
  T fetch_min(T x) const { return __atomic_fetch_min(at, x, int(Order)); }
  T fetch_max(T x) const { return __atomic_fetch_max(at, x, int(Order)); }
};
} // namespace sycl
