#include "host/launch/promises.hpp"

#include "core/limits.hpp"

namespace wavesmith::host {
namespace {

using Rule = formula::Promise::Rule;

static_assert(core::limits::formula_indices <= ws2_max_rank);

bool holds(const formula::Promise& promise, int64_t value, const UsedMemory& memory) {
  const auto view = [&](size_t i) { return memory[promise.tensors[i]]; };
  switch (promise.rule) {
  case Rule::within: return value >= 0 && value <= promise.number;
  case Rule::multiple: return value % promise.number == 0;
  case Rule::present: return value != 0;
  case Rule::modest: return ws2_spans_too_much(view(0)) == 0;
  case Rule::dense: return ws2_is_dense(view(0)) != 0;
  case Rule::nested: return ws2_interleaves(view(0)) == 0;
  case Rule::apart: return ws2_overlap(view(0), view(1)) == 0;
  case Rule::apart_or_same:
    return ws2_coincide(view(0), view(1)) != 0 || ws2_overlap(view(0), view(1)) == 0;
  }
  return false;
}

} // namespace

Promises::Promises(const formula::Signature& signature, const Launcher& launcher)
    : workspace_(launcher.evaluation().slot_of(workspace_name)) {
  const Evaluation& evaluation = launcher.evaluation();
  for (const formula::Tensor& tensor : signature.tensors) {
    Tensor& own = tensors_.emplace_back(
        Tensor{tensor.type, evaluation.slot_of(tensor.name), launcher.read_if(tensor.name)});
    for (const auto& [size, divisor] : tensor.indices)
      own.axes.push_back({evaluation.slot_of(size), divisor,
                          evaluation.slot_of(stride_name(tensor, own.axes.size()))});
    axis_count_ += own.axes.size();
  }
  const auto add = [&](std::vector<Check>& checks, const std::vector<formula::Promise>& all) {
    for (const formula::Promise& one : all)
      checks.push_back({one, one.parameter.empty() ? 0 : evaluation.slot_of(one.parameter),
                        one.parameter == workspace_name ||
                            find_named(signature.tensors, one.parameter) != nullptr});
  };
  add(of_sizes_, promises_of_sizes(signature, std::identity()));
  add(of_memory_, promises_of_memory(signature, true, std::identity()));
}

UsedMemory Promises::memory_of(const Slots& values, int64_t workspace_bytes) const {
  UsedMemory memory;
  memory.numbers_.resize(2 * axis_count_ + 1);
  memory.views_.reserve(tensors_.size() + 1);
  int64_t* sizes = memory.numbers_.data();
  for (const auto& [type, address, read_if, axes] : tensors_) {
    const size_t rank = axes.size();
    bool is_used = !read_if || values[*read_if].integer != 0;
    for (size_t i = 0; i < rank; ++i) {
      const int64_t unit = i + 1 == rank ? group_size(type) : 1;
      sizes[i] = ceil_div(values[axes[i].size].integer, axes[i].divisor * unit) * unit;
      sizes[rank + i] = i + 1 == rank ? 1 : values[axes[i].stride].integer;
      is_used = is_used && sizes[i] != 0;
    }
    memory.views_.push_back({static_cast<uint64_t>(values[address].integer),
                             is_used ? bit_size(type) : 0, static_cast<int>(rank), sizes,
                             sizes + rank});
    sizes += 2 * rank;
  }
  *sizes = workspace_bytes;
  memory.views_.push_back(
      {static_cast<uint64_t>(values[workspace_].integer), workspace_bytes != 0 ? 8 : 0, 1, sizes});
  return memory;
}

void Promises::check(const std::vector<Check>& all, const Slots& values, const UsedMemory& memory) {
  const auto is_used = [&](size_t tensor) { return memory[tensor] != nullptr; };
  for (const Check& one : all) {
    const int64_t value = values[one.slot].integer;
    if (!std::ranges::all_of(one.tensors, is_used) || holds(one, value, memory))
      continue;
    if (one.rule != Rule::within && one.rule != Rule::multiple)
      refuse("{}", one.message);
    refuse("{}; it is {}", one.message,
           one.is_address ? fmt::format("{:#x}", value) : std::to_string(value));
  }
}

void Promises::check_sizes(const Slots& values) const { check(of_sizes_, values, {}); }

UsedMemory Promises::check_memory(const Slots& values, int64_t workspace_bytes) const {
  UsedMemory memory = memory_of(values, workspace_bytes);
  check(of_memory_, values, memory);
  return memory;
}

ws_scalar settled(const formula::Scalar& scalar, ws_scalar value) {
  if (is_float(scalar.type))
    return {.real = round_to(scalar.type, value.real)};
  if (const auto given = static_cast<double>(value.integer);
      scalar.type != WS_I64 && round_to(scalar.type, given) != given)
    refuse("{} is {}, which {} cannot hold", scalar.name, value.integer, type_name(scalar.type));
  return value;
}

} // namespace wavesmith::host
