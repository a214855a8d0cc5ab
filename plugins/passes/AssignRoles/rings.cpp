#include "rings.hpp"

namespace wavesmith::roles {

Coord add_counter(Graph graph, const std::string& name, int64_t end) {
  return graph.add_coordinate("Variable", name,
                              {{"type", "i64"}, {"time", "wave"}, {"min", 0}, {"max", end - 1}});
}

Coord add_signal(Graph graph, const std::string& name, int64_t slots, int64_t arrivals) {
  return graph.add_coordinate(
      "LDS", name, {{"type", "i64"}, {"size", 1}, {"slots", slots}, {"arrivals", arrivals}});
}

Ops ops_after(Op op) {
  const Ops ops = op.region().ops();
  return {std::ranges::find(ops, op) + 1, ops.end()};
}

Ring::Ring(const Ops& copies) {
  for (const Op copy : copies)
    add_once(buffers, copy.connection("lds"));
}

int64_t Ring::bytes() const {
  int64_t total = 0;
  for (const Coord lds : buffers)
    total += bytes_of(lds.type(), lds.get("size").integer());
  return total;
}

int64_t Ring::tile_bytes() const {
  int64_t total = 0;
  for (const Coord lds : buffers)
    total += lds.get("swizzle") ? bytes_of(lds.type(), lds.get("size").integer()) : 0;
  return total;
}

void Ring::open(int64_t count, int64_t fillers, int64_t freers) {
  const Graph graph(buffers.front().context());
  const std::string name = stem(buffers.front());
  slots = count;
  for (const Coord lds : buffers)
    lds.set("slots", count);
  full = add_signal(graph, name + "_full", count, fillers);
  empty = add_signal(graph, name + "_empty", count, freers);
  taken = add_counter(graph, name + "_taken", 2 * count);
}

Op Ring::wait(const Region& region, Coord signal) const {
  // No slot has to be freed before its first use.
  const Expr lap = taken / slots;
  return region.add("Wait", {{"slot", slot()}, {"parity", signal == full ? lap : 1 - lap}})
      .connect("signal", signal);
}

Op Ring::advance(const Region& region) const {
  const Expr next = taken + 1;
  return add_assign(region, taken,
                    within(select(less(next, 2 * slots), next, next.like(0)), 0, 2 * slots - 1));
}

std::vector<Ops> runs_of_copies(const Region& region) {
  std::vector<Ops> runs = runs_of(region, [](Op op) { return op.is("CopyToLDS"); });
  for (const Op op : region.ops())
    for (const Region& inner : regions_of(op))
      std::ranges::copy(runs_of_copies(inner), std::back_inserter(runs));
  return runs;
}

void consume(const Ring& ring, const Ops& copies) {
  const Region region = copies.front().region();
  set_order(region, region.ops());
  Ops readers = of_kind(ops_after(copies.back()), "GroupMultiply");
  std::erase_if(readers, [&](Op op) { return !overlap(storage_of(op), ring.buffers); });
  const Ops awaits =
      readers.empty() ? Ops() : of_kind(ops_after(readers.back()), "AwaitMultiplies");
  if (awaits.empty())
    refuse("multiplies and their await must follow {} in its region", copies.back().text());
  for (const Op reader : readers)
    reader.set("slot", ring.slot());
  for (const Op read : of_kind(with_descendants(ops_after(copies.back())), "LoadLDSTile"))
    if (is_in(ring.buffers, read.connection("lds")))
      read.set("slot", ring.slot());
  insert_before(readers.front(), ring.wait(region, ring.full));
  const Op free = region.add("Signal", {{"slot", ring.slot()}}).connect("signal", ring.empty);
  if (enclosing(free, "Kernel").get("cluster"))
    free.set("everywhere", true);
  insert_after(awaits.front(), free);
  insert_after(free, ring.advance(region));
  std::ranges::for_each(copies, purge);
}

} // namespace wavesmith::roles
