#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph streamed(const std::string& kernel, const Fields& sizes, const char* target = "sm_90") {
  TestGraph test = expecting(sizes, gemm(kernel, target));
  test.apply_until("StreamAccesses");
  return test;
}

bool streams(const TestGraph& test, const std::string& tensor) {
  return std::ranges::any_of(accesses_to(first(test, "Kernel"), tensor),
                             [](Op access) { return bool(access.get("cache")); });
}

} // namespace

TEST_CASE("large tensors stream, but not one that all rows share, nor where a row is read twice") {
  const TestGraph test = streamed("add_rmsnorm", {{"m", 16384}, {"k", 8192}});
  for (const char* tensor : {"X", "R", "H", "Y"})
    CHECK(streams(test, tensor));
  CHECK_FALSE(streams(test, "W"));
  for (const Op loop : test.graph().ops("ForLoop"))
    for (const Op op : loop.parent().descendants("LoadTiled"))
      CHECK((op.region() != loop.region() || !op.get("cache")));
}

TEST_CASE("nothing streams that the cache could keep, that a product shares, or on AMD's targets") {
  CHECK_FALSE(streams(streamed("softmax", {{"m", 2048}, {"k", 8192}}), "Y"));
  CHECK_FALSE(streams(streamed("softmax", {{"k", 8192}}), "Y"));
  CHECK_FALSE(streams(streamed("softmax", {{"m", 16384}, {"k", 8192}}, "gfx942"), "Y"));
  CHECK_FALSE(streams(streamed("gemm_f16", {{"m", 16384}, {"n", 16384}, {"k", 64}}), "D"));
}

TEST_CASE("the policy reaches the code of every target, which stays right") {
  for (const auto& [target, word] :
       {std::pair("gfx90a", " slc"), {"gfx942", " nt"}, {"gfx950", " nt"}}) {
    TestGraph test = expecting({{"m", 8}, {"k", 1024}}, gemm("softmax", target));
    test.apply_until("ScheduleMultiplyAndLDS", {"StreamAccesses.min_bytes=1"});
    CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=8,k=1000"));
    test.apply("EmitAMDGPU");
    CHECK_CONTAINS(test.file(".s"), word);
  }
  TestGraph test = expecting({{"m", 16384}, {"k", 8192}}, gemm("softmax", "sm_90"));
  test.compile();
  CHECK_CONTAINS(test.file(".ptx"), "ld.global.cs");
  CHECK_CONTAINS(test.file(".ptx"), "st.global.cs");
}
