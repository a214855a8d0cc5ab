// Each file in configs/kernels, on each target.
#include "support.hpp"

#include <wavesmith/target.hpp>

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

/// The first type in the kernel file that the target lacks, or nothing.
std::string missing_type(const std::string& kernel, const std::string& target) {
  const TestGraph file("", target);
  for (const std::string& word : all_matches(kernel, R"re(= "(\w+)")re"))
    if (const auto type = find_type(word); type && !Target(file.graph()).has_type(*type))
      return word;
  return "";
}

} // namespace

TEST_CASE("each shipped kernel is right on each target that has its types, and refused elsewhere") {
  for (const auto& entry : std::filesystem::directory_iterator(config_path("kernels"))) {
    const std::string kernel = read_file(entry.path());
    INFO(entry.path().string());
    int runs = 0;
    for (const std::string target : shipped_targets) {
      CAPTURE(target);
      const Outcome outcome = run_wavesmith(fmt::format(
          "run {} --target {}{}", quote(entry.path().string()), target, size_flags(kernel)));
      if (const std::string missing = missing_type(kernel, target); missing.empty()) {
        CHECK_RIGHT(outcome);
        ++runs;
      } else {
        CHECK(outcome.status == 2);
        CHECK_CONTAINS(outcome.err, missing);
        CHECK_CONTAINS(outcome.err, target);
      }
    }
    CHECK(runs > 0);
  }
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

TEST_CASE("the wrong family of 8-bit floats is refused with the name of the right one") {
  for (const auto& [kernel, target, right] :
       {std::array<std::string, 3>{"gemm_fp8_aligned", "gfx950", "e4m3"},
        {"gemm_e4m3_aligned", "gfx942", "e4m3fnuz"}}) {
    const Outcome outcome = run_wavesmith(
        fmt::format("run {} --target {} --size m=16,n=16,k=128", shipped_kernel(kernel), target));
    CHECK(outcome.status == 2);
    CHECK_MESSAGE(!all_matches(outcome.err, "\\b(" + right + ")\\b").empty(), outcome.err);
  }
}
