// One wave's registers, and the latest value of every node.
#pragma once

#include "formulas.hpp"
#include "strip.hpp"
#include "tensors.hpp"

namespace wavesmith::interpreter {

/// What the frames of a workgroup have in common.
struct SharedState {
  std::vector<Tile> tiles;
  uint64_t clock = 0;
  std::span<const Tensor> tensors; ///< for lookups
  Mask lanes = all_lanes;          ///< that a wave has
};

/// A node is computed again only if something that it reads has changed since. So whatever is
/// invariant is kept, across elements, iterations and workgroups alike.
class Frame {
public:
  Frame(const Formulas& formulas, SharedState& shared);

  /// Valid until an input or a tile changes.
  Values evaluate(const Formula& formula);
  /// An input that varies along the strip counts up from `value`.
  void set(NodeId input, ws_scalar value);

  const TileShape& shape(int32_t number) const { return formulas_.tiles()[number]; }
  Tile& tile(int32_t number) { return (shape(number).shared ? shared_.tiles : tiles_)[number]; }
  Tile& tile_to_write(int32_t number);
  /// Makes all tiles undefined.
  void forget();

private:
  struct Cell {
    uint64_t computed = 0;
    Taint taint;
  };

  Values values_of(NodeId id) const;
  Taint read_tile(const Node& node, ws_scalar* result);
  Taint look_up(const Node& node, ws_scalar* result) const;
  Taint across_wave(const Node& node, ws_scalar* result) const;
  Taint apply(const Node& node, ws_scalar* result) const;

  const Formulas& formulas_;
  SharedState& shared_;
  std::vector<Tile> tiles_;
  std::vector<Cell> cells_;
  std::vector<ws_scalar> data_;
};

} // namespace wavesmith::interpreter
