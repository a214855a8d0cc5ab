// Reads a formula into statements. Every bare name is a Scalar until Signature has bound it.
#pragma once

#include <wavesmith/draft/formula/scanner.hpp>
#include <wavesmith/draft/suggest.hpp>

#include <functional>
#include <span>

namespace wavesmith::formula {

struct Function {
  std::string_view name;
  Kind kind;
  size_t arity;
};

/// `min` and `max` are reductions if they name indices or have one argument.
inline constexpr auto functions = std::to_array<Function>({
    {"sum", Kind::Sum, 1},         {"mean", Kind::Mean, 1},   {"argmax", Kind::ArgMax, 1},
    {"min", Kind::Min, 2},         {"max", Kind::Max, 2},     {"fmin", Kind::FMin, 2},
    {"fmax", Kind::FMax, 2},       {"abs", Kind::Abs, 1},     {"floor", Kind::Floor, 1},
    {"round", Kind::Round, 1},     {"where", Kind::Where, 3}, {"size", Kind::Size, 1},
    {"relu", Kind::Relu, 1},       {"gelu", Kind::Gelu, 1},   {"silu", Kind::Silu, 1},
    {"sigmoid", Kind::Sigmoid, 1}, {"tanh", Kind::Tanh, 1},   {"erf", Kind::Erf, 1},
    {"exp", Kind::Exp, 1},         {"exp2", Kind::Exp2, 1},   {"log", Kind::Log, 1},
    {"log2", Kind::Log2, 1},       {"pow", Kind::Power, 2},   {"sqrt", Kind::Sqrt, 1},
    {"rsqrt", Kind::Rsqrt, 1},     {"sin", Kind::Sin, 1},     {"cos", Kind::Cos, 1},
});

class Parser {
public:
  /// Of a function that is not built in: nothing if it is unknown, and 0 if it may be 1 or 2.
  using ArityOf = std::function<std::optional<size_t>(const std::string& name)>;

  /// `declared` are the names in [types], which win over the word `not`.
  explicit Parser(std::string_view text, std::vector<std::string> declared = {},
                  ArityOf arity_of = {})
      : in_(text), declared_(std::move(declared)), arity_of_(std::move(arity_of)) {}

  std::vector<Statement> statements() {
    std::vector<Statement> result;
    while (true) {
      while (in_.accept("\n")) {
      }
      if (in_.is_at_end() && !result.empty())
        return result;
      result.push_back(statement());
    }
  }

private:
  /// Keeps every recursion over the tree shallow.
  static constexpr int max_terms = 500;

  struct Operator {
    std::string_view sign;
    Kind kind;
    bool is_reversed = false;
  };
  using Rule = Node (Parser::*)();

  Node start(Kind kind) { return {.kind = kind, .position = in_.position()}; }

  [[noreturn]] void refuse(const Node& node, std::string_view cause) const {
    refuse_at(in_.text(), node.position, cause);
  }

  Statement statement() {
    Statement result{start(Kind::Access)};
    result.target.name = in_.name("a statement such as Z[i] = X[i] + Y[i]");
    if (!in_.accept("["))
      in_.expected("the result's indices, as in D[m,n] = sum(A[m,k] * B[n,k]),");
    result.target.operands = subscripts();
    if (in_.sees("==") || !in_.accept("="))
      in_.expected("a plain '=', as in D[m,n] = C[m,n] + X[m,n],");
    result.value = expression();
    if (in_.accept("if"))
      result.condition = expression();
    if (in_.accept("else"))
      refuse(start(Kind::Where), "a statement has no else; write where(condition, a, b)");
    if (in_.peek() != '\n' && !in_.is_at_end())
      in_.expected("an operator or the end of the line");
    return result;
  }

  std::vector<Node> subscripts() {
    std::vector<Node> result;
    if (in_.accept("]"))
      return result;
    ++subscript_depth_;
    do
      result.push_back(expression());
    while (in_.accept(","));
    --subscript_depth_;
    if (!in_.accept("]"))
      in_.expected("',' or ']'");
    return result;
  }

  /// One of the operators and its right operand, if that is what comes.
  bool extend(Node& left, std::span<const Operator> operators, Rule item) {
    Node node = start(Kind::Add);
    const auto found =
        std::ranges::find_if(operators, [&](const Operator& one) { return in_.accept(one.sign); });
    if (found == operators.end())
      return false;
    node.kind = found->kind;
    node.operands.push_back(std::move(left));
    node.operands.push_back((this->*item)());
    if (found->is_reversed)
      std::swap(node.operands[0], node.operands[1]);
    left = std::move(node);
    return true;
  }

  Node chain(std::initializer_list<Operator> operators, Rule item) {
    Node left = (this->*item)();
    while (extend(left, operators, item)) {
    }
    return left;
  }

  Node prefixed(Node node, Rule item) {
    count_term();
    node.operands.push_back((this->*item)());
    return node;
  }

  Node expression() { return chain({{"or", Kind::Or}}, &Parser::conjunction); }
  Node conjunction() { return chain({{"and", Kind::And}}, &Parser::negation); }

  Node negation() {
    Node node = start(Kind::Not);
    Scanner ahead = in_;
    if (has(declared_, "not") || !ahead.accept("not") ||
        (!is_letter(ahead.peek()) && !is_digit(ahead.peek()) && ahead.peek() != '('))
      return comparison();
    in_ = ahead;
    return prefixed(std::move(node), &Parser::negation);
  }

  /// `a <= b < c` means both comparisons, as in Python.
  Node comparison() {
    static constexpr std::array<Operator, 6> signs{{{"<=", Kind::LessEqual},
                                                    {">=", Kind::LessEqual, true},
                                                    {"<", Kind::Less},
                                                    {">", Kind::Less, true},
                                                    {"==", Kind::Equal},
                                                    {"!=", Kind::NotEqual}}};
    Node last = sum_of_terms();
    std::optional<Node> all;
    for (bool is_reversed = in_.sees(">"); extend(last, signs, &Parser::sum_of_terms);
         is_reversed = in_.sees(">")) {
      if (all) // the operand in the middle now stands twice
        walk(last.operands[is_reversed ? 1 : 0], [&](const Node&) { count_term(); });
      all =
          all ? Node{.kind = Kind::And, .position = last.position, .operands = {*all, last}} : last;
      last = Node(last.operands[is_reversed ? 0 : 1]);
    }
    return all ? *all : last;
  }

  Node sum_of_terms() { return chain({{"+", Kind::Add}, {"-", Kind::Subtract}}, &Parser::product); }
  Node product() {
    return chain({{"*", Kind::Multiply},
                  {"//", Kind::FloorDivide},
                  {"/", Kind::Divide},
                  {"%", Kind::Modulo}},
                 &Parser::factor);
  }

  Node factor() {
    static constexpr std::array<Operator, 2> powers{{{"^", Kind::Power}, {"**", Kind::Power}}};
    Node node = start(Kind::Negate);
    if (in_.accept("-"))
      return prefixed(std::move(node), &Parser::factor);
    count_term();
    if (in_.accept("+"))
      return factor();
    node = atom();
    extend(node, powers, &Parser::factor);
    return node;
  }

  /// Subscripts have a count of their own, since a formula has several for each of its terms.
  void count_term() {
    if (subscript_depth_ == 0)
      subscript_terms_ = 0;
    if (++(subscript_depth_ == 0 ? terms_ : subscript_terms_) > max_terms)
      refuse(start(Kind::Add), fmt::format("a formula may have at most {} terms", max_terms));
  }

  Node atom() {
    Node node = start(Kind::Scalar);
    if (in_.accept("(")) {
      node = expression();
      node.is_bracketed = true;
      in_.expect(")");
      return node;
    }
    if (is_digit(in_.peek()) || in_.peek() == '.')
      return in_.number();
    node.name = in_.name(subscript_depth_ == 0 ? "a number, a name or '('" : "a subscript");
    if (in_.accept("("))
      return call(std::move(node));
    if (in_.accept("[")) {
      node.kind = Kind::Access;
      node.operands = subscripts();
    }
    return node;
  }

  /// The `j, k:` or `k if k < n:` that may start a reduction. Returns the condition.
  std::optional<Node> heading(Node& reduction) {
    Scanner ahead = in_;
    std::vector<std::string> names;
    do {
      if (!is_letter(ahead.peek()))
        return std::nullopt;
      names.push_back(ahead.name(""));
    } while (ahead.accept(","));
    const bool has_condition = ahead.accept("if");
    if (!has_condition && !ahead.sees(":"))
      return std::nullopt;
    in_ = ahead;
    reduction.over = std::move(names);
    reduction.names_indices = true;
    std::optional<Node> condition = has_condition ? std::optional(expression()) : std::nullopt;
    in_.expect(":");
    return condition;
  }

  /// A name that is near a function's is another function, so only its case is corrected.
  Function function_of(Node& node) const {
    std::vector<std::string> known;
    for (const Function& function : functions) {
      if (function.name == node.name)
        return function;
      known.emplace_back(function.name);
    }
    if (const std::optional<ws_type> type = find_type(node.name); type && *type != WS_BOOL) {
      node.cast = *type;
      return {"", Kind::Cast, 1};
    }
    if (const std::optional<size_t> arity = arity_of_ ? arity_of_(node.name) : std::nullopt) {
      node.function = node.name;
      return {"", Kind::Call, *arity};
    }
    const bool is_case = std::ranges::any_of(
        known, [&](const std::string& name) { return edit_distance(name, node.name) == 0; });
    refuse(node, fmt::format("unknown function '{}'{}", node.name,
                             is_case ? suggest(node.name, known)
                                     : suggest("", known) + ", and the names of types"));
  }

  Node call(Node node) {
    Function function = function_of(node);
    const bool is_extreme = function.kind == Kind::Min || function.kind == Kind::Max;
    std::optional<Node> condition =
        is_extreme || is_reduction(function.kind) ? heading(node) : std::nullopt;
    do
      node.operands.push_back(expression());
    while (in_.accept(","));
    in_.expect(")");
    if (is_extreme && (node.names_indices || node.operands.size() == 1))
      function = {"", function.kind == Kind::Min ? Kind::Least : Kind::Largest, 1};
    if (function.kind == Kind::Cast || function.arity == 0)
      function.arity = std::min<size_t>(node.operands.size(), 2);
    constexpr std::array counts{"", "one argument", "two arguments", "three arguments"};
    if (node.operands.size() != function.arity)
      refuse(node, fmt::format("{} takes {}, not {}", node.name, counts.at(function.arity),
                               node.operands.size()));
    node.kind = function.kind;
    node.name.clear();
    if (condition)
      node.operands.push_back(std::move(*condition));
    if (node.kind != Kind::Size)
      return node;
    if (node.operands[0].kind != Kind::Scalar)
      refuse(node, "size takes the name of an index");
    return {.kind = Kind::Size, .position = node.position, .name = node.operands[0].name};
  }

  Scanner in_;
  std::vector<std::string> declared_;
  ArityOf arity_of_;
  int terms_ = 0;
  int subscript_terms_ = 0; ///< of the access in hand
  int subscript_depth_ = 0;
};

} // namespace wavesmith::formula
