#include "../test_support.hpp"

#include <wavesmith/draft/boxes.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "AssignRoles";
/// Six tiles, whose steps go round a ring of two slots more than once.
constexpr const char* sizes = "--size m=272,n=80,k=320";
constexpr const char* few = "slots = 2\nworkgroups = 2";

TestGraph ready(const std::string& kernel = "gemm_bf16_aligned", int cluster = 1) {
  return for_groups("SelectArithmetic", kernel, {fmt::format("ChooseTiling.cluster={}", cluster)});
}

Op roles_of(const TestGraph& test) {
  const std::vector<Op> all = test.graph().ops("Conditional");
  return *std::ranges::find_if(all, [](Op op) { return bool(op.get("waves")); });
}

std::vector<Op> in_role(const TestGraph& test, bool copies, const char* kind) {
  return of_kind(with_descendants(roles_of(test).body(copies ? WS_ELSE : WS_BODY).ops()), kind);
}

/// What the interpreter says once `spoil` has changed a right graph.
std::string findings_after(const std::function<void(TestGraph&)>& spoil, int cluster = 1) {
  TestGraph test = ready("gemm_bf16_aligned", cluster);
  test.apply(pass, few);
  spoil(test);
  const Outcome outcome = test.interpret(sizes);
  CHECK(outcome.status == 1);
  return outcome.out;
}

} // namespace

TEST_CASE("one more group of waves does all the copies into LDS, and no multiply") {
  TestGraph test = ready();
  CHECK(test.apply(pass));
  CHECK(first(test, "Kernel").get("waves").integer() == 12);
  CHECK(roles_of(test).get("waves").integer() == 8);
  CHECK(in_role(test, true, "CopyToLDS").size() == count(test, "CopyToLDS"));
  CHECK(in_role(test, false, "GroupMultiply").size() == count(test, "GroupMultiply"));
  CHECK(count(test, "Barrier") == 0);
  CHECK_FALSE(test.apply(pass));
}

TEST_CASE("the rings carry on from one tile to the next, also in a cluster") {
  for (const int cluster : {1, 2})
    for (const char* options : {few, "slots = 3\nworkgroups = 4", ""}) {
      TestGraph test = ready("gemm_bf16_aligned", cluster);
      test.apply(pass, options);
      CHECK(first(test, "Kernel").get("cluster").integer_or(1) == cluster);
      CHECK_RIGHT(test.interpret(sizes));
      CHECK_RIGHT(test.interpret("--size m=16,n=16,k=0"));
    }
}

TEST_CASE("operands with unaligned rows are copied by the lanes") {
  for (const char* kernel : {"gemm_f16", "gemm_f16_kn"}) {
    TestGraph test = ready(kernel, 2);
    test.apply(pass, few);
    for (const char* flags :
         {"k=200", "k=131", "k=200 --offset B=1", "k=64 --arg alpha=0 --null A --null B"})
      CHECK_RIGHT(test.interpret(fmt::format("--size m=130,n=72,{}", flags)));
  }
}

TEST_CASE("scales go round the ring too, and a signal that leaves them out is caught") {
  TestGraph test = from_formula("D[m,n] = sum(A[m,k] * S[m,k/128] * B[n,k] * T[n/128,k/128])",
                                "A='e4m3', B='e4m3', S='f32', T='f32', D='f32'", "sm_90");
  test.apply_until("SelectArithmetic", {"ChooseTiling.tile=[128,192,128]"});
  test.apply(pass, few);
  CHECK(in_role(test, false, "LoadTiled").empty());
  CHECK(in_role(test, true, "LoadTileDirect2LDS").size() == 5);
  CHECK_RIGHT(test.interpret("--size m=140,n=200,k=400"));
  for (const Op signal : in_role(test, true, "Signal"))
    signal.unset("loads");
  CHECK_CONTAINS(test.interpret("--size m=16,n=16,k=128").out, "lds_race");
}

TEST_CASE("a group with no rows of its expert only hands the slots back") {
  TestGraph test = ready("experts_grouped");
  test.apply(pass, few);
  CHECK(in_role(test, false, "Wait").size() == 2);
  CHECK_RIGHT(test.interpret("--size m=300,g=5,bounds=6,n=72,k=192"));
}

TEST_CASE("groups take turns in a chain, and are right without") {
  for (const bool turns : {true, false}) {
    TestGraph test =
        for_groups("SelectArithmetic", "attention_causal", {"ChooseTiling.tile=[128,128,64]"});
    test.apply(pass, fmt::format("slots = 2\nturns = {}", turns));
    CHECK(contains(test.text(), "%turns") == turns);
    CHECK_RIGHT(test.interpret("--size b=1,h=1,q=140,t=200"));
  }
}

TEST_CASE("a ring that does not fit is refused, and a kernel without copies is left alone") {
  CHECK_CONTAINS(refusal(for_groups("SelectArithmetic", "gemm_bf16_aligned",
                                    {"ChooseTiling.tile=[128,256,64]"}),
                         pass, "slots = 8"),
                 "lower AssignRoles.slots");
  CHECK_FALSE(after("SelectArithmetic", gemm()).apply(pass));
}

TEST_CASE("the interpreter misses no wait that is taken away") {
  for (const bool copies : {false, true})
    CHECK_CONTAINS(
        findings_after([&](TestGraph& test) { purge(in_role(test, copies, "Wait").front()); }),
        "lds_race");
  CHECK_CONTAINS(
      findings_after([](TestGraph& test) { first(test, "AwaitMultiplies").set("pending", 2); }),
      "lds_race");
  CHECK_CONTAINS(
      findings_after([](TestGraph& test) { purge(test.graph().ops("AwaitMultiplies").back()); }),
      "missing_wait");
  CHECK_CONTAINS(findings_after([](TestGraph& test) { purge(first(test, "AwaitCopies")); }),
                 "lds_race");
  CHECK_CONTAINS(
      findings_after([](TestGraph& test) { purge(in_role(test, true, "Wait").back()); }, 2),
      "missing_wait");
}

TEST_CASE("the interpreter tells of a wait that never ends") {
  CHECK_CONTAINS(
      findings_after([](TestGraph& test) { purge(in_role(test, false, "Signal").front()); }),
      "waits for ever");
  CHECK_CONTAINS(findings_after([](TestGraph& test) {
                   in_role(test, true, "Signal").front().set("bytes", 1 << 16);
                 }),
                 "waits for ever");
}
