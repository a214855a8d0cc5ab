// Assigns to WaveTiles.
#pragma once

#include "values.hpp"

namespace amdgpu {

/// Emits one Assign. Narrow elements that share a register are computed together, so that they can
/// be converted in pairs, and moved or selected all at once.
class TileAssign {
public:
  TileAssign(Builder& builder, Tiles& tiles, Values& values, Op op, bool may_pack)
      : builder_(builder), tiles_(tiles), values_(values), op_(op), packer_(builder),
        formats_(builder), packs_(may_pack && builder.strategy().vectors == Thrift::none) {}

  void emit(Coord tile, Expr value);

private:
  bool is_full(int next_bits) const;
  std::optional<Operand> widened_nibbles();
  void finish_run();
  Crumbs crumbs_of_run(int bits);
  Piece piece(Expr value);
  std::array<Piece, 2> converted_pair(const Item& first, const Item& second, Piece& pairs);

  Builder& builder_;
  Tiles& tiles_;
  Values& values_;
  Op op_;
  Packer packer_;
  Formats formats_;
  bool packs_;            ///< f32 arithmetic, two elements at a time
  std::vector<Item> run_; ///< consecutive elements of one register, or of a packed pair
  TilePart part_{};       ///< where they go
};

} // namespace amdgpu
