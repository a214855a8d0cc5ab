#include "machine/global_memory.hpp"

#include "machine/placement.hpp"

#include <algorithm>
#include <utility>

namespace emulator {
namespace {

Region tensor_region(const ws_run& run, u32 index, std::span<const u64> addresses) {
  const ws_tensor& tensor = run.tensors[index];
  if (tensor.allocation >= run.allocation_count)
    refuse("tensor {} has no allocation", tensor.name);
  const ws_allocation& allocation = run.allocations[tensor.allocation];
  Region region{.name = tensor.name,
                .bytes = span_of(tensor),
                .tensor = int(index),
                .writable = tensor.is_output != 0,
                .changes = may_change(run, tensor),
                .row_bytes = tensor.row_bytes};
  for (u32 i = 0; i < tensor.outer_rank; ++i)
    if (tensor.outer_sizes[i] > 1 && tensor.outer_strides[i] != 0)
      region.outer.push_back({tensor.outer_sizes[i], tensor.outer_strides[i]});
  if (tensor.offset > allocation.bytes || region.bytes > allocation.bytes - tensor.offset)
    refuse("tensor {} does not fit in its allocation", tensor.name);
  region.data =
      allocation.data != nullptr ? static_cast<u8*>(allocation.data) + tensor.offset : nullptr;
  region.base = addresses[tensor.allocation] + tensor.offset;
  std::ranges::sort(region.outer, std::greater(), &Region::Dimension::stride);
  // Rows that touch are one row, since a wide store may run from one into the next.
  for (; !region.outer.empty() && region.outer.back().stride == region.row_bytes;
       region.outer.pop_back())
    region.row_bytes *= region.outer.back().size;
  return region;
}

// `span` is the distance from the first to the last byte of what `outer` covers.
bool inside_row(std::span<const Region::Dimension> outer, u64 span, u64 offset, u32 bytes) {
  if (outer.empty())
    return offset + bytes <= span;
  const auto [size, stride] = outer.front();
  const u64 inner_span = span - (size - 1) * stride;
  // Dimensions may interleave, so an earlier index can also reach this offset.
  for (u64 next = std::min(offset / stride + 1, size);
       next > 0 && offset - (next - 1) * stride < inner_span; --next)
    if (inside_row(outer.subspan(1), inner_span, offset - (next - 1) * stride, bytes))
      return true;
  return false;
}

u64 distance(const Region& region, u64 address) {
  if (address < region.base)
    return region.base - address;
  return address - region.base < region.bytes ? 0 : address - region.base - region.bytes + 1;
}

} // namespace

bool Region::accepts_write(u64 address, u32 size) const {
  return writable && holds(address, size) && inside_row(outer, bytes, address - base, size);
}

GlobalMemory::GlobalMemory(const ws_run& run, std::span<const u64> addresses)
    : tensor_count_(run.tensor_count) {
  for (u32 index = 0; index < run.tensor_count; ++index)
    regions_.push_back(tensor_region(run, index, addresses));
  std::ranges::stable_sort(regions_, std::less(), &Region::writable);
}

GlobalMemory GlobalMemory::inputs_only() && {
  for (Region& region : regions_)
    if (std::exchange(region.changes, false))
      region.data = nullptr;
  return std::move(*this);
}

void GlobalMemory::add_constants(std::string name, u64 base, std::span<u8> bytes) {
  // First, since tensors that are only modelled may be large enough to reach these addresses.
  regions_.insert(regions_.begin(), {std::move(name), base, bytes.size(), bytes.data()});
}

const Region* GlobalMemory::find(u64 address, u32 bytes, bool write) const {
  for (const Region& region : regions_)
    if (write ? region.accepts_write(address, bytes) : region.holds(address, bytes))
      return &region;
  return nullptr;
}

std::string GlobalMemory::describe(u64 address, u32 bytes) const {
  constexpr u64 near = u64{1} << 33;
  const Region* nearest = nullptr;
  for (const Region& region : regions_)
    if (distance(region, address) <= (nearest != nullptr ? distance(*nearest, address) : near))
      nearest = &region;
  if (nearest == nullptr)
    return fmt::format("address {:#x}, far from every tensor", address);
  std::string place = fmt::format("byte {} of {}", i64(address - nearest->base), nearest->name);
  if (!nearest->holds(address, bytes))
    return fmt::format("{}, which spans {} bytes{}", place, nearest->bytes,
                       nearest->holds(address + (u64{1} << 32), bytes)
                           ? "; that is 4 GiB too low, as if the address had lost a carry"
                           : "");
  if (nearest->accepts_write(address, bytes))
    return place;
  return place + (nearest->writable ? ", outside its rows" : ", which is not an output");
}

} // namespace emulator
