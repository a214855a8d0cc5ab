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

/// Direct loads need aligned rows, so the loop leaves all its steps to the tail if they are not.
void guard_alignment(Graph graph, Op loop, const std::vector<Op>& loads) {
  const std::vector<int64_t> widths = Target(graph)["global"]["direct_to_lds_bytes"].integers();
  if (widths.empty())
    return;
  const int64_t bytes = std::ranges::max(widths);
  Expr aligned = graph.boolean(true);
  for (const Op load : loads) {
    const Coord tensor = load.connection("tensor");
    const std::vector<Expr> strides = tensor.get("strides").exprs();
    aligned = aligned & equal(tensor.get("base").expr() % bytes, 0);
    for (const Expr stride : std::span(strides).first(strides.size() - 1))
      aligned = aligned & equal(stride * bytes_of(tensor.type(), 1) % bytes, 0);
  }
  if (!aligned.is(1))
    leave_to_tail(loop, select(aligned, loop.resolve("end"), loop.resolve("begin")));
  for (const Op load : loads)
    load.set("aligned", bytes);
}

void stage(Graph graph, Op load, Op loop) {
  const Op kernel = enclosing(load, "Kernel");
  const Coord tile = load.connection("tile");
  const std::string name = load.connection("tensor").name();
  const std::vector<Coord> axes = axes_in_memory_order(load);
  const int64_t threads = kernel.get("waves").integer() * Target(graph).wave_size();
  const int64_t widest = Target(graph)["global"]["max_access_bytes"].integer();
  const int64_t vector = even_vector(axes[0].static_size(), axes[1].static_size(), threads,
                                     std::max<int64_t>(widest * 8 / bit_size(tile.type()), 1));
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
  std::map<Op, std::vector<Op>> loads_by_loop;
  for (const Op load : graph.ops("LoadTiled")) {
    const Coord tile = load.connection("tile");
    if (!operands.contains(tile) || axes_of(tile).size() != 2 || load.get("at"))
      continue;
    if (const Op loop = step_loop(load); loop && !writes(loop, load.connection("tensor")))
      loads_by_loop[loop].push_back(load);
  }
  for (const Op loop : graph.ops("ForLoop")) {
    if (!loads_by_loop.contains(loop))
      continue;
    if (graph.option("direct").boolean())
      guard_alignment(graph, loop, loads_by_loop.at(loop));
    for (const Op load : loads_by_loop.at(loop))
      stage(graph, load, loop);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddLDS", .version = "1.0",
                 .summary = "Stages the operands of matrix instructions through LDS",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .excludes = "prefetched loops_unrolled synchronised lds_allocated addressed",
                 .establishes = "staged", .apply = entry<add_lds>)
