#include "../test_support.hpp"

#include <wavesmith/draft/lookup.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph before_hoisting(const std::string& compute, const std::string& types) {
  TestGraph test = from_formula(compute, types);
  test.apply_until("HoistLoopInvariant");
  return test;
}

TestGraph gathered_sum() {
  return before_hoisting("D[m,n] = sum(k: A[m,k] * B[I[k/64], k%64, n])",
                         "A='f16', B='f16[pages,64,n]', I='i32', D='f32'");
}

/// Those that would wait for a lookup of their own.
int64_t waiting_loads(Op owner) {
  return std::ranges::count_if(owner.descendants("LoadTiled"), [](Op load) {
    return has_lookup(load.get("base").expr()) || has_lookup(load.get("offset").expr());
  });
}

Op main_loop(const TestGraph& test) { return enclosing(first(test, "Multiply"), "ForLoop"); }

} // namespace

TEST_CASE("a loop looks up what its next iteration needs") {
  TestGraph test = gathered_sum();
  CHECK(waiting_loads(main_loop(test)) > 0);
  CHECK(test.apply("HoistLookups"));
  CHECK(waiting_loads(main_loop(test)) == 0);
  CHECK_CONTAINS(test.text(), "next_lookup");
  CHECK_RIGHT(test.interpret("--size m=37,n=48,k=448,pages=9"));
}

TEST_CASE("straight code does its lookups together") {
  TestGraph test =
      before_hoisting("Y[J[m],k] = X[I[m],k]", "X='f16[n,k]', I='i32', J='i64', Y='f16[n,k]'");
  CHECK(test.apply("HoistLookups"));
  CHECK(waiting_loads(first(test, "Kernel")) == 0);
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=53"));
}

TEST_CASE("it keeps to its registers, and leaves a kernel without lookups alone") {
  TestGraph test = gathered_sum();
  test.apply("HoistLookups", "max_registers = 0");
  CHECK(waiting_loads(main_loop(test)) > 0);
  CHECK_FALSE(after("HoistLoopInvariant", gemm()).apply("HoistLookups"));
}
