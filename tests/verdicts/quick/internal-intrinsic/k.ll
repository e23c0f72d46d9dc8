declare i32 @llvm.amdgcn.workitem.id.x()
declare { i1, i32 } @llvm.amdgcn.if.i32(i1)
declare void @llvm.amdgcn.end.cf.i32(i32)
define amdgpu_kernel void @guard(ptr addrspace(1) %o, i32 %n) {
  %t = call i32 @llvm.amdgcn.workitem.id.x()
  %c = icmp ult i32 %t, %n
  %s = call { i1, i32 } @llvm.amdgcn.if.i32(i1 %c)
  %go = extractvalue { i1, i32 } %s, 0
  %m = extractvalue { i1, i32 } %s, 1
  br i1 %go, label %body, label %done
body:
  store i32 %t, ptr addrspace(1) %o
  br label %done
done:
  call void @llvm.amdgcn.end.cf.i32(i32 %m)
  ret void
}
