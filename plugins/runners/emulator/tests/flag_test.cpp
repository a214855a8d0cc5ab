// Workgroups that wait for each other.
#include "harness.hpp"

namespace {

using namespace harness;

// All but the last workgroup wait until it has stored a word and set a flag, and then copy the
// word.
std::string handover(u32 last) {
  return fmt::format(R"(
    s_mov_b64 exec, 1
    s_cmp_eq_u32 s2, {}
    s_cbranch_scc0 wait
    v_mov_b32 v2, 42
    global_store_dword v1, v2, s[6:7] offset:4
    buffer_wbl2 sc1
    s_waitcnt 0
    global_store_dword v1, v2, s[6:7] sc1
    s_endpgm
  wait:
    global_load_dword v2, v1, s[6:7] sc1
    s_waitcnt 0
    v_cmp_eq_u32 vcc, 42, v2
    s_cbranch_vccz wait
    buffer_inv sc1
    global_load_dword v2, v1, s[6:7] offset:4
    v_lshlrev_b32 v3, 2, s2
    s_waitcnt 0
    global_store_dword v3, v2, s[6:7] offset:8)",
                     last);
}

Launch grid(u32 workgroups, const std::string& options = "") {
  return {.output_words = 1 + workgroups,
          .grid = {workgroups, 1, 1},
          .lds_bytes = 65536,
          .options = options};
}

} // namespace

TEST_CASE("a workgroup may wait for a later one") {
  for (const char* options : {"threads = 1", "threads = 3"}) {
    const Result result = run({handover(19)}, grid(20, options));
    CHECK(result.summary() == "");
    CHECK(result.output == Words(21, 42));
    CHECK(result.model.at("cycles") > 0);
  }
  CHECK_CONTAINS(run({replaced(handover(19), "buffer_inv sc1", "")}, grid(20)).summary(),
                 "global_race");
}

TEST_CASE("a wait that could never end on the device is refused") {
  CHECK_THROWS_WITH(run({handover(20)}, grid(20)),
                    doctest::Contains("for a flag that no running workgroup sets"));
  CHECK(run({handover(303)}, grid(304)).summary() == "");
  CHECK_THROWS_WITH(run({handover(304)}, grid(305)),
                    doctest::Contains("only 304 of its 305 workgroups can run at once"));
}
