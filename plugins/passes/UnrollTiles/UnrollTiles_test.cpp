#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph ready(const std::string& body) {
  return copy_kernel(each_step(body), R"(
    %row = Unroll(size: 2)
    %e = Unroll(size: 4)
    %wide = WaveTile(type: "f32", dims: [%row, %e]))",
                     R"("distributed", "loops_unrolled", "synchronised")");
}

/// Where in the tile each instruction of one load starts.
std::string starts_of(const std::string& attributes) {
  TestGraph test =
      ready("LoadTiled(tile: %wide, tensor: %X, index: [%row * 4 + %e]" + attributes + ")\n");
  test.apply("UnrollTiles");
  std::string starts;
  for (const Op load : in_total_order(test.graph().ops("LoadTiled")))
    starts += position_in(load, load.connection("tile")).text();
  return starts;
}

} // namespace

TEST_CASE("an access becomes one instruction for each vector that it covers") {
  CHECK(starts_of("") == "01234567");
  CHECK(starts_of(", width: 2") == "0246");
  CHECK(starts_of(", width: 8") == "0");
  CHECK(starts_of(", width: 2, at: {%row: 1}") == "46");
}

TEST_CASE("neighbouring matrix instructions add to different accumulators") {
  TestGraph test = after("VectorizeAccesses", gemm(), "[64, 64, 32]");
  CHECK(test.apply("UnrollTiles"));
  const std::vector<Op> multiplies = first(test, "ForLoop").descendants("Multiply");
  REQUIRE(multiplies.size() == 2 * 2 * 2);
  const auto result = [](Op op) { return position_in(op, op.connection("accumulator")); };
  for (size_t i = 1; i < multiplies.size(); ++i)
    CHECK(result(multiplies[i - 1]) != result(multiplies[i]));
  CHECK_RIGHT(test.interpret("--size m=70,n=45,k=101"));
  CHECK_FALSE(test.apply("UnrollTiles"));
}

TEST_CASE("single accesses and assignments are left alone") {
  CHECK_FALSE(ready(load_x + "Assign(result: %wide, value: %x)\n").apply("UnrollTiles"));
}
