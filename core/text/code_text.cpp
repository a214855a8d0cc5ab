#include "core/text/code_text.hpp"

#include "core/graph/store.hpp"
#include "core/text/text.hpp"

#include <fmt/format.h>

#include <charconv>

namespace wavesmith::core {
namespace {

/// By the operand's kind.
constexpr std::string_view kind_letters = " sva L";
/// By half the first register's number.
constexpr std::array<std::string_view, 2> pair_names{"vcc", "exec"};

std::string print_plain(const ws_operand& operand) {
  constexpr int32_t largest_decimal = 1 << 16;
  if (operand.kind == WS_CONSTANT)
    return operand.value >= -largest_decimal && operand.value <= largest_decimal
               ? std::to_string(operand.value)
               : fmt::format("{:#x}", static_cast<uint32_t>(operand.value));
  if (operand.kind == WS_SPECIAL_REGISTER)
    return std::string(operand.count == 2 ? pair_names.at(operand.value / 2)
                                          : special_names.at(operand.value));
  const std::string start =
      fmt::format("{}{}", operand.is_virtual != 0 ? "%" : "", kind_letters[operand.kind]);
  return operand.count == 1
             ? start + std::to_string(operand.value)
             : fmt::format("{}[{}:{}]", start, operand.value, operand.value + operand.count - 1);
}

std::string print_operand(const ws_operand& operand) {
  std::string text = print_plain(operand);
  for (size_t bit = 0; bit < modifier_names.size(); ++bit)
    if ((operand.modifiers >> bit & 1) != 0)
      text += fmt::format(":{}", modifier_names[bit]);
  return text;
}

void add_attributes(Value table, std::vector<std::string>& parts) {
  for (const auto& [key, value] : table.entries())
    parts.push_back(fmt::format("{}: {}", key, print_value(value)));
}

class CodeParser {
public:
  CodeParser(Graph graph, Scanner& scanner, const std::function<Value()>& read_value)
      : graph_(graph), store_(store_of(graph)), scanner_(scanner), read_value_(read_value) {}

  void section() {
    const size_t position = scanner_.position();
    const std::vector<Op> kernels = graph_.ops("Kernel");
    const int64_t index = number();
    if (index < 1 || index > std::ssize(kernels) ||
        code_of(store_, kernels[index - 1].raw()).count != 0)
      scanner_.error_at(position, "expected the number of a kernel that has no code yet, from 1");
    Fields attributes;
    scanner_.expect("(");
    scanner_.list(")", [&] { attribute(attributes); });
    scanner_.expect("{");
    std::vector<ws_instruction> instructions;
    while (!scanner_.accept("}"))
      instructions.push_back(instruction());
    scanner_.blame(position, [&] {
      set_code(store_, kernels[index - 1].raw(),
               {instructions.data(), instructions.size(), table(attributes), 1});
    });
  }

private:
  ws_value table(const Fields& fields) const {
    return fields.empty() ? ws_value{} : graph_.value(fields).raw();
  }

  /// Of 32 bits, with or without a sign.
  int32_t number() {
    const size_t position = scanner_.position();
    const bool is_negative = scanner_.accept("-");
    if (!scanner_.sees_number())
      scanner_.unexpected("a number");
    bool is_real = false;
    const int64_t size = scanner_.number(is_real).integer;
    if (is_real || size > (is_negative ? -int64_t{INT32_MIN} : UINT32_MAX))
      scanner_.error_at(position, "expected a whole number of 32 bits");
    return static_cast<int32_t>(is_negative ? -size : size);
  }

  void attribute(Fields& attributes) {
    const size_t position = scanner_.position();
    const std::string key = scanner_.name();
    if (std::ranges::count(attributes, key, &Fields::value_type::first) != 0)
      scanner_.error_at(position, key + " is given twice");
    scanner_.expect(":");
    attributes.emplace_back(key, read_value_());
  }

  /// Whether a name comes next, and then `sign`, with no modifier after that.
  bool sees_name_before(std::string_view sign) const {
    Scanner ahead = scanner_;
    if (!ahead.sees_name())
      return false;
    ahead.name();
    return ahead.accept(sign) && (sign != ":" || !ahead.sees_name() ||
                                  std::ranges::count(modifier_names, ahead.name()) == 0);
  }

  ws_instruction instruction() {
    const size_t position = scanner_.position();
    ws_instruction made{};
    const auto add_operand = [&] {
      if (made.operand_count == WS_MAX_OPERANDS)
        scanner_.error_at(position, fmt::format("this has over {} operands", WS_MAX_OPERANDS));
      made.operands[made.operand_count++] = operand();
    };
    if (!sees_name_before("("))
      scanner_.list("=", add_operand);
    made.result_count = made.operand_count;
    made.opcode = store_.values.intern(scanner_.name());
    Fields attributes;
    scanner_.expect("(");
    scanner_.list(")", [&] { sees_name_before(":") ? attribute(attributes) : add_operand(); });
    made.attributes = table(attributes);
    scanner_.blame(position, [&] { check_instruction(store_, made); });
    return made;
  }

  ws_operand operand() {
    ws_operand made = scanner_.sees_number() || scanner_.sees("-")
                          ? ws_operand{.kind = WS_CONSTANT, .count = 1, .value = number()}
                          : named_operand();
    while (scanner_.accept(":")) {
      const size_t position = scanner_.position();
      const auto found = std::ranges::find(modifier_names, scanner_.name());
      if (found == modifier_names.end())
        scanner_.error_at(position,
                          fmt::format("the modifiers are {}", fmt::join(modifier_names, ", ")));
      made.modifiers |= 1 << (found - modifier_names.begin());
    }
    return made;
  }

  ws_operand named_operand() {
    const size_t position = scanner_.position();
    ws_operand made{.kind = WS_SPECIAL_REGISTER, .count = 1, .is_virtual = scanner_.accept("%")};
    const std::string name = scanner_.name();
    if (const auto pair = std::ranges::find(pair_names, name); pair != pair_names.end()) {
      made.count = 2;
      made.value = static_cast<int32_t>(2 * (pair - pair_names.begin()));
      return made;
    }
    if (const auto one = std::ranges::find(special_names, name); one != special_names.end()) {
      made.value = static_cast<int32_t>(one - special_names.begin());
      return made;
    }
    const size_t kind = kind_letters.find(name[0]);
    made.kind = static_cast<uint8_t>(kind);
    if (kind != std::string_view::npos && name.size() == 1 && scanner_.accept("[")) {
      made.value = number();
      scanner_.expect(":");
      made.count = std::clamp<int64_t>(int64_t{number()} - made.value + 1, 0, UINT8_MAX);
      scanner_.expect("]");
      return made;
    }
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + 1, end, made.value);
    if (kind == std::string_view::npos || error != std::errc() || stop != end)
      scanner_.error_at(position, name + " is no register or label");
    return made;
  }

  Graph graph_;
  Store& store_;
  Scanner& scanner_;
  const std::function<Value()>& read_value_;
};

} // namespace

std::string print_instruction(Graph graph, const ws_instruction& instruction) {
  std::vector<std::string> results;
  std::vector<std::string> parts;
  for (uint32_t i = 0; i < instruction.operand_count; ++i)
    (i < instruction.result_count ? results : parts)
        .push_back(print_operand(instruction.operands[i]));
  add_attributes({graph.context(), instruction.attributes}, parts);
  return fmt::format("{}{}{}({})", fmt::join(results, ", "), results.empty() ? "" : " = ",
                     instruction.opcode, fmt::join(parts, ", "));
}

std::string print_code(Graph graph) {
  std::string text;
  if (store_of(graph).code.empty())
    return text;
  for (int number = 0; const Op kernel : graph.ops("Kernel")) {
    const ws_code code = code_of(store_of(graph), kernel.raw());
    ++number;
    if (code.count == 0)
      continue;
    std::vector<std::string> attributes;
    add_attributes({graph.context(), code.attributes}, attributes);
    text += fmt::format("\ncode {}({}) {{\n", number, fmt::join(attributes, ", "));
    for (const ws_instruction& instruction : std::span(code.items, code.count))
      text += (instruction.opcode == label_opcode ? " " : "  ") +
              print_instruction(graph, instruction) + "\n";
    text += "}\n";
  }
  return text;
}

void parse_code(Graph graph, Scanner& scanner, const std::function<Value()>& read_value) {
  CodeParser(graph, scanner, read_value).section();
}

} // namespace wavesmith::core
