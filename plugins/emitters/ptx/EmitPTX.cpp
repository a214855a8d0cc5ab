// The emitter for NVIDIA's GPUs. It writes PTX, which the driver compiles. See docs/ptx.md.
#include "accesses.hpp"
#include "kernel.hpp"

#include <wavesmith/plugin.hpp>

namespace ptx {
namespace {

using namespace wavesmith;

std::vector<Coord> buffers_of(Op kernel) {
  std::vector<Coord> buffers;
  for (const Op op : kernel.descendants())
    if (const Coord lds = op.connection("lds"))
      add_once(buffers, lds);
  return buffers;
}

void emit(Graph graph) {
  const Target target(graph);
  if (target.name() != "sm_90" || target.wave_size() != 32)
    refuse("it knows sm_90 with waves of 32 lanes, not {} with {}", target.name(),
           target.wave_size());
  std::string text = fmt::format(".version 7.8\n.target {}\n.address_size 64\n\n"
                                 ".extern .shared .align 128 .b8 {}[];\n",
                                 target.name(), lds_symbol);
  const std::vector<Op> kernels = graph.ops("Kernel");
  if (kernels.empty())
    refuse("the graph has no Kernel");
  int64_t most_lds = 0;
  for (size_t i = 0; i < kernels.size(); ++i) {
    const std::string symbol = symbol_for(graph, i);
    if (symbol == "_" || symbol == "WARP_SZ")
      refuse("PTX reserves the name {}", symbol);
    const int64_t lds = lds_in_use(buffers_of(kernels[i]), target);
    text += write_kernel(kernels[i], symbol);
    graph.emit_launch(launch_of(kernels[i], symbol, lds));
    most_lds = std::max(most_lds, lds);
  }
  graph.emit_file(".ptx", text);
  graph.report("resources", Fields{{"lds_bytes", most_lds}});
}

} // namespace
} // namespace ptx

WAVESMITH_PLUGIN(.name = "EmitPTX", .version = "1.0", .summary = "Emits PTX for sm_90",
                 .role = WS_EMITTER, .needs = "synchronised addressed arguments_lowered",
                 .apply = wavesmith::entry<ptx::emit>)
