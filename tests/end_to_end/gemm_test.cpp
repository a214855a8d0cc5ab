// The shipped GEMMs, from the kernel file to the emulator.
#include "support.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <sstream>

using namespace wavesmith::testing;

namespace {

using Lines = std::vector<std::string>;

std::vector<std::string> tilings() {
  std::vector<std::string> all;
  for (const char* tile : {"64,64,32", "128,128,64", "256,128,64"})
    for (const char* instruction : {"16,16,16", "32,32,8"})
      all.push_back(
          fmt::format("--set 'ChooseTiling.tile=[{}]' --set 'ChooseTiling.instruction=[{}]'", tile,
                      instruction));
  return all;
}

size_t count(const Lines& lines, std::string_view part) {
  return std::ranges::count_if(lines,
                               [&](const std::string& line) { return contains(line, part); });
}

/// The single-block loop of an assembly file that holds the most matrix instructions.
Lines main_loop(const std::string& assembly) {
  Lines best;
  Lines block;
  std::string label;
  std::istringstream stream(assembly);
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with(".L")) {
      label = line.substr(0, line.find(':'));
      block.clear();
      continue;
    }
    block.push_back(line);
    if (contains(line, "s_cbranch") && line.ends_with(label) &&
        count(block, "v_mfma") > count(best, "v_mfma"))
      best = block;
  }
  return best;
}

/// Between a load and the wait for it, in the loop's steady state.
size_t multiplies_in_shortest_flight(const Lines& loop) {
  std::deque<size_t> issued;
  size_t now = 0;
  size_t least = SIZE_MAX;
  for (int round = 0; round < 3; ++round)
    for (const std::string& line : loop) {
      now += contains(line, "v_mfma") ? 1 : 0;
      if (contains(line, "buffer_load"))
        issued.push_back(now);
      const size_t at = line.find("vmcnt(");
      for (; at != std::string::npos && issued.size() > std::stoul(line.substr(at + 6));
           issued.pop_front())
        least = round == 2 ? std::min(least, now - issued.front()) : least;
    }
  return least;
}

} // namespace

TEST_CASE("both kernels are right at ragged sizes and strides, however they are tiled") {
  for (const std::string pipeline : {"default", "minimal"})
    for (const std::string& tiling : tilings()) {
      const std::string flags = fmt::format("--pipeline {} {} ", pipeline, tiling);
      check_run(shipped_kernel("gemm_f16"),
                flags + "--size m=259,n=131,k=203 --stride A=205 --stride D=133 --offset B=1");
      check_run(shipped_kernel("gemm_f16_aligned"),
                flags + "--size m=272,n=144,k=192 --stride B=200 --stride C=160");
    }
}

TEST_CASE("the main loop loads wide and a step ahead, reads LDS wide, and counts its waits") {
  for (const std::string kernel : {"gemm_f16", "gemm_f16_aligned"})
    for (const std::string& tiling : tilings()) {
      INFO(kernel, " ", tiling);
      const TemporaryFolder out;
      const Outcome compiled = run_wavesmith(fmt::format(
          "compile {} {} --json -o {}", shipped_kernel(kernel), tiling, quote(out.path())));
      REQUIRE(compiled.status == 0);
      CHECK(compiled.json().integer("/resources/scratch_bytes") == 0);

      const Lines loop = main_loop(out.read(kernel + ".s"));
      const size_t loads = count(loop, "buffer_load_dwordx4");
      REQUIRE(loads > 0);
      CHECK(count(loop, "_load_") == loads);
      CHECK(count(loop, "ds_write_b128") == loads);
      CHECK(count(loop, "ds_read_b128") > 0);
      CHECK(count(loop, "ds_read") == count(loop, "ds_read_b128"));
      CHECK(count(loop, "\tv_") == count(loop, "v_mfma"));
      CHECK(multiplies_in_shortest_flight(loop) >= count(loop, "v_mfma") * 3 / 8);
    }
}

TEST_CASE("each input is read once for each tile that needs it, with no bank conflict") {
  const Json report =
      run_wavesmith("run " + shipped_kernel("gemm_f16") + " --size m=512,n=768,k=320 --json")
          .json();
  CHECK(report.boolean("/ok"));
  CHECK(report.integer("/traffic/A/read_bytes") == 512 * 320 * 2 * 3);
  CHECK(report.integer("/traffic/B/read_bytes") == 768 * 320 * 2 * 2);
  CHECK(report.integer("/traffic/D/written_bytes") == 512 * 768 * 2);
  CHECK(report.integer("/lds_conflict_cycles") == 0);
}

TEST_CASE("overlapping rows, an infinite operand that is not needed, and strides at the guard") {
  for (const char* arguments : {"--size m=70,n=70,k=70 --arg alpha=0 --fill A=inf",
                                "--size m=40,n=40,k=200 --stride A=0 --stride B=3",
                                "--size m=260,n=264,k=192 --stride B=1048576 --stride D=1048576",
                                "--size m=130,n=136,k=192 --stride B=2097152 --stride D=2097152"})
    check_run(shipped_kernel("gemm_f16"), arguments);
}

TEST_CASE("every pipelining is right for every short trip count") {
  for (const char* option : {"depth=1", "depth=2", "lds_buffers=2"})
    for (int steps = 1; steps <= 6; ++steps)
      check_run(shipped_kernel("gemm_f16_aligned"),
                fmt::format("--size m=80,n=48,k={} --set AddPrefetch.{} "
                            "--set 'ChooseTiling.tile=[64,64,64]'",
                            steps * 64, option));
}

TEST_CASE("each optimisation can be skipped") {
  for (const char* pass :
       {"ConnectWorkgroups", "ConstantPropagation", "RemapWorkgroups", "AddPingPong",
        "DeferMultiplies", "AddTailLoop", "VersionAccesses", "AddLDS", "SwizzleLDS", "AddPrefetch",
        "AddDirect2LDS", "Simplify", "VectorizeAccesses", "FastDivision",
        "LaunchTimeSubExpressions", "HoistLoopInvariant", "CleanArguments",
        "RemoveImplicitScheduling", "ScheduleMultiplyAndLDS"})
    for (const bool direct : {false, pass != std::string_view("AddLDS")})
      check_run(shipped_kernel("gemm_f16"),
                fmt::format("--size m=140,n=133,k=200 --skip {} {}", pass,
                            direct ? "--set AddLDS.direct=true" : ""));
}

TEST_CASE("the graph is right after every pass") {
  for (const char* direct : {"false", "true"})
    check_run(shipped_kernel("gemm_f16"),
              fmt::format("--size m=140,n=133,k=200 --check-each --set AddLDS.direct={}", direct));
}

TEST_CASE("going through graph text at any stage gives the same code") {
  const TemporaryFolder folder;
  const auto code_of = [&](const std::string& file) {
    return run_wavesmith(fmt::format("compile {} --json -o {}", file, quote(folder.path("out"))))
        .json()
        .string("/code_sha256");
  };
  const std::string direct = code_of(shipped_kernel("gemm_f16"));
  for (const char* pass : {"LowerTile", "AddLDS", "AddPrefetch", "UnrollTiles", "LowerArguments"}) {
    INFO(pass);
    const Outcome text = run_wavesmith("opt " + shipped_kernel("gemm_f16") + " --until " + pass);
    CHECK(code_of(quote(folder.write("stage.graph", text.out))) == direct);
  }
}

TEST_CASE("breaking the emitted assembly by hand is caught at the instruction that suffers") {
  const TemporaryFolder out;
  CHECK_RIGHT(run_wavesmith("compile " + shipped_kernel("gemm_f16") + " -o " + quote(out.path())));
  const std::string file =
      out.write("edited.toml", replaced(out.read("gemm_f16.toml"), "gemm_f16.hsaco", "edited.s"));
  const auto run_with = [&](const std::string& assembly) {
    out.write("edited.s", assembly);
    return run_wavesmith("run " + quote(file) + " --size m=100,n=128,k=259 --json");
  };
  const std::string assembly = out.read("gemm_f16.s");
  CHECK_RIGHT(run_with(assembly));

  for (const auto& [dropped, kind, instruction] :
       {std::array<std::string, 3>{"s_waitcnt vmcnt(4)", "wait", "ds_write_b128"},
        {"s_barrier", "lds_race", "ds_"},
        {"s_nop", "hazard", "v_"}}) {
    CAPTURE(dropped);
    std::string edited = assembly;
    for (size_t at = 0; (at = edited.find("\t" + dropped, at)) != std::string::npos;)
      edited[at] = ';';
    const Outcome broken = run_with(edited);
    CHECK(broken.status == 1);
    CHECK(broken.json().string("/findings/0/kind") == kind);
    CHECK_CONTAINS(broken.json().string("/findings/0/instruction"), instruction);
  }
}

TEST_CASE("a kernel that the large tile has no registers for gets a smaller one") {
  const TemporaryFolder folder;
  const std::string file = folder.write("heavy.toml", R"toml(name = "heavy"
    compute = "D[m,n] = sum(A[m,k] * B[n,k]) + a * C[m,n] + b * E[m,n]"
    types = {A = "f16", B = "f16", C = "f32", D = "f16", E = "f32", a = "f32", b = "f32"})toml");
  const std::string command = "run " + quote(file) + " --size m=70,n=50,k=90 --remarks ";
  const Outcome retried = run_wavesmith(command + "--json");
  CHECK_RIGHT(retried);
  CHECK_FALSE(retried.json().boolean("/passes/3/options/large"));
  CHECK_CONTAINS(retried.err, "starting again");
  const Outcome insisted = run_wavesmith(command + "--set 'ChooseTiling.tile=[256,256,64]'");
  CHECK(insisted.status == 2);
  CHECK_CONTAINS(insisted.err, "out of vector registers");
}
