#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("an address splits into a uniform base, a lane's offset and an immediate") {
  const TestGraph test = addressed_copy(
      each_step("LoadTiled(tile: %x, tensor: %X, index: [%i + 3], inside: [true])\n"));
  const Graph graph = test.graph();
  const Op load = first(test, "LoadTiled");
  CHECK(load.get("base").expr() == graph.find("X") + graph.find("%step") * 512);
  CHECK(load.get("offset").expr() == follow_edges(graph.find("%thread")) * 4);
  CHECK(load.get("immediate").integer() == 12);
  for (const char* key : {"index", "inside", "valid"})
    CHECK_FALSE(load.get(key));
}

TEST_CASE("what does not fit the immediate stays in the offset") {
  for (const int64_t shift : {1030, -1}) {
    const std::string index = fmt::format("[%i + {}]", shift);
    const TestGraph test =
        addressed_copy(each_step(with(replaced(load_x, "[%i]", index), "inside: [true]")));
    const int64_t immediate = first(test, "LoadTiled").get("immediate").integer();
    CHECK(immediate >= 0);
    CHECK(immediate <= 4095);
    CHECK(first(test, "LoadTiled").get("offset").expr().facts().min + immediate == shift * 4);
  }
}

TEST_CASE("an LDS address holds the buffer's address and the slot") {
  const auto second = [](const std::string& line) {
    return with(replaced(line, "%lds", "%pair"), "slot: 1");
  };
  const TestGraph test =
      addressed_copy(each_step(load_x + write_lds + second(write_lds) + second(read_lds) + store_y),
                     R"(%pair = LDS(type: "f32", size: 128, slots: 2))");
  const Op store = test.graph().ops("StoreLDSTile").at(1);
  CHECK(store.get("immediate").integer() == 512 + 512);
  CHECK_FALSE(store.get("position"));
  CHECK_RIGHT(test.interpret("--size n=300"));
}

TEST_CASE("a mask folds into the offset only where the strides are bounded") {
  TestGraph test = after("UnrollTiles", gemm());
  CHECK(test.apply("AssignIndexExpressions"));
  const std::vector<Op> loads = accesses_to(first(test, "Kernel"), "A");
  CHECK(loads.front().get("limit"));
  CHECK_FALSE(loads.front().get("valid"));
  CHECK(loads.back().get("valid"));
  CHECK_FALSE(loads.back().get("limit"));
  CHECK_FALSE(mentions_kind(first(test, "Kernel"), "Dimension"));
  CHECK_FALSE(mentions_kind(first(test, "ForLoop"), "Workgroup"));
  CHECK_RIGHT(test.interpret(ragged));
  CHECK_RIGHT(test.interpret("--size m=33,n=40,k=64 --stride A=71 --offset B=3"));
}

TEST_CASE("accesses must be single instructions first") {
  CHECK_CONTAINS(refusal(after("AllocateLDS", gemm()), "AssignIndexExpressions"),
                 "single_accesses");
}
