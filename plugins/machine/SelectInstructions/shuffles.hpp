// Moving values between the lanes of a wave.
#pragma once

#include "tiles.hpp"

namespace amdgpu {

/// `lane` holds each lane's number.
void emit_shuffle(Builder& builder, Tiles& tiles, Op op, Operand lane);

/// Lets each instruction that can do so fetch a shuffled operand from the other lane by itself.
/// The moves that nothing reads any more are pruned with the other unused instructions.
void fold_shuffles(Program& program);

} // namespace amdgpu
