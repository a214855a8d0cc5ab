// Writes random element-wise expressions, and declares what they read in a Kernel.
#pragma once

#include "draw.hpp"

namespace differential {

struct Term {
  std::string text;
  bool is_real;
};

std::vector<Axis> axes_of(const Names& indices);

class KernelWriter {
public:
  KernelWriter(Random& random, const Machine& machine, Kernel& kernel)
      : random_(random), machine_(machine), kernel_(kernel) {}

  std::string fresh_name(char letter) { return letter + std::to_string(++names_); }
  ws_type any_type();
  /// Declares an input, and reads it.
  Term input(Tensor tensor);
  /// The same with a new name, any type and any order of the indices.
  Term any_input(const Names& indices);
  Term scalar(const std::string& name);

  /// Puts `steps` operations around a term. Their other operands have only the given indices.
  Term grow(Term term, const Names& indices, int64_t steps);
  Term binary(const Term& left, const Term& right);

  /// Each adds a statement, and reads its result.
  Term temporary(const Names& indices, const Term& value);
  Term output(const std::vector<Axis>& axes, const Term& value);

private:
  Term leaf(const Names& indices);
  Term unary(const Term& term);
  Term rare_unary(const Term& term);

  Random& random_;
  const Machine& machine_;
  Kernel& kernel_;
  int names_ = 0;
};

} // namespace differential
