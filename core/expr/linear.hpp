// The normal form of an i64 expression: a constant, plus multiples of terms that are not sums.
#pragma once

#include "core/graph/store.hpp"

#include <boost/container/small_vector.hpp>

namespace wavesmith::core {

class Linear {
public:
  struct Term {
    ws_expr atom;
    int64_t factor;
  };
  using Terms = boost::container::small_vector<Term, 8>;

  explicit Linear(Store& store) : store_(&store) {}
  Linear(Store& store, ws_expr expr) : store_(&store) { add(expr, 1); }

  Linear& add(ws_expr expr, int64_t factor);
  Linear& add_constant(int64_t value);

  const Terms& terms() const { return terms_; }
  int64_t constant() const { return constant_; }
  ws_facts facts() const;

  /// Terms known earlier come first, so that the part of a sum known at any time is a subtree.
  ws_expr expr() const;

  // By a positive constant.
  ws_expr quotient(int64_t divisor) const;
  ws_expr remainder(int64_t divisor) const;

private:
  struct Split;
  /// *this == high * unit + low
  Split split(int64_t unit) const;
  /// The largest proper factor of `divisor` for which split() leaves a low part in [0, unit), or 1.
  int64_t digit_unit(int64_t divisor) const;
  bool rejoin_one();

  Store* store_;
  Terms terms_;
  int64_t constant_ = 0;
};

/// The order in which the operands of a commutative operation stand.
bool stands_before(Store& store, ws_expr a, ws_expr b);

} // namespace wavesmith::core
