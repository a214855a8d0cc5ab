// Divides by a scalar argument with one multiplication: x / t becomes f32(f64(x) * (1 / f64(t))).
//
// An f32 division takes about ten instructions for each element, and this takes three, because
// LaunchTimeSubExpressions leaves the reciprocal to the launcher. In f64 the reciprocal cannot
// overflow, and its error is too small to change how a quotient of two f32 numbers rounds. Only a
// subnormal quotient that lies exactly between two numbers may go to the other one.
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;

namespace {

Expr multiply_instead(Expr expr) {
  if (expr.opcode() != WS_DIV || expr.type() != WS_F32 || expr.time() <= WS_LAUNCH)
    return expr;
  const Graph graph(expr.context());
  const Expr divisor = expr.operand(1);
  if (divisor.time() > WS_LAUNCH) {
    graph.remark("{} is not known at launch, so its division stays", divisor.text());
    return expr;
  }
  graph.remark("multiplies by the reciprocal of {}", divisor.text());
  return convert(WS_F32, convert(WS_F64, expr.operand(0)) * (1 / convert(WS_F64, divisor)));
}

void replace_divisions(Graph graph) {
  const BottomUp rewrite(multiply_instead);
  for (const Op assign : graph.ops("Assign"))
    rewrite_exprs(assign, rewrite);
}

} // namespace

WAVESMITH_PLUGIN(.name = "ScalarDivision", .version = "1.0",
                 .summary = "Divides by a scalar with one multiplication", .role = WS_PASS,
                 .excludes = "addressed", .apply = entry<replace_divisions>)
