// Kernels for compiled_test.cpp. They need no HIP headers.
#pragma clang force_cuda_host_device begin
#include "programs.hpp"
#pragma clang force_cuda_host_device end

#define KERNEL extern "C" __attribute__((global)) void
#define DEVICE __attribute__((device))
#define SHARED __attribute__((shared))

using namespace programs;

DEVICE static void barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

// Each lane has its own inputs, so this runs on the vector unit.
KERNEL __attribute__((flatten)) per_lane(const u64* in, u64* out) {
  const u32 i = __builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() +
                __builtin_amdgcn_workitem_id_x();
  evaluate(in[3 * i], in[3 * i + 1], in[3 * i + 2], {out + i * result_count});
}

// And this on the scalar unit, where it can.
KERNEL __attribute__((flatten)) per_workgroup(const u64* __restrict in, u64* __restrict out) {
  const u32 i = __builtin_amdgcn_workgroup_id_x();
  evaluate(in[3 * i], in[3 * i + 1], in[3 * i + 2], {out + i * result_count});
}

// The callee cannot tell which memory its pointer means, so it uses flat instructions.
[[gnu::noinline]] DEVICE static void add_to(u32* sum, u32 value) {
  __atomic_fetch_add(sum, value, __ATOMIC_RELAXED);
}

// For workgroups of 16x4x3. out[0..7] is a histogram, out[8] the sum and out[9] the minimum.
KERNEL reduce(const u32* in, u32* out) {
  SHARED u32 bins[8];
  SHARED u32 sums[192];
  const u32 item = __builtin_amdgcn_workitem_id_x() + 16 * __builtin_amdgcn_workitem_id_y() +
                   64 * __builtin_amdgcn_workitem_id_z();
  const u32 columns = __builtin_amdgcn_grid_size_x() / 16;
  const u32 group = __builtin_amdgcn_workgroup_id_x() + columns * __builtin_amdgcn_workgroup_id_y();
  const u32 value = in[192 * group + item];
  if (item < 8)
    bins[item] = 0;
  sums[item] = value;
  barrier();
  add_to(&bins[value % 8], 1);
  for (u32 width = 128; width > 0; width /= 2) {
    if (item < width && item + width < 192)
      sums[item] += sums[item + width];
    barrier();
  }
  if (item < 8)
    add_to(&out[item], bins[item]);
  if (item == 0)
    __atomic_fetch_add(&out[8], sums[0], __ATOMIC_RELAXED);
  __atomic_fetch_min(&out[9], value, __ATOMIC_RELAXED);
}
