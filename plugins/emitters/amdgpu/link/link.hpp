// Step 6: makes a loadable code object of a relocatable one, with LLD in this process.
#pragma once

#include <string>

namespace amdgpu {

/// `source` names where the object came from, for messages.
std::string link_object(std::string_view object, std::string_view source);

} // namespace amdgpu
