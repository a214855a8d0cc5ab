// Has the launcher compute, once, what every wave would otherwise work out from the same arguments.
//
// It first collects the candidates of the whole kernel, measured against the arguments that were
// there before, and only then chooses among them. So the order of operations decides nothing.
//
// The launcher computes every argument, even for a branch that is not taken. That is safe because
// dividing by zero gives 0, and because a `within` becomes a clamp.
#include <wavesmith/draft/arguments.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>

#include <tuple>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 3> options{{
    {"min_complexity", WS_OPTION_INTEGER, "2",
     "the fewest operations, beyond existing arguments, that are worth a new one"},
    {"allow_new_arguments", WS_OPTION_BOOL, "true", "if false, only reuse existing arguments"},
    {"max_scalar_registers", WS_OPTION_INTEGER, "40",
     "32-bit registers that the arguments may take before hoisting stops"},
}};

/// A division by anything but a constant is a long sequence, and always leaves the kernel.
constexpr int64_t division_cost = 1000;

bool is_sum(Expr expr) {
  const ws_expr_node& node = expr.node();
  return node.type == WS_I64 && (node.opcode == WS_ADD || node.opcode == WS_SUB);
}

int64_t complexity(Expr expr) {
  const ws_opcode opcode = expr.opcode();
  int64_t total = opcode == WS_LITERAL || opcode == WS_REFERENCE || opcode == WS_WITHIN ? 0 : 1;
  if ((opcode == WS_DIV || opcode == WS_MOD || opcode == WS_CEIL_DIV) && !is_float(expr.type()) &&
      !expr.operand(1).constant())
    total = division_cost;
  for (const Expr operand : expr.operands())
    total += complexity(operand);
  return total;
}

bool can_be_passed(ws_type type) {
  return type == WS_BOOL || type == WS_I64 || type == WS_I32 || type == WS_F32 || type == WS_F64;
}

/// Launchers know the opcodes up to `max_nan`.
bool launchers_can_compute(Expr expr) {
  return expr.opcode() <= WS_MAX_NAN && std::ranges::all_of(expr.operands(), launchers_can_compute);
}

/// What an argument for `expr` would hold. A condition travels as a number.
Expr definition_for(Expr expr) {
  const Graph graph(expr.context());
  return without_promises(expr.type() == WS_BOOL ? select(expr, graph.integer(1), graph.integer(0))
                                                 : expr);
}

class Hoister {
public:
  Hoister(Graph graph, Op kernel)
      : graph_(graph), kernel_(kernel),
        min_complexity_(
            option_within(graph, "LaunchTimeSubExpressions.min_complexity", 1, INT32_MAX)),
        max_registers_(
            option_within(graph, "LaunchTimeSubExpressions.max_scalar_registers", 0, INT32_MAX)) {
    for (const Coord argument : arguments_of(kernel))
      remember(argument);
    for (const Op op : kernel.descendants())
      visit_exprs(op.attributes(), [&](Expr expr) {
        if (!expanded_.contains(expr))
          expanded_.emplace(expr, expand_arguments(expr));
      });
  }

  void run() {
    const bool is_frozen = graph_.has_property("arguments_lowered");
    if (graph_.option("allow_new_arguments").boolean() && !is_frozen) {
      const size_t before = arguments_.size();
      add_candidates();
      graph_.remark("values that the launcher now computes for the kernel: {}",
                    arguments_.size() - before);
      add_parameters();
    } else {
      graph_.remark("only existing arguments are reused: {}",
                    is_frozen ? "LowerArguments has run" : "allow_new_arguments is false");
    }
    std::map<Expr, Expr> results;
    for (const auto& [original, expanded] : expanded_) {
      // Expanding may bring back a parameter that no argument passes any longer.
      const Expr result = with_arguments(expanded);
      results.emplace(original,
                      parameters_in(result) > parameters_in(original) ? original : result);
    }
    for (const Op op : kernel_.descendants())
      rewrite_exprs(op, [&](Expr expr) { return results.at(expr); });
  }

private:
  static size_t parameters_in(Expr expr) {
    return std::ranges::count_if(references(expr), [](Coord used) { return used.is("Parameter"); });
  }

  void remember(Coord argument) {
    const Expr definition = expand_arguments(argument.get("value").expr());
    if (arguments_.emplace(definition, argument).second && is_sum(definition))
      sums_.emplace_back(definition, terms_of(definition));
    reused_.clear();
  }

  /// The parts of a sum that are known at launch, together, and each of the others.
  static std::vector<Expr> parts_of(Expr sum) {
    std::vector<Expr> parts{sum.like(0)};
    for (const Expr term : terms_of(sum)) {
      if (term.time() == WS_LAUNCH)
        parts[0] = parts[0] + term;
      else
        parts.push_back(term);
    }
    return parts;
  }

  /// The expression with every part that an argument already holds replaced by that argument.
  Expr with_arguments(Expr expr) {
    if (expr.opcode() == WS_LITERAL)
      return expr;
    if (const auto known = reused_.find(expr); known != reused_.end())
      return known->second;
    return reused_[expr] = reuse(expr);
  }

  Expr reuse(Expr expr) {
    if (parameters_in(expr) == 0)
      return expr;
    if (expr.time() == WS_LAUNCH)
      if (const auto known = arguments_.find(definition_for(expr)); known != arguments_.end())
        return expr.type() == WS_BOOL ? not_equal(known->second, 0) : Expr(known->second);
    if (const Expr sum = is_sum(expr) ? passed_part_of(expr) : Expr())
      return arguments_.at(sum) + with_arguments(expr - sum);
    if (is_sum(expr) && expr.time() > WS_LAUNCH) {
      Expr total = expr;
      for (const Expr part : parts_of(expr))
        if (const Expr changed = with_arguments(part); changed != part)
          total = total - part + changed;
      return total;
    }
    std::vector<Expr> operands = expr.operands();
    for (Expr& operand : operands)
      operand = with_arguments(operand);
    return rebuild(expr, operands);
  }

  /// The oldest argument whose terms are all among this sum's. Constants aside, since they merge.
  Expr passed_part_of(Expr sum) const {
    const std::vector<Expr> terms = sums_.empty() ? std::vector<Expr>() : terms_of(sum);
    for (const auto& [part, own] : sums_)
      if (std::ranges::all_of(own,
                              [&](Expr term) { return is_in(terms, term) || term.constant(); }))
        return part;
    return {};
  }

  /// Finds the largest subexpressions that are known at launch.
  void collect(Expr expr, std::set<Expr>& seen, std::vector<Expr>& found) {
    if (!seen.insert(expr).second)
      return;
    // One argument serves all the multiples of a quotient.
    if (expr.opcode() == WS_MUL && expr.operand(1).constant() && expr.time() == WS_LAUNCH &&
        complexity(expr) >= division_cost)
      return collect(expr.operand(0), seen, found);
    if (expr.time() == WS_LAUNCH && can_be_passed(expr.type()) && launchers_can_compute(expr)) {
      if (complexity(with_arguments(expr)) >= std::min(min_complexity_, division_cost))
        found.push_back(expr);
      return;
    }
    for (const Expr part : is_sum(expr) ? parts_of(expr) : expr.operands())
      collect(part, seen, found);
  }

  /// Counts every parameter as passed, since that is what remains if nothing more is hoisted.
  int64_t registers_taken() const {
    std::set<Expr> values;
    for (const auto& [definition, argument] : arguments_)
      values.insert(definition);
    for (const auto& [original, expanded] : expanded_)
      for (const Coord parameter : of_kind(references(expanded), "Parameter"))
        values.insert(widened(parameter));
    int64_t total = 0;
    for (const Expr value : values)
      total += registers_for(passed_as(value));
    return total;
  }

  void add_candidates() {
    std::set<Expr> seen;
    std::vector<Expr> found;
    for (const auto& [original, expanded] : expanded_)
      collect(expanded, seen, found);
    std::set<std::tuple<int64_t, std::string, Expr>> dearest_first;
    for (const Expr candidate : found)
      dearest_first.emplace(-complexity(with_arguments(candidate)), candidate.text(),
                            definition_for(candidate));

    int64_t room = max_registers_ - registers_taken();
    for (const auto& [negated_cost, text, definition] : dearest_first) {
      if (arguments_.contains(definition))
        continue;
      const int64_t registers = registers_for(passed_as(definition));
      if (registers > room && -negated_cost < division_cost) {
        graph_.remark("{} stays in the kernel: the arguments have used up max_scalar_registers",
                      text);
        continue;
      }
      room -= registers;
      remember(add_argument(kernel_, definition));
    }
  }

  void add_parameters() {
    std::set<Coord> used;
    for (const auto& [original, expanded] : expanded_)
      for (const Coord parameter : of_kind(references(with_arguments(expanded)), "Parameter"))
        used.insert(parameter);
    for (const Coord parameter : graph_.coordinates("Parameter"))
      if (used.contains(parameter))
        remember(add_argument(kernel_, widened(parameter)));
  }

  Graph graph_;
  Op kernel_;
  int64_t min_complexity_;
  int64_t max_registers_;
  std::map<Expr, Expr> expanded_;   ///< each expression of the kernel, in parameters
  std::map<Expr, Coord> arguments_; ///< by definition
  /// The definitions that are sums, oldest first, with their terms.
  std::vector<std::pair<Expr, std::vector<Expr>>> sums_;
  std::unordered_map<Expr, Expr, HandleHash> reused_;
};

void hoist_to_launch(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    Hoister(graph, kernel).run();
}

} // namespace

WAVESMITH_PLUGIN(.name = "LaunchTimeSubExpressions", .version = "1.0",
                 .summary = "Moves what is known at launch into kernel arguments", .role = WS_PASS,
                 WAVESMITH_OPTIONS(options), .needs = "addressed", .apply = entry<hoist_to_launch>)
