// What the end-to-end suites share.
#pragma once

#include <wavesmith/testing.hpp>

#include <array>
#include <vector>

namespace wavesmith::testing {

inline constexpr std::array shipped_targets{"gfx90a", "gfx942", "gfx950"};

/// What the first group of a regular expression takes, in each match. In support.cpp.
std::vector<std::string> all_matches(const std::string& text, const std::string& pattern);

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
