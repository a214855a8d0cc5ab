// What `run` gives a kernel, and what it notices about the result.
#include "support.hpp"

#include <wavesmith/draft/numeric.hpp>

namespace {

const std::string scale = "run scale.toml --size i=3,j=5 ";
const std::string gemm = "run gemm.graph --no-passes --runner interpreter ";

/// scale.toml gets a [launch] table, from line 8 on, whose code is for MockRunner.
struct Compiled : Workplace {
  Compiled() {
    write("scale.code", "right");
    write("scale.toml", read("scale.toml") + R"toml([launch]
target = "mock.toml"
code = "scale.code"
symbol = "scale"
workgroup = [64, 1, 1]
grid = ["i", "1", "1"]
read_if = { X = "a != 0" }
arguments = [
  { offset = 0, type = "ptr", value = "X" },
  { offset = 8, type = "ptr", value = "Z" },
  { offset = 16, type = "i64", value = "stride(X, i)" },
  { offset = 24, type = "i64", value = "stride(Z, i)" },
  { offset = 32, type = "i32", value = "j" },
  { offset = 36, type = "f32", value = "a" },
]
)toml");
  }

  /// The report on a kernel with that fault, which must be found.
  Json with_fault(const std::string& fault, const std::string& flags = "") const {
    write("scale.code", fault);
    const Outcome outcome = run(scale + "--json " + flags);
    CHECK(outcome.status == 1);
    CHECK(!outcome.json().boolean("/ok"));
    return outcome.json();
  }
  int64_t argument_word(const std::string& flags, int offset) const {
    const Outcome outcome = run(scale + "--json " + flags);
    CHECK_RIGHT(outcome);
    return outcome.json().integer(fmt::format("/given/0/words/{}", offset / 4));
  }
};

std::string npy(const std::string& header, const std::string& data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

std::string f32_bytes(const std::vector<float>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)};
}

} // namespace

TEST_CASE_FIXTURE(Compiled, "A right kernel passes both checks, the first of them exactly") {
  const Json report = run(scale + "--json").json();
  CHECK(report.boolean("/ok"));
  CHECK(report.integer("/check/whole/exact") == 15);
  CHECK(report.integer("/check/real/elements") == 15);
  CHECK(report.size("/findings") == 0);
  CHECK_CONTAINS(run(scale).out, "15 of 15 elements right, exactly");
}

TEST_CASE_FIXTURE(Compiled, "Each check sees what the other cannot") {
  CHECK(with_fault("nudge").integer("/check/whole/mismatches") > 0);
  const Json coarse = with_fault("coarse");
  CHECK(coarse.integer("/check/whole/mismatches") == 0);
  CHECK(coarse.integer("/check/real/mismatches") > 10);
  CHECK(coarse.real("/check/max_error") > 0);
}

TEST_CASE_FIXTURE(Compiled, "Poison shows an element left unwritten, and a read past a row") {
  const Json lazy = with_fault("lazy");
  CHECK(lazy.integer("/check/mismatches") == 2);
  CHECK(lazy.integer("/check/first_index/0") == 1);
  CHECK(lazy.integer("/check/first_index/1") == 4);
  CHECK_CONTAINS(run(scale).out, "Z[1,4] is");
  CHECK(with_fault("peek", "--stride X=100000000").integer("/check/whole/mismatches") == 3);
}

TEST_CASE_FIXTURE(Compiled,
                  "A changed byte outside the outputs is a finding, as are the runner's") {
  const Json spill = with_fault("spill", "--stride Z=8");
  CHECK(spill.integer("/check/mismatches") == 0);
  CHECK(spill.string("/findings/0/kind") == "out_of_bounds");
  CHECK_CONTAINS(spill.string("/findings/0/message"), "byte 20 from the start of Z");
  CHECK_CONTAINS(with_fault("scribble").string("/findings/0/message"), "start of X");
  const Json hasty = with_fault("hasty");
  CHECK(hasty.size("/findings") == 1);
  CHECK(hasty.string("/findings/0/instruction") == "0x10");
}

TEST_CASE_FIXTURE(Compiled, "Flags decide the strides, offsets, pointers and scalars") {
  CHECK(argument_word("--stride X=0", 16) == 0);
  CHECK(argument_word("--stride Z=9 --stride Z=7", 24) == 7);
  CHECK(argument_word("--stride Z=8589934592", 28) == 2);
  CHECK(argument_word("--offset X=3", 0) % 4096 == 12);
  CHECK(argument_word("--arg a=0 --null X", 4) == 0);
  CHECK(argument_word("--arg a=1.5", 36) == encode(WS_F32, 1.5));
  CHECK(argument_word("--seed 1", 36) == argument_word("--seed 1", 36));
  CHECK(argument_word("--seed 1", 36) != argument_word("--seed 2", 36));
  const Json alias = run(scale + "--alias Z=X --stride X=9 --offset Z=1 --json").json();
  CHECK(alias.boolean("/ok"));
  CHECK(alias.integer("/given/0/words/0") == alias.integer("/given/0/words/2"));
  edit("scale.toml", "[launch]", "[assume]\nalign = 16\n[launch]");
  CHECK(argument_word("", 16) == 8);
}

TEST_CASE_FIXTURE(Compiled, "Further launches and the workspace come from the table") {
  edit("scale.toml", "symbol", "workspace_bytes = 'i * j * 4'\nsymbol");
  write("scale.toml", read("scale.toml") + R"toml([[launch.then]]
symbol = "second"
workgroup = [64]
grid = ["ceil_div(j, 2)", 7]
dynamic_lds = "j << 4"
arguments = [{ offset = 4, type = "u32", value = "select(workspace != 0, 4294967295, 0)" }]
)toml");
  const Json report = run(scale + "--json").json();
  CHECK(report.integer("/row_bytes/workspace") == 60);
  CHECK(report.string("/given/1/symbol") == "second");
  CHECK(report.integer("/given/1/grid/0") == 3);
  CHECK(report.integer("/given/1/grid/2") == 1);
  CHECK(report.integer("/given/1/dynamic_lds") == 80);
  CHECK(report.integer("/given/1/words/1") == UINT32_MAX);
}

TEST_CASE_FIXTURE(Compiled, "Assembly goes through the target's emitter") {
  edit("scale.toml", "scale.code", "scale.s");
  write("scale.s", "; lazy");
  CHECK(run(scale).status == 1);
  write("scale.s", "right");
  CHECK_CONTAINS(failure(scale), "scale.s:1: expected a semicolon");
}

TEST_CASE_FIXTURE(Compiled, "A mistake in a [launch] table gives its line") {
  const std::string clean = read("scale.toml");
  for (const auto& [from, to, message] : std::vector<std::array<std::string, 3>>{
           {"symbol", "symbl", ":11: unknown key 'symbl' in launch; did you mean 'symbol'?"},
           {"scale.code", "gone.code", ":10: cannot read gone.code"},
           {"[\"i\",", "[\"q\",", ":13: in 'grid': "},
           {"[\"i\",", "[\"i - 4\",", ":13: i - 4 is -1 here, but a grid's size goes from 0"},
           {"X = \"a != 0\"", "Y = \"a != 0\"", ":14: unknown key 'Y' in read_if"},
           {"a != 0", "X != 0", ":14: 'X' cannot depend on the address X"},
           {"\"i32\"", "\"i33\"", ":20: unknown argument type 'i33'; did you mean 'i32'?"},
           {"\"j\"", "\"j << 30\"", ":20: j << 30 is 5368709120 here, but an argument of type i32"},
           {"\"j\"", "\"a\"", ":20: a whole number is needed here"},
           {"offset = 36", "offset = 28", ":21: this argument overlaps the one at offset 24"}}) {
    write("scale.toml", replaced(clean, from, to));
    CHECK_CONTAINS(failure(scale + "--output Z=z.npy"), "scale.toml" + message);
  }
}

TEST_CASE_FIXTURE(Compiled, "Flags that cannot be honoured are refused") {
  for (const auto& [flags, message] : std::vector<std::pair<std::string, std::string>>{
           {"--size i=-1", "--size i=-1: '-1' is not a whole number from 0 to 2147483647"},
           {"--size k=1", "the formula has no index 'k'"},
           {"--size i=2000000000,j=2000000000", "GiB of memory"},
           {"--arg a=fast", "'fast' is not a number"},
           {"--arg a=1e60", "f32 cannot hold that value"},
           {"--stride Z=4", "the output Z would overlap itself"},
           {"--stride X=8,8", "takes a stride for each index but the last"},
           {"--stride X=281474976710656", "no address space holds"},
           {"--null X", "no scalar that is zero keeps the formula from reading it"},
           {"--null Z --arg a=0", "it is an output"},
           {"--alias X=X", "it pairs an output with an input"},
           {"--alias Z=X --stride X=8,Z=9", "is the same memory"},
           {"--skip Probe", "--skip: scale.toml has a [launch] table"},
           {"--set Probe.count=1", "has a [launch] table"},
           {"--runner interpreter", "interpreter runs graphs"},
           {"--output Z=scale.code", "would overwrite the input scale.code"}})
    CHECK_CONTAINS(failure(scale + flags), message);
  CHECK_CONTAINS(failure("run " + quote(config_path("kernels/axpby.toml")) +
                         " --size i=3 --model --runner emulator"),
                 "the size of j is missing");
  edit("scale.toml", "read_if", "#");
  CHECK_CONTAINS(failure(scale + "--null X --arg a=0"), "this kernel reads X all the same");
  edit("scale.toml", "[launch]", "[assume]\nalign = 16\nmultiple_of.i = 3\n[launch]");
  CHECK_CONTAINS(failure(scale + "--size i=4"), "i = 4, but [assume] promises a multiple of 3");
  CHECK_CONTAINS(failure(scale + "--offset X=1"), "[assume] promises align = 16 bytes");
  CHECK_CONTAINS(failure(scale + "--stride Z=6"), "a multiple of 4 elements");
}

TEST_CASE_FIXTURE(Compiled, "NumPy files hold logical values, in any order and any plain type") {
  const std::string command = "run scale.toml --input X=x.npy --output Z=z.npy --arg a=0.5 ";
  const std::string header = "{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }";
  const std::string expected = npy(header + std::string(117 - header.size(), ' ') + '\n',
                                   f32_bytes({0.5, 1, 1.5, 2, 2.5, -3}));
  write("x.npy", npy("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 3), }",
                     std::string("\0\1\0\4\0\2\0\5\0\3\xff\xfa", 12)));
  CHECK_RIGHT(run(command + "--stride X=7,Z=9"));
  CHECK(read("z.npy") == expected);

  const std::string plain = npy(header, f32_bytes({1, 2, 3, 4, 5, -6}));
  write("x.npy", plain);
  CHECK(failure(command + "--size j=4") ==
        "x.npy gives X 3 elements along j, but --size says that j = 4");
  CHECK_CONTAINS(failure(command + "--stride X=1"), "the rows of X overlap");
  CHECK_CONTAINS(failure(command + "--output Z=x.npy"), "would overwrite the input x.npy");
  for (const auto& [bytes, message] : std::vector<std::pair<std::string, std::string>>{
           {"1,2,3\n4,5,6\n", "x.npy: this is not a .npy file"},
           {plain.substr(0, plain.size() - 1), "takes 24 bytes, but the file has 23"},
           {replaced(plain, "<f4", "<c8"), "must hold floats, integers or bools"},
           {replaced(plain, "(2, 3)", "(6,)  "), "the shape (6), but the formula has X[i,j]"}}) {
    write("x.npy", bytes);
    CHECK_CONTAINS(failure(command), message);
  }
}

TEST_CASE_FIXTURE(Workplace, "A graph is checked against its formula, at awkward sizes too") {
  for (const char* flags :
       {"--size m=70,n=50,k=90 --stride A=95 --offset B=1", "--size m=0,n=5,k=5",
        "--size m=5,n=5,k=0 --null A", "--size m=9,n=3,k=16 --stride D=536870912",
        "--size m=9,n=9,k=9 --arg beta=0 --fill C=nan", "--size m=9,n=9,k=9 --fill A=inf",
        "--size m=9,n=9,k=9 --alias D=C", "--size m=4,n=4,k=30000 --fill A=0.1,B=0.3"})
    CHECK_RIGHT(run(gemm + flags));
  edit("gemm.graph", "scale(beta, f32(%c))", "beta * f32(%c)");
  CHECK(run(gemm + "--size m=9,n=9,k=9 --arg beta=0").status == 1);
}

TEST_CASE_FIXTURE(Workplace, "A graph's kernels pass values on through the workspace") {
  const std::string command = "run two_kernels.graph --no-passes --runner interpreter --size ";
  const Outcome outcome = run(command + "i=3,j=5 --check-each --json");
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().integer("/workspace_bytes") == 60);
  CHECK(outcome.json().integer("/traffic/workspace/read_bytes") == 60);
  CHECK_RIGHT(run(command + "i=0,j=5"));
  CHECK_RIGHT(run(command + "i=3,j=0"));
  edit("two_kernels.graph", "min(i, 1)", "0");
  CHECK_CONTAINS(run(command + "i=3,j=5").out, "uninitialised");
  edit("two_kernels.graph", "%elements * 4", "56");
  CHECK_CONTAINS(run(command + "i=3,j=5").out, "at byte 56 of workspace");
}

TEST_CASE_FIXTURE(Workplace, "A compiled kernel keeps its workspace and its further launches") {
  REQUIRE(run("compile two_kernels.graph --no-passes --target mock.toml -o out").status == 0);
  CHECK_CONTAINS(read("out/scale.toml"), "[[launch.then]]");
  const Outcome outcome = run("run out/scale.toml --size i=3,j=5");
  CHECK_RIGHT(outcome);
  CHECK_CONTAINS(outcome.out, "launches             scale: 3x1x1 workgroups of 64x1x1 threads\n"
                              "                     scale: 3x1x1 workgroups of 64x1x1 threads\n"
                              "workspace            60 bytes\n");
}
