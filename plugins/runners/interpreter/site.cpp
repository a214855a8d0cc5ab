#include "site.hpp"

#include <algorithm>

namespace wavesmith::interpreter {
namespace {

constexpr int64_t max_tile_elements = 1 << 27;

bool is_uniform(const Values& values, Mask lanes) {
  const int first = std::countr_zero(lanes);
  return values.step == 0 || lanes == 0 ||
         (lanes & lanes_where([&](int lane) {
            return std::bit_cast<int64_t>(values[lane]) != std::bit_cast<int64_t>(values[first]);
          })) == 0;
}

Mask breaking(const ws_facts& promise, const Values& values) {
  if (values.step == 0)
    return keeps(promise, values.integer()) ? 0 : all_lanes;
  return lanes_where([&](int lane) { return !keeps(promise, values.integer(lane)); });
}

/// A Variable that is not per lane takes the first lane's value.
Values as_promised(const Site& site, const Place& place, Values values) {
  const TileShape& shape = site.frame.shape(place.tile);
  if (shape.time < WS_LANE) {
    if (!is_uniform(values, site.wave_lanes() & ~values.taint.any()))
      site.report(finding::broken_promise,
                  "%{} is not per lane, but lanes give it different values",
                  shape.coordinate.name());
    values = {values.data, 0, values.taint.moved(0, all_lanes)};
  }
  if (shape.time < WS_WAVE)
    site.agree(values.taint.any() == 0 ? std::bit_cast<int64_t>(values[0]) : 0);
  if (place.promise)
    if (const Mask broken = breaking(*place.promise, values) & ~values.taint.any(); broken != 0)
      values.taint = values.taint | Taint{0, broken, Expr(shape.coordinate).raw()};
  return values;
}

/// Calls `visit(lane, index)` with the element of a MacroTile that each lane stands for.
template <class Visit>
void for_each_index(const Site& site, const Place& place, Mask lanes, const Visit& visit) {
  const Values position = site.evaluate(place.position);
  const Tile& tile = site.frame.tile(place.tile);
  for_each_lane(site.use(position.taint, lanes, "the place in the tile"), [&](int lane) {
    const int64_t index = position.integer(lane);
    if (index < 0) {
      site.report(finding::out_of_bounds, "it touches element {} of a tile", index);
      return;
    }
    if (index >= std::ssize(tile.values))
      site.grow(place, static_cast<double>(index) + 1);
    visit(lane, index);
  });
}

} // namespace

std::string Site::location() const {
  return fmt::format(" (workgroup [{}, {}, {}]{})", workgroup[0], workgroup[1], workgroup[2],
                     step.shared ? "" : fmt::format(", wave {}", wave));
}

Mask Site::use(const Taint& taint, Mask lanes, const char* what) const {
  if ((taint.undefined & lanes) != 0)
    report(finding::uninitialised, "{} comes from storage that was never written", what);
  if ((taint.broken & lanes) != 0)
    machine.report(finding::broken_promise, step.op, [&] {
      return fmt::format("{} comes from {}, whose value is not what it promises{}", what,
                         Expr(step.op.context(), taint.promise).text(), location());
    });
  return lanes & ~taint.any();
}

std::optional<int64_t> Site::uniform(const Formula& formula, Mask lanes, const char* what) const {
  const Values values = evaluate(formula);
  if (lanes == 0 || use(values.taint, lanes, what) != lanes)
    return std::nullopt;
  if (!is_uniform(values, lanes))
    report(finding::broken_promise, "{} is not the same across the wave", what);
  return values.integer(std::countr_zero(lanes));
}

void Site::agree(int64_t value) const {
  constexpr uint64_t odd = 0x9e3779b97f4a7c15;
  agreed = (std::rotl(agreed, 31) + value + 1) * odd;
}

std::optional<SlotId> Site::slot_of(size_t buffer, const Formula& formula, Mask lanes) const {
  const std::optional<int64_t> slot = uniform(formula, lanes, "the slot");
  const LdsBuffer& own = program.buffers[buffer];
  if (slot && *slot >= 0 && *slot < own.slots)
    return SlotId{rank, buffer, *slot};
  if (slot)
    report(finding::out_of_bounds, "it uses slot {} of %{}, which has {}", *slot,
           own.coordinate.name(), own.slots);
  return std::nullopt;
}

void Site::check(Race race, const char* verb, size_t buffer) const {
  if (race != nullptr)
    report(finding::lds_race, "it {} elements of %{} that {}", verb,
           program.buffers[buffer].coordinate.name(), race);
}

std::optional<int64_t> Site::element(const Place& place, int64_t count) const {
  const auto first = uniform(place.position, wave_lanes(), "the place in the tile");
  const TileShape& shape = frame.shape(place.tile);
  if (!first || (*first >= 0 && *first <= shape.elements - count))
    return first;
  report(finding::out_of_bounds, "it covers {} elements from element {} of %{}, which has {}",
         count, *first, shape.coordinate.name(), shape.elements);
  return std::nullopt;
}

void Site::grow(const Place& place, double count) const {
  if (count > max_tile_elements)
    refuse("%{} has more than the {} elements that the interpreter holds; use smaller sizes",
           frame.shape(place.tile).coordinate.name(), max_tile_elements);
  frame.tile(place.tile).grow(static_cast<int64_t>(count));
}

Values Site::read(const Place& place, int64_t offset, Mask lanes, Lanes<ws_scalar>& buffer) const {
  const Tile& tile = frame.tile(place.tile);
  if (!step.shared) {
    if (const auto first = element(place, offset + 1))
      return {&tile.values[(*first + offset) * strip_size], 1, tile.taints[*first + offset]};
    return {buffer.data(), 1, {}};
  }
  Taint taint;
  for_each_index(*this, place, lanes, [&](int lane, int64_t index) {
    buffer[lane] = tile.values[index];
    taint = taint | tile.taint_at(index, bit(lane));
  });
  return {buffer.data(), 1, taint};
}

void Site::write(const Place& place, int64_t offset, Mask lanes, const Values& values) const {
  if (step.shared) {
    Tile& tile = frame.tile_to_write(place.tile);
    for_each_index(*this, place, lanes, [&](int lane, int64_t index) {
      tile.values[index] = values[lane];
      tile.set_taint(index, values.taint, lane);
    });
  } else if (const auto first = element(place, offset + 1)) {
    const Values stored = as_promised(*this, place, values);
    Tile& tile = frame.tile_to_write(place.tile);
    for (int lane = 0; lane < strip_size; ++lane)
      tile.values[(*first + offset) * strip_size + lane] = stored[lane];
    tile.taints[*first + offset] = stored.taint;
  }
}

std::vector<int64_t> Site::open_sizes() const {
  std::vector<int64_t> sizes;
  sizes.reserve(step.open.size());
  for (const OpenDim& dim : step.open)
    sizes.push_back(std::max<int64_t>(uniform(dim.size, bit(0), "a size").value_or(0), 0));
  return sizes;
}

} // namespace wavesmith::interpreter
