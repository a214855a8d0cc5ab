// Lowers each Sigmoid of FindSigmoids to (1 + tanh(x / 2)) / 2, which needs no division. Its error
// is as small against 1, but a result near 0 keeps fewer digits.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

void lower_sigmoids(Graph graph) {
  const Expr half = graph.literal(WS_F32, {.real = 0.5});
  for (const Op op : graph.ops("Sigmoid")) {
    const Expr value = half + half * make_expr(WS_TANH, {half * op.connection("input")});
    const Op assign = op.region().add("Assign", {{"value", value}});
    replace(op, {assign.connect("result", op.connection("result"))});
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerSigmoids", .version = "1.0",
                 .summary = "Computes each Sigmoid through tanh", .role = WS_PASS,
                 .needs = "sigmoids_found", .excludes = "tiling_chosen",
                 .invalidates = "sigmoids_found", .apply = entry<lower_sigmoids>)
