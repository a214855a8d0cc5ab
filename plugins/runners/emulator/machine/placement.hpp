// Where the tensors of a run lie, and the addresses at which kernels see their allocations.
#pragma once

#include "emulator.hpp"

namespace emulator {

// The bytes from a tensor's first to its last, with the gaps between its rows.
u64 span_of(const ws_tensor& tensor);

// Whether it is an output, or shares its allocation with one.
bool may_change(const ws_run& run, const ws_tensor& tensor);

// Each allocation starts at a multiple of 4 GiB.
std::vector<u64> plain_addresses(const ws_run& run);

// Each tensor lies across a multiple of 4 GiB, so that an address needs its carry. The seed of the
// run says where. Addresses stay what they are on the host modulo 16, and modulo `alignment`.
std::vector<u64> straddling_addresses(const ws_run& run, u64 alignment);

} // namespace emulator
