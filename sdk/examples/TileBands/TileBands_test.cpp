#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string kernel = read_file(WAVESMITH_TEST_DIR "/kernel.toml");
const std::string pipeline = WAVESMITH_TEST_DIR "/pipeline.toml";
const std::string size = "m=8192,n=65536,k=4096";

Json run(const std::string& flags) {
  const Outcome outcome = run_wavesmith(
      fmt::format("run {} --json {}", quote(WAVESMITH_TEST_DIR "/kernel.toml"), flags));
  CHECK_RIGHT(outcome);
  return outcome.json();
}

double modelled_seconds(const std::string& flags) {
  return run(fmt::format("{0} --model --size {1} --for-size {1}", flags, size))
      .real("/model/seconds");
}

} // namespace

TEST_CASE("the model shows a gain over tiles that go row by row") {
  const TemporaryFolder folder;
  const std::string own =
      folder.write("own.toml", replaced(read_file(pipeline), "plugin_path", "#"));
  CHECK(1.05 * modelled_seconds("--pipeline " + quote(own)) <
        modelled_seconds("--skip RemapWorkgroups"));
}

TEST_CASE("every tile is still computed once, also in a last band that is lower") {
  TestGraph test(kernel, "", pipeline);
  test.apply_until("ScheduleMultiplyAndLDS", {"ChooseTiling.tile=[32, 32, 32]"});
  CHECK_CONTAINS(test.text(), "Map(");
  CHECK_RIGHT(test.execute("EmitAMDGPU", "--size m=200,n=96,k=64"));
}
