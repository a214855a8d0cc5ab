// Spreads a tensor's elements over all cores, whether it has many short rows or one long one.
#pragma once

#include "host/check/problem.hpp"
#include "host/reference/parallel.hpp"

namespace wavesmith::host {

/// Consecutive elements in row-major order: whole rows, or a part of one that starts on a byte.
struct Piece {
  int64_t first_row;
  int64_t end_row;
  int64_t first_column;
  int64_t end_column;
};

class Pieces {
public:
  /// The tensor must not be empty.
  explicit Pieces(const Layout& layout)
      : rows_(layout.row_count()), length_(layout.row_length()),
        rows_each_(std::max<int64_t>(elements_per_task / length_, 1)),
        per_row_((length_ - 1) / elements_per_task + 1) {}

  int64_t count() const { return ((rows_ - 1) / rows_each_ + 1) * per_row_; }

  /// Calls `work(number, piece)`, which must not throw. Pieces are numbered in order.
  template <class Work> void for_each(const Work& work, bool in_parallel = true) const {
    parallel_for(count(), in_parallel ? 1 : count(), [&](int64_t begin, int64_t end) {
      for (int64_t number = begin; number < end; ++number) {
        const int64_t row = number / per_row_ * rows_each_;
        const int64_t column = number % per_row_ * elements_per_task;
        work(number, Piece{row, std::min(row + rows_each_, rows_), column,
                           std::min(column + elements_per_task, length_)});
      }
    });
  }

private:
  int64_t rows_;
  int64_t length_;
  int64_t rows_each_;
  int64_t per_row_;
};

} // namespace wavesmith::host
