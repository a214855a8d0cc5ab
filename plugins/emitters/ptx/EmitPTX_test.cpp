// No GPU runs these. The interpreter checks what the passes make, ptxas that the text is
// PTX, and tests/bench/h100.py its results.
#include <wavesmith/testing.hpp>

#include <algorithm>
#include <filesystem>
#include <regex>
#include <sstream>

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

std::string shipped(const std::string& name) {
  return read_file(config_path("kernels/" + name + ".toml"));
}

std::string kernel(const std::string& compute, const std::string& types) {
  return fmt::format("name = 'k'\ncompute = '''{}'''\ntypes = {{ {} }}", compute, types);
}

std::string gemm(const std::string& type, const char* a, const char* b, const char* d) {
  return kernel(fmt::format("D[{}] = sum(A[{}] * B[{}])", d, a, b),
                fmt::format("A = '{0}', B = '{0}', D = '{0}'", type));
}

Outcome command(const std::string& verb, const std::string& source, const std::string& flags,
                const TemporaryFolder& folder) {
  return run_wavesmith(fmt::format("{} {} --target sm_80 {}", verb,
                                   quote(folder.write("source.toml", source)), flags));
}

std::string ptx_of(const std::string& source, const std::string& flags = "") {
  const TemporaryFolder folder;
  CHECK_RIGHT(command("compile", source,
                      fmt::format("--name k -o {} {}", quote(folder.path()), flags), folder));
  return folder.read("k.ptx");
}

void check_right(const std::string& source, const std::string& flags) {
  INFO(source, "\n", flags);
  CHECK_RIGHT(command("run", source, flags, TemporaryFolder()));
}

/// The first loop's instructions, without their operands, but for those of waits.
std::vector<std::string> main_loop(const std::string& ptx) {
  std::istringstream lines(ptx.substr(ptx.find("nounroll")));
  std::vector<std::string> opcodes;
  for (std::string line; std::getline(lines, line) && !contains(line, "bra.uni");)
    opcodes.push_back(
        line.substr(2, line.find_first_of(contains(line, "wait_group") ? ";" : " ;", 2) - 2));
  return opcodes;
}

int64_t count_of(const std::vector<std::string>& opcodes, std::string_view start) {
  return std::ranges::count_if(
      opcodes, [&](const std::string& opcode) { return opcode.starts_with(start); });
}

/// Two kernels of different waves, which use every function, conversion and shuffle of a type.
std::string ptx_of_all_functions(const std::string& type) {
  std::string body;
  for (const char* value :
       {"fma(%t, %u, -%t)", "floor(%t) + round(%u)", "exp(%t) - exp2(%u)", "log(%t) * log2(%u)",
        "sin(%t) / cos(%u)", "pow(%t, %u)", "rsqrt(%t) + sqrt(%u)", "tanh(%t) + erf(%u)",
        "min_nan(%t, max_nan(%u, 2))", "scale(%t, abs(%u))", "select(bool(%t), %t, 1)",
        "{0}(quick_rcp(quick_rsqrt(quick_exp2(f32(%t)))))", "{0}(f16(%t)) + {0}(bf16(%u))",
        "{0}(i32(%t)) + {0}(i64(%u) % 7) + {0}(%lane + %e) + {0}(f16(%lane))",
        "{0}(bf16(i32(%t))) + {0}(bf16(i64(%u)))"})
    body += fmt::format("Assign(result: %t, value: {})\n", fmt::format(fmt::runtime(value), type));
  TestGraph test(fmt::format(R"(wavesmith graph 1
    properties: ["synchronised", "addressed", "arguments_lowered"]
    coordinates {{
      X = Parameter(type: "i64") %X = Argument(type: "ptr", value: X)
      %x = Tensor(type: "{0}", base: X, sizes: [64], strides: [1])
      %y = Tensor(type: "bf16", base: X, sizes: [64], strides: [1])
      %lane = Lane(size: 32) %e = Unroll(size: 2) %h = WaveTile(type: "bf16", dims: [%e])
      %t = WaveTile(type: "{0}", dims: [%e]) %u = WaveTile(type: "{0}", dims: [%e])
    }} control {{
      Kernel(waves: 2, grid: [1], arguments: [%X]) {{
        LoadTiled(tile: %t, tensor: %x, {2}, valid: %lane < 9)
        Shuffle(result: %u, source: %t, flip: 5)
        {1}
        StoreTiled(tile: %t, tensor: %x, {2})
      }}
      Kernel(waves: 5, grid: [1], arguments: [%X]) {{
        Assign(result: %h, value: bf16(f32(%lane + %e)))
        StoreTiled(tile: %h, tensor: %y, {2})
      }}
    }})",
                             type, body, "base: %X, offset: %lane * 16, width: 2, at: {%e: 0}"),
                 "sm_80");
  test.apply("EmitPTX");
  return test.file(".ptx");
}

Outcome run_ptxas(const std::string& ptx) {
  const TemporaryFolder folder;
  return run_shell(fmt::format("{} -arch {} -v {} -o {}", quote(PTXAS),
                               contains(ptx, ".target sm_90") ? "sm_90a" : "sm_80",
                               quote(folder.write("k.ptx", ptx)), quote(folder.path("k.cubin"))));
}

const std::string hopper = "--target sm_90 ";
const std::string without_groups = hopper + "--set ChooseTiling.groups=false ";
const std::string small_tile = "--set ChooseTiling.tile=[64,64,32] ";

} // namespace

TEST_CASE("every layout copies with cp.async, reads with ldmatrix and multiplies with mma.sync") {
  for (const char* a : {"m,k", "k,m"})
    for (const char* b : {"n,k", "k,n"}) {
      INFO(a, " ", b);
      const std::vector<std::string> loop =
          main_loop(ptx_of(gemm("f16", a, b, "m,n"), without_groups));
      // Three steps of 256 x 128 x 64, on eight warps.
      CHECK(count_of(loop, "mma.sync") == 3 * 128);
      CHECK(count_of(loop, "cp.async.cg") == 3 * 12);
      CHECK(count_of(loop, "ldmatrix") == 3 * 32);
      CHECK(count_of(loop, "ldmatrix.sync.aligned.m8n8.x4.trans") ==
            3 * 16 * ((a[0] == 'k') + (b[0] == 'k')));
      CHECK(count_of(loop, "bar.sync") == 3);
      CHECK(count_of(loop, "ld.global") + count_of(loop, "ld.shared") + count_of(loop, "st.") == 0);
    }
}

TEST_CASE("each step is one group of copies, and a wait leaves the later steps in flight") {
  for (const int depth : {2, 3}) {
    const std::string ptx =
        ptx_of(shipped("gemm_f16"), small_tile + fmt::format("--set AddPrefetch.depth={}", depth));
    std::vector<std::string> events = main_loop(ptx);
    std::erase_if(events, [](const std::string& opcode) {
      return !opcode.starts_with("cp.async") && opcode != "bar.sync";
    });
    events.erase(std::ranges::unique(events).begin(), events.end());
    std::vector<std::string> expected;
    for (int step = 0; step <= depth; ++step)
      expected.insert(expected.end(), {fmt::format("cp.async.wait_group {}", depth - 1), "bar.sync",
                                       "cp.async.cg.shared.global", "cp.async.commit_group"});
    CHECK(events == expected);
    const std::string before = ptx.substr(0, ptx.find("nounroll"));
    int commits = 0;
    for (size_t at = 0; (at = before.find("commit_group", at + 1)) != std::string::npos;)
      ++commits;
    CHECK(commits == depth);
  }
}

TEST_CASE("the passes give right kernels for sm_80") {
  for (const char* a : {"m,k", "k,m"})
    for (const char* b : {"n,k", "k,n"})
      check_right(gemm(a[0] == 'm' ? "f16" : "bf16", a, b, b[0] == 'n' ? "m,n" : "n,m"),
                  small_tile + "--size m=72,n=88,k=264");
  check_right(shipped("gemm_f16"), "--size m=264,n=136,k=456");
  check_right(shipped("gemm_f16"), small_tile + "--size m=72,n=80,k=200 --check-each");
  check_right(shipped("gemm_f16"), "--size m=33,n=17,k=70 --pipeline minimal");
  check_right(shipped("linear_gelu"), small_tile + "--size b=2,m=37,n=72,k=72");
  check_right(shipped("axpby"), "--size i=33,j=1000");
}

TEST_CASE("rows that are not aligned take no wide access") {
  for (const char* layout : {"--offset A=1", "--stride B=203", "--offset C=4", "--stride D=81"})
    check_right(shipped("gemm_f16"), small_tile + "--size m=72,n=80,k=200 " + layout);
  check_right(shipped("axpby"), "--size i=33,j=1001");
}

TEST_CASE("narrow operands are widened for the matrix unit") {
  for (const char* kernel : {"gemm_i8", "gemm_mxfp4", "gemm_int4_weights", "gemm_mxfp4_weights"})
    check_right(shipped(kernel), small_tile + "--size m=48,n=80,k=256");
}

TEST_CASE("a target's file cannot put its own text into the code") {
  const TemporaryFolder folder;
  for (const char* name : {"ldmatrix.sync.aligned.m8n8.x4.shared.b16",
                           "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"}) {
    const std::string target =
        folder.write("own.toml", replaced(read_file(config_path("targets/sm_80.toml")), name,
                                          std::string("trap; ") + name));
    const Outcome outcome =
        command("compile", shipped("gemm_f16"),
                fmt::format("--target {} -o {}", quote(target), quote(folder.path("out"))), folder);
    CHECK(outcome.status == 2);
    CHECK_CONTAINS(outcome.err, "EmitPTX: trap; ");
  }
}

TEST_CASE("ptxas takes the text" * doctest::skip(std::string_view(PTXAS).empty())) {
  const std::string functions =
      kernel("Z[i,j] = tanh(X[i,j]) + gelu(X[i,j]) / sqrt(abs(Y[j,i]) + 1) - min(exp(a), s)",
             "X = 'f16', Y = 'bf16', Z = 'f32', a = 'f16', s = 'f32'");
  for (const auto& [source, flags] : std::vector<std::array<std::string, 2>>{
           {shipped("gemm_f16_aligned"), ""},
           {shipped("gemm_f16"), "--pipeline minimal " + small_tile},
           {gemm("bf16", "k,m", "k,n", "n,m"),
            small_tile + "--set SplitK.splits=2 --skip FastDivision"},
           {shipped("linear_gelu"), small_tile + "--skip AddDirect2LDS"},
           {shipped("gemm_mxfp4_weights"), small_tile},
           {functions, ""}}) {
    CHECK_RIGHT(run_ptxas(ptx_of(source, flags)));
    const Outcome outcome = run_ptxas(ptx_of(source, without_groups + flags));
    CHECK_RIGHT(outcome);
    CHECK_CONTAINS(outcome.out + outcome.err, " 0 bytes spill stores");
  }
}

TEST_CASE("sm_90 copies tiles, and multiplies in groups") {
  const std::string ptx = ptx_of(shipped("gemm_bf16_aligned"), hopper);
  for (const char* wanted :
       {".target sm_90a", "wgmma.mma_async.sync.aligned.m64n256k16.f32.bf16.bf16",
        "wgmma.wait_group.sync.aligned 1", "multicast::cluster", "setmaxnreg.inc",
        "cp.async.bulk.tensor.2d.global.shared::cta"})
    CHECK_CONTAINS(ptx, wanted);
  for (const char* unwanted : {"mma.sync", "bar.sync"})
    CHECK_FALSE(contains(ptx, unwanted));
  CHECK_FALSE(contains(ptx_of(shipped("gemm_bf16_aligned"), without_groups), "wgmma"));
}

TEST_CASE("the passes give right kernels for groups of waves") {
  const std::string tile = hopper + "--set ChooseTiling.tile=[128,64,64] ";
  for (const char* a : {"m,k", "k,m"})
    for (const char* b : {"n,k", "k,n"})
      check_right(gemm("bf16", a, b, "m,n"), tile + "--size m=136,n=72,k=136");
  check_right(shipped("gemm_f16"), tile + "--size m=72,n=80,k=200 --check-each");
  check_right(shipped("swiglu"), tile + "--size m=72,n=80,k=192");
  check_right(shipped("experts_grouped"), tile + "--size m=300,g=3,bounds=4,n=72,k=128");
  check_right(shipped("gemm_i8"), hopper + "--size m=72,n=80,k=272");
  const std::string wide = kernel("D[m,n] = sum(A[m,k] * B[n,k])", "A = 'i8', B = 'i8', D = 'i64'");
  CHECK_CONTAINS(ptx_of(wide, hopper), "cp.async.bulk.tensor.2d.global.shared::cta");
  check_right(wide, hopper + "--size m=72,n=80,k=272");
  check_right(kernel("D[m,n] = sum(A[m,k] * SA[m,k/128] * B[n,k] * SB[n/128,k/128])",
                     "A = 'e4m3', B = 'e5m2', SA = 'f32', SB = 'f32', D = 'bf16'"),
              hopper + "--size m=72,n=136,k=272");
}

TEST_CASE("sums of fp8 go into f32 after each step, unless the file waives that") {
  const std::string source =
      kernel("D[m,n] = sum(A[m,k] * B[n,k])", "A = 'e4m3', B = 'e4m3', D = 'f32'");
  const std::string waived = source + "\nassume.narrow_sums = true";
  CHECK_CONTAINS(ptx_of(source, hopper), "add.rn.f32");
  CHECK_FALSE(contains(ptx_of(waived, hopper), "add.rn.f32"));
  check_right(waived, hopper + "--size m=72,n=80,k=272");
}

TEST_CASE("ptxas serialises no shipped kernel's wgmma, and spills only where the manual says" *
          doctest::skip(std::string_view(PTXAS).empty())) {
  const std::string manual = read_file(MANUAL);
  const std::regex spills(" [1-9][0-9]* bytes spill stores");
  for (const auto& file : std::filesystem::directory_iterator(config_path("kernels"))) {
    const std::string name = file.path().stem();
    INFO(name);
    const Outcome outcome = run_ptxas(ptx_of(shipped(name), hopper));
    CHECK_RIGHT(outcome);
    CHECK_FALSE(contains(outcome.out + outcome.err, "serialized"));
    if (!contains(manual, "`" + name + "`"))
      CHECK_FALSE(std::regex_search(outcome.out + outcome.err, spills));
  }
}

TEST_CASE("what has an instruction of its own takes that") {
  const std::string ptx = ptx_of_all_functions("f32");
  for (const char* wanted :
       {"shfl.sync.bfly.b32", "fma.rn.f32", "ex2.approx.ftz.f32", "rcp.approx.ftz.f32",
        "rsqrt.approx.ftz.f32", "max.NaN.f32", "cvt.rn.bf16x2.f32", ".maxntid 64", ".maxntid 160"})
    CHECK_CONTAINS(ptx, wanted);
}

TEST_CASE("ptxas takes every function" * doctest::skip(std::string_view(PTXAS).empty())) {
  for (const char* type : {"f32", "f64"})
    CHECK_RIGHT(run_ptxas(ptx_of_all_functions(type)));
}
