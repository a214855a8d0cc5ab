// Where an operand lies in memory, which decides how it is best fetched.
#pragma once

#include <wavesmith/draft/distribute.hpp>
#include <wavesmith/draft/evaluate.hpp>
#include <wavesmith/draft/expected.hpp>

#include <bit>

namespace wavesmith {

/// An index with some roots replaced. What does not depend on them keeps its name, so that it is
/// still worked out only once.
inline Expr with_roots(Expr index, const Substitution& roots) {
  Substitution all = roots;
  for (const Coord named : references(index)) {
    const Edge edge = named.is("Dimension") ? named.definition() : Edge();
    const auto is_used = [&](const auto& root) {
      return mentions(follow_edges(named), coordinate_of(root.first));
    };
    if (!edge || std::ranges::none_of(roots, is_used))
      continue;
    const std::vector<Expr> inputs = edge.inputs();
    Expr meaning = edge.kind() == "Flatten" ? follow_edges(named) : inputs.front();
    for (size_t i = 1; edge.kind() == "Tile" && i < inputs.size(); ++i)
      meaning = meaning * coordinate_of(inputs[i]).size() + inputs[i];
    all.emplace_back(named, with_roots(meaning, roots));
  }
  return substitute(index, all);
}

/// Where a load reads if its tensor has no gaps. That is a guess, and serves only to tune.
class Footprint {
public:
  explicit Footprint(Op load) : offset_(Graph(load.context()).integer(0)) {
    constexpr int64_t usual_size = 4096;
    constexpr int64_t far = 1 << 24;
    const std::vector<Expr> index = load.get("index").exprs();
    const std::vector<Expr> sizes = load.connection("tensor").get("sizes").exprs();
    int64_t stride = bit_size(load.connection("tile").type());
    for (size_t i = index.size(); i-- > 0;) {
      offset_ = offset_ + load.resolve(index[i]) * stride;
      stride = std::min(stride * sizes[i].constant().value_or(usual_size), far);
    }
  }

  /// How many bits further it reads if one root moves from 0 to `value`.
  int64_t bits_to(Coord root, int64_t value) const { return at(root, value) - at(root, 0); }

private:
  int64_t at(Coord root, int64_t value) const {
    return evaluate(offset_, [&](Coord leaf) { return ws_scalar{leaf == root ? value : 0}; })
        .integer;
  }

  Expr offset_;
};

/// Whether the rows of an operand lie within one line of each other, as in the order of a matrix
/// instruction, though they run along another axis.
inline bool has_interleaved_rows(Op load, Coord rows) {
  constexpr int64_t vector_bits = 128;
  const int64_t bits = Footprint(load).bits_to(rows, 1);
  return bits > bit_size(load.connection("tile").type()) && bits <= vector_bits &&
         !contiguous_axis(load);
}

/// A step that takes only a few bytes of each row would still fetch a line for each. So a share of
/// the rows is fetched for this many steps at once instead.
inline int64_t steps_at_once(int64_t rows, int64_t row_bytes) {
  constexpr int64_t wanted_bytes = 64;
  constexpr int64_t most = 8;
  constexpr int64_t least_rows = 32;
  const auto steps = static_cast<uint64_t>(
      std::clamp<int64_t>(wanted_bytes / std::max<int64_t>(row_bytes, 1), 1, most));
  // Two steps would not be worth the barrier.
  return rows < least_rows || steps < 4
             ? 1
             : std::gcd(static_cast<int64_t>(std::bit_floor(steps)), rows);
}

} // namespace wavesmith
