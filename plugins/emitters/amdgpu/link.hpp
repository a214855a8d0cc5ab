// Makes a loadable code object of the assembler's relocatable one. It is whole already, so
// its sections only need addresses, and its symbols the tables that a loader reads.
#pragma once

#include <string>

namespace amdgpu {

/// `source` names where the object came from, for messages.
std::string link_object(std::string_view object, std::string_view source);

} // namespace amdgpu
