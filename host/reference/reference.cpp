#include "host/reference/reference.hpp"

#include "host/reference/limits.hpp"
#include "host/reference/parallel.hpp"
#include "host/reference/sum.hpp"

namespace wavesmith::host {
namespace {

using formula::Kind;
using formula::Node;
using formula::position_of;
using formula::Signature;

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

/// Whether an input can pass through the node and still be a matrix instruction's operand.
bool keeps_operands(Kind kind) {
  constexpr std::array kinds{Kind::Multiply, Kind::Divide, Kind::Negate, Kind::Abs, Kind::Relu,
                             Kind::Min,      Kind::Max,    Kind::FMin,   Kind::FMax};
  return std::ranges::count(kinds, kind) != 0;
}

class Evaluator {
public:
  Evaluator(const Signature& signature, const ReferenceInputs& inputs)
      : signature_(signature), inputs_(inputs) {}

  std::map<std::string, Array> run() {
    for (const formula::Statement& statement : signature_.statements)
      if (formula::find_named(signature_.tensors, statement.target.name) != nullptr ||
          formula_reads(signature_, inputs_.scalars, statement.target.name))
        results_[statement.target.name] = evaluate(statement, false);
    return std::move(results_);
  }

private:
  /// Here and below, `may_flush` says that the value is an operand of a sum that flushes.
  Array evaluate(const formula::Statement& statement, bool may_flush) {
    const Space space = space_of(formula::free_indices(statement.target));
    Array result = Array::make(static_cast<double>(space.count()));
    result.axes = space.axes(1);
    if (space.count() == 0)
      return result;
    const Term term = term_of(statement.value, may_flush);
    parallel_for(space.count(), elements_per_task, [&](int64_t begin, int64_t end) {
      Cursor cursor(inputs_.sizes.size());
      Chunk chunk;
      space.for_runs(begin, end, cursor, [&](int64_t first, size_t index, int64_t count) {
        chunk.count = count;
        term.evaluate(cursor, index, inputs_.regime, chunk);
        std::copy_n(chunk.value.begin(), count, result.own_values() + first);
        std::copy_n(chunk.error.begin(), count, result.own_errors() + first);
      });
    });
    return result;
  }

  Space space_of(const std::vector<std::string>& names) const {
    std::vector<size_t> indices;
    indices.reserve(names.size());
    for (const std::string& name : names)
      indices.push_back(position_of(signature_.sizes, name));
    return {indices, inputs_.sizes};
  }

  /// Converting f64 or i32 to f32 rounds once, just as multiplying by one does.
  static Term converted(Term term, ws_type from, ws_type to) {
    if (to == WS_F32 && (from == WS_F64 || from == WS_I32))
      return {.kind = Kind::Multiply, .type = to, .operands = {std::move(term), {.literal = 1}}};
    return term;
  }

  Term access(const Node& node, bool may_flush) {
    Term term{.kind = Kind::Access, .type = node.type};
    if (const formula::Statement* earlier = signature_.definition(node.name)) {
      if (may_flush && !flushed_results_.contains(node.name))
        flushed_results_[node.name] = evaluate(*earlier, true);
      term.array = (may_flush ? flushed_results_ : results_).at(node.name);
      return converted(term, earlier->value.type, node.type);
    }
    const size_t position = position_of(signature_.tensors, node.name);
    const InputView& view = inputs_.tensors[position];
    term.array = {.type = signature_.tensors[position].type, .values = view.data};
    if (term.array.type == WS_F32 || term.array.type == WS_BF16 ||
        (may_flush && std::ranges::count(inputs_.flushed_types, term.array.type) != 0))
      term.array.flushed_below = least_normal(term.array.type);
    for (size_t i = 0; i < node.indices.size(); ++i)
      term.array.axes.push_back({position_of(signature_.sizes, node.indices[i].name),
                                 node.indices[i].divisor, view.strides[i]});
    return converted(term, term.array.type, node.type);
  }

  bool is_zeroed(const Node& node) const {
    const auto is_zero_tensor = [&](const std::string& name) {
      const formula::Tensor* tensor = find_named(signature_.tensors, name);
      return tensor != nullptr &&
             read_element(tensor->type, inputs_.tensors[position_of(signature_.tensors, name)].data,
                          0) == 0;
    };
    return has_zero_scalar(node, signature_, inputs_.scalars) ||
           std::ranges::any_of(formula::zero_guards(node), is_zero_tensor);
  }

  /// Whether a kernel may have taken the node's value apart.
  bool is_compound(const Node& node) const {
    const formula::Statement* earlier = signature_.definition(node.name);
    if (earlier != nullptr || node.kind == Kind::Negate)
      return is_compound(earlier != nullptr ? earlier->value : node.operands[0]);
    return is_product(node);
  }

  /// Lists the factors of an unbracketed product. `is_open` ignores the node's own brackets.
  void collect(const Node& node, const Node& sum, bool is_open, bool may_flush,
               std::vector<Factor>& factors) {
    // A bracket of that many elements would take too long to go through one by one.
    constexpr double most_elements = 1 << 26;
    const auto is_byte = [&](const Node& operand) {
      return operand.is_input && find_named(signature_.tensors, operand.name)->type == WS_I8;
    };
    // A product of two i8 cannot wrap, so it is the same in any type.
    const bool is_exact =
        node.kind == Kind::Multiply && std::ranges::all_of(node.operands, is_byte);
    const bool opens = is_exact || (node.type == sum.type && (is_open || !node.is_bracketed ||
                                                              points_of(node) > most_elements));
    if (opens && node.kind == Kind::Negate) {
      factors.push_back({.term = {.type = sum.type, .literal = -1}});
      collect(node.operands[0], sum, is_open && varies_in(node, sum), may_flush, factors);
    } else if (opens && is_product(node)) {
      // Beside constants, a bracket holds nothing apart.
      const auto stands_alone = [&](size_t own) {
        return is_open && varies_in(node.operands[own], sum) &&
               !varies_in(node.operands[1 - own], sum);
      };
      collect(node.operands[0], sum, stands_alone(0), may_flush, factors);
      if (node.kind == Kind::Multiply)
        collect(node.operands[1], sum, stands_alone(1), may_flush, factors);
      else
        factors.push_back({.term = reciprocal(node.operands[1], sum.type), .is_compound = true});
    } else {
      factors.push_back(
          {converted(term_of(node, may_flush), node.type, sum.type), is_compound(node)});
    }
  }

  Term reciprocal(const Node& node, ws_type type) {
    return {.kind = Kind::Divide,
            .type = type,
            .operands = {{.literal = 1}, converted(term_of(node, false), node.type, type)}};
  }

  double points_of(const Node& node) const {
    double points = 1;
    for (const std::string& index : free_indices(node))
      points *= static_cast<double>(inputs_.sizes[position_of(signature_.sizes, index)]);
    return points;
  }

  Term total_of(const Node& sum) {
    std::vector<Factor> factors;
    collect(sum.operands[0], sum, true, !inputs_.flushed_types.empty(), factors);
    return {.kind = Kind::Access,
            .type = sum.type,
            .array =
                sum_over(sum.type, factors, space_of(sum.summed), inputs_.sizes, inputs_.regime)};
  }

  Term term_of(const Node& node, bool may_flush) {
    if (is_zeroed(node))
      return {.type = node.type};
    if (node.kind == Kind::Access)
      return access(node, may_flush);
    if (node.kind == Kind::Literal)
      return converted({.type = node.type, .literal = node.literal}, WS_F64, node.type);
    if (node.kind == Kind::Scalar) {
      const size_t position = position_of(signature_.scalars, node.name);
      return converted({.type = node.type, .literal = inputs_.scalars[position]},
                       signature_.scalars[position].type, node.type);
    }
    if (node.kind == Kind::Sum)
      return total_of(node);
    Term term{.kind = node.kind, .type = node.type};
    may_flush = may_flush && keeps_operands(node.kind);
    for (const Node& operand : node.operands)
      term.operands.push_back(converted(term_of(operand, may_flush), operand.type, node.type));
    return term;
  }

  const Signature& signature_;
  const ReferenceInputs& inputs_;
  std::map<std::string, Array> results_;
  std::map<std::string, Array> flushed_results_; ///< as sums that flush see them
};

} // namespace

std::map<std::string, Array> evaluate_formula(const Signature& signature,
                                              const ReferenceInputs& inputs) {
  return Evaluator(signature, inputs).run();
}

bool formula_reads(const Signature& signature, const std::vector<double>& scalars,
                   std::string_view tensor) {
  // Going backwards, `needed` holds the statements whose results reach an output.
  std::vector<const Node*> needed;
  const auto is_read = [&](std::string_view name) {
    return std::ranges::any_of(
        needed, [&](const Node* value) { return depends(*value, name, signature, scalars); });
  };
  for (size_t i = signature.statements.size(); i-- > 0;) {
    const formula::Statement& statement = signature.statements[i];
    if (formula::find_named(signature.tensors, statement.target.name) != nullptr ||
        is_read(statement.target.name))
      needed.push_back(&statement.value);
  }
  return is_read(tensor);
}

} // namespace wavesmith::host
