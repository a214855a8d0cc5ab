// `run --model`. The emulator's own tests check the figures.
#include "support.hpp"

namespace {

const std::string gemm = "run " + quote(config_path("kernels/gemm_f16.toml")) + " ";

Json modelled(const std::string& arguments) {
  const Outcome outcome = run_wavesmith(arguments + " --model --json");
  CHECK_RIGHT(outcome);
  return outcome.json();
}

TEST_CASE("--model checks nothing, and gives the figures of a checked run") {
  const std::string command = gemm + "--size m=300,n=200,k=256";
  const Outcome alone = run_wavesmith(command + " --model --json");
  CHECK_RIGHT(alone);
  CHECK_CONTAINS(alone.out, "\"ok\": null");
  CHECK(!contains(alone.out, "\"check\""));
  const Json checked = run_wavesmith(command + " --json").json();
  CHECK(checked.boolean("/ok"));
  CHECK(checked.integer("/model/cycles") == alone.json().integer("/model/cycles"));
  for (const char* key : {"/model/loop_matrix_busy", "/model/kernel_matrix_busy"}) {
    CHECK(checked.real(key) > 0);
    CHECK(checked.real(key) <= 1);
  }
  CHECK(!run_wavesmith(command + " --json --set emulator.model=false").json().has("/model"));
  const Outcome text = run_wavesmith(command + " --model");
  CHECK_CONTAINS(text.out, "modelled time");
  CHECK_CONTAINS(text.out, "not checked");
}

TEST_CASE("--model takes sizes that no memory holds, and never beats the matrix units' peak") {
  constexpr double products_per_cycle = 304 * 1024;
  for (const double size : {4096.0, 1'000'003.0}) {
    const Json report = modelled(gemm + fmt::format("--size m={0},n={0},k={0}", size));
    CHECK(report.integer("/model/cycles") > size * size * size / products_per_cycle);
  }
  CHECK(modelled(gemm + "--size m=0,n=1,k=1").integer("/model/cycles") == 0);
}

TEST_CASE("--model follows the branches that scalars decide") {
  const auto bytes = [](const std::string& flags) {
    return modelled(gemm + "--size m=1024,n=1024,k=1024 " + flags)
        .integer("/model/launches/0/memory_bytes");
  };
  constexpr int64_t tensor = 2 << 20;
  CHECK(bytes("") == 4 * tensor);
  CHECK(bytes("--arg beta=0 --null C") == 3 * tensor);
  CHECK(bytes("--arg alpha=0") == 2 * tensor);
}

TEST_CASE("--model finds a stream bound by memory, and adds up several launches") {
  CHECK(modelled("run " + quote(config_path("kernels/axpby.toml")) + " --size i=20000,j=20000")
            .string("/model/launches/0/bound") == "bandwidth");
  const Json split = modelled(gemm + "--size m=256,n=256,k=16384 --for-size m=256,n=256,k=16384");
  CHECK(split.integer("/model/cycles") >
        split.integer("/model/launches/0/cycles") + split.integer("/model/launches/1/cycles"));
}

TEST_CASE("--model follows other compilers' kernels") {
  for (const char* peer : {"triton/gfx942_f16_256x256x64", "triton/gfx950_mxfp4_256x256x256",
                           "triton/gfx90a_f16_128x128x32", "clang/gfx942_clang_mfma_gemm"}) {
    const auto iterations = [&](int64_t k) {
      return modelled(fmt::format("run {} --size m=4096,n=4096,k={}",
                                  quote(fmt::format(WAVESMITH_TEST_DIR "/../peers/{}.toml", peer)),
                                  k))
          .integer("/model/loop/iterations");
    };
    const int64_t each_256 = iterations(1024) - iterations(768);
    CHECK(each_256 > 0);
    CHECK(iterations(65536) == iterations(1024) + (65536 - 1024) / 256 * each_256);
  }
}

TEST_CASE("each product is a machine of its own, and a compiled kernel remembers which") {
  const std::string large = " --size m=8192,n=8192,k=8192";
  const auto seconds = [&](const std::string& product) {
    return modelled(gemm + large + " --target " + product).real("/model/seconds");
  };
  CHECK(seconds("MI300X") == seconds("gfx942"));
  for (const auto& [faster, slower] : {std::pair("MI325X", "MI300X"),
                                       {"MI300X", "MI300A"},
                                       {"MI300A", "MI308X"},
                                       {"MI355X", "MI350X"},
                                       {"MI250X", "MI250"}})
    CHECK(seconds(faster) < seconds(slower));

  const Workplace place;
  CHECK_RIGHT(place.run("compile " + quote(config_path("kernels/gemm_f16.toml")) +
                        " --target mi308x -o ."));
  CHECK_CONTAINS(place.read("gemm_f16.toml"), "target = \"gfx942\"\nproduct = \"MI308X\"\n");
  CHECK(modelled("run " + quote(place.path("gemm_f16.toml")) + large).real("/model/seconds") ==
        seconds("MI308X"));
  place.edit("gemm_f16.toml", "product = \"MI308X\"", "product = \"MI355X\"");
  CHECK_CONTAINS(place.failure("run gemm_f16.toml"), "MI355X is no product of the target gfx942");
}

TEST_CASE("the roofline counts only the terms that conditions on indices keep") {
  const Workplace place;
  const auto operations = [&](const std::string& formula, const std::string& flags = "") {
    place.write("k.toml", fmt::format("name = 'k'\ncompute = '''{}'''\n"
                                      "types = {{ Q = 'f16', K = 'f16', Y = 'f32'{} }}",
                                      formula, flags.empty() ? "" : ", w = 'i32'"));
    return modelled(fmt::format("run {} --size q=2048,t=2048,d=64 {}", quote(place.path("k.toml")),
                                flags))
        .real("/model/roofline/operations");
  };
  const std::string scores = "S[q,t] = sum(Q[q,d] * K[t,d])\n";
  const double whole = operations(scores + "Y[q] = max(t: S[q,t])");
  CHECK(whole == 2048.0 * 2048 * (2 * 64 + 1));
  CHECK(operations(scores + "Y[q] = max(t if t <= q: S[q,t])") / whole ==
        doctest::Approx(0.5).epsilon(0.01));
  CHECK(operations(scores + "Seen[a,b] = a // w == b // w\nY[q] = max(t if Seen[q,t]: S[q,t])",
                   "--arg w=512") /
            whole ==
        doctest::Approx(0.25).epsilon(0.01));
  CHECK(operations(scores + "Y[q] = max(t if t <= q: S[q,t]) + min(t: S[q,t])") > whole);
}

TEST_CASE("a kernel far from its roofline gets a warning, unless its call is short") {
  const auto warnings = [](const std::string& size) {
    return run_wavesmith(gemm + "--model --size " + size).err;
  };
  CHECK_CONTAINS(warnings("m=16,n=4096,k=16384"), "compile with --for-size m=16,n=4096,k=16384");
  CHECK(warnings("m=16,n=4096,k=16384 --for-size m=16,n=4096,k=16384") == "");
  CHECK(warnings("m=8192,n=8192,k=8192") == "");
  CHECK(warnings("m=64,n=64,k=64") == "");
}

TEST_CASE("the timeline goes to standard error") {
  const Outcome outcome = run_wavesmith(
      gemm + "--size m=4096,n=4096,k=4096 --model --json --set emulator.timeline=true");
  CHECK(outcome.json().integer("/model/cycles") > 0);
  CHECK_CONTAINS(outcome.err, "Modelled timeline of gemm_f16: one iteration");
  CHECK_CONTAINS(outcome.err, "v_mfma_");
}

TEST_CASE("--model refuses what it cannot honour") {
  const Workplace place;
  const std::string small = gemm + "--size m=8,n=8,k=8 ";
  CHECK_CONTAINS(place.failure(small + "--model --runner interpreter"), "has no timing model");
  CHECK_CONTAINS(place.failure(small + "--model --output D=d.npy"), "--output");
  CHECK_CONTAINS(place.failure(small + "--set emulator.timeline=true"), "needs --model");
  CHECK_CONTAINS(place.failure(small + "--set emulator.model_only=true"), "use --model");
  CHECK_CONTAINS(place.failure(gemm + "--model --size m=2000000000,n=2000000000,k=1"),
                 "no address space");

  place.write("mine.toml", read_file(config_path("targets/gfx942.toml")));
  place.edit("mine.toml", "lds_queue = 8", "lds_queue = 0");
  CHECK_CONTAINS(place.failure(small + "--model --target mine.toml"), "'model.lds_queue'");
  const Outcome checked = place.run(small + "--target mine.toml");
  CHECK_RIGHT(checked);
  CHECK_CONTAINS(checked.out, "'model.lds_queue'");
}

} // namespace
