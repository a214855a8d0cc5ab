#include "promises.hpp"

#include <fmt/format.h>

namespace amdgpu {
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
    for (const formula::Size& size : signature_.sizes)
      check_size(size);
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

  void check_size(const formula::Size& size) {
    const std::string& name = field(size.name);
    function_.refuse_if(fmt::format("args->{0} < 0 || args->{0} > {1}", name, INT32_MAX),
                        "{} must be from 0 to {}", name, INT32_MAX);
    if (size.multiple_of > 1)
      function_.refuse_if(fmt::format("args->{} % {} != 0", name, size.multiple_of),
                          "{} must be a multiple of {}, as [assume] promises", name,
                          size.multiple_of);
  }

  void check_strides(const Tensor& tensor) {
    const int64_t step = signature_.align * 8 / bit_size(tensor.type);
    for (size_t axis = 0; axis + 1 < tensor.indices.size(); ++axis) {
      const std::string& name = field(stride_name(tensor, axis));
      function_.refuse_if(fmt::format("args->{0} < 0 || args->{0} > {1}LL", name, max_span),
                          "{} must be from 0 to 2^48", name);
      if (step > 1)
        function_.refuse_if(fmt::format("args->{} % {}LL != 0", name, step),
                            "{} must be a multiple of {} elements, {}", name, step,
                            signature_.align > 1
                                ? fmt::format("as [assume] promises align = {}", signature_.align)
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
      const std::string size = "args->" + field(index.name);
      sizes.push_back(index.divisor == 1 ? size
                                         : fmt::format("({} + {}LL) / {}LL", size,
                                                       index.divisor - 1, index.divisor));
      strides.push_back(
          axis + 1 == tensor.indices.size() ? "1" : "args->" + field(stride_name(tensor, axis)));
      conditions.push_back(size + " != 0");
    }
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
    if (const int64_t align = std::max(signature_.align, element); align > 1)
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
    const bool may_coincide = !other.is_output && output.indices == other.indices &&
                              bit_size(output.type) == bit_size(other.type);
    function_.refuse_if(
        fmt::format("used{0} && used{1} && {2}ws2_overlap(&view{0}, &view{1})", i, j,
                    may_coincide ? fmt::format("!ws2_coincide(&view{}, &view{}) && ", i, j) : ""),
        "the output {} could overlap {}; it may share memory only with an input of the same "
        "address, indices, element size and strides",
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

void check_promises(Function& function, Graph graph, const formula::Signature& signature,
                    const FieldNames& fields) {
  Promises(function, graph, signature, fields).check();
}

} // namespace amdgpu
