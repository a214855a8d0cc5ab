// Which positions of a chain's tiles the bits of a lane's and a register's number stand for.
#pragma once

#include <wavesmith/draft/dataflow.hpp>

namespace wavesmith::lowering {

/// One coordinate of an instruction's matrix. Each bit of a lane's or an element's number gives at
/// most one bit of it.
struct Line {
  int64_t at(int64_t lane, int64_t element) const {
    const Graph graph(context);
    return layout.position(graph.integer(lane), graph.integer(element))
        .at(axis)
        .constant()
        .value_or(0);
  }

  ws_context* context;
  OperandLayout layout;
  size_t axis;
};

/// The sum of `weight(bit)` over the bits of an index, with neighbouring bits kept together.
template <class Weight> Expr by_bits(Coord index, const Weight& weight) {
  Expr sum = Expr(index).like(0);
  for (int64_t low = 1, high = 0; low < index.static_size(); low = high) {
    for (high = 2 * low; high < index.static_size() && weight(high) == weight(low) * (high / low);)
      high *= 2;
    sum = sum + index / low % (high / low) * weight(low);
  }
  return sum;
}

/// Which positions along an axis other than the rows a lane's results have. Its registers are
/// numbered through all its instructions along that axis.
class Spread {
public:
  /// A lane gets `vector` neighbours at a time, or with 0 those that the instruction gives it.
  Spread(const Line& line, int64_t edge, int64_t vector)
      : line_(line), edge_(edge), elements_(line.layout.elements()), vector_(vector) {}

  int64_t at(int64_t lane, int64_t number) const {
    if (vector_ == 0)
      return number / elements_ * edge_ + line_.at(lane, number % elements_);
    const int64_t groups = edge_ / elements_;
    const int64_t group =
        line_.at(lane, 0) / line_.at(Target(Graph(line_.context)).wave_size() / groups, 0);
    return (number / vector_ * groups + group) * vector_ + number % vector_;
  }

  /// The position of what an instruction's `other` operand holds in a lane and an element, if it
  /// meets `own`, whose elements are these registers with two bits of their numbers `swapped`.
  Expr of_operand(const Line& own, const Line& other, Coord lane, Coord element,
                  int64_t swapped = 0) const {
    std::map<int64_t, int64_t> weights{{0, 0}};
    for (int64_t bit = 1; bit < lane.static_size(); bit *= 2)
      weights.emplace(own.at(bit, 0), at(bit, 0));
    for (int64_t bit = 1; bit < own.layout.elements(); bit *= 2)
      weights.emplace(own.at(0, bit), at(0, (bit & swapped) != 0 ? bit ^ swapped : bit));
    return by_bits(lane, [&](int64_t bit) { return weights.at(other.at(bit, 0)); }) +
           by_bits(element, [&](int64_t bit) { return weights.at(other.at(0, bit)); });
  }

  /// Adds a dim for the registers' numbers from `step` up to `end`.
  void add_digit(Coord dim, int64_t step) { digits_.emplace(step, dim); }

  /// Those from one step up to another, the outermost first.
  Axes dims(int64_t from, int64_t to = INT64_MAX) const {
    Axes found;
    for (const auto& [step, dim] : digits_)
      if (step >= from && step < to)
        found.insert(found.begin(), dim);
    return found;
  }

  /// What the dims from one step on add to a position.
  Expr from_step(int64_t from) const {
    Expr sum = Graph(line_.context).integer(0);
    for (const auto& [step, dim] : digits_)
      sum = step >= from ? sum + dim * at(0, step) : sum;
    return sum;
  }

  Expr position(Coord lane) const {
    return from_step(1) + by_bits(lane, [&](int64_t bit) { return at(bit, 0); });
  }

private:
  Line line_;
  int64_t edge_;
  int64_t elements_;
  int64_t vector_;
  std::map<int64_t, Coord> digits_;
};

} // namespace wavesmith::lowering
