#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string load = with(load_x, "max_stride: [1]");

TestGraph marked_copy(const std::string& body, const std::string& coordinates = "") {
  TestGraph test = copy_kernel(body, coordinates);
  test.graph().find("%x").set("direct", true);
  test.graph().find("X").set("multiple_of", 4);
  return test;
}

std::string reason_to_leave(TestGraph test) {
  test.apply("AddDirect2LDS");
  CHECK(count(test, "LoadTileDirect2LDS") == 0);
  CHECK(count(test, "Await") == 0);
  return test.remarks().at(0);
}

TestGraph direct_gemm(const std::string& target, const std::string& tile,
                      const std::string& until) {
  TestGraph test(read_file(config_path("kernels/gemm_f16.toml")), target);
  test.apply_until(until, {"ChooseTiling.tile=" + tile, "AddLDS.direct=true"});
  return test;
}

} // namespace

TEST_CASE("a load and its store become one operation, and an Await precedes the reader") {
  TestGraph test = marked_copy(each_step(load + write_lds + read_lds + store_y));
  CHECK(test.apply("AddDirect2LDS"));
  CHECK(outline(test) == "ForLoop{LoadTileDirect2LDS Await LoadLDSTile StoreTiled}");
  const Op direct = first(test, "LoadTileDirect2LDS");
  CHECK(direct.connection("tensor").name() == "X");
  CHECK(direct.connection("lds").name() == "lds");
  CHECK_RIGHT(test.interpret("--size n=300"));
  test.apply("AddLDSBarriers");
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("a store that a load before the loop and one inside it share is removed once") {
  TestGraph test =
      marked_copy(with(load, "at: {%step: 0}") +
                  each_step(write_lds + read_lds + store_y + with(load, "at: {%step: %step + 1}")));
  CHECK(test.apply("AddDirect2LDS"));
  CHECK(outline(test) ==
        "LoadTileDirect2LDS ForLoop{Await LoadLDSTile StoreTiled LoadTileDirect2LDS}");
  test.apply("AddLDSBarriers");
  CHECK_RIGHT(test.interpret("--size n=500"));
}

TEST_CASE("with no candidate nothing changes, and with some the target must be able") {
  const TemporaryFolder folder;
  const std::string unable =
      folder.write("unable.toml", replaced(read_file(config_path("targets/gfx942.toml")),
                                           "direct_to_lds_bytes = [4]", ""));
  const std::string body = each_step(load + write_lds + read_lds + store_y);
  CHECK_FALSE(copy_kernel(body).apply("AddDirect2LDS"));
  CHECK_FALSE(TestGraph(copy_kernel(body).text(), unable).apply("AddDirect2LDS"));
  CHECK_CONTAINS(refusal(TestGraph(marked_copy(body + body).text(), unable), "AddDirect2LDS"),
                 "gfx942 cannot load directly to LDS, but 2 loads");
}

TEST_CASE("what cannot go directly is left alone, with the reason") {
  CHECK_CONTAINS(reason_to_leave(marked_copy(each_step(load + write_lds + store_x))),
                 "also read by StoreTiled");
  CHECK_CONTAINS(reason_to_leave(marked_copy(each_step(load + store_x))), "never stored to LDS");
  CHECK_CONTAINS(reason_to_leave(marked_copy(each_step(load_x + write_lds + read_lds + store_y))),
                 "32-bit offsets");
  CHECK_CONTAINS(reason_to_leave(marked_copy(each_step(
                     load + replaced(write_lds, "%thread", "%mirror") + read_lds + store_y))),
                 "fill LDS in order");
  CHECK_CONTAINS(
      reason_to_leave(marked_copy(
          with(load, "at: {%step: 0}") +
          each_step(write_lds + with(load, "at: {%step: %step + 1}") + read_lds + store_y))),
      "would overtake a LoadLDSTile");
  CHECK_CONTAINS(reason_to_leave(marked_copy(
                     each_step(load + when("n < 0", "Assign(result: %x, value: f32(0))\n") +
                               write_lds + read_lds + store_y))),
                 "also written by Assign");

  TestGraph unaligned = marked_copy(each_step(load + write_lds + read_lds + store_y));
  unaligned.graph().find("X").set("multiple_of", 2);
  CHECK_CONTAINS(reason_to_leave(std::move(unaligned)), "no width that the hardware has");
}

TEST_CASE("AddPrefetch reserves a slot for the load, and without room the tile is left alone") {
  const TestGraph roomy = direct_gemm("gfx942", "[32, 32, 64]", "AddDirect2LDS");
  CHECK(roomy.graph().find("%A_lds").get("slots").integer() == 4);
  CHECK(first(roomy, "ForLoop").descendants("StoreLDSTile").empty());

  const TestGraph full = direct_gemm("gfx942", "[256, 256, 64]", "AddDirect2LDS");
  CHECK(count(full, "LoadTileDirect2LDS") == 0);
  CHECK_CONTAINS(full.remarks().at(0), "too few slots of LDS");
}

TEST_CASE("the swizzle moves to the global side") {
  const TestGraph test = direct_gemm("gfx942", "[64, 64, 64]", "AddDirect2LDS");
  const Op direct = first(test, "LoadTileDirect2LDS");
  CHECK_CONTAINS(direct.resolve(direct.get("index").exprs().back()).text(), "^");
  CHECK_CONTAINS(first(test, "LoadLDSTile").resolve("position").text(), "^");
  CHECK_RIGHT(test.interpret("--size m=70,n=50,k=200"));
}

TEST_CASE("each target loads as wide as it can, with no LDS write, and unaligned rows still work") {
  for (const auto& [target, bytes] : {std::pair{"gfx90a", 4}, {"gfx942", 4}, {"gfx950", 16}}) {
    const TestGraph test = direct_gemm(target, "[64, 64, 64]", "ScheduleMultiplyAndLDS");
    const Json report = test.execute("EmitAMDGPU", "--size m=64,n=64,k=320").json();
    CHECK(report.boolean("/ok"));
    CHECK(report.integer("/executed/ds_write") == 0);
    // Those that run past the last step move nothing.
    CHECK(report.integer("/executed/lds_direct") <= 2 * 64 * (320 + 3 * 64) * 2 / (64 * bytes));
    CHECK(report.integer("/traffic/A/read_bytes") == 64 * 320 * 2);
    CHECK(report.integer("/lds_conflict_cycles") == 0);
    CHECK(report.integer("/executed/barrier") <= 4 * (2 * 5 + 1));
    CHECK_RIGHT(
        test.execute("EmitAMDGPU", "--size m=131,n=67,k=259 --stride A=264 --stride B=264"));
    CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=70,n=67,k=128 --offset A=1"));
  }
}

TEST_CASE("an index that divides the step and the lane together is left alone") {
  TestGraph test = from_formula("D[m,n] = sum(A[k/3,m] * B[n,k])", "A='f32', B='f32', D='f32'");
  test.apply_until("AddDirect2LDS", {"ChooseTiling.tile=[64, 64, 16]", "AddLDS.direct=true"});
  CHECK_CONTAINS(test.remarks().at(0), "mixes the lane with the step");
  CHECK_CONTAINS(test.remarks().at(1), "goes directly");
  test.apply_until("ScheduleMultiplyAndLDS");
  CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=64,n=40,k=100"));
}
