#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string two_slots = R"(%pair = LDS(type: "f32", size: 128, slots: 2))";

std::string in_slot(const std::string& line, int slot) {
  return with(replaced(line, "%lds", "%pair"), fmt::format("slot: {}", slot));
}

/// Checks that the result is right, and that it races without any one of its barriers.
void check_just_enough(const TestGraph& test, const std::string& sizes) {
  CHECK_RIGHT(test.interpret(sizes));
  const std::string text = test.text();
  const std::string_view barrier = "Barrier(";
  for (size_t at = text.find(barrier); at != std::string::npos; at = text.find(barrier, at + 1)) {
    const TestGraph fewer(std::string(text).replace(at, barrier.size(), "NOP("));
    CHECK_CONTAINS(fewer.interpret(sizes).out, "lds_race");
  }
}

std::string synchronised(const std::string& body) {
  TestGraph test = copy_kernel(body, two_slots);
  test.apply("AddLDSBarriers");
  check_just_enough(test, "--size n=300");
  return outline(test);
}

} // namespace

TEST_CASE("a loop waits before it reads, and before it overwrites what it read") {
  CHECK(synchronised(each_step(through_lds)) ==
        "ForLoop{LoadTiled Barrier StoreLDSTile Barrier LoadLDSTile StoreTiled}");
}

TEST_CASE("two reads share one barrier") {
  CHECK_CONTAINS(synchronised(each_step(load_x + write_lds + read_lds + read_lds + store_y)),
                 "StoreLDSTile Barrier LoadLDSTile LoadLDSTile");
}

TEST_CASE("a barrier later in the loop also guards the next step's store") {
  const std::string twice = load_x + in_slot(write_lds, 0) + in_slot(read_lds, 0) +
                            in_slot(write_lds, 1) + in_slot(read_lds, 1) + store_y;
  CHECK(synchronised(each_step(twice)) == "ForLoop{LoadTiled StoreLDSTile Barrier LoadLDSTile "
                                          "StoreLDSTile Barrier LoadLDSTile StoreTiled}");
}

TEST_CASE("reads that only some waves make get their barrier outside") {
  CHECK_CONTAINS(synchronised(each_step(load_x + write_lds + when("%wave == 0", read_lds) +
                                        read_lds + store_y)),
                 "StoreLDSTile Barrier Conditional{LoadLDSTile} LoadLDSTile");
}

TEST_CASE("a barrier in a branch that may be skipped does not count after it") {
  CHECK_CONTAINS(
      synchronised(each_step(load_x + write_lds + when("%step == 1", read_lds + write_lds) +
                             read_lds + store_y)),
      "} Barrier LoadLDSTile");
}

TEST_CASE("a GEMM's step takes two barriers with one buffer, and one with two") {
  for (const size_t buffers : {1, 2}) {
    TestGraph test = after("SwizzleLDS", gemm());
    test.apply("AddPrefetch", fmt::format("lds_buffers = {}", buffers));
    test.apply_until("Simplify");
    CHECK(test.apply("AddLDSBarriers"));
    const Op steady = first(test, "ForLoop");
    CHECK(steady.descendants("Multiply").size() == buffers);
    CHECK(steady.descendants("Barrier").size() == 2);
    for (int steps = 0; steps <= 5; ++steps)
      CHECK_RIGHT(test.interpret(fmt::format("--size m=5,n=19,k={}", steps * 16 + 3)));
  }
}

TEST_CASE("a kernel without LDS, or with its barriers in place, is left alone") {
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x)).apply("AddLDSBarriers"));
  const std::string barrier = "Barrier()\n";
  CHECK_FALSE(copy_kernel(each_step(load_x + write_lds + barrier + read_lds + barrier + store_y))
                  .apply("AddLDSBarriers"));
}

TEST_CASE("a barrier that only some waves would reach is refused") {
  CHECK_CONTAINS(refusal(copy_kernel(each_step(when("%wave == 0", through_lds))), "AddLDSBarriers"),
                 "only some waves reach it");
}
