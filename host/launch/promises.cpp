#include "host/launch/promises.hpp"

#include "core/limits.hpp"
#include "host/launch/sizes.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/views.h>

namespace wavesmith::host {
namespace {

using formula::max_span;
using formula::workspace_alignment;

static_assert(core::limits::formula_indices <= ws2_max_rank);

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
    if (const auto entry = parameters.extract(index.name)) {
      const int64_t value = given.emplace_back(index.name, entry.mapped().integer).second;
      if (value < 0 || value > INT32_MAX)
        refuse("{} is {}, but a size goes from 0 to {}", index.name, value, INT32_MAX);
    }
  const OpenSizes values = settle_sizes(formula, given);
  for (size_t i = 0; i < values.size(); ++i) {
    const formula::Size& size = formula.sizes[i];
    if (const std::optional<int64_t> value = values[i])
      parameters[size.name].integer = *value;
    if (const int64_t value = required(parameters, size.name).integer;
        value % size.multiple_of != 0)
      refuse("{} is {}, but [assume] promises a multiple of {}", size.name, value,
             size.multiple_of);
  }
}

/// C puts `{2}` and `{2.0}` alike into `integer`. As a `real`, a small whole number's bits are a
/// subnormal or a NaN that no type narrower than f64 holds.
bool is_misplaced(const formula::Scalar& scalar, ws_scalar value) {
  constexpr int64_t small = 1 << 24;
  return is_float(scalar.type) && scalar.type != WS_F64 && value.integer != 0 &&
         value.integer > -small && value.integer < small;
}

void settle_scalar(const formula::Scalar& scalar, ws_scalar& value) {
  if (is_misplaced(scalar, value))
    refuse("{} is {}, so its value goes in `real`, not in `integer`", scalar.name,
           type_name(scalar.type));
  if (is_float(scalar.type))
    value.real = round_to(scalar.type, value.real);
  else if (const auto given = static_cast<double>(value.integer);
           scalar.type != WS_I64 && round_to(scalar.type, given) != given)
    refuse("{} is {}, which {} cannot hold", scalar.name, value.integer, type_name(scalar.type));
}

int64_t extent(const formula::Index& index, const Parameters& parameters) {
  return ceil_div(parameters.at(index.name).integer, index.divisor);
}

bool is_empty(const formula::Tensor& tensor, const Parameters& parameters) {
  return std::ranges::any_of(tensor.indices,
                             [&](const auto& index) { return extent(index, parameters) == 0; });
}

void settle_strides(const formula::Tensor& tensor, Parameters& parameters) {
  int64_t dense = 1;
  for (size_t axis = tensor.indices.size(); axis-- > 0;) {
    const std::string name = stride_name(tensor, axis);
    const int64_t stride = parameters.emplace(name, ws_scalar{dense}).first->second.integer;
    const int64_t size = std::max<int64_t>(extent(tensor.indices[axis], parameters), 1);
    if (axis + 1 == tensor.indices.size() && stride != 1)
      refuse("{} is {}, but a tensor's last index is contiguous", name, stride);
    if (stride < 0 || stride > max_span / size)
      refuse("{} is {}, but it goes from 0 to {}", name, stride, max_span / size);
    dense = ceil_div(stride * size, group_size(tensor.type)) * group_size(tensor.type);
  }
}

/// Taken from the least stride up, each must clear all that lies inside it.
void check_apart(const formula::Tensor& tensor, const Parameters& parameters) {
  std::multimap<int64_t, size_t> axes;
  for (size_t axis = tensor.indices.size(); axis-- > 0;)
    if (extent(tensor.indices[axis], parameters) > 1)
      axes.emplace(parameters.at(stride_name(tensor, axis)).integer, axis);
  int64_t span = 1;
  for (const auto& [stride, axis] : axes) {
    if (stride < span)
      refuse("{} is {}, so the output could overlap itself; it needs at least {}",
             stride_name(tensor, axis), stride, span);
    span += stride * (extent(tensor.indices[axis], parameters) - 1);
  }
}

void check_aligned(const formula::Tensor& tensor, const Parameters& parameters) {
  const int64_t bits = bit_size(tensor.type);
  const int64_t bytes = std::max(tensor.align, ceil_div(bits, 8));
  if (parameters.at(tensor.name).integer % bytes != 0)
    refuse("the address of {} is not a multiple of {} bytes", tensor.name, bytes);
  for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis)
    if (const int64_t stride = parameters.at(stride_name(tensor, axis)).integer;
        stride * bits % (bytes * 8) != 0)
      refuse("{} is {} elements, which is not a multiple of {} bytes", stride_name(tensor, axis),
             stride, bytes);
}

/// A tensor that a call reads or writes.
struct Used {
  Used(const formula::Tensor& named, const Parameters& parameters)
      : tensor(named), address(parameters.at(named.name).integer) {
    for (size_t axis = 0; axis < tensor.indices.size(); ++axis) {
      sizes.push_back(extent(tensor.indices[axis], parameters));
      strides.push_back(parameters.at(stride_name(tensor, axis)).integer);
    }
    if (const int64_t group = group_size(tensor.type); !sizes.empty())
      sizes.back() = ceil_div(sizes.back(), group) * group;
  }
  ws2_view view() const {
    return {address, bit_size(tensor.type), static_cast<int>(sizes.size()), sizes.data(),
            strides.data()};
  }

  const formula::Tensor& tensor;
  uint64_t address;
  std::vector<int64_t> sizes;
  std::vector<int64_t> strides;
};

void check_sharing(const formula::Signature& formula, const Used& output, const Used& other) {
  const ws2_view written = output.view();
  const ws2_view view = other.view();
  if (ws2_overlap(&written, &view) == 0)
    return;
  if (!formula.may_share(output.tensor, other.tensor))
    refuse("the output {} could overlap {}, and the formula does not let those two share memory",
           output.tensor.name, other.tensor.name);
  if (ws2_coincide(&written, &view) == 0)
    refuse("the output {} could overlap {}; to share memory they need the same address and strides",
           output.tensor.name, other.tensor.name);
}

void check_workspace(int64_t address, int64_t bytes, const std::vector<Used>& tensors) {
  if (address == 0 || address % workspace_alignment != 0)
    refuse("this call needs a workspace of {} bytes, aligned to {}", bytes, workspace_alignment);
  const ws2_view scratch{static_cast<uint64_t>(address), 8, 1, &bytes};
  for (const Used& used : tensors)
    if (const ws2_view view = used.view(); ws2_overlap(&scratch, &view) != 0)
      refuse("the workspace could overlap {}", used.tensor.name);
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
  for (const formula::Scalar& scalar : signature.scalars)
    settle_scalar(scalar, required(parameters, scalar.name));
  for (const formula::Tensor& tensor : signature.tensors)
    settle_strides(tensor, parameters);
  for (const formula::Tensor& tensor : signature.tensors)
    parameters.emplace(tensor.name, ws_scalar{0});
  parameters.emplace(workspace_name, ws_scalar{0});
  return parameters;
}

void check_addresses(const formula::Signature& signature, const Launcher& launcher,
                     const Parameters& parameters) {
  std::vector<Used> used;
  for (const formula::Tensor& tensor : signature.tensors) {
    if (is_empty(tensor, parameters) || !launcher.reads(tensor.name, parameters))
      continue;
    const ws2_view view = used.emplace_back(tensor, parameters).view();
    if (view.address == 0)
      refuse("{} is null, but this call uses it", tensor.name);
    check_aligned(tensor, parameters);
    if (signature.dense && ws2_is_dense(&view) == 0)
      refuse("{} is not contiguous, but [assume] promises dense = true", tensor.name);
    if (tensor.is_output)
      check_apart(tensor, parameters);
  }
  for (const Used& output : used)
    for (const Used& other : used)
      if (output.tensor.is_output && &other != &output)
        check_sharing(signature, output, other);
  if (const int64_t bytes = launcher.workspace_bytes(parameters); bytes > 0)
    check_workspace(parameters.at(workspace_name).integer, bytes, used);
}

void check_grids(std::span<const PackedLaunch> launches, int64_t max_threads) {
  for (const PackedLaunch& launch : launches)
    for (size_t axis = 0; axis < launch.grid.size(); ++axis)
      if (const int64_t threads = int64_t{launch.grid[axis]} * launch.workgroup[axis];
          threads > max_threads)
        refuse("the sizes need a grid of {} threads along one axis, and the target takes {}",
               threads, max_threads);
}

} // namespace wavesmith::host
