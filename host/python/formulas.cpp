// What Python may ask about a formula.
#include "core/limits.hpp"
#include "core/pipeline/format_key.hpp"
#include "core/pipeline/kernel_file.hpp"
#include "core/pipeline/session.hpp"
#include "host/library/environment.hpp"
#include "host/python/module.hpp"

#include <wavesmith/draft/arithmetic.hpp>

#include <nanobind/stl/set.h>

namespace wavesmith::python {
namespace {

using formula::Kind;
using formula::Node;
using Index = std::pair<std::string, int64_t>;

nb::object as_python(const core::Setting& setting) {
  if (setting.kind == WS_VALUE_TABLE) {
    nb::dict table;
    for (const core::Setting& item : setting.items)
      table[item.key.c_str()] = as_python(item);
    return table;
  }
  nb::list list;
  for (const core::Setting& item : setting.items)
    list.append(as_python(item));
  switch (setting.kind) {
  case WS_VALUE_BOOL: return nb::cast(setting.boolean());
  case WS_VALUE_INTEGER: return nb::cast(setting.scalar.integer);
  case WS_VALUE_REAL: return nb::cast(setting.scalar.real);
  case WS_VALUE_LIST: return list;
  default: return nb::cast(setting.text);
  }
}

/// Its [types] may lack entries.
nb::object read_kernel_file(const std::filesystem::path& path) {
  const core::Setting file = core::read_toml(path);
  core::check_format(file, core::kernel_format);
  file.allow_only(core::kernel_file_keys());
  file.at("compute").string();
  for (const char* key : {"types", "sizes", "assume"})
    file.table_at(key);
  return as_python(file);
}

/// What the text alone tells, before there are any types.
class Outline {
public:
  /// Only a compile finds out which functions a pipeline's plugins add.
  Outline(const std::string& compute, std::vector<std::string> declared, bool has_pipeline)
      : text(formula::is_einsum(compute) ? formula::einsum_formula(compute) : compute),
        declared_(std::move(declared)) {
    if (text.size() > core::limits::formula_bytes)
      refuse("a formula may have at most {} bytes", core::limits::formula_bytes);
    const auto arity_of = [&](const std::string&) {
      return has_pipeline ? std::optional<size_t>(0) : std::nullopt;
    };
    for (const formula::Statement& statement :
         formula::Parser(text, declared_, arity_of).statements()) {
      walk_reads(statement, [&](const Node& node) {
        note(node);
        if (node.kind == Kind::Access)
          read.push_back(node.name);
      });
      note(statement.target);
      assigned.push_back(statement.target.name);
    }
  }

  std::string text;
  std::vector<std::string> assigned;
  std::vector<std::string> read;
  std::set<std::string> words;             ///< that stand without subscripts
  std::set<std::string> indices;           ///< those of them that can be no scalar
  std::map<std::string, size_t> functions; ///< the arities of those that are not built in
  /// Each access: its array, and those of its subscripts that are plain.
  std::vector<std::pair<std::string, std::vector<std::optional<Index>>>> accesses;

private:
  void note(const Node& node) {
    if (node.kind == Kind::Call)
      functions[node.function] = node.operands.size();
    indices.insert(node.over.begin(), node.over.end());
    if (node.kind == Kind::Scalar || node.kind == Kind::Size)
      (node.kind == Kind::Size ? indices : words).insert(node.name);
    if (node.kind != Kind::Access)
      return;
    auto& plain = accesses.emplace_back(node.name, node.operands.size()).second;
    for (size_t axis = 0; axis < plain.size(); ++axis) {
      Node subscript = node.operands[axis];
      walk(subscript, [&](Node& inner) {
        if (inner.kind == Kind::Scalar && !formula::has(declared_, inner.name))
          inner.kind = Kind::Index;
      });
      if (const std::optional<formula::Index> index = plain_index(subscript)) {
        plain[axis] = {index->name, index->divisor};
        indices.insert(index->name);
      }
    }
  }

  std::vector<std::string> declared_;
};

nb::dict describe_tensor(const formula::Signature& signature, const formula::Tensor& tensor) {
  nb::list shape;
  for (const auto& [name, divisor] : tensor.indices)
    shape.append(nb::make_tuple(name, divisor));
  const formula::Statement* statement = signature.definition(tensor.name);
  nb::dict entry;
  entry["name"] = tensor.name;
  entry["type"] = std::string(type_name(tensor.type));
  entry["bits"] = bit_size(tensor.type);
  entry["indices"] = shape;
  entry["axis_names"] = tensor.axis_names;
  entry["align"] = tensor.align;
  entry["is_output"] = tensor.is_output;
  entry["is_partial"] = statement != nullptr && !statement->is_plain;
  entry["is_whole_number"] = statement != nullptr && !is_float(statement->value.type);
  return entry;
}

} // namespace

nb::dict describe(const formula::Signature& signature) {
  nb::list tensors;
  nb::dict scalars;
  nb::dict extents;
  nb::dict sizes;
  for (const formula::Tensor& tensor : signature.tensors)
    tensors.append(describe_tensor(signature, tensor));
  for (const auto& [name, type] : signature.scalars)
    scalars[name.c_str()] = std::string(type_name(type));
  for (const auto& [name, extent] : signature.indices)
    extents[name.c_str()] = nb::make_tuple(extent.name, extent.divisor);
  for (const auto& [name, multiple, fixed] : signature.sizes)
    sizes[name.c_str()] = nb::make_tuple(multiple, fixed);
  nb::dict all;
  all["tensors"] = tensors;
  all["scalars"] = scalars;
  all["extents"] = extents;
  all["sizes"] = sizes;
  return all;
}

void bind_formulas(nb::module_& module) {
  const nb::call_guard<host::PlainEnvironment> plainly;
  module.def("read_kernel_file", &read_kernel_file, plainly);
  module.def(
      "describe",
      [](const std::string& text) {
        const core::Setting file = core::parse_toml(text, "formula");
        std::map<std::string, ws_function> stand_ins;
        core::Session session;
        session.find_function = [&](const std::string& name, const std::string&) {
          const Outline outline(file.at("compute").string(), {}, true);
          const auto arity = static_cast<uint32_t>(outline.functions.at(name));
          return core::FoundFunction{"", &(stand_ins[name] = {"", arity, "x"})};
        };
        session.open(text, "formula");
        return describe(session.signature());
      },
      plainly);
  nb::class_<Outline>(module, "Outline")
      .def(nb::init<const std::string&, std::vector<std::string>, bool>(), plainly)
      .def_ro("text", &Outline::text)
      .def_ro("assigned", &Outline::assigned)
      .def_ro("read", &Outline::read)
      .def_ro("words", &Outline::words)
      .def_ro("indices", &Outline::indices)
      .def_ro("accesses", &Outline::accesses);
}

} // namespace wavesmith::python
