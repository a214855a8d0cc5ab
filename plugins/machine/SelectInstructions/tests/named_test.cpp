// What the graph can ask of the code: an instruction by its name, and a cache policy.
#include "harness.hpp"

using namespace harness;

namespace {

/// Loads two elements for each lane into %t, runs `body`, and stores %t.
Kernel around(const std::string& body, const std::string& attributes = "") {
  const auto access = [&](const char* kind, const char* tensor, const char* base) {
    return fmt::format("{}(tile: %t, tensor: %{}_i32, base: %{}, offset: %lane * 8, width: 2, "
                       "at: {{%e: 0}}{})\n",
                       kind, tensor, base, attributes);
  };
  return {.coordinates = "%e = Unroll(size: 2)\n%t = WaveTile(type: \"i32\", dims: [%e])",
          .body = access("LoadTiled", "x", "X") + body + access("StoreTiled", "y", "Y")};
}

} // namespace

TEST_CASE("an Instruction is emitted for each element, and computes what its body does") {
  Emitted emitted(around(R"(
      Instruction(result: %t, opcode: "v_xad_u32", operands: [%t, i32(1000), i32(%e + %lane)]) {
        Assign(result: %t, value: (%t ^ i32(1000)) + i32(%e + %lane))
      }
      Instruction(opcode: "s_sleep", operands: [1]) {}
      )"));
  CHECK(starting(emitted.instructions(), "v_xad_u32").size() == 2);
  CHECK(starting(emitted.instructions(), "s_sleep 1").size() == 1);
  CHECK(starting(emitted.instructions(), "v_xor").empty());
  const std::vector<int> input = counting<int>(128);
  const std::vector<int> got = emitted.run<int>(input, 128);
  CHECK(got[5] == (6 ^ 1000) + 1 + 2);
  CHECK(got == emitted.run<int>(input, 128, {{}}, "interpreter"));
}

TEST_CASE("an Instruction that the processor lacks, or that touches memory, is refused") {
  const auto naming = [](const std::string& opcode) {
    return refusal(around(
        fmt::format("Instruction(result: %t, opcode: \"{}\", operands: [%t]) {{}}\n", opcode)));
  };
  CHECK_CONTAINS(naming("v_nothing_b32"), "there is no instruction v_nothing_b32");
  CHECK_CONTAINS(naming("ds_read_b32"), "the graph cannot name ds_read_b32");
  CHECK_CONTAINS(naming("s_brev_b32"), "no lane's value");
}

TEST_CASE("a streaming access is non-temporal, in each way of addressing") {
  for (const auto& [target, word] : {std::pair{"gfx90a", " slc"}, {"gfx942", " nt"}})
    for (const std::string limit : {"", ", limit: 512"}) {
      Kernel kernel = around("", ", cache: \"stream\"" + limit);
      kernel.target = target;
      Emitted emitted(kernel);
      const auto accesses = starting(emitted.instructions(), limit.empty() ? "global_" : "buffer_");
      REQUIRE(accesses.size() == 2);
      for (const std::string& line : accesses)
        CHECK(line.ends_with(word));
      CHECK(emitted.run<int>(counting<int>(128), 128) == counting<int>(128));
    }
  CHECK_CONTAINS(refusal(around("", ", cache: \"steam\"")), "can be \"stream\"");
}
