// Specialises a kernel for each run-time scalar being zero. By the zero rule its products vanish,
// and with them whatever was computed only for them.
//
// Cloning everything after each scalar would double the code each time. So only a region's last
// scalar clones what depends on it; the others leave their product in a tile, and their zero arm
// just clears that tile. Where branches would be in the way, the loads are masked instead.
#include "folding.hpp"
#include "unread.hpp"

#include <wavesmith/clone.hpp>
#include <wavesmith/draft/chain.hpp>
#include <wavesmith/plugin.hpp>

#include <fmt/format.h>

using namespace wavesmith;
using namespace wavesmith::folding;

namespace {

bool conflict(Op a, Op b) {
  for (const Effect& x : a.effects())
    for (const Effect& y : b.effects())
      // Two tensors may be the same memory.
      if (x.conflicts(y) ||
          ((x.writes || y.writes) && x.storage.is("Tensor") && y.storage.is("Tensor")))
        return true;
  return false;
}

bool multiplies(Op op) { return op.is("TensorContraction") || op.is("Multiply"); }

class Specialiser {
public:
  Specialiser(Op kernel, Expr scalar)
      : graph_(kernel.context()), scalar_(scalar), region_(kernel.body()) {
    const std::set<Op> unused = dead_operations(kernel, {});
    for (const Op op : dead_operations(kernel, scalar))
      if (!unused.contains(op))
        dead_.insert(op);
    std::vector<Op> involved(dead_.begin(), dead_.end());
    for (const Op assign : kernel.descendants("Assign"))
      if (!products_in(assign, scalar).empty() && !dead_.contains(assign))
        users_.push_back(assign);
    involved.insert(involved.end(), users_.begin(), users_.end());
    if (!users_.empty())
      narrow_region(involved);
  }

  void run(bool is_last) {
    if (users_.empty())
      return;
    remark_on_savings();
    set_order(region_, region_.ops());
    const bool are_producers_adjacent = sink_producers();
    record_unread_tensors(dead_, scalar_);
    if (!is_last && are_producers_adjacent && can_split())
      split();
    else if (would_clone_contraction())
      guard_producers(region_);
    else
      clone_dependents();
  }

  bool saves_product() const { return std::ranges::any_of(dead_, multiplies); }

  void mask_loads() const {
    record_unread_tensors(dead_, scalar_);
    for (const Op load : region_.owner().descendants("LoadTiled"))
      if (dead_.contains(load))
        mask_load(load, scalar_);
  }

private:
  void remark_on_savings() const {
    std::set<std::string> skipped;
    for (const Op op : dead_)
      if (op.is("LoadTiled"))
        skipped.insert("loading " + op.connection("tensor").name());
      else if (multiplies(op))
        skipped.insert("the sum");
    if (skipped.empty())
      skipped.insert("only arithmetic");
    graph_.remark("if {} == 0, the kernel skips {}", scalar_.text(), fmt::join(skipped, ", "));
  }

  /// The innermost region that holds all of these, so that no more is cloned than has to be.
  void narrow_region(const std::vector<Op>& ops) {
    for (;;) {
      const Op top = top_in(region_.owner(), ops[0]);
      if (!std::ranges::all_of(ops, [&](Op op) { return order(top, op) == WS_CONTAINS; }))
        return;
      const Region inner = top_in(top, ops[0]).region();
      if (!std::ranges::all_of(ops, [&](Op op) { return top_in(top, op).region() == inner; }))
        return;
      region_ = inner;
    }
  }

  bool holds_dead(Op top) const {
    return std::ranges::any_of(with_descendants(top), [&](Op op) { return dead_.contains(op); });
  }
  bool is_all_dead(Op top) const {
    return std::ranges::all_of(with_descendants(top),
                               [&](Op op) { return dead_.contains(op) || op.is("ForLoop"); });
  }
  Op first_user() const { return top_in(region_.owner(), users_.front()); }
  Op last_user() const { return top_in(region_.owner(), users_.back()); }

  /// Moves the producers down to the first user, past whatever is unrelated. Returns whether all
  /// of them got there, and are nothing but producers.
  bool sink_producers() {
    const std::vector<Op> ops = region_.ops();
    Op anchor = first_user();
    std::vector<Op> passed;
    bool all_sank = true;
    for (auto op = std::make_reverse_iterator(std::ranges::find(ops, anchor)); op != ops.rend();
         ++op) {
      if (holds_dead(*op) &&
          std::ranges::none_of(passed, [&](Op other) { return conflict(*op, other); })) {
        insert_before(anchor, *op);
        anchor = *op;
        all_sank = all_sank && is_all_dead(*op);
      } else {
        passed.push_back(*op);
        all_sank = all_sank && !holds_dead(*op);
      }
    }
    return all_sank;
  }

  /// What stands around a product may vanish with it, but stays if the product is kept in a tile.
  bool reads_dead_beside_products(Op user) const {
    Substitution hidden;
    for (const Expr product : products_in(user, scalar_))
      hidden.emplace_back(product, convert(product.type(), scalar_));
    const Expr rest = substitute(user.get("value").expr(), hidden);
    return std::ranges::any_of(
        dead_, [&](Op op) { return result_of(op) && mentions(rest, result_of(op)); });
  }

  /// The products must be computable once, before their first user.
  bool can_split() const {
    const std::vector<Op> ops = region_.ops();
    const auto first = std::ranges::find(ops, first_user());
    if (std::any_of(first, ops.end(), [&](Op op) { return holds_dead(op); }))
      return false;
    for (const Op user : users_) {
      if (user.region() != region_ || user.get("at") || reads_dead_beside_products(user))
        return false;
      for (const Expr product : products_in(user, scalar_))
        for (const Coord operand : references(product))
          if (std::any_of(first, std::ranges::find(ops, user),
                          [&](Op op) { return writes(op, operand); }))
            return false;
    }
    return true;
  }

  /// Where a product can be kept: in its operand if nothing else needs that, else in a new tile.
  Coord home_for(Expr product, Op user) const {
    const Coord operand = coordinate_of(product.operands().back());
    const auto is_only_for_product = [&](Op op) {
      if (!is_in(users_, op))
        return dead_.contains(op);
      // Another product, even one around this one, would see the operand after it has changed.
      const auto needs_old_value = [&](Expr other) {
        return other != product && mentions(other, operand);
      };
      return std::ranges::none_of(products_in(op, scalar_), needs_old_value) &&
             !mentions(substitute(op.get("value").expr(), {{product, product.like(0)}}), operand);
    };
    if (operand && std::ranges::all_of(users_of(operand), is_only_for_product))
      return operand;
    // A product of one tile needs only that tile's shape, which may be far smaller.
    const std::vector<Coord> tiles = of_kind(references(product), user.connection("result").kind());
    const Coord result = tiles.size() == 1 ? tiles[0] : user.connection("result");
    Fields attributes = fields_of(result.attributes());
    std::erase_if(attributes, [](const auto& field) {
      return field.first == "type" || field.first == "min" || field.first == "max" ||
             field.first == "multiple_of";
    });
    attributes.emplace(attributes.begin(), "type", type_name(product.type()));
    return graph_.add_coordinate(std::string(result.kind()).c_str(), "product_tile", attributes);
  }

  void split() {
    Substitution homes;
    for (const Op user : users_)
      for (const Expr product : products_in(user, scalar_))
        if (std::ranges::count(homes, product, &Substitution::value_type::first) == 0)
          homes.emplace_back(product, home_for(product, user));

    std::vector<Op> nonzero = region_.ops();
    std::erase_if(nonzero, [&](Op op) { return !holds_dead(op); });
    const Op conditional = add_conditional(first_user());
    std::vector<Op> zero;
    for (const auto& [product, home] : homes) {
      zero.push_back(add_assign(conditional.body(), coordinate_of(home), product.like(0)));
      nonzero.push_back(add_assign(conditional.body(WS_ELSE), coordinate_of(home), product));
    }
    set_order(conditional.body(), zero);
    set_order(conditional.body(WS_ELSE), nonzero);
    for (const Op user : users_)
      user.set("value", substitute(user.get("value").expr(), homes));
  }

  Op add_conditional(Op anchor) const {
    const Op conditional = anchor.region().add("Conditional", {{"condition", equal(scalar_, 0)}});
    insert_before(anchor, conditional);
    return conditional;
  }

  /// From the first producer to the last operation that sees the products, short of any loop.
  std::vector<Op> dependent_stretch() const {
    const std::vector<Op> ops = region_.ops();
    const auto first =
        std::ranges::find_if(ops, [&](Op op) { return holds_dead(op) || op == first_user(); });
    auto last = std::ranges::find(ops, last_user());
    for (auto op = last; op != ops.end(); ++op)
      last = holds_dead(*op) ? op : last;
    std::set<Coord> results;
    for (auto op = std::ranges::find(ops, first_user()); op != ops.end(); ++op) {
      if (op > last && !regions_of(*op).empty())
        break;
      if (op > last && std::ranges::none_of(results, [&](Coord tile) { return reads(*op, tile); }))
        continue;
      last = std::max(last, op);
      for (const Effect& effect : op->effects())
        if (effect.writes)
          results.insert(effect.storage);
    }
    return {first, last + 1};
  }

  bool would_clone_contraction() const {
    return std::ranges::any_of(with_descendants(dependent_stretch()),
                               [&](Op op) { return multiplies(op) && !dead_.contains(op); });
  }

  /// Skips the producers where they stand, and leaves the products to the zero rule.
  void guard_producers(const Region& region) const {
    const auto is_producer = [&](Op op) { return holds_dead(op) && is_all_dead(op); };
    for (const Op op : region.ops())
      if (holds_dead(op) && !is_producer(op))
        for (const Region& inner : regions_of(op))
          guard_producers(inner);
    for (const std::vector<Op>& ops : runs_of(region, is_producer)) {
      const std::vector<Op> inside = with_descendants(ops);
      const Region zero = add_conditional(ops.front()).body();
      set_order(zero.owner().body(WS_ELSE), ops);
      for (const auto& [storage, users] : users_by_storage(graph_))
        if (writes(zero.owner(), storage) &&
            !std::ranges::all_of(users, [&](Op user) { return is_in(inside, user); }))
          add_assign(zero, storage, Expr(storage).like(0));
    }
  }

  void clone_dependents() {
    const std::vector<Op> ops = dependent_stretch();
    const Op conditional = add_conditional(ops.front());
    set_order(conditional.body(WS_ELSE), ops);
    const std::vector<Op> originals = with_descendants(ops);
    const std::vector<Op> copies =
        with_descendants(Cloner::with_fresh({}).clone(ops, conditional.body()));
    // Backwards, so that a loop is looked at once its body has been thinned.
    for (size_t i = copies.size(); i-- > 0;)
      if (dead_.contains(originals[i]) ||
          (copies[i].is("ForLoop") && copies[i].descendants().empty()))
        purge(copies[i]);
    carry_constants(conditional.body(), scalar_);
  }

  Graph graph_;
  Expr scalar_;
  Region region_;
  std::set<Op> dead_;     ///< needed only if the scalar is not zero
  std::vector<Op> users_; ///< the Assigns with a product, in program order
};

bool is_tested_already(Op kernel, Expr scalar) {
  return std::ranges::any_of(kernel.descendants("Conditional"), [&](Op conditional) {
    return conditional.resolve("condition") == equal(scalar, 0);
  });
}

/// Ordered by where the code that each can save begins, so that the last one clones the least.
std::vector<Expr> scalars_of(Op kernel) {
  std::vector<Expr> scalars;
  for (const Op assign : kernel.descendants("Assign"))
    for (const Expr product : products_in(assign, {}))
      if (!is_tested_already(kernel, guard_of(product)))
        add_once(scalars, guard_of(product));
  const std::vector<Op> ops = kernel.descendants();
  std::map<Expr, ptrdiff_t> start;
  for (const Expr scalar : scalars) {
    const std::set<Op> dead = dead_operations(kernel, scalar);
    start[scalar] =
        std::ranges::find_if(ops, [&](Op op) { return dead.contains(op); }) - ops.begin();
  }
  std::ranges::stable_sort(scalars, {}, [&](Expr scalar) { return start.at(scalar); });
  return scalars;
}

void fold_literals(Op kernel) {
  const std::set<Op> unused = dead_operations(kernel, {});
  carry_constants(kernel.body(), {});
  for (const Op op : dead_operations(kernel, {}))
    if (!unused.contains(op))
      purge(op);
}

void propagate_constants(Graph graph) {
  std::vector<Expr> all;
  for (const Op kernel : graph.ops("Kernel"))
    if (kernel != graph.ops("Kernel").front())
      for (const Expr scalar : scalars_of(kernel))
        add_once(all, scalar);
  std::ranges::for_each(all, spare_earlier_kernels);
  for (const Op kernel : graph.ops("Kernel")) {
    fold_literals(kernel);
    const std::vector<Expr> scalars = scalars_of(kernel);
    // Reductions are cut into loops as straight code, and each branch holds a tile of registers.
    const bool prefers_masks = !kernel.descendants("Reduce").empty() || scalars.size() > 2;
    const bool is_chain = Chain::of(kernel).has_value();
    std::vector<Expr> branching;
    for (const Expr scalar : scalars)
      if (const Specialiser one(kernel, scalar);
          is_chain || (prefers_masks && !one.saves_product()))
        one.mask_loads();
      else
        branching.push_back(scalar);
    for (const Expr scalar : branching)
      Specialiser(kernel, scalar).run(scalar == branching.back());
    if (scalars.empty())
      graph.remark("no branch is added: no product has a run-time scalar left to test for zero");
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "ConstantPropagation", .version = "1.0",
                 .summary = "Skips the work that a scalar of zero makes pointless", .role = WS_PASS,
                 .excludes = "staged synchronised", .apply = entry<propagate_constants>)
