#include "core/expr/pool.hpp"

#include "core/expr/opcodes.hpp"

#include <wavesmith/arithmetic.hpp>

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

bool same_node(const ws_expr_node& a, const ws_expr_node& b) {
  return a.opcode == b.opcode && a.type == b.type && a.literal.integer == b.literal.integer &&
         a.coordinate.id == b.coordinate.id &&
         std::ranges::equal(a.operands, b.operands, {}, &ws_expr::id, &ws_expr::id);
}

} // namespace

ws_expr ExprPool::literal(ws_type type, ws_scalar value) {
  check_type(type);
  ExprData data{.node = {.opcode = WS_LITERAL, .type = type}};
  data.node.literal =
      type == WS_I64 ? value : convert_scalar(type, is_float(type) ? WS_F64 : WS_I64, value);
  boost::hash_combine(data.hash, type);
  boost::hash_combine(data.hash, data.node.literal.integer);
  return intern(data);
}

ws_expr ExprPool::reference(ws_coord coordinate, ws_type type, std::string_view spelling) {
  return intern({.node = {.opcode = WS_REFERENCE, .type = type, .coordinate = coordinate},
                 .hash = boost::hash_value(spelling),
                 .leaves = uint64_t{1} << coordinate.id % 64});
}

ws_expr ExprPool::convert(ws_type type, ws_expr operand) {
  check_type(type);
  return combine(WS_CONVERT, type, {&operand, 1});
}

ws_expr ExprPool::apply(ws_opcode opcode, std::span<const ws_expr> operands) {
  if (opcode <= WS_CONVERT || opcode >= opcode_table.size())
    fail("{} is not an opcode that takes operands", opcode);
  const OpcodeInfo& info = opcode_table[opcode];
  if (operands.size() != info.arity)
    fail("{} takes {} operands, not {}", info.spelling, info.arity, operands.size());

  const auto node = [&](size_t i) -> const ws_expr_node& { return table_[operands[i]].node; };
  const size_t first = opcode == WS_SELECT ? 1 : 0;
  const ws_type type = node(first).type;
  if (opcode == WS_SELECT && node(0).type != WS_BOOL)
    fail("the condition of select must be a bool, not {}", type_name(node(0).type));
  for (size_t i = first; i < operands.size(); ++i)
    if (node(i).type != type)
      fail("the operands of {} must have one type, but are {} and {}", info.spelling,
           type_name(type), type_name(node(i).type));
  if (!accepts(info.takes, type))
    fail("{} does not take {}", info.spelling, type_name(type));
  if (opcode == WS_WITHIN && (node(1).opcode != WS_LITERAL || node(2).opcode != WS_LITERAL ||
                              node(1).literal.integer > node(2).literal.integer))
    fail("the bounds of within must be two constants, the lower first");
  return combine(opcode, is_comparison(opcode) ? ws_type{WS_BOOL} : type, operands);
}

ws_expr ExprPool::combine(ws_opcode opcode, ws_type type, std::span<const ws_expr> operands) {
  ExprData data{.node = {.opcode = opcode, .type = type}, .hash = opcode << 8 | type};
  for (const ws_expr operand : operands) {
    const ExprData& inner = table_[operand];
    data.node.operands[data.node.arity++] = operand;
    boost::hash_combine(data.hash, inner.hash);
    data.leaves |= inner.leaves;
  }
  return intern(data);
}

/// The bucket that holds the node, or the empty one where it belongs.
ExprPool::Bucket& ExprPool::bucket_for(const ExprData& data) {
  for (size_t probe = data.hash;; ++probe) {
    Bucket& bucket = buckets_[probe & (buckets_.size() - 1)];
    if (bucket.expr.id == 0 ||
        (bucket.hash == data.hash && same_node(table_[bucket.expr].node, data.node)))
      return bucket;
  }
}

ws_expr ExprPool::intern(const ExprData& data) {
  if (table_.size() * 2 >= buckets_.size()) {
    buckets_.assign(buckets_.size() * 4, {});
    for (size_t i = 0; i < table_.size(); ++i) {
      const ExprData& known = table_[table_.handle(i)];
      bucket_for(known) = {known.hash, table_.handle(i)};
    }
  }
  Bucket& bucket = bucket_for(data);
  if (bucket.expr.id == 0)
    bucket = {data.hash, table_.add(data)};
  return bucket.expr;
}

} // namespace wavesmith::core
