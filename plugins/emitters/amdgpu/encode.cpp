// LLVM does not install its AMDGPU enumerations, so opcodes and registers are found by name, and
// the operands that our instructions leave out are filled in from LLVM's own descriptions.
#include "branches.hpp"
#include "spellings.hpp"
#include "tables.hpp"

#include <wavesmith/error.hpp>

#include <fmt/format.h>
#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <mutex>
#include <set>

namespace amdgpu {
namespace {

using wavesmith::fail;
using wavesmith::refuse;

const llvm::Target& find_target(const llvm::Triple& triple) {
  static std::once_flag registered;
  std::call_once(registered, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmParser();
  });
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (target == nullptr)
    fail("LLVM has no AMDGPU target: {}", error);
  return *target;
}

/// Builds LLVM's form of our instructions.
class Translator {
public:
  explicit Translator(const Encoder::Tables& tables)
      : tables_(tables), spelling_(spelling_of(tables.processor)) {}

  /// Visits each instruction that it takes on this processor.
  template <class Visit> void spell(const Instruction& instruction, const Visit& visit) const {
    const Block parts = spelled_out(instruction, tables_.processor.family);
    if (parts.empty())
      visit(instruction);
    std::ranges::for_each(parts, visit);
  }

  llvm::MCInst translate(const Instruction& instruction) {
    llvm::MCInst result;
    result.setOpcode(opcode(instruction));
    if (instruction.matrix != nullptr && instruction.matrix->format_bits != 0) {
      add_formatted_operands(instruction, result);
      return result;
    }
    const llvm::MCInstrDesc& description = tables_.instructions->get(result.getOpcode());
    const auto slots = description.operands();
    size_t next = 0;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Operand operand = next < instruction.size ? instruction.operands[next] : constant(0);
      // In a vector instruction, a plain number before a source holds that source's modifiers.
      if ((instruction.is_valu() || instruction.matrix != nullptr) && slots[i].RegClass < 0) {
        result.addOperand(llvm::MCOperand::createImm(operand.modifiers));
        continue;
      }
      if (const int tied = description.getOperandConstraint(i, llvm::MCOI::TIED_TO);
          tied >= 0 && instruction.matrix == nullptr) {
        result.addOperand(result.getOperand(tied));
        continue;
      }
      const bool is_no_offset = instruction.format() == Format::vmem && operand.is(0) &&
                                slots[i].RegClass >= 0 && !spelling_.no_offset.empty();
      result.addOperand(is_no_offset ? llvm::MCOperand::createReg(named(spelling_.no_offset))
                                     : operand_of(operand));
      ++next;
    }
    if (instruction.has(sdwa))
      select_parts(instruction, result);
    if (instruction.has(dpp))
      select_lanes(instruction, result);
    return result;
  }

  /// What the printer and the assembler would not notice, or not survive.
  void check_shape(const Instruction& instruction) {
    const std::string_view name = info_of(instruction.opcode).name;
    if (instruction.matrix != nullptr)
      return;
    if (instruction.format() == Format::vop2 && instruction.size != 3)
      refuse("{} takes two sources", name);
    const llvm::MCInstrDesc& description = tables_.instructions->get(opcode(instruction));
    size_t next = 0;
    for (size_t i = 0; i < description.getNumOperands(); ++i) {
      const bool is_number = description.operands()[i].RegClass < 0;
      const bool is_tied = description.getOperandConstraint(i, llvm::MCOI::TIED_TO) >= 0;
      if (is_tied && instruction.has(unlisted) && !instruction.masked && !instruction.has(dual))
        refuse("{} reads its result, so it needs `updates: true`", name);
      if (is_tied || (is_number && instruction.is_valu()))
        continue;
      if (next >= instruction.size ? !is_number
                                   : is_number && !instruction.operands[next].is_constant())
        refuse("operand {} of {} must be {}", next + 1, name, is_number ? "a number" : "given");
      ++next;
    }
    if (next < instruction.size || description.getNumDefs() != instruction.results().size())
      refuse("{} has {} results and at most {} operands in all", name, description.getNumDefs(),
             next);
    const auto is_modified = [](Operand operand) { return operand.modifiers != 0; };
    const auto is_number = [](const llvm::MCOperandInfo& slot) { return slot.RegClass < 0; };
    if (std::ranges::any_of(instruction.sources(), is_modified) &&
        (!instruction.is_valu() || !is_number(description.operands()[description.getNumDefs()])))
      refuse("{} takes no modifiers", name);
  }

private:
  llvm::MCOperand operand_of(Operand operand) {
    return operand.is_constant() ? llvm::MCOperand::createImm(operand.value)
                                 : llvm::MCOperand::createReg(name_of(operand));
  }

  /// The source's selector comes last. Where the result has one too, it comes two before that.
  static void select_parts(const Instruction& instruction, llvm::MCInst& result) {
    constexpr int whole_word = 6;
    constexpr unsigned operands_without_result_selector = 6;
    const unsigned count = result.getNumOperands();
    result.getOperand(count - 1).setImm(instruction.source_part);
    if (count > operands_without_result_selector)
      result.getOperand(count - 3).setImm(whole_word);
  }

  /// The last operands: the control, the rows and the banks that are written, and bound_ctrl.
  void select_lanes(const Instruction& instruction, llvm::MCInst& result) const {
    unsigned next = result.getNumOperands() - spelling_.dpp_fields;
    for (const int field : {int{instruction.lane_control}, 15, 15, 1})
      result.getOperand(next++).setImm(field);
  }

  /// D, A, B and C; the formats of A and B; the scales, if any; and the bytes of the scales.
  void add_formatted_operands(const Instruction& instruction, llvm::MCInst& result) {
    const auto add = [&](std::span<const Operand> registers, std::span<const Operand> modified) {
      for (const Operand operand : registers)
        result.addOperand(operand_of(operand));
      for (const Operand operand : modified)
        result.addOperand(llvm::MCOperand::createImm(operand.modifiers));
    };
    const std::span all(instruction.operands.data(), instruction.size);
    add(all.first(4), all.subspan(1, 2));
    add(all.subspan(4), all.subspan(4));
  }

  unsigned matrix_opcode(const Instruction& instruction) {
    const MatrixForm& form = *instruction.matrix;
    const bool in_vectors = instruction.operands[0].file == File::vector;
    const bool is_scaled = instruction.size > 4;
    const int a = instruction.operands[1].count;
    const int b = instruction.operands[2].count;
    unsigned& known = matrix_opcodes_[{&form, in_vectors, is_scaled, a, b}];
    if (known != 0)
      return known;
    const std::string stem =
        fmt::format("{}{}{}{}", spelling_.matrix_prefix, is_scaled ? "SCALE_" : "", form.llvm_name,
                    form.format_bits == 0 ? "" : fmt::format("_f{}_f{}", a, b));
    const std::string plain = fmt::format("_{}", tables_.processor.encoding);
    return known = find_opcode(
               stem, {plain + (in_vectors ? "_vcd" : "_acd"), plain, "_w32_twoaddr" + plain});
  }

  unsigned opcode(const Instruction& instruction) {
    if (instruction.matrix != nullptr)
      return matrix_opcode(instruction);
    const bool brief = is_short(instruction.opcode, instruction.sources());
    opcodes_.resize(std::max<size_t>(opcodes_.size(), instruction.opcode + 1));
    unsigned& known = opcodes_[instruction.opcode][brief ? 1 : 0];
    if (known != 0)
      return known;
    llvm::StringRef name = info_of(instruction.opcode).name;
    const Spelling::Suffixes suffixes = name.consume_back("_sdwa")
                                            ? Spelling::Suffixes{"_sdwa_gfx9"}
                                        : name.consume_back("_dpp") ? spelling_.dpp
                                        : brief                     ? spelling_.brief
                                                                    : spelling_.full;
    std::string stem = name.upper();
    if (const auto own = spelling_.stems.find(instruction.opcode); own != spelling_.stems.end())
      stem = own->second;
    else if (name.starts_with("buffer_"))
      stem.insert(stem.rfind('_'), spelling_.buffer_mode);
    else if (instruction.has(dual) && name.contains("_x_"))
      stem.insert(name.find("_x_"), "_e32");
    return known = find_opcode(stem, suffixes);
  }

  /// LLVM numbers its pseudo instructions first, and then the real ones in order of name.
  unsigned find_opcode(const std::string& stem, const Spelling::Suffixes& suffixes) const {
    const llvm::MCInstrInfo& info = *tables_.instructions;
    const auto all = llvm::seq(info.getNumOpcodes());
    for (const std::string_view suffix : suffixes) {
      const std::string name = stem + std::string(suffix);
      const auto found = llvm::partition_point(all, [&](unsigned candidate) {
        return info.get(candidate).isPseudo() || info.getName(candidate) < name;
      });
      if (found != all.end() && info.getName(*found) == name)
        return *found;
    }
    refuse("there is no instruction {}", llvm::StringRef(stem).lower());
  }

  llvm::MCRegister name_of(Operand operand) {
    const int index = operand.value - first_register(operand.file);
    if (operand.file == File::scalar && operand.value >= vcc.value)
      return special_register(operand);
    const llvm::MCRegisterClass*& known = classes_[static_cast<int>(operand.file)][operand.count];
    if (known == nullptr)
      known = &find_class(operand);
    // Only aligned tuples of scalar registers have names.
    const int step = operand.file == File::scalar ? std::min<int>(operand.count, 4) : 1;
    return known->getRegister(index / step);
  }

  const llvm::MCRegisterClass& find_class(Operand operand) const {
    const char file = " SVA"[static_cast<int>(operand.file)];
    const bool plain = operand.count == 1 || operand.file == File::scalar;
    const std::string name =
        fmt::format("{}{}_{}", file, plain ? "GPR" : "Reg", operand.count * 32);
    for (const llvm::MCRegisterClass& candidate : tables_.registers->regclasses())
      if (tables_.registers->getRegClassName(&candidate) == name)
        return candidate;
    refuse("no instruction takes {} such registers in a row", operand.count);
  }

  llvm::MCRegister special_register(Operand operand) {
    static const std::map<Operand, std::string_view> names{{exec, "EXEC"},
                                                           {exec.slice(0), "EXEC_LO"},
                                                           {exec.slice(1), "EXEC_HI"},
                                                           {vcc, "VCC"},
                                                           {vcc.slice(0), "VCC_LO"},
                                                           {vcc.slice(1), "VCC_HI"},
                                                           {ttmp7, "TTMP7_gfx9plus"},
                                                           {ttmp9, "TTMP9_gfx9plus"}};
    return named(operand.value == m0.value ? spelling_.m0
                                           : names.at(operand.slice(0, operand.count)));
  }

  llvm::MCRegister named(std::string_view name) {
    llvm::MCRegister& known = special_[name];
    for (unsigned i = 1; !known && i < tables_.registers->getNumRegs(); ++i)
      if (tables_.registers->getName(i) == name)
        known = i;
    return known;
  }

  const Encoder::Tables& tables_;
  const Spelling& spelling_;
  std::vector<std::array<unsigned, 2>> opcodes_;
  std::map<std::tuple<const MatrixForm*, bool, bool, int, int>, unsigned> matrix_opcodes_;
  std::array<std::array<const llvm::MCRegisterClass*, 33>, 4> classes_{};
  std::map<std::string_view, llvm::MCRegister> special_;
};

} // namespace

Encoder::Tables::Tables(const Processor& described)
    : processor(described), target(find_target(triple)), registers(target.createMCRegInfo(triple)),
      syntax(target.createMCAsmInfo(*registers, triple, options)),
      instructions(target.createMCInstrInfo()),
      subtarget(target.createMCSubtargetInfo(triple, processor.name, "")) {}

Encoder::Encoder(const Processor& processor) {
  // LLVM fills parts of its tables on first use, so threads cannot share them.
  thread_local std::map<const Processor*, Tables> known;
  tables_ = &known.try_emplace(&processor, processor).first->second;
}

/// The encoder trusts its operands, so the assembler has a look at them first.
void Encoder::check(const Program& program) const {
  const Tables& mc = *tables_;
  const std::unique_ptr<llvm::MCInstPrinter> printer(
      mc.target.createMCInstPrinter(mc.triple, 0, *mc.syntax, *mc.instructions, *mc.registers));
  Translator translator(mc);
  std::set<std::string> lines;
  for (const Block& block : program.blocks)
    for (const Instruction& given : block)
      translator.spell(given, [&](const Instruction& instruction) {
        translator.check_shape(instruction);
        const llvm::MCInst translated = translator.translate(instruction);
        std::string line;
        llvm::raw_string_ostream text(line);
        printer->printInst(&translated, 0, "", *mc.subtarget, text);
        lines.insert(llvm::StringRef(line).trim().str());
      });
  const auto refuse_line = [&](const std::string& line, std::string_view cause) {
    refuse("{} does not take `{}`: {}", mc.processor.name, line, cause);
  };
  // The printer says in a comment what is wrong with an operand.
  for (const std::string& line : lines)
    if (line.find("/*") != std::string::npos)
      refuse_line(line, "an operand is of the wrong kind");
  try {
    assemble(fmt::format("{}\n", fmt::join(lines, "\n")), "code");
  } catch (const wavesmith::Error& error) {
    const auto [number, cause] = llvm::StringRef(error.what()).split(':').second.split(": ");
    size_t line = 0;
    if (number.getAsInteger(10, line) || line == 0 || line > lines.size())
      throw;
    refuse_line(*std::next(lines.begin(), static_cast<ptrdiff_t>(line - 1)), cause);
  }
}

Code Encoder::encode(const Program& program, size_t kernel) const {
  const Tables& mc = *tables_;
  llvm::MCContext context(mc.triple, mc.syntax.get(), mc.registers.get(), mc.subtarget.get());
  const std::unique_ptr<llvm::MCCodeEmitter> emitter(
      mc.target.createMCCodeEmitter(*mc.instructions, context));
  const std::unique_ptr<llvm::MCInstPrinter> printer(
      mc.target.createMCInstPrinter(mc.triple, 0, *mc.syntax, *mc.instructions, *mc.registers));
  Translator translator(mc);
  return lay_out(program, kernel, mc.processor, [&](std::span<const Instruction> instructions) {
    Code code;
    llvm::raw_string_ostream text(code.text);
    text.SetBuffered();
    llvm::SmallVector<char, 0> bytes;
    llvm::SmallVector<llvm::MCFixup> fixups;
    for (const Instruction& given : instructions)
      translator.spell(given, [&](const Instruction& instruction) {
        const llvm::MCInst translated = translator.translate(instruction);
        emitter->encodeInstruction(translated, bytes, fixups, *mc.subtarget);
        printer->printInst(&translated, 0, "", *mc.subtarget, text);
        text << '\n';
      });
    text.flush();
    code.bytes.assign(bytes.begin(), bytes.end());
    return code;
  });
}

} // namespace amdgpu
