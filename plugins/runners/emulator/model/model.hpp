// Times the launches of one call. See docs/model.md.
#pragma once

#include "machine/call.hpp"
#include "model/launch.hpp"

namespace emulator::model {

struct CallTiming {
  std::vector<LaunchTiming> launches; // without those whose grid is empty
  Pace pace;
  Tally tally; // of the whole device

  // Null if there is no launch.
  const LaunchTiming* longest() const;
};

// Writes no tensor.
CallTiming time_call(Call& call, Request request);

} // namespace emulator::model
