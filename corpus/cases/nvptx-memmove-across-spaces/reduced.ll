declare void @llvm.memmove.p0.p1.i32(ptr, ptr addrspace(1), i32, i1)

define void @f(ptr %p, ptr addrspace(1) %q, i32 %a) {
  call void @llvm.memmove.p0.p1.i32(ptr %p, ptr addrspace(1) %q, i32 %a, i1 false)
  ret void
}
