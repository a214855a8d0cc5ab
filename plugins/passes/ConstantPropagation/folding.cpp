#include "folding.hpp"

#include <wavesmith/draft/workspace.hpp>
#include <wavesmith/rewire.hpp>

namespace wavesmith::folding {

namespace {

using Constants = std::map<Coord, Expr>;

bool is_zero(Expr expr) { return expr == expr.like(0); }

void collect_products(Expr expr, Expr scalar, std::vector<Expr>& found) {
  if (const Expr guard = guard_of(expr); guard && guard.time() == WS_LAUNCH &&
                                         expr.time() > WS_LAUNCH && (!scalar || guard == scalar)) {
    add_once(found, expr);
    if (scalar)
      return;
  }
  for (const Expr operand : expr.operands())
    collect_products(operand, scalar, found);
}

/// Results count +0 and -0 as equal, so adding a zero may be dropped.
Expr folded(Expr value, Expr scalar, const Constants& constants) {
  return BottomUp([&](Expr node) {
    const ws_opcode opcode = node.opcode();
    if (opcode == WS_REFERENCE && constants.contains(coordinate_of(node)))
      return constants.at(coordinate_of(node));
    if (scalar && guard_of(node) == scalar)
      return node.like(0);
    if ((opcode == WS_ADD || opcode == WS_SUB) && is_zero(node.operand(1)))
      return node.operand(0);
    return opcode == WS_ADD && is_zero(node.operand(0)) ? node.operand(1) : node;
  })(substitute(value, {}));
}

std::vector<Coord> inputs_of(Op op, Expr scalar) {
  if (op.is("Assign") && scalar)
    return references(folded(op.get("value").expr(), scalar, {}));
  return op.is("Assign") ? operands_of(op) : storage_of(op);
}

void carry(const Region& region, Expr scalar, Constants constants) {
  for (const Op op : region.ops()) {
    if (op.is("Assign"))
      op.set("value", folded(op.get("value").expr(), scalar, constants));
    std::erase_if(constants, [&](const auto& known) { return writes(op, known.first); });
    if (op.is("ForLoop") || op.is("Conditional"))
      for (const Region& inner : regions_of(op))
        carry(inner, scalar, constants);
    if (!op.is("Assign") || op.get("value").expr().opcode() != WS_LITERAL)
      continue;
    if (const Coord result = op.connection("result");
        open_dims(op, dims_of(result)) == dims_of(result))
      constants.emplace(result, op.get("value").expr());
  }
}

} // namespace

Expr guard_of(Expr product) {
  if (product.opcode() == WS_SCALE)
    return product.operand(0);
  if (product.opcode() != WS_SELECT || !is_zero(product.operand(1)))
    return {};
  const Expr test = product.operand(0);
  return test.opcode() == WS_EQ && test.operand(0).type() == product.type() &&
                 product.type() != WS_I64 && is_zero(test.operand(1))
             ? test.operand(0)
             : Expr();
}

std::vector<Expr> products_in(Op assign, Expr scalar) {
  std::vector<Expr> found;
  collect_products(assign.get("value").expr(), scalar, found);
  return found;
}

std::set<Op> dead_operations(Op scope, Expr scalar) {
  // The workspace matters only to the graph itself.
  const auto outcome_of = [&](Op op) {
    const bool stays_inside =
        scope.is("Root") && op.is("StoreTiled") && is_in_workspace(op.connection("tensor"));
    return stays_inside ? op.connection("tensor") : result_of(op);
  };
  const std::vector<Op> ops = scope.descendants();
  std::set<Op> dead(ops.begin(), ops.end());
  std::set<Coord> needed;
  // Each round revives at least one operation, so updates in place cannot keep it going.
  for (size_t before = 0; before != dead.size();) {
    before = dead.size();
    std::erase_if(dead, [&](Op op) {
      if (const Coord outcome = outcome_of(op); outcome && !needed.contains(outcome))
        return false;
      for (const Coord input : inputs_of(op, scalar))
        needed.insert(origin_of(input, "View"));
      return true;
    });
  }
  return dead;
}

void carry_constants(const Region& region, Expr scalar) { carry(region, scalar, {}); }

} // namespace wavesmith::folding
