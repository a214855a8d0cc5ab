// Turns each Reduce into arithmetic: first within each lane's registers, then across the lanes of
// a wave, and then across waves through LDS. Every holder of a result adds in the same order, and
// so gets the same bits.
#include "blocks.hpp"

#include <wavesmith/plugin.hpp>

#include <bit>
#include <cmath>

using namespace wavesmith;
using namespace wavesmith::reducing;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"lazy", WS_OPTION_BOOL, "true",
     "whether sums are rescaled only once their running maximum has risen by much"},
}};

/// A sum of this many terms needs no care for their rounding.
constexpr int64_t few_steps = 64;

/// The bits of a lane's or a wave's number that decide which positions along `axes` it holds.
int64_t bits_along(Coord tile, const Axes& axes, Coord hardware) {
  int64_t bits = 0;
  for (const Coord axis : axes) {
    const Expr position = laid_out(tile, axis);
    const auto at = [&](int64_t number) {
      return substitute(position, {{hardware, position.like(number)}});
    };
    for (int64_t bit = 1; bit < hardware.static_size(); bit *= 2)
      bits |= at(bit) != at(0) ? bit : 0;
  }
  return bits;
}

Holders holders_of(Op reduce) {
  const Coord terms = reduce.connection("tile");
  const Axes over = Reduction(reduce).over;
  for (const Coord axis : over)
    if (overlap(references(laid_out(terms, axis)), dims_of(reduce.connection("result"))))
      refuse("a dim of the result cannot also run along %{}, in {}", axis.name(), reduce.text());
  return {bits_along(terms, over, lane_of(Graph(reduce.context()))),
          bits_along(terms, over, wave_of(enclosing(reduce, "Kernel")))};
}

class Lowering {
public:
  Lowering(Op reduce, Holders holders)
      : graph_(reduce.context()), reduce_(reduce), holders_(holders), reduction_(reduce),
        terms_(reduce.connection("tile")), result_(reduce.connection("result")),
        wave_(wave_of(enclosing(reduce, "Kernel"))), lane_(lane_of(graph_)), outermost_(reduce) {
    if (reduce.get("threshold") && holders.waves == 0 && graph_.option("lazy").boolean())
      if (const Ops next = reduce.successors(); next.size() == 1 && next[0].is("Conditional"))
        rise_ = next[0];
    // Lanes meet only once, after all the loops that leave the result alone or just scale it.
    const Ops users = without(users_of(result_), {reduce});
    for (Op loop = reduce.parent(); loop.is("ForLoop"); loop = loop.parent()) {
      Ops inside = users;
      std::erase_if(inside, [&](Op op) {
        return order(loop, op) != WS_CONTAINS || (rise_ && order(rise_, op) == WS_CONTAINS);
      });
      if (!std::ranges::all_of(inside, [&](Op op) { return scales_result(op); }))
        break;
      scalings_ = inside;
      outermost_ = loop;
      steps_ = std::min<int64_t>(steps_ * loop.resolve("end").facts().max, INT32_MAX);
    }
  }

  void run() {
    const Coord partial = start_before(outermost_, "partial");
    last_ = outermost_;
    if (reduction_.by == "sum" && is_float(reduction_.type()) && steps_ > few_steps)
      add_with_carry(partial);
    else
      gather_in_lane(partial);
    if (rise_ && outermost_ != reduce_)
      meet_only_to_rise(partial);
    gather_across_lanes(partial);
    const Coord total = gather_across_waves(partial);
    append(add_assign(last_.region(), result_, combined(result_, total)));
    purge(reduce_);
    if (users_of(terms_).empty())
      terms_.erase();
  }

private:
  Coord add_registers(const std::string& name, const std::vector<Coord>& dims) const {
    return graph_.add_coordinate(
        "WaveTile", stem(result_) + "_" + name,
        {{"type", result_.get("type")}, {"dims", dims}, {"sized_by", "ChooseTiling.tile"}});
  }

  Coord start_before(Op anchor, const std::string& name) const {
    const Coord tile = add_registers(name, dims_of(result_));
    insert_before(anchor, add_assign(anchor.region(), tile, reduction_.identity()));
    for (const Op scaling : scalings_)
      insert_before(scaling, add_assign(scaling.region(), tile,
                                        tile * scaling.get("value").expr().operand(1)));
    return tile;
  }

  bool scales_result(Op op) const {
    const Expr value = op.is("Assign") ? op.get("value").expr() : Expr();
    return value && reduction_.by == "sum" && result_of(op) == result_ &&
           value.opcode() == WS_MUL && value.operand(0) == result_ &&
           !mentions(value.operand(1), result_);
  }

  Expr combined(Expr a, Expr b) const {
    return reduce_.get("drops_nan").boolean_or(false) && reduction_.by == "max"
               ? maximum(a, b)
               : reduction_.combined(a, b);
  }

  /// A running maximum stays in each lane until one of the wave's has passed its threshold.
  void meet_only_to_rise(Coord partial) {
    const Coord passes =
        graph_.add_coordinate("Variable", "passes", {{"type", "bool"}, {"time", "wave"}});
    const Axes dims = dims_of(result_);
    Expr so_far = graph_.boolean(false);
    for (int64_t i = 0; i < element_count(dims); ++i, so_far = passes) {
      const Expr test = make_expr(WS_ANY, {less(reduce_.get("threshold").expr(), partial)});
      const Op assign = add_assign(reduce_.region(), passes, so_far | test);
      set_bindings(assign, element_at(dims, i));
      insert_before(rise_, assign);
    }
    rise_.set("condition", passes);
    const Op first = rise_.body().ops().front();
    const Op start = rise_.body().add("NOP");
    insert_before(first, start);
    const Op after = std::exchange(last_, start);
    gather_across_lanes(partial);
    append(add_assign(rise_.body(), result_, combined(result_, partial)));
    purge(start);
    last_ = after;
  }

  void append(Op op) { insert_after(std::exchange(last_, op), op); }

  void gather_in_lane(Coord partial) const {
    Reduction all = reduction_;
    all.where = graph_.boolean(true);
    const Expr next = combined(partial, laid_out(terms_, all.term()));
    const Expr counts = with_shared_bounds(laid_out(terms_, reduction_.where), terms_);
    Op op = add_assign(reduce_.region(), partial, select(counts, next, partial));
    insert_before(reduce_, op);
    const std::vector<Coord> dims = open_dims(reduce_, without(dims_of(terms_), dims_of(result_)));
    for (const Coord dim : std::views::reverse(dims))
      op = wrap_in_loop({op}, dim);
  }

  /// What rounding takes from the running total goes into the next step's block of terms, so that
  /// a long sum does not drift.
  void add_with_carry(Coord total) const {
    const Coord block = start_before(outermost_, "block");
    const Coord next = add_registers("next", dims_of(result_));
    gather_in_lane(block);
    const Expr lost = block - (next - total);
    const Expr infinity = graph_.literal(lost.type(), {.real = INFINITY});
    const Expr carry = select(less(make_expr(WS_ABS, {lost}), infinity), lost, lost.like(0));
    for (const auto& [tile, value] :
         {std::pair{next, total + block}, {block, carry}, {total, next}})
      insert_before(reduce_, add_assign(reduce_.region(), tile, value));
  }

  void gather_across_lanes(Coord partial) {
    const int64_t bits = holders_.lanes;
    const Region region = last_.region();
    for (int64_t bit = 1; bit <= bits; bit *= 2) {
      if ((bits & bit) == 0)
        continue;
      // Once the lanes below a bit agree, mirroring serves as well, and is cheaper in a short row.
      const int64_t mirror = 2 * bit - 1;
      const int64_t flip = bit > 2 && bit < 16 && (bits & mirror) == mirror ? mirror : bit;
      const Coord other = add_registers("other", dims_of(result_));
      append(region.add("Shuffle", {{"flip", flip}})
                 .connect("result", other)
                 .connect("source", partial));
      append(add_assign(region, partial, combined(partial, other)));
    }
  }

  /// Of the waves that differ from this one only in `bits`, the one with a given number.
  Expr partner(int64_t bits, Expr number) const {
    Expr wave = graph_.integer(0);
    for (int64_t bit = 1; bit < wave_.static_size(); bit *= 2) {
      wave = wave + ((bits & bit) != 0 ? number % 2 : wave_ / bit % 2) * bit;
      number = (bits & bit) != 0 ? number / 2 : number;
    }
    return wave;
  }

  /// Lanes that have met hold the same value, and share a place in LDS.
  Expr place_among_lanes() const {
    const int64_t met = holders_.lanes;
    Expr place = graph_.integer(0);
    for (int64_t bit = 1, step = 1; bit < lane_.static_size(); bit *= 2) {
      int64_t run = 1;
      for (; bit < lane_.static_size() && (met & bit) == 0; bit *= 2)
        run *= 2;
      place = place + lane_ / (bit / run) % run * step;
      step *= run;
    }
    return place;
  }

  Coord gather_across_waves(Coord partial) {
    const int64_t bits = holders_.waves;
    if (bits == 0)
      return partial;
    if (!std::has_single_bit(static_cast<uint64_t>(wave_.static_size())))
      refuse("waves can share a reduction only if their number is a power of two: {}",
             reduce_.text());
    const Region region = last_.region();
    const std::vector<Coord> dims = dims_of(result_);
    const Expr place = place_among_lanes();
    const int64_t places = place.facts().max + 1;
    const int64_t threads = wave_.static_size() * places;
    const Coord lds = graph_.add_coordinate("LDS", stem(result_) + "_lds",
                                            {{"type", result_.get("type")},
                                             {"size", element_count(dims) * threads},
                                             {"sized_by", "ChooseTiling.tile"}});
    const auto access = [&](const char* kind, Coord tile, Expr wave) {
      Expr element = graph_.integer(0);
      for (const Coord dim : dims)
        element = element * dim.size() + dim;
      return region.add(kind, {{"position", element * threads + wave * places + place}})
          .connect("tile", tile)
          .connect("lds", lds);
    };
    append(access("StoreLDSTile", partial, wave_));

    // Reductions that do not need each other share a barrier, if all read after all have written.
    const Ops ops = region.ops();
    for (auto op = std::ranges::find(ops, last_) + 1;
         op != ops.end() && !reads(*op, result_) && !writes(*op, result_); ++op)
      last_ = *op;
    const Coord number =
        graph_.add_dimension(stem(result_) + "_wave",
                             int64_t{1} << std::popcount(static_cast<uint64_t>(bits)), "Unroll");
    const Coord shares = add_registers("shares", joined({number}, dims));
    const Coord total = add_registers("total", dims);
    append(access("LoadLDSTile", shares, partner(bits, number)));
    append(add_assign(region, total, reduction_.identity()));
    append(add_assign(region, total, reduction_.combined(total, shares)));
    last_ = wrap_in_loop({last_}, number);
    return total;
  }

  Graph graph_;
  Op reduce_;
  Holders holders_;
  Reduction reduction_;
  Coord terms_;
  Coord result_;
  Coord wave_;
  Coord lane_;
  Op outermost_;
  Op rise_;      ///< the Conditional that needs a running maximum, if it may be skipped
  Ops scalings_; ///< of the result, within the loops
  int64_t steps_ = 1;
  Op last_; ///< of those that follow the outermost loop
};

/// Several waves may hold the same results. Only one of them then works out and stores them.
void leave_to_one_wave(Op store) {
  const Coord tile = store.connection("tile");
  const Coord wave = wave_of(enclosing(store, "Kernel"));
  const int64_t spare = (wave.static_size() - 1) & ~bits_along(tile, axes_of(tile), wave);
  if (spare == 0)
    return;
  const std::map<Coord, Ops> users = users_by_storage(Graph(store.context()));
  Ops own{store};
  const Ops ops = store.region().ops();
  for (auto op = std::make_reverse_iterator(std::ranges::find(ops, store)); op != ops.rend(); ++op)
    if ((op->is("Assign") || op->is("LoadTiled")) &&
        is_subset(without(users.at(result_of(*op)), {*op}), own) && op[-1] == own.front())
      own.insert(own.begin(), *op);
  wrap(own, "Conditional", {{"condition", equal(wave & spare, 0)}});
}

void lower_blocks(Op kernel) {
  std::vector<std::pair<Op, Holders>> prepared;
  std::set<Coord> results;
  for (const Op reduce : kernel.descendants("ReduceBlocks")) {
    prepared.emplace_back(reduce, prepare_blocks(reduce));
    results.insert(reduce.connection("result"));
  }
  if (!results.empty())
    narrow_dependents(kernel, results);
  for (const auto& [reduce, holders] : prepared)
    Lowering(reduce, holders).run();
}

void lower_reductions(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    const Ops reductions = kernel.descendants("Reduce");
    for (const Op reduce : reductions)
      Lowering(reduce, holders_of(reduce)).run();
    lower_blocks(kernel);
    if (!reductions.empty())
      std::ranges::for_each(kernel.descendants("StoreTiled"), leave_to_one_wave);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerReductions", .version = "1.0",
                 .summary = "Reduces in registers, then across lanes, then through LDS",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .establishes = "reductions_lowered", .apply = entry<lower_reductions>)
