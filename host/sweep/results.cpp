#include "host/sweep/results.hpp"

#include "core/formats.hpp"
#include "host/sweep/command_lines.hpp"

namespace wavesmith::host::sweep {
namespace {

/// "m=16,n=8 gfx942 beta=0.5" gives "m16-n8-gfx942-beta0.5".
std::string file_stem(std::string label) {
  constexpr size_t longest = 150;
  std::erase(label, '=');
  std::ranges::replace_if(
      label, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  return label.substr(0, longest);
}

} // namespace

std::map<Variant, Case> open_cases(const Experiment& experiment, Recipes& recipes) {
  std::map<Variant, Case> cases;
  for (const Variant& variant : experiment.cases())
    cases[variant];
  std::set<std::string> stems;
  for (auto& [variant, problem] : cases) {
    problem.target = recipes.session(variant).target().at("name").text;
    const std::string product = recipes.product(variant);
    std::string plain =
        experiment.size_text(variant.size) + " " + (product.empty() ? problem.target : product);
    for (const Choice* choice : experiment.choices(variant))
      if (choice->subject == Subject::Scalar)
        plain += fmt::format(" {}={}", choice->key, choice->text());
    // Two target files may give one name.
    problem.label = plain;
    for (int repeat = 2; !stems.insert(file_stem(problem.label)).second; ++repeat)
      problem.label = fmt::format("{} {}", repeat, plain);
  }
  return cases;
}

std::string winner_file_of(const Case& problem) {
  return "winners/" + file_stem(problem.label) + ".toml";
}

Results::Results(const Experiment& experiment, Recipes& recipes, const Store& store,
                 const Entries& entries)
    : experiment_(experiment), recipes_(recipes), store_(store) {
  std::map<Variant, std::vector<const Entries::value_type*>> by_case;
  for (const auto& item : entries)
    by_case[experiment.case_of(item.first)].push_back(&item);
  rows_.reserve(entries.size()); // cases point at them
  std::map<Variant, Case> all_cases = open_cases(experiment, recipes);
  for (const auto& [problem, items] : by_case) {
    std::vector<Row*> rows;
    for (const auto* item : items)
      rows.push_back(
          &rows_.emplace_back(Row{item->first, item->second, rows_.size() + 1, cases_.size()}));
    Case& opened = all_cases.at(problem);
    compare(rows, entries, opened);
    cases_.push_back(std::move(opened));
  }
}

void Results::compare(std::span<Row*> rows, const Entries& entries, Case& problem) {
  const std::optional<Variant> baseline = experiment_.baseline_of(rows[0]->variant);
  const auto found = baseline ? entries.find(*baseline) : entries.end();
  const std::optional<double> base_seconds =
      found != entries.end() ? found->second.seconds : std::nullopt;
  for (Row* row : rows) {
    row->is_baseline = row->variant == baseline;
    if (base_seconds && row->entry.seconds)
      row->speedup = row->entry.speedup.value_or(*base_seconds / *row->entry.seconds);
  }
  // The baseline goes first, so that it wins a tie and gives its name to its code.
  std::ranges::stable_partition(rows, &Row::is_baseline);
  std::map<std::string_view, size_t> first_with;
  for (Row* row : rows)
    if (const auto [first, is_new] = first_with.emplace(row->entry.code, row->id);
        !is_new && !row->entry.code.empty())
      row->same_code_as = first->second;
  std::ranges::stable_sort(rows, {}, [](const Row* row) {
    return std::tuple(!row->entry.is_right(), row->entry.status == "refused",
                      row->speedup ? 1 / *row->speedup : row->entry.seconds.value_or(0));
  });
  for (Row* row : rows) {
    problem.rows.push_back(row);
    row->rank = row->entry.is_right() ? problem.rows.size() : 0;
  }
  if (rows[0]->rank == 1)
    problem.winner_file = winner_file_of(problem);
}

size_t Results::count(std::string_view status) const {
  return std::ranges::count_if(rows_, [&](const Row& row) { return row.entry.status == status; });
}

Record Results::describe(const Row& row) const {
  Record record = stored(row);
  Fields settings;
  for (size_t i = 0; i < experiment_.axes.size(); ++i)
    if (const int pick = row.variant.picks[i]; pick != Variant::unset)
      settings.emplace_back(experiment_.axes[i].key,
                            experiment_.axes[i].choices[pick].value.data());
  const Case& problem = cases_[row.case_index];
  Fields fields{{"format", core::results_format.version},
                {"id", row.id},
                {"case", problem.label},
                {"size", experiment_.sizes[row.variant.size].data()},
                {"target", problem.target},
                {"settings", settings},
                {"ok", row.entry.is_right()},
                {"baseline", row.is_baseline},
                {"winner", row.rank == 1}};
  if (row.rank != 0)
    fields.emplace_back("rank", row.rank);
  if (row.speedup)
    fields.emplace_back("speedup", *row.speedup);
  if (row.same_code_as != 0)
    fields.emplace_back("same_code_as", row.same_code_as);
  for (const auto& [key, value] : record.fields().entries())
    if (!formula::has({"format", "program", "question", "speedup", "timed_with",
                       "holds_up_to_limit", "holds_under", "ran_on", "awaits_full_check",
                       "repeat_flags", "main_loop"},
                      key))
      fields.emplace_back(key, value);
  fields.emplace_back("command", rerun_command(recipes_.flags(row.variant), record));
  return std::move(record).with(fields);
}

} // namespace wavesmith::host::sweep
