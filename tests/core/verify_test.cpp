#include "small_graph.hpp"

#include <wavesmith/find.hpp>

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

TEST_CASE("the verifier refuses a bad Reduce or Shuffle") {
  const std::string declarations =
      R"(%total = MacroTile(type: "f32", axes: []) )"
      R"(%own = WaveTile(type: "f32", dims: []) )"
      R"(%all = WaveTile(type: "f32", dims: [], axes: [], layout: []) )"
      R"(%half = WaveTile(type: "f16", dims: []))";
  const auto reduce = [](const char* result, const char* tile, const char* by,
                         const char* factors) {
    return fmt::format(R"(Reduce(result: %{}, tile: %{}, by: "{}", factors: {}))", result, tile, by,
                       factors);
  };
  check_bodies(
      {{reduce("total", "macro", "mean", "[%macro]"), "`by` is \"sum\""},
       {reduce("total", "macro", "sum", "[]"), "at least one factor"},
       {reduce("total", "macro", "max", "[%macro, alpha]"), "a max has one factor"},
       {reduce("total", "macro", "sum", "[%row]"), "a factor is i64"},
       {reduce("total", "macro", "sum", "[%total]"), "cannot read its own result"},
       {reduce("macro", "total", "sum", "[alpha]"), "%row, which the tile lacks"},
       {reduce("own", "macro", "sum", "[alpha]"), "a MacroTile cannot meet registers"},
       {reduce("own", "s", "sum", "[alpha], where: %row < 3"), "%row has no value"},
       {reduce("half", "s", "sum", "[%half]"), "must hold f32, f64, i32 or i64"},
       {reduce("all", "s", "sum", "[%s]"), "the tile needs them too"},
       {R"(ReduceBlocks(result: %total, tile: %macro, by: "sum", factors: [%macro], block: 2))",
        "must have the same `axes`"},
       {"Shuffle(result: %half, source: %half, flip: 1)", "32 or 64 bits"},
       {"Shuffle(result: %own, source: %s, flip: 1)", "which the result lacks"},
       {"Shuffle(result: %s, source: %t, flip: 64)", "below the wave size"}},
      declarations);
  const SmallGraph test(reduce("own", "s", "sum", "[%t, fma(alpha, 2, 1)], where: %e < n"),
                        declarations);
  // The tile gives only the space.
  const Op op = test.graph().ops("Reduce").at(0);
  CHECK((reads(op, test.coord("%t")) && !reads(op, test.coord("%s"))));
  CHECK((reads(op, test.coord("%own")) && writes(op, test.coord("%own"))));
  CHECK_CONTAINS(error_of([&] { test.expr("quick_rcp(f64(alpha))"); }), "does not take f64");
  CHECK(substitute(test.expr("fma(f32(2), 3, round(f32(2.5))) + log2(f32(8))"), {}).text() ==
        "f32(11.0)");
}

TEST_CASE("a misspelt hint is an error, and a plugin's own attribute is none") {
  const auto loop = [](const char* more) {
    return fmt::format("ForLoop(counter: %i, begin: 0, end: n, {}) {{}}", more);
  };
  check_bodies({{loop("tial: true"), "did you mean `tail`"},
                {loop("sheduled: true"), "did you mean `scheduled`"},
                {loop("tail: 1"), "`tail` must be true or false"},
                {"NOP(stagge: 1)", "did you mean `stage`"}});
  check_refused(small_text("", R"(%x = WaveTile(type: "f32", dims: [], direkt: true))"), "test:4",
                "did you mean `direct`");
  for (const char* own :
       {"hurried: true", "tile: true", "state: \"hot\"", "tail: true, tall: true"})
    CHECK_NOTHROW(SmallGraph(loop(own)));
}

TEST_CASE("tiles that meet must hold the same elements") {
  const auto tile = [](const char* name, const char* type, const char* axes, const char* layout) {
    return fmt::format(R"(%{} = WaveTile(type: "{}", dims: [%e], axes: [{}], layout: [{}]) )", name,
                       type, axes, layout);
  };
  const std::string declarations =
      "%m = Dimension(size: 32) %n = Dimension(size: 16) %k = Dimension(size: 16) " +
      tile("d", "f32", "%m, %n", "%wave * 16 + %lane / 16 * 4 + %e, %lane % 16") +
      tile("same", "f32", "%n, %m",
           "%lane % 4 + %lane / 4 % 4 * 4, %lane / 16 * 4 + %e + %wave * 16") +
      tile("turned", "f32", "%m, %n", "%wave * 16 + %lane / 16 * 4 + %e, 15 - %lane % 16") +
      tile("a", "f16", "%m, %k", "%wave * 16 + %lane % 16, %e * 4 + %lane / 16") +
      tile("b", "f16", "%k, %n", "%e * 4 + %lane / 16, %lane % 16") +
      tile("other_k", "f16", "%k, %n", "%lane / 16 * 4 + %e, %lane % 16") +
      tile("one_wave", "f16", "%m, %k", "%lane % 16, %e * 4 + %lane / 16");
  const auto multiply = [](const char* d, const char* a, const char* b) {
    return fmt::format(
        R"(Multiply(accumulator: %{}, a: %{}, b: %{}, instruction: "v_mfma_f32_16x16x16_f16") )", d,
        a, b);
  };
  check_bodies({{"Assign(result: %d, value: %turned)", "along %n"},
                {R"(Reduce(result: %same, tile: %d, by: "sum", factors: [%turned]))", "along %n"},
                {multiply("d", "a", "b") + multiply("turned", "a", "b"), "along %n"},
                {multiply("d", "a", "other_k"), "along %k"},
                {multiply("d", "one_wave", "b"), "along %m"},
                {multiply("d", "b", "a"), "do not hold the same elements"}},
               declarations);
  CHECK_NOTHROW(SmallGraph("Assign(result: %d, value: %same + %s) " + multiply("same", "a", "b"),
                           declarations));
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
       {"LoadTiled(tile: %s, tensor: %X, index: [i64(%t)])", "only an Assign"},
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
