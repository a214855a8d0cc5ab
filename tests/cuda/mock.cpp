// A libcuda that records its calls, and refuses what CUDA's documentation forbids. See README.md.
#if __has_include(<cuda.h>) // linters read this file on machines without CUDA too
#include <cuda.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

// Drivers still export the first version, which is the only one before CUDA 12.8.
#undef cuEventElapsedTime

struct CUctx_st {
  int device;
};
struct CUmod_st {
  CUcontext context;
  std::string text;
};
struct CUfunc_st {
  CUcontext context;
  std::string name;
  size_t parameter_bytes = 0;
  int shared_limit = 48 << 10;
};
struct CUevent_st {
  double milliseconds = -1;
};

namespace {

constexpr size_t memory_bytes = 1 << 30;
constexpr int most_shared_bytes = 227 << 10;

struct State {
  pid_t process = 0; // that called cuInit. CUDA does not work in a fork of it
  CUctx_st contexts[2]{{0}, {1}};
  std::deque<CUmod_st> modules;
  std::map<std::pair<CUmodule, std::string>, CUfunc_st> functions;
  std::map<CUdeviceptr, std::vector<char>> memory;
  CUdeviceptr next_address = 0x7000'0000'0100; // only 256 bytes of alignment are promised
  std::vector<std::function<void()>> queue;
  double milliseconds = 0;
  CUresult fault = CUDA_SUCCESS;
} state;
thread_local std::vector<CUcontext> stack;

void record(const std::string& line) {
  if (const char* name = std::getenv("CUDA_MOCK_LOG"))
    if (std::FILE* log = std::fopen(name, "a")) {
      std::fprintf(log, "%s\n", line.c_str());
      std::fclose(log);
    }
}

enum class Needs { Nothing, Init, Context };

CUresult enter(const char* function, Needs needs) {
  record(function);
  if (const char* failing = std::getenv("CUDA_MOCK_FAIL");
      failing != nullptr && std::strcmp(failing, function) == 0)
    return CUDA_ERROR_UNKNOWN;
  if (needs != Needs::Nothing && state.process != getpid())
    return CUDA_ERROR_NOT_INITIALIZED;
  if (needs != Needs::Context)
    return CUDA_SUCCESS;
  return stack.empty() ? CUDA_ERROR_INVALID_CONTEXT : state.fault;
}

/// Null unless all the bytes lie in one allocation.
char* bytes_at(CUdeviceptr address, size_t bytes) {
  for (auto& [start, contents] : state.memory)
    if (address >= start && address + bytes <= start + contents.size())
      return contents.data() + (address - start);
  return nullptr;
}

/// Queued work runs only when something waits for it.
CUresult drain() {
  for (const auto& work : state.queue)
    work();
  state.queue.clear();
  return state.fault;
}

/// What the kernel of copy.ptx does. The addresses come first, and the count last.
void run_copy(const std::string& arguments) {
  struct {
    CUdeviceptr from, to;
    uint32_t count;
  } call{};
  arguments.copy(reinterpret_cast<char*>(&call), 2 * sizeof(CUdeviceptr));
  arguments.copy(reinterpret_cast<char*>(&call.count), 4, arguments.size() - 4);
  const size_t bytes = call.count * sizeof(float);
  const char* from = bytes_at(call.from, bytes);
  char* to = bytes_at(call.to, bytes);
  if (from == nullptr || to == nullptr)
    state.fault = CUDA_ERROR_ILLEGAL_ADDRESS;
  else
    std::memmove(to, from, bytes);
}

int capability() {
  const char* text = std::getenv("CUDA_MOCK_CAPABILITY");
  return text != nullptr ? std::stoi(text) : 90;
}

} // namespace

#define ENTER(needs)                                                                               \
  if (const CUresult status = enter(__func__, Needs::needs))                                       \
  return status
#define REQUIRE(condition, error)                                                                  \
  if (const bool holds = (condition); !holds)                                                      \
  return CUDA_ERROR_##error

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int wavesmith_simulated_device = 1;

CUresult cuGetErrorName(CUresult error, const char** name) {
#define NAMED(error)                                                                               \
  {                                                                                                \
    CUDA_ERROR_##error, "CUDA_ERROR_" #error                                                       \
  }
  static const std::map<CUresult, const char*> names{NAMED(NO_DEVICE),       NAMED(INVALID_VALUE),
                                                     NAMED(ILLEGAL_ADDRESS), NAMED(UNKNOWN),
                                                     NAMED(INVALID_PTX),     NAMED(NOT_FOUND)};
  *name = names.contains(error) ? names.at(error) : nullptr;
  return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) {
  ENTER(Nothing);
  REQUIRE(flags == 0, INVALID_VALUE);
  REQUIRE(capability() != 0, NO_DEVICE);
  REQUIRE(state.process == 0 || state.process == getpid(), NOT_INITIALIZED);
  state.process = getpid();
  return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int* version) {
  ENTER(Nothing);
  *version = 12080;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int* count) {
  ENTER(Init);
  *count = 2;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGet(CUdevice* device, int number) {
  ENTER(Init);
  REQUIRE(number == 0 || number == 1, INVALID_DEVICE);
  *device = number;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* name, int length, CUdevice device) {
  ENTER(Init);
  std::snprintf(name, length, "Recorder %d (mock, not hardware)", device);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice) {
  ENTER(Init);
  const std::map<CUdevice_attribute, int> values{
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability() / 10},
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability() % 10},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 132}};
  REQUIRE(values.contains(which), INVALID_VALUE);
  *value = values.at(which);
  return CUDA_SUCCESS;
}

// It does not make the context current.
CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  ENTER(Init);
  *context = &state.contexts[device];
  return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context) {
  ENTER(Init);
  REQUIRE(context == &state.contexts[0] || context == &state.contexts[1], INVALID_CONTEXT);
  stack.push_back(context);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  ENTER(Init);
  REQUIRE(!stack.empty(), INVALID_CONTEXT);
  *context = stack.back();
  stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  ENTER(Init);
  *context = stack.empty() ? nullptr : stack.back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice* device) {
  ENTER(Context);
  *device = stack.back()->device;
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  ENTER(Context);
  REQUIRE(bytes > 0, INVALID_VALUE);
  REQUIRE(bytes <= memory_bytes, OUT_OF_MEMORY);
  *address = state.next_address;
  state.next_address += 2 * memory_bytes;
  state.memory[*address].assign(bytes, 'J');
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  ENTER(Context);
  REQUIRE(state.memory.erase(address) == 1, INVALID_VALUE);
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* available, size_t* total) {
  ENTER(Context);
  *available = *total = memory_bytes;
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  ENTER(Context);
  REQUIRE(bytes_at(to, bytes), INVALID_VALUE);
  const CUresult earlier = drain();
  std::memcpy(bytes_at(to, bytes), from, bytes);
  return earlier;
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  ENTER(Context);
  REQUIRE(bytes_at(from, bytes), INVALID_VALUE);
  const CUresult earlier = drain();
  std::memcpy(to, bytes_at(from, bytes), bytes);
  return earlier;
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) {
  ENTER(Context);
  REQUIRE(bytes_at(to, bytes), INVALID_VALUE);
  state.queue.emplace_back([=] { std::memset(bytes_at(to, bytes), value, bytes); });
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream) {
  ENTER(Context);
  return drain();
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  ENTER(Context);
  REQUIRE(flags == CU_EVENT_DEFAULT, INVALID_VALUE);
  *event = new CUevent_st;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream) {
  ENTER(Context);
  state.queue.emplace_back([=] { event->milliseconds = state.milliseconds; });
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent stop) {
  ENTER(Context);
  REQUIRE(start->milliseconds >= 0 && stop->milliseconds >= 0, NOT_READY);
  *milliseconds = static_cast<float>(stop->milliseconds - start->milliseconds);
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  ENTER(Context);
  state.queue.emplace_back([=] { delete event; });
  return CUDA_SUCCESS;
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned count,
                            CUjit_option* options, void** values) {
  ENTER(Context);
  std::map<CUjit_option, void*> given;
  for (unsigned i = 0; i < count; ++i)
    given[options[i]] = values[i];
  const std::string text = static_cast<const char*>(image);
  const bool is_cubin = text.starts_with("\177ELF");
  if (!is_cubin && !text.ends_with("}\n")) {
    std::snprintf(static_cast<char*>(given[CU_JIT_ERROR_LOG_BUFFER]),
                  reinterpret_cast<size_t>(given[CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES]),
                  "ptxas fatal: the text does not end with a kernel\n");
    return CUDA_ERROR_INVALID_PTX;
  }
  *module = &state.modules.emplace_back(
      CUmod_st{stack.back(), is_cubin ? ".entry copy(.b8 arguments[20])" : text});
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule module) {
  ENTER(Context);
  module->text.clear();
  return CUDA_SUCCESS;
}

// A library is the module of the context that loaded it.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* options,
                           void** values, unsigned count, CUlibraryOption*, void**, unsigned) {
  return cuModuleLoadDataEx(reinterpret_cast<CUmodule*>(library), image, count, options, values);
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  ENTER(Context);
  *module = reinterpret_cast<CUmodule>(library);
  REQUIRE((*module)->context == stack.back(), INVALID_CONTEXT);
  return CUDA_SUCCESS;
}

CUresult cuLibraryUnload(CUlibrary library) {
  return cuModuleUnload(reinterpret_cast<CUmodule>(library));
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  ENTER(Context);
  const size_t entry = module->text.find(std::string(".entry ") + name + "(");
  REQUIRE(entry != std::string::npos, NOT_FOUND);
  const size_t bytes = std::stoul(module->text.substr(module->text.find('[', entry) + 1));
  *function = &state.functions.try_emplace({module, name}, CUfunc_st{module->context, name, bytes})
                   .first->second;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction) {
  ENTER(Context);
  const std::map<CUfunction_attribute, int> values{{CU_FUNC_ATTRIBUTE_NUM_REGS, 40},
                                                   {CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 16},
                                                   {CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 8}};
  REQUIRE(values.contains(which), INVALID_VALUE);
  *value = values.at(which);
  return CUDA_SUCCESS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  ENTER(Context);
  REQUIRE(which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
  REQUIRE(value >= 0 && value <= most_shared_bytes, INVALID_VALUE);
  function->shared_limit = value;
  return CUDA_SUCCESS;
}

// The map is a text, which the launch that gets it records.
CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType type, cuuint32_t rank,
                                void* base, const cuuint64_t* sizes, const cuuint64_t* strides,
                                const cuuint32_t* box, const cuuint32_t* steps,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion, CUtensorMapFloatOOBfill fill) {
  ENTER(Context);
  REQUIRE(reinterpret_cast<uintptr_t>(map) % 64 == 0 && reinterpret_cast<uintptr_t>(base) % 16 == 0,
          INVALID_VALUE);
  REQUIRE(rank - 1 < 5 && type <= CU_TENSOR_MAP_DATA_TYPE_UINT32, INVALID_VALUE);
  REQUIRE(interleave == CU_TENSOR_MAP_INTERLEAVE_NONE && swizzle == CU_TENSOR_MAP_SWIZZLE_128B &&
              fill == CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE && box[0] << type == 128,
          INVALID_VALUE);
  std::string text = "map";
  for (size_t i = 0; i < rank; ++i) {
    REQUIRE(sizes[i] - 1 <= UINT32_MAX && box[i] - 1 < 256 && steps[i] == 1, INVALID_VALUE);
    REQUIRE(i == 0 || strides[i - 1] % 16 == 0, INVALID_VALUE);
    text += " " + std::to_string(sizes[i]) + (i == 0 ? "" : ":" + std::to_string(strides[i - 1]));
  }
  std::snprintf(reinterpret_cast<char*>(map), sizeof *map, "%s", text.c_str());
  return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned x, unsigned y, unsigned z, unsigned block_x,
                        unsigned block_y, unsigned block_z, unsigned shared_bytes, CUstream stream,
                        void** parameters, void** extra) {
  ENTER(Context);
  REQUIRE(function->context == stack.back(), INVALID_HANDLE);
  REQUIRE(x - 1 < INT32_MAX && y - 1 < 65535 && z - 1 < 65535, INVALID_VALUE);
  REQUIRE(block_x * block_y * block_z - 1 < 1024 && block_z <= 64, INVALID_VALUE);
  REQUIRE(shared_bytes <= static_cast<unsigned>(function->shared_limit), INVALID_VALUE);
  REQUIRE((parameters == nullptr) != (extra == nullptr), INVALID_VALUE);
  REQUIRE(extra == nullptr ||
              (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER &&
               extra[2] == CU_LAUNCH_PARAM_BUFFER_SIZE && extra[4] == CU_LAUNCH_PARAM_END &&
               *static_cast<size_t*>(extra[3]) == function->parameter_bytes),
          INVALID_VALUE);
  const std::string arguments(static_cast<char*>(extra != nullptr ? extra[1] : parameters[0]),
                              function->parameter_bytes);
  for (size_t at = 0; at < arguments.size(); at += sizeof(CUtensorMap))
    if (const std::string text = arguments.c_str() + at; text.starts_with("map ")) {
      REQUIRE(extra == nullptr, INVALID_VALUE);
      record(text);
    }
  record("launch device=" + std::to_string(stack.back()->device) +
         " stream=" + std::to_string(reinterpret_cast<uintptr_t>(stream)) +
         " blocks=" + std::to_string(uint64_t{x} * y * z));
  state.queue.emplace_back([=] {
    state.milliseconds += 250;
    if (function->name == "copy")
      run_copy(arguments);
  });
  return CUDA_SUCCESS;
}
}
// NOLINTEND(readability-identifier-naming)
#endif
