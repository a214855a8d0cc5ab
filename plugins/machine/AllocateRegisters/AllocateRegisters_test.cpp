#include "harness.hpp"

using namespace harness;
using Lines = std::vector<std::string>;

namespace {

Lines allocated(const std::string& code, int waves = 1) {
  TestGraph test = with_code(R"("selected")", code + "\ns_endpgm()", waves);
  test.apply("AllocateRegisters");
  return code_in(test);
}

/// Fills so many registers from LDS, and only then stores them.
std::string holding(int registers) {
  return repeat(registers, "%v{0} = ds_read_b32(v0, 0)") +
         repeat(registers, "ds_write_b32(v0, %v{0}, 0)");
}

} // namespace

TEST_CASE("copies and unused results go, and a register is used again once it is free") {
  CHECK(allocated(R"(%v0 = v_add_u32(1, v0)
                     %v1 = v_mov_b32(%v0)
                     %v2 = v_mul_f32(%v1, %v1)
                     %v3 = v_add_u32(2, %v1)
                     ds_write_b32(%v3, %v3, 0))") ==
        Lines{"v0 = v_add_u32(1, v0)", "v0 = v_add_u32(2, v0)", "ds_write_b32(v0, v0, 0)",
              "s_endpgm()"});
}

TEST_CASE("registers in a row are aligned, and a load keeps clear of its own address") {
  CHECK(allocated("%v[0:3] = ds_read_b128(v0, 0)\nds_write_b128(v0, %v[0:3], 16)").at(0) ==
        "v[2:5] = ds_read_b128(v0, 0)");
}

TEST_CASE("a value that a loop reads keeps its register throughout the loop") {
  const Lines code = allocated(R"(%v0 = v_add_u32(1, v0)
                                  label(L7)
                                  %v1 = v_add_u32(2, %v0)
                                  ds_write_b32(%v1, %v1, 0)
                                  s_cbranch_scc1(L7))");
  CHECK(code.at(2) == "v1 = v_add_u32(2, v0)");
}

TEST_CASE("an instruction that the back end does not list stays, with the attributes of a pass") {
  CHECK(allocated(R"(%v0 = v_fract_f32(v0:neg, mine: "kept"))").at(0) ==
        R"(v0 = v_fract_f32(v0:neg, mine: "kept"))");
}

TEST_CASE("the budget follows from the workgroup") {
  CHECK(allocated(holding(200), 8).size() == 401);
  CHECK_CONTAINS(error_of([] { allocated(holding(200), 16); }),
                 "out of vector registers: a wave can have 128, and 200 are in use at once");
}
