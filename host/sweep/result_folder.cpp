#include "host/sweep/result_folder.hpp"

#include "host/io/fingerprint.hpp"
#include "host/io/output_files.hpp"
#include "host/io/seal.hpp"
#include "host/sweep/page.hpp"
#include "host/sweep/result_files.hpp"
#include "host/sweep/winners.hpp"

#include <fstream>

namespace wavesmith::host::sweep {
namespace {

namespace fs = std::filesystem;
using Paths = std::vector<fs::path>;

constexpr const char* table_name = "results.csv";
constexpr const char* lines_name = "results.jsonl";
constexpr const char* page_name = "report.html";
constexpr const char* last_unsealed_release = "0.1.0";

/// The plain files that stand where results go, whoever wrote them.
Paths files_in(const fs::path& folder) {
  Paths files{folder / table_name, folder / lines_name, folder / page_name};
  for (const std::string& stem : core::list_files(folder / "winners", ".toml"))
    files.push_back(folder / "winners" / (stem + ".toml"));
  std::erase_if(files, [](const fs::path& file) {
    std::error_code unreachable;
    return !fs::is_regular_file(file, unreachable);
  });
  return files;
}

std::string release_of(const fs::path& lines) {
  const std::optional<Record> first = read_record(lines);
  return first ? first->text("wavesmith") : "";
}

bool starts_like_a_result(const fs::path& file) {
  if (file.filename() == lines_name)
    return !release_of(file).empty();
  if (file.extension() == ".toml")
    return is_winner_file(file);
  std::string start(1 << 16, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return start.find(file.filename() == table_name ? ",command,wavesmith,format"
                                                  : "<title>wavesmith sweep") != std::string::npos;
}

/// The results of a release that sealed none. Nothing tells whether they have been edited, so they
/// are replaced only beside a copy.
std::set<fs::path> unsealed_results(const Paths& files) {
  std::set<fs::path> found;
  if (std::ranges::none_of(files, has_seal))
    for (const fs::path& file : files)
      if (starts_like_a_result(file) && !is_untouched(file))
        found.insert(file);
  return found;
}

/// The files that are there before a sweep writes.
struct Present {
  explicit Present(const fs::path& folder)
      : page(folder / page_name), files(files_in(folder)), unsealed(unsealed_results(files)) {}
  bool is_expendable(const fs::path& file) const {
    return unsealed.contains(file) || is_untouched(file, files) || is_untouched(file, {&page, 1});
  }
  Replacing replacing(const Recipes& recipes, bool force) const {
    return {std::bind_front(&Present::is_expendable, this), recipes.inputs(), force};
  }

  fs::path page; ///< which another sweep may write meanwhile
  Paths files;
  std::set<fs::path> unsealed;
};

/// Another release's times cannot be had again from this one, so its files are copied aside, into a
/// folder that is new.
OutputStreams copies_of_earlier(const Results& results, const fs::path& folder,
                                const Present& present) {
  std::string release =
      fs::is_regular_file(folder / lines_name) ? release_of(folder / lines_name) : "";
  if (present.unsealed.empty() &&
      (release.empty() || release == results.describe(results.rows()[0]).text("wavesmith")))
    return {};
  std::ranges::replace(release, '/', '-');
  const std::string name = "from-" + (release.empty() ? last_unsealed_release : release);
  fs::path place = folder / name;
  for (int repeat = 2; fs::exists(fs::symlink_status(place)); ++repeat)
    place = folder / fmt::format("{}-{}", name, repeat);
  OutputStreams copies;
  for (const fs::path& file : present.files)
    copies.emplace_back(place / file.lexically_relative(folder), std::bind_front(copy_bytes, file));
  return copies;
}

/// An earlier run's winner may be wrong or refused by now. One that the user has edited, renamed or
/// started from stays.
void remove_old_winners(const Present& present, const std::vector<std::string>& written,
                        const Paths& inputs) {
  const std::set<fs::path> current(written.begin(), written.end());
  for (const fs::path& file : present.files) {
    std::error_code unreadable;
    const auto is_same = [&](const fs::path& other) {
      return fs::equivalent(file, other, unreadable);
    };
    if (!current.contains(file) && is_winner_file(file) && present.is_expendable(file) &&
        std::ranges::none_of(inputs, is_same))
      fs::remove(file);
  }
}

} // namespace

void ResultFolder::check(const Experiment& experiment, Recipes& recipes) const {
  std::vector<std::string> paths{path / table_name, path / lines_name, path / page_name};
  for (const auto& [variant, problem] : open_cases(experiment, recipes))
    paths.push_back(path / winner_file_of(problem));
  for (const Series& series : series_of(experiment, recipes))
    paths.push_back(path / winner_file_of(series.whole));
  check_replaceable(paths, Present(path).replacing(recipes, force));
}

std::vector<std::string> ResultFolder::write(const Results& results) const {
  Recipes& recipes = results.recipes();
  const Present present(path);
  OutputStreams files = copies_of_earlier(results, path, present);
  // The tables must stay plain, so the page and the winners vouch for them.
  std::vector<std::string> tables;
  for (const auto& [name, table] : {std::pair{table_name, &write_csv}, {lines_name, &write_lines}})
    files.emplace_back(path / name, [&, table](std::ostream& stream) {
      tables.push_back(write_fingerprinted(stream, std::bind_front(table, std::cref(results))));
    });
  files.emplace_back(path / page_name, [&](std::ostream& stream) {
    const std::string page =
        write_fingerprinted(stream, std::bind_front(write_page, std::cref(results)));
    stream << seal_line(Comment::Html, page, tables);
  });
  const auto add_pipeline = [&](const std::string& name, std::string text) {
    files.emplace_back(path / name, [&tables, text = std::move(text)](std::ostream& stream) {
      std::string sealed = text;
      seal(sealed, Comment::Hash, tables);
      stream << sealed;
    });
  };
  for (const Case& problem : results.cases())
    if (!problem.winner_file.empty())
      add_pipeline(problem.winner_file, winner_pipeline(problem, results));
  for (const Series& series : series_of(results.experiment(), recipes))
    if (const std::string text = joined_pipeline(series, results); !text.empty())
      add_pipeline(winner_file_of(series.whole), text);
  write_streams(files, present.replacing(recipes, force));
  std::vector<std::string> written;
  for (const auto& [file, writer] : files)
    written.push_back(file);
  remove_old_winners(present, written, recipes.inputs());
  return written;
}

} // namespace wavesmith::host::sweep
