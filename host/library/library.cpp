// libwavesmith: the C API of <wavesmith/c/compile.h>.
#include "host/job/job.hpp"
#include "host/launch/parameters.hpp"
#include "host/launch/promises.hpp"
#include "host/library/environment.hpp"

#include <wavesmith/c/compile.h>

#include <dlfcn.h>

namespace wavesmith::host {
namespace {

/// Found as the library loads, since the loader's path may be relative to the current folder.
const std::filesystem::path own_root = []() noexcept {
  Dl_info self{};
  dladdr(reinterpret_cast<const void*>(&ws_free_call), &self);
  std::error_code missing;
  return std::filesystem::canonical(self.dli_fname, missing).parent_path().parent_path();
}();

struct Kernel : ws_kernel {
  std::string message;
  std::optional<formula::Signature> signature;
  std::optional<CompiledKernel> compiled;
  std::optional<Promises> promises;
  int64_t max_grid_threads = INT64_MAX;
  std::vector<ws_file> file_views;
};

struct PreparedCall : ws_call {
  std::string message;
  std::vector<PackedLaunch> packed;
  std::vector<ws_launch> launch_views;
  std::vector<ws_tensor_map> maps;
};

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

std::vector<std::string> list_of(const char* const* items) {
  std::vector<std::string> list;
  for (; items != nullptr && *items != nullptr; ++items)
    list.emplace_back(*items);
  return list;
}

Flags flags_of(const ws_request* request) {
  if (request == nullptr || !WS_HAS(ws_request, request, plugin_path))
    refuse("ws_compile needs a request whose struct_size is sizeof(ws_request)");
  // A later version's fields may be ignored only while they ask for nothing.
  const auto* bytes = reinterpret_cast<const char*>(request);
  if (std::any_of(bytes + std::min<size_t>(sizeof(ws_request), request->struct_size),
                  bytes + request->struct_size, std::identity()))
    refuse("the request uses fields that wavesmith {} does not have", WAVESMITH_VERSION);
  if (request->source == nullptr)
    refuse("the request has no source");
  Flags flags{.file = "source", .source = request->source, .installation = own_root};
  flags.name = text_of(request->name);
  flags.target = text_of(request->target);
  flags.pipeline = text_of(request->pipeline);
  if (request->for_size != nullptr)
    flags.for_sizes = {request->for_size};
  flags.settings = list_of(request->settings);
  flags.skips = list_of(request->skips);
  flags.plugin_path = list_of(request->plugin_path);
  return flags;
}

void compile(Kernel& kernel, const ws_request* request) {
  const CompiledKernel& compiled =
      kernel.compiled.emplace(with_retry(flags_of(request), [&](const Flags& flags) {
        Job job(flags, Job::Input::Source);
        job.plan(true);
        kernel.signature.emplace(job.session().signature());
        if (const core::Setting* limit = job.session().target().find("max_grid_threads"))
          kernel.max_grid_threads = limit->scalar.integer;
        return job.compile_to_keep();
      }));
  if (kernel.signature)
    kernel.promises.emplace(*kernel.signature, compiled.launcher);
  for (const auto& [name, bytes] : compiled.files)
    kernel.file_views.push_back({name.c_str(), bytes.c_str(), bytes.size()});
  kernel.file_count = kernel.file_views.size();
  kernel.files = kernel.file_views.data();
}

void check_grids(std::span<const PackedLaunch> launches, int64_t max_threads) {
  for (const PackedLaunch& launch : launches)
    for (size_t axis = 0; axis < launch.grid.size(); ++axis)
      if (const int64_t threads = int64_t{launch.grid[axis]} * launch.workgroup[axis];
          threads > max_threads)
        refuse("the sizes need a grid of {} threads along one axis, and the target takes {}",
               threads, max_threads);
}

void prepare(PreparedCall& call, const Kernel* kernel, std::span<const ws_parameter> given) {
  if (kernel == nullptr || !kernel->compiled || !kernel->signature || !kernel->promises)
    refuse("ws_prepare_call needs a kernel that has compiled");
  const Launcher& launcher = kernel->compiled->launcher;
  const Slots values = launcher.evaluation().run(complete_parameters(*kernel->signature, given));
  kernel->promises->check_sizes(values);
  const int64_t workspace_bytes = launcher.workspace_bytes(values);
  call.workspace_bytes = workspace_bytes;
  kernel->promises->check_memory(values, workspace_bytes);
  call.packed = launcher.pack(values);
  check_grids(call.packed, kernel->max_grid_threads);
  for (const PackedLaunch& launch : call.packed)
    if (std::ranges::count(launch.grid, 0U) == 0)
      launch.lend(call.launch_views, call.maps);
  call.tensor_map_count = call.maps.size();
  call.tensor_maps = call.maps.data();
  call.launch_count = call.launch_views.size();
  call.launches = call.launch_views.data();
}

/// No exception may cross the API.
template <class Result, class View, class Fill> const View* make_result(const Fill& fill) noexcept {
  const PlainEnvironment environment;
  try {
    auto result = std::make_unique<Result>();
    result->struct_size = sizeof(View);
    try {
      fill(*result);
    } catch (const std::exception& thrown) {
      const Error error = as_error(thrown);
      result->message = error.what();
      result->failure = error.failure();
      result->error = result->message.c_str();
    }
    return result.release();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
}

} // namespace
} // namespace wavesmith::host

using namespace wavesmith::host;

const ws_kernel* ws_compile(const ws_request* request) {
  return make_result<Kernel, ws_kernel>([&](Kernel& kernel) { compile(kernel, request); });
}

const ws_call* ws_prepare_call(const ws_kernel* kernel, const ws_parameter* parameters,
                               size_t count) {
  return make_result<PreparedCall, ws_call>([&](PreparedCall& call) {
    prepare(call, static_cast<const Kernel*>(kernel),
            {parameters, parameters != nullptr ? count : 0});
  });
}

void ws_free_kernel(const ws_kernel* kernel) { delete static_cast<const Kernel*>(kernel); }
void ws_free_call(const ws_call* call) { delete static_cast<const PreparedCall*>(call); }
