#include "values.hpp"

#include "floats.hpp"

#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/functions.hpp>

namespace ptx {

using namespace wavesmith;

Values::Values(Code& code, Tiles& tiles, Op kernel)
    : code_(code), tiles_(tiles), arguments_(lay_out_arguments(kernel)) {
  // Only a shuffle shows ptxas that all lanes agree, as they must on wgmma's descriptors.
  if (!kernel.descendants("GroupMultiply").empty())
    wave_ = code_.pinned(
        code_.compute(Width::word, "shr.u32", code_.compute(Width::word, "mov.u32", "%tid.x"), 5),
        true);
}

void Values::move_to(Op op, Bindings element) {
  op_ = op;
  element_ = std::move(element);
  known_of_element_.clear();
}

Width Values::width_for(Coord variable) {
  const Expr value = variable;
  // A counter passes its last value by one.
  const bool has_room = !variable.is("ForLoop") || value.facts().max < UINT32_MAX;
  return value.type() == WS_I64 && Range(value).fits_word() && has_room ? Width::word
                                                                        : width_of(value.type());
}

Operand Values::home(Coord variable) {
  Operand& home = homes_[variable];
  if (home.empty())
    home = code_.fresh(width_for(variable));
  return home;
}

Operand Values::fitted(Expr expr, Coord variable) {
  return expr.type() == WS_I64 ? integer(expr, width_for(variable)) : of(expr);
}

Operand Values::of(Expr expr) {
  const Width width = width_of(expr.type());
  if (!is_float(expr.type()) && expr.type() != WS_BOOL)
    return integer(expr, width);
  return remembered(expr, width, [&] { return not_integer(expr); });
}

Operand Values::argument(Coord coordinate) {
  const auto passed = std::ranges::find(arguments_, coordinate, &PassedArgument::coordinate);
  if (passed == arguments_.end())
    fail("%{} is not among the arguments of the kernel that uses it", coordinate.name());
  const Operand place = fmt::format("[{}+{}]", arguments_symbol, passed->offset);
  const Width width = passed->bytes == 8 ? Width::wide : Width::word;
  const Operand value = code_.compute(width, fmt::format("ld.param.b{}", passed->bytes * 8), place);
  return resized(value, width, width_for(coordinate), passed->type == "i32");
}

/// In a register of width_for() it.
Operand Values::leaf(Coord coordinate) {
  if (coordinate.is("WaveTile"))
    return tiles_.read(Tiles::place(op_, coordinate, element_));
  if (coordinate.is("Variable") || homes_.contains(coordinate))
    return home(coordinate);
  if (coordinate.is("Argument"))
    return argument(coordinate);
  if (coordinate.is("Workgroup")) {
    const auto axis =
        static_cast<char>('x' + std::clamp<int64_t>(coordinate.get("axis").integer_or(0), 0, 2));
    const Operand number = code_.compute(Width::word, "mov.u32", fmt::format("%ctaid.{}", axis));
    return resized(number, Width::word, width_for(coordinate), false);
  }
  if (!coordinate.is("Lane") && !coordinate.is("Wavefront"))
    refuse("{} is above instruction level: nothing gives %{} a value", op_.text(),
           coordinate.name());
  const Operand thread = code_.compute(Width::word, "mov.u32", "%tid.x");
  return coordinate.is("Lane") ? code_.compute(Width::word, "and.b32", thread, 31)
         : wave_.empty()       ? code_.compute(Width::word, "shr.u32", thread, 5)
                               : wave_;
}

Operand Values::look_up(Expr lookup) {
  const Operand address = wide(lookup.operand(1));
  const Operand valid = of(lookup.operand(2));
  const Operand value = code_.fresh(width_of(lookup.type()));
  code_.move(width_of(lookup.type()), value, "0");
  code_.emit(fmt::format("@{} ld.global.b{}", valid, bit_size(lookup.type())), value,
             fmt::format("[{}]", address));
  return value;
}

Operand Values::to_float(Expr expr) {
  const Expr from = expr.operand(0);
  if (is_float(from.type()))
    return convert_float(code_, expr.type(), from.type(), of(from));
  if (!has_conversions(expr.type()))
    return of(convert(expr.type(), convert(WS_F64, from)));
  const bool is_word = Range(from).fits_signed();
  const Operand whole = is_word ? word(from) : wide(from);
  // Before sm_90, no instruction goes there at once.
  if (expr.type() == WS_BF16)
    return convert_float(code_, WS_BF16, WS_F32,
                         to_f32_sticky(code_, is_word ? WS_I32 : WS_I64, whole));
  return code_.compute(width_of(expr.type()),
                       fmt::format("cvt.rn.{}.s{}", type_name(expr.type()), is_word ? 32 : 64),
                       whole);
}

Operand Values::logic(Expr expr) {
  const auto predicate = [&](std::string_view opcode, const auto&... operands) {
    return code_.compute(Width::predicate, opcode, operands...);
  };
  const Expr first = expr.operand(0);
  if (expr.opcode() == WS_CONVERT)
    return is_float(first.type())
               ? of(not_equal(first.type() == WS_F64 ? first : convert(WS_F32, first), 0))
               : predicate("setp.ne.s64", wide(first), 0);
  if (expr.opcode() == WS_IN_RANGE)
    return of(spelled_out(expr));
  if (first.type() != WS_BOOL)
    return compare(expr);
  const Operand a = of(first);
  if (expr.opcode() == WS_ANY)
    return predicate("vote.sync.any.pred", a, -1);
  if (expr.opcode() == WS_NOT)
    return predicate("not.pred", a);
  const Operand b = of(expr.operand(1));
  switch (expr.opcode()) {
  case WS_AND: return predicate("and.pred", a, b);
  case WS_OR: return predicate("or.pred", a, b);
  case WS_XOR: return predicate("xor.pred", a, b);
  case WS_SELECT: {
    const Operand yes = predicate("and.pred", a, b);
    const Operand no = of(expr.operand(2));
    return predicate("or.pred", yes, predicate("and.pred", predicate("not.pred", a), no));
  }
  default: return compare(expr);
  }
}

Operand Values::not_integer(Expr expr) {
  const ws_expr_node& node = expr.node();
  if (node.opcode == WS_REFERENCE)
    return leaf(coordinate_of(expr));
  if (node.opcode == WS_LITERAL)
    return is_float(node.type) ? float_literal(code_, node.type, node.literal.real)
                               : code_.compute(Width::predicate, "mov.pred", node.literal.integer);
  if (node.type == WS_BOOL && (node.opcode == WS_CONVERT || !is_float(expr.operand(0).type())))
    return logic(expr);
  if (node.opcode == WS_CALL)
    return of(expanded(expr));
  if (node.opcode == WS_CONVERT)
    return to_float(expr);
  std::array<Operand, 3> operands;
  for (size_t i = 0; i < node.arity; ++i)
    operands.at(i) = of(expr.operand(i));
  if (node.opcode == WS_SELECT)
    return code_.select(width_of(node.type), operands[0], operands[1], operands[2]);
  return apply_float(code_, node.opcode, expr.operand(0).type(), {operands.data(), node.arity});
}

} // namespace ptx
