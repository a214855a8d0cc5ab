// Gives every LDS buffer its address, and refuses a kernel whose buffers do not fit. A buffer takes
// over the room of a dead one only where room is short, since that costs a barrier.
#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>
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

/// The latest operation that all waves reach together, once for each tile, and that no use of `lds`
/// precedes or bypasses.
Op start_of_life(Coord lds, Op kernel) {
  std::vector<Op> users = kernel.descendants();
  std::erase_if(users, [&](Op op) { return op.connection("lds") != lds; });
  for (Op owner = kernel;;) {
    const Op top = top_in(owner, users.front());
    const auto is_in_its_arm = [&](Op op) {
      return order(top, op) == WS_CONTAINS &&
             top_in(top, op).region() == top_in(top, users.front()).region();
    };
    const bool is_entered_together = top.is("Conditional")
                                         ? top.resolve("condition").time() <= WS_WORKGROUP
                                         : top.get("parallel").boolean_or(false);
    if (!is_entered_together || !std::ranges::all_of(users, is_in_its_arm))
      return top;
    owner = top;
  }
}

/// Whether nothing from `op` on uses the buffer. `op` may stand only in parallel loops.
bool is_dead_at(Coord lds, Op op) {
  const std::vector<Op> ops = enclosing(op, "Kernel").descendants();
  return std::none_of(std::ranges::find(ops, op), ops.end(),
                      [&](Op later) { return later.connection("lds") == lds; });
}

class Allocator {
public:
  explicit Allocator(Graph graph) : graph_(graph), target_(graph) {}

  void run() {
    for (const Op kernel : graph_.ops("Kernel"))
      for (const Coord lds : buffers_of(kernel))
        kernels_[lds].push_back(kernel);
    std::vector<Op> kernels = graph_.ops("Kernel");
    std::erase_if(kernels, has_roles);
    for (const Op kernel : kernels)
      for (const Coord lds : without(buffers_of(kernel), placed_))
        place(lds);
    for (const Op kernel : graph_.ops("Kernel"))
      if (const int64_t size = end_of(buffers_of(kernel)); size > capacity())
        refuse_size(target_, buffers_of(kernel), size);
  }

private:
  int64_t capacity() const { return target_["lds"]["bytes"].integer(); }

  int64_t rounded_up(int64_t bytes) const {
    const int64_t alignment = target_["lds"]["max_access_bytes"].integer();
    return ceil_div(bytes, alignment) * alignment;
  }

  /// Whether its LDS could limit how many workgroups share a compute unit.
  bool is_crowded(Op kernel) const {
    int64_t bytes = 0;
    for (const Coord lds : buffers_of(kernel))
      bytes += rounded_up(lds_bytes(lds));
    return bytes > capacity() / 4;
  }

  int64_t end_of(const std::vector<Coord>& buffers) const {
    int64_t end = 0;
    for (const Coord lds : buffers)
      end = std::max(end, lds.get("address").integer() + lds_bytes(lds));
    return rounded_up(end);
  }

  /// A buffer has one address, which must be free in every kernel that uses it.
  void place(Coord lds) {
    std::vector<Coord> others = placed_;
    std::erase_if(others, [&](Coord other) { return !overlap(kernels_[other], kernels_[lds]); });
    if (kernels_[lds].size() == 1 && is_crowded(kernels_[lds].front()))
      others = without(others, take_over(lds, others));
    lds.set("address", end_of(others));
    placed_.push_back(lds);
  }

  /// Returns the buffers that are dead when `lds` is first used, and has all waves leave them.
  std::vector<Coord> take_over(Coord lds, std::vector<Coord> others) {
    const Op kernel = kernels_[lds].front();
    const Op first = start_of_life(lds, kernel);
    std::erase_if(others, [&](Coord other) { return !is_dead_at(other, first); });
    if (others.empty())
      return others;
    std::set<Coord> in_flight;
    for (const Op load : kernel.descendants("LoadTileDirect2LDS"))
      if (is_in(others, load.connection("lds")))
        in_flight.insert(load.connection("lds"));
    const Region region = first.region();
    set_order(region, region.ops());
    for (const Coord other : in_flight)
      insert_before(first, region.add("Await").connect("lds", other));
    if (of_kind(first.predecessors(), "Barrier").empty())
      insert_before(first, region.add("Barrier"));
    // The next tile takes the room back.
    if (const Op loop = enclosing(first, "ForLoop"))
      if (const Op last = loop.body().ops().back(); !last.is("Barrier")) {
        set_order(loop.body(), loop.body().ops());
        insert_after(last, loop.body().add("Barrier"));
      }
    return others;
  }

  Graph graph_;
  Target target_;
  std::map<Coord, std::vector<Op>> kernels_;
  std::vector<Coord> placed_;
};

void allocate_lds(Graph graph) { Allocator(graph).run(); }

} // namespace

WAVESMITH_PLUGIN(.name = "AllocateLDS", .version = "1.0",
                 .summary = "Gives every LDS buffer its address", .role = WS_PASS,
                 .excludes = "addressed", .establishes = "lds_allocated",
                 .apply = entry<allocate_lds>)
