// Tiles that meet in one operation must agree on what each register holds. A tile without `axes` is
// raw, and an entry that is no sum of digits is taken on trust.
#include "core/verify/checks.hpp"

#include <wavesmith/layout.hpp>
#include <wavesmith/target.hpp>

namespace wavesmith::core {

namespace {

/// Calls `visit(axis, first's entry, second's entry)` for each axis that both tiles have.
template <class Visit> void for_each_shared_axis(Coord first, Coord second, const Visit& visit) {
  Store& store = store_of(first.context());
  if (first == second || !store.attribute(first.raw(), "layout") ||
      !store.attribute(second.raw(), "layout"))
    return;
  const ws_value_node& axes = first.get("axes").node();
  const ws_value_node& others = second.get("axes").node();
  const auto entry = [&](Coord tile, size_t i) {
    return follow_edges({&store, store.expr_in(tile.get("layout").node().items[i])});
  };
  for (size_t i = 0; i < axes.count; ++i)
    for (size_t j = 0; j < others.count; ++j)
      if (const Expr axis(&store, store.expr_in(axes.items[i]));
          axis.raw().id == store.expr_in(others.items[j]).id)
        visit(coordinate_of(axis), entry(first, i), entry(second, j));
}

/// One tile of a Multiply, with the place in the instruction's matrix of each of its registers.
class MatrixOperand {
public:
  MatrixOperand(Coord tile, const OperandLayout& layout)
      : tile_(tile), dims_(operand_dims(tile, layout.elements())), layout_(layout) {}

  /// The part of an entry that is the same for a whole matrix.
  Expr outer(Expr entry) const {
    Substitution zeros;
    for (const Coord source : references(entry))
      if (source.is("Lane") || is_in(dims_, source))
        zeros.emplace_back(source, entry.like(0));
    return substitute(entry, zeros);
  }

  /// Each row (side 0) or column (side 1) of the matrix, with each value that the rest of an entry
  /// has there. Nothing if that cannot be told.
  std::optional<std::set<std::pair<int64_t, int64_t>>> inner(Expr entry, Coord lane,
                                                             int side) const {
    Expr element = entry.like(0);
    for (const Coord dim : dims_)
      element = element * dim.size() + dim;
    const auto lines = table(layout_.position(lane, element).at(side), lane);
    const auto positions = table(entry - outer(entry), lane);
    if (lines.empty() || positions.empty())
      return std::nullopt;
    std::set<std::pair<int64_t, int64_t>> pairs;
    for (size_t i = 0; i < lines.size(); ++i)
      pairs.emplace(lines[i], positions[i]);
    return pairs;
  }

  /// Tells this operand from those for which inner() may give something else.
  void describe(Expr entry, std::vector<uint64_t>& key) const {
    key.insert(key.end(), {entry.raw().id, tile_.type()});
    for (const Coord dim : dims_)
      key.insert(key.end(), {dim.raw().id, static_cast<uint64_t>(dim.static_size())});
  }

private:
  /// For each lane and each element. Empty if the expression is no sum of digits.
  std::vector<int64_t> table(Expr expr, Coord lane) const {
    const std::optional<Digits> sum = Digits::of(expr, dims_);
    if (!sum || std::ranges::any_of(sum->digits,
                                    [](const Digit& digit) { return digit.level > Level::lanes; }))
      return {};
    std::vector<Coord> sources = dims_;
    sources.push_back(lane);
    std::vector<int64_t> values{sum->offset};
    for (const Coord source : sources) {
      const std::vector<int64_t> before = std::exchange(values, {});
      for (int64_t value = 0, size = source.static_size(); value < size; ++value) {
        int64_t added = 0;
        for (const Digit& digit : sum->digits)
          if (digit.source == source || (source == lane && digit.level == Level::lanes))
            added += digit.at(value);
        for (const int64_t earlier : before)
          values.push_back(earlier + added);
      }
    }
    return values;
  }

  Coord tile_;
  std::vector<Coord> dims_;
  OperandLayout layout_;
};

/// Two roles of a Multiply, each with the side of its matrix that the instruction pairs up.
struct Meeting {
  size_t first;
  int first_side;
  size_t second;
  int second_side;
};

/// By the order of MatrixInstruction::roles(): d[m][n], a[m][k], b[k][n] and the two scales.
constexpr std::array<Meeting, 5> meetings{
    {{0, 0, 1, 0}, {0, 1, 2, 1}, {1, 1, 2, 0}, {0, 0, 3, 0}, {0, 1, 4, 1}}};

[[noreturn]] void fail_to_agree(const Mismatch& mismatch) {
  const auto& [first, second] = mismatch.entries;
  fail("%{} and %{} do not hold the same elements where they meet: along %{}, one has {} and the "
       "other {}",
       first.first.name(), second.first.name(), mismatch.axis.name(), first.second.text(),
       second.second.text());
}

} // namespace

void check_closed(Op op, const Mismatch& mismatch) {
  const Expr gap = op.resolve(mismatch.gap);
  if (gap.is(0))
    return;
  if (const std::optional<Digits> digits = Digits::of(gap, {}); digits && *digits != Digits{})
    fail_to_agree(mismatch);
}

void check_same_layout(Op op, Coord first, Coord second) {
  for_each_shared_axis(first, second, [&](Coord axis, Expr here, Expr there) {
    if (here != there)
      check_closed(op, {here - there, axis, {{{first, here}, {second, there}}}});
  });
}

std::vector<Mismatch> check_matrix_layouts(Op op, const MatrixInstruction& instruction) {
  Store& store = store_of(op.context());
  const auto roles = instruction.roles();
  const std::vector<Coord> lanes = Graph(&store).coordinates("Lane");
  std::vector<Mismatch> left;
  for (size_t number = 0; number < (instruction.scales ? 5 : 3) && !lanes.empty(); ++number) {
    const Meeting meeting = meetings.at(number);
    const Coord first = op.connection(roles[meeting.first].first);
    const Coord second = op.connection(roles[meeting.second].first);
    if (!second)
      continue;
    const MatrixOperand a(first, roles[meeting.first].second);
    const MatrixOperand b(second, roles[meeting.second].second);
    for_each_shared_axis(first, second, [&](Coord axis, Expr here, Expr there) {
      const Mismatch mismatch{
          a.outer(here) - b.outer(there), axis, {{{first, here}, {second, there}}}};
      if (!mismatch.gap.is(0))
        left.push_back(mismatch);
      std::vector<uint64_t> key{std::hash<std::string_view>()(instruction.name), number};
      a.describe(here, key);
      b.describe(there, key);
      if (store.agreeing_entries.contains(key))
        return;
      const auto ours = a.inner(here, lanes.front(), meeting.first_side);
      const auto theirs = b.inner(there, lanes.front(), meeting.second_side);
      const auto on_one_line = [](const auto& x, const auto& y) { return x.first == y.first; };
      if (ours && theirs &&
          (ours != theirs || std::ranges::adjacent_find(*ours, on_one_line) != ours->end()))
        fail_to_agree(mismatch);
      store.agreeing_entries.insert(std::move(key));
    });
  }
  return left;
}

} // namespace wavesmith::core
