#include "extremes.hpp"

#include <optional>

namespace amdgpu {
namespace {

/// The form with three sources, if the instruction has only two that differ.
std::optional<Opcode> wider_form(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  if (opcode == v_min_f32 || opcode == v_max_f32)
    return opcode == v_min_f32 ? v_min3_f32 : v_max3_f32;
  const bool repeats = (opcode == v_minimum3_f32 || opcode == v_maximum3_f32) &&
                       instruction.operands[2] == instruction.operands[3];
  return repeats ? std::optional(opcode) : std::nullopt;
}

/// `running = extreme(running, term)`, as an instruction and a copy of its result.
struct Update {
  size_t copy;
  Opcode form;
  Operand running;
  Operand term;
};

std::optional<Update> update_at(const Block& block, size_t i) {
  const Instruction& first = block[i];
  const std::optional<Opcode> form = wider_form(first);
  if (!form || i + 1 == block.size() || block[i + 1].opcode != v_mov_b32 ||
      block[i + 1].operands[1] != first.operands[0])
    return std::nullopt;
  const Operand running = block[i + 1].operands[0];
  const Operand term = first.operands[first.operands[1] == running ? 2 : 1];
  return std::ranges::count(first.sources(), running) == 1 && term.file == File::vector &&
                 !term.overlaps(running)
             ? std::optional(Update{i + 1, *form, running, term})
             : std::nullopt;
}

void close_those_it_uses(const Instruction& instruction, std::vector<Update>& open) {
  instruction.for_each_read([&](Operand source) {
    std::erase_if(open, [&](const Update& one) { return source.overlaps(one.running); });
  });
  instruction.for_each_write([&](Operand result) {
    std::erase_if(open, [&](const Update& one) {
      return result.overlaps(one.running) || result.overlaps(one.term);
    });
  });
}

/// The first of two updates loses its copy, and the second takes both terms.
void fold(Block& block) {
  if (std::ranges::none_of(block,
                           [](const Instruction& one) { return wider_form(one).has_value(); }))
    return;
  std::vector<Update> open;
  std::vector<bool> is_dropped(block.size());
  for (size_t i = 0; i < block.size(); ++i) {
    const std::optional<Update> update = update_at(block, i);
    const auto earlier = std::ranges::find_if(open, [&](const Update& one) {
      return update && one.form == update->form && one.running == update->running;
    });
    const bool joins = update && earlier != open.end();
    if (joins) {
      block[i] = {update->form,
                  {block[i].operands[0], update->running, earlier->term, update->term}};
      is_dropped[earlier->copy] = true;
    }
    close_those_it_uses(block[i], open);
    if (update)
      close_those_it_uses(block[++i], open);
    if (update && !joins)
      open.push_back(*update);
  }
  std::erase_if(block, [&](const Instruction& one) { return is_dropped[&one - block.data()]; });
}

} // namespace

void fold_extremes(Program& program) { std::ranges::for_each(program.blocks, fold); }

} // namespace amdgpu
