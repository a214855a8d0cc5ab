// Takes the choice of an element type out of a hot loop.
#pragma once

#include <wavesmith/draft/numeric.hpp>

#include <type_traits>

namespace wavesmith::host {

/// Calls `loop(type)`, with a type that is known at compile time if it is a common one.
template <class Loop> [[gnu::flatten]] void with_type(ws_type type, const Loop& loop) {
  switch (type) {
  case WS_F16: return loop(std::integral_constant<ws_type, WS_F16>());
  case WS_BF16: return loop(std::integral_constant<ws_type, WS_BF16>());
  case WS_F32: return loop(std::integral_constant<ws_type, WS_F32>());
  case WS_F64: return loop(std::integral_constant<ws_type, WS_F64>());
  case WS_I8: return loop(std::integral_constant<ws_type, WS_I8>());
  default: return loop(type);
  }
}

} // namespace wavesmith::host
