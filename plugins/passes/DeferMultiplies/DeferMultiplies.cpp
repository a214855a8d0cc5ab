// Moves the last multiplies of a loop's body to the start of the next iteration. Their operands are
// then read a step ahead, and they can run while LDS is refilled and the next operands are on their
// way. The first iteration multiplies zeros, and a copy after the loop finishes the last.
#include "deferral.hpp"

#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;
using deferring::Deferral;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"when", WS_OPTION_STRING, "\"alone\"",
     "always, never, or alone: where no other workgroup will be there to fill the gaps instead"},
}};

bool is_alone(Graph graph, Op multiply) {
  const Value registers = Target(graph)["registers"];
  const Op kernel = enclosing(multiply, "Kernel");
  const Coord sum = multiply.connection("accumulator");
  // Sums that take a quarter of the registers leave, with their operands, no room for another wave.
  const bool is_large = registers_in(sum) >= registers["per_simd"].integer() / 4;
  return kernel.get("waves").integer() > registers["simds"].integer() || is_large ||
         expected_workgroups_per_unit(kernel) == 1 ||
         2 * lds_taken_by(kernel) > Target(graph)["lds"]["bytes"].integer();
}

/// A whole slice of the depth, if the body ends in one and the registers hold two.
std::optional<Deferral> last_slice(Op loop, const RegisterPressure& pressure) {
  const std::vector<Op> ops = loop.body().ops();
  const auto is_multiply = [](Op op) { return op.is("Multiply"); };
  const auto last = std::find_if(ops.rbegin(), ops.rend(), is_multiply);
  const Deferral slice(loop, std::find_if_not(last, ops.rend(), is_multiply) - last);
  const bool suits =
      slice.is_possible() && slice.has_own_inputs() && slice.registers() <= pressure.spare_in(loop);
  return suits ? std::optional(slice) : std::nullopt;
}

/// Enough to cover the barriers and the first reads, or as many as the registers allow.
std::optional<Deferral> last_few(Op loop, const RegisterPressure& pressure) {
  constexpr int64_t cover_cycles = 1024; // of all the waves of a SIMD
  constexpr int64_t least_cycles = 128;
  const Target target{Graph(loop.context())};
  const std::vector<Op> multiplies = of_kind(loop.body().ops(), "Multiply");
  const int64_t each = target.instruction_of(multiplies.front()).cycles *
                       ceil_div(enclosing(loop, "Kernel").get("waves").integer(),
                                target["registers"]["simds"].integer());
  for (int64_t count = std::min(cover_cycles / each, std::ssize(multiplies) / 4);
       count * each >= least_cycles; count /= 2)
    if (Deferral few(loop, count);
        few.is_possible() &&
        3 * few.registers() / 2 <= pressure.spare_in(loop.body().ops().front()))
      return few;
  return std::nullopt;
}

/// Returns why the loop was left alone, or nothing.
std::string_view try_to_defer(Graph graph, Op loop, bool only_if_alone) {
  if (loop.get("scheduled"))
    return "it has its order already";
  if (is_seldom(loop))
    return "it seldom runs";
  if (is_chained(loop))
    return "its products overlap as they are";
  const std::vector<Op> multiplies = of_kind(loop.body().ops(), "Multiply");
  if (multiplies.empty())
    return "it has no multiplies";
  if (order(multiplies.front(), of_kind(loop.body().ops(), "Barrier").front()) == WS_BEFORE)
    return "it opens with multiplies already";
  if (only_if_alone && !is_alone(graph, multiplies.front()))
    return "another workgroup can share the compute unit and fill the gaps; when = \"always\" "
           "overrides that";
  const RegisterPressure pressure(enclosing(loop, "Kernel"));
  std::optional<Deferral> deferral = last_slice(loop, pressure);
  if (!deferral)
    deferral = last_few(loop, pressure);
  if (!deferral)
    return "it does not end in multiplies whose operands would fit into the registers beside the "
           "next ones";
  graph.remark("the loop over %{} leaves its last {} multiplies to the next step",
               loop.connection("counter").name(), deferral->multiplies());
  deferral->apply();
  return "";
}

void defer_multiplies(Graph graph) {
  const std::string_view when = graph.option("when").string();
  if (when == "never") {
    graph.remark("nothing is deferred: DeferMultiplies.when is never");
    return;
  }
  if (when != "always" && when != "alone")
    refuse("DeferMultiplies.when = {} must be always, never or alone", when);
  bool has_candidate = false;
  const std::vector<Op> loops = graph.ops("ForLoop");
  for (const Op loop : std::views::reverse(loops)) {
    if (of_kind(loop.body().ops(), "Barrier").empty())
      continue;
    has_candidate = true;
    if (const std::string_view obstacle = try_to_defer(graph, loop, when == "alone");
        !obstacle.empty())
      graph.remark("nothing is deferred in the loop over %{}: {}",
                   loop.connection("counter").name(), obstacle);
  }
  if (!has_candidate)
    graph.remark("nothing is deferred: no loop waits at a barrier");
}

} // namespace

WAVESMITH_PLUGIN(.name = "DeferMultiplies", .version = "1.0",
                 .summary = "Leaves a step's last multiplies to the next, to cover its LDS traffic",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "addressed",
                 .apply = entry<through_wrappers<defer_multiplies>>)
