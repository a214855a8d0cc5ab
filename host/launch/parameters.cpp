#include "host/launch/parameters.hpp"

#include "host/launch/promises.hpp"
#include "host/launch/sizes.hpp"

namespace wavesmith::host {
namespace {

std::vector<std::string> parameter_names(const formula::Signature& signature) {
  std::vector<std::string> names = formula::names_of(signature.indices);
  for (const formula::Scalar& scalar : signature.scalars)
    names.push_back(scalar.name);
  for (const formula::Tensor& tensor : signature.tensors) {
    names.push_back(tensor.name);
    for (size_t axis = 0; axis < tensor.indices.size(); ++axis)
      names.push_back(stride_name(tensor, axis));
  }
  names.emplace_back(workspace_name);
  return names;
}

ws_scalar& required(Parameters& parameters, const std::string& name) {
  if (!parameters.contains(name))
    refuse("the parameter {} is missing", name);
  return parameters[name];
}

/// Leaves each size under its own name alone.
void complete_sizes(const formula::Signature& formula, Parameters& parameters) {
  std::vector<std::pair<std::string, int64_t>> given;
  for (const formula::NamedIndex& index : formula.indices)
    if (const auto entry = parameters.extract(index.name))
      given.emplace_back(index.name, entry.mapped().integer);
  const OpenSizes values = settle_sizes(formula, given);
  for (size_t i = 0; i < values.size(); ++i) {
    if (const std::optional<int64_t> value = values[i])
      parameters[formula.sizes[i].name].integer = *value;
    required(parameters, formula.sizes[i].name);
  }
}

/// C puts `{2}` and `{2.0}` alike into `integer`. As a `real`, a small whole number's bits are a
/// subnormal or a NaN that no type narrower than f64 holds.
bool is_misplaced(const formula::Scalar& scalar, ws_scalar value) {
  constexpr int64_t small = 1 << 24;
  return is_float(scalar.type) && scalar.type != WS_F64 && value.integer != 0 &&
         value.integer > -small && value.integer < small;
}

void complete_strides(const formula::Tensor& tensor, Parameters& parameters) {
  constexpr int64_t too_long = 2 * formula::max_span;
  const int64_t group = group_size(tensor.type);
  int64_t dense = 1;
  for (size_t axis = tensor.indices.size(); axis-- > 0;) {
    const std::string name = stride_name(tensor, axis);
    const int64_t stride = parameters.emplace(name, ws_scalar{dense}).first->second.integer;
    if (axis + 1 == tensor.indices.size() && stride != 1)
      refuse("{} is {}, but a tensor's last index is contiguous", name, stride);
    const auto& [size, divisor] = tensor.indices[axis];
    const int64_t count = std::max<int64_t>(ceil_div(parameters.at(size).integer, divisor), 1);
    dense = stride < 0 || stride > too_long / count ? too_long
                                                    : ceil_div(stride * count, group) * group;
  }
}

} // namespace

Parameters complete_parameters(const formula::Signature& signature,
                               std::span<const ws_parameter> given) {
  const std::vector<std::string> names = parameter_names(signature);
  Parameters parameters;
  for (const ws_parameter& parameter : given) {
    const std::string name = parameter.name != nullptr ? parameter.name : "";
    if (!formula::has(names, name))
      refuse("the kernel has no parameter '{}'{}", name, suggest(name, names));
    parameters[name] = parameter.value;
  }
  complete_sizes(signature, parameters);
  for (const formula::Scalar& scalar : signature.scalars) {
    ws_scalar& value = required(parameters, scalar.name);
    if (is_misplaced(scalar, value))
      refuse("{} is {}, so its value goes in `real`, not in `integer`", scalar.name,
             type_name(scalar.type));
    value = settled(scalar, value);
  }
  for (const formula::Tensor& tensor : signature.tensors)
    complete_strides(tensor, parameters);
  for (const formula::Tensor& tensor : signature.tensors)
    parameters.emplace(tensor.name, ws_scalar{0});
  parameters.emplace(workspace_name, ws_scalar{0});
  return parameters;
}

} // namespace wavesmith::host
