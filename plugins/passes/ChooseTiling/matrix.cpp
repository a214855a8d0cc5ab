// The tiling of a kernel with matrix products. Several products share a loop, and take the
// registers of one product with that many times the columns.
#include "instructions.hpp"
#include "range.hpp"
#include "search.hpp"

#include <fmt/format.h>

namespace wavesmith::tiling {

namespace {

constexpr int64_t large_edge = 256;
constexpr int64_t full_edge = 128;
constexpr int64_t thin_edge = 32;
constexpr int64_t line_bytes = 128;
constexpr int64_t most_instructions_deep = 16; // or the loop's code grows too long

bool is_multiple(const Sizes& tile, const Sizes& unit) {
  return std::ranges::equal(tile, unit, [](int64_t size, int64_t one) { return size % one == 0; });
}

/// A tile of one would leave no axis to sum over.
int64_t depth_unit(const MatrixInstruction& instruction) {
  return std::max<int64_t>(instruction.k, 2);
}

/// FuseReductions left room for the shares of the least tiles.
void give_each_tile_a_share(Op reduce) {
  const Graph graph(reduce.context());
  require_share(reduce);
  Expr tiles = graph.integer(1);
  for (const Coord axis : Reduction(reduce).over)
    tiles = tiles * ceil_div(axis.size(), axis.get("tile").integer_or(1));
  const int64_t number = coordinate_of(reduce.get("share").expr()).get("share").integer();
  for (const Coord axis : graph.coordinates("Dimension"))
    if (axis.get("share").integer_or(-1) == number)
      axis.set("size", within(tiles, 0, INT32_MAX));
}

/// While this lives, an `--invariant` size counts as given. The rows and columns of a tile do not
/// change the order of its sums, unless its kernel goes on to reduce them.
class Revealed {
public:
  explicit Revealed(Op kernel) : root_(kernel.parent()), size_(root_.get("invariant")) {
    if (size_ && kernel.descendants("Reduce").empty())
      root_.unset("invariant");
  }
  Revealed(const Revealed&) = delete;
  Revealed& operator=(const Revealed&) = delete;
  ~Revealed() noexcept(false) { root_.set("invariant", size_); }

private:
  Op root_;
  Value size_;
};

class Chooser {
public:
  Chooser(Op kernel, Op contraction, const Wishes& wishes)
      : graph_(kernel.context()), target_(graph_), kernel_(kernel), contraction_(contraction),
        axes_(rows_and_columns(contraction)),
        products_(std::ssize(contractions_beside(contraction))), shrink_(wishes.shrink),
        tile_(wishes.tile), waves_(wishes.waves) {
    if (std::ssize(kernel.descendants("TensorContraction")) != products_)
      refuse("the contractions of a kernel must stand side by side");
    loads_ = of_kind(with_descendants(step_of(contraction)), "LoadTiled");
  }

  /// Changes nothing in the graph. `estimate` is kept from one call to the next.
  std::optional<Tuned> try_out(std::shared_ptr<SumEstimate>& estimate) {
    const Route route = choose_route(Instructions(contraction_));
    const MatrixInstruction& instruction = route.instruction;
    const Revealed revealed(kernel_);
    if (!estimate || estimate->route().instruction.name != instruction.name)
      estimate = std::make_shared<SumEstimate>(contraction_, route);
    estimate->read_sizes();
    choose(instruction, *estimate);
    if (!estimate->is_possible() || !divides_tile(instruction))
      return std::nullopt;
    const SumEstimate::Tile tile{tile_[0], tile_[1], tile_[2]};
    const SumEstimate::Waves waves{waves_[0], waves_[1]};
    const int64_t splits = estimate->best_plan(tile, waves, may_split()).splits;
    const int64_t room = estimate->room_for(tile, splits);
    return Tuned{
        fmt::format("{} {} {} {};", show(tile_), show(waves_), splits, splits > 1 ? room : 0),
        [=, kernel = kernel_] {
          const Revealed again(kernel);
          estimate->read_sizes();
          return estimate->cycles_of(tile, waves, splits, room);
        }};
  }

  void run() {
    const Instructions instructions(contraction_);
    const Route route = choose_route(instructions);
    const MatrixInstruction& instruction = route.instruction;
    const Coord depth = depth_axis(contraction_);
    const Revealed revealed(kernel_);
    choose(instruction, SumEstimate(contraction_, route));
    for (const std::string& remark : remarks_)
      graph_.remark("{}", remark);
    if (!divides_tile(instruction))
      refuse("ChooseTiling.tile = {} must be a multiple of {}, which is what waves = {} cover with "
             "one {} each{}",
             show(tile_), show(unit_of(instruction)), show(waves_), instruction.name,
             block_ > 1 ? fmt::format(", in whole blocks of {} columns", block_) : "");
    set_waves(kernel_, waves_);
    check_registers(graph_, tile_, waves_, bytes_of(instruction.d.type(), area_of(tile_)));

    axes_[0].set("tile", tile_[0]).set("waves", waves_[0]);
    axes_[1].set("tile", tile_[1]).set("waves", waves_[1]);
    depth.set("tile", tile_[2]);
    for (const Op contraction : contractions_beside(contraction_))
      contraction.set("instruction", instruction.name);
    std::ranges::for_each(kernel_.descendants("Reduce"), give_each_tile_a_share);
    instructions.warn_of_exact_route(instruction);
    graph_.remark("tiles of {} along {}, {} and {}, on {} waves, with {}", fmt::join(tile_, " x "),
                  axes_[0].name(), axes_[1].name(), depth.name(), fmt::join(waves_, " x "),
                  instruction.name);
  }

private:
  void choose(const MatrixInstruction& instruction, const SumEstimate& estimate) {
    if (tile_.empty())
      tile_ = shrunk(default_tile(instruction, estimate), unit_of(instruction));
    if (!waves_.empty())
      return;
    const Sizes usual = default_waves(tile_, edge_of(instruction), estimate);
    waves_ = estimate.is_possible() && divides_tile(instruction)
                 ? search(instruction, estimate).fastest_waves(tile_, usual)
                 : usual;
  }

  bool may_split() const {
    return graph_.option("split").boolean() && !is_invariant_ &&
           kernel_.descendants("Reduce").empty();
  }

  Route choose_route(const Instructions& instructions) const {
    const auto divides = [&](const MatrixInstruction& one) { return divides_tile(one); };
    return instructions.choose(tile_.empty() ? Instructions::Test() : divides);
  }

  Sizes unit_of(const MatrixInstruction& instruction) const {
    const Sizes waves = waves_.empty() ? Sizes{1, 1} : waves_;
    return {waves[0] * edge_of(instruction), std::lcm(waves[1] * edge_of(instruction), block_),
            depth_unit(instruction)};
  }

  bool divides_tile(const MatrixInstruction& instruction) const {
    return is_multiple(tile_, unit_of(instruction));
  }

  /// The sums that a workgroup holds.
  int64_t area_of(const Sizes& tile) const { return tile[0] * tile[1] * products_; }

  /// Each step halves the side that holds the most instructions.
  Sizes shrunk(Sizes tile, const Sizes& unit) const {
    const auto count = [&](size_t side) { return tile[side] / unit[side]; };
    const auto longest = [&] {
      return std::ranges::max({size_t{2}, size_t{1}, size_t{0}}, {}, count);
    };
    for (int64_t step = 0; step < shrink_; ++step) {
      const size_t side = longest();
      tile[side] = rounded_up(tile[side] / 2, unit[side]);
    }
    kernel_.set("can_shrink", count(longest()) > 1);
    return tile;
  }

  /// The sums take half of what eight waves can have of a compute unit's registers. No tile reads
  /// less for each product.
  Sizes large_tile(const MatrixInstruction& instruction) const {
    const Value registers = target_["registers"];
    const int64_t of_wave = power_of_two_from(registers_of_lane(target_));
    const int64_t bytes =
        std::min(registers["per_simd"].integer() * registers["simds"].integer(), 8 * of_wave) *
        target_.wave_size() * 2;
    const int64_t columns =
        std::min(bytes / bytes_of(instruction.d.type(), large_edge), large_edge);
    const int bits = std::max(bit_size(instruction.a.type()), bit_size(instruction.b.type()));
    return {large_edge, columns / products_, line_bytes * 8 / power_of_two_from(bits)};
  }

  /// Tiles beyond 128 x 128 leave no register to spare. Returns why they do not suit, or nothing.
  std::string_view obstacle_to_large(const SumEstimate& estimate) const {
    const MatrixInstruction& instruction = estimate.route().instruction;
    if (!graph_.option("large").boolean())
      return "ChooseTiling.large is false";
    if (!waves_.empty())
      return "ChooseTiling.waves is set";
    if (shrink_ > 0)
      return "ChooseTiling.shrink is set";
    if (loads_.size() > 3 && products_ > 1)
      return "its products have too many operands";
    if (!is_multiple(large_tile(instruction), unit_of(instruction)))
      return "the matrix instruction does not divide it";
    const auto is_whole = [&](Op load) {
      return block_length(load, depth_axis(contraction_)) == 1;
    };
    const auto is_narrow = [&](Op load) {
      return bit_size(load.connection("tile").type()) <= bit_size(instruction.a.type()) ||
             bit_size(load.connection("tile").type()) <= bit_size(instruction.b.type()) ||
             !is_whole(load);
    };
    const bool is_tight =
        bit_size(instruction.a.type()) >= 32 || large_tile(instruction)[1] < large_edge / products_;
    if (std::ranges::count_if(loads_, is_whole) > products_ + 1 ||
        !std::ranges::all_of(loads_, is_narrow) || (estimate.route().has_vector_work() && is_tight))
      return "it leaves no registers to compute or convert an operand in";
    return "";
  }

  /// Why the large tile would be wasted on the output, or nothing.
  std::string_view waste_of_large() const {
    const int64_t units = target_["compute_units"].integer_or(0);
    int64_t tiles = 1;
    for (const Coord axis : axes_of(contraction_.connection("accumulator"))) {
      const bool is_side = axis == axes_[0] || axis == axes_[1];
      const int64_t size = expected_size(axis).value_or(INT32_MAX);
      if (is_side && size <= full_edge)
        return "a side of the output is too short for it";
      tiles = std::min(tiles * ceil_div(size, is_side ? large_edge : 1), units);
    }
    if (units == 0)
      return "the target does not give its compute_units";
    return 4 * tiles < 3 * units ? "over a quarter of the compute units would get no tile" : "";
  }

  Sizes default_tile(const MatrixInstruction& instruction, const SumEstimate& estimate) {
    Sizes large = large_tile(instruction);
    // Partial sums may leave room for fewer rows.
    if (estimate.route().has_partial_sums() &&
        !estimate.step().can_feed({large[0], large[1], large[2]}, {2, 4}))
      large[0] = large[0] * 3 / 4;
    std::string_view obstacle = obstacle_to_large(estimate);
    const bool estimates = waves_.empty() && estimate.is_possible();
    if (obstacle.empty() && !estimates)
      obstacle = waste_of_large();
    if (!obstacle.empty())
      remarks_.push_back(
          fmt::format("the large tile of {} x {} is not used: {}", large[0], large[1], obstacle));
    Sizes tile = obstacle.empty() ? large : modest_tile(instruction, estimate);
    if (estimates) {
      const auto fits = [&](const Sizes& rival) {
        return obstacle.empty() ? rival[0] * rival[1] <= large[0] * large[1]
                                : is_modest(rival, instruction, estimate);
      };
      tile = search(instruction, estimate).fastest_tile(tile, fits);
    }
    if (obstacle.empty() && !is_modest(tile, instruction, estimate))
      kernel_.set("provisional", true);
    return tile;
  }

  /// Sums of 64 bits get no more registers than others.
  bool has_modest_sums(const Sizes& tile, const MatrixInstruction& instruction) const {
    return bytes_of(instruction.d.type(), area_of(tile)) <= full_edge * full_edge * 4;
  }

  int64_t modest_step_bytes() const {
    return std::min(target_["lds"]["bytes"].integer() / 2, 2 * full_edge * line_bytes);
  }

  /// On its way to LDS, a step takes at most a line's worth of registers in each lane of 4 waves.
  int64_t usual_step_bytes() const {
    return target_["global"]["direct_to_lds_bytes"]
               ? modest_step_bytes()
               : std::min(modest_step_bytes(), 4 * target_.wave_size() * line_bytes);
  }

  bool is_modest(const Sizes& tile, const MatrixInstruction& instruction,
                 const SumEstimate& estimate) const {
    return has_modest_sums(tile, instruction) &&
           estimate.step().step_bytes({tile[0], tile[1], tile[2]}) <= modest_step_bytes();
  }

  /// The depths at which the rows of an operand fill some cache lines, the shallowest first.
  Sizes depths_of(const Sizes& lines, const MatrixInstruction& instruction,
                  const SumEstimate& estimate) const {
    Sizes wanted = estimate.step().line_depths();
    const int64_t own =
        line_bytes * 8 /
        static_cast<int64_t>(std::bit_floor<unsigned>(bit_size(instruction.a.type())));
    std::erase_if(
        wanted, [&](int64_t depth) { return depth < own && !estimate.route().has_vector_work(); });
    if (wanted.empty() || bit_size(instruction.a.type()) >= 32)
      wanted = {std::max(own, wanted.empty() ? 0 : wanted.back())};
    std::set<int64_t> depths;
    for (const int64_t count : lines)
      for (const int64_t depth : wanted)
        depths.insert(fitted_depth(count * depth, instruction));
    return {depths.begin(), depths.end()};
  }

  int64_t fitted_depth(int64_t wanted, const MatrixInstruction& instruction) const {
    int64_t depth = std::min(wanted, most_instructions_deep * instruction.k);
    // With several summed axes, each pass along the innermost would end on a ragged step.
    if (summed_axes(contraction_).size() > 1) {
      const int64_t size = expected_size(depth_axis(contraction_)).value_or(depth);
      while (depth > instruction.k && 8 * rounded_up(size, depth) > 9 * size)
        depth /= 2;
    }
    return rounded_up(depth, depth_unit(instruction));
  }

  /// A thin output gets a small, deep tile, since what counts there is to have many workgroups with
  /// many loads in flight.
  Sizes modest_tile(const MatrixInstruction& instruction, const SumEstimate& estimate) const {
    const Sizes unit = unit_of(instruction);
    Sizes tile;
    for (const Coord axis : axes_) {
      const int64_t size = std::min(expected_size(axis).value_or(full_edge), full_edge);
      tile.push_back(size < thin_edge ? size : rounded_up(size, thin_edge));
    }
    const bool is_thin = std::ranges::min(tile) <= thin_edge;
    for (size_t i = 0; i < 2; ++i) {
      // What is widened has few bytes, and the other operand would take too much of the traffic.
      const bool is_halved = is_thin && estimate.route().feeds.at(i).operations == 0;
      tile[i] = rounded_up(std::min(tile[i], is_halved ? full_edge / 2 : full_edge), unit[i]);
    }
    if (block_ > 1)
      tile[1] = power_of_two_from(tile[1]);
    const bool is_bulky = bit_size(instruction.d.type()) > 32 || is_on_vector_unit(instruction);
    if (is_bulky && tile[0] * tile[1] >= full_edge * full_edge)
      tile[1] = rounded_up(tile[1] / 2, unit[1]);
    for (size_t side = 1;
         products_ > 1 && !has_modest_sums(tile, instruction) && tile[side] % (2 * unit[side]) == 0;
         side = 1 - side)
      tile[side] /= 2;

    tile.push_back(depths_of({is_thin && !is_invariant_ ? 2 : 1}, instruction, estimate).back());
    // A step that widens all its operands takes as much code as if they were stored so.
    const auto& [rows, columns] = estimate.route().feeds;
    const auto bytes = [&] {
      return !is_thin && rows.operations > 0 && columns.operations > 0
                 ? bytes_of(instruction.a.type(), (tile[0] + tile[1]) * tile[2])
                 : estimate.step().step_bytes({tile[0], tile[1], tile[2]});
    };
    while (tile[2] % (2 * unit[2]) == 0 && bytes() > usual_step_bytes())
      tile[2] /= 2;
    return tile;
  }

  Search search(const MatrixInstruction& instruction, const SumEstimate& estimate) const {
    Sizes depths = depths_of(is_invariant_ ? Sizes{1} : Sizes{1, 2, 4}, instruction, estimate);
    if (usual_step_bytes() < modest_step_bytes() &&
        depths.front() % (2 * depth_unit(instruction)) == 0)
      depths.insert(depths.begin(), depths.front() / 2);
    depths.resize(is_invariant_ ? 1 : depths.size());
    return {.target = target_,
            .estimate = estimate,
            .edge = edge_of(instruction),
            .products = products_,
            .sizes = {expected_size(axes_[0]), expected_size(axes_[1]),
                      expected_size(depth_axis(contraction_))},
            .depths = depths,
            .may_split = may_split(),
            .block = block_};
  }

  /// Two waves on each SIMD if the tile is large, so that they can take turns; else one.
  Sizes default_waves(const Sizes& tile, int64_t edge, const SumEstimate& estimate) const {
    // An operand that only one wave needs is widened only once.
    const auto& [rows, columns] = estimate.route().feeds;
    if (const size_t side = rows.operations > columns.operations ? 0 : 1;
        estimate.step().gains_from_own_operands() &&
        (rows.operations == 0 || columns.operations == 0))
      if (const int64_t count = area_of(tile) >= large_edge * full_edge ? 8 : 4;
          tile[side] % (count * edge) == 0 && (count == 4 || estimate.route().widens()))
        return side == 0 ? Sizes{count, 1} : Sizes{1, count};
    // Partial sums need about as many registers again.
    const int64_t own_sums = area_of(tile) / 4 / target_.wave_size();
    if (area_of(tile) >= large_edge * full_edge ||
        (estimate.route().has_partial_sums() &&
         2 * own_sums >= target_["registers"]["vector"].integer()))
      for (const Sizes& waves : tile[0] > tile[1] * products_
                                    ? std::array{Sizes{4, 2}, Sizes{2, 4}}
                                    : std::array{Sizes{2, 4}, Sizes{4, 2}})
        if (tile[0] % (waves[0] * edge) == 0 && tile[1] % (waves[1] * edge) == 0)
          return waves;
    for (const Sizes& waves : {Sizes{2, 2}, {1, 4}, {4, 1}, {2, 1}, {1, 2}})
      if (tile[0] % (waves[0] * edge) == 0 && tile[1] % (waves[1] * edge) == 0)
        return waves;
    return {1, 1};
  }

  Graph graph_;
  Target target_;
  Op kernel_;
  Op contraction_;
  std::array<Coord, 2> axes_; ///< the rows and the columns
  int64_t block_ = block_along({kernel_}, axes_[1]);
  std::vector<Op> loads_;
  int64_t products_;
  int64_t shrink_;
  Sizes tile_;
  Sizes waves_;
  bool is_invariant_ = has_invariant(graph_);
  std::vector<std::string> remarks_;
};

} // namespace

void tile_contraction(Op kernel, Op contraction, const Wishes& wishes) {
  Chooser(kernel, contraction, wishes).run();
}

std::optional<Tuned> try_contraction(Op kernel, Op contraction, const Wishes& wishes,
                                     std::shared_ptr<SumEstimate>& estimate) {
  return Chooser(kernel, contraction, wishes).try_out(estimate);
}

} // namespace wavesmith::tiling
