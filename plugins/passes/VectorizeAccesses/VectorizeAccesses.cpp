// Gives each load and store the largest `width` that its addresses and masks provably allow.
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>

#include <fmt/format.h>

using namespace wavesmith;

namespace {

/// The widths in bits that each tensor or buffer is accessed in, by its name and the direction.
using Widths =
    std::map<std::pair<std::string, std::string_view>, std::set<int64_t, std::greater<>>>;

void note(Widths& widths, Op access, int64_t width) {
  const Coord tensor = access.connection("tensor");
  const std::string memory = tensor ? tensor.name() : "%" + access.connection("lds").name();
  widths[{memory, access.kind().starts_with("Load") ? "read" : "written"}].insert(
      width * bit_size(access.connection("tile").type()));
}

void vectorize_accesses(Graph graph) {
  Widths widths;
  for (const Op op : graph.ops()) {
    if (!is_access(op) || op.get("offset") || !op.connection("tile").is("WaveTile"))
      continue;
    if (const Value given = op.get("width")) {
      note(widths, op, given.integer());
      continue;
    }
    const WideAccess widest = widest_access(op);
    if (widest.width > 1)
      op.set("width", widest.width);
    if (widest.exchange)
      op.set("instruction", widest.exchange->name());
    note(widths, op, widest.width);
  }
  for (const auto& [use, bits] : widths)
    graph.remark("{} is {} {} bits at a time{}", use.first, use.second, fmt::join(bits, " or "),
                 bits.size() > 1 ? ", depending on the path" : "");
}

} // namespace

WAVESMITH_PLUGIN(.name = "VectorizeAccesses", .version = "1.0",
                 .summary = "Makes loads and stores as wide as their addresses and masks allow",
                 .role = WS_PASS, .needs = "distributed", .excludes = "single_accesses",
                 .apply = entry<through_wrappers<vectorize_accesses>>)
