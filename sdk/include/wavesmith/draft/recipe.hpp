// A computation on floats of one type, in steps that every machine has. approximations.hpp writes
// the elementary functions so, once for all emitters.
#pragma once

#include <wavesmith/c/types.h>

#include <map>
#include <memory>
#include <span>
#include <vector>

namespace wavesmith::recipe {

/// The steps that are no opcodes of the graph.
enum Step : ws_opcode { // NOLINT(cppcoreguidelines-use-enum-class): they mix with the opcodes
  copy_sign = 1 << 16,  ///< the first operand's magnitude, with the second one's sign
  times_power,          ///< x * 2^n, rounded once, for x near 1 and a whole n
  mantissa,             ///< of a positive finite number, subnormal or not: in [1/2, 1)
  exponent,             ///< what goes with that
  quick_log2,           ///< f32 only, within 1 ulp, but not of subnormals
  seldom,               ///< a select whose second operand is costly, and seldom chosen
};

struct Node;

/// A number, or what a comparison gives. A term that is used twice is computed once.
class Term {
public:
  Term(double number);
  Term(ws_opcode step, std::vector<Term> operands);
  /// The function's own first or second operand.
  static Term argument(int index);

  const Node& node() const { return *node_; }

private:
  std::shared_ptr<Node> node_;
};

struct Node {
  ws_opcode step;
  double number; ///< of a WS_LITERAL; of a WS_REFERENCE, which argument it is
  std::vector<Term> operands;
};

inline Term::Term(double number) : node_(std::make_shared<Node>(Node{WS_LITERAL, number, {}})) {}
inline Term::Term(ws_opcode step, std::vector<Term> operands)
    : node_(std::make_shared<Node>(Node{step, 0, std::move(operands)})) {}
inline Term Term::argument(int index) {
  Term term(index);
  term.node_->step = WS_REFERENCE;
  return term;
}

inline Term operator+(const Term& a, const Term& b) { return {WS_ADD, {a, b}}; }
inline Term operator-(const Term& a, const Term& b) { return {WS_SUB, {a, b}}; }
inline Term operator*(const Term& a, const Term& b) { return {WS_MUL, {a, b}}; }
inline Term operator/(const Term& a, const Term& b) { return {WS_DIV, {a, b}}; }
inline Term operator<(const Term& a, const Term& b) { return {WS_LT, {a, b}}; }
inline Term operator<=(const Term& a, const Term& b) { return {WS_LE, {a, b}}; }
inline Term equal(const Term& a, const Term& b) { return {WS_EQ, {a, b}}; }
inline Term operator-(const Term& x) { return {WS_NEG, {x}}; }
inline Term abs(const Term& x) { return {WS_ABS, {x}}; }
inline Term round(const Term& x) { return {WS_ROUND, {x}}; }
inline Term floor(const Term& x) { return {WS_FLOOR, {x}}; }
inline Term min(const Term& a, const Term& b) { return {WS_MIN, {a, b}}; }
inline Term max(const Term& a, const Term& b) { return {WS_MAX, {a, b}}; }
inline Term fma(const Term& a, const Term& b, const Term& c) { return {WS_FMA, {a, b, c}}; }
inline Term select(const Term& condition, const Term& yes, const Term& no) {
  return {WS_SELECT, {condition, yes, no}};
}

/// Takes a machine through the steps of a term, each operand from left to right. The machine has:
///   Value number(double);
///   Value apply(ws_opcode step, std::span<const Value> operands);
///   Value seldom(Value condition, Value otherwise, compute), which calls compute() for the rest.
template <class Machine, class Value> class Follower {
public:
  Follower(Machine& machine, std::span<const Value> arguments)
      : machine_(machine), arguments_(arguments) {}

  Value operator()(const Term& term) {
    if (const auto found = known_.find(&term.node()); found != known_.end())
      return found->second;
    Value value = compute(term.node());
    return known_[&term.node()] = std::move(value);
  }

private:
  Value compute(const Node& node) {
    if (node.step == WS_LITERAL)
      return machine_.number(node.number);
    if (node.step == WS_REFERENCE)
      return arguments_[static_cast<size_t>(node.number)];
    if (node.step == seldom) {
      const Value condition = (*this)(node.operands[0]);
      // A copy, since what the branch computes is not there after it.
      return machine_.seldom(condition, (*this)(node.operands[2]),
                             [&] { return Follower(*this)(node.operands[1]); });
    }
    std::vector<Value> operands;
    operands.reserve(node.operands.size());
    for (const Term& operand : node.operands)
      operands.push_back((*this)(operand));
    return machine_.apply(node.step, operands);
  }

  Machine& machine_;
  std::span<const Value> arguments_;
  std::map<const Node*, Value> known_;
};

} // namespace wavesmith::recipe
