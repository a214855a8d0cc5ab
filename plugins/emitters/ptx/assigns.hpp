// An Assign to a tile, element by element or in pairs.
#pragma once

#include "values.hpp"

namespace ptx {

void assign_tile(Code& code, Tiles& tiles, Values& values, wavesmith::Op assign);

} // namespace ptx
