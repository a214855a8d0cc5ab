// Bit operations that the scalar and the vector unit share. Searches give -1 for "none".
#pragma once

#include "common.hpp"

namespace emulator {

constexpr u32 first_one_from_top(u64 value, u32 bits) {
  return value == 0 ? ~0U : bits - std::bit_width(value);
}

constexpr u32 first_one_from_bottom(u64 value) {
  return value == 0 ? ~0U : std::countr_zero(value);
}

constexpr u32 first_unlike_sign(u64 value, u32 bits) {
  return first_one_from_top((bit(value, bits - 1) ? ~value : value) & low_bits(bits), bits);
}

constexpr i64 signed_field(i64 value, u32 first, u32 count) {
  return count == 0 ? 0 : sign_extend(value >> first, count < 64 ? count : 64);
}

} // namespace emulator
