// The path of one workgroup through its kernel, without its data.
#pragma once

#include "machine/dispatch.hpp"
#include "model/footprint.hpp"
#include "model/parameters.hpp"

#include <optional>

namespace emulator::model {

// The kinds of instruction that differ in how they issue.
enum class Op : u8 {
  matrix,
  valu,
  packed_f32,
  scalar,
  scalar_load,
  branch,
  lds,
  load,
  store,
  wait,
  nop,
  priority,
  barrier,
  end
};

struct Step {
  const Instruction* instruction;
  Op op;
  u32 cycles; // for which it holds its wave
  Demand demand;
};

// The steps from `from` to `to` stand for `times` more repeats of themselves, which are left out.
struct Skip {
  size_t from;
  size_t to;
  u64 times;
};

struct Loop {
  u64 head;                   // the offset of its first instruction
  std::vector<size_t> starts; // of the iterations that the trace holds
  size_t end;
  u64 iterations; // with those left out

  // The iterations that count as steady: neither the first, in which queues fill, nor the last, in
  // which prefetches stop. The second is one past the last.
  std::pair<size_t, size_t> steady() const;
};

struct WaveTrace {
  std::vector<Step> steps;
  std::vector<Skip> skips;
  std::optional<Loop> main_loop;
};

struct Trace {
  std::vector<WaveTrace> waves;
  size_t leader = 0;         // the wave that does most
  std::vector<double> bytes; // asked of each tensor: read, then written
};

// Follows the first workgroup of the grid. Refuses to go past `limit` instructions.
Trace follow_workgroup(const Dispatch& dispatch, const Parameters& parameters,
                       std::span<const Extent> tensors, u64 limit);

} // namespace emulator::model
