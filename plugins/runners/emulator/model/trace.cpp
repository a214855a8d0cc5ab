#include "model/trace.hpp"

#include <algorithm>
#include <map>

namespace emulator::model {

std::pair<size_t, size_t> Loop::steady() const {
  const size_t whole = starts.size() - 1;
  const size_t last = whole - std::min<size_t>(whole / 4, 3);
  const size_t count = last - last / 2;
  return {last - (count > 2 ? count / 2 * 2 : count), last};
}

std::vector<double> WaveTrace::weights() const {
  std::vector<double> weights(steps.size(), 1);
  for (const Skip& skip : skips)
    for (size_t i = skip.from; i < skip.to; ++i)
      weights[i] *= double(1 + skip.times);
  return weights;
}

double WaveTrace::cost() const {
  const std::vector<double> times = weights();
  double sum = 0;
  for (size_t i = 0; i < steps.size(); ++i)
    sum += times[i] * steps[i].cycles;
  return sum;
}

// The one with most iterations, of those that do at least half as much matrix work as any other
// does. Without matrix work, all instructions count.
void WaveTrace::choose_main_loop(std::span<const Loop> loops) {
  const std::vector<double> times = weights();
  const bool multiplies = std::ranges::count(steps, Op::matrix, &Step::op) != 0;
  std::vector<double> before{0};
  for (size_t i = 0; i < steps.size(); ++i)
    before.push_back(before.back() + (!multiplies || steps[i].op == Op::matrix ? times[i] : 0));
  struct Visits {
    double work = 0;
    double iterations = 0;
    const Loop* longest = nullptr;
  };
  std::map<u64, Visits> by_branch;
  double most = 0;
  for (const Loop& loop : loops) {
    Visits& visits = by_branch[loop.branch];
    visits.work += before[loop.starts.back()] - before[loop.starts.front()];
    visits.iterations += double(loop.iterations - 1) * times[loop.starts.front()];
    if (visits.longest == nullptr || loop.iterations > visits.longest->iterations)
      visits.longest = &loop;
    most = std::max(most, visits.work);
  }
  Visits main;
  for (const auto& [branch, visits] : by_branch)
    if (most > 0 && 2 * visits.work >= most && visits.iterations > main.iterations)
      main = visits;
  if (main.longest != nullptr)
    main_loop = *main.longest;
}

size_t Trace::step_count() const {
  size_t count = 0;
  for (const WaveTrace& wave : waves)
    count += wave.steps.size();
  return count;
}

} // namespace emulator::model
