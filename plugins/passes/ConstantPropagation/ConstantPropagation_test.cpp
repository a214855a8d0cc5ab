#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph propagated(TestGraph test, const std::string& tile = "[8, 64]") {
  return after("ConstantPropagation", std::move(test), tile);
}

TestGraph with_scalar(const std::string& body) {
  return copy_kernel(body, R"(s = Parameter(type: "f32"))");
}

std::string read_if(const TestGraph& test, const char* tensor) {
  const Value condition = test.graph().root().get("read_if")[tensor];
  return condition ? condition.expr().text() : "always";
}

std::string zero_arm_value(const TestGraph& test) {
  return of_kind(first(test, "Conditional").body().ops(), "Assign")
      .back()
      .get("value")
      .expr()
      .text();
}

} // namespace

TEST_CASE("a product vanishes with its load, in either operand order, and the other arm stays") {
  for (const char* compute : {"Z[i,j] = a * X[i,j] + Y[i,j]", "Z[i,j] = X[i,j] * a + Y[i,j]"}) {
    TestGraph test = after("ChooseTiling",
                           from_formula(compute, "X='f32', Y='f32', Z='f32', a='f32'"), "[8, 64]");
    const Op assign = first(test, "Assign");
    const std::string before = assign.text();
    CHECK(test.apply("ConstantPropagation"));
    CHECK(outline(test) ==
          "LoadTiled Conditional{Assign StoreTiled else LoadTiled Assign StoreTiled}");
    CHECK(zero_arm_value(test) == "%Y_tile");
    CHECK(assign.text() == before);
    CHECK_RIGHT(test.interpret("--size i=9,j=70 --arg a=0 --null X"));
    CHECK_RIGHT(test.interpret("--size i=9,j=70"));
    CHECK_FALSE(test.apply("ConstantPropagation"));
  }
}

TEST_CASE("alpha skips the whole contraction, and beta does not clone it") {
  const TestGraph test = propagated(gemm(), "[32, 32, 16]");
  CHECK(count(test, "TensorContraction") == 1);
  CHECK(first(test, "TensorContraction").region().branch() == WS_ELSE);
  CHECK(read_if(test, "B") == "alpha != f32(0.0)");
  CHECK(read_if(test, "C") == "beta != f32(0.0)");

  const auto run = [](const std::string& arguments) {
    return run_wavesmith(fmt::format("run {} {} --json {}",
                                     quote(config_path("kernels/gemm_f16.toml")), ragged,
                                     arguments))
        .json();
  };
  const Json no_beta = run("--arg beta=-0.0 --null C");
  CHECK(no_beta.boolean("/ok"));
  CHECK(no_beta.integer("/executed/matrix") > 0);
  const Json no_alpha = run("--arg alpha=0");
  CHECK(no_alpha.boolean("/ok"));
  CHECK(no_alpha.integer("/executed/matrix") == 0);
  CHECK(no_alpha.integer("/traffic/A/read_bytes") == 0);
  CHECK(no_alpha.integer("/traffic/C/read_bytes") > 0);
}

TEST_CASE("with three scalars or more, loads are masked, and the code does not grow") {
  const TestGraph test =
      propagated(from_formula("Z[i,j] = a * W[i,j] + b * X[i,j] + c * Y[i,j]",
                              "W='f16', X='f32', Y='f32', Z='f32', a='f32', b='f32', c='f32'"));
  CHECK(count(test, "Conditional") == 0);
  CHECK(count(test, "LoadTiled") == 3);
  CHECK(count(test, "StoreTiled") == 1);
  for (const char* zeros : {"a=0 --null W", "b=0 --null X", "c=0 --null Y",
                            "a=0,b=0,c=0 --null W --null X --null Y", "a=2"})
    CHECK_RIGHT(test.interpret(fmt::format("--size i=9,j=70 --arg {}", zeros)));
}

TEST_CASE("nested and shared products are right whichever scalar is zero") {
  for (const char* compute :
       {"Z[i,j] = a * (X[i,j] + b * Y[i,j])", "Z[i,j] = a * b * X[i,j] + Y[i,j]",
        "Z[i,j] = a * X[i,j] + b * X[i,j] + Y[i,j]"}) {
    CAPTURE(compute);
    const TestGraph test =
        propagated(from_formula(compute, "X='f32', Y='f32', Z='f32', a='f32', b='f32'"));
    for (const char* zeros : {"a=0", "b=0", "a=0,b=0 --fill X=nan", "a=3"})
      CHECK_RIGHT(test.interpret(fmt::format("--size i=9,j=70 --arg {}", zeros)));
  }
}

TEST_CASE("a one-element factor beside a scalar is never used unloaded") {
  const TestGraph test =
      propagated(from_formula("Z[i,j] = a * S[] * X[i,j] + b * Y[i,j]",
                              "X='f32', Y='f32', Z='f32', S='f32', a='f32', b='f32'"));
  CHECK_RIGHT(test.interpret("--size i=9,j=70"));
}

TEST_CASE("a product inside another of the same scalar is not applied twice") {
  const TestGraph test =
      propagated(from_formula("D[i,j] = a * X[i,j]\nY[i,j] = a * D[i,j] + b * C[i,j]",
                              "X='f32', C='f32', D='f32', Y='f32', a='f32', b='f32'"));
  CHECK_RIGHT(test.interpret("--size i=9,j=70"));
}

TEST_CASE("a scalar that is used on both sides of the contraction does not clone it") {
  const TestGraph test =
      propagated(from_formula("D[m,n] = a * X[m,n]\nY[m,n] = b * (sum(A[m,k] * B[n,k]) + D[m,n])",
                              "A='f16', B='f16', X='f32', D='f32', Y='f32', a='f32', b='f32'"),
                 "[32, 32, 16]");
  CHECK(count(test, "TensorContraction") == 1);
  for (const char* zeros : {"a=0 --null X", "b=0 --null A", "a=3"})
    CHECK_RIGHT(test.interpret(fmt::format("{} --arg {}", ragged, zeros)));
}

TEST_CASE("no loop is needed around it, and a producer with another user stays") {
  const std::string load = "LoadTiled(tile: %x, tensor: %X, index: [%thread])\n";
  const std::string store = "StoreTiled(tile: %y, tensor: %Y, index: [%thread])\n";
  TestGraph test = with_scalar(load + "Assign(result: %y, value: scale(s, %x) + %x)\n" + store);
  CHECK(test.apply("ConstantPropagation"));
  CHECK(outline(test) == "LoadTiled Conditional{Assign StoreTiled else Assign StoreTiled}");
  CHECK(read_if(test, "X") == "always");
}

TEST_CASE("a zero that reaches a store, a convert or a subtraction is materialised") {
  for (const auto& [right_side, value] :
       {std::pair{"a * X[i,j]", "f16(0.0)"}, {"a * X[i,j] - X[i,j]", "f16(f32(0.0) - %X_tile)"}}) {
    const TestGraph test = propagated(
        from_formula(std::string("Z[i,j] = ") + right_side, "X='f32', Z='f16', a='f32'"));
    CHECK(zero_arm_value(test) == value);
    CHECK_RIGHT(test.interpret("--size i=9,j=70 --arg a=0"));
  }
}

TEST_CASE("updates in place come to an end") {
  const std::string update = "Assign(result: %x, value: scale(s, %x))\n";
  TestGraph test = with_scalar(
      each_step(load_x + update + update + "Assign(result: %x, value: %x + %x)\n" + store_x));
  CHECK(test.apply("ConstantPropagation"));
  CHECK(count(test, "Conditional") == 1);
  CHECK(zero_arm_value(test) == "f32(0.0)");
}

TEST_CASE("literals fold, with no branch") {
  TestGraph test = copy_kernel(each_step(
      load_x + replaced(load_x, "%x", "%y") +
      "Assign(result: %x, value: (f32(3) - f32(2)) * %x + scale(f32(0), %y))\n" + store_x));
  CHECK(test.apply("ConstantPropagation"));
  CHECK(outline(test) == "ForLoop{LoadTiled Assign StoreTiled}");
  CHECK(first(test, "Assign").get("value").expr().text() == "%x");
  CHECK_RIGHT(test.interpret("--size n=200"));
}

TEST_CASE("an IEEE multiply, and a product with no tile, are left alone") {
  for (const char* value : {"s * %x", "scale(s, s) + %x"}) {
    const std::string body =
        fmt::format("{}Assign(result: %x, value: {})\n{}", load_x, value, store_x);
    CHECK_FALSE(with_scalar(each_step(body)).apply("ConstantPropagation"));
  }
}

TEST_CASE("a tensor that is read in two shapes may be null only if neither is read") {
  const TestGraph test = propagated(
      from_formula("Y[] = sum(X[k] * exp(a * X[k]))", "X='f32', Y='f32', a='f32'"), "[16, 16, 16]");
  CHECK_FALSE(test.graph().root().get("read_if"));
  CHECK_RIGHT(test.interpret("--size k=20 --arg a=0"));
}

TEST_CASE("a tensor that an earlier kernel reads for a vanishing product may be null too") {
  for (const char* sum :
       {"sum(A[k,n] * B[k])", "sum(A[n,j] * B[j,k] * C[k,n])", "max(k: A[k,n]) + sum(k: B[n,k])"}) {
    CAPTURE(sum);
    TestGraph test =
        from_formula(fmt::format("D[n] = s * ({}) + t * E[n]", sum),
                     fmt::format("A='f32', B='f32', {}D='f32', E='f32', s='f32', t='f32'",
                                 contains(sum, "C[") ? "C='f32', " : ""));
    test.apply_until("LowerTile");
    const std::string size = contains(sum, "j") ? "--size n=5,k=7,j=3" : "--size n=5,k=7";
    CHECK(count(test, "Kernel") > 1);
    CHECK_RIGHT(test.interpret(size));
    CHECK_RIGHT(test.interpret(size + " --arg s=0 --null A --null B"));
  }
}
