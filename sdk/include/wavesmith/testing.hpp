// Support for the test suites of plugins. Plugins are loaded through the real loader, from
// WAVESMITH_PLUGIN_PATH and then from the shipped folder.
//
//   TEST_CASE("MyPass fires") {
//     testing::TestGraph test(testing::read_file(testing::config_path("kernels/gemm_f16.toml")));
//     test.apply("ChooseTiling", "tile = [64, 64, 32]");
//     CHECK(test.apply("MyPass"));
//     CHECK_RIGHT(test.interpret());
//   }
#pragma once

#include <wavesmith/c/runner.h>
#include <wavesmith/graph.hpp>

#include <doctest/doctest.h>

#include <functional>
#include <memory>
#include <string>

#pragma GCC visibility push(default)
namespace wavesmith::testing {

/// A JSON document. Each query takes a JSON pointer, such as "/findings/0/kind", and all but
/// `has` throw if nothing of that type is there.
class Json {
public:
  explicit Json(std::string text) : text_(std::move(text)) {}

  bool has(const std::string& pointer) const;
  bool boolean(const std::string& pointer) const;
  int64_t integer(const std::string& pointer) const;
  double real(const std::string& pointer) const;
  std::string string(const std::string& pointer) const;
  size_t size(const std::string& pointer) const; ///< of a list or a table
  const std::string& text() const { return text_; }

private:
  std::string text_;
};

/// How a command ended.
struct Outcome {
  int status;
  std::string out;
  std::string err;

  Json json() const { return Json(out); }
};

/// Runs the wavesmith executable. A shell splits `arguments`, so put paths through quote().
Outcome run_wavesmith(const std::string& arguments);
Outcome run_shell(const std::string& command);
std::string quote(std::string_view word);
std::string executable_path();

/// A shipped file, such as "kernels/gemm_f16.toml" or "targets/gfx942.toml".
std::string config_path(std::string_view relative);
std::string read_file(const std::string& path);

inline bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
/// The text with the first `from` replaced. Throws if there is none.
std::string replaced(std::string text, std::string_view from, std::string_view to);
/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Is removed, with all in it, when it goes out of scope.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string path(std::string_view name = "") const;
  /// Makes any folders on the way, and returns the file's path.
  std::string write(std::string_view name, std::string_view bytes) const;
  std::string read(std::string_view name) const { return read_file(path(name)); }
  bool has(std::string_view name) const;

private:
  std::string path_;
};

/// One graph with its target. Whatever fails throws wavesmith::Error.
class TestGraph {
public:
  /// `source` is graph text, which is verified, or a kernel file's text, which goes through the
  /// default pipeline's frontend. With neither the graph is empty, which is enough for `assemble`
  /// and for runners of code. `target` is a shipped name or a path; without one it is the graph
  /// text's own, or else the default.
  explicit TestGraph(std::string_view source = "", const std::string& target = "");
  /// The same with a pipeline of your own in place of the default one: a path or a shipped name.
  TestGraph(std::string_view source, const std::string& target, const std::string& pipeline);
  TestGraph(TestGraph&&) noexcept;
  ~TestGraph();

  Graph graph() const;
  std::string text() const;
  /// Runs the verifier, after edits that the test itself made.
  void verify() const;

  /// Checks the contract of a pass, a machine pass or an emitter, runs it and verifies the graph.
  /// `options` is TOML. Returns whether the graph changed.
  bool apply(const std::string& plugin, const std::string& options = "");
  /// Runs the pipeline from where the graph stands, up to and including `pass`. `settings`
  /// are what --set takes, such as "ChooseTiling.tile=[64, 64, 32]".
  void apply_until(const std::string& pass, const std::vector<std::string>& settings = {});
  /// Runs all that the pipeline has left, with its emitter.
  void compile();
  /// The code that the target's emitter makes of assembly text.
  std::string assemble(const std::string& assembly);
  /// Hands `run` to a runner plugin in this process.
  void run(const std::string& runner, const ws_run& run, const std::string& options = "");

  // What the last plugin gave.
  std::vector<std::string> remarks() const;
  std::vector<std::string> warnings() const;
  std::string file(std::string_view suffix) const; ///< such as ".s"
  std::vector<Value> launches() const;
  Value report(std::string_view key) const; ///< empty if it was not reported

  /// Runs the graph as it stands in the interpreter and checks it against its formula, through
  /// `wavesmith run --json` with these further arguments. Sizes that they leave out are chosen to
  /// reach every branch.
  Outcome interpret(const std::string& arguments = "") const;
  /// The same for the code that `emitter` makes of the graph as it stands, in the target's runner.
  Outcome execute(const std::string& emitter, const std::string& arguments = "") const;

private:
  struct State;
  std::unique_ptr<State> state_;
};

} // namespace wavesmith::testing
#pragma GCC visibility pop

/// Checks that a command ended with status 0, and shows its output if not.
#define CHECK_RIGHT(...)                                                                           \
  [](const ::wavesmith::testing::Outcome& checked) {                                               \
    CHECK_MESSAGE(checked.status == 0, checked.out, checked.err);                                  \
  }(__VA_ARGS__)

/// Checks that a text holds another, and shows both if not.
#define CHECK_CONTAINS(text, part)                                                                 \
  [](std::string_view whole, std::string_view wanted) {                                            \
    CHECK_MESSAGE(::wavesmith::testing::contains(whole, wanted), std::string(whole),               \
                  "\nlacks: ", std::string(wanted));                                               \
  }(text, part)
