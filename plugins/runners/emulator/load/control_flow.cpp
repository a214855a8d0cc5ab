// Compilers also jump backwards to blocks that they have moved out of line, so a loop is an edge
// to an instruction that a depth-first search has not yet left.
#include "load/control_flow.hpp"

#include <algorithm>
#include <map>

namespace emulator {
namespace {

class Search {
public:
  explicit Search(const Program& program)
      : program_(program), nodes_(program.instructions().size()) {}

  void start_at(const Instruction* entry) {
    if (entry == nullptr || nodes_[entry->number].entered != 0)
      return;
    enter(*entry);
    while (!path_.empty()) {
      auto& [from, ways_tried] = path_.back();
      if (ways_tried == 2) {
        nodes_[from->number].left = ++clock_;
        path_.pop_back();
      } else if (const Instruction* to = successor(*from, ways_tried++)) {
        follow(*from, *to);
      }
    }
    while (!called_.empty()) {
      const Instruction* function = called_.back();
      called_.pop_back();
      start_at(function);
    }
  }

  ControlFlow finish() {
    ControlFlow flow;
    for (const Node& node : nodes_)
      flow.reachable.push_back(node.entered != 0);
    for (auto& [number, loop] : loops_)
      if (collect_body(loop))
        flow.inner_loops.push_back(std::move(loop));
    return flow;
  }

private:
  struct Node {
    u32 entered = 0;
    u32 left = 0;
    const StaticLoop* collected_by = nullptr;
    std::vector<const Instruction*> predecessors;
  };

  // Way 0 is straight on, and way 1 to the target.
  const Instruction* successor(const Instruction& from, u32 way) const {
    if (way == 1)
      return from.target && from.flow != Flow::call ? program_.at(*from.target) : nullptr;
    const bool stops = from.flow == Flow::jump || from.flow == Flow::end;
    return stops ? nullptr : program_.at(from.offset + from.bytes);
  }

  void enter(const Instruction& instruction) {
    nodes_[instruction.number].entered = ++clock_;
    path_.emplace_back(&instruction, 0);
    if (instruction.flow == Flow::call && instruction.target)
      called_.push_back(program_.at(*instruction.target));
  }

  void follow(const Instruction& from, const Instruction& to) {
    Node& node = nodes_[to.number];
    node.predecessors.push_back(&from);
    if (node.entered == 0)
      enter(to);
    else if (node.left == 0)
      loops_.try_emplace(to.number, &to).first->second.latches.push_back(&from);
  }

  // Walks back from the latches. Returns false as soon as it meets another loop.
  bool collect_body(StaticLoop& loop) {
    Node& header = nodes_[loop.header->number];
    header.collected_by = &loop;
    loop.body = {loop.header};
    for (std::vector pending = loop.latches; !pending.empty();) {
      const Instruction* instruction = pending.back();
      pending.pop_back();
      Node& node = nodes_[instruction->number];
      if (node.collected_by == &loop || node.entered < header.entered || node.left > header.left)
        continue;
      if (loops_.contains(instruction->number))
        return false;
      node.collected_by = &loop;
      loop.body.push_back(instruction);
      pending.insert(pending.end(), node.predecessors.begin(), node.predecessors.end());
    }
    std::ranges::sort(loop.body, {}, &Instruction::offset);
    return true;
  }

  const Program& program_;
  std::vector<Node> nodes_;
  std::vector<std::pair<const Instruction*, u32>> path_;
  std::vector<const Instruction*> called_;
  std::map<u32, StaticLoop> loops_; // by the header's number
  u32 clock_ = 0;
};

} // namespace

ControlFlow follow_code(const Program& program, std::span<const u64> entries) {
  Search search(program);
  for (const u64 entry : entries)
    search.start_at(program.at(entry));
  return search.finish();
}

} // namespace emulator
