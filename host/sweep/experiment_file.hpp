// Reads an experiment file.
#pragma once

#include "host/flags/flags.hpp"
#include "host/sweep/experiment.hpp"

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::host::sweep {

/// Flags override the file. validation.hpp checks the names of passes, options and scalars.
Experiment read_experiment(const Flags& flags);

/// Reads its `size_list`, if it has one. That takes the names of the kernel's indices.
void add_listed_sizes(Experiment& experiment, const formula::Signature& kernel);

/// Refuses a key that belongs at the top of the file. TOML gives it to any table above it.
void refuse_if_misplaced(const core::Setting& entry);

} // namespace wavesmith::host::sweep
