// The mock must catch each misuse that its README lists, or tests that pass on it prove little.
#include <wavesmith/testing.hpp>

#include <hip/hip_runtime_api.h>
#include <hip_mock.h>

#include <thread>

using namespace wavesmith::testing;

namespace {

const int configured = setenv("HIP_MOCK_DEVICES", "gfx942,gfx942,gfx90a,gfx942", 1);

constexpr const char* store_kernel = R"(
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.text
.globl store
.p2align 8
store:
  s_load_dword s2, s[0:1], 0
  s_load_dwordx2 s[4:5], s[0:1], 8
  v_mov_b32 v0, 0
  s_waitcnt lgkmcnt(0)
  v_mov_b32 v1, s2
  global_store_dword v0, v1, s[4:5]
  s_endpgm
.rodata
.p2align 6
.amdhsa_kernel store
  .amdhsa_kernarg_size 16
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 4
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: store, .symbol: store.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
      .max_flat_workgroup_size: 64, .sgpr_count: 8, .vgpr_count: 4,
      .args: [{ .offset: 0, .size: 4, .value_kind: by_value },
              { .offset: 8, .size: 8, .value_kind: global_buffer }] }
.end_amdgpu_metadata
)";

const std::string& code() {
  static const std::string bytes = TestGraph().assemble(store_kernel);
  return bytes;
}

/// A kernel that stores a number in a cell, with a stream of its own.
struct Store {
  explicit Store(int device = 0, unsigned flags = hipStreamNonBlocking) {
    REQUIRE(hipSetDevice(device) == hipSuccess);
    REQUIRE(hipModuleLoadData(&module, code().data()) == hipSuccess);
    REQUIRE(hipModuleGetFunction(&function, module, "store") == hipSuccess);
    REQUIRE(hipStreamCreateWithFlags(&stream, flags) == hipSuccess);
    REQUIRE(hipMalloc(&cell, sizeof(int)) == hipSuccess);
  }

  hipError_t launch(int value, unsigned rows = 1, unsigned threads = 1) {
    void* parameters[] = {&value, static_cast<void*>(&cell)};
    return hipModuleLaunchKernel(function, 1, rows, 1, threads, 1, 1, 0, stream, parameters,
                                 nullptr);
  }

  int read() const {
    int value = 0;
    REQUIRE(hipMemcpy(&value, cell, sizeof value, hipMemcpyDeviceToHost) == hipSuccess);
    return value;
  }

  hipModule_t module{};
  hipFunction_t function{};
  hipStream_t stream{};
  void* cell{};
};

} // namespace

TEST_CASE("work runs only when something waits for it") {
  Store apart;
  hipEvent_t event{};
  float milliseconds = 0;
  REQUIRE(hipEventCreate(&event) == hipSuccess);
  CHECK(apart.launch(7) == hipSuccess);
  CHECK(hipEventRecord(event, apart.stream) == hipSuccess);
  CHECK(apart.read() != 7);
  CHECK(hip_mock_pending() == 2);
  CHECK(hipEventElapsedTime(&milliseconds, event, event) == hipErrorNotReady);
  CHECK(hipModuleUnload(apart.module) == hipErrorIllegalState);
  CHECK(hipEventSynchronize(event) == hipSuccess);
  CHECK(apart.read() == 7);
  CHECK(hipModuleUnload(apart.module) == hipSuccess);
  CHECK(apart.launch(7) == hipErrorInvalidHandle);

  Store blocking(0, hipStreamDefault);
  CHECK(blocking.launch(8) == hipSuccess);
  CHECK(blocking.read() == 8);
}

TEST_CASE("launches are checked, and their arguments copied at once") {
  Store store;
  struct {
    int value;
    void* cell;
  } buffer{5, store.cell};
  size_t size = sizeof buffer - 1;
  void* extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, &buffer, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  const auto launch = [&](void** parameters, void** packed) {
    return hipModuleLaunchKernel(store.function, 1, 1, 1, 1, 1, 1, 0, store.stream, parameters,
                                 packed);
  };
  CHECK(launch(nullptr, extra) == hipErrorInvalidValue);
  size = sizeof buffer;
  CHECK(launch(extra, extra) == hipErrorInvalidValue);
  CHECK(launch(nullptr, nullptr) == hipErrorInvalidValue);
  CHECK(store.launch(1, 0) == hipErrorInvalidValue);
  CHECK(store.launch(1, 65537) == hipErrorInvalidValue);
  CHECK(store.launch(1, 1, 65) == hipErrorLaunchFailure);
  CHECK(launch(nullptr, extra) == hipSuccess);
  buffer.value = 6;
  CHECK(hipStreamSynchronize(store.stream) == hipSuccess);
  CHECK(store.read() == 5);
}

TEST_CASE("modules and memory belong to one device, and each thread has its own") {
  Store first(0);
  Store last(3);
  CHECK(first.launch(1) == hipErrorInvalidDevice);
  std::thread([&] { CHECK(first.launch(1) == hipSuccess); }).join();
  last.cell = first.cell;
  CHECK(last.launch(2) == hipSuccess);
  CHECK(hipStreamSynchronize(last.stream) == hipErrorIllegalAddress);
  CHECK(hipDeviceSynchronize() == hipErrorIllegalAddress);
  CHECK(hipSetDevice(2) == hipSuccess);
  CHECK(hipModuleLoadData(&last.module, code().data()) == hipErrorNoBinaryForGpu);
  CHECK(hipSetDevice(4) == hipErrorInvalidDevice);
  CHECK(hipStreamSynchronize(first.stream) == hipSuccess);
}

TEST_CASE("memory is tracked, calls are counted, and failures can be injected") {
  const Store store(1);
  int64_t wide = 0;
  CHECK(hipMemcpy(&wide, store.cell, 8, hipMemcpyDeviceToHost) == hipErrorInvalidValue);
  CHECK(hipMemcpy(&wide, store.cell, 4, hipMemcpyHostToDevice) == hipErrorInvalidMemcpyDirection);
  const long live = hip_mock_live();
  const long frees = hip_mock_calls("hipFree");
  hip_mock_fail("hipFree", 1, hipErrorUnknown);
  CHECK(hipFree(store.cell) == hipErrorUnknown);
  CHECK(hipFree(store.cell) == hipSuccess);
  CHECK(hipFree(store.cell) == hipErrorInvalidValue);
  CHECK(hip_mock_live() == live - 1);
  CHECK(hip_mock_calls("hipFree") == frees + 3);
}
