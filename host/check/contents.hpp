// The numbers that a kernel is checked on.
#pragma once

#include "host/check/problem.hpp"

namespace wavesmith::host {

enum class Numbers {
  Whole, ///< small whole numbers, in place of input files too
  Real,
  Wide,   ///< over the whole range of each type, with NaN, infinities and subnormal numbers
  Offset, ///< like Whole, but a variance's inputs have a mean far above their spread
  Sparse, ///< small, so that weights are alike, and what they weigh is mostly 0
};

constexpr bool is_whole(Numbers numbers) {
  return numbers == Numbers::Whole || numbers == Numbers::Offset;
}
/// Whether they lie evenly around 0.
constexpr bool is_plain(Numbers numbers) {
  return numbers == Numbers::Whole || numbers == Numbers::Real || numbers == Numbers::Sparse;
}

/// In the signature's order. Factors that no flag fixes are neither 0 nor 1.
std::vector<double> draw_scalars(const Problem& problem, Numbers numbers);

/// Writes the elements of one tensor. An output keeps its poison unless it has a fill. Random
/// whole numbers and reals are `damping` times their usual size, on average.
void write_contents(const Problem& problem, size_t tensor, Numbers numbers, double damping,
                    unsigned char* start);

} // namespace wavesmith::host
