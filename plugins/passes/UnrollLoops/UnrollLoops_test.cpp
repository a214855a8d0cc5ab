#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

std::string three_steps(const std::string& body, const std::string& attribute) {
  return replaced(each_step(body, attribute), "ceil_div(n, 128)", "3");
}

} // namespace

TEST_CASE("a short loop becomes copies, each with its own step and registers") {
  TestGraph test = copy_kernel(three_steps(load_x + store_x, "unroll: 3"));
  CHECK(test.apply("UnrollLoops"));
  CHECK(count(test, "ForLoop") == 0);
  std::set<Coord> tiles;
  int64_t step = 0;
  for (const Op load : test.graph().ops("LoadTiled")) {
    CHECK(load.resolve(Expr(test.graph().find("%step"))).is(step++));
    tiles.insert(load.connection("tile"));
  }
  CHECK(tiles.size() == 3);
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("a loop of unknown length guards all copies but the first, and shares its LDS") {
  TestGraph test = copy_kernel(each_step(through_lds, "unroll: 3"));
  CHECK(test.apply("UnrollLoops"));
  CHECK(count(test, "LoadTiled") == 3);
  CHECK(count(test, "Conditional") == 2);
  CHECK(test.graph().coordinates("LDS").size() == 1);
  for (const std::string n : {"0", "1", "200", "384", "385"})
    CHECK_RIGHT(test.interpret("--size n=" + n));
  CHECK_FALSE(test.apply("UnrollLoops"));
}

TEST_CASE("whole rounds need no guards, and the accumulator stays shared") {
  TestGraph test = after("SwizzleLDS", gemm());
  test.apply("AddPrefetch", "lds_buffers = 2");
  CHECK(test.apply("UnrollLoops"));
  const Op steady = first(test, "ForLoop");
  const std::vector<Op> multiplies = steady.descendants("Multiply");
  REQUIRE(multiplies.size() == 2);
  CHECK(multiplies[0].connection("accumulator") == multiplies[1].connection("accumulator"));
  CHECK(steady.descendants("Conditional").empty());
  for (const Op store : steady.descendants("StoreLDSTile"))
    CHECK(store.resolve("slot").constant().has_value());
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=115"));
}

TEST_CASE("a loop that does not ask is left alone") {
  CHECK_FALSE(copy_kernel(three_steps(load_x + store_x, "")).apply("UnrollLoops"));
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x, "unroll: 1")).apply("UnrollLoops"));
}

TEST_CASE("a loop that is too large, or that changes its bounds, is refused") {
  CHECK_CONTAINS(refusal(copy_kernel(each_step(load_x, "unroll: 60000")), "UnrollLoops"),
                 "unrolling the loop over %step 60000 times");
  const std::string assign = "Assign(result: %last, value: 2)\n";
  const std::string loop = replaced(each_step(assign, "unroll: 2"), "ceil_div(n, 128)", "%last");
  CHECK_CONTAINS(
      refusal(copy_kernel(assign + loop, R"(%last = Variable(type: "i64", time: "workgroup"))"),
              "UnrollLoops"),
      "changes its own bounds");
}
