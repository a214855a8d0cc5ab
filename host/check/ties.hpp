// A bound that is off by one shows only at a size where the two sides of its comparison are equal.
// A runner may report how near each comparison came to such a tie, and this says what to try next.
#pragma once

#include <wavesmith/value.hpp>

#include <map>
#include <optional>
#include <set>

namespace wavesmith::host {

class Ties {
public:
  /// An earlier call again, with `shift` added to one size.
  struct Move {
    size_t call;
    size_t index;
    int64_t shift;
    auto operator<=>(const Move&) const = default;
  };

  /// `indices` are the sizes that may change.
  explicit Ties(std::vector<size_t> indices) : indices_(std::move(indices)) {}

  /// Takes in the `coverage` of a call that moves may start from. Cheap calls are preferred.
  void add_start(Value coverage, size_t call, double cost);
  /// Never the same twice. Empty once every comparison has tied or has had all its moves.
  std::optional<Move> next();
  /// Takes in the `coverage` of the call that the last move led to.
  void add_result(Value coverage);

private:
  struct Lead {
    size_t call;
    double cost;
    int64_t gap;
    size_t tries = 0;
  };

  std::optional<Move> move_for(int64_t offset, const Lead& lead) const;

  std::vector<size_t> indices_;
  std::map<int64_t, Lead> leads_; ///< by the comparison's offset, like the next two
  std::set<int64_t> tied_;
  std::map<int64_t, size_t> tied_by_; ///< the index whose move did it
  std::set<Move> made_;
  size_t last_index_ = 0;
};

} // namespace wavesmith::host
