#include "core/verify/verify.hpp"

#include "core/expr/expr.hpp"
#include "core/graph/descent.hpp"
#include "core/graph/effects.hpp"
#include "core/graph/tiles.hpp"
#include "core/verify/checks.hpp"

#include <wavesmith/draft/suggest.hpp>

#include <algorithm>

namespace wavesmith::core {

namespace {

bool has_shape(Store& store, ws_value value, Shape shape) {
  const ws_value_node& node = store.values[value];
  const ws_value_kind kind = node.kind;
  const auto is_expr_of = [&](ws_type type, ws_value_kind plain) {
    return kind == plain || (kind == WS_VALUE_EXPR && store.exprs[node.expr].node.type == type);
  };
  const auto all_are = [&](Shape item_shape) {
    return kind == WS_VALUE_LIST &&
           std::all_of(node.items, node.items + node.count,
                       [&](ws_value item) { return has_shape(store, item, item_shape); });
  };
  switch (shape) {
  case Shape::Bool: return kind == WS_VALUE_BOOL;
  case Shape::Integer: return kind == WS_VALUE_INTEGER;
  case Shape::Positive: return kind == WS_VALUE_INTEGER && node.scalar.integer > 0;
  case Shape::String: return kind == WS_VALUE_STRING;
  case Shape::Type: return kind == WS_VALUE_STRING && find_type(node.string);
  case Shape::Index: return is_expr_of(WS_I64, WS_VALUE_INTEGER);
  case Shape::Condition: return is_expr_of(WS_BOOL, WS_VALUE_BOOL);
  case Shape::Expr:
    return kind != WS_VALUE_STRING && kind != WS_VALUE_LIST && kind != WS_VALUE_TABLE;
  case Shape::Indices: return all_are(Shape::Index);
  case Shape::Exprs: return all_are(Shape::Expr);
  case Shape::Flags: return all_are(Shape::Bool);
  }
  return false;
}

/// Indexed by Shape.
constexpr std::array<std::string_view, 11> shape_names{"true or false",
                                                       "a whole number",
                                                       "a whole number above 0",
                                                       "a string",
                                                       "the name of a type",
                                                       "an i64 expression",
                                                       "a bool expression",
                                                       "an expression",
                                                       "a list of i64 expressions",
                                                       "a list of true and false",
                                                       "a list of expressions"};

[[noreturn]] void fail_rule(const AttributeRule& rule, std::string_view complaint) {
  fail("`{}` {} {}", rule.name, complaint, shape_names.at(static_cast<size_t>(rule.shape)));
}

/// Plugins may add attributes of their own, so only one that could stand in a rule's place counts.
void refuse_misspelling(Store& store, const Attributes& attributes, std::string_view key,
                        std::span<const AttributeRule> rules) {
  for (const AttributeRule& rule : rules)
    if (rule.presence == Presence::watched && is_near_miss(key, rule.name) &&
        attributes.get(rule.name).id == 0 && has_shape(store, attributes.get(key), rule.shape))
      fail("`{}` is not an attribute; did you mean `{}`?", key, rule.name);
}

/// Checks what has changed since its last run, and all that depends on that.
class Verifier {
public:
  explicit Verifier(Graph graph)
      : graph_(graph), store_(store_of(graph)), since_(store_.verified_revision),
        changes_spread_(since_ != 0 && store_.verified_epoch != store_.coordinates.epoch()) {}

  void run() {
    for (const Coord coordinate : graph_.coordinates()) {
      const CoordData& data = store_.coordinates[coordinate.raw()];
      try {
        if (changes_spread_ ? is_outdated(coordinate.raw()) : data.changed_at > since_) {
          check_coordinate(coordinate);
          check_mentions(coordinate.raw());
        }
      } catch (const Error& error) {
        fail("{}{}: {}", place(data.line), data.spelling, error.what());
      }
    }
    check_regions(graph_.root());
    store_.verified_revision = store_.revision;
    store_.verified_epoch = store_.coordinates.epoch();
  }

private:
  /// Whether it has changed or is gone, or is made of a coordinate for which that holds.
  bool is_outdated(ws_coord coordinate) {
    const CoordData* data = store_.coordinates.find(coordinate);
    if (data == nullptr || data->changed_at > since_)
      return true;
    const size_t index = static_cast<uint32_t>(coordinate.id);
    outdated_.resize(std::max(outdated_.size(), index + 1));
    if (const std::optional<bool> known = outdated_[index])
      return *known;
    outdated_[index] = true; // if it leads back to itself, the checks have the last word
    const Descent descent(store_);
    bool found = false;
    const auto follow = [&](ws_expr expr) {
      found = found || any_outdated(store_.exprs.references(expr));
    };
    for (const auto& [key, value] : data->attributes.entries())
      store_.visit_exprs(value, follow);
    if (data->definition.id != 0) {
      const EdgeData& edge = store_.coordinates[data->definition];
      std::ranges::for_each(edge.inputs, follow);
      // Each output of a Flatten depends on the sizes of the others.
      for (const ws_coord sibling : edge.outputs) {
        found = found || store_.coordinates[sibling].changed_at > since_;
        if (const Value size = store_.attribute(sibling, "size"))
          store_.visit_exprs(size.raw(), follow);
      }
    }
    outdated_[index] = found;
    return found;
  }

  bool any_outdated(std::span<const ws_coord> coordinates) {
    return std::ranges::any_of(coordinates, [&](ws_coord one) { return is_outdated(one); });
  }

  bool is_outdated(ws_op op) {
    if (store_.control[op].changed_at > since_)
      return true;
    return changes_spread_ &&
           (any_outdated(mentions(store_, op)) ||
            std::ranges::any_of(BoundDims(store_, op).names(), [&](const char* name) {
              return is_outdated(store_.coordinates.find(name));
            }));
  }

  /// Graph text defines a coordinate after all that its attributes mention.
  void check_mentions(ws_coord coordinate) {
    const CoordData& data = store_.coordinates[coordinate];
    const auto [entry, is_new] = is_walked_.emplace(coordinate.id, false);
    bool& is_walked = entry->second;
    if (is_walked)
      return;
    if (!is_new)
      fail("the attributes of {} depend on the coordinate itself", data.spelling);
    const Descent descent(store_);
    for (const auto& [key, value] : data.attributes.entries())
      store_.visit_exprs(value, [&](ws_expr expr) {
        for (const ws_coord mentioned : store_.exprs.references(expr))
          check_mentions(mentioned);
      });
    is_walked = true;
  }

  void check_regions(Op owner) {
    const OpData& data = store_.control[owner.raw()];
    if (data.regions.empty() || (!changes_spread_ && data.inside_changed_at <= since_))
      return;
    for (ws_branch branch = 0; branch < data.regions.size(); ++branch) {
      for (const Op op : owner.body(branch).ops()) {
        check(op);
        check_regions(op);
      }
      check_order(owner.body(branch));
    }
  }

  void check(Op op) {
    try {
      if (is_outdated(op.raw()))
        check_operation(op, multiplies_);
    } catch (const Error& error) {
      fail("{}{}, in {}", place(op), error.what(), describe(op));
    }
  }

  void check_order(const Region& region) {
    if (is_one_chain(region))
      return;
    for (const Dependence& dependence : region.dependences())
      if (dependence.distance == 0 && order(dependence.earlier, dependence.later) != WS_BEFORE)
        fail("{}nothing orders two operations on %{}, though one writes it: {} and {}",
             place(dependence.later), dependence.storage.name(), describe(dependence.earlier),
             describe(dependence.later));
  }

  /// Most regions are, and then there is no need to work out their dependences.
  bool is_one_chain(const Region& region) {
    const std::vector<ws_op>& ops = store_.control.sorted(region.raw());
    for (size_t i = 1; i < ops.size(); ++i)
      if (!store_.control.is_linked(ops[i - 1], ops[i]))
        return false;
    return true;
  }

  /// An operation that mentions an erased coordinate cannot be printed.
  static std::string describe(Op op) {
    try {
      return op.text();
    } catch (const Error&) {
      return fmt::format("a {}", op.kind());
    }
  }

  std::string place(Op op) { return place(store_.control[op.raw()].line); }
  std::string place(int line) const {
    return line == 0 ? "" : fmt::format("{}:{}: ", store_.file, line);
  }

  Graph graph_;
  Store& store_;
  uint64_t since_;
  bool changes_spread_;                       ///< a coordinate that was in use has changed
  std::vector<std::optional<bool>> outdated_; ///< by a coordinate's position
  CheckedMultiplies multiplies_;
  std::unordered_map<uint64_t, bool> is_walked_; ///< false while check_mentions is inside it
};

} // namespace

void check_attributes(Store& store, const Attributes& attributes,
                      std::span<const AttributeRule> rules) {
  for (const auto& [key, value] : attributes.entries()) {
    const auto rule = std::ranges::find_if(rules, [&, &key = key](const AttributeRule& candidate) {
      return same_name(candidate.name, key);
    });
    if (rule == rules.end())
      refuse_misspelling(store, attributes, key, rules);
    else if (!has_shape(store, value, rule->shape))
      fail_rule(*rule, "must be");
  }
  for (const AttributeRule& rule : rules)
    if (rule.presence == Presence::required && attributes.get(rule.name).id == 0)
      fail_rule(rule, "is missing; it is");
  for (const auto& [key, value] : attributes.entries())
    store.visit_exprs(value, [&](ws_expr expr) {
      for (const ws_coord used : store.exprs.references(expr))
        static_cast<void>(store.coordinates[used]); // which fails if it has been erased
      facts(store, expr);
    });
}

void verify(Graph graph) { Verifier(graph).run(); }

} // namespace wavesmith::core
