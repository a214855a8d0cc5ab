// The sparse matrix instructions, whose A holds two of every four values along k.
#pragma once

#include "isa/matrix_product.hpp"

namespace emulator {

// `operands.a` is the compressed A. `places` has two bits for each of a lane's values of A: where
// it stands among its four.
void multiply_sparse(const MatrixShape& shape, const MatrixOperands& operands, const Row& places);

} // namespace emulator
