// One call of a code object: its decoded code, and the launches that the host asks for.
#pragma once

#include "load/program.hpp"

namespace emulator {

// Gives the launches that follow from the allocations' addresses.
using Bind = std::function<const ws_binding&(const std::vector<u64>& addresses)>;

struct Call {
  Call(const ws_run& run, Bind bind, std::string_view target);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  // Gives the allocations these addresses, which decides the launches.
  void place(std::vector<u64> at);

  const ws_run& run;
  CodeObject object;
  const Program program;
  std::vector<u64> addresses;
  std::span<const ws_launch> launches;

private:
  Bind bind_;
};

} // namespace emulator
