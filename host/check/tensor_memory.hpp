// The memory of one tensor, with poison around and between its rows.
#pragma once

#include "host/check/problem.hpp"
#include "host/reference/pages.hpp"

#include <wavesmith/c/runner.h>
#include <wavesmith/device/extents.hpp>

namespace wavesmith::host {

/// The memory that a tensor and its poison take, counted without listing its many rows.
double touched_bytes(const Layout& layout);

class TensorMemory {
public:
  /// All of it is poison at first. Wide gaps between rows are never touched, and cost no memory.
  TensorMemory(const Layout& layout, int64_t align);

  ws_allocation allocation() const { return {pages_.data(), pages_.bytes()}; }
  uint64_t offset() const { return offset_; }
  unsigned char* start() const { return pages_.data() + offset_; }
  const unsigned char* saved_start() const { return saved_.data() + offset_; }

  /// Remembers the contents as they are before a run.
  void save();
  /// Puts back what `save` saw in the rows of an output that lies here.
  void restore_rows(const Layout& output);
  /// Puts back all the rest. Returns the first byte that differed, counted from `start`.
  std::optional<int64_t> restore();

private:
  /// Calls `work(begin, length)` on pieces of the extents, on all cores.
  template <class Work> void for_each_extent(const Work& work) const;

  uint64_t offset_;
  std::vector<device::Extent> extents_; ///< the rows with their surroundings, in order
  Pages pages_;
  Pages saved_;
};

} // namespace wavesmith::host
