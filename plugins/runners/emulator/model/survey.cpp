#include "model/survey.hpp"

#include <cmath>
#include <numbers>
#include <ranges>

namespace emulator::model {
namespace {

// These two bound the time that a survey takes.
constexpr u64 most_workgroups = 8192;
constexpr u64 most_steps = 1'000'000;
constexpr u64 pilot_workgroups = 128;

// A turn is one workgroup for each die.
class Surveyor {
public:
  explicit Surveyor(Tracer& tracer)
      : tracer_(tracer), dies_(tracer.request.parameters.dies),
        workgroups_(tracer.dispatch.workgroup_count()),
        turns_(round_up(workgroups_, dies_) / dies_), wave_(tracer.follow(0, Detail::path).leader) {
  }

  // Looks at `spread` turns over the grid, and then at all of the last ones.
  Survey sample(u64 spread, u64 last) {
    Survey survey{std::vector<std::vector<Sampled>>(dies_), wave_};
    const u64 before = turns_ - std::min(last, turns_);
    const u64 strata = std::min(spread, before);
    for (u64 i = 0; i < strata; ++i) {
      const u64 first = i * before / strata;
      const u64 count = (i + 1) * before / strata - first;
      add_turn(first + scattered(i, count), count, survey);
    }
    for (u64 turn = before; turn < turns_; ++turn)
      add_turn(turn, 1, survey);
    survey.looked_at = costs_.size();
    return survey;
  }

  // Where costs lie far apart, a small sample would misjudge their mean.
  u64 affordable_turns() const {
    const auto [least, most] = std::ranges::minmax(costs_ | std::views::values);
    const u64 steps = most_steps * (most > 2 * least && costs_.size() > dies_ ? 16 : 1);
    return std::min(most_workgroups, steps * costs_.size() / steps_) / dies_;
  }

  // Data can make any single workgroup long, so no sample vouches for the rest.
  bool seems_even() const {
    return !follows_data_ && std::ranges::all_of(costs_, [&](const auto& entry) {
      return entry.second == costs_.begin()->second;
    });
  }

  double cost_of(u64 position) {
    const auto [known, is_new] = costs_.try_emplace(position);
    if (is_new) {
      const Trace trace = tracer_.follow(position, Detail::path, 1U << wave_);
      steps_ += trace.step_count();
      follows_data_ |= trace.follows_data;
      known->second = trace.waves[wave_].cost();
    }
    return known->second;
  }

private:
  void add_turn(u64 turn, u64 count, Survey& survey) {
    for (u64 position = turn * dies_; position < std::min((turn + 1) * dies_, workgroups_);
         ++position)
      survey.dies[position % dies_].push_back({position, cost_of(position), count});
  }

  Tracer& tracer_;
  u64 dies_;
  u64 workgroups_;
  u64 turns_;
  size_t wave_; // which stands for its workgroup
  std::unordered_map<u64, double> costs_;
  u64 steps_ = 0;
  bool follows_data_ = false;
};

} // namespace

u64 scattered(u64 i, u64 count) {
  return u64(std::fmod(double(i) * std::numbers::phi, 1) * double(count));
}

Survey survey_grid(Tracer& tracer, u64 slots) {
  Surveyor surveyor(tracer);
  surveyor.cost_of(0);
  const u64 pilot_turns = pilot_workgroups / tracer.request.parameters.dies;
  Survey pilot =
      surveyor.sample(std::max<u64>(std::min(pilot_turns, surveyor.affordable_turns()), 1), 1);
  if (surveyor.seems_even())
    return pilot;
  // The order of the last two rounds decides the tail.
  const u64 turns = std::max<u64>(surveyor.affordable_turns(), 2);
  const u64 last = std::min(2 * slots, turns / 2);
  return surveyor.sample(turns - last, last);
}

} // namespace emulator::model
