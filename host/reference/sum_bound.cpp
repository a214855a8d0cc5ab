#include "host/reference/sum_bound.hpp"

#include "host/reference/integers.hpp"

#include <cmath>

namespace wavesmith::host {
namespace {

/// Repairs of a running total that move it. Random terms set few records.
constexpr double repairs = 8;

} // namespace

SumBound::SumBound(ws_type type, int64_t terms, const std::vector<Factor>& factors, Regime regime,
                   bool is_merged, Narrowing narrowing)
    : type_(type), format_(format_of(type)), count_(static_cast<double>(terms)),
      factors_(static_cast<double>(factors.size())),
      has_orders_(factors.size() > 2 || std::ranges::any_of(factors, &Factor::is_constant)),
      exact_up_to_(!regime.whole    ? -1
                   : type == WS_F64 ? 0x1p53
                                    : 0x1p24),
      merging_(is_merged ? (function_roundings + 2 * std::sqrt(count_)) * format_.unit : 0),
      narrowing_(narrowing),
      // A few whole numbers times one constant round alike again and again.
      is_independent_(regime.random && !(regime.whole && has_orders_)) {
  const double additions =
      is_independent_ ? std::min(count_, deviations * std::sqrt(count_)) : count_;
  // A kernel may also divide each term where the reference takes one reciprocal.
  const auto divisors = std::ranges::count_if(
      factors, [](const Factor& factor) { return factor.term.kind == formula::Kind::Divide; });
  const bool is_rescaled = std::ranges::any_of(factors, &Factor::is_rescaled);
  const double products =
      std::max(factors_ - 1, 1.0) +
      function_roundings * (static_cast<double>(divisors) + (is_rescaled ? repairs : 0));
  relative_ = std::expm1((additions + products) * format_.unit);
  // Terms that do not cancel make the total outgrow them, and then their roundings lean one way.
  drift_ = std::expm1((count_ + products) * format_.unit);
}

Terms SumBound::scaled(const Terms& terms, double value, double error, const Reach& reach) const {
  Terms result{product_in(type_, terms.total, value), terms.magnitude * std::fabs(value),
               terms.carried * (std::fabs(value) + error) + std::fabs(terms.total) * error,
               terms.reach.times(reach)};
  result.magnitude += terms.magnitude * error;
  if (count_ == 0 && !std::isfinite(value))
    result.reach.traits |= Reach::undecided;
  return result;
}

double SumBound::lost_on_the_way(const Terms& terms) const {
  if (!has_orders_ || terms.reach.least >= format_.tiny / format_.unit)
    return 0;
  return count_ * factors_ * format_.tiny * terms.reach.most;
}

double SumBound::cut_off(const Terms& terms) const {
  if (narrowing_.bits == 0)
    return 0;
  const double unit = std::ldexp(1, static_cast<int>(1 - narrowing_.bits));
  const double run = std::min(count_, static_cast<double>(narrowing_.terms));
  const double largest_total = std::min(terms.magnitude, run * terms.reach.summable);
  if (!terms.reach.has(Reach::fractional) && largest_total * unit < 2)
    return 0;
  // Each instruction also cuts the total so far.
  const double drift = (run + std::ceil(run / 16)) * unit;
  const double worst = drift * (terms.magnitude + terms.carried);
  if (!is_independent_ || count_ == 0)
    return worst;
  // Totals grow like the root of their terms' number, and each loss has the sign of its term.
  const double spread = terms.magnitude / std::sqrt(count_) + terms.reach.summable;
  return std::min(worst,
                  deviations * std::sqrt(run) * unit * spread + drift * std::fabs(terms.total));
}

Bounded SumBound::finish(const Terms& terms) const {
  const auto& [total, magnitude, carried, reach] = terms;
  if (!is_float(type_))
    return {product_in(type_, total, 1),
            (carried == 0 && type_ == WS_I32) || magnitude + carried <= exact_limit(type_)
                ? carried
                : infinity};
  const Bounded undecided{total, infinity};
  if (reach.has(Reach::undecided))
    return undecided;
  const double lost = lost_on_the_way(terms);
  const bool may_overflow =
      !(std::max(reach.most, count_ * reach.summable) * (1 + drift_) <= format_.largest);
  if (!std::isfinite(total)) {
    const bool may_meet_zero = reach.has(Reach::may_be_zero) || lost != 0;
    return may_overflow || (reach.has(Reach::infinite) && may_meet_zero) ? undecided
                                                                         : Bounded{total, 0};
  }
  if (!reach.has(Reach::fractional) && magnitude <= exact_up_to_ && !may_overflow)
    return {total, merging_ * magnitude + cut_off(terms)};
  const double error = carried + merging_ * magnitude + cut_off(terms) +
                       std::max(relative_ * (magnitude + carried), drift_ * std::fabs(total)) +
                       2 * count_ * format_.tiny;
  if (may_overflow) {
    // Only terms of one sign overflow alike in every order.
    const bool is_certain = !(reach.has(Reach::positive) && reach.has(Reach::negative)) &&
                            lost == 0 && std::fabs(total) - error > format_.largest;
    return is_certain ? Bounded{std::copysign(infinity, total), 0} : undecided;
  }
  // One order may keep terms that another loses whole.
  if (lost >= magnitude && magnitude > count_ * format_.tiny)
    return undecided;
  return {total, error + std::min(lost, magnitude + carried)};
}

} // namespace wavesmith::host
