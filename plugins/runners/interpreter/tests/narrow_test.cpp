// Elements of less than a byte, e8m0, and the LDS reads that exchange narrow elements.
#include "case.hpp"

#include <wavesmith/draft/numeric.hpp>

namespace {

/// The sixteen codes of e2m1, in an order that does not repeat with any power of two.
double fp4(int i) { return wavesmith::decode(WS_E2M1, i % 17); }

/// Y = X, five rows of 13, with each row but the first starting where the last one ended.
Case copy_rows() {
  return {.tensors = {{"X", {5, 13}, tabulate(65, fp4), WS_E2M1}, {"Y", {5, 13}, {}, WS_E2M1, 2}},
          .coordinates = R"(
            %row = Unroll(size: 5)
            %x = WaveTile(type: "e2m1", dims: [%row])
            %buffer = LDS(type: "e2m1", size: 320))",
          .control = R"(
            LoadTiled(tile: %x, tensor: %X, index: [%row, %lane])
            StoreTiled(tile: %x, tensor: %Y, index: [%row, %lane]))",
          .target = "gfx950"};
}

/// LDS holds 16 columns of X. Each lane gets `width` rows of one column, and Y is that transpose.
Case transpose(ws_type type, int width) {
  const int count = 64 * width;
  return {.tensors = {{"X", {count}, tabulate(count, fp4), type}, {"Y", {count}, {}, type}},
          .coordinates = fmt::format(R"(
            %e = Unroll(size: {1})
            %row = Dimension(size: {2})
            %column = Dimension(size: 16)
            %x = WaveTile(type: "{0}", dims: [%e])
            %y = WaveTile(type: "{0}", dims: [%e], axes: [%row, %column], layout: [%lane / 16 * {1} + %e, %lane % 16])
            %buffer = LDS(type: "{0}", size: {3}))",
                                     wavesmith::type_name(type), width, 4 * width, count),
          .control = fmt::format(R"(
            LoadTiled(tile: %x, tensor: %X, index: [%lane * {0} + %e])
            StoreLDSTile(tile: %x, lds: %buffer, position: %lane * {0} + %e)
            LoadLDSTile(tile: %y, lds: %buffer, width: {0}, instruction: "ds_read_b64_tr_b{1}", position: %row * 16 + %column)
            StoreTiled(tile: %y, tensor: %Y, index: [%column * {2} + %row]))",
                                 width, 64 / width, 4 * width),
          .target = "gfx950"};
}

} // namespace

TEST_CASE("Rows of 4-bit elements may start in the middle of a byte") {
  const Numbers expected = tabulate(65, fp4);
  const std::string read_back =
      "LoadLDSTile(tile: %x, lds: %buffer, position: %lane * 5 + %row)\nStoreTiled";
  const std::string place = "lds: %buffer, position: %lane * 5 + %row";
  CHECK(copy_rows().output() == expected);
  CHECK(copy_rows()
            .with("StoreTiled", "StoreLDSTile(tile: %x, " + place + ")\n" + read_back)
            .output() == expected);
  CHECK(copy_rows()
            .with("LoadTiled(", "LoadTileDirect2LDS(" + place + ", ")
            .with("StoreTiled", "Await(lds: %buffer)\n" + read_back)
            .output() == expected);
  check_finding(copy_rows().with("%X,", "%X, aligned: 1,"), "broken_promise at LoadTiled",
                "axis 0 has stride 13, which is not `aligned` to 1 bytes");
}

TEST_CASE("A lowered access finds a 4-bit element by its `bit`") {
  const Case test = copy_rows().with(
      "LoadTiled(tile: %x, tensor: %X, index: [%row, %lane])",
      "ForLoop(counter: %row, begin: 0, end: 5) {\nLoadTiled(tile: %x, tensor: %X, base: X, valid: "
      "%lane < 13, offset: (%row * 13 + %lane) / 2, bit: (%row + %lane) % 2 * 4)\n}");
  CHECK(test.output() == tabulate(65, fp4));
  check_finding(test.with("% 2 * 4", "% 2 * 3"), "broken_promise at LoadTiled", "the `bit` 3");
}

TEST_CASE("A masked load of e8m0 gives the byte 0, which is its smallest number") {
  const Case test{.tensors = {{"X", {2}, {4, 0.5}, WS_E8M0}, {"Y", {3}, {}, WS_F64}},
                  .coordinates = R"(
                    %x = WaveTile(type: "e8m0", dims: [])
                    %y = WaveTile(type: "f64", dims: []))",
                  .control = R"(
                    LoadTiled(tile: %x, tensor: %X, index: [%lane])
                    Assign(result: %y, value: f64(%x))
                    StoreTiled(tile: %y, tensor: %Y, index: [%lane]))",
                  .target = "gfx950"};
  CHECK(test.output() == Numbers{4, 0.5, 0x1p-127});
}

TEST_CASE("An exchanging read gives the same before and after it is lowered") {
  for (const auto& entry : {std::pair{WS_F16, 4}, {WS_E4M3, 8}, {WS_E2M1, 16}}) {
    const int width = entry.second;
    const Case test = transpose(entry.first, width);
    const Numbers expected =
        tabulate(64 * width, [&](int i) { return fp4(i % (4 * width) * 16 + i / (4 * width)); });
    const std::string position = "position: %row * 16 + %column";
    CHECK(test.output() == expected);
    CHECK(test.with(position, "at: {%e: 0}, " + position).output() == expected);
    const Case lowered = test.with(position, "at: {%e: 0}, offset: %lane * 8");
    CHECK(lowered.output() == expected);
    check_finding(lowered.with("StoreLDSTile(", "StoreLDSTile(at: {%e: 1}, "),
                  "uninitialised at StoreTiled", "never written");
    check_finding(test.with("* 16 + %column", "* 16 + (%column ^ 1)"),
                  "broken_promise at LoadLDSTile", "elements that are not consecutive");
  }
}
