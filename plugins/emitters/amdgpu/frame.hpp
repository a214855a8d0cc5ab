// The assembly text around the instructions: symbols, kernel descriptors and metadata.
#pragma once

#include "encode.hpp"
#include <wavesmith/draft/amdgpu/kernel.hpp>

namespace amdgpu {

struct CompiledKernel {
  Interface interface;
  Usage usage;
  Code code;
};

/// Both assemble to the same object, but bytes spare the assembler from parsing instructions.
enum class CodeAs { text, bytes };

std::string write_assembly(const Processor& processor, const std::vector<CompiledKernel>& kernels,
                           CodeAs form);

} // namespace amdgpu
