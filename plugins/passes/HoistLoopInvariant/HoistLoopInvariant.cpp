// Computes before a loop whatever part of its expressions is the same in every iteration.
#include <wavesmith/draft/loops.hpp>
#include <wavesmith/draft/range.hpp>
#include <wavesmith/options.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/variables.hpp>

#include <unordered_map>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 2> options{{
    {"max_vector_registers", WS_OPTION_INTEGER, "64",
     "32-bit registers that the values moved out of one loop may take in each lane"},
    {"max_scalar_registers", WS_OPTION_INTEGER, "20", "the same for values that all lanes share"},
}};

/// A tail seldom runs for long, and an outer loop spends its time in the inner one. Neither must be
/// what sets the kernel's number of registers.
constexpr int64_t cold_share = 4;

int64_t registers_for(Expr value) {
  return value.type() == WS_F64 || (value.type() == WS_I64 && !Range(value).fits_word()) ? 2 : 1;
}

/// Values that an earlier loop of the same region has left in registers.
using Hoisted = std::map<Expr, Coord>;

struct Registers {
  int64_t vector;
  int64_t scalar;
};

class Hoister {
public:
  Hoister(Op loop, Registers budget, Hoisted& earlier) : loop_(loop), earlier_(earlier) {
    const bool is_cold =
        is_in_tail(loop) || is_seldom(loop) || !loop.descendants("ForLoop").empty();
    const int64_t share = is_cold ? cold_share : 1;
    room_ = {budget.vector / share, budget.scalar / share};
    for (const Effect& effect : loop.effects())
      if (effect.writes)
        written_.insert(effect.storage);
    for (const Op sibling : loop.region().ops())
      if (order(loop, sibling) != WS_AFTER)
        for (const Effect& effect : sibling.effects())
          if (effect.writes)
            written_later_.insert(effect.storage);
  }

  void run() {
    for (const Op op : loop_.descendants())
      rewrite_exprs(op, [&](Expr expr) { return rewritten(expr); });
    if (!is_in_tail(loop_))
      remark();
  }

private:
  void remark() const {
    std::string rest;
    if (left_per_lane_ > 0)
      rest += fmt::format("; {} stay, over its share of max_vector_registers", left_per_lane_);
    if (left_uniform_ > 0)
      rest += fmt::format("; {} stay, over its share of max_scalar_registers", left_uniform_);
    Graph(loop_.context())
        .remark("values moved out of the loop over %{}: {}{}", loop_.connection("counter").name(),
                moved_, rest);
  }

  bool is_invariant(Expr expr) const {
    return std::ranges::all_of(references(expr), [&](Coord root) {
      if (root.is("Variable"))
        return !written_.contains(root);
      return root.is("Parameter") || root.is("Argument") || root.is("Workgroup") ||
             root.is("Wavefront") || root.is("Lane") || root.is("Tensor") ||
             is_counted(loop_, root);
    });
  }

  Expr rewritten(Expr expr) {
    if (const auto known = done_.find(expr); known != done_.end())
      return known->second;
    const Expr result = rewrite(expr);
    done_.emplace(expr, result);
    return result;
  }

  Expr rewrite(Expr expr) {
    const ws_opcode opcode = expr.opcode();
    if (opcode == WS_LITERAL || opcode == WS_REFERENCE ||
        (opcode == WS_WITHIN && expr.operand(0).opcode() == WS_REFERENCE))
      return expr;
    // Scalar registers are few. So of a mask only the operands move, and uniform values that differ
    // by a constant share one register.
    const bool adds_constant =
        opcode == WS_ADD && expr.time() < WS_LANE && expr.operand(1).constant();
    if (expr.type() != WS_BOOL && !adds_constant && is_invariant(expr))
      return hoist(expr);
    if (expr.type() == WS_I64 && (opcode == WS_ADD || opcode == WS_SUB))
      return rewrite_sum(expr);
    std::vector<Expr> operands = expr.operands();
    for (Expr& operand : operands)
      operand = rewritten(operand);
    return rebuild(expr, operands);
  }

  /// The invariant terms move together, wherever they stand in the sum.
  Expr rewrite_sum(Expr sum) {
    Expr fixed = sum.like(0);
    Expr varying = fixed;
    for (const Expr term : terms_of(sum)) {
      if (is_invariant(term) && !term.constant())
        fixed = fixed + term;
      else
        varying = varying + rewritten(term);
    }
    return rewritten(fixed) + varying;
  }

  Expr hoist(Expr value) {
    if (const auto known = earlier_.find(value); known != earlier_.end())
      return known->second;
    int64_t& room = value.time() == WS_LANE ? room_.vector : room_.scalar;
    if (registers_for(value) > room) {
      ++(value.time() == WS_LANE ? left_per_lane_ : left_uniform_);
      return value;
    }
    ++moved_;
    room -= registers_for(value);
    const Coord variable = compute_before(loop_, "invariant", value);
    if (is_assigned_once(value))
      earlier_.emplace(value, variable);
    return variable;
  }

  /// Then nothing between two loops of the region can change the value.
  bool is_assigned_once(Expr value) const {
    return std::ranges::none_of(references(value),
                                [&](Coord root) { return written_later_.contains(root); });
  }

  Op loop_;
  Hoisted& earlier_;
  Registers room_{};
  int64_t moved_ = 0;
  int64_t left_per_lane_ = 0;
  int64_t left_uniform_ = 0;
  std::set<Coord> written_;
  std::set<Coord> written_later_; ///< by anything in the region that does not precede the loop
  std::unordered_map<Expr, Expr, HandleHash> done_;
};

/// Such a loop mostly has one step, and its inner loops need all the registers.
bool goes_over_tiles(Op loop) {
  return loop.get("parallel").boolean_or(false) && !loop.descendants("Multiply").empty();
}

/// Returns whether the region holds a loop other than a tail.
bool hoist_in(const Region& region, Registers budget) {
  bool holds_loop = false;
  Hoisted hoisted;
  Op last_loop;
  for (const Op op : region.ops()) {
    if (op.is("ForLoop") && !goes_over_tiles(op)) {
      if (last_loop && order(last_loop, op) != WS_BEFORE)
        hoisted.clear();
      Hoister(op, budget, hoisted).run();
      last_loop = op;
      holds_loop |= !is_in_tail(op);
    }
    for (const Region& inner : regions_of(op))
      holds_loop |= hoist_in(inner, budget);
  }
  return holds_loop;
}

void hoist_loop_invariants(Graph graph) {
  const Registers budget{
      option_within(graph, "HoistLoopInvariant.max_vector_registers", 0, INT32_MAX),
      option_within(graph, "HoistLoopInvariant.max_scalar_registers", 0, INT32_MAX)};
  if (!hoist_in(graph.root().body(), budget))
    graph.remark("there is no loop to move values out of, tails aside");
}

} // namespace

WAVESMITH_PLUGIN(.name = "HoistLoopInvariant", .version = "1.0",
                 .summary = "Moves what is the same in every iteration out of loops",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "addressed",
                 .apply = entry<hoist_loop_invariants>)
