// The kinds of operation, coordinate and edge, with their traits.
#pragma once

#include <algorithm>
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

enum class Presence {
  optional,
  watched, ///< optional, and a misspelling of it is an error, since nothing else would show one
  required
};

struct AttributeRule {
  std::string_view name;
  Shape shape;
  Presence presence = Presence::optional;
};

struct Role {
  std::string name;
  std::vector<std::string_view> kinds; ///< of the coordinate; empty allows any
  bool reads = false;
  bool writes = false;
  bool optional = false;
};

enum class Trait {
  access,      ///< moves a tile to or from memory
  fences_lds,  ///< other waves may write all of LDS on its far side
  over_result, ///< its expressions are read through the layout of `result`, not of `tile`
};

struct OpKind {
  std::string name;
  std::vector<Role> roles;
  std::vector<AttributeRule> attributes;
  unsigned regions = 0;  ///< 1 for a body, 2 for a body and an else
  bool declared = false; ///< by a plugin or in graph text
  std::vector<Trait> traits;

  bool has(Trait trait) const { return std::ranges::find(traits, trait) != traits.end(); }
  const Role* role(std::string_view wanted) const;
};

struct CoordKind {
  std::string_view name;
  std::vector<AttributeRule> attributes;
  bool is_dimension = false;
};

const std::vector<OpKind>& builtin_op_kinds();
const std::vector<CoordKind>& builtin_coord_kinds();
const CoordKind& coord_kind(std::string_view name);
/// The name as a string that lives for ever.
const char* edge_kind(std::string_view name);

} // namespace wavesmith::core
