#include "host/check/problem.hpp"

#include "core/pipeline/files.hpp"
#include "host/check/placement.hpp"
#include "host/check/usage.hpp"
#include "host/launch/sizes.hpp"
#include "host/reference/pages.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/formula/parameters.hpp>

#include <fmt/format.h>

namespace wavesmith::host {
namespace {

using formula::max_span;
using formula::names_of;
using formula::position_of;

constexpr int64_t max_checked_elements = 1 << 30;
constexpr size_t max_npy_bytes = 1 << 30;

/// The value as `type` holds it. Floats round, but nothing is clipped or loses its meaning.
double held_as(ws_type type, const Assignment& assignment) {
  const double given = assignment.real();
  const double held = decode(type, encode_input(type, given));
  const bool same = held == given || (std::isnan(held) && std::isnan(given));
  const bool rounded =
      is_float(type) && std::isfinite(held) && std::fabs(given) < 2 * std::fabs(held);
  const bool clipped =
      !same && is_float(type) && bit_size(type) <= 8 && std::fabs(given) > largest_finite(type);
  if (clipped || (!same && !rounded))
    assignment.refuse("{} cannot hold that value", type_name(type));
  return held;
}

void read_contents(Problem& problem, const DataFlags& flags) {
  const formula::Signature& signature = problem.signature;
  for (const Assignment& given :
       parse_assignments("--arg", flags.scalars, names_of(signature.scalars), "scalar"))
    problem.scalars[given.position] = held_as(signature.scalars[given.position].type, given);
  for (const Assignment& given : per_tensor(problem, "--fill", flags.fills))
    problem.tensors[given.position].fill = held_as(signature.tensors[given.position].type, given);
  for (const Assignment& given : per_tensor(problem, "--input", flags.inputs, Values::Paths)) {
    Layout& layout = problem.tensors[given.position];
    if (layout.tensor.is_output || layout.fill)
      given.refuse("{} {}", given.name, layout.fill ? "also has --fill" : "is an output");
    layout.input_file = given.value;
    layout.input = std::make_shared<NpyArray>(
        parse_npy(core::read_at_most(given.value, max_npy_bytes), given.value));
    if (layout.input->shape.size() != layout.tensor.indices.size())
      given.refuse("the file has the shape ({}), but the formula has {}[{}]",
                   fmt::join(layout.input->shape, ", "), given.name,
                   fmt::join(layout.tensor.axis_names, ","));
  }
  for (const Assignment& given : per_tensor(problem, "--output", flags.outputs, Values::Paths)) {
    if (!signature.tensors[given.position].is_output || given.value.empty())
      given.refuse("it takes an output and a file, as in D=d.npy");
    problem.tensors[given.position].output_file = given.value;
  }
  for (const Assignment& given : per_tensor(problem, "--null", flags.nulls, Values::None)) {
    Layout& layout = problem.tensors[given.position];
    if (layout.input || layout.fill)
      given.refuse("a null tensor can have no --input and no --fill");
    layout.is_null = true;
  }
}

/// Calls `visit(layout, index, size in the file)` for each axis of each input file.
template <class Visit> void for_file_axes(const Problem& problem, const Visit& visit) {
  for (const Layout& layout : problem.tensors) {
    if (!layout.input)
      continue;
    const std::vector<int64_t>& shape = layout.input->shape;
    for (size_t i = 0; i < shape.size(); ++i)
      visit(layout, layout.tensor.indices[i], shape[i]);
  }
}

/// Those that are fixed, or that --size or a file gives.
std::vector<std::optional<int64_t>> read_sizes(const Problem& problem, const DataFlags& flags) {
  const std::vector<formula::Size>& sizes = problem.signature.sizes;
  OpenSizes values = sizes_in_flag(problem.signature, "--size", flags.sizes);
  std::vector<std::string> sources;
  sources.reserve(sizes.size());
  for (const formula::Size& size : sizes)
    sources.emplace_back(size.fixed ? "the kernel file" : "--size");
  // A divided index only bounds its size, so it has the last word.
  for (const bool divided : {false, true})
    for_file_axes(problem, [&](const Layout& layout, const formula::Index& index, int64_t size) {
      const size_t position = position_of(sizes, index.name);
      if (!values[position] && (divided || index.divisor == 1)) {
        values[position] = size * index.divisor;
        sources[position] = layout.input_file;
      }
    });
  for (size_t i = 0; i < sizes.size(); ++i)
    if (const int64_t value = values[i].value_or(0); value % sizes[i].multiple_of != 0)
      refuse("{}: {} = {}, but [assume] promises a multiple of {}", sources[i], sizes[i].name,
             value, sizes[i].multiple_of);
  for_file_axes(problem, [&](const Layout& layout, const formula::Index& index, int64_t size) {
    const size_t position = position_of(sizes, index.name);
    if (const int64_t value = values[position].value_or(0); size != ceil_div(value, index.divisor))
      refuse("{} gives {} {} elements along {}{}, but {} says that {} = {}", layout.input_file,
             layout.tensor.name, size, index.name,
             index.divisor == 1 ? "" : fmt::format("/{}", index.divisor), sources[position],
             index.name, value);
  });
  return values;
}

/// The values, their copies and the expected results come to about this much for each element.
void check_room(const Problem& problem, bool has_contents) {
  constexpr double bytes_per_element = 40;
  double elements = 0;
  for (const Layout& layout : problem.tensors) {
    double count = layout.has_memory() ? 1 : 0;
    for (const int64_t size : layout.sizes)
      count *= static_cast<double>(size);
    elements += count;
  }
  if (has_contents && elements > max_checked_elements)
    refuse("these sizes make {:.4g} elements, which would take about {:.4g} GiB of memory, and a "
           "checked run has at most {}; use smaller sizes, or --model",
           elements, elements * bytes_per_element / 0x1p30, max_checked_elements);
  if (has_contents)
    require_memory(std::max(elements, largest_tensor(problem.signature, problem.sizes)) *
                   bytes_per_element);
  if (elements > max_span)
    refuse("these sizes make {:.4g} elements, which no address space holds", elements);
}

/// A kernel widens its sums after each row of LDS, unless its file waives that.
std::map<ws_type, Narrowing> narrowings_of(const core::Setting& groups,
                                           const std::set<ws_type>& types, bool is_waived) {
  const int64_t row_bits = 8 * groups.at("row_bytes").integer(1, INT32_MAX);
  std::map<ws_type, Narrowing> found;
  for (const core::Setting& form : groups.list_at("forms"))
    for (const ws_type type : types)
      if (const core::Setting* bits = form.find("sum_bits");
          bits != nullptr && form.at("a").text == type_name(type))
        found[type] = {bits->integer(1, 64), is_waived ? INT64_MAX : row_bits / bit_size(type)};
  return found;
}

} // namespace

bool Layout::is_nested() const {
  for (size_t i = 0; i < outer_rank(); ++i)
    if (floor_div(strides[i], sizes[i + 1]) < strides[i + 1])
      return false;
  return true;
}

int64_t Layout::row_count() const {
  int64_t count = has_memory() ? 1 : 0;
  for (size_t i = 0; i < outer_rank(); ++i)
    count *= sizes[i];
  return count;
}

int64_t Layout::row_start(int64_t row) const {
  int64_t start = 0;
  for (size_t i = outer_rank(); i-- > 0; row /= sizes[i])
    start += row % sizes[i] * strides[i];
  return start;
}

Request::Request(const formula::Signature& signature, const core::Setting& target, DataFlags flags)
    : flags_(std::move(flags)), unsized_{.signature = signature, .seed = flags_.seed} {
  unsized_.scalars.resize(signature.scalars.size());
  for (const formula::Tensor& tensor : signature.tensors)
    unsized_.tensors.push_back({.tensor = tensor, .home = unsized_.tensors.size()});
  std::set<ws_type> types;
  for (const formula::Tensor& tensor : signature.tensors)
    types.insert(tensor.type);
  for (const formula::Statement& statement : signature.statements)
    walk_reads(statement, [&](const formula::Node& node) {
      if (node.kind == formula::Kind::Cast)
        types.insert(node.cast);
    });
  for (const core::Setting& name : target.list_at("flushed_types"))
    for (const ws_type type : types)
      if (type_name(type) == name.text)
        unsized_.flushed_types.push_back(type);
  if (const core::Setting* groups = target.find("groups"))
    unsized_.narrowings = narrowings_of(*groups, types, signature.narrow_sums);
  read_contents(unsized_, flags_);
  sizes_ = read_sizes(unsized_, flags_);
  read_aliases(unsized_, flags_);
}

bool Request::has_all_sizes() const {
  return std::ranges::all_of(sizes_, &std::optional<int64_t>::has_value);
}

Problem Request::problem() const {
  std::vector<std::string> names;
  for (const formula::Size& size : signature().sizes)
    if (!size.fixed)
      names.push_back(size.name);
  Sizes sizes;
  for (const std::optional<int64_t>& size : sizes_) {
    if (!size)
      refuse("the size of {} is missing; give --size {}=N", signature().sizes[sizes.size()].name,
             fmt::join(names, "=N,"));
    sizes.push_back(*size);
  }
  return at(sizes);
}

Problem Request::at(const Sizes& sizes) const {
  Problem problem = unsized_;
  problem.sizes = sizes;
  for (Layout& layout : problem.tensors)
    for (const formula::Index& index : layout.tensor.indices)
      layout.sizes.push_back(
          ceil_div(sizes[position_of(signature().sizes, index.name)], index.divisor));
  check_room(problem, !flags_.model && !flags_.time_only);
  read_placement(problem, flags_);
  return problem;
}

std::string sizes_text(const Problem& problem) {
  std::vector<std::string> sizes;
  sizes.reserve(problem.sizes.size());
  for (size_t i = 0; i < problem.sizes.size(); ++i)
    if (!problem.signature.sizes[i].fixed)
      sizes.push_back(fmt::format("{}={}", problem.signature.sizes[i].name, problem.sizes[i]));
  return fmt::format("{}", fmt::join(sizes, ","));
}

} // namespace wavesmith::host
