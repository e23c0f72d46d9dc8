int host();
__attribute__((host, device)) int both() { return host(); }
__attribute__((global)) void k(int *p) { *p = both(); }
