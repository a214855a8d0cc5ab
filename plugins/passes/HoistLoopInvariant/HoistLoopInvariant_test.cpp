#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string variable = R"(%v = Variable(type: "i64", time: "workgroup"))";

std::string set_variable(const std::string& value) {
  return "Assign(result: %v, value: " + value + ")\n";
}

} // namespace

TEST_CASE("a lane's part of an address is computed before the loop") {
  TestGraph test = addressed_copy(each_step(through_lds));
  const std::string body = outline(first(test, "ForLoop"));
  CHECK(test.apply("HoistLoopInvariant"));
  const Op loop = first(test, "ForLoop");
  CHECK(outline(loop) == body);
  CHECK_FALSE(mentions_kind(loop, "Lane"));
  CHECK(mentions(first(test, "LoadTiled").get("base").expr(), loop.connection("counter")));
  CHECK_RIGHT(test.interpret("--size n=300"));
  CHECK_FALSE(test.apply("HoistLoopInvariant"));
}

TEST_CASE("what reads a register that the loop writes stays") {
  const std::string use = "Assign(result: %x, value: f32(%v * 3))\n";
  CHECK_FALSE(
      addressed_copy(each_step(set_variable("%step") + use), variable).apply("HoistLoopInvariant"));
  CHECK(addressed_copy(set_variable("n") + each_step(use), variable).apply("HoistLoopInvariant"));
}

TEST_CASE("two loops share a value, unless what it reads changes between them") {
  const std::string loop =
      each_step(load_x + "Assign(result: %x, value: %x * f32(%v * 3 + 1))\n" + store_x);
  const auto factors = [&](const std::string& before, const std::string& between) {
    TestGraph test = addressed_copy(set_variable(before) + loop + between + loop, variable);
    test.apply("HoistLoopInvariant");
    CHECK_RIGHT(test.interpret("--size n=300"));
    std::set<Expr> values;
    for (const Op each : test.graph().ops("ForLoop"))
      values.insert(each.descendants("Assign").at(0).get("value").expr());
    return values.size();
  };
  CHECK(factors("0", "") == 1);
  CHECK(factors("5", set_variable("0")) == 2);
}

TEST_CASE("a GEMM stays right, also when its main loop does not run") {
  TestGraph test = after("LowerArguments", gemm());
  CHECK(test.apply("HoistLoopInvariant"));
  CHECK_FALSE(mentions_kind(first(test, "ForLoop"), "Lane"));
  CHECK_RIGHT(test.interpret(ragged));
  CHECK_RIGHT(test.interpret("--size m=1,n=5,k=53 --stride A=100000000"));
}

TEST_CASE("no more is moved than there are registers for") {
  const auto moved = [](const std::string& options) {
    TestGraph test = after("LowerArguments", gemm());
    const size_t before = count(test, "Assign");
    test.apply("HoistLoopInvariant", options);
    CHECK_RIGHT(test.interpret(ragged));
    return count(test, "Assign") - before;
  };
  CHECK(moved("max_vector_registers = 0\nmax_scalar_registers = 0") == 0);
  CHECK(moved("max_vector_registers = 3\nmax_scalar_registers = 0") == 3);
  CHECK(moved("") > 3);
}

TEST_CASE("a negative budget is refused") {
  for (const std::string option : {"max_vector_registers = -1", "max_scalar_registers = -1"})
    CHECK_CONTAINS(refusal(after("LowerArguments", gemm()), "HoistLoopInvariant", option), option);
}
