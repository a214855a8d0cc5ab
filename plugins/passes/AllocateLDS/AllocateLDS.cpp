// Gives every LDS buffer its address, and refuses a kernel whose buffers do not fit.
#include <wavesmith/arithmetic.hpp>
#include <wavesmith/find.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/target.hpp>

#include <fmt/format.h>

using namespace wavesmith;

namespace {

[[noreturn]] void refuse_size(const Target& target, const std::vector<Coord>& buffers,
                              int64_t size) {
  std::vector<std::string> holders;
  std::vector<std::string_view> options;
  for (const Coord lds : buffers) {
    const int64_t slots = lds.get("slots").integer_or(1);
    holders.push_back(fmt::format("%{} takes {} x {}", lds.name(), slots, lds_bytes(lds) / slots));
    if (lds.get("sized_by"))
      add_once(options, lds.get("sized_by").string());
  }
  refuse("the kernel needs {} bytes of LDS, but {} has {}: {}; lower {}", size, target.name(),
         target["lds"]["bytes"].integer(), fmt::join(holders, ", "),
         options.empty() ? "their sizes" : fmt::format("{}", fmt::join(options, " or ")));
}

void allocate_lds(Graph graph) {
  const Target target(graph);
  const int64_t alignment = target["lds"]["max_access_bytes"].integer();
  for (const Op kernel : graph.ops("Kernel")) {
    std::vector<Coord> buffers;
    for (const Op op : kernel.descendants())
      if (const Coord lds = op.connection("lds"))
        add_once(buffers, lds);
    int64_t size = 0;
    for (const Coord lds : buffers) {
      lds.set("address", size);
      size += ceil_div(lds_bytes(lds), alignment) * alignment;
    }
    if (size > target["lds"]["bytes"].integer())
      refuse_size(target, buffers, size);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "AllocateLDS", .version = "1.0",
                 .summary = "Gives every LDS buffer its address", .role = WS_PASS,
                 .excludes = "addressed", .establishes = "lds_allocated",
                 .apply = entry<allocate_lds>)
