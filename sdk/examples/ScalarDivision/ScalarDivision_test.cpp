#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

const std::string kernel = read_file(WAVESMITH_TEST_DIR "/kernel.toml");
/// Two kernels are compared at one size.
const std::string size = "--size i=64,j=1024";

/// Compiles the kernel, with the pass or without, and checks it in the emulator.
Json run(bool with_pass, const std::string& arguments) {
  TestGraph test(kernel);
  test.apply_until("ConstantPropagation");
  if (with_pass)
    REQUIRE(test.apply("ScalarDivision"));
  test.apply_until("ScheduleMultiplyAndLDS");
  const Outcome outcome = test.execute("EmitAMDGPU", arguments);
  CHECK_RIGHT(outcome);
  return outcome.json();
}

} // namespace

TEST_CASE("the kernel stays right") { run(true, ""); }

TEST_CASE("the kernel executes under half as many vector instructions") {
  CHECK(2 * run(true, size).integer("/executed/valu") < run(false, size).integer("/executed/valu"));
}

TEST_CASE("the quotients keep every bit, even where an f32 reciprocal would be subnormal") {
  const TemporaryFolder folder;
  for (const std::string temperature : {"41", "-0.7", "3e38", "0", "inf"}) {
    CAPTURE(temperature);
    const std::string flags = fmt::format("{} --arg temperature={} --output Y=", size, temperature);
    run(false, flags + quote(folder.path("divided.npy")));
    run(true, flags + quote(folder.path("multiplied.npy")));
    CHECK((folder.read("divided.npy") == folder.read("multiplied.npy")));
  }
}

TEST_CASE("a divisor that varies is left alone, with a remark") {
  TestGraph test(replaced(kernel, "X[i,j] / temperature", "temperature / X[i,j]"));
  CHECK_FALSE(test.apply("ScalarDivision"));
  CHECK_CONTAINS(test.remarks().at(0), "is not known at launch");
}
