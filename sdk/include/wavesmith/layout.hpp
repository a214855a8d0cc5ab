// Which wave, lane and register holds each element of a tile.
//
// A layout gives the position along each axis as a sum of digits. A digit is a part of the wave's,
// the lane's or a register's number, `source / divisor % size`, times a stride. Take 8 x 96
// elements on two waves of 64 lanes, each lane with 6 registers %e:
//
//   axes:   [%row,                   %column]
//   layout: [%wave * 4 + %lane / 16, %lane % 16 * 6 + %e]
//
//   axis     level      source  divisor  size  stride
//   %row     waves      %wave   1        2     4
//   %row     lanes      %lane   16       4     1
//   %column  lanes      %lane   1        16    6
//   %column  registers  %e      1        6     1
//
// So register 5 of lane 18 in wave 1 holds row 4 + 1 and column 2 * 6 + 5. The digits of an axis
// say what work along it costs: a row's sum adds 6 registers, then the 16 lanes that differ only in
// `%lane % 16`, and needs no other wave. without(%column) is the layout of those sums. It has no
// digit for `%lane % 16`, so 16 lanes hold a copy of each.
//
// The laws, which tests/sdk/layout_test.cpp checks at every index:
//   - position(axis) has the value of the entry that the layout was read from;
//   - two layouts are equal exactly if all their positions are, however they were written;
//   - without(axis) changes no other position;
//   - conversion(from, to) names the nearest place that has what each register needs.
//
// Sizes need not be powers of two. But not every expression is a sum of digits: `%lane ^ %e` is
// none, nor is `(%lane * 4 + %e) % 6`. A tile with such an entry is legal, and has no Layout.
#pragma once

#include <wavesmith/draft/evaluate.hpp>
#include <wavesmith/find.hpp>

namespace wavesmith {

/// What tells apart the values of a digit. `steps` is for the counter of a loop around the tile.
enum class Level { registers, lanes, waves, steps };

struct Digit {
  Level level;
  Coord source;
  int64_t divisor;
  int64_t size;
  int64_t stride; ///< never 0; negative if the digit counts backwards

  /// What it adds to the position where its source has this value.
  int64_t at(int64_t value) const { return value / divisor % size * stride; }
  Expr position() const { return Expr(source) / divisor % size * stride; }

  /// A graph may have several names for the lane, or for the wave.
  std::pair<Level, Coord> counted() const {
    return {level, level == Level::lanes || level == Level::waves ? Coord() : source};
  }
  bool operator==(const Digit& other) const {
    return counted() == other.counted() && divisor == other.divisor && size == other.size &&
           stride == other.stride;
  }
};

/// The position along one axis. Its digits are as large as they can be, and sorted by level, source
/// and divisor, so that each function has one form.
struct Digits {
  int64_t offset = 0;
  std::vector<Digit> digits;

  bool operator==(const Digits&) const = default;

  /// Nothing unless `position` is a sum of digits. `dims` are those of the registers.
  static std::optional<Digits> of(Expr position, const std::vector<Coord>& dims) {
    Digits result;
    std::map<Coord, std::vector<int64_t>> tables;
    for (const Expr term : terms_of(follow_edges(position))) {
      const std::vector<Coord> sources = references(term);
      if (sources.size() > 1 || (sources.size() == 1 && !is_small_index(sources[0])))
        return std::nullopt;
      const auto at = [&](int64_t value) {
        return evaluate(term, [&](Coord) { return ws_scalar{.integer = value}; }).integer;
      };
      const int64_t first = at(0);
      if (!is_modest(first))
        return std::nullopt;
      result.offset += first;
      for (const Coord source : sources) {
        std::vector<int64_t>& table = tables[source];
        table.resize(source.static_size());
        for (int64_t value = 1; value < std::ssize(table); ++value) {
          const int64_t added = at(value);
          if (!is_modest(added))
            return std::nullopt;
          table[value] += added - first;
        }
      }
    }
    for (const auto& [source, table] : tables)
      if (!result.add(source, level_of(source, dims), table))
        return std::nullopt;
    std::ranges::stable_sort(result.digits, {}, &Digit::counted);
    return result;
  }

private:
  static bool is_small_index(Coord source) {
    constexpr int64_t most = 4096;
    const int64_t size = source.get("size") ? source.size().constant().value_or(0) : 0;
    return !source.is_storage() && size > 0 && size <= most;
  }
  /// No tile is larger, and sums of such numbers cannot overflow.
  static bool is_modest(int64_t position) { return position > -INT32_MAX && position < INT32_MAX; }

  static Level level_of(Coord source, const std::vector<Coord>& dims) {
    if (source.is("Lane") || source.is("Wavefront"))
      return source.is("Lane") ? Level::lanes : Level::waves;
    return is_in(dims, source) ? Level::registers : Level::steps;
  }

  /// Splits what each value of a source adds into digits, from the lowest up. False if it cannot.
  bool add(Coord source, Level level, std::vector<int64_t> table) {
    const int64_t count = std::ssize(table);
    for (int64_t divisor = 1; divisor < count;) {
      Digit digit{level, source, divisor, 2, table[divisor]};
      while (digit.size * divisor < count &&
             table[digit.size * divisor] == digit.size * digit.stride)
        ++digit.size;
      for (int64_t value = 0; value < count; ++value)
        table[value] -= digit.at(value);
      if (digit.stride != 0)
        digits.push_back(digit);
      divisor *= digit.size;
    }
    return std::ranges::count(table, 0) == count;
  }
};

class Layout {
public:
  /// Nothing for a tile without `axes`, or with an entry that is no sum of digits.
  static std::optional<Layout> of(Coord tile) {
    if (!tile.is("WaveTile") || !tile.get("axes"))
      return std::nullopt;
    return of(coordinates_of(tile.get("axes")), tile.get("layout").exprs(), dims_of(tile));
  }
  static std::optional<Layout> of(const std::vector<Coord>& axes,
                                  const std::vector<Expr>& positions,
                                  const std::vector<Coord>& dims) {
    Layout layout;
    layout.axes_ = axes;
    for (size_t i = 0; i < axes.size(); ++i) {
      std::optional<Digits> digits = Digits::of(positions.at(i), dims);
      if (!digits)
        return std::nullopt;
      layout.along_[axes[i]] = std::move(*digits);
    }
    return layout;
  }

  const std::vector<Coord>& axes() const { return axes_; }
  const Digits& along(Coord axis) const {
    if (!along_.contains(axis))
      fail("the layout has no axis %{}", axis.name());
    return along_.at(axis);
  }
  std::vector<Digit> digits(Coord axis, Level level) const {
    std::vector<Digit> found = along(axis).digits;
    std::erase_if(found, [&](const Digit& digit) { return digit.level != level; });
    return found;
  }
  /// An entry for a WaveTile's `layout`.
  Expr position(Coord axis) const {
    Expr sum = Graph(axis.context()).integer(along(axis).offset);
    for (const Digit& digit : along(axis).digits)
      sum = sum + digit.position();
    return sum;
  }

  /// What is left of a tile once that axis is reduced.
  Layout without(Coord axis) const {
    Layout rest = *this;
    std::erase(rest.axes_, axis);
    rest.along_.erase(axis);
    return rest;
  }

  /// The order of the axes does not count.
  bool operator==(const Layout& other) const { return along_ == other.along_; }

private:
  std::vector<Coord> axes_;
  std::map<Coord, Digits> along_;
};

/// From the cheapest up.
enum class Conversion {
  renaming, ///< each lane has what it needs, and all find it in the same registers
  shuffle,  ///< each wave has
  lds,
};

namespace detail {

using Offset = std::vector<int64_t>;
/// A layout with a sign. Its axes include those of the first in a list.
using Signed = std::pair<const Layout*, int64_t>;

/// All that the digits of the levels from `first` to `last` can add to a signed sum of layouts.
inline std::set<Offset> offsets(const std::vector<Coord>& axes, const std::vector<Signed>& layouts,
                                Level first, Level last) {
  std::map<std::pair<Level, Coord>, std::vector<Offset>> by_source;
  for (const auto& [layout, sign] : layouts)
    for (size_t i = 0; i < axes.size(); ++i)
      for (const Digit& digit : layout->along(axes[i]).digits) {
        if (digit.level < first || digit.level > last)
          continue;
        std::vector<Offset>& table = by_source[digit.counted()];
        table.resize(digit.source.static_size(), Offset(axes.size()));
        for (int64_t value = 0; value < std::ssize(table); ++value)
          table[value][i] += sign * digit.at(value);
      }
  std::set<Offset> sums{Offset(axes.size())};
  for (const auto& [source, table] : by_source)
    for (const Offset& before : std::exchange(sums, {}))
      for (Offset sum : table) {
        std::ranges::transform(sum, before, sum.begin(), std::plus());
        sums.insert(std::move(sum));
      }
  return sums;
}

/// Whether whatever spans the levels up to `level`, a lane or a wave, holds all that it needs.
inline bool is_within_reach(const Layout& from, const Layout& to, Level level) {
  const std::vector<Coord>& axes = from.axes();
  const auto above = static_cast<Level>(static_cast<int>(level) + 1);
  const std::set<Offset> shifts = offsets(axes, {{&to, 1}, {&from, -1}}, above, Level::steps);
  // A register's name cannot depend on the lane.
  if (level == Level::registers && shifts.size() > 1)
    return false;
  const std::set<Offset> held = offsets(axes, {{&from, 1}}, Level::registers, level);
  for (const Offset& wanted : offsets(axes, {{&to, 1}}, Level::registers, level))
    for (Offset place : shifts) {
      for (size_t i = 0; i < axes.size(); ++i)
        place[i] += wanted[i] + to.along(axes[i]).offset - from.along(axes[i]).offset;
      if (!held.contains(place))
        return false;
    }
  return true;
}

} // namespace detail

/// `to` has all the axes of `from`, and may have more, over which the values are broadcast.
inline Conversion conversion(const Layout& from, const Layout& to) {
  if (detail::is_within_reach(from, to, Level::registers))
    return Conversion::renaming;
  return detail::is_within_reach(from, to, Level::lanes) ? Conversion::shuffle : Conversion::lds;
}

} // namespace wavesmith
