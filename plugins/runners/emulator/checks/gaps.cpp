#include "checks/gaps.hpp"

#include "machine/wave.hpp"

namespace emulator {
namespace {

bool is_ordered_comparison(std::string_view name) {
  return (take_prefix(name, "s_cmp_") || take_prefix(name, "v_cmp_")) &&
         (take_prefix(name, "lt_") || take_prefix(name, "le_") || take_prefix(name, "gt_") ||
          take_prefix(name, "ge_")) &&
         (name == "i32" || name == "u32");
}

Row values_of(const Wave& wave, const Operand& operand) {
  if (operand.is_vector())
    return wave.registers.row(operand.first);
  Row same;
  same.fill(u32(wave.registers.scalar(operand).value));
  return same;
}

} // namespace

void watch_gap(const Syntax& syntax, Instruction& instruction) {
  if (!is_ordered_comparison(syntax.mnemonic) || syntax.sdwa || syntax.dpp)
    return;
  instruction.execute = [compare = std::move(instruction.execute), left = syntax.operands.end()[-2],
                         right = syntax.operands.back()](Wave& wave) {
    const Row lefts = values_of(wave, left);
    const Row rights = values_of(wave, right);
    i64& gap = wave.group.counts.gaps[wave.current->number];
    for (const u32 lane : Lanes(wave.current->obeys_exec() ? wave.registers.exec() : 1))
      gap = nearer(gap, i32(rights[lane] - lefts[lane]));
    compare(wave);
  };
}

} // namespace emulator
