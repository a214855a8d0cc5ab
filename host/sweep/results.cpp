#include "host/sweep/results.hpp"

#include "core/formats.hpp"

#include <fstream>

namespace wavesmith::host::sweep {
namespace {

constexpr std::string_view heading_start = "# The winner of a sweep: variant ";
constexpr std::string_view before_label = ", for ";

/// "m=16,n=8 gfx942 beta=0.5" gives "m16-n8-gfx942-beta0.5".
std::string file_stem(std::string label) {
  constexpr size_t longest = 150;
  std::erase(label, '=');
  std::ranges::replace_if(
      label, [](unsigned char c) { return std::isalnum(c) == 0 && c != '.' && c != '_'; }, '-');
  return label.substr(0, longest);
}

/// Repeats the check that a variant failed, or else its measurement.
std::string command_for(Flags flags, const Record& record) {
  if (const std::string repeat = record.text("repeat_flags"); !repeat.empty()) {
    flags.data.seed = 0; // they have their own
    return run_command_line(flags) + " " + repeat;
  }
  const std::string start = run_command_line(flags) + " --size ";
  if (record["checked_size"] && record["status"].string() != "right")
    return start + std::string(record["checked_size"].string());
  return start + flags.data.sizes[0] + (record["ran_on"] ? " --time-only" : " --model");
}

} // namespace

std::string one_line(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  // Terminals obey U+0080 to U+009F too.
  for (size_t at = 0; (at = text.find('\xc2', at)) != std::string::npos; ++at)
    if ((text[at + 1] & 0xe0) == 0x80)
      text.replace(at, 2, " ");
  return text;
}

std::string winner_heading(const std::string& variant, const Case& problem) {
  return fmt::format("{}{}{}{}.\n", heading_start, variant, before_label, one_line(problem.label));
}

bool is_winner_file(const std::filesystem::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  const size_t at = line.find(before_label);
  if (!line.starts_with(heading_start) || at == std::string::npos || !line.ends_with('.'))
    return false;
  line.pop_back();
  return file_stem(line.substr(at + before_label.size())) == file.stem();
}

std::map<Variant, Case> open_cases(const Experiment& experiment, Recipes& recipes) {
  std::map<Variant, Case> cases;
  for (const Variant& variant : experiment.cases())
    cases[variant];
  std::set<std::string> stems;
  for (auto& [variant, problem] : cases) {
    problem.target = recipes.session(variant).target().at("name").text;
    std::string plain = experiment.size_text(variant.size) + " " + problem.target;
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

Record Results::describe(const Row& row, bool with_main_loop) const {
  Record stored = store_.at(row.entry.key);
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
  for (const auto& [key, value] : stored.fields().entries())
    if (!formula::has({"format", "program", "question", "speedup", "timed_with",
                       "holds_up_to_limit", "holds_under", "ran_on", "awaits_full_check",
                       "repeat_flags"},
                      key) &&
        (with_main_loop || key != "main_loop"))
      fields.emplace_back(key, value);
  fields.emplace_back("command", command_for(recipes_.flags(row.variant), stored));
  return std::move(stored).with(fields);
}

std::string Results::winner_pipeline(const Case& problem) const {
  const Row& winner = *problem.rows[0];
  return winner_heading(std::to_string(winner.id), problem) +
         recipes_.pipeline_file(winner.variant);
}

} // namespace wavesmith::host::sweep
