#include "host/reference/reference.hpp"

#include "host/reference/parallel.hpp"
#include "host/reference/translator.hpp"

#include <ranges>

namespace wavesmith::host {
namespace {

using formula::Node;
using formula::position_of;
using formula::Signature;
using formula::Statement;

bool has_zero_scalar(const Node& node, const Signature& signature,
                     const std::vector<double>& scalars) {
  return std::ranges::any_of(formula::zero_guards(node), [&](const std::string& name) {
    return find_named(signature.scalars, name) != nullptr &&
           scalars[position_of(signature.scalars, name)] == 0;
  });
}

/// Whether the value of `node` depends on `name`, a tensor or the result of a statement.
bool depends(const Node& node, std::string_view name, const Signature& signature,
             const std::vector<double>& scalars) {
  return !has_zero_scalar(node, signature, scalars) &&
         (node.name == name || std::ranges::any_of(node.operands, [&](const Node& operand) {
            return depends(operand, name, signature, scalars);
          }));
}

/// Notes one write, which `is_sure` says that every right kernel makes.
void write(Expected& output, const Rival& next, bool is_sure) {
  constexpr size_t max_rivals = 1 << 26;
  Written& written = output.written[next.position];
  if (written == Written::Never) {
    output.array.own_values()[next.position] = next.value;
    output.array.own_errors()[next.position] = next.error;
  } else if (output.rivals.size() < max_rivals) {
    output.rivals.push_back(next);
  } else {
    refuse("at these sizes over {} writes meet others, which is too many to check", max_rivals);
  }
  written = std::max(written, is_sure ? Written::Surely : Written::Perhaps);
}

/// The same at the subscripts that element `i` of `places` gives. One that is in doubt may lead to
/// any of several elements.
void write_at(Expected& output, std::span<const Dimension> shape, std::span<const Chunk> places,
              int64_t i, const Rival& next, bool is_sure) {
  if (shape.empty())
    return write(output, next, is_sure);
  const double place = places.front().value[i];
  const double doubt = places.front().error[i];
  const auto [size, stride] = shape.front();
  const auto clamped = [end = static_cast<double>(size)](double x) {
    return static_cast<int64_t>(std::clamp(x, 0.0, end));
  };
  for (int64_t at = clamped(std::ceil(place - doubt)); at < clamped(place + doubt + 1); ++at)
    write_at(output, shape.subspan(1), places.subspan(1), i,
             {next.position + at * stride, next.value, next.error}, is_sure && doubt == 0);
}

class Evaluator {
public:
  Evaluator(const Signature& signature, const ReferenceInputs& inputs)
      : shared_{signature, inputs, Liberties(signature),
                [this](const Statement& earlier, bool may_flush) {
                  return result_of(earlier, may_flush);
                }} {}

  std::map<std::string, Expected> run() {
    const Signature& signature = shared_.signature;
    std::map<std::string, Expected> outputs;
    for (const Statement& statement : signature.statements) {
      const std::string& name = statement.target.name;
      if (!statement.is_plain)
        scatter(statement, outputs[name]);
      else if (formula::find_named(signature.tensors, name) != nullptr)
        outputs[name].array = result_of(statement, false);
      else if (formula_reads(signature, shared_.inputs.scalars, name))
        result_of(statement, false);
    }
    for (auto& [name, output] : outputs)
      std::ranges::stable_sort(output.rivals, {}, &Rival::position);
    return outputs;
  }

private:
  const Array& result_of(const Statement& statement, bool may_flush) {
    const std::pair key(&statement, may_flush);
    if (!results_.contains(key))
      results_.emplace(key, evaluate(statement, may_flush));
    return results_.at(key);
  }

  Array evaluate(const Statement& statement, bool may_flush) const {
    Translator translator(shared_, statement);
    const Space space = translator.space();
    Array result = Array::over(space);
    if (space.count() == 0)
      return result;
    const Term term = translator.value(statement.value, may_flush);
    parallel_for(space.count(), elements_per_task, [&](int64_t begin, int64_t end) {
      Cursor cursor(translator.sizes().size());
      Chunk chunk;
      space.for_runs(begin, end, cursor, [&](int64_t first, size_t index, int64_t count) {
        chunk.count = count;
        term.evaluate(cursor, index, shared_.inputs.regime, chunk);
        std::copy_n(chunk.value.begin(), count, result.own_values() + first);
        std::copy_n(chunk.error.begin(), count, result.own_errors() + first);
      });
    });
    return result;
  }

  /// A statement with a condition, or with computed subscripts.
  void scatter(const Statement& statement, Expected& output) const {
    const std::vector<Dimension> shape = shared_.dense_shape(statement.target.name);
    const int64_t elements = shape.empty() ? 1 : shape[0].size * shape[0].stride;
    if (output.written.empty()) {
      output.array = Array::make(static_cast<double>(elements));
      output.written.resize(elements);
    }
    Translator translator(shared_, statement);
    const Space space(translator.space().set(), translator.sizes());
    if (space.count() == 0 || elements == 0)
      return;
    require_few_terms(space, Space(IndexSet(), {}));
    const Term value = translator.value(statement.value, false);
    const Term condition = statement.condition ? translator.condition(*statement.condition)
                                               : Term::constant(1, WS_BOOL);
    std::vector<Term> subscripts;
    subscripts.reserve(statement.target.operands.size());
    for (const Node& subscript : statement.target.operands)
      subscripts.push_back(translator.subscript(subscript));
    Cursor cursor(translator.sizes().size());
    Chunk values;
    Chunk holds;
    std::vector<Chunk> places(subscripts.size());
    const Regime regime = shared_.inputs.regime;
    space.for_runs(0, space.count(), cursor, [&](int64_t, size_t index, int64_t count) {
      values.count = holds.count = count;
      condition.evaluate(cursor, index, regime, holds);
      const auto may_hold = [&](int64_t i) { return holds.value[i] != 0 || holds.error[i] != 0; };
      if (std::ranges::none_of(std::views::iota(int64_t{0}, count), may_hold))
        return;
      value.evaluate(cursor, index, regime, values);
      for (size_t axis = 0; axis < places.size(); ++axis) {
        places[axis].count = count;
        subscripts[axis].evaluate(cursor, index, regime, places[axis]);
      }
      for (int64_t i = 0; i < count; ++i)
        if (may_hold(i))
          write_at(output, shape, places, i, {0, values.value[i], values.error[i]},
                   holds.error[i] == 0);
    });
  }

  SharedInputs shared_;
  /// A sum that flushes sees a result in its own way.
  std::map<std::pair<const Statement*, bool>, Array> results_;
};

} // namespace

std::map<std::string, Expected> evaluate_formula(const Signature& signature,
                                                 const ReferenceInputs& inputs) {
  return Evaluator(signature, inputs).run();
}

bool formula_reads(const Signature& signature, const std::vector<double>& scalars,
                   std::string_view tensor) {
  // Going backwards, `needed` holds the statements whose results reach an output.
  std::vector<const Node*> needed;
  const auto is_read = [&](std::string_view name) {
    return signature.steers(name) || std::ranges::any_of(needed, [&](const Node* value) {
             return depends(*value, name, signature, scalars);
           });
  };
  for (const Statement& statement : std::views::reverse(signature.statements)) {
    if (formula::find_named(signature.tensors, statement.target.name) == nullptr &&
        !is_read(statement.target.name))
      continue;
    needed.push_back(&statement.value);
    if (statement.condition)
      needed.push_back(&*statement.condition);
  }
  return is_read(tensor);
}

} // namespace wavesmith::host
