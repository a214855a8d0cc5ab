// One call of a kernel as the flags describe it: sizes, layouts, and the contents they fix.
#pragma once

#include "core/pipeline/setting.hpp"
#include "host/check/npy.hpp"
#include "host/flags/flags.hpp"
#include "host/reference/bounds.hpp"

#include <wavesmith/draft/formula/signature.hpp>
#include <wavesmith/draft/numeric.hpp>

#include <memory>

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
  std::shared_ptr<const NpyArray> input;
  std::string input_file;
  std::string output_file;
  bool has_given_strides = false;
  bool has_given_offset = false;

  bool is_empty() const { return std::ranges::count(sizes, 0) != 0; }
  bool has_memory() const { return !is_null && !is_empty(); }
  /// Whether each stride clears all that lies inside it, so that no two rows can meet.
  bool is_nested() const;
  size_t outer_rank() const { return sizes.empty() ? 0 : sizes.size() - 1; }
  std::vector<int64_t> outer_strides() const {
    return {strides.begin(), strides.begin() + static_cast<ptrdiff_t>(outer_rank())};
  }
  int64_t row_length() const { return sizes.empty() ? 1 : sizes.back(); }
  int64_t row_count() const;
  /// From the first element, for rows numbered in row-major order.
  int64_t row_start(int64_t row) const;
  int64_t bytes(int64_t elements) const {
    const int64_t group = group_size(tensor.type);
    return (elements + group - 1) / group * group * bit_size(tensor.type) / 8;
  }
};

using Sizes = std::vector<int64_t>;

/// Each list is in the signature's order.
struct Problem {
  formula::Signature signature;
  Sizes sizes;
  std::vector<std::optional<double>> scalars; ///< empty where the seed decides
  std::vector<Layout> tensors;
  uint32_t seed;
  std::vector<ws_type> flushed_types;      ///< the target's, as far as the formula has them
  std::map<ws_type, Narrowing> narrowings; ///< likewise
};

/// What the flags ask for, which may leave sizes open. Whatever contradicts the formula, another
/// flag or a promise of [assume] is refused as soon as that is known.
class Request {
public:
  Request(const formula::Signature& signature, const core::Setting& target, DataFlags flags);

  const formula::Signature& signature() const { return unsized_.signature; }
  const DataFlags& flags() const { return flags_; }
  /// It has the contents, but no sizes and no strides.
  const Problem& unsized() const { return unsized_; }
  const std::vector<std::optional<int64_t>>& sizes() const { return sizes_; }
  bool has_all_sizes() const;

  /// With the least strides, apart from those that are given. Refuses if a size is open.
  Problem problem() const;
  /// The same at sizes that agree with the given ones.
  Problem at(const Sizes& sizes) const;

private:
  DataFlags flags_;
  Problem unsized_;
  std::vector<std::optional<int64_t>> sizes_;
};

/// The bits of a value that a kernel is to read. A store would saturate where e5m2 has infinity.
constexpr uint64_t encode_input(ws_type type, double value) {
  return encode(type, value) +
         (type == WS_E5M2 && (value == INFINITY || value == -INFINITY) ? 1 : 0);
}

/// Those that are not fixed, as --size takes them: "m=300,n=200".
std::string sizes_text(const Problem& problem);

} // namespace wavesmith::host
