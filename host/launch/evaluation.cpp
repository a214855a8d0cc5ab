#include "host/launch/evaluation.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::host {

size_t Evaluation::add_slot(Expr expr, ws_scalar first, bool varies) {
  literals_.push_back(first);
  varies_.push_back(varies);
  return slots_[expr] = literals_.size() - 1;
}

void Evaluation::declare(Coord parameter, bool varies) {
  parameters_[parameter.name()] = add_slot(parameter, {}, varies);
}

size_t Evaluation::add(Expr expr) {
  if (const auto known = slots_.find(expr); known != slots_.end())
    return known->second;
  if (expr.opcode() == WS_LITERAL)
    return add_slot(expr, expr.node().literal, false);
  const std::vector<Expr> operands = expr.operands();
  Step step{expr.opcode(), expr.type(), operands.at(0).type()};
  bool varies = false;
  for (size_t i = 0; i < operands.size(); ++i) {
    step.operands.at(i) = add(operands[i]);
    varies = varies || varies_[step.operands.at(i)];
  }
  step.result = add_slot(expr, {}, varies);
  (varies ? varying_steps_ : steady_steps_).push_back(step);
  return step.result;
}

void Evaluation::run(const std::vector<Step>& steps, Slots& values) {
  for (const auto& [opcode, type, operand_type, from, result] : steps)
    values[result] = apply_scalar(opcode, type, operand_type,
                                  {values[from[0]], values[from[1]], values[from[2]]});
}

Slots Evaluation::run(const Parameters& given) const {
  Slots values = literals_;
  for (const auto& [name, slot] : parameters_)
    if (const auto found = given.find(name); found != given.end())
      values[slot] = found->second;
  run(steady_steps_, values);
  run_again(values);
  return values;
}

Parameters Evaluation::parameters_in(const Slots& values) const {
  Parameters parameters;
  for (const auto& [name, slot] : parameters_)
    parameters[name] = values[slot];
  return parameters;
}

} // namespace wavesmith::host
