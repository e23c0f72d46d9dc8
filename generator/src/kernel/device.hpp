#if defined(__NVPTX__)
__device__ inline unsigned local_id() { return __nvvm_read_ptx_sreg_tid_x(); }
__device__ inline unsigned group_id() { return __nvvm_read_ptx_sreg_ctaid_x(); }
__device__ inline void sync_threads() { __nvvm_bar_sync(0); }
#elif defined(__AMDGCN__)
__device__ inline unsigned local_id() { return __builtin_amdgcn_workitem_id_x(); }
__device__ inline unsigned group_id() { return __builtin_amdgcn_workgroup_id_x(); }
__device__ inline void sync_threads() {
  __atomic_thread_fence(__ATOMIC_RELEASE);
  __builtin_amdgcn_s_barrier();
  __atomic_thread_fence(__ATOMIC_ACQUIRE);
}
#else
__device__ unsigned long __spirv_BuiltInLocalInvocationId(int);
__device__ unsigned long __spirv_BuiltInWorkgroupId(int);
__device__ __attribute__((convergent)) void __spirv_ControlBarrier(int, int, int) noexcept;
__device__ inline unsigned local_id() { return __spirv_BuiltInLocalInvocationId(0); }
__device__ inline unsigned group_id() { return __spirv_BuiltInWorkgroupId(0); }
// Workgroup scope, and sequential consistency for workgroup memory.
__device__ inline void sync_threads() { __spirv_ControlBarrier(2, 2, 0x110); }
#endif
__device__ inline unsigned global_id() { return group_id() * 64 + local_id(); }
