#include "host/reference/extremes.hpp"

#include "host/reference/parallel.hpp"
#include "host/reference/sum_bound.hpp"

namespace wavesmith::host {
namespace {

using formula::Kind;

/// A term that a right kernel may keep.
struct Candidate {
  int64_t place;
  double value;
  double error;
  bool is_kept; ///< by the reference
  bool is_sure; ///< by every right kernel
};

/// The largest of some terms, and what a right kernel may take for it.
struct Contest {
  double value;
  double least = value; ///< what the term at `anchor` reaches for certain
  double most = value;
  int64_t winner = -1;
  int64_t anchor = -1;
  int64_t first_nan = -1;
  bool is_undecided = false;

  void enter(const Candidate& term) {
    is_undecided =
        is_undecided || std::isinf(term.error) || (std::isnan(term.value) && !term.is_sure);
    if (std::isnan(term.value)) {
      first_nan = first_nan < 0 ? term.place : first_nan;
      return;
    }
    most = std::max(most, term.value + term.error);
    if (term.is_kept && (winner < 0 || term.value > value)) {
      winner = term.place;
      value = term.value;
    }
    if (term.is_sure && (anchor < 0 || term.value - term.error > least)) {
      anchor = term.place;
      least = term.value - term.error;
    }
  }

  bool may_win(const Candidate& term) const {
    const double reach = term.value + term.error;
    return anchor < 0 || reach > least || (reach == least && term.place <= anchor);
  }

  Bounded largest() const {
    if (is_undecided || first_nan >= 0)
      return {first_nan >= 0 ? NAN : value, is_undecided ? infinity : 0};
    return {value, least == most       ? 0
                   : std::isinf(value) ? infinity
                                       : std::max(most - value, value - least)};
  }
};

struct Extreme {
  Kind kind;
  const Term& term;
  const std::optional<Term>& condition;
  const Space& reduced;
  Regime regime;

  double sign() const { return kind == Kind::Least ? -1 : 1; }

  template <class Take> void sweep(Cursor& cursor, const Take& take) const {
    Chunk values;
    Chunk kept;
    reduced.for_runs(0, reduced.count(), cursor, [&](int64_t first, size_t index, int64_t count) {
      values.count = kept.count = count;
      term.evaluate(cursor, index, regime, values);
      condition ? condition->evaluate(cursor, index, regime, kept) : kept.fill(1, 0);
      for (int64_t i = 0; i < count; ++i)
        if (kept.value[i] != 0 || kept.error[i] != 0)
          take(Candidate{first + i, sign() * values.value[i],
                         plain_error(values.value[i], values.error[i]), kept.value[i] != 0,
                         kept.error[i] == 0});
    });
  }

  /// The error reaches every place that may win.
  Bounded place_of_winner(const Contest& contest, Cursor& cursor) const {
    const int64_t place = contest.first_nan >= 0 ? contest.first_nan : contest.winner;
    if (contest.is_undecided || contest.first_nan >= 0)
      return {static_cast<double>(place), contest.is_undecided ? infinity : 0};
    int64_t error = contest.anchor < 0 ? place + 1 : 0;
    sweep(cursor, [&](const Candidate& other) {
      if (contest.may_win(other))
        error = std::max(error, std::abs(other.place - place));
    });
    return {static_cast<double>(place), static_cast<double>(error)};
  }

  Bounded at(Cursor& cursor) const {
    const double of_integers = term.type == WS_I64   ? -0x1p63
                               : kind == Kind::Least ? -INT32_MAX
                                                     : INT32_MIN;
    Contest contest{is_float(term.type) ? -infinity : of_integers};
    sweep(cursor, [&](const Candidate& next) { contest.enter(next); });
    if (kind == Kind::ArgMax)
      return place_of_winner(contest, cursor);
    const auto [value, error] = contest.largest();
    return {sign() * value, error};
  }
};

} // namespace

Array extreme_over(Kind kind, const Term& term, const std::optional<Term>& condition,
                   const Space& reduced, const std::vector<int64_t>& sizes, Regime regime) {
  const Extreme extreme{kind, term, condition, reduced, regime};
  const Space space((term.used | (condition ? condition->used : IndexSet())) & ~reduced.set(),
                    sizes);
  require_few_terms(space, reduced);
  Array result = Array::over(space);
  const int64_t grain = elements_per_task / (reduced.count() + 1);
  parallel_for(space.count(), grain, [&](int64_t begin, int64_t end) {
    Cursor cursor(sizes.size());
    for (int64_t point = begin; point < end; ++point) {
      space.move_to(point, cursor);
      const auto [value, error] = extreme.at(cursor);
      result.own_values()[point] = value;
      result.own_errors()[point] = error;
    }
  });
  return result;
}

} // namespace wavesmith::host
