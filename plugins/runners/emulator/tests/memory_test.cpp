// Memory instructions, and the figures that the emulator counts.
#include "harness.hpp"

namespace {

using namespace harness;

// Word i of the input is 0x80000000 + i. s[8:11] describes its first 40 bytes, and the code leaves
// its result in v5.
void check_lanes(const std::string& code, const std::function<u32(u32)>& expected,
                 const std::string& target = "gfx942") {
  check_result_lanes(
      {"s_mov_b64 s[8:9], s[4:5]\n s_mov_b32 s10, 40\n s_mov_b32 s11, 0x20000\n" + code, target},
      counting(512, 0x80000000), expected);
}

u32 word(u32 index) { return 0x80000000 + index; }

int64_t conflicts(const std::string& target, u32 lane_stride, const std::string& access) {
  const std::string body = fmt::format("v_mul_u32_u24 v2, {}, v0\n {}", lane_stride, access);
  return run({body, target}, {.lds_bytes = 32768}).figures.at("lds_conflict_cycles");
}

} // namespace

TEST_CASE("narrow loads") {
  check_lanes("global_load_sbyte v5, v1, s[4:5] offset:3", [](u32) { return 0xffffff80; });
  check_lanes("global_load_ushort v5, v1, s[4:5] offset:2", [](u32) { return 0x8000; });
  check_lanes("global_load_dword v5, v1, s[4:5] offset:2",
              [](u32 l) { return (l + 1) << 16 | 0x8000; });
  const std::string upper = "v_mov_b32 v5, 7\n global_load_short_d16_hi v5, v1, s[4:5]";
  check_lanes(upper, [](u32 l) { return l << 16; });
  const std::string without_ecc = assemble(
      {upper + "\n s_waitcnt 0\n global_store_dword v1, v5, s[6:7]", "gfx942 -mattr=-sramecc"});
  CHECK(run_code(without_ecc, "gfx942", {}).output[0] == 7);
}

TEST_CASE("a buffer's range is checked for each dword") {
  check_lanes("buffer_load_dwordx4 v[2:5], v1, s[8:11], 0 offen",
              [](u32 l) { return l + 3 < 10 ? word(l + 3) : 0; });
  check_lanes("buffer_load_dwordx2 v[4:5], v1, s[8:11], 0 offen\n s_waitcnt 0\n v_mov_b32 v5, v4",
              [](u32 l) { return l < 10 ? word(l) : 0; });
  check_lanes("s_mov_b32 s10, 38\n buffer_load_dword v5, v1, s[8:11], 0 offen",
              [](u32 l) { return l < 9 ? word(l) : 0; });
  check_lanes("s_or_b32 s9, s9, 8 << 16\n buffer_load_dword v5, v0, s[8:11], 0 idxen offset:4",
              [](u32 l) { return l < 40 ? word(2 * l + 1) : 0; });
  check_lanes("s_mov_b64 s[8:9], s[6:7]\n buffer_store_dword v0, v1, s[8:11], 0 offen\n"
              "global_load_dword v5, v1, s[6:7]",
              [](u32 l) { return l < 10 ? l : untouched; });
  check_lanes(
      "s_buffer_load_dwordx2 s[12:13], s[8:11], 36\n s_waitcnt 0\n s_add_u32 s12, s12, s13\n"
      "v_mov_b32 v5, s12",
      [](u32) { return word(9); });
}

TEST_CASE("loads to LDS") {
  check_lanes("s_mov_b32 m0, 64\n s_nop 0\n buffer_load_dword v1, s[8:11], 0 offen offset:8 lds\n"
              "s_waitcnt 0\n ds_read_b32 v5, v1 offset:72",
              [](u32 l) { return l < 8 ? word(l + 2) : 0; });
  check_lanes(
      "s_mov_b32 m0, 0\n v_lshlrev_b32 v2, 5, v0\n global_load_lds_dwordx4 v2, s[4:5]\n"
      "s_waitcnt 0\n ds_read_b32 v5, v1",
      [](u32 l) { return word(l / 4 * 8 + l % 4); }, "gfx950");
}

TEST_CASE("DS pairs and atomics") {
  check_lanes("ds_write2st64_b32 v1, v0, v1 offset0:1 offset1:2\n"
              "ds_read2_b32 v[4:5], v1 offset0:64 offset1:128",
              [](u32 l) { return 4 * l; });
  const std::string zeroed = "v_mov_b32 v2, 0\n ds_write_b32 v2, v2\n";
  check_lanes(zeroed + "ds_add_rtn_u32 v5, v2, v0", [](u32 l) { return l * (l - 1) / 2; });
  check_lanes(zeroed + "v_sub_u32 v3, 9, v0\n ds_min_i32 v2, v3\n ds_read_b32 v5, v2",
              [](u32) { return u32(-54); });
  check_lanes(zeroed + "v_add_u32 v3, 1, v0\n ds_cmpst_rtn_b32 v5, v2, v0, v3",
              [](u32 l) { return l; });
  check_lanes(zeroed + "v_mov_b32 v3, 0.5\n ds_add_f32 v2, v3\n ds_read_b32 v5, v2",
              [](u32) { return 0x42000000; });
}

TEST_CASE("global and buffer atomics") {
  const std::string own = "global_store_dword v1, v0, s[6:7]\n";
  const std::string reread = "\n global_load_dword v5, v1, s[6:7]";
  check_lanes(own + "global_atomic_swap v5, v1, v1, s[6:7] sc0", [](u32 l) { return l; });
  check_lanes(own +
                  "v_mov_b32 v2, 77\n v_mov_b32 v3, 5\n global_atomic_cmpswap v1, v[2:3], s[6:7]" +
                  reread,
              [](u32 l) { return l == 5 ? 77 : l; });
  check_lanes("v_mov_b32 v2, 0x40003c00\n global_store_dword v1, v2, s[6:7]\n"
              "global_atomic_pk_add_f16 v1, v2, s[6:7]" +
                  reread,
              [](u32) { return 0x44004000; });
  check_lanes(own + "s_mov_b64 s[8:9], s[6:7]\n buffer_atomic_add v1, v1, s[8:11], 0 offen" +
                  reread,
              [](u32 l) { return l < 10 ? 5 * l : l; });
}

TEST_CASE("a transposing read gives each lane a column") {
  // Each 16 lanes read a tile with 16 columns, whose elements hold their own index.
  const std::string address = "v_lshlrev_b32 v3, 3, v0\n";
  check_lanes(
      ".irp i,0,1,2,3\n v_add_u32 v2, \\i*64, v0\n v_lshlrev_b32 v3, 1, v2\n"
      "ds_write_b16 v3, v2\n.endr\n" +
          address + "ds_read_b64_tr_b16 v[4:5], v3",
      [](u32 l) { return (l / 16 * 64 + l % 16) * 0x10001 + (48 << 16 | 32); }, "gfx950");
  check_lanes(
      ".irp i,0,1,2,3,4,5,6,7\n v_add_u32 v2, \\i*64, v0\n ds_write_b8 v2, v2\n.endr\n" + address +
          "ds_read_b64_tr_b8 v[4:5], v3",
      [](u32 l) { return (l / 16 % 2 * 128 + l % 16) * 0x01010101 + 0x70605040; }, "gfx950");
}

TEST_CASE("scalar stores and atomics") {
  const Result result = run({R"(
    s_mov_b32 s8, 5
    s_mov_b32 s9, 7
    s_store_dwordx2 s[8:9], s[6:7], 0
    s_waitcnt lgkmcnt(0)
    s_atomic_add s9, s[6:7], 0 glc
    s_waitcnt lgkmcnt(0)
    s_store_dword s9, s[6:7], 8
    s_dcache_wb)"},
                            {.output_words = 4});
  CHECK(result.summary() == "");
  CHECK(result.output == Words{12, 7, 5, untouched});
}

TEST_CASE("LDS conflict cycles") {
  CHECK(conflicts("gfx942", 4, "ds_read_b32 v4, v2") == 0);
  CHECK(conflicts("gfx942", 0, "ds_read_b32 v4, v2") == 0);
  CHECK(conflicts("gfx942", 8, "ds_read_b32 v4, v2") == 2);
  CHECK(conflicts("gfx942", 128, "ds_write_b32 v2, v0") == 2 * 31);
  CHECK(conflicts("gfx942", 16, "ds_read_b128 v[4:7], v2") == 0);
  CHECK(conflicts("gfx942", 128, "ds_read_b128 v[4:7], v2") == 8 * 7);
  CHECK(conflicts("gfx950", 128, "ds_read_b128 v[4:7], v2") == 4 * 7);
  CHECK(conflicts("gfx950", 128, "ds_write_b128 v2, v[4:7]") == 8 * 7);
  CHECK(conflicts("gfx950", 16, "ds_read_b64 v[4:5], v2") == 2);
  CHECK(conflicts("gfx950", 16, "ds_read2_b64 v[4:7], v2 offset1:1") == 2 * 4);
}

TEST_CASE("traffic and instruction counts") {
  const Result result = run({"global_load_dwordx2 v[2:3], v1, s[4:5]\n s_mov_b32 exec_hi, 0\n"
                             "global_store_short v1, v0, s[6:7]\n s_barrier"},
                            {.grid = {3, 1, 1}, .options = "threads = 1"});
  const std::map<std::string, int64_t> expected{{"traffic.in.read_bytes", 3 * 512},
                                                {"traffic.in.written_bytes", 0},
                                                {"traffic.out.written_bytes", 3 * 64},
                                                {"executed.vmem_load", 3},
                                                {"executed.vmem_store", 3},
                                                {"executed.salu", 6},
                                                {"executed.valu", 3},
                                                {"executed.smem", 3},
                                                {"executed.waitcnt", 3},
                                                {"executed.barrier", 3},
                                                {"resources.agpr", 64},
                                                {"resources.lds_bytes", 4096},
                                                {"resources.scratch_bytes", 64}};
  for (const auto& pair : expected)
    CHECK_MESSAGE(result.figures.at(pair.first) == pair.second, pair.first);
}
