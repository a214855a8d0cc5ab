#include "tensors.hpp"

#include <wavesmith/draft/formula/parameters.hpp>
#include <wavesmith/target.hpp>

#include <fmt/format.h>

namespace wavesmith::frontend {

namespace {

/// The same 8-bit format in the other family's encoding; any other type is its own counterpart.
ws_type counterpart(ws_type type) {
  switch (type) {
  case WS_E4M3: return WS_E4M3FNUZ;
  case WS_E5M2: return WS_E5M2FNUZ;
  case WS_E4M3FNUZ: return WS_E4M3;
  case WS_E5M2FNUZ: return WS_E5M2;
  default: return type;
  }
}

void check_type(const Target& target, const formula::Signature& signature,
                const formula::Node& node, ws_type type) {
  if (target.has_type(type))
    return;
  const std::string cause =
      fmt::format("{} is {}, which {} does not have", node.name, type_name(type), target.name());
  signature.refuse_at(
      node, target.has_type(counterpart(type))
                ? fmt::format("{}; its encoding of that format is {}", cause,
                              type_name(counterpart(type)))
                : fmt::format("{}; it has {}", cause, fmt::join(target["types"].strings(), ", ")));
}

void check_types(const Target& target, const formula::Signature& signature) {
  const auto check = [&](const formula::Node& node) {
    if (const formula::Scalar* scalar = find_named(signature.scalars, node.name))
      check_type(target, signature, node, scalar->type);
    const formula::Tensor* tensor = find_named(signature.tensors, node.name);
    if (tensor == nullptr)
      return;
    check_type(target, signature, node, tensor->type);
    if (tensor->is_output && (tensor->type == WS_E2M1 || tensor->type == WS_E8M0))
      signature.refuse_at(node, fmt::format("{} is {}, which can be read but not stored", node.name,
                                            type_name(tensor->type)));
  };
  for (const formula::Statement& statement : signature.statements) {
    formula::walk(statement.value, check);
    check(statement.target);
  }
}

} // namespace

Tensors::Tensors(Graph graph, const formula::Signature& signature)
    : graph_(graph), signature_(signature) {
  check_types(Target(graph), signature);
  for (const formula::Size& size : signature.sizes) {
    const Coord extent = parameter(size.name, size.multiple_of).set("max", INT32_MAX);
    dimensions_.emplace(size.name, graph.add_dimension(size.name, extent));
  }
  for (const formula::Scalar& scalar : signature.scalars)
    graph.add_coordinate("Parameter", scalar.name, {{"type", type_name(scalar.type)}});
  for (const formula::Tensor& tensor : signature.tensors) {
    const int64_t bits = bit_size(tensor.type);
    parameter(tensor.name, std::max(signature.align, bits / 8));
    for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis)
      parameter(stride_name(tensor, axis), signature.align * 8 / bits);
  }
}

std::vector<Coord> Tensors::dimensions(const std::vector<std::string>& indices) const {
  std::vector<Coord> axes;
  axes.reserve(indices.size());
  for (const std::string& index : indices)
    axes.push_back(dimension(index));
  return axes;
}

Op Tensors::add_access(const Region& region, const char* kind, const formula::Tensor& access,
                       Coord tile, const std::vector<Coord>& repeats) {
  Coord& tensor = tensors_[{access.name, repeats}];
  if (!tensor)
    tensor = declare(access, repeats);
  std::vector<Expr> index(repeats.begin(), repeats.end());
  for (const formula::Index& written : access.indices)
    index.push_back(written.divisor == 1 ? dimension(written.name)
                                         : dimension(written.name) / written.divisor);
  return region.add(kind, {{"index", index}}).connect("tile", tile).connect("tensor", tensor);
}

Coord Tensors::parameter(const std::string& name, int64_t multiple_of) const {
  const Coord made = graph_.add_coordinate("Parameter", name, {{"type", "i64"}, {"min", 0}});
  return multiple_of > 1 ? made.set("multiple_of", multiple_of) : made;
}

Coord Tensors::declare(const formula::Tensor& tensor, const std::vector<Coord>& repeats) const {
  std::vector<Expr> sizes;
  std::vector<Expr> strides;
  for (const Coord axis : repeats) {
    sizes.push_back(axis.size());
    strides.push_back(graph_.integer(0));
  }
  for (size_t axis = 0; axis < tensor.indices.size(); ++axis) {
    const formula::Index& index = tensor.indices[axis];
    const Expr size = dimension(index.name).size();
    sizes.push_back(index.divisor == 1 ? size : ceil_div(size, index.divisor));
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
