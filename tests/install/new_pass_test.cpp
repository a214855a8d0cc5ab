// What `new-pass` writes and refuses. tutorial.sh builds such a project.
#include <wavesmith/testing.hpp>

using namespace wavesmith::testing;

namespace {

Outcome new_pass(const TemporaryFolder& folder, const std::string& arguments) {
  return run_shell("cd " + quote(folder.path()) + " && " + quote(executable_path()) + " new-pass " +
                   arguments);
}

std::string listing(const TemporaryFolder& folder) {
  return run_shell("cd " + quote(folder.path()) + " && find . -mindepth 1 | sort").out;
}

} // namespace

TEST_CASE("the project carries the pass's name, and by default so does its folder") {
  const TemporaryFolder folder;
  CHECK_RIGHT(new_pass(folder, "NotMyPass2"));
  CHECK_CONTAINS(folder.read("NotMyPass2/NotMyPass2.cpp"), ".name = \"NotMyPass2\"");
  CHECK_CONTAINS(folder.read("NotMyPass2/NotMyPass2_test.cpp"), "apply(\"NotMyPass2\"");
  CHECK_CONTAINS(folder.read("NotMyPass2/pipeline.toml"), "name = \"NotMyPass2\"");
}

TEST_CASE("the printed commands keep an awkward folder one word") {
  const TemporaryFolder folder;
  const std::string place = "it's $HOME/a b";
  const Outcome outcome = new_pass(folder, "Fine -o " + quote(place));
  CHECK(folder.has(place + "/Fine.cpp"));
  const size_t start = outcome.out.find("cmake -S");
  const std::string line = outcome.out.substr(start, outcome.out.find('\n', start) - start);
  CHECK(run_shell("set -- " + line + "; printf %s \"$3\"").out == place);
}

TEST_CASE("a bad name is refused, and nothing is written") {
  const TemporaryFolder folder;
  const std::vector<std::pair<std::string, std::string>> cases{{"", "cannot name a pass"},
                                                               {"my-pass", "cannot name a pass"},
                                                               {"../Up", "cannot name a pass"},
                                                               {"2nd", "starting with a letter"},
                                                               {"Größe", "ASCII"},
                                                               {std::string(65, 'a'), "up to 64"},
                                                               {"test", "CMake needs that name"},
                                                               {"Simplify", "is a shipped plugin"}};
  for (const auto& [name, message] : cases) {
    const Outcome outcome = new_pass(folder, quote(name) + " -o project");
    CHECK(outcome.status == 2);
    CHECK_CONTAINS(outcome.err, message);
  }
  CHECK(listing(folder).empty());
}

TEST_CASE("one file in the way stops the whole project") {
  const TemporaryFolder folder;
  folder.write("project/pipeline.toml", "mine");
  const Outcome outcome = new_pass(folder, "Fine -o project");
  CHECK(outcome.status == 2);
  CHECK_CONTAINS(outcome.err, "project/pipeline.toml exists already");
  CHECK_CONTAINS(new_pass(folder, "Fine -o project/pipeline.toml").err, "is not a folder");
  CHECK(listing(folder) == "./project\n./project/pipeline.toml\n");
  CHECK(folder.read("project/pipeline.toml") == "mine");
}
