#include "host/reference/sum.hpp"

#include "host/reference/extremes.hpp"
#include "host/reference/panel_product.hpp"
#include "host/reference/parallel.hpp"
#include "host/reference/sum_bound.hpp"

#include <cmath>
#include <optional>
#include <utility>

namespace wavesmith::host {
namespace {

using Factors = std::vector<Factor>;

IndexSet used_by(const Factors& factors) {
  IndexSet used;
  for (const Factor& factor : factors)
    used |= factor.term.used;
  return used;
}

/// Measures of some numbers, which bound their product with others.
struct Lengths {
  double sum = 0;
  double squares = 0;
  double largest = 0;
  double norm = 0;

  void add(double size) {
    sum += size;
    squares += size * size;
    largest = std::max(largest, size);
  }
  void finish() {
    // Far from 1, squares leave the range of f64.
    const bool is_tame = largest > 0x1p-400 && largest < 0x1p400;
    norm = is_tame ? std::sqrt(squares) : std::sqrt(sum) * std::sqrt(largest);
  }
  /// The last two ways are the tighter ones where a few numbers outweigh the others.
  double times(const Lengths& other) const {
    return std::min({norm * other.norm, sum * other.largest, largest * other.sum});
  }
  /// The same for the root sum of squares of the products.
  double norm_times(const Lengths& other) const {
    return std::min(norm * other.largest, largest * other.norm);
  }
};

/// What every way of summing needs to know.
struct Summation {
  ws_type type;
  Space summed;
  const std::vector<int64_t>& sizes;
  Regime regime;
  bool has_random_signs = false; ///< so that the errors that terms carry are independent

  Space free_space(IndexSet indices) const { return {indices & ~summed.set(), sizes}; }
  double carried(double sum, double norm) const {
    return has_random_signs ? std::min(sum, deviations * norm) : sum;
  }

  /// Calls `take(first point, products)` for each run of the sum at the cursor.
  template <class Take>
  void sweep(const Factors& factors, Cursor& cursor, Products& products, const Take& take) const {
    summed.for_runs(0, summed.count(), cursor, [&](int64_t first, size_t index, int64_t count) {
      products.count = count;
      products.evaluate(factors, type, cursor, index, regime);
      take(first, std::as_const(products));
    });
  }
};

/// The terms of every sum, gone through one by one.
class DirectSums {
public:
  DirectSums(const Factors& factors, const Summation& sum) {
    const Space space = sum.free_space(used_by(factors));
    const auto sums = static_cast<double>(space.count());
    require_few_terms(space, sum.summed);
    terms_ = Pages(sums * sizeof(Terms), Pages::Use::Dense);
    axes_ = space.axes(1);
    const int64_t grain = elements_per_task / (sum.summed.count() + 1);
    parallel_for(space.count(), grain, [&](int64_t begin, int64_t end) {
      Cursor cursor(sum.sizes.size());
      Products products;
      for (int64_t point = begin; point < end; ++point) {
        space.move_to(point, cursor);
        terms_.data<Terms>()[point] = add_up(factors, sum, cursor, products);
      }
    });
  }

  /// Gives the terms of each sum in a run, by its place there.
  auto along(const Cursor& cursor, size_t index) const {
    return
        [this, run = Run(axes_, cursor, index)](int64_t i) { return terms_.data<Terms>()[run[i]]; };
  }

private:
  static Terms add_up(const Factors& factors, const Summation& sum, Cursor& cursor,
                      Products& products) {
    Terms terms;
    Lengths errors;
    sum.sweep(factors, cursor, products, [&](int64_t, const Products& run) {
      for (int64_t i = 0; i < run.count; ++i) {
        terms.total += run.value[i];
        terms.magnitude += run.magnitude[i];
        errors.add(run.error[i]);
        terms.reach.include(run.reach[i]);
      }
      if (sum.type == WS_I32)
        terms.total = std::fmod(terms.total, 0x1p32);
    });
    errors.finish();
    terms.carried = sum.carried(errors.sum, errors.norm);
    return terms;
  }

  Pages terms_;
  std::vector<Axis> axes_;
};

/// One row or column of a matrix product.
struct Line {
  Lengths values;
  Lengths errors;
  Reach reach;
};

/// One side of a matrix product, for every batch, in panels that are padded with zeros.
struct Packed {
  int64_t padded_count;
  Pages panels;
  std::vector<Line> lines;
  std::vector<Axis> axes; ///< of the lines

  double longest() const {
    return std::ranges::max(lines, {}, [](const Line& line) { return line.values.norm; })
        .values.norm;
  }
};

std::vector<Axis> joined(std::vector<Axis> axes, const std::vector<Axis>& more) {
  axes.insert(axes.end(), more.begin(), more.end());
  return axes;
}

Packed pack(const Factors& factors, const Space& batches, const Space& space, int64_t panel_lines,
            const Summation& sum) {
  const int64_t depth = sum.summed.count();
  const int64_t padded = (space.count() + panel_lines - 1) / panel_lines * panel_lines;
  const double bytes = static_cast<double>(batches.count()) * padded * depth * sizeof(double);
  Packed packed{padded, Pages(bytes, Pages::Use::Dense),
                std::vector<Line>(batches.count() * padded),
                joined(batches.axes(padded), space.axes(1))};
  const int64_t grain = (elements_per_task / (depth * panel_lines) + 1) * panel_lines;
  parallel_for(std::ssize(packed.lines), grain, [&](int64_t begin, int64_t end) {
    Cursor cursor(sum.sizes.size());
    Products products;
    for (int64_t number = begin; number < end; ++number) {
      if (number % padded >= space.count())
        continue;
      batches.move_to(number / padded, cursor);
      space.move_to(number % padded, cursor);
      const int64_t lane = number % panel_lines;
      double* start = packed.panels.data<double>() + (number - lane) * depth + lane;
      Line line;
      sum.sweep(factors, cursor, products, [&](int64_t first, const Products& run) {
        for (int64_t i = 0; i < run.count; ++i) {
          start[(first + i) * panel_lines] = run.value[i];
          line.values.add(run.magnitude[i]);
          line.errors.add(run.error[i]);
          line.reach.include(run.reach[i]);
        }
      });
      line.values.finish();
      line.errors.finish();
      packed.lines[number] = line;
    }
  });
  return packed;
}

/// The terms of every sum, as a batch of matrix products.
class MatrixSums {
public:
  /// Nothing if they are too thin to gain from that.
  static std::optional<MatrixSums> of(const Factors& a, const Factors& b, const Summation& sum) {
    constexpr int64_t thinnest = 4;
    const Space batches = sum.free_space(used_by(a) & used_by(b));
    const Space rows = sum.free_space(used_by(a) & ~used_by(b));
    const Space columns = sum.free_space(~used_by(a) & used_by(b));
    if (std::min(rows.count(), columns.count()) < thinnest || batches.count() == 0 ||
        sum.summed.count() == 0)
      return std::nullopt;
    MatrixSums sums(sum);
    sums.rows_ = pack(a, batches, rows, row_panel_lines, sum);
    sums.columns_ = pack(b, batches, columns, column_panel_lines, sum);
    // Sums of integers must stay within the 53 bits that f64 holds.
    if (!is_float(sum.type) && sums.rows_.longest() * sums.columns_.longest() > 0x1p52)
      return std::nullopt;
    const int64_t stride = sums.columns_.padded_count;
    sums.axes_ = joined(joined(batches.axes(sums.rows_.padded_count * stride), rows.axes(stride)),
                        columns.axes(1));
    sums.multiply(batches.count(), sum.summed.count());
    return sums;
  }

  auto along(const Cursor& cursor, size_t index) const {
    return [this, total = Run(axes_, cursor, index), row = Run(rows_.axes, cursor, index),
            column = Run(columns_.axes, cursor, index)](int64_t i) {
      const Line& a = rows_.lines[row[i]];
      const Line& b = columns_.lines[column[i]];
      const bool has_errors = a.errors.sum != 0 || b.errors.sum != 0;
      return Terms{totals_.data<double>()[total[i]], a.values.times(b.values),
                   has_errors ? carried(a, b) : 0, a.reach.times(b.reach)};
    };
  }

private:
  explicit MatrixSums(const Summation& sum) : sum_(&sum) {}

  double carried(const Line& a, const Line& b) const {
    const auto by = [&](double (Lengths::*times)(const Lengths&) const) {
      return (a.errors.*times)(b.values) + (b.errors.*times)(a.values) +
             (a.errors.*times)(b.errors);
    };
    return sum_->carried(by(&Lengths::times), by(&Lengths::norm_times));
  }

  void multiply(int64_t batches, int64_t depth) {
    constexpr int64_t row_block = 8 * row_panel_lines;
    totals_ =
        Pages(static_cast<double>(rows_.lines.size()) * columns_.padded_count * sizeof(double),
              Pages::Use::Dense);
    const int64_t blocks = (rows_.padded_count + row_block - 1) / row_block;
    parallel_for(batches * blocks, 1, [&](int64_t task, int64_t) {
      const int64_t start = task / blocks * rows_.padded_count;
      const int64_t first = task % blocks * row_block;
      multiply_rows(start + first, start + std::min(first + row_block, rows_.padded_count), depth);
    });
  }

  /// The rows [first, last) lie in one batch. Rows count through all batches.
  void multiply_rows(int64_t first, int64_t last, int64_t depth) const {
    // A column panel this deep stays in the first-level cache.
    constexpr int64_t depth_block = 192;
    static const PanelProduct multiply_panels = panel_products().front();
    const int64_t stride = columns_.padded_count;
    const int64_t first_column = first / rows_.padded_count * stride;
    for (int64_t k = 0; k < depth; k += depth_block)
      for (int64_t column = 0; column < stride; column += column_panel_lines)
        for (int64_t row = first; row < last; row += row_panel_lines)
          multiply_panels(rows_.panels.data<double>() + row * depth + k * row_panel_lines,
                          columns_.panels.data<double>() + (first_column + column) * depth +
                              k * column_panel_lines,
                          std::min(depth_block, depth - k),
                          totals_.data<double>() + row * stride + column, stride);
  }

  const Summation* sum_;
  Packed rows_;
  Packed columns_;
  Pages totals_;
  std::vector<Axis> axes_; ///< of the totals
};

/// Calls `take` with the DirectSums or MatrixSums of factors that all vary.
template <class Take> auto with_sums(Factors factors, const Summation& sum, const Take& take) {
  std::ranges::stable_sort(factors, std::greater(), [&](const Factor& factor) {
    return (factor.term.used & ~sum.summed.set()).count();
  });
  // The rows take the widest factor, and all that add no index to it.
  Factors rows;
  Factors columns;
  for (const Factor& factor : factors) {
    const IndexSet added = factor.term.used & ~used_by(rows) & ~sum.summed.set();
    (rows.empty() || added.none() ? rows : columns).push_back(factor);
  }
  if (const std::optional<MatrixSums> sums = MatrixSums::of(rows, columns, sum))
    return take(*sums);
  return take(DirectSums(factors, sum));
}

/// The summed indices that only some factors have, if summing over those first saves much. Then a
/// chain of matrices is a series of products, and in f64 the order makes no difference that counts.
IndexSet inner_indices(const Factors& factors, const Summation& sum) {
  constexpr double few_points = 1 << 18;
  constexpr double least_gain = 4;
  const double points = points_of(used_by(factors), sum.sizes);
  double cheapest = points / least_gain;
  IndexSet chosen;
  for (const size_t index : sum.summed.indices()) {
    IndexSet inside;
    IndexSet outside;
    for (const Factor& factor : factors)
      (factor.term.used[index] ? inside : outside) |= factor.term.used;
    const IndexSet own = inside & ~outside & sum.summed.set();
    const double cost =
        points_of(inside, sum.sizes) + points_of((inside | outside) & ~own, sum.sizes);
    if (points > few_points && own.any() && cost < cheapest) {
      cheapest = cost;
      chosen = own;
    }
  }
  return chosen;
}

Factor partial_sums(const Factors& factors, const Summation& sum) {
  const Space space = sum.free_space(used_by(factors));
  const Array array{
      .axes = space.axes(1),
      .storage = Pages(static_cast<double>(space.count()) * sizeof(Terms), Pages::Use::Dense)};
  auto* partial = array.storage.data<Terms>();
  with_sums(factors, sum, [&](const auto& sums) {
    Cursor cursor(sum.sizes.size());
    space.for_runs(0, space.count(), cursor, [&](int64_t first, size_t index, int64_t count) {
      const auto terms = sums.along(cursor, index);
      for (int64_t i = 0; i < count; ++i)
        partial[first + i] = terms(i);
    });
  });
  return {.term = Term::access(array, sum.type), .partial = partial};
}

/// Leaves `sum` with the indices that remain.
Factors sum_inner_indices(Factors factors, Summation& sum) {
  for (IndexSet inner; (inner = inner_indices(factors, sum)).any();) {
    Factors inside;
    Factors rest;
    for (const Factor& factor : factors)
      ((factor.term.used & inner).any() ? inside : rest).push_back(factor);
    rest.push_back(partial_sums(inside, {sum.type, {inner, sum.sizes}, sum.sizes, sum.regime}));
    factors = std::move(rest);
    sum.summed = {sum.summed.set() & ~inner, sum.sizes};
    sum.has_random_signs = false;
  }
  return factors;
}

/// Applies the factors that no term changes, and bounds each result.
template <class Sums>
Array finish(const Sums& sums, const Space& space, const Factors& outside, const SumBound& bound,
             const Summation& sum) {
  Array result = Array::over(space);
  parallel_for(space.count(), elements_per_task, [&](int64_t begin, int64_t end) {
    Cursor cursor(sum.sizes.size());
    Products scales;
    space.for_runs(begin, end, cursor, [&](int64_t first, size_t index, int64_t count) {
      scales.count = outside.empty() ? 0 : count;
      scales.evaluate(outside, sum.type, cursor, index, sum.regime);
      const auto terms = sums.along(cursor, index);
      for (int64_t i = 0; i < count; ++i) {
        const auto [value, error] =
            bound.finish(outside.empty() ? terms(i)
                                         : bound.scaled(terms(i), scales.value[i], scales.error[i],
                                                        scales.reach[i]));
        result.own_values()[first + i] = value;
        result.own_errors()[first + i] = error;
      }
    });
  });
  return result;
}

/// Makes the terms that fail the condition zero. A factor that lacks one of its indices can be made
/// zero only where every result fails it.
void mask(Factors& factors, const Term& condition, const Summation& sum) {
  bool is_applied = false;
  for (Factor& factor : factors) {
    const IndexSet lacking = condition.used & ~factor.term.followed;
    factor.is_leaky = lacking.any() || factor.is_constant;
    if (factor.is_constant)
      continue;
    is_applied = is_applied || lacking.none();
    Term is_kept = condition;
    if (lacking.any()) {
      const Space others(lacking, sum.sizes);
      is_kept = Term::access(extreme_over(formula::Kind::Largest, condition, std::nullopt, others,
                                          sum.sizes, sum.regime),
                             WS_BOOL);
    }
    factor.term = Term::apply({formula::Kind::Where, sum.type},
                              {is_kept, factor.term, Term::constant(0, sum.type)});
  }
  if (!is_applied)
    factors.push_back({condition});
}

} // namespace

Array sum_over(ws_type type, Factors factors, const std::optional<Term>& condition,
               const Space& summed, const std::vector<int64_t>& sizes, Regime regime,
               bool is_merged, Narrowing narrowing) {
  Summation sum{type, summed, sizes, regime};
  for (Factor& factor : factors) {
    factor.is_constant = (summed.set() & ~factor.term.followed).any();
    sum.has_random_signs = sum.has_random_signs || (factor.has_random_signs && !factor.is_constant);
  }
  const SumBound bound(type, summed.count(), factors, regime, is_merged, narrowing);
  if (condition)
    mask(factors, *condition, sum);
  const Space space = sum.free_space(used_by(factors));
  Factors outside;
  Factors inside;
  for (const Factor& factor : factors)
    ((factor.term.used & summed.set()).any() ? inside : outside).push_back(factor);
  inside = sum_inner_indices(std::move(inside), sum);
  return with_sums(inside, sum,
                   [&](const auto& sums) { return finish(sums, space, outside, bound, sum); });
}

} // namespace wavesmith::host
