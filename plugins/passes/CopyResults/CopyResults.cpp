// Sends the results of a kernel with tile copies through LDS. A lane holds only two neighbours of
// each row, which would make narrow stores; a copy writes whole lines, and the wave need not wait
// for it. Each wave has its own slots, so no wave waits for another.
#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"slots", WS_OPTION_INTEGER, "2", "how many of each wave's copies may be under way"},
}};

class Copier {
public:
  explicit Copier(Op kernel) : graph_(kernel.context()), kernel_(kernel) {}

  /// Returns whether the store suits that.
  bool take(Op store) {
    const Coord tile = store.connection("tile");
    const Coord tensor = store.connection("tensor");
    const Axes axes = axes_of(tile);
    const int64_t pitch = row_bytes_ * 8 / bit_size(tile.type());
    if (!tile.is("WaveTile") || axes.size() != 2 || dims_of(tile).size() < 3 || store.get("at") ||
        !contiguous_axis(store) || (lds_ && lds_.type() != tile.type()))
      return false;
    const Coord columns = contiguous_axis(store);
    const Coord rows = without(axes, {columns}).front();
    if (columns.static_size() % pitch != 0 || !box_along(store, rows, columns) ||
        mentions(laid_out(tile, columns), wave_of(kernel_)))
      return false;
    // A copy may write all of a row's last 16 bytes.
    const Expr is_usual =
        has_aligned_rows(tensor, box_alignment) &
        equal(tensor.get("sizes").exprs().back() * bit_size(tile.type()) % (8 * box_alignment), 0);
    const Expr is_whole = keeps_all_rows(store, rows, columns);
    if (expected_value(is_usual) == 0 || is_whole.is(0))
      return false;
    set_order(store.region(), store.region().ops());
    if (const Expr suits = is_usual & is_whole; !suits.is(1))
      copy_of(store, wrap({store}, "Conditional", {{"condition", suits}}).body(WS_ELSE));
    store.unset("valid");
    copy_in_chunks(store, rows, columns, pitch);
    purge(store);
    return true;
  }

  /// LDS must outlive the copies that read it.
  void finish() const {
    if (!lds_)
      return;
    const Ops ops = kernel_.body().ops();
    set_order(
        kernel_.body(),
        joined(ops, {kernel_.body().add("AwaitCopies", {{"pending", 0}}).connect("lds", lds_)}));
  }

private:
  /// Whether a store's mask holds in all of a wave's rows. False unless it only bounds those.
  Expr keeps_all_rows(Op store, Coord rows, Coord columns) const {
    Expr all = graph_.boolean(true);
    if (!store.get("valid"))
      return all;
    const Coord tile = store.connection("tile");
    const Axes dims = dims_of(tile);
    for (const Expr written : conjuncts_of(store.get("valid").expr())) {
      const Expr condition = follow_edges(written);
      const bool is_bound = (condition.opcode() == WS_LT || condition.opcode() == WS_LE) &&
                            condition.operand(0).type() == WS_I64;
      const Expr excess = is_bound ? condition.operand(0) - condition.operand(1) : Expr();
      if (mentions(condition, columns) || reads_tiles(condition) ||
          (mentions(condition, rows) &&
           (!excess || (mentions(excess - rows, rows) && mentions(excess + rows, rows)))))
        return graph_.boolean(false);
      for (const int64_t last : {0, 1}) {
        Substitution corner = as_substitution(element_at(dims, last * (element_count(dims) - 1)));
        corner.emplace_back(lane_of(graph_),
                            graph_.integer(last * (Target(graph_).wave_size() - 1)));
        all = all & substitute(condition, {{rows, substitute(laid_out(tile, rows), corner)}});
      }
    }
    return all;
  }

  /// A chunk is a wave's rows of one instruction, as wide as a row of LDS.
  void copy_in_chunks(Op store, Coord rows, Coord columns, int64_t pitch) {
    const Coord tile = store.connection("tile");
    const Coord wave = wave_of(kernel_);
    const int64_t height = groups_["rows"].integer() / groups_["waves"].integer();
    if (!lds_)
      lds_ = graph_.add_coordinate("LDS", store.connection("tensor").name() + "_lds",
                                   {{"type", tile.get("type")},
                                    {"size", height * pitch},
                                    {"slots", wave.static_size() * slots_},
                                    {"swizzle", row_bytes_},
                                    {"sized_by", "CopyResults.slots"}});
    const Axes dims = dims_of(tile);
    const Axes outer(dims.begin(), dims.end() - 2);
    Substitution corner = as_substitution(element_at({dims.end() - 2, dims.end()}, 0));
    corner.emplace_back(lane_of(graph_), graph_.integer(0));
    const auto at = [&](Coord axis, const Bindings& part) {
      return substitute(laid_out(tile, axis), as_substitution(part));
    };

    const int64_t in_chunk =
        height * pitch / Target(graph_).wave_size() / element_count({dims.end() - 2, dims.end()});
    int64_t chunk = 0;
    for (int64_t i = 0; i < element_count(outer); ++chunk) {
      const Expr top = substitute(at(rows, element_at(outer, i)), corner);
      const Expr left = substitute(at(columns, element_at(outer, i)), corner);
      const Expr slot = wave * slots_ + chunk % slots_;
      if (chunk == 0 || chunk >= slots_)
        insert_before(store, store.region()
                                 .add("AwaitCopies", {{"pending", chunk == 0 ? 0 : slots_ - 1}})
                                 .connect("lds", lds_));
      for (const int64_t end = i + in_chunk; i < end; ++i) {
        const Bindings part = element_at(outer, i);
        const Op write = store.region().add(
            "StoreLDSTile",
            {{"position", swizzled(lds_, at(rows, part) - top, at(columns, part) - left)},
             {"slot", slot}});
        set_bindings(write.connect("tile", tile).connect("lds", lds_), part);
        insert_before(store, write);
      }
      add_copy("CopyFromLDS", store, lds_, {{rows, top}, {columns, left}}, {height, pitch})
          .set("position", 0)
          .set("slot", slot)
          .set("aligned", box_alignment);
    }
  }

  Graph graph_;
  Op kernel_;
  Value groups_ = Target(graph_)["groups"];
  int64_t row_bytes_ = groups_["row_bytes"].integer();
  int64_t slots_ = option_within(graph_, "CopyResults.slots", 1, 8);
  Coord lds_;
};

void copy_results(Graph graph) {
  int64_t count = 0;
  for (const Op kernel : graph.ops("Kernel"))
    if (has_group_multiplies(kernel)) {
      Copier copier(kernel);
      for (const Op store : kernel.descendants("StoreTiled"))
        count += copier.take(store) ? 1 : 0;
      copier.finish();
    }
  graph.remark("stores that become tile copies: {}", count);
}

} // namespace

WAVESMITH_PLUGIN(.name = "CopyResults", .version = "1.0",
                 .summary = "Stores the results of groups of waves by tile copies", .role = WS_PASS,
                 WAVESMITH_OPTIONS(options), .needs = "distributed reductions_lowered",
                 .excludes = "synchronised lds_allocated", .apply = entry<copy_results>)
