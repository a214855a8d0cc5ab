// An operand of a contraction as a product, some of whose factors are constant over blocks of the
// summed axis.
#pragma once

#include <wavesmith/draft/contraction.hpp>
#include <wavesmith/draft/exactness.hpp>

namespace wavesmith {

/// What an operand is computed from, as `user` sees it.
class Sources {
public:
  explicit Sources(Op user) : user_(user) {}

  /// The one operation that fills a tile, if there is just one.
  Op writer_of(Coord tile) const {
    std::vector<Op> writers = user_.region().ops();
    std::erase_if(writers, [&](Op op) { return op == user_ || !writes(op, tile); });
    return writers.size() == 1 ? writers[0] : Op();
  }

  Op assign_of(Coord tile) const {
    const Op op = tile.is("MacroTile") ? writer_of(tile) : Op();
    return op && op.is("Assign") && !op.get("at") ? op : Op();
  }

  /// With the tiles that short Assigns fill replaced by their values.
  Expr written_out(Expr value, int depth = 4) const {
    constexpr int most_terms = 24;
    Substitution values;
    for (const Coord tile : of_kind(references(value), "MacroTile"))
      if (const Op assign = depth > 0 ? assign_of(tile) : Op())
        if (const Expr own = written_out(assign.get("value").expr(), depth - 1);
            terms_in(own) <= most_terms)
          values.emplace_back(tile, own);
    return substitute(value, values);
  }

  /// As block_length(), for a value that may read tiles.
  int64_t block_of(Expr value, Coord axis) const {
    int64_t length = block_length(value, axis);
    for (const Coord tile : of_kind(references(value), "MacroTile")) {
      if (!is_in(axes_of(tile), axis))
        continue;
      const Op load = writer_of(tile);
      length = std::gcd(length, load && load.is("LoadTiled") ? block_length(load, axis) : 1);
    }
    return length;
  }

  /// Whether a value is a loaded tile that is 0 wherever `inside` fails.
  bool is_masked_by(Expr value, Expr inside) const {
    const Coord tile = coordinate_of(value);
    const Op load = tile && tile.type() != WS_E8M0 ? writer_of(tile) : Op();
    const std::vector<Expr> index = load ? load.get("index").exprs() : std::vector<Expr>();
    for (size_t i = 0; i < index.size(); ++i)
      if (less(index[i], load.connection("tensor").get("sizes").exprs()[i]) == inside)
        return true;
    return false;
  }

private:
  /// A long mask must not hide which numbers a value can have.
  static int terms_in(Expr value) {
    int count = 1;
    for (const Expr operand : value.operands())
      count += operand.type() == WS_BOOL ? 0 : terms_in(operand);
    return count;
  }

  Op user_;
};

class Factors {
public:
  struct Factor {
    Expr value;
    int64_t block; ///< as block_length() gives it
    bool is_free;  ///< no bracket ties it to the others
  };

  Factors(Op user, Expr operand, Coord depth)
      : sources_(user), depth_(depth), whole_(sources_.written_out(operand)),
        inside_(Graph(user.context()).boolean(true)) {
    take(operand, true, true);
  }

  Expr whole() const { return whole_; }

  /// Those that are constant over blocks of a multiple of `unit`, and that share no tile with the
  /// others. One factor always stays.
  std::vector<Factor> scales(int64_t unit) const {
    std::vector<Factor> found;
    std::vector<Coord> others;
    for (const Factor& factor : all_)
      if (factor.block % unit == 0 && factor.block != 1)
        found.push_back(factor);
      else
        others = joined(others, of_kind(references(factor.value), "MacroTile"));
    const auto is_shared = [&](const Factor& one) {
      return overlap(references(one.value), others);
    };
    return found.size() == all_.size() || std::ranges::any_of(found, is_shared)
               ? std::vector<Factor>()
               : found;
  }

  /// The product of all but some.
  Expr without(const std::vector<Factor>& taken) const {
    if (taken.empty())
      return unwidened(whole_);
    std::vector<Factor> rest = all_;
    for (const Factor& one : taken)
      rest.erase(std::ranges::find(rest, one.value, &Factor::value));
    const Expr value = unwidened(product_of(rest));
    if (sources_.is_masked_by(value, inside_))
      return value;
    const Expr with_zero = value.type() == WS_E8M0 ? convert(WS_F32, value) : value;
    return select(inside_, with_zero, with_zero.like(0));
  }

  /// The product of some. Past the axis's end it is finite.
  Expr only(const std::vector<Factor>& taken) const {
    const Expr value = product_of(taken);
    return coordinate_of(unwidened(value)) && is_loaded_along(value)
               ? value
               : select(inside_, value, value.like(0));
  }

private:
  static Expr product_of(const std::vector<Factor>& factors) {
    Expr product = factors.front().value;
    for (const Factor& factor : std::span(factors).subspan(1))
      product = product * factor.value;
    return product;
  }

  /// Then it is 0 in a block that lies wholly past the end.
  bool is_loaded_along(Expr value) const {
    const Op load = sources_.writer_of(coordinate_of(unwidened(value)));
    if (!load || !load.is("LoadTiled") || load.get("index").items().empty() ||
        inside_.opcode() != WS_LT)
      return false;
    const Expr last = load.get("index").exprs().back();
    return last.opcode() == WS_DIV && last.operand(0) == inside_.operand(0) &&
           ceil_div(inside_.operand(1), last.operand(1)) ==
               load.connection("tensor").get("sizes").exprs().back();
  }

  /// Only such a mask leaves a term in every block whose first term it leaves.
  bool ends_axis(Expr condition) const {
    if (condition.opcode() != WS_LT || condition.operand(0).type() != WS_I64 ||
        condition.operand(1).time() > WS_LAUNCH || !inside_.is(1))
      return false;
    return !mentions(follow_edges(condition.operand(0)) - depth_, depth_);
  }

  /// `regroups` says that the products in `value` are no brackets of the formula.
  void take(Expr value, bool regroups, bool is_whole) {
    const Coord tile = coordinate_of(value);
    if (const Op assign = is_whole && tile ? sources_.assign_of(tile) : Op()) {
      take(assign.get("value").expr(), assign.get("regroups").boolean_or(false), true);
    } else if (value.opcode() == WS_MUL && (regroups || is_whole)) {
      for (const Expr factor : value.operands())
        regroups ? take(factor, true, false) : add(factor, false);
    } else if (is_whole && value.opcode() == WS_SELECT && value.operand(2) == value.like(0) &&
               ends_axis(value.operand(0))) {
      inside_ = value.operand(0);
      take(value.operand(1), regroups, true);
    } else {
      add(value, true);
    }
  }

  void add(Expr factor, bool is_free) {
    const Expr value = sources_.written_out(factor);
    all_.push_back({value, sources_.block_of(value, depth_), is_free});
  }

  Sources sources_;
  Coord depth_;
  Expr whole_;
  Expr inside_;
  std::vector<Factor> all_;
};

} // namespace wavesmith
