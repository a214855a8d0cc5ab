// Turns instructions into bytes and text, and text into a relocatable object, with LLVM MC.
#pragma once

#include <wavesmith/draft/amdgpu/processor.hpp>
#include <wavesmith/draft/amdgpu/program.hpp>

namespace amdgpu {

struct Code {
  std::string bytes;
  std::string text;
};

class Encoder {
public:
  explicit Encoder(const Processor& processor);

  /// Refuses an instruction that the processor lacks, or whose operands it does not take.
  void check(const Program& program) const;
  /// `kernel` keeps the labels of several kernels apart.
  Code encode(const Program& program, size_t kernel) const;
  /// Refuses the first error, at its line of `file`.
  std::string assemble(std::string_view text, std::string_view file) const;

  struct Tables;

private:
  const Tables* tables_;
};

} // namespace amdgpu
