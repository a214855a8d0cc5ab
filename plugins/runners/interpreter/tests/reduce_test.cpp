// Reduce at each stage, and Shuffle.
#include "case.hpp"

#include <cmath>

using namespace wavesmith;

namespace {

double sum_of(int first, int count) { return count * (first + (count - 1) / 2.0); }

/// Y[i] = 5 + the sum of X[i,j], for 4 rows of 96. `tiles` declares %x and %y.
Case row_sums(const std::string& tiles, int waves = 1) {
  return {.tensors = {{"X", {4, 96}, count_up(384)}, {"Y", {4}, {}}},
          .coordinates = "%i = Dimension(size: 4) %j = Dimension(size: 96) " + tiles,
          .control = R"(
            LoadTiled(tile: %x, tensor: %X, index: [%i, %j])
            Assign(result: %y, value: f32(5))
            Reduce(result: %y, tile: %x, by: "sum", factors: [%x])
            StoreTiled(tile: %y, tensor: %Y, index: [%i]))",
          .waves = waves};
}

Case on_macro_tiles() {
  return row_sums(R"(%x = MacroTile(type: "f32", axes: [%i, %j])
                     %y = MacroTile(type: "f32", axes: [%i]))");
}

/// Two waves share each row, and each element lies in two lanes.
Case on_wave_tiles() {
  return row_sums(R"(%e = Unroll(size: 6)
    %x = WaveTile(type: "f32", dims: [%e], axes: [%i, %j],
                  layout: [%lane / 16, %wave * 48 + %lane % 8 * 6 + %e])
    %y = WaveTile(type: "f32", dims: [], axes: [%i], layout: [%lane / 16]))",
                  2);
}

} // namespace

TEST_CASE("a Reduce combines its old value with one term for each point") {
  for (const Case& test : {on_macro_tiles(), on_wave_tiles()}) {
    const auto rows = [](const auto& value) { return tabulate(4, value); };
    CHECK(test.output() == rows([](int i) { return 5 + sum_of(96 * i, 96); }));
    CHECK(test.with("\"sum\"", "\"max\"").output() == rows([](int i) { return 96 * i + 95; }));
    CHECK(test.with("\"sum\"", "\"min\"").output() == Numbers{0, 5, 5, 5});
    CHECK(test.with("[%x])", "[%x, f32(%i)], where: %j < 50)").output() ==
          rows([](int i) { return 5 + i * sum_of(96 * i, 50); }));
    CHECK(test.with("[%x])", "[f32(1)], where: %x < 100)").output() == Numbers{101, 9, 5, 5});
  }
}

TEST_CASE("a maximum passes a NaN on, unless `where` leaves it out") {
  for (Case test : {on_macro_tiles(), on_wave_tiles()}) {
    test.tensors[0].values[100] = NAN;
    test = test.with("\"sum\"", "\"max\"");
    CHECK(std::isnan(test.output()[1]));
    CHECK(test.with("[%x])", "[%x], where: %j != 4)").output()[1] == 191);
  }
}

TEST_CASE("a sum is rounded once") {
  Case test = on_macro_tiles();
  test.tensors[0].values = tabulate(384, [](int i) { return i % 96 == 0 ? 1 << 24 : 1; });
  CHECK(test.output()[0] == (1 << 24) + 100);
}

TEST_CASE("what was never written spoils a Reduce only where it counts") {
  for (const Case& test : {on_macro_tiles(), on_wave_tiles()}) {
    const Case unread = test.with("LoadTiled(tile: %x, tensor: %X, index: [%i, %j])", "");
    check_finding(unread, "uninitialised at StoreTiled", "never written");
    CHECK(unread.with("[%x])", "[%x], where: %j > 96 + %i)").output() == Numbers(4, 5));
    check_finding(test.with("Assign(result: %y, value: f32(5))", ""), "uninitialised at StoreTiled",
                  "never written");
  }
}

TEST_CASE("all waves must reach a Reduce over a layout") {
  const Case test = on_wave_tiles()
                        .with("Reduce(", "Conditional(condition: %wave == 0) { Reduce(")
                        .with("[%x])", "[%x]) }");
  check_finding(test, "barrier at Reduce", "only 1 of the 2 waves");
}

TEST_CASE("a MacroTile may have no axes, or 32") {
  std::string dimensions;
  std::string axes;
  std::string index = "0";
  for (int i = 0; i < 32; ++i) {
    const int size = i % 4 == 0 ? 2 : 1;
    dimensions += fmt::format("%a{} = Dimension(size: {}) ", i, size);
    axes += fmt::format("{}%a{}", i == 0 ? "" : ", ", i);
    index = fmt::format("({}) * {} + %a{}", index, size, i);
  }
  const Case test{.tensors = {{"X", {256}, count_up(256)}, {"Y", {}, {}}},
                  .coordinates = fmt::format(R"({} %x = MacroTile(type: "f32", axes: [{}])
                                                   %y = MacroTile(type: "f32", axes: []))",
                                             dimensions, axes),
                  .control = fmt::format(R"(
                    LoadTiled(tile: %x, tensor: %X, index: [{}])
                    Assign(result: %y, value: f32(0))
                    Reduce(result: %y, tile: %x, by: "sum", factors: [%x])
                    StoreTiled(tile: %y, tensor: %Y, index: []))",
                                         index)};
  CHECK(test.output() == Numbers{sum_of(0, 256)});
}

TEST_CASE("each lane reduces raw registers by itself, and a Shuffle takes another lane's") {
  const Case test{.tensors = {{"X", {256}, count_up(256)}, {"Y", {64}, {}}},
                  .coordinates = R"(
                    %e = Unroll(size: 4)
                    %x = WaveTile(type: "f32", dims: [%e])
                    %y = WaveTile(type: "f32", dims: []))",
                  .control = R"(
                    LoadTiled(tile: %x, tensor: %X, index: [%lane * 4 + %e])
                    Assign(result: %y, value: f32(0))
                    Reduce(result: %y, tile: %x, by: "sum", factors: [%x])
                    NOP
                    StoreTiled(tile: %y, tensor: %Y, index: [%lane]))"};
  CHECK(test.output() == tabulate(64, [](int lane) { return sum_of(4 * lane, 4); }));
  CHECK(test.with("NOP", "Shuffle(result: %y, source: %y, flip: 37)").output() ==
        tabulate(64, [](int lane) { return sum_of(4 * (lane ^ 37), 4); }));
  CHECK(test.with("NOP", "Shuffle(result: %y, source: %x, flip: 1, at: {%e: 2})").output() ==
        tabulate(64, [](int lane) { return 4 * (lane ^ 1) + 2; }));
}

TEST_CASE("kernels may differ in their waves") {
  const Case test{.tensors = {{"Y", {192}, {}}},
                  .coordinates = R"(
                    %other = Wavefront(size: 2)
                    %y = WaveTile(type: "f32", dims: []))",
                  .control = R"(Kernel(waves: 1, grid: [1]) {
                    Assign(result: %y, value: f32(%lane))
                    StoreTiled(tile: %y, tensor: %Y, index: [%lane])
                  } Kernel(waves: 2, grid: [1]) {
                    Assign(result: %y, value: f32(64 + %other * 64 + %lane))
                    StoreTiled(tile: %y, tensor: %Y, index: [64 + %other * 64 + %lane])
                  })"};
  CHECK(test.output() == count_up(192));
}
