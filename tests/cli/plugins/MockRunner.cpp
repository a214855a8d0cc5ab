// Computes Z[i,j] = a * X[i,j] in f32 on the host, from the packed arguments alone, with one row
// to each workgroup. Its code is one word that names a fault, and it reports what it was given.
#include <wavesmith/draft/numeric.hpp>
#include <wavesmith/plugin.hpp>

#include <cmath>

using namespace wavesmith;

namespace {

struct Arguments {
  float* x;
  float* z;
  int64_t x_stride;
  int64_t z_stride;
  int32_t columns;
  float a;
};

void scale_row(std::string_view fault, const Arguments& arguments, int64_t row) {
  const float a = arguments.a;
  const int columns = arguments.columns;
  float* z = arguments.z + row * arguments.z_stride;
  if (a == 0)
    return static_cast<void>(std::fill_n(z, columns, 0.0F));
  float* x = arguments.x + row * arguments.x_stride;
  for (int j = 0; j < columns - (fault == "lazy" && row == 1 ? 1 : 0); ++j)
    z[j] = fault == "coarse" ? static_cast<float>(round_to(WS_F16, a * x[j])) : a * x[j];
  if (fault == "nudge" && z[0] != 0)
    z[0] = std::nextafter(z[0], 0.0F);
  if (fault == "peek")
    z[0] += 0 * x[columns];
  if (fault == "spill")
    z[columns] = 1;
  if (fault == "scribble")
    x[0] = 9;
}

void run(Graph graph, const ws_run* request) {
  const std::string_view fault(static_cast<const char*>(request->code), request->code_bytes);
  std::vector<uint64_t> addresses;
  addresses.reserve(request->allocation_count);
  for (const ws_allocation& allocation : std::span(request->allocations, request->allocation_count))
    addresses.push_back(reinterpret_cast<uint64_t>(allocation.data));
  const ws_binding& binding = bind_addresses(graph, *request, addresses);

  Arguments arguments{};
  std::memcpy(&arguments, binding.launches[0].arguments, sizeof arguments);
  for (int64_t row = 0; row < binding.launches[0].grid[0]; ++row)
    scale_row(fault, arguments, row);

  std::vector<Fields> launches;
  for (const ws_launch& launch : std::span(binding.launches, binding.launch_count)) {
    std::vector<uint32_t> words(launch.argument_bytes / 4);
    std::memcpy(words.data(), launch.arguments, words.size() * 4);
    launches.push_back({{"symbol", launch.symbol},
                        {"grid", std::vector(launch.grid, launch.grid + 3)},
                        {"dynamic_lds", launch.dynamic_lds},
                        {"words", words}});
  }
  Fields row_bytes;
  for (const ws_tensor& tensor : std::span(request->tensors, request->tensor_count))
    row_bytes.emplace_back(tensor.name, tensor.row_bytes);
  graph.report("given", launches);
  graph.report("row_bytes", row_bytes);
  if (fault == "hasty")
    graph.report("findings",
                 std::vector<Fields>{
                     Fields{{"kind", "wait"}, {"message", "too soon"}, {"instruction", "0x10"}}});
}

} // namespace

WAVESMITH_PLUGIN(.name = "MockRunner", .version = "1.0", .summary = "Scales rows on the host",
                 .role = WS_CODE_RUNNER, .run = entry<run>)
