#include "machine/placement.hpp"

#include <algorithm>
#include <random>
#include <span>

namespace emulator {
namespace {

constexpr u64 four_gib = u64{1} << 32;
// As high as a real process's memory, so that a kernel must keep all 47 bits.
constexpr u64 highest = 0x7f00'0000'0000;
// An address with a wrong upper half then lies in no tensor, and is still nearest to its own.
constexpr u64 gap = 8 * four_gib;

// How far into the tensor the boundary should be. A sum of a base and some offsets carries at the
// first offset that passes the boundary. So one right at the start tries the first offset that is
// not zero, one within the first row tries later steps along it, and others try steps across rows.
u64 wanted_depth(const ws_tensor& tensor, u32 seed) {
  if (seed % 2 == 0)
    return 1;
  std::mt19937_64 random(u64{seed} << 32 | tensor.allocation);
  u64 depth = random() % std::max<u64>(tensor.row_bytes, 1);
  for (u32 i = 0; seed % 4 == 3 && i < tensor.outer_rank; ++i)
    depth += random() % std::max<u64>(tensor.outer_sizes[i], 1) * tensor.outer_strides[i];
  return std::max<u64>(depth, 1);
}

// The offset into the allocation that gets a multiple of 4 GiB as its address.
u64 boundary_in(const ws_run& run, u32 allocation, u64 unit) {
  const std::span tensors(run.tensors, run.tensor_count);
  const auto tensor = std::ranges::find(tensors, allocation, &ws_tensor::allocation);
  if (tensor == tensors.end())
    return 0;
  const u64 host = reinterpret_cast<u64>(run.allocations[allocation].data);
  const u64 start = host + tensor->offset;
  u64 boundary = round_up(start + wanted_depth(*tensor, run.seed), unit);
  if (boundary >= start + span_of(*tensor) && boundary - unit > start)
    boundary -= unit;
  return boundary - host;
}

} // namespace

u64 span_of(const ws_tensor& tensor) {
  u64 bytes = tensor.row_bytes;
  for (u32 i = 0; i < tensor.outer_rank; ++i)
    bytes += (std::max<u64>(tensor.outer_sizes[i], 1) - 1) * tensor.outer_strides[i];
  return bytes;
}

bool may_change(const ws_run& run, const ws_tensor& tensor) {
  return std::ranges::any_of(std::span(run.tensors, run.tensor_count), [&](const ws_tensor& other) {
    return other.allocation == tensor.allocation && other.is_output != 0;
  });
}

std::vector<u64> plain_addresses(const ws_run& run) {
  std::vector<u64> addresses;
  u64 unused = four_gib;
  for (const ws_allocation& allocation : std::span(run.allocations, run.allocation_count)) {
    addresses.push_back(unused);
    unused += round_up(allocation.bytes, four_gib) + gap;
  }
  return addresses;
}

std::vector<u64> straddling_addresses(const ws_run& run, u64 alignment) {
  const u64 unit = std::max<u64>(alignment, 16);
  const u64 step = std::max(unit, four_gib);
  std::vector<u64> addresses;
  u64 top = highest;
  for (u32 i = 0; i < run.allocation_count; ++i) {
    const u64 bytes = run.allocations[i].bytes;
    if (bytes > top || top - bytes < gap + 2 * step)
      refuse("the tensors span more than the emulator's 2^47 bytes of addresses");
    const u64 boundary = boundary_in(run, i, unit);
    addresses.push_back((top - bytes + boundary) / step * step - boundary);
    top = addresses.back() - gap;
  }
  return addresses;
}

} // namespace emulator
