// LDS, barriers, direct loads and the two wave models.
#include "case.hpp"

namespace {

/// Two waves reverse X through LDS, so each reads what the other wrote.
Case reverse(bool synchronised) {
  return {.tensors = {{"X", {128}, count_up(128)}, {"Y", {128}, {}}},
          .coordinates = R"(
            n = Parameter(type: "i64", min: 0, max: 100)
            %i = Dimension(size: 128)
            %i <- Tile(%wave, %lane)
            %x = WaveTile(type: "f32", dims: [])
            %y = WaveTile(type: "f32", dims: [])
            %buffer = LDS(type: "f32", size: 128, slots: 2))",
          .control = R"(
            LoadTiled(tile: %x, tensor: %X, index: [%i])
            StoreLDSTile(tile: %x, lds: %buffer, position: %i, slot: 1)
            Barrier()
            LoadLDSTile(tile: %y, lds: %buffer, position: 127 - %i, slot: 1)
            StoreTiled(tile: %y, tensor: %Y, index: [%i]))",
          .waves = 2,
          .synchronised = synchronised,
          .parameters = {{"n", {.integer = 2}}}};
}

Case reverse_directly(bool synchronised) {
  return reverse(synchronised)
      .with("LoadTiled(tile: %x, tensor: %X, index: [%i])", "")
      .with("StoreLDSTile(tile: %x,", "LoadTileDirect2LDS(tile: %x, tensor: %X, index: [%i],")
      .with("Barrier()", "Await(lds: %buffer, slot: 1)\nBarrier()");
}

const Numbers reversed = tabulate(128, [](int i) { return 127 - i; });

void check_races(const Case& test, const std::string& message) {
  for (uint32_t seed = 0; seed < 8; ++seed) {
    const Result result = test.run(seed);
    REQUIRE(!result.findings.empty());
    CHECK_CONTAINS(result.findings[0], "lds_race");
    CHECK_CONTAINS(result.messages, message);
  }
}

} // namespace

TEST_CASE("In lock-step, waves share LDS without a barrier") {
  CHECK(reverse(false).with("Barrier()", "").output() == reversed);
}

TEST_CASE("Independent waves need the barrier, under every seed") {
  for (uint32_t seed = 0; seed < 8; ++seed)
    CHECK(reverse(true).output(seed) == reversed);
  check_races(reverse(true).with("Barrier()", ""), "no barrier between");
}

TEST_CASE("A wave needs no barrier for its own elements") {
  CHECK(reverse(true).with("Barrier()", "").with("127 - %i", "%i ^ 63").output() ==
        tabulate(128, [](int i) { return i ^ 63; }));
}

TEST_CASE("Writing what another wave has read needs a barrier too") {
  const std::string store = "StoreLDSTile(tile: %y, lds: %buffer, position: %i, slot: 1)\n";
  check_races(reverse(true).with("StoreTiled", store + "StoreTiled"), "another wave reads");
  CHECK(reverse(true).with("StoreTiled", "Barrier()\n" + store + "StoreTiled").output() ==
        reversed);
}

TEST_CASE("Two waves may store one element only if they store the same value") {
  const Case test = reverse(true).with("position: %i", "position: %lane").with("127 - %i", "%lane");
  check_races(test, "writes elements of %buffer that another wave writes");
  CHECK(test.with("%X, index: [%i]", "%X, index: [%lane]").output() ==
        tabulate(128, [](int i) { return i % 64; }));
}

TEST_CASE("Barriers count arrivals, so waves may wait at different ones") {
  const Case test = reverse(true).with(
      "Barrier()", "Conditional(condition: %wave == 0) {\nBarrier()\n} else {\nBarrier()\n}");
  CHECK(test.output() == reversed);
}

TEST_CASE("A wave that ends without reaching a barrier is reported, unless it took no part") {
  const std::string lone = "Conditional(condition: %wave == 0) {\nBarrier()\n}\n";
  check_finding(reverse(true).with("StoreTiled", lone + "StoreTiled"), "barrier at Barrier",
                "wave 1 ended");
  CHECK(Case{.control = lone, .waves = 2, .synchronised = true}.run().findings.empty());
}

TEST_CASE("An LDS access stays inside its slot") {
  const Case test = reverse(false);
  check_finding(test.with("127 - %i", "128 - %i"), "out_of_bounds at LoadLDSTile",
                "4 bytes at byte 512 of slot 1 of %buffer");
  check_finding(test.with("127 - %i", "126 - %i"), "out_of_bounds at LoadLDSTile", "byte -4");
  check_finding(test.with("127 - %i, slot: 1", "%i, slot: n"), "out_of_bounds at LoadLDSTile",
                "slot 2 of %buffer, which has 2");
}

TEST_CASE("What LDS never got is undefined, and so is what it got from an undefined tile") {
  const std::string finding = "uninitialised at StoreTiled";
  check_finding(reverse(false).with("127 - %i, slot: 1", "%i, slot: 0"), finding, "never written");
  check_finding(reverse(false).with("LoadTiled(tile: %x, tensor: %X, index: [%i])", ""), finding,
                "never written");
}

TEST_CASE("Buffers at overlapping addresses share their bytes") {
  Case test = reverse(false)
                  .with("slots: 2", "slots: 2, address: 0")
                  .with("%buffer, position: 127 - %i, slot: 1", "%other, position: 127 - %i");
  test.coordinates += "\n%other = LDS(type: \"f32\", size: 128, address: 512)";
  CHECK(test.output() == reversed);
  check_finding(test.with(", address: 512", ""), "uninitialised at StoreTiled", "never written");
}

TEST_CASE("A direct load lands at its Await, and no sooner") {
  for (const bool synchronised : {false, true}) {
    const Case test = reverse_directly(synchronised);
    CHECK(test.output() == reversed);
    CHECK(test.with("Await(lds: %buffer, slot: 1)", "Await(lds: %buffer)").output() == reversed);
    const Case other_slot = test.with("%buffer, slot: 1", "%buffer, slot: 0");
    check_races(other_slot, "has not yet landed");
    CHECK(other_slot.run().tensors.at("Y") != reversed);
    check_races(test.with("Await", "Assign(result: %y, value: f32(0))\n"
                                   "StoreLDSTile(tile: %y, lds: %buffer, position: %i, slot: 1)\n"
                                   "Await"),
                "writes elements of %buffer that a direct load");
  }
}

TEST_CASE("An Await lands only its own wave's loads, so the barrier must follow it") {
  check_races(reverse_directly(true).with("Await(lds: %buffer, slot: 1)\nBarrier()",
                                          "Barrier()\nAwait(lds: %buffer, slot: 1)"),
              "reads elements of %buffer");
}

TEST_CASE("A masked lane of a direct load writes zeros") {
  CHECK(reverse_directly(true).with("%X, index: [%i]", "%X, index: [%i + 100]").output() ==
        tabulate(128, [](int i) { return i < 100 ? 0 : 227 - i; }));
}
