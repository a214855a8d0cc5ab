// Reads [sizes] and [assume] into a Formula.
#pragma once

#include <wavesmith/draft/formula/formula.hpp>

#include <numeric>
#include <set>

namespace wavesmith::formula::detail {

/// The size that a key of a table speaks of, by any of its names.
inline Size& size_named(Formula& formula, std::string_view name, const std::string& key) {
  const NamedIndex* index = find_named(formula.indices, name);
  if (index == nullptr)
    throw KeyError(key, fmt::format("the formula has no index '{}'{}", name,
                                    suggest(name, names_of(formula.indices))));
  if (index->extent.divisor != 1)
    throw KeyError(key, fmt::format("the size of {} is {}/{}, so speak of {} instead", name,
                                    index->extent.name, index->extent.divisor, index->extent.name));
  return *find_named(formula.sizes, index->extent.name);
}

inline void fix_size(Formula& formula, std::string_view name, int64_t value) {
  const std::string key = fmt::format("sizes.{}", name);
  Size& size = size_named(formula, name, key);
  if (size.fixed && *size.fixed != value)
    throw KeyError(key, fmt::format("{} has the size of {}, which is fixed at {}", name, size.name,
                                    *size.fixed));
  size.fixed = value;
}

inline void read_multiples(Formula& formula, Value table) {
  require(table, WS_VALUE_TABLE, "assume.multiple_of", "a table such as { k = 64 }");
  for (const auto& [name, value] : table.entries()) {
    const std::string key = fmt::format("assume.multiple_of.{}", name);
    Size& size = size_named(formula, name, key);
    size.multiple_of = std::lcm(size.multiple_of, positive(value, key));
    if (size.multiple_of > INT32_MAX || size.fixed.value_or(0) % size.multiple_of != 0)
      throw KeyError(
          key, fmt::format("the size of {} cannot be a multiple of {}", name, size.multiple_of));
  }
}

inline int64_t alignment_in(Value value, const std::string& key) {
  const int64_t bytes = positive(value, key);
  if (!std::has_single_bit(static_cast<uint64_t>(bytes)))
    throw KeyError(key, key + " must be a power of two");
  return bytes;
}

inline void read_alignments(Formula& formula, Value align) {
  if (align.kind() != WS_VALUE_TABLE) {
    for (Tensor& tensor : formula.tensors)
      tensor.align = alignment_in(align, "assume.align");
    return;
  }
  for (const auto& [name, value] : align.entries()) {
    const std::string key = fmt::format("assume.align.{}", name);
    Tensor* tensor = find_named(formula.tensors, name);
    if (tensor == nullptr)
      throw KeyError(key, fmt::format("the formula has no tensor '{}'{}", name,
                                      suggest(name, names_of(formula.tensors))));
    tensor->align = alignment_in(value, key);
  }
}

inline bool is_promised(Value assume, const std::string& key) {
  if (assume[key])
    require(assume[key], WS_VALUE_BOOL, "assume." + key, "true or false");
  return assume[key].boolean_or(false);
}

/// `numbers` are those that stand in declared shapes.
inline void read_promises(Formula& formula, Value header, const std::set<int64_t>& numbers) {
  for (const int64_t number : numbers)
    fix_size(formula, Declaration::name_of_number(number), number);
  if (header["sizes"])
    require(header["sizes"], WS_VALUE_TABLE, "sizes", "a table such as { d = 128 }");
  for (const auto& [name, value] : header["sizes"].entries())
    fix_size(formula, name, positive(value, fmt::format("sizes.{}", name)));

  const Value assume = header["assume"];
  if (!assume)
    return;
  require(assume, WS_VALUE_TABLE, "assume", "a table");
  const std::vector<std::string> keys{"align", "multiple_of", "dense", "flush_subnormals",
                                      "narrow_sums"};
  for (const auto& [key, value] : assume.entries())
    if (!has(keys, key))
      throw KeyError(fmt::format("assume.{}", key),
                     fmt::format("unknown key '{}' in [assume]{}", key, suggest(key, keys)));
  formula.dense = is_promised(assume, "dense");
  formula.flush_subnormals = is_promised(assume, "flush_subnormals");
  formula.narrow_sums = is_promised(assume, "narrow_sums");
  if (assume["align"])
    read_alignments(formula, assume["align"]);
  if (assume["multiple_of"])
    read_multiples(formula, assume["multiple_of"]);
}

} // namespace wavesmith::formula::detail
