#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// How the kernel is passed each value.
std::map<std::string, std::string> passed(const TestGraph& test) {
  std::map<std::string, std::string> types;
  for (const Coord argument : coordinates_of(first(test, "Kernel").get("arguments")))
    CHECK(types.emplace(argument.get("value").expr().text(), argument.get("type").string()).second);
  return types;
}

} // namespace

TEST_CASE("each parameter is passed once, in the narrowest type that holds it") {
  TestGraph test = after("AssignIndexExpressions", gemm());
  CHECK(test.apply("LowerArguments"));
  CHECK_FALSE(mentions_kind(first(test, "Kernel"), "Parameter"));
  const auto types = passed(test);
  CHECK(types.at("A") == "ptr");
  CHECK(types.at("k") == "i32");
  CHECK(types.at("stride(A, m)") == "i64");
  CHECK(types.at("alpha") == "f32");
  CHECK_RIGHT(test.interpret(ragged));
  CHECK_FALSE(test.apply("LowerArguments"));
}

TEST_CASE("a parameter that the kernel does not use is not passed") {
  TestGraph test = addressed_copy(each_step(load_x + store_x), R"(spare = Parameter(type: "f32"))");
  test.apply("LowerArguments");
  CHECK(passed(test).size() == 3);
  CHECK_FALSE(passed(test).contains("spare"));
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("an argument that the kernel has already is used, and keeps its place") {
  TestGraph test =
      addressed_copy(each_step(load_x + store_x), R"(%length = Argument(type: "i64", value: n))");
  const Op kernel = first(test, "Kernel");
  const Coord length = test.graph().find("%length");
  kernel.set("arguments", std::vector{length});
  test.apply("LowerArguments");
  CHECK(passed(test).at("n") == "i64");
  CHECK(coordinates_of(kernel.get("arguments")).front() == length);
  CHECK(mentions(first(test, "ForLoop").get("end").expr(), length));
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("a narrow scalar is passed in 32 bits") {
  TestGraph test = from_formula("Y[n] = X[n] * a + b", "X='f32', Y='f32', a='f16', b='i8'");
  test.apply_until("LowerArguments", {"LaunchTimeSubExpressions.allow_new_arguments=false"});
  CHECK(test.graph().find("%from_a").get("type").string() == "f32");
  CHECK(test.graph().find("%from_b").get("type").string() == "i32");
  CHECK_RIGHT(test.interpret("--size n=9"));
}
