// Planned steps, written down again.
#pragma once

#include "core/pipeline/session.hpp"

namespace wavesmith::host {

/// A pipeline file that extends nothing and gives every option.
std::string pipeline_text(Graph graph, const std::vector<core::Step>& steps,
                          const std::vector<core::Setting>& plugin_folders);

/// The same for a pipeline as its files give it, with only the options that they set. Without its
/// passes, it is for a file that extends another.
std::string unplanned_pipeline_text(Graph graph, const core::Pipeline& pipeline, bool with_passes);

/// The [built_with] table of a compiled kernel. It holds no path, so that the same input gives the
/// same bytes wherever wavesmith is installed.
std::string provenance_text(Graph graph, const std::vector<core::Step>& steps,
                            const core::Pipeline& pipeline);

} // namespace wavesmith::host
