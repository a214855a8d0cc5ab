// Grids and loop bounds are evaluated, not matched, so this suits any pass that tiles, prefetches,
// unrolls or splits, and any hand-written launch.
#include "host/check/survey.hpp"

#include <wavesmith/draft/evaluate.hpp>

#include <numeric>

namespace wavesmith::host {
namespace {

constexpr int64_t turns = 3;
constexpr int64_t far = 1 << 24; ///< past any tile or step
constexpr int64_t largest_step = 1 << 16;
constexpr int64_t aligned = 1024;
constexpr int64_t few_trips = 64; ///< more than is ever left over from an unrolled loop

using Grid = std::vector<Expr>;

/// What expressions come to in the first workgroup, with one size given and the others least.
class Probe {
public:
  Probe(const formula::Signature& signature, std::string_view size, int64_t value)
      : signature_(signature), size_(size), value_(value) {}

  int64_t workgroups(const Grid& grid) const {
    int64_t count = 1;
    for (const Expr size : grid)
      count = apply_scalar(WS_MUL, WS_I64, WS_I64, {{{count}, of(size)}}).integer;
    return count;
  }
  int64_t trips(Op loop) const {
    return of(loop.get("end").expr()).integer - of(loop.get("begin").expr()).integer;
  }

private:
  ws_scalar of(Expr expr) const {
    return evaluate(follow_edges(expr), [&](Coord leaf) -> ws_scalar {
      if (leaf.is("Argument"))
        return of(leaf.get("value").expr());
      if (!leaf.is("Parameter"))
        return {0};
      const formula::Size* size = formula::find_named(signature_.sizes, leaf.name());
      return {size == nullptr
                  ? aligned
                  : size->fixed.value_or(size->name == size_ ? value_ : size->multiple_of)};
    });
  }

  const formula::Signature& signature_;
  std::string_view size_;
  int64_t value_;
};

/// The least value at which `holds` does, which must be true of `far`.
template <class Holds> int64_t least(const Holds& holds) {
  int64_t low = 1;
  for (int64_t high = far; low < high;) {
    const int64_t middle = std::midpoint(low, high);
    if (holds(middle))
      high = middle;
    else
      low = middle + 1;
  }
  return low;
}

void read_grid(const Grid& grid, const formula::Signature& signature, std::string_view size,
               Division& division) {
  const auto count = [&](int64_t value) { return Probe(signature, size, value).workgroups(grid); };
  const auto next_growth = [&](int64_t from) {
    return least([&, now = count(from)](int64_t value) { return count(value) > now; });
  };
  if (count(far) <= count(1))
    return;
  // A grid that rounds down gains its first workgroup one value sooner than one that rounds up.
  const int64_t first = next_growth(1);
  division.tile =
      std::max(division.tile, count(far) > count(first) ? next_growth(first) - first : first - 1);
  if (count(far) > count(far / 2))
    division.keeps_up = true;
  else
    division.full_grid = std::max(division.full_grid,
                                  least([&](int64_t value) { return count(value) >= count(far); }));
}

void read_loop(Op loop, const formula::Signature& signature, std::string_view size,
               Division& division) {
  const auto trips = [&](int64_t value) { return Probe(signature, size, value).trips(loop); };
  if (trips(far) > trips(1) + few_trips) {
    const int64_t depth = least([&](int64_t value) { return trips(value) >= turns; });
    division.least_depth = division.depth == 0 ? depth : std::min(division.least_depth, depth);
    division.depth = std::max(division.depth, depth);
  }
  division.keeps_up = division.keeps_up || trips(far) > trips(far / 2) + few_trips;
}

/// `step` is the product of the constants that divide this part of an expression, and `tested` says
/// whether it is compared or clamped.
void read_uses(Expr expr, int64_t step, bool tested, const formula::Signature& signature,
               std::vector<Division>& divisions) {
  const ws_opcode opcode = expr.opcode();
  if (opcode == WS_REFERENCE) {
    const Coord leaf = coordinate_of(expr);
    if (leaf.is("Argument"))
      return read_uses(follow_edges(leaf.get("value").expr()), step, tested, signature, divisions);
    if (!leaf.is("Parameter") || formula::find_named(signature.sizes, leaf.name()) == nullptr)
      return;
    Division& division = divisions[position_of(signature.sizes, leaf.name())];
    division.can_be_zero = division.can_be_zero || tested;
    if (step > 1 && step <= largest_step) {
      division.least_step = division.least_step == 0 ? step : std::min(division.least_step, step);
      division.whole_step = std::max(division.whole_step, step);
    }
    return;
  }
  if (opcode == WS_DIV || opcode == WS_CEIL_DIV)
    step =
        std::min(step * std::clamp<int64_t>(expr.operand(1).constant().value_or(1), 1, far), far);
  for (const Expr operand : expr.operands())
    read_uses(operand, step, tested || opcode == WS_MAX || expr.type() == WS_BOOL, signature,
              divisions);
}

} // namespace

Survey survey(const Program& program, const formula::Signature& signature) {
  const Graph graph = program.session.graph();
  const std::vector<Op> loops = graph.ops("ForLoop");
  std::vector<Grid> grids;
  for (const Op kernel : graph.ops("Kernel"))
    grids.push_back(kernel.get("grid").exprs());
  Survey result{std::vector<Division>(signature.sizes.size()), 1, !grids.empty()};
  if (!result.has_graph)
    grids = program.launcher.grids();

  for (size_t i = 0; i < signature.sizes.size(); ++i) {
    for (const Grid& grid : grids)
      read_grid(grid, signature, signature.sizes[i].name, result.indices[i]);
    for (const Op loop : loops)
      read_loop(loop, signature, signature.sizes[i].name, result.indices[i]);
    result.indices[i].can_be_zero = result.has_graph;
  }
  for (const Grid& grid : grids)
    result.least_workgroups =
        std::max(result.least_workgroups, Probe(signature, "", 0).workgroups(grid));
  std::vector<Expr> uses = program.launcher.expressions();
  for (const Op loop : loops)
    uses.push_back(follow_edges(loop.get("end").expr()));
  for (const Expr use : uses)
    read_uses(use, 1, false, signature, result.indices);
  return result;
}

std::set<std::string> parameters_of(const Program& program) {
  std::set<std::string> names;
  for (const Expr expr : program.launcher.expressions())
    for (const Coord parameter : references(expr))
      names.emplace(parameter.name());
  if (program.code.empty())
    for (const Coord parameter : program.session.graph().coordinates("Parameter"))
      names.emplace(parameter.name());
  return names;
}

} // namespace wavesmith::host
