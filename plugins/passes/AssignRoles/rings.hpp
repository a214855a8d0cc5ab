// The slots that copies and multiplies go round, and the signals by which they hand them over.
#pragma once

#include <wavesmith/draft/boxes.hpp>

namespace wavesmith::roles {

/// The other copies bring a few values each, which the lanes of one wave load.
inline bool is_tile_copy(Op copy) { return bool(copy.connection("lds").get("swizzle")); }

/// For a run of copies, whose buffers are filled and freed together.
struct Ring {
  explicit Ring(const Ops& copies);

  /// Of one slot of each buffer.
  int64_t bytes() const;
  /// The part that tile copies bring.
  int64_t tile_bytes() const;
  /// Adds the signals. So many waves fill a slot, and so many free it.
  void open(int64_t count, int64_t fillers, int64_t freers);

  Expr slot() const { return taken % slots; }
  /// Until the current slot has been filled, or freed of its last contents.
  Op wait(const Region& region, Coord signal) const;
  Op advance(const Region& region) const;

  std::vector<Coord> buffers;
  int64_t slots = 0;
  Coord full;
  Coord empty;
  Coord taken; ///< counts each wave's steps, twice round the ring
};

/// Each run of copies in a region or below it.
std::vector<Ops> runs_of_copies(const Region& region);

/// Turns a run of copies into waits and signals around the multiplies that read them.
void consume(const Ring& ring, const Ops& copies);

/// One that counts from 0 up to, but not including, `end`.
Coord add_counter(Graph graph, const std::string& name, int64_t end);
Coord add_signal(Graph graph, const std::string& name, int64_t slots, int64_t arrivals);

/// In its region.
Ops ops_after(Op op);

} // namespace wavesmith::roles
