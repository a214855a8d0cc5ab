#include "kernel_writer.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace differential {
namespace {

using wavesmith::is_float;
using wavesmith::type_name;

Term read(const Tensor& tensor) {
  Names axes;
  for (const Axis& axis : tensor.axes)
    axes.push_back(axis.divisor == 1 ? axis.index : fmt::format("{}/{}", axis.index, axis.divisor));
  return {fmt::format("{}[{}]", tensor.name, fmt::join(axes, ",")), is_float(tensor.type)};
}

bool runs_over(const Tensor& tensor, const Names& indices) {
  return std::ranges::all_of(
      tensor.axes, [&](const Axis& axis) { return std::ranges::count(indices, axis.index) != 0; });
}

} // namespace

std::vector<Axis> axes_of(const Names& indices) {
  std::vector<Axis> axes;
  for (const std::string& index : indices)
    axes.push_back({index});
  return axes;
}

std::string Kernel::text() const {
  std::string file = fmt::format("name = \"drawn\"\ncompute = \"\"\"\n{}\n\"\"\"\n[types]\n",
                                 fmt::join(statements, "\n"));
  for (const Tensor& tensor : tensors)
    file += fmt::format("{} = \"{}\"\n", tensor.name, type_name(tensor.type));
  for (const auto& [name, type] : scalars)
    file += fmt::format("{} = \"{}\"\n", name, type_name(type));
  std::string promises = align > 1 ? fmt::format("align = {}\n", align) : "";
  promises += flushes ? "flush_subnormals = true\n" : "";
  for (const Index& index : indices)
    if (index.multiple_of > 1)
      promises += fmt::format("multiple_of.{} = {}\n", index.name, index.multiple_of);
  return promises.empty() ? file : file + "[assume]\n" + promises;
}

ws_type KernelWriter::input_type() {
  return random_.percent(40) ? random_.pick<ws_type>({WS_F32, WS_F16})
                             : random_.pick(machine_.types);
}

Term KernelWriter::input(Tensor tensor) {
  return read(kernel_.tensors.emplace_back(std::move(tensor)));
}

Term KernelWriter::any_input(const Names& indices) {
  return input({fresh_name('X'), axes_of(random_.percent(35) ? random_.shuffled(indices) : indices),
                input_type()});
}

Term KernelWriter::scalar(const std::string& name) {
  const ws_type type =
      random_.percent(75) ? ws_type{WS_F32} : random_.pick<ws_type>({WS_F64, WS_I32, WS_F16});
  return {name, is_float(kernel_.scalars.try_emplace(name, type).first->second)};
}

Term KernelWriter::leaf(const Names& indices) {
  if (random_.percent(15))
    return random_.pick<Term>({{"2", false}, {"3", false}, {"0.5", true}, {"1e-1", true}});
  if (random_.percent(20))
    return scalar(random_.pick({"s", "t"}));
  if (!kernel_.tensors.empty() && random_.percent(20))
    if (const Tensor again = random_.pick(kernel_.tensors);
        !again.is_output && again.hidden_by.empty() && runs_over(again, indices))
      return read(again);
  const Names some = random_.subset(indices, 60);
  if (some.empty() || random_.percent(88))
    return any_input(some);
  std::vector<Axis> axes = axes_of(random_.shuffled(some));
  axes[random_.between(0, std::ssize(axes) - 1)].divisor = random_.pick({2, 3, 16, 32});
  return input({fresh_name('X'), axes, input_type()});
}

// Here and in binary(), operands are kept where the result is well defined, so that the check
// decides nearly every element.
Term KernelWriter::unary(const Term& term) {
  if (random_.percent(45))
    return {fmt::format("{}({})", random_.pick({"relu", "abs", "-"}), term.text), term.is_real};
  const char* pattern = random_.pick(
      {"gelu({})", "silu({})", "sigmoid({})", "tanh({})", "exp(min({}, 3))", "sqrt(abs({}))"});
  return {fmt::format(fmt::runtime(pattern), term.text), true};
}

Term KernelWriter::binary(const Term& left, const Term& right) {
  const bool is_real = left.is_real || right.is_real;
  // A quotient of integers may become a float later, and then it must say that it rounds down.
  const char* quotient =
      is_real && random_.percent(90) ? "({} / (abs({}) + 1))" : "({} // (abs({}) + 1))";
  const char* pattern = random_.pick({"({} + {})", "({} + {})", "({} - {})", "{} * {}", "({} * {})",
                                      quotient, random_.pick({"min({}, {})", "fmin({}, {})"}),
                                      random_.pick({"max({}, {})", "fmax({}, {})"})});
  return {fmt::format(fmt::runtime(pattern), left.text, right.text), is_real};
}

Term KernelWriter::grow(Term term, const Names& indices, int64_t steps) {
  for (; steps > 0; --steps) {
    if (random_.percent(30)) {
      term = unary(term);
      continue;
    }
    Term other = leaf(indices);
    if (random_.percent(20))
      other = grow(other, indices, 1);
    term = random_.percent(70) ? binary(term, other) : binary(other, term);
  }
  return term;
}

Term KernelWriter::assign(const std::string& name, const Names& indices, const Term& value) {
  const std::string place = fmt::format("{}[{}]", name, fmt::join(indices, ","));
  kernel_.statements.push_back(place + " = " + value.text);
  return {place, value.is_real};
}

Term KernelWriter::temporary(const Names& indices, const Term& value) {
  return assign(fresh_name('T'), indices, value);
}

Term KernelWriter::output(const Names& indices, const Term& value) {
  ws_type type = input_type();
  while (type == WS_E2M1 || type == WS_E8M0)
    type = input_type();
  const std::string name = fresh_name('D');
  kernel_.tensors.push_back({name, axes_of(indices), type, true});
  return assign(name, indices, value);
}

} // namespace differential
