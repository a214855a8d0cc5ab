// The sizes come from the graph's own grids and loop bounds, so they suit any pass that tiles,
// prefetches, unrolls or splits.
#include "host/sweep/check_size.hpp"

#include <wavesmith/draft/evaluate.hpp>

#include <fmt/format.h>

#include <numeric>

namespace wavesmith::host::sweep {
namespace {

constexpr int64_t whole_tiles = 2; ///< a partial tile may take another path, so one is too few
constexpr int64_t turns = 3;
constexpr int64_t overhang = 7;
constexpr int64_t widest_access_bits = 128;
constexpr int64_t far = 1 << 24; ///< past any tile or step
constexpr int64_t aligned = 1024;
constexpr int64_t few_trips = 64; ///< more than is ever left over from an unrolled loop

/// What expressions come to in the first workgroup, with one size given and the others least.
class Probe {
public:
  Probe(const formula::Signature& signature, const formula::Size& size, int64_t value)
      : signature_(signature), size_(size), value_(value) {}

  int64_t workgroups(Op kernel) const {
    int64_t count = 1;
    for (const Expr size : kernel.get("grid").exprs())
      count *= of(size).integer;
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
      return {size == nullptr ? aligned : size->name == size_.name ? value_ : size->multiple_of};
    });
  }

  const formula::Signature& signature_;
  const formula::Size& size_;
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

/// Two of the largest tile along an index, or the part of a sum that turns every loop often enough.
int64_t reach(Graph graph, const formula::Signature& signature, const formula::Size& size) {
  const auto at = [&](int64_t value) { return Probe(signature, size, value); };
  int64_t result = 1;
  for (const Op kernel : graph.ops("Kernel")) {
    const auto has_more = [&](int64_t value) {
      return at(value + 1).workgroups(kernel) > at(1).workgroups(kernel);
    };
    if (has_more(far))
      result = std::max(result, whole_tiles * least(has_more));
  }
  for (const Op loop : graph.ops("ForLoop"))
    if (at(far).trips(loop) > at(1).trips(loop) + few_trips)
      result =
          std::max(result, least([&](int64_t value) { return at(value).trips(loop) >= turns; }));
  return result;
}

/// Whether some grid or loop keeps up with this size. If none does, the code may stop short of it.
bool keeps_up(Graph graph, const formula::Signature& signature, const formula::Size& size) {
  const Probe half(signature, size, far / 2);
  const Probe full(signature, size, far);
  return std::ranges::any_of(graph.ops("Kernel"),
                             [&](Op op) { return full.workgroups(op) > half.workgroups(op); }) ||
         std::ranges::any_of(graph.ops("ForLoop"),
                             [&](Op op) { return full.trips(op) > half.trips(op) + few_trips; });
}

} // namespace

std::string check_size(Graph graph, const Problem& timed) {
  const formula::Signature& signature = timed.signature;
  std::vector<std::string> parts;
  for (size_t i = 0; i < signature.sizes.size(); ++i) {
    const formula::Size& size = signature.sizes[i];
    int64_t unit = size.multiple_of;
    for (const formula::Tensor& tensor : signature.tensors)
      if (!tensor.indices.empty() && tensor.indices.back().name == size.name)
        unit = std::lcm(unit, std::gcd(timed.sizes[i], widest_access_bits / bit_size(tensor.type) *
                                                           tensor.indices.back().divisor));
    const int64_t whole = reach(graph, signature, size);
    const int64_t least_size =
        ceil_div(whole + std::min(whole / whole_tiles, overhang), unit) * unit;
    parts.push_back(fmt::format("{}={}", size.name,
                                keeps_up(graph, signature, size) ? least_size : timed.sizes[i]));
  }
  return fmt::to_string(fmt::join(parts, ","));
}

} // namespace wavesmith::host::sweep
