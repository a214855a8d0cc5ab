// The C statements that hold a launcher's arguments to what the kernel was promised.
#pragma once

#include "function.hpp"

#include <wavesmith/draft/formula/parameters.hpp>
#include <wavesmith/graph.hpp>

namespace launcher {

/// Where FieldNames has the size of the caller's workspace. No parameter can have this name.
inline constexpr const char* workspace_size_key = "size of workspace";

/// A size is fixed, or else the first of its names' fields that is not 0.
void define_sizes(Function& function, const wavesmith::formula::Formula& formula,
                  const FieldNames& fields);

/// The sizes must be defined.
void check_promises(Function& function, wavesmith::Graph graph,
                    const wavesmith::formula::Signature& signature, const FieldNames& fields);

} // namespace launcher
