#include "formulas.hpp"

#include "strip.hpp"
#include <wavesmith/functions.hpp>

#include <wavesmith/find.hpp>

namespace wavesmith::interpreter {
namespace {

TileShape shape_of(Coord storage) {
  if (storage.is("MacroTile"))
    return {.coordinate = storage, .shared = true, .elements = 0};
  if (storage.is("Variable"))
    return {.coordinate = storage, .time = Expr(storage).time()};
  return {.coordinate = storage, .elements = element_count(dims_of(storage))};
}

[[noreturn]] void fail_unbound(const Scope& scope, Coord coordinate) {
  fail("{} has no value in {}", Expr(coordinate).text(), scope.op.text());
}

} // namespace

std::vector<Coord> extent_of(Coord storage) {
  return coordinates_of(storage.get(storage.is("MacroTile") ? "axes" : "dims"));
}

Expr Formulas::position_of(Op op, Coord storage) {
  Expr& position = positions_[storage];
  if (!position) {
    position = Graph(op.context()).integer(0);
    for (const Coord dim : extent_of(storage))
      position = position * dim.size() + dim;
  }
  return op.resolve(position);
}

struct Formulas::Walk {
  const Scope& scope;
  std::unordered_map<Expr, NodeId, HandleHash> seen;
  std::vector<NodeId> steps;
};

size_t Formulas::KeyHash::operator()(const Key& key) const {
  return std::hash<std::string_view>{}({reinterpret_cast<const char*>(key.data()), sizeof key});
}

Formula Formulas::translate(const Scope& scope, Expr expr) {
  Walk walk{scope};
  const NodeId result = visit(walk, expr);
  return {std::move(walk.steps), result};
}

NodeId Formulas::input(Coord coordinate, bool varies) {
  for (const auto& [known, id] : inputs_)
    if (known == coordinate && nodes_[id].varies == varies)
      return id;
  const NodeId id =
      add({.opcode = WS_REFERENCE, .type = Expr(coordinate).type(), .varies = varies});
  inputs_.emplace_back(coordinate, id);
  return id;
}

int32_t Formulas::tile(Coord storage) {
  const Coord owner = origin_of(storage, "View");
  const auto [entry, is_new] = tile_numbers_.emplace(owner, tiles_.size());
  if (is_new)
    tiles_.push_back(shape_of(owner));
  return entry->second;
}

NodeId Formulas::visit(Walk& walk, Expr expr) {
  if (const auto found = walk.seen.find(expr); found != walk.seen.end())
    return found->second;
  const ws_expr_node raw = expr.node();
  if (raw.opcode == WS_REFERENCE)
    return walk.seen[expr] = visit_reference(walk, expr);
  if (raw.opcode == WS_LITERAL)
    return intern({.type = raw.type, .literal = raw.literal});

  if (raw.opcode == WS_CALL)
    return visit(walk, expanded(expr));

  Node node{.opcode = raw.opcode, .type = raw.type, .source = expr.raw()};
  for (uint32_t i = raw.opcode == WS_LOOKUP ? 1 : 0; i < raw.arity; ++i) {
    node.operands[i] = visit(walk, {expr.context(), raw.operands[i]});
    node.varies = node.varies || nodes_[node.operands[i]].varies;
  }
  node.varies = node.varies && raw.opcode != WS_ANY && raw.opcode != WS_UNIFORM;
  reduce_strength(node);
  return walk.seen[expr] = walk.steps.emplace_back(intern(node));
}

NodeId Formulas::visit_reference(Walk& walk, Expr reference) {
  const Scope& scope = walk.scope;
  const Coord coordinate = coordinate_of(reference);
  const std::string_view kind = coordinate.kind();
  if (kind == "Argument") {
    add_once(arguments_, coordinate);
    return visit(walk, follow_edges(coordinate.get("value").expr()));
  }
  if (kind == "Parameter" || kind == "Workgroup")
    return input(coordinate, false);
  if ((kind == "Wavefront" || kind == "Lane") && !scope.shared)
    return input(coordinate, kind == "Lane");
  if (coordinate.is_register())
    return visit_register(walk, reference);
  if (!is_in(scope.open, coordinate) && !is_counted(scope.op, coordinate))
    fail_unbound(scope, coordinate);
  return input(coordinate, coordinate == scope.strip);
}

NodeId Formulas::visit_register(Walk& walk, Expr reference) {
  const Coord storage = coordinate_of(reference);
  Node node{.opcode = WS_REFERENCE, .type = reference.type(), .tile = tile(storage)};
  node.operands[0] = visit(walk, position_of(walk.scope.op, storage));
  const TileShape& shape = tiles_[node.tile];
  const bool position_varies = nodes_[node.operands[0]].varies;
  node.varies = shape.shared ? position_varies : shape.time == WS_LANE;
  if (!shape.shared && (position_varies || (node.varies && walk.scope.shared)))
    fail_unbound(walk.scope, storage);
  return walk.steps.emplace_back(intern(node));
}

/// Layouts are full of divisions by powers of two, and rounding down makes those plain bit fields.
void Formulas::reduce_strength(Node& node) {
  const Node& divisor = nodes_[node.operands[1]];
  const int64_t value = divisor.literal.integer;
  if ((node.opcode != WS_DIV && node.opcode != WS_MOD) || node.type != WS_I64 ||
      divisor.opcode != WS_LITERAL || value <= 0 || !std::has_single_bit<uint64_t>(value))
    return;
  const bool divides = node.opcode == WS_DIV;
  node.opcode = divides ? WS_SHR : WS_AND;
  node.operands[1] =
      intern({.literal = {.integer = divides ? std::countr_zero<uint64_t>(value) : value - 1}});
}

NodeId Formulas::intern(Node node) {
  const auto pair = [](uint64_t high, uint64_t low) -> int64_t { return high << 32 | low; };
  const Key key{pair(node.opcode, node.type), pair(node.operands[0], node.operands[1]),
                pair(node.tile, node.operands[2]), std::bit_cast<int64_t>(node.literal)};
  const auto [entry, is_new] = interned_.try_emplace(key);
  if (is_new)
    entry->second = add(node);
  return entry->second;
}

NodeId Formulas::add(Node node) {
  node.offset = frame_size_;
  frame_size_ += node.varies ? strip_size : 1;
  nodes_.push_back(node);
  return nodes_.size() - 1;
}

} // namespace wavesmith::interpreter
