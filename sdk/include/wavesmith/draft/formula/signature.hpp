// Reads a kernel's formula, and refuses what does not add up:
//
//   const formula::Signature signature(graph.root().attributes());
#pragma once

#include <wavesmith/draft/formula/assumptions.hpp>
#include <wavesmith/draft/formula/binding.hpp>
#include <wavesmith/draft/formula/einsum.hpp>
#include <wavesmith/draft/formula/parser.hpp>
#include <wavesmith/draft/formula/typing.hpp>

namespace wavesmith::formula {
namespace detail {

class Reader {
public:
  Reader(Formula& formula, Value header) : out_(formula), header_(header) {}

  void read() {
    require(header_["compute"], WS_VALUE_STRING, "compute", "a formula in quotes");
    require(header_["types"], WS_VALUE_TABLE, "types", "a table with every tensor and scalar");
    const std::string_view compute = header_["compute"].string();
    out_.text = is_einsum(compute) ? einsum_formula(compute) : std::string(compute);
    std::vector<std::string> declared;
    for (const auto& [name, entry] : header_["types"].entries())
      declared.emplace_back(name);
    read_functions();
    out_.statements = Parser(out_.text, declared, [&](const std::string& name) {
                        const AddedFunction* added = find_named(out_.functions, name);
                        return added != nullptr ? std::optional(added->arity) : std::nullopt;
                      }).statements();
    Binder(out_.text, declared, read_declarations()).bind(out_.statements);
    for (Statement& statement : out_.statements)
      declare(statement);
    check_all_used();
    settle_types();
    settle_shapes();
    read_promises(out_, header_, numbers_);
  }

private:
  void read_functions() {
    if (header_["functions"])
      require(header_["functions"], WS_VALUE_TABLE, "functions", "a table");
    for (const auto& [name, entry] : header_["functions"].entries()) {
      const std::string key = fmt::format("functions.{}", name);
      require(entry, WS_VALUE_TABLE, key, "a table");
      require(entry["plugin"], WS_VALUE_STRING, key + ".plugin", "a plugin's name");
      require(entry["definition"], WS_VALUE_STRING, key + ".definition", "an expression in quotes");
      require(entry["arity"], WS_VALUE_INTEGER, key + ".arity", "1 or 2");
      out_.functions.push_back({std::string(name), std::string(entry["plugin"].string()),
                                std::clamp<size_t>(entry["arity"].integer(), 1, 2)});
    }
  }

  /// Returns the names of the sizes in them.
  std::vector<std::string> read_declarations() {
    std::vector<std::string> sizes;
    for (const auto& [name, entry] : header_["types"].entries()) {
      const Declaration& declaration = declarations_.emplace_back(name, entry);
      for (const Index& axis : declaration.shape.value_or(std::vector<Index>()))
        sizes.push_back(axis.name);
      numbers_.insert(declaration.numbers.begin(), declaration.numbers.end());
    }
    return sizes;
  }

  const Declaration& declaration_of(const Node& node) const {
    const Declaration* found = find_named(declarations_, node.name);
    if (found == nullptr)
      out_.refuse_at(node, fmt::format("{} has no entry in [types]", node.name));
    return *found;
  }

  /// Sizes, scalars and tensors share one namespace, since launch expressions mention them all.
  void claim(const Node& node, const std::string& name) const {
    if (has({"true", "false", "workspace"}, name))
      out_.refuse_at(node, fmt::format("the name '{}' is reserved", name));
    const char* owner = find_named(out_.indices, name) != nullptr   ? "an index"
                        : find_named(out_.scalars, name) != nullptr ? "a scalar"
                        : out_.find_array(name) != nullptr          ? "a tensor"
                                                                    : nullptr;
    if (owner != nullptr)
      out_.refuse_at(node, fmt::format("'{}' is already the name of {}", name, owner));
  }

  void declare_index(const Node& node, const std::string& name) {
    if (find_named(out_.indices, name) != nullptr)
      return;
    claim(node, name);
    out_.indices.push_back({name, {name}});
  }

  void declare_leaf(const Node& node) {
    if (node.kind == Kind::Index || node.kind == Kind::Size)
      declare_index(node, node.name);
    if (node.kind != Kind::Scalar || find_named(out_.scalars, node.name) != nullptr)
      return;
    claim(node, node.name);
    if (declaration_of(node).shape)
      out_.refuse_at(node,
                     fmt::format("{} has a shape in [types], so it needs subscripts", node.name));
    out_.scalars.push_back({node.name, declaration_of(node).type});
  }

  void declare(Statement& statement) {
    Node& target = statement.target;
    walk(target, [&](const Node& node) { declare_leaf(node); });
    walk_reads(statement, [&](Node& node) {
      declare_leaf(node);
      if (node.kind == Kind::Access)
        declare_read(node, statement);
    });
    const Declaration* declaration = find_named(declarations_, target.name);
    if (declaration != nullptr && declaration->shape && *declaration->shape != statement.space)
      statement.is_plain = false;
    if (declaration == nullptr && !statement.is_plain)
      out_.refuse_at(target, fmt::format("only an output can have a condition or computed "
                                         "subscripts; give {} an entry in [types], or use where()",
                                         target.name));
    if (out_.find_array(target.name) == nullptr)
      add_array(target, declaration != nullptr ? out_.tensors : out_.temporaries,
                declaration != nullptr);
    else if (statement.is_plain || out_.definition(target.name)->is_plain)
      out_.refuse_at(target, fmt::format("{} is assigned twice", target.name));
    accesses_.push_back(&target);
  }

  void declare_read(Node& node, const Statement& reader) {
    const Statement* writer = out_.definition(node.name);
    node.is_input = writer == nullptr;
    if (writer != nullptr && writer >= &reader)
      out_.refuse_at(node,
                     fmt::format("{} is read before it is assigned; to update it in place, "
                                 "read it under another name and pass the same memory for both",
                                 node.name));
    if (writer != nullptr && !writer->is_plain)
      out_.refuse_at(node, fmt::format("{} is written under a condition or through computed "
                                       "subscripts, so no later statement can read it",
                                       node.name));
    if (out_.find_array(node.name) == nullptr) {
      declaration_of(node);
      add_array(node, out_.tensors, false);
    }
    accesses_.push_back(&node);
  }

  void add_array(const Node& node, std::vector<Tensor>& arrays, bool is_output) {
    claim(node, node.name);
    const Declaration* declaration = find_named(declarations_, node.name);
    arrays.push_back({node.name, std::vector<Index>(node.operands.size()),
                      declaration != nullptr ? declaration->type : ws_type{WS_F32}, is_output});
    if (declaration != nullptr && declaration->shape)
      arrays.back().indices = *declaration->shape;
  }

  void check_all_used() const {
    std::vector<std::string> known = names_of(out_.tensors);
    for (const std::string& name : names_of(out_.scalars))
      known.push_back(name);
    for (const Tensor& temporary : out_.temporaries)
      if (std::ranges::count(accesses_, temporary.name, &Node::name) < 2)
        out_.refuse_at(out_.definition(temporary.name)->target,
                       fmt::format("{} is never read; give it an entry in [types] to store it",
                                   temporary.name));
    for (const Declaration& declaration : declarations_)
      if (const std::string& name = declaration.name; !has(known, name))
        throw KeyError("types." + name, fmt::format("the formula has no tensor or scalar '{}'{}",
                                                    name, suggest(name, known)));
  }

  void settle_types() {
    Typing typing(out_.text, std::ranges::count(out_.tensors, WS_F64, &Tensor::type) != 0);
    for (const Declaration& declaration : declarations_)
      typing.declare(declaration.name, declaration.type);
    for (Statement& statement : out_.statements) {
      typing.settle(statement);
      if (Tensor* temporary = find_named(out_.temporaries, statement.target.name))
        temporary->type = statement.value.type;
    }
  }

  Tensor& array_of(const Node& access) const {
    Tensor* tensor = find_named(out_.tensors, access.name);
    return tensor != nullptr ? *tensor : *find_named(out_.temporaries, access.name);
  }

  void settle_shapes() {
    for (const Node* access : accesses_)
      take_shape(*access);
    for (const Node* access : accesses_)
      if (Tensor& array = array_of(*access); array.axis_names.empty())
        finish_shape(array, *access);
    for (const NamedIndex& index : out_.indices)
      if (index.extent.name == index.name)
        out_.sizes.push_back({index.name});
  }

  /// Where no shape is declared, the first plain subscript of an axis gives its size.
  void take_shape(const Node& access) {
    std::vector<Index>& shape = array_of(access).indices;
    if (shape.size() != access.operands.size())
      out_.refuse_at(access,
                     fmt::format("{} has {} {}, but here the subscripts number {}", access.name,
                                 shape.size(), shape.size() == 1 ? "axis" : "axes",
                                 access.operands.size()));
    const Declaration* declaration = find_named(declarations_, access.name);
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const std::optional<Index> plain = plain_index(access.operands[axis]);
      if (declaration != nullptr && declaration->shape)
        declare_index(access, shape[axis].name);
      else if (plain && shape[axis].name.empty())
        shape[axis] = *plain;
      else if (plain)
        meet(access.operands[axis], out_.extent_of(shape[axis]), out_.extent_of(*plain));
    }
  }

  void meet(const Node& place, Index kept, Index other) {
    if (kept == other)
      return;
    if (std::pair(other.divisor, position_of(out_.indices, kept.name)) >
        std::pair(kept.divisor, position_of(out_.indices, other.name)))
      std::swap(kept, other);
    if (kept.name == other.name || (other.divisor != 1 && other.divisor != kept.divisor))
      out_.refuse_at(place, fmt::format("this axis would have the sizes {}/{} and {}/{}; declare "
                                        "the tensor's shape with its type",
                                        kept.name, kept.divisor, other.name, other.divisor));
    const int64_t ratio = kept.divisor / other.divisor;
    for (NamedIndex& index : out_.indices) {
      if (index.extent.name != other.name)
        continue;
      if (ratio > INT32_MAX / index.extent.divisor)
        out_.refuse_at(place, fmt::format("the size of {} would be that of {} divided by over {}",
                                          index.name, kept.name, INT32_MAX));
      index.extent = {kept.name, index.extent.divisor * ratio};
    }
  }

  void finish_shape(Tensor& array, const Node& first_access) const {
    for (Index& axis : array.indices) {
      const size_t number = array.axis_names.size() + 1;
      if (axis.name.empty())
        out_.refuse_at(first_access,
                       fmt::format("no subscript gives the size of axis {1} of {0}; declare its "
                                   "shape with its type, as in {0} = \"{2}[rows, columns]\"",
                                   array.name, number, type_name(array.type)));
      std::string name = axis.name;
      while (has(array.axis_names, name))
        name += fmt::format("_{}", number);
      array.axis_names.push_back(name);
      axis = out_.extent_of(axis);
    }
  }

  Formula& out_;
  Value header_;
  std::vector<Declaration> declarations_;
  std::set<int64_t> numbers_;         ///< that stand in shapes
  std::vector<const Node*> accesses_; ///< in order, with the left sides
};

} // namespace detail

struct Signature : Formula {
  /// Reads `compute`, `types`, `sizes` and `assume` from a graph's header, or throws a KeyError.
  explicit Signature(Value header) { detail::Reader(*this, header).read(); }
};

} // namespace wavesmith::formula
