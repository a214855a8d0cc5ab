// Decides how much of the output each workgroup and each wave computes, and with what instruction.
// It only records the choice: `tile` and `waves` on dimensions, `instruction` on the contraction.
#include <wavesmith/distribute.hpp>
#include <wavesmith/plugin.hpp>

#include <fmt/format.h>

using namespace wavesmith;

namespace {

using Sizes = std::vector<int64_t>;

constexpr int64_t default_edge = 128;
constexpr int64_t default_depth_bytes = 128; // one cache line of each row in each step
constexpr int64_t max_edge = 1 << 16;

constexpr std::array<ws_option, 3> options{{
    {"tile", WS_OPTION_INTEGERS, "[]",
     "rows, columns and depth of a workgroup's tile (no depth without a sum); [] chooses"},
    {"waves", WS_OPTION_INTEGERS, "[]", "waves along the rows and the columns; [] chooses"},
    {"instruction", WS_OPTION_INTEGERS, "[]",
     "m, n and k of the matrix instruction; [] takes the target's first for the type"},
}};

std::string show(const Sizes& sizes) { return fmt::format("[{}]", fmt::join(sizes, ", ")); }

Sizes sizes_option(Graph graph, const char* name, size_t count, const Sizes& fallback) {
  Sizes given = graph.option(name).integers();
  if (given.empty())
    return fallback;
  if (given.size() != count || std::ranges::min(given) < 1 || std::ranges::max(given) > max_edge)
    refuse("ChooseTiling.{} = {} must be {} numbers from 1 to {}", name, show(given), count,
           max_edge);
  return given;
}

MatrixInstruction choose_instruction(Graph graph, Op contraction) {
  const Target target(graph);
  const Sizes wanted = sizes_option(graph, "instruction", 3, {});
  const ws_type a = contraction.connection("a").type();
  const ws_type b = contraction.connection("b").type();
  std::vector<std::string> shapes;
  for (const MatrixInstruction& candidate : target.matrix_instructions()) {
    if (candidate.a.type() != a || candidate.b.type() != b ||
        candidate.d.type() != contraction.connection("accumulator").type())
      continue;
    const Sizes shape{candidate.m, candidate.n, candidate.k};
    if (wanted.empty() || wanted == shape)
      return candidate;
    shapes.push_back(show(shape));
  }
  if (shapes.empty())
    refuse("{} has no matrix instruction for {} times {}", target.name(), type_name(a),
           type_name(b));
  refuse("ChooseTiling.instruction = {} is not a shape that {} has for {}; it has {}", show(wanted),
         target.name(), type_name(a), fmt::join(shapes, " and "));
}

/// The innermost output axis that only one operand has, preceded by the other operand's.
std::vector<Coord> rows_and_columns(Op contraction) {
  std::vector<Coord> found;
  const std::vector<Coord> a = axes_of(contraction.connection("a"));
  const std::vector<Coord> b = axes_of(contraction.connection("b"));
  const std::vector<Coord> output = axes_of(contraction.connection("accumulator"));
  for (auto axis = output.rbegin(); axis != output.rend() && found.size() < 2; ++axis)
    if (is_in(a, *axis) != is_in(b, *axis) &&
        (found.empty() || is_in(a, *axis) != is_in(a, found[0])))
      found.insert(found.begin(), *axis);
  if (found.size() < 2)
    refuse("each tensor in the sum needs an index that the output has and the other tensor lacks");
  return found;
}

void set_waves(Graph graph, Op kernel, const Sizes& waves) {
  const int64_t most = Target(graph)["max_waves"].integer();
  if (waves[0] * waves[1] > most)
    refuse("ChooseTiling.waves = {} makes {} waves, but a workgroup holds at most {}", show(waves),
           waves[0] * waves[1], most);
  kernel.set("waves", waves[0] * waves[1]);
}

/// Catches the hopeless early; the emitter has the last word on registers.
void check_registers(Graph graph, const Sizes& tile, const Sizes& waves, int64_t bytes) {
  const Target target(graph);
  const Value registers = target["registers"];
  const int64_t needed = bytes / 4 / (waves[0] * waves[1] * target.wave_size());
  const int64_t room = registers["vector"].integer() + registers["accumulator"].integer_or(0);
  if (needed >= room)
    refuse("ChooseTiling.tile = {} on waves = {} needs {} registers in each lane for its values "
           "alone, but {} has {}; lower the tile or use more waves",
           show(tile), show(waves), needed, target.name(), room);
}

void tile_contraction(Graph graph, Op kernel, Op contraction) {
  const MatrixInstruction instruction = choose_instruction(graph, contraction);
  const int64_t bits = bit_size(instruction.a.type());
  const Sizes tile =
      sizes_option(graph, "tile", 3, {default_edge, default_edge, default_depth_bytes * 8 / bits});
  // Either side of the instruction may end up along the rows.
  const int64_t edge = std::max(instruction.m, instruction.n);
  const Sizes waves = sizes_option(
      graph, "waves", 2, {tile[0] % (2 * edge) == 0 ? 2 : 1, tile[1] % (2 * edge) == 0 ? 2 : 1});
  const Sizes unit{waves[0] * edge, waves[1] * edge, instruction.k};
  for (size_t i = 0; i < 3; ++i)
    if (tile[i] % unit[i] != 0)
      refuse("ChooseTiling.tile = {} must be a multiple of {}, which is what waves = {} cover with "
             "one {} each",
             show(tile), show(unit), show(waves), instruction.name);
  set_waves(graph, kernel, waves);
  check_registers(graph, tile, waves, bytes_of(instruction.d.type(), tile[0] * tile[1]));

  const std::vector<Coord> axes = rows_and_columns(contraction);
  for (size_t i = 0; i < 2; ++i)
    axes[i].set("tile", tile[i]).set("waves", waves[i]);
  for (const Coord axis : axes_of(contraction.connection("a")))
    if (!is_in(axes_of(contraction.connection("accumulator")), axis))
      axis.set("tile", tile[2]);
  contraction.set("instruction", instruction.name);
}

/// Each lane gets a few of the widest accesses, which is enough to keep memory busy.
void tile_elementwise(Graph graph, Op kernel, Op store) {
  const std::vector<Coord> axes = coordinates_of(store.get("index"));
  const Target target(graph);
  const Sizes waves = sizes_option(graph, "waves", 2, {2, 2});
  const int64_t threads = waves[0] * waves[1] * target.wave_size();
  const int64_t rows = axes.size() > 1 ? 8 : 1;
  const Sizes tile = sizes_option(graph, "tile", 2, {rows, threads * 16 / rows});
  if (axes.size() < 2 && tile[0] != 1)
    refuse("ChooseTiling.tile = {} has several rows, but the output has one", show(tile));
  if (tile[0] * tile[1] % threads != 0)
    refuse("ChooseTiling.tile = {} must give each of the {} lanes equally many elements",
           show(tile), threads);
  set_waves(graph, kernel, axes.empty() ? Sizes{1, 1} : waves);
  check_registers(graph, tile, waves, tile[0] * tile[1] * 4);
  for (size_t i = 0; i < std::min<size_t>(axes.size(), 2); ++i)
    axes[axes.size() - 1 - i].set("tile", tile[1 - i]);
}

void choose_tiling(Graph graph) {
  for (const Op kernel : graph.ops("Kernel")) {
    const std::vector<Op> contractions = kernel.descendants("TensorContraction");
    const std::vector<Op> stores = kernel.descendants("StoreTiled");
    if (contractions.size() > 1)
      refuse("a kernel can hold only one TensorContraction");
    if (!contractions.empty())
      tile_contraction(graph, kernel, contractions[0]);
    else if (!stores.empty())
      tile_elementwise(graph, kernel, stores[0]);
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "ChooseTiling", .version = "1.0",
                 .summary = "Chooses the tile, the waves and the matrix instruction",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .excludes = "tiled",
                 .establishes = "tiling_chosen", .apply = entry<choose_tiling>)
