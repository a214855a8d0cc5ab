#include "harness.hpp"

using namespace harness;
using Lines = std::vector<std::string>;

namespace {

/// Two reads of LDS, each awaited just before its product, with `between` after the first product.
Lines waits_with(const std::string& between, const std::string& product) {
  TestGraph test = with_code(R"("selected", "allocated", "waits_inserted")",
                             fmt::format(R"(v[2:3] = ds_read_b64(v0, 0)
                                            v[4:5] = ds_read_b64(v0, 8)
                                            s_waitcnt(lgkmcnt: 1)
                                            {0}
                                            {1}
                                            s_waitcnt(lgkmcnt: 0)
                                            {0}
                                            s_endpgm())",
                                         product, between));
  test.apply("MergeWaits");
  return starting(code_in(test), "s_waitcnt");
}

const std::string multiply = "v[8:11] = v_mfma_f32_16x16x16_f16(v[6:7], v[6:7], v[8:11])";

} // namespace

TEST_CASE("a wait that follows soon after another is folded into it") {
  CHECK(waits_with("", multiply) == Lines{"s_waitcnt(lgkmcnt: 0)"});
}

TEST_CASE("a wait stays if much work can be done before it") {
  CHECK(waits_with(repeat(8, multiply), multiply).size() == 2);
}

TEST_CASE("without matrix instructions, issue slots are not scarce, and all waits stay") {
  CHECK(waits_with("", "v8 = v_mov_b32(0)").size() == 2);
}
