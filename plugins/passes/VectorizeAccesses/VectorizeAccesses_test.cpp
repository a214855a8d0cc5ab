#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// Each lane has eight neighbouring elements, of which `%first` is the first.
const std::string eight_each = R"(
    %e = Unroll(size: 8)
    %first = Dimension(size: 1024)
    %first <- Map(%thread * 8)
    %wide = WaveTile(type: "f32", dims: [%e])
    %big = LDS(type: "f32", size: 4096))";

int64_t width_of(const std::string& access, const std::string& coordinates = "") {
  TestGraph test = copy_kernel(each_step(access + "\n"), eight_each + coordinates);
  test.apply("VectorizeAccesses");
  return first(test, "ForLoop").body().ops().at(0).get("width").integer_or(1);
}

int64_t load_width(const std::string& rest) {
  return width_of("LoadTiled(tile: %wide, tensor: %X, " + rest + ")");
}

int64_t lds_width(const std::string& position) {
  return width_of("LoadLDSTile(tile: %wide, lds: %big, position: " + position + ")");
}

} // namespace

TEST_CASE("a global access is as wide as its mask allows") {
  CHECK(load_width("index: [%first + %e]") == 1);
  CHECK(load_width("index: [%first + %e], whole: 2") == 2);
  CHECK(load_width("index: [%first + %e], whole: 8") == 4);
  CHECK(load_width("index: [%first + %e + 2], whole: 8") == 2);
  CHECK(load_width("index: [%first + %e + 1], inside: [true]") == 4);
  CHECK(load_width("index: [%first + %e * 2], inside: [true]") == 1);
}

TEST_CASE("an LDS access must be contiguous and aligned") {
  CHECK(lds_width("%first + %e") == 4);
  CHECK(lds_width("%first + %e + 2") == 2);
  CHECK(lds_width("%thread * 9 + %e") == 1);
  CHECK(lds_width("%thread + %e * 128") == 1);
}

TEST_CASE("a direct load must suit the LDS too, and a size that the target can load directly") {
  const std::string halves = R"(
    %H = Tensor(type: "f16", base: X, sizes: [n], strides: [1])
    %half = WaveTile(type: "f16", dims: [%e])
    %halves = LDS(type: "f16", size: 1024))";
  const std::string load = "LoadTileDirect2LDS(tile: %half, tensor: %H, lds: %halves, "
                           "index: [%first + %e], inside: [true], position: ";
  CHECK(width_of(load + "%first + %e)", halves) == 2);
  CHECK(width_of(load + "%thread + %e * 128)", halves) == 1);
}

TEST_CASE("a width that is given stays") {
  CHECK(load_width("index: [%first + %e], inside: [true], width: 2") == 2);
}

TEST_CASE("a GEMM's main loop is wide, and its masked tail is not") {
  TestGraph test = after("AllocateLDS", gemm(), "[64, 64, 32]");
  CHECK(test.apply("VectorizeAccesses"));
  for (const Op op : first(test, "ForLoop").descendants())
    if (is_access(op))
      CHECK(op.get("width").integer_or(1) == 8);
  CHECK_FALSE(accesses_to(first(test, "Kernel"), "A").back().get("width"));
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=101 --offset A=1"));
  CHECK_RIGHT(test.interpret("--size m=37,n=72,k=101"));
}

TEST_CASE("a read down the columns of a buffer takes the target's transposing instruction") {
  TestGraph test = after("AllocateLDS", gemm("gemm_f16_kn", "gfx950"), "[64, 64, 32]");
  test.apply("VectorizeAccesses");
  for (const Op read : first(test, "ForLoop").descendants("LoadLDSTile"))
    if (read.connection("lds").name() == "B_lds")
      CHECK(read.get("instruction").string() == "ds_read_b64_tr_b16");
    else
      CHECK_FALSE(read.get("instruction"));
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=101"));
}
