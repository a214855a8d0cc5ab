// What --dump-after prints.
#pragma once

#include "core/pipeline/pipeline.hpp"
#include "host/flags.hpp"

#include <wavesmith/graph.hpp>

namespace wavesmith::host {

class Dumps {
public:
  Dumps(const Flags& flags, Graph graph) : flags_(flags), graph_(graph) {}

  /// Refuses a --dump-after that names none of the steps.
  void check(const std::vector<core::Step>& steps) const;
  void before(const core::Step& step);
  void after(const core::Step& step, bool changed);

private:
  const Flags& flags_;
  Graph graph_;
};

} // namespace wavesmith::host
