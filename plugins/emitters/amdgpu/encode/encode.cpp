// LLVM does not install its AMDGPU enumerations, so opcodes and registers are found by name, and
// the operands that our instructions leave out are filled in from LLVM's own descriptions.
#include "tables.hpp"

#include <wavesmith/error.hpp>

#include <llvm/MC/MCFixup.h>
#include <llvm/MC/MCInst.h>
#include <llvm/MC/MCInstPrinter.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/TargetSelect.h>

#include <map>
#include <mutex>
#include <set>

namespace amdgpu {
namespace {

using wavesmith::fail;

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
  explicit Translator(const Encoder::Tables& tables) : tables_(tables) {}

  llvm::MCInst translate(const Instruction& instruction) {
    llvm::MCInst result;
    result.setOpcode(opcode(instruction));
    const llvm::MCInstrDesc& description = tables_.instructions->get(result.getOpcode());
    const auto slots = description.operands();
    size_t next = 0;
    for (size_t i = 0; i < slots.size(); ++i) {
      const Operand operand = next < instruction.size ? instruction.operands[next] : constant(0);
      // In a vector instruction, a plain number before a source holds that source's modifiers.
      if (instruction.is_valu() && slots[i].RegClass < 0) {
        result.addOperand(llvm::MCOperand::createImm(operand.modifiers));
        continue;
      }
      if (description.getOperandConstraint(i, llvm::MCOI::TIED_TO) == 0) {
        result.addOperand(result.getOperand(0));
        continue;
      }
      result.addOperand(operand.is_constant() ? llvm::MCOperand::createImm(operand.value)
                                              : llvm::MCOperand::createReg(name_of(operand)));
      ++next;
    }
    return result;
  }

private:
  unsigned opcode(const Instruction& instruction) {
    if (instruction.matrix != nullptr) {
      const bool in_vectors = instruction.operands[0].file == File::vector;
      unsigned& known = matrix_opcodes_[{instruction.matrix, in_vectors}];
      if (known == 0)
        known = find_opcode(fmt::format("V_MFMA_{}_{}", instruction.matrix->llvm_name,
                                        tables_.processor.matrix_suffix),
                            {in_vectors ? "_vcd" : "_acd", ""});
      return known;
    }
    const bool brief = is_short(instruction.opcode, instruction.sources());
    unsigned& known = opcodes_[instruction.opcode][brief ? 1 : 0];
    if (known == 0) {
      const std::string stem = llvm::StringRef(opcode_table[instruction.opcode].name).upper();
      known = brief ? find_opcode(stem, {"_e32_gfx9", "_e32_vi"})
                    : find_opcode(stem, {"_e64_gfx9", "_e64_vi", "_gfx90a", "_vi"});
    }
    return known;
  }

  /// LLVM numbers its pseudo instructions first, and then the real ones in order of name.
  unsigned find_opcode(const std::string& stem, std::initializer_list<const char*> suffixes) const {
    const llvm::MCInstrInfo& info = *tables_.instructions;
    const auto all = llvm::seq(info.getNumOpcodes());
    for (const char* suffix : suffixes) {
      const std::string name = stem + suffix;
      const auto found = llvm::partition_point(all, [&](unsigned candidate) {
        return info.get(candidate).isPseudo() || info.getName(candidate) < name;
      });
      if (found != all.end() && info.getName(*found) == name)
        return *found;
    }
    fail("LLVM has no opcode {}", stem);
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
    fail("LLVM has no register class {}", name);
  }

  llvm::MCRegister special_register(Operand operand) {
    const std::string_view name = operand == m0 ? "M0_gfxpre11" : (operand == vcc ? "VCC" : "EXEC");
    llvm::MCRegister& known = special_[operand.value];
    for (unsigned i = 1; !known && i < tables_.registers->getNumRegs(); ++i)
      if (tables_.registers->getName(i) == name)
        known = i;
    return known;
  }

  const Encoder::Tables& tables_;
  std::array<std::array<unsigned, 2>, opcode_count> opcodes_{};
  std::map<std::pair<const MatrixForm*, bool>, unsigned> matrix_opcodes_;
  std::array<std::array<const llvm::MCRegisterClass*, 33>, 4> classes_{};
  std::map<int, llvm::MCRegister> special_;
};

/// A branch is the last word of its block, and counts words from there to its target.
void patch_branches(const Program& program, const std::vector<int64_t>& starts,
                    llvm::SmallVectorImpl<char>& bytes) {
  for (size_t block = 0; block < program.blocks.size(); ++block) {
    if (program.blocks[block].empty() || !program.blocks[block].back().has(branches))
      continue;
    const int64_t end = starts[block + 1];
    const int64_t words = (starts[program.blocks[block].back().operands[0].value] - end) / 4;
    if (!llvm::isInt<16>(words))
      wavesmith::refuse("a loop or a conditional holds {} KiB of code, but a branch reaches only "
                        "128 KiB; unroll less, or use a smaller tile",
                        std::abs(words) / 256);
    llvm::support::endian::write16le(&bytes[end - 4], static_cast<uint16_t>(words));
  }
}

std::set<size_t> branch_targets(const Program& program) {
  std::set<size_t> targets;
  for (const Block& block : program.blocks)
    if (!block.empty() && block.back().has(branches))
      targets.insert(block.back().operands[0].value);
  return targets;
}

} // namespace

Encoder::Tables::Tables(const Processor& described)
    : processor(described), target(find_target(triple)), registers(target.createMCRegInfo(triple)),
      syntax(target.createMCAsmInfo(*registers, triple, options)),
      instructions(target.createMCInstrInfo()),
      subtarget(target.createMCSubtargetInfo(triple, processor.name, "")) {}

Encoder::Encoder(const Processor& processor) : tables_(std::make_unique<Tables>(processor)) {}
Encoder::~Encoder() = default;

Code Encoder::encode(const Program& program, size_t kernel) const {
  const Tables& mc = *tables_;
  llvm::MCContext context(mc.triple, mc.syntax.get(), mc.registers.get(), mc.subtarget.get());
  const std::unique_ptr<llvm::MCCodeEmitter> emitter(
      mc.target.createMCCodeEmitter(*mc.instructions, context));
  const std::unique_ptr<llvm::MCInstPrinter> printer(
      mc.target.createMCInstPrinter(mc.triple, 0, *mc.syntax, *mc.instructions, *mc.registers));
  Translator translator(mc);
  const std::set<size_t> targets = branch_targets(program);

  Code code;
  llvm::raw_string_ostream text(code.text);
  text.SetBuffered();
  llvm::SmallVector<char, 0> bytes;
  llvm::SmallVector<llvm::MCFixup> fixups;
  std::vector<int64_t> starts{0};
  for (size_t block = 0; block < program.blocks.size(); ++block) {
    if (targets.contains(block))
      text << ".L" << kernel << '_' << block << ":\n";
    for (const Instruction& instruction : program.blocks[block]) {
      const llvm::MCInst translated = translator.translate(instruction);
      emitter->encodeInstruction(translated, bytes, fixups, *mc.subtarget);
      if (instruction.has(branches))
        text << '\t' << opcode_table[instruction.opcode].name << " .L" << kernel << '_'
             << instruction.operands[0].value;
      else
        printer->printInst(&translated, 0, "", *mc.subtarget, text);
      text << '\n';
    }
    starts.push_back(static_cast<int64_t>(bytes.size()));
  }
  text.flush();
  patch_branches(program, starts, bytes);
  code.bytes.assign(bytes.begin(), bytes.end());
  return code;
}

} // namespace amdgpu
