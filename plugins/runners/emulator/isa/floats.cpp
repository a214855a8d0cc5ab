#include "isa/floats.hpp"

#include <algorithm>

namespace emulator {
namespace {

u32 encode_nan(const FloatFormat& format, u32 sign) {
  switch (format.specials) {
  case Specials::ieee: return sign | (format.largest() + 1) | 1U << (format.fraction_bits - 1);
  case Specials::unsigned_zero: return format.sign();
  default: return sign | (format.sign() - 1);
  }
}

u32 encode_infinity(const FloatFormat& format, u32 sign) {
  return format.specials == Specials::ieee ? sign | (format.largest() + 1)
                                           : encode_nan(format, sign);
}

double power_of_two(int exponent) { return std::bit_cast<double>(u64(exponent + 1023) << 52); }

} // namespace

float decode(const FloatFormat& format, u32 code) {
  const u32 magnitude = code & (format.sign() - 1);
  const bool negative = (code & format.sign()) != 0;
  const int exponent = int(magnitude >> format.fraction_bits);
  const u32 fraction = field(magnitude, 0, format.fraction_bits);
  const u32 significand = fraction | u32(exponent != 0) << format.fraction_bits;
  double value =
      significand * power_of_two(std::max(exponent, 1) - format.bias - int(format.fraction_bits));
  if (magnitude > format.largest())
    value = format.specials == Specials::ieee && fraction == 0 ? INFINITY : NAN;
  if (format.specials == Specials::unsigned_zero && negative && magnitude == 0)
    value = NAN;
  return float(negative ? -value : value);
}

u32 encode(const FloatFormat& format, double value, Rounding rounding) {
  const u32 sign = std::signbit(value) ? format.sign() : 0;
  if (std::isnan(value))
    return encode_nan(format, sign);
  if (std::isinf(value))
    return encode_infinity(format, sign);
  const int least = 1 - format.bias;
  const double size = std::min(std::abs(value), 0x1p129); // overflows every format
  const int exponent = std::max(int(std::bit_cast<u64>(size) >> 52) - 1023, least);
  const double steps = size * power_of_two(int(format.fraction_bits) - exponent);
  // Adding 2^52 leaves no room for a fraction, so the sum rounds to nearest even.
  const u32 whole = u32(rounding == Rounding::toward_zero ? steps : steps + 0x1p52 - 0x1p52);
  // The leading one lands in the exponent field, as does a carry from rounding.
  const u32 magnitude = (u32(exponent - least) << format.fraction_bits) + whole;
  if (magnitude > format.largest() && rounding == Rounding::nearest_even)
    return encode_infinity(format, sign);
  if (magnitude == 0 && format.specials == Specials::unsigned_zero)
    return 0;
  return sign | std::min(magnitude, format.largest());
}

} // namespace emulator
