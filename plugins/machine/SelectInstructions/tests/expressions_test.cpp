// Every opcode, in both units and both widths, against what the SDK says that it computes.
#include "harness.hpp"

#include <wavesmith/draft/arithmetic.hpp>

using namespace harness;

namespace {

using Texts = std::vector<std::string>;

/// Expressions over %a and %b, and the values to try for both.
struct Trial {
  ws_type operand;
  std::vector<ws_scalar> values;
  std::string bounds; ///< further attributes of the two variables
  ws_type result;
  Texts expressions;
  std::string target = "gfx942";
};

bool overflows(ws_opcode opcode, __int128 a, __int128 b) {
  __int128 exact = 0;
  if (opcode == WS_ADD || opcode == WS_SUB)
    exact = opcode == WS_ADD ? a + b : a - b;
  if (opcode == WS_MUL || opcode == WS_SCALE || opcode == WS_SHL)
    exact = a * (opcode == WS_SHL ? __int128{1} << (b & 63) : b);
  return exact < INT64_MIN || exact > INT64_MAX;
}

/// Nothing where an index overflows, which a graph promises not to let happen.
std::optional<ws_scalar> evaluate(Expr expr, ws_scalar a, ws_scalar b) {
  const ws_expr_node& node = expr.node();
  if (node.opcode == WS_LITERAL)
    return node.literal;
  if (node.opcode == WS_REFERENCE)
    return coordinate_of(expr).name() == "a" ? a : b;
  std::array<ws_scalar, 3> operands{};
  for (size_t i = 0; i < node.arity; ++i) {
    const std::optional<ws_scalar> operand = evaluate(expr.operand(i), a, b);
    if (!operand)
      return std::nullopt;
    operands.at(i) = *operand;
  }
  if (node.type == WS_I64 && overflows(node.opcode, operands[0].integer, operands[1].integer))
    return std::nullopt;
  return apply_scalar(node.opcode, node.type, expr.operand(0).type(), operands);
}

Kernel kernel_for(const Trial& trial, std::string_view time_a, std::string_view time_b) {
  const std::string_view passed = is_float(trial.operand) ? "f64" : "i64";
  Kernel kernel{.arguments = ", %p, %q", .target = trial.target};
  for (const auto& [given, variable, time] : {std::tuple("p", "a", time_a), {"q", "b", time_b}}) {
    kernel.coordinates +=
        fmt::format(R"(
      {0} = Parameter(type: "{1}")
      %{0} = Argument(type: "{1}", value: {0})
      %{2} = Variable(type: "{3}", time: "{4}"{5}))",
                    given, passed, variable, type_name(trial.operand), time, trial.bounds);
    kernel.body += fmt::format("Assign(result: %{}, value: {}(%{}))\n", variable,
                               type_name(trial.operand), given);
  }
  kernel.coordinates +=
      fmt::format("\n%out = WaveTile(type: \"{}\", dims: [])", type_name(trial.result));
  for (size_t i = 0; i < trial.expressions.size(); ++i)
    kernel.body += fmt::format(
        "Assign(result: %out, value: {})\n"
        "StoreTiled(tile: %out, tensor: %y_{}, base: %Y, offset: {}, valid: %lane == 9)\n",
        trial.expressions[i], type_name(trial.result), 8 * i);
  return kernel;
}

/// A text that is equal for equal values. All NaNs are one, and so are both zeros.
std::string spelled(ws_type type, ws_scalar value) {
  if (!is_float(type))
    return std::to_string(value.integer);
  return std::isnan(value.real) ? "nan" : fmt::format("{}", value.real + 0.0);
}

ws_scalar stored_value(ws_type type, uint64_t bits) {
  if (type == WS_I64)
    return {.integer = static_cast<int64_t>(bits)};
  const double value = decode(type, bits);
  return is_float(type) ? ws_scalar{.real = value}
                        : ws_scalar{.integer = static_cast<int64_t>(value)};
}

void check_kernel(const Trial& trial, const Kernel& kernel) {
  const size_t count = trial.expressions.size();
  std::vector<Launch> launches;
  for (const ws_scalar a : trial.values)
    for (const ws_scalar b : trial.values)
      launches.push_back({{"p", std::bit_cast<uint64_t>(a)},
                          {"q", std::bit_cast<uint64_t>(b)},
                          {"Y", 8 * count * launches.size()}});
  const auto output = Emitted(kernel).run<uint64_t>({}, count * launches.size(), launches);

  const TestGraph names = kernel.load();
  for (size_t i = 0; i < count; ++i) {
    const Expr expr = names.graph().parse(trial.expressions[i]);
    std::string wrong;
    for (size_t run = 0; run < launches.size() && wrong.empty(); ++run) {
      const auto a = std::bit_cast<ws_scalar>(launches[run]["p"]);
      const auto b = std::bit_cast<ws_scalar>(launches[run]["q"]);
      const std::string got =
          spelled(trial.result, stored_value(trial.result, output[run * count + i]));
      if (const auto wanted = evaluate(expr, a, b); wanted && spelled(trial.result, *wanted) != got)
        wrong = fmt::format("{} is {}, not {}, for a = {} and b = {}", trial.expressions[i],
                            spelled(trial.result, *wanted), got, spelled(trial.operand, a),
                            spelled(trial.operand, b));
    }
    CHECK_MESSAGE(wrong.empty(), wrong);
  }
}

void check(const Trial& trial) {
  for (const auto& times : {std::pair("wave", "wave"), {"lane", "lane"}, {"wave", "lane"}}) {
    INFO(std::string(type_name(trial.operand)), trial.bounds, ", a per ", std::string(times.first),
         ", b per ", std::string(times.second));
    check_kernel(trial, kernel_for(trial, times.first, times.second));
  }
}

// clang-format off
constexpr auto some_integers = std::to_array<int64_t>({
    -0x100000001, -0x7fffffff, -129, -7, -1, 0, 1, 3, 7, 31, 33, 1000, 0x1010001, 0x7fffffff,
    0x80000000, 0xfffffffb, 0x100000000, 0x123456789abcd});

/// Ties and near ties of the narrow types, their limits, and denormals.
constexpr auto some_reals = std::to_array<double>({
    0.0, -0.0, 1, -2.5, 3.5, 0.1, 127.5, -128.5, 1.0625, 1.125 + 0x1p-40, 1 + 0x1p-8,
    1 + 0x1p-8 + 0x1p-40, 1 + 0x1p-11, 1 + 0x1p-11 + 0x1p-40, 1 + 0x3p-11, 65520, 0x3p-11, 0x3p-25,
    0.25, 0.75, 5, 0x3p-128, 0x3.01p-128, 0x3p126,
    1e-40, 0x1p31, -5e12, 1e19, 3.4e38, INFINITY, -INFINITY, NAN});

const Texts integer_arithmetic{
    "%a + %b", "%a - %b", "%a * %b", "%a / %b", "%a % %b", "ceil_div(%a, %b)", "-%a", "abs(%a)",
    "min(%a, %b)", "max(%a, %b)", "%a & %b", "%a | %b", "%a ^ %b", "scale(%a, %b)",
    "%a << (%b & 31)", "%a >> (%b & 31)", "%a << (%b & 63)", "%a >> (%b & 63)", "%a << 5",
    "%a >> 5", "%a * 8 + %b", "%a * 64 + %b", "%a * 100 + %b", "%a * %b + %a", "%a * -3",
    "%b + 1000", "1000 - %b", "%a / 8", "%a % 8", "%a / 3", "%a % 3", "%a / 7", "%b / 641",
    "%a % 1000", "%a / -7", "%a % -8", "1000 / %b", "ceil_div(%a, 64)", "ceil_div(%a, 96)",
    "select(%a < %b, %a, 1000)", "select(%a <= %b, %b * 0 + 2000, 1000)",
    "select(%a == %b || %a > 7, %b, %a)", "select(%a != %b && !(%b >= 3), %b, -1)",
    "select(0 <= %a && %b != 3 && %a < (%b & 1023), %a, 5)", "select(%a <= abs(%b) && -1 < %a, %a, 5)"};

const Texts float_arithmetic{
    "%a + %b", "%a - %b", "%a * %b", "%a / %b", "1.5 / %b", "%a * 0.3 + %b", "%a - 0.3", "-%a",
    "abs(%b)", "min(%a, %b)", "max(%a, %b)", "scale(%a, %b)", "scale(%b, %a) + %a",
    "select(%a < %b, %a, 7)", "select(%a <= %b, 0.3, %b)", "select(%a == %b, %a, 7)",
    "select(%a != %b, %b, 7)", "min_nan(%a, %b)", "max_nan(%a, %b)", "max_nan(%a, 0.3)",
    "min_nan(-2, -%b)", "fma(%a, %b, -%a)", "fma(-abs(%a), 0.3, %b)", "floor(%a)", "round(-%a)",
    "-%a / abs(%b)", "-abs(%b)", "select(-%a < abs(%b), -%a, %b)", "max_nan(-%a, abs(%b))",
    "max_nan(max_nan(%a, -%a), max_nan(%a * 2, max_nan(%a, %b)))", "min(min(%a, 2), min(-%b, %b))"};
// clang-format on

std::vector<ws_scalar> integers(int64_t least, int64_t most) {
  std::vector<ws_scalar> values{{.integer = least}, {.integer = most - 1}, {.integer = most}};
  for (const int64_t value : some_integers)
    if (value > least && value < most)
      values.push_back({.integer = value});
  return values;
}

std::vector<ws_scalar> reals(ws_type type) {
  std::vector<ws_scalar> values(some_reals.size());
  for (size_t i = 0; i < values.size(); ++i)
    values[i].real = round_to(type, some_reals[i]);
  return values;
}

Trial index_trial(int64_t least, int64_t most) {
  Trial trial{WS_I64, integers(least, most), fmt::format(", min: {}, max: {}", least, most), WS_I64,
              integer_arithmetic};
  for (const char* more :
       {"bit_width(%a)", "%a << 33", "%a >> 33", "%a / 10000000000", "%a % 4294967296",
        "(%a * %b + 5) & 65535", "mul_high(%a & 4294967295, %b & 4294967295)", "i64(i32(%a))",
        "i64(i8(%b))", "i64((%a < 3) ^ (%b < 3))", "i64(select(%a < 3, %b < 3, %b > 7))",
        "(%a & 255) + (%b & 63) + (%a & 7)", "within(%a & 15, 0, 15) * %b"})
    trial.expressions.emplace_back(more);
  return trial;
}

void check_conversions(const std::string& target, const std::vector<ws_type>& types) {
  for (const ws_type from : types) {
    const int64_t most = INT64_MAX >> (64 - bit_size(from));
    Trial trial{from,
                is_float(from) ? reals(from) : integers(-most, most),
                "",
                WS_F64,
                {"f64(select(f64(%a) < 1, %a, %b))"},
                target};
    if (from != WS_E8M0) // which has no 0
      trial.expressions.emplace_back("f64(i64(bool(%a)))");
    for (const ws_type to : types)
      trial.expressions.push_back(fmt::format("f64({}(%a))", type_name(to)));
    check(trial);
  }
}

template <class Real>
double worst_ulps(const std::vector<Real>& input, const std::vector<Real>& output,
                  long double (*function)(long double)) {
  using Limits = std::numeric_limits<Real>;
  double worst = 0;
  for (size_t i = 0; i < input.size(); ++i) {
    const long double exact = function(input[i]);
    const auto nearest = static_cast<Real>(exact);
    const int exponent = std::max(std::ilogb(nearest), Limits::min_exponent - 1);
    if (!std::isfinite(nearest)) {
      REQUIRE(spelled(WS_F64, {.real = output[i]}) == spelled(WS_F64, {.real = nearest}));
      continue;
    }
    const auto error =
        static_cast<double>(std::ldexp(std::abs(output[i] - exact), Limits::digits - 1 - exponent));
    worst = std::isnan(error) ? INFINITY : std::max(worst, error);
  }
  return worst;
}

/// On `input`, on numbers of every magnitude, and closely spaced from -7 to 14.
template <class Real, class Bits>
void check_functions(std::string_view type, std::vector<Real> input, double ulps) {
  input.insert(input.end(), {0, INFINITY, -INFINITY, NAN});
  for (Bits i = 0; i < 8000; ++i)
    input.push_back(std::bit_cast<Real>(Bits(1 + i * (~Bits{0} / 8000))));
  for (int i = 0; input.size() < 32768; ++i)
    input.push_back(static_cast<Real>(i - 8000) / 1171);

  for (const auto& [name, function] :
       std::vector<std::pair<const char*, long double (*)(long double)>>{
           {"sqrt", &sqrtl},
           {"exp", &expl},
           {"tanh", &tanhl},
           {"erf", &erfl},
           {"exp2", &exp2l},
           {"log", &logl},
           {"log2", &log2l},
           {"sin", &sinl},
           {"cos", &cosl},
           {"rsqrt", +[](long double x) { return 1 / sqrtl(x); }}}) {
    const Kernel kernel{.coordinates = fmt::format(R"(%t = WaveTile(type: "{}", dims: []))", type),
                        .body = fmt::format(R"(
          LoadTiled(tile: %t, tensor: %x_{1}, base: %X, offset: (%group * 64 + %lane) * {2})
          Assign(result: %t, value: {0}(%t))
          StoreTiled(tile: %t, tensor: %y_{1}, base: %Y, offset: (%group * 64 + %lane) * {2}))",
                                            name, type, sizeof(Real)),
                        .groups = 512};
    const bool is_periodic = function == &sinl || function == &cosl;
    INFO(std::string(name), " in ", std::string(type));
    CHECK(worst_ulps(input, Emitted(kernel).run<Real>(input, input.size()), function) <=
          (is_periodic ? 3 : ulps));
  }
}

} // namespace

TEST_CASE("index arithmetic is exact in every range") {
  check(index_trial(0, 0xffffff));
  check(index_trial(0, UINT32_MAX));
  check(index_trial(INT32_MIN, INT32_MAX));
  check(index_trial(1, INT64_MAX));
  check(index_trial(-INT64_MAX, INT64_MAX));
}

TEST_CASE("gfx90a adds 64-bit numbers with a carry instead") {
  Trial trial = index_trial(-INT64_MAX, INT64_MAX);
  trial.target = "gfx90a";
  check(trial);
}

TEST_CASE("i32 arithmetic wraps") {
  check({WS_I32, integers(INT32_MIN, INT32_MAX), "", WS_I32, integer_arithmetic});
}

TEST_CASE("float arithmetic is correctly rounded, and scale obeys the zero rule") {
  for (const ws_type type : {WS_F32, WS_F64})
    check({type, reals(type), "", type, float_arithmetic});
  check({WS_F32, reals(WS_F32), "", WS_F32, float_arithmetic, "gfx950"});
}

TEST_CASE("pow and the quick functions give the exact results that there are") {
  const std::vector<ws_scalar> values{{.real = 0},   {.real = 1},        {.real = -1},
                                      {.real = 4},   {.real = -4},       {.real = 16},
                                      {.real = NAN}, {.real = INFINITY}, {.real = -INFINITY}};
  check({WS_F64, values, "", WS_F64, {"pow(%a, %b)", "pow(-%a, 0.5)", "pow(2, -%b)"}});
  check({WS_F32,
         values,
         "",
         WS_F32,
         {"pow(%a, %b)", "quick_rcp(%a)", "quick_rsqrt(abs(%a))", "quick_exp2(-%a)"}});
}

TEST_CASE("conversions round to nearest even, once, and integers saturate") {
  check_conversions(
      "gfx942", {WS_I64, WS_I32, WS_I8, WS_F64, WS_F32, WS_F16, WS_BF16, WS_E4M3FNUZ, WS_E5M2FNUZ});
  check_conversions("gfx950",
                    {WS_I8, WS_F64, WS_F32, WS_F16, WS_BF16, WS_E4M3, WS_E5M2, WS_E2M1, WS_E8M0});
}

TEST_CASE("the functions are within 2 ulp in f32, and 3 in f64 or for sin and cos") {
  check_functions<float, uint32_t>("f32", {88.7F, 88.8F, -103.9F, -87.4F, 0.625F, 1}, 2);
  check_functions<double, uint64_t>("f64", {709.7, 709.8, -745.1, -708.4, 5.9, 6, 19}, 3);
}
