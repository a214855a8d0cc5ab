#include "whole.hpp"

#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/draft/wrappers.hpp>

namespace wavesmith::staging {

namespace {

/// The Assign that changes a loaded tile in place, from nothing but its indices, if one follows.
Op change_after(Op load) {
  const Coord tile = load.connection("tile");
  const std::vector<Op> next = load.successors();
  return next.size() == 1 && next[0].is("Assign") && storage_of(next[0]) == std::vector{tile}
             ? next[0]
             : Op();
}

/// The first operation of a loop's body that reads LDS, unless that comes after `latest`.
Op first_reader(Op loop, Op latest) {
  for (const Op op : is_chained(loop) ? loop.body().ops() : std::vector<Op>())
    if (op == latest || !of_kind(with_descendants(op), "LoadLDSTile").empty())
      return op;
  return latest;
}

class Staging {
public:
  explicit Staging(Op load)
      : graph_(load.context()), load_(load), kernel_(enclosing(load, "Kernel")),
        tile_(load.connection("tile")), name_(load.connection("tensor").name()),
        axes_(axes_in_memory_order(load)), threads_(threads_of(kernel_)),
        vector_(even_vector(axes_[0].static_size(), axes_[1].static_size(), threads_,
                            widest_vector(graph_, "global", tile_.type()))) {}

  /// Where the tile gives each lane only part of the widest direct load, it would take too many.
  bool suits_direct_loads() const {
    if (!has_small_offsets() || is_wrapped(load_)) // its plugin expects to find a load there
      return false;
    const std::vector<int64_t> widths = Target(graph_)["global"]["direct_to_lds_bytes"].integers();
    const int64_t bytes = bytes_of(tile_.type(), vector_);
    return bit_size(tile_.type()) != 6 &&
           (is_in(widths, bytes) || bytes > std::ranges::max(widths));
  }

  bool is_possible() const { return vector_ >= group_size(tile_.type()); }

  void run(Op loop, bool direct) {
    lds_ = graph_.add_coordinate("LDS", name_ + "_lds",
                                 {{"type", tile_.get("type")},
                                  {"size", element_count(axes_)},
                                  {"sized_by", tile_.get("sized_by")}});
    position_ = graph_.add_dimension(name_ + "_position", element_count(axes_));
    const Op read = add_lds_access("LoadLDSTile", tile_);
    const int64_t rows = choose_layout(read);

    const Distribution spread =
        rows > 1 ? blocked_both_ways(kernel_, axes_, rows, vector_, name_ + "_stage")
                 : blocked(kernel_, axes_, vector_, name_ + "_stage");
    Coord staged = add_tile("_stage", spread);
    // All buffers are filled together, so that one barrier serves.
    const Op top = first_reader(loop, top_in(loop, load_));
    insert_before(top, copy_of(load_, loop.body()).connect("tile", staged));
    graph_.remark("{} is staged in %{}, of {} bytes{}", name_, lds_.name(), lds_bytes(lds_),
                  rows > 1 ? "; it goes through registers, where it is transposed for wider reads"
                           : "");
    // A change is cheaper before LDS, where each element passes only one lane.
    const Op change = change_after(load_);
    if (direct && rows == 1 && !change)
      staged.set("direct", true);
    if (rows > 1 || change) {
      const Coord turned =
          add_tile("_turned", rows > 1 ? in_memory_order(spread, axes_[0]) : spread);
      const Expr value =
          change ? substitute(change.get("value").expr(), {{tile_, staged}}) : staged;
      insert_before(top, add_assign(loop.body(), turned, value));
      staged = turned;
    }
    if (change)
      purge(change);
    const Op write = add_lds_access("StoreLDSTile", staged);
    // Two lanes must never write one byte, whatever other passes are skipped.
    if (bit_size(tile_.type()) < 8)
      write.set("width", widest_access(write).width);
    insert_before(top, write);
    replace(load_, {read});
  }

private:
  /// Gathered rows may lie anywhere, unless each wave has just one lookup.
  bool has_small_offsets() const {
    if (!is_gathered(load_) || load_.get("max_offset") || !Target(graph_)["global"]["offset_limit"])
      return true;
    const Distribution spread = blocked(kernel_, axes_, vector_, name_ + "_trial");
    return std::ranges::all_of(load_.get("index").exprs(), [&](Expr entry) {
      return !has_lookup(entry) ||
             substitute(follow_edges(entry), {spread.layout.begin(), spread.layout.end()}).time() <=
                 WS_WAVE;
    });
  }

  Op add_lds_access(const char* kind, Coord registers) const {
    return load_.region()
        .add(kind, {{"position", position_}})
        .connect("tile", registers)
        .connect("lds", lds_);
  }

  Coord add_tile(const char* suffix, const Distribution& spread) const {
    const std::vector layout{spread.layout.at(axes_[0]), spread.layout.at(axes_[1])};
    return graph_.add_coordinate("WaveTile", name_ + suffix,
                                 {{"type", tile_.get("type")},
                                  {"dims", spread.dims},
                                  {"axes", axes_},
                                  {"layout", layout},
                                  {"sized_by", tile_.get("sized_by")}});
  }

  /// Lays the buffer out in rows along `inner`, and says how many bytes a read could then take.
  int64_t lay_out(Op read, Coord outer, Coord inner) const {
    if (const Edge edge = position_.definition())
      edge.erase();
    graph_.add_edge("Tile", {position_}, {outer, inner});
    return bytes_of(tile_.type(), widest_access(read).width);
  }

  /// The buffer keeps the tensor's order, unless that leaves its reads narrow. Then each lane loads
  /// a block of several rows and transposes it in its registers. Returns the number of those rows.
  int64_t choose_layout(Op read) {
    const int64_t as_it_comes = lay_out(read, axes_[0], axes_[1]);
    if (as_it_comes >= wide_enough_bytes || bit_size(tile_.type()) == 6)
      return 1;
    const ws_type type = tile_.type();
    const int64_t per_lane = element_count(axes_) / threads_;
    const int64_t height = std::gcd(widest_vector(graph_, "lds", type), axes_[0].static_size());
    for (int64_t vector = vector_; bytes_of(type, vector) >= register_bytes; vector /= 2) {
      const int64_t rows = std::gcd(per_lane / vector, height);
      if (rows == 1 || bytes_of(type, rows) < register_bytes)
        continue;
      if (lay_out(read, axes_[1], axes_[0]) <= as_it_comes)
        break;
      vector_ = vector;
      return rows;
    }
    lay_out(read, axes_[0], axes_[1]);
    return 1;
  }

  static constexpr int64_t register_bytes = 4;
  static constexpr int64_t wide_enough_bytes = 8;

  Graph graph_;
  Op load_;
  Op kernel_;
  Coord tile_;
  std::string name_;
  std::vector<Coord> axes_;
  int64_t threads_;
  int64_t vector_; ///< elements in each global access
  Coord lds_;
  Coord position_;
};

} // namespace

std::vector<Coord> axes_in_memory_order(Op load) {
  std::vector<Coord> axes = axes_of(load.connection("tile"));
  const Expr contiguous = follow_edges(load.get("index").exprs().back());
  std::ranges::stable_partition(axes, [&](Coord axis) { return !mentions(contiguous, axis); });
  return axes;
}

bool is_gathered(Op load) { return std::ranges::any_of(load.get("index").exprs(), has_lookup); }

bool can_stage_whole(Op load) {
  return axes_of(load.connection("tile")).size() == 2 && Staging(load).is_possible();
}

bool suits_direct_loads(Op load) { return Staging(load).suits_direct_loads(); }

void stage_whole(Op load, Op loop, bool direct) { Staging(load).run(loop, direct); }

} // namespace wavesmith::staging
