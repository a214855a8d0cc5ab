// Runs PTX or a cubin on an NVIDIA GPU, through the driver API.
#include "context.hpp"

#include <wavesmith/device.hpp>

#include <charconv>
#include <mutex>
#include <set>

using namespace wavesmith;

namespace {

constexpr auto options = device::with_options(
    {{"library", WS_OPTION_STRING, "\"libcuda.so.1\"", "The driver's library to load."}});

/// 90 for "sm_90", and 0 for a name of another kind.
int capability_of(std::string_view architecture) {
  int number = 0;
  if (architecture.starts_with("sm_"))
    std::from_chars(architecture.data() + 3, architecture.data() + architecture.size(), number);
  return number;
}

/// All goes to the default stream, where copies keep their order with launches.
class CudaDriver final : public device::Driver {
public:
  CudaDriver(const std::string& library, const std::string& advice)
      : api_{{{library},
              "CUDA's driver",
              "Install NVIDIA's driver, or name its libcuda with --set cuda.library=FILE; " +
                  advice}},
        advice_(advice) {}

  // An error here would only repeat the one that is on its way to the user.
  ~CudaDriver() override {
    if (context_ == nullptr)
      return;
    api_.stream_synchronize.call(nullptr);
    for (const cuda::Handle event : events_)
      api_.event_destroy.call(event);
    context_->release_buffers();
    cuda::Handle popped = nullptr;
    api_.context_pop.call(&popped);
  }

  std::vector<device::Info> devices() override {
    int count = 0;
    const cuda::Status status = api_.init.call(0);
    if (status == cuda::success)
      api_.call(api_.device_get_count, &count);
    if (count < 1)
      refuse("there is no NVIDIA GPU: {} finds no device ({}); {}", api_.library.file(),
             api_.error_name(status), advice_);
    std::vector<device::Info> found(count);
    for (int number = 0; number < count; ++number)
      found[number] = describe(device_at(number));
    return found;
  }

  /// The driver compiles PTX for later devices too, unless it multiplies in groups.
  bool fits(const device::Info& device, Value target) const override {
    const int wanted = capability_of(target["name"].string());
    const int own = capability_of(device.architecture);
    return wanted != 0 && (target["groups"] ? wanted == own : wanted <= own);
  }

  void open(int number) override {
    static std::map<std::pair<std::string, int>, cuda::Context> contexts;
    cuda::Context& context =
        contexts.try_emplace({api_.library.file(), number}, api_, device_at(number)).first->second;
    api_.call(api_.context_push, context.handle());
    context_ = &context;
  }

  void load(std::string_view code) override { module_ = context_->module(code); }

  uint64_t allocate(uint64_t bytes, std::string_view purpose) override {
    return context_->allocate(bytes, purpose);
  }

  void upload(uint64_t to, const void* from, uint64_t bytes) override {
    api_.call(api_.copy_to_device, to, from, bytes);
  }

  void download(void* to, uint64_t from, uint64_t bytes) override {
    api_.call(api_.copy_to_host, to, from, bytes);
  }

  void encode(const ws_tensor_map& map, char* place) override {
    alignas(64) std::array<char, 128> bytes{};
    const std::array<uint32_t, 5> steps{1, 1, 1, 1, 1};
    api_.call(api_.encode_tensor_map(), bytes.data(), cuda::map_type(map.element_bytes), map.rank,
              std::bit_cast<void*>(map.base), map.sizes, map.strides, map.box, steps.data(), 0,
              cuda::map_swizzle(map.swizzle_bytes), cuda::l2_promotion_256, 0);
    std::ranges::copy(bytes, place);
    with_maps_.insert(place - map.offset);
  }

  void fill(uint64_t address, uint64_t bytes) override {
    api_.call(api_.memset_async, address, 0, bytes, nullptr);
  }

  void launch(const ws_launch& launch) override {
    size_t size = launch.argument_bytes;
    std::array<void*, 5> extra{std::bit_cast<void*>(cuda::buffer_pointer_key),
                               const_cast<void*>(launch.arguments),
                               std::bit_cast<void*>(cuda::buffer_size_key), &size, nullptr};
    // Such arguments are one parameter, and only the driver knows how much padding precedes it.
    const bool has_maps = with_maps_.contains(launch.arguments);
    const auto& [grid, block] = std::tie(launch.grid, launch.workgroup);
    const cuda::Status status = api_.launch_kernel.call(
        function_for(launch), grid[0], grid[1], grid[2], block[0], block[1], block[2],
        launch.dynamic_lds, nullptr, has_maps ? &extra[1] : nullptr,
        size == 0 || has_maps ? nullptr : extra.data());
    if (cuda::is_fault(status)) // of an earlier launch
      api_.check(api_.launch_kernel.name, status);
    if (status != cuda::success)
      refuse("CUDA does not launch {} as {}x{}x{} blocks of {}x{}x{}, with {} bytes of arguments "
             "and {} of dynamic shared memory ({})",
             launch.symbol, grid[0], grid[1], grid[2], block[0], block[1], block[2], size,
             launch.dynamic_lds, api_.error_name(status));
  }

  size_t mark() override {
    cuda::Handle event = nullptr;
    api_.call(api_.event_create, &event, 0);
    api_.call(api_.event_record, events_.emplace_back(event), nullptr);
    return events_.size() - 1;
  }

  void wait() override { api_.call(api_.stream_synchronize, nullptr); }

  double seconds_between(size_t start, size_t stop) override {
    float milliseconds = 0;
    api_.call(api_.event_elapsed_time, &milliseconds, events_[start], events_[stop]);
    return milliseconds / 1e3;
  }

  /// The most that any launch took. Only the driver knows, since it allocates the registers.
  void report_resources(Graph graph) const {
    int64_t registers = 0;
    int64_t shared = 0;
    int64_t local = 0;
    for (const auto& [symbol, kernel] : kernels_) {
      registers = std::max(registers, attribute(kernel.function, cuda::registers));
      shared = std::max(shared, attribute(kernel.function, cuda::static_shared_bytes) +
                                    kernel.dynamic_bytes);
      local = std::max(local, attribute(kernel.function, cuda::local_bytes));
    }
    if (!kernels_.empty())
      graph.report("resources",
                   Fields{{"vgpr", registers}, {"lds_bytes", shared}, {"scratch_bytes", local}});
  }

private:
  struct Kernel {
    cuda::Handle function = nullptr;
    uint32_t dynamic_bytes = 0;
  };

  int device_at(int number) const {
    int device = 0;
    api_.call(api_.device_get, &device, number);
    return device;
  }

  device::Info describe(int device) const {
    const auto property = [&](int which) {
      int value = 0;
      api_.call(api_.device_get_attribute, &value, which, device);
      return value;
    };
    std::array<char, 256> name{};
    api_.call(api_.device_get_name, name.data(), name.size() - 1, device);
    int version = 0;
    api_.call(api_.driver_get_version, &version);
    return {.name = name.data(),
            .architecture = fmt::format("sm_{}{}", property(cuda::capability_major),
                                        property(cuda::capability_minor)),
            .compute_units = property(cuda::multiprocessor_count),
            .runtime = fmt::format("CUDA {}.{} from {}", version / 1000, version % 1000 / 10,
                                   api_.library.file()),
            .simulated = api_.library.is_simulated()};
  }

  int64_t attribute(cuda::Handle function, int which) const {
    int value = 0;
    api_.call(api_.function_get_attribute, &value, which, function);
    return value;
  }

  cuda::Handle function_for(const ws_launch& launch) {
    Kernel& kernel = kernels_[launch.symbol];
    if (kernel.function == nullptr)
      if (const cuda::Status status =
              api_.module_get_function.call(&kernel.function, module_, launch.symbol))
        refuse("CUDA finds no kernel '{}' in the code ({})", launch.symbol,
               api_.error_name(status));
    // A function gets no more than 48 KiB unless it asks.
    if (launch.dynamic_lds > kernel.dynamic_bytes) {
      if (const cuda::Status status =
              api_.function_set_attribute.call(kernel.function, cuda::max_dynamic_shared_bytes,
                                               std::min<uint32_t>(launch.dynamic_lds, INT32_MAX)))
        refuse("the device does not give a block of {} {} bytes of dynamic shared memory ({})",
               launch.symbol, launch.dynamic_lds, api_.error_name(status));
      kernel.dynamic_bytes = launch.dynamic_lds;
    }
    return kernel.function;
  }

  cuda::Api api_;
  std::string advice_;
  cuda::Context* context_ = nullptr;
  cuda::Handle module_ = nullptr;
  std::map<std::string, Kernel> kernels_;
  std::vector<cuda::Handle> events_;
  std::set<const void*> with_maps_; ///< the arguments of launches
};

void run_code(Graph graph, const ws_run* run) {
  // Calls share the contexts, and would spoil each other's timing.
  static std::mutex turn;
  const std::scoped_lock lock(turn);
  CudaDriver driver(std::string(graph.option("library").string()), device::without_device(graph));
  device::run(graph, *run, driver);
  driver.report_resources(graph);
}

} // namespace

WAVESMITH_PLUGIN(.name = "cuda", .version = "1.0",
                 .summary = "Runs and times PTX or a cubin on an NVIDIA GPU",
                 .role = WS_CODE_RUNNER, WAVESMITH_OPTIONS(options), .run = entry<run_code>)
