#include "machine.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

namespace wavesmith::interpreter {

Machine::Machine(Graph graph, const ws_run& run)
    : graph_(graph), random_(run.seed),
      max_work_(option_within(graph, "interpreter.max_work", 1, INT64_MAX)), work_left_(max_work_) {
  for (const ws_tensor& tensor : std::span(run.tensors, run.tensor_count))
    tensors_.emplace_back(run, tensor);
  std::vector<uint64_t> addresses;
  for (const ws_allocation& allocation : std::span(run.allocations, run.allocation_count))
    addresses.push_back(reinterpret_cast<uint64_t>(allocation.data));
  const ws_binding& binding = bind_addresses(graph, run, addresses);
  for (const ws_parameter& parameter : std::span(binding.parameters, binding.parameter_count))
    parameters_[parameter.name] = parameter.value;
}

ws_scalar Machine::parameter(Coord parameter) const {
  const auto found = parameters_.find(parameter.name());
  if (found == parameters_.end())
    refuse("the graph uses the parameter {}, to which the run gives no value", parameter.name());
  return convert_scalar(parameter.type(), parameter.type(), found->second);
}

void Machine::publish() const {
  Fields traffic;
  for (const Tensor& tensor : tensors_)
    traffic.emplace_back(tensor.name(), tensor.traffic());
  graph_.report("findings", findings_);
  graph_.report("traffic", traffic);
}

void Machine::require(Op op, double work) const {
  if (work > work_left_)
    refuse("the run takes more than the interpreter's max_work of {} elements, at {}; check its "
           "bounds, or use smaller sizes",
           max_work_, op.text());
}

} // namespace wavesmith::interpreter
