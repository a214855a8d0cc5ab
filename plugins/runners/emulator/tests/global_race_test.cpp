// Races on global memory, and what only looks like one.
#include "harness.hpp"

namespace {

using namespace harness;

const Launch two_groups{.grid = {2, 1, 1}};
const Launch two_waves{.workgroup = {128, 1, 1}};

const std::string store = "global_store_dword v1, v2, s[6:7]";
const std::string load = "global_load_dword v3, v1, s[6:7]";
const std::string landed = "\n s_waitcnt vmcnt(0)\n";

std::string races(const std::vector<std::string>& instructions) {
  std::string text;
  for (const std::string& instruction : instructions)
    text += (text.empty() ? "global_race: " : "\nglobal_race: ") + instruction;
  return text;
}

// Workgroup `first` runs the first text, and the other the second. v2 holds the workgroup's id.
std::string either(const std::string& one, const std::string& other, u32 first = 0) {
  return fmt::format("v_mov_b32 v2, s2\n s_cmp_eq_u32 s2, {}\n s_cbranch_scc0 other\n"
                     "{}\n s_endpgm\n other:\n {}",
                     first, one, other);
}

const std::string load_and_use = load + landed + "global_store_dword v1, v3, s[6:7] offset:512";

} // namespace

TEST_CASE("global_race: a store and a load in two workgroups, whichever runs first") {
  for (const u32 first : {0, 1}) {
    const Result result = run({either(store, load_and_use, first)}, two_groups);
    REQUIRE(result.summary() == races({store, load}));
    CHECK_CONTAINS(result.findings[0].message,
                   fmt::format("writes byte 0 of out, which wave 0 of workgroup {},0,0 reads with "
                               "`{}`",
                               1 - first, load));
  }
}

TEST_CASE("global_race: the findings do not depend on the threads") {
  const std::string code = assemble({load + landed + "v_add_u32 v2, 1, v3\n" + store});
  const Result alone = run_code(code, "gfx942", {.grid = {200, 1, 1}, .options = "threads = 1"});
  CHECK(alone.summary() == races({load, store}));
  for (int round = 0; round < 3; ++round)
    CHECK(run_code(code, "gfx942", {.grid = {200, 1, 1}, .options = "threads = 7"}).findings ==
          alone.findings);
}

TEST_CASE("global_race: stores may meet only if they agree") {
  CHECK(run({"v_mov_b32 v2, v0\n" + store}, two_groups).summary() == "");
  CHECK(run({"v_mov_b32 v2, s2\n" + store}, two_groups).summary() == races({store}));
  const std::string same_place = "v_and_b32 v1, 255, v1\n v_mov_b32 v2, ";
  CHECK(run({same_place + "v1\n" + store}, two_waves).summary() == "");
  CHECK(run({same_place + "v0\n" + store}, two_waves).summary() == races({store}));
}

TEST_CASE("global_race: neighbouring bytes are apart, also across a line") {
  const std::string bytes = "v_add_u32 v1, s2, v1\n v_add_u32 v1, 63, v1\n v_add_u32 v2, s2, 1\n";
  CHECK(run({bytes + "global_store_byte v1, v2, s[6:7]"}, two_groups).summary() == "");
  const Result result = run({bytes + "global_store_short v1, v2, s[6:7]"}, two_groups);
  REQUIRE(result.findings.size() == 1);
  CHECK_CONTAINS(result.findings[0].message, "writes byte 64 of out");
}

TEST_CASE("global_race: atomics race with everything but atomics") {
  const std::string atomic = "global_atomic_add v1, v2, s[6:7]";
  CHECK(run({either(atomic, atomic)}, two_groups).summary() == "");
  CHECK(run({either(store, atomic)}, two_groups).summary() == races({store, atomic}));
  CHECK(run({either(atomic, load_and_use)}, two_groups).summary() == races({atomic, load}));
}

TEST_CASE("global_race: launches are ordered") {
  const Result result = run({load + landed + "v_add_u32 v2, 1, v3\n" + store}, {.launch_count = 3});
  CHECK(result.summary() == "");
  CHECK(result.output[0] == untouched + 3);
}

TEST_CASE("global_race: a barrier orders waves as far as they share a cache") {
  const std::string exchange = "v_mov_b32 v2, v0\n" + store + "\n s_nop 0\n s_barrier\n" +
                               "v_xor_b32 v1, 256, v1\n" + load_and_use;
  CHECK(run({exchange}, two_waves).summary() == "");
  CHECK(run({replaced(exchange, "s_barrier", "")}, two_waves).summary() == races({store, load}));

  const std::string waited = replaced(exchange, "s_nop 0", landed);
  CHECK(run({exchange, "gfx942", ".amdhsa_tg_split 1"}, two_waves).summary() ==
        races({store, load}));
  CHECK(run({waited, "gfx942", ".amdhsa_tg_split 1"}, two_waves).summary() == "");

  const std::string scalar = "s_load_dword s8, s[6:7], 0x0";
  const std::string use = scalar + "\n s_waitcnt lgkmcnt(0)\n v_mov_b32 v3, s8";
  CHECK(run({replaced(exchange, load, use)}, two_waves).summary() == races({store, scalar}));
  CHECK(run({replaced(waited, load, use)}, two_waves).summary() == "");
}

TEST_CASE("global_race: in place, a wide load may run into bytes that it drops") {
  // Each lane doubles its word, and also loads the next, which may be another wave's.
  const std::string wide = "global_load_dwordx2 v[2:3], v1, s[4:5]";
  const std::string kernel = "s_lshl_b32 s8, s2, 8\n v_add_u32 v1, s8, v1\n" + wide + landed +
                             "v_add_u32 v2, v2, v2\n" + store;
  for (Launch launch : {two_groups, two_waves}) {
    launch.input = counting(256);
    const std::string uses_both = replaced(kernel, "v2, v2, v2", "v2, v2, v3");
    CHECK(run({uses_both}, launch).summary() == "");
    launch.in_place = true;
    const Result result = run({kernel}, launch);
    CHECK(result.summary() == "");
    CHECK(result.output[100] == 200);
    CHECK(run({uses_both}, launch).summary() == races({wide, store}));
  }
}

TEST_CASE("global_race: data may be handed over with fences and an atomic") {
  const std::string one_lane = "s_mov_b64 exec, 1\n v_mov_b32 v4, 1000\n";
  const std::string all_lanes = "\n s_mov_b64 exec, -1\n";
  const Launch launch{.grid = {2, 1, 1}, .options = "threads = 1"};
  const std::vector<std::pair<std::string, std::string>> signals{
      {"global_atomic_add v4, v2, s[6:7]", "global_atomic_add v5, v4, v2, s[6:7] sc0"},
      {"global_store_dword v4, v2, s[6:7] sc1", "global_load_dword v5, v4, s[6:7] sc1"}};
  for (const auto& [give, take] : signals) {
    const std::string kernel = either(
        fmt::format("{}\n buffer_wbl2 sc1\n s_waitcnt 0\n{}{}", store, one_lane, give),
        fmt::format("{}{}{}buffer_inv sc1{}{}", one_lane, take, landed, all_lanes, load_and_use));
    CHECK(run({kernel}, launch).summary() == "");
    for (const std::string& needed :
         std::vector<std::string>{"buffer_wbl2 sc1", "s_waitcnt 0", give, take, "buffer_inv sc1"}) {
      INFO(needed);
      CHECK(run({replaced(kernel, needed, "")}, launch).summary() == races({store, load}));
    }
  }
}
