#include "../test_support.hpp"

#include <wavesmith/draft/distribute.hpp>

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
  CHECK_CONTAINS(test.remarks().at(1), "A is not staged: the lanes cannot share");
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

TEST_CASE("short rows of scales are fetched several steps at once") {
  TestGraph test = after("VersionAccesses", gemm("gemm_mxfp4", "gfx950"), "[64, 64, 256]");
  test.apply("AddLDS");
  const Op load = accesses_to(first(test, "ForLoop"), "SA").at(0);
  const Expr column = load.resolve(load.get("index").exprs().back());
  const auto on_lane = [&](int number) {
    return substitute(column, {{lane_of(test.graph()), column.like(number)}});
  };
  CHECK((on_lane(7) - on_lane(0)).is(56));
  // Fewer steps than the buffer holds, one round of it, and a part of a further one.
  for (const int steps : {1, 8, 19})
    CHECK_RIGHT(test.interpret(fmt::format("--size m=80,n=48,k={}", 256 * steps)));
}

TEST_CASE("a tensor in the order of the lanes takes LDS only if many waves need it") {
  for (const auto& [waves, is_staged] : {std::pair("[1, 4]", false), {"[4, 1]", true}}) {
    TestGraph test = gemm("gemm_shuffled");
    test.apply_until(
        "AddLDS", {"ChooseTiling.tile=[64, 64, 128]", fmt::format("ChooseTiling.waves={}", waves)});
    CHECK(contains(test.text(), "%W_lds") == is_staged);
    CHECK(contains(test.text(), "%X_lds"));
    CHECK_RIGHT(test.interpret("--size m=37,n=80,k=384"));
  }
}
