#include "addresses.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::interpreter {
namespace {

/// Unsigned, so that nonsense wraps around and is then found to be out of bounds.
struct Addresses {
  Mask active = 0;
  Lanes<uint64_t> bytes{};
  Lanes<uint8_t> bits{}; ///< within that byte

  void add_elements(int lane, int64_t count, int element_bits) {
    const auto offset = static_cast<int64_t>(static_cast<uint64_t>(count) * element_bits);
    bytes[lane] += offset >> 3;
    bits[lane] = offset & 7;
  }
};

int64_t bytes_spanned(const Access& access, int first_bit = 0) {
  return (first_bit + access.width * bit_size(access.tile.type) + 7) / 8;
}

Mask below_limit(const Site& site, const Access& access, const Values& offset, int64_t immediate,
                 int64_t limit, Mask lanes) {
  Mask below = 0;
  for_each_lane(lanes, [&](int lane) {
    const int64_t start = offset.integer(lane);
    if (start < 0 || start > UINT32_MAX)
      site.report(finding::broken_promise, "the offset of lane {} is {}, outside [0, 2^32)", lane,
                  start);
    else if (start < limit && immediate > limit - start - bytes_spanned(access))
      site.report(finding::broken_promise, "lane {} starts below the limit and passes it", lane);
    else if (start < limit)
      below |= bit(lane);
  });
  return below;
}

void add_bits(const Site& site, const Access& access, const Values& bits, Addresses& addresses) {
  addresses.active = site.use(bits.taint, addresses.active, "the address");
  for_each_lane(addresses.active, [&](int lane) {
    const int64_t first = bits.integer(lane);
    if (first >= 0 && first < 8 && first % std::gcd(bit_size(access.tile.type), 8) == 0) {
      addresses.bits[lane] = first;
      return;
    }
    site.report(finding::broken_promise, "no element starts at the `bit` {} of lane {}", first,
                lane);
    addresses.active &= ~bit(lane);
  });
}

Mask valid_lanes(const Site& site, const std::optional<Formula>& formula, Mask lanes) {
  if (!formula)
    return lanes;
  const Values valid = site.evaluate(*formula);
  return site.use(valid.taint, lanes, "the mask") &
         lanes_where([&](int lane) { return valid.integer(lane) != 0; });
}

Addresses lowered_addresses(const Site& site, const Access& access, const LoweredAddress& address,
                            Mask lanes) {
  lanes = valid_lanes(site, address.valid, lanes);
  const Values offset = site.evaluate(address.offset);
  const int64_t immediate = site.evaluate(address.immediate).integer();
  lanes = site.use(offset.taint, lanes, "the address");
  if (address.limit)
    lanes = below_limit(site, access, offset, immediate,
                        site.uniform(*address.limit, lanes, "the limit").value_or(0), lanes);
  const auto base = site.uniform(address.base, lanes, "the base");
  Addresses result{.active = base ? lanes : 0};
  for (int lane = 0; lane < strip_size; ++lane)
    result.bytes[lane] = static_cast<uint64_t>(base.value_or(0)) + immediate + offset.integer(lane);
  if (address.bit)
    add_bits(site, access, site.evaluate(*address.bit), result);
  return result;
}

/// One axis of an access, as it stands in this strip.
struct Axis {
  Values index;
  Values size;
  Values stride;
  Taint taint;
  Mask in_range;
};

Axis evaluate_axis(const Site& site, const TensorAxis& formulas) {
  Axis axis{site.evaluate(formulas.index), site.evaluate(formulas.size),
            site.evaluate(formulas.stride)};
  axis.taint = axis.index.taint | axis.size.taint;
  axis.in_range = lanes_where([&](int lane) {
    return axis.index.integer(lane) >= 0 && axis.index.integer(lane) < axis.size.integer(lane);
  });
  return axis;
}

void check_whole(const Site& site, const Axis& last, int64_t whole, Mask lanes) {
  const int64_t size = last.size.integer();
  if (floor_mod(size, whole) == 0)
    return;
  for_each_lane(lanes, [&](int lane) {
    if (floor_div(last.index.integer(lane), whole) == floor_div(size, whole))
      site.report(finding::broken_promise, "the last size is {}, which cuts a `whole` run of {}",
                  size, whole);
  });
}

void check_aligned(const Site& site, const Access& access, const std::vector<Axis>& axes,
                   int64_t base, int64_t aligned) {
  if (floor_mod(base, aligned) != 0)
    site.report(finding::broken_promise, "the tensor starts {} bytes past an `aligned` address",
                floor_mod(base, aligned));
  for (size_t i = 0; i + 1 < axes.size(); ++i)
    if (const int64_t stride = axes[i].stride.integer();
        floor_mod(stride, aligned * 8) * bit_size(access.tile.type) % (aligned * 8) != 0)
      site.report(finding::broken_promise,
                  "axis {} has stride {}, which is not `aligned` to {} bytes", i, stride, aligned);
}

Addresses indexed_addresses(const Site& site, const Access& access, const TensorSide& side,
                            Mask lanes) {
  lanes = valid_lanes(site, side.valid, lanes);
  std::vector<Axis> axes;
  axes.reserve(side.axes.size());
  for (const TensorAxis& formulas : side.axes) {
    const Axis& axis = axes.emplace_back(evaluate_axis(site, formulas));
    if (!formulas.inside)
      lanes &= axis.in_range | axis.taint.any();
  }
  Lanes<uint64_t> elements{};
  for (size_t i = 0; i < axes.size(); ++i) {
    const Axis& axis = axes[i];
    lanes = site.use(axis.taint | axis.stride.taint, lanes, "the address");
    if (const Mask outside = lanes & ~axis.in_range; outside != 0)
      site.report(finding::broken_promise, "axis {} is `inside`, but has index {} and size {}", i,
                  axis.index.integer(std::countr_zero(outside)), axis.size.integer());
    lanes &= axis.in_range;
    const int64_t bound = side.max_stride.empty() ? -1 : side.max_stride[i];
    if (lanes != 0 && bound >= 0 && axis.stride.integer() > bound)
      site.report(finding::broken_promise, "axis {} has stride {}, above `max_stride`", i,
                  axis.stride.integer());
    for (int lane = 0; lane < strip_size; ++lane)
      elements[lane] += static_cast<uint64_t>(axis.index.integer(lane)) * axis.stride.integer(lane);
  }
  if (!axes.empty())
    check_whole(site, axes.back(), side.whole, lanes);
  const Values base = site.evaluate(side.base);
  Addresses result{.active = site.use(base.taint, lanes, "the address")};
  if (side.aligned != 0 && result.active != 0)
    check_aligned(site, access, axes, base.integer(), side.aligned);
  for (int lane = 0; lane < strip_size; ++lane) {
    result.bytes[lane] = base.integer(lane);
    result.add_elements(lane, elements[lane], bit_size(access.tile.type));
  }
  return result;
}

/// The run's tensors that the graph's can stand for: those that its base names, or else any.
std::vector<Tensor*> candidates(const Site& site, const TensorSide& side) {
  std::vector<Tensor*> named;
  std::vector<Tensor*> all;
  for (Tensor& tensor : site.machine.tensors())
    (std::ranges::count(side.parameters, tensor.name()) != 0 ? named : all).push_back(&tensor);
  return named.empty() ? all : named;
}

void report_stray(const Site& site, const Access& access, const TensorSide& side,
                  const std::vector<Tensor*>& tensors, uint64_t address) {
  const auto found = std::ranges::find_if(tensors, [&](const Tensor* tensor) {
    return tensor->name() == side.name || std::ranges::count(side.parameters, tensor->name()) != 0;
  });
  const char* verb = access.stores ? "writes" : "reads";
  if (found == tensors.end())
    site.report(finding::out_of_bounds, "it {} %{} where the run has no such tensor", verb,
                side.name);
  else if (access.stores && !(*found)->is_output())
    site.report(finding::out_of_bounds, "it writes {}, which is an input", (*found)->name());
  else
    site.report(finding::out_of_bounds, "it {} {} bytes at byte {} of {}, outside its rows", verb,
                bytes_spanned(access), (*found)->offset_of(address), (*found)->name());
}

/// In bytes from the start of LDS, as the graph counts them.
Addresses lds_addresses(const Site& site, const Access& access, const LdsSide& side,
                        int64_t slot_address, Mask lanes) {
  if (access.lowered && !access.tensor)
    return lowered_addresses(site, access, *access.lowered, lanes);
  Addresses result;
  if (access.lowered) {
    const auto destination = site.uniform(access.lowered->destination, lanes, "the destination");
    result.active = destination ? lanes : 0;
    for (int lane = 0; lane < strip_size; ++lane)
      result.bytes[lane] =
          static_cast<uint64_t>(destination.value_or(0)) + lane * bytes_spanned(access);
    return result;
  }
  const Values position = site.evaluate(side.position);
  result.active = site.use(position.taint, lanes, "the position");
  result.bytes.fill(slot_address);
  for (int lane = 0; lane < strip_size; ++lane)
    result.add_elements(lane, position.integer(lane), bit_size(access.tile.type));
  return result;
}

} // namespace

TensorStrip locate_in_tensor(const Site& site, const Access& access, const TensorSide& side,
                             Mask lanes) {
  const Addresses addresses = access.lowered
                                  ? lowered_addresses(site, access, *access.lowered, lanes)
                                  : indexed_addresses(site, access, side, lanes);
  const std::vector<Tensor*> tensors = candidates(site, side);
  TensorStrip strip;
  for_each_lane(addresses.active, [&](int lane) {
    const int first_bit = addresses.bits[lane];
    for (Tensor* tensor : tensors)
      if (std::byte* pointer = tensor->reach(addresses.bytes[lane],
                                             bytes_spanned(access, first_bit), access.stores)) {
        strip.active |= bit(lane);
        strip.pointers[lane] = pointer;
        if (tensor->is_workspace())
          strip.workspace = tensor;
        strip.first_bits[lane] = first_bit;
        return;
      }
    report_stray(site, access, side, tensors, addresses.bytes[lane]);
  });
  return strip;
}

LdsStrip locate_in_lds(const Site& site, const Access& access, const LdsSide& side, Mask lanes) {
  const LdsBuffer& buffer = site.program.buffers[side.buffer];
  const std::optional<SlotId> slot = site.slot_of(side.buffer, side.slot, lanes);
  LdsStrip strip{site.wave, access.tile.type, side.buffer, slot ? slot->slot : 0};
  if (!slot)
    return strip;
  const int64_t slot_start = strip.slot * buffer.slot_bytes;
  const int64_t slot_address = buffer.address.value_or(0) + slot_start;
  const Addresses addresses = lds_addresses(site, access, side, slot_address, lanes);
  for_each_lane(addresses.active, [&](int lane) {
    const auto byte = static_cast<int64_t>(addresses.bytes[lane] - slot_address);
    const int64_t bytes = bytes_spanned(access, addresses.bits[lane]);
    if (byte < 0 || byte > buffer.slot_bytes - bytes) {
      site.report(finding::out_of_bounds,
                  "it touches {} bytes at byte {} of slot {} of %{}, which has {}", bytes, byte,
                  strip.slot, buffer.coordinate.name(), buffer.slot_bytes);
      return;
    }
    const int64_t first_bit = (buffer.start + slot_start + byte) * 8 + addresses.bits[lane];
    strip.first_bits[lane] = first_bit;
    if ((byte * 8 + addresses.bits[lane]) % buffer.bits == 0)
      strip.active |= bit(lane);
    else
      site.report(finding::out_of_bounds, "LDS address {} lies in the middle of an element of %{}",
                  slot_address + byte, buffer.coordinate.name());
  });
  return strip;
}

} // namespace wavesmith::interpreter
