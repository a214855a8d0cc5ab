#include "host/check/placement.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/formula/parameters.hpp>

#include <fmt/format.h>

#include <set>

namespace wavesmith::host {
namespace {

using formula::max_span;
using formula::names_of;

constexpr int64_t max_interleaved_rows = 1 << 26;
/// With more rows than this, padding short ones to a vector would multiply the memory of a run.
constexpr int64_t few_rows = 1 << 16;

/// The least multiple of `step` that clears all that lies inside this axis.
int64_t least_stride(const Layout& layout, size_t axis, int64_t step) {
  // Only an empty tensor can come near the limit, and nothing follows its strides.
  const double extent = static_cast<double>(layout.strides[axis + 1]) * layout.sizes[axis + 1];
  return ceil_div(static_cast<int64_t>(std::min<double>(extent, max_span)), step) * step;
}

void set_least_strides(Layout& layout, int64_t align) {
  layout.strides.assign(layout.sizes.size(), 1);
  for (size_t i = layout.outer_rank(); i-- > 0;)
    layout.strides[i] = least_stride(layout, i, granule(layout.tensor, align));
}

void check_aligned(const Problem& problem, const Assignment& given, int64_t elements) {
  const int64_t align = problem.tensors[given.position].tensor.align;
  if (const int64_t step = granule(problem.tensors[given.position].tensor, align);
      elements % step != 0)
    given.refuse("{}, so it must be a multiple of {} elements",
                 align > 1 ? fmt::format("[assume] promises align = {} bytes", align)
                           : "rows start at whole bytes",
                 step);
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

/// `taken` holds the numbers that a kernel could mistake for these strides, and gains them.
void pad_strides(Layout& layout, int64_t align, Padding padding, std::set<int64_t>& taken) {
  const bool has_room =
      layout.row_count() <= few_rows || layout.bytes(layout.row_length()) >= 16 * vector_bytes;
  const int64_t step =
      granule(layout.tensor, has_room && !padding.odd ? std::max(align, vector_bytes) : align);
  const int64_t wide = ceil_div(padding.row_bytes * 8 / bit_size(layout.tensor.type), step) * step;
  for (size_t i = layout.outer_rank(); i-- > 0;) {
    int64_t stride = std::max(least_stride(layout, i, step) + step, wide);
    while ((padding.odd && stride / step % 2 == 0) || !taken.insert(stride).second)
      stride += step;
    layout.strides[i] = stride;
  }
}

} // namespace

std::vector<Assignment> per_tensor(const Problem& problem, const std::string& flag,
                                   const std::vector<std::string>& uses, Values values) {
  return parse_assignments(flag, uses, names_of(problem.signature.tensors), "tensor", values);
}

int64_t granule(const formula::Tensor& tensor, int64_t align) {
  return group_size(tensor.type, align);
}

std::optional<size_t> gapped_axis(const Layout& layout) {
  Layout dense{.tensor = layout.tensor, .sizes = layout.sizes};
  set_least_strides(dense, 1);
  for (size_t i = 0; i < layout.outer_rank() && layout.has_memory(); ++i)
    if (layout.sizes[i] > 1 && layout.strides[i] != dense.strides[i])
      return i;
  return std::nullopt;
}

void read_aliases(Problem& problem, const DataFlags& flags) {
  std::vector<bool> paired(problem.tensors.size());
  for (const Assignment& given : per_tensor(problem, "--alias", flags.aliases)) {
    size_t output = given.position;
    size_t input = per_tensor(problem, "--alias", {given.value}, Values::None)[0].position;
    if (!problem.tensors[output].tensor.is_output)
      std::swap(output, input);
    Layout& written = problem.tensors[output];
    Layout& read = problem.tensors[input];
    if (!written.tensor.is_output || read.tensor.is_output)
      given.refuse("it pairs an output with an input");
    if (written.tensor.indices != read.tensor.indices ||
        bit_size(written.tensor.type) != bit_size(read.tensor.type))
      given.refuse("they must have the same indices and element size");
    if (!problem.signature.may_share(written.tensor, read.tensor))
      given.refuse("the formula may need an element of {} after {} has overwritten it, or leave "
                   "one as it is",
                   read.tensor.name, written.tensor.name);
    if (paired[input] || paired[output])
      given.refuse("a tensor can share its memory with only one other");
    if (written.is_null || read.is_null || written.fill)
      given.refuse("neither can be null, and only the input can have --fill");
    paired[input] = paired[output] = true;
    written.home = input;
    written.tensor.align = read.tensor.align = std::max(written.tensor.align, read.tensor.align);
  }
}

void read_placement(Problem& problem, const DataFlags& flags) {
  const formula::Signature& signature = problem.signature;
  for (Layout& layout : problem.tensors) {
    set_least_strides(layout, layout.tensor.align);
    if (signature.dense && gapped_axis(layout))
      refuse("[assume] promises both dense and align = {} bytes, but at {} a row of {} has {}",
             layout.tensor.align, sizes_text(problem), layout.tensor.name,
             layout.bytes(layout.row_length()));
  }
  place(problem, per_tensor(problem, "--offset", flags.offsets),
        [](Layout& layout, const Assignment& given) {
          layout.offset = given.integer(max_span);
          layout.has_given_offset = true;
        });
  place(problem, per_tensor(problem, "--stride", flags.strides),
        [&](Layout& layout, const Assignment& given) {
          const std::vector<int64_t> strides = given.integers(max_span);
          if (strides.size() != layout.outer_rank())
            given.refuse("{}[{}] takes a stride for each index but the last: {} in all", given.name,
                         fmt::join(layout.tensor.axis_names, ","), layout.outer_rank());
          const std::vector<int64_t> least = layout.outer_strides();
          std::ranges::copy(strides, layout.strides.begin());
          layout.has_given_strides = true;
          if (signature.dense && gapped_axis(layout))
            given.refuse("assume.dense promises {}", fmt::join(least, ","));
          check_span(layout, given);
          if (layout.tensor.is_output && !layout.is_nested())
            check_rows_apart(layout, given);
        });
}

Problem padded(Problem problem, Padding padding) {
  std::set<int64_t> taken(problem.sizes.begin(), problem.sizes.end());
  for (const Layout& layout : problem.tensors)
    if (layout.has_given_strides)
      taken.insert(layout.strides.begin(), layout.strides.end());
  for (size_t i = 0; i < problem.tensors.size(); ++i) {
    Layout& layout = problem.tensors[i];
    if (layout.home != i || !layout.has_memory())
      continue;
    if (!layout.has_given_strides && !problem.signature.dense)
      pad_strides(layout, layout.tensor.align, padding, taken);
    if (!layout.has_given_offset && padding.shifted)
      layout.offset = granule(layout.tensor, layout.tensor.align);
  }
  for (Layout& layout : problem.tensors) {
    layout.strides = problem.tensors[layout.home].strides;
    layout.offset = problem.tensors[layout.home].offset;
  }
  return problem;
}

} // namespace wavesmith::host
