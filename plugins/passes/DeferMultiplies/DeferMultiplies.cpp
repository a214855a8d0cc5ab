// Moves the last multiplies of a loop's body to the start of the next iteration. Their operands are
// then read a step ahead, and they can run while LDS is refilled and the next operands are on their
// way. The first iteration multiplies zeros, and a copy after the loop finishes the last.
#include <wavesmith/clone.hpp>
#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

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

std::vector<Coord> inputs_of(const std::vector<Op>& multiplies) {
  std::vector<Coord> inputs;
  for (const Op multiply : multiplies)
    for (const Coord tile : storage_of(multiply))
      if (tile != multiply.connection("accumulator"))
        add_once(inputs, tile);
  return inputs;
}

/// The multiplies that end the body, if their operands are the loop's own, and others come before.
std::vector<Op> last_multiplies(Op loop) {
  const std::vector<Op> ops = loop.body().ops();
  const auto is_multiply = [](Op op) { return op.is("Multiply"); };
  const auto first = std::find_if_not(ops.rbegin(), ops.rend(), is_multiply).base();
  std::vector<Op> last(first, ops.end());
  const auto first_multiply = std::ranges::find_if(ops, is_multiply);
  if (first_multiply >= first)
    return {};
  const std::map<Coord, std::vector<Op>> users = users_by_storage(Graph(loop.context()));
  for (const Coord tile : inputs_of(last))
    for (const Op user : users.at(origin_of(tile, "View")))
      if (user.parent() != loop || order(*first_multiply, user) != WS_BEFORE ||
          (reads(user, tile) && !is_in(last, user)))
        return {};
  return last;
}

/// The deferred operands stay live beside the next ones.
bool has_room(Op loop, const std::vector<Op>& multiplies) {
  int64_t more = 0;
  for (const Coord tile : inputs_of(multiplies))
    more += registers_in(tile);
  return more <= RegisterPressure(enclosing(loop, "Kernel")).spare_in(loop);
}

void defer(Op loop, const std::vector<Op>& multiplies) {
  const Region outside = loop.region();
  for (const Coord tile : inputs_of(multiplies)) {
    // A scale has no zero, and needs none.
    const bool is_scale = std::ranges::none_of(multiplies, [&](Op op) {
      return tile == op.connection("a") || tile == op.connection("b");
    });
    insert_before(loop, outside.add("Assign", {{"value", Expr(tile).like(is_scale ? 1 : 0)}})
                            .connect("result", tile));
  }
  Op anchor = loop;
  for (const Op multiply : multiplies) {
    const Op copy = copy_of(multiply, outside);
    insert_after(anchor, copy);
    anchor = copy;
  }

  std::vector<Op> ops = loop.body().ops();
  std::ranges::rotate(ops, ops.end() - std::ssize(multiplies));
  set_order(loop.body(), ops);
}

/// Returns why the loop was left alone, or nothing.
std::string_view try_to_defer(Graph graph, Op loop, bool only_if_alone) {
  if (loop.get("scheduled"))
    return "it has its order already";
  if (is_seldom(loop))
    return "it seldom runs";
  const std::vector<Op> multiplies = last_multiplies(loop);
  if (multiplies.empty())
    return "it does not end in multiplies whose operands are read after earlier multiplies";
  if (only_if_alone && !is_alone(graph, multiplies.front()))
    return "another workgroup can share the compute unit and fill the gaps; when = \"always\" "
           "overrides that";
  if (!has_room(loop, multiplies))
    return "the operands of two steps would not fit into the registers";
  defer(loop, multiplies);
  graph.remark("the loop over %{} leaves its last {} multiplies to the next step",
               loop.connection("counter").name(), multiplies.size());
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
  for (const Op loop : graph.ops("ForLoop")) {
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
                 .apply = entry<defer_multiplies>)
