// A test's graph, on its way through the real loader, contracts and verifier.
#include "core/pipeline/contract.hpp"
#include "core/pipeline/files.hpp"
#include "core/pipeline/plan.hpp"
#include "core/text/text.hpp"
#include "core/verify/verify.hpp"
#include "host/harness/reply.hpp"

#include <dlfcn.h>

using namespace wavesmith;
using namespace wavesmith::harness;

namespace {

/// The installation, or build tree, whose lib/ holds this library.
std::filesystem::path root() {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&root), &library);
  return std::filesystem::canonical(library.dli_fname).parent_path().parent_path();
}

const core::Installation& installation() {
  static const core::Installation instance(root());
  return instance;
}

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

} // namespace

struct ws_test_graph {
  core::Session session;
  core::Answer last;
  std::vector<std::string> earlier; ///< the header's `after`, each time that a test applied a pass

  /// The default pipeline knows no pass of another project, so it goes on from before such passes.
  void rejoin() {
    const core::Pipeline pipeline = default_pipeline();
    const auto is_known = [&](std::string_view label) {
      return std::ranges::any_of(pipeline.steps,
                                 [&](const core::Step& step) { return step.matches(label); });
    };
    const Op root = session.graph().root();
    for (; !earlier.empty() && !is_known(root.get("after").string()); earlier.pop_back())
      root.set("after", earlier.back());
  }

  void follow(const core::Request& request) {
    for (const core::Step& step : core::plan(session, default_pipeline(), request, loader()))
      last = session.apply(step);
  }
};

ws_test_reply ws_test_root() {
  return guarded([] { return text(root()); });
}

ws_test_reply ws_test_read(const char* path) {
  return guarded([&] { return text(core::read_file(path)); });
}

ws_test_reply ws_test_interpreter() {
  return guarded([] { return text(installation().default_for("interpreter").text); });
}

ws_test_reply ws_test_open(ws_test_text source, const char* target, ws_test_graph** opened) {
  return guarded([&] {
    auto test = std::make_unique<ws_test_graph>();
    core::Session& session = test->session;
    if (source.size != 0)
      session.open({source.bytes, source.size}, "test");
    session.set_target(installation(), *target != '\0' ? core::word_setting(target, "test")
                                                       : session.header("target").value_or(
                                                             installation().default_for("target")));
    if (source.size != 0 && !session.is_graph_text())
      test->follow({.passes = std::vector<std::string>{}});
    *opened = test.release();
  });
}

void ws_test_close(ws_test_graph* test) { delete test; }

ws_context* ws_test_context(ws_test_graph* test) { return test->session.graph().context(); }

ws_test_reply ws_test_print(ws_test_graph* test) {
  return guarded([&] { return text(core::print_graph(test->session.graph())); });
}

ws_test_reply ws_test_verify(ws_test_graph* test) {
  return guarded([&] { core::verify(test->session.graph()); });
}

ws_test_reply ws_test_apply(ws_test_graph* test, const char* plugin, const char* options) {
  return guarded([&] {
    std::vector steps{prepared(plugin, options, {WS_PASS, WS_EMITTER})};
    core::provide_for(steps, test->session, default_pipeline(), loader());
    core::check_contracts(steps, core::properties_of(test->session.graph()), {}, loader());
    if (const std::optional<core::Setting> after = test->session.header("after"))
      test->earlier.push_back(after->text);
    for (const core::Step& step : steps)
      test->last = test->session.apply(step);
    return number(test->last.changed);
  });
}

ws_test_reply ws_test_apply_until(ws_test_graph* test, const char* pass,
                                  const ws_test_text* settings, size_t count) {
  return guarded([&] {
    core::Request request{.until = pass};
    for (const ws_test_text& setting : std::span(settings, count))
      request.settings.emplace_back(setting.bytes, setting.size);
    test->rejoin();
    test->follow(request);
  });
}

ws_test_reply ws_test_assemble(ws_test_graph* test, const char* assembly) {
  return guarded([&] { return text(test->session.assemble(loader(), assembly, "test.s")); });
}

ws_test_reply ws_test_run(ws_test_graph* test, const char* runner, const ws_run* run,
                          const char* options) {
  return guarded([&] {
    test->last =
        test->session.run(prepared(runner, options, {WS_CODE_RUNNER, WS_GRAPH_RUNNER}), *run);
  });
}

ws_test_reply ws_test_remarks(ws_test_graph* test) {
  return guarded([&] { return texts(test->last.exchange.remarks); });
}

ws_test_reply ws_test_file(ws_test_graph* test, const char* suffix) {
  return guarded([&] {
    for (const auto& [other, bytes] : test->last.exchange.files)
      if (other == suffix)
        return text(bytes);
    fail("the last plugin emitted no {} file", suffix);
  });
}

ws_value ws_test_launch(ws_test_graph* test, size_t index) {
  const std::vector<Value>& launches = test->last.exchange.launches;
  return index < launches.size() ? launches[index].raw() : ws_value{};
}

ws_value ws_test_report(ws_test_graph* test, const char* key) {
  ws_value found{};
  for (const auto& [other, value] : test->last.exchange.report)
    if (other == key)
      found = value.raw();
  return found;
}
