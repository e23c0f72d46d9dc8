; RUN: llc -mcpu=gfx90a -filetype=obj %s
target triple = "amdgcn-amd-amdhsa"

define void @f() {
  call void asm sideeffect "v_mvo_b32 v0, 0", ""()
  ret void
}
