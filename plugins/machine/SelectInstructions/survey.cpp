#include "survey.hpp"

#include <wavesmith/draft/distribute.hpp>

#include <utility>

namespace amdgpu {
namespace {

using namespace wavesmith;

bool is_evaluated(std::string_view key) {
  constexpr std::array<std::string_view, 11> keys{"value",       "begin",  "end",   "condition",
                                                  "base",        "offset", "valid", "limit",
                                                  "destination", "slot",   "bit"};
  return std::ranges::find(keys, key) != keys.end();
}

Coord owner_of(Coord tile) { return origin_of(tile, "View"); }

bool is_evaluating(Op op) {
  return is_access(op) || op.is("Assign") || op.is("ForLoop") || op.is("Conditional") ||
         op.is("Await");
}

} // namespace

Survey::Survey(Op kernel) : kernel_(kernel) {
  for (const Op op : kernel.descendants())
    if (op.is("Multiply")) {
      accumulators_.insert(owner_of(op.connection("accumulator")));
      if (const Op loop = enclosing(op, "ForLoop"))
        matrix_loops_.insert(loop);
      for (const char* role : {"a", "b"})
        note_use(op.connection(role), 32);
      for (const char* role : {"a_scale", "b_scale"})
        if (const Coord scale = op.connection(role))
          computed_.insert(owner_of(scale));
    } else if (op.is("Shuffle")) {
      shuffled_.insert(op.connection("result"));
      for (const auto& [role, tile] : op.connections())
        computed_.insert(owner_of(tile));
    } else if (is_evaluating(op)) {
      visit(op);
    }
}

void Survey::note_use(Coord tile, int64_t bits) {
  int& widest = widest_uses_[owner_of(tile)];
  widest = std::max(widest, static_cast<int>(bits));
  if (bits < 32)
    computed_.insert(owner_of(tile));
}

int Survey::widest_use(Coord storage) const {
  const auto found = widest_uses_.find(storage);
  return found == widest_uses_.end() ? 0 : found->second;
}

void Survey::visit(Op op) {
  const Coord result = op.connection("result");
  for (const auto& [key, value] : op.attributes().entries())
    if (is_evaluated(key)) {
      const Expr expr = op.resolve(value.expr());
      resolved_[op.raw().id].emplace_back(key, expr);
      count_use(expr, result && result.is("WaveTile") ? 2 : 1);
    }
  if (const Coord tile = op.connection("tile"))
    note_use(tile, op.get("width").integer_or(1) * bit_size(tile.type()));
  if (result && result.is("WaveTile"))
    computed_.insert(owner_of(result));
  if (result && result.is("Variable"))
    for (Op outer = op.parent(); outer != kernel_; outer = outer.parent())
      assigned_[outer].insert(result);
  if (const Coord lds = op.connection("lds"); lds && !slots_.contains(lds)) {
    buffers_.push_back(lds);
    slots_[lds] = {slot_count_, static_cast<int>(lds.get("slots").integer_or(1))};
    slot_count_ += slots_[lds].count;
  }
}

Survey::Node& Survey::describe(Expr expr) {
  if (const auto known = nodes_.find(expr.raw().id); known != nodes_.end())
    return known->second;
  Node node;
  if (expr.opcode() == WS_REFERENCE) {
    const Coord leaf = coordinate_of(expr);
    node.reads_tile = leaf.is("WaveTile");
    if (node.reads_tile)
      computed_.insert(owner_of(leaf));
    if (leaf.is("Variable"))
      node.variables.push_back(leaf);
  }
  for (const Expr operand : expr.operands()) {
    const Node& inner = describe(operand);
    node.reads_tile = node.reads_tile || inner.reads_tile;
    for (const Coord variable : inner.variables)
      add_once(node.variables, variable);
  }
  return nodes_[expr.raw().id] = std::move(node);
}

/// An expression that reads a tile is computed anew for each element, and wants its operands each
/// time. Any other wants them once.
void Survey::count_use(Expr expr, int uses) {
  Node& node = describe(expr);
  if (std::exchange(node.uses, node.uses + uses) == 0)
    for (const Expr operand : expr.operands())
      count_use(operand, node.reads_tile ? 2 : 1);
}

Expr Survey::resolved(Op op, std::string_view key) const {
  if (const auto found = resolved_.find(op.raw().id); found != resolved_.end())
    for (const auto& [name, expr] : found->second)
      if (name == key)
        return expr;
  return {};
}

bool Survey::is_shared(Expr expr) {
  // One that selection built itself has no uses counted.
  const Node& node = describe(expr);
  return node.uses != 1 && !node.reads_tile;
}

/// Beside matrix instructions it may have to wait for them. After them it would gain little, and
/// its pairs would crowd the registers where they are fullest.
bool Survey::may_pack(Op assign) const {
  // A plain instruction can do its own shuffle.
  if (std::ranges::any_of(operands_of(assign),
                          [&](Coord tile) { return shuffled_.contains(tile); }))
    return false;
  const Target target{Graph(assign.context())};
  return !is_beside_multiplies(assign) ||
         target["model"]["packed_f32_overlaps_matrix"].boolean_or(false);
}

bool Survey::is_beside_multiplies(Op op) const {
  return matrix_loops_.contains(enclosing(op, "ForLoop"));
}

bool Survey::reads_any(uint64_t expr, const std::set<Coord>& variables) {
  return expr != 0 && std::ranges::any_of(describe({kernel_.context(), {expr}}).variables,
                                          [&](Coord read) { return variables.contains(read); });
}

int64_t Survey::largest_accumulator_bytes() const {
  int64_t largest = 0;
  for (const Coord tile : accumulators_)
    if (tile.is("WaveTile"))
      largest = std::max(largest, bytes_per_lane(tile));
  return largest;
}

Slots Survey::slots_of(Op op) const {
  const Slots all = slots_.at(op.connection("lds"));
  const Expr slot = resolved(op, "slot");
  if (!slot)
    return op.is("Await") ? all : Slots{all.first, 1};
  const auto number = slot.constant();
  if (!number || *number < 0 || *number >= all.count)
    return all;
  return {all.first + static_cast<int>(*number), 1};
}

} // namespace amdgpu
