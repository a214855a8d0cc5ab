#include "host/check/timer.hpp"

#include "host/reference/reference.hpp"

namespace wavesmith::host {
namespace {

using formula::Node;

double extent_of(const Problem& problem, const std::vector<std::string>& indices) {
  double count = 1;
  for (const std::string& index : indices)
    count *= static_cast<double>(problem.sizes[position_of(problem.signature.sizes, index)]);
  return count;
}

/// A sum that the zero rule spares is none.
double sum_operations(const Problem& problem, const std::vector<double>& scalars, const Node& sum) {
  bool is_read = false;
  formula::walk(sum, [&](const Node& node) {
    is_read = is_read || (node.kind == formula::Kind::Access &&
                          formula_reads(problem.signature, scalars, node.name));
  });
  const double each = sum.operands[0].operands.empty() ? 1 : 2;
  return is_read ? each * extent_of(problem, free_indices(sum)) * extent_of(problem, sum.summed)
                 : 0;
}

/// Each element that the formula reads or writes, once. Rows that a stride of 0 repeats are one.
double bytes_moved(const Problem& problem, const std::vector<double>& scalars) {
  double total = 0;
  for (const Layout& layout : problem.tensors) {
    const formula::Tensor& tensor = layout.tensor;
    double bytes = layout.has_memory() ? bit_size(tensor.type) / 8.0 : 0;
    for (size_t axis = 0; axis < layout.sizes.size(); ++axis)
      bytes *= layout.strides[axis] == 0 ? 1 : static_cast<double>(layout.sizes[axis]);
    if (tensor.is_output || formula_reads(problem.signature, scalars, tensor.name))
      total += bytes;
  }
  return total;
}

} // namespace

double count_operations(const Problem& problem, const std::vector<double>& scalars) {
  std::optional<double> in_sums;
  double others = 0;
  for (const formula::Statement& statement : problem.signature.statements)
    formula::walk(statement.value, [&](const Node& node) {
      if (node.kind == formula::Kind::Sum)
        in_sums = in_sums.value_or(0) + sum_operations(problem, scalars, node);
      else if (!node.operands.empty())
        others += extent_of(problem, free_indices(statement.target));
    });
  return in_sums.value_or(others);
}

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
          memories_.try_emplace(i, layout, problem_.signature.align).first->second;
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
    Fields fields{
        {"seconds", seconds},
        {"tflops", count_operations(problem, result.scalars) / seconds.real() / 1e12},
        {"gigabytes_per_second", bytes_moved(problem, result.scalars) / seconds.real() / 1e9}};
    for (const auto& [name, item] : value.entries())
      if (std::ranges::count(fields, name, &Fields::value_type::first) == 0)
        fields.emplace_back(name, item);
    value = Graph(value.context()).value(fields);
  }
}

} // namespace wavesmith::host
