// Short runs of instructions of which the first and the last may share a register.
#pragma once

#include "catalogue.hpp"

namespace amdgpu {

/// An instruction with its registers chosen.
struct Placed {
  const Shape* shape;
  std::vector<Operand> operands; ///< one for each slot

  Instruction instruction() const;
  std::string mir() const;
};

struct Sample {
  std::vector<Placed> run;
  bool is_portable; ///< it has only instructions that the processor surely has

  std::string mir() const;
};

/// Puts each shape before and after a member of each class that a rule speaks of, and after
/// itself, with every way of sharing one operand, and with none.
std::vector<Sample> make_samples(const std::vector<Shape>& shapes);

} // namespace amdgpu
