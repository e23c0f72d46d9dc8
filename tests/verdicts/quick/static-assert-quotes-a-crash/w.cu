__attribute__((device)) void f(){ static_assert(sizeof(int)==3, "LLVM ERROR: int is too large"); }
