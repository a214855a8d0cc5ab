#include "tiles.hpp"

#include <wavesmith/draft/evaluate.hpp>
#include <wavesmith/find.hpp>
#include <wavesmith/tiles.hpp>

#include <ranges>
#include <utility>

namespace amdgpu {
namespace {

using namespace wavesmith;

constexpr int accumulator_file = 256;

int64_t index_value(Expr index, const Element& element, Op op) {
  const auto value_of = [&](Coord leaf) -> ws_scalar {
    for (const auto& [dimension, value] : element)
      if (dimension == leaf)
        return {.integer = value};
    if (leaf.get("size") && leaf.size().is(1))
      return {.integer = 0};
    refuse("{} is above instruction level: it does not fix %{}, which picks its registers; "
           "UnrollTiles and UnrollLoops do that",
           op.text(), leaf.name());
  };
  return evaluate(index, value_of).integer;
}

} // namespace

Element first_element(const std::vector<Coord>& dims) {
  Element element;
  for (const Coord dim : dims)
    element.emplace_back(dim, 0);
  return element;
}

void advance(Element& element) {
  for (auto& [dimension, value] : std::views::reverse(element)) {
    if (++value < dimension.static_size())
      return;
    value = 0;
  }
}

Holder holder_of(Coord storage) {
  const Value option = storage.get("sized_by");
  return {"%" + storage.name(), option ? std::string(option.string()) : ""};
}

const Tiles::Shape& Tiles::shape_of(Coord tile) {
  if (const auto known = shapes_.find(tile); known != shapes_.end())
    return known->second;
  const Coord owner = origin_of(tile, "View");
  Shape shape{owner == tile ? allocate(tile) : shape_of(owner).storage, bit_size(tile.type()), {}};
  for (const Coord dim : dims_of(tile))
    shape.dims.push_back({dim, "%" + dim.name(), dim.static_size()});
  return shapes_[tile] = std::move(shape);
}

/// A small tile that is only loaded and stored a byte or two at a time, such as a tile of scales,
/// gives each access a register of its own. Then nothing is packed, and no load is waited for
/// early.
int Tiles::unit_for(Coord tile, int bits) const {
  constexpr int most_registers = 32;
  const int widest = survey_.widest_use(tile);
  const bool is_spread = (widest == 8 || widest == 16) && bits <= most_registers * widest &&
                         builder_.strategy().vectors != Thrift::utmost;
  return is_spread ? widest : 32;
}

/// How many of the tile's `count` registers lie in the accumulator file.
int Tiles::take_accumulators(Coord tile, int count) {
  const Strategy strategy = builder_.strategy();
  if (strategy.accumulators != Accumulators::none && survey_.is_accumulator(tile)) {
    const int apart = std::min(count, (accumulator_file - accumulators_taken_) / 16 * 16);
    accumulators_taken_ += strategy.accumulators == Accumulators::first ? apart : 0;
    return apart;
  }
  if (!strategy.fills_accumulator_file || !survey_.is_only_moved(tile) ||
      survey_.largest_accumulator_bytes() / 4 + others_taken_ + count > accumulator_file)
    return 0;
  others_taken_ += count;
  return count;
}

int Tiles::allocate(Coord tile) {
  const auto bits = static_cast<int>(element_count(dims_of(tile)) * bit_size(tile.type()));
  Storage storage{.bits = bits, .unit = unit_for(tile, bits)};
  const int count = (bits + storage.unit - 1) / storage.unit;
  const int apart = take_accumulators(tile, count);

  const int number = builder_.add_holder(holder_of(tile));
  const Operand first = builder_.fresh(File::accumulator, apart, number);
  const Operand rest = builder_.fresh(File::vector, count - apart, number);
  for (int i = 0; i < count; ++i)
    storage.registers.push_back(i < apart ? first.slice(i) : rest.slice(i - apart));
  storages_.push_back(std::move(storage));
  return static_cast<int>(storages_.size()) - 1;
}

TilePart Tiles::part(Op op, Coord tile, const Element& element, int64_t count) {
  if (!shapes_.contains(tile) && !tile.is("WaveTile"))
    refuse("{} is above instruction level: %{} is a {}, not a WaveTile", op.text(), tile.name(),
           tile.kind());
  const Shape& shape = shape_of(tile);
  // This is position_in(), without building an expression for each of thousands of operations.
  const Value at = op.get("at");
  int64_t position = 0;
  for (const Dimension& dim : shape.dims) {
    const Value fixed = at[dim.key];
    const Expr index = dim.coordinate;
    position *= dim.size;
    position += fixed && fixed.kind() == WS_VALUE_INTEGER
                    ? fixed.integer()
                    : index_value(fixed ? op.resolve(index) : index, element, op);
  }
  if (position < 0 || (position + count) * shape.bits > storages_[shape.storage].bits)
    fail("{} reaches outside %{}", op.text(), tile.name());
  if (shape.bits % crumb != 0)
    refuse("{} uses %{}, but a tile of {} is not supported", op.text(), tile.name(),
           type_name(tile.type()));
  return {shape.storage, static_cast<int>(position * shape.bits),
          static_cast<int>(count * shape.bits)};
}

int Tiles::room_at(TilePart part) const {
  const Storage& storage = storages_[part.storage];
  return std::min(storage.unit - part.first % storage.unit, storage.bits - part.first);
}

std::deque<Tiles::Unpacked>::iterator Tiles::find_unpacked(Operand home) {
  return std::ranges::find(unpacked_, home, &Unpacked::home);
}

std::optional<Operand> Tiles::own_registers(TilePart part) {
  const Storage& storage = storages_[part.storage];
  const Operand first = storage.home(part.first);
  const bool is_one = part.first % storage.unit == 0 && part.bits == room_at(part);
  const bool is_several = storage.unit == 32 && part.first % 64 == 0 && part.bits % 32 == 0 &&
                          first.file == storage.home(part.first + part.bits - 1).file;
  if (!is_one && !is_several)
    return std::nullopt;
  for (int i = 0; i < part.registers(); ++i)
    pack(first.slice(i));
  return first.slice(0, part.registers());
}

Piece Tiles::locate(TilePart part) {
  if (const auto own = own_registers(part))
    return {*own};
  const Storage& storage = storages_[part.storage];
  Crumbs crumbs;
  auto noted = unpacked_.end();
  for (int i = 0; i < part.bits / crumb; ++i) {
    const Piece in_place{storage.home(part.first + crumb * i),
                         (part.first + crumb * i) % storage.unit};
    if (i == 0 || in_place.bit == 0)
      noted = find_unpacked(in_place.word);
    crumbs[i] = noted == unpacked_.end() ? in_place
                                         : noted->crumbs[in_place.bit / crumb].value_or(in_place);
  }
  return Packer(builder_).gather(crumbs);
}

Operand Tiles::read(TilePart part) {
  if (const auto own = own_registers(part))
    return *own;
  const auto word = [&](int number) {
    return Packer(builder_).word(
        locate({part.storage, part.first + 32 * number, std::min(part.bits - 32 * number, 32)}));
  };
  if (part.bits <= 32)
    return word(0);
  const Operand result = builder_.fresh(File::vector, part.registers());
  for (int i = 0; i < result.count; ++i)
    builder_.copy(result.slice(i), word(i));
  return result;
}

Operand Tiles::destination(TilePart part) {
  const auto own = own_registers(part);
  return own ? *own : builder_.fresh(File::vector, part.registers());
}

void Tiles::write(TilePart part, Piece value) {
  if (const auto own = own_registers(part)) {
    if (const Operand word = Packer(builder_).word(value); word != *own)
      builder_.copy(*own, word);
    return;
  }
  // Storage may change before the crumbs are packed.
  if (!value.word.is_constant() && !builder_.is_temporary(value.word)) {
    const Operand original =
        std::exchange(value.word, builder_.fresh(File::vector, value.word.count));
    builder_.copy(value.word, original);
  }
  note(part, value);
  while (noted_writes_ > (builder_.strategy().vectors == Thrift::none ? 48 : 8))
    pack(unpacked_.front().home);
}

void Tiles::note(TilePart part, Piece value) {
  const Storage& storage = storages_[part.storage];
  for (int done = 0; done < part.bits;) {
    const int first = part.first + done;
    const int start = first % storage.unit;
    const int room = room_at({part.storage, first, 0});
    const int bits = std::min({room, part.bits - done, 32 - done % 32});
    auto noted = find_unpacked(storage.home(first));
    if (noted == unpacked_.end())
      noted = unpacked_.insert(noted, {storage.home(first), start + room, 0, {}});
    place(noted->crumbs, start, bits,
          {value.word.slice(done / 32), value.bit + done % 32, value.shift});
    ++noted->writes;
    ++noted_writes_;
    done += bits;
  }
}

void Tiles::pack_if_whole(TilePart part) {
  const auto noted = find_unpacked(storages_[part.storage].home(part.first));
  if (noted != unpacked_.end() &&
      std::ranges::count_if(noted->crumbs, &std::optional<Piece>::has_value) == noted->bits / crumb)
    pack(noted->home);
}

void Tiles::pack_all() {
  while (!unpacked_.empty())
    pack(unpacked_.front().home);
}

void Tiles::pack(Operand home) {
  const auto noted = find_unpacked(home);
  if (noted == unpacked_.end())
    return;
  Crumbs crumbs = noted->crumbs;
  for (int i = 0; i < noted->bits / crumb; ++i)
    crumbs[i] =
        crumbs[i].value_or(Piece{builder_.is_undefined(home) ? constant(0) : home, crumb * i});
  noted_writes_ -= noted->writes;
  unpacked_.erase(noted);
  Packer packer(builder_);
  builder_.copy(home, packer.word(packer.gather(crumbs)));
}

} // namespace amdgpu
