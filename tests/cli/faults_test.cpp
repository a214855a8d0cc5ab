// A plugin at fault gives status 3, its name, and a command that shows the fault again.
#include "support.hpp"

#include <filesystem>

namespace {

/// Returns the reproducer's input, once its command has failed in the same way from another folder.
std::string check_reproduced(const Workplace& place, const std::string& arguments,
                             const std::string& message) {
  const Outcome first = place.run(arguments + " --json");
  INFO(arguments, "\n", first.out, first.err);
  REQUIRE(first.status == 3);
  CHECK(first.json().string("/error/message").starts_with(message));
  const std::string command = first.json().string("/error/reproducer/command");
  CHECK(first.err.starts_with("wavesmith: " + message));
  CHECK(first.err.ends_with(command + "\n"));
  CHECK(!place.has("out"));

  const TemporaryFolder elsewhere;
  const Outcome again =
      run_shell(fmt::format("cd {0} && TMPDIR={0} {1}", quote(elsewhere.path()), command));
  CHECK(again.status == 3);
  CHECK_CONTAINS(again.err, message.substr(message.find(' ')));
  return read_file(first.json().string("/error/reproducer/file"));
}

} // namespace

TEST_CASE_FIXTURE(Workplace, "Each fault of a pass comes with the graph that the pass was given") {
  const std::string given = run("opt gemm.graph --pass Giver --pass WrongSign").out;
  for (const auto& [pass, act, message] : std::vector<std::array<std::string, 3>>{
           {"Probe", "fail", "Probe failed: it lost its way"},
           {"Probe", "crash", "Probe crashed: Segmentation fault"},
           {"Probe", "exit", "Probe ended the process"},
           {"Probe", "break", "Probe left a broken graph"},
           {"Probe", "hang --time-limit 0.5",
            "Probe did not finish within the time limit of 0.5 s"},
           {"UnrulyPass", "sleep --time-limit 0.5", "UnrulyPass did not finish"},
           {"UnrulyPass", "throw", "UnrulyPass threw an exception: past the ABI"},
           {"UnrulyPass", "throw_number", "UnrulyPass threw an exception"},
           {"UnrulyPass", "overflow", "UnrulyPass crashed: Segmentation fault"},
           {"UnrulyPass", "abort_on_thread", "UnrulyPass crashed: Aborted"}})
    CHECK(check_reproduced(*this,
                           fmt::format("opt gemm.graph -o out --pass Giver --pass WrongSign "
                                       "--pass {0} --set {0}.act={1}",
                                       pass, act),
                           message) == given);
}

TEST_CASE_FIXTURE(Workplace, "A reproducer needs neither the pipeline nor the current folder") {
  write("it's mine/Probe.so", read_file(TEST_PLUGINS "/Probe.so"));
  write("p.toml", R"(plugin_path = ["it's mine"]
pass = [{ name = "Probe" }, { name = "Probe" }]
options."Probe#1".act = "mark"
options."Probe#2".act = "crash")");
  CHECK_CONTAINS(check_reproduced(*this,
                                  "compile scale.toml --pipeline p.toml --target mock.toml -o out",
                                  "Probe#2 crashed"),
                 "mark: 1");
}

TEST_CASE_FIXTURE(Workplace, "Frontends and emitters get reproducers too") {
  write("front.toml", "frontend = 'UnrulyFrontend'");
  CHECK(check_reproduced(*this, "opt scale.toml --pipeline front.toml --target mock.toml",
                         "UnrulyFrontend threw") == read("scale.toml"));
  write("back.toml", "pass = [{ name = 'UnrulyEmitter' }]");
  check_reproduced(
      *this, "compile scale.toml --pipeline back.toml --set UnrulyEmitter.act=overflow -o out",
      "UnrulyEmitter crashed");
}

TEST_CASE_FIXTURE(Workplace, "A fault on the second try is reproduced with that try's options") {
  write("p.toml", R"(pass = [{ name = "Probe" }]
options.Probe.act = "refuse"
retry.Probe.act = "crash")");
  check_reproduced(*this, "opt gemm.graph --pipeline p.toml", "Probe crashed");
}

TEST_CASE_FIXTURE(Workplace, "A fault is still named when no reproducer can be made") {
  const Outcome outcome = run_shell(
      fmt::format("TMPDIR={} {} opt {} --plugin-path {} --pass Probe --set Probe.act=crash",
                  quote(path("none")), quote(executable_path()), quote(path("gemm.graph")),
                  quote(TEST_PLUGINS)));
  CHECK(outcome.status == 3);
  CHECK_CONTAINS(outcome.err, "no reproducer can be made");
  CHECK_CONTAINS(outcome.err, "Probe crashed");
}

TEST_CASE_FIXTURE(Workplace, "A reproducer that does not fit on the disk leaves no folder") {
  const TemporaryFolder temporary;
  const Outcome outcome =
      run_shell(fmt::format("TMPDIR={} prlimit --fsize=1000 {} opt {} --plugin-path {} --pass "
                            "Probe --set Probe.act=crash",
                            quote(temporary.path()), quote(executable_path()),
                            quote(path("gemm.graph")), quote(TEST_PLUGINS)));
  CHECK(outcome.status == 3);
  CHECK_CONTAINS(outcome.err, "no reproducer can be made: cannot write");
  CHECK(std::filesystem::is_empty(temporary.path()));
}
