// The operand of s_waitcnt.
#pragma once

#include <wavesmith/draft/amdgpu/program.hpp>

namespace amdgpu {

// A counter's largest value means "do not wait".
inline constexpr uint8_t vm_idle = 63;
inline constexpr uint8_t lgkm_idle = 15;

struct Counts {
  int vm = vm_idle;
  int lgkm = lgkm_idle;

  static Counts of(const Instruction& wait) {
    const int bits = wait.operands[0].value;
    return {(bits & 15) | bits >> 14 << 4, bits >> 8 & 15};
  }

  bool is_idle() const { return vm == vm_idle && lgkm == lgkm_idle; }

  Instruction instruction() const {
    constexpr int no_export_wait = 7 << 4;
    return {s_waitcnt, {constant((vm & 15) | no_export_wait | lgkm << 8 | vm >> 4 << 14)}};
  }
};

} // namespace amdgpu
