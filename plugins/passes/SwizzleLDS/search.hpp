// Looks for the swizzle with the fewest bank conflicts.
#pragma once

#include "banks.hpp"

namespace wavesmith::swizzle {

/// A buffer of rows, each a whole number of vectors.
struct Shape {
  int64_t rows;
  int64_t row_bytes;
  int64_t vector_bytes;
  int64_t period; ///< vectors change places within aligned runs of this many, a power of two
};

/// For each bit of a row's number: what it flips in the numbers of that row's vectors.
using Masks = std::vector<int64_t>;

struct Found {
  Masks masks;
  int64_t conflicts; ///< pairs of lanes that still meet in a bank
};

/// No mask is set that does not help. The result depends on nothing but the arguments.
Found search(const Shape& shape, const std::vector<Sample>& samples);

} // namespace wavesmith::swizzle
