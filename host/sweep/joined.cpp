#include "host/sweep/joined.hpp"

#include "host/io/toml_lines.hpp"

namespace wavesmith::host::sweep {
namespace {

double volume_of(const core::Setting& sizes) {
  double volume = 1;
  for (const core::Setting& size : sizes.table())
    volume *= static_cast<double>(size.integer(0, INT32_MAX));
  return volume;
}

/// That no size is greater than this case's. One that all cases share is left out.
std::string condition_for(const Variant& own, const Experiment& experiment,
                          const formula::Signature& signature) {
  std::vector<std::string> bounds;
  for (const core::Setting& size : experiment.sizes[own.size].table()) {
    const int64_t most = size.integer(0, INT32_MAX);
    const auto shares = [&](const core::Setting& sizes) {
      const core::Setting* other = sizes.find(size.key);
      return other != nullptr && other->integer(0, INT32_MAX) == most;
    };
    const formula::Index extent = signature.extent_of({size.key});
    if (!std::ranges::all_of(experiment.sizes, shares))
      bounds.push_back(fmt::format("{} <= {}", extent.name, most * extent.divisor));
  }
  return bounds.empty() ? "true" : fmt::format("{}", fmt::join(bounds, " && "));
}

} // namespace

std::vector<Series> series_of(const Experiment& experiment, Recipes& recipes) {
  std::map<std::vector<int>, Series> by_picks;
  for (const auto& [variant, problem] : open_cases(experiment, recipes)) {
    Series& series = by_picks[variant.picks];
    if (series.members.empty()) {
      const std::string sizes = experiment.size_text(variant.size);
      series.whole.label = problem.label;
      series.whole.label.replace(problem.label.find(sizes), sizes.size(), "all sizes");
    }
    series.members.push_back(variant);
  }
  std::vector<Series> all;
  for (auto& [picks, series] : by_picks) {
    std::ranges::stable_sort(series.members, {}, [&](const Variant& member) {
      return volume_of(experiment.sizes[member.size]);
    });
    if (series.members.size() > 1 && series.members.size() <= most_variants)
      all.push_back(std::move(series));
  }
  return all;
}

std::string joined_pipeline(const Series& series, const Results& results, Recipes& recipes) {
  const Experiment& experiment = results.experiment();
  std::vector<std::pair<Variant, std::string>> winners;
  for (const Variant& member : series.members)
    for (const Case& problem : results.cases())
      if (!problem.winner_file.empty() && experiment.case_of(problem.rows[0]->variant) == member)
        winners.emplace_back(member, std::filesystem::path(problem.winner_file).filename());
  if (winners.size() < 2)
    return "";
  core::Session& session = recipes.session(series.members[0]);
  const auto line = [&](std::string_view key, const std::string& value) {
    return toml_line(key, session.graph().value(value));
  };
  std::string text =
      winner_heading("by size", series.whole) + line("extends", winners.back().second);
  for (const auto& [member, file] : winners) {
    text += "\n[[variant]]\n";
    if (member != winners.back().first)
      text += line("when", condition_for(member, experiment, session.signature()));
    text += line("pipeline", file);
  }
  return text;
}

} // namespace wavesmith::host::sweep
