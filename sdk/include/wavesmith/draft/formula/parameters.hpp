// What a caller passes besides the formula's own names, and what it promises of that.
#pragma once

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::formula {

/// The parameter that holds the address of a call's scratch memory.
inline constexpr const char* workspace_name = "workspace";
inline constexpr int64_t workspace_alignment = 16;

/// No tensor spans more elements. No machine maps that many, and products of it with a type's bits
/// cannot overflow.
inline constexpr int64_t max_span = int64_t{1} << 48;

/// The parameter that holds a tensor's stride along one of its indices.
inline std::string stride_name(const Tensor& tensor, size_t axis) {
  return fmt::format("stride({}, {})", tensor.name, tensor.axis_names[axis]);
}

} // namespace wavesmith::formula
