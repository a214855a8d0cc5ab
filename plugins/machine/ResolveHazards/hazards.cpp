// Each rule gives the wait states that must lie between two instructions. Every instruction is one
// wait state, and `s_nop n` is n + 1. What selection never emits, such as EXEC written by the VALU,
// has no rule of its own, and keeps the greatest distance that any such rule asks for.
#include "hazards.hpp"

namespace amdgpu {
namespace {

constexpr int valu_to_matrix = 2;
constexpr int write_to_dpp = 2;
constexpr int scalar_result_to_vmem = 5;
constexpr int vcc_to_div_fmas = 4;
constexpr int m0_to_direct_load = 1;
constexpr int f64_matrix_to_fma = 2; // whatever their registers
constexpr int beyond_passes_into_f64 = 1;
// How far the rules reach: those that start at a matrix instruction, and the others.
constexpr int matrix_reach = 20;
constexpr int other_reach = 5;

bool reads(const Instruction& instruction, Operand registers) {
  bool found = false;
  instruction.for_each_read([&](Operand source) { found = found || source.overlaps(registers); });
  return found;
}

bool writes(const Instruction& instruction, Operand registers) {
  return std::ranges::any_of(instruction.results(),
                             [&](Operand result) { return result.overlaps(registers); });
}

/// LLVM takes the same bit of a packed instruction's first source to mean this, too.
bool writes_late(const Instruction& instruction) {
  return instruction.has(writes_half) || ((instruction.has(packed) || instruction.has(unlisted)) &&
                                          (instruction.operands[1].modifiers & op_sel_high) != 0);
}

bool is_delicate(const Instruction& instruction) {
  return instruction.has(delicate) || (instruction.is_valu() && writes(instruction, exec)) ||
         (instruction.is_valu() && writes(instruction, m0));
}

int between_matrices(const Instruction& first, const Instruction& second) {
  const Operand result = first.operands[0];
  const MatrixForm& form = *first.matrix;
  constexpr int accumulator = 3; // the other sources are the factors and their scales
  for (int i = 1; i < second.size; ++i)
    if (i != accumulator && result.overlaps(second.operands[i]))
      return form.passes + form.beyond_passes.reads;
  const Operand sum = second.operands[accumulator];
  if (!result.overlaps(sum) || (result == sum && first.matrix == second.matrix))
    return 0;
  const int beyond = form.beyond_passes.accumulates;
  return form.passes + (second.matrix->is_f64 ? std::max(beyond, beyond_passes_into_f64) : beyond);
}

int after_matrix(const Instruction& first, const Instruction& second) {
  if (second.format() == Format::matrix)
    return between_matrices(first, second);
  const Operand result = first.operands[0];
  const int passes = first.matrix->passes;
  const MatrixHazards& beyond = first.matrix->beyond_passes;
  int states = first.matrix->is_f64 && second.opcode == v_fma_f64 ? f64_matrix_to_fma : 0;
  if (writes(second, result))
    states = passes + beyond.overwrites;
  if (reads(second, result))
    states = std::max(states, passes + (second.is_valu() ? beyond.reads : beyond.stores));
  return states;
}

/// LLVM counts the result of a DPP instruction as read, since masked lanes would keep theirs.
int before_dpp(const Instruction& first, const Instruction& second) {
  const auto is_used = [&](Operand result) {
    return reads(second, result) || writes(second, result);
  };
  return second.has(dpp) && std::ranges::any_of(first.results(), is_used) ? write_to_dpp : 0;
}

int wait_states_in(const Instruction& instruction) {
  return instruction.opcode == s_nop ? instruction.operands[0].value + 1 : 1;
}

void pad(Block& block, int states) {
  constexpr int longest_nop = 16;
  for (; states > 0; states -= longest_nop)
    block.push_back({s_nop, {constant(std::min(states, longest_nop) - 1)}});
}

/// After a page fault a whole run of memory instructions is replayed, so none in it may overwrite
/// what one reads, and no store may follow a load.
bool breaks_replay(std::span<const Instruction> before, const Instruction& next) {
  if (next.format() != Format::vmem && next.format() != Format::smem)
    return false;
  for (auto earlier = before.rbegin();
       earlier != before.rend() && earlier->format() == next.format(); ++earlier) {
    for (const Operand loaded : earlier->results())
      if (next.results().empty() || reads(next, loaded))
        return true;
    for (const Operand loaded : next.results())
      if (reads(*earlier, loaded))
        return true;
  }
  return false;
}

class Resolver {
public:
  Resolver(Program& program, const Hazards& hazards)
      : program_(program), hazards_(hazards), predecessors_(program.blocks.size()),
        has_delicate_(program.has_any(is_delicate)), reach_(program.blocks.size(), other_reach) {
    for (size_t block = 0; block < program.blocks.size(); ++block)
      program.for_each_successor(block, [&](size_t next) { predecessors_[next].push_back(block); });
    const auto is_matrix = [](const Instruction& one) { return one.format() == Format::matrix; };
    for (size_t block = 0; block < program.blocks.size(); ++block)
      if (std::ranges::any_of(program.blocks[block], is_matrix))
        reach_[block] = matrix_reach;
  }

  void resolve(size_t block) {
    if (!predecessors_[block].empty() && predecessors_[block].back() >= block)
      pad_before_loop(block);
    Block padded;
    padded.reserve(program_.blocks[block].size());
    for (const Instruction& instruction : program_.blocks[block]) {
      pad(padded, shortfall(instruction, block, padded, {}));
      padded.push_back(instruction);
    }
    program_.blocks[block] = std::move(padded);
  }

private:
  /// What lies between two instructions.
  struct Gap {
    int states = 0;
    bool has_f64_matrix = false;
  };

  /// What only the first iteration needs is paid once, in the block that falls into the loop.
  void pad_before_loop(size_t header) {
    Block& before = program_.blocks[header - 1];
    const Block& body = program_.blocks[header];
    for (int i = 0; i < std::min<int>(matrix_reach, static_cast<int>(body.size())); ++i)
      pad(before, shortfall(body[i], header - 1, before, {i}));
  }

  /// The wait states that `next` lacks on the worst path, if `before` starts `block`.
  int shortfall(const Instruction& next, size_t block, std::span<const Instruction> before,
                Gap gap) const {
    if (!has_delicate_ && (next.format() == Format::salu || next.format() == Format::control))
      return 0;
    int worst = gap.states == 0 && breaks_replay(before, next) ? 1 : 0;
    // Far enough into a block without matrix instructions, only its own last few can matter.
    const int reach = std::ssize(before) >= matrix_reach ? reach_[block] : matrix_reach;
    for (size_t i = before.size(); i-- > 0 && gap.states < reach;) {
      const Instruction& earlier = before[i];
      if (has_delicate_ && earlier.opcode != s_nop && next.opcode != s_nop &&
          (is_delicate(earlier) || is_delicate(next)))
        worst = std::max(worst, other_reach - gap.states);
      if (earlier.format() == Format::matrix) {
        worst = std::max(worst, after_matrix(earlier, next) - gap.states);
        gap.has_f64_matrix = gap.has_f64_matrix || earlier.matrix->is_f64;
      } else if (gap.states < other_reach) {
        worst =
            std::max(worst, std::max(after_other(earlier, next, gap), before_dpp(earlier, next)) -
                                gap.states);
      }
      gap.states += wait_states_in(earlier);
    }
    if (gap.states < reach)
      for (const size_t previous : predecessors_[block])
        worst = std::max(worst, shortfall(next, previous, program_.blocks[previous], gap));
    return worst;
  }

  int after_other(const Instruction& first, const Instruction& second, Gap gap) const {
    if (first.has(stores_first) || first.has(stores_second)) {
      const Operand data = first.operands[first.has(stores_first) ? 0 : 1];
      const bool overwrites = !second.is_vector_memory() && writes(second, data);
      return data.count > 2 && overwrites ? hazards_.wide_store_to_overwrite : 0;
    }
    if (!first.is_valu())
      return second.has(fills_lds) && writes(first, m0) ? m0_to_direct_load : 0;
    const bool overwrites_half =
        writes_late(first) && second.is_valu() && writes(second, first.operands[0]);
    int states = overwrites_half ? hazards_.forwarded_to_valu : 0;
    for (const Operand result : first.results())
      if (reads(second, result))
        states =
            std::max(states, result.file == File::scalar ? after_scalar_result(second)
                                                         : after_vector_result(first, second, gap));
    return states;
  }

  int after_scalar_result(const Instruction& reader) const {
    if (reader.format() == Format::vmem)
      return scalar_result_to_vmem;
    if (reader.has(reads_vcc))
      return vcc_to_div_fmas;
    return reader.is_valu() ? hazards_.scalar_result_to_valu : 0;
  }

  int after_vector_result(const Instruction& writer, const Instruction& reader, Gap gap) const {
    if (reader.format() == Format::matrix)
      return valu_to_matrix;
    const bool forwarded =
        writes_late(writer) || (writer.has(transcendental) && !reader.has(transcendental));
    // LLVM holds a load to LDS to the rules of the vector unit as well.
    if (reader.is_vector_memory())
      return std::max(gap.has_f64_matrix ? hazards_.valu_across_f64_matrix_to_memory : 0,
                      forwarded && reader.has(fills_lds) ? hazards_.forwarded_to_valu : 0);
    return std::max(forwarded ? hazards_.forwarded_to_valu : 0,
                    reader.opcode == v_readfirstlane_b32 ? hazards_.valu_to_readfirstlane : 0);
  }

  Program& program_;
  const Hazards& hazards_;
  std::vector<std::vector<size_t>> predecessors_; ///< in rising order
  bool has_delicate_;
  std::vector<int> reach_; ///< of the rules that start in each block
};

/// Whether two vector instructions may change places.
bool are_unrelated(const Instruction& a, const Instruction& b) {
  const auto leaves = [](const Instruction& one, const Instruction& other) {
    return one.is_valu() && !one.has(delicate) &&
           std::ranges::all_of(one.results(), [&](Operand result) {
             return result.file == File::vector && !reads(other, result) && !writes(other, result);
           });
  };
  return leaves(a, b) && leaves(b, a);
}

/// The instruction after a late result's first reader can often serve as its wait state.
void part_late_results_from_readers(Block& block) {
  for (size_t i = 0; i + 2 < block.size(); ++i)
    if (writes_late(block[i]) && reads(block[i + 1], block[i].operands[0]) &&
        !reads(block[i + 2], block[i].operands[0]) && are_unrelated(block[i + 1], block[i + 2]))
      std::swap(block[i + 1], block[i + 2]);
}

} // namespace

void resolve_hazards(Program& program, const Processor& processor) {
  if (processor.hazards.forwarded_to_valu > 0)
    std::ranges::for_each(program.blocks, part_late_results_from_readers);
  Resolver resolver(program, processor.hazards);
  for (size_t block = 0; block < program.blocks.size(); ++block)
    resolver.resolve(block);
}

} // namespace amdgpu
