#include <wavesmith/draft/formula/signature.hpp>
#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::formula;
using Names = std::vector<std::string>;

namespace {

Signature read(const std::string& compute, const Fields& types, const Fields& assume = {}) {
  static const testing::TestGraph test;
  return Signature(
      test.graph().value(Fields{{"compute", compute}, {"types", types}, {"assume", assume}}));
}

const Fields x_and_y{{"X", "f32"}, {"Y", "f32"}};

std::string refusal(const std::string& compute, const Fields& types = x_and_y,
                    const Fields& assume = {}) {
  return testing::error_of([&] { read(compute, types, assume); });
}

/// The tree in prefix form, with each node's type.
std::string shape(const Node& node) {
  std::string text = fmt::format("{}", type_name(node.type));
  for (const Node& operand : node.operands)
    text += (&operand == node.operands.data() ? "(" : " ") + shape(operand);
  return node.operands.empty() ? text : text + ")";
}

} // namespace

TEST_CASE("A signature lists what the caller gives, in order of appearance") {
  const Signature gemm = read(
      "D[m,n] = alpha * sum(A[m,k] * S[m,k/32] * B[n,k]) + C[]",
      {{"A", "e2m1"}, {"B", "f16"}, {"C", "f32"}, {"D", "f16"}, {"S", "e8m0"}, {"alpha", "f32"}},
      {{"align", 16}, {"multiple_of", Fields{{"k", 64}}}});
  CHECK(names_of(gemm.tensors) == Names{"A", "S", "B", "C", "D"});
  CHECK(names_of(gemm.sizes) == Names{"m", "n", "k"});
  CHECK(names_of(gemm.scalars) == Names{"alpha"});
  CHECK(gemm.tensors[1].indices[1].divisor == 32);
  CHECK(gemm.tensors[3].indices.empty());
  CHECK(!gemm.tensors[3].is_output);
  CHECK(gemm.tensors[4].is_output);
  CHECK(gemm.align == 16);
  CHECK(gemm.sizes[2].multiple_of == 64);
}

TEST_CASE("Statements take a line each, and a name without a type is a temporary") {
  const Signature two =
      read("\r\nT[i] = X[i] * 2 # twice\r\n\r\n\tY[i] = max(T[i],\n  -.5e1)\n", x_and_y);
  REQUIRE(two.statements.size() == 2);
  CHECK(names_of(two.temporaries) == Names{"T"});
  CHECK(two.statements[1].value.operands[1].operands[0].literal == 5);
}

TEST_CASE("Products bind tighter than sums, and both lean left") {
  const Node value = read("Y[i] = X[i] - 1 - 2 / X[i] * 3", x_and_y).statements[0].value;
  CHECK(value.operands[0].kind == Kind::Subtract);
  CHECK(value.operands[1].kind == Kind::Multiply);
  CHECK(value.operands[1].operands[0].kind == Kind::Divide);
}

TEST_CASE("A sum runs over the indices that nothing around it has taken") {
  const Node outer = read("Y[m] = sum(sum(X[m,k] * W[k,j]) * V[j])",
                          {{"X", "f32"}, {"W", "f32"}, {"V", "f32"}, {"Y", "f32"}})
                         .statements[0]
                         .value;
  CHECK(outer.summed == Names{"j"});
  CHECK(outer.operands[0].operands[0].summed == Names{"k"});
  CHECK(free_indices(outer.operands[0].operands[0]) == Names{"m", "j"});
}

TEST_CASE("Each node has the type that it is evaluated in") {
  const auto types = [](const std::string& value, const char* x, const char* s) {
    return shape(read("Y[] = " + value, {{"X", x}, {"s", s}, {"Y", "f16"}}).statements[0].value);
  };
  CHECK(types("s * sum(X[k])", "f16", "f64") == "f64(f64 f32(f32))");
  CHECK(types("s * sum(X[k])", "f64", "f32") == "f64(f32 f64(f64))");
  CHECK(types("s * s + X[] * 0.1", "f64", "f16") == "f64(f32(f32 f32) f64(f64 f64))");
  CHECK(types("s * sum(X[k] * 2)", "i8", "f32") == "f32(f32 i32(i32(i32 i32)))");
  CHECK(types("s * X[] // 2", "i8", "i32") == "i32(i32(i32 i32) i32)");
  CHECK(types("s + 1/2 * X[]", "i8", "i32") == "f32(i32 f32(f32(f32 f32) i32))");
  CHECK(types("s + exp(X[])", "i8", "i32") == "f32(i32 f32(i32))");
  // In a sum, only brackets make two factors meet first.
  CHECK(types("sum(X[k] * X[k] * s)", "i32", "f32") == "f32(f32(f32(i32 i32) f32))");
  CHECK(types("sum((X[k] * X[k]) * s)", "i32", "f32") == "f32(f32(i32(i32 i32) f32))");
}

TEST_CASE("A quotient of integers that becomes a float is refused, however it gets there") {
  const Fields to_float{{"X", "i32"}, {"Y", "f16"}};
  const Fields to_integer{{"X", "i32"}, {"Y", "i32"}};
  CHECK_CONTAINS(refusal("Y[i] = X[i] / 2", to_float), "write // to round it down, or make an");
  for (const char* compute : {"Y[i] = X[i] / 2 * 0.5", "Y[i] = exp(relu(X[i] / 2) + 1)",
                              "T[i] = X[i] / 2\nY[i] = T[i] + 0.5", "Y[] = sum(X[i] / 2 * 0.5)"})
    CHECK_CONTAINS(refusal(compute, to_integer), "the quotient then becomes a float");
  CHECK(read("Y[i] = X[i] / 2", to_integer).statements[0].value.type == WS_I32);
  CHECK(read("Y[i] = X[i] // 2", to_float).statements[0].value.type == WS_I32);
  CHECK(read("Y[i] = X[i] / 2.0", to_float).statements[0].value.type == WS_F32);
}

TEST_CASE("Summed indices that nothing links are refused, unless the sum names them") {
  const Fields types{{"X", "f32"}, {"W", "f32"}, {"Y", "f32"}};
  CHECK_CONTAINS(refusal("Y[m] = sum(X[m,k] * (2 * W[K]))", types),
                 "no tensor links the summed indices k and K");
  const auto summed = [&](const std::string& compute) {
    return read(compute, types).statements[0].value.summed;
  };
  CHECK(summed("Y[m] = sum(K, k: X[m,k] * W[K])") == Names{"K", "k"});
  CHECK(summed("Y[] = sum(W[k] * X[j,k])") == Names{"k", "j"});
  CHECK(summed("Y[] = sum(abs(X[k] - W[j]))") == Names{"k", "j"});
  CHECK(summed("Y[] = sum(sum(k: X[j,k] * W[k]))") == Names{"j"});
}

TEST_CASE("The zero rule reaches through products, negations and sums, and no further") {
  const auto guards = [](const std::string& value) {
    return zero_guards(
        read("Y[] = " + value, {{"X", "f32"}, {"Y", "f32"}, {"a", "f32"}, {"b", "f32"}})
            .statements[0]
            .value);
  };
  CHECK(guards("-a * sum(X[k] * b)") == Names{"a", "b"});
  CHECK(guards("a * (X[] + b)") == Names{"a"});
  CHECK(guards("exp(a * b) * X[]") == Names{"X"});
}

TEST_CASE("A refusal shows the place in the formula") {
  CHECK(refusal("T[i] = X[i]\nY[i] = 2 * gleu(T[i])") ==
        "unknown function 'gleu'; did you mean 'gelu'?\n  Y[i] = 2 * gleu(T[i])\n             ^");
}

TEST_CASE("A formula that means nothing, or two things, is refused") {
  for (const auto& [compute, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected a statement"},
           {"Y[i] = (X[i]", "expected ')'"},
           {"Y[i] = X[i] X[i]", "expected one of + - * /"},
           {"Y = X", "expected the result's indices, as in D[m,n] ="},
           {"Y[i] += X[i]", "expected a plain '='"},
           {"Y[i] = (X[i]\u00a0+ 1)", "a formula is ASCII"},
           {"Y[i] = X[i] * 1e999", "that f64 can hold"},
           {"Y[i] = X[i+1]", "expected ',' or ']'"},
           {"Y[i] = X[i/0]", "can only be divided"},
           {"Y[i/2] = X[i]", "cannot be divided"},
           {"Y[i] = min(X[i])", "min takes two arguments, not 1"},
           {"Y[i] = X[i,k]", "the index k is neither"},
           {"Y[i] = sum(X[i])", "no index of its own"},
           {"Y[] = sum(k, k: X[k])", "names the index k twice"},
           {"Y[] = sum(j, k: X[k])", "nothing in this sum has the index j"},
           {"Y[] = sum(j: X[j,k])", "the index k is neither"},
           {"Y[i] = X[i,i]", "has the index i twice"},
           {"Y[i,j] = X[i] * X[j]", "the same indices wherever"},
           {"Y[i] = Y[i] + X[i]", "read before it is assigned"},
           {"Y[i] = X[i]\nY[i] = X[i]", "assigned twice"},
           {"T[i] = X[i]\nY[i] = X[i]", "T is never read"},
           {"Y[i] = X[i] * s", "s has no entry in [types]"},
           {"Y[i] = X[i] * i", "'i' is already the name of an index"},
           {"Y[i] = X[i] * X", "'X' is already the name of a tensor"},
           {"Y[workspace] = X[workspace]", "'workspace' is reserved"},
           {"Y[i] = 1", "no tensor or scalar 'X'"},
           {"Y[i] = " + std::string(100000, '('), "at most 500 terms"}})
    CHECK_CONTAINS(refusal(compute), cause);
}

TEST_CASE("Types and assumptions are checked") {
  const std::string copy = "Y[i] = X[i]";
  CHECK_CONTAINS(refusal(copy, {{"X", "u8"}, {"Y", "f32"}}), "the choices are i32, i8, f64");
  CHECK_CONTAINS(refusal(copy, {{"X", "i64"}, {"Y", "f32"}}), "unknown type 'i64'");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"align", 12}}), "a power of two");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"flush_subnormals", 1}}), "true or false");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"aling", 16}}), "did you mean 'align'?");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"multiple_of", Fields{{"i", 0}}}}), "from 1 to");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"multiple_of", Fields{{"j", 4}}}}), "no index 'j'");
}
