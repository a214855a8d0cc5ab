#include "core/graph/kinds.hpp"

#include <wavesmith/handle.hpp>

namespace wavesmith::core {

namespace {

using enum Shape;
using enum Presence;
using Kinds = std::vector<std::string_view>;
using Rules = std::vector<AttributeRule>;

Role reads(const char* name, Kinds kinds) { return {name, std::move(kinds), true, false}; }
Role writes(const char* name, Kinds kinds) { return {name, std::move(kinds), false, true}; }
Role updates(const char* name, Kinds kinds) { return {name, std::move(kinds), true, true}; }
Role may_read(const char* name, Kinds kinds) { return {name, std::move(kinds), true, false, true}; }
Role names(const char* name, Kinds kinds) { return {name, std::move(kinds), false, false}; }

/// Those that go on beside the wave that starts them, and what it takes to wait for them.
std::vector<OpKind> asynchronous_kinds() {
  const Kinds lds{"LDS"};
  const Rules copy{{"index", Indices, required},  {"axes", Indices, required},
                   {"position", Index, required}, {"slot", Index},
                   {"valid", Condition},          {"aligned", Positive},
                   {"everywhere", Bool, watched}};
  const Role signal = updates("signal", lds);
  Role may_signal = signal;
  may_signal.optional = true;
  return {
      {"CopyToLDS", {reads("tensor", {"Tensor"}), writes("lds", lds), may_signal}, copy},
      {"CopyFromLDS", {writes("tensor", {"Tensor"}), reads("lds", lds)}, copy},
      {"AwaitCopies", {writes("lds", lds)}, {{"pending", Integer, required}}},
      {"GroupMultiply",
       {updates("accumulator", {"WaveTile"}), reads("a", {"WaveTile", "LDS"}), reads("b", lds)},
       {{"instruction", String, required},
        {"columns", Positive, required},
        {"slot", Index},
        {"a_position", Index},
        {"b_position", Index, required},
        {"a_stride", Positive},
        {"b_stride", Positive},
        {"fresh", Bool, watched},
        {"closes", Bool, watched}}},
      {"AwaitMultiplies", {updates("accumulator", {"WaveTile"})}, {{"pending", Integer, required}}},
      {"Signal",
       {signal},
       {{"slot", Index, required},
        {"bytes", Positive},
        {"loads", Bool, watched},
        {"everywhere", Bool, watched}}},
      {"Wait", {signal}, {{"slot", Index, required}, {"parity", Index, required}}}};
}

std::vector<OpKind> make_control_kinds() {
  return {
      {"Root", {}, {}, 1},
      {"Kernel",
       {},
       {{"waves", Positive, required},
        {"grid", Indices, required},
        {"provisional", Bool, watched},
        {"unplanned", Bool, watched},
        {"uneven", Bool, watched},
        {"cluster", Positive, watched},
        {"can_shrink", Bool, watched}},
       1},
      {"ForLoop",
       {names("counter", {"ForLoop", "Unroll"})},
       {{"begin", Index, required},
        {"end", Index, required},
        {"unroll", Positive, watched},
        {"parallel", Bool, watched},
        {"tail", Bool, watched},
        {"seldom", Bool, watched},
        {"keeps_masks", Bool, watched},
        {"chained", Bool, watched},
        {"scheduled", Bool, watched}},
       1},
      {"Conditional",
       {},
       {{"condition", Condition, required},
        {"optional", Bool, watched},
        {"waves", Positive, watched},
        {"registers", Indices, watched},
        {"seldom", Bool, watched}},
       2},
  };
}

std::vector<OpKind> make_op_kinds() {
  const Kinds tiles{"MacroTile", "WaveTile"};
  const Kinds wave{"WaveTile"};
  const Kinds macro{"MacroTile"};
  const Kinds tensor{"Tensor"};
  const Kinds lds{"LDS"};
  const Rules access{{"index", Indices},        {"position", Index},      {"slot", Index},
                     {"inside", Flags},         {"whole", Positive},      {"max_stride", Indices},
                     {"width", Positive},       {"base", Index},          {"offset", Index},
                     {"immediate", Integer},    {"limit", Index},         {"valid", Condition},
                     {"destination", Index},    {"bit", Index},           {"aligned", Positive},
                     {"overrun", Positive},     {"max_offset", Positive}, {"instruction", String},
                     {"cache", String, watched}};
  const auto access_of = [&](const char* name, std::vector<Role> roles) {
    return OpKind{name, std::move(roles), access, 0, false, {Trait::access}};
  };
  std::vector<OpKind> kinds{
      {.name = "Assign",
       .roles = {writes("result", {"MacroTile", "WaveTile", "Variable"})},
       .attributes = {{"value", Expr, required},
                      {"regroups", Bool, watched},
                      {"masks", Bool, watched},
                      {"headroom", Integer, watched},
                      {"rough", Bool, watched}},
       .traits = {Trait::over_result}},
      access_of("LoadTiled", {writes("tile", tiles), reads("tensor", tensor)}),
      access_of("StoreTiled", {reads("tile", tiles), writes("tensor", tensor)}),
      access_of("LoadLDSTile", {writes("tile", wave), reads("lds", lds)}),
      access_of("StoreLDSTile", {reads("tile", wave), writes("lds", lds)}),
      access_of("LoadTileDirect2LDS",
                {names("tile", wave), reads("tensor", tensor), writes("lds", lds)}),
      {"Await", {writes("lds", lds)}, {{"slot", Index}}},
      {"TensorContraction", {updates("accumulator", macro), reads("a", macro), reads("b", macro)}},
      {"Reduce",
       {updates("result", tiles), names("tile", tiles)},
       {{"by", String, required},
        {"factors", Exprs, required},
        {"where", Condition, watched},
        {"drops_nan", Bool, watched},
        {"threshold", Expr, watched},
        {"share", Index, watched}}},
      {"ReduceBlocks",
       {updates("result", tiles), names("tile", tiles)},
       {{"by", String, required},
        {"factors", Exprs, required},
        {"block", Positive, required},
        {"where", Condition, watched}}},
      {"Shuffle", {writes("result", wave), reads("source", wave)}, {{"flip", Positive, required}}},
      {"Multiply",
       {updates("accumulator", wave), reads("a", wave), reads("b", wave), may_read("a_scale", wave),
        may_read("b_scale", wave)},
       {{"instruction", String, required}}},
      {.name = "Barrier", .traits = {Trait::fences_lds}},
      {"SetPriority", {}, {{"level", Integer, required}}},
      {"NOP"},
      {.name = "Instruction",
       .roles = {{"result", {"WaveTile", "Variable"}, false, true, true}},
       .attributes = {{"opcode", String, required}, {"operands", Exprs, watched}},
       .regions = 1,
       .traits = {Trait::over_result}},
  };
  for (const std::vector<OpKind>& more : {make_control_kinds(), asynchronous_kinds()})
    kinds.insert(kinds.end(), more.begin(), more.end());
  for (OpKind& kind : kinds)
    kind.attributes.push_back({"stage", Integer, watched});
  return kinds;
}

std::vector<CoordKind> make_coord_kinds() {
  const AttributeRule type{"type", Type, required};
  const AttributeRule size{"size", Index, required};
  const AttributeRule min{"min", Integer};
  const AttributeRule max{"max", Integer};
  const AttributeRule multiple{"multiple_of", Positive};
  const AttributeRule sized_by{"sized_by", String, watched};
  return {
      {"Parameter", {type, min, max, multiple}},
      {"Argument", {{"type", String, required}, {"value", Expr, required}}},
      {"Workgroup", {size, {"axis", Integer}}, true},
      {"Wavefront", {{"size", Positive, required}}, true},
      {"Lane", {{"size", Positive, required}}, true},
      {"ForLoop", {size}, true},
      {"Unroll", {{"size", Positive, required}}, true},
      {"Dimension", {size}, true},
      {"Tensor",
       {type,
        {"base", Index, required},
        {"sizes", Indices, required},
        {"strides", Indices, required}}},
      {"LDS",
       {type,
        {"size", Positive, required},
        {"slots", Positive},
        {"address", Integer},
        {"swizzle", Positive, watched},
        {"arrivals", Positive, watched},
        sized_by}},
      {"MacroTile", {type, {"axes", Indices, required}}},
      {"WaveTile",
       {type,
        {"dims", Indices, required},
        {"axes", Indices},
        {"layout", Indices},
        {"direct", Bool, watched},
        sized_by}},
      {"Variable", {type, {"time", String, required}, min, max, multiple}},
  };
}

} // namespace

const Role* OpKind::role(std::string_view wanted) const {
  for (const Role& candidate : roles)
    if (detail::spells(candidate.name.c_str(), wanted))
      return &candidate;
  return nullptr;
}

const std::vector<OpKind>& builtin_op_kinds() {
  static const std::vector<OpKind> kinds = make_op_kinds();
  return kinds;
}

const std::vector<CoordKind>& builtin_coord_kinds() {
  static const std::vector<CoordKind> kinds = make_coord_kinds();
  return kinds;
}

const CoordKind& coord_kind(std::string_view name) {
  for (const CoordKind& kind : builtin_coord_kinds())
    if (kind.name == name)
      return kind;
  fail("{} is not a kind of coordinate", name);
}

const char* edge_kind(std::string_view name) {
  for (const char* kind : {"Tile", "Flatten", "PassThrough", "Map", "Duplicate", "View"})
    if (kind == name)
      return kind;
  fail("{} is not a kind of edge", name);
}

} // namespace wavesmith::core
