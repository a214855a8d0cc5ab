// Conversions between f32 and the floats that a processor has no instruction for.
//
// A `Machine` works on 32-bit values of its type `Word`:
//
//   Word constant(uint32_t);
//   Word apply(ws_opcode, Word, Word);     // + - & | ^ << >> and min, all unsigned
//   Word apply_f32(ws_opcode, Word, Word); // + and *, which keep subnormal numbers
//   Word if_less(Word a, Word b, Word yes, Word no); // unsigned
#pragma once

#include <wavesmith/draft/numeric.hpp>

#include <cmath>

namespace wavesmith {

template <class Machine> class SoftFormats {
public:
  using Word = typename Machine::Word;

  explicit SoftFormats(Machine& machine) : machine_(machine) {}

  /// From the code at `bit` of a word, for a type of 8 bits or fewer.
  Word to_f32(ws_type type, const Word& word, int bit) {
    const Word at_top = apply(WS_SHL, word, 32 - bit_size(type) - bit);
    if (type == WS_E8M0)
      return from_e8m0(at_top);
    const detail::SmallFloat format = small_float(type);
    const int unused = 23 - format.fraction_bits;
    // With its exponent at the low end of an f32's, its subnormal is one of the f32's too.
    const Word tiny = apply(WS_AND, apply(WS_SHR, at_top, 8 - format.exponent_bits),
                            (format.sign() - 1) << unused);
    Word size = machine_.apply_f32(WS_MUL, tiny, real(std::ldexp(1, 127 - format.bias)));
    if (format.infinity != 0)
      size = if_above(tiny, format.largest << unused, apply(WS_OR, tiny, infinity), size);
    else if (format.largest + 1 < format.sign())
      size = if_above(tiny, format.largest << unused, constant(nan), size);
    const Word value = machine_.apply(WS_OR, size, apply(WS_AND, at_top, sign));
    return format.has_negative_zero()
               ? value
               : if_above(apply(WS_XOR, value, sign), 0, value, constant(nan));
  }

  /// The code, in the low bits. It is a whole word for tf32.
  Word round(ws_type type, const Word& x) {
    const Word size = apply(WS_AND, x, ~sign);
    const Word code =
        type == WS_TF32 ? apply(WS_SHL, rounded_off(x, detail::tf32_padding), detail::tf32_padding)
        : type == WS_E8M0 ? to_e8m0(x)
                          : to_small(type, x, size);
    return if_above(size, infinity, constant(encode(type, NAN)), code);
  }

private:
  static constexpr uint32_t sign = 0x80000000;
  static constexpr uint32_t infinity = 0x7f800000;
  static constexpr uint32_t nan = 0x7fc00000;

  static uint32_t bits_of(double number) { return static_cast<uint32_t>(encode(WS_F32, number)); }
  Word constant(uint64_t bits) { return machine_.constant(static_cast<uint32_t>(bits)); }
  Word real(double number) { return constant(bits_of(number)); }
  Word apply(ws_opcode opcode, const Word& a, uint64_t b) {
    return b == 0 ? a : machine_.apply(opcode, a, constant(b));
  }
  Word if_above(const Word& a, uint64_t bound, const Word& yes, const Word& no) {
    return machine_.if_less(constant(bound), a, yes, no);
  }
  Word at_least(const Word& a, uint32_t bound) { return if_above(a, bound, a, constant(bound)); }

  /// Code 0 is a subnormal f32. Code 255 is infinite at first, and its product with 0 is NaN.
  Word from_e8m0(const Word& at_top) {
    const Word power =
        at_least(apply(WS_AND, apply(WS_SHR, at_top, 1), infinity), bits_of(0x1p-127));
    return machine_.apply_f32(WS_ADD, machine_.apply_f32(WS_MUL, power, real(0)), power);
  }

  /// Without its low bits, a tie going to the even number.
  Word rounded_off(const Word& x, int bits) {
    const Word odd = apply(WS_AND, apply(WS_SHR, x, bits), 1);
    return apply(WS_SHR, machine_.apply(WS_ADD, apply(WS_ADD, x, (1U << (bits - 1)) - 1), odd),
                 bits);
  }

  /// Below 2^-126 an f32 is subnormal, and the tie lies at 3/4 of that.
  Word to_e8m0(const Word& x) {
    const Word positive = if_above(x, ~sign, constant(0), x);
    const Word code = rounded_off(apply(WS_MIN, positive, bits_of(0x1p127)), 23);
    return if_above(positive, bits_of(0x1.8p-127), code, constant(0));
  }

  /// An addend whose last place is one step of the format makes the adder do the rounding.
  Word to_small(ws_type type, const Word& x, const Word& size) {
    const detail::SmallFloat format = small_float(type);
    const uint32_t unused = 23 - format.fraction_bits;
    const uint32_t least = bits_of(least_normal(type));
    const Word bounded = apply(WS_MIN, size, bits_of(largest_finite(type)));
    const Word exponent = at_least(apply(WS_AND, bounded, infinity), least);
    const Word addend = apply(WS_ADD, exponent, unused << 23);
    const Word steps = machine_.apply(WS_SUB, machine_.apply_f32(WS_ADD, bounded, addend), addend);
    const Word code =
        machine_.apply(WS_ADD, steps, apply(WS_SHR, apply(WS_SUB, exponent, least), unused));
    const Word with_sign = machine_.apply(
        WS_OR, code, apply(WS_AND, apply(WS_SHR, x, 32 - bit_size(type)), format.sign()));
    return format.has_negative_zero() ? with_sign : if_above(code, 0, with_sign, code);
  }

  Machine& machine_;
};

} // namespace wavesmith
