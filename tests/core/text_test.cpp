#include "small_graph.hpp"

#include <limits>
#include <set>
#include <sstream>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph read_back(const TestGraph& original) {
  const std::string text = original.text();
  TestGraph copy(text);
  CHECK(copy.text() == text);
  return copy;
}

std::string error_in(const std::string& text) {
  return error_of([&] { const TestGraph test(text); });
}

std::string repeated(std::string_view part, int count) {
  std::string text;
  for (int i = 0; i < count; ++i)
    text += part;
  return text;
}

/// Coordinates print by age, which differs between a graph and its text and means nothing.
std::string meaning_of(const TestGraph& test) {
  const std::string text = test.text();
  const size_t control = text.find("\ncontrol {");
  std::istringstream declarations(text.substr(0, control));
  std::multiset<std::string> lines;
  for (std::string line; std::getline(declarations, line);)
    lines.insert(line);
  return fmt::format("{}{}", fmt::join(lines, "\n"), text.substr(control));
}

/// The passes of the default pipeline, without the emitter that ends it.
std::vector<std::string> default_passes() {
  const std::string pipeline = read_file(config_path("pipelines/default.toml"));
  const std::string_view marker = "[[pass]]\nname = \"";
  std::vector<std::string> passes;
  for (size_t at = 0; (at = pipeline.find(marker, at)) != std::string::npos;) {
    at += marker.size();
    passes.push_back(pipeline.substr(at, pipeline.find('"', at) - at));
  }
  REQUIRE(passes.size() > 10);
  passes.pop_back();
  return passes;
}

} // namespace

TEST_CASE("after every pass, the text reads back exactly and compiles on as the graph does") {
  TestGraph test(read_file(config_path("kernels/gemm_f16.toml")));
  for (const std::string& pass : default_passes()) {
    INFO(pass);
    TestGraph copy = read_back(test);
    test.apply_until(pass);
    copy.apply_until(pass);
    CHECK(meaning_of(copy) == meaning_of(test));
  }
  read_back(test);
}

TEST_CASE("a partial order reads back") {
  const SmallGraph test(R"(@7 = NOP(id: "a") @3 = NOP(id: "b") after []
    Conditional(id: "c", condition: n < 8) after [@7, @3] {} else { NOP NOP after [] }
    NOP(id: "d") after [@3])");
  const TestGraph copy = read_back(test);
  const std::vector<Op> ops = copy.graph().ops("Kernel").at(0).body().ops();
  REQUIRE(ids(ops) == "a b c d");
  CHECK(ids(ops[1].predecessors()).empty());
  CHECK(ids(ops[2].predecessors()) == "a b");
  CHECK(ids(ops[3].predecessors()) == "b");
  CHECK(order(ops[2].descendants().at(0), ops[2].descendants().at(1)) == WS_UNORDERED);
}

TEST_CASE("a declared kind reads back with its roles and its body") {
  const SmallGraph test;
  test.graph().declare_kind("Stream", {"from"}, {"to"});
  const Op stream = test.kernel().body().add("Stream");
  stream.connect("from", test.coord("%s")).connect("to", test.coord("%X")).body().add("NOP");
  const TestGraph copy = read_back(test);
  const Op read = copy.graph().ops("Stream").at(0);
  CHECK(ids(read.descendants()) == "NOP");
  REQUIRE(read.effects().size() == 2);
  for (const Effect& effect : read.effects())
    CHECK(effect.storage.name() == (effect.writes ? "X" : "s"));
}

TEST_CASE("special numbers read back bit for bit") {
  using Limits = std::numeric_limits<double>;
  const SmallGraph test;
  const auto bits = [](Value value) { return value.expr().node().literal.integer; };
  std::vector<Expr> numbers{test.graph().integer(INT64_MIN), test.graph().integer(INT64_MAX)};
  for (const ws_type type : {WS_F64, WS_F32, WS_F16, WS_BF16})
    for (const double real : {-0.0, 0.1, 1e22, 1e-45, Limits::denorm_min(), Limits::max(),
                              Limits::infinity(), -Limits::infinity(), Limits::quiet_NaN()})
      numbers.push_back(test.graph().literal(type, {.real = real}));
  const std::vector<Value> written = test.kernel().set("data", numbers).get("data").items();
  const TestGraph copy = read_back(test);
  const std::vector<Value> read = copy.graph().ops().at(0).get("data").items();
  REQUIRE(read.size() == written.size());
  for (size_t i = 0; i < read.size(); ++i) {
    CHECK(bits(read[i]) == bits(written[i]));
    CHECK(read[i].expr().type() == written[i].expr().type());
  }
}

TEST_CASE("any string reads back, as a value and as a key") {
  const std::string awkward = "a \"b\" \\n\n\r\t# } \xC3\xA9";
  const SmallGraph test;
  test.graph().root().set("kind", awkward).set("coordinates", Fields{{awkward, true}});
  const TestGraph copy = read_back(test);
  CHECK(copy.graph().root().get("kind").string() == awkward);
  CHECK(copy.graph().root().get("coordinates")[awkward].boolean());
}

TEST_CASE("CRLF and a byte-order mark change neither the graph nor a message") {
  const auto as_saved = [](const std::string& text) {
    std::string saved = "\xEF\xBB\xBF";
    for (const char character : text)
      saved += character == '\n' ? "\r\n" : std::string(1, character);
    return saved;
  };
  const std::string text = small_text("NOP # a comment\nBarrier");
  CHECK(TestGraph(as_saved(text)).text() == TestGraph(text).text());
  for (const std::string& bad : {replaced(text, "graph 1", "graph 2"), small_text("  Jump")})
    CHECK(error_in(as_saved(bad)) == error_in(bad));
}

TEST_CASE("a syntax error gives its line and column") {
  for (const auto& [body, message] : std::vector<std::pair<std::string, std::string>>{
           {"NOP\n  Jump", "test:7:3: Jump is not a kind of operation"},
           {"NOP(a: 1 b: 2)", R"-(test:6:10: expected "," or ")", but found "b")-"},
           {"NOP(a: 1, a: 2)", "test:6:11: a is given twice"},
           {"NOP(a: 1 + )", "test:6:12: expected an expression"},
           {"NOP(a: %nothing)", "test:6:8: %nothing is not defined"},
           {"NOP(a: tan(2))", "test:6:8: tan is not a function"},
           {"NOP(a: ceildiv(4, 2))", "ceildiv is not a function; did you mean 'ceil_div'?"},
           {"NOP(a: n + alpha)", "test:6:10: the operands of + must have one type"},
           {"NOP(a: 9223372036854775808)", "test:6:8: 9223372036854775808 is not a number that"},
           {R"(NOP(a: "open))", "test:6:8: this string does not end on its line"},
           {R"(NOP(a: "\q"))", "test:6:9: a string's escapes are"},
           {"NOP after [@1]", "test:6:12: no operation above is labelled @1"},
           {"@1 = NOP @1 = NOP", "test:6:10: @1 is defined twice"},
           {"Await(lds: 3)", "test:6:1: the lds of Await must be a coordinate"},
           {"} } NOP", "test:6:5: expected the end of the text"}})
    CHECK_CONTAINS(error_in(small_text(body)), message);
  CHECK_CONTAINS(error_in(small_text("", " %i = Lane(size: 64)")), "test:4:2: %i is defined twice");
  CHECK_CONTAINS(error_in(small_text("", "%row <- Map(%row + 1)")),
                 "test:4:1: %row would be defined through itself");
  CHECK_CONTAINS(error_in("wavesmith graph 2"), "test:1:17: this is graph text of version 2");
  CHECK_CONTAINS(error_in("wavesmith graph 1\ncoordinates {"), "test:2:14: expected a name, but");
}

TEST_CASE("a long flat sum reads back, and absurd sizes are refused") {
  const SmallGraph test;
  Expr sum = test.coord("n");
  for (int term = 2; term < 400; ++term)
    sum = sum + test.coord("%v") / term;
  CHECK(test.expr(sum.text()) == sum);

  const auto error_of_value = [](const std::string& value) {
    return error_in(small_text("NOP(a: " + value + ")"));
  };
  CHECK_CONTAINS(error_of_value("n" + repeated(" + n", 100000)), "chains more than 2000");
  for (const char* opening : {"(", "[", "-", "abs("})
    CHECK_CONTAINS(error_of_value(repeated(opening, 100000)), "nested more than");
}
