// LLD's driver refers to link-time optimisation, and through it to the optimiser and to every code
// generator of LLVM: over 100 MB that would be relocated and initialised whenever this plugin is
// loaded. We never link bitcode, so these definitions stand in and keep all of that out.
// NOLINTBEGIN(readability-identifier-naming): the names are LLVM's
#include <llvm/ADT/SmallVector.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/MemoryBufferRef.h>

#include <memory>

#define LLVM_TARGET(name)                                                                          \
  extern "C" void LLVMInitialize##name##Target() {}
#include <llvm/Config/Targets.def>
#define LLVM_ASM_PRINTER(name)                                                                     \
  extern "C" void LLVMInitialize##name##AsmPrinter() {}
#include <llvm/Config/AsmPrinters.def>

// The rest exists for AMDGPU, whose real functions keep their names by way of this renaming.
#define AMDGPU Unused
#define DEFINE_EMPTY(name, part)                                                                   \
  extern "C" void LLVMInitialize##name##part() {}
#define LLVM_TARGET(name) DEFINE_EMPTY(name, TargetInfo) DEFINE_EMPTY(name, TargetMC)
#include <llvm/Config/Targets.def>
#define LLVM_ASM_PARSER(name) DEFINE_EMPTY(name, AsmParser)
#include <llvm/Config/AsmParsers.def>
#undef AMDGPU

namespace llvm {

class Triple;

namespace codegen {
struct RegisterCodeGenFlags {
  RegisterCodeGenFlags();
};
RegisterCodeGenFlags::RegisterCodeGenFlags() = default;
} // namespace codegen

namespace lto {
struct InputFile {
  ~InputFile(); // NOLINT(performance-trivially-destructible): LLD needs the symbol
  static Expected<std::unique_ptr<InputFile>> create(MemoryBufferRef);
};
InputFile::~InputFile() = default;
Expected<std::unique_ptr<InputFile>> InputFile::create(MemoryBufferRef) {
  return createStringError("bitcode is not supported");
}

struct LTO {
  static SmallVector<const char*> getRuntimeLibcallSymbols(const Triple&);
};
SmallVector<const char*> LTO::getRuntimeLibcallSymbols(const Triple&) { return {}; }
} // namespace lto

} // namespace llvm

namespace lld::elf {

struct Ctx;
class BitcodeFile;
class InputFile;

struct BitcodeCompiler {
  explicit BitcodeCompiler(Ctx&);
  ~BitcodeCompiler(); // NOLINT(performance-trivially-destructible): LLD needs the symbol
  void add(BitcodeFile&);
  llvm::SmallVector<InputFile*, 0> compile();
};
BitcodeCompiler::BitcodeCompiler(Ctx&) {}
BitcodeCompiler::~BitcodeCompiler() = default;
void BitcodeCompiler::add(BitcodeFile&) {}
llvm::SmallVector<InputFile*, 0> BitcodeCompiler::compile() { return {}; }

} // namespace lld::elf
// NOLINTEND(readability-identifier-naming)
