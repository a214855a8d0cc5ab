// The bound must admit the rewrites that a kernel may use, done here in f32, and no fault in them.
#include "host/reference/test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::host;
using namespace wavesmith::host::test;

namespace {

enum class Fault { None, LostKey, MaskTooWide, MaskTooNarrow, MissedRescaling };

/// The queries are the last tokens.
struct Attention {
  static constexpr int queries = 32;
  static constexpr int keys = 4096;
  static constexpr int columns = 16;
  static constexpr int tile = 64;

  Numbers scores;
  Numbers values;
  float scale;

  Result expected(Regime regime) const {
    return evaluate("Seen[q,t] = t <= q + size(t) - size(q)\n"
                    "S[q,t] = scale * X[q,t]\n"
                    "P[q,t] = exp(S[q,t] - max(t if Seen[q,t]: S[q,t]))\n"
                    "Y[q,e] = sum(t if Seen[q,t]: bf16(P[q,t]) * V[t,e]) / "
                    "sum(t if Seen[q,t]: P[q,t])",
                    {queries, keys, columns}, {{"X", scores}, {"V", values}, {"scale", {scale}}},
                    regime);
  }

  /// In one pass, against a maximum that moves only once it lags by `slack` powers of two.
  float online(int element, float slack, Fault fault) const {
    const int query = element / columns;
    const int end = std::min(keys, query + keys - queries + 1 + (fault == Fault::MaskTooWide) -
                                       (fault == Fault::MaskTooNarrow));
    const float factor = scale * std::numbers::log2e_v<float>;
    const auto score = [&](int key) { return static_cast<float>(scores[query * keys + key]); };
    float top = -INFINITY;
    float weights = 0;
    float total = 0;
    for (int first = 0; first < end; first += tile) {
      float own = -INFINITY;
      for (int key = first; key < std::min(first + tile, end); ++key)
        own = std::max(own, score(key) * factor);
      if (own > top + slack) {
        const float repair = std::exp2(top - own);
        weights *= repair;
        total *= fault == Fault::MissedRescaling ? 1 : repair;
        top = own;
      }
      for (int key = first; key < std::min(first + tile, end); ++key) {
        const float weight = fault == Fault::LostKey && key == 1234
                                 ? 0
                                 : std::exp2(std::fma(score(key), factor, -top));
        weights += weight;
        total += static_cast<float>(round_to(WS_BF16, weight) *
                                    values[key * columns + element % columns]);
      }
    }
    return total * (1 / weights);
  }
};

struct Moments {
  float mean = 0;
  float variance = 0;
};

Moments by_two_passes(const Numbers& row) {
  Moments moments;
  for (const double x : row)
    moments.mean += static_cast<float>(x);
  moments.mean *= 1 / static_cast<float>(row.size());
  for (const double x : row)
    moments.variance +=
        (static_cast<float>(x) - moments.mean) * (static_cast<float>(x) - moments.mean);
  return {moments.mean, moments.variance / static_cast<float>(row.size())};
}

Moments by_merging(const Numbers& row) {
  constexpr int part = 8;
  Moments all;
  float count = 0;
  for (auto first = row.begin(); first != row.end(); first += part) {
    const Moments own = by_two_passes({first, first + part});
    const float gap = own.mean - all.mean;
    all.variance += own.variance * part + gap * gap * count * part / (count + part);
    count += part;
    all.mean += gap * part / count;
  }
  return {all.mean, all.variance / count};
}

/// The squares' sum is even spared all roundings but one.
Moments by_raw_squares(const Numbers& row) {
  const float mean = by_two_passes(row).mean;
  const double squares = sums(1, std::ssize(row), [&](int, int k) { return row[k] * row[k]; })[0];
  return {mean, static_cast<float>(squares / static_cast<double>(row.size())) - mean * mean};
}

} // namespace

TEST_CASE("Attention may be rescaled as it goes, but may lose no key among thousands") {
  for (const auto& [is_whole, scale] : {std::pair(true, 0.5F), {false, 2.0F}, {false, 30.0F}}) {
    CAPTURE(scale);
    const Attention attention{draw(Attention::queries * Attention::keys, is_whole),
                              draw(Attention::keys * Attention::columns, is_whole), scale};
    const Result result = attention.expected(is_whole ? whole : random_reals);
    const auto misses = [&](float slack, Fault fault) {
      return outside(result, [&](int i) { return attention.online(i, slack, fault); });
    };
    CHECK(misses(0, Fault::None) == 0);
    CHECK(misses(8, Fault::None) == 0);
    // At a large scale most keys have no weight, and losing such a one changes no result.
    for (const Fault fault : {Fault::LostKey, Fault::MaskTooWide, Fault::MaskTooNarrow})
      CHECK((scale > 2 || misses(0, fault) > 0));
    // A few whole numbers reach their maximum in the first tile.
    CHECK((is_whole || misses(0, Fault::MissedRescaling) > 0));
  }
}

TEST_CASE("A softmax may lose no term among thousands") {
  constexpr int length = 3000;
  const Numbers x = draw(length, false);
  const Result result = evaluate("E[k] = exp(X[k] - max(k: X[k]))\nY[k] = E[k] / sum(k: E[k])",
                                 {length}, {{"X", x}}, random_reals);
  const auto without = [&](int64_t lost) {
    float total = 0;
    for (int k = 0; k < length; ++k)
      total += k == lost ? 0 : std::exp(static_cast<float>(x[k]) - 1);
    return outside(result, [&](int k) { return std::exp(static_cast<float>(x[k]) - 1) / total; });
  };
  CHECK(without(-1) == 0);
  CHECK(without(std::ranges::find_if(x, [](double one) { return one > 0; }) - x.begin()) == length);
}

TEST_CASE("Far from 0, a variance may come from merged parts, but not from raw squares") {
  for (const int length : {24, 200, 2000}) {
    CAPTURE(length);
    int caught = 0;
    constexpr int rows = 20;
    for (int i = 0; i < rows; ++i) {
      Numbers row = draw(length);
      for (double& x : row)
        x += 8188;
      const Result result =
          evaluate("C[k] = X[k] - mean(k: X[k])\nY[k] = C[k] * rsqrt(mean(k: C[k]^2) + 1e-5)",
                   {length}, {{"X", row}}, {.whole = true, .random = false});
      const auto misses = [&](Moments moments) {
        return outside(result, [&](int k) {
          return (static_cast<float>(row[k]) - moments.mean) / std::sqrt(moments.variance + 1e-5F);
        });
      };
      CHECK(misses(by_two_passes(row)) == 0);
      CHECK(misses(by_merging(row)) == 0);
      caught += misses(by_raw_squares(row)) > 0 ? 1 : 0;
    }
    CHECK(caught > rows / 2);
  }
}

TEST_CASE("A cast that no rescaling can reach rounds just where it stands") {
  const Numbers x = draw(300, false);
  const Result result = evaluate("Y[] = sum(k: e4m3(X[k] / max(k: abs(X[k])) * 96))", {300},
                                 {{"X", x}}, random_reals);
  CHECK(result.errors[0] < 0.5);
}
