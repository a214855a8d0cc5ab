// Where the cycles of a compute unit's matrix units go.
#pragma once

#include "common.hpp"

namespace emulator::model {

// What keeps a wave from its next instruction. The last five apply only to a whole launch.
enum class Stall : u8 {
  matrix, // the matrix unit is at work: the only one that is no loss
  vmcnt,
  lgkmcnt,
  barrier,
  lds_queue,
  lds_write,
  memory_queue,
  issue,
  nop,
  branch,
  no_work,
  bandwidth,
  code_fetch,
  launch_gap,
  power
};
inline constexpr std::array stall_names{
    "matrix", "vmcnt",  "lgkmcnt", "barrier",   "lds_queue",  "lds_write",  "memory_queue", "issue",
    "nop",    "branch", "no_work", "bandwidth", "code_fetch", "launch_gap", "power"};

// Cycles, summed over SIMDs.
struct Tally {
  std::array<double, stall_names.size()> cycles{};

  double& operator[](Stall stall) { return cycles[size_t(stall)]; }
  double operator[](Stall stall) const { return cycles[size_t(stall)]; }

  double sum() const {
    double total = 0;
    for (const double part : cycles)
      total += part;
    return total;
  }
  double share(Stall stall) const { return sum() > 0 ? (*this)[stall] / sum() : 0; }

  Tally& operator+=(const Tally& other) {
    for (size_t i = 0; i < cycles.size(); ++i)
      cycles[i] += other.cycles[i];
    return *this;
  }
  friend Tally operator*(Tally tally, double factor) {
    for (double& part : tally.cycles)
      part *= factor;
    return tally;
  }
  friend Tally operator+(Tally a, const Tally& b) { return a += b; }
  friend Tally operator-(Tally a, const Tally& b) { return a += b * -1; }
};

} // namespace emulator::model
