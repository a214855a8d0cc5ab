// The timing model against cycles that others measured on hardware. docs/model.md lists the
// results.
#include "published_loops.hpp"

#include <cmath>

namespace harness {
namespace {

// Cycles for one step of k. A checked run shows that the loop is a legal one.
double step_cycles(const PublishedLoop& loop) {
  const Result result = run(loop.assembly, loop.launch);
  CHECK(result.summary() == "");
  CHECK(result.figures.at("lds_conflict_cycles") == 0);
  const double cycles = result.model.at("loop.cycles_per_iteration") / loop.steps;
  MESSAGE(cycles, " cycles, matrix unit busy ", result.model.at("loop_matrix_busy"));
  return cycles;
}

double error(double modelled, double measured) { return std::abs(modelled / measured - 1); }

TEST_CASE("the four-wave gfx942 loop takes the measured time, with and without its LDS writes") {
  const double whole = step_cycles(four_wave_loop("gfx942"));
  const double without_writes = step_cycles(four_wave_loop("gfx942", false));
  CHECK(error(whole, 4507) < 0.05);
  CHECK(error(without_writes, 4174) < 0.05);
  CHECK(error(whole - without_writes, 333) < 0.25);
}

TEST_CASE("the eight-wave gfx942 loop takes the measured time") {
  CHECK(error(step_cycles(eight_wave_loop("gfx942")), 4108) < 0.02);
}

TEST_CASE("the gfx950 loops keep the matrix unit as busy as was measured") {
  CHECK(error(2048 / step_cycles(four_wave_loop("gfx950")), 0.987) < 0.02);
  CHECK(error(2048 / step_cycles(eight_wave_loop("gfx950")), 0.998) < 0.02);
}

} // namespace
} // namespace harness
