// The C++ side of the test support. A project compiles it with its own compiler.
#include "harness.h"

#include <wavesmith/testing.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace wavesmith::testing {
namespace {

namespace fs = std::filesystem;

#ifdef WAVESMITH_PROJECT_PLUGINS
/// The project's own plugins come first, whether ctest starts the suite or a debugger does.
[[gnu::constructor]] void find_project_plugins() {
  const char* others = std::getenv("WAVESMITH_PLUGIN_PATH");
  const std::string path = fmt::format("{}:{}", WAVESMITH_PROJECT_PLUGINS, others ? others : "");
  setenv("WAVESMITH_PLUGIN_PATH", path.c_str(), 1);
}
#endif

std::string copied(ws_test_text text) { return {text.bytes, text.size}; }

ws_test_reply checked(const ws_test_reply& reply) {
  if (reply.failure != 0)
    throw Error(reply.failure, copied(reply.texts[0]));
  return reply;
}

std::string text_of(const ws_test_reply& reply) { return copied(checked(reply).texts[0]); }

std::vector<std::string> texts_of(const ws_test_reply& reply) {
  std::vector<std::string> texts(checked(reply).text_count);
  for (size_t i = 0; i < texts.size(); ++i)
    texts[i] = copied(reply.texts[i]);
  return texts;
}

ws_test_reply query(const Json& json, const std::string& pointer, ws_test_query wanted) {
  return checked(ws_test_json(json.text().c_str(), pointer.c_str(), wanted));
}

Outcome run_text(const std::string& text, const std::string& arguments) {
  const TemporaryFolder folder;
  return run_wavesmith(
      fmt::format("run {} --json {}", quote(folder.write("test.graph", text)), arguments));
}

} // namespace

bool Json::has(const std::string& pointer) const {
  return query(*this, pointer, WS_JSON_HAS).number.integer != 0;
}

bool Json::boolean(const std::string& pointer) const {
  return query(*this, pointer, WS_JSON_BOOLEAN).number.integer != 0;
}

int64_t Json::integer(const std::string& pointer) const {
  return query(*this, pointer, WS_JSON_INTEGER).number.integer;
}

double Json::real(const std::string& pointer) const {
  return query(*this, pointer, WS_JSON_REAL).number.real;
}

std::string Json::string(const std::string& pointer) const {
  return text_of(query(*this, pointer, WS_JSON_STRING));
}

size_t Json::size(const std::string& pointer) const {
  return query(*this, pointer, WS_JSON_SIZE).number.integer;
}

std::string config_path(std::string_view relative) {
  return fmt::format("{}/share/wavesmith/{}", text_of(ws_test_root()), relative);
}

std::string read_file(const std::string& path) { return text_of(ws_test_read(path.c_str())); }

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  if (!contains(text, from))
    fail("there is no \"{}\" to replace in:\n{}", from, text);
  return text.replace(text.find(from), from.size(), to);
}

std::string error_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string quote(std::string_view word) {
  std::string result = "'";
  for (const char letter : word)
    result += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  return result + "'";
}

Outcome run_shell(const std::string& command) {
  const TemporaryFolder folder;
  const std::string line = fmt::format("({}\n) </dev/null >{} 2>{}", command,
                                       quote(folder.path("out")), quote(folder.path("err")));
  const int status = std::system(line.c_str()); // NOLINT(bugprone-command-processor)
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), folder.read("out"),
          folder.read("err")};
}

std::string executable_path() { return text_of(ws_test_root()) + "/bin/wavesmith"; }

Outcome run_wavesmith(const std::string& arguments) {
  return run_shell(quote(executable_path()) + " " + arguments);
}

TemporaryFolder::TemporaryFolder() : path_(fs::temp_directory_path() / "wavesmith-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr)
    fail("cannot make the folder {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::string TemporaryFolder::path(std::string_view name) const {
  return name.empty() ? path_ : fmt::format("{}/{}", path_, name);
}

std::string TemporaryFolder::write(std::string_view name, std::string_view bytes) const {
  std::string file = path(name);
  fs::create_directories(fs::path(file).parent_path());
  if (!(std::ofstream(file, std::ios::binary) << bytes << std::flush))
    fail("cannot write {}", file);
  return file;
}

bool TemporaryFolder::has(std::string_view name) const { return fs::exists(path(name)); }

struct TestGraph::State {
  ws_test_graph* test = nullptr;
  ~State() { ws_test_close(test); }
};

TestGraph::TestGraph(std::string_view source, const std::string& target)
    : TestGraph(source, target, "") {}

TestGraph::TestGraph(std::string_view source, const std::string& target,
                     const std::string& pipeline)
    : state_(std::make_unique<State>()) {
  checked(ws_test_open({source.data(), source.size()}, target.c_str(), pipeline.c_str(),
                       &state_->test));
}

TestGraph::TestGraph(TestGraph&&) noexcept = default;
TestGraph::~TestGraph() = default;

Graph TestGraph::graph() const { return Graph(ws_test_context(state_->test)); }

std::string TestGraph::text() const { return text_of(ws_test_print(state_->test)); }

void TestGraph::verify() const { checked(ws_test_verify(state_->test)); }

bool TestGraph::apply(const std::string& plugin, const std::string& options) {
  return checked(ws_test_apply(state_->test, plugin.c_str(), options.c_str())).number.integer != 0;
}

void TestGraph::apply_until(const std::string& pass, const std::vector<std::string>& settings) {
  std::vector<ws_test_text> texts;
  texts.reserve(settings.size());
  for (const std::string& setting : settings)
    texts.push_back({setting.data(), setting.size()});
  checked(ws_test_apply_until(state_->test, pass.c_str(), texts.data(), texts.size()));
}

void TestGraph::compile() { checked(ws_test_finish(state_->test)); }

std::string TestGraph::assemble(const std::string& assembly) {
  return text_of(ws_test_assemble(state_->test, assembly.c_str()));
}

void TestGraph::run(const std::string& runner, const ws_run& run, const std::string& options) {
  checked(ws_test_run(state_->test, runner.c_str(), &run, options.c_str()));
}

std::vector<std::string> TestGraph::remarks() const {
  return texts_of(ws_test_remarks(state_->test));
}

std::string TestGraph::file(std::string_view suffix) const {
  return text_of(ws_test_file(state_->test, std::string(suffix).c_str()));
}

std::vector<Value> TestGraph::launches() const {
  std::vector<Value> launches;
  while (const Value launch{graph().context(), ws_test_launch(state_->test, launches.size())})
    launches.push_back(launch);
  return launches;
}

std::vector<std::string> TestGraph::warnings() const {
  return texts_of(ws_test_warnings(state_->test));
}

Value TestGraph::report(std::string_view key) const {
  return {graph().context(), ws_test_report(state_->test, std::string(key).c_str())};
}

Outcome TestGraph::interpret(const std::string& arguments) const {
  return run_text(
      text(), fmt::format("--no-passes --runner {} {}", text_of(ws_test_interpreter()), arguments));
}

Outcome TestGraph::execute(const std::string& emitter, const std::string& arguments) const {
  return run_text(text(), fmt::format("--pass {} {}", quote(emitter), arguments));
}

} // namespace wavesmith::testing
