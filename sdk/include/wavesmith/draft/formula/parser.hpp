// Reads a formula into statements. Names, sums and types are settled later, by Signature.
#pragma once

#include <wavesmith/draft/formula/syntax.hpp>
#include <wavesmith/draft/suggest.hpp>

#include <charconv>
#include <climits>

namespace wavesmith::formula {

struct Function {
  std::string_view name;
  Kind kind;
  size_t arity;
};

inline constexpr auto functions = std::to_array<Function>({
    {"sum", Kind::Sum, 1},
    {"min", Kind::Min, 2},
    {"max", Kind::Max, 2},
    {"fmin", Kind::FMin, 2},
    {"fmax", Kind::FMax, 2},
    {"abs", Kind::Abs, 1},
    {"relu", Kind::Relu, 1},
    {"gelu", Kind::Gelu, 1},
    {"silu", Kind::Silu, 1},
    {"sigmoid", Kind::Sigmoid, 1},
    {"tanh", Kind::Tanh, 1},
    {"exp", Kind::Exp, 1},
    {"sqrt", Kind::Sqrt, 1},
});

class Parser {
public:
  explicit Parser(std::string_view text) : text_(text) {}

  std::vector<Statement> statements() {
    std::vector<Statement> result;
    while (true) {
      while (accept('\n')) {
      }
      if (next_ == text_.size() && !result.empty())
        return result;
      result.push_back(statement());
    }
  }

private:
  /// Keeps every recursion over the tree shallow.
  static constexpr int max_terms = 500;

  static bool is_digit(char c) { return c >= '0' && c <= '9'; }
  static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  }

  /// Skips blanks and comments. Inside brackets a line break is a blank too.
  char peek() {
    for (; next_ < text_.size(); ++next_) {
      if (text_[next_] == '#')
        next_ = std::min(text_.find('\n', next_), text_.size()) - 1;
      else if (const char c = text_[next_];
               c != ' ' && c != '\t' && c != '\r' && (c != '\n' || open_brackets_ == 0))
        return c;
    }
    return '\0';
  }

  bool accept(char wanted) {
    if (peek() != wanted)
      return false;
    ++next_;
    if (wanted == '(' || wanted == '[')
      ++open_brackets_;
    if (wanted == ')' || wanted == ']')
      --open_brackets_;
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    // Pasted text brings no-break spaces and minus signs that look like the plain ones.
    if (next_ < text_.size() && static_cast<unsigned char>(text_[next_]) > 127)
      refuse_at(text_, next_, "outside its comments a formula is ASCII, and this character is not");
    refuse_at(text_, next_, fmt::format("expected {} in the formula", what));
  }

  void expect(char wanted) {
    if (!accept(wanted))
      expected(fmt::format("'{}'", wanted));
  }

  std::string name(std::string_view what) {
    if (!is_letter(peek()))
      expected(what);
    const size_t start = next_;
    while (next_ < text_.size() && (is_letter(text_[next_]) || is_digit(text_[next_])))
      ++next_;
    return std::string(text_.substr(start, next_ - start));
  }

  Node start(Kind kind) {
    peek();
    return {.kind = kind, .position = next_};
  }

  Statement statement() {
    Node target = start(Kind::Access);
    target.name = name("a statement such as Z[i] = X[i] + Y[i]");
    if (!accept('['))
      expected("the result's indices, as in D[m,n] = sum(A[m,k] * B[n,k]),");
    target.indices = indices();
    if (!accept('='))
      expected("a plain '=', as in D[m,n] = C[m,n] + X[m,n],");
    Node value = sum_of_terms();
    if (peek() != '\n' && next_ != text_.size())
      expected("one of + - * / or the end of the line");
    return {std::move(target), std::move(value)};
  }

  std::vector<Index> indices() {
    std::vector<Index> result;
    if (accept(']'))
      return result;
    do {
      Index index{name("the name of an index")};
      if (accept('/')) {
        const Node divisor = number();
        if (divisor.type != WS_I32 || divisor.literal < 1)
          refuse_at(text_, divisor.position, "an index can only be divided by 1, 2, 3 and so on");
        index.divisor = static_cast<int64_t>(divisor.literal);
      }
      result.push_back(std::move(index));
    } while (accept(','));
    if (!accept(']'))
      expected("',' or ']'");
    return result;
  }

  /// Until types are settled, i32 marks a number that was written as a whole one.
  Node number() {
    Node node = start(Kind::Literal);
    const std::string_view rest = text_.substr(next_);
    if (!is_digit(peek()) && peek() != '.')
      expected("a number");
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), node.literal);
    if (error != std::errc())
      expected("a number that f64 can hold");
    next_ += end - rest.begin();
    const bool whole = std::all_of(rest.begin(), end, is_digit) && node.literal <= INT32_MAX;
    node.type = whole ? WS_I32 : WS_F32;
    return node;
  }

  Node chain(char first, Kind first_kind, char second, Kind second_kind, Node (Parser::*item)()) {
    Node left = (this->*item)();
    while (peek() == first || peek() == second) {
      Node node = start(peek() == first ? first_kind : second_kind);
      if (text_.substr(next_++).starts_with("//")) {
        node.kind = Kind::FloorDivide;
        ++next_;
      }
      node.operands.push_back(std::move(left));
      node.operands.push_back((this->*item)());
      left = std::move(node);
    }
    return left;
  }

  Node sum_of_terms() { return chain('+', Kind::Add, '-', Kind::Subtract, &Parser::product); }
  Node product() { return chain('*', Kind::Multiply, '/', Kind::Divide, &Parser::factor); }

  Node factor() {
    Node node = start(Kind::Scalar);
    if (++terms_ > max_terms)
      refuse_at(text_, next_, fmt::format("a formula may have at most {} terms", max_terms));
    if (accept('+'))
      return factor();
    if (accept('-')) {
      node.kind = Kind::Negate;
      node.operands.push_back(factor());
      return node;
    }
    if (accept('(')) {
      node = sum_of_terms();
      node.is_bracketed = true;
      expect(')');
      return node;
    }
    if (is_digit(peek()) || peek() == '.')
      return number();
    node.name = name("a number, a name or '('");
    if (accept('('))
      return call(std::move(node));
    if (accept('[')) {
      node.kind = Kind::Access;
      node.indices = indices();
    }
    return node;
  }

  /// The `j, k:` that may start a sum. Where there is none, nothing is consumed.
  std::vector<std::string> named_indices() {
    const size_t start = next_;
    std::vector<std::string> names;
    while (is_letter(peek())) {
      names.push_back(name("the name of an index"));
      if (accept(':'))
        return names;
      if (!accept(','))
        break;
    }
    next_ = start;
    return {};
  }

  Node call(Node node) {
    const auto* function = std::ranges::find(functions, node.name, &Function::name);
    if (function == functions.end()) {
      std::vector<std::string> known;
      known.reserve(functions.size());
      for (const Function& other : functions)
        known.emplace_back(other.name);
      refuse_at(text_, node.position,
                fmt::format("unknown function '{}'{}", node.name, suggest(node.name, known)));
    }
    if (function->kind == Kind::Sum)
      node.summed = named_indices();
    node.names_indices = !node.summed.empty();
    do
      node.operands.push_back(sum_of_terms());
    while (accept(','));
    expect(')');
    if (node.operands.size() != function->arity)
      refuse_at(text_, node.position,
                fmt::format("{} takes {}, not {}", node.name,
                            function->arity == 1 ? "one argument" : "two arguments",
                            node.operands.size()));
    node.kind = function->kind;
    node.name.clear();
    return node;
  }

  std::string_view text_;
  size_t next_ = 0;
  int open_brackets_ = 0;
  int terms_ = 0;
};

} // namespace wavesmith::formula
