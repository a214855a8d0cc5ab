#include "catalogue.hpp"

#include <wavesmith/error.hpp>

#include <llvm/MC/MCInstrInfo.h>
#include <llvm/MC/MCRegisterInfo.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>

#include <map>

namespace amdgpu {
namespace {

class Describer {
public:
  explicit Describer(const Processor& processor) {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTargetMC();
    const llvm::Triple triple("amdgcn-amd-amdhsa");
    std::string error;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
    if (target == nullptr)
      wavesmith::fail("{}", error);
    registers_.reset(target->createMCRegInfo(triple));
    instructions_.reset(target->createMCInstrInfo());
    subtarget_.reset(target->createMCSubtargetInfo(triple, processor.name, ""));
    for (unsigned code = 0; code < instructions_->getNumOpcodes(); ++code)
      if (instructions_->get(code).isPseudo())
        pseudos_[instructions_->getName(code)] = code;
  }

  /// The first pseudo instruction that has one of the suffixes.
  Shape describe(Opcode opcode, const MatrixForm* matrix, const std::string& stem,
                 std::initializer_list<const char*> suffixes) const {
    for (const char* suffix : suffixes)
      if (const auto found = pseudos_.find(stem + suffix); found != pseudos_.end()) {
        const llvm::MCInstrDesc& description = instructions_->get(found->second);
        return {opcode,
                matrix,
                stem + suffix,
                slots(description),
                names(description.implicit_uses()),
                names(description.implicit_defs())};
      }
    wavesmith::fail("LLVM has no pseudo instruction {}", stem);
  }

private:
  std::vector<Slot> slots(const llvm::MCInstrDesc& description) const {
    const unsigned mode = subtarget_->getHwMode(llvm::MCSubtargetInfo::HwMode_RegInfo);
    std::vector<Slot> all;
    for (const llvm::MCOperandInfo& operand : description.operands()) {
      Slot slot{.is_result = all.size() < description.getNumDefs(),
                .same_as = description.getOperandConstraint(all.size(), llvm::MCOI::TIED_TO)};
      if (operand.RegClass >= 0)
        slot.widths =
            widths(registers_->getRegClass(instructions_->getOpRegClassID(operand, mode)));
      all.push_back(slot);
    }
    return all;
  }

  /// Tuples have names such as VGPR0_VGPR1.
  std::array<int, 4> widths(const llvm::MCRegisterClass& members) const {
    std::array<int, 4> found{};
    for (const llvm::MCPhysReg member : members)
      if (const llvm::StringRef name = registers_->getName(member); name.substr(1, 4) == "GPR0") {
        int& width = found[std::string_view(" SVA").find(name[0])];
        width = std::max(width, static_cast<int>(name.count("GPR")));
      }
    return found;
  }

  std::vector<std::string> names(llvm::ArrayRef<llvm::MCPhysReg> registers) const {
    std::vector<std::string> all;
    for (const llvm::MCPhysReg one : registers)
      all.push_back("$" + llvm::StringRef(registers_->getName(one)).lower());
    return all;
  }

  std::unique_ptr<llvm::MCRegisterInfo> registers_;
  std::unique_ptr<llvm::MCInstrInfo> instructions_;
  std::unique_ptr<llvm::MCSubtargetInfo> subtarget_;
  std::map<llvm::StringRef, unsigned> pseudos_;
};

std::string stem_of(Opcode opcode) {
  if (opcode == v_addc_co_u32)
    return "V_ADDC_U32";
  if (opcode == v_subb_co_u32)
    return "V_SUBB_U32";
  return llvm::StringRef(opcode_table[opcode].name).upper();
}

Shape matrix_shape(const Describer& describer, const MatrixForm& form, const char* file_suffix) {
  Shape shape =
      describer.describe(v_mfma, &form, fmt::format("V_MFMA_{}", form.llvm_name), {file_suffix});
  shape.slots[3].same_as = 0; // the emitter always accumulates in place
  return shape;
}

} // namespace

std::vector<Shape> catalogue(const Processor& processor) {
  const Describer describer(processor);
  std::vector<Shape> shapes;
  for (int i = 0; i < opcode_count; ++i) {
    const auto opcode = static_cast<Opcode>(i);
    const Format format = opcode_table[opcode].format;
    if (format == Format::control || format == Format::matrix)
      continue;
    shapes.push_back(describer.describe(opcode, nullptr, stem_of(opcode),
                                        {format == Format::vop3 ? "_e64" : "_e32", "_gfx9", ""}));
    if (opcode == v_div_scale_f32 || opcode == v_div_scale_f64)
      shapes.back().slots[5].same_as = 3; // its first source must be one of the other two
  }
  for (const MatrixForm& form : processor.matrix_forms)
    for (const char* file_suffix : {"_vgprcd_e64", "_e64"})
      shapes.push_back(matrix_shape(describer, form, file_suffix));
  return shapes;
}

} // namespace amdgpu
