// What selection needs to know of a whole kernel before it starts.
#pragma once

#include <wavesmith/draft/amdgpu/program.hpp>

#include <wavesmith/graph.hpp>

#include <map>
#include <set>
#include <unordered_map>

namespace amdgpu {

using wavesmith::Coord;
using wavesmith::Expr;
using wavesmith::Op;

class Survey {
public:
  explicit Survey(Op kernel);

  Op kernel() const { return kernel_; }
  /// Op::resolve, remembered. Empty if the operation lacks the attribute.
  Expr resolved(Op op, std::string_view key) const;

  /// Whether its value may be wanted again by another operation or element.
  bool is_shared(Expr expr);
  bool reads_tile(Expr expr) { return describe(expr).reads_tile; }
  /// Whether packed f32 arithmetic pays in this Assign.
  bool may_pack(Op assign) const;
  bool is_beside_multiplies(Op op) const;
  /// Whether the expression with this id reads one of the variables.
  bool reads_any(uint64_t expr, const std::set<Coord>& variables);
  const std::set<Coord>& assigned_in(Op loop) { return assigned_[loop]; }

  bool is_accumulator(Coord storage) const { return accumulators_.contains(storage); }
  /// The most bits of a tile that one load, store or matrix instruction takes, or 0 if none does.
  int widest_use(Coord storage) const;
  /// Whether only loads, stores and the factors of products use it, in whole registers.
  bool is_only_moved(Coord storage) const { return !computed_.contains(storage); }
  int64_t largest_accumulator_bytes() const;

  const std::vector<Coord>& lds_buffers() const { return buffers_; }
  /// What an access or an Await touches. A slot that is not a constant may be any.
  Slots slots_of(Op op) const;

private:
  struct Node {
    int uses = 0;
    bool reads_tile = false;
    std::vector<Coord> variables;
  };

  void visit(Op op);
  void note_use(Coord tile, int64_t bits);
  Node& describe(Expr expr);
  void count_use(Expr expr, int uses);

  Op kernel_;
  std::unordered_map<uint64_t, std::vector<std::pair<std::string_view, Expr>>> resolved_;
  std::unordered_map<uint64_t, Node> nodes_;
  std::map<Op, std::set<Coord>> assigned_;
  std::set<Coord> accumulators_;
  std::set<Coord> shuffled_;
  std::set<Op> matrix_loops_;
  std::set<Coord> computed_;
  std::map<Coord, int> widest_uses_;
  std::vector<Coord> buffers_;
  std::map<Coord, Slots> slots_;
  int slot_count_ = 0;
};

} // namespace amdgpu
