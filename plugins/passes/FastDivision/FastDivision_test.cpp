#include "../test_support.hpp"

#include <wavesmith/draft/arguments.hpp>
#include <wavesmith/draft/arithmetic.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// Computes `value` from a Variable %a and a parameter d, both in [min, max].
TestGraph dividing(const std::string& value, int64_t min, int64_t max) {
  return addressed_copy("Assign(result: %q, value: " + value + ")\n",
                        fmt::format(R"(d = Parameter(type: "i64", min: {0}, max: {1})
                                       %a = Variable(type: "i64", time: "lane", min: {0}, max: {1})
                                       %q = Variable(type: "i64", time: "lane"))",
                                    min, max));
}

/// With no simplifier in the way, and with every promise checked.
int64_t evaluate(Expr expr, int64_t a, int64_t d) {
  if (const Coord leaf = coordinate_of(expr)) {
    if (leaf.is("Argument"))
      return evaluate(leaf.get("value").expr(), a, d);
    return leaf.name() == "a" ? a : d;
  }
  std::array<ws_scalar, 3> operands{};
  for (size_t i = 0; i < expr.node().arity; ++i)
    operands.at(i).integer = evaluate(expr.operand(i), a, d);
  if (expr.opcode() == WS_LITERAL)
    return expr.node().literal.integer;
  if (expr.opcode() == WS_WITHIN &&
      (operands[0].integer < operands[1].integer || operands[0].integer > operands[2].integer))
    FAIL("broken promise in ", expr.text());
  return apply_scalar(expr.opcode(), expr.type(), expr.operand(0).type(), operands).integer;
}

std::vector<int64_t> edges(int64_t min, int64_t max) {
  std::vector<int64_t> values;
  for (const int64_t centre : {0L, 6L, 641L, 1L << 16, 1L << 30, 1431655765L, 1L << 31, 1L << 32})
    for (int64_t offset = -2; offset <= 2; ++offset)
      for (const int64_t value : {centre + offset, -centre - offset})
        if (value >= min && value <= max)
          add_once(values, value);
  return values;
}

} // namespace

TEST_CASE("quotients and remainders are exact at the edges of 32 bits, signed and unsigned") {
  for (const auto& [min, max] :
       {std::pair<int64_t, int64_t>{0, UINT32_MAX}, {INT32_MIN, INT32_MAX}})
    for (const auto& [text, opcode] :
         {std::pair{"%a / d", WS_DIV}, {"%a % d", WS_MOD}, {"ceil_div(%a, d)", WS_CEIL_DIV}}) {
      TestGraph test = dividing(text, min, max);
      CHECK(test.apply("FastDivision"));
      const Expr value = first(test, "Assign").get("value").expr();
      CHECK_CONTAINS(value.text(), "mul_high");
      CHECK_FALSE(contains(value.text(), " / "));
      for (const int64_t a : edges(min, max))
        for (const int64_t d : edges(min, max))
          REQUIRE_MESSAGE(evaluate(value, a, d) == apply_integer(opcode, a, d), value.text(),
                          " for ", a, " and ", d);
    }
}

TEST_CASE("a quotient and a remainder share their two arguments") {
  TestGraph test = dividing("%a / d + %a % d", 1, 1000);
  test.apply("FastDivision");
  CHECK(arguments_of(first(test, "Kernel")).size() == 2);
}

TEST_CASE("constant, varying and 64-bit divisors are left alone") {
  CHECK_FALSE(dividing("%a / 7 + d / %a", 1, 1000).apply("FastDivision"));
  CHECK_FALSE(dividing("%a / d", 1, int64_t{1} << 40).apply("FastDivision"));
}

TEST_CASE("the end of a long chain of divisions is left alone") {
  std::string chain = "%a";
  for (int i = 0; i < 12; ++i)
    chain = fmt::format("({} - 3) / d", chain);
  TestGraph test = dividing(chain, -1000, 1000);
  REQUIRE(test.apply("FastDivision"));
  CHECK(first(test, "Assign").get("value").expr().opcode() == WS_DIV);
}

TEST_CASE("the emitted code divides data at the edges too") {
  const TemporaryFolder folder;
  const std::string kernel = quote(folder.write(
      "divide.toml",
      "name = 'divide'\ncompute = 'Y[i] = X[i] / d'\ntypes = {X='i32', Y='i32', d='i32'}"));
  for (const int x : {INT32_MIN, -7, INT32_MAX})
    for (const int d : {INT32_MIN, -1, 0, 3, INT32_MAX})
      CHECK_RIGHT(
          run_wavesmith(fmt::format("run {} --size i=3 --fill X={} --arg d={}", kernel, x, d)));
}

TEST_CASE("no division sequence is left in a GEMM") {
  for (const bool fast : {true, false}) {
    const TemporaryFolder out;
    run_wavesmith(fmt::format("compile {} -o {} {}", quote(config_path("kernels/gemm_f16.toml")),
                              quote(out.path()), fast ? "" : "--skip FastDivision"));
    CHECK(contains(out.read("gemm_f16.s"), "v_rcp") == !fast);
  }
}
