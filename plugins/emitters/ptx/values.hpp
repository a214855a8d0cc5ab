// Expressions as instructions. ptxas folds, shares and hoists them, so this does little of that.
#pragma once

#include "tiles.hpp"

#include <wavesmith/draft/emitting.hpp>
#include <wavesmith/draft/range.hpp>

namespace ptx {

/// The one parameter of each kernel: all its arguments, as bytes.
inline constexpr std::string_view arguments_symbol = "$arguments";

class Values {
public:
  Values(Code& code, Tiles& tiles, wavesmith::Op kernel);

  /// Tiles in an expression stand for their elements at this place.
  void move_to(wavesmith::Op op, wavesmith::Bindings element = {});
  /// Must come at each label, and after each write to a variable.
  void forget() { known_.clear(); }

  /// In the register that its type takes.
  Operand of(wavesmith::Expr expr);
  /// The low 32 bits of an integer, and all 64.
  Operand word(wavesmith::Expr expr) { return integer(expr, Width::word); }
  Operand wide(wavesmith::Expr expr) { return integer(expr, Width::wide); }
  /// As wide as the register of a variable or a counter.
  Operand fitted(wavesmith::Expr expr, wavesmith::Coord variable);

  Operand home(wavesmith::Coord variable);
  /// A word for an index whose range allows that.
  static Width width_for(wavesmith::Coord variable);

private:
  template <class Compute>
  Operand remembered(wavesmith::Expr expr, Width width, const Compute& compute);
  Operand leaf(wavesmith::Coord coordinate);
  Operand argument(wavesmith::Coord coordinate);
  Operand look_up(wavesmith::Expr lookup);
  Operand not_integer(wavesmith::Expr expr);
  Operand logic(wavesmith::Expr expr);
  Operand to_float(wavesmith::Expr expr);

  // These are in integers.cpp.
  Operand integer(wavesmith::Expr expr, Width width);
  Operand compute_integer(wavesmith::Expr expr, Width width);
  Operand resized(const Operand& value, Width from, Width to, bool is_signed);
  Operand to_integer(wavesmith::Expr expr, Width width);
  Operand wrapping(wavesmith::Expr expr, Width width);
  Operand exact(wavesmith::Expr expr, Width width);
  Operand compare(wavesmith::Expr expr);

  Code& code_;
  Tiles& tiles_;
  std::vector<wavesmith::PassedArgument> arguments_;
  Operand wave_; ///< its number, if that is worked out only once
  wavesmith::Op op_;
  wavesmith::Bindings element_;
  std::map<wavesmith::Coord, Operand> homes_;
  std::map<std::pair<wavesmith::Expr, Width>, Operand> known_;
  std::map<std::pair<wavesmith::Expr, Width>, Operand> known_of_element_;
};

template <class Compute>
Operand Values::remembered(wavesmith::Expr expr, Width width, const Compute& compute) {
  const auto is_tile = [](wavesmith::Coord leaf) { return leaf.is("WaveTile"); };
  auto& known = std::ranges::any_of(references(expr), is_tile) ? known_of_element_ : known_;
  if (const auto found = known.find({expr, width}); found != known.end())
    return found->second;
  Operand value = compute();
  known.emplace(std::pair(expr, width), value);
  return value;
}

} // namespace ptx
