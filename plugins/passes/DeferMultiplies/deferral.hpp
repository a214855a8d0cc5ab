// The end of a loop's body that can wait for the next iteration.
#pragma once

#include <wavesmith/find.hpp>

#include <set>

namespace wavesmith::deferring {

/// The last multiplies of a body, and the vector work on their results.
class Deferral {
public:
  Deferral(Op loop, int64_t multiplies);

  /// Whether nothing that stays behind conflicts with them, and the loop itself fills their inputs.
  bool is_possible() const;
  /// Whether they share no input with the multiplies that stay.
  bool has_own_inputs() const;
  /// Of the inputs, which stay live beside the next ones.
  int64_t registers() const;
  int64_t multiplies() const { return std::ssize(of_kind(ops_, "Multiply")); }

  void apply() const;

private:
  using Element = std::pair<Coord, int64_t>;

  static std::vector<Element> elements(Op op, bool written);
  void clear_inputs() const;

  Op loop_;
  std::vector<Op> ops_;
  std::set<Element> inputs_;
};

} // namespace wavesmith::deferring
