// Every instruction names its rounding, which keeps ptxas from fusing or reordering them.
#include "floats.hpp"

#include "words.hpp"

#include <wavesmith/draft/approximations.hpp>
#include <wavesmith/draft/soft_formats.hpp>

#include <cfloat>

namespace ptx {
namespace {

using namespace wavesmith;

/// Operations on floats of one type. It is also the machine that follows a recipe.
class Floats {
public:
  Floats(Code& code, ws_type type)
      : code_(code), type_(type), width_(width_of(type)), bits_(bit_size(type)),
        fraction_bits_(type == WS_F64 ? 52 : 23), bias_(type == WS_F64 ? 1023 : 127) {}

  Operand number(double value) const {
    return type_ == WS_F64 ? fmt::format("0d{:016X}", encode(type_, value))
                           : fmt::format("0f{:08X}", encode(type_, value));
  }

  Operand apply(ws_opcode opcode, std::span<const Operand> operands) {
    static const std::map<ws_opcode, std::string_view> single_instructions{
        {WS_NEG, "neg"},
        {WS_ABS, "abs"},
        {WS_ADD, "add.rn"},
        {WS_SUB, "sub.rn"},
        {WS_MUL, "mul.rn"},
        {WS_FMA, "fma.rn"},
        {WS_DIV, "div.rn"},
        {WS_SQRT, "sqrt.rn"},
        {WS_MIN, "min"},
        {WS_MAX, "max"},
        {WS_QUICK_RCP, "rcp.approx.ftz"},
        {WS_QUICK_RSQRT, "rsqrt.approx.ftz"},
        {WS_QUICK_EXP2, "ex2.approx.ftz"}};
    if (const auto found = single_instructions.find(opcode); found != single_instructions.end())
      return real(found->second, fmt::format("{}", fmt::join(operands, ", ")));
    const Operand& a = operands.front();
    const Operand& b = operands[1 % operands.size()];
    switch (opcode) {
    case WS_FLOOR: return real(fmt::format("cvt.rmi.{}", type_name(type_)), a);
    case WS_ROUND: return real(fmt::format("cvt.rni.{}", type_name(type_)), a);
    case WS_MIN_NAN: return extreme_or_nan("min", a, b);
    case WS_MAX_NAN: return extreme_or_nan("max", a, b);
    case WS_LT: return compare("lt", a, b);
    case WS_LE: return compare("le", a, b);
    case WS_EQ: return compare("eq", a, b);
    case WS_NE: return compare("neu", a, b);
    case WS_SELECT: return real("selp", b, operands[2], a);
    case WS_SCALE: {
      const Operand product = real("mul.rn", a, b);
      return real("selp", number(0), product, compare("eq", a, number(0)));
    }
    case recipe::copy_sign: return real("copysign", b, a);
    case recipe::times_power: return times_power(a, b);
    case recipe::mantissa:
    case recipe::exponent: return split(a, opcode == recipe::mantissa);
    default: return follow_recipe(opcode, operands);
    }
  }

  template <class Compute>
  Operand seldom(const Operand& condition, const Operand& otherwise, const Compute& compute) {
    const Operand result = real("mov", otherwise);
    const std::string end = code_.fresh_label();
    code_.emit(fmt::format("@!{} bra", condition), end);
    code_.move(width_, result, compute());
    code_.place(end);
    return result;
  }

private:
  template <class... Operands> Operand real(std::string_view opcode, const Operands&... operands) {
    return code_.compute(width_, fmt::format("{}.{}", opcode, type_name(type_)), operands...);
  }
  /// On an integer as wide as the float. `opcode` ends in the letter of its type.
  template <class... Operands> Operand whole(std::string_view opcode, const Operands&... operands) {
    return code_.compute(width_, fmt::format("{}{}", opcode, bits_), operands...);
  }
  Operand compare(std::string_view relation, const Operand& a, const Operand& b) {
    return code_.compute(Width::predicate, fmt::format("setp.{}.{}", relation, type_name(type_)), a,
                         b);
  }

  /// f64 has no form that passes a NaN on.
  Operand extreme_or_nan(std::string_view name, const Operand& a, const Operand& b) {
    if (type_ == WS_F32)
      return real(fmt::format("{}.NaN", name), a, b);
    const Operand extreme = real(name, a, b);
    return real("selp", extreme, number(NAN), compare("num", a, b));
  }

  /// In two halves, each of which is a normal number.
  Operand times_power(Operand x, const Operand& power) {
    const Operand all = real(fmt::format("cvt.rni.s{}", bits_), power);
    const Operand half = whole("shr.s", all, 1);
    for (const Operand& part : {half, whole("sub.s", all, half)})
      x = real("mul.rn", x, whole("shl.b", whole("add.s", part, bias_), fraction_bits_));
    return x;
  }

  Operand split(const Operand& x, bool wants_mantissa) {
    constexpr int boost = 64;
    const Operand is_subnormal = compare("lt", x, number(type_ == WS_F64 ? DBL_MIN : FLT_MIN));
    const Operand normal =
        real("selp", real("mul.rn", x, number(std::ldexp(1, boost))), x, is_subnormal);
    if (wants_mantissa)
      return whole("or.b", whole("and.b", normal, (int64_t{1} << fraction_bits_) - 1),
                   encode(type_, 0.5));
    const Operand field = whole("shr.u", normal, fraction_bits_);
    const Operand exponent =
        whole("sub.s", field, whole("selp.s", bias_ - 1 + boost, bias_ - 1, is_subnormal));
    return code_.compute(width_, fmt::format("cvt.rn.{}.s{}", type_name(type_), bits_), exponent);
  }

  /// lg2.approx is not accurate near 1.
  Operand follow_recipe(ws_opcode opcode, std::span<const Operand> operands) {
    const std::optional<recipe::Term> term = recipe::Functions(type_, false).of(opcode);
    if (!term)
      fail("opcode {} does not take reals", opcode);
    return recipe::Follower<Floats, Operand>(*this, operands)(*term);
  }

  Code& code_;
  ws_type type_;
  Width width_;
  int bits_;
  int fraction_bits_;
  int bias_;
};

} // namespace

bool has_conversions(ws_type type) { return bit_size(type) > 8 && type != WS_TF32; }

Width width_of(ws_type type) {
  switch (type) {
  case WS_BOOL: return Width::predicate;
  case WS_F16:
  case WS_BF16: return Width::half;
  case WS_F64:
  case WS_I64: return Width::wide;
  default: return Width::word;
  }
}

Operand float_literal(Code& code, ws_type type, double value) {
  return code.compute(width_of(type),
                      fmt::format("mov.b{}", bit_size(type) < 16 ? 32 : bit_size(type)),
                      fmt::format("{:#x}", encode(type, value)));
}

Operand to_f32_sticky(Code& code, ws_type from, const Operand& value) {
  const bool is_real = from == WS_F64;
  const std::string type = fmt::format("{}{}", is_real ? 'f' : 's', bit_size(from));
  const Operand cut = code.compute(Width::word, "cvt.rz.f32." + type, value);
  const Operand back =
      code.compute(width_of(from), fmt::format("cvt{}.{}.f32", is_real ? "" : ".rzi", type), cut);
  const Operand is_inexact = code.compute(Width::predicate, "setp.ne." + type, back, value);
  return code.select(Width::word, is_inexact, code.compute(Width::word, "or.b32", cut, 1), cut);
}

Operand convert_float(Code& code, ws_type to, ws_type from, const Operand& value) {
  // Narrower types widen exactly, so a stop at f32 changes nothing.
  if (from != WS_F64 && from != WS_F32 && to != WS_F32)
    return convert_float(code, to, WS_F32, convert_float(code, WS_F32, from, value));
  Words words(code);
  if (from == to || from == WS_TF32)
    return value;
  if (bit_size(from) <= 8)
    return SoftFormats(words).to_f32(from, value, 0);
  // Before sm_90, no instruction goes there at once.
  if (from == WS_F64 && to == WS_BF16)
    return convert_float(code, to, WS_F32, to_f32_sticky(code, from, value));
  if (!has_conversions(to))
    return SoftFormats(words).round(to, from == WS_F32 ? value : to_f32_sticky(code, from, value));
  return code.compute(width_of(to),
                      fmt::format("cvt{}.{}.{}", bit_size(to) < bit_size(from) ? ".rn" : "",
                                  type_name(to), type_name(from)),
                      value);
}

Operand apply_float(Code& code, ws_opcode opcode, ws_type type, std::span<const Operand> operands) {
  return Floats(code, type).apply(opcode, operands);
}

} // namespace ptx
