#include "kernel_writer.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace differential {
namespace {

using wavesmith::is_float;
using wavesmith::type_name;

std::string subscripts_of(const Tensor& tensor) {
  Names axes;
  for (const Axis& axis : tensor.axes)
    axes.push_back(axis.divisor == 1 ? axis.index : fmt::format("{}/{}", axis.index, axis.divisor));
  return fmt::format("[{}]", fmt::join(axes, ","));
}

Term read(const Tensor& tensor) {
  return {tensor.name + subscripts_of(tensor), is_float(tensor.type)};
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
    file += fmt::format("{} = \"{}{}\"\n", tensor.name, type_name(tensor.type),
                        tensor.has_shape ? subscripts_of(tensor) : "");
  for (const auto& [name, type] : scalars)
    file += fmt::format("{} = \"{}\"\n", name, type_name(type));
  std::string sizes;
  for (const Index& index : indices)
    if (index.fixed != 0)
      sizes += fmt::format("{} = {}\n", index.name, index.fixed);
  file += sizes.empty() ? "" : "[sizes]\n" + sizes;
  std::string promises = flushes ? "flush_subnormals = true\n" : "";
  for (const Tensor& tensor : tensors)
    if (tensor.align > 1)
      promises += fmt::format("align.{} = {}\n", tensor.name, tensor.align);
  for (const Index& index : indices)
    if (index.multiple_of > 1)
      promises += fmt::format("multiple_of.{} = {}\n", index.name, index.multiple_of);
  return promises.empty() ? file : file + "[assume]\n" + promises;
}

ws_type KernelWriter::any_type() {
  return random_.percent(40) ? random_.pick<ws_type>({WS_F32, WS_F16})
                             : random_.pick(machine_.types);
}

Term KernelWriter::input(Tensor tensor) {
  return read(kernel_.tensors.emplace_back(std::move(tensor)));
}

Term KernelWriter::any_input(const Names& indices) {
  return input({fresh_name('X'), axes_of(random_.percent(35) ? random_.shuffled(indices) : indices),
                any_type()});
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
  return input({fresh_name('X'), axes, any_type()});
}

// Here and in binary(), operands are kept where the result is well defined, so that the check
// decides nearly every element.
Term KernelWriter::unary(const Term& term) {
  if (random_.percent(30))
    return rare_unary(term);
  if (random_.percent(45))
    return {fmt::format("{}({})", random_.pick({"relu", "abs", "-"}), term.text), term.is_real};
  const char* pattern = random_.pick(
      {"gelu({})", "silu({})", "sigmoid({})", "tanh({})", "exp(min({}, 3))", "sqrt(abs({}))"});
  return {fmt::format(fmt::runtime(pattern), term.text), true};
}

Term KernelWriter::rare_unary(const Term& term) {
  if (random_.percent(35)) {
    const ws_type type = any_type();
    if (term.is_real && wavesmith::bit_size(type) <= 16 && random_.percent(25)) {
      kernel_.scalars.emplace("seed", WS_I32);
      return {fmt::format("{}({}, seed)", type_name(type), term.text), is_float(type)};
    }
    return {fmt::format("{}({})", type_name(type), term.text), is_float(type)};
  }
  const Term pattern = random_.pick<Term>({{"log(abs({}) + 1)", true},
                                           {"log2(abs({}) + 0.5)", true},
                                           {"exp2(min({}, 3))", true},
                                           {"rsqrt(abs({}) + 1)", true},
                                           {"pow(abs({}) + 1, 0.7)", true},
                                           {"erf({})", true},
                                           {"sin({})", true},
                                           {"cos({})", true},
                                           {"floor({})", term.is_real},
                                           {"round({})", term.is_real},
                                           {"({})^2", term.is_real},
                                           {"({})^3", term.is_real},
                                           {"({} % 3)", term.is_real},
                                           {"({} > 0)", false}});
  return {fmt::format(fmt::runtime(pattern.text), term.text), pattern.is_real};
}

Term KernelWriter::binary(const Term& left, const Term& right) {
  const bool is_real = left.is_real || right.is_real;
  if (random_.percent(6))
    return {fmt::format("where({} {} {}, 2, -1)", left.text, random_.pick({"<", ">=", "==", "!="}),
                        right.text),
            false};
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

Term KernelWriter::temporary(const Names& indices, const Term& value) {
  const std::string place = fmt::format("{}[{}]", fresh_name('T'), fmt::join(indices, ","));
  kernel_.statements.push_back(place + " = " + value.text);
  return {place, value.is_real};
}

Term KernelWriter::output(const std::vector<Axis>& axes, const Term& value) {
  const std::string place = input({fresh_name('D'), axes, any_type(), true}).text;
  kernel_.statements.push_back(place + " = " + value.text);
  return {place, value.is_real};
}

} // namespace differential
