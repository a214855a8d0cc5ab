// One call of a code object: its decoded code, and the launches that the host asks for.
#pragma once

#include "load/program.hpp"

namespace emulator {

// Gives the launches that follow from the allocations' addresses.
using Bind = std::function<const ws_binding&(const std::vector<u64>& addresses)>;

struct Call {
  // An allocation without data gets an address at which there is nothing.
  Call(const ws_run& run, const Bind& bind, std::string_view target);
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;

  const ws_run& run;
  CodeObject object;
  const Program program;
  std::vector<u64> addresses;
  std::span<const ws_launch> launches;
};

} // namespace emulator
