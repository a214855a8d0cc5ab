#include "tensors.hpp"

#include <wavesmith/draft/formula/parameters.hpp>
#include <wavesmith/target.hpp>

#include <fmt/format.h>

namespace wavesmith::frontend {

namespace {

/// `subject` says what has the type, as in "A is".
void check_type(const Target& target, const formula::Formula& formula, const formula::Node& node,
                const std::string& subject, ws_type type) {
  if (!target.has_type(type))
    formula.refuse_at(node, fmt::format("{} {}, which {} does not have; it has {}", subject,
                                        type_name(type), target.name(),
                                        fmt::join(target["types"].strings(), ", ")));
}

void check_types(const Target& target, const formula::Formula& formula) {
  const auto check = [&](const formula::Node& node) {
    if (const formula::Scalar* scalar = find_named(formula.scalars, node.name))
      check_type(target, formula, node, node.name + " is", scalar->type);
    if (const formula::Tensor* tensor = find_named(formula.tensors, node.name))
      check_type(target, formula, node, node.name + " is", tensor->type);
    if (node.kind == formula::Kind::Cast && node.cast != WS_I32)
      check_type(target, formula, node, "this rounds to", node.cast);
  };
  for (const formula::Statement& statement : formula.statements) {
    formula::walk_reads(statement, check);
    formula::walk(statement.target, check);
  }
}

} // namespace

Tensors::Tensors(Graph graph, const formula::Formula& formula) : graph_(graph), formula_(formula) {
  check_types(Target(graph), formula);
  for (const formula::Size& size : formula.sizes)
    sizes_.emplace(size.name, size.fixed
                                  ? graph.integer(*size.fixed)
                                  : parameter(size.name, size.multiple_of).set("max", INT32_MAX));
  for (const formula::Scalar& scalar : formula.scalars)
    graph.add_coordinate("Parameter", scalar.name, {{"type", type_name(scalar.type)}});
  for (const formula::Tensor& tensor : formula.tensors) {
    const int64_t bits = bit_size(tensor.type);
    parameter(tensor.name, std::max(tensor.align, bits / 8));
    for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis)
      parameter(stride_name(tensor, axis), group_size(tensor.type, tensor.align));
  }
  for (const formula::Tensor& tensor : formula.tensors)
    add(tensor.name, declare(tensor));
}

Expr Tensors::size_of(const formula::Index& index) const {
  const formula::Index extent = formula_.extent_of(index);
  return ceil_div(sizes_.at(extent.name), extent.divisor);
}

Coord Tensors::axis(const std::string& name, Expr size, const Axes& taken) {
  Axes& known = axes_[size];
  const Axes free = without(known, taken);
  return free.empty() ? known.emplace_back(graph_.add_dimension(name, size)) : free.front();
}

Coord Tensors::find(const std::string& name) const {
  const auto found = tensors_.find(name);
  return found == tensors_.end() ? Coord() : found->second;
}

Coord Tensors::parameter(const std::string& name, int64_t multiple_of) const {
  const Coord made = graph_.add_coordinate("Parameter", name, {{"type", "i64"}, {"min", 0}});
  return multiple_of > 1 ? made.set("multiple_of", multiple_of) : made;
}

Coord Tensors::declare(const formula::Tensor& tensor) const {
  std::vector<Expr> sizes;
  std::vector<Expr> strides;
  for (size_t axis = 0; axis < tensor.indices.size(); ++axis) {
    sizes.push_back(size_of(tensor.indices[axis]));
    strides.push_back(axis + 1 == tensor.indices.size()
                          ? graph_.integer(1)
                          : Expr(graph_.find(stride_name(tensor, axis))));
  }
  return graph_.add_coordinate("Tensor", tensor.name,
                               {{"type", type_name(tensor.type)},
                                {"base", graph_.find(tensor.name)},
                                {"sizes", sizes},
                                {"strides", strides}});
}

} // namespace wavesmith::frontend
