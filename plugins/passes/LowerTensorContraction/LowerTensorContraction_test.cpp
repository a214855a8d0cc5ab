#include "../test_support.hpp"

#include <wavesmith/draft/distribute.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("each instruction and each shape of waves gives the right product") {
  for (const std::string options :
       {"waves=[2, 2]", "waves=[1, 4]", "waves=[1, 1]", "waves=[2, 1]\ninstruction=[32, 32, 8]"}) {
    CAPTURE(options);
    TestGraph test = gemm();
    test.apply("ChooseTiling", "tile=[64, 64, 48]\n" + options);
    test.apply("LowerTile");
    CHECK(test.apply("LowerTensorContraction"));
    CHECK(count(test, "TensorContraction") == 0);
    CHECK(test.graph().coordinates("MacroTile").empty());
    // No lane holds a result that another has too.
    const int64_t lanes = first(test, "Kernel").get("waves").integer() * 64;
    const Coord sum = first(test, "Multiply").connection("accumulator");
    CHECK(element_count(dims_of(sum)) * lanes == 64 * 64);
    CHECK_RIGHT(test.interpret("--size m=70,n=45,k=53"));
  }
}

TEST_CASE("a lane's neighbouring results are neighbours in the output") {
  const TestGraph test = after("LowerTensorContraction", gemm());
  const Op store = first(test, "StoreTiled");
  const Coord element = dims_of(store.connection("tile")).back();
  const Expr column = store.resolve(store.get("index").exprs().back());
  CHECK(element.static_size() == 4);
  CHECK_FALSE(mentions(column - element, element));
}

TEST_CASE("the output is finished row by row, and what all rows share comes first") {
  const TestGraph test = after("LowerTensorContraction",
                               from_formula("D[m,n] = sum(A[k,m] * B[k,n]) + C[m,n] + S[n]",
                                            "A='f16', B='f16', C='f16', S='f32', D='f32'"),
                               "[64, 32, 16]");
  const Op kernel = first(test, "Kernel");
  const Op rows = first(test, "StoreTiled").parent();
  CHECK(rows.resolve("end").is(2));
  CHECK(accesses_to(rows, "C").size() == 1);
  CHECK(order(accesses_to(kernel, "S").at(0), rows) == WS_BEFORE);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a kernel without a contraction is left alone") {
  CHECK_FALSE(after("LowerTile", elementwise(), "[]").apply("LowerTensorContraction"));
}

TEST_CASE("a tile must have rows and columns") {
  TestGraph test = after("ChooseTiling", gemm());
  test.graph().find("%m").set("tile", 1);
  test.apply("LowerTile");
  CHECK_CONTAINS(refusal(std::move(test), "LowerTensorContraction"), "each operand needs an axis");
}

TEST_CASE("block scales go to the instruction, one for each block") {
  const TestGraph test =
      after("LowerTensorContraction", gemm("gemm_mxfp4", "gfx950"), "[32, 32, 256]");
  const Op multiply = first(test, "Multiply");
  CHECK(outline(multiply.parent()) == "LoadTiled LoadTiled LoadTiled LoadTiled Multiply");
  for (const char* role : {"a_scale", "b_scale"})
    CHECK(element_count(axes_of(multiply.connection(role))) == 32 * 256 / 32);
  CHECK(test.graph().coordinates("MacroTile").empty());
  CHECK_RIGHT(test.interpret("--size m=48,n=16,k=512"));
}

TEST_CASE("scales that the instruction cannot take multiply their operand first") {
  const TestGraph test = after("LowerTensorContraction",
                               from_formula("D[m,n] = sum(A[m,k] * S[m,k/16] * B[n,k])",
                                            "A='e4m3', S='e8m0', B='e4m3', D='f32'", "gfx950"));
  CHECK_FALSE(first(test, "Multiply").connection("a_scale"));
  CHECK(first(test, "Multiply").connection("a").type() == WS_BF16);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("rows take turns for a transposed tensor only as far as registers allow") {
  const auto turns = [](const std::string& type) {
    const TestGraph test =
        after("LowerTensorContraction",
              from_formula("D[m,n] = sum(A[m,k] * B[n,k]) + C[n,m] + E[m,n]",
                           fmt::format("A='f16', B='f16', C='f16', D='{0}', E='{0}'", type)),
              "[128, 128, 16]");
    const Coord turn = test.graph().find("%m_turn");
    return turn ? turn.static_size() : 1;
  };
  CHECK(turns("f16") > 1);
  CHECK(turns("f64") == 1);
}

TEST_CASE("scales that no narrow operand could hold go onto each block's partial sum") {
  for (const auto& [type, sum] : {std::pair("e4m3fnuz", WS_F32), {"i8", WS_I32}}) {
    const TestGraph test =
        after("LowerTensorContraction",
              from_formula("D[m,n] = sum(A[m,k] * SA[m,k/64] * B[n,k] * SB[n/16,k/128])",
                           fmt::format("A='{0}', B='{0}', SA='f32', SB='f16', D='f32'", type)),
              "[32, 64, 128]");
    const Op multiply = first(test, "Multiply");
    CHECK(type_name(multiply.connection("a").type()) == type);
    CHECK(multiply.connection("accumulator").name() == "partial_sum");
    CHECK(multiply.connection("accumulator").type() == sum);
    CHECK_RIGHT(test.interpret("--size m=37,n=70,k=331"));
  }
}

TEST_CASE("a scale that lasts for several slices is loaded once for them all") {
  const TestGraph test =
      after("LowerTensorContraction", gemm("gemm_int4_weights"), "[128, 128, 512]");
  const Op slices = first(test, "Multiply").parent();
  CHECK(accesses_to(slices, "W").size() == 1);
  CHECK(accesses_to(slices, "S").empty());
  CHECK(accesses_to(slices.parent(), "S").size() == 1);
  CHECK(slices.parent().resolve("end").is(4));
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=640"));
}
