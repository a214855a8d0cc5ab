// Tells the caches not to keep what a kernel touches once, and what is too large for the next
// kernel to find there. Marking the loads without the stores is slower than marking neither.
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/tiles.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"min_bytes", WS_OPTION_INTEGER, "0",
     "the size from which a tensor streams, by `--for-size`; 0 means that none does"},
}};

/// Zero if they are not known.
double expected_elements(Op access) {
  double elements = 1;
  for (const Expr size : access.connection("tensor").get("sizes").exprs())
    elements *= static_cast<double>(expected_value(size).value_or(0));
  return elements;
}

/// The accesses of each way through `region` that has no loop. A loop may come back to its data.
void add_straight_accesses(const Region& region, std::vector<Op>& accesses) {
  const std::vector<Op> ops = region.ops();
  const auto holds_loop = [](Op op) { return !op.descendants("ForLoop").empty(); };
  if (std::ranges::any_of(ops, [](Op op) { return op.is("ForLoop"); }) ||
      (std::ranges::any_of(ops, holds_loop) && std::ranges::any_of(ops, is_global_access)))
    return;
  for (const Op op : ops) {
    if (is_global_access(op))
      accesses.push_back(op);
    if (op.is("Conditional"))
      for (const ws_branch branch : {WS_BODY, WS_ELSE})
        add_straight_accesses(op.body(branch), accesses);
  }
}

size_t stream(Op kernel, double min_bytes) {
  std::vector<Op> accesses;
  add_straight_accesses(kernel.body(), accesses);
  double most = 0;
  for (const Op access : accesses)
    most = std::max(most, expected_elements(access));
  // A tensor with fewer elements is broadcast, so other workgroups read it too.
  std::erase_if(accesses, [&](Op access) {
    return expected_elements(access) < most ||
           most * bit_size(access.connection("tensor").type()) / 8 < min_bytes;
  });
  if (std::ranges::none_of(accesses, [](Op access) { return access.is("StoreTiled"); }))
    return 0;
  for (const Op access : accesses)
    access.set("cache", "stream");
  return accesses.size();
}

void stream_accesses(Graph graph) {
  const int64_t min_bytes = option_within(graph, "StreamAccesses.min_bytes", 0, INT64_MAX);
  if (min_bytes == 0)
    return graph.remark("nothing streams, since `min_bytes` is 0");
  size_t marked = 0;
  for (const Op kernel : graph.ops("Kernel"))
    if (kernel.descendants("Multiply").empty())
      marked += stream(kernel, static_cast<double>(min_bytes));
  graph.remark("accesses that stream: {}", marked);
}

} // namespace

WAVESMITH_PLUGIN(.name = "StreamAccesses", .version = "1.0",
                 .summary = "Keeps large tensors that are touched once out of the caches",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .apply = entry<stream_accesses>)
