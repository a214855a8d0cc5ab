#include "range.hpp"

#include <bit>
#include <cmath>
#include <utility>

namespace wavesmith::tiling {

namespace {

constexpr size_t most_variants = 8;
/// A variant that gains less is not worth its code, and a change of variant not its condition.
constexpr double least_gain = 1.02;

/// Those at which a tile's edge may fall, `per_octave` of them from each power of two to the next.
Sizes sizes_between(int64_t least, int64_t most, int64_t per_octave) {
  constexpr int64_t least_edge = 16;
  Sizes sizes;
  for (int64_t size = least_edge; size < most;
       size += std::max<int64_t>(least_edge, std::bit_floor<uint64_t>(size) / per_octave))
    if (size >= least)
      sizes.push_back(size);
  sizes.push_back(most);
  return sizes;
}

struct Candidate {
  int64_t size; ///< that it is tuned for
  std::vector<Timing> kernels;
  std::vector<double> loss; ///< at each size, over the best of all candidates
};

class Planner {
public:
  explicit Planner(Graph graph) : graph_(graph), given_(graph.root().get("for_size")) {
    const auto [name, ends] = graph.root().get("for_range").entries().at(0);
    name_ = name;
    least_ = ends.integers().at(0);
    most_ = ends.integers().at(1);
    const int64_t octaves = std::bit_width<uint64_t>(most_ / std::max<int64_t>(least_, 16));
    sizes_ = sizes_between(least_, most_, octaves > 12 ? 8 : 32);
    probes_ = sizes_between(least_, most_, octaves > 12 ? 2 : 4);
  }

  void run(const std::function<std::vector<Tuned>()>& tune) {
    gather(tune);
    if (!candidates_.empty()) {
      rate();
      graph_.root().set("variants", describe(choose()));
    }
    graph_.root().set("for_size", given_);
  }

private:
  void expect(int64_t size) const {
    Fields sizes = fields_of(given_);
    std::erase_if(sizes, [&](const auto& entry) { return entry.first == name_; });
    sizes.emplace_back(name_, size);
    graph_.root().set("for_size", sizes);
  }

  void gather(const std::function<std::vector<Tuned>()>& tune) {
    std::set<std::string> names;
    for (const int64_t size : probes_) {
      expect(size);
      Candidate candidate{size};
      std::string name;
      for (const Tuned& kernel : tune()) {
        name += kernel.name;
        candidate.kernels.push_back(kernel.timing);
      }
      if (!name.empty() && names.insert(name).second)
        candidates_.push_back(candidate);
    }
  }

  void rate() {
    for (const int64_t size : sizes_) {
      expect(size);
      double least = INFINITY;
      for (Candidate& candidate : candidates_) {
        double cycles = 0;
        for (const Timing& kernel : candidate.kernels)
          cycles += kernel();
        least = std::min(least, candidate.loss.emplace_back(cycles));
      }
      for (Candidate& candidate : candidates_)
        candidate.loss.back() /= least;
    }
  }

  size_t best_at(size_t point, const std::vector<size_t>& chosen) const {
    return std::ranges::min(chosen, {}, [&](size_t one) { return candidates_[one].loss[point]; });
  }

  double worst_loss(const std::vector<size_t>& chosen) const {
    double worst = 1;
    for (size_t point = 0; point < sizes_.size(); ++point)
      worst = std::max(worst, candidates_[best_at(point, chosen)].loss[point]);
    return worst;
  }

  /// The worst sizes count most.
  double badness(const std::vector<size_t>& chosen) const {
    double sum = 0;
    for (size_t point = 0; point < sizes_.size(); ++point) {
      const double excess = candidates_[best_at(point, chosen)].loss[point] - 1;
      sum += excess * excess * excess;
    }
    return sum;
  }

  /// Puts the best candidate at one place. Returns whether that is another.
  bool improve(std::vector<size_t>& chosen, size_t place) const {
    const size_t before = chosen[place];
    std::pair best{badness(chosen), before};
    for (chosen[place] = 0; chosen[place] < candidates_.size(); ++chosen[place])
      if (const double own = badness(chosen); own < best.first)
        best = {own, chosen[place]};
    return (chosen[place] = best.second) != before;
  }

  std::vector<size_t> choose() const {
    std::vector<size_t> chosen;
    while (chosen.size() < most_variants && (chosen.empty() || worst_loss(chosen) > least_gain)) {
      chosen.push_back(0);
      improve(chosen, chosen.size() - 1);
    }
    for (bool changed = true; std::exchange(changed, false);)
      for (size_t place = 0; place < chosen.size(); ++place)
        changed |= improve(chosen, place);
    return chosen;
  }

  /// Sizes outside the range go to the variant of its nearer end.
  std::vector<Fields> describe(const std::vector<size_t>& chosen) const {
    const Expr size = graph_.find(name_);
    std::map<size_t, Expr> conditions;
    for (size_t first = 0, point = 0; first < sizes_.size(); first = point) {
      const size_t own = best_at(first, chosen);
      while (point < sizes_.size() &&
             candidates_[own].loss[point] <=
                 least_gain * candidates_[best_at(point, chosen)].loss[point])
        ++point;
      const Expr always = graph_.boolean(true);
      const Expr within = (first == 0 ? always : less(sizes_[first - 1], size)) &
                          (point == sizes_.size() ? always : less_equal(size, sizes_[point - 1]));
      Expr& condition = conditions.try_emplace(own, graph_.boolean(false)).first->second;
      condition = condition | within;
    }
    std::vector<Fields> variants;
    variants.reserve(conditions.size());
    for (const auto& [own, condition] : conditions)
      variants.push_back({{"size", candidates_[own].size}, {"when", condition}});
    graph_.remark(
        "{} variants serve {} from {} to {}, at most an estimated {:.0f}% behind the best",
        variants.size(), name_, least_, most_, 100 * (worst_loss(chosen) - 1));
    return variants;
  }

  Graph graph_;
  Value given_;
  std::string name_;
  int64_t least_;
  int64_t most_;
  Sizes sizes_;  ///< at which candidates are rated
  Sizes probes_; ///< for which they are tuned
  std::vector<Candidate> candidates_;
};

} // namespace

void plan_variants(Graph graph, const std::function<std::vector<Tuned>()>& tune) {
  Planner(graph).run(tune);
}

} // namespace wavesmith::tiling
