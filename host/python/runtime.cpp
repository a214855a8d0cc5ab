#include "host/python/runtime.hpp"

#include <nanobind/stl/tuple.h>

namespace wavesmith::python {
namespace {

constexpr size_t map_bytes = 128;

template <class Function>
void find(Function& function, const std::map<std::string, uintptr_t>& all, const char* name) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python gives addresses as numbers
  function = reinterpret_cast<Function>(all.contains(name) ? all.at(name) : 0);
}

/// As wavesmith.driver.TensorMap.
using MapFields = std::tuple<uint32_t, uint32_t, uint32_t, std::vector<uint32_t>, uint64_t,
                             std::vector<uint64_t>, std::vector<uint64_t>>;

void launch_dispatch(Runtime& runtime, uintptr_t function, std::array<uint32_t, 3> grid,
                     std::array<uint32_t, 3> workgroup, uint32_t lds_bytes,
                     const nb::bytes& arguments, const std::vector<MapFields>& maps,
                     uintptr_t stream) {
  host::PackedLaunch launch{0,         "",        grid,
                            workgroup, lds_bytes, {arguments.c_str(), arguments.size()}};
  for (const auto& [offset, element_bytes, swizzle_bytes, box, base, sizes, strides] : maps) {
    ws_tensor_map map{0, offset, element_bytes, swizzle_bytes, static_cast<uint32_t>(box.size())};
    if (box.size() > std::size(map.box) || sizes.size() != box.size() ||
        strides.size() + 1 != box.size())
      refuse("a tensor map has 1 to 5 sizes, as many in its box, and one stride fewer");
    std::ranges::copy(box, map.box);
    std::ranges::copy(sizes, map.sizes);
    std::ranges::copy(strides, map.strides);
    map.base = base;
    launch.tensor_maps.push_back(map);
    launch.arguments.resize(std::max(launch.arguments.size(), offset + map_bytes));
  }
  runtime.launch(function, launch, stream);
}

} // namespace

Runtime::Runtime(const std::map<std::string, uintptr_t>& functions, uintptr_t end_mark,
                 nb::callable fail)
    : end_mark_(end_mark), fail_(std::move(fail)) {
  find(launch_, functions, "launch");
  find(current_, functions, "current");
  find(set_attribute_, functions, "allow_lds");
  find(encode_, functions, "encode_map");
}

uint64_t Runtime::current() const {
  uint64_t device = 0;
  return current_(&device) == 0 ? device : UINT64_MAX;
}

/// The limit only rises, since another thread may be about to launch with more.
void Runtime::allow_lds(uintptr_t function, uint32_t bytes) {
  constexpr int max_dynamic_shared_bytes = 8;
  uint32_t& allowed = allowed_lds_[function];
  if (bytes <= allowed)
    return;
  if (const int status = set_attribute_(function, max_dynamic_shared_bytes,
                                        static_cast<int>(std::min<uint32_t>(bytes, INT32_MAX))))
    fail_("allow_lds", status, bytes);
  allowed = bytes;
}

/// The driver only fills in a structure, so this is safe while a graph is captured.
void Runtime::encode_maps(host::PackedLaunch& launch) const {
  constexpr int l2_promotion_256 = 3;
  constexpr std::array<uint32_t, 5> steps{1, 1, 1, 1, 1};
  for (const ws_tensor_map& map : launch.tensor_maps) {
    alignas(map_bytes) std::array<char, map_bytes> encoded{};
    const int swizzle = map.swizzle_bytes == 128 ? 3 : static_cast<int>(map.swizzle_bytes / 32);
    const int status = encode_ == nullptr
                           ? -1
                           : encode_(encoded.data(), static_cast<int>(map.element_bytes / 2),
                                     map.rank, map.base, map.sizes, map.strides, map.box,
                                     steps.data(), 0, swizzle, l2_promotion_256, 0);
    if (status != 0)
      fail_("encode_map", status, 0);
    launch.arguments.replace(map.offset, map_bytes, encoded.data(), map_bytes);
  }
}

void Runtime::launch(uintptr_t function, host::PackedLaunch& launch, uintptr_t stream) {
  if (set_attribute_ != nullptr)
    allow_lds(function, launch.dynamic_lds);
  encode_maps(launch);
  size_t size = launch.arguments.size();
  const std::array<uintptr_t, 5> extra{1, reinterpret_cast<uintptr_t>(launch.arguments.data()), 2,
                                       reinterpret_cast<uintptr_t>(&size), end_mark_};
  // With maps they are one parameter, and only the driver knows how much padding precedes it.
  const bool has_maps = !launch.tensor_maps.empty();
  const bool has_extra = !has_maps && (size != 0 || end_mark_ != 0);
  const auto& [grid, lanes] = std::tie(launch.grid, launch.workgroup);
  int status = 0;
  {
    const nb::gil_scoped_release release;
    status = launch_(function, grid[0], grid[1], grid[2], lanes[0], lanes[1], lanes[2],
                     launch.dynamic_lds, stream, has_maps ? &extra[1] : nullptr,
                     has_extra ? extra.data() : nullptr);
  }
  if (status != 0)
    fail_("launch", status, launch.dynamic_lds);
}

void bind_runtime(nb::module_& module) {
  nb::class_<Runtime>(module, "Runtime")
      .def(nb::init<const std::map<std::string, uintptr_t>&, uintptr_t, nb::callable>())
      .def("launch", &launch_dispatch);
  nb::class_<Module>(module, "Module")
      .def(
          "__init__",
          [](Module* self, Runtime& runtime, const std::vector<uintptr_t>& functions,
             const std::vector<std::array<int64_t, 3>>& max_grids) {
            new (self) Module{runtime, runtime.current(), functions, max_grids};
          },
          nb::keep_alive<1, 2>());
}

} // namespace wavesmith::python
