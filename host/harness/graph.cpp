// A test's graph, on its way through the real loader, contracts and verifier.
#include "core/pipeline/contract.hpp"
#include "core/pipeline/files.hpp"
#include "core/pipeline/plan.hpp"
#include "core/text/text.hpp"
#include "core/verify/verify.hpp"
#include "host/harness/reply.hpp"
#include "host/job/lookahead.hpp"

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

core::Pipeline pipeline_named(const std::string& name) {
  return core::read_pipeline(installation(), name.empty() ? installation().default_for("pipeline")
                                                          : core::word_setting(name, "test"));
}

/// A suite finds its project's plugins by itself, wherever the project is built.
std::vector<core::Setting> existing_folders(const core::Pipeline& pipeline) {
  std::vector<core::Setting> folders = pipeline.plugin_path;
  std::erase_if(folders, [](const core::Setting& folder) {
    return !std::filesystem::is_directory(core::path_in(folder));
  });
  return folders;
}

} // namespace

struct ws_test_graph {
  explicit ws_test_graph(const std::string& name)
      : pipeline(pipeline_named(name)), loader(installation(), existing_folders(pipeline)) {
    session.find_function = [this](const std::string& function, const std::string&) {
      return core::find_function(loader, loader.names(), function);
    };
  }

  core::Step prepared(const std::string& plugin, const std::string& options,
                      std::initializer_list<ws_role> roles) {
    core::Step step{
        .name = plugin, .place = "test", .settings = core::parse_toml(options, "options").items};
    core::prepare(step, loader, roles);
    return step;
  }

  /// The pipeline may not know a pass that a test has applied, and then goes on from before it.
  void rejoin() {
    const Op root = session.graph().root();
    for (; !earlier.empty() && !has_step(pipeline.steps, root.get("after").string());
         earlier.pop_back())
      root.set("after", earlier.back());
  }

  void apply_all(std::span<const core::Step> steps) {
    session.on_estimate = [this, steps](const core::Step& step, Value sizes) {
      rejoin();
      return host::Lookahead{loader, pipeline}.estimate(session,
                                                        steps.subspan(&step - steps.data()), sizes);
    };
    for (const core::Step& step : steps)
      last = session.apply(step);
  }

  void follow(const core::Request& request) {
    apply_all(core::plan(session, pipeline, request, loader));
  }

  core::Pipeline pipeline;
  core::Loader loader;
  core::Session session;
  core::Answer last;
  std::vector<std::string> earlier; ///< the header's `after`, each time that a test applied a pass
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

ws_test_reply ws_test_open(ws_test_text source, const char* target, const char* pipeline,
                           ws_test_graph** opened) {
  return guarded([&] {
    auto test = std::make_unique<ws_test_graph>(pipeline);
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
    core::Session& session = test->session;
    std::vector steps{test->prepared(plugin, options, {WS_PASS, WS_MACHINE_PASS, WS_EMITTER})};
    core::provide_for(steps, session, test->pipeline, test->loader);
    const core::Properties before = core::properties_of(session.graph());
    core::check_contracts(steps, before, {}, test->loader);
    if (const std::optional<core::Setting> after = session.header("after"))
      test->earlier.push_back(after->text);
    // An emitter leaves the graph as it was, so that a test may go on editing it.
    const bool lends_code =
        steps.back().plugin->descriptor.role == WS_EMITTER && !session.has_code();
    const std::shared_ptr<void> at_the_end(nullptr, [&](void*) {
      if (lends_code && session.has_code())
        session.drop_code(before);
    });
    test->apply_all(steps);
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

ws_test_reply ws_test_finish(ws_test_graph* test) {
  return guarded([&] {
    test->rejoin();
    test->follow({.emit = true});
  });
}

ws_test_reply ws_test_assemble(ws_test_graph* test, const char* assembly) {
  return guarded([&] { return text(test->session.assemble(test->loader, assembly, "test.s")); });
}

ws_test_reply ws_test_run(ws_test_graph* test, const char* runner, const ws_run* run,
                          const char* options) {
  return guarded([&] {
    test->last =
        test->session.run(test->prepared(runner, options, {WS_CODE_RUNNER, WS_GRAPH_RUNNER}), *run);
  });
}

ws_test_reply ws_test_remarks(ws_test_graph* test) {
  return guarded([&] { return texts(test->last.exchange.remarks); });
}

ws_test_reply ws_test_warnings(ws_test_graph* test) {
  return guarded([&] {
    std::vector<std::string> warnings;
    for (const auto& [key, value] : test->last.exchange.report)
      if (key == "warning")
        warnings.emplace_back(value.string());
    return texts(warnings);
  });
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
  return test->last.reported(key).raw();
}
