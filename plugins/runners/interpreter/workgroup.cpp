#include "workgroup.hpp"

#include <algorithm>

namespace wavesmith::interpreter {
namespace {

constexpr double work_per_instruction = 16;

void arrive(const Site& site, const Arrival& arrival) {
  const std::optional<SlotId> own = site.slot_of(arrival.signal, arrival.slot, site.wave_lanes());
  for (size_t buffer = 0; arrival.loads && buffer < site.program.buffers.size(); ++buffer)
    site.lds().land(site.wave, buffer, std::nullopt);
  for (int rank = 0; own && rank < site.cluster.size(); ++rank)
    if ((arrival.everywhere || rank == site.rank) &&
        !site.cluster.arrive(site.id(), {rank, own->buffer, own->slot}, arrival.bytes))
      site.report(finding::barrier, "the signal's phase has had all its arrivals");
}

/// False if the wave must go on waiting.
bool try_to_pass(const Site& site, const Wait& wait) {
  const std::optional<SlotId> signal = site.slot_of(wait.signal, wait.slot, site.wave_lanes());
  const std::optional<int64_t> parity = site.uniform(wait.parity, site.wave_lanes(), "the parity");
  if (!signal || !parity)
    return true;
  if (!site.cluster.has_ended(*signal, *parity))
    return false;
  site.cluster.acquire(site.id(), *signal);
  return true;
}

} // namespace

Workgroup::Workgroup(Machine& machine, const Program& program, Cluster& cluster, int rank)
    : machine_(machine), program_(program), cluster_(cluster), rank_(rank) {
  shared_.tensors = machine.tensors();
  shared_.lanes = first_lanes(program.wave_size);
  waves_.reserve(program.waves);
  for (int number = 0; number < program.waves; ++number)
    turns_.push_back(&waves_.emplace_back(Wave{number, Frame(program.formulas, shared_)}));
  for (const auto& [coordinate, input] : program.formulas.inputs()) {
    if (coordinate.is("Workgroup"))
      grid_inputs_.emplace_back(input, coordinate.get("axis").integer_or(0));
    for (Wave& wave : waves_) {
      if (coordinate.is("Parameter"))
        wave.frame.set(input, machine.parameter(coordinate));
      else
        wave.frame.set(input, {.integer = coordinate.is("Wavefront") ? wave.number : 0});
    }
  }
}

bool Workgroup::proceed() {
  bool has_moved = false;
  for (bool goes_on = true; goes_on; has_moved = has_moved || goes_on) {
    goes_on = false;
    // Each wave runs as far as it can before the next one starts, which sets them furthest apart.
    for (Wave* wave : turns_)
      goes_on = run_alone(*wave) || goes_on;
    goes_on = run_together() || goes_on || release_barrier();
  }
  return has_moved;
}

bool Workgroup::run_alone(Wave& wave) {
  bool has_moved = false;
  for (; runs_alone(wave); has_moved = true) {
    const Step& step = *code_[wave.next].step;
    if (waits_for_signal(wave) && !try_to_pass(site(wave, step), std::get<Wait>(step.action)))
      break;
    advance(wave);
  }
  return has_moved;
}

void Workgroup::finish() {
  for (Wave& wave : waves_) {
    if (!has_ended(wave))
      return site(wave, *code_[wave.next].step).report(finding::barrier, "it waits for ever");
    const WaveId id{rank_, wave.number};
    for (const Unit unit : {Unit::multiplies, Unit::copies})
      if (!cluster_.is_retired(id, unit, cluster_.open_batch(id, unit) - 1))
        machine_.report(finding::missing_wait, program_.kernel, [&] {
          return fmt::format("wave {} ends while its {} still read LDS", wave.number,
                             unit == Unit::copies ? "copies" : "multiplies");
        });
  }
  if (!cluster_.may_end(rank_))
    machine_.report(finding::missing_wait, program_.kernel, [] {
      return "a workgroup may end while another of its cluster still writes its LDS";
    });
  check_agreement();
}

void Workgroup::start(const std::array<int64_t, 3>& position) {
  position_ = position;
  machine_.spend(program_.kernel, program_.lds_bytes / 16.0 +
                                      work_per_instruction * (program_.step_count + strip_size));
  code_ = lay_out(program_.body, machine_.random());
  std::ranges::shuffle(turns_, machine_.random());
  for (Wave& wave : waves_) {
    wave.frame.forget();
    wave.next = 0;
    wave.takes_part = false;
    wave.last_batches.clear();
    wave.steps.assign(program_.step_count, {});
    for (const auto& [input, axis] : grid_inputs_)
      wave.frame.set(input, {.integer = position_.at(axis)});
  }
}

bool Workgroup::waits_at_barrier(const Wave& wave) const {
  return program_.synchronised && !has_ended(wave) &&
         std::holds_alternative<Barrier>(code_[wave.next].step->action);
}

bool Workgroup::waits_for_signal(const Wave& wave) const {
  return !has_ended(wave) && std::holds_alternative<Wait>(code_[wave.next].step->action);
}

bool Workgroup::runs_alone(const Wave& wave) const {
  return program_.synchronised && !has_ended(wave) && !waits_at_barrier(wave) &&
         !code_[wave.next].step->shared && !code_[wave.next].step->is_collective();
}

/// Runs one instruction in the waves that are furthest behind, so those that a Conditional has
/// parted meet again after it. Returns false if no wave can run.
bool Workgroup::run_together() {
  size_t next = code_.size();
  for (const Wave& wave : waves_)
    if (!waits_at_barrier(wave) && !waits_for_signal(wave))
      next = std::min(next, wave.next);
  if (next == code_.size())
    return false;
  if (code_[next].step->is_collective()) {
    run_collective(next);
    return true;
  }
  bool done = false;
  for (Wave& wave : waves_) {
    if (code_[next].step->shared && wave.next == next) {
      if (std::exchange(done, true))
        ++wave.next;
      else
        advance(wave);
    }
  }
  for (Wave* wave : turns_)
    if (wave->next == next)
      advance(*wave);
  return true;
}

void Workgroup::run_collective(size_t instruction) {
  const Step& step = *code_[instruction].step;
  std::vector<Site> sites;
  for (Wave& wave : waves_)
    if (wave.next == instruction) {
      sites.push_back(site(wave, step));
      ++wave.next;
    }
  if (sites.size() < waves_.size())
    sites.front().report(finding::barrier, "only {} of the {} waves reach it", sites.size(),
                         waves_.size());
  execute(sites, std::get<Reduction>(step.action));
}

/// No wave can run. Returns false unless those that have not ended all wait at some barrier.
bool Workgroup::release_barrier() {
  const auto waiting = std::ranges::find_if(waves_, [&](Wave& wave) { return !has_ended(wave); });
  if (waiting == waves_.end() ||
      std::ranges::any_of(waves_, [&](Wave& wave) { return waits_for_signal(wave); }))
    return false;
  for (Wave& wave : waves_)
    if (has_ended(wave) && std::exchange(wave.takes_part, false))
      site(*waiting, *code_[waiting->next].step)
          .report(finding::barrier, "wave {} ended without reaching this barrier", wave.number);
  for (Wave& wave : waves_)
    if (!has_ended(wave)) {
      wave.takes_part = true;
      ++wave.next;
    }
  cluster_.lds(rank_).pass_barrier();
  std::ranges::shuffle(turns_, machine_.random());
  return true;
}

/// Waves that ran a step equally often must have seen the same values in it.
void Workgroup::check_agreement() {
  for (const Instruction& instruction : code_) {
    const Step& step = *instruction.step;
    const StepState* first = nullptr;
    for (Wave& wave : waves_) {
      const StepState& state = wave.steps[step.number];
      if (first == nullptr || first->runs == 0)
        first = &state;
      if (state.runs == first->runs && state.agreed != first->agreed)
        site(wave, step)
            .report(finding::broken_promise, "{} not the same across the workgroup",
                    std::holds_alternative<Loop>(step.action) ? "its bounds are" : "its value is");
    }
  }
}

Site Workgroup::site(Wave& wave, const Step& step) {
  return {machine_,  program_,    step,
          position_, wave.number, wave.frame,
          cluster_,  rank_,       wave.steps[step.number].agreed};
}

void Workgroup::advance(Wave& wave) {
  const Instruction& instruction = code_[wave.next];
  const Step& step = *instruction.step;
  StepState& state = wave.steps[step.number];
  machine_.spend(step.op, work_per_instruction);
  bool jumps = false;
  switch (instruction.kind) {
  case Instruction::run:
    ++state.runs;
    perform(wave, step);
    break;
  case Instruction::enter_loop:
    ++state.runs;
    jumps = !enter_loop(wave, step);
    break;
  case Instruction::repeat_loop:
    jumps = ++state.counter < state.end;
    wave.frame.set(std::get<Loop>(step.action).counter, {.integer = state.counter});
    break;
  case Instruction::branch: {
    const Site here = site(wave, step);
    const Formula& condition = std::get<Branch>(step.action).condition;
    jumps = here.uniform(condition, here.wave_lanes(), "the condition").value_or(0) == 0;
    break;
  }
  case Instruction::jump: jumps = true;
  }
  wave.next = jumps ? instruction.target : wave.next + 1;
}

/// Until a batch of multiplies has been awaited, only further ones may use its registers.
void Workgroup::check_tiles(Wave& wave, const Site& here) {
  for (const int32_t tile : here.step.tiles)
    if (std::holds_alternative<GroupProduct>(here.step.action))
      wave.last_batches[tile] = cluster_.open_batch(here.id(), Unit::multiplies);
    else if (!cluster_.is_retired(here.id(), Unit::multiplies, wave.last_batches[tile]))
      here.report(finding::missing_wait,
                  "multiplies may still use %{}; an AwaitMultiplies is missing",
                  wave.frame.shape(tile).coordinate.name());
}

void Workgroup::perform(Wave& wave, const Step& step) {
  const Site here = site(wave, step);
  check_tiles(wave, here);
  if (const auto* assignment = std::get_if<Assignment>(&step.action)) {
    here.for_each_strip([&](Mask lanes) {
      here.write(assignment->result, 0, lanes, here.evaluate(assignment->value));
    });
  } else if (const auto* reduction = std::get_if<Reduction>(&step.action)) {
    execute({&here, 1}, *reduction);
  } else if (const auto* shuffle = std::get_if<Shuffle>(&step.action)) {
    execute(here, *shuffle);
  } else if (const auto* access = std::get_if<Access>(&step.action)) {
    wave.takes_part = wave.takes_part || access->lds;
    execute(here, *access);
  } else if (const auto* product = std::get_if<Product>(&step.action)) {
    execute(here, *product);
  } else if (const auto* copy = std::get_if<Copy>(&step.action)) {
    execute(here, *copy);
  } else if (const auto* group = std::get_if<GroupProduct>(&step.action)) {
    execute(here, *group);
    if (group->closes)
      cluster_.close_batch(here.id(), Unit::multiplies);
  } else if (const auto* retirement = std::get_if<Retirement>(&step.action)) {
    cluster_.retire(here.id(), retirement->of_copies ? Unit::copies : Unit::multiplies,
                    retirement->pending);
  } else if (const auto* arrival = std::get_if<Arrival>(&step.action)) {
    arrive(here, *arrival);
  } else if (const auto* await = std::get_if<Await>(&step.action)) {
    here.lds().land(wave.number, await->buffer,
                    await->slot ? here.uniform(*await->slot, here.wave_lanes(), "the slot")
                                : std::nullopt);
  }
}

/// Returns whether there is a first iteration.
bool Workgroup::enter_loop(Wave& wave, const Step& step) {
  const Site here = site(wave, step);
  const Loop& loop = std::get<Loop>(step.action);
  const auto begin = here.uniform(loop.begin, here.wave_lanes(), "a bound");
  const auto end = here.uniform(loop.end, here.wave_lanes(), "a bound");
  here.agree(begin.value_or(0));
  here.agree(end.value_or(0));
  if (!begin || !end || *begin >= *end)
    return false;
  machine_.require(step.op, (static_cast<double>(*end) - *begin) * work_per_instruction);
  if (const int64_t size = here.evaluate(loop.size).integer(); *begin < 0 || *end > size)
    here.report(finding::broken_promise, "it counts from {} to {}, but its counter has size {}",
                *begin, *end, size);
  StepState& state = wave.steps[step.number];
  state.counter = *begin;
  state.end = *end;
  wave.frame.set(loop.counter, {.integer = *begin});
  return true;
}

} // namespace wavesmith::interpreter
