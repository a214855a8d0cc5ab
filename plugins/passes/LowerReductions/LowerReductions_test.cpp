#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// `tile` is rows by terms, on four waves.
TestGraph lowered(const std::string& term, const std::string& tile) {
  return after("LowerReductions", from_formula("S[m] = " + term, "X='f32', S='f32'"), tile);
}

} // namespace

TEST_CASE("lanes meet by shuffles, and waves through LDS, only where they share a row") {
  struct Case {
    const char* tile;
    size_t shuffles;
    size_t buffers;
  };
  for (const Case one :
       {Case{"[256, 4]", 0, 0}, {"[32, 32]", 3, 0}, {"[4, 256]", 6, 0}, {"[1, 1024]", 6, 1}})
    for (const char* term : {"sum(X[m,k])", "min(k if k % 3 != 1: X[m,k])"}) {
      INFO(one.tile, " ", term);
      const TestGraph test = lowered(term, one.tile);
      CHECK(count(test, "Reduce") == 0);
      CHECK(count(test, "Shuffle") == one.shuffles);
      CHECK(test.graph().coordinates("LDS").size() == one.buffers);
      CHECK_RIGHT(test.interpret("--size m=3,k=1100"));
    }
}

TEST_CASE("they meet once, after the loop, and take one place in LDS for each wave") {
  const TestGraph test = lowered("sum(X[m,k])", "[1, 1024]");
  CHECK(first(test, "Shuffle").parent().is("Kernel"));
  CHECK(test.graph().coordinates("LDS").at(0).get("size").integer() == 4);
}

TEST_CASE("only one of the waves that hold a result stores it") {
  CHECK(first(lowered("sum(X[m,k])", "[1, 1024]"), "StoreTiled").parent().is("Conditional"));
  CHECK(first(lowered("sum(X[m,k])", "[4, 256]"), "StoreTiled").parent().is("Kernel"));
}

TEST_CASE("a long sum does not drift, though one lane adds it all") {
  TestGraph test = lowered("sum(X[m,k])", "[256, 1]");
  test.apply_until("ScheduleMultiplyAndLDS");
  const Outcome outcome = test.execute("EmitAMDGPU", "--size m=1,k=20000 --fill X=0.1");
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().real("/check/whole/max_error") < 1e-3);
}
