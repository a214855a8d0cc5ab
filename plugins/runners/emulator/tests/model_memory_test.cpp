// What the timing model makes of caches, memory, power and the start of a call.
#include "harness.hpp"

namespace harness {
namespace {

constexpr u32 compute_units = 304;
constexpr u32 block_bytes = 1 << 16;
const std::string load = "global_load_dwordx4 v[4:7], v2, s[4:5]";
const std::string store = "global_store_dwordx4 v2, v[4:7], s[6:7]";

doctest::Approx about(double value) { return doctest::Approx(value).epsilon(0.03); }

// Four waves go through the block whose number `choose` leaves in s9.
std::string through_block(const std::string& choose, const std::string& access) {
  return choose + "\n v_lshlrev_b32 v2, 4, v0\n v_lshl_add_u32 v2, s9, 16, v2\n" +
         repeated(access + "\n v_add_u32 v2, 4096, v2", block_bytes / 4096);
}

Result on_grid(const std::string& body, u32 workgroups, const std::string& target = "gfx942",
               u32 lds_bytes = 0) {
  return model({.body = body, .target = target, .vgprs = 8, .agprs = 0},
               {.workgroup = {256, 1, 1},
                .grid = {workgroups, 1, 1},
                .lds_bytes = lds_bytes,
                .machine = bare},
               u64{block_bytes} << 16);
}

double gb_per_second(const Result& result) {
  return result.model.at("launches.0.workgroups") * block_bytes / result.model.at("microseconds") /
         1e3;
}

double hit_rate(const Result& result) { return result.model.at("launches.0.l2_hit_rate"); }

const std::string own_block = "s_mov_b32 s9, s2";

// The rates are those of caps-tum/mt4g's sample results for an MI300X.
TEST_CASE("a stream is bound by memory, and data that is read again only by L2") {
  const Result stream = on_grid(through_block(own_block, load), 1 << 16);
  CHECK(stream.model_words.at("launches.0.bound") == "bandwidth");
  CHECK(stream.model.at("launches.0.memory_bytes") == 0x1p32);
  CHECK(hit_rate(stream) == 0);
  CHECK(gb_per_second(stream) == about(3962));
  const Result again = on_grid(through_block("s_and_b32 s9, s2, 127", load), 1 << 20);
  CHECK(again.model_words.at("launches.0.bound") == "compute_unit");
  CHECK(hit_rate(again) == about(1));
  CHECK(gb_per_second(again) == about(15424));
}

TEST_CASE("stores have a rate of their own") {
  CHECK(gb_per_second(on_grid(through_block(own_block, store), 1 << 16, "gfx950")) == about(4860));
  CHECK(gb_per_second(on_grid(through_block(own_block, load), 1 << 16, "gfx950")) == about(6500));
}

TEST_CASE("a load that L1 or L2 holds is back sooner") {
  const auto latency = [](u32 lines) {
    const std::string chase = fmt::format(
        "global_load_dword v3, v2, s[4:5]\n s_add_u32 s9, s9, 128\n s_and_b32 s9, s9, {}\n"
        "v_mov_b32 v2, s9\n s_waitcnt 0\n",
        128 * lines - 1);
    return model({"s_mov_b32 s9, 0\n v_mov_b32 v2, 0\n" + repeated(chase, 4096)}, {.machine = bare})
               .model.at("cycles") /
           4096;
  };
  // RRZE-HPC/gpu-benches gives 116, 213 and 878 cycles.
  CHECK(latency(1) == doctest::Approx(116).epsilon(0.1));
  CHECK(latency(512) == doctest::Approx((7 * 213 + 878) / 8.0).epsilon(0.1));
  CHECK(latency(4096) == about(878));
}

TEST_CASE("workgroups share a block through L2 only if they are on one die") {
  const Result neighbours = on_grid(through_block("s_lshr_b32 s9, s2, 3", load), 1 << 16);
  const Result same_die = on_grid(
      through_block("s_lshr_b32 s9, s2, 6\n s_and_b32 s10, s2, 7\n s_lshl3_add_u32 s9, s9, s10",
                    load),
      1 << 16);
  CHECK(hit_rate(neighbours) == 0);
  CHECK(hit_rate(same_die) == about(7 / 8.0));
  CHECK(gb_per_second(same_die) > 2 * gb_per_second(neighbours));
}

TEST_CASE("a stream that asks not to be kept leaves L2 to the data that is used again") {
  // Each die has 3 MiB to read again and again, beside as much that it reads once.
  const auto with_hint = [](const std::string& hint) {
    const std::string reused =
        "s_mul_hi_u32 s9, s2, 11184811\n s_mul_i32 s9, s9, 384\n s_sub_u32 s9, s2, s9";
    const std::string body =
        through_block(reused, load) + through_block("s_add_u32 s9, s2, 384", load + hint);
    return hit_rate(on_grid(body, 1 << 15, "gfx942", 65536));
  };
  CHECK(with_hint("") < 0.1);
  CHECK(with_hint(" nt") > 0.4);
}

TEST_CASE("a device full of matrix work runs at the clock that its power allows") {
  const Assembly multiplying{
      loop(repeated("v_mfma_f32_16x16x16_bf16 a[0:3], v[8:9], v[10:11], a[0:3]", 64), 10000)};
  const auto figures = [&](u32 workgroups, const Machine& machine = {}) {
    return model(multiplying,
                 {.workgroup = {256, 1, 1}, .grid = {workgroups, 1, 1}, .machine = machine})
        .model;
  };
  const auto few = figures(32);
  const auto all = figures(compute_units);
  CHECK(few.at("clock_mhz") == 2100);
  CHECK(all.at("clock_mhz") < 1500);
  CHECK(all.at("microseconds") / few.at("microseconds") == about(2100 / all.at("clock_mhz")));
  CHECK(all.at("idle.power") == about(1 - all.at("clock_mhz") / 2100));
  CHECK(figures(compute_units, {{"power_watts", 1000}}).at("clock_mhz") > all.at("clock_mhz"));
}

TEST_CASE("each launch pays for its start and for fetching its code") {
  const auto cycles = [](u32 launches, u32 gap, u32 fetch) {
    return model(
               {repeated("s_nop 0", 1024)},
               {.launch_count = launches, .machine = {{"launch_gap", gap}, {"code_fetch", fetch}}})
        .model.at("cycles");
  };
  CHECK(cycles(1, 5000, 0) - cycles(1, 0, 0) == 5000);
  CHECK(cycles(1, 0, 100) - cycles(1, 0, 0) == about(400));
  CHECK(cycles(3, 5000, 100) == about(3 * cycles(1, 5000, 100)));
}

} // namespace
} // namespace harness
