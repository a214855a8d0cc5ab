// Turns a kernel file's formula into a graph of whole-tensor operations.
#include "sum.hpp"
#include "tensors.hpp"

#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

using namespace wavesmith;
using namespace wavesmith::frontend;
using formula::Kind;
using formula::Node;
using formula::Tensor;

namespace {

class Builder {
public:
  explicit Builder(Graph graph)
      : graph_(graph), signature_(graph.root().attributes()), tensors_(graph, signature_),
        body_(graph.root().body().add("Kernel", {{"waves", 1}, {"grid", std::vector{1}}}).body()) {}

  void build() {
    const Nodes outputs = find_outputs();
    indices_ = formula::free_indices(*outputs.front());
    // The sum comes first, so that nothing else takes registers while it runs. All loads come
    // before any store, because an output may be the same memory as an input.
    std::vector<Op> epilogue;
    Evaluator evaluator(
        graph_, signature_, [&](const Tensor& input) { return load(input, {}, epilogue); },
        [&](const Node& sum, const Nodes& factors) { return contract(sum, factors); });
    for (const Node* output : outputs)
      evaluator.read(output->name);
    std::vector<Op> stores;
    for (const Node* output : outputs) {
      const ws_type type = type_of(*output);
      const Coord tile = add_tile(output->name, type, output_axes());
      epilogue.push_back(add_assign(tile, convert(type, evaluator.read(output->name))));
      stores.push_back(tensors_.add_access(body_, "StoreTiled", tensor_of(*output), tile, units_));
    }
    std::vector<Op> ops = sum_ops_;
    ops.insert(ops.end(), epilogue.begin(), epilogue.end());
    ops.insert(ops.end(), stores.begin(), stores.end());
    chain(ops);
  }

private:
  /// One kernel covers one index space.
  Nodes find_outputs() const {
    Nodes outputs;
    for (const formula::Statement& statement : signature_.statements) {
      if (find_named(signature_.tensors, statement.target.name) == nullptr)
        continue;
      outputs.push_back(&statement.target);
      if (!std::ranges::is_permutation(statement.target.indices, outputs.front()->indices))
        signature_.refuse_at(statement.target,
                             fmt::format("the outputs of a kernel must all have the same indices, "
                                         "but those of {} and {} differ",
                                         outputs.front()->name, statement.target.name));
    }
    return outputs;
  }

  std::vector<Coord> output_axes() const { return joined(units_, tensors_.dimensions(indices_)); }

  static std::vector<Coord> joined(std::vector<Coord> axes, const std::vector<Coord>& more) {
    for (const Coord axis : more)
      add_once(axes, axis);
    return axes;
  }

  const Tensor& tensor_of(const Node& access) const {
    return *find_named(signature_.tensors, access.name);
  }
  ws_type type_of(const Node& access) const { return tensor_of(access).type; }

  Coord add_tile(const std::string& name, ws_type type, const std::vector<Coord>& axes) const {
    return graph_.add_coordinate("MacroTile", name + "_tile",
                                 {{"type", type_name(type)}, {"axes", axes}});
  }

  Op add_assign(Coord result, Expr value) const {
    return body_.add("Assign", {{"value", value}}).connect("result", result);
  }

  Coord load(const Tensor& input, const std::vector<Coord>& repeats, std::vector<Op>& ops) {
    const Coord tile = add_tile(input.name, input.type,
                                joined(repeats, tensors_.dimensions(names_of(input.indices))));
    ops.push_back(tensors_.add_access(body_, "LoadTiled", input, tile, repeats));
    return tile;
  }

  /// The accumulator of a sum.
  Coord contract(const Node& sum, const Nodes& factors) {
    if (accumulator_ && sum.type == sum_->type && sum.summed == sum_->summed &&
        std::ranges::equal(factors, factors_,
                           [](const Node* a, const Node* b) { return is_same(*a, *b); }))
      return accumulator_;
    check_sum(sum);
    sum_ = &sum;
    factors_ = factors;
    const ws_type type = sum.type;
    const auto is_byte = [&](const Node* factor) {
      return factor->is_input && type_of(*factor) == WS_I8;
    };
    if (type == WS_I32 && (factors.size() > 2 || !std::ranges::all_of(factors, is_byte)))
      signature_.refuse_at(sum,
                           "no matrix instruction takes i32, so a sum of integers must be over "
                           "one or two i8 tensors; a factor of 1.0 makes it a sum of floats");

    const std::array<SumOperand, 2> operands = share_factors(factors, indices_, is_float(type));
    std::vector<Coord> spare = tensors_.dimensions(indices_);
    std::erase_if(
        spare, [&](Coord axis) { return is_in(tensors_.dimensions(indices_of(factors)), axis); });
    const Coord a = add_operand(operands[0], type, type, spare);
    const Coord b = add_operand(operands[1], type, a.type(), spare);

    std::vector<Coord> axes = output_axes();
    const std::vector<Coord> present =
        joined(coordinates_of(a.get("axes")), coordinates_of(b.get("axes")));
    std::erase_if(axes, [&](Coord axis) { return !is_in(present, axis); });
    accumulator_ = add_tile("sum", type, axes);
    sum_ops_.insert(sum_ops_.begin(), add_assign(accumulator_, Expr(accumulator_).like(0)));
    sum_ops_.push_back(body_.add("TensorContraction")
                           .connect("accumulator", accumulator_)
                           .connect("a", a)
                           .connect("b", b));
    return accumulator_;
  }

  void check_sum(const Node& sum) const {
    if (sum_ != nullptr)
      signature_.refuse_at(sum,
                           "a kernel can hold only one sum; give this one a kernel of its own");
    for (const std::string& index : sum.summed)
      if (formula::has(indices_, index))
        signature_.refuse_at(sum,
                             fmt::format("this sum runs over {}, which is also an index of the "
                                         "output; give it a kernel of its own",
                                         index));
  }

  /// A matrix product needs rows and columns. An operand that lacks them is repeated along an
  /// output index that the sum does not use, or else along a new axis of size 1.
  Coord take_axis(std::vector<Coord>& spare) {
    if (spare.empty()) {
      units_.push_back(graph_.add_dimension("unit", 1));
      return units_.back();
    }
    const Coord axis = spare.back();
    spare.pop_back();
    return axis;
  }

  /// Products are taken in `type`. With no factors, the operand holds ones of `ones_type`.
  Coord add_operand(const SumOperand& operand, ws_type type, ws_type ones_type,
                    std::vector<Coord>& spare) {
    const Nodes& factors = operand.factors;
    std::vector<Coord> repeats;
    if (!operand.has_own_index)
      repeats.push_back(take_axis(spare));
    const std::vector<Coord> summed = tensors_.dimensions(sum_->summed);
    const std::vector<Coord> axes =
        joined(joined(repeats, tensors_.dimensions(indices_of(factors))), summed);
    const bool is_single = factors.size() == 1 && factors[0]->is_input;
    if (is_single && is_zero_past_the_end(factors))
      return load(tensor_of(*factors[0]), repeats, sum_ops_);

    Evaluator evaluator(
        graph_, signature_, [&](const Tensor& input) { return load(input, {}, sum_ops_); },
        [&](const Node& sum, const Nodes& inner) { return contract(sum, inner); });
    Expr value = convert(factors.empty() ? ones_type : type, graph_.integer(1));
    for (const Node* factor : factors)
      value = is_single ? evaluator.read(factor->name)
                        : value * convert(type, evaluator.value(*factor));
    // Ones need no mask, since the other operand is zero there.
    if (!factors.empty() && !is_zero_past_the_end(factors))
      for (const Coord axis : summed)
        value = select(less(axis, axis.size()), value, value.like(0));
    const Coord tile = add_tile(factors.empty() ? "ones" : "operand", value.type(), axes);
    sum_ops_.push_back(add_assign(tile, value));
    return tile;
  }

  /// Tiles will reach past the end of the sum, where loads give zero. Whether that is enough to
  /// make a product zero there: each factor must be such a zero, or a scale, which is finite.
  bool is_zero_past_the_end(Nodes factors) const {
    // A block's values and its scale may come in brackets or as a temporary.
    if (const Node* only = factors.size() == 1 ? &written_out(signature_, *factors[0]) : nullptr;
        only != nullptr && only->kind == Kind::Multiply)
      factors = {only->operands.data(), &only->operands[1]};
    const auto is_zero = [&](const Node* factor) {
      return factor->is_input && type_of(*factor) != WS_E8M0 &&
             std::ranges::all_of(sum_->summed, [&](const std::string& index) {
               return is_in(factor->indices, formula::Index{index});
             });
    };
    return std::ranges::any_of(factors, is_zero) &&
           std::ranges::all_of(factors, [&](const Node* factor) {
             return is_zero(factor) || (factor->is_input && type_of(*factor) == WS_E8M0);
           });
  }

  Graph graph_;
  formula::Signature signature_;
  Tensors tensors_;
  Region body_;
  std::vector<std::string> indices_; ///< of the outputs
  std::vector<Coord> units_;         ///< axes of size 1 that the outputs get in front of those
  const Node* sum_ = nullptr;
  Nodes factors_; ///< that stay inside the sum
  Coord accumulator_;
  std::vector<Op> sum_ops_;
};

void build_graph(Graph graph) {
  try {
    Builder(graph).build();
  } catch (const formula::KeyError& refusal) {
    graph.report("refused_line", refusal.line());
    throw;
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "Formula", .version = "1.0",
                 .summary = "Builds whole-tensor operations from a formula in index notation",
                 .role = WS_FRONTEND, .apply = entry<build_graph>)
