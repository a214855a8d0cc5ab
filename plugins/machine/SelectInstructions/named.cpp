#include "named.hpp"

#include <wavesmith/tiles.hpp>

namespace amdgpu {

using namespace wavesmith;

void emit_named(Builder& builder, Tiles& tiles, Values& values, Op op) {
  const Coord result = op.connection("result");
  const auto emit = [&](const Substitution& place) {
    std::vector<Operand> sources;
    for (const Expr operand : op.get("operands").exprs())
      sources.push_back(values.word(substitute(op.resolve(operand), place)));
    return builder.named(op.get("opcode").string(), bool(result), sources);
  };
  if (!result) {
    emit({});
  } else if (result.is("Variable")) {
    const Operand value = emit({});
    builder.copy(values.registers_of(result), value);
    values.forget({result});
  } else {
    const std::vector<Coord> open = open_dims(op, dims_of(result));
    Element element = first_element(open);
    for (int64_t position = 0; position < element_count(open); ++position, advance(element)) {
      values.move_to(op, element);
      const Operand value = emit(as_substitution(element_at(open, position)));
      tiles.write(tiles.part(op, result, element, 1), {value});
    }
  }
}

} // namespace amdgpu
