#include "../test_support.hpp"

#include <wavesmith/draft/loops.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// The first loop that is not marked for unrolling whole, as those in a prologue are.
Op steady_loop(const TestGraph& test) {
  std::vector<Op> loops = test.graph().ops("ForLoop");
  std::erase_if(loops, is_unrolled_whole);
  return loops.at(0);
}

/// How many steps ahead of its loop's counter an operation works.
int64_t lead(Op op) {
  const Coord counter = op.parent().connection("counter");
  return (op.resolve(Expr(counter)) - counter).constant().value_or(-1);
}

void check_copies_right(const TestGraph& test) {
  for (int steps = 0; steps <= 5; ++steps) {
    CAPTURE(steps);
    CHECK_RIGHT(test.interpret(fmt::format("--size n={}", steps * 125)));
  }
}

std::string obstacle_in(const std::string& body, const std::string& coordinates = "") {
  TestGraph test = copy_kernel(body, coordinates);
  CHECK_FALSE(test.apply("AddPrefetch"));
  return test.remarks().at(0);
}

} // namespace

TEST_CASE("a GEMM is right for any number of steps, at each depth and number of buffers") {
  for (const int depth : {1, 2})
    for (const int buffers : {1, 2}) {
      CAPTURE(depth);
      CAPTURE(buffers);
      TestGraph test = after("SwizzleLDS", gemm());
      CHECK(test.apply("AddPrefetch", fmt::format("depth={}\nlds_buffers={}", depth, buffers)));
      const Op loop = steady_loop(test);
      CHECK(lead(accesses_to(loop, "A").at(0)) == depth + buffers - 1);
      CHECK(loop.descendants("Conditional").empty());
      CHECK(test.graph().find("%A_lds").get("slots").integer_or(1) == buffers);
      // One vector of two elements for each step in flight.
      CHECK(element_count(dims_of(test.graph().find("%A_stage"))) == 2 * depth);
      for (int steps = 0; steps <= 5; ++steps) {
        CAPTURE(steps);
        CHECK_RIGHT(test.interpret(fmt::format("--size m=5,n=19,k={}", steps * 16 + 3)));
      }
    }
}

TEST_CASE("a load without LDS runs ahead in registers") {
  TestGraph test = copy_kernel(each_step(load_x + store_x));
  CHECK(test.apply("AddPrefetch", "depth = 2"));
  CHECK(outline(steady_loop(test)) == "LoadTiled StoreTiled");
  CHECK(lead(accesses_to(steady_loop(test), "X").at(0)) == 2);
  CHECK(element_count(dims_of(test.graph().find("%x"))) == 3);
  check_copies_right(test);
}

TEST_CASE("stages on the operations come before the options") {
  TestGraph test = copy_kernel(each_step(with(load_x, "stage: 0") + with(write_lds, "stage: 1") +
                                         with(read_lds, "stage: 3") + store_y));
  CHECK(test.apply("AddPrefetch", "depth = 1\nlds_buffers = 1"));
  CHECK(lead(accesses_to(steady_loop(test), "X").at(0)) == 3);
  CHECK(lead(accesses_to(steady_loop(test), "Y").at(0)) == 0);
  CHECK(test.graph().find("%lds").get("slots").integer() == 3);
  CHECK_FALSE(contains(test.text(), "stage:"));
  check_copies_right(test);
  CHECK_RIGHT(test.interpret("--size n=1300"));
}

TEST_CASE("a loop may begin at any step") {
  const std::string loop = each_step(through_lds);
  TestGraph test =
      copy_kernel(replaced(loop, "ceil_div(n, 128)", "min(n, 1)") +
                      replaced(each_step("LoadTiled(tile: %z, tensor: %X, index: [%i])\n" +
                                         replaced(store_x, "%x", "%z")),
                               "begin: 0", "begin: 1"),
                  R"(%z = WaveTile(type: "f32", dims: []))");
  CHECK(test.apply("AddPrefetch"));
  CHECK(element_count(dims_of(test.graph().find("%z"))) == 2);
  check_copies_right(test);
}

TEST_CASE("loops with nothing to run ahead are left alone") {
  for (const std::string& body :
       {each_step(load_x + store_x, "parallel: true"), each_step(load_x + store_x, "tail: true"),
        each_step(replaced(load_x, "%X", "%Y") + store_x),
        each_step(load_x + store_x) + with(store_x, "at: {%step: 0}")}) {
    CAPTURE(body);
    CHECK_FALSE(copy_kernel(body).apply("AddPrefetch"));
  }
}

TEST_CASE("a remark says what keeps a loop from being pipelined") {
  CHECK_CONTAINS(obstacle_in(each_step(load_x + "Barrier()\n" + store_x)), "holds a barrier");
  CHECK_CONTAINS(obstacle_in(each_step(with(load_x, "stage: 1") + with(store_x, "stage: 0"))),
                 "%x carries values from a later stage");
  CHECK_CONTAINS(obstacle_in(each_step("Assign(result: %v, value: %step, stage: 0)\n"
                                       "Assign(result: %x, value: f32(%v), stage: 1)\n"),
                             R"(%v = Variable(type: "i64", time: "workgroup"))"),
                 "%v would need several copies");
}

TEST_CASE("options and stages out of range are refused") {
  const std::string loop = each_step(through_lds);
  CHECK_CONTAINS(refusal(copy_kernel(loop), "AddPrefetch", "depth = 5"), "AddPrefetch.depth = 5");
  CHECK_CONTAINS(refusal(copy_kernel(loop), "AddPrefetch", "lds_buffers = 5"), "between 0 and 4");
  CHECK_CONTAINS(refusal(copy_kernel(each_step(with(load_x, "stage: 9"))), "AddPrefetch"),
                 "a stage lies between 0 and 8");
}

TEST_CASE("an epilogue loads all its rows before it stores the first") {
  const TestGraph test = after("AddPrefetch", gemm(), "[256, 256, 64]");
  const Op load = accesses_to(first(test, "Kernel"), "C").at(0);
  CHECK(load.parent().is("Conditional"));
  CHECK(outline(load.successors().at(0)) == "Assign StoreTiled");
  CHECK_RIGHT(test.interpret("--size m=70,n=72,k=20 --alias D=C"));
}

TEST_CASE("two waves on each SIMD refill a single buffer at the end of the step before") {
  TestGraph test = gemm();
  test.apply_until("AddPrefetch", {"ChooseTiling.tile=[256, 256, 64]"});
  CHECK(outline(first(test, "ForLoop")) ==
        "LoadTiled ForLoop{LoadLDSTile LoadLDSTile Multiply} StoreLDSTile LoadTiled StoreLDSTile");
  CHECK_RIGHT(test.interpret("--size m=37,n=45,k=200"));
}

TEST_CASE("the sums are cleared while the first loads are in flight") {
  const TestGraph test = after("AddPrefetch", gemm());
  const std::string around = outline(first(test, "ForLoop").parent());
  CHECK(around.starts_with("LoadTiled LoadTiled Assign ForLoop"));
  CHECK(around.ends_with("else Assign"));
  CHECK_RIGHT(test.interpret("--size m=5,n=3,k=7"));
}

TEST_CASE("a workgroup that is expected to be alone loads further ahead, into two buffers") {
  const auto lead_for = [](int64_t side, int64_t k) {
    TestGraph test = after("SwizzleLDS", expecting({{"m", side}, {"n", side}, {"k", k}}, gemm()),
                           "[64, 64, 64]");
    CHECK(test.apply("AddPrefetch"));
    CHECK_RIGHT(test.interpret("--size m=5,n=7,k=460"));
    return lead(accesses_to(steady_loop(test), "A").at(0));
  };
  CHECK(lead_for(1024, 1024) == 5);
  CHECK(lead_for(1024, 128) == 3); // too few steps for more depth
  CHECK(lead_for(4096, 1024) == 1);
}

TEST_CASE("loads run on past the last step, masked, so that no drain is needed") {
  TestGraph test = after("SwizzleLDS", gemm("gemm_f16_aligned"), "[64, 64, 64]");
  const size_t multiplies = count(test, "Multiply");
  test.apply("AddPrefetch");
  CHECK(count(test, "Multiply") == multiplies);
  CHECK(accesses_to(steady_loop(test), "A").at(0).get("valid"));
  const Outcome outcome = test.interpret("--size m=64,n=64,k=192");
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().integer("/traffic/A/read_bytes") == 64 * 192 * 2);
}
