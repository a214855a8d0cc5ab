#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr const char* pass = "CopyResults";

TestGraph ready(const std::string& kernel) {
  return for_groups("LowerReductions", kernel, {"ChooseTiling.tile=[128,192,64]"});
}

} // namespace

TEST_CASE("each wave's rows go out through its own slots, a row of LDS at a time") {
  for (const int slots : {1, 2}) {
    TestGraph test = ready("gemm_bf16_aligned");
    const size_t stores = count(test, "StoreTiled");
    CHECK(test.apply(pass, fmt::format("slots = {}", slots)));
    CHECK(count(test, "CopyFromLDS") == 3 * stores);
    CHECK(first(test, "CopyFromLDS").connection("lds").get("slots").integer() == 8 * slots);
    CHECK(first(test, "Kernel").body().ops().back().is("AwaitCopies"));
    CHECK_RIGHT(test.interpret("--size m=144,n=208,k=128"));
  }
}

TEST_CASE("rows that a copy cannot take keep their plain stores") {
  TestGraph test = ready("gemm_f16");
  CHECK(test.apply(pass));
  for (const char* layout :
       {"n=72", "n=67 --stride D=72", "n=72 --offset D=1", "n=72 --stride D=73"})
    CHECK_RIGHT(test.interpret(fmt::format("--size m=37,k=64,{}", layout)));
}

TEST_CASE("a wave whose rows do not all belong to its expert keeps its plain stores") {
  TestGraph test = ready("experts_grouped");
  CHECK(test.apply(pass));
  CHECK_RIGHT(test.interpret("--size m=300,g=3,bounds=4,n=72,k=64"));
}

TEST_CASE(
    "it leaves alone a store whose mask is no bound on its rows, and a kernel without groups") {
  TestGraph test = ready("gemm_bf16_aligned");
  for (const Op store : test.graph().ops("StoreTiled"))
    store.set("valid", not_equal(store.get("index").exprs()[0], 5));
  CHECK_FALSE(test.apply(pass));
  CHECK_FALSE(after("LowerReductions", gemm()).apply(pass));
}
