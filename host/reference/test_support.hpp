// Evaluates formulas on lists of numbers, for the reference's tests.
#pragma once

#include "host/reference/reference.hpp"

#include <wavesmith/draft/numeric.hpp>
#include <wavesmith/testing.hpp>

#include <cmath>
#include <random>

namespace wavesmith::host::test {

using Numbers = std::vector<double>;
inline constexpr Regime whole{.whole = true, .random = true};
inline constexpr Regime random_reals{.whole = false, .random = true};

inline Numbers draw(size_t count, bool whole_numbers = true) {
  static std::minstd_rand generator; // NOLINT(bugprone-random-generator-seed)
  Numbers values(count);
  for (double& value : values)
    value = whole_numbers ? std::uniform_int_distribution(-3, 3)(generator)
                          : round_to(WS_F16, std::uniform_real_distribution(-1.0, 1.0)(generator));
  return values;
}

struct Input {
  std::string name;
  Numbers values; ///< dense; a scalar has one
  ws_type type = WS_F32;
  std::string shape; ///< as [types] declares it, if it does
};

struct Result {
  Numbers values;
  Numbers errors;
  Expected expected;
};

/// The formula's output Y, which must come last. `sizes` come in the order in which the indices
/// appear.
inline Result evaluate(const std::string& compute, const std::vector<int64_t>& sizes,
                       const std::vector<Input>& given, Regime regime = whole,
                       const std::vector<ws_type>& flushed = {},
                       const std::map<ws_type, Narrowing>& narrowings = {}) {
  static const testing::TestGraph test;
  Fields types;
  if (formula::find_named(given, "Y") == nullptr)
    types.emplace_back("Y", "f32");
  for (const Input& input : given)
    types.emplace_back(input.name, std::string(type_name(input.type)) + input.shape);
  const formula::Signature signature(
      test.graph().value(Fields{{"compute", compute}, {"types", types}}));
  ReferenceInputs inputs{
      .sizes = sizes, .regime = regime, .flushed_types = flushed, .narrowings = narrowings};
  for (const formula::Scalar& scalar : signature.scalars)
    inputs.scalars.push_back(formula::find_named(given, scalar.name)->values.at(0));
  std::vector<Numbers> memories;
  int64_t count = 1;
  for (const formula::Tensor& tensor : signature.tensors) {
    std::vector<int64_t> strides(tensor.indices.size());
    count = 1;
    for (size_t i = strides.size(); i-- > 0;) {
      const formula::Index& index = tensor.indices[i];
      strides[i] = count;
      count *=
          (sizes.at(position_of(signature.sizes, index.name)) + index.divisor - 1) / index.divisor;
    }
    Numbers& memory = memories.emplace_back(count);
    for (int64_t i = 0; !tensor.is_output && i < count; ++i)
      write_element(tensor.type, memory.data(), i,
                    formula::find_named(given, tensor.name)->values.at(i));
    inputs.tensors.push_back({memory.data(), strides});
  }
  const Expected expected = evaluate_formula(signature, inputs).at("Y");
  const Array& y = expected.array;
  return {{y.own_values(), y.own_values() + count}, {y.errors, y.errors + count}, expected};
}

/// For each i below `count`, the sum of `term(i, k)` over k below `depth`.
inline Numbers sums(int count, int depth, const std::function<double(int, int)>& term) {
  Numbers result(count);
  for (int i = 0; i < count; ++i)
    for (int k = 0; k < depth; ++k)
      result[i] += term(i, k);
  return result;
}

inline void check_exact(const Result& result, const Numbers& expected) {
  CHECK(result.values == expected);
  CHECK(result.errors == Numbers(expected.size()));
}

/// How many of the values lie outside the bound.
inline int outside(const Result& result, const std::function<double(int)>& value) {
  int count = 0;
  for (int i = 0; i < std::ssize(result.values); ++i)
    count += std::fabs(value(i) - result.values[i]) <= result.errors[i] ? 0 : 1;
  return count;
}

} // namespace wavesmith::host::test
