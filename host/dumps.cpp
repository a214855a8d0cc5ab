#include "host/dumps.hpp"

#include "core/text/text.hpp"

#include <wavesmith/formula/signature.hpp>

namespace wavesmith::host {

void Dumps::check(const std::vector<core::Step>& steps) const {
  for (const std::string& reference : flags_.dump_after) {
    const auto is_named = [&](const core::Step& step) { return step.matches(reference); };
    if (reference != "all" && std::ranges::none_of(steps, is_named))
      refuse("--dump-after {0}: no pass '{0}' will run{1}", reference,
             suggest(reference, formula::names_of(steps)));
  }
}

void Dumps::before(const core::Step& /*step*/) {}

void Dumps::after(const core::Step& step, bool changed) {
  const std::vector<std::string>& wanted = flags_.dump_after;
  if (std::ranges::any_of(wanted, [&](const std::string& name) { return step.matches(name); }) ||
      (changed && formula::has(wanted, "all")))
    fmt::print(stderr, "{}\n", core::print_graph(graph_));
  else if (formula::has(wanted, "all"))
    fmt::print(stderr, "# unchanged after {}\n\n", step.label);
}

} // namespace wavesmith::host
