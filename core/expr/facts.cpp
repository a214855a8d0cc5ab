// The evaluation time, range and divisibility of an expression.
#include "core/expr/expr.hpp"
#include "core/expr/range.hpp"
#include "core/graph/descent.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::core {

namespace {

ws_facts any_value(ws_type type) {
  if (is_float(type) || type == WS_I64)
    return {WS_TRANSLATION, -unbounded, unbounded, 1};
  return {WS_TRANSLATION, least_integer(type), largest_integer(type), 1};
}

ws_facts declared_facts(Store& store, ws_coord coordinate, ws_type type, ws_time time) {
  const ws_facts any = any_value(type);
  const int64_t min = std::max(store.attribute(coordinate, "min").integer_or(any.min), any.min);
  const int64_t max = store.attribute(coordinate, "max").integer_or(any.max);
  if (min > max)
    fail("`min` is above `max`, so {} has no value", store.coordinates[coordinate].spelling);
  return {time, min, max,
          std::max<int64_t>(store.attribute(coordinate, "multiple_of").integer_or(1), 1)};
}

ws_time variable_time(Store& store, ws_coord variable) {
  const std::string_view name = store.attribute(variable, "time").string();
  for (const ws_time time : {WS_WORKGROUP, WS_WAVE, WS_LANE})
    if (time_names[time] == name)
      return time;
  fail("a Variable's time is \"workgroup\", \"wave\" or \"lane\", not \"{}\"", name);
}

ws_facts dimension_facts(Store& store, ws_coord dimension) {
  if (const ws_expr definition = definition_of(store, dimension); definition.id != 0)
    return facts(store, definition);
  const CoordData& data = store.coordinates[dimension];
  const int64_t size = facts(store, store.size_of(dimension)).max;
  const int64_t last = std::max<int64_t>(size - 1, 0);
  if (data.is("Workgroup"))
    return {WS_WORKGROUP, 0, std::min<int64_t>(last, INT32_MAX), 1};
  if (data.is("ForLoop") || data.is("Unroll"))
    return {WS_WORKGROUP, 0, last, 1};
  return {data.is("Wavefront") ? WS_WAVE : WS_LANE, 0, last, 1};
}

ws_facts leaf_facts(Store& store, ws_coord coordinate, ws_type type) {
  const CoordData& data = store.coordinates[coordinate];
  if (data.kind->is_dimension)
    return dimension_facts(store, coordinate);
  if (data.is("Parameter"))
    return declared_facts(store, coordinate, type, WS_LAUNCH);
  if (data.is("Variable"))
    return declared_facts(store, coordinate, type, variable_time(store, coordinate));
  ws_facts result = any_value(type);
  if (data.is("Argument"))
    result = facts(store, store.attribute(coordinate, "value").expr().raw());
  result.time = data.is("Argument") ? WS_LAUNCH : data.is("Tensor") ? WS_WORKGROUP : WS_LANE;
  return result;
}

ws_facts quotient(ws_opcode opcode, const ws_facts& a, const ws_facts& b) {
  const int64_t largest = std::max(a.max, -a.min);
  if (b.min < 0)
    return {0, -largest, largest, 1};
  const auto divide = [&](int64_t x, int64_t y) {
    return apply_integer(opcode, x, std::max<int64_t>(y, 1));
  };
  ws_facts result{0, std::min(divide(a.min, b.min), divide(a.min, b.max)),
                  std::max(divide(a.max, b.min), divide(a.max, b.max)), 1};
  if (b.min == b.max && b.min > 0 && a.multiple_of % b.min == 0)
    result.multiple_of = a.multiple_of / b.min;
  return b.min == 0 ? either_of(result, exactly(0)) : result;
}

ws_facts remainder(const ws_facts& a, const ws_facts& b) {
  ws_facts result{0, std::min<int64_t>(b.min, -1) + 1, std::max<int64_t>(b.max - 1, 0),
                  std::gcd(a.multiple_of, b.multiple_of)};
  if (a.min >= 0)
    result.max = std::min(result.max, a.max);
  return result;
}

/// The smallest number of the form 2^n - 1 that covers every value, and its complement too.
int64_t covering_mask(const ws_facts& a) {
  const auto width = std::bit_width(static_cast<uint64_t>(std::max(a.max, ~a.min)));
  return static_cast<int64_t>((uint64_t{1} << width) - 1);
}

ws_facts bitwise(ws_opcode opcode, const ws_facts& a, const ws_facts& b) {
  const int64_t mask = std::max(covering_mask(a), covering_mask(b));
  const int64_t common = std::gcd(a.multiple_of, b.multiple_of);
  ws_facts result{0, a.min < 0 || b.min < 0 ? std::max(~mask, -unbounded) : 0, mask,
                  common & -common};
  if (opcode == WS_AND && (a.min >= 0 || b.min >= 0)) {
    result.min = 0;
    result.max = std::min(a.min >= 0 ? a.max : unbounded, b.min >= 0 ? b.max : unbounded);
  }
  return result;
}

ws_facts power_of_two(const ws_facts& exponent) {
  return {0, int64_t{1} << exponent.min, int64_t{1} << exponent.max, int64_t{1} << exponent.min};
}

ws_facts integer_facts(ws_opcode opcode, const std::array<ws_facts, 3>& operands) {
  const auto& [a, b, c] = operands;
  const bool plain_shift = b.min >= 0 && b.max < 63;
  const auto at_bounds = [&](int64_t multiple) {
    return ws_facts{0, apply_integer(opcode, a.min, b.min), apply_integer(opcode, a.max, b.max),
                    multiple};
  };
  switch (opcode) {
  case WS_CONVERT:
  case WS_UNIFORM: return a;
  case WS_NEG: return product_of(a, exactly(-1));
  case WS_ABS: return {0, 0, std::max(a.max, -a.min), a.multiple_of};
  case WS_BIT_WIDTH: return at_bounds(1);
  case WS_ADD: return sum_of(a, b);
  case WS_SUB: return sum_of(a, product_of(b, exactly(-1)));
  case WS_MUL:
  case WS_SCALE: return product_of(a, b);
  case WS_DIV:
  case WS_CEIL_DIV: return quotient(opcode, a, b);
  case WS_MOD: return remainder(a, b);
  case WS_MUL_HIGH:
    if (std::min(a.min, b.min) >= 0 && std::max(a.max, b.max) <= UINT32_MAX)
      return at_bounds(1);
    return {0, 0, UINT32_MAX, 1};
  case WS_MIN:
  case WS_MAX: return at_bounds(std::gcd(a.multiple_of, b.multiple_of));
  case WS_SHL: return plain_shift ? product_of(a, power_of_two(b)) : any_value(WS_I64);
  case WS_SHR:
    return plain_shift ? quotient(WS_DIV, a, power_of_two(b))
                       : either_of({0, a.min, a.max, 1}, {0, a.min < 0 ? -1 : 0, 0, 1});
  case WS_AND:
  case WS_OR:
  case WS_XOR: return bitwise(opcode, a, b);
  case WS_SELECT: return either_of(b, c);
  case WS_WITHIN:
    return {0, std::clamp(a.min, b.min, c.max), std::clamp(a.max, b.min, c.max), a.multiple_of};
  default: return any_value(WS_I64);
  }
}

ws_facts compute(Store& store, const ws_expr_node& node) {
  const ws_facts any = any_value(node.type);
  if (node.opcode == WS_LITERAL)
    return is_float(node.type) ? any : exactly(node.literal.integer);
  if (node.opcode == WS_REFERENCE)
    return leaf_facts(store, node.coordinate, node.type);

  std::array<ws_facts, 3> operands{};
  ws_time time = WS_TRANSLATION;
  for (size_t i = 0; i < node.arity; ++i) {
    operands[i] = facts(store, node.operands[i]);
    time = std::max(time, operands[i].time);
  }
  ws_facts result =
      is_float(node.type) || node.type == WS_BOOL ? any : integer_facts(node.opcode, operands);
  if (result.min < any.min || result.max > any.max)
    result = any; // it may wrap or saturate
  const ws_time latest = node.opcode == WS_UNIFORM ? WS_WORKGROUP
                         : node.opcode == WS_ANY   ? WS_WAVE
                                                   : WS_LANE;
  result.time = std::min(time, latest);
  return result;
}

} // namespace

ws_facts work_out_facts(Store& store, ExprData& data) {
  constexpr uint64_t in_progress = UINT64_MAX;
  if (data.facts_in == in_progress)
    fail("a coordinate's attributes depend on the coordinate itself");
  const Descent descent(store);
  data.facts_in = in_progress;
  try {
    data.facts = compute(store, data.node);
  } catch (const Error&) {
    data.facts_in = 0;
    throw;
  }
  data.facts_in = store.coordinates.index_epoch();
  return data.facts;
}

} // namespace wavesmith::core
