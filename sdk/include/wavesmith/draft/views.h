// Which bytes a strided tensor has. It is C99, since every generated header holds a copy.
#ifndef WAVESMITH_VIEWS_2
#define WAVESMITH_VIEWS_2

#include <stdint.h>

// NOLINTBEGIN(readability-identifier-naming)
enum { ws2_max_rank = 32, ws2_max_tries = 20000 };

// A tensor that is not empty. Strides count elements, and rows start at whole bytes.
typedef struct ws2_view {
  uint64_t address;
  int bits;
  int rank;
  const int64_t* sizes;
  const int64_t* strides;
} ws2_view;

// Any one of 0, step, 2 step, ..., last step. Lists of these start with the least step.
typedef struct ws2_term {
  int64_t step;
  int64_t last;
} ws2_term;
// NOLINTEND(readability-identifier-naming)

static inline int64_t ws2_row_bytes(const ws2_view* view) {
  // No memory is longer, and sums of such lengths cannot overflow.
  const int64_t longest = (int64_t)1 << 58;
  const int64_t length = view->rank == 0 ? 1 : view->sizes[view->rank - 1];
  return ((length < longest ? length : longest) * view->bits + 7) / 8;
}

// Whether each row starts at the byte after the row before.
static inline int ws2_is_dense(const ws2_view* view) {
  int64_t bytes = ws2_row_bytes(view);
  for (int i = view->rank - 2; i >= 0; bytes *= view->sizes[i--])
    if (view->sizes[i] > 1 && view->strides[i] * view->bits / 8 != bytes)
      return 0;
  return 1;
}

static inline int ws2_spans_too_much(const ws2_view* view) {
  double span = 0;
  for (int i = 0; i < view->rank; ++i)
    span += (double)(view->sizes[i] - 1) * (double)view->strides[i];
  return span > 281474976710656.0;
}

// Each axis must step over all that the axes with lesser strides reach.
static inline int ws2_interleaves(const ws2_view* view) {
  for (int i = 0; i < view->rank; ++i) {
    int64_t reach = 0;
    for (int j = 0; j < view->rank; ++j)
      if (j != i && view->strides[j] <= view->strides[i])
        reach += (view->sizes[j] - 1) * view->strides[j];
    if (view->sizes[i] > 1 && view->strides[i] <= reach)
      return 1;
  }
  return 0;
}

// Whether two views of one shape and element size have each element in the same place.
static inline int ws2_coincide(const ws2_view* a, const ws2_view* b) {
  for (int i = 0; i < a->rank; ++i)
    if (a->sizes[i] > 1 && a->strides[i] != b->strides[i])
      return 0;
  return a->address == b->address;
}

static inline int64_t ws2_greatest_sum(const ws2_term* terms, int count) {
  int64_t sum = 0;
  for (int i = 0; i < count; ++i)
    sum += terms[i].step * terms[i].last;
  return sum;
}

// The greatest common divisor of the steps.
static inline int64_t ws2_unit(const ws2_term* terms, int count) {
  int64_t unit = terms[0].step;
  for (int i = 1; i < count; ++i)
    for (int64_t other = terms[i].step; other != 0;) {
      const int64_t rest = unit % other;
      unit = other;
      other = rest;
    }
  return unit;
}

// How many steps from 0 it takes to be at `place` or past it.
static inline int64_t ws2_steps_to(int64_t place, int64_t step) {
  return place <= 0 ? 0 : (place + step - 1) / step;
}

// Whether (start + i step) % modulus <= width for some i from 0 to `last`. A lap's least value is
// its first, and those form such a series again, modulo `step`. So this is Euclid's algorithm.
static inline int ws2_comes_within(int64_t start, int64_t step, int64_t last, int64_t modulus,
                                   int64_t width) {
  while (start % modulus > width) {
    const int64_t least_step = step % modulus;
    const int64_t end = start % modulus + least_step * last;
    if (end < modulus)
      return 0;
    start = end % modulus;
    last = end / modulus - 1;
    step = modulus;
    modulus = least_step;
  }
  return 1;
}

static inline int ws2_pair_sums_to(ws2_term lesser, ws2_term greater, int64_t low, int64_t high) {
  const int64_t first = ws2_steps_to(low - lesser.step * lesser.last, greater.step);
  const int64_t last = high / greater.step < greater.last ? high / greater.step : greater.last;
  return first <= last && ws2_comes_within(high - last * greater.step, greater.step, last - first,
                                           lesser.step, high - low);
}

// Whether some sum of the terms lies from `low` to `high`. Once out of tries, it says so too.
static inline int ws2_sums_to(const ws2_term* terms, int count, int64_t low, int64_t high,
                              int* tries) {
  if (--*tries < 0)
    return 1;
  // A step that cannot jump over the range only widens it.
  for (;; ++terms, --count) {
    const int64_t unit = ws2_unit(terms, count), greatest = ws2_greatest_sum(terms, count);
    low = ws2_steps_to(low, unit) * unit;
    high = high < greatest ? high : greatest;
    if (low > high || count == 1)
      return low <= high;
    high -= high % unit;
    if (terms[0].step > high - low + unit)
      break;
    low -= terms[0].step * terms[0].last;
  }
  if (count == 2)
    return ws2_pair_sums_to(terms[0], terms[1], low, high);
  // Cut the list where the greater terms have the fewest sums to try. Between two axes of the
  // buffer that both views come from, they have one or two.
  int cut = 0;
  int64_t unit = 1, first = 0, last = 0;
  for (int i = 1; i < count; ++i) {
    const int64_t step = ws2_unit(terms + i, count - i);
    const int64_t greatest = ws2_greatest_sum(terms + i, count - i);
    const int64_t from = ws2_steps_to(low - ws2_greatest_sum(terms, i), step);
    const int64_t to = (high < greatest ? high : greatest) / step;
    if (cut == 0 || to - from < last - first) {
      cut = i;
      unit = step;
      first = from;
      last = to;
    }
  }
  for (int64_t sum = first * unit; sum <= last * unit; sum += unit)
    if (ws2_sums_to(terms, cut, low - sum, high - sum, tries) &&
        ws2_sums_to(terms + cut, count - cut, sum, sum, tries))
      return 1;
  return 0;
}

// Adds the terms whose sums are the offsets of the view's bytes, and returns the new count.
static inline int ws2_add_terms(const ws2_view* view, ws2_term* terms, int count) {
  terms[0].last += ws2_row_bytes(view) - 1;
  for (int i = 0; i < view->rank - 1; ++i) {
    const ws2_term term = {view->strides[i] * view->bits / 8, view->sizes[i] - 1};
    if (term.step == 0 || term.last == 0)
      continue;
    int at = count++;
    for (; terms[at - 1].step > term.step; --at)
      terms[at] = terms[at - 1];
    terms[at] = term;
  }
  return count;
}

// Joins each term to a lesser one that fills its steps, and returns the new count.
static inline int ws2_join_terms(ws2_term* terms, int count) {
  int kept = 0;
  for (int i = 0; i < count; ++i) {
    const ws2_term term = terms[i];
    int at = 0;
    while (at < kept &&
           (term.step % terms[at].step != 0 || term.step / terms[at].step > terms[at].last + 1))
      ++at;
    if (at < kept)
      terms[at].last += term.step / terms[at].step * term.last;
    else
      terms[kept++] = term;
  }
  return kept;
}

// Whether the views share a byte. They do if an offset up from the first byte of `a` and one down
// from the last byte of `b` add up to the distance between those two. That is a knapsack problem,
// so many axes of unrelated strides can use up the tries, and then count as overlapping.
static inline int ws2_overlap(const ws2_view* a, const ws2_view* b) {
  ws2_term terms[2 * ws2_max_rank];
  terms[0].step = 1;
  terms[0].last = 0;
  int count = ws2_add_terms(b, terms, 1);
  const uint64_t distance = b->address + (uint64_t)ws2_greatest_sum(terms, count) - a->address;
  count = ws2_add_terms(a, terms, count);
  if (distance > (uint64_t)ws2_greatest_sum(terms, count))
    return 0;
  int tries = ws2_max_tries;
  count = ws2_join_terms(terms, count);
  return ws2_sums_to(terms, count, (int64_t)distance, (int64_t)distance, &tries);
}

#endif
