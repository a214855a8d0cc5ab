#include "tiles.hpp"

#include <wavesmith/arithmetic.hpp>
#include <wavesmith/tiles.hpp>

#include <utility>

namespace amdgpu {
namespace {

using namespace wavesmith;

constexpr int accumulator_file = 256;

int64_t index_value(Expr index, const Element& element, Op op) {
  if (const auto known = index.constant())
    return *known;
  if (const Coord leaf = coordinate_of(index)) {
    for (const auto& [dimension, value] : element)
      if (dimension == leaf)
        return value;
    if (leaf.get("size") && leaf.size().is(1))
      return 0;
    refuse("{} is above instruction level: it does not fix %{}, which picks its registers; "
           "UnrollTiles and UnrollLoops do that",
           op.text(), leaf.name());
  }
  std::array<ws_scalar, 3> operands{};
  for (size_t i = 0; i < index.node().arity; ++i)
    operands.at(i).integer = index_value(index.operand(i), element, op);
  return apply_scalar(index.opcode(), index.type(), WS_I64, operands).integer;
}

} // namespace

Holder holder_of(Coord storage) {
  const Value option = storage.get("sized_by");
  return {"%" + storage.name(), option ? std::string(option.string()) : ""};
}

const Tiles::Shape& Tiles::shape_of(Coord tile) {
  if (const auto known = shapes_.find(tile); known != shapes_.end())
    return known->second;
  const Coord owner = storage_of(tile);
  Shape shape{owner == tile ? allocate(tile) : shape_of(owner).storage, bit_size(tile.type()), {}};
  for (const Coord dim : dims_of(tile))
    shape.dims.push_back({dim, "%" + dim.name(), dim.static_size()});
  return shapes_[tile] = std::move(shape);
}

int Tiles::allocate(Coord tile) {
  Storage storage{.bytes = static_cast<int>(bytes_in(tile))};
  const int count = (storage.bytes + 3) / 4;
  int apart = 0;
  if (strategy_.accumulators != Accumulators::none && survey_.is_accumulator(tile))
    apart = std::min(count, (accumulator_file - accumulators_taken_) / 16 * 16);
  if (strategy_.accumulators == Accumulators::first)
    accumulators_taken_ += apart;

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
  if (position * shape.bits % 8 != 0 || count * shape.bits % 8 != 0)
    refuse("{} touches a part of a byte of %{}, which is not supported", op.text(), tile.name());
  if (position < 0 || (position + count) * shape.bits / 8 > storages_[shape.storage].bytes)
    fail("{} reaches outside %{}", op.text(), tile.name());
  return {shape.storage, static_cast<int>(position * shape.bits / 8),
          static_cast<int>(count * shape.bits / 8)};
}

std::deque<Tiles::Unpacked>::iterator Tiles::find_unpacked(Operand home) {
  return std::ranges::find(unpacked_, home, &Unpacked::home);
}

Tiles::Byte Tiles::byte_at(int storage, int index) {
  const Operand home = storages_[storage].registers[index / 4];
  const auto noted = find_unpacked(home);
  const Byte in_place{home, index % 4};
  return noted == unpacked_.end() ? in_place : noted->bytes[index % 4].value_or(in_place);
}

std::optional<Operand> Tiles::own_registers(TilePart part) {
  const std::span registers(&storages_[part.storage].registers[part.first / 4], part.registers());
  if (part.bytes % 4 != 0 || part.first % (part.bytes > 4 ? 8 : 4) != 0 ||
      registers.front().file != registers.back().file)
    return std::nullopt;
  for (const Operand home : registers)
    pack(home);
  return registers.front().slice(0, part.registers());
}

Operand Tiles::read(TilePart part) {
  if (const auto own = own_registers(part))
    return *own;
  const auto word = [&](int number) {
    Bytes bytes;
    for (int i = 0; i < std::min(part.bytes, 4); ++i)
      bytes[i] = byte_at(part.storage, part.first + 4 * number + i);
    return gather(bytes);
  };
  if (part.bytes <= 4)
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

void Tiles::write(TilePart part, Operand value) {
  if (const auto own = own_registers(part)) {
    if (*own != value)
      builder_.copy(*own, value);
    return;
  }
  // Storage may change before the bytes are packed.
  if (!value.is_constant() && !builder_.is_temporary(value)) {
    const Operand original = std::exchange(value, builder_.fresh(File::vector, value.count));
    builder_.copy(value, original);
  }
  const Storage& storage = storages_[part.storage];
  // The tile's last byte also fills the rest of its register.
  const int end = part.first + part.bytes;
  for (int index = part.first; index < (end == storage.bytes ? (end + 3) / 4 * 4 : end); ++index) {
    const Operand home = storage.registers[index / 4];
    auto noted = find_unpacked(home);
    if (noted == unpacked_.end())
      noted = unpacked_.insert(noted, {home, {}});
    const int from = index - part.first;
    noted->bytes[index % 4] = {value.slice(std::min(from / 4, value.count - 1)), from % 4};
  }
  while (unpacked_.size() > (strategy_.frugal ? 4 : 24))
    pack(unpacked_.front().home);
}

void Tiles::pack_if_whole(TilePart part) {
  const auto noted = find_unpacked(storages_[part.storage].registers[part.first / 4]);
  if (noted != unpacked_.end() &&
      std::ranges::all_of(noted->bytes, &std::optional<Byte>::has_value))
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
  Bytes bytes = noted->bytes;
  unpacked_.erase(noted);
  for (int i = 0; i < 4; ++i) {
    if (bytes[i])
      continue;
    bytes[i] = {home, i};
    // The bytes that stay may never have been written. If they have, this copy is pruned.
    if (zeroed_.insert(home.value).second) {
      const Opcode move = home.file == File::vector ? v_mov_b32 : v_accvgpr_write_b32;
      Block& entry = builder_.program().blocks.front();
      entry.insert(entry.begin(), Instruction(move, {home, constant(0)}));
    }
  }
  builder_.copy(home, gather(bytes));
}

/// v_perm_b32 picks each byte of its result from two words: 0 to 3 from its second operand, 4 to 7
/// from its first, and 12 for zero.
Operand Tiles::gather(const Bytes& bytes) {
  std::vector<Operand> words;
  uint32_t constants = 0;
  const Byte first = bytes[0].value_or(Byte{});
  bool in_order = true;
  for (int i = 0; i < 4; ++i) {
    if (const std::optional<Byte>& byte = bytes[i]) {
      if (std::ranges::find(words, byte->word) == words.end())
        words.push_back(byte->word);
      in_order = in_order && byte->index == first.index + i;
      constants |= (static_cast<uint32_t>(byte->word.value) >> 8 * byte->index & 0xff) << 8 * i;
    }
  }
  if (std::ranges::all_of(words, &Operand::is_constant))
    return constant(constants);
  if (words.size() == 1 && in_order)
    return Integers(builder_).shift(Shift::right, first.word, constant(8 * first.index));

  Operand result = words[0];
  std::array<uint32_t, 4> picks{};
  for (int i = 0; i < 4; ++i) {
    const std::optional<Byte>& byte = bytes[i];
    picks[i] = byte && byte->word == result ? byte->index : 12;
  }
  for (size_t next = words.size() == 1 ? 0 : 1; next < words.size(); ++next) {
    uint32_t selector = 0;
    for (int i = 0; i < 4; ++i) {
      const std::optional<Byte>& byte = bytes[i];
      selector |= (byte && byte->word == words[next] ? 4 + byte->index : picks[i]) << 8 * i;
      picks[i] = i;
    }
    result = builder_.valu(v_perm_b32, {words[next], result, constant(selector)});
  }
  return result;
}

} // namespace amdgpu
