#include "../core/small_graph.hpp"

#include <wavesmith/draft/staging.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr std::string_view nest = R"(@1 = NOP(id: "first")
  ForLoop(id: "outer", counter: %i, begin: 0, end: n) {
    Conditional(id: "if", condition: %i < 8) { NOP(id: "yes") } else {
      NOP(id: "no")
      ForLoop(id: "inner", counter: %j, begin: 0, end: 4) { NOP(id: "deep") }
    }
  }
  NOP(id: "last") NOP(id: "aside") after [@1])";

std::string load(std::string_view id, std::string_view more = "") {
  return fmt::format(R"(LoadTiled(id: "{}", tile: %s, tensor: %X, index: [%e], {}))", id, more);
}

std::string store(std::string_view id, std::string_view more = "") {
  return fmt::format(R"(StoreLDSTile(id: "{}", tile: %s, lds: %lds, position: %e, {}))", id, more);
}

std::string loop(const std::string& body) {
  return "ForLoop(counter: %i, begin: 0, end: n) {" + body + "}";
}

/// Such as "a: x y; b: z; ".
std::string pairs_in(const std::string& body) {
  const SmallGraph test(body);
  std::string pairs;
  for (const StagedLoad& staged : staged_loads(test.graph()))
    pairs += fmt::format("{}: {}; ", ids({staged.load}), ids(staged.stores));
  return pairs;
}

} // namespace

TEST_CASE("the operands of an Assign are its storage, once each, from left to right") {
  const SmallGraph test("Assign(result: %s, value: %t * alpha + f32(%v + %lane) * %s + %t)");
  CHECK(operands_of(test.op("Assign")) ==
        std::vector{test.coord("%t"), test.coord("%v"), test.coord("%s")});
}

TEST_CASE("the loop or conditional around an operation, and its top operation") {
  const SmallGraph test(nest);
  CHECK(enclosing(test.op("deep"), "ForLoop") == test.op("inner"));
  CHECK(enclosing(test.op("inner"), "ForLoop") == test.op("outer"));
  CHECK(enclosing(test.op("no"), "ForLoop") == test.op("outer"));
  for (const char* id : {"yes", "no", "deep"})
    CHECK(enclosing(test.op(id), "Conditional") == test.op("if"));
  CHECK_FALSE(enclosing(test.op("last"), "ForLoop"));

  CHECK(top_in(test.op("outer"), test.op("deep")) == test.op("if"));
  CHECK(top_in(test.op("if"), test.op("deep")) == test.op("inner"));
  CHECK(top_in(test.op("if"), test.op("yes")) == test.op("yes"));
  CHECK_CONTAINS(error_of([&] { top_in(test.op("if"), test.op("last")); }), "is not inside");
}

TEST_CASE("first and last need a total order") {
  const SmallGraph test(nest);
  std::vector<Op> ops{test.op("first"), test.op("no"), test.op("deep"), test.op("last")};
  std::ranges::sort(ops);
  do {
    CHECK(ids(in_total_order(ops)) == "first no deep last");
    CHECK(ids({first_of(ops), last_of(ops)}) == "first last");
    for (const char* id : {"aside", "yes", "if"}) {
      std::vector<Op> more = ops;
      more.insert(more.begin() + 2, test.op(id));
      CHECK_CONTAINS(error_of([&] { first_of(more); }), "not ordered");
    }
  } while (std::ranges::next_permutation(ops).found);
  CHECK_CONTAINS(error_of([] { last_of({}); }), "no operations");
}

TEST_CASE("finding an edge or a loop coordinate, and filtering by kind") {
  const SmallGraph test(nest, R"(%x = Dimension(size: n) %x <- Tile(%i, %j)
                                 %y = Dimension(size: n) %y <- Map(%x + 1))");
  const Coord x = test.coord("%x");
  CHECK(find_edge(x, "Tile") == x.definition());
  CHECK(find_edge(x, "Map") == test.coord("%y").definition());
  CHECK_FALSE(find_edge(x, "Flatten"));

  CHECK(loop_coordinate(test.op("deep"), test.coord("%y")) == test.coord("%j"));
  CHECK(loop_coordinate(test.op("deep"), x / 4) == test.coord("%i"));
  CHECK(loop_coordinate(test.op("no"), x) == test.coord("%i"));
  CHECK_FALSE(loop_coordinate(test.op("deep"), test.coord("n")));

  CHECK(of_kind(test.graph().coordinates(), "ForLoop") ==
        std::vector{test.coord("%i"), test.coord("%j")});
  CHECK(ids(of_kind(test.graph().ops(), "ForLoop")) == "outer inner");
}

TEST_CASE("storage is private to a loop only if each iteration first writes all of it") {
  const auto is_private = [](const std::string& body) {
    const SmallGraph test(body, R"(%view = WaveTile(type: "f32", dims: [%j]) %view <- View(%s))");
    return private_storage(test.op("ForLoop")).contains(test.coord("%s"));
  };
  CHECK(is_private(loop(load("a") + store("x"))));
  CHECK(is_private(loop("Assign(result: %view, value: alpha)" + store("x"))));
  CHECK_FALSE(is_private(loop(store("x") + load("a"))));
  CHECK_FALSE(is_private(loop(load("a")) + store("x")));
  CHECK_FALSE(is_private(loop(load("a", "at: {%e: 0}") + store("x"))));
  CHECK_FALSE(is_private(loop("Assign(result: %view, value: alpha, at: {%j: 0})" + store("x"))));
  CHECK_FALSE(is_private(loop("Conditional(condition: %i < 1) {" + load("a") + "}" + store("x"))));
}

TEST_CASE("a load pairs with the LDS stores that its value reaches") {
  CHECK(pairs_in(load("a") + store("x") + load("b") + store("y")) == "a: x; b: y; ");
  CHECK(pairs_in(load("a") + "Assign(result: %s, value: alpha)" + store("x")).empty());
  CHECK(pairs_in(load("a") + loop(store("x") + load("b")) + store("y")) == "a: x y; b: x y; ");
  CHECK(pairs_in(load("a") + "Conditional(condition: n < 8) {" + load("b") + "}" + store("x")) ==
        "a: x; b: x; ");
  CHECK(pairs_in(load("a", "at: {%e: 0}") + load("b", "at: {%e: 1}") + store("x", "at: {%e: 1}") +
                 store("y", "at: {%e: 0}")) == "a: y; b: x; ");

  const SmallGraph test(load("a") + store("x") + "Assign(result: %t, value: %s)");
  CHECK(ids(follow_load(test.op("a")).other_readers) == "Assign");
}

TEST_CASE("after AddPrefetch, loads pair with the stores of a later step") {
  const std::string body =
      load("load") + store("store") + "LoadLDSTile(tile: %t, lds: %lds, position: %e)";
  SmallGraph test(loop(body));
  REQUIRE(test.apply("AddPrefetch"));
  const std::vector<Op> stores = test.graph().ops("StoreLDSTile");
  const std::vector<StagedLoad> staged = staged_loads(test.graph());
  REQUIRE(stores.size() == 1);
  REQUIRE(staged.size() == 2); // the prologue and the steady state
  CHECK_FALSE(enclosing(staged[0].load, "ForLoop"));
  CHECK(order(stores[0], staged[1].load) == WS_BEFORE);
  for (const StagedLoad& pair : staged) {
    CHECK(pair.stores == stores);
    CHECK(pair.other_readers.empty());
  }
}
