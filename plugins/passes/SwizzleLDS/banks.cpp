#include "banks.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/vectors.hpp>

namespace wavesmith::swizzle {

namespace {

using PerLane = std::vector<int64_t>;

/// The value of an index in each lane, with every other coordinate at 0.
PerLane in_each_lane(Expr expr, int64_t lanes) {
  const ws_expr_node& node = expr.node();
  PerLane values(lanes, node.literal.integer);
  if (node.opcode == WS_REFERENCE && coordinate_of(expr).is("Lane"))
    std::iota(values.begin(), values.end(), 0);
  if (node.arity == 0)
    return values;
  std::array<PerLane, 3> operands;
  for (size_t i = 0; i < operands.size(); ++i)
    operands.at(i) = i < node.arity ? in_each_lane(expr.operand(i), lanes) : values;
  const ws_type given = expr.operand(0).type();
  for (int64_t lane = 0; lane < lanes; ++lane) {
    const auto in_lane = [&](size_t i) { return ws_scalar{.integer = operands.at(i)[lane]}; };
    values[lane] =
        apply_scalar(node.opcode, node.type, given, {in_lane(0), in_lane(1), in_lane(2)}).integer;
  }
  return values;
}

} // namespace

Sample sample_of(Op access) {
  const Graph graph(access.context());
  const Target target(graph);
  const ws_type type = access.connection("lds").type();
  const WideAccess wide = widest_access(access);
  const Expr lane = lane_of(graph);

  Sample sample{std::max<int64_t>(instruction_bytes(type, wide.width), 4),
                target["lds"]["banks"].integer()};
  Expr group = lane / std::max<int64_t>(sample.banks * 4 / sample.bytes, 1);
  for (const Value groups : target["lds"]["read_groups"].items())
    if (access.is("LoadLDSTile") && groups["bytes"].integer() == sample.bytes) {
      sample.banks = groups["banks"].integer();
      group = lane_formula(groups["group"], lane, graph.integer(0));
    }

  const PerLane positions = in_each_lane(wide.exchange ? fetched_position(access, *wide.exchange, 0)
                                                       : access.resolve("position"),
                                         target.wave_size());
  const PerLane groups = in_each_lane(group, target.wave_size());
  std::map<int64_t, std::set<int64_t>> addresses; // lanes with the same address share a fetch
  for (size_t i = 0; i < groups.size(); ++i)
    addresses[groups[i]].insert(bytes_of(type, positions[i]) / sample.bytes * sample.bytes);
  for (const auto& [number, members] : addresses)
    sample.groups.emplace_back(members.begin(), members.end());
  return sample;
}

} // namespace wavesmith::swizzle
