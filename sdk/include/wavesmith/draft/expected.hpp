// What `--for-size` lets a pass expect of a launch. Only speed may depend on it.
#pragma once

#include <wavesmith/clone.hpp>
#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/target.hpp>

namespace wavesmith {

/// Nothing if `--for-size` leaves the expression open.
inline std::optional<int64_t> expected_value(Expr expr) {
  const Graph graph(expr.context());
  Substitution sizes;
  for (const auto& [name, size] : graph.root().get("for_size").entries())
    if (const Coord parameter = graph.find(std::string(name)))
      sizes.emplace_back(parameter, size.expr());
  return (sizes.empty() ? expr : substitute(expr, sizes)).constant();
}

inline std::optional<int64_t> expected_size(Coord axis) { return expected_value(axis.size()); }

/// How many workgroups of a kernel with a grid the busiest compute unit will get.
inline std::optional<int64_t> expected_workgroups_per_unit(Op kernel) {
  const Graph graph(kernel.context());
  const int64_t units = Target(graph)["compute_units"].integer_or(0);
  Expr workgroups = graph.integer(1);
  for (const Expr size : kernel.get("grid").exprs())
    workgroups = workgroups * size;
  const std::optional<int64_t> count = expected_value(workgroups);
  if (!count || units <= 0 || !graph.root().get("for_size"))
    return std::nullopt;
  return std::max<int64_t>(ceil_div(*count, units), 1);
}

} // namespace wavesmith
