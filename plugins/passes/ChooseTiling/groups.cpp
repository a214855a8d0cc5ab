// The tiling of products that groups of waves multiply straight from LDS, which tile copies fill.
// Each wave has 16 rows and all the columns.
#include "choice.hpp"

#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/intervals.hpp>
#include <wavesmith/draft/lookup.hpp>

namespace wavesmith::tiling {

namespace {

using Obstacle = std::string_view; ///< empty if there is none

/// What a lane can hold beside its addresses, if two groups share the registers.
constexpr int64_t most_sums = 128;
constexpr int64_t most_values = 208;

Op load_of(Op product, Expr values) {
  const Op load = coordinate_of(values) ? Sources(product).writer_of(coordinate_of(values)) : Op();
  return load && load.is("LoadTiled") ? load : Op();
}

/// The one whose types the operands have.
std::optional<Route> route_of(const Router& router, Graph graph) {
  for (const MatrixInstruction& instruction : group_instructions(graph))
    if (std::optional<Route> route = router.route(instruction, {64, 64});
        route && route->feeds[0].values.type() == instruction.a.type() &&
        route->feeds[1].values.type() == instruction.b.type())
      return route;
  return std::nullopt;
}

class Chooser {
public:
  Chooser(Op kernel, const Wishes& wishes)
      : graph_(kernel.context()), target_(graph_), kernel_(kernel), wishes_(wishes),
        products_(kernel.descendants("TensorContraction")) {}

  Obstacle run() {
    if (has_invariant(graph_))
      return "--invariant asks for one order of the sums at every size";
    if (!graph_.option("large").boolean() || !graph_.option("instruction").items().empty())
      return "ChooseTiling.large is false, or its instruction is set";
    if (!wishes_.waves.empty() &&
        (wishes_.waves[0] % waves_ != 0 || wishes_.waves[0] > 3 * waves_ || wishes_.waves[1] != 1))
      return "ChooseTiling.waves is not one to three groups along the rows";
    const auto is_packed = [](Op store) { return bit_size(store.connection("tile").type()) < 8; };
    if (std::ranges::any_of(kernel_.descendants("StoreTiled"), is_packed) ||
        !kernel_.descendants("ReduceBlocks").empty())
      return "its results are packed, or reduced in blocks";
    const std::optional<Chain> chain = Chain::of(kernel_);
    return chain ? tile_chain(*chain) : tile_products();
  }

private:
  /// Of one workgroup.
  struct Plan {
    int64_t groups;
    int64_t rows;
    int64_t columns;
    int64_t cluster = 1;
  };

  Obstacle look_at(Op product, const Route& route) {
    const Coord depth = axes_[2];
    depth_ = row_bytes_ * 8 / bit_size(route.instruction.a.type());
    for (const size_t side : {0, 1}) {
      const Feed& feed = route.feeds.at(side);
      const Op load = load_of(product, feed.values);
      if (!load || !suits_groups(load, axes_.at(side), depth))
        return "an operand is no plain box of its tensor";
      if (feed.block % depth_ != 0)
        return "the blocks of a scale are shorter than a step";
      unit_ = side == 1 && contiguous_axis(load) != depth ? depth_ : unit_;
    }
    has_scales_ |= route.has_partial_sums();
    has_partial_sums_ |= route.has_partial_sums() || needs_widening(graph_, route.instruction.name);
    instructions_.push_back(route.instruction.name);
    return "";
  }

  Obstacle tile_products() {
    if (!kernel_.descendants("Reduce").empty())
      return "its kernel goes on to reduce its results";
    const auto [rows, columns] = rows_and_columns(products_.front());
    axes_ = {rows, columns, depth_axis(products_.front())};
    for (const Op product : products_) {
      const std::optional<Route> route = route_of(Router(product), graph_);
      if (const Obstacle obstacle =
              route ? look_at(product, *route) : "they have no instruction for its types";
          !obstacle.empty())
        return obstacle;
    }
    if (std::ranges::count(instructions_, instructions_.front()) != std::ssize(products_))
      return "its products differ in their types";
    const std::vector<Plan> plans = candidates();
    if (plans.empty())
      return "ChooseTiling.tile does not suit them";
    const Plan plan = std::ranges::min(plans, {}, [&](const Plan& one) { return cycles_of(one); });
    // Small tiles and a split sum keep more of the device busy.
    if (wishes_.tile.empty() &&
        (size_of(rows) <= group_rows_ / 2 || size_of(columns) < group_rows_ ||
         (3 * tiles_of(plan) < units_ && size_of(axes_[2]) > 16 * depth_)))
      return "its output is too small or too thin";
    record(plan, depth_);
    return "";
  }

  static int64_t size_of(Coord axis) { return expected_size(axis).value_or(1 << 14); }

  std::vector<Plan> candidates() const {
    std::vector<Plan> plans;
    const int64_t widest =
        std::max(target_["groups"]["columns"].integer() >> wishes_.shrink, unit_);
    // Waves that scale their sums have no time to spare for a peer that is late.
    const int64_t given = graph_.option("cluster").integer();
    const int64_t largest = given != 0 ? given : has_scales_ ? 1 : 2;
    for (int64_t columns = widest / unit_ * unit_; columns > 0; columns -= unit_)
      for (const int64_t groups :
           wishes_.waves.empty() ? Sizes{2, 1} : Sizes{wishes_.waves[0] / waves_})
        for (const int64_t repeats : groups == 2 && wishes_.shrink == 0 ? Sizes{1, 2} : Sizes{1})
          for (int64_t cluster = std::min(largest, target_["groups"]["cluster"].integer());
               cluster > 0; cluster /= 2) {
            const Plan plan{groups, groups * repeats * group_rows_, columns, cluster};
            const int64_t sums =
                columns * std::ssize(products_) * group_rows_ / waves_ / target_.wave_size();
            if (repeats * sums <= (groups > 2 ? most_sums * 3 / 4 : most_sums) &&
                (repeats + (has_partial_sums_ ? 1 : 0)) * sums <=
                    (groups > 2 ? most_sums : most_sums * 3 / 2) &&
                (cluster == 1 || (!axes_[0].get("group") && columns % (8 * cluster) == 0)) &&
                (given < 2 || cluster == largest) &&
                (wishes_.tile.empty() || wishes_.tile == Sizes{plan.rows, columns, depth_}))
              plans.push_back(plan);
          }
    return plans;
  }

  /// Of workgroups.
  double tiles_of(const Plan& plan) const {
    const auto along = [](Coord axis, int64_t tile) {
      const double count = static_cast<double>(size_of(axis)) / static_cast<double>(tile);
      return axis.get("group") ? std::max(count + 0.5, 1.0) : std::ceil(count);
    };
    double tiles = along(axes_[0], plan.rows * plan.cluster) * static_cast<double>(plan.cluster) *
                   along(axes_[1], plan.columns);
    for (const Coord axis : without(axes_of(result_of(products_.front())), {axes_[0], axes_[1]}))
      tiles *= static_cast<double>(expected_size(axis).value_or(64));
    return tiles;
  }

  /// A step takes as long as its multiplies or its copies, and either one's power slows the other.
  double cycles_of(const Plan& plan) const {
    constexpr double bytes_per_cycle = 48; // that L2 gives each compute unit
    constexpr double start = 600;
    const auto real = [](int64_t value) { return static_cast<double>(value); };
    const double columns = real(plan.columns * std::ssize(products_));
    const double multiplies =
        real(plan.rows / group_rows_) * std::max(2 * columns, columns + 96) *
        (plan.groups == 1 || (has_partial_sums_ && plan.columns <= 128) ? 1.1 : 1);
    const double copies =
        (real(plan.rows) + columns / real(plan.cluster)) * real(row_bytes_) / bytes_per_cycle;
    const double step = std::max(multiplies, copies) + std::min(multiplies, copies) / 8;
    const double stores = real(plan.rows * plan.columns) / (plan.columns % 64 == 0 ? 16 : 6);
    const double rounds = tiles_of(plan) / units_;
    const bool is_known = expected_size(axes_[0]) && expected_size(axes_[1]);
    return (is_known ? std::ceil(rounds) : rounds) *
           (real(ceil_div(size_of(axes_[2]), depth_)) * step + stores + start * real(plan.cluster));
  }

  /// A condition that is the same for all rows must be a bound that the launcher knows.
  static Expr unmasked(Op product, Coord operand, Coord swept) {
    const Op masking = masking_of(product.region().ops(), operand);
    for (const Expr condition : conditions_of(product, operand))
      if (const auto found = Solver(swept).solve(condition);
          !found || found->size() != 1 || has_lookup(condition) ||
          !is_subset(axes_in({condition}), {swept}) || reads_tiles(condition))
        return operand;
    return masking ? masking.get("value").expr().operand(1) : operand;
  }

  Obstacle tile_chain(const Chain& chain) {
    if (chain.inner.size() != 1 || chain.outer.size() != 1 ||
        summed_axes(chain.outer[0]).size() != 1)
      return "its chain has more than two products, or sweeps several axes";
    const Coord depth = depth_axis(chain.inner[0]);
    axes_ = {chain.rows, chain.columns, chain.swept};
    const int64_t deep = depth.size().constant().value_or(0);
    if (deep == 0 || !expected_size(chain.columns) || size_of(chain.rows) < 2 * group_rows_)
      return "its chain has few rows, or sizes that are not fixed";
    for (const Op product : products_) {
      const bool is_inner = product == chain.inner[0];
      const auto [own, streamed] = chain.operands(product);
      const Op load =
          load_of(product, is_inner ? streamed : unmasked(product, streamed, chain.swept));
      const Coord summed = is_inner ? depth : chain.swept;
      const std::optional<Route> route =
          load ? route_of(Router({Factors(product, own, summed),
                                  Factors(product, result_of(load), summed)},
                                 result_of(product).type()),
                          graph_)
               : std::nullopt;
      if (!route || bit_size(route->instruction.a.type()) != 16 || !suits_chain(*route) ||
          contiguous_axis(load) == chain.swept || load.get("valid") ||
          !(is_inner ? suits_groups(load, chain.swept, depth)
                     : is_box(load, chain.columns, summed)))
        return "an operand is no plain box of 16-bit elements";
      instructions_.push_back(route->instruction.name);
    }
    const int64_t groups = wishes_.waves.empty() ? 2 : wishes_.waves[0] / waves_;
    const Plan plan{groups, groups * group_rows_, rounded_up(size_of(chain.columns), 64)};
    // The terms of a step take 32 bits, 16 as an operand, and more if they need other tensors.
    const auto is_beside = [&](Op load) {
      return is_subset({chain.rows, chain.swept}, axes_of(result_of(load)));
    };
    const int64_t term_bits =
        48 + 32 * std::ranges::count_if(kernel_.descendants("LoadTiled"), is_beside);
    for (const int64_t step : wishes_.tile.empty() ? Sizes{128, 64, 32} : Sizes{wishes_.tile[2]})
      if ((plan.columns * 32 + deep * 16 + step * term_bits) / 64 <= most_values &&
          step % 16 == 0 && step <= 256 &&
          (wishes_.tile.empty() ? (step << wishes_.shrink) <= 128 || step == 32
                                : wishes_.tile == Sizes{plan.rows, plan.columns, step})) {
        depth.set("tile", rounded_up(deep, 16));
        record(plan, step);
        return "";
      }
    return "their registers would not hold this chain, or ChooseTiling.tile does not suit them";
  }

  void record(const Plan& plan, int64_t depth) const {
    const int64_t waves = plan.groups * waves_;
    kernel_.set("waves", waves).set("provisional", true);
    axes_[0].set("tile", plan.rows * plan.cluster).set("waves", waves);
    axes_[1].set("tile", plan.columns).set("waves", 1);
    axes_[2].set("tile", depth);
    if (plan.cluster > 1)
      kernel_.set("cluster", plan.cluster);
    for (size_t i = 0; i < products_.size(); ++i)
      products_[i].set("instruction", instructions_[i]);
    graph_.remark("tiles of {} x {} x {} along {}, {} and {}, on {} x 1 waves, with {}{}",
                  plan.rows, plan.columns, depth, axes_[0].name(), axes_[1].name(), axes_[2].name(),
                  waves, instructions_.front(),
                  plan.cluster > 1 ? fmt::format(", in clusters of {}", plan.cluster) : "");
  }

  Graph graph_;
  Target target_;
  Op kernel_;
  const Wishes& wishes_;
  std::vector<Op> products_;
  int64_t waves_ = target_["groups"]["waves"].integer(); ///< of a group
  int64_t group_rows_ = target_["groups"]["rows"].integer();
  int64_t row_bytes_ = target_["groups"]["row_bytes"].integer();
  double units_ = static_cast<double>(target_["compute_units"].integer_or(1));
  std::array<Coord, 3> axes_;                  ///< the rows, the columns and the one of the loop
  std::vector<std::string_view> instructions_; ///< for each product
  int64_t depth_ = 0;
  int64_t unit_ = 16; ///< of the columns
  bool has_scales_ = false;
  bool has_partial_sums_ = false;
};

} // namespace

bool tile_for_groups(Op kernel, const Wishes& wishes) {
  const Graph graph(kernel.context());
  if (!Target(graph)["groups"] || !graph.option("groups").boolean())
    return false;
  const Obstacle obstacle = Chooser(kernel, wishes).run();
  if (!obstacle.empty())
    graph.remark("waves do not multiply in groups: {}", obstacle);
  return obstacle.empty();
}

} // namespace wavesmith::tiling
