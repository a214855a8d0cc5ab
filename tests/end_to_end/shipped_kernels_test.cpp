// Each file in configs/kernels, on each target.
#include "support.hpp"

#include <fmt/format.h>

#include <filesystem>
#include <map>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// Past one default tile and several steps. An [assume] gets sizes that meet those in use.
std::string size_flags(const std::string& kernel) {
  const std::map<std::string, std::array<int, 2>> ragged_and_round{
      {"b", {2, 2}},   {"m", {131, 144}},   {"n", {133, 160}}, {"k", {299, 768}},
      {"i", {37, 48}}, {"j", {1001, 1024}}, {"p", {9, 9}},     {"q", {15, 15}},
      {"o", {40, 40}}, {"c", {64, 64}}};
  std::string flags;
  for (const auto& [index, sizes] : ragged_and_round)
    if (!all_matches(kernel, "[[,](" + index + ")[\\],]").empty())
      flags += fmt::format(" --size {}={}", index, sizes[contains(kernel, "assume") ? 1 : 0]);
  return flags;
}

} // namespace

TEST_CASE("each shipped kernel is right on each target") {
  for (const auto& entry : std::filesystem::directory_iterator(config_path("kernels")))
    for (const std::string target : shipped_targets)
      check_run(quote(entry.path().string()),
                "--target " + target + size_flags(read_file(entry.path())));
}

TEST_CASE("the norms and softmax are right on rows of any length") {
  for (const char* kernel : {"add_rmsnorm", "layernorm", "rmsnorm_fp8", "softmax"})
    for (const char* length : {"1", "3", "8191", "131072"}) {
      const std::string run = fmt::format("run {} --size m=2,k={}", shipped_kernel(kernel), length);
      CAPTURE(run);
      CHECK_RIGHT(run_wavesmith(run));
      CHECK_RIGHT(run_wavesmith(run + " --for-size m=2,k=" + length));
    }
}
