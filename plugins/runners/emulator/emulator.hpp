// Runs AMDGPU code objects on the CPU and checks them as they run. See docs/emulator.md.
#pragma once

#include "common.hpp"

#include <wavesmith/c/runner.h>

#include <functional>

namespace emulator {

enum class Kind {
  wait,
  hazard,
  lds_race,
  global_race,
  out_of_bounds,
  uninitialised,
  barrier,
  ambiguous,
  // Against rules that AMD's own kernels break.
  disputed_hazard,
  disputed_range_check,
  disputed_registers
};
inline constexpr std::array kind_names{
    "wait",    "hazard",    "lds_race", "global_race", "out_of_bounds", "uninitialised",
    "barrier", "ambiguous", "hazard",   "ambiguous",   "out_of_bounds"};
constexpr bool is_disputed(Kind kind) { return kind >= Kind::disputed_hazard; }

enum class Access : u8 { read, write, atomic };
inline const char* verb(Access access) {
  return std::array{"reads", "writes", "updates"}[size_t(access)];
}

enum class Class {
  matrix,
  valu,
  salu,
  ds_read,
  ds_write,
  vmem_load,
  lds_direct,
  vmem_store,
  scratch,
  smem,
  waitcnt,
  nop,
  barrier,
  other
};
inline constexpr std::array class_names{
    "matrix",     "valu",    "salu", "ds_read", "ds_write", "vmem_load", "lds_direct",
    "vmem_store", "scratch", "smem", "waitcnt", "nop",      "barrier",   "other"};

struct Finding {
  Kind kind;
  std::string message;
  std::string instruction;
  u64 offset;            // the instruction's address in the code object, as llvm-objdump shows it
  std::string rewritten; // the output, if this is a race between two stores and no more
};

struct Resources {
  u32 vgpr = 0;
  u32 agpr = 0;
  u32 sgpr = 0;
  u32 lds_bytes = 0;
  u32 scratch_bytes = 0;
};

struct Traffic {
  u64 read_bytes = 0;
  u64 written_bytes = 0;
};

// What waves did with one instruction, as a set of bits.
namespace seen {
constexpr u8 ran = 1; // with some lane active, if it obeys EXEC
constexpr u8 went_on = 2;
constexpr u8 went_away = 4;
} // namespace seen

// A gap is the right side of a comparison less the left. Of two, the order of arrival must not
// matter.
constexpr i64 no_gap = INT64_MAX;
constexpr i64 nearer(i64 a, i64 b) {
  const auto rank = [](i64 gap) { return std::pair(gap < 0 ? -gap : gap, gap); };
  return rank(a) < rank(b) ? a : b;
}

struct Counts {
  std::vector<Traffic> traffic; // in the order of ws_run.tensors
  std::array<u64, class_names.size()> executed{};
  u64 lds_conflict_cycles = 0;
  std::vector<u8> seen;  // for each instruction of the program
  std::vector<i64> gaps; // likewise: the nearest to 0
};

struct Report {
  std::vector<Finding> findings;
  Counts counts;
};

class Dispatch;

struct Options {
  u32 threads;           // 0 for one per core
  u64 instruction_limit; // for each workgroup
  // How many workgroups the device holds at once. It is asked only when one waits for a flag.
  std::function<u64(const Dispatch&)> capacity;
};

struct Call;

// Throws Refusal.
Report emulate(Call& call, const Options& options);
// The largest of any launch.
Resources resources_of(Call& call);

} // namespace emulator
