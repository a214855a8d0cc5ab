// Turns two neighbouring elements of narrow tiles into one word of f16 or bf16, with the arithmetic
// that leads there, and without a stop at f32. The bits are those that the f32 route would give.
//
// Beyond what soft_formats.hpp asks, a `Machine` has:
//
//   Field<Word> field(Expr tile, int element); // where element 0 or 1 lies
//   Word single(Expr, int element);            // as an f32
//   Word and_or(Word, uint32_t mask, Word bits);
//   Word permute(Word low, Word high, Bytes);  // bytes 0 to 3 are those of `low`
//   Word look_up(Table<Word>, Word word, int half, Word spread); // by 3 bits of each nibble
//   Word pack_f16(Word, Word);                 // from two f32 that it holds exactly
//   bool has_packed(ws_type);
//   Word apply_packed(ws_opcode, ws_type, Word, Word); // + - and *
//   optional<Word> convert_pair(ws_type to, ws_type from, Field<Word>, Expr scale); // if one
//                                              // instruction does it; the e8m0 scale may be empty
//
// It should emit no instruction twice, since neighbouring pairs share their first steps.
#pragma once

#include <wavesmith/coord.hpp>
#include <wavesmith/draft/exactness.hpp>

namespace wavesmith {

template <class Word> struct Field {
  Word word;
  int bit;
  bool operator==(const Field&) const = default;
};

using Bytes = std::array<int, 4>;
/// Eight bytes.
template <class Word> using Table = std::array<Word, 2>;

/// Half of a word's nibbles, each at the low end of a byte. The high ends mean nothing.
template <class Machine, class Word>
Word spread_nibbles(Machine& machine, const Word& word, int half) {
  const int first = 2 * half;
  return machine.permute(word, machine.apply(WS_SHR, word, machine.constant(4)),
                         {first, first + 4, first + 1, first + 5});
}

inline bool reads_narrow_tile(Expr value) {
  return std::ranges::any_of(references(value), [](Coord leaf) {
    return leaf.is("WaveTile") && bit_size(leaf.type()) <= 8;
  });
}

template <class Machine> class Widening {
public:
  using Word = typename Machine::Word;

  Widening(Machine& machine, ws_type type) : machine_(machine), type_(type) {}

  /// Whether converted() can convert this value.
  bool takes(Expr value) const {
    value = unwidened(value);
    return reads_narrow_tile(value) && (holds_exactly(type_, value) || is_packed(value));
  }

  Word converted(Expr value) { return unbiased(biased(value)); }

private:
  /// Each half is too large by its bias.
  struct Halves {
    Word bits;
    std::array<double, 2> bias{};
  };

  Word pair_of(const std::array<double, 2>& numbers) {
    return machine_.constant(
        static_cast<uint32_t>(encode(type_, numbers[0]) | encode(type_, numbers[1]) << 16));
  }

  Word unbiased(const Halves& halves) {
    return halves.bias == std::array{0.0, 0.0}
               ? halves.bits
               : machine_.apply_packed(WS_SUB, type_, halves.bits, pair_of(halves.bias));
  }

  /// f32 has over twice their digits, so rounding to it first would change nothing.
  bool is_packed(Expr value) const {
    const ws_opcode opcode = value.opcode();
    return (opcode == WS_ADD || opcode == WS_SUB || opcode == WS_MUL) && value.type() != WS_F64 &&
           machine_.has_packed(type_) && holds_exactly(type_, value.operand(0)) &&
           holds_exactly(type_, value.operand(1)) &&
           (is_float(value.type()) || (opcode != WS_MUL && holds_exactly(WS_F32, value)));
  }

  Halves biased(Expr value) {
    value = unwidened(value);
    if (const std::optional<Word> scaled = scaled_by_power(value))
      return {*scaled};
    if (is_packed(value))
      return {arithmetic(value)};
    if (value.opcode() == WS_CONVERT && value.type() == type_ && takes(value.operand(0)))
      return biased(value.operand(0));
    if (const std::optional<Halves> halves = is_tile(value) ? of_tile(value) : std::nullopt)
      return *halves;
    const auto [low, high] = singles(value);
    return {narrowed(low, high)};
  }

  /// A pair of small floats is quicker to decode than each by itself, and a bf16 is half an f32.
  std::array<Word, 2> singles(Expr value) {
    const bool is_scaled = value.opcode() == WS_MUL && value.type() == WS_F32;
    const Expr tile = is_scaled ? unwidened(value.operand(0)) : value;
    const std::optional<Halves> halves =
        is_scaled && type_ == WS_BF16 && is_tile(tile) && tile.type() == WS_E2M1 ? of_tile(tile)
                                                                                 : std::nullopt;
    const auto one = [&](int element) {
      if (!halves)
        return machine_.single(value, element);
      const Word factor = element == 0
                              ? machine_.apply(WS_SHL, halves->bits, machine_.constant(16))
                              : machine_.apply(WS_AND, halves->bits, machine_.constant(0xffff0000));
      return machine_.apply_f32(WS_MUL, factor, machine_.single(value.operand(1), element));
    };
    const Word low = one(0);
    return {low, one(1)};
  }

  Word narrowed(const Word& low, const Word& high) {
    return type_ == WS_F16 ? machine_.pack_f16(low, high)
                           : machine_.permute(low, high, {2, 3, 6, 7});
  }

  /// A zero point that the elements share takes their bias on, which saves each a subtraction.
  Word arithmetic(Expr value) {
    const Halves first = biased(value.operand(0));
    const Word second = converted(value.operand(1));
    const auto can_take = [&](double bias) {
      return bias != 0 &&
             ValueSet::of(value.operand(1)).plus(ValueSet::of_number(bias)).fits(type_);
    };
    if (value.opcode() != WS_SUB || !std::ranges::all_of(first.bias, can_take))
      return machine_.apply_packed(value.opcode(), type_, unbiased(first), second);
    return machine_.apply_packed(WS_SUB, type_, first.bits,
                                 machine_.apply_packed(WS_ADD, type_, second, pair_of(first.bias)));
  }

  static bool is_tile(Expr value) {
    return coordinate_of(value) && coordinate_of(value).is("WaveTile");
  }

  std::array<Field<Word>, 2> fields_of(Expr tile) {
    return {machine_.field(tile, 0), machine_.field(tile, 1)};
  }

  /// The first of two elements that share an aligned part of a word.
  std::optional<Field<Word>> as_neighbours(Expr tile) {
    const int bits = bit_size(tile.type());
    const auto [low, high] = fields_of(tile);
    const bool is_pair =
        low.word == high.word && low.bit % (2 * bits) == 0 && high.bit == low.bit + bits;
    return is_pair ? std::optional(low) : std::nullopt;
  }

  std::optional<Word> scaled_by_power(Expr value) {
    if (value.opcode() != WS_MUL || value.type() != WS_F32)
      return std::nullopt;
    Expr tile = unwidened(value.operand(0));
    Expr scale = unwidened(value.operand(1));
    if (tile.type() == WS_E8M0)
      std::swap(tile, scale);
    if (scale.type() != WS_E8M0 || !is_tile(tile) || !is_tile(scale) || bit_size(tile.type()) > 8 ||
        fields_of(scale)[0] != fields_of(scale)[1])
      return std::nullopt;
    const std::optional<Field<Word>> first = as_neighbours(tile);
    if (!first)
      return std::nullopt;
    if (const std::optional<Word> whole = machine_.convert_pair(type_, tile.type(), *first, scale))
      return whole;
    if (tile.type() != WS_E2M1 || type_ != WS_BF16 || machine_.has_packed(type_))
      return std::nullopt;
    return looked_up(*first, scaled_tables(machine_.single(scale, 0)));
  }

  std::optional<Halves> of_tile(Expr tile) {
    const ws_type from = tile.type();
    if (from == type_) {
      const auto [low, high] = fields_of(tile);
      return Halves{machine_.permute(
          low.word, high.word, {low.bit / 8, low.bit / 8 + 1, high.bit / 8 + 4, high.bit / 8 + 5})};
    }
    if (!is_float(from))
      return machine_.has_packed(type_) && bit_size(from) <= fraction_bits(type_)
                 ? std::optional(of_integers(tile))
                 : std::nullopt;
    const std::optional<Field<Word>> first =
        bit_size(from) <= 8 ? as_neighbours(tile) : std::nullopt;
    if (!first)
      return std::nullopt;
    if (const std::optional<Word> whole = machine_.convert_pair(type_, from, *first, {}))
      return Halves{*whole};
    if (from == WS_E2M1)
      return Halves{looked_up(*first, plain_tables())};
    if (type_ == WS_F16 && (from == WS_E4M3 || from == WS_E5M2 || from == WS_E4M3FNUZ))
      return Halves{of_fp8(from, *first)};
    return std::nullopt;
  }

  /// An integer in the last places of a float's fraction adds itself to that float.
  Halves of_integers(Expr tile) {
    const int bits = bit_size(tile.type());
    const uint32_t ones = (1U << bits) - 1;
    const int64_t offset = -least_integer(tile.type());
    std::array<Field<Word>, 2> fields = fields_of(tile);
    std::array<double, 2> powers{};
    uint32_t mask = 0;
    for (const size_t i : {0, 1}) {
      auto& [word, bit] = fields[i];
      if (offset != 0)
        word = machine_.apply(WS_XOR, word, machine_.constant(UINT32_MAX / ones * offset));
      if (bit % 8 + bits > fraction_bits(type_)) {
        word = machine_.apply(WS_SHR, word, machine_.constant(4));
        bit -= 4;
      }
      powers[i] = std::ldexp(1, fraction_bits(type_) - bit % 8);
      mask |= ones << (16 * i + bit % 8);
    }
    const auto [low, high] = fields;
    const std::array bias{powers[0] + static_cast<double>(offset),
                          powers[1] + static_cast<double>(offset)};
    if (bits == 8 && low.word == high.word)
      return {machine_.permute(low.word, pair_of(powers), {low.bit / 8, 5, high.bit / 8, 7}), bias};
    const Word bytes = machine_.permute(
        low.word, high.word, {low.bit / 8, low.bit / 8, high.bit / 8 + 4, high.bit / 8 + 4});
    return {machine_.and_or(bytes, mask, pair_of(powers)), bias};
  }

  /// e5m2 is the high byte of an f16. e4m3 has a shorter exponent, and only its NaN carries into
  /// the bit that it lacks. That of e4m3fnuz stands where a negative zero would.
  Word of_fp8(ws_type from, const Field<Word>& first) {
    const auto with = [&](ws_opcode opcode, const Word& a, uint32_t b) {
      return machine_.apply(opcode, a, machine_.constant(b));
    };
    Word high = machine_.permute(first.word, machine_.constant(0),
                                 {4, first.bit / 8, 4, first.bit / 8 + 1});
    if (from == WS_E5M2)
      return high;
    const Word size = with(WS_AND, with(WS_SHR, high, 1), 0x3f803f80);
    if (from == WS_E4M3FNUZ) {
      const Word is_zero = machine_.apply(WS_SUB, machine_.constant(0x80008000), size);
      const Word is_nan = with(WS_AND, machine_.apply(WS_AND, is_zero, high), 0x80008000);
      const Word nan = machine_.apply(WS_SUB, is_nan, with(WS_SHR, is_nan, 6));
      return machine_.apply_packed(
          WS_MUL, type_, machine_.and_or(high, 0x80008000, machine_.apply(WS_OR, size, nan)),
          pair_of({128, 128}));
    }
    const Word with_nan = machine_.and_or(with(WS_ADD, size, 0x00800080), 0x40004000, size);
    return machine_.apply_packed(WS_MUL, type_, machine_.and_or(high, 0x80008000, with_nan),
                                 pair_of({256, 256}));
  }

  /// The low and the high bytes of the eight sizes of e2m1.
  std::array<Table<Word>, 2> plain_tables() {
    const auto bytes = [&](int first, int shift) {
      uint32_t word = 0;
      for (int i = 0; i < 4; ++i)
        word |= static_cast<uint32_t>(encode(type_, decode(WS_E2M1, first + i)) >> shift & 0xff)
                << 8 * i;
      return machine_.constant(word);
    };
    return {{{bytes(0, 0), bytes(4, 0)}, {bytes(0, 8), bytes(4, 8)}}};
  }

  /// The same, times a scale. That serves a whole block, and costs less than scaling each element.
  std::array<Table<Word>, 2> scaled_tables(const Word& scale) {
    const auto size = [&](int code) {
      const auto bits = static_cast<uint32_t>(encode(WS_F32, decode(WS_E2M1, code)));
      return code == 2 ? scale : machine_.apply_f32(WS_MUL, scale, machine_.constant(bits));
    };
    const auto two = [&](int code) {
      const Word first = size(code);
      return machine_.permute(first, size(code + 1), {2, 6, 3, 7});
    };
    const std::array twos{two(0), two(2), two(4), two(6)};
    const auto four = [&](size_t i, int byte) {
      return machine_.permute(twos[i], twos[i + 1], {byte, byte + 1, byte + 4, byte + 5});
    };
    return {{{four(0, 0), four(2, 0)}, {four(0, 2), four(2, 2)}}};
  }

  Word looked_up(const Field<Word>& first, const std::array<Table<Word>, 2>& tables) {
    const int half = first.bit / 16;
    const int byte = first.bit % 16 / 4;
    const Word spread = spread_nibbles(machine_, first.word, half);
    const Word sizes = machine_.look_up(tables[1], first.word, half, spread);
    Word high =
        machine_.and_or(machine_.apply(WS_SHL, spread, machine_.constant(4)), 0x80808080, sizes);
    const Word low = type_ == WS_F16 ? machine_.constant(0)
                                     : machine_.look_up(tables[0], first.word, half, spread);
    return machine_.permute(low, high, {byte, byte + 4, byte + 1, byte + 5});
  }

  Machine& machine_;
  ws_type type_;
};

} // namespace wavesmith
