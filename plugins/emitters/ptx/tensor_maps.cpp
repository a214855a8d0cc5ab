#include "tensor_maps.hpp"

#include <wavesmith/draft/emitting.hpp>

namespace ptx {

using namespace wavesmith;

namespace {

constexpr int64_t map_bytes = 128;

/// A map is encoded even for a tensor that this launch copies in another way, or not at all. So
/// what the driver would refuse gives way to what it takes.
Expr if_aligned(Expr bytes, Expr is_usable) {
  return select(equal(bytes % box_alignment, 0) & is_usable, bytes, bytes.like(box_alignment));
}

Expr launch_value(Expr value) { return without_promises(expand_arguments(follow_edges(value))); }

/// A copy touches its map's address even if the whole box lies outside. So the map of an empty
/// tensor points at the first of the `others` that is not.
Expr mapped_address(Coord tensor, const std::vector<Coord>& others) {
  Expr address = Graph(tensor.context()).integer(box_alignment);
  const std::vector<Coord> all = joined({tensor}, others);
  for (const Coord one : std::views::reverse(all)) {
    const Expr base = launch_value(one.get("base").expr());
    Expr exists = not_equal(base, 0);
    for (const Expr size : one.get("sizes").exprs())
      exists = exists & less(0, launch_value(size));
    address = select(exists, base / box_alignment * box_alignment, address);
  }
  return address;
}

} // namespace

Box checked_box(Op copy) {
  const std::optional<Box> box = box_of(copy);
  if (!box || std::ranges::max(box->sizes) > 256 ||
      copy.get("aligned").integer_or(1) % box_alignment != 0)
    refuse("{} is above instruction level: it is no `aligned` box of up to 256 rows; AssignRoles "
           "sees to that",
           copy.text());
  return *box;
}

TensorMaps::TensorMaps(Op kernel) {
  for (const PassedArgument& argument : lay_out_arguments(kernel))
    others_end_ = argument.offset + argument.bytes;
  for (const Op op : kernel.descendants())
    if (op.is("CopyToLDS") || op.is("CopyFromLDS"))
      add_once(maps_, map_of(op));
  for (const char* kind : {"CopyToLDS", "CopyFromLDS", "StoreTiled"})
    for (const Op op : kernel.descendants(kind))
      add_once(tensors_, op.connection("tensor"));
}

TensorMaps::Map TensorMaps::map_of(Op copy) {
  return {copy.connection("tensor"), checked_box(copy).sizes,
          copy.connection("lds").get("swizzle").integer()};
}

int64_t TensorMaps::offset_of(size_t number) const {
  return (ceil_div(others_end_, map_bytes) + static_cast<int64_t>(number)) * map_bytes;
}

int64_t TensorMaps::offset_of(Op copy) const {
  return offset_of(std::ranges::find(maps_, map_of(copy)) - maps_.begin());
}

int64_t TensorMaps::end_of_arguments() const {
  return maps_.empty() ? others_end_ : offset_of(maps_.size());
}

std::vector<Fields> TensorMaps::entries() const {
  std::vector<Fields> entries;
  for (const auto& [tensor, box, swizzle] : maps_) {
    const int64_t each = bytes_of(tensor.type(), 1);
    std::vector<Expr> sizes;
    std::vector<Expr> strides;
    for (size_t axis = box.size(); axis-- > 0;) {
      sizes.push_back(maximum(launch_value(tensor.get("sizes").exprs()[axis]), 1));
      // Only an axis of one element can have a stride that passes all memory.
      const Expr stride = launch_value(tensor.get("strides").exprs()[axis]) * each;
      if (axis + 1 < box.size())
        strides.push_back(if_aligned(stride, less(stride, int64_t{1} << 40)));
    }
    entries.push_back({{"offset", offset_of(entries.size())},
                       {"element_bytes", each},
                       {"swizzle_bytes", swizzle},
                       {"box", std::vector(box.rbegin(), box.rend())},
                       {"base", mapped_address(tensor, tensors_)},
                       {"sizes", sizes},
                       {"strides", strides}});
  }
  return entries;
}

} // namespace ptx
