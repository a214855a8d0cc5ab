// Accesses that carry byte addresses.
#include "case.hpp"

namespace {

/// One wave copies the second row of X to that of Y, two elements in each lane.
Case copy() {
  return {.tensors = {{"X", {2, 128}, count_up(256), WS_F32, 4}, {"Y", {2, 128}, {}, WS_F32, 4}},
          .coordinates = R"(
            n = Parameter(type: "i64", min: 0, max: 10000000000)
            %source = Argument(type: "ptr", value: X)
            %e = Unroll(size: 2)
            %x = WaveTile(type: "f32", dims: [%e])
            %v = Variable(type: "i64", time: "lane")
            %buffer = LDS(type: "f32", size: 128, slots: 2, address: 1024))",
          .control = R"(
            Assign(result: %v, value: %lane * 8)
            LoadTiled(tile: %x, tensor: %X, at: {%e: 0}, width: 2, base: %source + 500, offset: %v, immediate: 28)
            StoreTiled(tile: %x, tensor: %Y, at: {%e: 0}, width: 2, base: Y, offset: %lane * 8, immediate: 528))",
          .parameters = {{"n", {.integer = 10}}}};
}

/// Y after `count` elements were copied, and the rest of the row loaded as zeros.
Numbers copied(int count = 128) {
  return tabulate(256, [=](int i) { return i < 128 ? untouched : i < 128 + count ? i : 0; });
}

const std::string lds_load = "LoadLDSTile(tile: %x, lds: %buffer, slot: 1, at: {%e: 0}, width: 2, "
                             "offset: %lane * 8, immediate: 1536)\nStoreTiled";

} // namespace

TEST_CASE("A lane's address is the sum of base, offset and immediate") {
  CHECK(copy().output() == copied());
  CHECK(copy().run().read_bytes.at("X") == 512);
  check_finding(copy().with("Assign(result: %v, value: %lane * 8)", ""),
                "uninitialised at LoadTiled", "the address");
}

TEST_CASE("`valid` masks lanes, whatever their addresses are") {
  const Case test = copy().with("offset: %v", "valid: %lane < n, offset: %v");
  CHECK(test.output() == copied(20));
  CHECK(test.run().read_bytes.at("X") == 80);
  CHECK(test.with("value: %lane * 8", "value: within(%lane * 8 + %lane / n * 100000, 0, 72)")
            .output() == copied(20));
}

TEST_CASE("`limit` masks the lanes that reach it, and no other lane may pass it") {
  const Case test = copy()
                        .with("value: %lane * 8", "value: select(%lane < n, %lane * 8, 4096)")
                        .with("immediate: 28", "immediate: 28, limit: 4096");
  const std::string broken = "broken_promise at LoadTiled";
  CHECK(test.output() == copied(20));
  check_finding(test.with("limit: 4096", "limit: 104"), broken, "lane 9 starts below the limit");
  check_finding(test.with("8, 4096)", "8, -8)"), broken, "outside [0, 2^32)");
  check_finding(test.with("8, 4096)", "8, 4294967296)"), broken, "outside [0, 2^32)");
}

TEST_CASE("A load may read between rows, but not past the last") {
  CHECK(copy().with("immediate: 28", "immediate: 0").run().findings.empty());
  check_finding(copy().with("immediate: 28", "immediate: 32"), "out_of_bounds at LoadTiled",
                "reads 8 bytes at byte 1036 of X");
  check_finding(copy().with("%source + 500", "%source - 32"), "out_of_bounds at LoadTiled",
                "at byte -4 of X");
}

TEST_CASE("A store may write only the rows of its own output") {
  const std::string finding = "out_of_bounds at StoreTiled";
  check_finding(copy().with("immediate: 528", "immediate: 524"), finding, "at byte 524 of Y");
  check_finding(copy().with("immediate: 528", "immediate: 4"), finding, "at byte 508 of Y");
  check_finding(copy().with("base: Y", "base: X"), finding, "of Y");
  check_finding(copy().with("base: Y", "base: X").with("tensor: %Y", "tensor: %X"), finding,
                "X, which is an input");
}

TEST_CASE("A tensor that the run lacks is never touched") {
  Case test = copy().with("tensor: %X", "tensor: %C").with("%source + 500", "C");
  test.coordinates += R"(
    C = Parameter(type: "i64")
    %C = Tensor(type: "f32", base: C, sizes: [128], strides: [1]))";
  test.parameters["C"].integer = 0;
  check_finding(test, "out_of_bounds at LoadTiled", "no such tensor");
}

TEST_CASE("A lowered LDS address includes the buffer's address and the slot") {
  const Case test = copy().with(
      "StoreTiled",
      "StoreLDSTile(tile: %x, lds: %buffer, slot: 1, position: %lane * 2 + %e)\n" + lds_load);
  const std::string finding = "out_of_bounds at LoadLDSTile";
  CHECK(test.output() == copied());
  check_finding(test.with("immediate: 1536", "immediate: 1024"), finding, "byte -512 of slot 1");
  check_finding(test.with("%lane * 8, immediate: 1536", "0, immediate: 1538"), finding,
                "in the middle of an element");
}

TEST_CASE("A lowered direct load writes its lanes side by side from `destination`") {
  const Case test = copy()
                        .with("LoadTiled(", "LoadTileDirect2LDS(lds: %buffer, slot: 1, "
                                            "destination: 1536, valid: %lane < n, ")
                        .with("StoreTiled", "Await(lds: %buffer)\n" + lds_load);
  CHECK(test.output() == copied(20));
  CHECK(test.with("destination: 1536", "destination: 1544").run().findings ==
        Strings{"out_of_bounds at LoadTileDirect2LDS", "uninitialised at StoreTiled"});
}
