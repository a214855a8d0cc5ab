// Graphs of WaveTiles and Variables, before their accesses are lowered.
#include "case.hpp"

#include <set>

using namespace wavesmith;

namespace {

/// One wave copies X to Y, four elements in each lane.
Case copy(int64_t size = 256) {
  return {.tensors = {{"X", {size}, count_up(size)}, {"Y", {size}, {}}},
          .coordinates = R"(
            n = Parameter(type: "i64", min: 0, max: 10000000000)
            %i = Dimension(size: 256)
            %e = Unroll(size: 4)
            %x = WaveTile(type: "f32", dims: [%e], axes: [%i], layout: [%lane * 4 + %e]))",
          .control = R"(
            LoadTiled(tile: %x, tensor: %X, index: [%i])
            StoreTiled(tile: %x, tensor: %Y, index: [%i]))",
          .parameters = {{"n", {.integer = size}}}};
}

/// Y[lane] = %v, after `control`.
Case per_lane(const std::string& coordinates, const std::string& control, int waves = 1) {
  return {.tensors = {{"Y", {64 * waves}, {}}},
          .coordinates = R"(
            n = Parameter(type: "i64", min: 0, max: 10000000000)
            %v = Variable(type: "i64", time: "lane")
            %y = WaveTile(type: "f32", dims: [])
            )" + coordinates,
          .control = control + R"(
            Assign(result: %y, value: f32(%v))
            StoreTiled(tile: %y, tensor: %Y, index: [%wave * 64 + %lane]))",
          .waves = waves,
          .parameters = {{"n", {.integer = 5}}}};
}

} // namespace

TEST_CASE("An access covers a WaveTile's open dims, through its layout") {
  CHECK(copy().output() == count_up(256));
  CHECK(copy(101).output() == count_up(101));
}

TEST_CASE("`at` and loops fix dims") {
  const auto only = [](int first, int last) {
    return tabulate(256, [=](int i) { return i % 4 >= first && i % 4 <= last ? i : untouched; });
  };
  CHECK(copy().with("%Y,", "%Y, at: {%e: 2},").output() == only(2, 2));
  CHECK(copy().with("%Y,", "%Y, at: {%e: 2}, width: 2,").output() == only(2, 3));
  Case looped = copy().with("StoreTiled", "ForLoop(counter: %e, begin: 1, end: 3) {\nStoreTiled");
  looped.control += "\n}";
  CHECK(looped.output() == only(1, 2));
  check_finding(copy().with("%X,", "%X, at: {%e: 2},"), "uninitialised at StoreTiled", "wave 0");
}

TEST_CASE("A wide access takes its address and its mask from its first element") {
  const Case wide = copy().with("%X,", "%X, width: 4,");
  CHECK(wide.output() == count_up(256));
  CHECK(wide.with("%lane * 4 + %e", "%e * 64 + %lane").output() ==
        tabulate(256, [](int i) { return i % 64 + i / 64; }));
  check_finding(copy(101).with("%X,", "%X, width: 4,"), "out_of_bounds at LoadTiled",
                "reads 16 bytes at byte 400 of X");
  check_finding(copy(101).with("%Y,", "%Y, width: 2,"), "out_of_bounds at StoreTiled",
                "writes 8 bytes at byte 400 of Y");
}

TEST_CASE("Promises on accesses are checked") {
  const std::string broken = "broken_promise at LoadTiled";
  CHECK(
      copy().with("%X,", "%X, inside: [true], whole: 4, max_stride: [1], aligned: 16,").output() ==
      count_up(256));
  check_finding(copy(100).with("%X,", "%X, inside: [true],"), broken, "index 100 and size 100");
  check_finding(copy(101).with("%X,", "%X, whole: 4,"), broken, "cuts a `whole` run of 4");
  check_finding(copy().with("%X,", "%X, max_stride: [0],"), broken, "stride 1");
  Case shifted = copy().with("%X,", "%rest, aligned: 8,");
  shifted.coordinates += "\n%rest = Tensor(type: \"f32\", base: X + 4, sizes: [255], strides: [1])";
  check_finding(shifted, broken, "starts 4 bytes past an `aligned` address");
}

TEST_CASE("A wide load may pass the end of a row, as long as it stays within the tensor") {
  Case test = copy().with("%X, index: [%i]", "%X, width: 4, overrun: 4, index: [0, %i]");
  test.tensors[0] = {"X", {2, 5}, count_up(10)};
  CHECK(test.output() == tabulate(256, [](int i) { return i < 8 ? i : 0; }));
  check_finding(test.with("[0, %i]", "[1, %i]"), "out_of_bounds at LoadTiled", "at byte 36 of X");
}

TEST_CASE("`within` matters only in the lanes that use it") {
  const Case test = copy().with("%X, index: [%i]", "%X, index: [within(%i + n - 256, 0, 99)]");
  check_finding(test, "broken_promise at LoadTiled", "the address comes from within(");
  const Case selected = per_lane("", "Assign(result: %v, value: select(%lane < 10, "
                                     "within(%lane + n, 0, 14), 0))");
  CHECK(selected.output() == tabulate(64, [](int i) { return i < 10 ? i + 5 : 0; }));
  check_finding(selected.with("< 10", "< 11"), "broken_promise at StoreTiled", "within(");
}

TEST_CASE("A View is the same registers, and a Duplicate is not") {
  Case test = copy().with("StoreTiled(tile: %x, tensor: %Y, index: [%i])",
                          "StoreTiled(tile: %t, tensor: %Y, index: [%lane * 4 + %q * 2 + %p])");
  test.coordinates += R"(
    %p = Unroll(size: 2)
    %q = Unroll(size: 2)
    %t = WaveTile(type: "f32", dims: [%p, %q])
    %t <- View(%x))";
  CHECK(test.output() == tabulate(256, [](int i) { return i / 4 * 4 + i % 2 * 2 + i / 2 % 2; }));
  check_finding(test.with("View", "Duplicate"), "uninitialised at StoreTiled", "never written");
}

TEST_CASE("An Assign sees indices through its result's layout, and matches dims by name") {
  CHECK(copy()
            .with("StoreTiled", "Assign(result: %x, value: select(%i < n - 6, %x, 0))\nStoreTiled")
            .output() == tabulate(256, [](int i) { return i < 250 ? i : 0; }));
  Case test = copy();
  test.coordinates += R"(
    %p = Unroll(size: 2)
    %q = Unroll(size: 2)
    %only = Unroll(size: 1)
    %pq = WaveTile(type: "f32", dims: [%p, %only, %q], axes: [%i], layout: [%lane * 4 + %p * 2 + %q])
    %qp = WaveTile(type: "f32", dims: [%q, %p], axes: [%i], layout: [%lane * 4 + %p * 2 + %q]))";
  test.control = R"(
    LoadTiled(tile: %pq, tensor: %X, index: [%i])
    Assign(result: %qp, value: %pq + f32(%i / 32))
    StoreTiled(tile: %qp, tensor: %Y, index: [%i]))";
  CHECK(test.output() == tabulate(256, [](int i) { return i + i / 32; }));
}

TEST_CASE("A loop reads its bounds once, and what depends on a Variable follows it") {
  const Case test = per_lane(R"(
    %i = ForLoop(size: 1000)
    %u = Variable(type: "i64", time: "workgroup"))",
                             R"(
    Assign(result: %u, value: n)
    Assign(result: %v, value: %lane)
    ForLoop(counter: %i, begin: 2, end: %u) {
      Assign(result: %u, value: %u + 1)
      Assign(result: %v, value: %v + %u * 100 + %i)
    })");
  CHECK(test.output() == tabulate(64, [](int lane) { return lane + 2100 + 9; }));
  CHECK(test.with("begin: 2", "begin: 7").output() == count_up(64));
  check_finding(test.with("Assign(result: %u, value: n)", ""), "uninitialised at ForLoop", "bound");
}

TEST_CASE("Each wave takes its own branch, in both wave models") {
  Case test = per_lane(R"(%c = Variable(type: "bool", time: "wave"))", R"(
    Assign(result: %c, value: %wave == 1)
    Conditional(condition: %c) {
      Assign(result: %v, value: 7)
    } else {
      SetPriority(level: 1)
      NOP()
      Assign(result: %v, value: %wave)
    })",
                       3);
  for (const bool synchronised : {false, true}) {
    test.synchronised = synchronised;
    CHECK(test.output() == tabulate(192, [](int i) { return i / 64 == 1 ? 7 : i / 64; }));
    check_finding(test.with("Assign(result: %c, value: %wave == 1)", ""),
                  "uninitialised at Conditional", "the condition");
  }
}

TEST_CASE("A Variable's promises are checked") {
  const Case test =
      per_lane(R"(%u = Variable(type: "i64", time: "workgroup", min: 0, max: 10, multiple_of: 2))",
               "Assign(result: %u, value: n * 2)\nAssign(result: %v, value: %u)", 2);
  CHECK(test.output() == Numbers(128, 10));
  for (const char* value : {"n * 4", "n - 7", "n"})
    check_finding(test.with("n * 2", value), "broken_promise at StoreTiled", "comes from %u");
}

TEST_CASE("Waves must agree on what is the same across the workgroup") {
  const Case test = per_lane(R"(
    %i = ForLoop(size: 10)
    %u = Variable(type: "i64", time: "workgroup"))",
                             R"(
    Assign(result: %u, value: 1)
    Conditional(condition: %wave == 1) {
      Assign(result: %u, value: 2)
    }
    Assign(result: %v, value: 0)
    ForLoop(counter: %i, begin: 0, end: %u) {
      NOP()
    })",
                             2);
  check_finding(test, "broken_promise at ForLoop", "its bounds are not the same");
  check_finding(test.with("ForLoop(counter: %i, begin: 0, end: %u)",
                          "Assign(result: %u, value: %u + 1)\nConditional(condition: true)"),
                "broken_promise at Assign", "its value is not the same");
}

TEST_CASE("An Argument must fit the type that it is passed as") {
  Case test =
      per_lane(R"(%a = Argument(type: "u32", value: n * 1024))", "Assign(result: %v, value: %a)");
  test.parameters["n"].integer = 1 << 21;
  CHECK(test.output() == Numbers(64, 0x1p31));
  check_finding(test.with("u32", "i32"), "broken_promise at Kernel", "2147483648, which is no i32");
  test.parameters["n"].integer = 1 << 22;
  check_finding(test, "broken_promise at Kernel", "which is no u32");
  test.parameters["n"].integer = -1;
  check_finding(test.with("u32", "i64"), "broken_promise at Kernel", "n is -1");
}

TEST_CASE("Kernels run one after another, and keep no registers") {
  Case test = copy();
  test.tensors.push_back({"W", {256}, {}});
  test.control = R"(
    Kernel(waves: 1, grid: [1]) {
      LoadTiled(tile: %x, tensor: %X, index: [%i])
      StoreTiled(tile: %x, tensor: %W, index: [255 - %i])
    }
    Kernel(waves: 1, grid: [1]) {
      LoadTiled(tile: %x, tensor: %W, index: [%i])
      StoreTiled(tile: %x, tensor: %Y, index: [%i])
    })";
  CHECK(test.output() == tabulate(256, [](int i) { return 255 - i; }));
  check_finding(test.with("LoadTiled(tile: %x, tensor: %W, index: [%i])", ""),
                "uninitialised at StoreTiled", "never written");
}

TEST_CASE("What no kernel wrote to the workspace is undefined, by whichever way it is loaded") {
  Case test = copy();
  test.tensors.push_back({"workspace", {256}, {}});
  test.coordinates += "\n%buffer = LDS(type: \"f32\", size: 256)";
  const std::string load = "LoadTiled(tile: %x, tensor: %workspace, width: 4, index: [%i])";
  test.control = R"(
    Kernel(waves: 1, grid: [1]) {
      LoadTiled(tile: %x, tensor: %X, index: [%i])
      StoreTiled(tile: %x, tensor: %workspace, index: [%i + 0])
    }
    Kernel(waves: 1, grid: [1]) {
      )" + load + R"(
      StoreTiled(tile: %x, tensor: %Y, index: [%i])
    })";
  const Case direct = test.with(load, R"(
      LoadTileDirect2LDS(tile: %x, tensor: %workspace, lds: %buffer, index: [%i], position: %i)
      Await(lds: %buffer)
      LoadLDSTile(tile: %x, lds: %buffer, position: %i))");
  for (const Case& whole : {test, direct}) {
    CHECK(whole.output() == count_up(256));
    const Case gap = whole.with("%i + 0", "%i - 1");
    check_finding(gap, "uninitialised at StoreTiled", "never written");
    CHECK(gap.with("%Y, index: [%i]", "%Y, index: [%i + 1]").output() ==
          tabulate(256, [](int i) { return i == 0 ? untouched : i; }));
  }
}

TEST_CASE("A workgroup sees nothing of the one before it") {
  Case test = per_lane("%group = Workgroup(size: 2)", R"(
    Kernel(waves: 1, grid: [2]) {
      Conditional(condition: %group == 0) {
        Assign(result: %v, value: 1)
      })");
  test.control += "\n}";
  for (uint32_t seed = 0; seed < 4; ++seed)
    CHECK_CONTAINS(test.run(seed).messages, "never written (workgroup [1, 0, 0], wave 0)");
}

TEST_CASE("A kind that a plugin declares means its body") {
  Case test = copy().with("StoreTiled", "Stream(tile: %x, tensor: %Y) {\nStoreTiled");
  test.control += "\n}";
  test.kinds = R"(kind Stream(reads: ["tile"], writes: ["tensor"]))";
  CHECK(test.output() == count_up(256));
}

TEST_CASE("An order that the edges leave open is drawn from the seed") {
  // Two names for one tensor hide the conflict from the verifier.
  Case test = copy();
  test.coordinates += R"(
    %same = Tensor(type: "f32", base: Y, sizes: [256], strides: [1]))";
  test.control = R"(
    @1 = LoadTiled(tile: %x, tensor: %X, index: [%i])
    StoreTiled(tile: %x, tensor: %Y, index: [%i])
    StoreTiled(tile: %x, tensor: %same, index: [255 - %i]))";
  const auto first_elements = [](const Case& graph) {
    std::set<double> seen;
    for (uint32_t seed = 0; seed < 16; ++seed) {
      CHECK(graph.output(seed) == graph.output(seed));
      seen.insert(graph.output(seed)[0]);
    }
    return Numbers(seen.begin(), seen.end());
  };
  CHECK(first_elements(test) == Numbers{255});
  CHECK(first_elements(test.with("255 - %i])", "255 - %i]) after [@1]")) == Numbers{0, 255});
}
