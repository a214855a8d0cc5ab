#include "host/launch/compiled_kernel.hpp"

#include "core/formats.hpp"
#include "host/io/fingerprint.hpp"
#include "host/io/seal.hpp"
#include "host/io/toml_lines.hpp"
#include "host/launch/sizes.hpp"

namespace wavesmith::host {
namespace {

using core::toml_text;

std::string section(std::string_view name, Value table) {
  std::string text = table ? fmt::format("\n[{}]\n", name) : "";
  for (const auto& [key, value] : table.entries())
    text += toml_line(key, value);
  return text;
}

/// A [launch] table knows parameters alone, so dimensions are replaced by their definitions.
Value over_parameters(Value value) { return value ? map_exprs(value, follow_edges) : value; }

/// Expressions are always strings, even those that are plain numbers.
Value quoted(Value expression) {
  return Graph(expression.context())
      .value(expression.kind() == WS_VALUE_STRING ? std::string(expression.string())
                                                  : follow_edges(expression.expr()).text());
}

/// A list of tables, one to a line.
std::string list_lines(Graph graph, std::string_view key, const std::vector<Fields>& items) {
  std::string text = fmt::format("{} = [\n", key);
  for (const Fields& item : items)
    text += fmt::format("  {},\n", toml_text(graph.value(item)));
  return text + "]\n";
}

std::string header_lines(Graph graph) {
  const Op root = graph.root();
  std::vector<Fields> requirements;
  for (const Value entry : root.get("requires").items())
    requirements.push_back({{"holds", quoted(entry["holds"])}, {"message", entry["message"]}});
  return (requirements.empty() ? "" : list_lines(graph, "requires", requirements)) +
         toml_line("read_if", over_parameters(root.get("read_if"))) +
         toml_line("workspace_bytes", over_parameters(root.get("workspace_bytes")));
}

Fields size_entry(const formula::Signature& formula, const formula::NamedIndex& index) {
  Fields entry{{"name", index.name}};
  if (index.extent.name != index.name)
    entry.emplace_back("equals", index_text(index.extent));
  else if (const std::optional<int64_t> fixed = find_named(formula.sizes, index.name)->fixed)
    entry.emplace_back("fixed", *fixed);
  return entry;
}

Fields tensor_entry(const formula::Signature& formula, const formula::Tensor& tensor) {
  std::vector<std::string> shape(tensor.indices.size());
  std::ranges::transform(tensor.indices, shape.begin(), index_text);
  Fields entry{{"name", tensor.name}, {"shape", shape}};
  if (tensor.axis_names != names_of(tensor.indices))
    entry.emplace_back("axes", tensor.axis_names);
  if (!tensor.is_output)
    return entry;
  entry.emplace_back("output", true);
  std::vector<std::string> partners;
  for (const formula::Tensor& other : formula.tensors)
    if (formula.may_share(tensor, other))
      partners.push_back(other.name);
  if (!partners.empty())
    entry.emplace_back("may_share", partners);
  return entry;
}

/// What a launcher must know of the formula, if it cannot read one.
std::string formula_lines(Graph graph, const formula::Signature& formula) {
  std::vector<Fields> sizes;
  sizes.reserve(formula.indices.size());
  for (const formula::NamedIndex& index : formula.indices)
    sizes.push_back(size_entry(formula, index));
  std::vector<Fields> tensors;
  tensors.reserve(formula.tensors.size());
  for (const formula::Tensor& tensor : formula.tensors)
    tensors.push_back(tensor_entry(formula, tensor));
  return list_lines(graph, "sizes", sizes) + list_lines(graph, "tensors", tensors);
}

std::vector<Value> all_quoted(Value list) {
  std::vector<Value> items = list.items();
  std::ranges::transform(items, items.begin(), quoted);
  return items;
}

std::string tensor_map_lines(Value launch) {
  std::vector<Fields> maps;
  for (const Value map : launch["tensor_maps"].items())
    maps.push_back({{"offset", map["offset"]},
                    {"element_bytes", map["element_bytes"]},
                    {"swizzle_bytes", map["swizzle_bytes"]},
                    {"box", map["box"]},
                    {"base", quoted(map["base"])},
                    {"sizes", all_quoted(map["sizes"])},
                    {"strides", all_quoted(map["strides"])}});
  return maps.empty() ? "" : list_lines(Graph(launch.context()), "tensor_maps", maps);
}

std::string launch_lines(Value launch) {
  const Graph graph(launch.context());
  const std::vector<Value> grid = all_quoted(launch["grid"]);
  std::vector<Fields> arguments;
  for (const Value argument : launch["arguments"].items())
    arguments.push_back({{"offset", argument["offset"].integer()},
                         {"type", argument["type"].string()},
                         {"value", quoted(argument["value"])}});
  return toml_line("symbol", launch["symbol"]) +
         (launch["when"] ? toml_line("when", quoted(launch["when"])) : "") +
         toml_line("workgroup", launch["workgroup"]) + toml_line("grid", graph.value(grid)) +
         toml_line("dynamic_lds", over_parameters(launch["dynamic_lds"])) +
         list_lines(graph, "arguments", arguments) + tensor_map_lines(launch);
}

std::string target_lines(const core::Session& session) {
  const Graph graph = session.graph();
  const std::string given(graph.root().get("target").string());
  const std::filesystem::path file = session.target().origin;
  // A target's path must lead to it from wherever the kernel is saved.
  if (core::is_path(given))
    return toml_line("target", graph.value(canonical(file).string()));
  return toml_line("target", graph.value(file.stem().string())) +
         (given == file.stem() ? "" : toml_line("product", graph.value(given)));
}

/// Without their instructions, since the formula may be compiled again for another target.
Value portable_functions(Graph graph) {
  Fields functions;
  for (const auto& [name, function] : graph.root().get("functions").entries())
    functions.emplace_back(name, Fields{{"plugin", function["plugin"]},
                                        {"arity", function["arity"]},
                                        {"definition", function["definition"]}});
  return functions.empty() ? Value() : graph.value(functions);
}

std::string kernel_file_text(const core::Session& session, const formula::Signature& formula,
                             const std::string& code_file, const std::vector<Value>& launches) {
  const Graph graph = session.graph();
  const Op root = graph.root();
  std::string text =
      toml_line("name", root.get("name")) + toml_line("compute", root.get("compute")) +
      section("types", root.get("types")) + section("sizes", root.get("sizes")) +
      section("assume", root.get("assume")) + section("functions", portable_functions(graph)) +
      fmt::format("\n[launch]\nformat = {}\n", core::launch_format.version) +
      target_lines(session) + toml_line("code", graph.value(code_file)) +
      formula_lines(graph, formula) + header_lines(graph);
  for (size_t i = 0; i < launches.size(); ++i)
    text += (i == 0 ? "" : "\n[[launch.then]]\n") + launch_lines(launches[i]);
  return text;
}

/// An emitter's other files may be binary, or in a language without such comments.
std::optional<Comment> comment_in(const std::filesystem::path& name) {
  if (name.extension() == ".toml")
    return Comment::Hash;
  return formula::has({".s", ".h"}, name.extension().string()) ? std::optional(Comment::C)
                                                               : std::nullopt;
}

} // namespace

CompiledKernel package_kernel(const core::Session& session, const formula::Signature& signature,
                              const std::string& emitter, const core::Exchange& emitted) {
  const std::string name(session.graph().root().get("name").string());
  if (emitted.files.empty() || emitted.launches.empty())
    fail("{} emitted no {}", emitter, emitted.files.empty() ? "file" : "launch");
  std::vector<std::pair<std::string, std::string>> files;
  for (const auto& [suffix, bytes] : emitted.files) {
    if (suffix.find('/') != std::string::npos || suffix == ".toml")
      fail("{} emitted a file with the suffix '{}', which it may not use", emitter, suffix);
    files.emplace_back(name + suffix, bytes);
  }
  // Now, so that the code that runs is the code that is saved.
  if (files[0].first.ends_with(".ptx"))
    seal(files[0].second, Comment::C);
  try {
    files.emplace_back(name + ".toml",
                       kernel_file_text(session, signature, files[0].first, emitted.launches));
    const core::Setting file = core::parse_toml(files.back().second, files.back().first);
    return {std::move(files), Launcher(file.at("launch"), signature)};
  } catch (const Error& error) {
    fail("{} described a launch that cannot be made: {}", emitter, error.what());
  }
}

void seal_files(CompiledKernel& kernel) {
  const std::span beside_code = std::span(kernel.files).subspan(1);
  std::vector vouched{fingerprint(kernel.code())};
  for (const auto& [name, bytes] : beside_code)
    if (!comment_in(name))
      vouched.push_back(fingerprint(bytes));
  for (auto& [name, bytes] : beside_code)
    if (const std::optional<Comment> comment = comment_in(name))
      seal(bytes, *comment, vouched);
}

Launcher graph_launcher(const core::Session& session, const formula::Signature& signature) {
  return {core::parse_toml(header_lines(session.graph()), "the graph's header"), signature};
}

} // namespace wavesmith::host
