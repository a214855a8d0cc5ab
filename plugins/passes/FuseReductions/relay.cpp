#include "relay.hpp"

#include "fold.hpp"

#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/draft/chain.hpp>
#include <wavesmith/draft/expected.hpp>
#include <wavesmith/draft/factors.hpp>
#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/draft/workspace.hpp>

namespace wavesmith::fusion {

namespace {

constexpr double least_side = 64;
constexpr double launch_bytes = 8e6; ///< that memory moves in the time of one more launch
constexpr double unaligned_loss = 6; ///< over that of other operands

/// NaN if a size is open.
double known_count(const Axes& axes) { return expected_count(axes, NAN); }

/// How an operand can go into an instruction.
struct Way {
  Coord operand;
  Coord side;
  Expr values;
  Expr scale; ///< of partial sums, or empty
  ws_type type;
  Op load = {}; ///< of the values, if they are not computed

  bool is_unaligned() const {
    return load && expected_value(has_aligned_rows(load.connection("tensor"), box_alignment)) == 0;
  }
  bool is_ready(Coord depth) const {
    return load && values.type() == type && suits_groups(load, side, depth) && !is_unaligned();
  }
  Axes axes(Coord depth) const {
    return joined(without(axes_in({values}), {side, depth}), {side, depth});
  }
};

class Relay {
public:
  Relay(const Values& values, const Ops& products)
      : graph_(values.kernel().context()), values_(values), products_(products),
        depth_(depth_axis(summed_axes(products.front()), {})) {}

  Tiles run(double terms_per_byte, double terms) const {
    std::optional<std::vector<Way>> best;
    for (const MatrixInstruction& instruction : group_instructions(graph_))
      if (const auto ways = ways_into(instruction);
          ways && (!best || bytes_moved(*ways) < bytes_moved(*best)))
        best = ways;
    if (!best || best->empty())
      return {};
    const double loss = std::ranges::any_of(*best, &Way::is_unaligned) ? unaligned_loss : 1;
    return bytes_moved(*best) * terms_per_byte <= terms * loss ? Tiles{relay(best->front())}
                                                               : Tiles();
  }

private:
  std::optional<Way> way_of(Op product, Coord side, ws_type type) const {
    const Coord operand = operand_along(product, side);
    const Factors factors(product, operand, depth_);
    Way way{operand, side, factors.without({}), {}, type};
    const auto scales =
        factors.scales(Target(graph_)["groups"]["row_bytes"].integer() * 8 / bit_size(type));
    if (!holds_exactly(type, way.values) && !scales.empty() &&
        std::ranges::all_of(scales, &Factors::Factor::is_free))
      way = {operand, side, factors.without(scales), factors.only(scales), type};
    if (const Coord tile = coordinate_of(way.values))
      if (const Op writer = Sources(product).writer_of(tile); writer && writer.is("LoadTiled"))
        way.load = writer;
    const bool would_stay = way.load && is_in_workspace(way.load.connection("tensor")) &&
                            axes_of(result_of(way.load)) == way.axes(depth_) &&
                            !suits_groups(way.load, side, depth_);
    // Conditions bound the loops, and a copy would hide them.
    const bool is_possible =
        holds_exactly(type, way.values) && conditions_of(product, operand).empty() && !would_stay &&
        way.axes(depth_).size() <= most_box_axes && known_count({side}) >= least_side;
    return is_possible ? std::optional(way) : std::nullopt;
  }

  /// Those that are not ready for it. Nothing if it cannot take them all.
  std::optional<std::vector<Way>> ways_into(const MatrixInstruction& instruction) const {
    // No operand is converted for an instruction whose sums are not the formula's.
    const bool converts = instruction.d.type() == result_of(products_.front()).type() &&
                          !group_form(graph_, instruction.name)["sum_bits"];
    std::vector<Way> ways;
    for (const Op product : products_)
      for (const size_t side : {0, 1}) {
        const ws_type type = (side == 0 ? instruction.a : instruction.b).type();
        const std::optional<Way> way = way_of(product, rows_and_columns(product).at(side), type);
        if (!way || (!converts && way->values.type() != type))
          return std::nullopt;
        if (!way->is_ready(depth_) && std::ranges::count(ways, way->operand, &Way::operand) == 0)
          ways.push_back(*way);
      }
    return ways;
  }

  double bytes_moved(const std::vector<Way>& ways) const {
    double bytes = 0;
    for (const Way& way : ways)
      bytes += launch_bytes + known_count(way.axes(depth_)) * bit_size(way.type) / 4;
    return bytes;
  }

  Coord relay(const Way& way) const {
    const Region body = values_.kernel().body();
    const Op writer = values_.writers_of(way.operand).back();
    const Coord plain = add_macro_tile(graph_, stem(way.operand), way.type, way.axes(depth_));
    const Op copy = add_assign(body, plain, convert(way.type, way.values));
    insert_after(writer, copy);
    Coord operand = plain;
    if (way.scale) {
      operand = add_macro_tile(graph_, "operand", way.scale.type(), axes_of(way.operand));
      insert_after(copy, add_assign(body, operand, convert(operand.type(), plain) * way.scale)
                             .set("regroups", true));
    }
    for (const Op product : products_)
      for (const char* role : {"a", "b"})
        if (product.connection(role) == way.operand)
          product.connect(role, operand);
    return plain;
  }

  Graph graph_;
  const Values& values_;
  Ops products_;
  Coord depth_;
};

} // namespace

Tiles operand_to_relay(const Values& values, const Ops& products, const Ops& stores) {
  const Graph graph(values.kernel().context());
  const int64_t terms_per_byte = graph.option("terms_per_byte").integer();
  const Axes summed = summed_axes(products.front());
  const auto is_folded = [&](const char* role) {
    return wants_folding(values.ops(), own_axes(products.front(), role));
  };
  if (terms_per_byte <= 0 || summed.size() != 1 || has_invariant(graph) || is_folded("a") ||
      is_folded("b"))
    return {};
  // An axis that no subscript of a store has only picks each row's other operand.
  const double terms = known_count(joined(axes_in(stores.front().get("index").exprs()), summed)) *
                       static_cast<double>(products.size());
  return Relay(values, products).run(static_cast<double>(terms_per_byte), terms);
}

} // namespace wavesmith::fusion
