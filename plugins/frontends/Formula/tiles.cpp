#include "tiles.hpp"

namespace wavesmith::frontend {

Tiles::Tiles(Graph graph)
    : graph_(graph), kernel_(graph.root().body().add(
                         "Kernel", {{"waves", 1}, {"grid", std::vector{1}}, {"unplanned", true}})) {
}

Expr Tiles::load(Coord tensor, const std::vector<Expr>& index) {
  Coord& tile = loaded_[{tensor, index}];
  if (!tile) {
    tile = add_macro_tile(graph_, tensor.name(), tensor.type(), axes_in(index));
    ops_.push_back(add_access(kernel_.body(), "LoadTiled", tile, tensor, index));
  }
  return tile;
}

Expr Tiles::reduce(Reduction reduction) {
  if (reduction.over.empty())
    return reduction.term();
  const size_t rank = reduction.kept_axes().size() + reduction.over.size();
  for (Expr& factor : reduction.factors)
    factor = with_broadcasts_kept(factor, rank);
  Coord& tile = reduced_[reduction];
  if (!tile) {
    tile = add_macro_tile(graph_, reduction.by, reduction.type(), reduction.kept_axes());
    ops_ = joined(ops_, reduction.add_to(kernel_.body(), tile));
  }
  return tile;
}

Expr Tiles::reduce_blocks(Reduction reduction, Coord axis, int64_t block) {
  const Axes axes = joined(without(reduction.kept_axes(), {axis}), {axis});
  for (Expr& factor : reduction.factors)
    factor = with_broadcasts_kept(factor, axes.size());
  const Coord tile = add_macro_tile(graph_, reduction.by, reduction.type(), axes);
  const Op reduce = kernel_.body().add(
      "ReduceBlocks", {{"by", reduction.by}, {"factors", reduction.factors}, {"block", block}});
  if (!reduction.where.is(1))
    reduce.set("where", reduction.where);
  reduce.connect("result", tile)
      .connect("tile", add_macro_tile(graph_, "terms", tile.type(), axes));
  ops_.insert(ops_.end(), {add_assign(kernel_.body(), tile, reduction.identity()), reduce});
  return tile;
}

Expr Tiles::keep(const std::string& name, Expr value) {
  // What a cast has rounded is kept in the narrow type, where a matrix instruction can find it.
  if (value.opcode() == WS_CONVERT && (bit_size(value.operand(0).type()) < bit_size(value.type()) ||
                                       value.operand(0).type() == WS_TF32))
    return convert(value.type(), keep(name, value.operand(0)));
  if (value.operands().empty() || value.time() <= WS_LAUNCH || value.type() == WS_I64 ||
      value.type() == WS_BOOL)
    return value;
  Coord& tile = kept_[value];
  if (!tile)
    tile = assign(name, axes_in({value}), value);
  return tile;
}

Coord Tiles::assign(const std::string& name, const Axes& axes, Expr value) {
  const Expr own = with_broadcasts_kept(value, axes.size());
  const Coord tile = add_macro_tile(graph_, name, value.type(), axes);
  ops_.push_back(add_assign(kernel_.body(), tile, own));
  return tile;
}

Expr Tiles::with_broadcasts_kept(Expr value, size_t rank) {
  if (value.operands().empty() || of_kind(references(value), "MacroTile").empty())
    return value;
  if (is_float(value.type()) && axes_in({value}).size() < rank)
    return keep("part", value);
  std::vector<Expr> operands = value.operands();
  for (Expr& operand : operands)
    operand = with_broadcasts_kept(operand, rank);
  return rebuild(value, operands);
}

Expr Tiles::keep_if_long(Expr value) {
  constexpr int64_t longest = 200;
  if (length_of(value) <= longest || value.type() == WS_I64 || value.type() == WS_BOOL)
    return value;
  return assign("part", axes_in({value}), value);
}

/// A part that is used twice counts twice, as it does in the graph's text.
int64_t Tiles::length_of(Expr value) {
  if (!lengths_.contains(value)) {
    int64_t length = 1;
    for (const Expr operand : value.operands())
      length += length_of(operand);
    lengths_.emplace(value, length);
  }
  return lengths_.at(value);
}

void Tiles::store(Coord tensor, const std::vector<Expr>& index, const Axes& axes, Expr value,
                  Expr valid) {
  value = convert(tensor.type(), value);
  // A tile takes the order of the one tensor that it goes to or comes from.
  const auto is_its_value = [&](const auto& kept) { return Expr(kept.second) == value; };
  const auto is_stored = [&](Op store) { return Expr(store.connection("tile")) == value; };
  const bool is_at_hand = valid.is(1) && std::ranges::any_of(kept_, is_its_value) &&
                          std::ranges::none_of(stores_, is_stored) &&
                          is_same_set(axes_in({value}), axes);
  const Coord tile =
      is_at_hand ? coordinate_of(value).set("axes", axes) : assign(tensor.name(), axes, value);
  stores_.push_back(add_access(kernel_.body(), "StoreTiled", tile, tensor, index));
  if (!valid.is(1))
    stores_.back().set("valid", valid);
}

void Tiles::finish() { chain(joined(ops_, stores_)); }

} // namespace wavesmith::frontend
