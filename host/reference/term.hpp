// Element-wise expressions over arrays, evaluated a chunk at a time.
#pragma once

#include "host/reference/bounds.hpp"
#include "host/reference/pages.hpp"

namespace wavesmith::host {

/// The value of each of the formula's indices, which go by their place among its sizes.
using Cursor = std::vector<int64_t>;

struct Axis {
  size_t index;
  int64_t divisor;
  int64_t stride; ///< in elements
};

/// A tensor in the caller's memory, or the result of a sum or a statement.
struct Array {
  ws_type type = WS_F64;
  const void* values = nullptr;
  const double* errors = nullptr; ///< only of a result, whose indices are never divided
  double flushed_below = 0;       ///< a kernel may read smaller values as zero
  std::vector<Axis> axes;
  Pages storage;

  /// Room for results and their errors, with no axes yet.
  static Array make(double elements);
  double* own_values() const { return storage.data<double>(); }
  double* own_errors() const { return own_values() + storage.bytes() / (2 * sizeof(double)); }
};

/// A formula's node, with scalars replaced by literals and sums by their results.
struct Term {
  formula::Kind kind = formula::Kind::Literal;
  ws_type type = WS_F64;
  double literal = 0;
  Array array;
  std::vector<Term> operands;

  bool uses(size_t index) const;
  /// Whether it may change at every step of the index, and not only from block to block.
  bool follows(size_t index) const;
  /// Fills `chunk.count` values, from the cursor on along `index`.
  void evaluate(const Cursor& cursor, size_t index, Regime regime, Chunk& chunk) const;
};

/// Some of the formula's indices, counted through with the last one varying fastest.
class Space {
public:
  Space(std::vector<size_t> indices, const std::vector<int64_t>& sizes);

  const std::vector<size_t>& indices() const { return indices_; }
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
      const size_t index = indices_.empty() ? cursor.size() : indices_.back();
      const int64_t rest_of_row = indices_.empty() ? 1 : sizes_.back() - cursor[index];
      const int64_t count = std::min({Chunk::capacity, end - point, rest_of_row});
      take(point, index, count);
      point += count;
    }
  }

private:
  std::vector<size_t> indices_;
  std::vector<int64_t> sizes_;
  int64_t count_ = 1;
};

} // namespace wavesmith::host
