#include "host/check/trial.hpp"

#include "host/launch/call.hpp"
#include "host/reference/reference.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::host {
namespace {

using formula::workspace_alignment;

/// The memory and a saved copy. Only one trial is alive at a time.
constexpr int checked_copies = 2;
constexpr int64_t max_workspace_bytes = int64_t{4} << 30;

void check_nulls(const Problem& problem, const std::vector<double>& scalars) {
  for (const Layout& layout : problem.tensors)
    if (layout.is_null && !layout.is_empty() &&
        (layout.tensor.is_output || formula_reads(problem.signature, scalars, layout.tensor.name)))
      refuse("--null {0}: {0} is not empty, and {1}", layout.tensor.name,
             layout.tensor.is_output ? "it is an output"
                                     : "no scalar that is zero keeps the formula from reading it");
}

/// Rows that overlap repeat their numbers, which makes them no more random than a fill.
bool is_random(const Layout& layout, Numbers numbers) {
  const bool given = layout.fill || (layout.input && numbers == Numbers::Real);
  return layout.tensor.is_output || !layout.has_memory() || layout.sizes.empty() ||
         (!given && layout.is_nested());
}

/// Of the sizes of an output's finite values, going by a sample.
double upper_quartile(const Layout& output, const Array& expected) {
  constexpr int64_t samples = 1021; // a prime, so as not to fall in step with the rows
  const int64_t count = output.row_count() * output.row_length();
  std::vector<double> sizes{0};
  for (int64_t i = 0; i < std::min(count, samples); ++i)
    if (const double value = expected.own_values()[count < samples ? i : i * count / samples];
        std::isfinite(value))
      sizes.push_back(std::fabs(value));
  const auto quartile = sizes.begin() + std::ssize(sizes) * 3 / 4;
  std::ranges::nth_element(sizes, quartile);
  return *quartile;
}

NpyArray values_of(const Layout& layout, const TensorMemory* memory) {
  NpyArray array{layout.sizes};
  for (int64_t row = 0; row < layout.row_count(); ++row)
    for (int64_t i = 0, start = layout.row_start(row); i < layout.row_length(); ++i)
      array.values.push_back(read_element(layout.tensor.type, memory->start(), start + i));
  return array;
}

TensorPlace place_of(const Layout& layout, ws_allocation allocation, uint64_t offset) {
  TensorPlace place{layout.tensor.name, layout.tensor.is_output, allocation, offset,
                    static_cast<uint64_t>(layout.bytes(layout.row_length()))};
  for (size_t axis = 0; axis < layout.outer_rank(); ++axis) {
    place.outer_sizes.push_back(layout.sizes[axis]);
    place.outer_strides.push_back(layout.bytes(layout.strides[axis]));
  }
  return place;
}

/// A place with no memory behind it.
TensorPlace empty_place(const Layout& layout) {
  int64_t span = layout.offset + layout.row_length();
  for (size_t axis = 0; axis < layout.outer_rank(); ++axis)
    span += (layout.sizes[axis] - 1) * layout.strides[axis];
  return place_of(layout, {nullptr, static_cast<uint64_t>(layout.bytes(span))},
                  layout.bytes(layout.offset));
}

Parameters known_parameters(const Problem& problem, const std::vector<double>& scalars) {
  const formula::Signature& signature = problem.signature;
  Parameters parameters{{workspace_name, {.integer = 0}}};
  for (size_t i = 0; i < signature.sizes.size(); ++i)
    parameters[signature.sizes[i].name] = {.integer = problem.sizes[i]};
  for (size_t i = 0; i < signature.scalars.size(); ++i)
    parameters[signature.scalars[i].name] =
        convert_scalar(signature.scalars[i].type, WS_F64, {.real = scalars[i]});
  for (const Layout& layout : problem.tensors) {
    parameters[layout.tensor.name] = {.integer = 0};
    for (size_t axis = 0; axis < layout.strides.size(); ++axis)
      parameters[stride_name(layout.tensor, axis)] = {.integer = layout.strides[axis]};
  }
  return parameters;
}

void check_spared(const Problem& problem, const Launcher& launcher, const Parameters& parameters) {
  for (const Layout& layout : problem.tensors)
    if (layout.is_null && !layout.is_empty() && launcher.reads(layout.tensor.name, parameters))
      refuse("--null {0}: this kernel reads {0} all the same; it has no 'read_if' that spares it",
             layout.tensor.name);
}

/// Bytes whose poison is NaN as any float, at an address that is no more aligned than promised.
Layout workspace_layout(int64_t bytes) {
  return {.tensor = {workspace_name, {}, WS_E4M3, true},
          .sizes = {bytes},
          .strides = {1},
          .offset = workspace_alignment};
}

void note_stray_write(TensorMemory& memory, std::string_view name, TrialResult& result) {
  if (const std::optional<int64_t> byte = memory.restore())
    result.stray_writes.push_back(fmt::format(
        "byte {} from the start of {} changed, and it belongs to no output", *byte, name));
}

} // namespace

bool can_launch(const Problem& problem, const Launcher& launcher) {
  try {
    launcher.pack(known_parameters(problem, draw_scalars(problem, Numbers::Whole)));
    return true;
  } catch (const Error&) {
    return false;
  }
}

bool has_switch(const core::Step& runner, std::string_view name) {
  return runner.plugin->has_option(name, WS_OPTION_BOOL);
}

core::Step switched(core::Step runner, std::string_view name, bool value) {
  for (auto& [key, data] : runner.options)
    if (key == name && has_switch(runner, name))
      data = value;
  return runner;
}

core::Step untimed(const core::Step& runner) {
  return switched(switched(runner, "model", false), "time", false);
}

Trial::Trial(const Problem& problem, Numbers numbers)
    : problem_(problem), numbers_(numbers), scalars_(draw_scalars(problem, numbers)) {
  check_nulls(problem, scalars_);
  double bytes = 0;
  for (size_t i = 0; i < problem.tensors.size(); ++i)
    if (const Layout& layout = problem.tensors[i]; layout.has_memory() && layout.home == i)
      bytes += touched_bytes(layout);
  require_memory(checked_copies * bytes);
  for (size_t i = 0; i < problem.tensors.size(); ++i)
    if (const Layout& layout = problem.tensors[i]; layout.has_memory() && layout.home == i)
      memories_.try_emplace(i, layout, layout.tensor.align);
  // A result that saturates shows little but its sign, so random inputs shrink while that helps.
  double damping = 1;
  for (double excess = prepare(damping); excess > 1 && is_plain(numbers);) {
    const double smaller = damping * std::min(0.7, 1 / std::cbrt(excess));
    const double left = prepare(smaller);
    if (left > 0.9 * excess) {
      prepare(damping);
      break;
    }
    damping = smaller;
    excess = left;
  }
  for (auto& [home, memory] : memories_)
    memory.save();
}

double Trial::prepare(double damping) {
  ReferenceInputs inputs{problem_.sizes, scalars_, {}, {is_whole(numbers_), is_plain(numbers_)}};
  if (problem_.signature.flush_subnormals)
    inputs.flushed_types = problem_.flushed_types;
  inputs.narrowings = problem_.narrowings;
  for (const Layout& layout : problem_.tensors) {
    inputs.tensors.push_back({nullptr, layout.strides});
    inputs.regime.random = inputs.regime.random && is_random(layout, numbers_);
  }
  for (auto& [home, memory] : memories_) {
    write_contents(problem_, home, numbers_, damping, memory.start());
    inputs.tensors[home].data = memory.start();
  }
  expected_.clear();
  expected_ = evaluate_formula(problem_.signature, inputs);
  double excess = 0;
  for (const Layout& layout : problem_.tensors)
    if (layout.tensor.is_output)
      excess = std::max(excess, upper_quartile(layout, expected_.at(layout.tensor.name).array) /
                                    largest_finite(layout.tensor.type));
  return excess;
}

TensorMemory* Trial::memory_of(size_t tensor) {
  const auto found = memories_.find(problem_.tensors[tensor].home);
  return found == memories_.end() ? nullptr : &found->second;
}

void Trial::launch(const Program& program, TrialResult& result) {
  const Parameters parameters = known_parameters(problem_, scalars_);
  check_spared(problem_, program.launcher, parameters);
  Call call(program.launcher, parameters);
  for (size_t i = 0; i < problem_.tensors.size(); ++i)
    if (const TensorMemory* memory = memory_of(i))
      call.add(place_of(problem_.tensors[i], memory->allocation(), memory->offset()));
  result.workspace_bytes = program.launcher.workspace_bytes(parameters);
  if (std::cmp_greater(result.workspace_bytes, max_workspace_bytes))
    refuse("the kernel asks for a workspace of {} bytes, and a checked run has at most {} GiB",
           result.workspace_bytes, max_workspace_bytes >> 30);
  const Layout layout = workspace_layout(result.workspace_bytes);
  std::optional<TensorMemory> workspace;
  if (layout.has_memory()) {
    require_memory(2 * touched_bytes(layout));
    workspace.emplace(layout, workspace_alignment).save();
    call.add(place_of(layout, workspace->allocation(), workspace->offset()));
  }
  const uint32_t seed = 2 * problem_.seed + (numbers_ == Numbers::Whole ? 0 : 1);
  result.answer = call.run(program.session, program.runner, program.code, seed);
  result.launches = call.launches();
  if (workspace) {
    workspace->restore_rows(layout);
    note_stray_write(*workspace, workspace_name, result);
  }
}

TrialResult Trial::run(const Program& program) {
  TrialResult result{.scalars = scalars_};
  launch(program, result);
  for (size_t i = 0; i < problem_.tensors.size(); ++i) {
    const Layout& layout = problem_.tensors[i];
    TensorMemory* memory = memory_of(i);
    if (!layout.output_file.empty() && numbers_ == Numbers::Real)
      result.files.emplace_back(layout.output_file,
                                npy_bytes(values_of(layout, memory), layout.tensor.type));
    if (!layout.tensor.is_output || memory == nullptr)
      continue;
    result.comparison.add(
        compare(layout, memory->start(), memory->saved_start(), expected_.at(layout.tensor.name)));
    memory->restore_rows(layout);
    if (expected_.at(layout.tensor.name).rivals.empty())
      continue;
    result.contested.push_back(layout.tensor.name);
    // Elements that share bytes are scattered into the workspace, and packed from there.
    if (bit_size(layout.tensor.type) < 8)
      result.contested.emplace_back(workspace_name);
  }
  for (auto& [home, memory] : memories_)
    note_stray_write(memory, problem_.tensors[home].tensor.name, result);
  return result;
}

TrialResult run_unchecked(const Problem& problem, const Program& program,
                          const Memories& memories) {
  TrialResult result{.scalars = draw_scalars(problem, Numbers::Real)};
  check_nulls(problem, result.scalars);
  const Parameters parameters = known_parameters(problem, result.scalars);
  check_spared(problem, program.launcher, parameters);
  result.workspace_bytes = program.launcher.workspace_bytes(parameters);
  Call call(program.launcher, parameters);
  for (const Layout& layout : problem.tensors)
    if (const auto home = memories.find(layout.home); home != memories.end())
      call.add(place_of(layout, home->second.allocation(), home->second.offset()));
    else if (layout.has_memory())
      call.add(empty_place(layout));
  if (result.workspace_bytes != 0)
    call.add(empty_place(workspace_layout(result.workspace_bytes)));
  result.answer = call.run(program.session, program.runner, program.code, problem.seed);
  result.launches = call.launches();
  return result;
}

} // namespace wavesmith::host
