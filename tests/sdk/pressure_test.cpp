#include "../core/small_graph.hpp"

#include <wavesmith/pressure.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

std::string load(std::string_view tile, std::string_view id = "load") {
  return fmt::format(R"(LoadTiled(id: "{}", tile: {}, tensor: %X, index: [%e]) )", id, tile);
}

std::string store(std::string_view tile, std::string_view id = "store") {
  return fmt::format(R"(StoreTiled(id: "{}", tile: {}, tensor: %X, index: [%e]) )", id, tile);
}

std::string loop(const std::string& body) {
  return R"(ForLoop(id: "loop", counter: %i, begin: 0, end: n) {)" + body + "} ";
}

int64_t most_in(const std::string& body, std::string_view id) {
  const SmallGraph small(body);
  return RegisterPressure(small.kernel()).most_in(small.op(id));
}

} // namespace

TEST_CASE("a tile counts from where it is written to where it is last read") {
  CHECK(most_in(load("%s") + store("%s") + load("%t", "it") + store("%t"), "it") == 4);
  CHECK(most_in(load("%s") + load("%t", "it") + store("%s") + store("%t"), "it") == 8);
}

TEST_CASE("what the next iteration reads, or what outlasts a loop, counts all through it") {
  const std::string inner = load("%t", "it") + store("%t");
  CHECK(most_in(load("%s") + store("%s") + loop(inner), "loop") == 4);
  CHECK(most_in(load("%s") + loop(store("%s") + inner), "it") == 8);
  CHECK(most_in(load("%s") + loop(inner) + store("%s"), "it") == 8);
}

TEST_CASE("another order of a region can be priced before it is made") {
  const SmallGraph small(load("%s", "a") + store("%s", "b") + load("%t", "c") + store("%t", "d"));
  const RegisterPressure pressure(small.kernel());
  const auto spare = [&](std::string_view order) {
    std::vector<Op> ops;
    for (const char id : order)
      ops.push_back(small.op({&id, 1}));
    return pressure.spare_with(small.kernel().body(), ops);
  };
  CHECK(spare("abcd") == register_budget(small.kernel()) - RegisterPressure::reserve - 4);
  CHECK(spare("acbd") == spare("abcd") - 4);
}
