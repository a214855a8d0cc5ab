// Core remembers answers. Each case asks, edits what the answer rests on, and asks again.
#include "small_graph.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

TEST_CASE("equal values share a handle, and values that only look alike do not") {
  const SmallGraph test;
  const auto table = [&](const char* key, const Data& item) {
    return test.graph().value(Fields{{key, item}});
  };
  CHECK(table("a", 1) == table("a", 1));
  CHECK(table("a", 1) != table("b", 1));
  CHECK(table("a", 1) != table("a", true));
  CHECK(table("a", 0.0) != table("a", -0.0));
  CHECK(test.graph().value(Fields{}) != test.graph().value(std::vector<int>{}));
}

TEST_CASE("the table of attributes follows edits") {
  const SmallGraph test(R"(NOP(id: "a"))");
  const Op op = test.op("a");
  const Value before = op.attributes();
  CHECK(op.set("x", 1).attributes()["x"].integer() == 1);
  CHECK(op.set("x", 2).attributes()["x"].integer() == 2);
  op.unset("x");
  CHECK(op.attributes() == before);
}

TEST_CASE("a resolved index follows its bindings, and the edges behind them") {
  const SmallGraph test(R"(NOP(id: "a"))");
  const Op op = test.op("a");
  const Expr index = test.expr("%e + 1");
  CHECK(op.set("at", Fields{{"%e", 1}}).resolve(index).is(2));
  op.set("at", Fields{{"%e", test.coord("%row")}});
  CHECK(op.resolve(index).text() == "%row + 1");
  test.graph().add_edge("Map", {test.coord("%row")}, {test.graph().integer(3)});
  CHECK(op.resolve(index).is(4));
}

TEST_CASE("effects follow a tile's dims") {
  const SmallGraph test(R"(Assign(id: "a", result: %s, value: alpha))");
  CHECK(test.op("a").effects().at(0).count == 4);
  test.coord("%s").set("dims", std::vector{test.coord("%row")});
  CHECK(test.op("a").effects().at(0).count == 16);
}
