// Runs a code object on an AMD GPU, through HIP's module API.
#include "library.hpp"

#include <wavesmith/device.hpp>

#include <bit>
#include <map>

using namespace wavesmith;

namespace {

constexpr auto options = device::with_options(
    {{"library", WS_OPTION_STRING, "\"\"",
      "The libamdhip64 to load. If empty: from LD_LIBRARY_PATH, ROCm's folder or the system's."}});

void* as_pointer(uint64_t address) { return std::bit_cast<void*>(address); }

class HipDriver final : public device::Driver {
public:
  HipDriver(const std::vector<std::string>& libraries, const std::string& advice)
      : api_{{libraries, "HIP 5, 6 or 7",
              "Install ROCm, or name its libamdhip64 with --set hip.library=FILE; " + advice}},
        advice_(advice) {}

  // An error here would only repeat the one that is on its way to the user.
  ~HipDriver() override {
    if (stream_ != nullptr)
      api_.stream_synchronize.call(stream_);
    for (const hip::Handle event : events_)
      api_.event_destroy.call(event);
    for (void* allocation : allocations_)
      api_.free.call(allocation);
    if (module_ != nullptr)
      api_.module_unload.call(module_);
    if (stream_ != nullptr)
      api_.stream_destroy.call(stream_);
  }

  std::vector<device::Info> devices() override {
    // First, because without a device HIP fails every call, even the one for its version.
    int count = 0;
    const hip::Status status = api_.get_device_count.call(&count);
    if (status != hip::success || count < 1)
      refuse("there is no AMD GPU: {} finds no device ({}); {}", api_.library.file(),
             api_.error_name(status), advice_);
    int version = 0;
    call(api_.runtime_get_version, &version);
    const int major = version / 10'000'000;
    if (major < 5)
      refuse("{} is older than HIP 5: it gives its version as {}", api_.library.file(), version);
    runtime_ =
        fmt::format("HIP {}.{} from {}", major, version / 100'000 % 100, api_.library.file());
    std::vector<device::Info> found(count);
    for (int number = 0; number < count; ++number)
      found[number] = describe(number, major == 5 ? hip::properties_5 : hip::properties_6);
    return found;
  }

  void open(int number) override {
    call(api_.set_device, number);
    // A blocking stream, which takes turns with hipMemcpy.
    call(api_.stream_create, &stream_);
  }

  void load(std::string_view code) override {
    device::check_whole_elf(code, EM_AMDGPU, "an AMDGPU code object");
    image_ = code;
    if (const hip::Status status = api_.module_load_data.call(&module_, image_.data()))
      refuse("{} cannot load the code object ({}): it is for another processor, or needs a newer "
             "ROCm",
             runtime_, api_.error_name(status));
  }

  uint64_t allocate(uint64_t bytes, std::string_view purpose) override {
    void* pointer = nullptr;
    const hip::Status status = api_.malloc.call(&pointer, bytes);
    if (status == hip::out_of_memory) {
      size_t available = 0;
      size_t total = 0;
      call(api_.mem_get_info, &available, &total);
      device::refuse_allocation(purpose, bytes, available, total);
    }
    check(api_.malloc.name, status);
    return std::bit_cast<uint64_t>(allocations_.emplace_back(pointer));
  }

  void upload(uint64_t to, const void* from, uint64_t bytes) override {
    call(api_.memcpy, as_pointer(to), from, bytes, hip::host_to_device);
  }

  void download(void* to, uint64_t from, uint64_t bytes) override {
    call(api_.memcpy, to, as_pointer(from), bytes, hip::device_to_host);
  }

  void fill(uint64_t address, uint64_t bytes) override {
    call(api_.memset_async, as_pointer(address), 0, bytes, stream_);
  }

  void launch(const ws_launch& launch) override {
    // HIP reads as much as the kernel's metadata says, even if a [launch] table gives less.
    size_t size = launch.argument_bytes;
    arguments_.assign(static_cast<const char*>(launch.arguments), size);
    arguments_.resize(std::max<size_t>(size, 4096));
    std::array<void*, 5> extra{as_pointer(hip::buffer_pointer_key), arguments_.data(),
                               as_pointer(hip::buffer_size_key), &size, as_pointer(hip::end_key)};
    const auto& [grid, group] = std::tie(launch.grid, launch.workgroup);
    if (const hip::Status status = api_.module_launch_kernel.call(
            function(launch.symbol), grid[0], grid[1], grid[2], group[0], group[1], group[2],
            launch.dynamic_lds, stream_, nullptr, extra.data()))
      refuse("HIP does not launch {} as {}x{}x{} workgroups of {}x{}x{}, with {} bytes of "
             "arguments and {} of dynamic LDS ({})",
             launch.symbol, grid[0], grid[1], grid[2], group[0], group[1], group[2], size,
             launch.dynamic_lds, api_.error_name(status));
  }

  size_t mark() override {
    hip::Handle event = nullptr;
    call(api_.event_create, &event);
    call(api_.event_record, events_.emplace_back(event), stream_);
    return events_.size() - 1;
  }

  void wait() override { call(api_.stream_synchronize, stream_); }

  double seconds_between(size_t start, size_t stop) override {
    float milliseconds = 0;
    call(api_.event_elapsed_time, &milliseconds, events_[start], events_[stop]);
    return milliseconds / 1e3;
  }

private:
  void check(const char* function, hip::Status status) const {
    if (status == hip::illegal_address || status == hip::launch_failure)
      fail("the kernel faulted on the device ({} from {}); --runner emulator may show where",
           api_.error_name(status), function);
    if (status != hip::success)
      fail("{} returned {} ({})", function, api_.error_name(status), status);
  }

  template <class... Args>
  void call(const hip::Function<Args...>& function, std::type_identity_t<Args>... args) const {
    check(function.name, function.call(args...));
  }

  device::Info describe(int number, const hip::PropertiesLayout& layout) const {
    hip::Properties properties;
    call(hip::Function<void*, int>(api_.library, layout.function), &properties, number);
    // Features follow the processor, as in "gfx942:sramecc+:xnack-". Our code runs with any.
    const std::string architecture = &properties.bytes[layout.architecture_offset];
    device::Info info{.name = properties.bytes.data(),
                      .architecture = architecture.substr(0, architecture.find(':')),
                      .runtime = runtime_,
                      .simulated = api_.library.is_simulated()};
    call(api_.device_get_attribute, &info.compute_units, hip::multiprocessor_count, number);
    // On a Radeon, HIP counts pairs of compute units.
    if (architecture.starts_with("gfx120"))
      info.compute_units *= 2;
    return info;
  }

  hip::Handle function(const char* symbol) {
    hip::Handle& found = functions_[symbol];
    if (found == nullptr)
      if (const hip::Status status = api_.module_get_function.call(&found, module_, symbol))
        refuse("HIP finds no kernel '{}' in the code object ({})", symbol, api_.error_name(status));
    return found;
  }

  hip::Api api_;
  std::string advice_;
  std::string runtime_;
  std::string image_; ///< an aligned copy, which outlives the module
  std::string arguments_;
  hip::Handle stream_ = nullptr;
  hip::Handle module_ = nullptr;
  std::map<std::string, hip::Handle> functions_;
  std::vector<void*> allocations_;
  std::vector<hip::Handle> events_;
};

void run_code(Graph graph, const ws_run* run) {
  const std::string library(graph.option("library").string());
  HipDriver driver(library.empty() ? hip::library_candidates() : std::vector{library},
                   device::without_device(graph));
  device::run(graph, *run, driver);
}

} // namespace

WAVESMITH_PLUGIN(.name = "hip", .version = "1.0",
                 .summary = "Runs and times a code object on an AMD GPU, with the user's HIP",
                 .role = WS_CODE_RUNNER, WAVESMITH_OPTIONS(options), .run = entry<run_code>)
