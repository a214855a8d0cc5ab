// Graphs of MacroTiles, as the frontend and the first passes leave them.
#include "case.hpp"

#include <cmath>

using namespace wavesmith;

namespace {

/// Y[i] = VALUE, for X[i] in %x.
Case elementwise(const Numbers& input, const std::string& value, ws_type type = WS_F32) {
  const auto count = std::ssize(input);
  return {.tensors = {{"X", {count}, input}, {"Y", {count}, {}, type}},
          .coordinates = fmt::format(R"(
            n = Parameter(type: "i64", min: 0, max: 1000000000000)
            s = Parameter(type: "f32")
            %i = Dimension(size: n)
            %x = MacroTile(type: "f32", axes: [%i])
            %y = MacroTile(type: "{}", axes: [%i]))",
                                     type_name(type)),
          .control = fmt::format(R"(
            LoadTiled(tile: %x, tensor: %X, index: [%i])
            Assign(result: %y, value: {})
            StoreTiled(tile: %y, tensor: %Y, index: [%i]))",
                                 value),
          .parameters = {{"n", {.integer = count}}, {"s", {.real = 0}}}};
}

/// Y[m,n] = sum(A[m,k] * B[k,n]), on whole tensors.
Case whole_product(int64_t m, int64_t n, int64_t k, const Numbers& a, const Numbers& b,
                   ws_type type = WS_F32) {
  return {.tensors = {{"A", {m, k}, a, type}, {"B", {k, n}, b, type}, {"Y", {m, n}, {}, type}},
          .coordinates = fmt::format(R"(
            %m = Dimension(size: {1})
            %n = Dimension(size: {2})
            %k = Dimension(size: {3})
            %a = MacroTile(type: "{0}", axes: [%m, %k])
            %b = MacroTile(type: "{0}", axes: [%k, %n])
            %y = MacroTile(type: "{0}", axes: [%m, %n]))",
                                     type_name(type), m, n, k),
          .control = fmt::format(R"(
            LoadTiled(tile: %a, tensor: %A, index: [%m, %k])
            LoadTiled(tile: %b, tensor: %B, index: [%k, %n])
            Assign(result: %y, value: {}(0))
            TensorContraction(accumulator: %y, a: %a, b: %b)
            StoreTiled(tile: %y, tensor: %Y, index: [%m, %n]))",
                                 type_name(type))};
}

} // namespace

TEST_CASE("Assign works element by element, over a size given at run time") {
  CHECK(elementwise(count_up(150), "%x * 2 + f32(%i % 7)").output() ==
        tabulate(150, [](int i) { return 2 * i + i % 7; }));
  CHECK(elementwise({4, 9, -1}, "select(%x < 0, abs(%x), sqrt(%x))").output() == Numbers{2, 3, 1});
}

TEST_CASE("Integer division rounds down, by a power of two as by any number") {
  const Numbers input{-9, -8, -1, 0, 7};
  CHECK(elementwise(input, "f32(i64(%x) / 4)").output() == Numbers{-3, -2, -1, 0, 1});
  CHECK(elementwise(input, "f32(i64(%x) % 4)").output() == Numbers{3, 0, 3, 0, 3});
  CHECK(elementwise(input, "f32(i64(%x) / 3)").output() == Numbers{-3, -3, -1, 0, 2});
}

TEST_CASE("Conversions round and saturate, and sub-byte elements are packed") {
  CHECK(elementwise({2049, 2051}, "f16(%x)", WS_F16).output() == Numbers{2048, 2052});
  CHECK(elementwise({300, -300, 2.5}, "i8(%x)", WS_I8).output() == Numbers{127, -128, 2});
  CHECK(elementwise({0.5, 9, -3, 1}, "e2m1(%x)", WS_E2M1).output() == Numbers{0.5, 6, -3, 1});
}

TEST_CASE("A zero scale hides NaN, and a tile that was never loaded") {
  const Case test = elementwise({NAN, 1}, "scale(s, %x) + 3");
  CHECK(test.output() == Numbers{3, 3});
  Case unloaded = test.with("LoadTiled(tile: %x, tensor: %X, index: [%i])", "");
  CHECK(unloaded.output() == Numbers{3, 3});
  unloaded.parameters["s"].real = 2;
  check_finding(unloaded, "uninitialised at StoreTiled", "the stored value");
}

TEST_CASE("Outside a tensor's sizes a load gives 0 and a store does nothing") {
  const Case test = elementwise({5, 6, 7}, "%x");
  CHECK(test.with("%X, index: [%i]", "%X, index: [%i + 1]").output() == Numbers{6, 7, 0});
  CHECK(test.with("%X, index: [%i]", "%X, index: [%i - 1]").output() == Numbers{0, 5, 6});
  const Result result = test.with("%Y, index: [%i]", "%Y, index: [%i + 2]").run();
  CHECK(result.tensors.at("Y") == Numbers{untouched, untouched, 5});
  CHECK(result.read_bytes.at("X") == 12);
  CHECK(result.written_bytes.at("Y") == 4);
  CHECK(result.written_bytes.at("X") == 0);
}

TEST_CASE("A size of zero covers nothing") {
  Case test = elementwise({5}, "%x");
  test.parameters["n"].integer = 0;
  CHECK(test.output() == Numbers{untouched});
}

TEST_CASE("Tiles broadcast, from rank 0 up, and a Variable can stand between them") {
  const Case test{
      .tensors = {{"S", {}, {10}}, {"R", {2}, {100, 200}}, {"Y", {2, 3}, {}, WS_F32, 2}},
      .coordinates = R"(
                    %m = Dimension(size: 2)
                    %n = Dimension(size: 3)
                    %s = MacroTile(type: "f32", axes: [])
                    %v = Variable(type: "f32", time: "workgroup")
                    %r = MacroTile(type: "f32", axes: [%m])
                    %y = MacroTile(type: "f32", axes: [%m, %n]))",
      .control = R"(
                    LoadTiled(tile: %s, tensor: %S, index: [])
                    LoadTiled(tile: %r, tensor: %R, index: [%m])
                    Assign(result: %y, value: %r + %s * f32(%n))
                    StoreTiled(tile: %y, tensor: %Y, index: [%m, %n]))"};
  CHECK(test.output() == Numbers{100, 110, 120, 200, 210, 220});
  CHECK(test.with("Assign(result: %y, value: %r + %s",
                  "Assign(result: %v, value: f32(3))\nAssign(result: %y, value: %r + %v")
            .output() == Numbers{100, 103, 106, 200, 203, 206});
}

TEST_CASE("A MacroTile operation runs once, however many waves there are") {
  Case test = elementwise({1, 2}, "%x")
                  .with("StoreTiled", "Assign(result: %y, value: %y + %y)\nStoreTiled");
  test.waves = 4;
  for (const bool synchronised : {false, true}) {
    test.synchronised = synchronised;
    const Result result = test.run();
    CHECK(result.tensors.at("Y") == Numbers{2, 4});
    CHECK(result.read_bytes.at("X") == 8);
  }
}

TEST_CASE("TensorContraction sums over the axes that the accumulator lacks") {
  const Case test = whole_product(2, 2, 3, {1, 2, 3, 4, 5, 6}, {1, 0, 0, 1, 2, 2});
  CHECK(test.output() == Numbers{7, 8, 16, 17});
  check_finding(test.with("Assign(result: %y, value: f32(0))", ""), "uninitialised at StoreTiled",
                "never written");
  check_finding(test.with("LoadTiled(tile: %b, tensor: %B, index: [%k, %n])", ""),
                "uninitialised at StoreTiled", "never written");
}

TEST_CASE("TensorContraction keeps an axis that all three tiles have") {
  const Case test{.tensors = {{"A", {2, 3}, {1, 2, 3, 4, 5, 6}}, {"Y", {2}, {}}},
                  .coordinates = R"(
                    %m = Dimension(size: 2)
                    %k = Dimension(size: 3)
                    %a = MacroTile(type: "f32", axes: [%m, %k])
                    %y = MacroTile(type: "f32", axes: [%m]))",
                  .control = R"(
                    LoadTiled(tile: %a, tensor: %A, index: [%m, %k])
                    Assign(result: %y, value: f32(1))
                    TensorContraction(accumulator: %y, a: %a, b: %a)
                    StoreTiled(tile: %y, tensor: %Y, index: [%m]))"};
  CHECK(test.output() == Numbers{15, 78});
}

TEST_CASE("TensorContraction takes mixed types, several summed axes, and one that `b` lacks") {
  const Case test{.tensors = {{"A", {2, 6}, count_up(12), WS_I8},
                              {"S", {2}, {0.5, 4}, WS_E8M0},
                              {"Y", {2}, {}}},
                  .coordinates = R"(
                    %one = Dimension(size: 1)
                    %m = Dimension(size: 2)
                    %j = Dimension(size: 2)
                    %k = Dimension(size: 3)
                    %row = Tensor(type: "e8m0", base: S, sizes: [1, 2], strides: [0, 1])
                    %a = MacroTile(type: "i8", axes: [%m, %j, %k])
                    %s = MacroTile(type: "e8m0", axes: [%one, %k])
                    %b = MacroTile(type: "f16", axes: [%k, %one])
                    %y = MacroTile(type: "f32", axes: [%m, %one]))",
                  .control = R"(
                    LoadTiled(tile: %a, tensor: %A, index: [%m, %j * 3 + %k])
                    LoadTiled(tile: %s, tensor: %row, index: [%one, %k / 2])
                    Assign(result: %b, value: f16(f32(%s) * 2))
                    Assign(result: %y, value: f32(0))
                    TensorContraction(accumulator: %y, a: %a, b: %b)
                    StoreTiled(tile: %y, tensor: %Y, index: [%m]))",
                  .target = "gfx950"};
  CHECK(test.output() == Numbers{(0 + 1 + 3 + 4) + (2 + 5) * 8, (6 + 7 + 9 + 10) + (8 + 11) * 8});
}

TEST_CASE("Sums accumulate in the accumulator's type") {
  const Numbers terms{0x1p24, 1, 1};
  CHECK(whole_product(1, 1, 3, terms, {1, 1, 1}).output() == Numbers{0x1p24});
  CHECK(whole_product(1, 1, 3, terms, {1, 1, 1}, WS_F64).output() == Numbers{0x1p24 + 2});
  CHECK(whole_product(1, 1, 3, terms, {128, 1, 1}, WS_I32).output() == Numbers{-0x1p31 + 2});
}

TEST_CASE("Tiled MacroTiles step through loops and workgroups, past ragged edges") {
  const Case test{.tensors = {{"X", {5, 7}, count_up(35), WS_F32, 3}, {"Y", {5}, {}}},
                  .coordinates = R"(
                    %group = Workgroup(size: 3, axis: 1)
                    %step = ForLoop(size: 2)
                    %row = Dimension(size: 2)
                    %column = Dimension(size: 4)
                    %m = Dimension(size: 5)
                    %k = Dimension(size: 7)
                    %m <- Tile(%group, %row)
                    %k <- Tile(%step, %column)
                    %x = MacroTile(type: "f32", axes: [%row, %column])
                    %one = MacroTile(type: "f32", axes: [%column])
                    %y = MacroTile(type: "f32", axes: [%row]))",
                  .control = R"(
                    Kernel(waves: 1, grid: [1, 3]) {
                      Assign(result: %y, value: f32(0))
                      Assign(result: %one, value: f32(1))
                      ForLoop(counter: %step, begin: 0, end: 2) {
                        LoadTiled(tile: %x, tensor: %X, index: [%m, %k])
                        TensorContraction(accumulator: %y, a: %x, b: %one)
                      }
                      StoreTiled(tile: %y, tensor: %Y, index: [%m])
                    })"};
  CHECK(test.output() == tabulate(5, [](int row) { return 49 * row + 21; }));
  CHECK(test.with("grid: [1, 3]", "grid: [0, 3]").output() == Numbers(5, untouched));
  check_finding(test.with("grid: [1, 3]", "grid: [1, 4]"), "broken_promise at Kernel",
                "%group has size 3");
  check_finding(test.with("end: 2", "end: 3"), "broken_promise at ForLoop", "has size 2");
}

TEST_CASE("Absurd runs are refused") {
  Case test = elementwise({1}, "%x");
  test.parameters["n"].integer = 1'000'000'000'000;
  CHECK_CONTAINS(test.refusal(), "max_work");

  test = whole_product(40, 40, 40, count_up(1600), count_up(1600));
  test.options = "max_work = 5000";
  CHECK_CONTAINS(test.refusal(), "max_work of 5000");

  const Case endless{.coordinates = "%i = ForLoop(size: 1000000000000)",
                     .control = "ForLoop(counter: %i, begin: 0, end: 1000000000000) {\nNOP()\n}"};
  CHECK_CONTAINS(endless.refusal(), "at ForLoop");
  CHECK_CONTAINS(Case{.control = "Kernel(waves: 1, grid: [100000, 100000]) {\nNOP()\n}"}.refusal(),
                 "not [100000, 100000, 1]");
}

TEST_CASE("A parameter without a value is refused") {
  Case test = elementwise({1}, "%x");
  test.parameters.erase("n");
  CHECK_CONTAINS(test.refusal(), "the parameter n");
}
