#include "core/graph/code.hpp"

#include "core/limits.hpp"
#include "core/text/code_text.hpp"
#include "core/verify/checks.hpp"

#include <cstring>
#include <unordered_set>

namespace wavesmith::core {
namespace {

constexpr int most_in_a_row = 32;

constexpr auto attribute_rules = std::to_array<AttributeRule>({
    {"updates", Shape::Bool, Presence::watched},
    {"slots", Shape::Indices, Presence::watched},
    {"formats", Shape::Indices, Presence::watched},
    {"part", Shape::Integer, Presence::watched},
    {"lanes", Shape::Integer, Presence::watched},
    {"vmcnt", Shape::Integer, Presence::watched},
    {"lgkmcnt", Shape::Integer, Presence::watched},
    {"kmcnt", Shape::Integer, Presence::watched},
    {"xcnt", Shape::Integer, Presence::watched},
});

bool is_register(const ws_operand& operand) {
  return operand.kind != WS_CONSTANT && operand.kind != WS_LABEL;
}

/// Most operands are, and need no closer look.
bool is_ordinary(const ws_operand& operand) {
  return operand.kind >= WS_SCALAR_REGISTER && operand.kind <= WS_ACCUMULATOR_REGISTER &&
         operand.modifiers == 0 && operand.is_virtual <= 1 && operand.count >= 1 &&
         operand.count <= most_in_a_row && operand.value >= 0 &&
         operand.value <= limits::code_numbers;
}

void check_operand(const ws_operand& operand, bool is_result) {
  if (operand.kind > WS_LABEL || operand.modifiers >> modifier_names.size() != 0)
    fail("an operand has an unknown kind or modifier");
  if (operand.count < 1 || operand.count > (is_register(operand) ? most_in_a_row : 1))
    fail("an operand's `count` is 1, or up to {} for registers", most_in_a_row);
  if (is_result && (!is_register(operand) || operand.modifiers != 0))
    fail("a result is a register with no modifier");
  const bool is_special = operand.kind == WS_SPECIAL_REGISTER;
  if (operand.is_virtual > (is_register(operand) && !is_special ? 1 : 0))
    fail("only a scalar, vector or accumulator register can be virtual");
  if (operand.kind != WS_CONSTANT && (operand.value < 0 || operand.value > limits::code_numbers))
    fail("registers and labels are numbered from 0 to {}", limits::code_numbers);
  const bool is_pair = operand.count == 2 && (operand.value == WS_VCC || operand.value == WS_EXEC);
  if (is_special && !is_pair && (operand.count != 1 || operand.value > WS_TTMP9))
    fail("there is no such special register");
}

void check_operands(const ws_instruction& instruction) {
  if (instruction.operand_count > WS_MAX_OPERANDS ||
      instruction.result_count > instruction.operand_count)
    fail("an instruction has at most {} operands, among them its results", WS_MAX_OPERANDS);
  for (uint32_t i = 0; i < instruction.operand_count; ++i)
    if (!is_ordinary(instruction.operands[i]))
      check_operand(instruction.operands[i], i < instruction.result_count);
}

Value plain_table(Store& store, ws_value table) {
  const Value value(&store, table);
  for (const auto& [key, item] : value.entries()) {
    if (!is_plain_name(key))
      fail("\"{}\" cannot name an attribute", key);
    visit_exprs(item, [](Expr) { fail("the attributes of code hold no expressions"); });
  }
  return value;
}

void check_instruction_attributes(Store& store, ws_value table) {
  Attributes attributes;
  for (const auto& [key, value] : plain_table(store, table).entries())
    attributes.set(store.values, key, value.raw());
  check_attributes(store, attributes, attribute_rules);
}

const char* interned_opcode(Store& store, const char* opcode) {
  if (opcode == nullptr || !is_plain_name(opcode))
    fail("an opcode is a name");
  return store.values.intern(opcode);
}

/// Copies instructions into the store's own form. Most share their opcode and their attributes
/// with others, so each of those is looked at once.
class Intake {
public:
  explicit Intake(Store& store) : store_(store), label_(store.values.intern(label_opcode)) {}

  ws_instruction take(const ws_instruction& given) {
    check_operands(given);
    Opcode& known = opcodes_[reinterpret_cast<uintptr_t>(given.opcode) % opcodes_.size()];
    if (known.own == nullptr || known.given != given.opcode)
      known = {given.opcode, interned_opcode(store_, given.opcode)};
    ws_instruction own{known.own, given.result_count, given.operand_count, {}, given.attributes};
    for (uint32_t i = 0; i < given.operand_count; ++i)
      note(own.operands[i] = given.operands[i]);
    if (own.attributes.id != 0 && checked_.insert(own.attributes.id).second)
      check_instruction_attributes(store_, own.attributes);
    if (own.attributes.id != 0 && store_.values[own.attributes].count == 0)
      own.attributes = {};
    if (own.opcode == label_)
      define(own);
    return own;
  }

  void check_labels() const {
    for (const int32_t label : mentioned_)
      if (!defined_.contains(label))
        fail("a branch goes to L{}, but there is no such label", label);
  }

private:
  struct Opcode {
    const char* given;
    const char* own;
  };

  void define(const ws_instruction& label) {
    if (label.operand_count != 1 || label.operands[0].kind != WS_LABEL)
      fail("a label has one operand, its own number");
    if (!defined_.insert(label.operands[0].value).second)
      fail("L{} is defined twice", label.operands[0].value);
  }

  void note(const ws_operand& operand) {
    if (operand.kind == WS_LABEL)
      mentioned_.push_back(operand.value);
    if (operand.is_virtual == 0)
      return;
    if (const size_t end = operand.value + operand.count; end > kinds_.size())
      kinds_.resize(2 * end);
    for (uint8_t& kind : std::span(kinds_).subspan(operand.value, operand.count))
      if (const uint8_t earlier = std::exchange(kind, operand.kind);
          earlier != 0 && earlier != operand.kind)
        fail("a virtual register has the number of one of another kind");
  }

  Store& store_;
  const char* label_;
  std::array<Opcode, 509> opcodes_{};
  std::unordered_set<uint64_t> checked_;
  std::unordered_set<int32_t> defined_;
  std::vector<int32_t> mentioned_;
  std::vector<uint8_t> kinds_; ///< of the virtual registers; 0 for none
};

bool is_same(const ws_instruction& a, const ws_instruction& b) {
  return std::memcmp(&a, &b, sizeof a) == 0;
}

void require_kernel(Store& store, ws_op kernel) {
  if (!store.control[kernel].is("Kernel"))
    fail("only a Kernel has code, and this is a {}", store.control[kernel].kind->name);
}

std::string describe(Store& store, const ws_instruction& instruction) {
  try {
    check_operands(instruction);
    interned_opcode(store, instruction.opcode);
    return print_instruction(Graph(&store), instruction);
  } catch (const Error&) {
    return instruction.opcode != nullptr ? instruction.opcode : "null";
  }
}

} // namespace

void check_instruction(Store& store, const ws_instruction& instruction) {
  check_operands(instruction);
  interned_opcode(store, instruction.opcode);
  check_instruction_attributes(store, instruction.attributes);
}

ws_code code_of(Store& store, ws_op kernel) {
  require_kernel(store, kernel);
  const auto found = store.code.find(kernel.id);
  if (found == store.code.end())
    return {};
  const Code& code = found->second;
  return {code.instructions.data(), code.instructions.size(), code.attributes,
          code.needs_checking ? 1U : 0U};
}

void set_code(Store& store, ws_op kernel, const ws_code& code) {
  require_kernel(store, kernel);
  if (code.items == nullptr && code.count != 0)
    fail("a null list was passed to the host");
  if (code.count > limits::instructions)
    refuse("a kernel grows past the limit of {} instructions", limits::instructions);
  Code fresh{.attributes = plain_table(store, code.attributes).raw()};
  fresh.instructions.reserve(code.count);
  Intake intake(store);
  for (const ws_instruction& given : std::span(code.items, code.count)) {
    try {
      fresh.instructions.push_back(intake.take(given));
    } catch (const Error& error) {
      fail("{}, in instruction {}: {}", error.what(), &given - code.items, describe(store, given));
    }
  }
  intake.check_labels();

  Code& kept = store.code[kernel.id];
  if (kept.attributes.id == fresh.attributes.id &&
      std::ranges::equal(kept.instructions, fresh.instructions, is_same))
    return;
  fresh.needs_checking = code.count != 0 && (kept.needs_checking || code.needs_checking != 0 ||
                                             store.supervision.is_foreign);
  store.lent.replaced_code.push_back(std::exchange(kept, std::move(fresh)));
  ++store.revision;
}

} // namespace wavesmith::core
