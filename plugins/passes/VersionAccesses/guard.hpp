// What the fast version of some global accesses is promised, and when that is true.
#pragma once

#include <wavesmith/op.hpp>

namespace wavesmith::versions {

struct Promise {
  Op access;
  const char* key;
  Data value;
};

struct Guard {
  Expr condition;
  /// For a loop: where it must end even if the condition holds.
  Expr end;
  std::vector<Promise> promises;

  void promise() const {
    for (const auto& [access, key, value] : promises)
      access.set(key, value);
  }
};

/// `ops` are one loop, or else straight code.
Guard guard_for(const std::vector<Op>& ops);

} // namespace wavesmith::versions
