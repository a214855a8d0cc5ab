// The state that a wave starts in, and what the emulator refuses.
#include "harness.hpp"

namespace {

using namespace harness;
using wavesmith::testing::error_of;

std::string refusal(const Assembly& assembly, const Launch& launch = {}) {
  return error_of([&] { run(assembly, launch); });
}

} // namespace

TEST_CASE("work-item and workgroup ids") {
  const Assembly kernel{R"(
    s_cmp_eq_u32 s3, 2
    s_cbranch_scc0 done
    v_mbcnt_lo_u32_b32 v1, -1, 0
    v_lshlrev_b32 v1, 2, v1
    global_store_dword v1, v0, s[6:7]
  done:)",
                        "gfx942",
                        ".amdhsa_system_vgpr_workitem_id 2\n.amdhsa_system_sgpr_workgroup_id_y 1"};
  const Result result =
      run(kernel, {.output_words = 12, .workgroup = {2, 3, 2}, .grid = {1, 3, 1}});
  CHECK(result.summary() == "");
  CHECK(result.output[5] == (1 | 2 << 10));
  CHECK(result.output[8] == (1 << 10 | 1 << 20));
  CHECK(result.figures.at("traffic.out.written_bytes") == 48);
}

TEST_CASE("preloaded arguments are in registers, and the first 256 bytes are skipped") {
  const Assembly kernel{"s_trap 2\n.p2align 8\n v_mov_b32 v1, 0\n v_mov_b32 v2, s4\n"
                        "global_store_dword v1, v2, s[2:3]",
                        "gfx942",
                        ".amdhsa_user_sgpr_kernarg_preload_length 3\n"
                        ".amdhsa_user_sgpr_kernarg_preload_offset 2"};
  CHECK(run(kernel, {.extra = {42}}).output[0] == 42);
}

TEST_CASE("an empty grid runs nothing") {
  CHECK(run({"s_trap 2"}, {.grid = {4, 0, 1}}).figures.at("executed.salu") == 0);
}

TEST_CASE("an unknown instruction is refused by name, and only if it runs") {
  const std::string unknown = "v_cubeid_f32 v2, v0, v0, v0";
  CHECK_CONTAINS(refusal({unknown}), "cannot run `" + unknown + "`");
  CHECK(refusal({"s_branch past\n" + unknown + "\n.long 0xffffffff\n past:"}) == "no error");
  CHECK_CONTAINS(refusal({".long 0xffffffff"}), ".long 0xffffffff");
  CHECK_CONTAINS(refusal({".long 0x7eb216f9, 0x00070659"}), ".long 0x7eb216f9"); // SDWA selector 7
  CHECK_CONTAINS(refusal({"v_mfma_f64_4x4x4_4b_f64 v[4:5], v[0:1], v[0:1], 0"}), "four blocks");
  CHECK_CONTAINS(refusal({"v_add_f32 v2, v0, v0", "gfx942", ".amdhsa_float_round_mode_32 3"}),
                 "nearest even");
}

TEST_CASE("a kernel that never ends, traps or leaves its code") {
  CHECK_CONTAINS(refusal({"again: s_barrier\n s_branch again"},
                         {.grid = {1000, 1, 1}, .options = "max_instructions = 1000"}),
                 "seems endless: workgroup 0,0,0");
  CHECK_CONTAINS(refusal({"s_trap 2"}), "trapped");
  CHECK_CONTAINS(refusal({"s_branch 1000"}), "no instruction at");
}

TEST_CASE("launches that the hardware could not make") {
  CHECK_CONTAINS(refusal({""}, {.lds_bytes = 65540}), "65540 bytes of LDS");
  CHECK(refusal({"", "gfx950"}, {.lds_bytes = 65540}) == "no error");
  CHECK_CONTAINS(refusal({""}, {.workgroup = {64, 32, 1}}), "1 to 1024 work-items");
  CHECK_CONTAINS(refusal({""}, {.workgroup = {1024, 1, 1}}), "do not fit");
  CHECK_CONTAINS(refusal({""}, {.symbol = "other"}), "no kernel 'other'; it has test");
}

TEST_CASE("code objects that cannot be used") {
  const std::string code = assemble({""});
  const auto refused = [](const std::string& bytes, const std::string& target) {
    return error_of([&] { run_code(bytes, target, {}); });
  };
  CHECK_CONTAINS(refused(code, "gfx950"), "is for gfx942, but the target is gfx950");
  CHECK_CONTAINS(refused(std::string(500, 'x'), "gfx942"), "not an AMDGPU code object");
  for (size_t size = 0; size < code.size(); size += 199)
    CHECK_CONTAINS(refused(code.substr(0, size), "gfx942"), "damaged");
}
