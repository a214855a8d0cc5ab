// Gives each load and store the largest `width` that its addresses and masks provably allow.
#include <wavesmith/find.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/vectors.hpp>

using namespace wavesmith;

namespace {

int64_t widest(const Target& target, Op access) {
  const bool is_global = is_global_access(access);
  const Value memory = target[is_global ? "global" : "lds"];
  const bool must_be_aligned = !memory["unaligned_access"].boolean_or(false);
  const ws_type type = access.connection("tile").type();
  int64_t width = memory["max_access_bytes"].integer() * 8 / bit_size(type);
  for (; width > 1; width /= 2) {
    const Vectors vectors(access, width);
    if (access.is("LoadTileDirect2LDS") &&
        !is_in(memory["direct_to_lds_bytes"].integers(), bytes_of(type, width)))
      continue;
    if ((!is_global || vectors.suit_tensor(must_be_aligned)) &&
        (!access.connection("lds") || vectors.suit_lds()))
      break;
  }
  return width;
}

void vectorize_accesses(Graph graph) {
  for (const Op op : graph.ops()) {
    if (!is_access(op) || op.get("width") || op.get("offset") ||
        !op.connection("tile").is("WaveTile"))
      continue;
    if (const int64_t width = widest(Target(graph), op); width > 1)
      op.set("width", width);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "VectorizeAccesses", .version = "1.0",
                 .summary = "Makes loads and stores as wide as their addresses and masks allow",
                 .role = WS_PASS, .needs = "distributed", .excludes = "single_accesses",
                 .apply = entry<vectorize_accesses>)
