#include "blocks.hpp"

#include <wavesmith/draft/evaluate.hpp>

#include <bit>

namespace wavesmith::reducing {

namespace {

/// How far along its last axis a tile's element lies, if all roots but one are 0.
int64_t place_at(Coord tile, Coord root, int64_t value) {
  return evaluate(follow_edges(tile.get("layout").exprs().back()),
                  [&](Coord leaf) { return ws_scalar{leaf == root ? value : 0}; })
      .integer;
}

void make_raw(Coord tile, const std::vector<Coord>& dims) {
  tile.set("dims", dims).set("axes", Value()).set("layout", Value());
}

class Blocks {
public:
  explicit Blocks(Op reduce)
      : graph_(reduce.context()), reduce_(reduce), terms_(reduce.connection("tile")),
        result_(reduce.connection("result")), block_(reduce.get("block").integer()) {}

  Holders run() {
    const Holders holders{bits_within(lane_of(graph_)),
                          bits_within(wave_of(enclosing(reduce_, "Kernel")))};
    std::vector<Coord> kept;
    std::map<Coord, int64_t> straddling;
    for (const Coord dim : dims_of(terms_)) {
      const int64_t run = run_within(dim);
      if (run < dim.static_size() || run == 1)
        kept.push_back(dim);
      if (run < dim.static_size() && run > 1)
        straddling.emplace(dim, run);
    }
    require(found_ == block_);
    make_raw(result_, kept);
    for (const auto& [dim, run] : straddling)
      combine_runs(dim, run);
    return holders;
  }

private:
  void require(bool holds) const {
    if (!holds)
      refuse("with this ChooseTiling.tile, the waves and lanes do not hold blocks of {} evenly",
             block_);
  }

  int64_t bits_within(Coord hardware) {
    int64_t bits = 0;
    for (int64_t bit = 1; bit < hardware.static_size(); bit *= 2)
      if (place_at(terms_, hardware, bit) % block_ != 0) {
        bits |= bit;
        found_ *= 2;
      }
    require(bits == 0 || std::has_single_bit(static_cast<uint64_t>(hardware.static_size())));
    for (int64_t number = 0; number < hardware.static_size(); ++number)
      require_apart(hardware, number & bits, number & ~bits);
    return bits;
  }

  /// How many of a dim's values in a row lie in one block.
  int64_t run_within(Coord dim) {
    int64_t run = 1;
    while (run < dim.static_size() && place_at(terms_, dim, run) % block_ != 0)
      ++run;
    require(dim.static_size() % run == 0 && (run == 1 || !open_dims(reduce_, {dim}).empty()));
    for (int64_t value = 0; value < dim.static_size(); ++value)
      require_apart(dim, value % run, value - value % run);
    found_ *= run;
    return run;
  }

  /// One part of a number says where in a block, and the other which block.
  void require_apart(Coord root, int64_t inner, int64_t outer) const {
    const int64_t within = place_at(terms_, root, inner);
    const int64_t start = place_at(terms_, root, outer);
    require(within < block_ && start % block_ == 0 &&
            place_at(terms_, root, inner + outer) == start + within);
  }

  void combine_runs(Coord dim, int64_t run) const {
    const Coord outer = graph_.add_dimension(dim.name(), dim.static_size() / run, "Unroll");
    const Coord inner = graph_.add_dimension(dim.name(), run, "Unroll");
    const auto add_tile = [&](const char* name, const std::vector<Coord>& dims) {
      return graph_.add_coordinate("WaveTile", stem(result_) + name,
                                   {{"type", result_.get("type")}, {"dims", dims}});
    };
    std::vector<Coord> dims = dims_of(result_);
    dims.insert(dims.insert(dims.erase(std::ranges::find(dims, dim)), inner), outer);
    const Coord runs = add_tile("_runs", dims);
    graph_.add_edge("View", {runs}, {result_});
    const Coord total = add_tile("_total", without(dims, {inner}));
    const Reduction reduction(reduce_);
    const Region region = reduce_.region();
    const Op step = add_assign(region, total, reduction.combined(total, runs));
    for (const Op op :
         {add_assign(region, runs, total), step, add_assign(region, total, reduction.identity())})
      insert_after(reduce_, op);
    wrap_in_loop({step}, inner);
  }

  Graph graph_;
  Op reduce_;
  Coord terms_;
  Coord result_;
  int64_t block_;
  int64_t found_ = 1; ///< the elements of a block that are accounted for
};

/// Whether a store leaves out all but the first element of each block, and the dims stay in one.
bool skips(Op store, const std::vector<Coord>& dims) {
  const Coord tile = store.connection("tile");
  const auto picks_first = [&](Expr condition) {
    if (condition.opcode() != WS_EQ || !condition.operand(1).is(0) ||
        condition.operand(0).opcode() != WS_MOD)
      return false;
    const int64_t block = condition.operand(0).operand(1).constant().value_or(1);
    return (follow_edges(condition.operand(0).operand(0)) - axes_of(tile).back())
               .is_multiple_of(block) &&
           std::ranges::all_of(dims, [&](Coord dim) {
             const int64_t last = place_at(tile, dim, dim.static_size() - 1);
             const std::vector<Expr> layout = tile.get("layout").exprs();
             return last > 0 && last < block &&
                    std::none_of(
                        layout.begin(), layout.end() - 1,
                        [&](Expr other) { return mentions(other, dim); });
           });
  };
  return store.get("valid") &&
         std::ranges::any_of(conjuncts_of(store.get("valid").expr()), picks_first);
}

void narrow_stored(Coord tile, const std::vector<Coord>& dropped) {
  Substitution first;
  for (const Coord dim : dropped)
    first.emplace_back(dim, Expr(dim).like(0));
  std::vector<Expr> layout = tile.get("layout").exprs();
  for (Expr& entry : layout)
    entry = substitute(entry, first);
  tile.set("dims", without(dims_of(tile), dropped)).set("layout", layout);
}

} // namespace

Holders prepare_blocks(Op reduce) { return Blocks(reduce).run(); }

void narrow_dependents(Op kernel, std::set<Coord> narrow) {
  const std::map<Coord, std::vector<Op>> users = users_by_storage(Graph(kernel.context()));
  for (const Op assign : kernel.descendants("Assign")) {
    const Coord tile = assign.connection("result");
    if (!tile.is("WaveTile") || !tile.get("axes") || narrow.contains(tile))
      continue;
    std::vector<Coord> leaves;
    std::vector<Op> others = users.at(tile);
    std::erase_if(others, [&](Op op) {
      if (op.is("Assign") && op.connection("result") == tile)
        leaves = joined(leaves, references(op.resolve("value")));
      return op.is("Assign") || (op.is("ReduceBlocks") && op.connection("result") != tile);
    });
    std::vector<Coord> dropped = dims_of(tile);
    for (const Coord operand : of_kind(leaves, "WaveTile"))
      dropped = without(dropped, dims_of(operand));
    const auto is_plain = [](Coord leaf) { return leaf.is("WaveTile") || leaf.is("Parameter"); };
    if (dropped.empty() || !std::ranges::all_of(leaves, is_plain) ||
        std::ranges::none_of(leaves, [&](Coord leaf) { return narrow.contains(leaf); }))
      continue;
    if (others.empty()) {
      make_raw(tile, without(dims_of(tile), dropped));
      narrow.insert(tile);
    } else if (std::ranges::all_of(users.at(tile), [&](Op op) {
                 return op.is("StoreTiled") ? skips(op, dropped) : !reads(op, tile);
               })) {
      narrow_stored(tile, dropped);
    }
  }
}

} // namespace wavesmith::reducing
