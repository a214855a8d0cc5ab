// The functions that plugins add to formulas.
#pragma once

#include "core/pipeline/loader.hpp"

namespace wavesmith::core {

struct FoundFunction {
  std::string plugin;
  const ws_function* function;
};

/// Refuses a function that is incomplete, or whose name is taken.
void check_functions(const Plugin& plugin);

/// Looks in those of `plugins` that are foreign, and refuses a name that two of them have.
std::optional<FoundFunction> find_function(Loader& loader, const std::vector<std::string>& plugins,
                                           const std::string& name);

} // namespace wavesmith::core
