// What changes from one try at a pipeline to the next, after a step has refused.
#pragma once

#include "core/pipeline/pipeline.hpp"

#include <wavesmith/graph.hpp>

namespace wavesmith::host {

// Attempts count from 0. From 1 on they take the pipeline's [retry] options, and from 2 on each
// adds one to the option `shrink` of every step that has it.

void apply_retry_options(core::Pipeline& pipeline, int attempt);
/// The steps must be planned.
void apply_shrinking(std::vector<core::Step>& steps, int attempt, Graph graph);

/// Empty if no attempt is left that could help. `graph` is as steps[failed] left it.
std::optional<int> next_attempt(int attempt, std::span<const core::Step> steps, size_t failed,
                                Graph graph);

/// Such as "shrink = 2".
std::string attempt_text(int attempt);

} // namespace wavesmith::host
