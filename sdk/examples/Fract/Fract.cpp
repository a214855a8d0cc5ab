// Adds fract(x) to the formula language: what is left of x above the whole number below it. Every
// target can compute its definition, and AMD's have one instruction for it.
#include <wavesmith/functions.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/target.hpp>

#include <cmath>

using namespace wavesmith;

namespace {

double reference(double x, double /*unused*/) { return x - std::floor(x); }

/// Just below a whole number, the instruction stays below 1 where the definition rounds up to it.
constexpr std::array<ws_function, 1> functions{{
    {.name = "fract", .arity = 1, .definition = "x - floor(x)", .reference = reference, .ulps = 1},
}};

void choose_instruction(Graph graph) {
  if (!Target(graph).name().starts_with("gfx"))
    graph.remark("{} computes fract by its definition", Target(graph).name());
  else if (use_instruction(graph, "fract", "v_fract_f32"))
    graph.remark("fract is v_fract_f32");
}

} // namespace

WAVESMITH_PLUGIN(.name = "Fract", .version = "1.0", .summary = "Adds fract(x) to formulas",
                 .role = WS_PASS, .apply = entry<choose_instruction>,
                 WAVESMITH_FUNCTIONS(functions))
