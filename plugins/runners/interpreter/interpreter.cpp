// The plugin: launches each kernel of the graph. docs/interpreter.md says what it checks.
#include "workgroup.hpp"

#include <wavesmith/plugin.hpp>

#include <algorithm>
#include <deque>
#include <numeric>

namespace wavesmith::interpreter {
namespace {

constexpr int64_t max_workgroups = 1 << 24;

using Grid = std::array<int64_t, 3>;

bool fits(std::string_view type, int64_t value) {
  if (type == "i32")
    return std::in_range<int32_t>(value);
  return type != "u32" || std::in_range<uint32_t>(value);
}

/// The promises that are kept or broken before anything runs.
void check_launch(Machine& machine, const Program& program, Workgroup& workgroup,
                  const Grid& grid) {
  const auto broken = [&](const std::string& message) {
    machine.report(finding::broken_promise, program.kernel, [&] { return message; });
  };
  for (const auto& [input, node] : program.formulas.inputs())
    if (input.is("Parameter") && !is_float(input.type()))
      if (const int64_t value = machine.parameter(input).integer;
          !keeps(Expr(input).facts(), value))
        broken(fmt::format("{} is {}, against its min, max or multiple_of", input.name(), value));
  for (const auto& [argument, formula] : program.arguments) {
    const std::string_view type = argument.get("type").string();
    const int64_t value = workgroup.evaluate(formula).integer();
    if (!fits(type, value))
      broken(fmt::format("%{} is {}, which is no {}", argument.name(), value, type));
  }
  for (const auto& [index, formula] : program.workgroups) {
    const int64_t count = grid.at(index.get("axis").integer_or(0));
    if (const int64_t size = workgroup.evaluate(formula).integer(); size < count)
      broken(fmt::format("%{} has size {}, but takes {} values", index.name(), size, count));
  }
}

/// The workgroups of one cluster take turns, each until it must wait for another.
void run_cluster(Machine& machine, Cluster& cluster, std::deque<Workgroup>& workgroups,
                 const Grid& grid, int64_t first) {
  cluster.forget();
  std::vector<Workgroup*> turns;
  for (int64_t number = first; Workgroup& workgroup : workgroups) {
    workgroup.start({number % grid[0], number / grid[0] % grid[1], number / grid[0] / grid[1]});
    turns.push_back(&workgroup);
    ++number;
  }
  std::ranges::shuffle(turns, machine.random());
  while (std::ranges::count_if(turns, &Workgroup::proceed) != 0) {
  }
  std::ranges::for_each(workgroups, &Workgroup::finish);
}

void launch(Machine& machine, const Program& program) {
  Cluster cluster(program);
  std::deque<Workgroup> workgroups;
  for (int rank = 0; rank < cluster.size(); ++rank)
    workgroups.emplace_back(machine, program, cluster, rank);
  Workgroup& workgroup = workgroups.front();
  Grid grid{1, 1, 1};
  double count = 1;
  for (size_t axis = 0; axis < program.grid.size(); ++axis) {
    grid.at(axis) = workgroup.evaluate(program.grid[axis]).integer();
    count *= static_cast<double>(grid[axis]);
  }
  if (std::ranges::min(grid) < 0 || count > max_workgroups)
    refuse("the interpreter runs 0 to {} workgroups, not [{}, {}, {}], in {}", max_workgroups,
           grid[0], grid[1], grid[2], program.kernel.text());
  if (count == 0)
    return;
  check_launch(machine, program, workgroup, grid);
  if (grid[0] % cluster.size() != 0)
    refuse("a grid of {} workgroups does not make clusters of {}", grid[0], cluster.size());
  std::vector<int32_t> order(static_cast<size_t>(count) / cluster.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::shuffle(order, machine.random());
  for (const int64_t number : order)
    run_cluster(machine, cluster, workgroups, grid, number * cluster.size());
}

void interpret(Graph graph, const ws_run* run) {
  Machine machine(graph, *run);
  for (const Op kernel : graph.ops("Kernel"))
    launch(machine, translate(graph, kernel));
  machine.publish();
}

constexpr std::array options{ws_option{"max_work", WS_OPTION_INTEGER, "10000000000",
                                       "Refuse a run that handles more elements than this."}};

} // namespace
} // namespace wavesmith::interpreter

WAVESMITH_PLUGIN(.name = "interpreter", .version = "1.0",
                 .summary = "Runs and checks the graph itself, at any stage",
                 .role = WS_GRAPH_RUNNER, WAVESMITH_OPTIONS(wavesmith::interpreter::options),
                 .run = wavesmith::entry<wavesmith::interpreter::interpret>)
