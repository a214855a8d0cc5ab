#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "RemoveImplicitScheduling";

/// %c has two slots, which are also %flat's; %lone has no unroll coordinate.
TestGraph multiplying(const std::string& body) {
  return copy_kernel(body, R"(
      %slot = Unroll(size: 2)
      %other_slot = Unroll(size: 2)
      %e = Unroll(size: 4)
      %a = WaveTile(type: "f16", dims: [%e])
      %c = WaveTile(type: "f32", dims: [%slot, %e])
      %flat = WaveTile(type: "f32", dims: [%other_slot, %e])
      %lone = WaveTile(type: "f32", dims: [%e])
      %flat <- View(%c))",
                     R"("single_accesses")");
}

std::string multiply(const std::string& accumulator, const std::string& at = "") {
  return fmt::format(
             R"(Multiply(accumulator: {}, a: %a, b: %a, instruction: "v_mfma_f32_16x16x16_f16", at: {{{}}}))",
             accumulator, at) +
         "\n";
}

const std::string slot_0 = multiply("%c", "%slot: 0");
const std::string slot_1 = multiply("%c", "%slot: 1");
const std::string fill_a = "Assign(result: %a, value: f16(1))\n";

} // namespace

TEST_CASE("chains keep their order, come free of each other, and keep both sides' dependences") {
  TestGraph test = multiplying(fill_a + slot_0 + slot_1 + slot_0 + multiply("%lone") + fill_a +
                               "Assign(result: %c, value: %c + %c)\n");
  const std::vector<Op> ops = first(test, "Kernel").body().ops();
  CHECK(test.apply(pass));
  CHECK(order(ops[1], ops[3]) == WS_BEFORE);
  CHECK(order(ops[1], ops[2]) == WS_UNORDERED);
  CHECK(order(ops[2], ops[3]) == WS_UNORDERED);
  CHECK(order(ops[3], ops[4]) == WS_UNORDERED);
  for (size_t i = 1; i <= 4; ++i) {
    CHECK(order(ops[0], ops[i]) == WS_BEFORE);
    CHECK(order(ops[i], ops[5]) == WS_BEFORE);
    CHECK(order(ops[i], ops[6]) == (i < 4 ? WS_BEFORE : WS_UNORDERED));
  }
}

TEST_CASE("different colours on the same registers stay ordered") {
  TestGraph test = multiplying(slot_0 + multiply("%flat", "%other_slot: 0") + slot_1);
  const std::vector<Op> ops = test.graph().ops("Multiply");
  test.apply(pass);
  CHECK(order(ops[0], ops[1]) == WS_BEFORE);
  CHECK(order(ops[1], ops[2]) == WS_UNORDERED);
}

TEST_CASE("a load does not pass a store to any tensor, nor a multiply a change of priority") {
  TestGraph test =
      multiplying(each_step(store_y + load_x + slot_0 + "SetPriority(level: 1)\n" + slot_1));
  const std::vector<Op> ops = first(test, "ForLoop").body().ops();
  test.apply(pass);
  CHECK(order(ops[0], ops[1]) == WS_BEFORE);
  CHECK(order(ops[1], ops[2]) == WS_UNORDERED);
  CHECK(order(ops[2], ops[4]) == WS_BEFORE);
}

TEST_CASE("multiplies in different regions are left alone") {
  CHECK_FALSE(multiplying(slot_0 + each_step(slot_1)).apply(pass));
}

TEST_CASE("edges stay in proportion to operations, and every order they allow is right") {
  const TestGraph test = after(pass, gemm(), "[64, 64, 64]");
  size_t edges = 0;
  for (const Op op : test.graph().ops())
    edges += op.predecessors().size();
  CHECK(edges < 4 * test.graph().ops().size());
  // The interpreter draws an order from its seed wherever the edges leave one open.
  for (int seed = 0; seed < 8; ++seed)
    CHECK_RIGHT(test.interpret(fmt::format("--size m=70,n=40,k=200 --seed {}", seed)));
}
