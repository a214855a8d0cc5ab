// Stages the operands of matrix instructions through LDS: the workgroup loads each step's tile
// once, in wide coalesced accesses, and every wave reads its part from there.
#include <wavesmith/distribute.hpp>
#include <wavesmith/loops.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"direct", WS_OPTION_BOOL, "false", "mark the staged tiles for AddDirect2LDS"},
}};

/// The innermost loop that moves the whole tile, as opposed to choosing a part of it.
Op step_loop(Op load) {
  std::vector<Coord> counters;
  for (const Expr index : load.get("index").exprs())
    counters.push_back(loop_coordinate(load, index));
  Op loop = enclosing(load, "ForLoop");
  while (loop && !is_in(counters, loop.connection("counter")))
    loop = enclosing(loop, "ForLoop");
  return loop && is_stepping_loop(loop) ? loop : Op();
}

/// The tile's axes, the one along which memory is contiguous last.
std::vector<Coord> axes_in_memory_order(Op load) {
  std::vector<Coord> axes = axes_of(load.connection("tile"));
  const Expr contiguous = follow_edges(load.get("index").exprs().back());
  std::ranges::stable_partition(axes, [&](Coord axis) { return !mentions(contiguous, axis); });
  return axes;
}

int64_t widest_bytes(Graph graph) {
  const Value global = Target(graph)["global"];
  const std::vector<int64_t> direct = global["direct_to_lds_bytes"].integers();
  return graph.option("direct").boolean() && !direct.empty() ? std::ranges::max(direct)
                                                             : global["max_access_bytes"].integer();
}

void stage(Graph graph, Op load, Op loop) {
  const Op kernel = enclosing(load, "Kernel");
  const Coord tile = load.connection("tile");
  const std::string name = load.connection("tensor").name();
  const std::vector<Coord> axes = axes_in_memory_order(load);
  const int64_t threads = kernel.get("waves").integer() * Target(graph).wave_size();
  const int64_t vector =
      even_vector(axes[0].static_size(), axes[1].static_size(), threads,
                  std::max<int64_t>(widest_bytes(graph) * 8 / bit_size(tile.type()), 1));
  if (vector == 0) {
    graph.remark("{} is not staged: {} lanes cannot share its tile evenly", name, threads);
    return;
  }

  const Distribution spread = blocked(kernel, axes, vector, name + "_stage");
  const std::vector layout{spread.layout.at(axes[0]), spread.layout.at(axes[1])};
  const Coord staged = graph.add_coordinate("WaveTile", name + "_stage",
                                            {{"type", tile.get("type")},
                                             {"dims", spread.dims},
                                             {"axes", axes},
                                             {"layout", layout},
                                             {"sized_by", tile.get("sized_by")}});
  if (graph.option("direct").boolean())
    staged.set("direct", true);
  const Coord lds = graph.add_coordinate("LDS", name + "_lds",
                                         {{"type", tile.get("type")},
                                          {"size", element_count(axes)},
                                          {"sized_by", tile.get("sized_by")}});
  const Coord position = graph.add_dimension(name + "_position", element_count(axes));
  graph.add_edge("Tile", {position}, {axes[0], axes[1]});

  const auto lds_access = [&](const char* kind, Coord registers) {
    return load.region()
        .add(kind, {{"position", position}})
        .connect("tile", registers)
        .connect("lds", lds);
  };
  const Op top = top_in(loop, load);
  insert_before(top, copy_of(load, loop.body()).connect("tile", staged));
  insert_before(top, lds_access("StoreLDSTile", staged));
  replace(load, {lds_access("LoadLDSTile", tile)});
}

void add_lds(Graph graph) {
  std::set<Coord> operands;
  for (const Op multiply : graph.ops("Multiply"))
    operands.insert({multiply.connection("a"), multiply.connection("b")});
  for (const Op load : graph.ops("LoadTiled")) {
    const Coord tile = load.connection("tile");
    if (!operands.contains(tile) || axes_of(tile).size() != 2 || load.get("at"))
      continue;
    if (const Op loop = step_loop(load); loop && !writes(loop, load.connection("tensor")))
      stage(graph, load, loop);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddLDS", .version = "1.0",
                 .summary = "Stages the operands of matrix instructions through LDS",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .excludes = "prefetched loops_unrolled synchronised lds_allocated addressed",
                 .establishes = "staged", .apply = entry<add_lds>)
