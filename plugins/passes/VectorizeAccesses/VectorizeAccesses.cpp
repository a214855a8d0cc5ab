// Gives each load and store the largest `width` that its addresses and masks provably allow.
#include <wavesmith/plugin.hpp>
#include <wavesmith/vectors.hpp>

using namespace wavesmith;

namespace {

void vectorize_accesses(Graph graph) {
  for (const Op op : graph.ops()) {
    if (!is_access(op) || op.get("width") || op.get("offset") ||
        !op.connection("tile").is("WaveTile"))
      continue;
    const WideAccess widest = widest_access(op);
    if (widest.width > 1)
      op.set("width", widest.width);
    if (widest.exchange)
      op.set("instruction", widest.exchange->name());
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "VectorizeAccesses", .version = "1.0",
                 .summary = "Makes loads and stores as wide as their addresses and masks allow",
                 .role = WS_PASS, .needs = "distributed", .excludes = "single_accesses",
                 .apply = entry<vectorize_accesses>)
