// How much of a kernel's code has run, over any number of calls.
#pragma once

#include <wavesmith/value.hpp>

#include <map>
#include <set>

namespace wavesmith::host {

class Coverage {
public:
  /// How far a loop has come.
  enum class Turns { None, One, Several };
  struct Span {
    int64_t first;
    int64_t last;
  };

  /// Takes in what a runner reported as `coverage`, and says whether any of it is new.
  bool add(Value reported);

  /// False for a runner that reports none.
  bool is_known() const { return !instructions_.empty(); }
  bool is_complete() const;
  size_t instructions() const { return instructions_.size(); }
  size_t ran() const { return ran_.size(); }
  double share() const { return static_cast<double>(ran()) / static_cast<double>(instructions()); }
  /// Each conditional branch has two.
  size_t ways() const { return 2 * branches_.size(); }
  size_t ways_taken() const { return taken_.size() + not_taken_.size(); }
  size_t loops() const { return loops_.size(); }
  size_t loops_ran() const;
  /// Empty if the code has no loop.
  std::optional<Turns> main_loop() const;
  /// The offsets of the instructions that never ran, as runs of neighbours.
  std::vector<Span> missed() const;

private:
  size_t progress() const;

  std::set<int64_t> instructions_;
  std::set<int64_t> ran_;
  std::set<int64_t> branches_;
  std::set<int64_t> taken_;
  std::set<int64_t> not_taken_;
  std::map<int64_t, Turns> loops_; ///< by where they begin
  std::optional<int64_t> main_loop_;
};

} // namespace wavesmith::host
