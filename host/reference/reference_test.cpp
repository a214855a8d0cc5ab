// Holds the reference to plain loops, and its error bounds to arithmetic done in f32.
#include "host/reference/panel_product.hpp"
#include "host/reference/test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::host;
using namespace wavesmith::host::test;

namespace {

/// 1 if adding the terms one by one in f32 ends outside the bound.
int misses_in_f32(const Numbers& terms, Regime regime) {
  float total = 0;
  for (const double term : terms)
    total += static_cast<float>(term);
  return outside(evaluate("Y[] = sum(X[k])", {std::ssize(terms)}, {{"X", terms}}, regime),
                 [&](int) { return total; });
}

} // namespace

TEST_CASE("Every panel product that this processor can run agrees with a plain loop") {
  constexpr int depth = 5;
  const Numbers rows = draw(depth * row_panel_lines);
  const Numbers columns = draw(depth * column_panel_lines);
  const Numbers expected = sums(8 * 16, depth, [&](int i, int k) {
    return rows[k * 8 + i / 16] * columns[k * 16 + i % 16] + (k == 0 ? 1 : 0);
  });
  for (const PanelProduct product : panel_products()) {
    Numbers result(expected.size(), 1);
    product(rows.data(), columns.data(), depth, result.data(), 16);
    CHECK(result == expected);
  }
}

TEST_CASE("A matrix product is exact on whole numbers: ragged, thin, or with nothing to sum") {
  for (const std::array<int, 3> size : {std::array{70, 37, 403}, {3, 50, 300}, {9, 9, 0}}) {
    const int n = size[1];
    const int k = size[2];
    const Numbers a = draw(size[0] * k);
    const Numbers b = draw(k * n);
    check_exact(evaluate("Y[m,n] = sum(A[m,k] * s * B[k,n])", {size[0], n, k},
                         {{"A", a, WS_F16}, {"B", b, WS_BF16}, {"s", {-2}}}),
                sums(size[0] * n, k,
                     [&](int i, int j) { return -2 * a[i / n * k + j] * b[j * n + i % n]; }));
  }
}

TEST_CASE("Batches, block scales, and a transposed result") {
  const Numbers a = draw(3 * 5 * 70);
  const Numbers b = draw(3 * 6 * 70);
  const Numbers s = draw(6 * 3);
  check_exact(evaluate("Y[n,b,m] = sum(A[b,m,k] * S[n,k/32] * B[b,n,k])", {6, 3, 5, 70},
                       {{"A", a, WS_E2M1}, {"B", b, WS_E4M3}, {"S", s}}),
              sums(6 * 3 * 5, 70, [&](int i, int k) {
                const int n = i / 15;
                return a[i % 15 * 70 + k] * s[n * 3 + k / 32] * b[(i / 5 % 3 * 6 + n) * 70 + k];
              }));
}

TEST_CASE("Sums of anything, over several indices, and inside one another") {
  const Numbers x = draw(4 * 5 * 6);
  const Numbers v = draw(6);
  check_exact(evaluate("Y[m] = sum(abs(X[m,j,k] - V[k]))", {4, 5, 6}, {{"X", x}, {"V", v}}),
              sums(4, 30, [&](int m, int k) { return std::fabs(x[m * 30 + k] - v[k % 6]); }));
  const Numbers inner = sums(24, 5, [&](int i, int j) { return x[i / 6 * 30 + j * 6 + i % 6]; });
  check_exact(evaluate("T[m] = sum(relu(sum(X[m,j,k])) * V[k])\nY[m] = T[m] + T[m]", {4, 5, 6},
                       {{"X", x}, {"V", v}}),
              sums(4, 6, [&](int m, int k) { return 2 * std::fmax(inner[m * 6 + k], 0) * v[k]; }));
}

TEST_CASE("Integers wrap, and their division rounds down") {
  const Input big{"X", {2000000000, 2000000000, -7}, WS_I32};
  check_exact(evaluate("Y[] = sum(X[k])", {3}, {big}), {4000000000 - 7 - 0x1p32});
  check_exact(evaluate("Y[i] = X[i] * 2 // 4", {3}, {big}), {-73741824, -73741824, -4});
}

TEST_CASE("A matrix product of integers wraps too, even where f64 could not hold it") {
  for (const int64_t size : {100000, 2000000001}) {
    const Input a{"A", Numbers(4 * 3, static_cast<double>(size)), WS_I32};
    const auto wrapped = static_cast<int32_t>(static_cast<uint64_t>(size * size) * 3);
    check_exact(
        evaluate("Y[m,n] = sum(relu(A[m,k]) * B[n,k])", {4, 4, 3}, {a, {"B", a.values, WS_I32}}),
        Numbers(16, wrapped));
  }
}

TEST_CASE("A factor that is not whole may round in each term of a sum that is") {
  const std::vector<Input> inputs{{"X", {7, -3, -4}}, {"s", {10}}};
  const double in_f32 = 7 / 10.0F - 3 / 10.0F - 4 / 10.0F;
  REQUIRE(in_f32 != 0);
  CHECK(outside(evaluate("Y[] = sum(X[k] / s)", {3}, inputs), [&](int) { return in_f32; }) == 0);
  check_exact(evaluate("Y[] = sum(X[k] * s)", {3}, inputs), {0});
}

TEST_CASE("Block scales far from 1 undo each other") {
  for (const int size : {1, 4}) {
    const Result result =
        evaluate("Y[m,n] = sum(A[m,k] * S[m,k/32] * B[n,k] * T[n,k/32])", {size, size, 2},
                 {{"A", Numbers(8, 6), WS_E2M1},
                  {"S", Numbers(4, 0x1p120), WS_E8M0},
                  {"B", Numbers(8, 1), WS_E2M1},
                  {"T", Numbers(4, 0x1p-100), WS_E8M0}},
                 random_reals);
    CHECK(result.values[0] == 12 * 0x1p20);
    CHECK(result.errors[0] < 1e-6 * result.values[0]);
  }
}

TEST_CASE("Flushing widens a sum's bound by its subnormal inputs, and by nothing else") {
  constexpr int depth = 64;
  constexpr double subnormal = 0x1p-15;
  Numbers a(4 * depth, 0x1p-14);
  a[5] = subnormal;
  const std::vector<Input> inputs{{"A", a, WS_F16}, {"B", Numbers(4 * depth, 2), WS_F16}};
  const auto widening = [&](const std::string& compute, int64_t n, ws_type flushed = WS_F16) {
    const Result plain = evaluate(compute, {4, n, depth}, inputs, random_reals);
    Result result = evaluate(compute, {4, n, depth}, inputs, random_reals, {flushed});
    CHECK(result.values == plain.values);
    CHECK(result.errors.back() == plain.errors.back());
    return (result.errors[0] - plain.errors[0]) / subnormal;
  };
  for (const int64_t n : {1, 4}) {
    CHECK(widening("Y[m,n] = sum(A[m,k] * B[n,k])", n) == doctest::Approx(2).epsilon(1e-4));
    CHECK(widening("Y[m,n] = sum(A[m,k] * B[n,k])", n, WS_BF16) == 0);
    CHECK(widening("Y[m,n] = sum(sqrt(A[m,k]) * B[n,k])", n) == 0);
  }
  const auto error_of = [&](const std::string& compute, size_t element) {
    return evaluate(compute, {4, depth}, {inputs[0]}, random_reals, {WS_F16}).errors.at(element);
  };
  CHECK(error_of("T[m,k] = relu(A[m,k])\nY[m] = sum(T[m,k])", 0) > subnormal);
  CHECK(error_of("T[m,k] = relu(A[m,k])\nY[m,k] = T[m,k]", 5) == 0);
}

TEST_CASE("A scalar that is zero silences its product, and a literal zero does not") {
  const std::vector<Input> inputs{{"X", {NAN, INFINITY}}, {"a", {-0.0}}};
  check_exact(evaluate("Y[i] = X[i] * -a * X[i] + 1", {2}, inputs), {1, 1});
  check_exact(evaluate("Y[] = sum(X[i] * a)", {2}, inputs), {0});
  CHECK(std::isnan(evaluate("Y[i] = X[i] * 0 + a", {2}, inputs).values[1]));
}

TEST_CASE("The bound on a sum admits f32 in any order, but not f16 or a lost term") {
  constexpr int size = 8;
  constexpr int depth = 1000;
  const Numbers a = draw(size * depth, false);
  const Numbers b = draw(size * depth, false);
  const Result result = evaluate("Y[m,n] = sum(A[m,k] * B[n,k])", {size, size, depth},
                                 {{"A", a}, {"B", b}}, random_reals);
  const auto summed = [&](ws_type type, int first, int step) {
    return outside(result, [&](int i) {
      double total = 0;
      for (int k = first; k >= 0 && k < depth; k += step)
        total = round_to(type, total + a[i / size * depth + k] * b[i % size * depth + k]);
      return total;
    });
  };
  CHECK(summed(WS_F32, 0, 1) == 0);
  CHECK(summed(WS_F32, depth - 1, -1) == 0);
  CHECK(summed(WS_F16, 0, 1) > size * size / 2);
  CHECK(summed(WS_F32, 1, 1) > size * size / 2);
}

TEST_CASE("Inputs that are not random get the worst-case bound, as their errors pile up") {
  Numbers x(200000, 0.1);
  x.push_back(-20000);
  CHECK(misses_in_f32(x, {.whole = false, .random = false}) == 0);
  CHECK(misses_in_f32(x, random_reals) == 1);
}

TEST_CASE("A long sum of random terms of one sign may drift, as the total swallows small ones") {
  Numbers squares = draw(500000, false);
  for (double& value : squares)
    value = std::pow(round_to(WS_E4M3, value), 2);
  CHECK(misses_in_f32(squares, random_reals) == 0);
}

TEST_CASE("Each function admits its f32 form, but not one that is off by 1 in 10000") {
  const Numbers x = draw(300, false);
  using Function = float (*)(float);
  for (const auto& entry : std::vector<std::pair<std::string, Function>>{
           {"gelu(T[i])", [](float t) { return t / 2 * (1 + std::erf(t / std::sqrt(2.0F))); }},
           {"silu(T[i])", [](float t) { return t / (1 + std::exp(-t)); }},
           {"sigmoid(T[i])", [](float t) { return 1 / (1 + std::exp(-t)); }},
           {"tanh(T[i])", [](float t) { return 1 - 2 / (1 + std::exp(2 * t)); }},
           {"exp(T[i])", [](float t) { return std::exp2(t * 1.442695F); }},
           {"exp2(T[i])", [](float t) { return std::exp2(t); }},
           {"erf(T[i])", [](float t) { return std::erf(t); }},
           {"sin(T[i])", [](float t) { return std::sin(t); }},
           {"cos(T[i])", [](float t) { return std::cos(t); }},
           {"log(T[i] + 3)", [](float t) { return std::log(t + 3); }},
           {"log2(T[i] + 3)", [](float t) { return std::log2(t + 3); }},
           {"rsqrt(T[i] + 3)", [](float t) { return 1 / std::sqrt(t + 3); }},
           {"(T[i] + 3)^-0.3", [](float t) { return std::pow(t + 3, -0.3F); }},
           {"T[i]^5", [](float t) { return t * t * (t * t) * t; }},
           {"T[i] % 0.5", [](float t) { return t - 0.5F * std::floor(t / 0.5F); }},
           {"sqrt(abs(T[i]))", [](float t) { return std::sqrt(std::fabs(t)); }},
           {"min(3 / T[i], 50) - 1", [](float t) { return std::fmin(3 * (1 / t), 50.0F) - 1; }}}) {
    CAPTURE(entry.first);
    const Result result =
        evaluate("T[i] = 2.7 * X[i]\nY[i] = " + entry.first, {300}, {{"X", x}}, random_reals);
    const auto in_f32 = [&](int i) { return entry.second(2.7F * static_cast<float>(x[i])); };
    CHECK(outside(result, in_f32) == 0);
    CHECK(outside(result, [&](int i) { return in_f32(i) * 1.0001; }) > 250);
  }
}

TEST_CASE("f32 overflows where f64 does not, and a zero divisor decides nothing") {
  CHECK(evaluate("Y[] = X[] * X[]", {}, {{"X", {1e30}}}).values[0] == INFINITY);
  CHECK(evaluate("Y[] = X[] * X[]", {}, {{"X", {0x1p100}, WS_F64}}).values[0] == 0x1p200);
  CHECK(evaluate("Y[] = tanh(1 / X[])", {}, {{"X", {0}}}).errors[0] == INFINITY);
  CHECK(evaluate("Y[] = X[] * (tanh(Z[]) - 1)", {}, {{"X", {INFINITY}}, {"Z", {12}}}).errors[0] ==
        INFINITY);
}

TEST_CASE("Brackets and temporaries hold, in a sum and outside one") {
  const auto is_near = [](const Result& result, double value) {
    return std::fabs(result.values[0] / value - 1) < 1e-6 && result.errors[0] < 1e-4 * value;
  };
  const std::vector<Input> large{{"X", {1e30}}, {"Z", {1e30}}, {"W", {1e-30}}};
  CHECK(is_near(evaluate("Y[i] = X[i] * (Z[i] * W[i])", {1}, large), 1e30));
  CHECK(evaluate("Y[i] = X[i] * Z[i] * W[i]", {1}, large).values[0] == INFINITY);
  const std::vector<Input> small{{"A", Numbers(32, 1e-25)},
                                 {"P", Numbers(4, 2e-25)},
                                 {"B", Numbers(32, 1e-25)},
                                 {"Q", Numbers(4, 4e-25)}};
  for (const int64_t size : {1, 4})
    for (const char* compute : {"Y[m,n] = sum((A[m,k] / P[m]) * (B[n,k] / Q[n]))",
                                "T[m,k] = A[m,k] / P[m]\nY[m,n] = sum(T[m,k] * (B[n,k] / Q[n]))"})
      CHECK(is_near(compute[0] == 'T' ? evaluate(compute, {size, 8, size}, small, random_reals)
                                      : evaluate(compute, {size, size, 8}, small, random_reals),
                    1));
}

TEST_CASE("A sum is undecided just where the order of its factors matters") {
  for (const int64_t size : {1, 4}) {
    const auto result = [&](double a, double b, double s) {
      const Result all =
          evaluate("Y[m,n] = sum(A[m,k] * s * B[n,k])", {size, size, 2},
                   {{"A", Numbers(8, a)}, {"B", Numbers(8, b)}, {"s", {s}}}, random_reals);
      return std::pair(all.values[0], all.errors[0]);
    };
    CHECK(result(1e25, 1e25, 1e-25).second == INFINITY);
    CHECK(result(1e-25, 1e-25, 1e25).second == INFINITY);
    CHECK(result(1e30, 1e-30, 3).second < 1e-5);
    CHECK(result(1e25, -1e25, 3) == std::pair(-HUGE_VAL, 0.0));
    CHECK(result(INFINITY, 1, 3) == std::pair(HUGE_VAL, 0.0));
    CHECK(result(1, 1, INFINITY).second == INFINITY);
  }
}

TEST_CASE("Over the whole range, the bound admits every order of a sum's factors") {
  constexpr int size = 40;
  constexpr int depth = 6;
  std::minstd_rand generator; // NOLINT(bugprone-random-generator-seed)
  const auto wide = [&](size_t lines, size_t length) {
    Numbers values = draw(lines * length, false);
    for (size_t line = 0; line < lines; ++line) {
      const int exponent = std::uniform_int_distribution(-90, 90)(generator);
      for (size_t k = 0; k < length; ++k)
        values[line * length + k] = std::ldexp(values[line * length + k], exponent);
    }
    return values;
  };
  const Numbers a = wide(size, depth);
  const Numbers b = wide(size, depth);
  const Numbers s = wide(size * size, 1);
  const Result result = evaluate("Y[m,n] = sum(A[m,k] * S[m,n] * B[n,k])", {size, size, depth},
                                 {{"A", a}, {"S", s}, {"B", b}}, {.whole = false, .random = false});
  CHECK(std::ranges::count(result.errors, INFINITY) < size * size / 2);
  using Order = float (*)(float, float, float);
  for (const Order order :
       std::array<Order, 4>{[](float x, float y, float z) { return x * y * z; },
                            [](float x, float y, float z) { return x * z * y; },
                            [](float x, float y, float z) { return y * z * x; }, nullptr})
    for (int i = 0; i < size * size; ++i) {
      const auto scale = static_cast<float>(s[i]);
      float total = 0;
      for (int k = 0; k < depth; ++k) {
        const auto x = static_cast<float>(a[i / size * depth + k]);
        const auto y = static_cast<float>(b[i % size * depth + k]);
        total = order != nullptr ? total + order(x, y, scale) : std::fma(x, y, total);
      }
      total *= order != nullptr ? 1 : scale;
      CHECK((std::isinf(result.errors[i]) || total == result.values[i] ||
             std::fabs(total - result.values[i]) <= result.errors[i]));
    }
}

TEST_CASE("min, max and relu pass a NaN on, and fmin and fmax ignore it") {
  const std::vector<Input> inputs{{"X", {NAN}}};
  for (const char* value : {"min(X[i], 1)", "max(1, X[i])", "relu(X[i])"})
    CHECK(std::isnan(evaluate(std::string("Y[i] = ") + value, {1}, inputs).values[0]));
  check_exact(evaluate("Y[i] = fmin(X[i], 1) + fmax(2, X[i])", {1}, inputs), {3});
}

TEST_CASE("A fused multiply-add may bring back a product that overflowed") {
  const auto error_with = [](double addend) {
    return evaluate("Y[] = X[] * X[] + Z[]", {}, {{"X", {2e19}}, {"Z", {addend}}}).errors[0];
  };
  CHECK(error_with(-3e38) == INFINITY);
  CHECK(error_with(3e38) == 0);
  CHECK(error_with(-1) == 0);
}

TEST_CASE("A quotient that is rounded down is exact unless it lies within rounding of a step") {
  check_exact(evaluate("Y[i] = X[i] // 3", {3}, {{"X", {6, -7, 7.5}}}), {2, -3, 2});
  CHECK(evaluate("Y[] = 1 // X[]", {}, {{"X", {0.1}}}).errors[0] == 1);
}

TEST_CASE("an instruction that keeps fewer bits widens the bound of its own sums alone") {
  constexpr int64_t terms = 128;
  const auto error_of = [](const Numbers& values, ws_type second, Regime regime) {
    return evaluate("Y[m,n] = sum(A[m,k] * B[n,k])", {1, 1, terms},
                    {{"A", values, WS_E5M2}, {"B", values, second}}, regime, {},
                    {{WS_E5M2, {.bits = 14, .terms = terms}}})
        .errors.at(0);
  };
  // Beside a 1, the instruction drops all of these.
  Numbers spike(terms, 0x1p-7);
  spike[0] = 1;
  for (const Regime regime : {random_reals, Regime{}}) {
    CHECK(error_of(spike, WS_E5M2, regime) > (terms - 1) * 0x1p-14);
    CHECK(error_of(spike, WS_E5M2, regime) < 0x1p-5);
    CHECK(error_of(spike, WS_F16, regime) < 0x1p-15);
  }
  CHECK(error_of(Numbers(terms, 8), WS_E5M2, whole) == 0);
  CHECK(error_of(Numbers(terms, 16), WS_E5M2, whole) > 0);
}
