// Two elements of an Assign at once, so that one packed instruction can add or multiply for both.
#include "values.hpp"

namespace amdgpu {

using namespace wavesmith;

namespace {

constexpr uint8_t negates_low = 1;
constexpr uint8_t negates_high = 2;

std::optional<Opcode> packed_form(ws_opcode opcode) {
  switch (opcode) {
  case WS_ADD:
  case WS_SUB: return v_pk_add_f32;
  case WS_MUL: return v_pk_mul_f32;
  case WS_FMA: return v_pk_fma_f32;
  default: return std::nullopt;
  }
}

/// Whether the two can be one operand with no copy that stays, or with one for the whole Assign.
bool can_join(Builder& builder, Wide both) {
  const auto [low, high] = both;
  if (low.modifiers != high.modifiers || low.modifiers > negates_low)
    return false;
  if (low == high)
    return true;
  if (low.file != File::vector || high.file != File::vector || low.value < first_virtual)
    return false;
  const Program& program = builder.program();
  if (high.value == low.value + 1 && program.about(low.value).starts_pair)
    return true;
  const auto is_single_temporary = [&](Operand word) {
    return builder.is_temporary(word) && !program.about(word.value).starts_pair &&
           (word.value == first_virtual || !program.about(word.value - 1).starts_pair);
  };
  return is_single_temporary(low) && is_single_temporary(high);
}

} // namespace

std::array<Operand, 2> Values::words_of_pair(Op op, const Item& first, const Item& second) {
  if (op != doubled_in_)
    doubled_.clear();
  doubled_in_ = op;
  move_to(op, second.element);
  switch_element();
  move_to(op, first.element);
  std::set<Expr> seen;
  pack(first.value, second.value, seen);
  const Operand low = word(first.value);
  switch_element();
  return {low, word(second.value)};
}

void Values::switch_element() {
  std::swap(element_, other_element_);
  std::swap(current_, other_current_);
}

/// Computes the parts that can be packed, from the leaves up, and leaves them for word() to find.
void Values::pack(Expr first, Expr second, std::set<Expr>& seen) {
  const size_t arity = first.node().arity;
  if (arity == 0 || first.opcode() != second.opcode() || first.type() != second.type() ||
      !survey_.reads_tile(first) || !seen.insert(first).second)
    return;
  for (size_t i = 0; i < arity; ++i)
    pack(first.operand(i), second.operand(i), seen);
  const std::optional<Opcode> opcode = packed_form(first.opcode());
  if (!opcode || first.type() != WS_F32)
    return;
  std::vector<Wide> sources(arity);
  for (size_t i = 0; i < arity; ++i) {
    sources[i].low = number(first.operand(i));
    switch_element();
    sources[i].high = number(second.operand(i));
    switch_element();
    if (!can_join(builder_, sources[i]))
      return;
  }
  if (first.opcode() == WS_SUB)
    sources[1] = {sources[1].low.negated(), sources[1].high.negated()};
  // A result is ready sooner if the first source gives its low half to both.
  if (sources[1].low == sources[1].high)
    std::swap(sources[0], sources[1]);
  const Operand result =
      arity == 2
          ? builder_.valu(*opcode, {joined(sources[0]), joined(sources[1])}, 2)
          : builder_.valu(*opcode, {joined(sources[0]), joined(sources[1]), joined(sources[2])}, 2);
  current_[{Key::word, first.raw().id}] = {result.slice(0)};
  other_current_[{Key::word, second.raw().id}] = {result.slice(1)};
}

Operand Values::joined(Wide both) {
  const Wide bare{both.low.slice(0), both.high.slice(0)};
  const uint8_t sign = both.low.modifiers != 0 ? negates_low | negates_high : 0;
  if (bare.low != bare.high) {
    Operand pair = builder_.pair_in(File::vector, bare);
    pair.modifiers = sign | op_sel_high;
    return pair;
  }
  constexpr size_t most_kept = 24; // each holds two registers until its last use
  if (doubled_.size() == most_kept && !doubled_.contains(bare.low))
    doubled_.clear();
  const auto [known, is_new] = doubled_.try_emplace(bare.low);
  if (is_new)
    known->second = builder_.pair_in(bare.is_scalar() ? File::scalar : File::vector, bare);
  Operand pair = known->second;
  pair.modifiers = sign;
  return pair;
}

} // namespace amdgpu
