// The timing model's rules for one compute unit, each against a published or a stated figure.
#include "harness.hpp"

namespace harness {
namespace {

const std::string mfma = "v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[10:11], a[0:3]\n";
const std::string long_mfma = "v_mfma_f32_32x32x8_f16 a[0:15], v[8:9], v[10:11], a[0:15]\n";
const std::string valu = "v_add_u32 v20, v21, v22\n";
const std::string next_lines = "s_add_u32 s4, s4, 4096\n"; // which no cache holds

struct Setup {
  std::string target = "gfx942";
  u32 waves = 1;
  u32 lane_stride = 16; // v2 holds this many bytes for each lane
};

// The cycles that each repeat of some lines adds, once the queues have filled.
double period(const std::string& lines, const Setup& setup = {}) {
  constexpr u32 count = 128;
  const auto cycles = [&](u32 repeats) {
    const std::string start =
        fmt::format("v_and_b32 v2, 63, v0\n v_mul_u32_u24 v2, {}, v2\n", setup.lane_stride);
    return model({start + repeated(lines, repeats), setup.target},
                 {.workgroup = {64 * setup.waves, 1, 1}, .machine = bare})
        .model.at("cycles");
  };
  return (cycles(2 * count) - cycles(count)) / count;
}

// A wave issues only every fourth cycle.
bool within_a_slot(double modelled, double measured) { return std::abs(modelled - measured) <= 4; }
doctest::Approx about(double value) { return doctest::Approx(value).epsilon(0.03); }

TEST_CASE("the model issues one instruction of a wave in four cycles") {
  CHECK(period(valu) == 4);
  CHECK(period("s_add_u32 s9, s9, 1") == 4);
  CHECK(period("s_nop 6") == 28);
  CHECK(period("s_branch 1\n s_nop 0") == 16);
  CHECK(period("v_exp_f32 v20, v21") == 16);
  CHECK(period("v_mul_lo_u32 v20, v21, v22") == 16);
  CHECK(period("v_fma_f64 v[20:21], v[22:23], v[24:25], v[26:27]") == 4);
}

TEST_CASE("the waves of a SIMD share each port, and use different ports together") {
  CHECK(period(valu, {.waves = 4}) == 4);
  CHECK(period(valu, {.waves = 8}) == 8);
  CHECK(period(valu + "s_add_u32 s9, s9, 1", {.waves = 8}) == 8);
}

TEST_CASE("matrix instructions take the cycles of their shape and type") {
  CHECK(period(mfma) == 16);
  CHECK(period(mfma, {.waves = 8}) == 32);
  CHECK(period(long_mfma) == 32);
  CHECK(period(replaced(mfma, "16_f16", "16f16"), {"gfx90a"}) == 32);
  const std::string f64 = "v_mfma_f64_16x16x4_f64 a[0:7], v[8:9], v[10:11], a[0:7]\n";
  CHECK(period(f64) == 32);
  CHECK(period(f64, {"gfx950"}) == 64);
  const std::string f8f6f4 = "v_mfma_f32_16x16x128_f8f6f4 a[0:3], ";
  CHECK(period(f8f6f4 + "v[8:11], v[16:19], a[0:3] cbsz:4 blgp:4", {"gfx950"}) == 16);
  CHECK(period(f8f6f4 + "v[8:15], v[16:19], a[0:3] blgp:4", {"gfx950"}) == 32);
}

TEST_CASE("a matrix instruction hides only so much vector work") {
  CHECK(period(mfma + repeated(valu, 3)) == 16);
  CHECK(period(mfma + repeated(valu, 4)) == 20);
  CHECK(period("v_mfma_f32_16x16x4_f32 a[0:3], v8, v10, a[0:3]\n" + valu) == 36);
  CHECK(period(long_mfma + repeated(valu, 6), {"gfx950"}) == 32);
  CHECK(period(long_mfma + repeated(valu, 7), {"gfx950"}) == 36);
  const std::string packed = "v_pk_mul_f32 v[20:21], v[22:23], v[24:25]";
  CHECK(period(long_mfma + packed) == 32 + 28 + 4);
  CHECK(period(long_mfma + packed, {"gfx950"}) == 36);
}

TEST_CASE("the wave with the higher priority gets the matrix unit, and otherwise the older") {
  // Wave 4 shares a SIMD with wave 0, and goes on to work that needs no matrix unit.
  const auto cycles = [](u32 priority) {
    const std::string body = fmt::format(
        "v_readfirstlane_b32 s9, v0\n s_cmp_eq_u32 s9, 256\n s_cbranch_scc1 young\n {0} s_endpgm\n"
        "young: s_setprio {1}\n {0} {2}",
        repeated(mfma, 100), priority, repeated("s_nop 3", 100));
    return model({body}, {.workgroup = {320, 1, 1}, .machine = bare}).model.at("cycles");
  };
  CHECK(cycles(0) - cycles(1) == about(1600));
}

TEST_CASE("a barrier holds every wave until the slowest arrives") {
  const std::string first_is_slow = "v_readfirstlane_b32 s9, v0\n s_cmp_lg_u32 s9, 0\n"
                                    "s_cbranch_scc1 1\n s_nop 15\n";
  const std::string last_is_slow = replaced(first_is_slow, "s9, 0\n", "s9, 64\n");
  const double apart = period(first_is_slow + last_is_slow, {.waves = 2});
  const double in_step =
      period(first_is_slow + "s_barrier\n" + last_is_slow + "s_barrier", {.waves = 2});
  CHECK(apart == 76 + 24);
  CHECK(within_a_slot(in_step, 2 * (76 + 4)));
}

TEST_CASE("dependent accesses take the measured latencies") {
  const std::string lds = "ds_read_b32 v20, v1\n s_waitcnt lgkmcnt(0)";
  const std::string scalar = "s_load_dword s9, s[0:1], 0\n s_waitcnt lgkmcnt(0)";
  const std::string load = "global_load_dword v20, v1, s[4:5]\n" + next_lines + "s_waitcnt 0";
  CHECK(within_a_slot(period(lds), 51));
  CHECK(within_a_slot(period(lds, {"gfx90a"}), 50));
  CHECK(within_a_slot(period(scalar), 48));
  CHECK(within_a_slot(period(scalar, {"gfx90a"}), 53));
  CHECK(within_a_slot(period(load), 878));
  CHECK(within_a_slot(period(load, {"gfx90a"}), 680));
  CHECK(within_a_slot(period("global_store_dword v1, v20, s[6:7]\n s_waitcnt vmcnt(0)"), 213));
}

TEST_CASE("a wait covers only the accesses that it names") {
  const std::string load = "global_load_dword v20, v1, s[4:5]\n" + next_lines;
  CHECK(period(load + "s_waitcnt vmcnt(3)") == about(878.0 / 4));
  CHECK(period(load + "s_waitcnt lgkmcnt(0)") == about(878.0 / 63)); // the counter's limit
}

TEST_CASE("four waves read LDS at the measured rates") {
  const std::string b128 = "ds_read_b128 v[20:23], v2";
  const std::string b64 = "ds_read_b64 v[20:21], v2";
  CHECK(period(b128, {"gfx942", 4}) == 32);
  CHECK(period(b128, {"gfx950", 4}) == 16);
  CHECK(period(b64, {"gfx950", 4, 8}) == about(8).epsilon(0.05)); // the waves end unevenly
  CHECK(period(b128, {"gfx942", 4, 32}) == 2 * 32);
  CHECK(period(b128, {"gfx950", 4, 64}) == 4 * 16);
  CHECK(period(b64 + " offset:4", {"gfx950", 1, 8}) - 2 == 62);
}

TEST_CASE("a burst of LDS reads issues freely until the queue is full") {
  const auto queue_share = [](u32 reads) {
    const Result result =
        model({"v_lshlrev_b32 v2, 7, v0\n" +
               loop(repeated("ds_read_b128 v[20:23], v2", reads) + "s_waitcnt 0", 8)});
    return result.model.contains("loop.idle.lds_queue");
  };
  CHECK(!queue_share(8));
  CHECK(queue_share(9));
}

TEST_CASE("a write to LDS holds its wave") {
  const std::string write = "ds_write_b128 v2, v[20:23]\n";
  CHECK(period(write) == 20);
  CHECK(period("ds_write_b32 v1, v20") == 8);
  CHECK(period(mfma + write) == 16 + 20);
}

TEST_CASE("loads to LDS take the banks from reads") {
  const std::string reads = repeated("ds_read_b128 v[20:23], v2", 16);
  const std::string load = "s_mov_b32 m0, 0\n global_load_lds_dwordx4 v2, s[4:5]\n";
  CHECK(period(reads + load, {"gfx950", 4}) - period(reads, {"gfx950", 4}) ==
        doctest::Approx(4 * 8).epsilon(0.25));
}

TEST_CASE("L1 takes accesses at a rate that follows their width and their lines") {
  // Stores, because so many loads would wait for room in flight.
  const std::string dword = "global_store_dword v2, v20, s[6:7]";
  CHECK(period("global_store_dwordx4 v2, v[20:23], s[6:7]", {.waves = 4}) == about(64));
  CHECK(period("global_store_dwordx2 v2, v[20:21], s[6:7]", {"gfx942", 4, 8}) == about(64));
  CHECK(period(dword, {"gfx942", 4, 4}) == about(16));
  CHECK(period(dword, {"gfx942", 4, 128}) == about(4 * 64 * 2));
}

TEST_CASE("32 KiB of loads can be in flight") {
  CHECK(period("global_load_dwordx4 v[20:23], v2, s[4:5]\n" + next_lines) == about(878.0 / 32));
}

} // namespace
} // namespace harness
