// The laws of layout.hpp, at every wave, lane and register.
#include <wavesmith/layout.hpp>
#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

using Point = std::array<int64_t, 2>;

/// Of 8 x 96 elements, on two waves with 2 x 3 registers in each lane.
const std::vector<std::array<const char*, 2>> entries{
    {"%wave * 4 + %lane / 16", "%lane % 16 * 6 + %r * 3 + %e"},
    {"(%wave * 64 + %lane) / 16", "%lane % 2 * 6 + %lane / 2 % 8 * 12 + %r * 3 + %e"},
    {"%wave * 4 + %lane / 16", "%lane % 16 * 6 + 5 - %e * 2 - %r"},
    {"%wave * 4 + %lane / 16", "%r * 48 + %e * 16 + %lane % 16"},
    {"%wave * 4 + %lane % 4", "%lane / 4 * 6 + %r * 3 + %e"},
    {"%wave + %lane / 16 * 2", "%lane % 16 * 6 + %r * 3 + %e"},
    {"%lane / 8", "%wave * 48 + %lane % 8 * 6 + %r * 3 + %e"},
    {"%wave * 4 + %lane / 24 + %r", "%lane % 24 * 3 + %e"},
    {"%wave * 4 + %lane / 16", "%lane % 16 * 6 + %e"}};

class Layouts : TestGraph {
public:
  Layouts()
      : TestGraph(R"(wavesmith graph 1 coordinates {
          %wave = Wavefront(size: 2) %lane = Lane(size: 64) %r = Unroll(size: 2)
          %e = Unroll(size: 3) %row = Dimension(size: 8) %column = Dimension(size: 96)
        } control {})"),
        row(graph().find("%row")), column(graph().find("%column")) {}

  std::optional<Layout> read(std::array<const char*, 2> texts) const {
    return Layout::of({row, column}, {graph().parse(texts[0]), graph().parse(texts[1])},
                      {graph().find("%r"), graph().find("%e")});
  }
  Layout layout(size_t number) const { return read(entries[number]).value_or(Layout()); }

  /// By wave, lane and register.
  static std::vector<Point> points(Expr first, Expr second) {
    std::vector<Point> all;
    for (int64_t i = 0; i < 768; ++i) {
      const std::map<std::string, int64_t> values{
          {"wave", i / 384}, {"lane", i / 6 % 64}, {"r", i / 3 % 2}, {"e", i % 3}};
      const auto leaf = [&](Coord source) { return ws_scalar{values.at(source.name())}; };
      all.push_back({evaluate(first, leaf).integer, evaluate(second, leaf).integer});
    }
    return all;
  }
  std::vector<std::vector<Point>> all_points() const {
    std::vector<std::vector<Point>> all;
    all.reserve(entries.size());
    for (const auto& [first, second] : entries)
      all.push_back(points(graph().parse(first), graph().parse(second)));
    return all;
  }

  Coord row;
  Coord column;
};

Conversion by_search(const std::vector<Point>& from, const std::vector<Point>& to) {
  const auto has_source = [&](size_t wanted) {
    for (size_t source = 0; source < 6; ++source) {
      size_t lane = 0;
      while (lane < 128 && from[6 * lane + source] == to[6 * lane + wanted])
        ++lane;
      if (lane == 128)
        return true;
    }
    return false;
  };
  if (std::ranges::all_of(std::array{0, 1, 2, 3, 4, 5}, has_source))
    return Conversion::renaming;
  for (const size_t first : {0, 384}) {
    const std::set<Point> held(&from[first], &from[first] + 384);
    for (size_t i = first; i < first + 384; ++i)
      if (!held.contains(to[i]))
        return Conversion::lds;
  }
  return Conversion::shuffle;
}

} // namespace

TEST_CASE("a layout gives the positions that it was read from, also with an axis dropped") {
  const Layouts test;
  const auto expected = test.all_points();
  for (size_t i = 0; i < entries.size(); ++i) {
    const Layout layout = test.layout(i);
    CHECK(
        (Layouts::points(layout.position(test.row), layout.position(test.column)) == expected[i]));
    CHECK((Layouts::points(layout.without(test.column).position(test.row),
                           layout.without(test.row).position(test.column)) == expected[i]));
    CHECK((layout.without(test.row).axes() == std::vector{test.column}));
  }
}

TEST_CASE("equality and the cheapest conversion agree with a search of every index") {
  const Layouts test;
  const auto points = test.all_points();
  std::set<Conversion> seen;
  for (size_t i = 0; i < entries.size(); ++i)
    for (size_t j = 0; j < entries.size(); ++j) {
      INFO(i, " to ", j);
      CHECK((test.layout(i) == test.layout(j)) == (points[i] == points[j]));
      CHECK(conversion(test.layout(i), test.layout(j)) == by_search(points[i], points[j]));
      seen.insert(by_search(points[i], points[j]));
    }
  CHECK(seen.size() == 3);
  CHECK((test.layout(0) == test.layout(1)));
  CHECK(conversion(test.layout(0).without(test.column), test.layout(3)) == Conversion::renaming);
}

TEST_CASE("the digits are those of the header's example") {
  const Layouts test;
  const std::vector<Digit> lanes = test.layout(1).digits(test.column, Level::lanes);
  REQUIRE(lanes.size() == 1);
  CHECK((lanes[0].divisor == 1 && lanes[0].size == 16 && lanes[0].stride == 6));
  CHECK(test.layout(1).digits(test.column, Level::waves).empty());
  CHECK(test.layout(1).digits(test.row, Level::waves).at(0).stride == 4);
}

TEST_CASE("what is no sum of digits has no layout") {
  const Layouts test;
  for (const char* entry :
       {"%lane ^ %e", "(%lane * 3 + %e) % 4", "%lane * %lane", "(%lane + %e) / 2"})
    CHECK_MESSAGE(!test.read({"0", entry}).has_value(), std::string(entry));
}
