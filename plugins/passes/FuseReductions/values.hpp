// The frontend's kernel, in which each tile holds one value, as the source of planned kernels.
#pragma once

#include <wavesmith/draft/contraction.hpp>

namespace wavesmith::fusion {

using Tiles = std::vector<Coord>;

inline Axes axes_of_access(Op access) { return axes_of(access.connection("tile")); }

inline Ops stores_over(Ops stores, const Axes& axes) {
  std::erase_if(stores, [&](Op store) { return !is_same_set(axes_of_access(store), axes); });
  return stores;
}

/// Whether one of `ops` loads a tensor that may be the very memory that `store` writes.
bool may_overwrite(Op store, const Ops& ops);

/// The axes that a reduction keeps, and those that it runs over.
struct Shape {
  explicit Shape(Op reduction);
  bool operator==(const Shape& other) const {
    return is_same_set(kept, other.kept) && is_same_set(over, other.over);
  }

  Axes kept;
  Axes over;
};

/// The first of some reductions, and those that can share a loop with it.
Ops alike(Ops reductions, Op first);
Tiles results_of(const Ops& reductions);

class Values {
public:
  explicit Values(Op kernel) : kernel_(kernel) {}

  Op kernel() const { return kernel_; }
  Ops ops() const { return kernel_.body().ops(); }
  Ops writers_of(Coord tile) const;

  /// The goals, and what they are computed from element by element.
  Ops elementwise_slice(const Ops& goals) const;
  /// The reductions whose results those operations read.
  Ops nearest_reductions(const Ops& goals) const;
  /// The same for what a tile holds. That may be the reduction which fills it.
  Ops nearest_reductions(Coord tile) const;

private:
  Op kernel_;
};

} // namespace wavesmith::fusion
