#include "promises.hpp"

#include <fmt/format.h>

namespace launcher {
namespace {

using namespace wavesmith;
using formula::max_span;
using formula::Tensor;
using formula::workspace_alignment;

/// Tensor number i gets the locals view<i>, filled<i> (it is not empty) and used<i> (it is also
/// read or written).
class Promises {
public:
  Promises(Function& function, Graph graph, const formula::Signature& signature,
           const FieldNames& fields)
      : function_(function), root_(graph.root()), signature_(signature), fields_(fields) {}

  void check() {
    check_sizes();
    for (const Value entry : root_.get("requires").items())
      function_.refuse_if("!" + function_.value(follow_edges(entry["holds"].expr())), "{}",
                          entry["message"].string());
    const size_t count = signature_.tensors.size();
    for (size_t i = 0; i < count; ++i) {
      check_strides(signature_.tensors[i]);
      declare(i);
      check_memory(i);
    }
    for (size_t i = 0; i < count; ++i)
      for (size_t j = 0; j < i; ++j)
        check_sharing(i, j);
    if (const Value bytes = root_.get("workspace_bytes"))
      check_workspace(function_.value(follow_edges(bytes.expr())));
  }

private:
  const std::string& field(const std::string& parameter) const { return fields_.at(parameter); }

  std::string extent(const formula::Index& index) const {
    const std::string size = function_.parameter(index.name);
    return index.divisor == 1
               ? size
               : fmt::format("({} + {}LL) / {}LL", size, index.divisor - 1, index.divisor);
  }

  void check_sizes() {
    for (const formula::NamedIndex& index : signature_.indices)
      if (fields_.contains(index.name))
        function_.refuse_if(
            fmt::format("args->{0} < 0 || args->{0} > {1}", field(index.name), INT32_MAX),
            "{} must be from 0 to {}", field(index.name), INT32_MAX);
    for (const formula::NamedIndex& index : signature_.indices)
      if (fields_.contains(index.name))
        check_agrees(index);
    for (const formula::Size& size : signature_.sizes)
      if (size.multiple_of > 1 && !size.fixed)
        function_.refuse_if(fmt::format("{} % {} != 0", extent({size.name}), size.multiple_of),
                            "{} must be a multiple of {}, as [assume] promises", field(size.name),
                            size.multiple_of);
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

  void check_strides(const Tensor& tensor) {
    const int64_t step = group_size(tensor.type, tensor.align);
    for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis) {
      const std::string& name = field(stride_name(tensor, axis));
      function_.refuse_if(fmt::format("args->{0} < 0 || args->{0} > {1}LL", name, max_span),
                          "{} must be from 0 to 2^48", name);
      if (step > 1)
        function_.refuse_if(fmt::format("args->{} % {}LL != 0", name, step),
                            "{} must be a multiple of {} elements, {}", name, step,
                            tensor.align > 1
                                ? fmt::format("as [assume] promises align = {}", tensor.align)
                                : "since rows start at whole bytes");
    }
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
    function_.line("const int filled{0} = {1}, used{0} = filled{0}{2};", i,
                   fmt::join(conditions, " && "),
                   read_if ? " && " + function_.value(follow_edges(read_if.expr())) : "");
    if (!sizes.empty())
      function_.line("const int64_t sizes{0}[] = {{{1}}}, strides{0}[] = {{{2}}};", i,
                     fmt::join(sizes, ", "), fmt::join(strides, ", "));
    function_.line("const ws2_view view{} = {{(uintptr_t)args->{}, {}, {}, {}}};", i,
                   field(tensor.name), bit_size(tensor.type), sizes.size(),
                   sizes.empty() ? "NULL, NULL" : fmt::format("sizes{0}, strides{0}", i));
  }

  void check_memory(size_t i) {
    const Tensor& tensor = signature_.tensors[i];
    const std::string& name = field(tensor.name);
    function_.refuse_if(fmt::format("used{} && !args->{}", i, name),
                        "{} is null, but this launch {} it", name,
                        tensor.is_output ? "writes" : "reads");
    const int64_t element = bit_size(tensor.type) / 8;
    if (const int64_t align = std::max(tensor.align, element); align > 1)
      function_.refuse_if(fmt::format("(uintptr_t)args->{} % {} != 0", name, align),
                          "the address of {} must be a multiple of {} bytes, {}", name, align,
                          align > element ? "as [assume] promises" : "the size of an element");
    if (tensor.indices.size() < 2)
      return;
    function_.refuse_if(fmt::format("filled{0} && ws2_spans_too_much(&view{0})", i),
                        "{} spans more than 2^48 elements", name);
    if (signature_.dense)
      function_.refuse_if(fmt::format("used{0} && !ws2_is_dense(&view{0})", i),
                          "{} is not contiguous, but [assume] promises dense = true", name);
    if (tensor.is_output)
      function_.refuse_if(fmt::format("filled{0} && ws2_interleaves(&view{0})", i),
                          "the strides of the output {} make its rows overlap or interleave", name);
  }

  void check_sharing(size_t i, size_t j) {
    if (!signature_.tensors[i].is_output)
      std::swap(i, j);
    const Tensor& output = signature_.tensors[i];
    const Tensor& other = signature_.tensors[j];
    if (!output.is_output)
      return;
    const std::string overlaps =
        fmt::format("used{0} && used{1} && ws2_overlap(&view{0}, &view{1})", i, j);
    if (signature_.may_share(output, other))
      function_.refuse_if(
          fmt::format("!ws2_coincide(&view{}, &view{}) && {}", i, j, overlaps),
          "the output {} could overlap {}; to share memory they need the same address and strides",
          field(output.name), field(other.name));
    else
      function_.refuse_if(
          overlaps,
          "the output {} could overlap {}, and the formula does not let those two share memory",
          field(output.name), field(other.name));
  }

  void check_workspace(const std::string& needed) {
    const std::string& size = field(workspace_size_key);
    function_.refuse_if(fmt::format("{0} < 0 || (uint64_t){0} > args->{1}", needed, size),
                        "{} is less than this launch needs", size);
    function_.refuse_if(fmt::format("{} != 0 && !args->workspace", needed),
                        "workspace is null, but this launch needs one");
    function_.refuse_if(fmt::format("(uintptr_t)args->workspace % {} != 0", workspace_alignment),
                        "the address of workspace must be a multiple of {} bytes",
                        workspace_alignment);
    function_.line("const int64_t scratch_bytes = {};", needed);
    function_.line(
        "const ws2_view scratch = {{(uintptr_t)args->workspace, 8, 1, &scratch_bytes, NULL}};");
    for (size_t i = 0; i < signature_.tensors.size(); ++i)
      function_.refuse_if(
          fmt::format("scratch_bytes != 0 && used{0} && ws2_overlap(&scratch, &view{0})", i),
          "the workspace could overlap {}", field(signature_.tensors[i].name));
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
