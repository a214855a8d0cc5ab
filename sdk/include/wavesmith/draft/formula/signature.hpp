// A checked formula, and all that a caller must know about it:
//
//   const formula::Signature signature(graph.root().attributes());
#pragma once

#include <wavesmith/draft/formula/parser.hpp>
#include <wavesmith/draft/formula/sums.hpp>
#include <wavesmith/draft/formula/typing.hpp>
#include <wavesmith/value.hpp>

#include <bit>

namespace wavesmith::formula {

/// It has the same indices wherever it appears. The last one is contiguous.
struct Tensor {
  std::string name;
  std::vector<Index> indices;
  ws_type type;
  bool is_output;
};

struct Scalar {
  std::string name;
  ws_type type;
};

struct Size {
  std::string name;
  int64_t multiple_of = 1;
};

/// The item of that name, or null.
template <class Items> auto* find_named(Items& items, std::string_view name) {
  const auto found = std::ranges::find_if(items, [&](auto& item) { return item.name == name; });
  return found == items.end() ? nullptr : &*found;
}

/// Where the item of that name stands. It must be there.
template <class Items> size_t position_of(const Items& items, std::string_view name) {
  return find_named(items, name) - items.data();
}

template <class Items> std::vector<std::string> names_of(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items)
    names.emplace_back(item.name);
  return names;
}

class Signature {
public:
  /// Reads `compute`, `types` and `assume` from a graph's header, or throws a KeyError.
  explicit Signature(Value header) : types_(header["types"]) {
    require(header["compute"], WS_VALUE_STRING, "compute", "a formula in quotes");
    require(types_, WS_VALUE_TABLE, "types", "a table with every tensor and scalar");
    text = header["compute"].string();
    statements = Parser(text).statements();
    for (Statement& statement : statements)
      declare(statement);
    check_all_used();
    settle_types();
    read_assumptions(header["assume"]);
  }

  /// The statement that gives an output or a temporary; null for an input. Later statements see
  /// its `value` as it is, before any rounding for the store.
  const Statement* definition(std::string_view name) const {
    const auto found = std::ranges::find_if(
        statements, [&](const Statement& statement) { return statement.target.name == name; });
    return found == statements.end() ? nullptr : &*found;
  }

  [[noreturn]] void refuse_at(const Node& node, std::string_view cause) const {
    formula::refuse_at(text, node.position, cause);
  }

  std::string text;
  std::vector<Statement> statements;
  // Each in order of appearance, a statement's right side coming before its left. Sizes differ:
  // there the left side comes first.
  std::vector<Tensor> tensors;
  std::vector<Tensor> temporaries; ///< `type` is that of the statement's value
  std::vector<Scalar> scalars;
  std::vector<Size> sizes;
  int64_t align = 1;             ///< bytes: promised of every pointer and every outer stride
  bool dense = false;            ///< promised: no tensor has a gap between its rows
  bool flush_subnormals = false; ///< a sum may read a subnormal f16 as zero

private:
  static void require(Value value, ws_value_kind kind, const std::string& key,
                      std::string_view what) {
    if (!value || value.kind() != kind)
      throw KeyError(key, fmt::format("{} must be {}", key, what));
  }

  void declare(Statement& statement) {
    Node& target = statement.target;
    declare_indices(target);
    if (std::ranges::any_of(target.indices, [](const Index& index) { return index.divisor != 1; }))
      refuse_at(target, "an index on the left side cannot be divided");
    bind_indices(text, statement.value, free_indices(target));
    walk(statement.value, [&](Node& node) { declare_read(node); });
    if (find_array(target.name) != nullptr)
      refuse_at(target, fmt::format("{} is assigned twice", target.name));
    claim(target, target.name);
    if (types_[target.name])
      tensors.push_back({target.name, target.indices, type_of(target), true});
    else
      temporaries.push_back({target.name, target.indices, WS_F32, false});
  }

  const Tensor* find_array(std::string_view name) const {
    const Tensor* tensor = find_named(tensors, name);
    return tensor != nullptr ? tensor : find_named(temporaries, name);
  }

  /// Sizes, scalars and tensors share one namespace, since launch expressions mention them all.
  void claim(const Node& node, const std::string& name) const {
    if (has({"true", "false", "workspace"}, name))
      refuse_at(node, fmt::format("the name '{}' is reserved", name));
    const char* owner = find_named(sizes, name) != nullptr     ? "an index"
                        : find_named(scalars, name) != nullptr ? "a scalar"
                        : find_array(name) != nullptr          ? "a tensor"
                                                               : nullptr;
    if (owner != nullptr)
      refuse_at(node, fmt::format("'{}' is already the name of {}", name, owner));
  }

  void declare_indices(const Node& node) {
    for (const Index& index : node.indices) {
      if (std::ranges::count(node.indices, index.name, &Index::name) > 1)
        refuse_at(node, fmt::format("{} has the index {} twice", node.name, index.name));
      if (find_named(sizes, index.name) == nullptr) {
        claim(node, index.name);
        sizes.push_back({index.name});
      }
    }
  }

  void declare_read(Node& node) {
    if (node.kind == Kind::Scalar && find_named(scalars, node.name) == nullptr) {
      claim(node, node.name);
      scalars.push_back({node.name, type_of(node)});
    }
    if (node.kind != Kind::Access)
      return;
    declare_indices(node);
    node.is_input = definition(node.name) == nullptr;
    if (const Tensor* known = find_array(node.name)) {
      if (known->indices != node.indices)
        refuse_at(node, fmt::format("{} must have the same indices wherever it appears; to read "
                                    "it another way, pass it again under another name",
                                    node.name));
      return;
    }
    if (!node.is_input)
      refuse_at(node, fmt::format("{} is read before it is assigned; to update it in place, read "
                                  "it under another name and pass the same memory for both",
                                  node.name));
    claim(node, node.name);
    tensors.push_back({node.name, node.indices, type_of(node), false});
  }

  ws_type type_of(const Node& node) const {
    if (!types_[node.name])
      refuse_at(node, fmt::format("{} has no entry in [types]", node.name));
    const std::string key = "types." + node.name;
    require(types_[node.name], WS_VALUE_STRING, key, "the name of a type, in quotes");
    const std::string_view name = types_[node.name].string();
    if (const auto type = find_type(name); type && *type >= WS_I32)
      return *type;
    // All are listed, since a name one letter away, as i8 is from u8, is another type.
    throw KeyError(key, fmt::format("unknown type '{}' for {}{}", name, node.name,
                                    suggest("", names_of(std::span(type_table).subspan(WS_I32)))));
  }

  template <class Test> bool any_node(const Test& test) const {
    return std::ranges::any_of(statements, [&](const Statement& statement) {
      return find_node(statement.value, test) != nullptr;
    });
  }

  void check_all_used() const {
    std::vector<std::string> known = names_of(tensors);
    for (const std::string& name : names_of(scalars))
      known.push_back(name);
    for (const Tensor& temporary : temporaries)
      if (!any_node([&](const Node& node) { return node.name == temporary.name; }))
        refuse_at(definition(temporary.name)->target,
                  fmt::format("{} is never read; give it an entry in [types] to store it",
                              temporary.name));
    for (const auto& [name, type] : types_.entries())
      if (!has(known, name))
        throw KeyError(
            fmt::format("types.{}", name),
            fmt::format("the formula has no tensor or scalar '{}'{}", name, suggest(name, known)));
  }

  void settle_types() {
    Typing typing(text, std::ranges::count(tensors, WS_F64, &Tensor::type) != 0);
    for (const Scalar& scalar : scalars)
      typing.declare(scalar.name, scalar.type);
    for (const Tensor& tensor : tensors)
      typing.declare(tensor.name, tensor.type);
    for (Statement& statement : statements) {
      typing.settle(statement);
      if (Tensor* temporary = find_named(temporaries, statement.target.name))
        temporary->type = statement.value.type;
    }
  }

  static int64_t positive(Value value, const std::string& key) {
    if (value.kind() != WS_VALUE_INTEGER || value.integer() < 1 || value.integer() > INT32_MAX)
      throw KeyError(key, fmt::format("{} must be a whole number from 1 to {}", key, INT32_MAX));
    return value.integer();
  }

  static bool is_true(Value assume, const std::string& key) {
    if (assume[key])
      require(assume[key], WS_VALUE_BOOL, "assume." + key, "true or false");
    return assume[key].boolean_or(false);
  }

  void read_assumptions(Value assume) {
    if (!assume)
      return;
    require(assume, WS_VALUE_TABLE, "assume", "a table");
    const std::vector<std::string> keys{"align", "multiple_of", "dense", "flush_subnormals"};
    for (const auto& [key, value] : assume.entries())
      if (!has(keys, key))
        throw KeyError(fmt::format("assume.{}", key),
                       fmt::format("unknown key '{}' in [assume]{}", key, suggest(key, keys)));
    dense = is_true(assume, "dense");
    flush_subnormals = is_true(assume, "flush_subnormals");
    if (assume["align"])
      align = positive(assume["align"], "assume.align");
    if (!std::has_single_bit(static_cast<uint64_t>(align)))
      throw KeyError("assume.align", "assume.align must be a power of two");
    if (assume["multiple_of"])
      require(assume["multiple_of"], WS_VALUE_TABLE, "assume.multiple_of",
              "a table such as { k = 64 }");
    for (const auto& [name, value] : assume["multiple_of"].entries()) {
      const std::string key = fmt::format("assume.multiple_of.{}", name);
      Size* size = find_named(sizes, name);
      if (size == nullptr)
        throw KeyError(key, fmt::format("the formula has no index '{}'{}", name,
                                        suggest(name, names_of(sizes))));
      size->multiple_of = positive(value, key);
    }
  }

  Value types_;
};

} // namespace wavesmith::formula
