// Where each lane of an access goes. Lanes that would leave their tensor or slot are reported here,
// and take no further part.
#pragma once

#include "site.hpp"

namespace wavesmith::interpreter {

/// Each active lane's first element, as an index into an array at its pointer. The index is 0,
/// except where elements share a byte.
struct TensorStrip {
  Mask active = 0;
  Lanes<std::byte*> pointers;
  Lanes<uint8_t> first_bits;
  Tensor* workspace = nullptr; ///< if any lane goes there
};

TensorStrip locate_in_tensor(const Site& site, const Access& access, const TensorSide& side,
                             Mask lanes);
LdsStrip locate_in_lds(const Site& site, const Access& access, const LdsSide& side, Mask lanes);

} // namespace wavesmith::interpreter
