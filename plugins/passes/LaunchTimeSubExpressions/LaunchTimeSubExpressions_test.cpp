#include "../test_support.hpp"

#include <wavesmith/draft/arguments.hpp>

#include <fmt/format.h>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

using Texts = std::vector<std::string>;
constexpr const char* pass = "LaunchTimeSubExpressions";

/// One Assign for each value. The arguments %sum and %twice exist if `with_arguments`.
TestGraph computing(const Texts& values, bool with_arguments = false) {
  std::string body;
  for (const std::string& value : values)
    body +=
        fmt::format("Assign(result: %{}, value: {})\n", value.starts_with("%x") ? "x" : "v", value);
  TestGraph test = addressed_copy(body, R"(
      p = Parameter(type: "i64", min: 0, max: 1000)
      q = Parameter(type: "i64", min: 0, max: 1000)
      s = Parameter(type: "f32")
      %sum = Argument(type: "i32", value: p * q + n)
      %twice = Argument(type: "i64", value: %sum * %sum)
      %v = Variable(type: "i64", time: "lane"))");
  if (with_arguments)
    first(test, "Kernel")
        .set("arguments", std::vector{test.graph().find("%sum"), test.graph().find("%twice")});
  return test;
}

/// The definitions of the kernel's arguments.
Texts passed(const TestGraph& test) {
  Texts texts;
  for (const Coord argument : arguments_of(first(test, "Kernel")))
    texts.push_back(argument.get("value").expr().text());
  return texts;
}

std::string value_of(const TestGraph& test) {
  return first(test, "Assign").get("value").expr().text();
}

} // namespace

TEST_CASE(
    "the largest launch-time part moves if it is complex enough, and bare parameters always") {
  TestGraph test = computing({"%lane * max(p / 3, 2)", "%lane * (q + 1)"});
  CHECK(test.apply(pass));
  CHECK(passed(test) == Texts{"max(p / 3, 2)", "q"});
  CHECK_FALSE(mentions_kind(first(test, "Kernel"), "Parameter"));

  TestGraph eager = computing({"%lane * (q + 1)"});
  eager.apply(pass, "min_complexity = 1");
  CHECK(passed(eager) == Texts{"q + 1"});
  CHECK_FALSE(computing({"%lane * 3 + 4"}).apply(pass));
}

TEST_CASE("every arity is covered, types stay, and names are unique") {
  TestGraph test = computing({"%x * sqrt(abs(s))", "%lane * select(p < 9, p, 9)",
                              "select(p < 9 && p != 3, %lane, 0)", "%x + f32(p * p)"});
  test.apply(pass);
  std::set<std::string> names;
  Texts types;
  for (const Coord argument : arguments_of(first(test, "Kernel"))) {
    names.insert(argument.name());
    types.emplace_back(argument.get("type").string());
  }
  std::ranges::sort(types);
  CHECK(types == Texts{"f32", "f32", "i32", "i32"});
  CHECK(names.size() == 4);
  CHECK_FALSE(test.apply(pass));
}

TEST_CASE("existing arguments are reused, also inside sums and through other arguments") {
  for (const auto& [value, reused] : {std::pair{"4 + %sum", "%sum + 4"},
                                      {"n + 4 + q * p", "%sum + 4"},
                                      {"(p * q + n) * (n + p * q)", "%twice"}}) {
    TestGraph test = computing({value}, true);
    test.apply(pass);
    CHECK(value_of(test) == reused);
    CHECK(passed(test).size() == 2);
  }
}

TEST_CASE("when told so, or once the list is frozen, it only reuses") {
  const Texts values{"(p * q + n) * (n + p * q)", "%lane * max(p / 3, 2)"};
  TestGraph told = computing(values, true);
  told.apply(pass, "allow_new_arguments = false");
  CHECK(value_of(told) == "%twice");
  CHECK(passed(told).size() == 2);

  TestGraph frozen = computing(values, true);
  frozen.apply("LowerArguments");
  const Texts before = passed(frozen);
  frozen.apply(pass);
  CHECK(value_of(frozen) == "%twice");
  CHECK(passed(frozen) == before);
  CHECK_FALSE(mentions_kind(first(frozen, "Kernel"), "Parameter"));
}

TEST_CASE("it reaches a fixed point, whatever the order of operations and the budget") {
  Texts values{"%lane * max(p / 3, 2)", "%lane * min(max(p / 3, 2), q)", "%lane * (q / 5 + p)",
               "%lane + p * p * p"};
  for (const auto& [budget, hoisted] : {std::pair{40, 4}, {4, 2}, {0, 0}}) {
    const std::string option = fmt::format("max_scalar_registers = {}", budget);
    TestGraph forwards = computing(values);
    std::ranges::reverse(values);
    TestGraph backwards = computing(values);
    forwards.apply(pass, option);
    backwards.apply(pass, option);
    CHECK(passed(forwards) == passed(backwards));
    CHECK(std::ranges::count_if(passed(forwards), [](const std::string& text) {
            return text.size() > 1;
          }) == hoisted);
    CHECK_FALSE(forwards.apply(pass, option));
  }
  TestGraph whole = after(pass, gemm());
  CHECK_FALSE(whole.apply(pass));
  CHECK_RIGHT(whole.interpret(ragged));
}

TEST_CASE("hoisting from a branch that is not taken is harmless") {
  // Where the branch is not taken, the divisor is 0 or the promise is false.
  const std::string guarded =
      "Assign(result: %v, value: %lane + 1000 / (n - 200) + within(n * n * n * n * n, 0, 32))\n";
  TestGraph test = addressed_copy(when("n < 3", guarded) + each_step(load_x + store_x),
                                  R"(%v = Variable(type: "i64", time: "lane"))");
  test.apply(pass, "max_scalar_registers = 0");
  CHECK_CONTAINS(fmt::format("{}", fmt::join(passed(test), "; ")), "1000 / (n - 200)");
  test.apply("LowerArguments");
  CHECK_RIGHT(test.execute("EmitAMDGPU", "--size n=200"));
}

TEST_CASE("the launch table holds the hoisted expressions, and magic numbers even without it") {
  for (const bool skipped : {false, true}) {
    const TemporaryFolder out;
    CHECK_RIGHT(run_wavesmith(
        fmt::format("compile {} -o {} {}", quote(config_path("kernels/gemm_f16.toml")),
                    quote(out.path()), skipped ? std::string("--skip ") + pass : "")));
    const std::string table = out.read("gemm_f16.toml");
    CHECK_CONTAINS(table, "bit_width(");
    CHECK(contains(table, "k / 64") == !skipped);
  }
}

TEST_CASE("options below their range are refused") {
  for (const std::string option : {"min_complexity = 0", "max_scalar_registers = -1"})
    CHECK_CONTAINS(refusal(after("FastDivision", gemm()), pass, option), option);
}
