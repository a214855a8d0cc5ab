// Adds a kind of operation, Sigmoid(result, input), and uses it for each 1 / (1 + exp(-x)).
//
// The body of a declared operation says what it means in built-in ones. So the verifier and the
// interpreter understand the graph at once, while LowerSigmoids needs to look only for the kind.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

Expr sigmoid(Expr x) { return 1 / (1 + make_expr(WS_EXP, {make_expr(WS_NEG, {x})})); }

/// The x for which `expr` is sigmoid(x), or an empty expression.
Expr input_of(Expr expr) {
  if (expr.opcode() != WS_DIV || expr.type() != WS_F32)
    return {};
  for (const Expr term : expr.operand(1).operands())
    if (term.opcode() == WS_EXP && term.operand(0).opcode() == WS_NEG)
      if (const Expr x = term.operand(0).operand(0); sigmoid(x) == expr)
        return x;
  return {};
}

/// Computes sigmoid(x) ahead of `user`, and returns the tile that holds it.
Coord add_sigmoid(Graph graph, Op user, Expr x) {
  const Fields like_result{{"type", "f32"}, {"axes", user.connection("result").get("axes")}};
  const Coord input = graph.add_coordinate("MacroTile", "logit", like_result);
  const Coord result = graph.add_coordinate("MacroTile", "sigmoid", like_result);
  insert_before(user, user.region().add("Assign", {{"value", x}}).connect("result", input));

  graph.declare_kind("Sigmoid", {"input"}, {"result"});
  const Op op = user.region().add("Sigmoid").connect("input", input).connect("result", result);
  op.body().add("Assign", {{"value", sigmoid(input)}}).connect("result", result);
  insert_before(user, op);
  return result;
}

void find_sigmoids(Graph graph) {
  for (const Op assign : graph.ops("Assign"))
    if (assign.connection("result").is("MacroTile") && !enclosing(assign, "Sigmoid"))
      rewrite_exprs(assign, BottomUp([&](Expr expr) -> Expr {
                      const Expr x = input_of(expr);
                      return x ? add_sigmoid(graph, assign, x) : expr;
                    }));
}

} // namespace

WAVESMITH_PLUGIN(.name = "FindSigmoids", .version = "1.0",
                 .summary = "Makes each sigmoid an operation of its own", .role = WS_PASS,
                 .excludes = "tiling_chosen", .establishes = "sigmoids_found",
                 .apply = entry<find_sigmoids>)
