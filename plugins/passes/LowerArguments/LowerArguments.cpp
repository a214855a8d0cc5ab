// Passes each parameter that a kernel still mentions as an argument, which completes its list.
#include <wavesmith/arguments.hpp>
#include <wavesmith/plugin.hpp>

#include <unordered_map>

using namespace wavesmith;

namespace {

void lower_kernel(Op kernel) {
  std::map<Expr, Coord> by_value;
  for (const Coord argument : arguments_of(kernel))
    by_value.emplace(expand_arguments(argument.get("value").expr()), argument);

  std::unordered_map<Expr, Expr, HandleHash> lowered;
  const auto lower = [&](Expr expr) {
    const auto [known, is_new] = lowered.emplace(expr, expr);
    Substitution arguments;
    for (const Coord parameter :
         is_new ? of_kind(references(expr), "Parameter") : std::vector<Coord>()) {
      if (!by_value.contains(parameter))
        by_value.emplace(parameter, add_argument(kernel, parameter));
      arguments.emplace_back(parameter, by_value.at(parameter));
    }
    if (!arguments.empty())
      known->second = substitute(expr, arguments);
    return known->second;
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
