// The work that a formula stands for at given sizes, whatever code does it.
#pragma once

#include "host/check/problem.hpp"

namespace wavesmith::host {

/// A sum that matrix instructions could compute.
struct Product {
  double terms;
  std::array<ws_type, 2> types;
};

/// What the zero rule or a condition on indices spares is left out. What data spares is not.
struct Work {
  double bytes = 0; ///< of each element that is read or written, once
  /// As GEMMs are rated: 2 for each term of a reduction, or 1 if that is a lone tensor. Without a
  /// reduction, 1 for each operator and element.
  double rated_operations = 0;

  // The least arithmetic. A value counts once for each point of the indices that it depends on.
  std::vector<Product> products;
  double operators = 0;
  double functions = 0; ///< such as exp
  /// The terms that running reductions have as written, beyond the one for each result that counts.
  double repeated_terms = 0;
};

Work count_work(const Problem& problem, const std::vector<double>& scalars);

} // namespace wavesmith::host
