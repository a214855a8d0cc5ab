// Indices are exact i64 in the graph. Here they take 32 bits wherever their ranges allow that, or
// their user wants no more.
#include "floats.hpp"
#include "values.hpp"

#include <bit>

namespace ptx {

using namespace wavesmith;

namespace {

int bits_of(Width width) { return width == Width::wide ? 64 : 32; }
bool may_be_negative(Expr expr) { return expr.facts().min < 0; }

/// A type that holds all of some values.
struct Holder {
  explicit Holder(const std::vector<Expr>& values)
      : is_signed(std::ranges::any_of(values, may_be_negative)) {
    for (const Expr value : values)
      if (!(is_signed ? Range(value).fits_signed() : Range(value).fits_word()))
        width = Width::wide;
  }

  std::string typed(std::string_view opcode) const {
    return fmt::format("{}.{}{}", opcode, is_signed ? 's' : 'u', bits_of(width));
  }

  bool is_signed;
  Width width = Width::word;
};

std::optional<int> exponent_of(Expr expr) {
  const int64_t value = expr.constant().value_or(0);
  return value > 0 && std::has_single_bit(static_cast<uint64_t>(value))
             ? std::optional(std::countr_zero(static_cast<uint64_t>(value)))
             : std::nullopt;
}

/// PTX rounds towards zero, and leaves a division by zero open.
Operand divide(Code& code, Expr expr, const Holder& type, const Operand& a, const Operand& b) {
  const auto apply = [&](std::string_view opcode, const auto&... operands) {
    return code.compute(type.width, type.typed(opcode), operands...);
  };
  const auto test = [&](std::string_view relation, const Operand& value) {
    return code.compute(Width::predicate, type.typed(fmt::format("setp.{}", relation)), value, 0);
  };
  Operand quotient = apply("div", a, b);
  Operand rest = apply("sub", a, apply("mul.lo", quotient, b));
  const Operand has_rest = test("ne", rest);
  if (type.is_signed) {
    const Operand signs =
        code.compute(type.width, fmt::format("xor.b{}", bits_of(type.width)), rest, b);
    const Operand went_up = code.compute(Width::predicate, "and.pred", has_rest, test("lt", signs));
    quotient = code.select(type.width, went_up, apply("sub", quotient, 1), quotient);
    rest = code.select(type.width, went_up, apply("add", rest, b), rest);
  }
  if (expr.opcode() == WS_CEIL_DIV)
    quotient = code.select(type.width, has_rest, apply("add", quotient, 1), quotient);
  const Operand result = expr.opcode() == WS_MOD ? rest : quotient;
  return expr.operand(1).facts().min > 0 ? result
                                         : code.select(type.width, test("eq", b), "0", result);
}

} // namespace

Operand Values::resized(const Operand& value, Width from, Width to, bool is_signed) {
  if (from == to)
    return value;
  return code_.compute(to,
                       to == Width::word ? "cvt.u32.u64"
                       : is_signed       ? "cvt.s64.s32"
                                         : "cvt.u64.u32",
                       value);
}

Operand Values::integer(Expr expr, Width width) {
  if (const std::optional<int64_t> value = expr.constant())
    return std::to_string(width == Width::word ? static_cast<int32_t>(*value) : *value);
  return remembered(expr, width, [&] { return compute_integer(expr, width); });
}

Operand Values::compute_integer(Expr expr, Width width) {
  if (expr.type() == WS_BOOL)
    return code_.select(width, of(expr), "1", "0");
  if (expr.opcode() == WS_REFERENCE) {
    const Coord coordinate = coordinate_of(expr);
    const Width own = coordinate.is("WaveTile") ? width_of(expr.type()) : width_for(coordinate);
    return resized(leaf(coordinate), own, width, may_be_negative(expr));
  }
  if (width == Width::wide && Range(expr).fits_word())
    return resized(word(expr), Width::word, width, may_be_negative(expr));
  switch (expr.opcode()) {
  case WS_WITHIN:
  case WS_UNIFORM: return integer(expr.operand(0), width);
  case WS_LOOKUP: return resized(look_up(expr), width_of(expr.type()), width, true);
  case WS_CONVERT: return to_integer(expr, width);
  case WS_SELECT: {
    const Operand condition = of(expr.operand(0));
    const Operand yes = integer(expr.operand(1), width);
    return code_.select(width, condition, yes, integer(expr.operand(2), width));
  }
  case WS_ADD:
  case WS_SUB:
  case WS_MUL:
  case WS_SCALE:
  case WS_AND:
  case WS_OR:
  case WS_XOR: return wrapping(expr, width);
  case WS_NEG:
    return code_.compute(width, fmt::format("neg.s{}", bits_of(width)),
                         integer(expr.operand(0), width));
  case WS_MUL_HIGH: {
    const Operand a = word(expr.operand(0));
    return resized(code_.compute(Width::word, "mul.hi.u32", a, word(expr.operand(1))), Width::word,
                   width, false);
  }
  default: return exact(expr, width);
  }
}

/// Conversions saturate, and turn NaN into 0.
Operand Values::to_integer(Expr expr, Width width) {
  const Expr from = expr.operand(0);
  const Width own = width_of(expr.type());
  if (bit_size(expr.type()) < 32) {
    const Expr whole = convert(WS_I32, from);
    return integer(
        minimum(maximum(whole, least_integer(expr.type())), largest_integer(expr.type())), width);
  }
  if (is_float(from.type())) {
    const ws_type type = from.type() == WS_F64 ? WS_F64 : WS_F32;
    const Operand real = of(convert(type, from));
    const Operand rounded =
        code_.compute(own, fmt::format("cvt.rni.s{}.{}", bits_of(own), type_name(type)), real);
    const Operand is_number = apply_float(code_, WS_EQ, type, std::array{real, real});
    return resized(code_.select(own, is_number, rounded, "0"), own, width, true);
  }
  if (own == Width::word && !Range(from).fits_signed())
    return code_.compute(own, "cvt.sat.s32.s64", wide(from));
  return integer(from, width);
}

/// Operations whose low bits depend only on their operands' low bits.
Operand Values::wrapping(Expr expr, Width width) {
  static const std::map<ws_opcode, std::string_view> opcodes{
      {WS_ADD, "add.s"}, {WS_SUB, "sub.s"}, {WS_MUL, "mul.lo.s"}, {WS_SCALE, "mul.lo.s"},
      {WS_AND, "and.b"}, {WS_OR, "or.b"},   {WS_XOR, "xor.b"}};
  const Holder type(expr.operands());
  const bool widens = expr.opcode() == WS_MUL && width == Width::wide && type.width == Width::word;
  const Operand a = integer(expr.operand(0), widens ? Width::word : width);
  const Operand b = integer(expr.operand(1), widens ? Width::word : width);
  return code_.compute(width,
                       widens ? type.typed("mul.wide")
                              : fmt::format("{}{}", opcodes.at(expr.opcode()), bits_of(width)),
                       a, b);
}

/// Operations that must see the whole of their operands.
Operand Values::exact(Expr expr, Width width) {
  const ws_opcode opcode = expr.opcode();
  const std::optional<int> exponent =
      expr.node().arity == 2 ? exponent_of(expr.operand(1)) : std::nullopt;
  if (opcode == WS_MOD && exponent) {
    const Operand mask = integer(expr.operand(1) - 1, width);
    return code_.compute(width, fmt::format("and.b{}", bits_of(width)),
                         integer(expr.operand(0), width), mask);
  }
  std::vector<Expr> values = expr.operands();
  values.push_back(expr);
  const Holder type(values);
  const auto apply = [&](std::string_view name, const auto&... operands) {
    return resized(code_.compute(type.width, name, operands...), type.width, width, type.is_signed);
  };
  const Operand a = integer(expr.operand(0), type.width);
  if (opcode == WS_ABS)
    return type.is_signed ? apply(type.typed("abs"), a) : resized(a, type.width, width, false);
  if (opcode == WS_BIT_WIDTH) {
    const Operand positive = code_.compute(type.width, type.typed("max"), a, 0);
    const Operand zeros =
        code_.compute(Width::word, fmt::format("clz.b{}", bits_of(type.width)), positive);
    return resized(code_.compute(Width::word, "sub.s32", bits_of(type.width), zeros), Width::word,
                   width, false);
  }
  if (opcode == WS_DIV && exponent)
    return apply(type.typed("shr"), a, *exponent);
  if (opcode == WS_SHL || opcode == WS_SHR)
    return apply(opcode == WS_SHR ? type.typed("shr") : fmt::format("shl.b{}", bits_of(type.width)),
                 a, word(expr.operand(1) & 63));
  const Operand b = integer(expr.operand(1), type.width);
  if (opcode == WS_MIN || opcode == WS_MAX)
    return apply(type.typed(opcode == WS_MIN ? "min" : "max"), a, b);
  return resized(divide(code_, expr, type, a, b), type.width, width, type.is_signed);
}

Operand Values::compare(Expr expr) {
  static const std::map<ws_opcode, std::string_view> opcodes{
      {WS_LT, "setp.lt"}, {WS_LE, "setp.le"}, {WS_EQ, "setp.eq"}, {WS_NE, "setp.ne"}};
  const Holder type(expr.operands());
  const Operand a = integer(expr.operand(0), type.width);
  const Operand b = integer(expr.operand(1), type.width);
  return code_.compute(Width::predicate, type.typed(opcodes.at(expr.opcode())), a, b);
}

} // namespace ptx
