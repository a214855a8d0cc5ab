// Numbers from the whole range of a type, for the faults that numbers near 1 cannot show.
#pragma once

#include "host/check/problem.hpp"
#include "host/check/stream.hpp"

namespace wavesmith::host {

/// The elements that meet in one reduction form a line, and share their order of magnitude. Only a
/// few lines hold a NaN or an infinity. Otherwise nearly every sum would hold one, or be one term.
class WideNumbers {
public:
  WideNumbers(const formula::Signature& signature, const Layout& layout, Stream stream);

  /// For elements numbered in row-major order.
  double operator()(int64_t element) const;

private:
  struct Axis {
    int64_t size;
    bool is_summed;
  };

  /// The power of two that bounds a line's numbers.
  double exponent_of(int64_t line) const;

  std::vector<Axis> axes_; ///< innermost first
  int64_t line_length_ = 1;
  ws_type type_;
  double least_exponent_;  ///< of the least number above 0
  double normal_exponent_; ///< of the least normal number
  double most_exponent_;
  std::vector<double> specials_;
  Stream elements_;
  Stream lines_;
};

} // namespace wavesmith::host
