// ALU forms that compiled_test.cpp cannot be relied on to produce, against values worked out from
// their definitions.
#include "harness.hpp"

namespace {

using namespace harness;

// The code finds `inputs` in v2, v3 and v4, and leaves its result in v5, which starts as
// 0xaaaabbbb.
struct Case {
  std::string code;
  std::array<u32, 3> inputs;
  u32 expected;
};

void check_cases(const std::string& target, const std::vector<Case>& cases) {
  std::string body;
  for (size_t i = 0; i < cases.size(); ++i) {
    const auto& [a, b, c] = cases[i].inputs;
    body +=
        fmt::format("v_mov_b32 v2, {0}\n v_mov_b32 v3, {1}\n v_mov_b32 v4, {2}\n"
                    "s_mov_b32 s8, {0}\n s_mov_b32 s9, {1}\n v_mov_b32 v5, 0xaaaabbbb\n s_nop 4\n"
                    "{3}\n s_nop 4\n v_mov_b32 v9, {4}\n global_store_dword v9, v5, s[6:7]\n",
                    a, b, c, cases[i].code, 4 * i);
  }
  const Result result = run({body, target}, {.workgroup = {1, 1, 1}});
  CHECK(result.summary() == "");
  for (size_t i = 0; i < cases.size(); ++i)
    CHECK_MESSAGE(result.output[i] == cases[i].expected,
                  fmt::format("{} gives {:#x}", cases[i].code, result.output[i]));
}

// For scalar code whose result is in s10.
std::string scalar(const std::string& code) { return code + "\n v_mov_b32 v5, s10"; }
std::string scc_of(const std::string& code) { return scalar(code + "\n s_cselect_b32 s10, 1, 0"); }
// For vector code whose result is the upper register of v[6:7].
std::string upper(const std::string& code) { return code + "\n s_nop 0\n v_mov_b32 v5, v7"; }

// The code finds the lane's number in v0, that plus 100 in v2 and 999 in v5, its result.
void check_lanes(const std::string& code, const std::function<u32(u32)>& expected,
                 const std::string& target = "gfx942") {
  check_result_lanes({"v_add_u32 v2, 100, v0\n v_mov_b32 v5, 999\n s_nop 4\n" + code, target}, {0},
                     expected);
}

constexpr u32 one = 0x3f800000;
constexpr u32 two = 0x40000000;
constexpr u32 three = 0x40400000;
constexpr u32 four = 0x40800000;
constexpr u32 minus = 0x80000000;

} // namespace

TEST_CASE("scalar ALU") {
  check_cases(
      "gfx942",
      {{scalar("s_lshl2_add_u32 s10, s8, s9"), {5, 1}, 21},
       {scc_of("s_add_i32 s10, s8, s9"), {0x7fffffff, 1}, 1},
       {scc_of("s_add_u32 s10, s8, s9"), {0x7fffffff, 1}, 0},
       {scalar("s_absdiff_i32 s10, s8, s9"), {2, 9}, 7},
       {scalar("s_bfe_i32 s10, s8, s9"), {0x0f80, 0x00080004}, 0xfffffff8},
       {scalar("s_bfm_b32 s10, s8, s9"), {3, 4}, 0x70},
       {scalar("s_brev_b64 s[10:11], s[8:9]"), {0, 1}, minus},
       {scalar("s_flbit_i32 s10, s8"), {0xffff0000}, 16},
       {scalar("s_flbit_i32_b32 s10, s8"), {0xffff0000}, 0},
       {scalar("s_flbit_i32_b64 s10, s[8:9]"), {1, 0}, 63},
       {scalar("s_ff0_i32_b32 s10, s8"), {7}, 3},
       {scalar("s_pack_lh_b32_b16 s10, s8, s9"), {0x11112222, 0x33334444}, 0x33332222},
       {scalar("s_wqm_b32 s10, s8"), {0x0102}, 0x0f0f},
       {scalar("s_mov_b32 s10, 3\n s_mulk_i32 s10, 0xfffe"), {}, u32(-6)},
       {scalar("s_mov_b32 s10, 3\n s_cmp_eq_u32 0, 1\n s_cmovk_i32 s10, 9"), {}, 3},
       {scc_of("s_cmpk_lt_u32 s8, 0x8000"), {5}, 1},
       {scc_of("s_cmpk_lt_i32 s8, 0x8000"), {5}, 0},
       {scc_of("s_bitcmp1_b64 s[8:9], 33"), {0, 2}, 1},
       {scalar("s_mov_b64 s[10:11], 0x80000000\n s_mov_b32 s10, s11"), {}, 0},
       {scalar("s_mov_b64 s[10:11], 1.0\n s_mov_b32 s10, s11"), {}, 0x3ff00000},
       {scalar("s_mov_b32 m0, 1\n s_nop 0\n s_movrels_b32 s10, s8"), {4, 6}, 6},
       {scalar(
            "s_orn2_saveexec_b64 s[12:13], 0\n s_mov_b32 s10, exec_lo\n s_mov_b64 exec, s[12:13]"),
        {},
        ~1U}});
}

TEST_CASE("s_setvskip turns vector instructions off") {
  const std::string skipped = "s_setvskip s8, s9\n v_mov_b32 v5, 1\n s_setvskip 0, 0";
  check_cases("gfx942", {{skipped, {4, 2}, 0xaaaabbbb}, {skipped, {4, 1}, 1}});
}

TEST_CASE("vector integers") {
  check_cases(
      "gfx942",
      {{"v_add_u32 v5, v2, v3 clamp", {~0U, 5}, ~0U},
       {"v_sub_i32 v5, v2, v3 clamp", {minus, 5}, minus},
       {"v_add_u16 v5, v2, v3", {0x1ffff, 2}, 1},
       {"v_mad_u16 v5, v2, v3, v4 op_sel:[1,0,0,1]", {0x30001, 5, 1}, 0x10bbbb},
       {"v_med3_i32 v5, v2, v3, v4", {u32(-4), 9, 2}, 2},
       {"v_perm_b32 v5, v2, v3, v4", {0x11223344, 0x8000, 0x0d0c0805}, 0xff00ff33},
       {"v_alignbyte_b32 v5, v2, v3, 1", {0x11223344, 0x55667788}, 0x44556677},
       {"v_sad_u8 v5, v2, v3, v4", {0x0105, 0x0401, 10}, 17},
       {"v_dot4_i32_i8 v5, v2, v3, v4", {0xff02, 0x0304, 10}, 15},
       {"v_dot2_u32_u16 v5, v2, v3, v4", {0x20003, 0x40005, 1}, 24},
       {"v_dot8c_i32_i4 v5, v2, v3", {0xf0, 0x30}, 0xaaaabbb8},
       {"v_pk_sub_i16 v5, v2, v3 op_sel:[1,0] op_sel_hi:[0,1]", {0x90002, 0x30001}, 0xffff0008},
       {"v_pk_add_u16 v5, v2, 1 op_sel_hi:[1,0] clamp", {0xffff0002}, 0xffff0003},
       {upper("v_pk_mov_b32 v[6:7], v[4:5], v[2:3] op_sel:[0,1]"), {1, 2, 3}, 2},
       {"v_swap_b32 v5, v2", {8}, 8}});
}

TEST_CASE("SDWA") {
  const auto add = [](const std::string& result) {
    return "v_add_u32_sdwa v5, sext(v2), v3 " + result + " src0_sel:BYTE_1 src1_sel:WORD_1";
  };
  const std::array<u32, 3> inputs{0xfd00, 0x10000};
  check_cases("gfx942",
              {{add("dst_sel:DWORD"), inputs, u32(-2)},
               {add("dst_sel:BYTE_1 dst_unused:UNUSED_PAD"), inputs, 0xfe00},
               {add("dst_sel:BYTE_1 dst_unused:UNUSED_SEXT"), inputs, 0xfffffe00},
               {add("dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE"), inputs, 0xaaaafebb},
               {"v_cvt_f32_f16_sdwa v5, -v2 src0_sel:WORD_1", {0x42000000}, minus | three}});
}

TEST_CASE("vector floats") {
  const std::string flushing = "s_setreg_imm32_b32 hwreg(1, 4, 2), 0\n v_mul_f32 v5, v2, v3\n"
                               "s_nop 1\n s_setreg_imm32_b32 hwreg(1, 4, 2), 3";
  check_cases(
      "gfx942",
      {{"v_add_f32 v5, -|v2|, v3 mul:2", {minus | one, three}, four},
       {"v_add_f32 v5, v2, v3 clamp", {one, three}, one},
       {"v_mul_f32 v5, v2, v3", {1, two}, 2},
       {flushing, {1, two}, 0},
       {"v_mov_b32 v5, 0.15915494", {}, 0x3e22f983},
       {"v_mul_f64 v[6:7], 0.15915494309189532, 1.0\n v_mov_b32 v5, v6", {}, 0x6dc9c882},
       {"v_min_f32 v5, v2, v3", {0, minus}, minus},
       {"v_max_f32 v5, v2, v3", {0x7fc00000, two}, two},
       {"v_med3_f32 v5, v2, v3, v4", {four, one, three}, three},
       {"v_exp_f32 v5, v2", {two}, four},
       {"v_log_f32 v5, v2", {four}, two},
       {"v_rsq_f32 v5, v2", {four}, 0x3f000000},
       {"v_sin_f32 v5, v2", {0x3e800000}, one},
       {"v_cos_f32 v5, v2", {0x3f000000}, minus | one},
       {"v_fract_f32 v5, v2", {0x80800000}, 0x3f7fffff},
       {"v_frexp_mant_f32 v5, v2", {three}, 0x3f400000},
       {"v_frexp_exp_i32_f32 v5, v2", {three}, 2},
       {"v_fmamk_f32 v5, v2, 0x40400000, v3", {one, one}, four},
       {"v_fmaak_f32 v5, v2, v3, 0xf2", {0, 0}, 0xf2}, // the number of the operand 1.0
       {"v_fmamk_f32 v5, 0x81, 0x81, v3", {0, one}, one},
       {"v_madak_f16 v5, v2, v3, 0xff", {0x3c00, 0x3c00}, 0x3c00},
       {"v_fma_mix_f32 v5, -v2, v3, v4 op_sel:[1,0,0] op_sel_hi:[1,0,0]",
        {0x3c000000, two, three},
        one},
       {"v_fma_mixhi_f16 v5, v2, v3, v4", {one, two, one}, 0x4200bbbb},
       {"v_pk_fma_f16 v5, v2, v3, 1.0 op_sel_hi:[1,1,0] neg_hi:[1,0,0]",
        {0x40003c00, 0x40004000},
        0xc2004200},
       {upper("v_pk_add_f32 v[6:7], v[2:3], 2.0 op_sel_hi:[0,0] neg_hi:[1,0]"), {one, four}, one},
       {"v_dot2_f32_f16 v5, v2, v3, v4", {0x40003c00, 0x3c003c00, one}, four},
       {"v_cvt_u32_f32 v5, v2", {minus | two}, 0},
       {"v_cvt_i32_f32 v5, v2", {0x7f800000}, 0x7fffffff},
       {"v_cvt_pkrtz_f16_f32 v5, v2, v3", {0x3f803fff, 0x7f000000}, 0x7bff3c01},
       {"v_cvt_pk_fp8_f32 v5, v2, v3 op_sel:[0,0,1]", {one, minus | three}, 0xcc40bbbb},
       {"v_cvt_pk_fp8_f32 v5, v2, v3", {0x43800000, minus}, 0xaaaa0080},
       {"v_cvt_pk_u8_f32 v5, v2, v3, v4", {three, 1, 0x11223344}, 0x11220344},
       {"v_cvt_pk_u8_f32 v5, v2, v3, v4", {0x44000000, 3, 0}, 0xff000000},
       {"v_cvt_f32_bf8_sdwa v5, v2 src0_sel:BYTE_2", {0x440000}, two},
       {upper("v_cvt_pk_f32_fp8 v[6:7], v2"), {0x4c40}, three}});
  check_cases("gfx90a", {{"v_mad_f32 v5, v2, v3, v4", {1, one, 0}, 0},
                         {"v_madak_f32 v5, v2, v3, 0x40400000", {one, one}, four}});
}

TEST_CASE("gfx950's additions") {
  check_cases(
      "gfx950",
      {{"v_bitop3_b32 v5, v2, v3, v4 bitop3:0x6c", {0xf0, 0xcc, 0xaa}, 0x6c},
       {"v_cvt_pk_bf16_f32 v5, v2, v3", {0x3f808000, 0x3f818000}, 0x3f823f80},
       {"v_cvt_pk_f16_f32 v5, v2, v3", {one, 0x477ff000}, 0x7c003c00},
       {"v_cvt_pk_fp8_f32 v5, v2, v3", {one, 0x44000000}, 0xaaaa7f38},
       {"v_cvt_f32_fp8 v5, v2", {0x40}, two},
       {"v_cvt_f32_bf16 v5, v2", {0x4040}, three},
       {upper("v_cvt_scalef32_pk_f32_fp4 v[6:7], v2, v3 op_sel:[1,0,0]"), {0x3100, two}, three},
       {"v_cvt_scalef32_pk_fp4_f32 v5, v2, v3, v4 op_sel:[0,0,0,1]",
        {one, 0x42000000, two},
        0xaa71bbbb},
       {"v_cvt_scalef32_pk_bf16_fp8 v5, v2, v3 op_sel:[1,0,0]", {0x40380000, two}, 0x40804000},
       {"v_maximum3_f32 v5, v2, v3, v4", {one, 0x7fc00000, two}, 0x7fc00000}});
}

TEST_CASE("DPP") {
  check_lanes("v_mov_b32 v5, v2 quad_perm:[1,0,3,2]", [](u32 l) { return 100 + (l ^ 1); });
  check_lanes("v_mov_b32 v5, v2 row_shr:2", [](u32 l) { return l % 16 < 2 ? 999 : 98 + l; });
  check_lanes("v_add_u32 v5, v2, v0 row_shl:1 bound_ctrl:1",
              [](u32 l) { return l + (l % 16 == 15 ? 0 : 101 + l); });
  check_lanes("v_mov_b32 v5, v2 row_ror:1 bank_mask:1",
              [](u32 l) { return l % 16 > 3 ? 999 : (l % 16 == 0 ? 115 + l : 99 + l); });
  check_lanes("v_mov_b32 v5, v2 row_bcast:15 row_mask:0xa",
              [](u32 l) { return l / 16 % 2 == 0 ? 999 : 99 + l / 16 * 16; });
  check_lanes("v_mov_b32 v5, v2 row_bcast:31 row_mask:0xc",
              [](u32 l) { return l < 32 ? 999 : 131; });
  check_lanes("v_mov_b32 v5, v2 wave_rol:1", [](u32 l) { return 100 + (l + 1) % 64; });
}

TEST_CASE("other moves between lanes") {
  check_lanes("v_mbcnt_lo_u32_b32 v5, -1, 0\n v_mbcnt_hi_u32_b32 v5, -1, v5",
              [](u32 l) { return l; });
  check_lanes("v_readlane_b32 s8, v2, 7\n s_nop 1\n v_writelane_b32 v5, s8, 40",
              [](u32 l) { return l == 40 ? 107 : 999; });
  check_lanes("ds_bpermute_b32 v5, v1, v2 offset:12", [](u32 l) { return 100 + (l + 3) % 64; });
  check_lanes("ds_permute_b32 v5, v1, v2 offset:12", [](u32 l) { return 100 + (l + 61) % 64; });
  check_lanes("ds_swizzle_b32 v5, v2 offset:swizzle(SWAP,16)",
              [](u32 l) { return 100 + (l ^ 16); });
  check_lanes("ds_swizzle_b32 v5, v2 offset:swizzle(QUAD_PERM,3,3,3,3)",
              [](u32 l) { return 100 + (l | 3); });
  check_lanes(
      "v_permlane32_swap_b32 v5, v2", [](u32 l) { return l < 32 ? 999 : 68 + l; }, "gfx950");
  check_lanes(
      "v_permlane16_swap_b32 v2, v5", [](u32 l) { return l / 16 % 2 == 0 ? 116 + l : 999; },
      "gfx950");
  check_lanes("s_set_gpr_idx_on 2, gpr_idx(SRC0)\n v_mov_b32 v5, v0\n s_set_gpr_idx_off",
              [](u32 l) { return 100 + l; });
}
