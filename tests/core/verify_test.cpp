#include "small_graph.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

using Cases = std::vector<std::pair<std::string, std::string>>;

void check_refused(const std::string& text, std::string_view place, std::string_view cause) {
  const std::string message = error_of([&] { const TestGraph test(text); });
  CHECK_CONTAINS(message, place);
  CHECK_CONTAINS(message, cause);
}

/// Each body breaks one rule, on its first line.
void check_bodies(const Cases& cases, std::string_view declarations = "") {
  for (const auto& [body, cause] : cases)
    check_refused(small_text(body, declarations), "test:6: ", cause);
}

} // namespace

TEST_CASE("the verifier refuses bad coordinates and edges") {
  for (const auto& [declaration, cause] :
       Cases{{"%x = Dimension()", "%x: `size` is missing"},
             {"%x = Dimension(size: -1)", "`size` cannot be negative"},
             {"%x = Dimension(size: %lane)", "`size` must be known at launch"},
             {"%x = Lane(size: 32)", "the target's wave size, 64"},
             {"%x = Workgroup(size: 2, axis: 3)", "`axis` must be 0, 1 or 2"},
             {R"(x = Parameter(type: "f17"))", "`type` must be the name of a type"},
             {R"(x = Parameter(type: "i64", min: 2, max: 1))", "`min` is above `max`"},
             {R"(%x = Variable(type: "i64", time: "launch"))", "a Variable's time is"},
             {R"(%x = Argument(type: "ptr", value: alpha))", "f32 cannot be passed as"},
             {R"(%x = Tensor(type: "f32", base: X, sizes: [n], strides: []))", "equally long"},
             {R"(%x = MacroTile(type: "f32", axes: [%row, %row]))", "lists %row twice"},
             {R"(%x = WaveTile(type: "f32", dims: [%lane]))", "must list free dimensions"},
             {R"(%x = WaveTile(type: "f32", dims: [%i]))", "must be a constant"},
             {R"(%x = WaveTile(type: "f32", dims: [], axes: [%row]))", "one entry for each"},
             {R"(%x = WaveTile(type: "f32", dims: [%row]) %x <- View(%s))", "number of elements"},
             {R"(%x = LDS(type: "f32", size: 4) %x <- Duplicate(%s))", "storage of one kind"},
             {"%x = Dimension(size: 4) %x <- Map(%v)", "cannot read the storage %v"},
             {"%x = Dimension(size: 4) %x <- Map(%i, %j)", "has one input"},
             {"%x = ForLoop(size: 4) %x <- PassThrough(%j)", "must be a Dimension"}})
    check_refused(small_text("", declaration), "test:4: ", cause);
}

TEST_CASE("the verifier refuses bad structure and scope") {
  check_bodies({
      {"Kernel(waves: 1, grid: [1]) {}", "kernels stand at the top level"},
      {"} NOP Kernel(waves: 1, grid: [1]) {", "kernels stand at the top level"},
      {"} Kernel(waves: 1, grid: []) {", "`grid` has one to three sizes"},
      {"} Kernel(waves: 99, grid: [1]) {", "`waves` must lie between"},
      {"} Kernel(waves: 1, grid: [1]) { Assign(result: %v, value: %wave)", "number of waves"},
      {"Assign(value: 1)", "`result` is not connected"},
      {"Await(lds: %X)", "`lds` must be a LDS, but is a Tensor"},
      {"SetPriority(level: 4)", "`level` must lie between 0 and 3"},
      {"Conditional(condition: n) {}", "`condition` must be a bool expression"},
      {"Conditional(condition: %lane < 3) {}", "must be known per wave, but varies per lane"},
      {"ForLoop(counter: %i, begin: 0, end: %wave) {}", "`end` must be known per workgroup"},
      {"ForLoop(counter: %i, begin: 0, end: n) { ForLoop(counter: %i, begin: 0, end: n) {} }",
       "has the same counter"},
      {"Assign(result: %v, value: %i)", "%i has no value here"},
      {"NOP(at: {n: 1})", "`at` binds root dimensions"},
      {"Assign(result: %s, value: alpha, at: {%e: 4})", "puts %e outside its size"},
      {"Assign(result: %s, value: alpha, at: {%e: 3 - %e})", "%e has no value here"},
      {"Assign(result: %u, value: 1) Assign(result: %v, value: %u) after []",
       "nothing orders two operations on %u"},
  });
}

TEST_CASE("the verifier refuses bad arithmetic") {
  check_bodies(
      {{"Assign(result: %s, value: n)", "the value is i64, but the result holds f32"},
       {"Assign(result: %u, value: %lane)", "the value varies per lane"},
       {"Assign(result: %s, value: %X)", "%X is memory"},
       {"Assign(result: %s, value: %macro)", "a MacroTile cannot meet registers"},
       {"Assign(result: %total, value: i32(%macro))", "runs over %row, which the result lacks"},
       {"TensorContraction(accumulator: %macro, a: %total, b: %total)", "neither operand runs"},
       {"TensorContraction(accumulator: %total, a: %macro, b: %macro)", "must hold floats"},
       {R"(Multiply(accumulator: %s, a: %t, b: %t, instruction: "v_mfma_f32_16x16x16_f16"))",
        "does not multiply f32 by f32"}},
      R"(%total = MacroTile(type: "i32", axes: []))");
}

TEST_CASE("an operation on a MacroTile cannot tell lanes or waves apart") {
  check_bodies({{"Assign(result: %macro, value: f32(%lane))", "%lane varies per lane"},
                {"Assign(result: %macro, value: f32(%v))", "%v varies per lane"},
                {"LoadTiled(tile: %macro, tensor: %X, index: [%x])", "%wave varies per wave"}},
               "%x = Dimension(size: 32) %x <- Tile(%wave, %row)");
  CHECK_NOTHROW(SmallGraph("Assign(result: %macro, value: f32(%row + %group + %u))"));
}

TEST_CASE("the verifier refuses bad accesses") {
  check_bodies(
      {{"LoadTiled(tile: %s, tensor: %X)", "`index` is missing"},
       {"LoadTiled(tile: %s, tensor: %X, index: [0, 0])", "`index` must have 1 entries"},
       {"LoadTiled(tile: %s, tensor: %X, index: [i64(%t)])", "only the value of an Assign"},
       {"LoadTiled(tile: %half, tensor: %X, index: [0])", "the tile holds f16, but %X holds f32"},
       {"LoadTiled(tile: %s, tensor: %X, index: [%e], width: 3)", "`width` must divide"},
       {"LoadTiled(tile: %s, tensor: %X, index: [%e], width: 2, at: {%e: 1})", "multiple of"},
       {"LoadTiled(tile: %s, tensor: %X, base: X, offset: 0)", "`at` must fix all the dims"},
       {"LoadTiled(tile: %s, tensor: %X, base: %lane, offset: 0, at: {%e: 0})", "known per wave"},
       {"StoreLDSTile(tile: %s, lds: %lds)", "`position` is missing"},
       {"StoreLDSTile(tile: %s, lds: %lds, position: %e, slot: 2)", "between 0 and 1"}},
      R"(%half = WaveTile(type: "f16", dims: [%e]))");
}

TEST_CASE("the verifier sees what an edit breaks elsewhere") {
  const SmallGraph test(R"(ForLoop(id: "loop", counter: %i, begin: 0, end: n) {
    Assign(id: "use", result: %v, value: %i + %wave + %u) NOP(id: "next") })");
  std::string cause = "%i has no value here";
  SUBCASE("moving out of a loop") { test.op("use").move_to(test.kernel().body()); }
  SUBCASE("another counter") { test.op("loop").connect("counter", test.coord("%j")); }
  SUBCASE("another number of waves") {
    test.kernel().set("waves", 4);
    cause = "the kernel's number of waves";
  }
  SUBCASE("an erased coordinate") {
    test.coord("%u").erase();
    cause = "an erased coordinate";
  }
  SUBCASE("a cycle") {
    link(test.op("next"), test.op("use"));
    cause = "form a cycle";
  }
  CHECK_CONTAINS(error_of([&] { test.verify(); }), cause);
}
