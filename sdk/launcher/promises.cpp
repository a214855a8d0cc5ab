#include "promises.hpp"

#include <wavesmith/draft/promises.hpp>

#include <fmt/format.h>

namespace launcher {
namespace {

using namespace wavesmith;
using formula::Promise;
using formula::Tensor;

/// Tensor number i gets the locals view<i>, and used<i> if the call reads or writes it.
class Promises {
public:
  Promises(Function& function, Graph graph, const formula::Signature& signature,
           const FieldNames& fields)
      : function_(function), root_(graph.root()), signature_(signature), fields_(fields) {}

  void check() {
    const formula::Spelling spell = [&](const std::string& name) { return field(name); };
    for (const Promise& promise : promises_of_sizes(signature_, spell))
      check(promise);
    for (const formula::NamedIndex& index : signature_.indices)
      if (fields_.contains(index.name))
        check_agrees(index);
    for (const Value entry : root_.get("requires").items())
      function_.refuse_if("!" + function_.value(follow_edges(entry["holds"].expr())), "{}",
                          entry["message"].string());
    for (size_t i = 0; i < signature_.tensors.size(); ++i)
      declare(i);
    const Value bytes = root_.get("workspace_bytes");
    if (bytes)
      declare_workspace(function_.value(follow_edges(bytes.expr())));
    for (const Promise& promise : promises_of_memory(signature_, bool(bytes), spell))
      check(promise);
  }

private:
  const std::string& field(const std::string& parameter) const { return fields_.at(parameter); }

  std::string extent(const formula::Index& index) const {
    const std::string size = function_.parameter(index.name);
    return index.divisor == 1
               ? size
               : fmt::format("({} + {}LL) / {}LL", size, index.divisor - 1, index.divisor);
  }

  /// {0} is the parameter, {1} the number, and {2} and {3} the tensors.
  static const char* breach_of(Promise::Rule rule) {
    switch (rule) {
    case Promise::Rule::within: return "({0} < 0 || {0} > {1}LL)";
    case Promise::Rule::multiple: return "(uint64_t){0} % {1}ULL != 0";
    case Promise::Rule::present: return "!{0}";
    case Promise::Rule::modest: return "ws2_spans_too_much(&view{2})";
    case Promise::Rule::dense: return "!ws2_is_dense(&view{2})";
    case Promise::Rule::nested: return "ws2_interleaves(&view{2})";
    case Promise::Rule::apart: return "ws2_overlap(&view{2}, &view{3})";
    case Promise::Rule::apart_or_same:
      return "!ws2_coincide(&view{2}, &view{3}) && ws2_overlap(&view{2}, &view{3})";
    }
    return "1";
  }

  void check(const Promise& promise) {
    std::string condition;
    for (const size_t tensor : promise.tensors)
      condition += fmt::format("used{} && ", tensor);
    const std::vector<size_t> tensors =
        promise.tensors.empty() ? std::vector<size_t>{0} : promise.tensors;
    condition +=
        fmt::format(fmt::runtime(breach_of(promise.rule)),
                    promise.parameter.empty() ? "" : function_.parameter(promise.parameter),
                    promise.number, tensors.front(), tensors.back());
    function_.refuse_if(condition, "{}", promise.message);
  }

  void check_agrees(const formula::NamedIndex& index) {
    const std::string& name = field(index.name);
    const auto& [size, divisor] = index.extent;
    const std::string differs =
        fmt::format("args->{0} != 0 && args->{0} != {1}", name, extent(index.extent));
    if (const std::optional<int64_t> fixed = find_named(signature_.sizes, size)->fixed)
      function_.refuse_if(differs, "the kernel fixes {} at {}", name,
                          (*fixed + divisor - 1) / divisor);
    else if (size != index.name)
      function_.refuse_if(differs, "{} must equal {}{}, with which it shares an axis", name,
                          field(size), divisor == 1 ? "" : fmt::format("/{}", divisor));
  }

  void declare(size_t i) {
    const Tensor& tensor = signature_.tensors[i];
    std::vector<std::string> sizes;
    std::vector<std::string> strides;
    std::vector<std::string> conditions;
    for (size_t axis = 0; axis < tensor.indices.size(); ++axis) {
      const formula::Index& index = tensor.indices[axis];
      sizes.push_back(extent(index));
      strides.push_back(
          axis + 1 == tensor.indices.size() ? "1" : "args->" + field(stride_name(tensor, axis)));
      conditions.push_back(extent({index.name}) + " != 0");
    }
    if (const int64_t group = group_size(tensor.type); group > 2 && !sizes.empty())
      sizes.back() = fmt::format("({0} + {1} - 1) / {1} * {1}", sizes.back(), group);
    if (conditions.empty())
      conditions.emplace_back("1");
    const Value read_if = root_.get("read_if")[tensor.name];
    function_.line("const int used{} = {}{};", i, fmt::join(conditions, " && "),
                   read_if ? " && " + function_.value(follow_edges(read_if.expr())) : "");
    if (!sizes.empty())
      function_.line("const int64_t sizes{0}[] = {{{1}}}, strides{0}[] = {{{2}}};", i,
                     fmt::join(sizes, ", "), fmt::join(strides, ", "));
    function_.line("const ws2_view view{} = {{(uintptr_t)args->{}, {}, {}, {}}};", i,
                   field(tensor.name), bit_size(tensor.type), sizes.size(),
                   sizes.empty() ? "NULL, NULL" : fmt::format("sizes{0}, strides{0}", i));
    function_.line("(void)view{};", i);
  }

  void declare_workspace(const std::string& needed) {
    const std::string& size = field(workspace_size_key);
    function_.refuse_if(fmt::format("{0} < 0 || (uint64_t){0} > args->{1}", needed, size),
                        "{} is less than this launch needs", size);
    function_.line("const int64_t scratch_bytes = {};", needed);
    function_.line("const int used{} = scratch_bytes != 0;", signature_.tensors.size());
    function_.line(
        "const ws2_view view{} = {{(uintptr_t)args->workspace, 8, 1, &scratch_bytes, NULL}};",
        signature_.tensors.size());
  }

  Function& function_;
  Op root_;
  const formula::Signature& signature_;
  const FieldNames& fields_;
};

} // namespace

void define_sizes(Function& function, const formula::Formula& formula, const FieldNames& fields) {
  for (const formula::Size& size : formula.sizes) {
    if (size.fixed) {
      function.define(size.name, fmt::format("{}LL", *size.fixed));
      continue;
    }
    std::string text = "args->" + fields.at(size.name);
    std::string choices;
    for (const formula::NamedIndex& index : formula.indices)
      if (index.name != size.name && index.extent == formula::Index{size.name})
        choices +=
            fmt::format("{0} ? {0} : ", std::exchange(text, "args->" + fields.at(index.name)));
    if (!choices.empty())
      function.define(size.name, fmt::format("({}{})", choices, text));
  }
}

void check_promises(Function& function, Graph graph, const formula::Signature& signature,
                    const FieldNames& fields) {
  Promises(function, graph, signature, fields).check();
}

} // namespace launcher
