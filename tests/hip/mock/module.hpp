// A loaded code object, whose kernels run in the emulator.
#pragma once

#include "misuse.hpp"

#include <wavesmith/c/runner.h>

#include <array>
#include <map>
#include <memory>
#include <vector>

namespace emulator {
struct Call;
}

namespace hip_mock {

using Triple = std::array<uint32_t, 3>;

/// A kernel, as the code object's metadata describes it.
struct Kernel {
  struct Argument {
    size_t offset;
    size_t bytes;
  };
  std::string name;
  std::vector<Argument> arguments; ///< without the hidden ones
  uint64_t max_workgroup;
  uint64_t lds_bytes;

  /// Copies the arguments from either form that hipModuleLaunchKernel takes.
  std::string capture(void** parameters, void** extra) const;
};

struct Launch {
  std::string symbol;
  Triple grid;
  Triple workgroup;
  uint32_t dynamic_lds;
  std::string arguments;
};

class Module {
public:
  Module(const void* image, const std::string& processor);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;
  ~Module();

  const Kernel& kernel(const std::string& name) const;
  /// The kernel may read and write all of `memory`. Any finding of the emulator is a Misuse.
  void run(const Launch& launch, const std::vector<ws_allocation>& memory);

private:
  std::string image_;
  std::map<std::string, Kernel> kernels_;
  ws_run run_{};
  std::unique_ptr<emulator::Call> call_;
};

} // namespace hip_mock
