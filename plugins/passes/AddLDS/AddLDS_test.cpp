#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("each operand of the main loop goes through a buffer of one tile") {
  TestGraph test = after("VersionAccesses", gemm(), "[32, 64, 32]");
  CHECK(test.apply("AddLDS"));
  CHECK(outline(first(test, "ForLoop")) == "LoadTiled StoreLDSTile LoadTiled StoreLDSTile "
                                           "ForLoop{LoadLDSTile LoadLDSTile Multiply}");
  CHECK(test.graph().coordinates("LDS").size() == 4); // its tail has two as well
  CHECK(test.graph().find("%A_lds").get("size").integer() == 32 * 32);
  CHECK(test.graph().find("%B_lds").get("size").integer() == 64 * 32);
  // The 256 lanes load each element once.
  CHECK(element_count(dims_of(test.graph().find("%B_stage"))) * 256 == 64 * 32);
  CHECK_RIGHT(test.interpret("--size m=37,n=70,k=75"));
  CHECK_FALSE(test.apply("AddLDS"));
}

TEST_CASE("lanes load along the axis that is contiguous in memory") {
  const TestGraph test =
      after("AddLDS", from_formula("D[m,n] = sum(A[k,m] * B[n,k])", "A='f16', B='f16', D='f16'"));
  for (const char* tensor : {"A", "B"}) {
    const Op load = accesses_to(first(test, "ForLoop"), tensor).at(0);
    const Coord element = dims_of(load.connection("tile")).back();
    CHECK(mentions(load.resolve(load.get("index").exprs().back()), element));
  }
  CHECK_RIGHT(test.interpret("--size m=40,n=45,k=53"));
}

TEST_CASE("direct marks the tiles, and leaves unaligned rows to the tail") {
  TestGraph test = after("VersionAccesses", gemm(), "[64, 64, 32]");
  test.apply("AddLDS", "direct = true");
  const Coord staged = test.graph().find("%A_stage");
  CHECK(staged.get("direct").boolean());
  CHECK(accesses_to(first(test, "ForLoop"), "A").at(0).get("aligned").integer() == 4);
  CHECK_CONTAINS(first(test, "ForLoop").get("end").expr().text(), "A % 4 == 0");
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a tile with fewer elements than lanes is not staged") {
  TestGraph test = gemm();
  test.apply_until("VersionAccesses",
                   {"ChooseTiling.tile=[16, 128, 16]", "ChooseTiling.waves=[1, 8]"});
  CHECK(test.apply("AddLDS"));
  CHECK_CONTAINS(test.remarks().at(0), "A is not staged: 512 lanes");
  CHECK(test.graph().coordinates("LDS").size() == 2);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("loads that feed no matrix instruction are left alone") {
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x)).apply("AddLDS"));
}

TEST_CASE("an operand that is not contiguous in k is transposed, unless the target's reads can") {
  const auto staged = [](const std::string& target) {
    const TestGraph test = after("AddLDS", gemm("gemm_f16_kn", target), "[64, 64, 64]");
    CHECK_RIGHT(test.interpret("--size m=37,n=70,k=140"));
    return outline(first(test, "ForLoop"));
  };
  CHECK_CONTAINS(staged("gfx942"), "LoadTiled StoreLDSTile LoadTiled Assign StoreLDSTile ForLoop");
  CHECK_CONTAINS(staged("gfx950"), "LoadTiled StoreLDSTile LoadTiled StoreLDSTile ForLoop");
}

TEST_CASE("a load that a scalar of zero skips stays where it is") {
  const TestGraph test =
      after("AddLDS", from_formula("T[m,k] = a * A[m,k]\nD[m,n] = sum(T[m,k] * B[n,k])",
                                   "A='f32', B='f32', D='f32', a='f32'"));
  CHECK(test.graph().coordinates("LDS").size() == 2);
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=53 --arg a=0 --null A"));
}
