// Passes that a pipeline may leave out, since defaults.toml names them for the properties they
// give.
#pragma once

#include "core/pipeline/contract.hpp"

#include <functional>

namespace wavesmith::core {

/// Where one of the prepared steps needs a property that none of them establishes, inserts its
/// provider, as early as the contracts allow. `held` is what the graph has before the first step.
/// `make` prepares a step for a provider's name. A need that stays unmet is check_contracts' to
/// refuse.
void add_providers(std::vector<Step>& steps, const Properties& held, const Pipeline& whole,
                   const std::function<Step(const Setting&)>& make);

} // namespace wavesmith::core
