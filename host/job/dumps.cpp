#include "host/job/dumps.hpp"

#include "host/difference/difference.hpp"

#include <wavesmith/draft/formula/signature.hpp>

namespace wavesmith::host {

void Dumps::check(const std::vector<core::Step>& steps) const {
  for (const std::string& reference : flags_.dump_after)
    if (reference != "all" && !has_step(steps, reference))
      refuse("--dump-after {0}: no pass '{0}' will run{1}", reference,
             suggest(reference, formula::names_of(steps)));
}

bool Dumps::names(const core::Step& step) const {
  return std::ranges::any_of(flags_.dump_after,
                             [&](const std::string& name) { return step.matches(name); });
}

void Dumps::before(const core::Step& step) {
  if (flags_.diff && (names(step) || formula::has(flags_.dump_after, "all")))
    before_ = core::print_graph(graph_, labels_);
}

void Dumps::after(const core::Step& step, bool changed) {
  if (!names(step) && !formula::has(flags_.dump_after, "all"))
    return;
  std::string text;
  if (!flags_.diff && (changed || names(step)))
    text = core::print_graph(graph_);
  else if (changed)
    text = graph_difference(before_, core::print_graph(graph_, labels_), step.label);
  fmt::print(stderr, "{}\n",
             text.empty() ? fmt::format("# unchanged after {}\n", step.label) : text);
}

} // namespace wavesmith::host
