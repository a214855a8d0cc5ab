#include "host/check/timer.hpp"

#include "host/reference/pages.hpp"
#include "host/roofline/work.hpp"

namespace wavesmith::host {

namespace {

template <class Choose> Memories inputs_of(const Problem& problem, const Choose& choose) {
  const auto is_chosen = [&](const Layout& layout) {
    return layout.has_memory() && !layout.tensor.is_output && choose(layout);
  };
  double bytes = 0;
  for (const Layout& layout : problem.tensors)
    bytes += is_chosen(layout) ? touched_bytes(layout) : 0;
  require_memory(bytes);
  Memories memories;
  for (size_t i = 0; i < problem.tensors.size(); ++i)
    if (const Layout& layout = problem.tensors[i]; is_chosen(layout)) {
      const TensorMemory& memory =
          memories.try_emplace(i, layout, layout.tensor.align).first->second;
      write_contents(problem, i, Numbers::Real, 1, memory.start());
    }
  return memories;
}

/// Lengths, indices and masks are small, and most are whole numbers.
bool may_steer(const Layout& layout) {
  const double most_bytes =
      layout.tensor.type == WS_I32 || layout.tensor.type == WS_I64 ? 16 << 20 : 256 << 10;
  return layout.input || layout.fill || touched_bytes(layout) <= most_bytes;
}

} // namespace

TrialResult run_modelled(const Problem& problem, const Program& program) {
  return run_unchecked(problem, program, inputs_of(problem, may_steer));
}

Timer::Timer(Problem problem)
    : problem_(std::move(problem)),
      memories_(inputs_of(problem_, [](const Layout&) { return true; })) {}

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
