// Loops, branches, the reuse of values across them, and registers.
#include "harness.hpp"

using namespace harness;

namespace {

/// A kernel that ends by storing each lane's %v.
Kernel storing(const std::string& coordinates, const std::string& body) {
  return {R"(%v = Variable(type: "i64", time: "lane")
             %out = WaveTile(type: "i64", dims: [])
          )" + coordinates,
          body + R"(
            Assign(result: %out, value: %v)
            StoreTiled(tile: %out, tensor: %y_i64, base: %Y, offset: %lane * 8))"};
}

int64_t lane_5(Emitted& emitted, uint64_t n) {
  return emitted.run<int64_t>({}, 64, {{{"n", n}}})[5];
}

/// `blocks` accumulators of 4 registers, each summed over %n steps and then stored.
Kernel accumulating(int blocks, int waves) {
  return {fmt::format(R"(
            %step = ForLoop(size: n)
            %block = Dimension(size: {})
            %e = Dimension(size: 4)
            %k = Dimension(size: 4)
            %ones = WaveTile(type: "f16", dims: [%k])
            %acc = WaveTile(type: "f32", dims: [%block, %e], sized_by: "ChooseTiling.tile"))",
                      blocks),
          R"(Assign(result: %ones, value: f16(1))
             Assign(result: %acc, value: f32(%block))
             ForLoop(counter: %step, begin: 0, end: %n) {)" +
              repeat(blocks, R"(Multiply(accumulator: %acc, a: %ones, b: %ones,
                 instruction: "v_mfma_f32_16x16x16_f16", at: {{%block: {0}}}))") +
              "}\n Assign(result: %acc, value: %acc * 2)\n" +
              repeat(blocks, R"(StoreTiled(tile: %acc, tensor: %y_f32, base: %Y, offset: {1},
                 valid: %lane + %wave == 0, width: 4, at: {{%block: {0}, %e: 0}}))",
                     16),
          waves};
}

} // namespace

TEST_CASE("a loop runs any number of times, and reads its bounds once") {
  Emitted emitted(storing(R"(%i = ForLoop(size: n)
                             %end = Variable(type: "i64", time: "workgroup", min: 0, max: 100))",
                          R"(Assign(result: %v, value: %lane)
                             Assign(result: %end, value: min(%n, 100))
                             ForLoop(counter: %i, begin: 1, end: %end) {
                               Assign(result: %v, value: %v + %i)
                               Assign(result: %end, value: 0)
                             })"));
  CHECK(lane_5(emitted, 0) == 5);
  CHECK(lane_5(emitted, 1) == 5);
  CHECK(lane_5(emitted, 2) == 6);
  CHECK(lane_5(emitted, 5) == 15);
}

TEST_CASE("a counter may pass 32 bits, and a loop that must run has no entry test") {
  Emitted emitted(storing("%i = ForLoop(size: 8589934592)",
                          R"(Assign(result: %v, value: 0)
                             ForLoop(counter: %i, begin: 4294967294, end: %n + 4294967295) {
                               Assign(result: %v, value: %v + %i)
                             })"));
  CHECK(lane_5(emitted, 3) == 4 * int64_t{4294967294} + 6);
  CHECK(starting(emitted.instructions(), "s_cbranch").size() == 1);
}

TEST_CASE("a value is reused only where every path has computed it from the same variables") {
  Emitted emitted(storing(R"(%i = ForLoop(size: 3)
                             %u = Variable(type: "i64", time: "wave", min: 0, max: 1000))",
                          R"(Assign(result: %u, value: 2)
                             Assign(result: %v, value: %u * %u)
                             Conditional(condition: %n == 1) {
                               Assign(result: %v, value: %v + %n * %n)
                               Assign(result: %u, value: 3)
                             } else {
                               Assign(result: %v, value: %v + (%n * %n ^ 1) + %u * %u)
                             }
                             Assign(result: %v, value: %v + %n * %n + %u * %u)
                             ForLoop(counter: %i, begin: 0, end: 3) {
                               Assign(result: %v, value: %v + %u * %u)
                               Assign(result: %u, value: within(%u + 1, 0, 1000))
                             })"));
  CHECK(lane_5(emitted, 1) == 4 + 1 + (1 + 9) + (9 + 16 + 25));
  CHECK(lane_5(emitted, 10) == 4 + (101 + 4) + (100 + 4) + (4 + 9 + 16));
}

TEST_CASE("a repeated subexpression is computed once, and uniform ones by the scalar unit") {
  Emitted emitted(storing("", R"(Assign(result: %v, value: %n % 1000 / 7)
                                 Assign(result: %v, value: %v + (%n % 1000 / 7 ^ 1)))"));
  CHECK(starting(emitted.instructions(), "s_mul_hi_u32").size() == 2);
  CHECK(starting(emitted.instructions(), "v_mul").empty());
  CHECK(lane_5(emitted, 5071) == 21);
}

TEST_CASE("a variable may be assigned its own halves, swapped") {
  Emitted emitted(storing("", R"(Assign(result: %v, value: %n * 4294967296 + %lane)
                                 Assign(result: %v, value: %v >> 32 | (%v & 255) << 32))"));
  CHECK(lane_5(emitted, 7) == (int64_t{5} << 32) + 7);
}

TEST_CASE("hundreds of masks, each used twice, fit the scalar registers") {
  const std::string tests = repeat(300, "Assign(result: %v, value: %v + i64(%lane * %n < {0}))");
  Emitted emitted(storing("", "Assign(result: %v, value: 0)\n" + tests + tests));
  CHECK(lane_5(emitted, 20) == 2 * 199);
}

TEST_CASE("more arguments than scalar registers are loaded as they are needed") {
  Kernel kernel = storing(repeat(120, R"(%a{0} = Argument(type: "u32", value: n))"),
                          "Assign(result: %v, value: 0)\n" +
                              repeat(120, "Assign(result: %v, value: %v + %a{0})"));
  kernel.arguments = repeat(120, ", %a{0}");
  Emitted emitted(kernel);
  CHECK(lane_5(emitted, 3) == 360);
}

TEST_CASE("accumulators move to their own file only when they must, and the loop has no copies") {
  for (const auto& [blocks, agprs] : {std::pair(32, 0), {64, 256}, {80, 256}}) {
    Emitted emitted(accumulating(blocks, 4));
    CHECK(emitted.resource("agpr") == agprs);
    CHECK(emitted.resource("vgpr") <= 4 * blocks + 8);
    // A runner reports the metadata's count, which includes the accumulators.
    CHECK_CONTAINS(emitted.assembly(), fmt::format(".vgpr_count: {}\n", emitted.resource("vgpr")));
    CHECK(emitted.loop().size() == blocks + 3);
    const auto output = emitted.run<float>({}, 4 * blocks, {{{"n", 3}}});
    CHECK(output.front() == 2 * 48);
    CHECK(output.back() == 2 * (48 + blocks - 1));
  }
}

TEST_CASE("loaded operands take the rest of the accumulator file when vector registers run out") {
  Kernel kernel = accumulating(4, 4);
  kernel.coordinates += repeat(160, R"( %f{0} = WaveTile(type: "f16", dims: [%k]))");
  kernel.body = replaced(
      kernel.body, "end: %n) {",
      "end: %n) {" +
          repeat(160, R"(LoadTiled(tile: %f{0}, tensor: %x_f16, base: %X, offset: 0, limit: 8,
                                   width: 4, at: {{%k: 0}}))") +
          repeat(160, R"(Multiply(accumulator: %acc, a: %f{0}, b: %ones, at: {{%block: 0}},
                                  instruction: "v_mfma_f32_16x16x16_f16"))"));
  Emitted emitted(kernel);
  CHECK(emitted.resource("agpr") == 256);
  CHECK(starting(emitted.loop(), "v_acc").empty());
  const std::vector<uint16_t> twos(4, 0x4000);
  CHECK(emitted.run<float>(twos, 16, {{{"n", 1}}})[0] == 2 * (16 + 160 * 32));
}

TEST_CASE("running out of registers names what holds them, within the workgroup's budget") {
  const std::string message = refusal(accumulating(64, 8));
  CHECK_CONTAINS(message, "out of vector registers: a wave can have 256");
  CHECK_CONTAINS(message, "256 in %acc");
  CHECK_CONTAINS(message, "lower ChooseTiling.tile");
  CHECK_CONTAINS(refusal(accumulating(32, 16)), "a wave can have 128");
}

TEST_CASE("tiles that are never live together share registers, and a View takes none") {
  Kernel kernel{R"(%e = Dimension(size: 64)
                   %row = Dimension(size: 16)
                   %column = Dimension(size: 4)
                   %grid = WaveTile(type: "f32", dims: [%row, %column]))" +
                    repeat(8, "\n%t{0} = WaveTile(type: \"f32\", dims: [%e])") +
                    "%grid <- View(%t7)",
                "Assign(result: %t0, value: f32(%e + %lane))\n"};
  for (int i = 1; i < 8; ++i)
    kernel.body += fmt::format("Assign(result: %t{}, value: %t{} + 1)\n", i, i - 1);
  kernel.body += repeat(16, R"(StoreTiled(tile: %grid, tensor: %y_f32, base: %Y, offset: {1},
                               valid: %lane == 0, width: 4, at: {{%row: {0}, %column: 0}}))",
                        16);
  Emitted emitted(kernel);
  CHECK(emitted.resource("vgpr") <= 72);
  CHECK(emitted.run<float>({}, 64) == counting<float>(64, 7));
}

TEST_CASE("a plugin's own operation is emitted as its body") {
  const Kernel kernel = storing("", R"(SetPriority(level: 2)
                                       NOP()
                                       Double(result: %v) { Assign(result: %v, value: %lane * 2) })");
  const std::string declared = "kind Double(reads: [], writes: [\"result\"])\ncoordinates {";
  Emitted emitted(TestGraph(replaced(kernel.text(), "coordinates {", declared)));
  CHECK(lane_5(emitted, 0) == 10);
  CHECK_CONTAINS(emitted.assembly(), "s_setprio 2");
}
