define {} @f(ptr addrspace(7) %p) {
  %r = load {}, ptr addrspace(7) %p
  ret {} %r
}
