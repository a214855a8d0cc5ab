// What a caller promises a kernel, as a list. The host holds each call to it, and NAME.h is written
// from it. views.h has the tests on tensors.
#pragma once

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/formula/parameters.hpp>

#include <functional>

namespace wavesmith::formula {

struct Promise {
  enum class Rule {
    within,        ///< the parameter lies from 0 to `number`
    multiple,      ///< `number` divides it
    present,       ///< it is not 0
    modest,        ///< the tensor does not span too much
    dense,         ///< it has no gaps
    nested,        ///< its rows do not overlap or interleave
    apart,         ///< it shares no byte with the other
    apart_or_same, ///< or else has every element in the same place
  };

  Rule rule;
  std::string message;
  std::string parameter;
  int64_t number = 0;
  /// It holds only for a call that uses all of these. The workspace follows the formula's tensors.
  std::vector<size_t> tensors;
};

/// How messages spell a parameter.
using Spelling = std::function<std::string(const std::string&)>;

/// These must hold before anything is worked out from the sizes.
inline std::vector<Promise> promises_of_sizes(const Formula& formula, const Spelling& spell) {
  std::vector<Promise> all;
  for (const auto& [name, multiple, fixed] : formula.sizes) {
    if (!fixed)
      all.push_back({Promise::Rule::within,
                     fmt::format("{} must be from 0 to {}", spell(name), INT32_MAX), name,
                     INT32_MAX});
    if (!fixed && multiple > 1)
      all.push_back(
          {Promise::Rule::multiple,
           fmt::format("{} must be a multiple of {}, as [assume] promises", spell(name), multiple),
           name, multiple});
  }
  for (const Tensor& tensor : formula.tensors)
    for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis)
      all.push_back({Promise::Rule::within,
                     fmt::format("{} must be from 0 to 2^48", spell(stride_name(tensor, axis))),
                     stride_name(tensor, axis), max_span});
  return all;
}

namespace detail {

inline void add_promises_of(const Formula& formula, size_t number, const Spelling& spell,
                            std::vector<Promise>& all) {
  using Rule = Promise::Rule;
  const Tensor& tensor = formula.tensors[number];
  const std::string name = spell(tensor.name);
  const auto add = [&](Rule rule, std::string message, std::string parameter = "", int64_t n = 0) {
    all.push_back({rule, std::move(message), std::move(parameter), n, {number}});
  };
  add(Rule::present,
      fmt::format("{} is null, but this launch {} it", name, tensor.is_output ? "writes" : "reads"),
      tensor.name);
  const int64_t element = bit_size(tensor.type) / 8;
  if (const int64_t align = std::max(tensor.align, element); align > 1)
    add(Rule::multiple,
        fmt::format("the address of {} must be a multiple of {} bytes, {}", name, align,
                    align > element ? "as [assume] promises" : "the size of an element"),
        tensor.name, align);
  if (tensor.indices.size() < 2)
    return;
  const int64_t step = group_size(tensor.type, tensor.align);
  for (size_t axis = 0; step > 1 && axis + 1 < tensor.indices.size(); ++axis)
    add(Rule::multiple,
        fmt::format("{} must be a multiple of {} elements, {}", spell(stride_name(tensor, axis)),
                    step,
                    tensor.align > 1 ? fmt::format("as [assume] promises align = {}", tensor.align)
                                     : "since rows start at whole bytes"),
        stride_name(tensor, axis), step);
  add(Rule::modest, name + " spans more than 2^48 elements");
  if (formula.dense)
    add(Rule::dense, name + " is not contiguous, but [assume] promises dense = true");
  if (tensor.is_output)
    add(Rule::nested,
        fmt::format("the strides of the output {} make its rows overlap or interleave", name));
}

inline Promise promise_of_pair(const Formula& formula, size_t output, size_t other,
                               const Spelling& spell) {
  const bool may_share = formula.may_share(formula.tensors[output], formula.tensors[other]);
  return {.rule = may_share ? Promise::Rule::apart_or_same : Promise::Rule::apart,
          .message =
              fmt::format("the output {} could overlap {}{}", spell(formula.tensors[output].name),
                          spell(formula.tensors[other].name),
                          may_share ? "; to share memory they need the same address and strides"
                                    : ", and the formula does not let those two share memory"),
          .tensors = {output, other}};
}

} // namespace detail

inline std::vector<Promise> promises_of_memory(const Formula& formula, bool has_workspace,
                                               const Spelling& spell) {
  using Rule = Promise::Rule;
  const size_t count = formula.tensors.size();
  std::vector<Promise> all;
  for (size_t i = 0; i < count; ++i)
    detail::add_promises_of(formula, i, spell, all);
  for (size_t i = 0; i < count; ++i)
    for (size_t j = 0; j < count && formula.tensors[i].is_output; ++j)
      if (j < i || !formula.tensors[j].is_output)
        all.push_back(detail::promise_of_pair(formula, i, j, spell));
  if (!has_workspace)
    return all;
  all.push_back(
      {Rule::present, "workspace is null, but this launch needs one", workspace_name, 0, {count}});
  all.push_back(
      {Rule::multiple,
       fmt::format("the address of workspace must be a multiple of {} bytes", workspace_alignment),
       workspace_name,
       workspace_alignment,
       {count}});
  for (size_t i = 0; i < count; ++i)
    all.push_back({.rule = Rule::apart,
                   .message = "the workspace could overlap " + spell(formula.tensors[i].name),
                   .tensors = {count, i}});
  return all;
}

} // namespace wavesmith::formula
