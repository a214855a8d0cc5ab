// Which instructions have a say in a wave's path, or in its addresses. The model runs only those,
// which is what lets it look at thousands of workgroups.
#pragma once

#include "machine/dispatch.hpp"

namespace emulator::model {

// The first two give outlines, which have a step only where something has to run.
enum class Detail : u8 {
  path,      // where the branches lead
  addresses, // and what is asked of tensors
  timing     // and of LDS, with a step for every instruction
};

struct Need {
  bool value = false;   // it has to run
  bool place = false;   // its addresses count
  u32 passed_bytes = 0; // of the code after it that an outline passes over
  u32 cost = 0;         // roughly the cycles of it and of that code
};

struct Slice {
  Slice(const Dispatch& dispatch, Detail detail);

  std::vector<Need> needs;  // for each instruction of the program
  std::vector<u32> written; // the registers that those which run write
  std::vector<u32> inputs;  // and those that they may read first
  bool uses_lds = false;    // values go through it, so the waves must run together
};

} // namespace emulator::model
