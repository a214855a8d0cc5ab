#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// Writes %other and then %lds, before %lds is read.
TestGraph with_other(const std::string& attributes) {
  const std::string write_other = "StoreLDSTile(tile: %x, lds: %other, position: %mirror)\n";
  return copy_kernel(each_step(load_x + write_other + write_lds + read_lds + store_y),
                     R"(%other = LDS(type: "f32", )" + attributes + ")");
}

int64_t address_of(const TestGraph& test, const std::string& lds) {
  return test.graph().find(lds).get("address").integer_or(-1);
}

} // namespace

TEST_CASE("buffers follow each other with all their slots, aligned for the widest access") {
  TestGraph test = with_other("size: 129, slots: 2");
  CHECK(test.apply("AllocateLDS"));
  CHECK(address_of(test, "%other") == 0);
  CHECK(address_of(test, "%lds") == 1040);
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("a buffer that nothing uses takes no room") {
  CHECK_FALSE(copy_kernel(each_step(load_x + store_x)).apply("AllocateLDS"));
}

TEST_CASE("a buffer that two kernels use overlaps no other in either") {
  const std::string second = "Kernel(waves: 2, grid: [1]) {\n" + each_step(through_lds) + "}\n";
  std::string text = with_other("size: 128").text();
  TestGraph test(text.insert(text.rfind('}'), second));
  test.apply("AllocateLDS");
  CHECK(std::abs(address_of(test, "%lds") - address_of(test, "%other")) >= 512);
}

TEST_CASE("the buffers may fill the LDS, but not pass it") {
  CHECK(with_other("size: 16256").apply("AllocateLDS"));
  const std::string message = refusal(with_other("size: 16257"), "AllocateLDS");
  CHECK_CONTAINS(message, "needs 65552 bytes of LDS, but gfx942 has 65536");
  CHECK_CONTAINS(message, "%other takes 1 x 65028");
}

TEST_CASE("a refusal names the option to lower") {
  CHECK_CONTAINS(refusal(after("AddLDSBarriers", gemm(), "[128, 128, 256]"), "AllocateLDS"),
                 "lower ChooseTiling.tile");
}

TEST_CASE("where room is short, a buffer takes over that of a dead one, after a barrier") {
  const std::string early = each_step(load_x + replaced(write_lds, "%lds", "%other"));
  for (const int size : {128, 16384}) {
    TestGraph test = copy_kernel(early + each_step(through_lds),
                                 fmt::format(R"(%other = LDS(type: "f32", size: {}))", size));
    test.apply("AddLDSBarriers");
    test.apply("AllocateLDS");
    CHECK((address_of(test, "%lds") == 0) == (size > 128));
    CHECK(first(test, "Kernel").body().ops().at(1).is("Barrier") == (size > 128));
    CHECK_RIGHT(test.interpret("--size n=300"));
  }
}
