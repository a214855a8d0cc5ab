// Where asynchronous copies are committed to groups, and how many groups each Await may leave.
//
// An Await names a slot of LDS, but cp.async.wait_group counts groups, which land in order. So the
// copies into one slot form a group, and both arms of a conditional commit equally many.
#pragma once

#include <wavesmith/op.hpp>

#include <map>

namespace ptx {

struct CopyGroups {
  explicit CopyGroups(wavesmith::Op kernel);

  std::map<wavesmith::Op, int> commits_before;
  /// At the end of an operation's body, and of its else.
  std::map<std::pair<wavesmith::Op, ws_branch>, int> commits_at_end;
  /// An Await that has nothing to wait for is absent.
  std::map<wavesmith::Op, int> groups_left;
};

} // namespace ptx
