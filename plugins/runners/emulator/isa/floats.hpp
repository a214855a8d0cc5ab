// Floating-point formats narrower than f32.
#pragma once

#include "common.hpp"

#include <cmath>
#include <limits>

namespace emulator {

enum class Specials {
  ieee,          // the top exponent holds infinity and NaN
  top_is_nan,    // only the largest magnitude is NaN
  unsigned_zero, // -0 is NaN
  none
};

struct FloatFormat {
  u32 exponent_bits;
  u32 fraction_bits;
  int bias;
  Specials specials;

  constexpr u32 bits() const { return 1 + exponent_bits + fraction_bits; }
  constexpr u32 sign() const { return 1U << (bits() - 1); }
  // The code of the largest finite value.
  constexpr u32 largest() const {
    if (specials == Specials::ieee)
      return sign() - 1 - (1U << fraction_bits);
    return sign() - (specials == Specials::top_is_nan ? 2 : 1);
  }
};

inline constexpr FloatFormat f16_format{5, 10, 15, Specials::ieee};
inline constexpr FloatFormat bf16_format{8, 7, 127, Specials::ieee};
inline constexpr FloatFormat e4m3_format{4, 3, 7, Specials::top_is_nan};
inline constexpr FloatFormat e5m2_format{5, 2, 15, Specials::ieee};
inline constexpr FloatFormat e4m3fnuz_format{4, 3, 8, Specials::unsigned_zero};
inline constexpr FloatFormat e5m2fnuz_format{5, 2, 16, Specials::unsigned_zero};
inline constexpr FloatFormat e2m3_format{2, 3, 1, Specials::none};
inline constexpr FloatFormat e3m2_format{3, 2, 3, Specials::none};
inline constexpr FloatFormat e2m1_format{2, 1, 1, Specials::none};

enum class Rounding { nearest_even, nearest_even_saturating, toward_zero };

float decode(const FloatFormat& format, u32 code);
u32 encode(const FloatFormat& format, double value, Rounding rounding = Rounding::nearest_even);

// The same as decode(f16_format, ...), but free of branches so that loops over it vectorise.
inline float decode_f16(u32 code) {
  const u32 magnitude = (code & 0x7fff) << 13;
  const u32 exponent = magnitude >> 23;
  const u32 tiny = -u32(exponent == 0);
  const u32 normal = magnitude + (112 << 23) + (-u32(exponent == 31) & 112 << 23);
  // A denormal is read with the least normal exponent, less the leading one that this adds.
  const float value =
      std::bit_cast<float>(normal + (tiny & 1 << 23)) - std::bit_cast<float>(tiny & 113 << 23);
  return std::bit_cast<float>(std::bit_cast<u32>(value) | (code & 0x8000) << 16);
}

inline float decode_bf16(u32 code) { return std::bit_cast<float>(code << 16); }

// The power of two that an e8m0 scale stands for.
inline double decode_scale(u32 code) {
  return code == 0xff ? std::numeric_limits<double>::quiet_NaN()
                      : std::bit_cast<double>(u64{code + 1023 - 127} << 52);
}

} // namespace emulator
