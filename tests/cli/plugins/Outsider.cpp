// A pass from outside the tree, which does whatever its option `act` names.
#include <wavesmith/clone.hpp>
#include <wavesmith/machine.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{{"act", WS_OPTION_STRING, "\"\"", "what to do"}}};

/// Each workgroup starts its sum at another step.
void stagger(Graph graph) {
  const Coord workgroup = graph.coordinates("Workgroup").at(0);
  for (const Op loop : graph.ops("ForLoop"))
    if (const Coord counter = loop.connection("counter");
        counter.is("ForLoop") && !loop.get("tail"))
      for (const Op load : loop.descendants("LoadTiled"))
        reindex(load, {{counter, (counter + workgroup) % maximum(loop.resolve("end"), 1)}});
}

void wrap_loads(Graph graph, bool with_more) {
  graph.declare_kind("Fetch", {"from"}, {"into"});
  for (const Op load : graph.ops("LoadTiled")) {
    wrap({load}, "Fetch", {{"hint", 7}})
        .connect("from", load.connection("tensor"))
        .connect("into", load.connection("tile"));
    if (with_more)
      insert_after(load, load.region().add("NOP"));
  }
}

void hide_loads(Graph graph) {
  for (const Op load : graph.ops("LoadTiled"))
    wrap({load}, "Conditional", {{"condition", less(-1, graph.find("k") % 5)}});
}

void edit_code(Graph graph, std::string_view act) {
  for (const Op kernel : graph.ops("Kernel")) {
    machine::Code code(kernel);
    for (machine::Instruction& one : code.instructions)
      if (act == "negate" && one.opcode == "v_cvt_f32_f16")
        one.sources[0].modifiers ^= WS_NEGATE;
      else if (act == "invent" && one.opcode == "v_cvt_f32_f16")
        one.opcode = "v_cvt_f32_f17";
    if (act == "sleep")
      code.instructions.insert(code.instructions.begin(), {"s_sleep", {}, {machine::constant(1)}});
    if (act == "jump")
      code.instructions.push_back({"s_branch", {}, {{{WS_LABEL, 1, 0, 0, 999}}}});
    if (act == "virtual")
      code.instructions.push_back(
          {"v_mov_b32", {code.fresh(WS_VECTOR_REGISTER)}, {machine::constant(0)}});
    code.save();
    graph.report("instructions", code.instructions.size());
  }
}

void apply(Graph graph) {
  const std::string_view act = graph.option("act").string();
  graph.remark("about to {}", act);
  if (act == "crash")
    *static_cast<volatile int*>(graph.root().raw().id == 0 ? nullptr : reinterpret_cast<int*>(8)) =
        1; // NOLINT
  else if (act == "missing")
    graph.ops("Kernel").at(0).get("depth").integer();
  else if (act == "misread")
    graph.ops("ForLoop").at(0).get("tial");
  else if (act == "misask")
    graph.has_property("tilled");
  else if (act == "parameter")
    graph.ops("Conditional").at(0).set("condition", less(graph.find("m"), 7));
  else if (act == "fussy" && graph.ops("Kernel").at(0).get("waves").integer() > 4)
    refuse("it takes at most 4 waves");
  else if (act == "stagger")
    stagger(graph);
  else if (act == "wrap" || act == "wrap_more")
    wrap_loads(graph, act == "wrap_more");
  else if (act == "hide")
    hide_loads(graph);
  else if (act == "estimate")
    graph.report("estimate", graph.estimate());
  else if (OUTSIDER_ROLE == WS_MACHINE_PASS)
    edit_code(graph, act);
}

double reference(double x, double y) { return x * y + 1; }
constexpr std::array<ws_function, 2> functions{
    {{"times_plus_one", 2, "fma(x, y, 1)", reference, 1}, {"mistaken", 2, "x * y", reference, 1}}};

} // namespace

WAVESMITH_PLUGIN(.name = OUTSIDER_NAME, .version = "1", .summary = "Does what it is told",
                 .role = OUTSIDER_ROLE, WAVESMITH_OPTIONS(options), .needs = OUTSIDER_NEEDS,
                 .apply = entry<apply>, .functions = functions.data(),
                 .function_count = OUTSIDER_ROLE == WS_PASS ? functions.size() : 0)
