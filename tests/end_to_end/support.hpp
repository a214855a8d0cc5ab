#pragma once

#include <wavesmith/testing.hpp>

namespace wavesmith::testing {

inline std::string shipped_kernel(const std::string& name) {
  return quote(config_path("kernels/" + name + ".toml"));
}

inline std::string beside_tests(const std::string& name) {
  return quote(WAVESMITH_TEST_DIR "/" + name);
}

/// Runs a kernel, which must give right values and no finding.
inline void check_run(const std::string& file, const std::string& arguments) {
  INFO("wavesmith run ", file, " ", arguments);
  CHECK_RIGHT(run_wavesmith("run " + file + " " + arguments));
}

} // namespace wavesmith::testing
