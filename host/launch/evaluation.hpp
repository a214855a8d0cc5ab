// Launch expressions as a flat list of steps, which any number of threads can run at once.
#pragma once

#include <wavesmith/coord.hpp>

#include <map>

namespace wavesmith::host {

/// The values of sizes, scalars, addresses and strides, by the names that expressions use.
using Parameters = std::map<std::string, ws_scalar, std::less<>>;
/// Those of the parameters and of all expressions, by slot.
using Slots = std::vector<ws_scalar>;

class Evaluation {
public:
  /// `varies` says that it may change between calls of one shape.
  void declare(Coord parameter, bool varies);
  /// Returns its slot.
  size_t add(Expr expr);
  size_t slot_of(const std::string& parameter) const { return parameters_.at(parameter); }

  /// A parameter that is not given is 0.
  Slots run(const Parameters& given) const;
  /// Works out what follows from the parameters that vary.
  void run_again(Slots& values) const { run(varying_steps_, values); }
  Parameters parameters_in(const Slots& values) const;

private:
  struct Step {
    ws_opcode opcode;
    ws_type type;
    ws_type operand_type;
    std::array<size_t, 3> operands;
    size_t result;
  };

  size_t add_slot(Expr expr, ws_scalar first, bool varies);
  static void run(const std::vector<Step>& steps, Slots& values);

  std::map<Expr, size_t> slots_;
  std::map<std::string, size_t> parameters_;
  Slots literals_;
  std::vector<bool> varies_;
  std::vector<Step> steady_steps_;
  std::vector<Step> varying_steps_;
};

} // namespace wavesmith::host
