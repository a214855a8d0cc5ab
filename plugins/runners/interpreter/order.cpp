#include "order.hpp"

#include <algorithm>

namespace wavesmith::interpreter {
namespace {

/// Picking among the ready steps puts a step that lacks an edge very early. So half of the orders
/// are drawn from the end, which puts it very late.
std::vector<size_t> draw_order(const std::vector<Step>& steps, std::mt19937_64& random) {
  const bool backwards = random() % 2 != 0;
  const auto before = backwards ? &Step::successors : &Step::predecessors;
  const auto after = backwards ? &Step::predecessors : &Step::successors;
  std::vector<size_t> waits_for(steps.size());
  std::vector<size_t> ready;
  for (size_t i = 0; i < steps.size(); ++i) {
    waits_for[i] = (steps[i].*before).size();
    if (waits_for[i] == 0)
      ready.push_back(i);
  }
  std::vector<size_t> order;
  while (!ready.empty()) {
    std::swap(ready[random() % ready.size()], ready.back());
    order.push_back(ready.back());
    ready.pop_back();
    for (const size_t next : steps[order.back()].*after)
      if (--waits_for[next] == 0)
        ready.push_back(next);
  }
  if (backwards)
    std::ranges::reverse(order);
  return order;
}

void append(const std::vector<Step>& steps, std::mt19937_64& random,
            std::vector<Instruction>& code) {
  if (steps.empty())
    return;
  for (const size_t number : draw_order(steps, random)) {
    const Step& step = steps[number];
    const size_t start = code.size();
    if (std::holds_alternative<Loop>(step.action)) {
      code.push_back({Instruction::enter_loop, &step});
      append(step.regions[WS_BODY], random, code);
      code.push_back({Instruction::repeat_loop, &step, start + 1});
      code[start].target = code.size();
    } else if (std::holds_alternative<Branch>(step.action)) {
      code.push_back({Instruction::branch, &step});
      append(step.regions[WS_BODY], random, code);
      const size_t skip = code.size();
      code.push_back({Instruction::jump, &step});
      code[start].target = code.size();
      append(step.regions[WS_ELSE], random, code);
      code[skip].target = code.size();
    } else if (std::holds_alternative<std::monostate>(step.action)) {
      append(step.regions[WS_BODY], random, code);
    } else {
      code.push_back({Instruction::run, &step});
    }
  }
}

} // namespace

std::vector<Instruction> lay_out(const std::vector<Step>& body, std::mt19937_64& random) {
  std::vector<Instruction> code;
  append(body, random, code);
  return code;
}

} // namespace wavesmith::interpreter
