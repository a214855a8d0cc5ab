// What the timing model is given besides the code.
#pragma once

#include "load/code_object.hpp"
#include "model/parameters.hpp"

namespace emulator::model {

// The memory of one tensor.
struct TensorRange {
  std::string_view name;
  Extent extent;
  double bytes; // without the gaps between its rows
  bool is_output;
  bool has_contents;
  bool is_fresh = false; // an earlier launch of the call wrote it
};

struct Request {
  const Parameters& parameters;
  std::vector<TensorRange> tensors;
  u64 instruction_limit;
  bool timeline;
};

} // namespace emulator::model
