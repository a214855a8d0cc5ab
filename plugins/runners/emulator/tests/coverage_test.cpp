// The report of what a run has exercised.
#include "harness.hpp"

namespace {

using namespace harness;
using List = std::vector<int64_t>;

const std::string multiply = "v_mfma_f32_16x16x4_f32 a[0:3], v0, v0, 0";

size_t missed(Result& result) {
  return result.coverage["instructions"].size() - result.coverage["ran"].size();
}

} // namespace

TEST_CASE("coverage lists what can be reached, and what ran") {
  const Assembly kernel{R"(
      s_cmp_eq_u32 s2, 0
      s_cbranch_scc1 skip
      v_mov_b32 v2, 1
      v_mov_b32 v3, 1
    skip:
      s_branch end
      v_mov_b32 v4, 1
    end:)"};
  Result one = run(kernel);
  CHECK(one.coverage["instructions"].size() == 9);
  CHECK(missed(one) == 2);
  REQUIRE(one.coverage["branches"].size() == 1);
  CHECK(one.coverage["taken"] == one.coverage["branches"]);
  CHECK(one.coverage["not_taken"].empty());
  CHECK(!one.coverage.contains("main_loop"));

  Result two = run(kernel, {.grid = {2, 1, 1}});
  CHECK(two.coverage["ran"] == one.coverage["instructions"]);
  CHECK(two.coverage["not_taken"] == one.coverage["branches"]);

  Result none = run(kernel, {.grid = {0, 1, 1}});
  CHECK(none.coverage["instructions"] == one.coverage["instructions"]);
  CHECK(none.coverage["ran"].empty());
}

TEST_CASE("a vector instruction with no active lane has not run") {
  Result result = run({R"(
      s_mov_b64 exec, 0
      v_mov_b32 v2, 1
      global_store_dword v1, v0, s[6:7]
      v_readlane_b32 s8, v0, 0
      s_mov_b64 exec, -1)"});
  CHECK(missed(result) == 2);
}

TEST_CASE("the main loop is the innermost with most matrix instructions, whatever ran") {
  for (const u32 iterations : {1, 2}) {
    Result result =
        run({loop(loop(multiply, 2, "s9"), 2) + loop(repeated(multiply, 4), iterations, "s10") +
             loop(repeated(multiply + "\n s_nop 0", 4), 2, "s11")});
    CHECK(result.coverage["loops.matrix"] == List{1, 4, 4});
    CHECK(result.coverage["loops.instructions"] == List{4, 7, 11});
    CHECK(result.coverage["loops.repeated"] == List{1, iterations - 1, 1});
    CHECK(result.coverage["main_loop"] == List{1});
    CHECK(result.coverage["loops.end"][1] - result.coverage["loops.begin"][1] == 4 * 8 + 2 * 4);
  }
}

TEST_CASE("a jump back to a block that lies out of line is no loop") {
  Result result = run({"s_branch away\n back: s_endpgm\n away: s_branch back"});
  CHECK(result.coverage["loops.begin"].empty());
}

TEST_CASE("a loop may be entered in the middle, or closed by a far jump") {
  Result rotated = run({R"(
      s_mov_b32 s8, 2
      s_branch middle
    top:
      s_sub_u32 s8, s8, 1
    middle:
      s_cmp_lg_u32 s8, 0
      s_cbranch_scc1 top)"});
  CHECK(rotated.coverage["loops.instructions"] == List{3});
  CHECK(rotated.coverage["loops.repeated"] == List{1});

  Result far = run({R"(
    top:
      s_cmp_eq_u32 s2, 0
      s_cbranch_scc1 end
      s_getpc_b64 s[8:9]
    here:
      s_add_u32 s8, s8, top - here
      s_addc_u32 s9, s9, -1
      s_setpc_b64 s[8:9]
    end:)"});
  CHECK(far.coverage["loops.instructions"] == List{6});
  CHECK(far.coverage["loops.repeated"] == List{0});
}

TEST_CASE("coverage gives how near each ordered comparison came to a tie, in its active lanes") {
  const Assembly kernel{R"(
      s_cmp_lt_u32 s2, 7
      s_cmp_eq_u32 s2, 7
      v_cmp_lt_i32 vcc, 70, v0
      v_cmp_ge_u32_e64 s[8:9], v0, 9
      s_mov_b64 exec, 15
      v_cmp_ge_u32_e64 s[8:9], v0, 9
      s_mov_b64 exec, 0
      v_cmp_lt_i32 vcc, 0, v0)"};
  Result result = run(kernel, {.grid = {3, 1, 1}});
  CHECK(result.coverage["comparisons"].size() == 4);
  CHECK(result.coverage["gaps"] == List{5, -7, 0, 6});
}
