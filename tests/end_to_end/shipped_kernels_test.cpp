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

/// For those whose indices are not a product's. Some sizes have to fit each other.
const std::map<std::string, std::string> own_sizes{
    {"attention", "b=2,h=1,q=270,t=331"},
    {"attention_backward", "b=1,h=6,q=70,t=75"},
    {"attention_causal", "b=1,h=5,q=270,t=331"},
    {"attention_latent", "b=2,h=20,t=150,pages=6"},
    {"attention_packed", "h=5,q=330,t=330,s=4,bounds=5"},
    {"attention_paged", "b=3,h=11,t=600,pages=120"},
    {"attention_paged_fp8", "b=3,h=11,t=600,pages=120"},
    {"attention_window", "b=1,h=9,q=330,t=330 --arg window=130"},
    {"expert_layer", "m=90,g=5,f=5,j=90,r=512,n=72,k=136"},
    {"experts_block_fp8", "m=500,g=4,bounds=5,n=136,k=384"},
    {"experts_grouped", "m=500,g=4,bounds=5,n=136,k=384"},
    {"experts_mxfp4", "r=320,tokens=40,rows=300,experts=4,n=136,k=256"},
    {"experts_sorted", "r=320,tokens=40,rows=300,experts=4,n=136,k=256"},
    {"rope_to_cache", "m=37,h=3,positions=50,slots=45"},
    {"top_k", "m=37,e=257"}};

} // namespace

TEST_CASE("each shipped kernel is right on each target") {
  for (const auto& entry : std::filesystem::directory_iterator(config_path("kernels")))
    for (const std::string target : shipped_targets) {
      const auto own = own_sizes.find(entry.path().stem());
      check_run(quote(entry.path().string()),
                "--target " + target +
                    (own == own_sizes.end() ? size_flags(read_file(entry.path()))
                                            : " --size " + own->second));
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
