#include "host/reference/product.hpp"

#include "host/reference/integers.hpp"

#include <cmath>

namespace wavesmith::host {
namespace {

/// A running maximum may lag behind the true one, by as much as makes a weight this large.
constexpr double most_rescaled = 256;

bool is_whole(double value) {
  return std::fabs(value) <= INT32_MAX && static_cast<int32_t>(value) == value;
}

/// Takes one more factor into a product's reach, and gives the error that it carries.
double note(const Factor& factor, double value, double error, Reach& reach) {
  const double size = std::fabs(value);
  if (!std::isfinite(size + error)) {
    // Terms of both signs times infinity add up to NaN, while their total times infinity is not.
    const bool is_movable =
        factor.is_leaky || (std::isinf(value) && (factor.is_compound || factor.is_constant));
    reach.traits |= std::isinf(error) || is_movable ? Reach::undecided
                    : std::isinf(value)             ? Reach::infinite
                                                    : Reach::fractional;
    return 0;
  }
  const double most = std::max(size + error, 1.0);
  reach.most *= most;
  reach.least *= size == 0 ? 1 : std::min(size, 1.0);
  reach.summable *= factor.is_rescaled   ? most_rescaled * most
                    : factor.is_constant ? most
                                         : size + error;
  reach.traits |= (error != 0 || !is_whole(value) ? Reach::fractional : 0U) |
                  (error != 0 && size <= error ? Reach::may_be_zero : 0U);
  return error;
}

} // namespace

Reach Reach::times(const Reach& other) const {
  constexpr unsigned signs = positive | negative;
  const unsigned mine = traits & signs;
  const unsigned theirs = other.traits & signs;
  const bool is_mixed = mine == signs || theirs == signs || mine == 0;
  const unsigned sign = is_mixed ? signs : mine == theirs ? positive : negative;
  return {most * other.most, least * other.least, summable * other.summable,
          ((traits | other.traits) & ~signs) | sign};
}

void Products::multiply(const Factor& factor, const Chunk& next) {
  for (int64_t i = 0; i < count; ++i) {
    const double own = note(factor, next.value[i], next.error[i], reach[i]);
    if (own != 0 || error[i] != 0)
      error[i] = magnitude[i] * own + (std::fabs(next.value[i]) + own) * error[i];
    value[i] *= next.value[i];
    magnitude[i] *= std::fabs(next.value[i]);
  }
}

void Products::multiply_partial(const Factor& factor, ws_type type, Run run) {
  for (int64_t i = 0; i < count; ++i) {
    const Terms& terms = factor.partial[run[i]];
    if (terms.carried != 0 || error[i] != 0)
      error[i] = magnitude[i] * terms.carried + (terms.magnitude + terms.carried) * error[i];
    value[i] = product_in(type, value[i], terms.total);
    magnitude[i] *= terms.magnitude;
    reach[i] = reach[i].times(terms.reach);
  }
}

void Products::evaluate(const std::vector<Factor>& factors, ws_type type, const Cursor& cursor,
                        size_t index, Regime regime) {
  fill(1, 0);
  std::fill_n(magnitude.begin(), count, 1);
  std::fill_n(reach.begin(), count, Reach{.summable = 1});
  Chunk next;
  next.count = count;
  for (const Factor& factor : factors) {
    if (factor.partial != nullptr) {
      multiply_partial(factor, type, Run(factor.term.array.axes, cursor, index));
      continue;
    }
    factor.term.evaluate(cursor, index, regime, next);
    if (is_float(type)) {
      multiply(factor, next);
      continue;
    }
    apply_to_integers(formula::Kind::Multiply, type, *this, next);
    for (int64_t i = 0; i < count; ++i)
      magnitude[i] *= std::fabs(next.value[i]);
  }
  for (int64_t i = 0; i < count; ++i)
    reach[i].traits |= (value[i] > -error[i] || value[i] == 0 ? Reach::positive : 0U) |
                       (value[i] < error[i] || value[i] == 0 ? Reach::negative : 0U);
}

} // namespace wavesmith::host
