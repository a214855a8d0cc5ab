#include "core/expr/pool.hpp"

#include "core/expr/opcodes.hpp"
#include "core/limits.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>

namespace wavesmith::core {

namespace {

bool accepts(Takes takes, ws_type type) {
  const bool integer = type == WS_I64 || type == WS_I32;
  const bool real = type == WS_F64 || type == WS_F32;
  switch (takes) {
  case Takes::Anything: return true;
  case Takes::Numbers: return integer || real;
  case Takes::Integers: return integer;
  case Takes::Reals: return real;
  case Takes::Singles: return type == WS_F32;
  case Takes::Bits: return integer || type == WS_BOOL;
  case Takes::Bools: return type == WS_BOOL;
  case Takes::Indices: return type == WS_I64;
  }
  return false;
}

void check_type(ws_type type) {
  if (type >= type_table.size())
    fail("{} is not a type", type);
}

/// Sums sort by their hashes. Boost's hash of a text changes between its releases, and the emitted
/// code would change with it.
uint64_t hash_of_name(std::string_view name) {
  uint64_t hash = 0;
  for (size_t done = 0; done <= name.size(); done += 4) {
    const std::string_view part = name.substr(done, 4);
    uint32_t word = part.size() < 4 ? 1U << 8 * part.size() : 0;
    for (size_t i = 0; i < part.size(); ++i)
      word |= uint32_t{static_cast<unsigned char>(part[i])} << 8 * i;
    boost::hash_combine(hash, word);
  }
  return hash;
}

} // namespace

ws_expr ExprPool::literal(ws_type type, ws_scalar value) {
  if (type == WS_I64)
    return integer(value.integer);
  check_type(type);
  return any_literal(type, convert_scalar(type, is_float(type) ? WS_F64 : WS_I64, value));
}

ws_expr ExprPool::any_literal(ws_type type, ws_scalar value) {
  const auto matches = [&](ws_expr known) {
    const ws_expr_node& node = table_[known].node;
    return node.opcode == WS_LITERAL && node.type == type && node.literal.integer == value.integer;
  };
  return index_.find_or_add(mix(type, value.integer), matches, [&] {
    uint64_t hash = 0;
    boost::hash_combine(hash, type);
    boost::hash_combine(hash, value.integer);
    return add({.node = {.opcode = WS_LITERAL, .type = type, .literal = value}, .hash = hash});
  });
}

ws_expr ExprPool::reference(ws_coord coordinate, ws_type type, std::string_view spelling) {
  return add({.node = {.opcode = WS_REFERENCE, .type = type, .coordinate = coordinate},
              .hash = hash_of_name(spelling),
              .leaves = uint64_t{1} << coordinate.id % 64});
}

ws_expr ExprPool::convert(ws_type type, ws_expr operand) {
  check_type(type);
  const auto matches = [&](ws_expr known) {
    const ws_expr_node& node = table_[known].node;
    return node.opcode == WS_CONVERT && node.type == type && node.operands[0].id == operand.id;
  };
  return index_.find_or_add(mix(mix(WS_CONVERT, type), operand.id), matches,
                            [&] { return add_operation(WS_CONVERT, type, {&operand, 1}); });
}

/// Most nodes are asked for again and again, and only a new one needs its types checked.
ws_expr ExprPool::apply(ws_opcode opcode, std::span<const ws_expr> operands) {
  if (opcode <= WS_CONVERT || opcode >= opcode_table.size())
    fail("{} is not an opcode that takes operands", opcode);
  uint64_t key = uint64_t{opcode} << 24;
  for (const ws_expr operand : operands)
    key = mix(key, operand.id);
  const auto matches = [&](ws_expr known) {
    const ExprData& data = table_[known];
    return data.node.opcode == opcode &&
           std::ranges::equal(data.operands(), operands, {}, &ws_expr::id, &ws_expr::id);
  };
  return index_.find_or_add(key, matches, [&] {
    return add_operation(opcode, checked_type(opcode, operands), operands);
  });
}

ws_type ExprPool::checked_type(ws_opcode opcode, std::span<const ws_expr> operands) {
  const OpcodeInfo& info = opcode_table[opcode];
  if (operands.size() != info.arity)
    fail("{} takes {} operands, not {}", info.spelling, info.arity, operands.size());

  const auto node = [&](size_t i) -> const ws_expr_node& { return table_[operands[i]].node; };
  const size_t first = opcode == WS_SELECT || opcode == WS_CALL ? 1 : 0;
  const ws_type type = node(first).type;
  if (opcode == WS_SELECT && node(0).type != WS_BOOL)
    fail("the condition of select must be a bool, not {}", type_name(node(0).type));
  if (opcode == WS_CALL && (node(0).opcode != WS_LITERAL || node(0).type != WS_I64))
    fail("call takes the number of a function, and two arguments");
  if (opcode == WS_LOOKUP &&
      (node(0).opcode != WS_REFERENCE || node(1).type != WS_I64 || node(2).type != WS_BOOL))
    fail("lookup takes a tensor, an address and a condition");
  for (size_t i = first; i < operands.size() && opcode != WS_LOOKUP; ++i)
    if (node(i).type != type)
      fail("the operands of {} must have one type, but are {} and {}", info.spelling,
           type_name(type), type_name(node(i).type));
  if (!accepts(info.takes, type))
    fail("{} does not take {}", info.spelling, type_name(type));
  if (opcode == WS_WITHIN && (node(1).opcode != WS_LITERAL || node(2).opcode != WS_LITERAL ||
                              node(1).literal.integer > node(2).literal.integer))
    fail("the bounds of within must be two constants, the lower first");
  const bool gives_bool = is_comparison(opcode) || opcode == WS_IN_RANGE;
  return gives_bool ? ws_type{WS_BOOL} : type;
}

ws_expr ExprPool::add_operation(ws_opcode opcode, ws_type type, std::span<const ws_expr> operands) {
  ws_expr_node node{.opcode = opcode, .type = type};
  uint64_t hash = opcode << 8 | type;
  uint64_t leaves = 0;
  for (const ws_expr operand : operands) {
    const ExprData& inner = table_[operand];
    node.operands[node.arity++] = operand;
    boost::hash_combine(hash, inner.hash);
    leaves |= inner.leaves;
  }
  return add({.node = node, .hash = hash, .leaves = leaves});
}

ws_expr ExprPool::add(ExprData data) {
  for (const ws_expr operand : data.operands()) {
    data.height = std::max(data.height, table_[operand].height + 1);
    data.terms += table_[operand].terms;
  }
  if (data.height > limits::expression_height)
    refuse("an expression chains more than {} operations", limits::expression_height);
  if (data.terms > limits::expression_terms)
    refuse("an expression grows past {} terms once the names in it are written out",
           limits::expression_terms);
  if (table_.size() == limits::expressions)
    refuse("the graph grows past the limit of {} expressions", limits::expressions);
  return table_.add(data);
}

std::span<const ws_coord> ExprPool::references(ws_expr expr) {
  ExprData& data = table_[expr];
  if (data.leaves == 0 || !data.references.empty())
    return data.references;
  if (data.node.opcode == WS_REFERENCE)
    return data.references = {&data.node.coordinate, 1};
  const std::span<const ws_coord> first = references(data.node.operands[0]);
  boost::container::small_vector<ws_coord, 16> all(first.begin(), first.end());
  for (const ws_expr operand : data.operands().subspan(1))
    for (const ws_coord coordinate : references(operand))
      if (std::ranges::find(all, coordinate.id, &ws_coord::id) == all.end())
        all.push_back(coordinate);
  return data.references =
             all.size() == first.size() ? first : arena_.keep<ws_coord>({all.data(), all.size()});
}

} // namespace wavesmith::core
