// The rewrite that SplitK makes, once it has chosen.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::split {

struct Sharing {
  int64_t splits; ///< the most workgroups for one tile
  int64_t round;  ///< the tiles that the device takes at once
  int64_t room;   ///< the most partial tiles in all
};

/// Refuses if the sum cannot leave its kernel's other work.
void share_last_round(Op contraction, const Sharing& sharing);

} // namespace wavesmith::split
