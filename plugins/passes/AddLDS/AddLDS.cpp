// Stages the operands of matrix instructions through LDS: the workgroup loads each step's tile
// once, in wide coalesced accesses, and every wave reads its part from there.
#include "bypass.hpp"
#include "ring.hpp"
#include "whole.hpp"

#include <wavesmith/draft/contraction.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>

#include <ranges>

using namespace wavesmith;
using namespace wavesmith::staging;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"direct", WS_OPTION_BOOL, "false", "mark the staged tiles for AddDirect2LDS"},
}};

/// The innermost loop that moves the whole tile, as opposed to choosing a part of it.
Op moving_loop(Op load) {
  std::vector<Coord> counters;
  for (const Expr index : load.get("index").exprs())
    counters.push_back(loop_coordinate(load, index));
  Op loop = enclosing(load, "ForLoop");
  while (loop && !is_in(counters, loop.connection("counter")))
    loop = enclosing(loop, "ForLoop");
  return loop;
}

/// The same, but empty unless the load is part of each of its steps.
Op step_loop(Op load) {
  const Op loop = moving_loop(load);
  if (!loop || !is_stepping_loop(loop))
    return {};
  const Op conditional = enclosing(load, "Conditional");
  return conditional && order(loop, conditional) == WS_CONTAINS ? Op() : loop;
}

int64_t widest_direct_load(Graph graph) {
  const std::vector<int64_t> widths = Target(graph)["global"]["direct_to_lds_bytes"].integers();
  return widths.empty() ? 0 : std::ranges::max(widths);
}

bool marks_direct(Graph graph) {
  return graph.option("direct").boolean() && widest_direct_load(graph) != 0;
}

/// When the rows are aligned as direct loads need them. Nothing if those are not expected to run,
/// for that or for want of 32-bit offsets.
std::optional<Expr> condition_for_direct_loads(Graph graph, const std::vector<Op>& loads) {
  const int64_t bytes = widest_direct_load(graph);
  Expr aligned = graph.boolean(true);
  for (const Op load : loads) {
    if (Target(graph)["global"]["offset_limit"] && !load.get("max_stride") &&
        !(load.get("max_offset") && is_gathered(load)))
      return std::nullopt;
    if (load.get("aligned").integer_or(1) % bytes != 0)
      aligned = aligned & has_aligned_rows(load.connection("tensor"), bytes);
  }
  return expected_value(aligned) != 0 ? std::optional(aligned) : std::nullopt;
}

/// Unaligned rows leave all steps to another loop. If `--for-size` does not rule them out, that is
/// a copy as fast as any through registers, and is returned.
Op guard_direct_loads(Op loop, Expr aligned) {
  const Expr split = select(aligned, loop.resolve("end"), loop.resolve("begin"));
  if (expected_value(aligned) ||
      !Target(Graph(loop.context()))["global"]["unaligned_access"].boolean()) {
    leave_to_tail(loop, split, true);
    return {};
  }
  resolve_bounds(loop);
  const Op copy = Cloner::with_fresh(private_registers(loop)).clone(loop, loop.region());
  insert_after(loop, copy.set("begin", split));
  loop.set("end", split);
  return copy;
}

/// The tiles that matrix instructions take, and those that they are computed from.
std::set<Coord> operand_tiles(Graph graph) {
  std::set<Coord> tiles;
  const std::vector<Op> ops = graph.ops();
  std::set<std::pair<Op, Coord>> sums; // with the operation that they stand in
  for (const Op op : ops)
    if (const Coord sum = op.connection("accumulator"))
      sums.emplace(op.parent(), sum);
  if (sums.empty())
    return tiles;
  for (const Op op : std::views::reverse(ops)) {
    const auto is_sum = [&](Coord tile) { return sums.contains({op.parent(), tile}); };
    const bool scales_sum = op.is("Assign") && !is_sum(op.connection("result")) &&
                            op.parent().is("ForLoop") &&
                            std::ranges::any_of(operands_of(op), is_sum);
    if (op.is("Multiply") || scales_sum ||
        (op.is("Assign") && tiles.contains(op.connection("result"))))
      for (const Coord tile : of_kind(storage_of(op), "WaveTile"))
        if (tile != op.connection("accumulator") &&
            (!scales_sum || tile != op.connection("result")))
          tiles.insert(tile);
  }
  return tiles;
}

/// Direct loads can run ahead only into a second buffer. A tile that the user did not ask for must
/// not be why they are dropped; the pipeline can try again with a smaller one.
void require_room_for_two(Op loop) {
  const Graph graph(loop.context());
  int64_t bytes = 0;
  for (const Coord lds : buffers_up_to(loop))
    bytes += 2 * lds_bytes(lds);
  if (const Target target(graph); bytes > target["lds"]["bytes"].integer())
    refuse("direct loads need {} bytes of LDS for the large tile, but {} has {}; set "
           "ChooseTiling.large = false",
           bytes, target.name(), target["lds"]["bytes"].integer());
}

/// With room for just two slots, direct loads keep up only if a step's last slice of multiplies can
/// be put off to cover them. Otherwise waves that take turns do better, unless the user chose the
/// tile.
bool is_better_in_turns(Op loop, const std::vector<Op>& loads) {
  const Op multiply = loop.descendants("Multiply").at(0);
  const Coord depth = summed_axes(multiply).front();
  int64_t bytes = 0;
  int turned = 0;
  for (const Op load : loads) {
    const Coord tile = load.connection("tile");
    bytes += bytes_of(tile.type(), element_count(axes_of(tile)));
    turned += int{axes_in_memory_order(load).front() == depth};
  }
  // Reads that transpose take more registers.
  const bool can_defer =
      turned < 2 && multiply.parent() != loop && !multiply.parent().resolve("end").is(1);
  return enclosing(loop, "Kernel").get("provisional").boolean_or(false) && suits_turns(loop) &&
         !can_defer && 3 * bytes > Target(Graph(loop.context()))["lds"]["bytes"].integer();
}

/// Returns why an operand's load cannot be staged, or nothing.
std::string_view obstacle_to_staging(Op load) {
  if (!load.connection("tile").get("layout") || axes_of(load.connection("tile")).size() > 2)
    return "its tile does not have two axes";
  if (load.get("unstaged").boolean_or(false))
    return "each wave has its own part of it";
  if (load.get("at"))
    return "its load's `at` fixes a part of its tile";
  const Op loop = step_loop(load);
  if (!loop)
    return "no loop loads a new tile of it in every step";
  return writes(loop, load.connection("tensor")) ? "its loop also writes it" : "";
}

std::vector<Op> stageable_loads(Op loop) {
  std::vector<Op> loads = loop.descendants("LoadTiled");
  std::erase_if(loads, [&](Op load) { return step_loop(load) != loop; });
  const std::set<Coord> operands =
      loads.empty() ? std::set<Coord>() : operand_tiles(Graph(loop.context()));
  std::erase_if(loads, [&](Op load) {
    return !operands.contains(load.connection("tile")) || !obstacle_to_staging(load).empty();
  });
  return loads;
}

/// Two waves may as well each load what both need, unless LDS gets it without registers.
bool is_shared_widely(Op load) {
  return sharers_of(load) > (marks_direct(Graph(load.context())) ? 1 : 2);
}

/// A buffer of rows would take scales that lie in the order of the lanes apart, byte by byte.
bool keeps_its_order(Op load) {
  return is_in_lane_order(load) &&
         (!is_shared_widely(load) ||
          bytes_of(load.connection("tile").type(), widest_access(load).width) < 4);
}

/// For a tile that would waste a buffer of its own.
void fetch_otherwise(Op load, Op loop, bool is_direct) {
  const Graph graph(loop.context());
  const std::set<Coord> own = private_storage(loop);
  int64_t room = Target(graph)["lds"]["bytes"].integer();
  for (const Coord lds : buffers_up_to(loop))
    room -= lds_bytes(lds) * (is_direct && own.contains(lds) ? 2 : 1);
  const Coord tile = load.connection("tile");
  int64_t steps = ring_steps(load, loop);
  while (steps > 1 && steps * bytes_of(tile.type(), element_count(axes_of(tile))) * 65 / 64 > room)
    steps /= 2;
  if (steps > 1)
    return stage_in_ring(load, loop, steps);
  const bool is_ordered = is_in_lane_order(load);
  const bool is_shared = is_ordered && is_shared_widely(load) && !is_seldom(loop);
  graph.remark("{} {}", load.connection("tensor").name(),
               is_shared    ? "is staged as it lies, in the order of the lanes"
               : is_ordered ? "is not staged: it lies in the order of the lanes"
                            : "is not staged: the lanes cannot share its tile evenly");
  // Its tile gets another shape, which a second loop would not know.
  if (is_seldom(loop) || !is_subset(users_of(tile), loop.descendants()))
    return;
  const Op whole = load_whole_step(load, loop);
  if (is_shared)
    share_through_lds(whole, is_direct);
  else if (registers_in(whole.connection("tile")) <= 4)
    hand_on_at_once(whole);
}

void stage(Op loop, bool may_be_direct) {
  const Graph graph(loop.context());
  const auto is_whole_tile = [&](Op load) {
    return can_stage_whole(load) && ring_steps(load, loop) == 1 && !keeps_its_order(load);
  };
  std::vector<Op> loads = stageable_loads(loop);
  std::vector<Op> others = loads;
  std::erase_if(loads, std::not_fn(is_whole_tile));
  others = without(others, loads);
  const bool is_wanted = may_be_direct && !loads.empty() && !is_seldom(loop) &&
                         std::ranges::all_of(loads, suits_direct_loads) &&
                         !is_better_in_turns(loop, loads);
  const std::optional<Expr> aligned =
      is_wanted ? condition_for_direct_loads(graph, loads) : std::nullopt;
  const Op copy = aligned && !aligned->is(1) ? guard_direct_loads(loop, *aligned) : Op();
  for (const Op load : loads) {
    if (aligned)
      load.set("aligned", widest_direct_load(graph));
    stage_whole(load, loop, aligned.has_value());
  }
  if (aligned && enclosing(loop, "Kernel").get("provisional").boolean_or(false))
    require_room_for_two(loop);
  for (const Op load : others)
    fetch_otherwise(load, loop, aligned.has_value());
  for (const Op other : copy ? of_kind(with_descendants(copy), "ForLoop") : std::vector<Op>())
    if (other == copy || is_chained(other))
      stage(other, false);
}

/// A pass that changes the order of a loop's steps, as a stagger does, rebinds the counter with
/// `at`. The operations that take a load's place need that in their own expressions.
void write_out_rebound_counters(Op op) {
  const Bindings bindings = bindings_of(op);
  const auto is_of_counter = [](const auto& binding) { return binding.first.is("ForLoop"); };
  if (bindings.empty() || !std::ranges::all_of(bindings, is_of_counter))
    return;
  op.unset("at");
  Substitution values;
  for (const auto& [counter, value] : bindings)
    values.emplace_back(counter, follow_edges(value));
  rewrite_exprs(op, [&](Expr expr) { return substitute(follow_edges(expr), values); });
}

/// Whether each step of a product's loop fetches a new tile that several waves need.
bool is_worth_staging(Op load) {
  const Coord tile = load.connection("tile");
  const Op loop = moving_loop(load);
  return tile.get("layout") && axes_of(tile).size() == 2 && !load.get("unstaged") && loop &&
         is_stepping_loop(loop) && !is_seldom(loop) && is_shared_widely(load);
}

void add_lds(Graph graph) {
  if (graph.option("direct").boolean() && !marks_direct(graph))
    graph.warn("AddLDS.direct is not used: {} cannot load directly to LDS", Target(graph).name());
  for (const char* kind : {"LoadTiled", "Assign"})
    std::ranges::for_each(graph.ops(kind), write_out_rebound_counters);
  const std::set<Coord> operands = operand_tiles(graph);
  for (const Op load : graph.ops("LoadTiled"))
    if (operands.contains(load.connection("tile")) && !is_in_tail(load))
      if (const std::string_view obstacle = obstacle_to_staging(load); !obstacle.empty()) {
        const std::string name = load.connection("tensor").name();
        graph.remark("{} is not staged: {}", name, obstacle);
        if (is_worth_staging(load))
          graph.warn("AddLDS cannot stage {}, so every wave loads it by itself: {}", name,
                     obstacle);
      }
  if (operands.empty())
    graph.remark("nothing is staged: there is no matrix instruction to feed");
  for (const Op loop : graph.ops("ForLoop"))
    stage(loop, marks_direct(graph));
}

} // namespace

WAVESMITH_PLUGIN(.name = "AddLDS", .version = "1.0",
                 .summary = "Stages the operands of matrix instructions through LDS",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "distributed",
                 .excludes = "prefetched loops_unrolled synchronised lds_allocated addressed",
                 .establishes = "staged", .apply = entry<through_wrappers<add_lds>>)
