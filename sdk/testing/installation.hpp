// The installation, or build tree, whose lib/ holds the test support.
#pragma once

#include "core/pipeline/files.hpp"

namespace wavesmith::testing {

std::filesystem::path installation_root();
const core::Installation& installation();

} // namespace wavesmith::testing
