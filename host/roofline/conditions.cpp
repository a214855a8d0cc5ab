#include "host/roofline/conditions.hpp"

#include "host/check/usage.hpp"
#include "host/reference/integers.hpp"

#include <numeric>
#include <random>

namespace wavesmith::host {
namespace {

using formula::Kind;
using formula::Node;
using Points = std::map<std::string, Integers>;

constexpr int64_t most_points = 1 << 16;
/// Bounds the time that temporaries take, which are worked out again for each use.
constexpr int most_steps = 1024;

Integers all(int64_t value) {
  Integers values;
  values.fill(value);
  return values;
}

/// Each function gives nothing if the value depends on data.
class Evaluator {
public:
  Evaluator(const Problem& problem, const std::vector<double>& scalars)
      : formula_(problem.signature), sizes_(problem.sizes), scalars_(scalars) {}

  Integers kept(const Node& condition, const Points& points) {
    if (condition.kind != Kind::And)
      return value(condition, points).value_or(all(1));
    Integers both = kept(condition.operands[0], points);
    apply_to_i64(Kind::And, Chunk::capacity, both, kept(condition.operands[1], points));
    return both;
  }

private:
  std::optional<Integers> value(const Node& node, const Points& points) {
    if (is_float(node.type) || is_reduction(node.kind) || node.is_input || ++steps_ > most_steps)
      return std::nullopt;
    switch (node.kind) {
    case Kind::Literal: return all(int64_t(node.literal));
    case Kind::Scalar: return all(int64_t(scalars_[position_of(formula_.scalars, node.name)]));
    case Kind::Size: return all(int64_t(count_points(formula_, sizes_, std::vector{node.name})));
    case Kind::Index: return points.at(node.name);
    case Kind::Access: return temporary(node, points);
    case Kind::Where: return std::nullopt;
    default: return operation(node, points);
    }
  }

  std::optional<Integers> operation(const Node& node, const Points& points) {
    std::optional<Integers> a = value(node.operands[0], points);
    const std::optional<Integers> b =
        node.operands.size() > 1 ? value(node.operands[1], points) : a;
    if (!a || !b)
      return std::nullopt;
    apply_to_i64(node.kind, Chunk::capacity, *a, *b);
    return a;
  }

  std::optional<Integers> temporary(const Node& access, const Points& points) {
    const formula::Statement& definition = *formula_.definition(access.name);
    if (!definition.is_plain || definition.condition)
      return std::nullopt;
    Points own;
    for (size_t i = 0; i < definition.space.size(); ++i) {
      const std::optional<Integers> subscript = value(access.operands[i], points);
      if (!subscript)
        return std::nullopt;
      own[definition.space[i].name] = *subscript;
    }
    return value(definition.value, own);
  }

  const formula::Signature& formula_;
  const Sizes& sizes_;
  const std::vector<double>& scalars_;
  int steps_ = 0;
};

} // namespace

double share_kept(const Problem& problem, const std::vector<double>& scalars,
                  const Node& condition) {
  const std::vector<std::string> indices = free_indices(condition);
  const double total = count_points(problem.signature, problem.sizes, indices);
  const auto count = int64_t(std::min<double>(total, most_points));
  std::mt19937_64
      random; // NOLINT(bugprone-random-generator-seed): every run must give the same figure
  int64_t kept = 0;
  for (int64_t first = 0; first < count; first += Chunk::capacity) {
    Points points;
    uint64_t inner = 1;
    for (const std::string& index : indices) {
      const auto size =
          uint64_t(count_points(problem.signature, problem.sizes, std::vector{index}));
      for (uint64_t point = first; int64_t& place : points[index])
        place = int64_t((total > most_points ? random() : point++ / inner) % size);
      inner *= size;
    }
    const Integers holds = Evaluator(problem, scalars).kept(condition, points);
    kept += std::reduce(holds.begin(), holds.begin() + std::min(count - first, Chunk::capacity));
  }
  return count == 0 ? 1 : double(kept) / double(count);
}

} // namespace wavesmith::host
