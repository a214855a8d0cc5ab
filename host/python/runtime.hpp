// The few functions of a GPU's runtime that every launch calls. Python finds them, and does the
// rest.
#pragma once

#include "host/launch/launcher.hpp"
#include "host/python/module.hpp"

#include <unordered_map>

namespace wavesmith::python {

class Runtime {
public:
  /// `functions` has the addresses of "launch" and "current", and perhaps of "allow_lds" and
  /// "encode_map". `fail` raises, given one of those names, its status and the bytes of LDS.
  Runtime(const std::map<std::string, uintptr_t>& functions, uintptr_t end_mark, nb::callable fail);

  /// What stands for the thread's current device.
  uint64_t current() const;
  /// Releases Python's lock meanwhile, since a full queue makes it wait.
  void launch(uintptr_t function, host::PackedLaunch& launch, uintptr_t stream);

private:
  void allow_lds(uintptr_t function, uint32_t bytes);
  void encode_maps(host::PackedLaunch& launch) const;

  // HIP and CUDA agree on these.
  int (*launch_)(uintptr_t, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                 uintptr_t, const void*, const void*);
  int (*current_)(void*);
  int (*set_attribute_)(uintptr_t, int, int);
  int (*encode_)(void*, int, unsigned, uint64_t, const uint64_t*, const uint64_t*, const uint32_t*,
                 const uint32_t*, int, int, int, int);
  uintptr_t end_mark_;
  nb::callable fail_;
  std::unordered_map<uintptr_t, uint32_t> allowed_lds_; ///< by function
};

/// A kernel's code on one device.
struct Module {
  Runtime& runtime;
  uint64_t device; ///< as Runtime::current() gives it
  std::vector<uintptr_t> functions;
  std::vector<std::array<int64_t, 3>> max_grids;
};

} // namespace wavesmith::python
