// Pipeline files, the flags that change them, and contracts.
#include "support.hpp"

namespace {

struct Pipelines : Workplace {
  Pipelines() {
    write("base/base.toml", R"([[pass]]
name = "Probe"
[[pass]]
name = "Giver"
[[pass]]
name = "Needer"
[[pass]]
name = "Probe"
[[pass]]
name = "MockEmitter"
[options.Probe]
count = 2
ratio = 2
)");
  }

  /// The command that compiles with a pipeline whose lines from the second on are `text`.
  std::string with(const std::string& text) const {
    write("p.toml", "extends = 'base/base.toml'\n" + text);
    return "compile scale.toml --target mock.toml -o out --pipeline p.toml ";
  }
  std::string passes(const std::string& text, const std::string& flags = "") const {
    return pass_names(run(with(text) + "--json " + flags));
  }
};

std::string pass(const std::string& name, const std::string& anchor) {
  return fmt::format("[[pass]]\nname = '{}'\n{}\n", name, anchor);
}

} // namespace

TEST_CASE_FIXTURE(Pipelines, "Anchors place a pass, and resolve before skips") {
  CHECK(passes("") == "Probe Giver Needer Probe MockEmitter");
  CHECK(passes(pass("Early", "before = 'Giver'") + pass("Spoiler", "after = 'Probe#2'")) ==
        "Probe Early Giver Needer Probe Spoiler MockEmitter");
  CHECK(passes(pass("Early", "replace = 'Probe'")) == "Early Giver Needer Probe MockEmitter");
  CHECK(passes("skip = ['Needer']\n" + pass("Spoiler", "after = 'Needer'")) ==
        "Probe Giver Spoiler Probe MockEmitter");
}

TEST_CASE_FIXTURE(Pipelines, "A bare name skips every use, and a number just one") {
  CHECK(passes("", "--skip Probe") == "Giver Needer MockEmitter");
  CHECK(passes("", "--skip Probe#1") == "Giver Needer Probe MockEmitter");
  CHECK(passes("skip = ['Probe#2']") == "Probe Giver Needer MockEmitter");
}

TEST_CASE_FIXTURE(Pipelines, "Flags override the file, which overrides its base and the defaults") {
  const Json report =
      run(with("[options.'Probe#2']\ncount = 3\neager = true\ntile = [1]") +
          "--json --set Probe#2.tile=[9] --set Probe.act=16 --set 'Probe#2.tile=[4, 5]'")
          .json();
  CHECK(report.integer("/passes/0/options/count") == 2);
  CHECK(!report.boolean("/passes/0/options/eager"));
  CHECK(report.string("/passes/0/options/act") == "16");
  CHECK(report.integer("/passes/3/options/count") == 3);
  CHECK(report.real("/passes/3/options/ratio") == 2);
  CHECK(report.integer("/passes/3/options/tile/1") == 5);
}

TEST_CASE_FIXTURE(Pipelines, "--print-pipeline writes a file that gives the same pipeline") {
  const std::string flags = "--skip Needer --set Probe#2.count=5 --set 'Giver.act=a\"b' ";
  write("flat.toml", run(with("") + flags + "--print-pipeline").out);
  CHECK(!has("out"));
  const Outcome again =
      run("compile scale.toml --target mock.toml -o out --pipeline flat.toml --json");
  CHECK(pass_names(again) == "Probe Giver Probe MockEmitter");
  CHECK(again.out == run(with("") + flags + "--json").out);
}

TEST_CASE_FIXTURE(Pipelines, "A mistake in a pipeline file gives its line and the nearest name") {
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {"skips = []", "p.toml:2: unknown key 'skips'; did you mean 'skip'?"},
           {"skip = 'Probe'", "p.toml:2: 'skip' takes a list"},
           {"skip = ['Probe'", "p.toml:2:"},
           {"skip = ['Giverr']",
            "p.toml:2: the pipeline has no pass 'Giverr'; did you mean 'Giver'?"},
           {"skip = ['MockEmitter']", "p.toml:2: MockEmitter is the emitter"},
           {"plugin_path = ['gone']", "p.toml:2: there is no plugin folder gone"},
           {pass("Early", "afer = 'Giver'"), "p.toml:4: unknown key 'afer' in pass; did you mean"},
           {pass("Early", "after = 'Probe#3'"), "p.toml:4: the pipeline has no pass 'Probe#3'"},
           {pass("Early", ""), "p.toml:2: say where Early goes"},
           {pass("Early", "after = 'Probe'\nbefore = 'Giver'"),
            "p.toml:5: a pass cannot have both"},
           {"[[pass]]\nafter = 'Probe'", "p.toml:2: the key 'name' is missing"},
           {"[options.Porbe]\ncount = 1", "p.toml:2: the pipeline has no pass 'Porbe'"},
           {"[options.Probe]\ntyle = [1]",
            "p.toml:3: Probe has no option 'tyle'; did you mean 'tile'?"},
           {"skip = ['Probe']\n[options.Probe]\ntyle = [1]", "p.toml:4: Probe has no option"},
           {"[options.Probe]\ntile = [1, 'a']", "p.toml:3: 'tile' takes a list of whole numbers"},
           {"[options.Probe]\neager = 1", "p.toml:3: 'eager' takes true or false"}})
    CHECK_CONTAINS(failure(with(text)), message);
  const std::string command = with("");
  write("base/base.toml", "extends = '../p.toml'");
  CHECK_CONTAINS(failure(command), "base/base.toml:1: the pipeline base/../p.toml extends itself");
  write("base/base.toml", "extends = 'defualt'");
  CHECK_CONTAINS(failure(command),
                 "base.toml:1: unknown pipeline 'defualt'; did you mean 'default'?");
}

TEST_CASE_FIXTURE(Pipelines, "A mistake in a flag names the flag") {
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"--set Probe.tyle=[1]", "--set Probe.tyle=[1]: Probe has no option 'tyle'"},
           {"--set Probe.count=many", "--set Probe.count=many: 'count' takes a whole number"},
           {"--set Probe=1.5", "write it as PASS.OPTION=VALUE"},
           {"--set Probe.count=1 --skip Probe", "Probe will not run, because of --skip Probe"},
           {"--set Needer.count=1 --until Giver", "Needer will not run"},
           {"--dump-after Porbe", "no pass 'Porbe' will run; did you mean 'Probe'?"},
           {"--for-size q=1", "--for-size q=1: the formula has no index 'q'"},
           {"--sikp", "--sikp"}})
    CHECK_CONTAINS(failure(with("") + flags), message);
}

TEST_CASE_FIXTURE(Pipelines, "A broken contract is refused before any pass runs, with a remedy") {
  const std::string would_crash = "--set Probe#1.act=crash ";
  CHECK(failure(with("") + would_crash + "--skip Giver") ==
        "--skip Giver: Needer needs the property 'given', which the skipped pass Giver would "
        "establish");
  CHECK(failure(with(pass("Needer", "before = 'Giver'")) + would_crash) ==
        "p.toml:3: Needer needs the property 'given', which Giver (base/base.toml:4) establishes "
        "only later; put Needer after it");
  CHECK(failure(with(pass("Spoiler", "after = 'Giver'")) + would_crash) ==
        "base/base.toml:6: Needer needs the property 'given', which Spoiler (p.toml:3) invalidates "
        "before it; Giver would establish it again");
  CHECK(failure(with(pass("Early", "after = 'Giver'")) + would_crash) ==
        "p.toml:3: Early must run before the property 'given' holds; put it before Giver "
        "(base/base.toml:4)");
  CHECK(failure("opt gemm.graph --pass Needer") ==
        "--pass Needer: Needer needs the property 'given'; run Giver before it");
}

TEST_CASE_FIXTURE(Pipelines, "Graph text goes on after the pass that it records") {
  const std::string flags = " --pipeline base/base.toml --json";
  CHECK(pass_names(run("opt scale.toml --target mock.toml --until Giver -o half.graph" + flags)) ==
        "Probe Giver");
  CHECK(pass_names(run("opt half.graph -o whole.graph" + flags)) == "Needer Probe");
  CHECK(pass_names(run("compile whole.graph -o out" + flags)) == "MockEmitter");
  CHECK_CONTAINS(failure("opt half.graph --pass Early"), "the graph already has it");
  CHECK_CONTAINS(failure("opt half.graph --target gfx942"), "was made for the target mock.toml");
  CHECK_CONTAINS(failure("opt half.graph"),
                 "half.graph, in 'after': the pipeline has no pass 'Giver'");
}

TEST_CASE_FIXTURE(Pipelines, "Dumps and timings go to standard error") {
  const Outcome one = run(with("") + "--dump-after Giver --for-size i=16 --json");
  CHECK(one.json().boolean("/ok"));
  CHECK_CONTAINS(one.err, "after: \"Giver\"");
  CHECK_CONTAINS(one.err, "for_size: {i: 16}");
  CHECK(!contains(one.err, "Needer"));
  CHECK_CONTAINS(run(with("") + "--dump-after all").err, "# unchanged after Probe#2");
  CHECK_CONTAINS(run(with("") + "--time-passes").err, "Probe#2");
}
