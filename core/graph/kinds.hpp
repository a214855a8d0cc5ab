// The kinds of operation, coordinate and edge, with their traits.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wavesmith::core {

/// What an attribute must hold.
enum class Shape {
  Bool,
  Integer,
  Positive,
  String,
  Type,
  Index,
  Condition,
  Expr,
  Indices,
  Flags,
  Exprs
};

struct AttributeRule {
  std::string_view name;
  Shape shape;
  bool required = false;
};

struct Role {
  std::string name;
  std::vector<std::string_view> kinds; ///< of the coordinate; empty allows any
  bool reads = false;
  bool writes = false;
  bool optional = false;
};

struct OpKind {
  std::string name;
  std::vector<Role> roles;
  std::vector<AttributeRule> attributes;
  unsigned regions = 0;  ///< 1 for a body, 2 for a body and an else
  bool declared = false; ///< by a plugin or in graph text

  const Role* role(std::string_view wanted) const;
};

struct CoordKind {
  std::string_view name;
  std::vector<AttributeRule> attributes;
  bool is_dimension = false;
};

const std::vector<OpKind>& builtin_op_kinds();
const CoordKind& coord_kind(std::string_view name);
/// The name as a string that lives for ever.
const char* edge_kind(std::string_view name);

} // namespace wavesmith::core
