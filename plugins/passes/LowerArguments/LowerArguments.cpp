// Passes each parameter that a kernel still mentions as an argument, which completes its list.
#include <wavesmith/draft/arguments.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

void lower_kernel(Op kernel) {
  std::map<Coord, Coord> passed;
  const auto argument_for = [&](Coord parameter) {
    Coord& argument = passed[parameter];
    if (!argument)
      argument = find_argument(kernel, widened(parameter));
    if (!argument)
      argument = add_argument(kernel, widened(parameter));
    return argument;
  };
  const auto lower = [&](Expr expr) {
    Substitution arguments;
    for (const Coord parameter : of_kind(references(expr), "Parameter")) {
      arguments.emplace_back(widened(parameter), argument_for(parameter));
      arguments.emplace_back(parameter, convert(parameter.type(), argument_for(parameter)));
    }
    return arguments.empty() ? expr : substitute(expr, arguments);
  };
  for (const Op op : kernel.descendants())
    rewrite_exprs(op, lower);
}

void lower_arguments(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    lower_kernel(kernel);
}

} // namespace

WAVESMITH_PLUGIN(.name = "LowerArguments", .version = "1.0",
                 .summary = "Turns the parameters that a kernel uses into its arguments",
                 .role = WS_PASS, .needs = "addressed", .establishes = "arguments_lowered",
                 .apply = entry<lower_arguments>)
