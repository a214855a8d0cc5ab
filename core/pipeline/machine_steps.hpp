// Where a pipeline's machine passes stand, and whether they run.
#pragma once

#include "core/pipeline/loader.hpp"
#include "core/pipeline/pipeline.hpp"

namespace wavesmith::core {

/// Moves the graph passes that stand among or after the machine passes ahead of them, as one that
/// is put just before the emitter must be.
void put_graph_passes_first(Pipeline& pipeline, Loader& loader, std::string_view emitter);

/// Shipped ones are known without being loaded.
bool is_machine_pass(const Step& step, const Pipeline& pipeline, Loader& loader);

/// Whether a prepared emitter needs something that a machine pass gives.
bool needs_machine_code(const Step& emitter, const std::vector<Step>& steps,
                        const Pipeline& pipeline, Loader& loader);

} // namespace wavesmith::core
