#include "emulator.hpp"

#include "checks/global_races.hpp"
#include "machine/call.hpp"
#include "machine/wave.hpp"

#include <algorithm>
#include <atomic>
#include <map>
#include <mutex>
#include <numeric>
#include <set>
#include <thread>
#include <utility>

namespace emulator {
namespace {

constexpr u64 max_workgroups = 1 << 24;
constexpr u64 max_launch_instructions = 5'000'000'000;
constexpr u64 max_waiting_waves = 1 << 13; // each takes a third of a MiB
// A loop that reads one place again and again may still end by its own count.
constexpr u64 patience = 1 << 18;

u64 instructions_in(const Counts& counts) {
  return std::reduce(counts.executed.begin(), counts.executed.end());
}

void add_counts(const Counts& counts, Counts& total) {
  for (size_t i = 0; i < counts.traffic.size(); ++i) {
    total.traffic[i].read_bytes += counts.traffic[i].read_bytes;
    total.traffic[i].written_bytes += counts.traffic[i].written_bytes;
  }
  for (size_t i = 0; i < counts.executed.size(); ++i)
    total.executed[i] += counts.executed[i];
  for (size_t i = 0; i < counts.seen.size(); ++i)
    total.seen[i] |= counts.seen[i];
  for (size_t i = 0; i < counts.gaps.size(); ++i)
    total.gaps[i] = nearer(total.gaps[i], counts.gaps[i]);
  total.lds_conflict_cycles += counts.lds_conflict_cycles;
}

// Runs a grid on several threads. Where workgroups disagree, the first in the grid speaks, so the
// outcome does not depend on which thread ran which.
class GridRun {
public:
  enum class Purpose { record, replay };

  GridRun(const Dispatch& dispatch, const Options& options, GlobalRaces& races, Purpose purpose)
      : dispatch_(dispatch), options_(options), races_(races), purpose_(purpose),
        report_{.counts = no_counts(dispatch)}, end_(dispatch.workgroup_count()) {}

  Report run() {
    if (end_ > max_workgroups)
      refuse(
          "{} has {} workgroups, and the emulator runs at most {}; use smaller sizes, or --model",
          dispatch_.kernel.name, end_, max_workgroups);
    while (!failure_ && (next_ < end_ || !waiting_.empty())) {
      start_workgroups();
      if (!failure_)
        resume_waiting();
    }
    if (failure_)
      std::rethrow_exception(failure_);
    report_findings();
    return std::move(report_);
  }

private:
  struct Sighting {
    std::pair<u64, size_t> order; // the workgroup, then the order in which it found them
    Finding finding;
  };

  // Those that wait for a flag are set aside, and keep their places on the device.
  void start_workgroups() {
    const u64 wanted =
        options_.threads != 0 ? options_.threads : std::thread::hardware_concurrency();
    const u64 threads =
        std::min({wanted, end_ - next_, capacity_ - std::min(capacity_, next_ - ended_)});
    std::vector<std::jthread> helpers;
    for (u64 i = 1; i < threads; ++i)
      helpers.emplace_back([this] { work(); });
    work();
  }

  std::optional<u64> take_position() {
    const std::scoped_lock lock(mutex_);
    return next_ < end_ && next_ - ended_ < capacity_ ? std::optional(next_++) : std::nullopt;
  }

  void work() {
    std::optional<u64> position;
    try {
      std::unique_ptr<Workgroup> group;
      while ((position = take_position())) {
        if (!group)
          group = std::make_unique<Workgroup>(dispatch_);
        group->accesses.replayed = purpose_ == Purpose::replay ? &races_ : nullptr;
        group->start(*position);
        if (!run_workgroup(*group))
          set_aside(std::exchange(group, nullptr));
      }
      if (const std::scoped_lock lock(mutex_); group)
        add_counts(group->counts, report_.counts);
    } catch (...) {
      const std::scoped_lock lock(mutex_);
      if (position.value_or(0) < end_) {
        end_ = position.value_or(0);
        failure_ = std::current_exception();
      }
    }
  }

  void set_aside(std::unique_ptr<Workgroup> group) {
    const std::scoped_lock lock(mutex_);
    capacity_ = std::min(options_.capacity(dispatch_), max_waiting_waves / dispatch_.wave_count());
    waiting_.emplace(group->position, std::move(group));
  }

  void resume_waiting() {
    // More than a few looks at a flag take.
    const u64 headway = u64{1024} * dispatch_.wave_count();
    for (auto entry = waiting_.begin(); entry != waiting_.end();) {
      Workgroup& group = *entry->second;
      const u64 before = group.spent;
      const bool ended = run_workgroup(group);
      in_vain_ = ended || group.spent - before > headway ? 0 : in_vain_ + 1;
      if (in_vain_ > patience + waiting_.size())
        refuse_deadlock();
      if (ended)
        add_counts(group.counts, report_.counts);
      entry = ended ? waiting_.erase(entry) : std::next(entry);
    }
  }

  [[noreturn]] void refuse_deadlock() const {
    const Workgroup& group = *waiting_.begin()->second;
    const Wave& wave = **std::ranges::find(group.waves, Status::running, &Wave::status);
    refuse("{} seems endless: {} waits at {} for a flag that no running workgroup sets{}",
           dispatch_.kernel.name, dispatch_.name_wave(group.position, wave.index),
           wave.current->describe(),
           next_ == end_
               ? ""
               : fmt::format("; only {} of its {} workgroups can run at once", capacity_, end_));
  }

  // The first workgroup stands for all, so that a launch that is far too long ends at once.
  void spend(u64 instructions, u64 position) {
    const u64 most = std::max(max_launch_instructions, options_.instruction_limit);
    const u64 so_far = spent_ += instructions;
    if (so_far > most || (position == 0 && instructions > most / dispatch_.workgroup_count()))
      refuse("{} takes more than the emulator's limit of {} instructions for a launch; use smaller "
             "sizes, or --model",
             dispatch_.kernel.name, most);
  }

  // Returns whether it ended.
  bool run_workgroup(Workgroup& group) {
    const u64 position = group.position;
    const u64 before = instructions_in(group.counts);
    bool ended = false;
    try {
      ended = group.run(options_.instruction_limit);
    } catch (const Refusal& refusal) {
      if (group.findings.empty())
        throw;
      const Finding& first = group.findings.front(); // often the cause
      refuse("{}; before that, `{}` at {:#x}: {}", refusal.what(), first.instruction, first.offset,
             first.message);
    }
    spend(instructions_in(group.counts) - before, position);
    if (ended)
      collect(group);
    return ended;
  }

  void collect(Workgroup& group) {
    const u64 position = group.position;
    if (purpose_ == Purpose::record)
      races_.add(position, group.accesses.finish(group));
    const std::scoped_lock lock(mutex_);
    ++ended_;
    for (size_t i = 0; i < group.findings.size(); ++i) {
      const Sighting sighting{{position, i}, group.findings[i]};
      const u64 key = Workgroup::finding_key(sighting.finding.kind, sighting.finding.offset);
      Sighting& kept = sightings_.try_emplace(key, sighting).first->second;
      if (sighting.order < kept.order)
        kept = sighting;
    }
  }

  void report_findings() {
    std::map<std::pair<u64, size_t>, Finding> ordered;
    for (const auto& [key, sighting] : sightings_)
      ordered.emplace(sighting.order, sighting.finding);
    for (const auto& [order, finding] : ordered)
      report_.findings.push_back(finding);
  }

  const Dispatch& dispatch_;
  const Options& options_;
  GlobalRaces& races_;
  const Purpose purpose_;
  Report report_;
  u64 next_ = 0;
  u64 ended_ = 0;
  u64 capacity_ = max_workgroups;
  std::map<u64, std::unique_ptr<Workgroup>> waiting_; // by position
  u64 in_vain_ = 0; // turns that they have had since one got any further
  std::atomic<u64> spent_ = 0;
  u64 end_; // falls to the first workgroup that fails
  std::mutex mutex_;
  std::exception_ptr failure_;
  std::map<u64, Sighting> sightings_;
};

// A wide load may run on into bytes that another wave writes, and then drop them. To tell, the
// launch is replayed with every byte of a racing read taken as uninitialised. That stores nothing,
// and so sees other data; it clears the reads only if it still goes the same way.
bool uses_racing_reads(const Dispatch& dispatch, const Options& options, GlobalRaces& races,
                       const Counts& counts) {
  if (!races.has_racing_reads())
    return false;
  try {
    const Report replay = GridRun(dispatch, options, races, GridRun::Purpose::replay).run();
    return replay.counts.executed != counts.executed ||
           std::ranges::count(replay.findings, Kind::uninitialised, &Finding::kind) != 0;
  } catch (const Refusal&) {
    return true;
  }
}

Report run_launch(const Dispatch& dispatch, const Options& options) {
  GlobalRaces races;
  Report report = GridRun(dispatch, options, races, GridRun::Purpose::record).run();
  const bool reads_matter = uses_racing_reads(dispatch, options, races, report.counts);
  std::ranges::move(races.findings(dispatch, reads_matter), std::back_inserter(report.findings));
  return report;
}

} // namespace

Resources resources_of(Call& call) {
  Resources most;
  for (const ws_launch& launch : call.launches) {
    const Dispatch dispatch(call.object, call.program, {}, launch);
    const Resources& own = dispatch.kernel.resources;
    most = {std::max(most.vgpr, own.vgpr), std::max(most.agpr, own.agpr),
            std::max(most.sgpr, own.sgpr), std::max(most.lds_bytes, u32(dispatch.lds_bytes)),
            std::max(most.scratch_bytes, own.scratch_bytes)};
  }
  return most;
}

Report emulate(Call& call, const Options& options) {
  Report report;
  report.counts.traffic.resize(call.run.tensor_count);
  report.counts.seen.resize(call.program.instructions().size());
  report.counts.gaps.resize(call.program.instructions().size(), no_gap);
  std::set<u64> reported; // two launches may run the same code
  for (const ws_launch& launch : call.launches) {
    const Dispatch dispatch(call.object, call.program, {call.run, call.addresses}, launch);
    const Report own = run_launch(dispatch, options);
    add_counts(own.counts, report.counts);
    for (const Finding& finding : own.findings)
      if (reported.insert(Workgroup::finding_key(finding.kind, finding.offset)).second)
        report.findings.push_back(finding);
  }
  // A race or a missing wait often leads to these two kinds, so the likely cause goes first.
  std::ranges::stable_partition(report.findings, [](const Finding& finding) {
    return finding.kind != Kind::uninitialised && finding.kind != Kind::out_of_bounds;
  });
  return report;
}

} // namespace emulator
