#include "isa/vector_ops.hpp"

namespace emulator {
namespace {

template <Target T> const VectorOps& ops_of() {
  static const VectorOps table = [] {
    VectorOps ops;
    add_integer_ops(ops);
    add_float_ops(ops);
    add_conversions(ops, T);
    return ops;
  }();
  return table;
}

} // namespace

void VectorOps::insert(std::string_view stem, std::string_view suffix,
                       decltype(VectorOp::function) function, Type result, bool has_flag,
                       std::span<const Type> sources) {
  ops_[std::string(stem).append(suffix)] = {
      function, result, has_flag, {sources.begin(), sources.end()}};
}

void VectorOps::alias(std::string_view name, std::string_view existing) {
  ops_[std::string(name)] = ops_.at(std::string(existing));
}

const VectorOp* VectorOps::find(const std::string& name) const {
  const auto found = ops_.find(name);
  return found != ops_.end() ? &found->second : nullptr;
}

// Only the fp8 formats differ: the disassembler already rejects what a target lacks.
const VectorOps& vector_ops(Target target) {
  return target == Target::gfx950 ? ops_of<Target::gfx950>() : ops_of<Target::gfx942>();
}

} // namespace emulator
