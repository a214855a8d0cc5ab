// Tensors lie across a multiple of 4 GiB.
#include "harness.hpp"

#include <set>

namespace {

using namespace harness;

// Each workgroup copies four pieces of 256 bytes, moving its base and then stepping along.
const std::string copy = R"(
    s_lshl_b32 s9, s2, 10
    s_add_u32 s4, s4, s9
    s_addc_u32 s5, s5, 0 ; base
    v_add_u32 v3, s9, v1
  )" + loop(R"(
    global_load_dword v2, v1, s[4:5]
    s_waitcnt vmcnt(0)
    global_store_dword v3, v2, s[6:7]
    v_add_u32 v3, 256, v3
    s_add_u32 s4, s4, 256
    s_addc_u32 s5, s5, 0 ; step)",
            4);

u64 address_of_input(u32 words, u32 seed, const std::string& options = "") {
  static const std::string code = assemble({"v_mov_b32 v1, 0\n v_mov_b64 v[2:3], s[4:5]\n"
                                            "global_store_dwordx2 v1, v[2:3], s[6:7]"});
  const Words out =
      run_code(code, "gfx942", {.input = Words(words), .options = options, .seed = seed}).output;
  return out[0] | u64{out[1]} << 32;
}

} // namespace

TEST_CASE("a tensor of any size straddles 4 GiB, at a place that the seed varies") {
  for (const u32 words : {5, 64, 100'000}) {
    std::set<u64> places;
    for (u32 seed = 0; seed < 8; ++seed) {
      const u64 address = address_of_input(words, seed);
      CHECK(address % 16 == 0);
      CHECK(((address + 4 * words - 1) >> 32) == (address >> 32) + 1);
      places.insert(address);
    }
    CHECK((places.size() > 2) == (words > 5));
  }
  CHECK(u32(address_of_input(64, 0, "straddle = false")) == 0);
}

TEST_CASE("a lost carry shows, in a workgroup's base and in a step along the row") {
  const Launch launch{.input = counting(512), .output_words = 512, .grid = {2, 1, 1}};
  const Result right = run({copy}, launch);
  CHECK(right.summary() == "");
  CHECK(right.output == launch.input);
  for (const std::string place : {"base", "step"}) {
    const Result broken = run({replaced(copy, "s_addc_u32 s5, s5, 0 ; " + place, "")}, launch);
    REQUIRE(broken.summary() == "out_of_bounds: global_load_dword v2, v1, s[4:5]");
    CHECK_CONTAINS(broken.findings[0].message, "as if the address had lost a carry");
  }
}
