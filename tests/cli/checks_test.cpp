// The checks on other types and targets: right kernels pass, and wrong ones still fail.
#include "support.hpp"

namespace {

const std::string gemm = "run gemm.graph --no-passes --runner interpreter --json ";

/// gemm.graph with other types for A and B, and for C and D.
struct Retyped : Workplace {
  Retyped(const std::string& input, const std::string& output) {
    for (const char* name : {"A", "B", "C", "D"}) {
      const std::string type = '"' + (name[0] < 'C' ? input : output) + '"';
      for (const std::string& lead :
           {fmt::format("{}: ", name), fmt::format("%{} = Tensor(type: ", name),
            fmt::format("%{:c} = MacroTile(type: ", name[0] - 'A' + 'a')})
        edit("gemm.graph", lead + "\"f16\"", lead + type);
    }
    if (output == "f64")
      edit("gemm.graph", "scale(alpha, %sum) + scale(beta, f32(%c))",
           "f64(scale(alpha, %sum)) + scale(f64(beta), %c)");
    edit("gemm.graph", "value: f16(", "value: " + output + "(");
  }
};

/// Makes the graph read a tile's elements as zero if they are smaller than `limit`.
void flush(const Workplace& place, const char* tile, double limit) {
  place.edit("gemm.graph", "Assign(result: %sum",
             fmt::format("Assign(result: {0}, value: select(abs(f32({0})) < {1}, f16(0), {0}))\n"
                         "Assign(result: %sum",
                         tile, limit));
}

} // namespace

TEST_CASE(
    "Narrow outputs are mostly within their range, so that a lost term shows in both checks") {
  for (const auto& [input, output] :
       std::vector<std::pair<std::string, std::string>>{{"i8", "i8"},
                                                        {"i8", "f16"},
                                                        {"i8", "e4m3"},
                                                        {"e2m1", "e4m3"},
                                                        {"e5m2", "e2m1"},
                                                        {"bf16", "i32"}}) {
    const Retyped place(input, output);
    // An e2m1 holds so few whole terms that those of a longer sum are nearly all zero.
    const std::string command =
        gemm + "--target gfx950 --size m=41,n=37,k=" + (output == "e2m1" ? "51" : "1001");
    const std::string types = fmt::format("{} into {}", input, output);
    const Outcome right = place.run(command);
    CHECK_RIGHT(right);
    place.edit("gemm.graph", "sizes: [m, k]", "sizes: [m, k - 1]");
    const Json wrong = place.run(command).json();
    for (const std::string check : {"/check/whole/", "/check/real/"}) {
      INFO(types, check);
      CHECK(right.json().integer(check + "saturated") < 41 * 37 / 3);
      CHECK(wrong.integer(check + "mismatches") > 10);
    }
  }
}

TEST_CASE_FIXTURE(Workplace,
                  "Inputs that flags give are never shrunk, and what saturates is counted") {
  const Outcome outcome = run(gemm + "--size m=3,n=5,k=8 --fill A=100,B=100");
  CHECK_RIGHT(outcome);
  CHECK(outcome.json().integer("/check/saturated") == 30);
}

TEST_CASE("A fill that its type would clip is refused") {
  const Retyped place("e2m1", "f32");
  const std::string command = "run gemm.graph --no-passes --runner interpreter --target gfx950 "
                              "--size m=1,n=1,k=1 --fill A=";
  CHECK_RIGHT(place.run(command + "5.5"));
  CHECK_CONTAINS(place.failure(command + "10"), "e2m1 cannot hold that value");
}

TEST_CASE_FIXTURE(Workplace,
                  "A one-element tensor is never 1, which would hide that a kernel ignores it") {
  edit("gemm.graph", "types: {", "types: {S: \"f32\", ");
  edit("gemm.graph", "alpha * sum", "alpha * S[] * sum");
  for (int seed = 0; seed < 12; ++seed) {
    const std::string command =
        fmt::format("{} --size m=5,n=5,k=9 --arg beta=0 --seed {}", gemm, seed);
    CHECK(run(command).json().integer("/check/whole/mismatches") > 0);
  }
}

TEST_CASE("Each type goes out to a NumPy file and comes back the same") {
  for (const std::string type :
       {"f64", "f32", "f16", "bf16", "i32", "i8", "e4m3", "e5m2", "e2m1", "e8m0"}) {
    const Retyped place("f16", type);
    const std::string command = gemm + "--target gfx950 --size m=3,n=5,k=7 ";
    CHECK_RIGHT(place.run(command + "--output D=first.npy"));
    CHECK_RIGHT(place.run(command + "--arg alpha=1,beta=1 --fill A=0 --input C=first.npy "
                                    "--alias D=C --stride D=8 --offset D=2 --output D=second.npy"));
    CHECK(place.read("first.npy") == place.read("second.npy"));
  }
}

TEST_CASE("A 4-bit row starts at a byte, and must leave the rest of its last byte alone") {
  const Retyped place("e2m1", "e2m1");
  const std::string command = gemm + "--target gfx950 --size m=3,n=5,k=7 ";
  CHECK_RIGHT(place.run(command));
  CHECK_CONTAINS(place.failure(command + "--stride A=7"), "rows start at whole bytes");
  CHECK_CONTAINS(place.failure(command + "--offset A=1"), "rows start at whole bytes");
  place.edit("gemm.graph", "base: D, sizes: [m, n]", "base: D, sizes: [m, n + 1]");
  place.edit("gemm.graph", "%n = Dimension(size: n)", "%n = Dimension(size: n + 1)");
  CHECK_CONTAINS(place.run(command).json().string("/findings/0/message"),
                 "byte 2 from the start of D");
}

TEST_CASE_FIXTURE(Workplace,
                  "Only subnormal inputs of a sum may flush, by a promise, on a target that does") {
  const auto status = [&](const std::string& flags) {
    return run(gemm + "--size m=9,n=9,k=9 --arg alpha=100,beta=100 " + flags).status;
  };
  const std::string subnormal = "--fill A=0.00006,C=0 ";
  flush(*this, "%a", 0x1p-14);
  CHECK(status(subnormal + "--target gfx90a") == 1);
  edit("gemm.graph", "types: {", "assume: {flush_subnormals: true}\ntypes: {");
  CHECK(status(subnormal + "--target gfx90a") == 0);
  CHECK(status(subnormal + "--target gfx942") == 1);
  flush(*this, "%a", 0x1p-13);
  CHECK(status("--fill A=0.000062,C=0 --target gfx90a") == 1);
  flush(*this, "%c", 0x1p-14);
  CHECK(status("--fill A=0,C=0.00006 --target gfx90a") == 1);
}
