// Which coordinates have a value at an operation, and so may appear in its expressions.
#pragma once

#include "core/graph/store.hpp"

#include <set>

namespace wavesmith::core {

class OperationScope {
protected:
  explicit OperationScope(Op op)
      : op_(op), store_(store_of(op.context())), data_(store_.control[op.raw()]) {}

  void check_bindings();
  /// The operation runs over the tile's dimensions, so they have values from here on.
  void cover(Coord tile);
  void check_scope(Expr resolved, bool may_read_tiles);
  /// Each entry of the attribute, if there is one, must be known by `latest`.
  void check_index(const char* key, ws_time latest);
  bool is_counted(Coord dimension) const;
  bool is_open(Coord dimension) const;

  Op op_;
  Store& store_;
  const OpData& data_;
  std::vector<Coord> covered_;

private:
  void check_lookups(Expr expr);
  bool counts_waves_here(Coord wave) const;

  std::set<Expr> with_lookups_checked_;
  Coord macro_tile_; ///< that the operation covers, if any
};

} // namespace wavesmith::core
