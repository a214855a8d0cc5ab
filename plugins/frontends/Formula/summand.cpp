#include "summand.hpp"

#include <wavesmith/draft/numeric.hpp>

#include <cmath>

namespace wavesmith::frontend {

using formula::Formula;
using formula::Kind;
using formula::Node;

namespace {

/// The powers of two between which a value's size lies, if it is finite and not zero.
struct Span {
  double low;
  double high;

  static Span of(ws_type type) {
    constexpr double slack = 0.02; // for rounding, and for the least integer
    return {std::log2(least_step(type)), std::log2(largest_finite(type)) + slack};
  }

  Span times(Span other) const { return {low + other.low, high + other.high}; }
  Span reciprocal() const { return {-high, -low}; }
  /// Also covers leaving this factor out of a product.
  Span or_one() const { return {std::min(low, 0.0), std::max(high, 0.0)}; }
  bool is_normal_in(ws_type type) const {
    return type == WS_F64 ? low >= -1022 && high < 1023 : low >= -126 && high < 127;
  }
};

/// In a statement that goes block by block, such a reduction would cover just one block.
bool reduces_blocked_index(const Formula& formula, const Node& root) {
  const auto is_over_one = [&](const Node& node) {
    for (const formula::Statement& statement : formula.statements)
      for (const formula::Index& index : statement.space)
        if (index.divisor > 1 && formula::has(node.over, index.name))
          return true;
    return false;
  };
  return formula::find_node(root, is_over_one) != nullptr;
}

/// The value of a statement in place of its own left side; any other node is returned as it is.
const Node& written_out(const Formula& formula, const Node& node) {
  const formula::Statement* statement = formula.definition(node.name);
  const bool is_as_defined = statement != nullptr && has_subscripts(node, statement->space) &&
                             !reduces_blocked_index(formula, statement->value) &&
                             std::ranges::count(statement->space, 1, &formula::Index::divisor) ==
                                 std::ssize(node.operands);
  return *(is_as_defined ? &written_out(formula, statement->value) : &node);
}

class Opener {
public:
  /// With `opens_all`, brackets and temporaries are no barrier, and the result needs a proof.
  Opener(const Formula& formula, const Node& sum, bool opens_all)
      : formula_(formula), sum_(sum), opens_all_(opens_all), result_{.type = sum.type} {
    take(sum.operands[0], true);
    while (!opens_all && open_only_factor()) {
    }
  }

  const Summand& result() const { return result_; }

  /// The narrowest type in which no product on the way to the result can overflow or vanish.
  std::optional<ws_type> safe_type(bool has_f64) const {
    constexpr double index_bits = 31;
    Span span{0, index_bits * static_cast<double>(sum_.over.size())};
    for (const Node* factor : result_.factors)
      span = span.times(span_of(*factor).or_one());
    if (result_.factors.empty() || !span.is_normal_in(sum_.type))
      return std::nullopt;
    if (!has_crossed_ || result_.constants.empty())
      return sum_.type;
    // The last constant gives the result itself, which is out of range in any order or in none.
    for (const auto& [node, divides] :
         std::span(result_.constants).first(result_.constants.size() - 1))
      span = span.times((divides ? span_of(*node).reciprocal() : span_of(*node)).or_one());
    if (span.is_normal_in(sum_.type))
      return sum_.type;
    return has_f64 && span.is_normal_in(WS_F64) ? std::optional<ws_type>(WS_F64) : std::nullopt;
  }

private:
  /// Temporaries are written out, so a few statements could multiply each other without end.
  static constexpr int max_steps = 2000;

  Span span_of(const Node& node) const {
    if (node.kind == Kind::Literal) {
      const double power = node.literal == 0 ? 0 : std::log2(node.literal);
      return {power, power};
    }
    if (node.is_input)
      return Span::of(find_named(formula_.tensors, node.name)->type);
    if (node.kind == Kind::Cast)
      return Span::of(node.cast);
    if (node.type == WS_BOOL)
      return {0, 0};
    if (node.kind == Kind::Negate || node.kind == Kind::Abs || node.kind == Kind::Relu)
      return span_of(node.operands[0]);
    return Span::of(node.type);
  }

  /// A product of integers in a sum of floats would no longer wrap.
  bool keeps_meaning(const Node& node) const {
    const auto is_byte = [&](const Node& operand) { return span_of(operand).high < 9; };
    return is_float(node.type) == is_float(sum_.type) ||
           std::ranges::all_of(node.operands, is_byte);
  }

  bool is_quotient_by_constant(const Node& node) const {
    // The zero rule does not reach through a quotient, so one with a scalar on top stays whole.
    return node.kind == Kind::Divide && is_float(node.type) && !varies_in(node.operands[1], sum_) &&
           formula::zero_guards(node.operands[0]).empty();
  }

  /// `is_open` says that the node's own brackets are no barrier.
  void take(const Node& node, bool is_open = false) {
    const bool is_too_long = ++steps_ > max_steps;
    if (!varies_in(node, sum_))
      return result_.constants.push_back({&node, false});
    const bool is_barrier = (node.is_bracketed && !is_open) || node.kind == Kind::Access;
    if (is_too_long || (is_barrier && !opens_all_) || !keeps_meaning(node) || !open(node))
      return result_.factors.push_back(&node);
    has_crossed_ = has_crossed_ || is_barrier;
  }

  bool open(const Node& node) {
    const Node& named = written_out(formula_, node);
    if (&named != &node) {
      // Nor does the zero rule reach through a temporary.
      if (!(is_product(named) || named.is_input) || !formula::zero_guards(named).empty())
        return false;
      take(named, true);
    } else if (node.kind == Kind::Negate) {
      result_.is_negated = !result_.is_negated;
      take(node.operands[0]);
    } else if (node.kind == Kind::Multiply) {
      for (const Node& operand : node.operands)
        take(operand);
    } else if (is_quotient_by_constant(node) && (opens_all_ || is_product(node.operands[0]))) {
      // A lone factor's divisor is there to bring it into range, so it takes a proof to move it.
      take(node.operands[0]);
      result_.constants.push_back({&node.operands[1], true});
    } else {
      return false;
    }
    return true;
  }

  /// What is left of the term may be a product itself. Its brackets then hold nothing apart.
  bool open_only_factor() {
    if (result_.factors.size() != 1)
      return false;
    const Node& only = *result_.factors[0];
    const Node& named = written_out(formula_, only);
    if (!keeps_meaning(named))
      return false;
    if (&named != &only) {
      // A temporary keeps its order, and only its last multiplication is fused with the sum.
      const auto varies = [&](const Node& operand) { return varies_in(operand, sum_); };
      if (named.kind == Kind::Multiply && std::ranges::all_of(named.operands, varies) &&
          formula::zero_guards(named).empty())
        result_.factors = {named.operands.data(), &named.operands[1]};
      return false;
    }
    std::vector<Summand::Constant> outer = std::exchange(result_.constants, {});
    result_.factors.clear();
    take(only, true);
    result_.constants.insert(result_.constants.end(), outer.begin(), outer.end());
    return result_.factors != Nodes{&only};
  }

  const Formula& formula_;
  const Node& sum_;
  bool opens_all_;
  Summand result_;
  bool has_crossed_ = false; ///< a bracket or a temporary
  int steps_ = 0;
};

} // namespace

Summand take_apart(const Formula& formula, const Node& sum, bool has_f64) {
  const Opener opened(formula, sum, true);
  // Integers wrap to the same result in any order.
  if (!is_float(sum.type) && !opened.result().factors.empty())
    return opened.result();
  const std::optional<ws_type> type = opened.safe_type(has_f64);
  if (!type)
    return Opener(formula, sum, false).result();
  Summand summand = opened.result();
  summand.type = *type;
  return summand;
}

Nodes factors_of(const Node& term) {
  if (term.kind != Kind::Multiply)
    return {&term};
  const Node& left = term.operands[0];
  Nodes factors = left.is_bracketed || left.type != term.type ? Nodes{&left} : factors_of(left);
  factors.push_back(&term.operands[1]);
  return factors;
}

} // namespace wavesmith::frontend
