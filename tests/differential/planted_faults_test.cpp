// A kernel is compiled from a formula with one fault, and then checked against the right formula.
#include <wavesmith/testing.hpp>

#include <fmt/format.h>

using namespace wavesmith::testing;

namespace {

struct Subject {
  std::string compute;
  std::string declarations;
  std::string flags;

  std::string faulty(const std::string& right, const std::string& wrong) const {
    std::string text = compute;
    REQUIRE(text.find(right) != std::string::npos);
    return text.replace(text.find(right), right.size(), wrong);
  }

  /// The report on the kernel of `compiled`.
  Json check(const std::string& compiled) const {
    const auto file = [&](const std::string& formula) {
      return fmt::format("name = \"k\"\ncompute = \"\"\"\n{}\n\"\"\"\n{}\n", formula, declarations);
    };
    const TemporaryFolder folder;
    folder.write("source.toml", file(compiled));
    const Outcome made =
        run_wavesmith(fmt::format("compile {} --target gfx942 -o {}",
                                  quote(folder.path("source.toml")), quote(folder.path("out"))));
    REQUIRE_MESSAGE(made.status == 0, made.err);
    const std::string written = read_file(folder.path("out/k.toml"));
    folder.write("out/claim.toml", file(compute) + written.substr(written.find("[launch]")));
    const Outcome outcome =
        run_wavesmith(fmt::format("run --json {} {}", quote(folder.path("out/claim.toml")), flags));
    REQUIRE_MESSAGE(outcome.status < 2, outcome.out);
    return outcome.json();
  }

  void passes() const {
    const Json report = check(compute);
    CHECK(report.integer("/check/mismatches") == 0);
    CHECK(report.integer("/check/undecided") == 0);
  }

  void catches(const std::string& right, const std::string& wrong) const {
    CAPTURE(wrong);
    CHECK(check(faulty(right, wrong)).integer("/check/mismatches") > 0);
  }
};

} // namespace

TEST_CASE("attention may not lose a key among thousands, shift its mask, or miss a rescaling") {
  Subject attention{
      "Seen[q,t] = t <= q + size(t) - size(q)\n"
      "S[q,t] = 0.125 * sum(d: Q[q,d] * K[t,d])\n"
      "P[q,t] = exp(S[q,t] - max(t if Seen[q,t]: S[q,t]))\n"
      "O[q,e] = sum(t if Seen[q,t]: bf16(P[q,t]) * V[t,e]) / sum(t if Seen[q,t]: P[q,t])",
      "types = { Q = 'bf16', K = 'bf16', V = 'bf16', O = 'bf16' }\nsizes = { d = 64, e = 64 }",
      "--size q=32,t=4000"};
  attention.passes();
  attention.catches("size(q)", "size(q) and t != 1234");
  attention.catches("size(q)", "size(q) + 1");
  attention.catches("t <= q", "t < q");
  attention.catches("P[q,t] = exp(S[q,t] - max(t if Seen[q,t]: S[q,t]))",
                    "M[q,t/2048] = max(t if Seen[q,t]: S[q,t])\n"
                    "P[q,t] = exp(S[q,t] - M[q,t/2048])");

  attention.flags = "--size q=4,t=16384";
  for (const std::string key : {"0", "3001", "16380"})
    attention.catches("size(q)", "size(q) and t != " + key);
}

TEST_CASE("a softmax or a norm may not lose a term among thousands") {
  const std::string types = "types = { X = 'bf16', Y = 'bf16' }";
  const Subject softmax{"E[m,k] = exp(X[m,k] - max(k: X[m,k]))\nY[m,k] = E[m,k] / sum(k: E[m,k])",
                        types, "--size m=8,k=4000"};
  softmax.passes();
  softmax.catches("sum(k:", "sum(k if k != 1234:");
  const Subject norm{"Y[m,k] = X[m,k] * W[k] * rsqrt(sum(k: X[m,k]^2) / size(k) + 1e-5)",
                     "types = { X = 'bf16', W = 'bf16', Y = 'bf16' }", "--size m=32,k=4000"};
  norm.passes();
  norm.catches("sum(k:", "sum(k if k != 1234:");
}

TEST_CASE("a variance may not come from raw squares") {
  for (const std::string type : {"f32", "f16"}) {
    const Subject layernorm{
        "C[m,k] = X[m,k] - mean(k: X[m,k])\nY[m,k] = C[m,k] * rsqrt(mean(k: C[m,k]^2) + 1e-5)",
        fmt::format("types = {{ X = '{0}', Y = '{0}' }}", type), "--size m=8,k=1000"};
    layernorm.passes();
    layernorm.catches("mean(k: C[m,k]^2)", "mean(k: X[m,k]^2) - mean(k: X[m,k])^2");
  }
}

TEST_CASE("a write may not reach an element that the formula leaves alone, nor be left out") {
  const Subject triangle{"Y[i,j] = X[i,j] if j <= i", "types = { X = 'f32', Y = 'f32' }",
                         "--size i=20,j=20"};
  triangle.passes();
  triangle.catches("j <= i", "j <= i + 1");
  triangle.catches("j <= i", "j < i");
}

TEST_CASE("a length may not be off by one") {
  const Subject ragged{"Y[b] = max(t if t < Len[b]: X[b,t] + t)",
                       "types = { X = 'f32', Len = 'i32', Y = 'f32' }", "--size b=8,t=3000"};
  ragged.passes();
  ragged.catches("t < Len", "t <= Len");
  ragged.catches("t < Len[b]", "t < min(Len[b], 1024)");
}
