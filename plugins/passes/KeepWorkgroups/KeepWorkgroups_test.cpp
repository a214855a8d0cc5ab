#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "KeepWorkgroups";

TestGraph ready(TestGraph test) { return after("AllocateLDS", std::move(test), "[32, 32, 16]"); }

} // namespace

TEST_CASE("a few workgroups do all the tiles, whether or not they divide them") {
  for (const int most : {1, 4, 100}) {
    TestGraph test = ready(gemm());
    CHECK(test.apply(pass, fmt::format("workgroups = {}", most)));
    CHECK(first(test, "Kernel").resolve(first(test, "Kernel").get("grid").exprs()[0]).facts().max ==
          most);
    CHECK_RIGHT(test.interpret("--size m=70,n=90,k=53"));
    CHECK_RIGHT(test.interpret("--size m=70,n=90,k=53 --arg alpha=0 --null A --null B"));
    CHECK_RIGHT(test.interpret("--size m=70,n=90,k=3 --alias D=C"));
  }
}

TEST_CASE("the next tile's loads stand between this tile's multiplies and its stores") {
  TestGraph test = ready(gemm());
  test.apply(pass, "workgroups = 2");
  const Op kernel = first(test, "Kernel");
  for (const char* operand : {"A", "B"}) {
    const std::vector<Op> loads = accesses_to(kernel, operand);
    CHECK(loads.front().parent() == kernel);
    CHECK(order(kernel.descendants("Multiply").back(), loads.back()) == WS_BEFORE);
    CHECK(order(loads.back(), accesses_to(kernel, "D").front()) == WS_BEFORE);
  }
}

TEST_CASE("an epilogue that reduces in LDS is done before the next tile starts") {
  TestGraph test =
      ready(from_formula("S[m] = max(n: sum(k: A[m,k] * B[n,k]))", "A='f16', B='f16', S='f32'"));
  CHECK(test.apply(pass, "workgroups = 2"));
  CHECK_RIGHT(test.interpret("--size m=70,n=90,k=53"));
}

TEST_CASE("it is off by default, and leaves a kernel without multiplies alone") {
  CHECK_FALSE(ready(gemm()).apply(pass));
  CHECK_FALSE(after("AllocateLDS", elementwise(), "[4, 64]").apply(pass, "workgroups = 2"));
}
