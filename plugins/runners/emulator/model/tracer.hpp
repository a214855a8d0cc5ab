// Follows workgroups through their kernel. It has the arguments and the contents of some inputs;
// all else that is loaded, and every matrix product, is unknown, as if it were uninitialised.
#pragma once

#include "machine/wave.hpp"
#include "model/catalogue.hpp"
#include "model/request.hpp"
#include "model/slice.hpp"

#include <map>

namespace emulator::model {

class Tracer {
public:
  Tracer(const Dispatch& dispatch, const Request& request);

  // Follows the waves whose bits are set, and leaves the others' traces empty. Refuses where an
  // unknown value decides an address or the time, and past the limit on instructions.
  Trace follow(u64 position, Detail detail, u32 waves = ~0U);

  const Dispatch& dispatch;
  const Request& request;

private:
  class Follower;

  const Slice& slice(Detail detail) const { return slices_.at(size_t(detail)); }

  Workgroup group_;
  Catalogue catalogue_;
  std::array<Slice, 3> slices_;
  std::map<u64, std::optional<u64>> guesses_; // by the offset of the branch
  u64 followed_ = 0;                          // instructions, in this workgroup
};

} // namespace emulator::model
