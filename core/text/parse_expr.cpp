#include "core/expr/opcodes.hpp"
#include "core/graph/store.hpp"
#include "core/text/expr_text.hpp"

#include <wavesmith/draft/arithmetic.hpp>
#include <wavesmith/draft/suggest.hpp>

namespace wavesmith::core {

namespace {

struct Operator {
  std::string_view spelling;
  ws_opcode opcode;
  int precedence;
  bool swapped = false;
};

std::vector<std::string> function_names() {
  std::vector<std::string> names;
  for (const OpcodeInfo& opcode : opcode_table)
    if (is_plain_name(opcode.spelling))
      names.emplace_back(opcode.spelling);
  return names;
}

/// Longer spellings first, so that "<=" is never read as "<".
std::vector<Operator> make_operators() {
  std::vector<Operator> list{{"&&", WS_AND, logical_and_precedence},
                             {"||", WS_OR, logical_or_precedence},
                             {">", WS_LT, opcode_table[WS_LT].precedence, true},
                             {">=", WS_LE, opcode_table[WS_LE].precedence, true}};
  for (ws_opcode opcode = 0; opcode < opcode_table.size(); ++opcode)
    if (opcode_table[opcode].precedence != 0)
      list.push_back({opcode_table[opcode].spelling, opcode, opcode_table[opcode].precedence});
  std::ranges::sort(list, std::greater(), [](const Operator& x) { return x.spelling.size(); });
  return list;
}

class ExprParser {
public:
  ExprParser(Graph graph, Scanner& scanner, Value names)
      : graph_(graph), scanner_(scanner), names_(names) {}

  Expr expression(int lowest_precedence = 1) {
    Expr left = unary();
    while (const Operator* next = next_operator(lowest_precedence)) {
      const size_t position = scanner_.position();
      scanner_.expect(next->spelling);
      const Expr right = expression(next->precedence + 1);
      if (next->precedence <= logical_and_precedence && left.type() != WS_BOOL)
        scanner_.error_at(position, fmt::format("{} takes bools", next->spelling));
      left = next->swapped ? apply(position, next->opcode, {right, left})
                           : apply(position, next->opcode, {left, right});
    }
    return left;
  }

private:
  const Operator* next_operator(int lowest_precedence) const {
    static const std::vector<Operator> operators = make_operators();
    const auto next = std::ranges::find_if(
        operators, [&](const Operator& candidate) { return scanner_.sees(candidate.spelling); });
    return next == operators.end() || next->precedence < lowest_precedence ? nullptr : &*next;
  }

  Expr unary() {
    return scanner_.nested([&] {
      const size_t position = scanner_.position();
      if (scanner_.accept("!"))
        return apply(position, WS_NOT, {unary()});
      if (!scanner_.accept("-"))
        return primary();
      const Expr operand = scanner_.sees_number() ? number(true) : unary();
      const Expr negated = apply(position, WS_NEG, {operand});
      return operand.opcode() == WS_LITERAL ? make_expr(WS_NEG, {operand}) : negated;
    });
  }

  Expr number(bool after_minus) {
    bool is_real = false;
    const ws_scalar value = scanner_.number(is_real, after_minus);
    return graph_.literal(is_real ? WS_F64 : WS_I64, value);
  }

  Expr primary() {
    if (scanner_.accept("(")) {
      const Expr inner = expression();
      scanner_.expect(")");
      return inner;
    }
    if (scanner_.sees_number())
      return number(false);
    if (!scanner_.sees_name() && !scanner_.sees("%"))
      scanner_.unexpected("an expression");
    const size_t position = scanner_.position();
    const std::string name = scanner_.coordinate_name();
    if (is_plain_name(name) && scanner_.accept("("))
      return call(position, name);
    if (name == "true" || name == "false")
      return graph_.boolean(name == "true");
    if (const Value given = names_[name])
      return given.expr();
    if (const Coord coordinate = graph_.find(name))
      return scanner_.blame(position, [&] { return Expr(coordinate); });
    scanner_.error_at(position, fmt::format("{} is not defined", name));
  }

  Expr call(size_t position, const std::string& name) {
    if (const auto type = find_type(name))
      return conversion(position, *type);
    const auto function = std::ranges::find(opcode_table, name, &OpcodeInfo::spelling);
    if (function == opcode_table.end() && graph_.root().get("functions")[name])
      return added_call(position, name);
    if (function == opcode_table.end())
      scanner_.error_at(
          position, fmt::format("{} is not a function{}", name, suggest(name, function_names())));
    std::vector<Expr> operands;
    scanner_.list(")", [&] { operands.push_back(expression()); });
    return apply(position, function - opcode_table.begin(), operands);
  }

  Expr added_call(size_t position, const std::string& name) {
    const auto functions = graph_.root().get("functions").entries();
    const auto found = std::ranges::find(functions, name, &decltype(functions)::value_type::first);
    std::vector<Expr> operands{graph_.integer(found - functions.begin())};
    scanner_.list(")", [&] { operands.push_back(expression()); });
    if (operands.size() == 2)
      operands.push_back(operands.back());
    return apply(position, WS_CALL, operands);
  }

  Expr conversion(size_t position, ws_type type) {
    const Expr operand = scanner_.sees("\"") ? special_real() : expression();
    scanner_.expect(")");
    if (operand.opcode() == WS_LITERAL)
      return convert(type, operand);
    const auto build = [&] { return store_of(graph_).exprs.convert(type, operand.raw()); };
    return {graph_.context(), scanner_.blame(position, build)};
  }

  /// In quotes, since "inf" and "nan" may name parameters.
  Expr special_real() {
    const size_t position = scanner_.position();
    const std::string word = scanner_.string();
    if (word != "nan" && word != "inf" && word != "-inf")
      scanner_.error_at(position, R"(expected "inf", "-inf" or "nan")");
    return graph_.literal(WS_F64, {.real = std::stod(word)});
  }

  Expr apply(size_t position, ws_opcode opcode, std::vector<Expr> operands) {
    const bool first_differs = (opcode == WS_SELECT || opcode == WS_CALL) && !operands.empty();
    const std::span alike = std::span(operands).subspan(first_differs ? 1 : 0);
    for (Expr& operand : alike)
      if (operand.opcode() == WS_LITERAL)
        for (const Expr other : alike)
          adapt(operand, other.type());
    const auto build = [&] {
      return store_of(graph_).exprs.apply(opcode, detail::unwrap(operands));
    };
    return {graph_.context(), scanner_.blame(position, build)};
  }

  /// A bare number takes the other operand's type, unless a real would have to become an integer.
  static void adapt(Expr& operand, ws_type type) {
    const ws_type own = operand.type();
    if (type != own && type != WS_BOOL && (own == WS_I64 || (own == WS_F64 && is_float(type))))
      operand = convert(type, operand);
  }

  Graph graph_;
  Scanner& scanner_;
  Value names_;
};

} // namespace

Expr parse_expr(Graph graph, Scanner& scanner, Value names) {
  return ExprParser(graph, scanner, names).expression();
}

} // namespace wavesmith::core
