// Where tensors lie: their strides, offsets and aliases.
#pragma once

#include "host/check/problem.hpp"
#include "host/flags/assignments.hpp"

namespace wavesmith::host {

/// What the widest accesses move, and so all that a fast path may ask of a stride.
inline constexpr int64_t vector_bytes = 16;

std::vector<Assignment> per_tensor(const Problem& problem, const std::string& flag,
                                   const std::vector<std::string>& uses,
                                   Values values = Values::Numbers);

/// The number of elements that every stride and offset must be a multiple of.
int64_t granule(const formula::Tensor& tensor, int64_t align);
/// The first axis whose stride matters, and is not that of a dense tensor.
std::optional<size_t> gapped_axis(const Layout& layout);

void read_aliases(Problem& problem, const DataFlags& flags);
/// Needs the sizes. Strides that no flag gives are the least that meet [assume].
void read_placement(Problem& problem, const DataFlags& flags);

/// By default, strides suit the widest accesses, as fast paths ask.
struct Padding {
  bool odd = false;      ///< they are no better aligned than [assume] promises
  bool shifted = false;  ///< and neither are the addresses
  int64_t row_bytes = 0; ///< rows start at least this far apart
};

/// Leaves a gap after every row, with strides that differ from each other and from every size.
/// What a flag or `assume.dense` fixes stays, and an alias shares its strides.
Problem padded(Problem problem, Padding padding);

} // namespace wavesmith::host
