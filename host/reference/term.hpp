// Element-wise expressions over arrays, evaluated a chunk at a time.
#pragma once

#include "host/reference/integers.hpp"
#include "host/reference/pages.hpp"
#include "host/reference/space.hpp"

namespace wavesmith::host {

/// An axis of a tensor, in elements.
struct Dimension {
  int64_t size;
  int64_t stride;
};

/// A tensor in the caller's memory, or the result of a reduction or a statement.
struct Array {
  ws_type type = WS_F64;
  const void* values = nullptr;
  const double* errors = nullptr;  ///< only of a result
  double flushed_below = 0;        ///< a kernel may read smaller values as zero
  std::vector<Axis> axes;          ///< those that an index runs along; no two have the same
  std::vector<Dimension> computed; ///< the others, outside which it reads as 0
  Pages storage;

  /// Room for results and their errors, with no axes yet.
  static Array make(double elements);
  /// The same for each point.
  static Array over(const Space& space);
  double* own_values() const { return storage.data<double>(); }
  double* own_errors() const { return own_values() + storage.bytes() / (2 * sizeof(double)); }
};

/// A formula's node, with scalars replaced by literals and reductions by their results.
struct Term : Operation {
  static Term constant(double value, ws_type type);
  static Term of_index(size_t index);
  /// With a subscript for each of the array's computed axes.
  static Term access(Array array, ws_type type, std::vector<Term> subscripts = {});
  static Term apply(const Operation& operation, std::vector<Term> operands);

  /// Fills `chunk.count` values, from the cursor on along `index`.
  void evaluate(const Cursor& cursor, size_t index, Regime regime, Chunk& chunk) const;
  /// The same for a term that `is_of_indices`.
  void evaluate(const Cursor& cursor, size_t index, int64_t count, Integers& values) const;

  bool is_of_indices = false; ///< it and all its parts are exact i64
  double literal = 0;
  size_t own_index = 0;
  Array array;
  std::vector<Term> operands;
  IndexSet used;
  IndexSet followed; ///< it may change at every step of these, and not only from block to block
};

} // namespace wavesmith::host
