// What --dump-after prints.
#pragma once

#include "core/pipeline/pipeline.hpp"
#include "core/text/text.hpp"
#include "host/flags/flags.hpp"

namespace wavesmith::host {

class Dumps {
public:
  Dumps(const Flags& flags, Graph graph) : flags_(flags), graph_(graph) {}

  /// Refuses a --dump-after that names none of the steps.
  void check(const std::vector<core::Step>& steps) const;
  void before(const core::Step& step);
  void after(const core::Step& step, bool changed);

private:
  bool names(const core::Step& step) const;

  const Flags& flags_;
  Graph graph_;
  core::Labels labels_;
  std::string before_; ///< for --diff: the text that the running step started from
};

} // namespace wavesmith::host
