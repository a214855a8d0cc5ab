#include "hazards.hpp"

#include <wavesmith/draft/amdgpu/kernel_code.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using namespace amdgpu;

namespace {

void resolve(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    KernelCode code = KernelCode::of(kernel);
    code.require_real_registers();
    resolve_hazards(code.program, processor_of(graph));
    code.save();
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "ResolveHazards", .version = "1.0",
                 .summary = "Pads with s_nop where the hardware does not keep instructions apart",
                 .role = WS_MACHINE_PASS, .needs = "allocated waits_inserted",
                 .establishes = "hazards_resolved", .apply = entry<resolve>)
