// Takes a copy of a graph on to a compiled kernel, while the graph itself stays where it is.
#pragma once

#include "core/pipeline/plan.hpp"
#include "host/launch/compiled_kernel.hpp"

namespace wavesmith::host {

struct Finished {
  std::unique_ptr<core::Session> session;
  core::Answer emitted;
  CompiledKernel kernel;
};

struct Lookahead {
  /// With no other passes than the target's emitter needs.
  Finished finish(const core::Session& session) const;
  /// For the first of `steps`, which is running. The others follow it, and then what the pipeline
  /// has left. ws_api::estimate describes the result.
  Fields estimate(const core::Session& session, std::span<const core::Step> steps,
                  Value sizes) const;

  core::Loader& loader;
  const core::Pipeline& pipeline;
  std::vector<std::string> skips;
};

} // namespace wavesmith::host
