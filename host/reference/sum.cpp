#include "host/reference/sum.hpp"

#include "host/reference/panel_product.hpp"
#include "host/reference/parallel.hpp"

#include <cmath>
#include <optional>

namespace wavesmith::host {
namespace {

using formula::Kind;

/// What every way of summing needs to know.
struct Summation {
  ws_type type;
  const Space& summed;
  const std::vector<int64_t>& sizes;
  Regime regime;
  SumBound bound{type, summed.count(), regime};

  /// The indices that are not summed and that pass the test.
  template <class Test> Space free_space(const Test& test) const {
    std::vector<size_t> indices;
    for (size_t index = 0; index < sizes.size(); ++index)
      if (std::ranges::count(summed.indices(), index) == 0 && test(index))
        indices.push_back(index);
    return {indices, sizes};
  }
  Space free_space_of(const Term& term) const {
    return free_space([&](size_t index) { return term.uses(index); });
  }
};

Array sum_directly(const Term& term, const Summation& sum) {
  // A matrix product needs no such limit: it is fast, and its tensors' memory bounds it.
  constexpr double max_terms = 0x1p38;
  const Space space = sum.free_space_of(term);
  if (const double terms = static_cast<double>(space.count()) * sum.summed.count();
      terms > max_terms)
    refuse("these sizes give the sum {:.4g} terms in all, and at most {:.4g} can be checked unless "
           "it is a matrix product; use smaller sizes",
           terms, max_terms);
  Array result = Array::make(static_cast<double>(space.count()));
  result.axes = space.axes(1);
  const int64_t grain = elements_per_task / (sum.summed.count() + 1);
  parallel_for(space.count(), grain, [&](int64_t begin, int64_t end) {
    Cursor cursor(sum.sizes.size());
    for (int64_t point = begin; point < end; ++point) {
      double total = 0;
      double magnitude = 0;
      double carried = 0;
      bool whole = sum.regime.whole;
      space.move_to(point, cursor);
      sum.summed.sweep(term, 0, sum.summed.count(), cursor, sum.regime,
                       [&](int64_t, const Chunk& chunk) {
                         for (int64_t i = 0; i < chunk.count; ++i) {
                           total += chunk.value[i];
                           magnitude += std::fabs(chunk.value[i]);
                           carried += chunk.error[i];
                         }
                         whole = whole && is_whole(chunk);
                         if (sum.type == WS_I32)
                           total = std::fmod(total, 0x1p32);
                       });
      sum.bound.finish(total, result.own_errors()[point], magnitude, carried, whole);
      result.own_values()[point] = total;
    }
  });
  return result;
}

/// The sizes of one line's values and errors, which bound its products with other lines.
struct Line {
  double norm = 0;
  double largest = 0;
  double error_norm = 0;
  double error_sum = 0;
  bool whole = true;
};

/// Bounds what the errors of `a` add to its product with `b`. The second way is the tighter one if
/// few elements have errors.
double carried_by(const Line& a, const Line& b) {
  if (a.error_sum == 0 || std::isinf(a.error_sum))
    return a.error_sum;
  return std::min(a.error_norm * b.norm, a.error_sum * b.largest);
}

/// One side of a matrix product, for every batch, in panels that are padded with zeros.
struct Packed {
  int64_t count;
  int64_t padded_count;
  Pages panels;
  std::vector<Line> lines;

  double longest() const { return std::ranges::max(lines, {}, &Line::norm).norm; }
};

Packed pack(const Term& term, const Space& batches, const Space& space, int64_t panel_lines,
            const Summation& sum) {
  const int64_t depth = sum.summed.count();
  const int64_t padded = (space.count() + panel_lines - 1) / panel_lines * panel_lines;
  const double bytes = static_cast<double>(batches.count()) * padded * depth * sizeof(double);
  Packed packed{space.count(), padded, Pages(bytes, Pages::Use::Dense),
                std::vector<Line>(batches.count() * padded)};
  const int64_t grain = (elements_per_task / (depth * panel_lines) + 1) * panel_lines;
  parallel_for(std::ssize(packed.lines), grain, [&](int64_t begin, int64_t end) {
    Cursor cursor(sum.sizes.size());
    for (int64_t number = begin; number < end; ++number) {
      if (number % padded >= space.count())
        continue;
      batches.move_to(number / padded, cursor);
      space.move_to(number % padded, cursor);
      const int64_t lane = number % panel_lines;
      double* start = packed.panels.data<double>() + (number - lane) * depth + lane;
      Line line;
      sum.summed.sweep(term, 0, depth, cursor, sum.regime, [&](int64_t first, const Chunk& chunk) {
        for (int64_t i = 0; i < chunk.count; ++i) {
          start[(first + i) * panel_lines] = chunk.value[i];
          line.norm += chunk.value[i] * chunk.value[i];
          line.largest = std::max(line.largest, std::fabs(chunk.value[i]));
          line.error_norm += chunk.error[i] * chunk.error[i];
          line.error_sum += chunk.error[i];
        }
        line.whole = line.whole && sum.regime.whole && is_whole(chunk);
      });
      line.norm = std::sqrt(line.norm);
      line.error_norm = std::sqrt(line.error_norm);
      packed.lines[number] = line;
    }
  });
  return packed;
}

/// Fills the result's rows [first, last), which lie in one batch. Rows count through all batches.
void multiply_rows(const Packed& rows, const Packed& columns, int64_t first, int64_t last,
                   const Summation& sum, const Array& result) {
  // A column panel this deep stays in the first-level cache.
  constexpr int64_t depth_block = 192;
  static const PanelProduct multiply_panels = panel_products().front();
  const int64_t depth = sum.summed.count();
  const int64_t stride = columns.padded_count;
  const int64_t first_column = first / rows.padded_count * stride;
  for (int64_t k = 0; k < depth; k += depth_block)
    for (int64_t column = 0; column < stride; column += column_panel_lines)
      for (int64_t row = first; row < last; row += row_panel_lines)
        multiply_panels(rows.panels.data<double>() + row * depth + k * row_panel_lines,
                        columns.panels.data<double>() + (first_column + column) * depth +
                            k * column_panel_lines,
                        std::min(depth_block, depth - k),
                        result.own_values() + row * stride + column, stride);
  for (int64_t row = first; row < last; ++row) {
    const Line& a = rows.lines[row];
    for (int64_t column = 0; column < columns.count; ++column) {
      const Line& b = columns.lines[first_column + column];
      const double first_order = carried_by(a, b) + carried_by(b, a);
      const double carried =
          first_order + (std::isinf(first_order) ? 0 : a.error_norm * b.error_norm);
      sum.bound.finish(result.own_values()[row * stride + column],
                       result.own_errors()[row * stride + column], a.norm * b.norm, carried,
                       a.whole && b.whole);
    }
  }
}

/// The sum of `a * b` as a batch of matrix products, unless it is too thin to gain from that.
std::optional<Array> sum_as_matrices(const Term& a, const Term& b, const Summation& sum) {
  constexpr int64_t thinnest = 4;
  constexpr int64_t row_block = 8 * row_panel_lines;
  const Space batches = sum.free_space([&](size_t i) { return a.uses(i) && b.uses(i); });
  const Space row_space = sum.free_space([&](size_t i) { return a.uses(i) && !b.uses(i); });
  const Space column_space = sum.free_space([&](size_t i) { return !a.uses(i) && b.uses(i); });
  if (std::min(row_space.count(), column_space.count()) < thinnest || batches.count() == 0 ||
      sum.summed.count() == 0)
    return std::nullopt;

  const Packed rows = pack(a, batches, row_space, row_panel_lines, sum);
  const Packed columns = pack(b, batches, column_space, column_panel_lines, sum);
  // Sums of integers must stay within the 53 bits that f64 holds.
  if (!is_float(sum.type) && rows.longest() * columns.longest() > 0x1p52)
    return std::nullopt;
  Array result = Array::make(static_cast<double>(rows.lines.size()) * columns.padded_count);
  for (const auto& axes : {batches.axes(rows.padded_count * columns.padded_count),
                           row_space.axes(columns.padded_count), column_space.axes(1)})
    result.axes.insert(result.axes.end(), axes.begin(), axes.end());
  const int64_t blocks = (rows.padded_count + row_block - 1) / row_block;
  parallel_for(batches.count() * blocks, 1, [&](int64_t task, int64_t) {
    const int64_t start = task / blocks * rows.padded_count;
    const int64_t first = task % blocks * row_block;
    multiply_rows(rows, columns, start + first,
                  start + std::min(first + row_block, rows.padded_count), sum, result);
  });
  return result;
}

bool reads(const Term& term, ws_type type) {
  return term.kind == Kind::Access && term.array.type == type;
}

void collect_factors(const Term& term, ws_type type, std::vector<Term>& factors) {
  const auto is_i8 = [](const Term& operand) { return reads(operand, WS_I8); };
  // A product of two i8 cannot wrap, so it is the same in any type.
  if (term.kind == Kind::Multiply &&
      (term.type == type || std::ranges::all_of(term.operands, is_i8))) {
    for (const Term& operand : term.operands)
      collect_factors(operand, type, factors);
  } else if (term.kind == Kind::Divide && term.type == type && is_float(type)) {
    collect_factors(term.operands[0], type, factors);
    factors.push_back(term);
    factors.back().operands[0] = {.literal = 1};
  } else {
    factors.push_back(term);
  }
}

void multiply_into(std::optional<Term>& product, const Term& factor, ws_type type) {
  product =
      product ? Term{.kind = Kind::Multiply, .type = type, .operands = {*product, factor}} : factor;
}

/// A block scale only adds to an exponent. That neither rounds nor overflows, as the scale on the
/// other side may undo it.
void scale_or_multiply_into(std::optional<Term>& product, const Term& factor, ws_type type) {
  const bool scales = reads(factor, WS_E8M0) || (product && reads(*product, WS_E8M0));
  multiply_into(product, factor, scales ? ws_type{WS_F64} : type);
}

bool is_whole_everywhere(const Term& term, const Summation& sum) {
  const Space space = sum.free_space_of(term);
  Cursor cursor(sum.sizes.size());
  bool whole = true;
  space.sweep(term, 0, space.count(), cursor, sum.regime,
              [&](int64_t, const Chunk& chunk) { whole = whole && is_whole(chunk); });
  return whole;
}

} // namespace

Term sum_over(const Term& operand, const Space& summed, const std::vector<int64_t>& sizes,
              Regime regime) {
  Summation sum{operand.type, summed, sizes, regime};
  std::vector<Term> factors;
  collect_factors(operand, sum.type, factors);
  std::ranges::stable_sort(factors, std::greater(), [&](const Term& factor) {
    return sum.free_space_of(factor).indices().size();
  });

  // The rows take the widest factor, and all that add no index to it.
  std::optional<Term> outside;
  std::optional<Term> rows;
  std::optional<Term> columns;
  for (const Term& factor : factors) {
    if (std::ranges::none_of(summed.indices(), [&](size_t i) { return factor.uses(i); })) {
      multiply_into(outside, factor, sum.type);
      continue;
    }
    const auto is_new = [&](size_t i) { return rows && !rows->uses(i); };
    const bool widens = std::ranges::any_of(sum.free_space_of(factor).indices(), is_new);
    scale_or_multiply_into(widens ? columns : rows, factor, sum.type);
  }
  // A kernel may leave those factors in each term, which then rounds unless they are whole.
  if (regime.whole && outside && !is_whole_everywhere(*outside, sum))
    sum.bound = SumBound(sum.type, summed.count(), {.whole = false, .random = false});

  std::optional<Array> result;
  if (rows && columns)
    result = sum_as_matrices(*rows, *columns, sum);
  if (!result) {
    if (columns)
      multiply_into(rows, *columns, sum.type);
    result = sum_directly(rows.value_or(Term{.literal = 1}), sum);
  }
  multiply_into(outside, {.kind = Kind::Access, .type = sum.type, .array = *result}, sum.type);
  return outside.value_or(Term{});
}

} // namespace wavesmith::host
