#include "host/sweep/experiment_file.hpp"

#include "core/pipeline/format_key.hpp"
#include "core/pipeline/loader.hpp"
#include "core/pipeline/spellings.hpp"
#include "host/sweep/size_list.hpp"

#include <wavesmith/draft/suggest.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace wavesmith::host::sweep {
namespace {

using core::Setting;

constexpr int64_t max_variants = 1'000'000;
constexpr int64_t max_cases = 10'000;
constexpr size_t max_keys = 100;
constexpr int64_t default_rounds = 5;

std::vector<std::string> file_keys() {
  return {"format",   "kernel",   "sizes",  "vary",       "baseline",    "search",
          "target",   "pipeline", "skip",   "set",        "plugin_path", "runner",
          "for_size", "seed",     "rounds", "time_limit", "titles"};
}

Subject subject_of(const std::string& key) {
  return key == "target"                      ? Subject::Target
         : key == "pipeline"                  ? Subject::Pipeline
         : key == "skip"                      ? Subject::Skip
         : key.find('.') != std::string::npos ? Subject::Option
                                              : Subject::Scalar;
}

/// A dotted key is a table unless it is quoted; both spellings mean one option.
std::vector<Setting> flattened(const Setting* table) {
  std::vector<Setting> entries;
  if (table == nullptr)
    return entries;
  for (const Setting& entry : table->table()) {
    if (entry.kind != WS_VALUE_TABLE) {
      entries.push_back(entry);
      continue;
    }
    refuse_if_misplaced(entry);
    if (entry.items.empty())
      entry.refuse("'{}' names no option; write PASS.OPTION", entry.key);
    for (const Setting& inner : entry.items)
      entries.emplace_back(inner).key = entry.key + "." + inner.key;
  }
  if (entries.size() > max_keys)
    table->refuse("'{}' holds at most {} keys", table->key, max_keys);
  std::set<std::string_view> keys;
  for (const Setting& entry : entries)
    if (!keys.insert(entry.key).second)
      entry.refuse("'{}' is given twice", entry.key);
  return entries;
}

Choice choice_of(const std::string& key, const Setting& value) {
  Choice choice{subject_of(key), key, value};
  if (choice.subject == Subject::Target || choice.subject == Subject::Pipeline)
    value.string();
  if (choice.subject == Subject::Target)
    choice.value = core::plain_target_name(core::Installation(core::executable_root()), value);
  if (choice.subject == Subject::Skip && value.kind != WS_VALUE_LIST)
    value.refuse("a value of 'skip' is a list of passes; to vary it, write [[], [\"Pass\"]]");
  if (choice.subject == Subject::Skip)
    for (const Setting& pass : value.items)
      pass.string();
  return choice;
}

Axis* find_axis(Experiment& experiment, const std::string& key) {
  const auto found = std::ranges::find(experiment.axes, key, &Axis::key);
  return found == experiment.axes.end() ? nullptr : &*found;
}

/// Skips add up, so some may be fixed while others vary.
void refuse_if_fixed(const Experiment& experiment, const Setting& entry) {
  if (subject_of(entry.key) != Subject::Skip &&
      std::ranges::count(experiment.fixed, entry.key, &Choice::key) != 0)
    entry.refuse("'{}' is given twice", entry.key);
}

void read_axis(Experiment& experiment, const Setting& entry) {
  if (entry.kind != WS_VALUE_LIST || entry.items.empty()) {
    refuse_if_misplaced(entry);
    entry.refuse("'{}' takes a list of the values to try", entry.key);
  }
  refuse_if_fixed(experiment, entry);
  Axis axis{subject_of(entry.key), entry.key, {}, entry.items.size()};
  std::set<std::string> seen;
  for (const Setting& value : entry.items) {
    const Choice& choice = axis.choices.emplace_back(choice_of(entry.key, value));
    if (!seen.insert(choice.toml()).second)
      value.refuse("'{}' has the value {} twice", entry.key, choice.toml());
  }
  experiment.axes.push_back(std::move(axis));
}

std::vector<Choice> choices_in(const Flags& flags) {
  std::vector<Choice> choices;
  for (const auto& [key, word] : {std::pair{"target", flags.target}, {"pipeline", flags.pipeline}})
    if (!word.empty())
      choices.push_back(
          choice_of(key, core::word_setting(word, fmt::format("--{} {}", key, word))));
  for (const std::string& pass : flags.skips) {
    Setting list{.kind = WS_VALUE_LIST, .items = {core::word_setting(pass, "--skip " + pass)}};
    choices.push_back(choice_of("skip", list));
  }
  for (const std::string& text : flags.settings) {
    const size_t equals = text.find('=');
    const std::string key = text.substr(0, equals);
    if (equals == std::string::npos || subject_of(key) != Subject::Option)
      refuse("--set {}: write it as PASS.OPTION=VALUE", text);
    choices.push_back(
        choice_of(key, core::parse_value(key, text.substr(equals + 1), "--set " + text)));
  }
  return choices;
}

void override_with(Experiment& experiment, const Choice& choice) {
  const auto is_replaced = [&](const auto& other) {
    return other.key == choice.key && choice.subject != Subject::Skip;
  };
  std::erase_if(experiment.fixed, is_replaced);
  std::erase_if(experiment.axes, is_replaced);
  experiment.fixed.push_back(choice);
}

void read_baseline(Experiment& experiment, const Setting& table, const std::vector<Choice>& flags) {
  std::vector<int> picks(experiment.axes.size(), Variant::unset);
  for (const Setting& entry : flattened(&table)) {
    const Choice choice = choice_of(entry.key, entry);
    if (choice.subject != Subject::Skip && std::ranges::count(flags, entry.key, &Choice::key) != 0)
      continue;
    if (find_axis(experiment, entry.key) == nullptr) {
      experiment.axes.push_back({choice.subject, entry.key, {}, 0});
      picks.push_back(Variant::unset);
    }
    Axis& axis = *find_axis(experiment, entry.key);
    const size_t position =
        std::ranges::find(axis.choices, choice.toml(), &Choice::toml) - axis.choices.begin();
    if (position == axis.choices.size())
      axis.choices.push_back(choice);
    picks[&axis - experiment.axes.data()] = static_cast<int>(position);
  }
  experiment.baseline = picks;
}

/// A flag may have replaced an axis, whose title is then idle.
void read_titles(Experiment& experiment, const Setting& file) {
  std::vector<std::string> known;
  for (const char* table : {"vary", "baseline"})
    for (const Setting& entry : flattened(file.find(table)))
      known.push_back(entry.key);
  for (const Setting& entry : flattened(file.find("titles"))) {
    if (!formula::has(known, entry.key))
      entry.refuse("'{}' has a title, but is no axis{}", entry.key, suggest(entry.key, known));
    const std::string& title = entry.string();
    if (Axis* axis = find_axis(experiment, entry.key))
      axis->title = title;
  }
}

SearchPlan read_search(const Setting& table) {
  table.allow_only({"budget", "seed", "method"});
  const Setting* method = table.find("method");
  if (method != nullptr && method->string() != "evolve" && method->string() != "random")
    method->refuse("'method' is \"evolve\" or \"random\"");
  const Setting* seed = table.find("seed");
  return {table.at("budget").integer(1, max_variants),
          static_cast<uint64_t>(seed != nullptr ? seed->integer(0, INT64_MAX) : 0),
          method == nullptr || method->text == "evolve"};
}

void read_sizes(Experiment& experiment, const Setting& sizes) {
  if (sizes.kind == WS_VALUE_STRING) {
    experiment.size_list = sizes;
    return;
  }
  if (sizes.list().empty())
    sizes.refuse("'sizes' needs at least one table, such as {{ m = 4096, n = 4096, k = 4096 }}");
  std::set<std::map<std::string, int64_t>> seen;
  for (const Setting& size : sizes.items) {
    std::map<std::string, int64_t> values;
    for (const Setting& index : size.table())
      values[index.key] = index.integer(1, INT32_MAX);
    experiment.sizes.push_back(size);
    if (!seen.insert(std::move(values)).second)
      size.refuse("'sizes' has {} twice", experiment.size_text(experiment.sizes.size() - 1));
  }
}

double seconds_in(const Setting& limit) {
  if (limit.kind != WS_VALUE_INTEGER && limit.kind != WS_VALUE_REAL)
    limit.refuse("'{}' takes a number of seconds", limit.key);
  const double seconds =
      limit.kind == WS_VALUE_REAL ? limit.scalar.real : static_cast<double>(limit.scalar.integer);
  if (std::isnan(seconds) || seconds < 0 || seconds > INT32_MAX)
    limit.refuse("'{}' takes a number from 0 to {}, not {}", limit.key, INT32_MAX, seconds);
  return seconds;
}

void read_running(Experiment& experiment, const Setting& file, const Flags& flags) {
  const auto integer = [&](const char* key, int64_t min, int64_t max, int64_t fallback) {
    return file.find(key) != nullptr ? file.at(key).integer(min, max) : fallback;
  };
  experiment.plugin_path = flags.plugin_path;
  for (const Setting& folder : file.list_at("plugin_path")) {
    if (!flags.merge && !std::filesystem::is_directory(core::path_in(folder)))
      folder.refuse("there is no plugin folder {}", core::path_in(folder).string());
    experiment.plugin_path.push_back(core::path_in(folder));
  }
  if (!flags.runner.empty())
    experiment.runner = core::word_setting(flags.runner, "--runner " + flags.runner);
  else if (const Setting* runner = file.find("runner"))
    experiment.runner = *runner;
  experiment.for_size = file.find("for_size") != nullptr && file.at("for_size").boolean();
  experiment.retry_failed = flags.retry_failed;
  experiment.seed = integer("seed", 0, UINT32_MAX, 0);
  experiment.rounds = integer("rounds", 1, 1000, default_rounds);
  const Setting* limit = file.find("time_limit");
  experiment.time_limit =
      flags.time_limit.value_or(limit != nullptr ? seconds_in(*limit) : default_time_limit);
}

void check_count(const Experiment& experiment) {
  const Setting file{.origin = experiment.file};
  double cases = std::max<double>(experiment.sizes.size(), 1);
  for (const Axis& axis : experiment.axes)
    cases *= axis.splits_cases() ? std::max<double>(axis.varied, 1) : 1;
  if (cases > max_cases)
    file.refuse("the sizes, targets and scalars make {:.0f} cases, and a sweep holds at most {}",
                cases, max_cases);
  if (experiment.grid_size() == UINT64_MAX)
    file.refuse("the axes span 2^64 variants or more, too many even to search; shorten one");
  auto each = static_cast<double>(experiment.grid_size());
  if (experiment.search)
    each = std::min(each, static_cast<double>(experiment.search->budget));
  if (cases * each > max_variants)
    file.refuse("this makes {:.0f} variants, and a sweep holds at most {}; shorten an axis, or try "
                "fewer with a 'budget' in [search]",
                cases * each, max_variants);
}

void check_files(const Experiment& experiment) {
  experiment.kernel.blame([&] { core::read_file(core::path_in(experiment.kernel)); });
  if (const std::optional<Setting>& list = experiment.size_list;
      list && !std::filesystem::exists(core::path_in(*list)))
    list->refuse("there is no file {}; 'sizes' is a CSV file's path, or a list of tables",
                 core::path_in(*list).string());
  const core::Installation installation(core::executable_root());
  for (const Choice* choice : experiment.all_choices())
    if (choice->subject == Subject::Target || choice->subject == Subject::Pipeline)
      installation.find(choice->key, choice->value);
}

} // namespace

void refuse_if_misplaced(const Setting& entry) {
  if (subject_of(entry.key) == Subject::Scalar && std::ranges::count(file_keys(), entry.key) != 0)
    entry.refuse("'{}' is a key of the whole experiment: it cannot vary, and goes above the first "
                 "[table]",
                 entry.key);
}

Experiment read_experiment(const Flags& flags) {
  const Setting file = core::read_toml(flags.file);
  core::check_format(file, core::experiment_format);
  file.allow_only(file_keys());
  Experiment experiment{.file = flags.file, .kernel = file.at("kernel")};
  read_sizes(experiment, file.at("sizes"));
  read_running(experiment, file, flags);
  for (const char* key : {"target", "pipeline", "skip"})
    if (const Setting* value = file.find(key))
      experiment.fixed.push_back(choice_of(key, *value));
  for (const Setting& entry : flattened(file.find("set"))) {
    refuse_if_fixed(experiment, entry);
    experiment.fixed.push_back(choice_of(entry.key, entry));
  }
  for (const Setting& entry : flattened(file.find("vary")))
    read_axis(experiment, entry);
  const std::vector<Choice> overrides = choices_in(flags);
  for (const Choice& choice : overrides)
    override_with(experiment, choice);
  if (const Setting* baseline = file.find("baseline"))
    read_baseline(experiment, *baseline, overrides);
  if (const Setting* search = file.find("search"))
    experiment.search = read_search(*search);
  read_titles(experiment, file);
  check_count(experiment);
  check_files(experiment);
  return experiment;
}

void add_listed_sizes(Experiment& experiment, const formula::Signature& kernel) {
  if (!experiment.size_list)
    return;
  experiment.sizes = read_size_list(core::path_in(*experiment.size_list), kernel, max_cases);
  check_count(experiment);
}

} // namespace wavesmith::host::sweep
