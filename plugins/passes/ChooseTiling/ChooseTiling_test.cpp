#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

int64_t chosen(const TestGraph& test, const std::string& dimension, const char* key) {
  return test.graph().find(dimension).get(key).integer_or(0);
}

std::string refusal_of(const std::string& options) {
  return refusal(gemm(), "ChooseTiling", options);
}

struct Choice {
  int64_t rows, columns, depth, tiles;
};

Choice choice_for(int64_t m, int64_t n, int64_t k, TestGraph kernel = gemm(),
                  const std::string& options = "") {
  TestGraph test = expecting({{"m", m}, {"n", n}, {"k", k}}, std::move(kernel));
  test.apply("ChooseTiling", options);
  const int64_t rows = chosen(test, "%m", "tile");
  const int64_t columns = chosen(test, "%n", "tile");
  return {rows, columns, chosen(test, "%k", "tile"),
          (m + rows - 1) / rows * ((n + columns - 1) / columns)};
}

} // namespace

TEST_CASE("the options are recorded, and the operations stay as they are") {
  TestGraph test = gemm();
  test.apply_until("FuseReductions");
  const std::string before = outline(test);
  CHECK(test.apply("ChooseTiling", "tile=[32, 128, 8]\nwaves=[1, 2]\ninstruction=[32, 32, 8]"));
  CHECK(chosen(test, "%m", "tile") == 32);
  CHECK(chosen(test, "%n", "tile") == 128);
  CHECK(chosen(test, "%k", "tile") == 8);
  CHECK(chosen(test, "%m", "waves") == 1);
  CHECK(chosen(test, "%n", "waves") == 2);
  CHECK(first(test, "Kernel").get("waves").integer() == 2);
  CHECK_CONTAINS(first(test, "TensorContraction").get("instruction").string(), "32x32x8");
  CHECK(outline(test) == before);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a side of one instruction gets one wave") {
  const TestGraph test = after("ChooseTiling", gemm(), "[16, 64, 16]");
  CHECK(chosen(test, "%m", "waves") == 1);
  CHECK(chosen(test, "%n", "waves") == 4);
}

TEST_CASE("a batch index is not tiled") {
  TestGraph test = from_formula("D[b,m,n] = sum(A[b,m,k] * B[b,k,n])", "A='f16', B='f16', D='f16'");
  test.apply("ChooseTiling");
  CHECK(chosen(test, "%b", "tile") == 0);
  CHECK(chosen(test, "%m", "tile") > 1);
}

TEST_CASE("without a sum, the lanes share the tile evenly") {
  TestGraph test = elementwise();
  test.apply("ChooseTiling", "waves=[3, 1]");
  const int64_t elements = chosen(test, "%m", "tile") * chosen(test, "%n", "tile");
  CHECK(elements > 0);
  CHECK(elements % 192 == 0);
}

TEST_CASE("options that cannot work are refused by name") {
  CHECK_CONTAINS(refusal_of("tile=[64, 64]"), "ChooseTiling.tile = [64, 64] must be 3 numbers");
  CHECK_CONTAINS(refusal_of("waves=[0, 1]"), "ChooseTiling.waves = [0, 1] must be 2 numbers");
  CHECK_CONTAINS(refusal_of("tile=[64, 64, 20]"), "must be a multiple of [32, 32, 16]");
  CHECK_CONTAINS(refusal_of("waves=[8, 4]"), "makes 32 waves");
  CHECK_CONTAINS(refusal_of("tile=[512, 512, 16]"), "needs 512 registers");
  CHECK_CONTAINS(refusal_of("instruction=[8, 8, 8]"), "it has [16, 16, 16]");
  CHECK_CONTAINS(refusal(elementwise(), "ChooseTiling", "tile=[3, 50]"), "each of the 256 lanes");
  CHECK_CONTAINS(
      refusal(from_formula("Y[n] = X[n]", "X='f32', Y='f32'"), "ChooseTiling", "tile=[2, 256]"),
      "the output has one");
}

TEST_CASE("the fastest instruction that divides the tile is taken") {
  const auto instruction = [](const std::string& tile) {
    const TestGraph test = after("ChooseTiling", gemm("gemm_f16", "gfx950"), tile);
    return std::string(first(test, "TensorContraction").get("instruction").string());
  };
  CHECK(instruction("[]") == "v_mfma_f32_16x16x32_f16");
  CHECK(instruction("[64, 64, 16]") == "v_mfma_f32_32x32x16_f16");
  CHECK(instruction("[16, 64, 16]") == "v_mfma_f32_16x16x16_f16");
}

TEST_CASE("operands of different types meet in the narrowest that holds both") {
  for (const auto& [types, instruction] :
       {std::pair<std::string, std::string>{"A='i8', B='f16'", "_f16"},
        {"A='bf16', B='e5m2fnuz'", "_bf16"},
        {"A='f16', B='bf16'", "_xf32"},
        {"A='f16', B='f32'", "x4_f32"},
        {"A='i8', B='u4'", "_i8"},
        {"A='u8', B='i8'", "_f16"},
        {"A='e2m1', B='e4m3fnuz'", "_fp8_fp8"},
        {"A='f16', B='f64'", "_f64"},
        {"A='e4m3fnuz', B='e5m2fnuz'", "_bf8_fp8"}}) {
    const TestGraph test = after(
        "ChooseTiling", from_formula("D[m,n] = sum(A[m,k] * B[n,k])", types + ", D='f32'"), "[]");
    CHECK_CONTAINS(first(test, "TensorContraction").get("instruction").string(), instruction);
  }
}

TEST_CASE("an instruction that flushes f16 takes a promise") {
  const auto instruction = [](const std::string& assume) {
    TestGraph test("name = 'g'\ncompute = 'D[m,n] = sum(A[m,k] * B[n,k])'\n"
                   "types = { A = 'f16', B = 'f16', D = 'f32' }\n" +
                       assume,
                   "gfx90a");
    test.apply("ChooseTiling");
    return std::string(first(test, "TensorContraction").get("instruction").string());
  };
  CHECK(instruction("").ends_with("f32"));
  CHECK(instruction("assume.flush_subnormals = true").ends_with("f16"));
}

TEST_CASE("a chain widens its operands where the quickest instruction would take their scales") {
  TestGraph test(R"toml(name = 'g'
compute = 'O[q] = max(t: sum(d: Q[q,d] * SQ[q,d/32] * K[t,d] * SK[t,d/32]))'
types = { Q = 'e4m3', K = 'e4m3', SQ = 'e8m0', SK = 'e8m0', O = 'f32' }
sizes = { d = 128 })toml",
                 "gfx950");
  test.apply("ChooseTiling");
  CHECK(test.graph().find("%t").get("part"));
  CHECK(first(test, "TensorContraction").get("instruction").string().ends_with("bf16"));
}

TEST_CASE("expected sizes make the tile thin") {
  const TestGraph decode = after("ChooseTiling", expecting({{"m", 3}, {"n", 4096}}, gemm()), "[]");
  CHECK(chosen(decode, "%m", "tile") == 16);
  CHECK(chosen(decode, "%n", "tile") <= 64);
  CHECK(chosen(after("ChooseTiling", expecting({{"m", 3}}, gemm()), "[]"), "%m", "tile") == 16);
  CHECK(chosen(after("ChooseTiling", expecting({{"n", 90}}, gemm()), "[]"), "%n", "tile") == 96);
  CHECK(chosen(after("ChooseTiling", expecting({{"n", 30}}, elementwise()), "[]"), "%n", "tile") ==
        32);
}

TEST_CASE("a transposition is tiled along the last index of both tensors") {
  const TestGraph test =
      after("ChooseTiling", from_formula("Y[i,b,j] = X[b,j,i]", "X='f32', Y='f32'"), "[]");
  CHECK(chosen(test, "%i", "tile") == 64);
  CHECK(chosen(test, "%b", "tile") == 0);
}

TEST_CASE("a product that no matrix instruction can do is tiled like any other sum") {
  const TemporaryFolder folder;
  const std::string file = read_file(config_path("targets/gfx942.toml"));
  const std::string target = folder.write("bare.toml", file.substr(0, file.find("[[matrix]]")));
  const TestGraph test = after("ChooseTiling", gemm("gemm_f16", target), "[]");
  CHECK(count(test, "Reduce") == 1);
  CHECK(chosen(test, "%k", "lanes") > 1);
}

TEST_CASE("a row that is read twice stays in registers if it fits") {
  const auto held = [](int64_t length) {
    return chosen(after("ChooseTiling", expecting({{"k", length}}, gemm("softmax")), "[]"), "%k",
                  "resident");
  };
  CHECK(held(128) == 128);
  CHECK(held(8192) == 8192);
  CHECK(held(1 << 20) == 0);
}

TEST_CASE("shrink halves the tile that it would choose") {
  const Choice usual = choice_for(4096, 4096, 4096, gemm(), "large = false");
  const Choice shrunk = choice_for(4096, 4096, 4096, gemm(), "shrink = 1");
  CHECK(2 * shrunk.rows * shrunk.columns * shrunk.depth ==
        usual.rows * usual.columns * usual.depth);
}

TEST_CASE("the tile is large unless the output is small or an operand takes f32") {
  const auto rows = [](TestGraph test) {
    test.apply("ChooseTiling");
    return chosen(test, "%m", "tile");
  };
  CHECK(rows(gemm()) == 256);
  CHECK(rows(expecting({{"m", 4096}, {"n", 4096}}, gemm("gemm_f16", "gfx950"))) == 256);
  CHECK(rows(expecting({{"m", 1024}, {"n", 1024}}, gemm())) < 128);
  const std::string types = "A='f16', B='f16', C='f16', D='f16', a='f32', b='f32'";
  CHECK(rows(from_formula("D[m,n] = a * sum(exp(A[m,k]) * B[n,k]) + b * C[m,n]", types)) == 128);
}

TEST_CASE("known sizes get about one tile for each compute unit of the target") {
  for (const auto& [target, units] : {std::pair{"gfx942", 304}, {"gfx950", 256}, {"gfx90a", 110}})
    for (const int64_t size : {512, 1024, 2048}) {
      CAPTURE(target);
      CAPTURE(size);
      const int64_t tiles = choice_for(size, size, size, gemm("gemm_f16_aligned", target)).tiles;
      CHECK(tiles <= units);
      CHECK(2 * tiles > units);
    }
}

TEST_CASE("a long sum gets larger tiles only if it may be split") {
  CHECK(choice_for(256, 256, 65536).tiles <= 32);
  CHECK(choice_for(256, 256, 65536, gemm(), "split = false").tiles >= 64);
}

TEST_CASE("a tile is no deeper than a short sum") { CHECK(choice_for(64, 64, 64).depth == 64); }

TEST_CASE("a deeper tile does not cost the room for a second step in LDS") {
  for (const Choice choice : {choice_for(128, 28672, 4096), choice_for(96, 5120, 5120)}) {
    const int64_t step_bytes = (choice.rows + choice.columns) * choice.depth * 2;
    CHECK(2 * step_bytes <= 65536);
  }
}

TEST_CASE("an output that fills the device many times gets no small tile") {
  const Choice choice = choice_for(2048, 6144, 4096, gemm("gemm_f32_aligned"));
  CHECK(std::min(choice.rows, choice.columns) >= 128);
  CHECK(choice_for(16, 1 << 20, 4096).rows == 16);
}

TEST_CASE("known sizes do not override large = false, and may be 0 or huge") {
  const Choice choice = choice_for(2048, 6144, 4096, gemm(), "large = false");
  CHECK(choice.rows * choice.columns <= 128 * 128);
  CHECK(choice_for(0, 0, 0).rows == 16);
  CHECK(choice_for(INT32_MAX, INT32_MAX, INT32_MAX).rows == 256);
}

TEST_CASE("a target that gives no speeds gets the plain rule") {
  const TemporaryFolder folder;
  std::string file = read_file(config_path("targets/gfx942.toml"));
  file.erase(file.find("[model]"), file.find("[[matrix]]") - file.find("[model]"));
  const std::string target = folder.write("untimed.toml", file);
  CHECK(choice_for(1024, 1024, 1024, gemm("gemm_f16", target)).rows == 128);
  CHECK(choice_for(4096, 4096, 4096, gemm("gemm_f16", target)).rows == 256);
}
