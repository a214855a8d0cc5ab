// The tiling of a chain. A wave has whole rows of the inner results, so that no wave waits for
// another to reduce them. Waves that share rows each repeat the inner products, for some columns.
#include "instructions.hpp"

#include <wavesmith/pressure.hpp>

#include <fmt/format.h>

namespace wavesmith::tiling {

namespace {

constexpr int64_t usual_columns = 128; ///< if nothing says how many there are
constexpr int64_t streamed_depth = 64; ///< of an inner product whose operands cannot stay
constexpr int64_t padding = 32;
constexpr int64_t scratch_registers = 44; ///< for operands on their way, addresses and statistics

struct Plan {
  int64_t edge; ///< of the instructions
  Sizes tile;   ///< rows, columns and step
  Sizes waves;
};

class Chooser {
public:
  Chooser(Op kernel, const Chain& chain, const Wishes& wishes)
      : graph_(kernel.context()), target_(graph_), kernel_(kernel), chain_(chain), wishes_(wishes),
        products_(joined(chain.inner, chain.outer)) {
    for (const Op product : products_)
      for (const Route& route : Instructions(product, chain).in_order(false))
        instructions_[product].push_back(route.instruction);
  }

  void run() {
    const Plan plan = choose();
    set_waves(kernel_, plan.waves);
    chain_.rows.set("tile", plan.tile[0]).set("waves", plan.waves[0]);
    if (chain_.columns)
      chain_.columns.set("tile", plan.tile[1]).set("waves", plan.waves[1]);
    chain_.swept.set("tile", plan.tile[2]);
    std::vector<std::string_view> names;
    for (const Op product : products_) {
      const MatrixInstruction& instruction = *instruction_for(product, plan);
      product.set("instruction", instruction.name);
      Instructions(product, chain_).warn_of_exact_route(instruction);
      add_once(names, instruction.name);
      if (is_in(chain_.inner, product))
        depth_axis(product).set("tile", rounded_up(depth_of(product), instruction.k));
    }
    graph_.remark("tiles of {} along {}, {} and {}, on {} waves, with {}",
                  fmt::join(plan.tile, " x "), chain_.rows.name(),
                  chain_.columns ? chain_.columns.name() : "nothing", chain_.swept.name(),
                  fmt::join(plan.waves, " x "), fmt::join(names, " and "));
  }

private:
  /// The operand along the rows stays in registers if the fewest rows leave a wave half of those.
  bool stays(Op inner) const {
    constexpr int64_t fewest_rows = 16;
    const std::optional<int64_t> depth = depth_axis(inner).size().constant();
    const int64_t bytes = registers_of_lane(target_) * 4;
    return depth && bytes_of(instructions_.at(inner).front().a.type(), fewest_rows * *depth) <=
                        bytes * target_.wave_size() / 2;
  }

  /// `usual`, unless some of the products have only deeper instructions.
  int64_t least_depth_of(const std::vector<Op>& products, int64_t usual) const {
    for (const Op product : products)
      usual =
          std::max(usual, std::ranges::min(instructions_.at(product), {}, &MatrixInstruction::k).k);
    return usual;
  }

  int64_t depth_of(Op inner) const {
    return stays(inner)
               ? rounded_up(depth_axis(inner).static_size(), least_depth_of({inner}, padding))
               : streamed_depth;
  }

  const MatrixInstruction* instruction_for(Op product, const Plan& plan) const {
    const int64_t depth = is_in(chain_.inner, product) ? depth_of(product) : plan.tile[2];
    const std::vector<MatrixInstruction>& all = instructions_.at(product);
    const auto found = std::ranges::find_if(all, [&](const MatrixInstruction& one) {
      return one.m == plan.edge && depth % one.k == 0;
    });
    return found == all.end() ? nullptr : &*found;
  }

  bool is_possible(const Plan& plan) const {
    return plan.tile[0] % (plan.waves[0] * plan.edge) == 0 && plan.tile[2] % plan.edge == 0 &&
           (!chain_.columns || plan.tile[1] % (plan.waves[1] * plan.edge) == 0) &&
           std::ranges::all_of(products_,
                               [&](Op one) { return instruction_for(one, plan) != nullptr; });
  }

  /// Of each element of an operand, as it is loaded.
  static int64_t loaded_bits(Op product, Coord operand) {
    int64_t bits = 0;
    for (const Op load : of_kind(producers_of(product, operand), "LoadTiled"))
      bits += is_subset(summed_axes(product), axes_of(result_of(load)))
                  ? bit_size(result_of(load).type())
                  : 0;
    return bits;
  }

  /// What one step takes through LDS.
  int64_t step_bytes(const Plan& plan) const {
    int64_t bits = 0;
    for (const Op product : products_) {
      const auto [own, streamed] = chain_.operands(product);
      const bool is_inner = is_in(chain_.inner, product);
      bits += plan.tile[2] * (is_inner ? depth_of(product) : plan.tile[1]) *
              loaded_bits(product, streamed);
      if (is_inner && !stays(product))
        bits += plan.tile[0] * depth_of(product) * loaded_bits(product, own);
    }
    return bits / 8;
  }

  /// For each of the inner results: two steps' worth of them and of what is loaded beside them.
  int64_t middle_bits(const Plan& plan) const {
    int64_t bits = 0;
    std::vector<Op> operands;
    for (const Op product : products_) {
      const auto [own, streamed] = chain_.operands(product);
      operands = joined(operands, producers_of(product, streamed));
      bits += is_in(chain_.inner, product) ? 2 * bit_size(result_of(product).type())
                                           : bit_size(instruction_for(product, plan)->a.type());
    }
    for (const Op load : without(kernel_.descendants("LoadTiled"), operands))
      bits +=
          is_in(axes_of(result_of(load)), chain_.swept) ? 2 * bit_size(result_of(load).type()) : 0;
    return bits;
  }

  int64_t registers(const Plan& plan) const {
    int64_t bits = plan.tile[2] * middle_bits(plan); // of each row
    for (const Op product : chain_.inner)
      bits += depth_of(product) * bit_size(instruction_for(product, plan)->a.type());
    for (const Op product : chain_.outer)
      bits += plan.tile[1] / plan.waves[1] * bit_size(result_of(product).type());
    const bool is_direct = target_["options"]["AddLDS"]["direct"].boolean_or(false);
    const int64_t staged = is_direct ? 0 : step_bytes(plan) * 8 / (plan.waves[0] * plan.waves[1]);
    return (plan.tile[0] / plan.waves[0] * bits + staged) / 32 / target_.wave_size() +
           scratch_registers;
  }

  bool fits(const Plan& plan) const {
    kernel_.set("waves", plan.waves[0] * plan.waves[1]);
    // The sums and operands of two outer products would not fit into the accumulators together.
    const int64_t most =
        chain_.outer.size() > 1 ? target_["registers"]["vector"].integer() : INT64_MAX;
    return registers(plan) <= std::min(most, register_budget(kernel_)) &&
           2 * step_bytes(plan) <= target_["lds"]["bytes"].integer();
  }

  /// The most rows that are worth a tile: those there are, and few enough to fill the device.
  int64_t most_rows() const {
    int64_t rows = std::min<int64_t>(expected_size(chain_.rows).value_or(INT32_MAX), 256);
    int64_t others = 1;
    for (const Coord axis :
         without(axes_of(result_of(products_.back())), {chain_.swept, chain_.columns}))
      others = std::min<int64_t>(others * expected_size(axis).value_or(INT32_MAX), INT32_MAX);
    while (rows > 64 && 4 * others / rows < 3 * target_["compute_units"].integer_or(1))
      rows /= 2;
    return power_of_two_from(std::max<int64_t>(rows, 16));
  }

  /// With `along` waves side by side along the rows. A few more share out the columns, but each of
  /// those repeats the inner products.
  void add_plans(std::vector<Plan>& plans, int64_t rows, int64_t columns, int64_t along,
                 const Sizes& steps) const {
    if (along < 1 || along > 8)
      return;
    for (const int64_t edge : {32, 16})
      for (const int64_t across : !chain_.columns || along >= 4 ? Sizes{1}
                                  : along == 2                  ? Sizes{2, 1}
                                                                : Sizes{2, 4, 1})
        for (const int64_t step : steps)
          plans.push_back({edge, wishes_.tile.empty() ? Sizes{rows, columns, step} : wishes_.tile,
                           wishes_.waves.empty() ? Sizes{along, across} : wishes_.waves});
  }

  /// The best first: more rows share what is streamed, and long instructions leave the vector unit
  /// more room.
  std::vector<Plan> candidates(int64_t most) const {
    const int64_t all =
        chain_.columns ? rounded_up(expected_size(chain_.columns).value_or(usual_columns), padding)
                       : padding;
    const Sizes usual = most <= 32 ? Sizes{least_depth_of(chain_.outer, 32)} : Sizes{64, 32};
    std::vector<Plan> plans;
    for (int64_t columns = all; columns >= 16; columns = columns / 32 * 16)
      for (const Sizes& steps : {usual, Sizes{16}})
        for (int64_t rows = most; rows >= (steps[0] == 16 ? 16 : std::min<int64_t>(most, 64));
             rows /= 2)
          for (const int64_t each : {32, 16})
            add_plans(plans, rows, columns, rows / each, steps);
    const Sizes wanted = sizes_option(graph_, "instruction", 3);
    std::erase_if(plans, [&](const Plan& plan) {
      return !is_possible(plan) || (!wanted.empty() && wanted[0] != plan.edge);
    });
    return plans;
  }

  Plan choose() const {
    std::vector<Plan> plans = candidates(most_rows());
    // The instructions of 16 rows may all be deeper than an inner product's step.
    if (plans.empty() && most_rows() < 32)
      plans = candidates(32);
    if (plans.empty())
      refuse("ChooseTiling.tile = {}, waves = {} and instruction = {} do not suit this chain of "
             "products: each wave needs whole instructions of one square shape",
             show(wishes_.tile), show(wishes_.waves),
             show(graph_.option("instruction").integers()));
    // Each further try takes a plan that needs clearly fewer registers.
    int64_t most = INT64_MAX;
    int64_t tries = wishes_.shrink + (graph_.option("large").boolean() ? 0 : 1);
    for (const Plan& plan : plans) {
      if (!fits(plan) || 8 * registers(plan) / register_budget(kernel_) > most)
        continue;
      if (tries-- == 0) {
        kernel_.set("can_shrink", wishes_.tile.empty());
        return plan;
      }
      most = 8 * registers(plan) / register_budget(kernel_) - 1;
    }
    if (!wishes_.tile.empty())
      return plans.front();
    return std::ranges::min(std::views::reverse(plans), {},
                            [&](const Plan& plan) { return registers(plan); });
  }

  Graph graph_;
  Target target_;
  Op kernel_;
  const Chain& chain_;
  const Wishes& wishes_;
  std::vector<Op> products_;
  std::map<Op, std::vector<MatrixInstruction>> instructions_;
};

} // namespace

void tile_chain(Op kernel, const Chain& chain, const Wishes& wishes) {
  Chooser(kernel, chain, wishes).run();
}

} // namespace wavesmith::tiling
