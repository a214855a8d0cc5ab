#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "ScheduleMultiplyAndLDS";

/// How many multiplies stand before each operation of a kind in the main loop.
std::vector<int> times_of(const TestGraph& test, const char* kind) {
  std::vector<int> times;
  int multiplies = 0;
  for (const Op op : first(test, "ForLoop").body().ops()) {
    if (op.is(kind))
      times.push_back(multiplies);
    multiplies += op.is("Multiply") ? 1 : 0;
  }
  return times;
}

TestGraph freed() { return after("RemoveImplicitScheduling", gemm(), "[128, 128, 64]"); }

} // namespace

TEST_CASE("loads and LDS reads are spread between the multiplies, in a total order") {
  TestGraph test = freed();
  CHECK(test.apply(pass));
  CHECK(in_total_order(first(test, "ForLoop").body().ops()) == first(test, "ForLoop").body().ops());
  const std::vector<int> loads = times_of(test, "LoadTiled");
  CHECK(std::set(loads.begin(), loads.end()).size() == 8);
  CHECK(loads.back() <= 32);
  const std::vector<int> reads = times_of(test, "LoadLDSTile");
  // The second half of the step's depth is first used by multiply 32.
  CHECK(reads.at(8) < 32 - 8);
  CHECK(std::set(reads.begin(), reads.end()).size() >= 8);
  CHECK_RIGHT(test.interpret("--size m=70,n=40,k=200"));
}

TEST_CASE("the options set the distances") {
  TestGraph test = freed();
  test.apply(pass, "lookahead_cycles = 0\nread_cycles = 0\nload_cycles = 0");
  CHECK(times_of(test, "LoadTiled").back() > 48);
  CHECK(times_of(test, "LoadLDSTile").at(8) == 32);
  CHECK_CONTAINS(refusal(freed(), pass, "lookahead_cycles = -1"), "lookahead_cycles = -1");
}

TEST_CASE("an order that the graph fixes is kept") {
  TestGraph test = after("CleanArguments", gemm(), "[128, 128, 64]");
  const std::vector<Op> before = test.graph().ops();
  test.apply(pass);
  CHECK(test.graph().ops() == before);
  CHECK_FALSE(addressed_copy(each_step(through_lds)).apply(pass));
}
