// wavesmith sweep: runs an experiment, a shard of it, or the merge of its shards.
#include "host/sweep/sweep.hpp"
#include "core/formats.hpp"
#include "host/commands/commands.hpp"
#include "host/io/json.hpp"
#include "host/io/output_files.hpp"
#include "host/io/standard_output.hpp"
#include "host/sweep/result_folder.hpp"
#include "host/sweep/table.hpp"

#include <fmt/format.h>

#include <charconv>

namespace wavesmith::host {
namespace {

namespace fs = std::filesystem;
using namespace sweep;

constexpr std::array statuses{"right", "wrong", "refused", "crashed", "interrupted"};

/// Shards may be numbered from 0 or from 1, since N/N is 0/N.
std::optional<Shard> parse_shard(std::string_view text, std::string_view separator) {
  const size_t middle = text.find(separator);
  const auto read = [](std::string_view digits, uint32_t& value) {
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    return error == std::errc() && end == digits.end();
  };
  uint32_t number = 0;
  uint32_t count = 0;
  if (middle == std::string_view::npos || !read(text.substr(0, middle), number) ||
      !read(text.substr(middle + separator.size()), count) || count == 0 || number > count)
    return std::nullopt;
  return Shard{(number == 0 ? count : number) - 1, count};
}

void mark_started(const fs::path& folder, Shard shard, const std::string& program) {
  const Record mark =
      Record().with({{"format", core::results_format.version}, {"program", program}});
  write_files({{folder / "shards" / fmt::format("{}-of-{}.started", shard.index + 1, shard.count),
                json_text(mark.fields())}},
              anything);
}

/// The mark of the last shard that started, and how many shards it said there are.
std::pair<fs::path, size_t> last_started(const std::vector<fs::path>& folders) {
  std::map<fs::file_time_type, std::pair<fs::path, size_t>> marks;
  for (const fs::path& folder : folders)
    for (const std::string& name : core::list_files(folder / "shards", ".started"))
      if (const std::optional<Shard> shard = parse_shard(name, "-of-")) {
        const fs::path file = folder / "shards" / (name + ".started");
        marks[fs::last_write_time(file)] = {file, shard->count};
      }
  if (marks.empty())
    refuse("--merge: no shard has run in {}", folders.back().string());
  return marks.rbegin()->second;
}

void merge(Sweep& sweep, const std::vector<fs::path>& folders) {
  const auto [file, count] = last_started(folders);
  const std::optional<Record> mark = read_record(file);
  std::vector<std::string> missing;
  for (const size_t index : sweep.collect(count, mark ? mark->text("program") : ""))
    missing.push_back(fmt::format("{}/{}", index + 1, count));
  if (!missing.empty())
    refuse("--merge: missing shard{} {}: not run, unfinished, or run with other files, flags or "
           "plugins",
           missing.size() == 1 ? "" : "s", fmt::join(missing, ", "));
}

/// As for the other commands. That some variants are refused is a result like any other.
int status_of(const Results& results, bool is_shard) {
  if (results.count("crashed") != 0)
    return WS_FAILED;
  if (results.count("wrong") != 0)
    return 1;
  if (results.count("interrupted") != 0)
    return WS_REFUSED;
  return results.count("right") != 0 || is_shard ? 0 : static_cast<int>(WS_REFUSED);
}

/// Why the status is WS_REFUSED.
std::string complaint_about(const Results& results) {
  const auto reason = [&](const Row& row) { return results.describe(row).text("reason"); };
  for (const Row& row : results.rows())
    if (row.entry.status == "interrupted")
      return fmt::format("the machine interrupted {} of {} variants, which the next run measures "
                         "again; the first: {}",
                         results.count("interrupted"), results.rows().size(), reason(row));
  return "every variant was refused; the first: " + reason(results.rows()[0]);
}

void print_summary(const Results& results, size_t examined, const std::vector<std::string>& files,
                   int status, bool json) {
  const size_t total = results.rows().size();
  Fields fields{{"ok", status == 0}, {"variants", total}, {"examined", examined}};
  std::vector<std::string> counts;
  for (const char* name : statuses) {
    fields.emplace_back(name, results.count(name));
    if (results.count(name) != 0)
      counts.push_back(fmt::format("{} {}", results.count(name), name));
  }
  fields.emplace_back("files", files);
  if (status == WS_REFUSED) {
    const std::string message = complaint_about(results);
    fmt::print(stderr, "wavesmith: {}\n", one_line(message));
    fields.emplace_back("error", Fields{{"kind", "refused"}, {"message", message}});
  }
  if (json)
    return print_json(Record().with(fields).fields());
  print_result("{} variant{}{}{}", total, total == 1 ? "" : "s", total == 0 ? "" : ": ",
               fmt::join(counts, ", "));
  print_result("{}\n",
               examined == total ? "" : fmt::format("; {} already known", total - examined));
  for (const std::string& file : files)
    print_result("wrote {}\n", file);
}

} // namespace

int sweep_command(const Flags& flags) {
  const Experiment experiment = read_experiment(flags);
  const std::optional<Shard> shard = flags.shard.empty() ? Shard() : parse_shard(flags.shard, "/");
  if (!shard)
    refuse("--shard {}: write it as I/N, with I from 1 to N", flags.shard);
  std::vector<fs::path> folders{flags.output};
  for (const std::string& folder : flags.shard_folders)
    if (!fs::is_directory(folders.emplace_back(folder)))
      refuse("--merge: there is no folder {}", folder);

  read_record(folders[0] / "results.jsonl"); // refuses a newer release's before any work
  Recipes recipes(experiment, flags.merge ? folders : std::vector<fs::path>());
  const ResultFolder folder{flags.output, flags.force};
  if (flags.shard.empty())
    folder.check(experiment, recipes);
  const Store store(folders);
  Sweep sweep(experiment, recipes, store);
  if (flags.merge) {
    merge(sweep, folders);
    recipes.keep_plugins(folders[0]);
  } else {
    sweep.prepare();
    store.make_folder();
    recipes.keep_plugins(folders[0]);
    if (!flags.shard.empty())
      mark_started(folders[0], *shard, recipes.program());
    sweep.run(*shard, flags.jobs != 0 ? flags.jobs : usable_cores());
  }

  const Results results(experiment, recipes, store, sweep.entries());
  std::vector<std::string> files;
  if (flags.shard.empty())
    files = folder.write(results, recipes);
  if (flags.shard.empty() && !flags.json)
    print_tables(results);
  const int status = status_of(results, !flags.shard.empty());
  print_summary(results, sweep.examined(), files, status, flags.json);
  return status;
}

} // namespace wavesmith::host
