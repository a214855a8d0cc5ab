#include "support.hpp"

Workplace::Workplace() {
  write("gemm.graph", read_file(WAVESMITH_TEST_DIR "/graphs/gemm.graph"));
  write("two_kernels.graph", read_file(WAVESMITH_TEST_DIR "/graphs/two_kernels.graph"));
  write("scale.toml", R"(name = "scale"
compute = "Z[i,j] = a * X[i,j]"

[types]
X = "f32"
Z = "f32"
a = "f32"
)");
  write("mock.toml", read_file(config_path("targets/gfx942.toml")));
  edit("mock.toml", "\"EmitAMDGPU\"", "\"MockEmitter\"");
  edit("mock.toml", "\"emulator\"", "\"MockRunner\"");
}

Outcome Workplace::run(const std::string& arguments) const {
  return run_shell(fmt::format("cd {} && TMPDIR={} WAVESMITH_PLUGIN_PATH={} {} {}", quote(path()),
                               quote(scratch_.path()), quote(":" TEST_PLUGINS),
                               quote(executable_path()), arguments));
}

std::string Workplace::failure(const std::string& arguments, int status) const {
  const auto files = [&] { return run_shell("find " + quote(path()) + " | sort").out; };
  const std::string before = files();
  const Outcome outcome = run(arguments + " --json");
  INFO(arguments, "\n", outcome.out, outcome.err);
  REQUIRE(outcome.status == status);
  CHECK(!outcome.json().boolean("/ok"));
  std::string message = outcome.json().string("/error/message");
  CHECK(outcome.err == "wavesmith: " + message + "\n");
  CHECK(files() == before);
  return message;
}

void Workplace::edit(std::string_view name, std::string_view from, std::string_view to) const {
  write(name, replaced(read(name), from, to));
}

std::string pass_names(const Outcome& outcome) {
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  const Json report = outcome.json();
  std::string names;
  for (size_t i = 0; i < report.size("/passes"); ++i)
    names += (i == 0 ? "" : " ") + report.string(fmt::format("/passes/{}/name", i));
  return names;
}
