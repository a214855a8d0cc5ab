// Hopper's operations that go on beside a warp: tile copies, wgmma and the signals between them.
#pragma once

#include "values.hpp"

namespace ptx {

class Asynchronous {
public:
  Asynchronous(Code& code, Tiles& tiles, Values& values, wavesmith::Op kernel);

  /// Makes the signals ready, in all blocks of the cluster.
  void start();
  /// Returns whether it is one of these operations.
  bool emit(wavesmith::Op op);

private:
  Operand address_in(wavesmith::Op op, const char* role, const char* position = nullptr);
  Operand one_lane();
  void show_stores();
  void emit_copy(wavesmith::Op op);
  void emit_signal(wavesmith::Op op);
  void emit_wait(wavesmith::Op op);
  Operand describe(wavesmith::Op multiply, const std::string& role);
  Operand registers_of(wavesmith::Op multiply, const char* role);
  void start_batch(wavesmith::Op first);
  void emit_multiply(wavesmith::Op op);

  Code& code_;
  Tiles& tiles_;
  Values& values_;
  wavesmith::Op kernel_;
  Operand has_peer_;   ///< the first lanes each signal one workgroup of the cluster
  Operand peer_start_; ///< of its LDS
  std::map<wavesmith::Op, Operand> packed_; ///< the `a` of multiplies
};

} // namespace ptx
