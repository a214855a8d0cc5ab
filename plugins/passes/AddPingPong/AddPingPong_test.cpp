#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// A GEMM of eight waves, ready for the pass.
TestGraph ready(const std::string& target, std::vector<std::string> settings = {},
                const std::string& kernel = "gemm_f16",
                const std::string& tile = "[128, 128, 64]") {
  TestGraph test = gemm(kernel, target);
  settings.push_back("ChooseTiling.tile=" + tile);
  settings.emplace_back("ChooseTiling.waves=[2, 4]");
  test.apply_until("CleanArguments", settings);
  return test;
}

/// One letter for each run of a loop's operations of one kind.
std::string rhythm(Op loop) {
  const std::map<std::string_view, char> letters{
      {"Barrier", '|'},   {"Multiply", 'M'},           {"LoadLDSTile", 'r'}, {"StoreLDSTile", 'w'},
      {"LoadTiled", 'G'}, {"LoadTileDirect2LDS", 'D'}, {"Await", 'a'},       {"Assign", '='}};
  std::string text;
  for (const Op op : loop.body().ops())
    if (const char letter = letters.at(op.kind()); !text.ends_with(letter) || letter == '|')
      text += letter;
  return text;
}

const std::string any_length = "min_cycles = 0\nphases = 2";

} // namespace

TEST_CASE("a single buffer is read in the first turns and refilled in the last") {
  TestGraph test = ready("gfx942", {}, "gemm_f16", "[256, 256, 64]");
  CHECK(test.apply("AddPingPong"));
  const Op loop = first(test, "ForLoop");
  CHECK(rhythm(loop) == "rG|M|G|M|r|M|wG|M|");
  CHECK_CONTAINS(loop.predecessors().at(0).text(), "4 <= %wave");
  CHECK_CONTAINS(loop.successors().at(0).text(), "%wave < 4");
  CHECK_FALSE(test.apply("AddPingPong", any_length));
  test.apply("RemoveImplicitScheduling");
  test.apply("ScheduleMultiplyAndLDS");
  CHECK(rhythm(loop) == "rG|M|G|M|r|M|wG|M|");
}

TEST_CASE("direct loads land a turn before they are read") {
  TestGraph test = ready("gfx950", {"AddLDS.direct=true"});
  CHECK(test.apply("AddPingPong", any_length));
  CHECK(rhythm(first(test, "ForLoop")).ends_with("a|M|"));
  CHECK(rhythm(first(test, "ForLoop")).starts_with("rD|"));
}

TEST_CASE("every way of staging is right for every short trip count") {
  for (const std::string setting : {"AddPrefetch.lds_buffers=1", "AddPrefetch.lds_buffers=2",
                                    "AddPrefetch.depth=2", "AddLDS.direct=true"})
    for (const std::string target : {"gfx942", "gfx950"}) {
      INFO(setting, " on ", target);
      TestGraph test = ready(target, {"AddLDS.direct=false", setting}, "gemm_f16_kn_aligned",
                             setting.ends_with("buffers=1") ? "[256, 256, 64]" : "[128, 128, 64]");
      CHECK(test.apply("AddPingPong", "min_cycles = 0\nphases = 4"));
      CHECK_RIGHT(test.interpret("--size m=48,n=80,k=384"));
      for (const int steps : {1, 2, 5})
        CHECK_RIGHT(test.execute("EmitAMDGPU", fmt::format("--size m=128,n=128,k={}", steps * 64)));
    }
}

TEST_CASE("loops that would not gain are left alone, with the reason") {
  TestGraph four_waves = after("CleanArguments", gemm(), "[64, 64, 32]");
  CHECK_FALSE(four_waves.apply("AddPingPong"));
  CHECK_CONTAINS(four_waves.remarks().at(0), "two waves on each SIMD");

  TestGraph small = ready("gfx950");
  CHECK_FALSE(small.apply("AddPingPong"));
  CHECK_CONTAINS(small.remarks().at(0), "hide its own loads");
  CHECK_FALSE(small.apply("AddPingPong", "phases = 4"));
  CHECK_CONTAINS(small.remarks().at(0), "too short");

  TestGraph single = ready("gfx942", {"AddPrefetch.lds_buffers=1"});
  CHECK_FALSE(single.apply("AddPingPong", "phases = 1"));
  CHECK_CONTAINS(single.remarks().at(0), "too soon");
  CHECK_CONTAINS(refusal(std::move(single), "AddPingPong", "phases = 65"), "between 0 and 64");
}

TEST_CASE("a negative number of cycles is refused") {
  for (const std::string option : {"min_cycles = -1", "load_cycles = -1"})
    CHECK_CONTAINS(refusal(after("UnrollTiles", gemm()), "AddPingPong", option), option);
}
