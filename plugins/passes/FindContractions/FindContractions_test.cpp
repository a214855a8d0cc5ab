#include "../test_support.hpp"

using namespace wavesmith;
using namespace wavesmith::testing;

namespace {

TestGraph found(const std::string& compute, const std::string& types = "A='f16', B='f16', D='f32'",
                const std::string& target = "") {
  TestGraph test = from_formula(compute, types, target);
  test.apply("FindContractions");
  return test;
}

} // namespace

TEST_CASE("a product of two matrices takes its operands as they were loaded") {
  const TestGraph test = found("D[m,n] = sum(A[m,k] * B[n,k])");
  CHECK(count(test, "Reduce") == 0);
  CHECK(first(test, "TensorContraction").connection("a").name() == "A_tile");
  CHECK(first(test, "TensorContraction").connection("b").type() == WS_F16);
  CHECK_RIGHT(test.interpret(ragged));
}

TEST_CASE("a sum that lacks rows or columns, or is no product, stays a Reduce") {
  for (const char* compute :
       {"D[m] = sum(A[m,k] * B[k])", "D[m] = sum(A[m,k] * B[m,k])",
        "D[m,n] = sum(abs(A[m,k] - B[n,k]))", "D[m,n] = max(k: A[m,k] * B[n,k])"}) {
    CAPTURE(compute);
    CHECK(count(found(compute), "TensorContraction") == 0);
  }
}

TEST_CASE("so does a product whose types no matrix instruction takes") {
  const TestGraph test = found("D[m,n] = sum(A[m,k] * B[n,k])", "A='i32', B='i32', D='i32'");
  CHECK(count(test, "TensorContraction") == 0);
  CHECK_CONTAINS(test.remarks().at(0), "no instruction for i32 times i32");
}

TEST_CASE("a chain of matrices is multiplied from its cheaper end") {
  const auto first_operand = [](int64_t i, int64_t l) {
    TestGraph test = expecting({{"i", i}, {"j", 512}, {"k", 512}, {"l", l}},
                               from_formula("D[i,l] = sum(A[i,j] * B[j,k] * C[k,l])",
                                            "A='f32', B='f32', C='f32', D='f32'"));
    test.apply("FindContractions");
    CHECK(count(test, "TensorContraction") == 2);
    CHECK_RIGHT(test.interpret("--size i=5,j=6,k=7,l=3"));
    return first(test, "TensorContraction").connection("a").name();
  };
  CHECK(first_operand(16, 4096) == "A_tile");
  CHECK(first_operand(4096, 16) == "B_tile");
}

TEST_CASE("an index that only one factor has is summed first") {
  const TestGraph test = found("D[l] = sum(A[n,l,p] * B[n,l,q])");
  CHECK(count(test, "Reduce") == 2);
  CHECK_RIGHT(test.interpret("--size l=3,n=4,p=5,q=6"));
  CHECK_RIGHT(test.interpret("--size l=3,n=4,p=0,q=6 --fill B=inf"));
}

TEST_CASE("a condition masks an operand, unless it needs both the row and the column") {
  const TestGraph causal = found("D[m,n] = sum(k if k <= m: A[m,k] * B[n,k])");
  CHECK(count(causal, "TensorContraction") == 1);
  CHECK_RIGHT(causal.interpret(ragged));
  CHECK(count(found("D[m,n] = sum(k if k <= m + n: A[m,k] * B[n,k])"), "TensorContraction") == 0);
}

TEST_CASE("a large batch of tiny products stays outside the matrix unit") {
  for (const int64_t edge : {4, 16}) {
    TestGraph test =
        expecting({{"b", 100000}, {"m", edge}, {"n", edge}, {"k", edge}},
                  from_formula("D[b,m,n] = sum(A[b,m,k] * B[b,k,n])", "A='f32', B='f32', D='f32'"));
    test.apply("FindContractions");
    CHECK(count(test, "Reduce") == (edge == 4 ? 1 : 0));
  }
}

TEST_CASE("a row's zero point leaves a sum of integers, unless the rows are few") {
  const auto operand_with = [](int64_t rows) {
    TestGraph test = expecting({{"m", rows}}, from_formula("D[m,n] = sum((A[m,k] - Z[m]) * B[n,k])",
                                                           "A='i8', Z='i8', B='i8', D='i32'"));
    test.apply("FindContractions");
    CHECK_RIGHT(test.interpret(ragged));
    return first(test, "TensorContraction").connection("a").type();
  };
  CHECK(operand_with(4096) == WS_I8);
  CHECK(operand_with(16) == WS_I32);
}

TEST_CASE("integers take a float instruction only while its partial sums are exact") {
  const auto products = [](const std::string& sum) {
    TestGraph test = from_formula("D[m,n] = " + sum, "A='u8', B='u8', D='i32'");
    test.apply("FindContractions");
    return count(test, "TensorContraction");
  };
  CHECK(products("sum(A[m,k] * B[n,k])") == 1);
  CHECK(products("sum((A[m,k] + 200) * (B[n,k] + 200))") == 0);
}
