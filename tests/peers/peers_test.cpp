// Kernels from Triton and clang must run right in the emulator, with no finding.
#include <wavesmith/testing.hpp>

namespace {

using namespace wavesmith::testing;

const std::string folder = WAVESMITH_TEST_DIR "/";

Outcome run_file(const std::string& path, const std::string& arguments) {
  return run_wavesmith("run " + quote(path) + " --json " + arguments);
}

Json run_right(const std::string& peer, const std::string& arguments) {
  INFO(peer, " ", arguments);
  const Outcome outcome = run_file(folder + peer + ".toml", arguments);
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().size("/findings") == 0);
  return outcome.json();
}

// Runs Triton's 128x128x64 kernel with every copy of one instruction overwritten by s_nop.
Outcome run_without(std::string_view instruction) {
  const std::string name = "gfx942_f16_128x128x64";
  std::string code = read_file(folder + "triton/" + name + ".hsaco");
  for (size_t at = 0; at < code.size(); at += 4)
    if (code.compare(at, 4, instruction) == 0)
      code.replace(at, 4, std::string_view("\x00\x00\x80\xbf", 4));
  const TemporaryFolder copy;
  copy.write(name + ".hsaco", code);
  return run_file(copy.write("broken.toml", read_file(folder + "triton/" + name + ".toml")),
                  "--size m=128,n=128,k=256");
}

} // namespace

TEST_CASE("Triton's aligned GEMMs, ping-pong schedules among them") {
  for (const char* peer :
       {"f16_128x128x64", "f16_256x256x64", "bf16_256x128x64", "e4m3fnuz_256x128x128"})
    run_right(std::string("triton/gfx942_") + peer, "--size m=272,n=288,k=384");
}

TEST_CASE("Triton's GEMMs in f32, and with B stored k by n") {
  run_right("triton/gfx942_f32_128x128x16", "--size m=144,n=160,k=80");
  run_right("triton/gfx942_f16_128x128x64_kxn", "--size m=144,n=160,k=320");
}

TEST_CASE("Triton's GEMMs for gfx90a and gfx950, block-scaled fp4 among them") {
  run_right("triton/gfx90a_f16_128x128x32", "--size m=144,n=160,k=160");
  run_right("triton/gfx950_f16_256x256x64", "--size m=272,n=288,k=320");
  run_right("triton/gfx950_mxfp4_256x256x256", "--size m=272,n=288,k=1024");
}

TEST_CASE("Triton's GEMM for any size, stride and alignment") {
  run_right("triton/gfx942_f16_64x64x64_any",
            "--size m=77,n=131,k=203 --stride A=211 --offset B=1");
  run_right("triton/gfx942_f16_64x64x64_any", "--size m=1,n=1,k=1");
}

TEST_CASE("Triton's vector addition touches each byte once") {
  const Json report = run_right("triton/gfx942_vector_add", "--size i=5008");
  CHECK(report.integer("/traffic/X/read_bytes") == 4 * 5008);
  CHECK(report.integer("/traffic/Z/written_bytes") == 4 * 5008);
}

TEST_CASE("clang's GEMM") {
  const Json report = run_right("clang/gfx942_clang_mfma_gemm", "--size m=64,n=96,k=40");
  CHECK(report.integer("/executed/matrix") == 2 * 3 * 5);
  CHECK(report.integer("/resources/vgpr") == 28);
}

TEST_CASE("a peer without its barriers has a race") {
  const Outcome outcome = run_without({"\x00\x00\x8a\xbf", 4});
  CHECK(outcome.status == 1);
  CHECK(outcome.json().string("/findings/0/kind") == "lds_race");
}

TEST_CASE("a peer without its waits for lgkmcnt(0) has right values and still fails") {
  const Outcome outcome = run_without({"\x7f\xc0\x8c\xbf", 4});
  CHECK(outcome.status == 1);
  CHECK(outcome.json().integer("/check/mismatches") == 0);
  CHECK_CONTAINS(outcome.out, "it needs s_waitcnt lgkmcnt");
}
