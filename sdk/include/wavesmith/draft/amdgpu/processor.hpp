// What differs between the processors, beyond what their target files say.
#pragma once

#include <wavesmith/error.hpp>

#include <array>
#include <span>
#include <string_view>

namespace amdgpu {

/// The wait states that must lie between a matrix instruction and a later one that...
struct MatrixHazards {
  int accumulates; ///< is a matrix instruction, and adds to a part of its result
  int reads;       ///< reads its result otherwise
  int stores;      ///< is a memory instruction, and reads its result
  int overwrites;  ///< is no matrix instruction, and overwrites its result
};

struct MatrixForm {
  std::string_view mnemonic;
  std::string_view llvm_name; ///< less the suffixes for processor and register file
  int passes;                 ///< of four cycles each
  MatrixHazards beyond_passes;
  bool is_f64 = false;
  /// If not 0, the instruction is told its operands' formats, and the wider one has these bits.
  /// Six count as four.
  int format_bits = 0;
};

/// The wait states that must lie between other pairs, where the second uses a register of the
/// first. Those that no processor changes stand in ResolveHazards.
struct Hazards {
  int scalar_result_to_valu;
  int valu_to_readfirstlane;
  int forwarded_to_valu; ///< from a transcendental, or an instruction that writes half a register
  int wide_store_to_overwrite;
  int valu_across_f64_matrix_to_memory;
};

struct Processor {
  std::string_view name;
  std::string_view matrix_suffix;
  bool has_lshl_add_u64;
  bool has_packed_conversions;               ///< of pairs to f16 and bf16, from f32, fp8 and fp4
  bool has_maximum3;                         ///< and minimum3, which pass a NaN on
  std::array<std::string_view, 2> fp8_types; ///< what the instructions call fp8 and bf8
  Hazards hazards;
  std::span<const MatrixForm> matrix_forms;

  const MatrixForm& matrix_form(std::string_view mnemonic, int widest_operand_bits) const {
    for (const MatrixForm& form : matrix_forms)
      if (form.mnemonic == mnemonic &&
          (form.format_bits == 0 || form.format_bits == widest_operand_bits / 4 * 4))
        return form;
    wavesmith::refuse("the matrix instruction {} is not supported on {}", mnemonic, name);
  }
};

} // namespace amdgpu
