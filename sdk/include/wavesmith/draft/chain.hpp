// A kernel in which the results of inner products are reduced at once, by outer products or outside
// the matrix unit. Its one loop sweeps along an axis, and the results of each step never leave
// their registers:
//
//     inner   middle[rows, swept]  = sum over depth of a[rows, depth] * b[swept, depth]
//     outer   result[rows, columns] = sum over swept of f(middle) * c[swept, columns]
#pragma once

#include <wavesmith/draft/route.hpp>

namespace wavesmith {

struct Chain {
  /// FuseReductions names the `part` that each axis plays.
  static std::optional<Chain> of(Op kernel) {
    Chain chain;
    for (const Coord axis : space_of(kernel))
      if (const Value part = axis.get("part"))
        (part.string() == "rows"    ? chain.rows
         : part.string() == "swept" ? chain.swept
                                    : chain.columns) = axis;
    if (!chain.rows || !chain.swept)
      return std::nullopt;
    for (const Op product : kernel.descendants("TensorContraction"))
      (is_in(axes_of(result_of(product)), chain.swept) ? chain.inner : chain.outer)
          .push_back(product);
    return chain;
  }

  /// The operand that runs along the rows, and the other.
  std::array<Coord, 2> operands(Op product) const {
    const Coord a = product.connection("a");
    const Coord b = product.connection("b");
    return is_in(axes_of(a), rows) ? std::array{a, b} : std::array{b, a};
  }

  Coord rows;
  Coord swept;
  Coord columns; ///< empty without outer products
  std::vector<Op> inner;
  std::vector<Op> outer;
};

/// A chain has no registers to spare for scales or partial sums.
inline bool suits_chain(const Route& route) {
  return route.instruction.m == route.instruction.n && !is_on_vector_unit(route.instruction) &&
         !route.has_partial_sums() && !route.feeds[0].own_scale && !route.feeds[1].own_scale;
}

/// The least finite number, which stands in for a maximum of -inf.
inline Expr lowest_like(Expr value) {
  return Graph(value.context()).literal(value.type(), {.real = -largest_finite(value.type())});
}

/// The maximum in a weight, which is an Assign of `exp(x - max_nan(maximum, lowest))` with a
/// `headroom`. Sums take it as a factor, and so may follow that maximum as it rises.
inline Coord maximum_in(Op weight) {
  if (!weight.is("Assign") || !weight.get("headroom"))
    return {};
  const Expr value = weight.get("value").expr();
  if ((value.opcode() != WS_EXP && value.opcode() != WS_EXP2) ||
      value.operand(0).opcode() != WS_SUB)
    return {};
  const Expr base = value.operand(0).operand(1);
  return base.opcode() == WS_MAX_NAN ? coordinate_of(base.operand(0)) : Coord();
}

/// The Assign among `ops` that gives an operand zeros for the terms that a condition leaves out.
inline Op masking_of(const std::vector<Op>& ops, Coord operand) {
  for (const Op op : ops)
    if (op.is("Assign") && op.get("masks").boolean_or(false) && result_of(op) == operand &&
        op.get("value").expr().opcode() == WS_SELECT)
      return op;
  return {};
}

/// What a reduction's terms must meet. Of a product, that is what its `operand` says.
inline std::vector<Expr> conditions_of(Op reduction, Coord operand = {}) {
  if (reduction.is("Reduce"))
    return conjuncts_of(Reduction(reduction).where);
  const Op masking = masking_of(reduction.region().ops(), operand);
  return masking ? conjuncts_of(masking.get("value").expr().operand(0)) : std::vector<Expr>();
}

/// Leaves out a reduction's terms wherever a further condition fails.
inline void restrict_terms(Op reduction, Coord operand, Expr condition) {
  if (reduction.is("Reduce")) {
    reduction.set("where", Reduction(reduction).where & condition);
  } else if (const Op masking = masking_of(reduction.region().ops(), operand)) {
    const Expr value = masking.get("value").expr();
    masking.set("value", select(value.operand(0) & condition, value.operand(1), value.operand(2)));
  } else {
    const Coord masked =
        add_macro_tile(Graph(operand.context()), "masked", operand.type(), axes_of(operand));
    const Expr value = select(condition, operand, Expr(operand).like(0));
    insert_before(reduction, add_assign(reduction.region(), masked, value).set("masks", true));
    rename_in(reduction, {{operand, masked}});
  }
}

/// What the `valid` of all stores among `ops` asks for.
inline std::vector<Expr> conditions_of_stores(const std::vector<Op>& ops) {
  std::optional<std::vector<Expr>> common;
  for (const Op store : of_kind(with_descendants(ops), "StoreTiled")) {
    const std::vector<Expr> own =
        store.get("valid") ? conjuncts_of(store.get("valid").expr()) : std::vector<Expr>();
    common = common ? among(*common, own) : own;
  }
  return common.value_or(std::vector<Expr>());
}

} // namespace wavesmith
