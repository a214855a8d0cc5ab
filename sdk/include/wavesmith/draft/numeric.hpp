// How each element type holds a number in bits.
#pragma once

#include <wavesmith/types.hpp>

#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>

namespace wavesmith {
namespace detail {

/// A float narrower than f32. Codes are magnitudes: the sign bit stands above them.
struct SmallFloat {
  int exponent_bits;
  int fraction_bits;
  int bias;
  uint64_t largest;  ///< the code of the largest finite number
  uint64_t infinity; ///< 0 if there is none
  uint64_t nan;      ///< all the bits of the NaN that encode gives; 0 if there is none
  bool saturates;

  constexpr uint64_t sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  /// The "fnuz" formats spend the code of -0 on their only NaN.
  constexpr bool has_negative_zero() const { return nan != sign(); }
};

inline constexpr SmallFloat f16{5, 10, 15, 0x7bff, 0x7c00, 0x7e00, false};
inline constexpr SmallFloat bf16{8, 7, 127, 0x7f7f, 0x7f80, 0x7fc0, false};
inline constexpr SmallFloat e4m3{4, 3, 7, 0x7e, 0, 0x7f, true};
inline constexpr SmallFloat e5m2{5, 2, 15, 0x7b, 0x7c, 0x7e, true};
inline constexpr SmallFloat e4m3fnuz{4, 3, 8, 0x7f, 0, 0x80, true};
inline constexpr SmallFloat e5m2fnuz{5, 2, 16, 0x7f, 0, 0x80, true};
inline constexpr SmallFloat e2m1{2, 1, 1, 0x7, 0, 0, true};
inline constexpr SmallFloat e2m3{2, 3, 1, 0x1f, 0, 0, true};
inline constexpr SmallFloat e3m2{3, 2, 3, 0x1f, 0, 0, true};
inline constexpr SmallFloat tf32{8, 10, 127, 0x3fbff, 0x3fc00, 0x3fe00, false};
inline constexpr int tf32_padding = 13;

inline constexpr int f64_fraction_bits = 52;
inline constexpr int f64_bias = 1023;
inline constexpr uint64_t f64_sign = uint64_t{1} << 63;
inline constexpr uint64_t f64_infinity = uint64_t{0x7ff} << f64_fraction_bits;
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

constexpr double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + f64_bias) << f64_fraction_bits);
}

/// Drops the low `shift` bits, rounding to nearest even.
constexpr uint64_t round_off(uint64_t bits, int shift) {
  return (bits + (uint64_t{1} << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;
}

template <SmallFloat Format> constexpr uint64_t encode_small(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const uint64_t magnitude = bits & ~f64_sign;
  if (magnitude > f64_infinity)
    return Format.nan;
  uint64_t code = 0;
  if (magnitude < std::bit_cast<uint64_t>(power_of_two(1 - Format.bias))) {
    // A sum whose last place is worth one subnormal step makes the adder do the rounding.
    constexpr double big = power_of_two(f64_fraction_bits + 1 - Format.bias - Format.fraction_bits);
    code = std::bit_cast<uint64_t>(std::bit_cast<double>(magnitude) + big) -
           std::bit_cast<uint64_t>(big);
  } else {
    code = round_off(magnitude, f64_fraction_bits - Format.fraction_bits) -
           (static_cast<uint64_t>(f64_bias - Format.bias) << Format.fraction_bits);
  }
  if (code > Format.largest)
    code = Format.saturates ? Format.largest : Format.infinity;
  if (code == 0 && !Format.has_negative_zero())
    return 0;
  return code | (bits >> 63) * Format.sign();
}

template <SmallFloat Format> constexpr double decode_small(uint64_t bits) {
  const uint64_t code = bits & (Format.sign() - 1);
  const uint64_t sign = (bits & Format.sign()) != 0 ? f64_sign : 0;
  if (code > Format.largest)
    return code == Format.infinity ? std::bit_cast<double>(sign | f64_infinity) : nan;
  if (code >> Format.fraction_bits != 0)
    return std::bit_cast<double>(
        sign | ((code << (f64_fraction_bits - Format.fraction_bits)) +
                (static_cast<uint64_t>(f64_bias - Format.bias) << f64_fraction_bits)));
  if (code == 0 && sign != 0 && !Format.has_negative_zero())
    return nan;
  const double subnormal = static_cast<double>(static_cast<int32_t>(code)) *
                           power_of_two(1 - Format.bias - Format.fraction_bits);
  return std::bit_cast<double>(sign | std::bit_cast<uint64_t>(subnormal));
}

/// A bare exponent. It has no sign and no zero, so all below 2^-127 saturates to that.
constexpr uint64_t encode_e8m0(double value) {
  if ((std::bit_cast<uint64_t>(value) & ~f64_sign) > f64_infinity)
    return 0xff;
  if (value <= power_of_two(-127))
    return 0;
  if (value >= power_of_two(127))
    return 0xfe;
  return round_off(std::bit_cast<uint64_t>(value), f64_fraction_bits) - (f64_bias - 127);
}

template <ws_type Type> constexpr uint64_t encode_integer(double value) {
  constexpr uint64_t mask = ~uint64_t{0} >> (64 - bit_size(Type));
  if ((std::bit_cast<uint64_t>(value) & ~f64_sign) > f64_infinity)
    return 0;
  if (value <= static_cast<double>(least_integer(Type)))
    return least_integer(Type) & mask;
  if (value >= static_cast<double>(largest_integer(Type)))
    return largest_integer(Type);
  // From 2^52 on every double is whole; below it, adding 2^52 rounds to nearest even.
  const double big = value < 0 ? -0x1p52 : 0x1p52;
  return static_cast<int64_t>(value > -0x1p52 && value < 0x1p52 ? (value + big) - big : value) &
         mask;
}

} // namespace detail

/// Of any float but f64, f32 and e8m0.
constexpr detail::SmallFloat small_float(ws_type type) {
  switch (type) {
  case WS_F16: return detail::f16;
  case WS_BF16: return detail::bf16;
  case WS_E4M3: return detail::e4m3;
  case WS_E5M2: return detail::e5m2;
  case WS_E4M3FNUZ: return detail::e4m3fnuz;
  case WS_E5M2FNUZ: return detail::e5m2fnuz;
  case WS_E2M1: return detail::e2m1;
  case WS_E2M3: return detail::e2m3;
  case WS_E3M2: return detail::e3m2;
  default: return detail::tf32;
  }
}

/// The bits of a float that follow its leading 1.
constexpr int fraction_bits(ws_type type) {
  if (type == WS_F64 || type == WS_F32)
    return type == WS_F64 ? detail::f64_fraction_bits : 23;
  return type == WS_E8M0 ? 0 : small_float(type).fraction_bits;
}

/// Below this, the numbers of a float lie evenly apart.
constexpr double least_normal(ws_type type) {
  if (type == WS_F64 || type == WS_F32)
    return type == WS_F64 ? 0x1p-1022 : 0x1p-126;
  return detail::power_of_two(type == WS_E8M0 ? -127 : 1 - small_float(type).bias);
}

/// The least positive number.
constexpr double least_step(ws_type type) {
  return is_float(type) ? least_normal(type) * detail::power_of_two(-fraction_bits(type)) : 1;
}

constexpr bool has_negatives(ws_type type) {
  return is_float(type) ? type != WS_E8M0 : least_integer(type) < 0;
}

/// The bits of the nearest number of that type, ties to even, in the low bits of the result.
/// Integers and floats of 8 bits or fewer saturate. A type without NaN takes it as zero.
constexpr uint64_t encode(ws_type type, double value) {
  switch (type) {
  case WS_BOOL: return value != 0 ? 1 : 0;
  case WS_I64: return detail::encode_integer<WS_I64>(value);
  case WS_I32: return detail::encode_integer<WS_I32>(value);
  case WS_I8: return detail::encode_integer<WS_I8>(value);
  case WS_U8: return detail::encode_integer<WS_U8>(value);
  case WS_I4: return detail::encode_integer<WS_I4>(value);
  case WS_U4: return detail::encode_integer<WS_U4>(value);
  case WS_F32: return std::bit_cast<uint32_t>(static_cast<float>(value));
  case WS_F16: return detail::encode_small<detail::f16>(value);
  case WS_BF16: return detail::encode_small<detail::bf16>(value);
  case WS_E4M3: return detail::encode_small<detail::e4m3>(value);
  case WS_E5M2: return detail::encode_small<detail::e5m2>(value);
  case WS_E4M3FNUZ: return detail::encode_small<detail::e4m3fnuz>(value);
  case WS_E5M2FNUZ: return detail::encode_small<detail::e5m2fnuz>(value);
  case WS_E2M1: return detail::encode_small<detail::e2m1>(value);
  case WS_E2M3: return detail::encode_small<detail::e2m3>(value);
  case WS_E3M2: return detail::encode_small<detail::e3m2>(value);
  case WS_TF32: return detail::encode_small<detail::tf32>(value) << detail::tf32_padding;
  case WS_E8M0: return detail::encode_e8m0(value);
  default: return std::bit_cast<uint64_t>(value);
  }
}

/// The number in the low bits of `bits`; higher bits are ignored. Exact, but for a large i64.
constexpr double decode(ws_type type, uint64_t bits) {
  switch (type) {
  case WS_BOOL: return static_cast<double>(bits & 1);
  case WS_I64: return static_cast<double>(static_cast<int64_t>(bits));
  case WS_I32: return static_cast<int32_t>(bits);
  case WS_I8: return static_cast<int8_t>(bits);
  case WS_U8: return static_cast<uint8_t>(bits);
  case WS_I4: return static_cast<int>((bits & 15) ^ 8) - 8;
  case WS_U4: return static_cast<int>(bits & 15);
  case WS_TF32:
  case WS_F32: return std::bit_cast<float>(static_cast<uint32_t>(bits));
  case WS_F16: return detail::decode_small<detail::f16>(bits);
  case WS_BF16: return detail::decode_small<detail::bf16>(bits);
  case WS_E4M3: return detail::decode_small<detail::e4m3>(bits);
  case WS_E5M2: return detail::decode_small<detail::e5m2>(bits);
  case WS_E4M3FNUZ: return detail::decode_small<detail::e4m3fnuz>(bits);
  case WS_E5M2FNUZ: return detail::decode_small<detail::e5m2fnuz>(bits);
  case WS_E2M1: return detail::decode_small<detail::e2m1>(bits);
  case WS_E2M3: return detail::decode_small<detail::e2m3>(bits);
  case WS_E3M2: return detail::decode_small<detail::e3m2>(bits);
  case WS_E8M0:
    return (bits & 0xff) == 0xff ? detail::nan
                                 : detail::power_of_two(static_cast<int>(bits & 0xff) - 127);
  default: return std::bit_cast<double>(bits);
  }
}

/// What `value` becomes when it is stored as that type and loaded again.
constexpr double round_to(ws_type type, double value) {
  if (type == WS_F32)
    return static_cast<float>(value);
  return type == WS_F64 ? value : decode(type, encode(type, value));
}

constexpr double largest_finite(ws_type type) {
  constexpr double infinity = std::numeric_limits<double>::infinity();
  const uint64_t top = encode(type, infinity);
  const uint64_t last_place = type == WS_TF32 ? 1 << detail::tf32_padding : 1;
  return decode(type, decode(type, top) == infinity ? top - last_place : top);
}

/// Fewer than 8 bits, which may lie in two bytes.
inline uint64_t read_field(const unsigned char* bytes, uint64_t first, unsigned count) {
  const unsigned char* start = bytes + first / 8;
  const unsigned both = start[0] | (first % 8 + count > 8 ? start[1] << 8 : 0);
  return both >> first % 8 & ((1U << count) - 1);
}

inline void write_field(unsigned char* bytes, uint64_t first, unsigned count, uint64_t value) {
  uint64_t mask = uint64_t{(1U << count) - 1} << first % 8;
  value <<= first % 8;
  for (unsigned char* byte = bytes + first / 8; mask != 0; ++byte, mask >>= 8, value >>= 8)
    *byte = static_cast<unsigned char>((*byte & ~mask) | (value & mask));
}

/// The bits of element `index` of a little-endian array, which need not be aligned. Elements
/// narrower than a byte fill it from its low bits up.
inline uint64_t read_bits(ws_type type, const void* array, uint64_t index) {
  const auto* bytes = static_cast<const unsigned char*>(array);
  const auto load = [&]<class Word>(Word word) -> uint64_t {
    std::memcpy(&word, bytes + index * sizeof word, sizeof word);
    return word;
  };
  switch (const auto bits = static_cast<unsigned>(bit_size(type)); bits) {
  case 64: return load(uint64_t{});
  case 32: return load(uint32_t{});
  case 16: return load(uint16_t{});
  case 8: return bytes[index];
  default: return read_field(bytes, index * bits, bits);
  }
}

inline void write_bits(ws_type type, void* array, uint64_t index, uint64_t value) {
  auto* bytes = static_cast<unsigned char*>(array);
  const auto store = [&](auto word) {
    std::memcpy(bytes + index * sizeof word, &word, sizeof word);
  };
  switch (const auto bits = static_cast<unsigned>(bit_size(type)); bits) {
  case 64: store(value); break;
  case 32: store(static_cast<uint32_t>(value)); break;
  case 16: store(static_cast<uint16_t>(value)); break;
  case 8: store(static_cast<uint8_t>(value)); break;
  default: write_field(bytes, index * bits, bits, value);
  }
}

inline double read_element(ws_type type, const void* array, uint64_t index) {
  return decode(type, read_bits(type, array, index));
}

inline void write_element(ws_type type, void* array, uint64_t index, double value) {
  write_bits(type, array, index, encode(type, value));
}

} // namespace wavesmith
