#include "core/pipeline/contract.hpp"
#include "core/pipeline/plan.hpp"
#include "core/text/text.hpp"
#include "core/verify/verify.hpp"
#include "sdk/testing/installation.hpp"

#include <wavesmith/testing.hpp>

namespace wavesmith::testing {
namespace {

core::Loader& loader() {
  static core::Loader instance(installation(), {});
  return instance;
}

core::Pipeline default_pipeline() {
  return core::read_pipeline(installation(), installation().default_for("pipeline"));
}

core::Step prepared(const std::string& plugin, const std::string& options,
                    std::initializer_list<ws_role> roles) {
  core::Step step{
      .name = plugin, .place = "test", .settings = core::parse_toml(options, "options").items};
  core::prepare(step, loader(), roles);
  return step;
}

Outcome run_text(const std::string& text, const std::string& arguments) {
  const TemporaryFolder folder;
  return run_wavesmith(
      fmt::format("run {} --json {}", quote(folder.write("test.graph", text)), arguments));
}

} // namespace

struct TestGraph::State {
  core::Session session;
  core::Answer last;

  void follow(const core::Request& request) {
    for (const core::Step& step : core::plan(session, default_pipeline(), request, loader()))
      last = session.apply(step);
  }
};

TestGraph::TestGraph(std::string_view source, const std::string& target)
    : state_(std::make_unique<State>()) {
  core::Session& session = state_->session;
  if (!source.empty())
    session.open(source, "test");
  session.set_target(installation(), !target.empty() ? core::word_setting(target, "test")
                                                     : session.header("target").value_or(
                                                           installation().default_for("target")));
  if (!source.empty() && !session.is_graph_text())
    state_->follow({.passes = std::vector<std::string>{}});
}

TestGraph::TestGraph(TestGraph&&) noexcept = default;
TestGraph::~TestGraph() = default;

Graph TestGraph::graph() const { return state_->session.graph(); }

std::string TestGraph::text() const { return core::print_graph(graph()); }

void TestGraph::verify() const { core::verify(graph()); }

bool TestGraph::apply(const std::string& plugin, const std::string& options) {
  const core::Step step = prepared(plugin, options, {WS_PASS, WS_EMITTER});
  core::check_contracts({&step, 1}, core::properties_of(graph()), {}, loader());
  state_->last = state_->session.apply(step);
  return state_->last.changed;
}

void TestGraph::apply_until(const std::string& pass, const std::vector<std::string>& settings) {
  state_->follow({.settings = settings, .until = pass});
}

std::string TestGraph::assemble(const std::string& assembly) {
  return state_->session.assemble(loader(), assembly, "test.s");
}

void TestGraph::run(const std::string& runner, const ws_run& run, const std::string& options) {
  state_->last =
      state_->session.run(prepared(runner, options, {WS_CODE_RUNNER, WS_GRAPH_RUNNER}), run);
}

std::vector<std::string> TestGraph::remarks() const { return state_->last.exchange.remarks; }

std::string TestGraph::file(std::string_view suffix) const {
  for (const auto& [other, bytes] : state_->last.exchange.files)
    if (other == suffix)
      return bytes;
  fail("the last plugin emitted no {} file", suffix);
}

std::vector<Value> TestGraph::launches() const { return state_->last.exchange.launches; }

Value TestGraph::report(std::string_view key) const {
  Value found(graph().context(), {});
  for (const auto& [other, value] : state_->last.exchange.report)
    if (other == key)
      found = value;
  return found;
}

Outcome TestGraph::interpret(const std::string& arguments) const {
  return run_text(text(), fmt::format("--no-passes --runner {} {}",
                                      installation().default_for("interpreter").text, arguments));
}

Outcome TestGraph::execute(const std::string& emitter, const std::string& arguments) const {
  return run_text(text(), fmt::format("--pass {} {}", quote(emitter), arguments));
}

} // namespace wavesmith::testing
