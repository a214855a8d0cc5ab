#include <wavesmith/draft/formula/signature.hpp>
#include <wavesmith/testing.hpp>

using namespace wavesmith;
using namespace wavesmith::formula;
using Names = std::vector<std::string>;

namespace {

Signature read(const std::string& compute, const Fields& types, const Fields& assume = {},
               const Fields& sizes = {}) {
  static const testing::TestGraph test;
  return Signature(test.graph().value(
      Fields{{"compute", compute}, {"types", types}, {"assume", assume}, {"sizes", sizes}}));
}

const Fields x_and_y{{"X", "f32"}, {"Y", "f32"}};

std::string refusal(const std::string& compute, const Fields& types = x_and_y,
                    const Fields& assume = {}, const Fields& sizes = {}) {
  return testing::error_of([&] { read(compute, types, assume, sizes); });
}

/// The tree in prefix form, with each node's type.
std::string shape(const Node& node) {
  std::string text = fmt::format("{}", type_name(node.type));
  if (node.kind == Kind::Access)
    return text;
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
  CHECK(gemm.tensors[0].align == 16);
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
  CHECK(outer.over == Names{"j"});
  CHECK(outer.operands[0].operands[0].over == Names{"k"});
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
    return read(compute, types).statements[0].value.over;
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
  CHECK(refusal("T[i] = X[i]\nY[i] = 2 * GELU(T[i])") ==
        "unknown function 'GELU'; did you mean 'gelu'?\n  Y[i] = 2 * GELU(T[i])\n             ^");
}

TEST_CASE("A hint never offers another function") {
  for (const std::string name : {"argmin", "log10", "cbrt", "tan", "expm1", "u16"})
    CHECK_CONTAINS(refusal("Y[i] = " + name + "(X[i])"), "'; the choices are sum, mean");
}

TEST_CASE("A formula that means nothing, or two things, is refused") {
  for (const auto& [compute, cause] : std::vector<std::pair<std::string, std::string>>{
           {"", "expected a statement"},
           {"Y[i] = (X[i]", "expected ')'"},
           {"Y[i] = X[i] X[i]", "expected an operator"},
           {"Y = X", "expected the result's indices, as in D[m,n] ="},
           {"Y[i] += X[i]", "expected a plain '='"},
           {"Y[i] = (X[i]\u00a0+ 1)", "a formula is ASCII"},
           {"Y[i] = X[i] * 1e999", "that f64 can hold"},
           {"Y[i] = X[i+1]", "no subscript gives the size of axis 1 of X"},
           {"Y[i] = X[i/1e300]", "a subscript must be an integer"},
           {"Y[i] = X[X[i]]", "a subscript must be an integer"},
           {"Y[i/2] = X[i]", "can use only i/2"},
           {"Y[i/2] = X[i/2] + i/2.0", "can use only i/2"},
           {"Y[i] = min(X[i], 1, 2)", "min takes two arguments, not 3"},
           {"Y[i] = X[i] if i < 2 else 0", "write where(condition, a, b)"},
           {"Y[] = argmax(X[j,k])", "argmax runs over one index"},
           {"Y[i] = X[i] * size(j)", "no index 'j'"},
           {"T[i] = X[i] if i < 2\nY[i] = T[i]", "only an output can have a condition"},
           {"X[i] = 1 if i < 2\nY[i] = X[i]", "no later statement can read it"},
           {"Y[i] = X[i,k]", "the index k is neither"},
           {"Y[i] = sum(X[i])", "no index of its own"},
           {"Y[] = sum(k, k: X[k])", "names the index k twice"},
           {"Y[] = sum(j, k: X[k])", "nothing in this reduction has the index j"},
           {"Y[] = sum(j: X[j,k])", "the index k is neither"},
           {"Y[i] = X[i] * X[i,i]", "X has 1 axis, but here the subscripts number 2"},
           {"Y[i] = X[i] * X[i/2]", "declare the tensor's shape"},
           {"Y[i] = Y[i] + X[i]", "read before it is assigned"},
           {"Y[i] = X[i]\nY[i] = X[i]", "assigned twice"},
           {"T[i] = X[i]\nY[i] = X[i]", "T is never read"},
           {"Y[i] = X[i] * s", "s has no entry in [types]"},
           {"i[i] = X[i]\nY[i] = i[i]", "'i' is already the name of an index"},
           {"Y[i] = X[i] * X", "'X' is already the name of a tensor"},
           {"Y[workspace] = X[workspace]", "'workspace' is reserved"},
           {"Y[i] = 1", "no tensor or scalar 'X'"},
           {"Y[i] = " + std::string(100000, '('), "at most 500 terms"}})
    CHECK_CONTAINS(refusal(compute), cause);
}

TEST_CASE("Types and assumptions are checked") {
  const std::string copy = "Y[i] = X[i]";
  CHECK_CONTAINS(refusal(copy, {{"X", "complex"}, {"Y", "f32"}}),
                 "the choices are i64, i32, i8, f64");
  CHECK_CONTAINS(refusal(copy, {{"X", "tf32"}, {"Y", "f32"}}), "tf32");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"align", 12}}), "a power of two");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"flush_subnormals", 1}}), "true or false");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"aling", 16}}), "did you mean 'align'?");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"multiple_of", Fields{{"i", 0}}}}), "from 1 to");
  CHECK_CONTAINS(refusal(copy, x_and_y, {{"multiple_of", Fields{{"j", 4}}}}), "no index 'j'");
}

TEST_CASE("A power binds tighter than a minus sign, and comparisons chain") {
  const auto value = [](const std::string& text) {
    return read("Y[i] = " + text, x_and_y).statements[0].value;
  };
  CHECK(value("-X[i]^2").operands[0].kind == Kind::Power);
  CHECK(value("2 ** -X[i] ** 2").operands[1].operands[0].kind == Kind::Power);
  CHECK(value("X[i] > 1").operands[0].literal == 1);
  CHECK(shape(value("1 <= i < X[i]")) == "bool(bool(i64 i64) bool(i32 f32))");
  CHECK(value("not X[i] < 1 and i or 0").operands[0].operands[0].kind == Kind::Not);
  std::string nested = "X[i]";
  for (int depth = 0; depth < 40; ++depth)
    nested = fmt::format("0 < ({}) < 1", nested);
  CHECK_CONTAINS(refusal("Y[i] = " + nested), "at most 500 terms");
}

TEST_CASE("The new forms have their types") {
  const auto types = [](const std::string& value, const char* x = "i8") {
    return shape(read("Y[i] = " + value, {{"X", x}, {"Y", "f32"}}).statements[0].value);
  };
  CHECK(types("mean(i: X[i])") == "f32(i32)");
  CHECK(types("argmax(i if i < 3: X[i])", "f64") == "i32(f64 bool(i64 i64))");
  CHECK(types("sum(i: X[i] > 0)") == "i32(bool(i32 i32))");
  CHECK(types("X[i]^2 + X[i]^0.5") == "f32(i32(i32 i32) f32(i32 f32))");
  CHECK(types("bf16(X[i])", "f64") == "f32(f64)");
  CHECK(types("where(X[i] / 2, i, size(i))") == "i32(i32(i32 i32) i32 i32)");
  CHECK(types("X[i] * (i < 1/2)") == "i32(i32 bool(i32 f32(f32 f32)))");
}

TEST_CASE("No new word is reserved") {
  const Signature words = read("mean[if, inf] = not * size[if, inf] + max[inf]",
                               {{"mean", "f32"}, {"not", "f32"}, {"size", "f32"}, {"max", "f32"}});
  CHECK(names_of(words.sizes) == Names{"if", "inf"});
  CHECK(names_of(words.scalars) == Names{"not"});
}

TEST_CASE("A left side may go block by block") {
  const auto over = [](const std::string& value) {
    return read("Y[k/32] = " + value, x_and_y).statements[0].value.over;
  };
  CHECK(over("max(abs(X[k]))") == Names{"k"});
  CHECK(over("sum(X[j,k/32])") == Names{"j"});
  const Statement statement = read("Y[m,k/32] = max(k: X[m,k])", x_and_y).statements[0];
  CHECK(statement.is_plain);
  CHECK(statement.space == std::vector<Index>{{"m"}, {"k", 32}});
}

TEST_CASE("A condition brings its own indices, and such an output may have several statements") {
  const Signature two = read("Y[m] = X[g,m] if m // 4 == g\nY[m] = 0 if m > 9", x_and_y);
  CHECK(names_of(two.statements[0].space) == Names{"m", "g"});
  CHECK(!two.statements[1].is_plain);
}

TEST_CASE("Sizes that meet on an axis are one, and strides keep their first names") {
  const Signature gram = read("Y[i,j] = sum(X[j,k] * X[i,k])", x_and_y, {}, {{"j", 8}});
  CHECK(names_of(gram.sizes) == Names{"i", "k"});
  CHECK(gram.sizes[0].fixed == 8);
  CHECK(gram.tensors[0].axis_names == Names{"j", "k"});
  CHECK(read("Y[i_3,i] = X[i_3,i,i]", x_and_y).tensors[0].axis_names == Names{"i_3", "i", "i_3_3"});
  const Signature blocks = read("T[k/4] = sum(X[k])\nY[j] = T[j]", x_and_y);
  CHECK(blocks.extent_of({"j", 2}) == Index{"k", 8});
  CHECK_CONTAINS(refusal("Y[i,j] = X[i] * X[j]", x_and_y, {}, {{"i", 2}, {"j", 3}}), "fixed at 2");
}

TEST_CASE("A declared shape has sizes of its own") {
  const Signature shifted =
      read("Y[i,j] = X[i + 1, j, 2]", {{"X", "f32 [rows, j/2, 3]"}, {"Y", "f32[i, columns]"}});
  CHECK(names_of(shifted.sizes) == Names{"i", "j", "rows", "_3", "columns"});
  CHECK(shifted.sizes[3].fixed == 3);
  CHECK(shifted.tensors[0].indices[1] == Index{"j", 2});
  CHECK(!shifted.statements[0].is_plain);
  for (const char* type : {"f32[", "f32[i,]", "f32[0]", "f32[i+1]", "f32[i/0]", "f32[i] x"})
    CHECK_CONTAINS(refusal("Y[i] = X[i]", {{"X", type}, {"Y", "f32"}}), "must list sizes");
}

TEST_CASE("Alignment may be promised tensor by tensor") {
  const Signature copy = read("Y[i] = X[i]", x_and_y, {{"align", Fields{{"Y", 8}}}});
  CHECK(copy.tensors[0].align == 1);
  CHECK(copy.tensors[1].align == 8);
  CHECK_CONTAINS(refusal("Y[i] = X[i]", x_and_y, {{"align", Fields{{"Z", 8}}}}), "no tensor 'Z'");
}

TEST_CASE("An einsum string is written out") {
  const Fields types{{"A", "f32"}, {"B", "f32"}, {"Out", "f32"}};
  CHECK(read("bik, bkj -> bij", types).text == "Out[b,i,j] = sum(k: A[b,i,k] * B[b,k,j])");
  CHECK(read("kj,ik", types).text == "Out[i,j] = sum(k: A[k,j] * B[i,k])");
  CHECK(read("ii,j->ij", types).text == "Out[i,j] = A[i,i] * B[j]");
  CHECK_CONTAINS(refusal("i,j->k", types), "and in an operand");
}

TEST_CASE("An output may share an input's memory only if no other element needs that input") {
  const auto shares = [](const std::string& compute) {
    const Signature signature = read(compute, x_and_y);
    return signature.may_share(signature.tensors[1], signature.tensors[0]);
  };
  CHECK(shares("Y[m,k] = X[m,k] / sum(k: X[m,k])"));
  CHECK(!shares("Y[m,k] = X[k,m]"));
  CHECK(!shares("T[i] = X[i]\nY[i] = T[i - 1]"));
  CHECK(!shares("Y[i] = X[i] if i > 0"));
  const Signature chain = read("H[m,n] = sum(k: X[m,k] * W[n,k])\nY[m,k] = sum(n: H[m,n] * W[n,k])",
                               {{"X", "f32"}, {"W", "f32"}, {"Y", "f32"}});
  CHECK(!chain.may_share(chain.tensors[2], chain.tensors[0]));
}
