#include "small_graph.hpp"

#include <set>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

using Texts = std::multiset<std::string>;

/// Such as "reads s 0+4".
Texts effects_of(Op op) {
  Texts texts;
  for (const Effect& effect : op.effects())
    texts.insert(fmt::format("{} {} {}+{}", effect.writes ? "writes" : "reads",
                             effect.storage.name(), effect.first, effect.count));
  return texts;
}

/// Such as "a writes, b reads s at 0", which ends in the distance.
Texts dependences_of(const Region& region) {
  Texts texts;
  for (const Dependence& found : region.dependences())
    texts.insert(fmt::format("{} {}, {} {} {} at {}", ids({found.earlier}),
                             found.earlier_writes ? "writes" : "reads", ids({found.later}),
                             found.later_writes ? "writes" : "reads", found.storage.name(),
                             found.distance));
  return texts;
}

} // namespace

TEST_CASE("order holds through edges and regions, and follows edits") {
  const SmallGraph test(R"(@1 = NOP(id: "a")
    Conditional(id: "if", condition: n < 8) { NOP(id: "yes") } else { NOP(id: "no") }
    NOP(id: "z") NOP(id: "aside") after [@1])");
  const auto order_of = [&](const char* a, const char* b) { return order(test.op(a), test.op(b)); };
  CHECK(order_of("a", "z") == WS_BEFORE);
  CHECK(order_of("z", "no") == WS_AFTER);
  CHECK(order_of("a", "a") == WS_SAME);
  CHECK(order_of("if", "no") == WS_CONTAINS);
  CHECK(order_of("yes", "if") == WS_INSIDE);
  CHECK(order_of("yes", "no") == WS_UNORDERED);
  CHECK(order_of("aside", "yes") == WS_UNORDERED);

  link(test.op("aside"), test.op("if"));
  CHECK(order_of("aside", "yes") == WS_BEFORE);
  CHECK(ids(test.kernel().descendants()) == "a aside if yes no z");
  unlink(test.op("if"), test.op("z"));
  CHECK(order_of("a", "z") == WS_UNORDERED);
  CHECK_CONTAINS(error_of([&] { link(test.op("yes"), test.op("no")); }), "of one region");
  CHECK_CONTAINS(error_of([&] { test.op("if").move_to(test.op("if").body()); }), "into itself");
}

TEST_CASE("order holds along a chain longer than a machine word") {
  std::string body;
  for (int i = 0; i < 150; ++i)
    body += i == 140 ? "NOP after [] " : "NOP ";
  const SmallGraph test(body);
  const std::vector<Op> ops = test.kernel().body().ops();
  CHECK(order(ops.at(0), ops.at(139)) == WS_BEFORE);
  CHECK(order(ops.at(128), ops.at(63)) == WS_AFTER);
  CHECK(order(ops.at(0), ops.at(149)) == WS_UNORDERED);
}

TEST_CASE("effects name the slots that an operation touches") {
  const SmallGraph test(R"(ForLoop(id: "loop", counter: %i, begin: 0, end: %u) {
      LoadTiled(id: "pair", tile: %s, tensor: %X, index: [%v], width: 2, at: {%e: 2})
      StoreLDSTile(id: "fixed", tile: %view, lds: %lds, position: 0, slot: 1, at: {%j: 1})
      LoadLDSTile(id: "turning", tile: %t, lds: %lds, position: %e, slot: %i % 2)
    } Barrier)",
                        R"(%view = WaveTile(type: "f32", dims: [%j]) %view <- View(%s))");
  CHECK(effects_of(test.op("pair")) == Texts{"reads X 0+1", "reads v 0+1", "writes s 2+2"});
  CHECK(effects_of(test.op("fixed")) == Texts{"reads s 1+1", "writes lds 1+1"});
  CHECK(effects_of(test.op("turning")) == Texts{"reads lds 0+2", "writes t 0+4"});
  CHECK(effects_of(test.op("Barrier")) == Texts{"writes lds 0+2"});

  CHECK(effects_of(test.op("loop")).contains("reads u 0+1"));
  CHECK(effects_of(test.op("loop")).contains("writes s 2+2"));
  test.op("pair").unset("at");
  CHECK(effects_of(test.op("loop")).contains("writes s 0+4"));
}

TEST_CASE("dependences cross the back edge of a loop with distance 1") {
  const std::string body = R"({ Assign(id: "a", result: %s, value: alpha)
                                Assign(id: "b", result: %t, value: %t + %s) })";
  const SmallGraph loop("ForLoop(counter: %i, begin: 0, end: n)" + body);
  CHECK(dependences_of(loop.op("ForLoop").body()) ==
        Texts{"a writes, b reads s at 0", "b reads, a writes s at 1", "a writes, a writes s at 1",
              "b writes, b reads t at 1", "b writes, b writes t at 1"});
  const SmallGraph once("Conditional(condition: n < 8)" + body);
  CHECK(dependences_of(once.op("Conditional").body()) == Texts{"a writes, b reads s at 0"});
}

TEST_CASE("operations on different slots need no order") {
  const SmallGraph test(R"(Assign(result: %s, value: alpha, at: {%e: 0})
    Assign(result: %s, value: alpha, at: {%e: 1}) after []
    Await(lds: %lds, slot: 0) after [] Await(lds: %lds, slot: 1) after [])");
  CHECK(test.kernel().body().dependences().empty());
}

TEST_CASE("a stale handle is an error, even once another node is made") {
  const SmallGraph test("Conditional(condition: n < 8) { NOP }",
                        "%x = Dimension(size: 4) %x <- PassThrough(%j)");
  const Op inner = test.op("NOP");
  const Coord x = test.coord("%x");
  const Edge edge = x.definition();
  CHECK_CONTAINS(error_of([&] { test.coord("%j").erase(); }), "while a PassThrough edge reads it");
  test.op("Conditional").erase();
  x.erase();
  test.kernel().body().add("NOP");
  test.graph().add_dimension("x", 4);
  CHECK_CONTAINS(error_of([&] { inner.kind(); }), "an erased operation");
  CHECK_CONTAINS(error_of([&] { x.name(); }), "an erased coordinate");
  CHECK_CONTAINS(error_of([&] { edge.kind(); }), "an erased edge");
  CHECK_NOTHROW(test.verify());
}

TEST_CASE("a foreign or empty handle is an error, and changes nothing") {
  const SmallGraph test("Await(lds: %lds)");
  const SmallGraph other("Await(lds: %lds)");
  const std::string before = test.text();
  const Op op = test.op("Await");
  CHECK_CONTAINS(error_of([&] { link(op, other.op("Await")); }), "no operation of this graph");
  CHECK_CONTAINS(error_of([&] { op.connect("lds", other.coord("%lds")); }), "no coordinate of");
  CHECK_CONTAINS(error_of([&] { op.set("slot", other.expr("n")); }), "no expression of");
  CHECK_CONTAINS(error_of([&] { op.set("slot", other.graph().value(1)); }), "no value of");
  const Op mistyped(op.context(), {test.coord("n").raw().id});
  CHECK_CONTAINS(error_of([&] { mistyped.erase(); }), "no operation of this graph");

  CHECK_CONTAINS(error_of([] { Op().kind(); }), "an empty handle");
  CHECK_CONTAINS(error_of([&] { link(op, Op()); }), "an empty operation handle");
  CHECK_CONTAINS(error_of([&] { test.coord("%nothing").name(); }), "an empty coordinate handle");
  CHECK_CONTAINS(error_of([&] { op.get(nullptr); }), "a null string");
  CHECK(test.text() == before);
}

TEST_CASE("what is too deep or too large to walk is refused, however it is built") {
  const SmallGraph test;
  const Graph graph = test.graph();
  const auto repeated = [](const std::function<void()>& step) {
    return error_of([&] {
      for (int i = 0; i < 5000; ++i)
        step();
    });
  };

  Op inner = test.kernel();
  CHECK_CONTAINS(repeated([&] { inner = inner.body().add("Conditional"); }), "nested more than");
  const Op beside = test.kernel().body().add("Conditional");
  const Op deep = test.kernel().body().ops().at(0);
  CHECK_CONTAINS(error_of([&] { deep.move_to(beside.body()); }), "nested more than");

  Value list = graph.value(1);
  CHECK_CONTAINS(repeated([&] { list = graph.value(std::vector{list}); }), "nested 200 deep");
  int doublings = 0;
  list = graph.value(1);
  repeated([&] { list = graph.value(std::vector{list, list}), ++doublings; });
  CHECK(doublings == 19);

  Coord last = graph.add_dimension("link", 4);
  CHECK(repeated([&] {
          const Coord next = graph.add_dimension("link", 4);
          graph.add_edge("Map", {next}, {last});
          last = next;
        }) == "no error");
  CHECK_CONTAINS(error_of([&] { Expr(last).facts(); }), "defined by one another");
  CHECK_CONTAINS(error_of([&] { follow_edges(last); }), "defined by one another");
}

TEST_CASE("an edge defines each output once") {
  const SmallGraph test;
  const Coord row = test.coord("%row");
  CHECK_CONTAINS(error_of([&] { test.graph().add_edge("Flatten", {row, row}, {test.expr("n")}); }),
                 "%row is an output of this edge twice");
}
