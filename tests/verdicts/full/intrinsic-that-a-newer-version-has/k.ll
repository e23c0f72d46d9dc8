declare void @llvm.nvvm.tcgen05.fence.before.thread.sync()
define ptx_kernel void @handoff(ptr addrspace(1) %f) {
  call void @llvm.nvvm.tcgen05.fence.before.thread.sync()
  store i32 1, ptr addrspace(1) %f
  ret void
}
