#include "header.hpp"

#include "field_names.hpp"
#include "promises.hpp"

#include <fmt/format.h>
#include <xxhash.h>

#include <charconv>
#include <cstring>

namespace launcher {
namespace {

using namespace wavesmith;

struct Field {
  std::string parameter;
  std::string type;
  std::string note;
};

Field scalar_field(const formula::Scalar& scalar) {
  switch (scalar.type) {
  case WS_I32: return {scalar.name, "int32_t"};
  case WS_I64: return {scalar.name, "int64_t"};
  case WS_I8: return {scalar.name, "int8_t"};
  case WS_U8: return {scalar.name, "uint8_t"};
  case WS_F64: return {scalar.name, "double"};
  case WS_F32: return {scalar.name, "float"};
  default: return {scalar.name, "float", fmt::format("is rounded to {}", type_name(scalar.type))};
  }
}

std::string index_text(const formula::Index& index) {
  return index.divisor == 1 ? index.name : fmt::format("{}/{}", index.name, index.divisor);
}

Field tensor_field(const formula::Tensor& tensor) {
  std::vector<std::string> indices(tensor.indices.size());
  std::ranges::transform(tensor.indices, indices.begin(), index_text);
  return {tensor.name, tensor.is_output ? "void*" : "const void*",
          fmt::format("{} {}[{}]", type_name(tensor.type), tensor.name, fmt::join(indices, ","))};
}

Field size_field(const formula::Formula& formula, const formula::NamedIndex& index) {
  if (index.extent.name != index.name)
    return {index.name, "int64_t", fmt::format("equals {}, or is 0", index_text(index.extent))};
  const std::optional<int64_t> fixed = find_named(formula.sizes, index.name)->fixed;
  return {index.name, "int64_t", fixed ? fmt::format("is fixed: {}, or 0", *fixed) : ""};
}

/// A number in a declared shape is a size that no caller needs to name.
bool is_number(const formula::Formula& formula, const std::string& name) {
  const formula::Size* size = find_named(formula.sizes, name);
  return size != nullptr && name == formula::Declaration::name_of_number(size->fixed.value_or(-1));
}

/// The formula's own names come first, so that they win over those that are made up here.
std::pair<std::vector<Field>, FieldNames> fields_of(const formula::Signature& signature) {
  std::vector<Field> fields;
  std::vector<std::string> wanted;
  const auto add = [&](const Field& field, const std::string& name) {
    fields.push_back(field);
    wanted.push_back(name);
  };
  for (const formula::Tensor& tensor : signature.tensors)
    add(tensor_field(tensor), tensor.name);
  for (const formula::Scalar& scalar : signature.scalars)
    add(scalar_field(scalar), scalar.name);
  for (const formula::NamedIndex& index : signature.indices)
    if (!is_number(signature, index.name))
      add(size_field(signature, index), index.name);
  for (const formula::Tensor& tensor : signature.tensors)
    for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis)
      add({stride_name(tensor, axis), "int64_t"},
          fmt::format("stride_{}_{}", tensor.name,
                      tensor.axis_names[axis].substr(
                          is_number(signature, tensor.axis_names[axis]) ? 1 : 0)));
  // Every kernel has these, so a program need not change when another tiling splits its sum.
  add({"workspace", "void*", "scratch memory on the device, if any is needed"}, "workspace");
  add({workspace_size_key, "size_t", "its size"}, "workspace_bytes");

  FieldNames names;
  for (const std::string& name : field_names(wanted))
    names[fields[names.size()].parameter] = name;
  return {fields, names};
}

/// Only what a formula is made of gets through: no comment of the user's, and nothing that could
/// end or continue a line.
std::string formula_comment(std::string_view formula) {
  std::string text;
  std::string line;
  bool in_comment = false;
  for (const char c : std::string(formula) + "\n") {
    in_comment = c == '#' || (in_comment && c != '\n');
    if (c == '\n' && line.find_first_not_of(' ') != std::string::npos)
      text += "//   " + line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    if (c == '\n')
      line.clear();
    else if (!in_comment)
      line += c >= ' ' && c <= '~' && c != '\\' && c != '?' ? c : ' ';
  }
  return text;
}

/// Words, since -pedantic limits the length of a string.
std::string code_words(std::string_view code) {
  constexpr size_t words_per_line = 5;
  constexpr size_t longest_word = sizeof "0x0123456789abcdef,";
  std::string text((code.size() / 8 + 1) * longest_word, '\0');
  char* end = text.data();
  for (size_t at = 0; at < code.size(); at += 8) {
    uint64_t word = 0;
    std::memcpy(&word, code.data() + at, std::min<size_t>(8, code.size() - at));
    *end++ = '0';
    *end++ = 'x';
    end = std::to_chars(end, end + 16, word, 16).ptr;
    *end++ = ',';
    if ((at / 8 + 1) % words_per_line == 0)
      *end++ = '\n';
  }
  text.resize(end - text.data());
  return text;
}

/// The value of an integer, which is refused outside [min, max].
std::string bounded(Function& function, Value value, int64_t min, int64_t max,
                    std::string_view what) {
  const Expr expr = follow_edges(value.expr());
  std::string local = function.value(expr);
  if (const auto known = expr.constant(); !known || *known < min || *known > max)
    function.refuse_if(fmt::format("{0} < {1}LL || {0} > {2}LL", local, min, max), "{}", what);
  return local;
}

/// Leaves a ws4_tensor in the map's place. Returns where that place ends.
int64_t plan_tensor_map(Function& function, Value map, size_t number) {
  constexpr int64_t map_bytes = 128;
  const int64_t start = map["offset"].integer();
  int64_t offset = start;
  const auto put = [&](int bits, std::vector<std::string> values, size_t room) {
    values.resize(room, "0");
    for (const std::string& value : values)
      function.line("ws2_put_i{}(plan->arguments[{}] + {}, {});", bits, number,
                    std::exchange(offset, offset + bits / 8), value);
  };
  const auto all = [&](const char* key) {
    std::vector<std::string> values;
    for (const Expr value : map[key].exprs())
      values.push_back(function.value(follow_edges(value)));
    return values;
  };
  put(32,
      {std::to_string(map["element_bytes"].integer()),
       std::to_string(map["swizzle_bytes"].integer()), std::to_string(map["box"].items().size())},
      3);
  put(32, all("box"), 5);
  put(64, {function.value(follow_edges(map["base"].expr()))}, 1);
  put(64, all("sizes"), 5);
  put(64, all("strides"), 4);
  return start + map_bytes;
}

/// Returns how many bytes the arguments take.
int64_t plan_launch(Function& function, const Runtime& runtime, Value launch, size_t number) {
  const std::vector<Value> grid = launch["grid"].items();
  const std::vector<int64_t> workgroup = launch["workgroup"].integers();
  for (size_t axis = 0; axis < grid.size(); ++axis) {
    const int64_t most = std::min<int64_t>(runtime.most_threads / workgroup[axis],
                                           axis == 0 ? INT32_MAX : runtime.most_workgroups);
    function.line("plan->dispatches[{}].grid[{}] = (uint32_t){};", number, axis,
                  bounded(function, grid[axis], 0, most,
                          fmt::format("the sizes need a larger grid than {} takes", runtime.name)));
  }
  function.line("plan->dispatches[{}].lds_bytes = {};", number, launch["dynamic_lds"].integer());
  int64_t end = 0;
  for (const Value argument : launch["arguments"].items()) {
    const std::string_view type = argument["type"].string();
    const int64_t offset = argument["offset"].integer();
    const bool is_signed = type == "i32";
    const std::string value =
        is_signed || type == "u32"
            ? bounded(function, argument["value"], is_signed ? INT32_MIN : 0,
                      is_signed ? int64_t{INT32_MAX} : UINT32_MAX,
                      fmt::format("the argument at offset {} does not fit its {}", offset, type))
            : function.value(follow_edges(argument["value"].expr()));
    const int bits = type.ends_with("32") ? 32 : 64;
    function.line("ws2_put_{}{}(plan->arguments[{}] + {}, {});", type[0] == 'f' ? 'f' : 'i', bits,
                  number, offset, value);
    end = std::max(end, offset + bits / 8);
  }
  for (const Value map : launch["tensor_maps"].items())
    end = plan_tensor_map(function, map, number);
  return end;
}

std::string workspace_body(Op root, const formula::Formula& formula, const FieldNames& names) {
  Function function(names);
  define_sizes(function, formula, names);
  if (const Value bytes = root.get("workspace_bytes"))
    function.line("return {0} < 0 ? 0 : (size_t){0};", function.value(follow_edges(bytes.expr())));
  else
    function.line("return 0;");
  return function.text();
}

using Parts = std::map<std::string_view, std::string>;

/// In one pass, so that nothing that is put in is searched again.
std::string fill_template(std::string_view header_template, const Parts& parts) {
  std::string text;
  text.reserve(2 * header_template.size() + parts.at("CODE").size() + parts.at("PREPARE").size());
  size_t at = 0;
  for (size_t open = 0; (open = header_template.find('@', at)) != std::string_view::npos;) {
    const size_t close = header_template.find('@', open + 1);
    std::string_view part = parts.at(header_template.substr(open + 1, close - open - 1));
    if (part.ends_with('\n'))
      part.remove_suffix(1);
    text.append(header_template.substr(at, open - at)).append(part);
    at = close + 1;
  }
  return text.append(header_template.substr(at));
}

} // namespace

std::string write_header(Graph graph, const Runtime& runtime, const std::vector<Value>& launches,
                         std::string_view code) {
  const formula::Signature signature(graph.root().attributes());
  const auto [fields, names] = fields_of(signature);
  Parts parts{{"NAME", std::string(launches.front()["symbol"].string())},
              {"TARGET", std::string(graph.target()["name"].string())},
              {"FORMULA", formula_comment(signature.text)},
              {"WORKSPACE", workspace_body(graph.root(), signature, names)},
              {"LAUNCHES", std::to_string(launches.size())},
              {"CODE", code_words(code)}};
  for (const Field& field : fields) {
    const std::string& name = names.at(field.parameter);
    parts["FIELDS"] += fmt::format("  {} {};{}{}\n", field.type, name,
                                   field.note.empty() ? "" : " // ", field.note);
    parts["HIDE_MACROS"] += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name);
    parts["RESTORE_MACROS"] += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }

  Function prepare(names);
  define_sizes(prepare, signature, names);
  check_promises(prepare, graph, signature, names);
  int64_t room = 8;
  for (size_t i = 0; i < launches.size(); ++i) {
    const auto plan = [&] { return plan_launch(prepare, runtime, launches[i], i); };
    const Value when = launches[i]["when"];
    const int64_t bytes = when ? prepare.only_if(follow_edges(when.expr()), plan) : plan();
    room = std::max(room, (bytes + 7) / 8 * 8);
    const std::vector<Value> maps = launches[i]["tensor_maps"].items();
    parts["KERNELS"] +=
        fmt::format("  {{\"{}\", {{{}}}, {}, {}, {}}},\n", launches[i]["symbol"].string(),
                    fmt::join(launches[i]["workgroup"].integers(), ", "), bytes,
                    maps.empty() ? bytes : maps.front()["offset"].integer(),
                    launches[i]["dynamic_lds"].integer());
  }
  parts["PREPARE"] = prepare.text();
  parts["ARGUMENT_ROOM"] = std::to_string(room);
  // Two kernels of one name must not share a load, nor an include guard.
  parts["HASH"] =
      fmt::format("{:016x}", XXH3_64bits(code.data(), code.size()) ^
                                 XXH3_64bits(prepare.text().data(), prepare.text().size()));
  return fill_template(runtime.text, parts);
}

} // namespace launcher
