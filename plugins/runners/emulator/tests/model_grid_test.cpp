// How the timing model treats workgroups that differ, by their place or by their data.
#include "harness.hpp"

#include <algorithm>

namespace harness {
namespace {

constexpr u32 compute_units = 304;
constexpr u32 dies = 8;
constexpr double step_cycles = 8 * 16 + 12;

// Multiplies as many times as s8 says.
const std::string steps = "again:\n" +
                          repeated("v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[10:11], a[0:3]", 8) +
                          "s_sub_u32 s8, s8, 1\n s_cmp_gt_i32 s8, 0\n s_cbranch_scc1 again\n";
const std::string own_length = "s_lshl_b32 s9, s2, 2\n s_load_dword s8, s[4:5], s9\n s_waitcnt 0\n";

// One workgroup fills a compute unit.
Launch grid(u32 workgroups, const Words& input = {0}) {
  return {.input = input,
          .workgroup = {256, 1, 1},
          .grid = {workgroups, 1, 1},
          .lds_bytes = 65536,
          .machine = bare};
}

// The time of the launch, in steps.
double duration(const Result& result) { return result.model.at("cycles") / step_cycles; }

double duration_of(const Words& lengths) {
  return duration(model_with_input({own_length + steps}, grid(lengths.size(), lengths)));
}

doctest::Approx about(double value) { return doctest::Approx(value).epsilon(0.02); }

// The same by brute force: each die gives its next workgroup to the first unit that is free.
double dealt(const Words& lengths) {
  std::vector ends(dies, Words(compute_units / dies));
  u32 last = 0;
  for (size_t i = 0; i < lengths.size(); ++i)
    last = std::max(last, *std::ranges::min_element(ends[i % dies]) += lengths[i]);
  return last;
}

TEST_CASE("a triangle of work takes longer with its long workgroups last, by its tail alone") {
  for (const u32 workgroups : {compute_units, 3 * compute_units, 100 * compute_units}) {
    Words lengths = counting(workgroups, 100);
    const Result rising = model({"s_add_u32 s8, s2, 100\n" + steps}, grid(workgroups));
    CHECK(duration(rising) == about(dealt(lengths)));
    std::ranges::reverse(lengths);
    const Result falling =
        model({fmt::format("s_sub_u32 s8, {}, s2\n", workgroups + 99) + steps}, grid(workgroups));
    CHECK(duration(falling) == about(dealt(lengths)));
    const auto working = [](const Result& result) {
      return duration(result) * (1 - result.model.at("launches.0.tail"));
    };
    CHECK(working(rising) == about(working(falling)));
  }
}

TEST_CASE("lengths come from the input, and no single long workgroup is missed") {
  Words lengths(10 * compute_units, 1000);
  CHECK(duration_of(lengths) == about(10'000));
  lengths[1234] = 500'000;
  CHECK(duration_of(lengths) == about(dealt(lengths)));
}

TEST_CASE("a die cannot take another's workgroups") {
  Words lengths(8 * compute_units, 1000);
  for (size_t i = 0; i < lengths.size(); i += dies)
    lengths[i] = 9000;
  CHECK(duration_of(lengths) == about(8 * 9000));
}

TEST_CASE("a loop that loads its own way on is followed to its end") {
  Words chain = counting(3000, 1);
  chain.back() = 0;
  const std::string walk = "s_mov_b32 s9, 0\n next: s_lshl_b32 s9, s9, 2\n"
                           "s_load_dword s9, s[4:5], s9\n s_waitcnt 0\n"
                           "s_cmp_lg_u32 s9, 0\n s_cbranch_scc1 next";
  CHECK(model_with_input({walk}, grid(1, chain)).model.at("loop.iterations") == 3000);
}

TEST_CASE("where data that it lacks decides the way or an address, the model gives no figure") {
  CHECK_THROWS_WITH(model({own_length + steps}, grid(4)),
                    doctest::Contains("the values of in; give them with --input or --fill"));
  const std::string loaded = "global_load_dword v2, v1, s[4:5]\n s_waitcnt 0\n";
  CHECK_THROWS_WITH(model({loaded + "global_load_dword v3, v2, s[4:5]"}),
                    doctest::Contains("does not know the addresses of"));
  CHECK_THROWS_WITH(
      model({loaded + "v_cmpx_lt_u32 vcc, 5, v2\n global_store_dword v1, v2, s[6:7]"}),
      doctest::Contains("does not know the lanes of"));
}

TEST_CASE("a branch on data over a little arithmetic is no obstacle") {
  const std::string rare = "global_load_dword v2, v1, s[4:5]\n s_waitcnt 0\n"
                           "v_cmp_lt_u32 vcc, 5, v2\n s_cbranch_vccz 1\n v_mov_b32 v2, 5\n"
                           "global_store_dword v1, v2, s[6:7]";
  CHECK(model({rare}).model.at("cycles") > 0);
}

} // namespace
} // namespace harness
