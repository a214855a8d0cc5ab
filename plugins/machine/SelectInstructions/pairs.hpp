// Two elements of an Assign, as the SDK's Widening sees them.
#pragma once

#include "values.hpp"
#include "words.hpp"

namespace amdgpu {

class Pairs : public Words {
public:
  using Field = wavesmith::Field<Operand>;

  Pairs(Builder& builder, Values& values, Op op, std::array<Element, 2> elements)
      : Words(builder), builder_(builder), values_(values), op_(op),
        elements_(std::move(elements)) {}

  Field field(Expr tile, int element);
  Operand single(Expr value, int element);
  std::optional<Operand> convert_pair(ws_type to, ws_type from, Field first, Expr scale);

private:
  Builder& builder_;
  Values& values_;
  Op op_;
  std::array<Element, 2> elements_;
};

} // namespace amdgpu
