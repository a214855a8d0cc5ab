// Where a processor can issue two simple vector operations as one instruction, a later operation
// moves up to join an earlier one.
#include <wavesmith/draft/amdgpu/kernel_code.hpp>
#include <wavesmith/plugin.hpp>

namespace amdgpu {
namespace {

/// How many instructions a partner may pass.
constexpr size_t reach = 12;

bool can_be_first(Opcode opcode) {
  constexpr std::array all{v_fmac_f32, v_mul_f32, v_add_f32, v_sub_f32,
                           v_mov_b32,  v_min_f32, v_max_f32};
  return std::ranges::count(all, opcode) != 0;
}

bool can_pair(const Instruction& one) {
  const Opcode opcode = one.opcode;
  return (can_be_first(opcode) || opcode == v_add_u32 || opcode == v_lshlrev_b32) &&
         one.size == (opcode == v_mov_b32 ? 2 : 3) && is_short(opcode, one.sources()) &&
         one.notes == 0;
}

/// Each source reaches both operations through one port, which reads each of four banks once.
bool share_ports(const Instruction& a, const Instruction& b) {
  for (size_t i = 1; i < std::min(a.size, b.size); ++i) {
    const auto [x, y] = std::pair(a.operands[i], b.operands[i]);
    const bool are_two_constants = x.is_constant() && y.is_constant() && x != y;
    if (are_two_constants ||
        (x.file == File::vector && y.file == File::vector && x.value % 4 == y.value % 4))
      return false;
  }
  return a.operands[0].value % 2 != b.operands[0].value % 2;
}

/// The order of a minimum's sources decides between two NaNs.
std::optional<Instruction> commuted(Instruction one) {
  if (!one.has(commutes) || one.opcode == v_min_f32 || one.operands[1].file != File::vector)
    return std::nullopt;
  std::swap(one.operands[1], one.operands[2]);
  return one;
}

std::optional<Instruction> joined(Instruction x, Instruction y) {
  if (!can_be_first(x.opcode))
    std::swap(x, y);
  if (!share_ports(x, y))
    y = commuted(y).value_or(y);
  if (!can_be_first(x.opcode) || !share_ports(x, y))
    return std::nullopt;
  const auto stem = [](const Instruction& one) { return info_of(one.opcode).name.substr(2); };
  Instruction both(opcode_named(fmt::format("v_dual_{}_x_{}", stem(x), stem(y)), 2),
                   {x.operands[0], y.operands[0]});
  for (const Instruction* half : {&x, &y})
    for (const Operand source : half->sources())
      both.operands[both.size++] = source;
  return both;
}

/// Whether `later` must stay behind `earlier`.
bool depends(const Instruction& later, const Instruction& earlier) {
  bool found = false;
  earlier.for_each_read([&](Operand source) { found |= source.overlaps(later.operands[0]); });
  for (const Operand result : earlier.results()) {
    found |= result.overlaps(later.operands[0]);
    later.for_each_read([&](Operand source) { found |= source.overlaps(result); });
  }
  return found;
}

/// Nothing passes a wait, or a change of the active lanes.
bool is_fence(const Instruction& one) {
  return one.format() == Format::control || one.has(unlisted) ||
         std::ranges::any_of(one.results(), [](Operand result) { return result.overlaps(exec); });
}

Block with_pairs(const Block& block) {
  Block result;
  result.reserve(block.size());
  std::vector<bool> has_moved(block.size());
  for (size_t i = 0; i < block.size(); ++i) {
    if (has_moved[i])
      continue;
    result.push_back(block[i]);
    const size_t end = can_pair(block[i]) ? std::min(block.size(), i + 1 + reach) : i;
    for (size_t j = i + 1; j < end && !is_fence(block[j]); ++j) {
      const auto holds_back = [&](const Instruction& one) { return depends(block[j], one); };
      if (has_moved[j] || !can_pair(block[j]) ||
          std::ranges::any_of(std::span(block).subspan(i, j - i), holds_back))
        continue;
      if (const std::optional<Instruction> both = joined(block[i], block[j])) {
        result.back() = *both;
        has_moved[j] = true;
        break;
      }
    }
  }
  return result;
}

void apply(wavesmith::Graph graph) {
  if (!processor_of(graph).family.has_dual_issue)
    return;
  graph.remark("pairs of operations that issue as one: {}", -edit_blocks(graph, with_pairs));
}

} // namespace
} // namespace amdgpu

WAVESMITH_PLUGIN(.name = "PairInstructions", .version = "1.0",
                 .summary = "Joins two vector operations where they can issue as one",
                 .role = WS_MACHINE_PASS, .needs = "allocated waits_inserted",
                 .apply = wavesmith::entry<amdgpu::apply>)
