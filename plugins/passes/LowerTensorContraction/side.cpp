#include "side.hpp"

#include <wavesmith/draft/fetching.hpp>
#include <wavesmith/draft/loops.hpp>

namespace wavesmith::lowering {

namespace {

// Enough for a whole vector of all but bytes along the rows; more would hold too many registers.
constexpr int64_t most_ways = 4;

} // namespace

std::optional<Interleaving> interleaving_for_loads(Op contraction, Coord axis,
                                                   const OperandLayout& layout, int64_t edge) {
  const std::vector<Op> loads = of_kind(
      with_descendants(producers_of(contraction, operand_along(contraction, axis))), "LoadTiled");
  // What is stored in the instruction's order keeps it. Neighbouring instructions may share a word.
  const auto is_ordered = [&](Op load) { return has_interleaved_rows(load, axis); };
  const auto shares_word = [&](Op load) {
    return is_ordered(load) && Footprint(load).bits_to(axis, edge) < 32;
  };
  if (std::ranges::any_of(loads, is_ordered))
    return Interleaving{std::ranges::any_of(loads, shares_word) ? 2 : 1, edge};
  const int64_t across_k = wanted_vector(loads, axis, 2);
  // Where an instruction takes one element from a lane, one read along the side serves several.
  if (across_k > 1 && layout.elements() == 1)
    return Interleaving{std::min(across_k, most_ways), 1};
  // A transposing read takes unbroken stretches of a row, or it would use only some of the banks.
  for (const ExchangingRead& read : Target(Graph(contraction.context())).exchanging_reads())
    if (across_k > 1 && read.bits() == bit_size(layout.type()))
      return Interleaving();
  return std::nullopt;
}

std::vector<int> result_widths(Op contraction, Coord axis) {
  const std::vector<Op> step = with_descendants(step_of(contraction));
  const auto is_usual = [](Op op) {
    while (op && !is_seldom(op))
      op = op.parent();
    return !op;
  };
  std::vector<int> bits;
  for (const Op op : enclosing(contraction, "Kernel").descendants())
    if (const Coord tile = op.connection("tile"); is_global_access(op) && !is_in(step, op) &&
                                                  axes_of(tile).size() >= 2 &&
                                                  contiguous_axis(op) == axis && is_usual(op))
      bits.push_back(bit_size(tile.type()));
  return bits;
}

Side::Side(Coord axis, Coord wave, int64_t edge, Interleaving interleaving)
    : axis_(axis), interleaving_(interleaving) {
  const Graph graph(axis.context());
  const int64_t per_wave = axis.static_size() / wave.static_size();
  const int64_t ways = interleaving_.ways = std::gcd(interleaving.ways, per_wave / edge);
  dims_.push_back(graph.add_dimension(stem(axis) + "_repeat", per_wave / edge / ways, "Unroll"));
  origin_ = wave * per_wave + dims_.back() * (edge * ways);
  if (ways > 1) {
    dims_.push_back(graph.add_dimension(stem(axis) + "_turn", ways, "Unroll"));
    origin_ = origin_ + dims_.back() * interleaving.run;
  }
}

Expr Side::position(Expr within) const {
  const auto [ways, run] = interleaving_;
  return origin_ + within / run * (run * ways) + within % run;
}

} // namespace wavesmith::lowering
