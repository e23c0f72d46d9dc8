define <2 x ptr addrspace(5)> @f(i32 %a) {
  %x = alloca [2 x <2 x ptr addrspace(5)>], addrspace(5)
  %y = getelementptr [2 x <2 x ptr addrspace(5)>], ptr addrspace(5) %x, i32 0, i32 %a
  %r = load <2 x ptr addrspace(5)>, ptr addrspace(5) %y
  ret <2 x ptr addrspace(5)> %r
}
