// What a formula gives, worked out from its text alone: no graph and no pass has a say.
#pragma once

#include "host/reference/expected.hpp"

#include <wavesmith/draft/formula/signature.hpp>

#include <map>

namespace wavesmith::host {

struct InputView {
  const void* data;
  std::vector<int64_t> strides; ///< one for each index, in elements
};

/// Each list is in the signature's order.
struct ReferenceInputs {
  std::vector<int64_t> sizes;
  std::vector<double> scalars;
  std::vector<InputView> tensors; ///< those of outputs are not looked at
  Regime regime;
  std::vector<ws_type> flushed_types;      ///< whose subnormal values a sum may read as zero
  std::map<ws_type, Narrowing> narrowings; ///< by the type of the operands
};

/// Each output by its name.
std::map<std::string, Expected> evaluate_formula(const formula::Signature& signature,
                                                 const ReferenceInputs& inputs);

/// Whether the formula needs a tensor's values, once the zero rule has had its say.
bool formula_reads(const formula::Signature& signature, const std::vector<double>& scalars,
                   std::string_view tensor);

} // namespace wavesmith::host
