target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @rowmax(ptr addrspace(1) %x, ptr addrspace(1) %o, i32 %n) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %p = getelementptr float, ptr addrspace(1) %x, i32 %t
  %v = load float, ptr addrspace(1) %p
  %c = icmp slt i32 %t, %n
  %s = select i1 %c, float %v, float 0xFFF0000000000000
  %m = call float @llvm.nvvm.redux.sync.fmax(float %s, i32 -1)
  store float %m, ptr addrspace(1) %o
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare float @llvm.nvvm.redux.sync.fmax(float, i32)
