define amdgpu_kernel void @f0_(i1 %a4, { { <5 x float> } } %a5, <32 x float> %a7, ptr addrspace(1) %a12, i1 %a15, { {}, <5 x float> } %a16, <32 x float> %a18, ptr addrspace(1) %a20, ptr addrspace(1) %a23, ptr addrspace(1) %a24, ptr addrspace(1) %a25) {
entry:
  br i1 %a4, label %then1, label %join3

then1:
  unreachable

join3:
  %v6 = phi { { <5 x float> } } [ %a5, %entry ]
  %v8 = call { <32 x float>, <32 x float> } @llvm.modf.v32f32(<32 x float> %a7)
  %v13 = load i32, ptr addrspace(1) %a12
  %v14 = icmp slt i32 %v13, %v13
  br i1 %v14, label %left9, label %right10

left9:
  %v17 = phi { {}, <5 x float> } [ %a16, %join3 ], [ %v21, %right10 ]
  %v19 = call { <32 x float>, <32 x float> } @llvm.modf.v32f32(<32 x float> %a18)
  store { <32 x float>, <32 x float> } %v19, ptr addrspace(1) %a20
  br label %right10

right10:
  %v21 = phi { {}, <5 x float> } [ %a16, %join3 ], [ %v17, %left9 ]
  %v22 = call { <5 x float>, <5 x float> } @llvm.modf.v5f32(<5 x float> <float 0.5, float -0.0, float -2.0, float 0.5, float 0x36A0000000000000>)
  store { <5 x float>, <5 x float> } %v22, ptr addrspace(1) %a23
  br i1 %a15, label %exit11, label %left9

exit11:
  store { { <5 x float> } } %v6, ptr addrspace(1) %a24
  store { <32 x float>, <32 x float> } %v8, ptr addrspace(1) %a25
  ret void
}

declare { <32 x float>, <32 x float> } @llvm.modf.v32f32(<32 x float>)
declare { <5 x float>, <5 x float> } @llvm.modf.v5f32(<5 x float>)
