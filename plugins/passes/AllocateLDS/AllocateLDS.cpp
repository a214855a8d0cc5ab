// Gives every LDS buffer its address, and refuses a kernel whose buffers do not fit.
#include <wavesmith/draft/arithmetic.hpp>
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
  std::vector<Coord> buffers;
  std::map<Op, std::vector<Coord>> buffers_of;
  std::map<Coord, std::set<Op>> kernels_of;
  for (const Op op : graph.ops())
    if (const Coord lds = op.connection("lds")) {
      const Op kernel = enclosing(op, "Kernel");
      add_once(buffers, lds);
      add_once(buffers_of[kernel], lds);
      kernels_of[lds].insert(kernel);
    }

  // A buffer has one address, which must be free in every kernel that uses it.
  std::map<Op, int64_t> size;
  for (const Coord lds : buffers) {
    int64_t address = 0;
    for (const Op kernel : kernels_of[lds])
      address = std::max(address, size[kernel]);
    lds.set("address", address);
    for (const Op kernel : kernels_of[lds])
      size[kernel] = address + ceil_div(lds_bytes(lds), alignment) * alignment;
  }
  for (const Op kernel : graph.ops("Kernel"))
    if (size[kernel] > target["lds"]["bytes"].integer())
      refuse_size(target, buffers_of[kernel], size[kernel]);
}

} // namespace

WAVESMITH_PLUGIN(.name = "AllocateLDS", .version = "1.0",
                 .summary = "Gives every LDS buffer its address", .role = WS_PASS,
                 .excludes = "addressed", .establishes = "lds_allocated",
                 .apply = entry<allocate_lds>)
