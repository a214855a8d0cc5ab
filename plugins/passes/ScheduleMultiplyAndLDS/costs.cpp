#include "costs.hpp"

#include <wavesmith/rewire.hpp>

namespace wavesmith::scheduling {

namespace {

constexpr int64_t usual_slot = 4;

bool is_function(Expr node) {
  static const std::set<ws_opcode> functions{
      WS_SQRT, WS_RSQRT, WS_EXP,  WS_EXP2, WS_LOG,       WS_LOG2,        WS_POW,
      WS_SIN,  WS_COS,   WS_TANH, WS_ERF,  WS_QUICK_RCP, WS_QUICK_RSQRT, WS_QUICK_EXP2};
  return functions.contains(node.opcode()) || (node.opcode() == WS_DIV && is_float(node.type()));
}

} // namespace

Costs::Costs(Graph graph)
    : target_(graph), slot_(usual_slot),
      function_(target_["model"]["transcendental"].integer_or(4 * slot_)),
      blocked_(target_["model"]["matrix_blocks_valu"].integer_or(slot_)) {}

/// One instruction for each operator on the elements of tiles.
int64_t Costs::per_element(Expr value) {
  const auto [known, is_new] = element_cycles_.try_emplace(value);
  if (is_new)
    BottomUp([&, &cycles = known->second](Expr node) {
      if (!node.operands().empty() && !of_kind(references(node), "WaveTile").empty())
        cycles += is_function(node) ? function_ : slot_;
      return node;
    })(value);
  return std::max(known->second, slot_ / 2);
}

Cost Costs::of(Op op) {
  const std::string_view kind = op.kind();
  if (kind == "Multiply") {
    const auto [known, is_new] = matrix_cycles_.try_emplace(op.get("instruction").string());
    // One name may stand for forms of several speeds, but hardly within one kernel.
    if (is_new)
      known->second = target_.instruction_of(op).cycles;
    return {Unit::matrix, known->second};
  }
  if (kind == "Assign" || kind == "Shuffle") {
    const int64_t elements = element_count(open_dims(op, dims_of(op.connection("result"))));
    return {Unit::vector,
            elements * (kind == "Assign" ? per_element(op.get("value").expr()) : slot_)};
  }
  static const std::map<std::string_view, Unit> units{
      {"LoadLDSTile", Unit::lds_read},    {"StoreLDSTile", Unit::lds_write},
      {"LoadTiled", Unit::load},          {"Barrier", Unit::barrier},
      {"LoadTileDirect2LDS", Unit::load}, {"Await", Unit::await}};
  const auto found = units.find(kind);
  return {found == units.end() ? Unit::other : found->second, slot_};
}

} // namespace wavesmith::scheduling
