#include "host/check/problem.hpp"

#include "core/pipeline/bounded_read.hpp"
#include "host/flags/assignments.hpp"
#include "host/reference/limits.hpp"
#include "host/reference/pages.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/formula/parameters.hpp>

#include <fmt/format.h>

#include <climits>

namespace wavesmith::host {
namespace {

using formula::max_span;
using formula::names_of;
using formula::position_of;

constexpr int64_t max_checked_elements = 1 << 30;
constexpr int64_t max_interleaved_rows = 1 << 26;
constexpr size_t max_npy_bytes = 1 << 30;

std::vector<Assignment> per_tensor(const Problem& problem, const std::string& flag,
                                   const std::vector<std::string>& uses,
                                   Values values = Values::Numbers) {
  return parse_assignments(flag, uses, names_of(problem.signature.tensors), "tensor", values);
}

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
    layout.input = parse_npy(core::read_at_most(given.value, max_npy_bytes), given.value);
    if (layout.input->shape.size() != layout.tensor.indices.size())
      given.refuse("the file has the shape ({}), but the formula has {}[{}]",
                   fmt::join(layout.input->shape, ", "), given.name,
                   fmt::join(names_of(layout.tensor.indices), ","));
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

void read_sizes(Problem& problem, const DataFlags& flags) {
  const std::vector<formula::Size>& sizes = problem.signature.sizes;
  std::vector<std::string> sources(sizes.size());
  for (const Assignment& given :
       parse_assignments("--size", flags.sizes, names_of(sizes), "index")) {
    problem.sizes[given.position] = given.integer(INT32_MAX);
    sources[given.position] = "--size";
  }
  for_file_axes(problem, [&](const Layout& layout, const formula::Index& index, int64_t size) {
    const size_t position = position_of(sizes, index.name);
    if (sources[position].empty() && index.divisor == 1) {
      problem.sizes[position] = size;
      sources[position] = layout.input_file;
    }
  });
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sources[i].empty())
      refuse("the size of {} is missing; give --size {}=N", sizes[i].name,
             fmt::join(names_of(sizes), "=N,"));
    if (problem.sizes[i] % sizes[i].multiple_of != 0)
      refuse("{}: {} = {}, but [assume] promises a multiple of {}", sources[i], sizes[i].name,
             problem.sizes[i], sizes[i].multiple_of);
  }
  for_file_axes(problem, [&](const Layout& layout, const formula::Index& index, int64_t size) {
    const size_t position = position_of(sizes, index.name);
    if (size != ceil_div(problem.sizes[position], index.divisor))
      refuse("{} gives {} {} elements along {}{}, but {} says that {} = {}", layout.input_file,
             layout.tensor.name, size, index.name,
             index.divisor == 1 ? "" : fmt::format("/{}", index.divisor), sources[position],
             index.name, problem.sizes[position]);
  });
  for (Layout& layout : problem.tensors)
    for (const formula::Index& index : layout.tensor.indices)
      layout.sizes.push_back(
          ceil_div(problem.sizes[position_of(sizes, index.name)], index.divisor));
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
    require_memory(elements * bytes_per_element);
  if (elements > max_span)
    refuse("these sizes make {:.4g} elements, which no address space holds", elements);
}

void read_aliases(Problem& problem, const DataFlags& flags) {
  std::vector<bool> paired(problem.tensors.size());
  for (const Assignment& given : per_tensor(problem, "--alias", flags.aliases)) {
    size_t output = given.position;
    size_t input = per_tensor(problem, "--alias", {given.value}, Values::None)[0].position;
    if (!problem.tensors[output].tensor.is_output)
      std::swap(output, input);
    Layout& written = problem.tensors[output];
    const Layout& read = problem.tensors[input];
    if (!written.tensor.is_output || read.tensor.is_output)
      given.refuse("it pairs an output with an input");
    if (written.tensor.indices != read.tensor.indices ||
        bit_size(written.tensor.type) != bit_size(read.tensor.type))
      given.refuse("they must have the same indices and element size");
    if (paired[input] || paired[output])
      given.refuse("a tensor can share its memory with only one other");
    if (written.is_null || read.is_null || written.fill)
      given.refuse("neither can be null, and only the input can have --fill");
    paired[input] = paired[output] = true;
    written.home = input;
  }
}

/// The number of elements that every stride and offset must be a multiple of.
int64_t granule(const Layout& layout, int64_t align) {
  return std::max<int64_t>(align * 8 / bit_size(layout.tensor.type), 1);
}

void check_aligned(const Problem& problem, const Assignment& given, int64_t elements) {
  const int64_t align = problem.signature.align;
  if (const int64_t step = granule(problem.tensors[given.position], align); elements % step != 0)
    given.refuse("{}, so it must be a multiple of {} elements",
                 align > 1 ? fmt::format("[assume] promises align = {} bytes", align)
                           : "rows start at whole bytes",
                 step);
}

void set_least_strides(Layout& layout, int64_t align) {
  layout.strides.assign(layout.sizes.size(), 1);
  const int64_t step = granule(layout, align);
  for (size_t i = layout.outer_rank(); i-- > 0;) {
    // Only an empty tensor can come near the limit, and nothing follows its strides.
    const double extent = static_cast<double>(layout.strides[i + 1]) * layout.sizes[i + 1];
    layout.strides[i] =
        ceil_div(static_cast<int64_t>(std::min<double>(extent, max_span)), step) * step;
  }
}

void check_span(const Layout& layout, const Assignment& given) {
  double span = 0;
  for (size_t i = 0; i < layout.sizes.size(); ++i)
    span += static_cast<double>(layout.sizes[i] - 1) * static_cast<double>(layout.strides[i]);
  if (!layout.is_empty() && span > max_span)
    given.refuse("{} would span {:.4g} elements, which no address space holds", layout.tensor.name,
                 span);
}

void check_rows_apart(const Layout& layout, const Assignment& given) {
  const auto check_gap = [&](int64_t gap) {
    if (gap < layout.row_length())
      given.refuse("the output {} would overlap itself: rows of {} elements start {} apart",
                   layout.tensor.name, layout.row_length(), gap);
  };
  for (size_t i = 0; i < layout.outer_rank(); ++i)
    if (layout.has_memory() && layout.sizes[i] > 1)
      check_gap(layout.strides[i]);
  if (layout.row_count() > max_interleaved_rows)
    given.refuse("an output whose strides do not nest, outermost first, has at most {} rows",
                 max_interleaved_rows);
  std::vector<int64_t> starts(layout.row_count());
  for (size_t row = 0; row < starts.size(); ++row)
    starts[row] = layout.row_start(static_cast<int64_t>(row));
  std::ranges::sort(starts);
  for (size_t i = 1; i < starts.size(); ++i)
    check_gap(starts[i] - starts[i - 1]);
}

/// Calls `set` for each tensor in the memory that a flag speaks of, which an alias shares.
template <class Set>
void place(Problem& problem, const std::vector<Assignment>& assignments, const Set& set) {
  for (const Assignment& given : assignments) {
    const size_t home = problem.tensors[given.position].home;
    for (const Assignment& other : assignments)
      if (problem.tensors[other.position].home == home &&
          other.integers(max_span) != given.integers(max_span))
        given.refuse("{} is the same memory, but has {}", other.name, other.value);
    for (const int64_t elements : given.integers(max_span))
      check_aligned(problem, given, elements);
    for (Layout& layout : problem.tensors)
      if (layout.home == home)
        set(layout, given);
  }
}

void read_placement(Problem& problem, const DataFlags& flags) {
  for (Layout& layout : problem.tensors)
    set_least_strides(layout, problem.signature.align);
  place(problem, per_tensor(problem, "--offset", flags.offsets),
        [](Layout& layout, const Assignment& given) { layout.offset = given.integer(max_span); });
  place(problem, per_tensor(problem, "--stride", flags.strides),
        [](Layout& layout, const Assignment& given) {
          const std::vector<int64_t> strides = given.integers(max_span);
          if (strides.size() != layout.outer_rank())
            given.refuse("{}[{}] takes a stride for each index but the last: {} in all", given.name,
                         fmt::join(names_of(layout.tensor.indices), ","), layout.outer_rank());
          std::ranges::copy(strides, layout.strides.begin());
          check_span(layout, given);
          if (layout.tensor.is_output && !layout.is_nested())
            check_rows_apart(layout, given);
        });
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

Problem make_problem(const formula::Signature& signature, const core::Setting& target,
                     const DataFlags& flags) {
  Problem problem{.signature = signature, .seed = flags.seed};
  problem.sizes.resize(signature.sizes.size());
  problem.scalars.resize(signature.scalars.size());
  for (const formula::Tensor& tensor : signature.tensors)
    problem.tensors.push_back({.tensor = tensor, .home = problem.tensors.size()});
  for (const core::Setting& name : target.list_at("flushed_types"))
    for (const formula::Tensor& tensor : signature.tensors)
      if (type_name(tensor.type) == name.text && signature.flush_subnormals)
        problem.flushed_types.push_back(tensor.type);
  read_contents(problem, flags);
  read_sizes(problem, flags);
  check_room(problem, !flags.model && !flags.time_only);
  read_aliases(problem, flags);
  read_placement(problem, flags);
  return problem;
}

std::vector<std::string> sample_sizes(const formula::Signature& signature) {
  // Past the widest tiles (256) and a few of the deepest steps (128 bytes); all are prime.
  int bits = INT_MAX;
  for (const formula::Tensor& tensor : signature.tensors)
    bits = tensor.is_output ? bits : std::min(bits, bit_size(tensor.type));
  std::vector<int64_t> free_sizes{263, 269};
  std::vector<int64_t> summed_sizes{bits > 8 ? 211 : bits > 4 ? 421 : 839};
  constexpr int64_t other_size = 2;
  const std::vector<formula::Index>& free = signature.statements.back().target.indices;
  std::vector<std::string> result;
  for (size_t i = signature.sizes.size(); i-- > 0;) {
    const formula::Size& size = signature.sizes[i];
    const bool is_free = formula::find_named(free, size.name) != nullptr;
    std::vector<int64_t>& unused = is_free ? free_sizes : summed_sizes;
    const int64_t wanted = unused.empty() ? other_size : unused.back();
    if (!unused.empty())
      unused.pop_back();
    result.insert(
        result.begin(),
        fmt::format("{}={}", size.name, ceil_div(wanted, size.multiple_of) * size.multiple_of));
  }
  return result;
}

} // namespace wavesmith::host
