// How a kernel is called and what it occupies: all that its descriptor and metadata say.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace amdgpu {

constexpr int round_up(int value, int step) { return (value + step - 1) / step * step; }

struct Argument {
  std::string name;
  std::string type; ///< as it is passed: "ptr", "u32" and so on
  int offset;
  int bytes;
};

struct Interface {
  std::string symbol;
  int waves;
  int grid_axes;
  std::vector<Argument> arguments; ///< by offset, with no gaps
  int64_t lds_bytes;

  int lanes() const { return waves * 64; }
  int argument_bytes() const {
    return arguments.empty() ? 0 : arguments.back().offset + arguments.back().bytes;
  }
};

/// One past the highest register used in each file.
struct Usage {
  int scalar = 0;
  int vector = 0;
  int accumulator = 0;

  /// Where the accumulators start among the wave's registers.
  int accumulator_offset() const { return round_up(std::max(vector, 1), 4); }
  int per_lane() const { return accumulator == 0 ? vector : accumulator_offset() + accumulator; }
  /// With the pairs that every wave gets besides: VCC, the XNACK mask and the scratch address.
  int all_scalar() const { return scalar + 6; }
};

} // namespace amdgpu
