// Deals the operations of a loop's body into phases.
#pragma once

#include <wavesmith/op.hpp>

#include <map>

namespace wavesmith::ping_pong {

/// One turn of a wave: first all that is not a multiply, then the multiplies.
struct Phase {
  std::vector<Op> memory;
  std::vector<Op> multiplies;
};

struct Body {
  std::vector<Op> ops; ///< in an order that is right, without the barriers
  /// For each: how many barriers came before it. Uses of one LDS slot that a barrier kept apart
  /// must stay in different phases.
  std::map<Op, int64_t> epoch;
  int64_t steps; ///< that the body was unrolled to
};

struct Timing {
  int64_t phases; ///< in the whole body
  int64_t cover;  ///< phases that a global load should have before it is needed
};

/// Empty if the body's dependences do not fit into that many phases.
std::vector<Phase> deal(const Body& body, const Timing& timing);

} // namespace wavesmith::ping_pong
