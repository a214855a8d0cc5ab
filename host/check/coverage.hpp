// How much of a kernel's code has run, over any number of calls.
#pragma once

#include <wavesmith/value.hpp>

#include <map>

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
  bool is_known() const { return instructions() != 0; }
  bool is_complete() const;
  size_t instructions() const { return count(Reachable); }
  size_t ran() const { return count(Ran); }
  double share() const { return static_cast<double>(ran()) / static_cast<double>(instructions()); }
  /// Each conditional branch has two.
  size_t ways() const { return 2 * count(Branch); }
  size_t ways_taken() const { return count(Taken) + count(NotTaken); }
  size_t loops() const { return loops_.size(); }
  size_t loops_ran() const;
  /// Empty if the code has no loop.
  std::optional<Turns> main_loop() const;
  /// The offsets of the instructions that never ran, as runs of neighbours.
  std::vector<Span> missed() const;

private:
  enum Mark : uint8_t { Ran = 1, Branch = 2, Taken = 4, NotTaken = 8, Reachable = 16 };

  void add_marks(std::string_view digits);
  bool has(int64_t offset, Mark mark) const;
  size_t count(Mark mark) const;
  size_t progress() const;

  std::vector<uint8_t> marks_;     ///< for each word of the code
  std::map<int64_t, Turns> loops_; ///< by where they begin
  std::optional<int64_t> main_loop_;
};

} // namespace wavesmith::host
