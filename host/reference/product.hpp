// The terms of a sum: products whose factors a kernel may multiply in any order.
#pragma once

#include "host/reference/term.hpp"

namespace wavesmith::host {

/// What can happen on the way to some products, whatever the order of their factors.
struct Reach {
  enum Trait : unsigned {
    fractional = 1,   ///< a factor is not a whole number, or has an error
    positive = 2,     ///< a product is not negative
    negative = 4,     ///< a product is not positive
    infinite = 8,     ///< a factor is
    may_be_zero = 16, ///< a factor's error reaches zero
    undecided = 32
  };

  double most = 1;     ///< no product of some of a term's factors is larger
  double least = 1;    ///< nor smaller, unless a factor is zero
  double summable = 0; ///< the same as `most`, for those products that a kernel may add up
  unsigned traits = 0;

  bool has(Trait trait) const { return (traits & trait) != 0; }
  /// Of these products and those.
  void include(const Reach& other) {
    most = std::max(most, other.most);
    least = std::min(least, other.least);
    summable = std::max(summable, other.summable);
    traits |= other.traits;
  }
  /// Of each of these products times each of those.
  Reach times(const Reach& other) const;
};

/// What is known of all the terms of one sum.
struct Terms {
  double total = 0;
  double magnitude = 0; ///< bounds the sum of their absolute values
  double carried = 0;   ///< bounds the sum of their errors
  Reach reach;
};

struct Factor {
  Term term;
  bool is_compound = false; ///< a product or quotient, which a kernel may have taken apart
  bool is_constant = false; ///< over a part of the sum, so that it may multiply that part's total
  bool is_rescaled = false; ///< a kernel may hold a multiple of it, and repair the total later
  bool is_leaky = false;    ///< a kernel may multiply it by 0 where the condition fails
  bool has_random_signs = false; ///< one for each term, on which no other factor depends
  /// If set, it stands for several factors, summed over some indices. These are its Terms, which
  /// lie along the axes of `term`.
  const Terms* partial = nullptr;
};

/// A run of products. Their values are not rounded, and do not overflow where f32 would.
struct Products : Chunk {
  std::array<double, capacity> magnitude; ///< more than the value's only with partial sums
  std::array<Reach, capacity> reach;

  /// Fills `count` values, from the cursor on along `index`.
  void evaluate(const std::vector<Factor>& factors, ws_type type, const Cursor& cursor,
                size_t index, Regime regime);

private:
  void multiply(const Factor& factor, const Chunk& next);
  void multiply_partial(const Factor& factor, ws_type type, Run run);
};

} // namespace wavesmith::host
