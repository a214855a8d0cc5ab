#include "side.hpp"

namespace wavesmith::lowering {

namespace {

// Enough for a whole vector of all but bytes along the rows; more would hold too many registers.
constexpr int64_t most_ways = 4;

} // namespace

Interleaving choose_interleaving(Op contraction, const Operand& operand,
                                 const OperandLayout& layout, int64_t result_run) {
  const std::vector<Op> step = with_descendants(step_of(contraction));
  const int64_t across_k =
      wanted_vector(with_descendants(producers_of(contraction, operand.tile)), operand.axis, 2);
  // Where an instruction takes one element from a lane, one read along the side serves several.
  if (across_k > 1 && layout.elements() == 1)
    return {std::min(across_k, most_ways), 1};
  // A transposing read takes unbroken stretches of a row, or it would use only some of the banks.
  for (const ExchangingRead& read : Target(Graph(contraction.context())).exchanging_reads())
    if (across_k > 1 && read.bits() == bit_size(layout.type()))
      return {};

  std::vector<Op> epilogue = enclosing(contraction, "Kernel").descendants();
  std::erase_if(epilogue, [&](Op op) { return is_in(step, op); });
  return {std::clamp<int64_t>(wanted_vector(epilogue, operand.axis, 2) / result_run, 1, most_ways),
          result_run};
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
