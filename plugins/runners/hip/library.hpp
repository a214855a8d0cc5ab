// The user's libamdhip64, found and bound at run time. All that is declared here is the same in
// HIP 5, 6 and 7, unless it says otherwise; tests/hip holds it to HIP 5's own header.
#pragma once

#include <wavesmith/device/library.hpp>

#include <array>
#include <filesystem>
#include <sstream>
#include <vector>

namespace hip {

using wavesmith::device::Function;
using wavesmith::device::Library;
using Status = int;
using Handle = void*;

constexpr Status success = 0;
constexpr Status out_of_memory = 2;
constexpr Status illegal_address = 700;
constexpr Status launch_failure = 719;
constexpr int host_to_device = 1;
constexpr int device_to_host = 2;
constexpr int multiprocessor_count = 63;
constexpr uintptr_t buffer_pointer_key = 1;
constexpr uintptr_t buffer_size_key = 2;
constexpr uintptr_t end_key = 3;

/// HIP 6 rearranged hipDeviceProp_t. Each layout has its own function, and starts with the name.
struct PropertiesLayout {
  const char* function;
  size_t architecture_offset;
};
constexpr PropertiesLayout properties_5{"hipGetDeviceProperties", 396};
constexpr PropertiesLayout properties_6{"hipGetDevicePropertiesR0600", 1160};
struct alignas(8) Properties {
  std::array<char, 4096> bytes{}; ///< more than either layout takes
};

/// Where to try, in order. ROCm's own folders come before the system's, whose HIP is often older.
inline std::vector<std::string> library_candidates() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value != nullptr ? value : "");
  };
  const std::string rocm = variable("ROCM_PATH");
  std::istringstream folders(
      fmt::format("{}:{}/lib", variable("LD_LIBRARY_PATH"), rocm.empty() ? "/opt/rocm" : rocm));
  std::vector<std::string> names{"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                                 "libamdhip64.so"};
  std::error_code unreadable;
  for (std::string folder; std::getline(folders, folder, ':');)
    for (const std::string& name : names)
      if (const std::string file = fmt::format("{}/{}", folder, name);
          !folder.empty() && std::filesystem::exists(file, unreadable))
        return {file};
  return names;
}

struct Api {
  Library library;

  Function<int*> get_device_count{library, "hipGetDeviceCount"};
  Function<int*> runtime_get_version{library, "hipRuntimeGetVersion"};
  Function<int*, int, int> device_get_attribute{library, "hipDeviceGetAttribute"};
  Function<int> set_device{library, "hipSetDevice"};
  Function<void**, size_t> malloc{library, "hipMalloc"};
  Function<void*> free{library, "hipFree"};
  Function<size_t*, size_t*> mem_get_info{library, "hipMemGetInfo"};
  Function<void*, const void*, size_t, int> memcpy{library, "hipMemcpy"};
  Function<void*, int, size_t, Handle> memset_async{library, "hipMemsetAsync"};
  Function<Handle*> stream_create{library, "hipStreamCreate"};
  Function<Handle> stream_synchronize{library, "hipStreamSynchronize"};
  Function<Handle> stream_destroy{library, "hipStreamDestroy"};
  Function<Handle*> event_create{library, "hipEventCreate"};
  Function<Handle, Handle> event_record{library, "hipEventRecord"};
  Function<float*, Handle, Handle> event_elapsed_time{library, "hipEventElapsedTime"};
  Function<Handle> event_destroy{library, "hipEventDestroy"};
  Function<Handle*, const void*> module_load_data{library, "hipModuleLoadData"};
  Function<Handle*, Handle, const char*> module_get_function{library, "hipModuleGetFunction"};
  Function<Handle> module_unload{library, "hipModuleUnload"};
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
           void**, void**>
      module_launch_kernel{library, "hipModuleLaunchKernel"};
  const char* (*error_name)(Status) = library.find<const char*(Status)>("hipGetErrorName");
};

} // namespace hip
