// How the timing model finds loops, jumps over long ones, and scales one workgroup to a launch.
#include "harness.hpp"

namespace harness {
namespace {

constexpr u32 compute_units = 304;
const std::string mfmas = repeated("v_mfma_f32_16x16x16_f16 a[0:3], v[8:9], v[10:11], a[0:3]", 8);
constexpr double mfma_cycles = 8 * 16;
constexpr double loop_cycles = mfma_cycles + 12; // the last MFMA hides half of the loop's 24

std::map<std::string, double> figures_of(const std::string& body, Launch launch = {}) {
  launch.machine = bare;
  return model({body}, launch).model;
}

double cycles(const std::string& body, const Launch& launch = {}) {
  return figures_of(body, launch).at("cycles");
}

doctest::Approx about(double value) { return doctest::Approx(value).epsilon(0.02); }

TEST_CASE("occupancy is the tightest of three limits") {
  const auto occupancy = [](u32 vgprs, u32 lds_bytes) {
    const Result result =
        model({.vgprs = vgprs, .agprs = 0}, {.workgroup = {256, 1, 1}, .lds_bytes = lds_bytes});
    return fmt::format("{} {}", result.model.at("occupancy.workgroups"),
                       result.model_words.at("occupancy.limited_by"));
  };
  CHECK(occupancy(32, 0) == "8 waves");
  CHECK(occupancy(168, 4096) == "3 registers");
  CHECK(occupancy(172, 4096) == "2 registers");
  CHECK(occupancy(32, 21504) == "3 lds");
  CHECK(occupancy(32, 21508) == "2 lds");
}

TEST_CASE("the report describes the main loop, and accounts for every cycle") {
  const std::string body = "v_lshlrev_b32 v2, 3, v0\n" + loop("s_nop 0", 30, "s9") +
                           loop("ds_read_b32 v20, v2\n s_waitcnt lgkmcnt(0)\n" + mfmas, 10);
  const auto figures = figures_of(body, {.workgroup = {256, 1, 1}});
  CHECK(figures.at("loop.iterations") == 10);
  CHECK(figures.at("loop.executed.matrix") == 8);
  CHECK(figures.at("loop.executed.salu") == 3);
  CHECK(figures.at("loop.lds_conflict_cycles") == 4 * 2);
  const double iteration = figures.at("loop.cycles_per_iteration");
  CHECK(figures.at("loop_matrix_busy") == about(mfma_cycles / iteration));
  CHECK(figures.at("loop.idle.lgkmcnt") * iteration >= 48);
  CHECK(figures.at("workgroup_cycles.in_loop") == about(10 * iteration));
  CHECK(figures.at("workgroup_cycles.before_loop") + figures.at("workgroup_cycles.in_loop") +
            figures.at("workgroup_cycles.after_loop") ==
        figures.at("cycles"));
  for (const auto& [busy, idle] :
       {std::pair("loop_matrix_busy", "loop.idle."), std::pair("kernel_matrix_busy", "idle.")}) {
    double sum = figures.at(busy);
    for (const auto& [name, share] : figures)
      sum += name.starts_with(idle) ? share : 0;
    CHECK(sum == doctest::Approx(1).epsilon(0.001));
  }
}

TEST_CASE("a long loop takes the time of all its iterations") {
  const double once = cycles(loop(mfmas, 1));
  for (const u32 iterations : {20U, 74U, 75U, 76U, 1000U, 2'000'000'000U})
    CHECK(cycles(loop(mfmas, iterations)) == once + (iterations - 1) * loop_cycles);
}

TEST_CASE("a wave that runs ahead of the others does not shorten the jump") {
  CHECK(cycles(loop(mfmas, 100'000), {.workgroup = {512, 1, 1}}) ==
        about(2 * 100'000 * mfma_cycles));
}

TEST_CASE("nested loops are jumped over at every level") {
  const auto nest = [](u32 outer, u32 middle) {
    return cycles(loop(loop(loop(mfmas, 1000), middle, "s9"), outer, "s10"));
  };
  const double row = nest(2, 500) - nest(1, 500);
  CHECK(row == about(500 * 1000 * loop_cycles));
  CHECK(nest(700, 500) == nest(1, 500) + 699 * row);
}

TEST_CASE("the main loop is the innermost that does most of the matrix work") {
  const auto inner = figures_of(loop(loop(mfmas, 1000), 5000, "s9"));
  CHECK(inner.at("loop.iterations") == 1000);
  CHECK(inner.at("loop.cycles_per_iteration") == loop_cycles);
  const auto outer = figures_of(loop(loop("s_nop 0", 1000) + mfmas, 5000, "s9"));
  CHECK(outer.at("loop.iterations") == 5000);
  CHECK(outer.at("loop.executed.nop") == 1000);
  CHECK(outer.at("loop.cycles_per_iteration") == about(outer.at("cycles") / 5000));
}

TEST_CASE("a jump stops where a comparison inside the loop changes its answer") {
  const std::string late_work = "s_cmp_gt_u32 s8, 3000\n s_cbranch_scc1 1\n s_nop 15\n";
  const std::string no_work = replaced(late_work, "3000", "0");
  CHECK(cycles(loop(late_work, 10000)) - cycles(loop(no_work, 10000)) == 3000 * (4 + 64 - 16));
}

TEST_CASE("loops that count in a vector register or rotate through buffers are jumped over too") {
  const Launch short_trace{.options = "max_instructions = 5000"};
  const std::string in_vector = "v_mov_b32 v2, 0\n again: v_add_u32 v2, 4, v2\n"
                                "v_cmp_gt_u32 vcc, 4000000, v2\n s_cbranch_vccnz again";
  CHECK(model({in_vector}, short_trace).model.at("loop.iterations") == 1'000'000);
  const std::string rotate = "s_add_u32 s9, s9, 1\n s_cmp_lt_u32 s9, 3\n s_cselect_b32 s9, s9, 0";
  CHECK(model({"s_mov_b32 s9, 0\n" + loop(rotate, 1'000'000)}, short_trace)
            .model.at("loop.iterations") == 1'000'000);
}

TEST_CASE("workgroups run in rounds, of which the last may be partial") {
  const auto grid = [](u32 workgroups, u32 lds_bytes) {
    return figures_of(
        loop(mfmas, 1000),
        {.workgroup = {256, 1, 1}, .grid = {workgroups, 1, 1}, .lds_bytes = lds_bytes});
  };
  const double one = grid(1, 65536).at("cycles");
  CHECK(grid(compute_units, 65536).at("cycles") == one);
  CHECK(grid(compute_units + 1, 65536).at("cycles") == 2 * one);
  CHECK(grid(1000 * compute_units, 65536).at("cycles") == 1000 * one);
  CHECK(grid(compute_units / 2, 65536).at("kernel_matrix_busy") ==
        about(mfma_cycles / loop_cycles / 2));
  // Two on a compute unit fill each other's gaps.
  const auto shared = grid(21 * compute_units, 32768);
  CHECK(shared.at("loop_matrix_busy") == about(1));
  CHECK(shared.at("cycles") == about(20 * 1000 * mfma_cycles + one));
  CHECK(grid(0, 0).at("cycles") == 0);
}

TEST_CASE("a checked run reports the same model, or why it has none") {
  const Assembly counted{"v_mov_b32 v2, 0\n" + loop("ds_read_b32 v20, v1", 100) + "s_waitcnt 0"};
  CHECK(run(counted).model == model(counted).model);

  const Assembly steered{"global_store_dword v1, v0, s[6:7]\n s_waitcnt 0\n"
                         "global_load_dword v2, v1, s[6:7]\n s_waitcnt 0\n"
                         "v_readfirstlane_b32 s9, v2\n s_cmp_eq_u32 s9, 0\n s_cbranch_scc1 1\n"
                         "s_barrier"};
  const Result result = run(steered);
  CHECK(result.summary() == "");
  CHECK(result.model_words.at("unavailable").ends_with("the values of out"));
  CHECK_THROWS_WITH(model({"again: s_branch again"}, {.options = "max_instructions = 1000"}),
                    doctest::Contains("neither an end nor a loop"));
}

} // namespace
} // namespace harness
