// Each case takes a right kernel, sees it clean, breaks it, and sees the finding at its place.
#include "harness.hpp"

namespace {

using namespace harness;

const char* const copy = R"(
  global_load_dword v2, v1, s[4:5]
  global_load_dword v3, v1, s[4:5] offset:256
  s_waitcnt vmcnt(1)
  global_store_dword v1, v2, s[6:7]
  s_waitcnt vmcnt(1) ; the store counts too
  global_store_dword v1, v3, s[6:7] offset:256)";

// Two waves swap values through LDS, twice.
const char* const exchange = R"(
  v_xor_b32 v2, 256, v1
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0) ; written
  s_barrier ; filled
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0) ; read
  s_barrier ; drained
  ds_write_b32 v1, v3
  s_waitcnt lgkmcnt(0))";

// A buffer descriptor for the first 256 bytes of the input, in s[8:11].
const char* const descriptor = R"(
  s_mov_b64 s[8:9], s[4:5]
  s_movk_i32 s10, 256
  s_mov_b32 s11, 0x20000
)";

const char* const direct_load = R"(
  s_mov_b32 m0, 0
  s_nop 0
  buffer_load_dword v1, s[8:11], 0 offen lds
  s_waitcnt vmcnt(0) ; landed
  ds_read_b32 v2, v1
  s_waitcnt lgkmcnt(0) ; read
  buffer_load_dword v1, s[8:11], 0 offen offset:4 lds)";

Launch two_waves() { return {.workgroup = {128, 1, 1}}; }

} // namespace

TEST_CASE("wait: vector loads") {
  const std::string message = check_break({copy}, "vmcnt(1) ; the", "vmcnt(2) ; the",
                                          "wait: global_store_dword v1, v3, s[6:7] offset:256");
  CHECK_CONTAINS(message, "reads v3 while `global_load_dword v3, v1, s[4:5] offset:256`");
  CHECK_CONTAINS(message, "vmcnt(1)");
  check_break({copy}, "s_waitcnt vmcnt(1)", "v_mov_b32 v2, 0", "wait: v_mov_b32_e32 v2, 0");
}

TEST_CASE("wait: scalar and flat loads finish in any order, DS reads in order") {
  check_break({"s_load_dword s8, s[4:5], 0\n s_load_dword s9, s[4:5], 4\n"
               "s_waitcnt lgkmcnt(0)\n s_mov_b32 s10, s8"},
              "lgkmcnt(0)", "lgkmcnt(1)", "wait: s_mov_b32 s10, s8");
  check_break({"v_mov_b64 v[2:3], s[4:5]\n flat_load_dword v4, v[2:3]\n"
               "global_load_dword v5, v1, s[4:5]\n s_waitcnt vmcnt(0)\n v_not_b32 v6, v4"},
              "vmcnt(0)", "vmcnt(1)", "wait: v_not_b32_e32 v6, v4");
  check_break({"ds_read_b32 v2, v1\n ds_read_b32 v3, v1\n s_waitcnt lgkmcnt(1)\n v_not_b32 v4, v2"},
              "ds_read_b32 v3, v1", "s_load_dword s8, s[4:5], 0", "wait: v_not_b32_e32 v4, v2");
}

TEST_CASE("hazard: each rule needs exactly its wait states") {
  struct Rule {
    const char* first;
    const char* second;
    std::array<int, 3> states; // gfx90a, gfx942, gfx950; -1 where it does not exist
  };
  const char* const small = "v_mfma_f32_16x16x16f16 v[4:7], v[8:9], v[10:11], v[12:15]";
  const char* const large = "v_mfma_f32_32x32x8f16 a[0:15], v[8:9], v[10:11], 0";
  const char* const single = "v_mfma_f32_16x16x4f32 v[4:7], v8, v9, v[12:15]";
  const char* const twice = "v_mfma_f64_16x16x4f64 v[16:23], v[8:9], v[10:11], 0";
  const char* const high_half = "v_cvt_pk_fp8_f32 v4, v0, v0 op_sel:[0,0,1]";
  const std::vector<Rule> rules{
      {small, "v_mov_b32 v2, v7", {11, 7, 8}},
      {small, "v_mov_b32 v4, 0", {11, 7, 8}},
      {small, "ds_write_b32 v1, v4", {11, 7, 8}},
      {small, "v_mov_b32 v12, 0", {7, 3, 3}},
      {small, "v_mov_b32 v8, 0", {0, 0, 0}},
      {small, "v_mfma_f32_16x16x16f16 v[4:7], v[8:9], v[10:11], v[4:7]", {0, 0, 0}},
      {small, "v_mfma_f32_16x16x16bf16_1k v[4:7], v[8:9], v[10:11], v[4:7]", {8, 5, 6}},
      {small, "v_mfma_f32_16x16x16f16 v[16:19], v[8:9], v[10:11], v[2:5]", {8, 5, 6}},
      {small, "v_mfma_f32_16x16x16f16 v[16:19], v[4:5], v[10:11], 0", {11, 7, 8}},
      {large, "v_accvgpr_read_b32 v2, a15", {19, 11, 12}},
      {single, "v_mov_b32 v2, v4", {11, 10, 10}},
      {single, "v_mov_b32 v12, 0", {7, 0, 0}},
      {twice, "v_mov_b32 v2, v16", {11, 11, 19}},
      {twice, "ds_write_b32 v1, v16", {18, 18, 18}},
      {"v_mov_b32 v8, 0", small, {2, 2, 2}},
      {"v_cmpx_eq_u32 vcc, v0, v0", small, {4, 4, 4}},
      {"v_readfirstlane_b32 s12, v0", "buffer_load_dword v2, off, s[8:11], s12", {5, 5, 5}},
      {"v_cmp_eq_u32 vcc, 0, v0", "v_cndmask_b32 v2, v0, v1, vcc", {0, 2, 2}},
      {"v_cmp_eq_u32 vcc, 0, v0", "v_div_fmas_f32 v2, v0, v0, v0", {4, 4, 4}},
      {"v_readfirstlane_b32 s12, v0", "v_readlane_b32 s13, v0, s12", {4, 4, 4}},
      {"v_readfirstlane_b32 s12, v0", "s_mov_b32 s13, s12", {0, 0, 0}},
      {"s_mov_b32 m0, 0", "buffer_load_dword v1, s[8:11], 0 offen lds", {1, 1, 1}},
      {"v_mov_b32 v2, 0", "v_readfirstlane_b32 s12, v2", {0, 1, 1}},
      {"v_mov_b32 v2, 0", "v_mov_b32 v3, v2 row_shr:1", {2, 2, 2}},
      {"v_mov_b32 v2, 0", "v_permlane16_swap_b32 v2, v3", {-1, -1, 2}},
      {"v_rcp_f32 v2, v0", "v_mov_b32 v3, v2", {0, 1, 1}},
      {"v_mov_b32_sdwa v2, v0 dst_sel:WORD_1", "v_mov_b32 v3, v2", {0, 1, 1}},
      {"v_mov_b32_sdwa v2, v0 dst_sel:WORD_1", "v_mov_b32 v2, 0", {0, 1, 1}},
      {"v_mov_b32_sdwa v2, v0 dst_sel:WORD_1", "ds_read_b32 v2, v1", {0, 0, 0}},
      {"v_mov_b32_sdwa v2, v0 dst_sel:DWORD", "v_mov_b32 v2, 0", {0, 0, 0}},
      {high_half, "v_cvt_pk_fp8_f32 v4, v0, v0", {-1, 1, 1}},
      {high_half, small, {-1, 1, 1}},
      {"v_cvt_pk_fp8_f32 v4, v0, v0", high_half, {-1, 0, 0}},
      {"v_pk_mul_f32 v[2:3], v[0:1], v[0:1]", "v_mov_b32 v4, v2", {0, 1, 1}},
      {"v_pk_mul_f32 v[2:3], v[0:1], v[0:1]", "v_mov_b32 v3, 0", {0, 1, 1}},
      {"v_dot4_i32_i8 v2, v0, v0, v0", "v_mov_b32 v3, v2", {3, 3, 3}},
      {"buffer_store_dwordx4 v[4:7], off, s[16:19], 0", "v_mov_b32 v5, 0", {1, 2, 2}},
      {"buffer_store_dwordx4 v[4:7], off, s[16:19], s2", "v_mov_b32 v5, 0", {0, 1, 1}},
      {"buffer_store_dwordx2 v[4:5], off, s[16:19], 0", "v_mov_b32 v5, 0", {0, 0, 0}},
      {"s_setreg_imm32_b32 hwreg(1, 4, 2), 3", "s_getreg_b32 s12, hwreg(1)", {2, 2, 2}},
  };
  const std::array targets{"gfx90a", "gfx942", "gfx950"};
  for (size_t t = 0; t < targets.size(); ++t) {
    // All the rules go into one kernel, far apart: first with enough states, then one short.
    std::array<std::string, 2> bodies;
    bodies.fill(std::string(descriptor) + "s_mov_b64 s[16:17], 0\n s_mov_b64 s[18:19], 0\n");
    std::vector<int> needed;
    for (const Rule& rule : rules) {
      const int states = rule.states[t];
      for (int fewer = 0; fewer < 2 && states >= 0; ++fewer)
        bodies[fewer] +=
            fmt::format("{}\n.rept {}\ns_nop 0\n.endr\n{}\ns_waitcnt 0\ns_nop 15\ns_nop 7\n",
                        rule.first, std::max(states - fewer, 0), rule.second);
      if (states > 0)
        needed.push_back(states);
    }
    INFO(std::string(targets[t]));
    CHECK(run({bodies[0], targets[t]}).summary() == "");
    const Result broken = run({bodies[1], targets[t]});
    REQUIRE_MESSAGE(broken.findings.size() == needed.size(), broken.summary());
    for (size_t i = 0; i < needed.size(); ++i)
      CHECK_CONTAINS(broken.findings[i].message, fmt::format("needs {} wait state", needed[i]));
  }
}

TEST_CASE("hazard: across a loop's back edge") {
  const char* const loop = R"(
    s_mov_b32 s8, 2
  again:
    v_accvgpr_read_b32 v2, a0
    v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[10:11], 0
    s_nop 3
    s_sub_u32 s8, s8, 1
    s_cmp_lg_u32 s8, 0
    s_cbranch_scc1 again)";
  CHECK_CONTAINS(check_break({loop}, "s_nop 3", "s_nop 2", "hazard: v_accvgpr_read_b32 v2, a0"),
                 "needs 7 wait states after `v_mfma_f32_16x16x16_f16 a[0:3]");
}

TEST_CASE("lds_race: between waves") {
  CHECK_CONTAINS(check_break({exchange}, "s_barrier ; filled", "",
                             "lds_race: ds_write_b32 v1, v0\nlds_race: ds_read_b32 v3, v2",
                             two_waves()),
                 "which wave 0 reads with `ds_read_b32 v3, v2`");
  check_break({exchange}, "s_barrier ; drained", "",
              "lds_race: ds_read_b32 v3, v2\nlds_race: ds_write_b32 v1, v3", two_waves());
  check_break({exchange}, "s_waitcnt lgkmcnt(0) ; written", "",
              "lds_race: ds_read_b32 v3, v2\nlds_race: ds_write_b32 v1, v0", two_waves());
}

TEST_CASE("lds_race: a barrier does not order a read that is still in flight") {
  const char* const refill = R"(
    v_xor_b32 v2, 256, v1
    ds_read_b32 v3, v2
    s_waitcnt lgkmcnt(0) ; read
    s_barrier
    ds_write_b32 v1, v0)";
  check_break({refill}, "s_waitcnt lgkmcnt(0) ; read", "",
              "lds_race: ds_write_b32 v1, v0\nlds_race: ds_read_b32 v3, v2", two_waves());
}

TEST_CASE("lds_race: even when the waves happen to run in a harmless order") {
  const char* const first_writes = R"(
    v_cmp_gt_u32 vcc, 64, v0
    v_and_b32 v2, 255, v1
    s_and_saveexec_b64 s[8:9], vcc
    ds_write_b32 v2, v0
    s_waitcnt lgkmcnt(0)
    s_barrier
    s_not_b64 exec, exec
    ds_read_b32 v3, v2)";
  check_break({first_writes}, "s_barrier", "",
              "lds_race: ds_read_b32 v3, v2\nlds_race: ds_write_b32 v2, v0", two_waves());
}

TEST_CASE("lds_race: what waves may share") {
  const char* const interleaved_bytes = "v_and_b32 v2, 255, v1\n v_lshrrev_b32 v3, 6, v0\n"
                                        "v_add_u32 v2, v2, v3\n ds_write_b8 v2, v0";
  check_break({interleaved_bytes}, "ds_write_b8", "ds_write_b16", "lds_race: ds_write_b16 v2, v0",
              two_waves());
  check_break({"v_and_b32 v2, 255, v1\n ds_write_b32 v2, v2"}, "b32 v2, v2", "b32 v2, v1",
              "lds_race: ds_write_b32 v2, v1", two_waves());
  check_break({"v_mov_b32 v2, 0\n ds_add_u32 v2, v0\n s_nop 0"}, "s_nop 0", "ds_read_b32 v3, v2",
              "lds_race: ds_add_u32 v2, v0\nlds_race: ds_read_b32 v3, v2", two_waves());
}

TEST_CASE("lds_race: loads to LDS pass the DS instructions of their own wave") {
  const Assembly kernel{std::string(descriptor) + direct_load};
  CHECK_CONTAINS(check_break(kernel, "s_waitcnt vmcnt(0) ; landed", "s_barrier",
                             "lds_race: ds_read_b32 v2, v1"),
                 "vmcnt");
  check_break(kernel, "s_waitcnt lgkmcnt(0) ; read", "",
              "lds_race: buffer_load_dword v1, s[8:11], 0 offen offset:4 lds");
}

TEST_CASE("out_of_bounds: tensors") {
  const Launch exact{.input = Words(128), .output_words = 128};
  CHECK_CONTAINS(check_break({copy}, "s[4:5] offset:256", "s[4:5] offset:257",
                             "out_of_bounds: global_load_dword v3, v1, s[4:5] offset:257", exact),
                 "lane 63 reads 4 bytes at byte 509 of in, which spans 512 bytes");
  check_break({copy}, "v2, s[6:7]", "v2, s[6:7] offset:-4",
              "out_of_bounds: global_store_dword v1, v2, s[6:7] offset:-4", exact);
  CHECK_CONTAINS(check_break({copy}, "v2, s[6:7]", "v2, s[4:5]",
                             "out_of_bounds: global_store_dword v1, v2, s[4:5]"),
                 "not an output");
  check_break({"s_load_dword s8, s[4:5], 0x1fc"}, "0x1fc", "0x200",
              "out_of_bounds: s_load_dword s8, s[4:5], 0x200", exact);
}

TEST_CASE("out_of_bounds: the gap between rows may be read but not written") {
  const Assembly kernel{"global_load_dword v2, v1, s[6:7] offset:256\n"
                        "global_store_dword v1, v0, s[6:7] offset:512"};
  const Launch rows{.output_words = 192, .output_row_words = 64};
  CHECK_CONTAINS(check_break(kernel, "offset:512", "offset:508",
                             "out_of_bounds: global_store_dword v1, v0, s[6:7] offset:508", rows),
                 "outside its rows");
  CHECK(run({replaced(kernel.body, "offset:512", "offset:508")}, rows).output[127] == untouched);
}

TEST_CASE("out_of_bounds: LDS, scratch and registers") {
  check_break({"ds_write_b32 v1, v0 offset:3840"}, "3840", "3844",
              "out_of_bounds: ds_write_b32 v1, v0 offset:3844");
  check_break({"scratch_store_dword off, v0, off offset:60"}, "60", "64",
              "out_of_bounds: scratch_store_dword off, v0, off offset:64");
  check_break({"v_mov_b32 v127, 0"}, "127", "128", "out_of_bounds: v_mov_b32_e32 v128, 0");
  check_break({"v_accvgpr_write_b32 a63, 0"}, "63", "64",
              "out_of_bounds: v_accvgpr_write_b32 a64, 0");
}

TEST_CASE("uninitialised: reaching memory, an address or a branch") {
  const char* const roundabout = R"(
    v_mov_b32 v2, 1.0
    v_mul_f32 v3, 0, v2
    ds_write_b32 v1, v3
    ds_read_b32 v4, v1
    s_waitcnt lgkmcnt(0)
    scratch_store_dword off, v4, off
    scratch_load_dword v5, off, off
    s_waitcnt vmcnt(0)
    global_store_dword v1, v5, s[6:7])";
  const std::string store = "uninitialised: global_store_dword v1, v5, s[6:7]";
  check_break({roundabout}, "v_mov_b32 v2, 1.0", "", store);
  check_break({roundabout}, "ds_write_b32", "ds_write_b16", store);
  CHECK_CONTAINS(check_break({"v_mov_b32 v3, 0\n v_and_b32 v2, 4, v3\n ds_read_b32 v4, v2"},
                             "v_mov_b32 v3, 0", "", "uninitialised: ds_read_b32 v4, v2"),
                 "v2 is uninitialised in lane 0 and is used as an address");
  check_break({"s_mov_b32 s8, 1\n s_cmp_eq_u32 s8, 5\n s_cbranch_scc1 0"}, "s_mov_b32 s8, 1", "",
              "uninitialised: s_cbranch_scc1 0");
  check_break({"v_cmp_eq_u32 vcc, 5, v0\n s_and_b64 exec, exec, vcc"}, "v0", "v9",
              "uninitialised: s_and_b64 exec, exec, vcc");
  check_break({"s_load_dword s8, s[0:1], 0x10\n s_waitcnt 0\n v_mov_b32 v5, s8\n"
               "global_store_dword v1, v5, s[6:7]"},
              "0x10", "0x14", store, {.extra = {7}});
}

TEST_CASE("uninitialised: bits and lanes that are discarded do no harm") {
  const std::string store = "\nglobal_store_dword v1, v5, s[6:7]";
  const std::string found = "uninitialised: " + store.substr(1);
  check_break({"v_lshl_or_b32 v2, v9, 16, v0\n v_and_b32 v5, 0xffff, v2" + store}, "0xffff",
              "0x1ffff", found);
  check_break({"s_mov_b64 vcc, -1\n v_cndmask_b32 v5, v9, v0, vcc" + store}, "-1", "-2", found);
  check_break({"v_lshl_or_b32 v2, v9, 16, v0\n v_cvt_f32_ubyte1 v5, v2" + store}, "ubyte1",
              "ubyte2", found);
  check_break({"v_xor_b32 v5, v9, v9" + store}, "v9, v9", "v9, v8", found);
  // Row 15 of A is missing. It spoils only the last register of D.
  check_break({"s_mov_b32 exec_lo, 0x7fff7fff\n s_mov_b32 exec_hi, exec_lo\n v_mov_b32 v8, 0\n"
               "s_mov_b64 exec, -1\n s_nop 1\n v_mfma_f32_16x16x4_f32 a[0:3], v8, v0, 0\n s_nop 9\n"
               "v_accvgpr_read_b32 v5, a2" +
               store},
              "v5, a2", "v5, a3", found);
  // Only the first byte of the scales is known.
  std::string factors;
  for (int i = 12; i < 16; ++i)
    factors += "v_mov_b32 v" + std::to_string(i) + ", 0\n";
  check_break({factors +
                   "v_lshl_or_b32 v2, v9, 8, v0\n s_nop 1\n"
                   "v_mfma_scale_f32_16x16x128_f8f6f4 v[4:7], v[12:15], v[12:15], 0, v2, v2 "
                   "op_sel_hi:[0,0,0] cbsz:4 blgp:4\n s_nop 7" +
                   store,
               "gfx950"},
              "[0,0,0]", "[1,0,0]", found);
}

TEST_CASE("barrier: a wave ends while another waits") {
  const char* const staggered = R"(
    ds_write_b32 v1, v0
    v_readfirstlane_b32 s8, v0
    s_cmp_eq_u32 s8, 1
    s_cbranch_scc1 done
    s_barrier
  done:)";
  CHECK_CONTAINS(check_break({staggered}, "s8, 1", "s8, 0", "barrier: s_barrier", two_waves()),
                 "wave 0 ended");
  const std::string idle =
      replaced(replaced(staggered, "s8, 1", "s8, 0"), "ds_write_b32 v1, v0", "");
  CHECK(run({idle}, two_waves()).summary() == "");
}

TEST_CASE("ambiguous: where the readings of the hardware differ") {
  const std::string buffer = descriptor;
  check_break({buffer + "buffer_load_dword v2, v1, s[8:11], 0 offen offset:16"},
              "0 offen offset:16", "16 offen",
              "ambiguous: buffer_load_dword v2, v1, s[8:11], 16 offen");
  check_break({buffer + direct_load}, "s_mov_b64 s[8:9], s[4:5]",
              "s_add_u32 s8, s4, 2\n s_addc_u32 s9, s5, 0",
              "ambiguous: buffer_load_dword v1, s[8:11], 0 offen lds\n"
              "ambiguous: buffer_load_dword v1, s[8:11], 0 offen offset:4 lds");
  check_break(
      {"v_lshlrev_b32 v2, 3, v0\n s_mov_b32 exec_hi, -1\n ds_read_b64_tr_b16 v[4:5], v2", "gfx950"},
      "-1", "0", "ambiguous: ds_read_b64_tr_b16 v[4:5], v2");
}

TEST_CASE("a finding is disputed only where AMD's own kernels break the rule") {
  const auto is_disputed = [](const std::string& body) {
    INFO(body);
    const Result result = run({descriptor + body});
    REQUIRE(result.findings.size() == 1);
    return result.findings[0].disputed;
  };
  const std::string mfma = "v_mfma_f32_16x16x16_f16 v[4:7], v[8:9], v[10:11], 0\n";
  const std::string scaling = "v_pk_mul_f32 v[2:3], v[4:5], v[0:1]";
  CHECK(is_disputed("s_mov_b32 m0, 0\n buffer_load_dword v1, s[8:11], 0 offen lds"));
  CHECK(is_disputed("v_cmp_eq_u32 vcc, 0, v0\n v_cndmask_b32 v2, v0, v1, vcc"));
  CHECK(is_disputed(scaling + "\n v_mov_b32 v4, v2"));
  CHECK(is_disputed(mfma + "s_nop 1\n" + scaling));
  CHECK(is_disputed("buffer_load_dword v2, v1, s[8:11], 16 offen"));
  CHECK(is_disputed("v_mov_b32 v128, 0"));
  CHECK_FALSE(is_disputed("v_cmp_eq_u32 vcc, 0, v0\n v_div_fmas_f32 v2, v0, v0, v0"));
  CHECK_FALSE(is_disputed(mfma + scaling));
  CHECK_FALSE(is_disputed(mfma + "s_nop 1\n v_mov_b32 v2, v4"));
  CHECK_FALSE(is_disputed("v_mov_b32 v128, 0\n v_accvgpr_write_b32 a1, 0"));
}

TEST_CASE("findings come once each, from the first workgroup, whatever the number of threads") {
  const Assembly kernel{"v_lshl_add_u32 v2, s2, 8, v1\n global_load_dword v3, v2, s[4:5]"};
  const Result one = run(kernel, {.grid = {200, 1, 1}, .options = "threads = 1"});
  REQUIRE(one.findings.size() == 1);
  CHECK_CONTAINS(one.findings[0].message, "workgroup 4,0,0");
  CHECK(one.findings[0].offset % 256 == 24);
  const Result many = run(kernel, {.grid = {200, 1, 1}, .options = "threads = 7"});
  CHECK(many.findings == one.findings);
  CHECK(many.figures == one.figures);
}
