#include "operands.hpp"

namespace wavesmith::lowering {

OperandTiles OperandMaker::tiles_for(Coord operand, const Feed& feed,
                                     const MatrixInstruction& instruction, ws_type type,
                                     ws_type sum) {
  const auto [known, is_new] = made_.try_emplace(operand);
  OperandTiles& tiles = known->second;
  if (!is_new)
    return tiles;
  // What is computed in the sum's own type has nothing to gain from being written out.
  const bool stays = bit_size(type) >= 32 && type != WS_TF32;
  const Expr values = convert(type, stays ? Expr(operand) : feed.values);
  if (!coordinate_of(feed.values) || feed.values.type() != type)
    shrink_loads(feed.values, 0);
  tiles.values =
      tile_for(values, axes_of(operand), fmt::format("{}_{}", stem(operand), type_name(type)));
  if (feed.own_scale && instruction.scales) {
    shrink_loads(feed.own_scale, instruction.scales->block);
    tiles.own_scale = coordinate_of(feed.own_scale);
  }
  if (feed.sum_scale) {
    shrink_loads(feed.sum_scale, 0);
    tiles.sum_scale = tile_for(convert(sum, feed.sum_scale), axes_in({feed.sum_scale}), "scale");
  }
  return tiles;
}

Coord OperandMaker::tile_for(Expr value, const Axes& axes, const std::string& name) const {
  if (const Coord tile = coordinate_of(value); tile && is_same_set(axes_of(tile), axes))
    return tile;
  const Coord tile = add_macro_tile(Graph(first_.context()), name, value.type(), axes);
  insert_before(first_, add_assign(first_.region(), tile, value));
  return tile;
}

void OperandMaker::shrink_loads(Expr value, int64_t longest) {
  for (const Coord tile : of_kind(references(value), "MacroTile"))
    if (const Op load = Sources(first_).writer_of(tile); load && load.is("LoadTiled"))
      blocks_.shrink(load, depth_, longest);
}

Expr with_partial(Coord sum, Coord partial, Expr scale) {
  const Expr part = convert(sum.type(), partial);
  if (!scale)
    return sum + part;
  return is_float(sum.type()) ? make_expr(WS_FMA, {scale, part, sum}) : sum + scale * part;
}

void purge_unread(const Region& step, std::vector<Coord> read) {
  const std::vector<Op> ops = step.ops();
  for (const Op op : std::views::reverse(ops)) {
    const Coord result = op.is("Assign") ? op.connection("result") : Coord();
    if (result && result.is("MacroTile") && !is_in(read, result))
      purge(op);
    else
      read = joined(read, registers_of(op, false));
  }
}

} // namespace wavesmith::lowering
