// How each opcode is written, and which types it takes.
#pragma once

#include <wavesmith/c/types.h>

#include <array>
#include <string_view>

namespace wavesmith::core {

enum class Takes { Anything, Numbers, Integers, Reals, Singles, Bits, Bools, Indices };

struct OpcodeInfo {
  std::string_view spelling;
  unsigned arity;
  Takes takes;
  int precedence = 0; ///< of a binary operator, as in C; 0 for the rest
};

/// Indexed by ws_opcode.
inline constexpr std::array<OpcodeInfo, WS_CALL + 1> opcode_table{{
    {"a literal", 0, Takes::Anything},
    {"a reference", 0, Takes::Anything},
    {"a conversion", 1, Takes::Anything},
    {"-", 1, Takes::Numbers},
    {"!", 1, Takes::Bools},
    {"abs", 1, Takes::Numbers},
    {"sqrt", 1, Takes::Reals},
    {"exp", 1, Takes::Reals},
    {"tanh", 1, Takes::Reals},
    {"erf", 1, Takes::Reals},
    {"bit_width", 1, Takes::Indices},
    {"+", 2, Takes::Numbers, 9},
    {"-", 2, Takes::Numbers, 9},
    {"*", 2, Takes::Numbers, 10},
    {"/", 2, Takes::Numbers, 10},
    {"%", 2, Takes::Integers, 10},
    {"ceil_div", 2, Takes::Integers},
    {"mul_high", 2, Takes::Indices},
    {"scale", 2, Takes::Numbers},
    {"min", 2, Takes::Numbers},
    {"max", 2, Takes::Numbers},
    {"<<", 2, Takes::Integers, 8},
    {">>", 2, Takes::Integers, 8},
    {"&", 2, Takes::Bits, 5},
    {"|", 2, Takes::Bits, 3},
    {"^", 2, Takes::Bits, 4},
    {"<", 2, Takes::Numbers, 7},
    {"<=", 2, Takes::Numbers, 7},
    {"==", 2, Takes::Numbers, 6},
    {"!=", 2, Takes::Numbers, 6},
    {"select", 3, Takes::Anything},
    {"within", 3, Takes::Indices},
    {"min_nan", 2, Takes::Reals},
    {"max_nan", 2, Takes::Reals},
    {"fma", 3, Takes::Reals},
    {"floor", 1, Takes::Reals},
    {"round", 1, Takes::Reals},
    {"log", 1, Takes::Reals},
    {"log2", 1, Takes::Reals},
    {"exp2", 1, Takes::Reals},
    {"sin", 1, Takes::Reals},
    {"cos", 1, Takes::Reals},
    {"pow", 2, Takes::Reals},
    {"rsqrt", 1, Takes::Reals},
    {"quick_rcp", 1, Takes::Singles},
    {"quick_rsqrt", 1, Takes::Singles},
    {"quick_exp2", 1, Takes::Singles},
    {"lookup", 3, Takes::Integers},
    {"in_range", 2, Takes::Indices},
    {"any", 1, Takes::Bools},
    {"uniform", 1, Takes::Indices},
    {"call", 3, Takes::Reals},
}};

// On bools, & and | are written && and ||, and bind as those do.
inline constexpr int logical_and_precedence = 2;
inline constexpr int logical_or_precedence = 1;

constexpr bool is_comparison(ws_opcode opcode) { return opcode >= WS_LT && opcode <= WS_NE; }

} // namespace wavesmith::core
