// NVIDIA's driver API, bound at run time. All of it is the same from CUDA 11 on; tests/cuda holds
// it to CUDA's own header.
#pragma once

#include <wavesmith/device/library.hpp>

namespace cuda {

using wavesmith::device::Function;
using Status = int;
using Handle = void*;
using Address = unsigned long long;

constexpr Status success = 0;
constexpr Status out_of_memory = 2;

/// An illegal address, or one of the errors from a stack overflow to a failed launch.
constexpr bool is_fault(Status status) { return status == 700 || (status >= 714 && status <= 719); }

// Of a device.
constexpr int multiprocessor_count = 16;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;
// Of a function.
constexpr int static_shared_bytes = 1;
constexpr int local_bytes = 3;
constexpr int registers = 4;
constexpr int max_dynamic_shared_bytes = 8;
// Of a load.
constexpr int error_log = 5;
constexpr int error_log_bytes = 6;
// Of a tensor map. Its type is UINT8, UINT16, UINT32 or UINT64, and its swizzle none, or of 32 to
// 128 bytes.
constexpr int map_type(uint32_t element_bytes) { return static_cast<int>(element_bytes / 2); }
constexpr int map_swizzle(uint32_t bytes) {
  return bytes == 128 ? 3 : static_cast<int>(bytes / 32);
}
constexpr int l2_promotion_256 = 3;
// Of a launch.
constexpr uintptr_t buffer_pointer_key = 1;
constexpr uintptr_t buffer_size_key = 2;

struct Api {
  wavesmith::device::Library library;

  Function<unsigned> init{library, "cuInit"};
  Function<Status, const char**> get_error_name{library, "cuGetErrorName"};
  Function<int*> driver_get_version{library, "cuDriverGetVersion"};
  Function<int*> device_get_count{library, "cuDeviceGetCount"};
  Function<int*, int> device_get{library, "cuDeviceGet"};
  Function<char*, int, int> device_get_name{library, "cuDeviceGetName"};
  Function<int*, int, int> device_get_attribute{library, "cuDeviceGetAttribute"};
  Function<Handle*, int> primary_context_retain{library, "cuDevicePrimaryCtxRetain"};
  Function<Handle> context_push{library, "cuCtxPushCurrent_v2"};
  Function<Handle*> context_pop{library, "cuCtxPopCurrent_v2"};
  Function<Address*, size_t> mem_alloc{library, "cuMemAlloc_v2"};
  Function<Address> mem_free{library, "cuMemFree_v2"};
  Function<size_t*, size_t*> mem_get_info{library, "cuMemGetInfo_v2"};
  Function<Address, const void*, size_t> copy_to_device{library, "cuMemcpyHtoD_v2"};
  Function<void*, Address, size_t> copy_to_host{library, "cuMemcpyDtoH_v2"};
  Function<Address, unsigned char, size_t, Handle> memset_async{library, "cuMemsetD8Async"};
  Function<Handle> stream_synchronize{library, "cuStreamSynchronize"};
  Function<Handle*, unsigned> event_create{library, "cuEventCreate"};
  Function<Handle, Handle> event_record{library, "cuEventRecord"};
  Function<float*, Handle, Handle> event_elapsed_time{library, "cuEventElapsedTime"};
  Function<Handle> event_destroy{library, "cuEventDestroy_v2"};
  Function<Handle*, const void*, unsigned, int*, void**> module_load{library, "cuModuleLoadDataEx"};
  Function<Handle*, Handle, const char*> module_get_function{library, "cuModuleGetFunction"};
  Function<Handle> module_unload{library, "cuModuleUnload"};
  Function<int*, int, Handle> function_get_attribute{library, "cuFuncGetAttribute"};
  Function<Handle, int, int> function_set_attribute{library, "cuFuncSetAttribute"};
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
           void**, void**>
      launch_kernel{library, "cuLaunchKernel"};

  /// Only CUDA 12 and later have it.
  using Encode = Function<void*, int, unsigned, void*, const uint64_t*, const uint64_t*,
                          const uint32_t*, const uint32_t*, int, int, int, int>;
  Encode encode_tensor_map() { return {library, "cuTensorMapEncodeTiled"}; }

  std::string error_name(Status status) const {
    const char* name = nullptr;
    get_error_name.call(status, &name);
    return name != nullptr ? name : fmt::format("error {}", status);
  }

  void check(const char* function, Status status) const {
    if (is_fault(status))
      wavesmith::fail("the kernel faulted on the device ({} from {}); compute-sanitizer may show "
                      "where",
                      error_name(status), function);
    if (status != success)
      wavesmith::fail("{} returned {} ({})", function, error_name(status), status);
  }

  template <class... Args>
  void call(const Function<Args...>& function, std::type_identity_t<Args>... args) const {
    check(function.name, function.call(args...));
  }
};

} // namespace cuda
