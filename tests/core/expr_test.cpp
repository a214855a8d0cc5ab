#include "small_graph.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <map>
#include <random>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

constexpr size_t point_count = 12;
using Values = std::array<int64_t, point_count>;

/// Builds random expressions, and works out beside each what it should give at some points.
class RandomExpressions {
public:
  explicit RandomExpressions(Graph graph) : graph_(graph) {
    for (const char* name : {"n", "p", "q", "%lane", "%e"}) {
      const Expr leaf = graph.find(name);
      const ws_facts range = leaf.facts();
      Values values{range.min, range.max};
      for (int64_t& value : std::span(values).subspan(2))
        value = range.min + below((range.max - range.min) / range.multiple_of) * range.multiple_of;
      std::swap(values.at(below(2)), values.at(below(4)));
      evaluated_.emplace(leaf, values);
      pool_.push_back({leaf, values});
    }
    leaf_count_ = pool_.size();
  }

  void restart() { pool_.resize(leaf_count_); }

  /// Adds one node to those that later ones may use, and checks every node on the way to it.
  void grow() {
    // Indices are mostly sums, products and quotients, and so are the rules.
    constexpr std::array<ws_opcode, 23> opcodes{
        WS_ADD, WS_ADD, WS_ADD, WS_SUB, WS_SUB, WS_MUL, WS_MUL,      WS_MUL,
        WS_DIV, WS_DIV, WS_DIV, WS_MOD, WS_MOD, WS_MOD, WS_CEIL_DIV, WS_SCALE,
        WS_MIN, WS_MAX, WS_SHL, WS_SHR, WS_AND, WS_OR,  WS_XOR};
    const ws_opcode opcode = opcodes.at(below(opcodes.size()));
    const Sample a = below(8) == 0 ? constant() : any();
    Sample b = below(2) == 0 ? constant() : any();
    if (opcode == WS_SHL)
      b = apply(WS_AND, {b, constant(7)}); // indices are taken never to overflow
    const Sample result = below(4) == 0 ? unusual(opcode, a, b) : apply(opcode, {a, b});
    if (std::ranges::all_of(result.values, [](int64_t x) { return std::abs(x) < 1 << 24; }))
      pool_.push_back(result);
  }

private:
  struct Sample {
    Expr expr;
    Values values;
  };

  int64_t below(int64_t bound) { return static_cast<int64_t>(random_() % bound); }
  Sample any() { return below(2) == 0 ? pool_.back() : pool_.at(below(pool_.size())); }
  Sample constant() {
    constexpr std::array<int64_t, 14> usual{-8, -3, -1, 0, 1, 2, 2, 3, 4, 4, 6, 8, 16, 64};
    return constant(usual.at(below(usual.size())));
  }
  Sample constant(int64_t value) const {
    Sample sample{graph_.integer(value), {}};
    sample.values.fill(value);
    return sample;
  }

  Sample unusual(ws_opcode opcode, const Sample& a, const Sample& b) {
    const auto comparison = [&] { return apply(WS_LT + below(4), {any(), b}); };
    const auto [least, most] = std::ranges::minmax(a.values);
    switch (below(9)) {
    case 0: return apply(WS_NEG, {a});
    case 1: return apply(WS_ABS, {a});
    case 2: return apply(WS_BIT_WIDTH, {a});
    case 3: return apply(WS_WITHIN, {a, constant(least), constant(most)});
    case 4: return apply(WS_MUL_HIGH, {apply(WS_ABS, {a}), constant(0xAAAAAAAB)});
    case 5: return to(WS_I64, apply(opcode, {to(WS_I32, a), to(WS_I32, b)}));
    case 6: return to(WS_I64, to(WS_I8, a));
    case 7:
      return to(WS_I64, apply(WS_AND + below(3), {comparison(), apply(WS_NOT, {comparison()})}));
    default: return apply(WS_SELECT, {comparison(), a, b});
    }
  }

  Sample to(ws_type type, const Sample& a) {
    return checked({convert(type, a.expr), computed(WS_CONVERT, type, {a})}, {a});
  }

  Sample apply(ws_opcode opcode, const std::vector<Sample>& operands) {
    std::vector<Expr> exprs(operands.size());
    std::ranges::transform(operands, exprs.begin(), &Sample::expr);
    const Expr built = make_expr(opcode, exprs);
    return checked({built, computed(opcode, built.type(), operands)}, operands);
  }

  static Values computed(ws_opcode opcode, ws_type type, const std::vector<Sample>& operands) {
    const ws_type operand_type = operands.at(0).expr.type();
    Values values{};
    for (size_t point = 0; point < point_count; ++point) {
      std::array<ws_scalar, 3> scalars{};
      for (size_t i = 0; i < operands.size(); ++i)
        scalars.at(i).integer = operands[i].values[point];
      values[point] = apply_scalar(opcode, type, operand_type, scalars).integer;
    }
    return values;
  }

  Values evaluate(Expr expr) {
    if (const auto known = evaluated_.find(expr); known != evaluated_.end())
      return known->second;
    if (const auto literal = expr.constant())
      return constant(*literal).values;
    std::vector<Sample> operands(expr.node().arity);
    for (size_t i = 0; i < operands.size(); ++i)
      operands[i] = {expr.operand(i), evaluate(expr.operand(i))};
    return evaluated_[expr] = computed(expr.opcode(), expr.type(), operands);
  }

  Sample checked(const Sample& sample, const std::vector<Sample>& operands) {
    const std::string text = sample.expr.text();
    INFO(text, ", made from ", operands.front().expr.text(), " and ", operands.back().expr.text());
    REQUIRE(evaluate(sample.expr) == sample.values);
    const ws_facts facts = sample.expr.facts();
    REQUIRE(std::ranges::all_of(sample.values, [&](int64_t x) {
      return facts.min <= x && x <= facts.max &&
             (facts.multiple_of == 0 ? x == 0 : x % facts.multiple_of == 0);
    }));
    REQUIRE(graph_.parse(text) == sample.expr);
    return sample;
  }

  Graph graph_;
  // NOLINTNEXTLINE(bugprone-random-generator-seed): a failure must be repeatable
  std::mt19937_64 random_{1};
  std::vector<Sample> pool_;
  size_t leaf_count_ = 0;
  std::map<Expr, Values> evaluated_;
};

} // namespace

TEST_CASE("random expressions keep their values, obey their facts and read back") {
  const SmallGraph test("", R"(p = Parameter(type: "i64", min: -40, max: 23)
                               q = Parameter(type: "i64", min: -96, max: -12, multiple_of: 12))");
  RandomExpressions random(test.graph());
  for (int round = 0; round < 2000; ++round) {
    random.restart();
    for (int step = 0; step < 8; ++step)
      random.grow();
  }
}

TEST_CASE("constants fold as the manual says") {
  const SmallGraph test;
  for (const auto& [source, value] :
       std::map<std::string, std::string>{{"-7 / 2", "-4"},
                                          {"-7 % 2", "1"},
                                          {"7 % -2", "-1"},
                                          {"7 / 0", "0"},
                                          {"ceil_div(-7, 2)", "-3"},
                                          {"1 + 2 * 3 << 1 | 1", "15"},
                                          {"10 - 3 - 2", "5"},
                                          {"2 > 1 || 1 >= 2 && false", "true"},
                                          {"bit_width(255) + bit_width(-1)", "8"},
                                          {"mul_high(0x80000000, 6)", "3"},
                                          {"i32(2147483647) + 1", "i32(-2147483648)"},
                                          {"i8(300)", "i8(127)"},
                                          {"f16(2049)", "f16(2048.0)"},
                                          {R"(max(f32("nan"), 2))", "f32(2.0)"},
                                          {R"(scale(0, f32("inf")))", "f32(0.0)"}})
    CHECK(substitute(test.expr(source), {}).text() == value);
}

TEST_CASE("index arithmetic simplifies, and float arithmetic keeps its special values") {
  const SmallGraph test;
  const Expr n = test.coord("n");
  const Expr lane = test.coord("%lane");
  CHECK(n + lane - n == lane);
  CHECK(lane + n == n + lane);
  CHECK((n * 64 + lane) / 64 == n);
  CHECK((n * 64 + lane) % 64 == lane);
  CHECK(lane / 16 * 16 + lane % 16 == lane);
  CHECK(minimum(lane, 63) == lane);
  CHECK(less(lane, 64).is(1));
  CHECK_FALSE(less(lane, 63).constant());

  const Expr alpha = test.coord("alpha");
  CHECK(alpha * 1 == alpha);
  CHECK((alpha * 0).opcode() == WS_MUL);
  CHECK((alpha + 0).opcode() == WS_ADD);
}

TEST_CASE("operands must have one type that the operation takes") {
  const SmallGraph test;
  CHECK(test.expr("alpha * 2").type() == WS_F32);
  CHECK(test.expr("n < 2").type() == WS_BOOL);
  CHECK(test.expr("select(n < 2, f16(alpha), 0)").type() == WS_F16);
  for (const auto& [source, message] :
       std::map<std::string, std::string>{{"alpha + n", "must have one type, but are f32 and i64"},
                                          {"n * 1.5", "must have one type, but are i64 and f64"},
                                          {"f16(alpha) + 1", "+ does not take f16"},
                                          {"sqrt(n)", "sqrt does not take i64"},
                                          {"n && n", "&& takes bools"},
                                          {"select(n, 1, 2)", "must be a bool"},
                                          {"min(n)", "min takes 2 operands, not 1"},
                                          {"within(n, 0, n)", "must be two constants"}}) {
    const std::string& bad = source;
    CHECK_CONTAINS(error_of([&] { test.expr(bad); }), message);
  }
}

TEST_CASE("an expression knows its time, its range and a divisor") {
  const SmallGraph test("", "%x = Dimension(size: 512) %x <- Tile(%group, %lane)");
  for (const auto& [source, wanted] :
       std::map<std::string, std::string>{{"6", "translation 6 6 6"},
                                          {"n * 3 - 12", "launch -12 2988 12"},
                                          {"n / 4", "launch 0 250 2"},
                                          {"%group * 32 + n", "workgroup 0 1224 8"},
                                          {"within(%u, 2, 9)", "workgroup 2 9 1"},
                                          {"%wave << 6", "wave 0 64 64"},
                                          {"%v & 15", "lane 0 15 1"},
                                          {"%x", "lane 0 511 1"}}) {
    const ws_facts facts = test.expr(source).facts();
    CHECK(fmt::format("{} {} {} {}", time_names.at(facts.time), facts.min, facts.max,
                      facts.multiple_of) == wanted);
  }
}

TEST_CASE("facts and simplification follow an edit to a coordinate") {
  const SmallGraph test;
  const Coord n = test.coord("n");
  CHECK(less(n, 2000).is(1));
  n.set("max", 4000);
  CHECK_FALSE(less(n, 2000).constant());
  CHECK((n + 1).facts().max == 4001);
}

TEST_CASE("resolve follows edges, then the layout, then `at`") {
  const SmallGraph test(
      R"(LoadTiled(id: "load", tile: %w, tensor: %X, index: [%x], at: {%i: 2, %e: 1}))",
      R"(%x = Dimension(size: n) %x <- Tile(%i, %row)
         %high = Dimension(size: 16) %low = Dimension(size: 4) %high, %low <- Flatten(%lane)
         %w = WaveTile(type: "f32", dims: [%e], axes: [%row], layout: [%low * 4 + %e]))");
  CHECK(follow_edges(test.coord("%high")) == test.coord("%lane") / 4);
  CHECK(test.op("load").resolve(test.coord("%x")) == test.coord("%lane") % 4 * 4 + 33);
}
