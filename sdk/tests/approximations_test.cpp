// The recipes, followed on the host, against the C library in long double.
#include <wavesmith/draft/approximations.hpp>
#include <wavesmith/draft/arithmetic.hpp>

#include <doctest/doctest.h>

#include <random>

using namespace wavesmith;

namespace {

struct Host {
  ws_type type;

  double number(double value) const { return round_to(type, value); }
  static double seldom(double condition, double otherwise, const auto& compute) {
    return condition != 0 ? compute() : otherwise;
  }
  double apply(ws_opcode step, std::span<const double> x) const {
    int exponent = 0;
    const double mantissa = std::frexp(x[0], &exponent);
    switch (step) {
    case WS_SELECT: return x[0] != 0 ? x[1] : x[2];
    case recipe::copy_sign: return std::copysign(x[0], x[1]);
    case recipe::times_power: return number(std::ldexp(x[0], static_cast<int>(x[1])));
    case recipe::mantissa: return mantissa;
    case recipe::exponent: return exponent;
    case recipe::quick_log2: return number(std::log2(flushed(x[0])));
    default:
      return apply_scalar(step, type, type,
                          {{{.real = x[0]}, {.real = x[1 % x.size()]}, {.real = x.back()}}})
          .real;
    }
  }
};

using Arguments = std::array<double, 2>;
using Exact = long double (*)(long double, long double);

/// Infinite for a wrong special value.
double ulps(ws_type type, double got, long double exact) {
  const double nearest = round_to(type, static_cast<double>(exact));
  if (!std::isfinite(nearest) || !std::isfinite(got))
    return got == nearest || (std::isnan(got) && std::isnan(nearest)) ? 0 : INFINITY;
  const int exponent = std::max(std::ilogb(nearest), type == WS_F64 ? -1022 : -126);
  return static_cast<double>(
      std::ldexp(std::abs(got - exact), (type == WS_F64 ? 52 : 23) - exponent));
}

void check_function(ws_type type, ws_opcode opcode, Exact exact, double most,
                    const std::vector<Arguments>& inputs, bool has_log2 = false) {
  Host host{type};
  const std::optional<recipe::Term> term = recipe::Functions(type, has_log2).of(opcode);
  double worst = 0;
  Arguments worst_at{};
  for (const auto& [x, y] : inputs) {
    const Arguments given{host.number(x), host.number(y)};
    const double got = recipe::Follower<Host, double>(host, given)(term.value_or(0));
    if (const double error = ulps(type, got, exact(given[0], given[1])); error > worst) {
      worst = error;
      worst_at = given;
    }
  }
  CHECK_MESSAGE(worst <= most, fmt::format("opcode {} in {} at {:a}, {:a}", opcode, type_name(type),
                                           worst_at[0], worst_at[1]));
}

constexpr auto specials = std::to_array<double>(
    {0.0,   -0.0,   1,      -1,   2,     -2,     3,       -3,       0.5,       -0.5,
     1e-44, -1e-44, 5e-324, 1e30, -1e30, 3.4e38, 1.7e308, INFINITY, -INFINITY, NAN});

/// Numbers of every size, closely spaced ones, and those that lie nearest to a multiple of pi/2.
std::vector<Arguments> arguments_for(ws_type type) {
  std::mt19937_64 random(1); // NOLINT: the same numbers each time
  const auto unit = [&] { return std::ldexp(static_cast<double>(random() >> 11), -53); };
  const int range = type == WS_F64 ? 1074 : 149;
  std::vector<Arguments> all{{0x1.f37c8ap+95}, {0x1.6ac5b262ca1ffp+849}, {0x1.f9cbe2p+7}};
  for (const double special : specials)
    all.push_back({special});
  for (int i = 0; i < 1500; ++i)
    all.insert(all.end(), {{std::ldexp(2 * unit() - 1, static_cast<int>(range * (2 * unit() - 1)))},
                           {(2 * unit() - 1) * range},
                           {unit() * 8 - 4},
                           {1 + std::ldexp(unit() - 0.5, -i % 20)},
                           {std::floor(std::exp2(45 * unit())) * std::numbers::pi / 2}});
  return all;
}

} // namespace

TEST_CASE("each function of one number is within 3 ulp everywhere") {
  for (const ws_type type : {WS_F32, WS_F64}) {
    const std::vector<Arguments> inputs = arguments_for(type);
    using Real = long double;
    for (const auto& [opcode, exact] : std::vector<std::pair<ws_opcode, Exact>>{
             {WS_EXP, [](Real x, Real) { return std::exp(x); }},
             {WS_EXP2, [](Real x, Real) { return std::exp2(x); }},
             {WS_TANH, [](Real x, Real) { return std::tanh(x); }},
             {WS_ERF, [](Real x, Real) { return std::erf(x); }},
             {WS_LOG, [](Real x, Real) { return std::log(x); }},
             {WS_LOG2, [](Real x, Real) { return std::log2(x); }},
             {WS_SIN, [](Real x, Real) { return std::sin(x); }},
             {WS_COS, [](Real x, Real) { return std::cos(x); }},
             {WS_RSQRT, [](Real x, Real) { return 1 / std::sqrt(x); }}}) {
      check_function(type, opcode, exact, 3, inputs);
      if (opcode == WS_LOG || opcode == WS_LOG2)
        check_function(type, opcode, exact, 3, inputs, true);
    }
  }
}

TEST_CASE("pow is within 3 ulp, also where its result is about to overflow") {
  for (const ws_type type : {WS_F32, WS_F64}) {
    std::vector<Arguments> inputs = arguments_for(type);
    for (int i = 0; auto& [x, y] : inputs) {
      const double binary_exponent = (type == WS_F64 ? 1074 : 149) * std::sin(++i);
      y = binary_exponent / std::log2(std::abs(x));
      y = x < 0 ? std::round(y) : y;
    }
    for (const double x : specials)
      for (const double y : specials)
        inputs.push_back({x, y});
    check_function(type, WS_POW, powl, 3, inputs);
  }
}
