#include "instructions.hpp"

#include <fmt/format.h>

namespace wavesmith::tiling {

namespace {

Sizes shape_of(const MatrixInstruction& instruction) {
  return {instruction.m, instruction.n, instruction.k};
}

/// Products in a cycle.
double rate_of(const MatrixInstruction& one) {
  return static_cast<double>(one.m * one.n * one.k) / static_cast<double>(one.cycles);
}

Router::Sizes usual_wave(Op contraction) {
  const auto side = [](Coord axis, int64_t most) {
    return static_cast<double>(std::clamp<int64_t>(expected_size(axis).value_or(most), 1, most));
  };
  const auto [rows, columns] = rows_and_columns(contraction);
  return {side(rows, 128), side(columns, 64)};
}

} // namespace

Instructions::Instructions(Op contraction, const std::optional<Chain>& chain)
    : graph_(contraction.context()), target_(graph_), wave_(usual_wave(contraction)) {
  if (chain) {
    const auto [own, streamed] = chain->operands(contraction);
    const Coord depth = is_in(chain->outer, contraction) ? chain->swept : depth_axis(contraction);
    routers_.emplace_back(
        std::array{Factors(contraction, own, depth), Factors(contraction, streamed, depth)},
        result_of(contraction).type(), suits_chain);
  }
  for (const Op one : chain ? std::vector<Op>() : contractions_beside(contraction))
    routers_.emplace_back(one);
  for (const MatrixInstruction& instruction : target_.matrix_instructions())
    consider(instruction);
  if (routes_.empty())
    refuse("{} has no matrix instruction for {} times {}", target_.name(),
           type_name(contraction.connection("a").type()),
           type_name(contraction.connection("b").type()));
  const Op kernel = enclosing(contraction, "Kernel");
  choose_unit(!chain && kernel.descendants("Reduce").empty() &&
              kernel.descendants("ReduceBlocks").empty() && least_vector(kernel) == 1);
}

/// The vector unit's smaller shapes win where a matrix instruction would be mostly padding. But
/// FuseReductions has counted on the matrix unit for results that are reduced or packed.
void Instructions::choose_unit(bool may_be_small) {
  constexpr double small_edge = 32;
  constexpr double allowance = 1.125; // for the loads that the padding would add
  const auto is_vector = [](const Route& route) { return is_on_vector_unit(route.instruction); };
  std::array<double, 2> least{INFINITY, INFINITY};
  for (const Route& route : routes_) {
    double& cycles = least.at(is_vector(route) ? 1 : 0);
    cycles = std::min(cycles, routers_.front().cycles(route, wave_));
  }
  const Sizes wanted = sizes_option(graph_, "instruction", 3);
  const auto is_wanted = [&](const Route& route) {
    return is_vector(route) && shape_of(route.instruction) == wanted;
  };
  const bool wins = wanted.empty()
                        ? std::ranges::max(wave_) <= small_edge && least[1] <= allowance * least[0]
                        : std::ranges::any_of(routes_, is_wanted);
  const bool takes_vector = std::isinf(least[0]) || (may_be_small && wins);
  std::erase_if(routes_, [&](const Route& route) { return is_vector(route) != takes_vector; });
}

void Instructions::consider(const MatrixInstruction& instruction) {
  std::vector<Route> all;
  for (const Router& router : routers_)
    if (std::optional<Route> route = router.route(instruction, wave_))
      all.push_back(*std::move(route));
  // The least e8m0 is a subnormal bf16, but may never be flushed.
  const auto loses_scale = [&](const Route& route) {
    return flushes(instruction, WS_BF16) && std::ranges::any_of(route.feeds, [](const Feed& feed) {
             return feed.values.type() == WS_E8M0;
           });
  };
  if (all.size() != routers_.size() || std::ranges::any_of(all, loses_scale))
    return;
  if (std::ranges::none_of(all, [&](const Route& route) { return loses_subnormals(route); }))
    routes_.push_back(all.front());
  else if (!may_flush())
    flushing_rate_ = std::max(flushing_rate_, rate_of(instruction));
}

bool Instructions::flushes(const MatrixInstruction& instruction, ws_type type) const {
  return instruction.a.type() == type &&
         std::ranges::count(target_["flushed_types"].strings(), type_name(type)) != 0;
}

bool Instructions::may_flush() const {
  return graph_.root().get("assume")["flush_subnormals"].boolean_or(false);
}

/// Whether the instruction would read a subnormal f16 as zero, without the kernel's leave.
bool Instructions::loses_subnormals(const Route& route) const {
  const auto has_any = [&](const Feed& feed) {
    return ValueSet::of(feed.values).step < least_normal(WS_F16) &&
           (!may_flush() || feed.values.type() != WS_F16);
  };
  return flushes(route.instruction, WS_F16) && std::ranges::any_of(route.feeds, has_any);
}

std::vector<Route> Instructions::in_order(bool is_tile_free) const {
  const Route best = std::ranges::min(routes_, {}, [&](const Route& route) {
    return std::pair(routers_.front().cycles(route, wave_),
                     bit_size(route.instruction.a.type()) + bit_size(route.instruction.b.type()));
  });
  const auto is_alike = [&](const Route& route) {
    return route.instruction.a.type() == best.instruction.a.type() &&
           route.instruction.b.type() == best.instruction.b.type();
  };
  // Widening needs the room that long instructions leave, where short ones leave only half.
  const auto cycles_of = [](const Route& route) { return route.instruction.cycles; };
  const bool prefers_best = is_tile_free && best.widens() && !best.has_partial_sums() &&
                            2 * target_["model"]["matrix_blocks_valu"].integer_or(0) >=
                                cycles_of(std::ranges::min(routes_, {}, cycles_of));
  std::vector<Route> all = routes_;
  // Operands that an instruction takes as they are go into no other kind.
  if (!best.has_vector_work())
    std::erase_if(all, std::not_fn(is_alike));
  std::ranges::stable_sort(all, std::greater(), [&](const Route& route) {
    return std::tuple(is_alike(route), rate_of(route.instruction),
                      prefers_best && route.instruction.name == best.instruction.name);
  });
  return all;
}

Route Instructions::choose(const Test& divides_tile) const {
  const std::vector<Route> all = in_order(!divides_tile);
  const Sizes wanted = sizes_option(graph_, "instruction", 3);
  std::vector<std::string> shapes;
  for (const Route& route : all) {
    const MatrixInstruction& one = route.instruction;
    if (wanted.empty() ? !divides_tile || divides_tile(one) : wanted == shape_of(one))
      return route;
    add_once(shapes, show(shape_of(one)));
  }
  if (!wanted.empty())
    refuse("ChooseTiling.instruction = {} is not a shape that {} has for {}; it has {}{}",
           show(wanted), target_.name(), type_name(all[0].instruction.a.type()),
           fmt::join(shapes, " and "),
           flushing_rate_ == 0 ? "" : ", and those for f16 take assume.flush_subnormals = true");
  // None fits the tile, which is best explained with the smallest.
  return std::ranges::min(all, {}, [](const Route& route) { return shape_of(route.instruction); });
}

void Instructions::warn_of_exact_route(const MatrixInstruction& chosen) const {
  if (flushing_rate_ > rate_of(chosen))
    graph_.warn("the f16 matrix instructions of {} read subnormal numbers as zero, "
                "so the sum uses {}, which takes {:g} times as long; "
                "assume.flush_subnormals = true allows the faster ones",
                target_.name(), chosen.name, flushing_rate_ / rate_of(chosen));
}

} // namespace wavesmith::tiling
