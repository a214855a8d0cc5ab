#include "core/abi/attribute_watch.hpp"

#include "core/text/expr_text.hpp"
#include "core/text/text.hpp"

#include <wavesmith/draft/suggest.hpp>

namespace wavesmith::core {
namespace {

/// A pass may ask any node for the attribute of another kind.
template <class Kinds> bool some_kind_has(const Kinds& kinds, std::string_view key) {
  return std::ranges::any_of(kinds, [&](const auto& kind) {
    return std::ranges::count(kind.attributes, key, &AttributeRule::name) != 0;
  });
}

template <class Data, class Kinds>
void refuse_misspelling(const Data& node, std::string_view key, const Kinds& all_kinds) {
  if (node.attributes.get(key).id != 0)
    return;
  for (const AttributeRule& rule : node.kind->attributes)
    if (is_near_miss(key, rule.name) && !some_kind_has(all_kinds, key))
      fail("`{}` is not an attribute of {}; did you mean `{}`?", key, node.kind->name, rule.name);
}

} // namespace

void watch_attribute(Store& store, ws_op op, std::string_view key) {
  store.last_read = {op, {}, std::string(key)};
  if (store.supervision.refuses_misspellings)
    refuse_misspelling(store.control[op], key, builtin_op_kinds());
}

void watch_attribute(Store& store, ws_coord coordinate, std::string_view key) {
  store.last_read = {{}, coordinate, std::string(key)};
  if (store.supervision.refuses_misspellings)
    refuse_misspelling(store.coordinates[coordinate], key, builtin_coord_kinds());
}

std::string describe_last_attribute(Store& store) {
  const auto& [op, coordinate, key] = store.last_read;
  if (key.empty())
    return "";
  try {
    const Value value = op.id != 0 ? store.attribute(op, key) : store.attribute(coordinate, key);
    const std::string node = op.id == 0 ? store.coordinates[coordinate].spelling
                             : op.id == store.control.root().id ? "the header"
                                                                : print_op({&store, op});
    return fmt::format("`{}` of {}, which {}", key, node,
                       value ? "is " + print_value(value) : "has none");
  } catch (const Error&) {
    return ""; // It has been erased since.
  }
}

} // namespace wavesmith::core
