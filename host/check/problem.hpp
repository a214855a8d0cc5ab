// One call of a kernel as the flags describe it: sizes, layouts, and the contents they fix.
#pragma once

#include "core/pipeline/setting.hpp"
#include "host/check/npy.hpp"
#include "host/flags/flags.hpp"

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::host {

/// Where a tensor's elements lie. All but the bytes count elements.
struct Layout {
  formula::Tensor tensor;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides; ///< one for each index; the last is 1
  int64_t offset = 0;
  bool is_null = false;
  size_t home; ///< the tensor whose memory it lies in: itself, unless it is an alias
  std::optional<double> fill;
  std::optional<NpyArray> input;
  std::string input_file;
  std::string output_file;

  bool is_empty() const { return std::ranges::count(sizes, 0) != 0; }
  bool has_memory() const { return !is_null && !is_empty(); }
  /// Whether each stride clears all that lies inside it, so that no two rows can meet.
  bool is_nested() const;
  size_t outer_rank() const { return sizes.empty() ? 0 : sizes.size() - 1; }
  int64_t row_length() const { return sizes.empty() ? 1 : sizes.back(); }
  int64_t row_count() const;
  /// From the first element, for rows numbered in row-major order.
  int64_t row_start(int64_t row) const;
  int64_t bytes(int64_t elements) const { return (elements * bit_size(tensor.type) + 7) / 8; }
};

/// Each list is in the signature's order.
struct Problem {
  formula::Signature signature;
  std::vector<int64_t> sizes;
  std::vector<std::optional<double>> scalars; ///< empty where the seed decides
  std::vector<Layout> tensors;
  uint32_t seed;
  std::vector<ws_type> flushed_types; ///< the target's, as far as tensors have them
};

/// Refuses flags that contradict the formula, each other, or the promises of [assume].
Problem make_problem(const formula::Signature& signature, const core::Setting& target,
                     const DataFlags& flags);

/// Small ragged sizes that span several tiles and steps, as --size would take them.
std::vector<std::string> sample_sizes(const formula::Signature& signature);

} // namespace wavesmith::host
