#include "host/check/checker.hpp"
#include "host/job/job.hpp"
#include "host/launch/call.hpp"
#include "host/library/environment.hpp"
#include "host/python/code.hpp"

namespace wavesmith::python {
namespace {

using host::TensorPlace;

/// A runner keeps an allocation's offset in its page, and so every alignment.
constexpr uint64_t page = 4096;

/// In an allocation of its own, from the start of its first page to its last byte.
TensorPlace place_of(const std::string& name, bool is_output, const ws2_view& view) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): Python gives addresses as numbers
  void* const first_page = reinterpret_cast<void*>(view.address / page * page);
  TensorPlace place{name,
                    is_output,
                    {first_page},
                    view.address % page,
                    static_cast<uint64_t>(ws2_row_bytes(&view))};
  place.allocation.bytes = place.offset + place.row_bytes;
  for (int axis = 0; axis + 1 < view.rank; ++axis) {
    place.outer_sizes.push_back(view.sizes[axis]);
    place.outer_strides.push_back(view.strides[axis] * view.bits / 8);
    place.allocation.bytes += (place.outer_sizes.back() - 1) * place.outer_strides.back();
  }
  return place;
}

/// Tensors whose stretches of memory meet must stay together.
void share_allocations(std::vector<TensorPlace>& places) {
  const auto start = [](const TensorPlace& one) {
    return reinterpret_cast<uint64_t>(one.allocation.data);
  };
  std::ranges::sort(places, {}, start);
  for (auto first = places.begin(), last = first; first != places.end(); first = last) {
    ws_allocation whole = first->allocation;
    const uint64_t begin = start(*first);
    for (; last != places.end() && start(*last) < begin + whole.bytes; ++last)
      whole.bytes = std::max(whole.bytes, start(*last) - begin + last->allocation.bytes);
    for (TensorPlace& place : std::span(first, last)) {
      place.offset += start(place) - begin;
      place.allocation = whole;
    }
  }
}

/// Writes that meet are the caller's business where its own subscripts aim them.
bool is_excused(const Code& code, Value finding) {
  const formula::Statement* statement =
      finding["rewritten"] ? code.signature.definition(finding["rewritten"].string()) : nullptr;
  return (statement != nullptr && !statement->is_plain) ||
         (finding["disputed"] && code.source().find("built_with") == nullptr);
}

} // namespace

std::vector<std::string> emulate(const Code& code, host::Slots values,
                                 const std::filesystem::path& root,
                                 const std::vector<std::string>& settings) {
  const host::PlainEnvironment environment;
  const host::Evaluation& evaluation = code.launcher.evaluation();
  const int64_t workspace_bytes = code.launcher.workspace_bytes(values);
  // What a kernel reads there before it has written it is then a NaN.
  std::vector<uint8_t> workspace(workspace_bytes, UINT8_MAX);
  values[evaluation.slot_of(host::workspace_name)].integer =
      reinterpret_cast<int64_t>(workspace.data());
  const host::UsedMemory memory = code.promises.check_memory(values, workspace_bytes);

  const std::vector<formula::Tensor>& tensors = code.signature.tensors;
  std::vector<TensorPlace> places;
  for (size_t i = 0; i < tensors.size(); ++i)
    if (const ws2_view* view = memory[i])
      places.push_back(place_of(tensors[i].name, tensors[i].is_output, *view));
    else
      values[evaluation.slot_of(tensors[i].name)].integer = 0;
  if (const ws2_view* view = memory[tensors.size()])
    places.push_back(place_of(host::workspace_name, true, *view));
  share_allocations(places);

  const host::Flags flags{.file = code.path, .source = code.text, .installation = root};
  host::Job job(flags, host::Job::Input::SourceOrCompiled);
  core::Step runner = job.runner();
  core::apply_settings(settings, {&runner}, {});
  host::Call call(code.launcher, evaluation.parameters_in(values));
  for (const TensorPlace& place : places)
    call.add(place);
  std::vector<std::string> findings;
  const core::Answer answer = call.run(job.session(), runner, code.bytes, 0);
  for (const auto& [key, list] : answer.exchange.report)
    for (const Value finding : key == "findings" ? list.items() : std::vector<Value>())
      if (!is_excused(code, finding))
        findings.push_back(host::finding_text(finding));
  return findings;
}

} // namespace wavesmith::python
