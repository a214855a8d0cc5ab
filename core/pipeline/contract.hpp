// The properties that plugins need of a graph, and give it.
#pragma once

#include "core/pipeline/loader.hpp"
#include "core/pipeline/pipeline.hpp"

#include <wavesmith/graph.hpp>

namespace wavesmith::core {

using Properties = std::vector<std::string>;

/// The names in one field of a contract, which may be null.
Properties split_properties(const char* field);
Properties properties_of(Graph graph);
Properties properties_after(const Plugin& plugin, Properties held);

/// Refuses planned steps that cannot run in this order on a graph that has `held`. The message
/// looks for a remedy in `whole`, the pipeline that they come from, and then on the search path.
void check_contracts(std::span<const Step> steps, Properties held, const Pipeline& whole,
                     Loader& loader);

} // namespace wavesmith::core
