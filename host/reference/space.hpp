// Sets of indices, and the points that they span.
#pragma once

#include "core/limits.hpp"
#include "host/reference/bounds.hpp"

#include <bitset>

namespace wavesmith::host {

/// The value of each index. They go by their place among the formula's, and then comes a second
/// one for each, which counts its blocks.
using Cursor = std::vector<int64_t>;
/// The last bit is for no index at all.
using IndexSet = std::bitset<2 * core::limits::formula_indices + 1>;

double points_of(IndexSet indices, const std::vector<int64_t>& sizes);

struct Axis {
  size_t index;
  int64_t divisor;
  int64_t stride; ///< in elements
};

/// Where the elements of a run lie in an array with these axes, of which none is divided.
struct Run {
  Run(const std::vector<Axis>& axes, const Cursor& cursor, size_t index) {
    for (const Axis& axis : axes) {
      first += cursor[axis.index] * axis.stride;
      step = axis.index == index ? axis.stride : step;
    }
  }
  int64_t operator[](int64_t i) const { return first + i * step; }

  int64_t first = 0;
  int64_t step = 0;
};

/// Some indices, counted through with the last one varying fastest.
class Space {
public:
  Space(std::vector<size_t> indices, const std::vector<int64_t>& sizes);
  /// In an order that makes for long runs.
  Space(IndexSet indices, const std::vector<int64_t>& sizes);

  const std::vector<size_t>& indices() const { return indices_; }
  IndexSet set() const { return set_; }
  int64_t count() const { return count_; }
  /// The axes of an array whose points lie `stride` elements apart.
  std::vector<Axis> axes(int64_t stride) const;
  void move_to(int64_t point, Cursor& cursor) const;

  /// Calls `take(first point, index, count)` for runs of the points [begin, end) that fit a chunk.
  /// Each starts at the cursor, and goes along that index.
  template <class Take>
  void for_runs(int64_t begin, int64_t end, Cursor& cursor, const Take& take) const {
    for (int64_t point = begin; point < end;) {
      move_to(point, cursor);
      const size_t index = indices_.empty() ? set_.size() - 1 : indices_.back();
      const int64_t rest_of_row = indices_.empty() ? 1 : sizes_.back() - cursor[index];
      const int64_t count = std::min({Chunk::capacity, end - point, rest_of_row});
      take(point, index, count);
      point += count;
    }
  }

private:
  std::vector<size_t> indices_;
  IndexSet set_;
  std::vector<int64_t> sizes_;
  int64_t count_ = 1;
};

/// Refuses if going through `each` at every point of `all` would take too long. A matrix product
/// needs no such limit: it is fast, and its tensors' memory bounds it.
void require_few_terms(const Space& all, const Space& each);

} // namespace wavesmith::host
