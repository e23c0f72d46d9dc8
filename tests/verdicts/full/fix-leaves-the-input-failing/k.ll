target triple = "nvptx64-nvidia-cuda"

define void @fill(i32 addrspace(1)* %x, i16 addrspace(1)* %o, i1 %m) {
  %w = load i32, i32 addrspace(1)* %x, align 4
  %hi = lshr i32 %w, 16
  %t = trunc i32 %hi to i16
  %b = bitcast i16 %t to bfloat
  %s = select i1 %m, bfloat %b, bfloat 0xRFF80
  %r = bitcast bfloat %s to i16
  store i16 %r, i16 addrspace(1)* %o, align 2
  ret void
}
