// Finding and loading plugins, and what happens when one is at fault.
#include "support.hpp"

TEST_CASE_FIXTURE(Workplace, "A pass in plain C reads its options, edits the graph and remarks") {
  const Outcome outcome =
      run("opt gemm.graph --pass Probe --set Probe.act=mark --set Probe.count=7 --remarks");
  CHECK_CONTAINS(outcome.out, "mark: 7");
  CHECK_CONTAINS(outcome.out, "after: \"Probe\"");
  CHECK(outcome.err == "Probe: mark\n");
  CHECK(run("opt gemm.graph --pass Probe").err.empty());
}

TEST_CASE_FIXTURE(Workplace, "A pass has changed the graph only if it edited it") {
  const Json report =
      run("opt gemm.graph --pass Giver --pass Probe --set Probe.act=mark --json").json();
  CHECK(!report.boolean("/passes/0/changed"));
  CHECK(report.boolean("/passes/1/changed"));
  CHECK(report.string("/passes/1/remarks/0") == "mark");
}

TEST_CASE_FIXTURE(Workplace, "A file that is no usable plugin is named, with the line that asks") {
  write("own/Text.so", std::string(200, 'x'));
  write("own/Renamed.so", read_file(TEST_PLUGINS "/Probe.so"));
  for (const auto& [name, cause] : std::vector<std::pair<std::string, std::string>>{
           {"Text", "own/Text.so is not a usable plugin: it cannot be loaded"},
           {"Renamed", "it calls itself 'Probe'"},
           {"NoSymbol", "does not export the symbol 'wavesmith_plugin'"},
           {"NewerAbi", "built for ABI version 2, but this wavesmith has version 1"},
           {"ShortDescriptor", "'struct_size' is 8"},
           {"NewerApi", "built for a newer wavesmith"},
           {"NullSummary", "'summary' is null"},
           {"NullApply", "'apply' is null"},
           {"NullHelp", "'options[0].help' is null"},
           {"WrongDefault", "a default is wrong: 'count' takes a whole number"},
           {"Prboe", "did you mean 'Probe'?"},
           {"MockRunner", "has the role 'code runner', but this place needs the role 'pass'"}}) {
    write("p.toml", fmt::format("plugin_path = ['own', '{}']\n[[pass]]\nname = '{}'\n",
                                BROKEN_PLUGINS, name));
    const std::string message =
        failure("compile scale.toml --target mock.toml --pipeline p.toml -o out");
    CHECK_MESSAGE(message.starts_with("p.toml:3: "), message);
    CHECK_CONTAINS(message, cause);
  }
}

TEST_CASE_FIXTURE(Workplace,
                  "Flags come before the pipeline's folders, and those before the rest") {
  for (const char* file : {"Probe.so", "flag/Probe.so", "sub/file/Probe.so"})
    write(file, read_file(TEST_PLUGINS "/Probe.so"));
  write("sub/p.toml", "plugin_path = ['file']");
  const auto winner = [&](const std::string& flags) {
    return run("plugins Probe --json " + flags).json().string("/file");
  };
  CHECK(winner("") == TEST_PLUGINS "/Probe.so");
  CHECK_CONTAINS(winner("--pipeline sub/p.toml"), "sub/file/Probe.so");
  CHECK_CONTAINS(winner("--pipeline sub/p.toml --plugin-path flag"), "flag/Probe.so");
  CHECK_CONTAINS(failure("plugins --plugin-path nowhere"), "there is no plugin folder nowhere");
}

TEST_CASE_FIXTURE(Workplace,
                  "plugins shows options and contracts, and a broken file hides nothing") {
  const Json needer = run("plugins Needer --json").json();
  CHECK(needer.string("/needs/0") == "given");
  CHECK(needer.integer("/options/4/default/1") == 2);
  CHECK_CONTAINS(run("plugins Needer").out, "tile = [2, 2]  (integers)");

  write("own/Empty.so", "");
  const Outcome listing = run("plugins --plugin-path own");
  CHECK(listing.status == 2);
  CHECK_CONTAINS(listing.out, "MockRunner");
  CHECK_CONTAINS(listing.err, "own/Empty.so is not a usable plugin");
  CHECK_RIGHT(run("opt gemm.graph --pass Probe --plugin-path own"));
}

TEST_CASE_FIXTURE(Workplace, "A plugin that refuses gives status 2, and no reproducer") {
  CHECK(failure("opt gemm.graph -o out.graph --pass Probe --set Probe.act=refuse") ==
        "Probe: this graph is not to its taste");
}

TEST_CASE_FIXTURE(Workplace, "A compiled kernel records each plugin, the ones that won") {
  write("own/Probe.so", read_file(TEST_PLUGINS "/Probe.so") + "differs");
  write("tuned.toml", "pass = [{ name = 'Probe' }]\noptions.Probe.count = 7");
  const std::string hash = run_shell("xxh128sum " + quote(path("own/Probe.so"))).out.substr(0, 32);
  const Json probe = run("plugins Probe --plugin-path own --json").json();
  CHECK(probe.string("/xxh128") == hash);
  CHECK(probe.string("/replaces/0") == TEST_PLUGINS "/Probe.so");
  CHECK_CONTAINS(run("plugins --plugin-path own").out,
                 "own/Probe.so\n  replaces " TEST_PLUGINS "/Probe.so\n");

  CHECK_RIGHT(run("compile scale.toml --target mock.toml --pipeline tuned.toml --plugin-path own "
                  "-o out"));
  const std::string kernel = read("out/scale.toml");
  CHECK_CONTAINS(kernel, "pipeline = \"tuned\"");
  CHECK_CONTAINS(kernel, "{ name = \"Probe\", version = \"1.0\", xxh128 = \"" + hash +
                             "\", options = { act = \"idle\", count = 7,");
  CHECK_CONTAINS(kernel, "{ name = \"MockEmitter\"");
  CHECK_RIGHT(run("run out/scale.toml --size i=3,j=5"));
}

TEST_CASE_FIXTURE(Workplace, "--check-each names the first pass that changes the result") {
  const std::string passes = "gemm.graph --pass Giver --pass WrongSign --pass Probe "
                             "--set Probe.act=mark --check-each";
  CHECK_CONTAINS(failure("opt -o out.graph " + passes, 1),
                 "WrongSign is the first pass that changes the result");
  const Outcome outcome = run("run --runner interpreter --size m=5,n=6,k=7 --json " + passes);
  CHECK(outcome.status == 1);
  CHECK(outcome.json().string("/error/pass") == "WrongSign");
  CHECK_CONTAINS(outcome.err, "--size m=5,n=6,k=7");
  CHECK_RIGHT(run("opt --set WrongSign.act=idle " + passes));
}

TEST_CASE_FIXTURE(Workplace, "--check-each sees a fault that a later pass hides") {
  const std::string twice =
      "run gemm.graph --runner interpreter --size m=5,n=6,k=7 --pass WrongSign --pass WrongSign";
  CHECK_RIGHT(run(twice));
  CHECK_CONTAINS(failure(twice + " --check-each", 1), "WrongSign is the first");
}

TEST_CASE_FIXTURE(Workplace, "--check-each blames no pass for a graph that was wrong already") {
  edit("gemm.graph", "scale(beta,", "scale(alpha,");
  CHECK_CONTAINS(failure("opt gemm.graph --pass Giver --check-each", 1),
                 "gemm.graph is wrong before any pass runs");
}
