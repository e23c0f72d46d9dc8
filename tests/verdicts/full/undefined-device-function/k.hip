template <class T> __attribute__((device)) T bump(T *, T);
template <> __attribute__((device)) int bump(int *p, int v) { return __atomic_fetch_add(p, v, 0); }
__attribute__((global)) void count(int *a, unsigned short *b) { bump(a, 1); bump<unsigned short>(b, 1); }
