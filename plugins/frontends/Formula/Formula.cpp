// Turns a kernel file's formula into a graph of whole-tensor operations.
#include <wavesmith/find.hpp>
#include <wavesmith/formula/signature.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

#include <numbers>

using namespace wavesmith;
using formula::Kind;
using formula::Node;

namespace {

/// A product, taken apart so that the zero rule can be applied to the whole of it.
struct Product {
  std::vector<Expr> scalars;
  std::vector<Expr> others;
};

class Builder {
public:
  explicit Builder(Graph graph) : graph_(graph), signature_(graph.root().attributes()) {}

  void build() {
    declare_parameters();
    const Op kernel = graph_.root().body().add("Kernel", {{"waves", 1}, {"grid", std::vector{1}}});
    kernel_ = kernel;
    for (const formula::Statement& statement : signature_.statements) {
      check_indices(statement);
      results_.emplace(statement.target.name, value(statement.value));
    }
    // The sum comes first, so that nothing else takes registers while it runs. All loads come
    // before any store, because an output may be the same memory as an input.
    std::vector<Op> ops = sum_ops_;
    ops.insert(ops.end(), loads_.begin(), loads_.end());
    for (const formula::Tensor& tensor : signature_.tensors)
      if (tensor.is_output)
        store(tensor, ops);
    std::ranges::stable_partition(ops, [](Op op) { return !op.is("StoreTiled"); });
    chain(ops);
  }

private:
  void declare_parameters() {
    for (const formula::Size& size : signature_.sizes) {
      const Coord extent = parameter(size.name, size.multiple_of).set("max", INT32_MAX);
      dimensions_.emplace(size.name, graph_.add_dimension(size.name, extent));
    }
    for (const formula::Scalar& scalar : signature_.scalars)
      graph_.add_coordinate("Parameter", scalar.name, {{"type", type_name(scalar.type)}});
    for (const formula::Tensor& tensor : signature_.tensors)
      declare_tensor(tensor);
  }

  Coord parameter(const std::string& name, int64_t multiple_of) const {
    const Coord made = graph_.add_coordinate("Parameter", name, {{"type", "i64"}, {"min", 0}});
    return multiple_of > 1 ? made.set("multiple_of", multiple_of) : made;
  }

  void declare_tensor(const formula::Tensor& tensor) {
    const int64_t bits = bit_size(tensor.type);
    const Coord base = parameter(tensor.name, std::max(signature_.align, bits / 8));
    std::vector<Expr> sizes;
    std::vector<Expr> strides;
    for (const formula::Index& index : tensor.indices) {
      sizes.push_back(dimensions_.at(index.name).size());
      const std::string stride = fmt::format("stride({}, {})", tensor.name, index.name);
      strides.push_back(&index == &tensor.indices.back()
                            ? graph_.integer(1)
                            : Expr(parameter(stride, signature_.align * 8 / bits)));
    }
    const Fields attributes{
        {"type", type_name(tensor.type)}, {"base", base}, {"sizes", sizes}, {"strides", strides}};
    tensors_.emplace(tensor.name, graph_.add_coordinate("Tensor", tensor.name, attributes));
  }

  /// One kernel covers one index space, which is the first statement's.
  void check_indices(const formula::Statement& statement) {
    const std::vector<Coord> axes = axes_of(statement.target);
    if (&statement == &signature_.statements.front())
      output_axes_ = axes;
    if (!std::ranges::is_permutation(axes, output_axes_))
      signature_.refuse_at(statement.target,
                           "every statement of a kernel must have the same indices on its left");
  }

  std::vector<Coord> axes_of(const Node& access) const {
    std::vector<Coord> axes;
    for (const formula::Index& index : access.indices) {
      if (index.divisor != 1)
        signature_.refuse_at(access, "a divided index cannot be compiled");
      axes.push_back(dimensions_.at(index.name));
    }
    return axes;
  }

  Coord add_tile(const std::string& name, ws_type type, const std::vector<Coord>& axes) const {
    return graph_.add_coordinate("MacroTile", name + "_tile",
                                 {{"type", type_name(type)}, {"axes", axes}});
  }

  Op add_access(const char* kind, const Node& access, Coord tile) const {
    if (bit_size(tile.type()) < 8)
      signature_.refuse_at(access,
                           fmt::format("{} tensors cannot be compiled", type_name(tile.type())));
    return kernel_.body()
        .add(kind, {{"index", axes_of(access)}})
        .connect("tile", tile)
        .connect("tensor", tensors_.at(access.name));
  }

  Op add_assign(Coord result, Expr value) const {
    return kernel_.body().add("Assign", {{"value", value}}).connect("result", result);
  }

  Coord load(const Node& access, std::vector<Op>& ops) const {
    const Coord tile = add_tile(access.name, tensors_.at(access.name).type(), axes_of(access));
    ops.push_back(add_access("LoadTiled", access, tile));
    return tile;
  }

  void store(const formula::Tensor& tensor, std::vector<Op>& ops) const {
    const Node& target = signature_.definition(tensor.name)->target;
    const Coord tile = add_tile(tensor.name, tensor.type, output_axes_);
    ops.push_back(add_assign(tile, convert(tensor.type, results_.at(tensor.name))));
    ops.push_back(add_access("StoreTiled", target, tile));
  }

  Expr read(const Node& access) {
    if (!results_.contains(access.name))
      results_.emplace(access.name, load(access, loads_));
    return results_.at(access.name);
  }

  /// The accumulator of `sum(a * b)`.
  Coord contract(const Node& sum, const std::vector<const Node*>& factors) {
    if (!sum_ops_.empty())
      signature_.refuse_at(sum, "a kernel can hold only one sum");
    if (sum.summed.size() != 1)
      signature_.refuse_at(sum, "a sum can run over only one index");
    for (const Node* factor : factors)
      if (factor->kind != Kind::Access || signature_.definition(factor->name) != nullptr)
        signature_.refuse_at(*factor, "what varies inside a sum must be an input tensor");
    if (factors.size() != 2)
      signature_.refuse_at(sum, "a sum must be over the product of two tensors");

    std::vector<Coord> axes = output_axes_;
    std::erase_if(axes, [&](Coord axis) {
      return !is_in(axes_of(*factors[0]), axis) && !is_in(axes_of(*factors[1]), axis);
    });
    const Coord accumulator = add_tile("sum", sum.type, axes);
    sum_ops_.push_back(add_assign(accumulator, Expr(accumulator).like(0)));
    const Coord a = load(*factors[0], sum_ops_);
    const Coord b = load(*factors[1], sum_ops_);
    sum_ops_.push_back(kernel_.body()
                           .add("TensorContraction")
                           .connect("accumulator", accumulator)
                           .connect("a", a)
                           .connect("b", b));
    return accumulator;
  }

  void add_sum(const Node& sum, Product& product) {
    std::vector<const Node*> varying;
    for (const Node* factor : formula::factors_of(sum.operands[0])) {
      if (formula::has(formula::free_indices(*factor), sum.summed.front()))
        varying.push_back(factor);
      else
        add_factor(*factor, product);
    }
    product.others.push_back(contract(sum, varying));
  }

  void add_factor(const Node& node, Product& product) {
    switch (node.kind) {
    case Kind::Scalar: product.scalars.push_back(graph_.find(node.name)); break;
    case Kind::Sum: add_sum(node, product); break;
    case Kind::Negate:
      product.others.push_back(graph_.integer(-1));
      add_factor(node.operands[0], product);
      break;
    case Kind::Multiply:
      for (const Node& operand : node.operands)
        add_factor(operand, product);
      break;
    default: product.others.push_back(value(node));
    }
  }

  Expr product_value(const Node& node) {
    Product product;
    add_factor(node, product);
    Expr result = convert(node.type, graph_.integer(1));
    for (const Expr factor : product.others)
      result = result * convert(node.type, factor);
    for (const Expr scalar : product.scalars)
      result = make_expr(WS_SCALE, {convert(node.type, scalar), result});
    // An infinite scalar must not undo the zero that an earlier one gave.
    for (size_t i = 1; i < product.scalars.size(); ++i)
      result = select(equal(convert(node.type, product.scalars[i - 1]), 0), result.like(0), result);
    return result;
  }

  Expr value(const Node& node) {
    switch (node.kind) {
    case Kind::Literal: return convert(node.type, graph_.literal(WS_F64, {.real = node.literal}));
    case Kind::Scalar: return convert(node.type, graph_.find(node.name));
    case Kind::Access: return convert(node.type, read(node));
    case Kind::Multiply:
    case Kind::Sum: return product_value(node);
    default: break;
    }
    const Expr x = convert(node.type, value(node.operands[0]));
    if (node.operands.size() == 1)
      return function(node.kind, x);
    static const std::map<Kind, ws_opcode> opcodes{{Kind::Add, WS_ADD},
                                                   {Kind::Subtract, WS_SUB},
                                                   {Kind::Divide, WS_DIV},
                                                   {Kind::Min, WS_MIN},
                                                   {Kind::Max, WS_MAX}};
    return make_expr(opcodes.at(node.kind), {x, convert(node.type, value(node.operands[1]))});
  }

  Expr function(Kind kind, Expr x) const {
    const auto real = [&](double number) { return graph_.literal(x.type(), {.real = number}); };
    const auto one_plus_decay = [&] { return 1 + make_expr(WS_EXP, {make_expr(WS_NEG, {x})}); };
    switch (kind) {
    case Kind::Negate: return make_expr(WS_NEG, {x});
    case Kind::Abs: return make_expr(WS_ABS, {x});
    case Kind::Relu: return maximum(x, 0);
    case Kind::Gelu:
      return real(0.5) * x * (1 + make_expr(WS_ERF, {x * real(std::numbers::sqrt2 / 2)}));
    case Kind::Silu: return x / one_plus_decay();
    case Kind::Sigmoid: return 1 / one_plus_decay();
    case Kind::Tanh: return make_expr(WS_TANH, {x});
    case Kind::Exp: return make_expr(WS_EXP, {x});
    case Kind::Sqrt: return make_expr(WS_SQRT, {x});
    default: fail("the formula holds a function that the frontend does not know");
    }
  }

  Graph graph_;
  formula::Signature signature_;
  Op kernel_;
  std::map<std::string, Coord> dimensions_;
  std::map<std::string, Coord> tensors_;
  std::map<std::string, Expr> results_; ///< of statements, and of the inputs loaded so far
  std::vector<Coord> output_axes_;
  std::vector<Op> sum_ops_;
  std::vector<Op> loads_;
};

void build_graph(Graph graph) { Builder(graph).build(); }

} // namespace

WAVESMITH_PLUGIN(.name = "Formula", .version = "1.0",
                 .summary = "Builds whole-tensor operations from a formula in index notation",
                 .role = WS_FRONTEND, .apply = entry<build_graph>)
