// The emitter for NVIDIA's GPUs. It writes PTX, which the driver compiles. See docs/ptx.md.
#include "code.hpp"
#include "kernel.hpp"
#include "tensor_maps.hpp"

#include <launcher/header.hpp>
#include <wavesmith/draft/emitting.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/pressure.hpp>

namespace ptx {
namespace {

using namespace wavesmith;

constexpr std::string_view header_template =
#include "header_template.inc"
    ;

std::vector<Coord> buffers_of(Op kernel) {
  std::vector<Coord> buffers;
  for (const Op op : kernel.descendants())
    for (const Coord lds : of_kind(storage_of(op), "LDS"))
      add_once(buffers, lds);
  return buffers;
}

/// ptxas would take it, and spill. A tile that ChooseTiling is only trying gives way instead.
void refuse_certain_spills(Op kernel) {
  if (!kernel.get("provisional").boolean_or(false) || !kernel.get("can_shrink").boolean_or(false))
    return;
  const RegisterPressure pressure(kernel);
  for (const Op op : kernel.body().ops())
    if (pressure.most_in(op) > register_budget(kernel))
      refuse("out of registers: the kernel needs {}, and a lane has {}; set ChooseTiling.large = "
             "false",
             pressure.most_in(op), register_budget(kernel));
}

void emit(Graph graph) {
  const Target target(graph);
  if ((target.name() != "sm_80" && target.name() != "sm_90") || target.wave_size() != 32)
    refuse("it knows sm_80 and sm_90 with waves of 32 lanes, not {} with {}", target.name(),
           target.wave_size());
  // Code with wgmma runs on no later GPU.
  const bool is_hopper = has_group_multiplies(graph.root());
  std::string text = fmt::format(".version {}\n.target {}{}\n.address_size 64\n\n"
                                 ".extern .shared .align {} .b8 {}[];\n",
                                 is_hopper ? "8.4" : "7.8", target.name(), is_hopper ? "a" : "",
                                 is_hopper ? 1024 : 128, lds_symbol);
  const std::vector<Op> kernels = graph.ops("Kernel");
  if (kernels.empty())
    refuse("the graph has no Kernel");
  int64_t most_lds = 0;
  std::vector<Value> launches;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const std::string symbol = symbol_for(graph, i);
    if (symbol == "_" || symbol == "WARP_SZ")
      refuse("PTX reserves the name {}", symbol);
    const int64_t lds = lds_in_use(buffers_of(kernels[i]), target);
    refuse_certain_spills(kernels[i]);
    text += write_kernel(kernels[i], symbol);
    Fields launch = launch_of(kernels[i], symbol, lds);
    if (const TensorMaps maps(kernels[i]); !maps.is_empty())
      launch.emplace_back("tensor_maps", maps.entries());
    graph.emit_launch(launch);
    launches.push_back(graph.value(launch));
    most_lds = std::max(most_lds, lds);
  }
  graph.emit_file(".ptx", text);
  // A graph without a formula has nothing to name its parameters by.
  if (graph.root().get("compute"))
    graph.emit_file(".h", launcher::write_header(graph, {"CUDA", header_template, INT64_MAX, 65535},
                                                 launches, text + '\0'));
  graph.report("resources", Fields{{"lds_bytes", most_lds}});
}

} // namespace
} // namespace ptx

WAVESMITH_PLUGIN(.name = "EmitPTX", .version = "1.0", .summary = "Emits PTX for sm_80 and sm_90",
                 .role = WS_EMITTER, .needs = "synchronised addressed arguments_lowered",
                 .apply = wavesmith::entry<ptx::emit>)
