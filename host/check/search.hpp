// Checks a kernel at the sizes that a request gives, and chooses those that it leaves open.
#pragma once

#include "host/check/checker.hpp"

namespace wavesmith::host {

struct CheckOptions {
  /// Sizes at which the kernel is to be used. Their grid and their depth are checked as well.
  std::optional<Sizes> use;
  Checker::Guard guard;
};

/// The same request and kernel always give the same trials. They stop at the first failure.
Verdict check_kernel(const Request& request, const Program& program,
                     const CheckOptions& options = {});

} // namespace wavesmith::host
