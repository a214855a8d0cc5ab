// The addresses at which kernels see the allocations of a run.
#pragma once

#include "emulator.hpp"

namespace emulator {

// Each allocation starts at a multiple of 4 GiB.
std::vector<u64> plain_addresses(const ws_run& run);

// Each tensor lies across a multiple of 4 GiB, so that an address needs its carry. The seed of the
// run says where. Addresses stay what they are on the host modulo 16, and modulo `alignment`.
std::vector<u64> straddling_addresses(const ws_run& run, u64 alignment);

} // namespace emulator
