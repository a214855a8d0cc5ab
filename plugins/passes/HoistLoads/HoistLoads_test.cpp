#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "HoistLoads";

TestGraph ready(TestGraph test, const std::string& tile = "[32, 32, 16]") {
  return after("LowerReductions", std::move(test), tile);
}

bool is_early(const TestGraph& test, const std::string& tensor) {
  const std::vector<Op> loads = accesses_to(first(test, "Kernel"), tensor);
  return order(loads.front(), first(test, "Multiply")) == WS_BEFORE;
}

TestGraph scaled() {
  return from_formula("D[m,n] = S[m] * sum(A[m,k] * B[n,k]) + Bias[n]",
                      "A='f16', B='f16', D='f16', S='f32', Bias='f32'");
}

} // namespace

TEST_CASE("the epilogue's vectors are loaded before the loop") {
  TestGraph test = ready(scaled());
  CHECK(test.apply(pass));
  CHECK(is_early(test, "S"));
  CHECK(is_early(test, "Bias"));
  CHECK_FALSE(test.apply(pass));
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a load keeps the condition that it stood under") {
  TestGraph test = ready(gemm());
  CHECK(test.apply(pass));
  CHECK(is_early(test, "C"));
  CHECK_RIGHT(test.interpret(ragged));
  CHECK_RIGHT(test.interpret(std::string(ragged) + " --arg beta=0 --null C"));
  CHECK_RIGHT(test.interpret(std::string(ragged) + " --alias D=C"));
}

TEST_CASE("no load takes registers that the loop needs, or more than it may") {
  CHECK_FALSE(ready(scaled(), "[256, 256, 64]").apply(pass));
  CHECK_FALSE(ready(scaled()).apply(pass, "max_registers = 0"));
}

TEST_CASE("a kernel without multiplies is left alone") {
  CHECK_FALSE(after("LowerReductions", elementwise(), "[4, 64]").apply(pass));
}
