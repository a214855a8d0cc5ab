// Holds reductions, subscripts and conditions to plain loops.
#include "host/reference/test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::host;
using namespace wavesmith::host::test;

TEST_CASE("A named index may repeat one of the left side, and its reduction is done once a row") {
  constexpr int length = 1 << 18; // for each element, that would be 2^37 terms
  const Numbers x = draw(2 * length);
  const Numbers totals = sums(2, length, [&](int m, int k) { return x[m * length + k]; });
  check_exact(
      evaluate("Y[m,k] = X[m,k] * sum(k: X[m,k]) - min(k: X[m,k])", {2, length}, {{"X", x}}),
      sums(2 * length, 1, [&](int i, int) { return x[i] * totals[i / length] + 3; }));
}

TEST_CASE("Each reduction has its value for no terms, and for a NaN") {
  const auto of = [](const std::string& value, ws_type type = WS_F32) {
    const Result result = evaluate("Y[] = " + value, {4}, {{"X", {1, 5, 5, NAN}, type}});
    CHECK(result.errors[0] < 1e-5);
    return result.values[0];
  };
  CHECK(of("sum(k if k < 0: X[k])") == 0);
  CHECK(of("max(k if k < 0: X[k])") == -INFINITY);
  CHECK(of("min(k if k < 0: X[k])") == INFINITY);
  CHECK(of("max(k if k < 0: X[k])", WS_I8) == INT32_MIN);
  CHECK(of("min(k if k < 0: X[k])", WS_I8) == INT32_MAX);
  CHECK(of("argmax(k if k < 0: X[k])") == -1);
  CHECK(std::isnan(of("mean(k if k < 0: X[k])")));
  CHECK(of("mean(k if k < 2: X[k])") == 3);
  CHECK(of("argmax(k if k < 3: X[k])") == 1);
  CHECK(of("argmax(X[k])") == 3);
  CHECK(std::isnan(of("max(X[k])")));
  CHECK(of("sum(k if X[k] > 1: 1)") == 2);
}

TEST_CASE("A reduction over a block ends with the block, or with the index") {
  const std::vector<Input> inputs{{"X", {1, 2, -3, -5, -4, -6, -7}}};
  check_exact(evaluate("Y[k/3] = max(X[k])", {7}, inputs), {2, -4, -7});
  check_exact(evaluate("Y[k/3] = argmax(X[k])", {7}, inputs), {1, 4, 6});
  check_exact(evaluate("Y[k/3] = sum(k: X[k] - min(k: X[k])) + k // 3", {7}, inputs), {9, 4, 2});
  check_exact(evaluate("T[k/3] = sum(X[k])\nY[k] = T[k/3]", {7}, inputs),
              {0, 0, 0, -15, -15, -15, -7});
  CHECK(evaluate("Y[k/3] = mean(X[k])", {7}, inputs).values == Numbers{0, -5, -7});
}

TEST_CASE("A convolution reads zeros outside its shape") {
  constexpr int width = 20;
  constexpr int channels = 5;
  const Numbers x = draw(width * channels);
  const Numbers w = draw(6 * 3 * channels);
  check_exact(evaluate("Y[p,o] = sum(r, c: X[2 * p + r - 1, c] * W[o,r,c])",
                       {11, 6, 3, channels, width}, {{"X", x, WS_F16, "[w,c]"}, {"W", w}}),
              sums(11 * 6, 3 * channels, [&](int i, int k) {
                const int place = i / 6 * 2 + k / channels - 1;
                return place < 0 || place >= width
                           ? 0
                           : x[place * channels + k % channels] * w[i % 6 * 3 * channels + k];
              }));
}

TEST_CASE("Arithmetic on indices is exact and rounds down") {
  const std::vector<Input> inputs{{"X", {10, 20, 30, 40}, WS_F32, "[i]"}};
  check_exact(evaluate("Y[i] = X[(i - 1) % size(i)]", {4}, inputs), {40, 10, 20, 30});
  check_exact(evaluate("Y[i] = X[(i - 1) / 2]", {4}, inputs), {0, 10, 10, 20});
  check_exact(evaluate("Y[i] = X[(2147483647 * 1073741824 + i) % 4]", {4}, inputs),
              inputs[0].values);
  check_exact(evaluate("Y[i] = A[i,i] + A[i,1]", {2}, {{"A", {1, 2, 3, 4}}}), {3, 8});
}

TEST_CASE("A chain of large matrices takes cubic time, and stays exact") {
  constexpr int size = 400; // as written, 2.6e10 terms
  const auto signs = [] {
    Numbers values = draw(size * size);
    std::ranges::transform(values, values.begin(),
                           [](double x) { return std::clamp(x, -1.0, 1.0); });
    return values;
  };
  const std::vector<Input> inputs{{"A", signs()}, {"B", signs()}, {"C", signs()}};
  const std::vector<int64_t> sizes(4, size);
  check_exact(
      evaluate("Y[m,n] = sum(A[m,j] * B[j,k] * C[k,n])", sizes, inputs),
      evaluate("T[m,k] = sum(A[m,j] * B[j,k])\nY[m,n] = sum(T[m,k] * C[k,n])", sizes, inputs)
          .values);
}

TEST_CASE("A NaN that every result masks never counts, and one that some keep decides nothing") {
  for (const int64_t columns : {1, 4}) {
    Numbers v(6 * columns, 1);
    const auto masked = [&] {
      return evaluate("Y[q,e] = sum(t if t <= q: P[q,t] * V[t,e])", {4, columns, 6},
                      {{"P", Numbers(24, 2)}, {"V", v}});
    };
    v[5 * columns] = NAN;
    check_exact(masked(), sums(4 * columns, 1, [&](int i, int) { return 2 * (i / columns + 1); }));
    v[3 * columns] = NAN;
    CHECK(masked().errors[0] == INFINITY);
  }
  check_exact(evaluate("Y[q] = sum(t if t <= q: P[q,t])", {2, 2}, {{"P", {1, NAN, 2, 3}}}), {1, 5});
}

TEST_CASE("Writes may be dropped, left out or met by others") {
  using enum Written;
  const Result result = evaluate("Y[i / 2 - 1] = X[i] if X[i] != 5", {8, 4},
                                 {{"X", {1, 2, 3, 4, 5, 5, 5, 8}}, {"Y", {}, WS_F32, "[n]"}});
  CHECK(result.expected.written == std::vector{Surely, Never, Surely, Never});
  CHECK(result.values[0] == 3);
  CHECK(result.values[2] == 8);
  REQUIRE(result.expected.rivals.size() == 1);
  CHECK(result.expected.rivals_at(0)[0].value == 4);
  CHECK(evaluate("Y[i] = 1 if X[i] / 3 < 1", {3}, {{"X", {2, 3, 4}}}).expected.written ==
        std::vector{Surely, Perhaps, Never});
  check_exact(evaluate("Y[m] = G[g] if m // 2 == g\nY[m] = X[m] if m > 3", {5, 2},
                       {{"G", {0, 1}}, {"X", Numbers(5, 9)}}),
              {0, 0, 1, 1, 9});
}

TEST_CASE("Only a jump within an operand's error leaves both sides open") {
  const auto errors = [](const std::string& value) {
    return evaluate("T[i] = X[i] / 3\nY[i] = " + value, {2}, {{"X", {3, 4}}}).errors;
  };
  CHECK(errors("floor(T[i])") == Numbers{1, 0});
  CHECK(errors("i8(T[i] + 0.5)") == Numbers{1, 0});
  CHECK(errors("bf16(T[i] + 1.0 / 256)") == Numbers{0x1p-7, 0});
  CHECK(errors("where(T[i] > 1, 7, 2)") == Numbers{5, 0});
  CHECK(errors("T[i] >= 1 or i == 0") == Numbers{0, 0});
  CHECK(errors("where(X[i] > 3, 7, T[i] / (X[i] - 4))")[1] == 0);
  CHECK(errors("sum(i if T[i] <= 1: 10)") == Numbers{10, 10});
  CHECK(evaluate("Y[] = argmax(X[i] / 3)", {4}, {{"X", {1, 6, 2, 6}}}).errors[0] == 2);
  CHECK(evaluate("Y[] = argmax(X[i] / 3)", {4}, {{"X", {1, 6, 2, 5}}}).errors[0] == 0);
}
