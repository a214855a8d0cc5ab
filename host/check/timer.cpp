#include "host/check/timer.hpp"

#include "host/reference/pages.hpp"
#include "host/roofline/work.hpp"

namespace wavesmith::host {

Timer::Timer(Problem problem) : problem_(std::move(problem)) {
  double bytes = 0;
  for (const Layout& layout : problem_.tensors)
    if (layout.has_memory() && !layout.tensor.is_output)
      bytes += touched_bytes(layout);
  require_memory(bytes);
  for (size_t i = 0; i < problem_.tensors.size(); ++i)
    if (const Layout& layout = problem_.tensors[i];
        layout.has_memory() && !layout.tensor.is_output) {
      const TensorMemory& memory =
          memories_.try_emplace(i, layout, layout.tensor.align).first->second;
      write_contents(problem_, i, Numbers::Real, 1, memory.start());
    }
}

TrialResult Timer::time(const Program& program) const {
  if (!has_switch(program.runner, time_option))
    refuse("the runner {} measures no time", program.runner.name);
  const core::Step runner = switched(program.runner, time_option, true);
  TrialResult result = run_unchecked(problem_, program.with(runner), memories_);
  add_rates(problem_, result);
  return result;
}

void probe_device(const Problem& problem, const Program& program) {
  if (has_switch(program.runner, probe_option))
    run_unchecked(problem, program.with(switched(program.runner, probe_option, true)));
}

void add_rates(const Problem& problem, TrialResult& result) {
  for (auto& [key, value] : result.answer.exchange.report) {
    if (key != "measured")
      continue;
    const Value seconds = value.kind() == WS_VALUE_TABLE ? value["seconds"] : Value();
    if (!seconds || seconds.kind() != WS_VALUE_REAL || !(seconds.real() > 0))
      fail("the runner reported `measured` without a positive real number of `seconds`");
    const Work work = count_work(problem, result.scalars);
    Fields fields{{"seconds", seconds},
                  {"tflops", work.rated_operations / seconds.real() / 1e12},
                  {"gigabytes_per_second", work.bytes / seconds.real() / 1e9}};
    for (const auto& [name, item] : value.entries())
      if (std::ranges::count(fields, name, &Fields::value_type::first) == 0)
        fields.emplace_back(name, item);
    value = Graph(value.context()).value(fields);
  }
}

} // namespace wavesmith::host
