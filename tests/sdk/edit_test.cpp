#include "../core/small_graph.hpp"

#include <wavesmith/clone.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

/// Two operations lead into "mid", and two out of it.
constexpr std::string_view hourglass = R"(@1 = NOP(id: "a") @2 = NOP(id: "b") after []
  @3 = Conditional(id: "mid", condition: n < 8) after [@1, @2] { NOP(id: "p") NOP(id: "q") }
  NOP(id: "y") NOP(id: "z") after [@3])";

/// The Sequence edges of a region, such as "a>b b>c".
std::string edges_of(const Region& region) {
  std::set<std::string> edges;
  for (const Op op : region.ops())
    for (const Op later : op.successors())
      edges.insert(ids({op}) + ">" + ids({later}));
  return fmt::format("{}", fmt::join(edges, " "));
}

Coord source_of(Coord storage, std::string_view edge_kind) {
  REQUIRE(storage.definition().kind() == edge_kind);
  return coordinate_of(storage.definition().inputs().at(0));
}

} // namespace

TEST_CASE("rewiring keeps the order of the operations that remain, and adds none") {
  const SmallGraph test(hourglass);
  const Region body = test.kernel().body();
  const Op mid = test.op("mid");
  SUBCASE("purge") {
    purge(mid);
    CHECK(edges_of(body) == "a>y a>z b>y b>z");
    CHECK(ids(test.kernel().descendants()) == "a b y z");
  }
  SUBCASE("replace") {
    replace(mid, {test.op("q"), body.add("Barrier"), test.op("p")});
    CHECK(edges_of(body) == "Barrier>p a>q b>q p>y p>z q>Barrier");
  }
  SUBCASE("reconnect") {
    reconnect(mid, body.add("Barrier"));
    CHECK(edges_of(body) == "Barrier>y Barrier>z a>Barrier b>Barrier");
  }
  SUBCASE("connect_all_pairs") {
    mid.erase();
    CHECK(edges_of(body).empty());
    connect_all_pairs({test.op("y"), test.op("z")}, {test.op("a"), test.op("b")});
    CHECK(edges_of(body) == "y>a y>b z>a z>b");
  }
  SUBCASE("insert") {
    insert_before(mid, test.op("p"));
    insert_after(test.op("y"), test.op("q"));
    CHECK(edges_of(body) == "a>p b>p mid>y mid>z p>mid y>q");
  }
  SUBCASE("wrap") {
    const Op loop = wrap_in_loop({test.op("b"), mid}, test.coord("%j"));
    CHECK(edges_of(body) == "ForLoop>y ForLoop>z a>ForLoop");
    CHECK(edges_of(loop.body()) == "b>mid");
  }
  test.verify();
}

TEST_CASE("connections move under their roles") {
  const SmallGraph test("LoadLDSTile(tile: %s, lds: %lds, position: %e)");
  const Op store = test.kernel().body().add("StoreLDSTile");
  move_connections(test.op("LoadLDSTile"), store);
  CHECK(store.text() == "StoreLDSTile(tile: %s, lds: %lds)");
  CHECK(test.op("LoadLDSTile").connections().empty());
}

TEST_CASE("a coordinate is replaced in connections, expressions, bindings and edges") {
  const SmallGraph test(R"(Assign(id: "bound", result: %v, value: %x, at: {%j: 2})
    ForLoop(counter: %j, begin: 0, end: 4) { Assign(id: "direct", result: %v, value: %j) })",
                        "%x = Dimension(size: 8) %x <- Map(%j * 2)");
  const Coord fresh = test.graph().add_dimension("fresh", 4, "ForLoop");
  replace_coordinate(test.coord("%j"), fresh);
  test.verify();
  CHECK(test.op("ForLoop").connection("counter") == fresh);
  CHECK(test.op("direct").get("value").expr() == Expr(fresh));
  CHECK(test.op("bound").resolve("value").is(4));
}

TEST_CASE("a clone has the regions and the order of its original") {
  const SmallGraph test(R"(Conditional(condition: n < 8) { NOP(id: "p") } else {
    @1 = NOP(id: "a") NOP(id: "b") NOP(id: "c") after [@1] })");
  const Op copy = Cloner().clone(test.op("Conditional"), test.kernel().body());
  CHECK(copy.text() == test.op("Conditional").text());
  CHECK(ids(copy.body().ops()) == "p");
  CHECK(edges_of(copy.body(WS_ELSE)) == "a>b a>c");
  CHECK(order(copy, test.op("Conditional")) == WS_UNORDERED);
}

TEST_CASE("cloning storage") {
  const SmallGraph test(R"(LoadTiled(tile: %s, tensor: %X, index: [%e])
    Assign(result: %t, value: %t + %s) StoreLDSTile(tile: %t, lds: %lds, position: %e))",
                        R"(%view = WaveTile(type: "f32", dims: [%j]) %view <- View(%s)
    %further = WaveTile(type: "f32", dims: [%e]) %further <- View(%view))");
  const Region body = test.kernel().body();
  const std::vector<Op> originals = body.ops();
  const Coord s = test.coord("%s");
  const Coord t = test.coord("%t");
  const auto append = [&](Cloner& cloner, const std::vector<Op>& ops) {
    const Op last = body.ops().back();
    const std::vector<Op> copies = cloner.clone(ops, body);
    link(last, copies.at(0));
    test.verify();
    return copies;
  };

  SUBCASE("all but tensors is fresh, and the copies share it") {
    Cloner cloner;
    const std::vector<Op> copies = append(cloner, originals);
    const Coord fresh_s = copies.at(0).connection("tile");
    const Coord fresh_t = copies.at(1).connection("result");
    CHECK(source_of(fresh_s, "Duplicate") == s);
    CHECK(source_of(fresh_t, "Duplicate") == t);
    CHECK(source_of(copies.at(2).connection("lds"), "Duplicate") == test.coord("%lds"));
    CHECK(copies.at(0).connection("tensor") == test.coord("%X"));
    CHECK(operands_of(copies.at(1)) == std::vector{fresh_t, fresh_s});
    CHECK(operands_of(originals.at(1)) == std::vector{t, s});
  }
  SUBCASE("a predicate keeps storage shared, with its Views") {
    Cloner cloner([&](Coord storage) { return storage == s; });
    const std::vector<Op> copies = append(cloner, originals);
    CHECK(copies.at(0).connection("tile") == s);
    CHECK(cloner.storage_for(test.coord("%further")) == test.coord("%further"));
    CHECK(copies.at(1).connection("result") != t);
  }
  SUBCASE("a copy of a copy duplicates the root original") {
    Cloner first;
    Cloner second;
    const std::vector<Op> copies = append(first, originals);
    const Coord again = append(second, copies).at(0).connection("tile");
    CHECK(again != copies.at(0).connection("tile"));
    CHECK(source_of(again, "Duplicate") == s);
  }
  SUBCASE("every View is copied, even one that no operation uses") {
    Cloner cloner;
    const Coord fresh = append(cloner, originals).at(0).connection("tile");
    const Coord view = find_edge(fresh, "View").outputs().at(0);
    CHECK(dims_of(view) == dims_of(test.coord("%view")));
    CHECK(source_of(cloner.storage_for(test.coord("%further")), "View") == view);
  }
}

TEST_CASE("a clone sees new indices, through edges, bindings and regions") {
  const SmallGraph test(R"(ForLoop(counter: %i, begin: 0, end: n) {
    Assign(result: %v, value: %x)
    Assign(result: %v, value: %x, at: {%i: %i * 2})
    Assign(result: %v, value: n)
    Conditional(condition: %i < 7) {} else { Assign(result: %v, value: %i) } })",
                        "%x = Dimension(size: n) %x <- Tile(%i, %lane)");
  const Region body = test.op("ForLoop").body();
  const Coord i = test.coord("%i");
  const Expr lane = test.coord("%lane");
  const std::vector<Op> originals = body.ops();
  const std::vector<Op> next = Cloner().clone(originals, body, {{i, i + 1}});
  CHECK(next.at(0).resolve("value") == i * 64 + lane + 64);
  CHECK(next.at(1).resolve("value") == i * 128 + lane + 128);
  CHECK_FALSE(next.at(2).get("at"));
  CHECK(next.at(3).resolve("condition") == less(i + 1, 7));
  CHECK(next.at(3).descendants().at(0).resolve("value") == i + 1);
  CHECK(originals.at(0).resolve("value") == i * 64 + lane);

  const Op fixed = Cloner().clone(next.at(0), test.kernel().body(), {{i, test.graph().integer(2)}});
  CHECK(fixed.resolve("value") == lane + 192);
  test.verify();
}
