#include "host/sweep/page.hpp"

#include "host/io/json.hpp"

#include <fmt/format.h>

#include <ostream>

namespace wavesmith::host::sweep {
namespace {

namespace fs = std::filesystem;

constexpr size_t most_leaders = 3;

/// JSON that cannot end the script element that holds it.
std::string script_text(const Record& record) {
  std::string text;
  for (const char letter : json_text(record.fields()))
    text += letter == '<' ? "\\u003c" : std::string(1, letter);
  return text;
}

/// The ids of the fastest variants whose code differs, and of the baseline.
std::vector<size_t> leaders_of(const Case& problem) {
  std::vector<size_t> ids;
  std::set<std::string_view> codes;
  for (const Row* row : problem.rows) {
    const bool leads = row->rank != 0 && codes.size() < most_leaders &&
                       (codes.insert(row->entry.code).second || row->entry.code.empty());
    if (leads || (row->rank != 0 && row->is_baseline))
      ids.push_back(row->id);
  }
  return ids;
}

/// Values go as text, since JavaScript would round a large integer and show 1.0 as 1.
Record overview(const Results& results) {
  const Experiment& experiment = results.experiment();
  std::vector<Fields> axes;
  for (const Axis& axis : experiment.axes) {
    std::vector<std::string> values;
    values.reserve(axis.choices.size());
    for (const Choice& choice : axis.choices)
      values.push_back(choice.text());
    axes.push_back({{"key", axis.key}, {"splits_cases", axis.splits_cases()}, {"values", values}});
  }
  std::vector<Fields> cases;
  for (const Case& problem : results.cases())
    cases.push_back(
        {{"label", problem.label},
         {"leaders", leaders_of(problem)},
         {"winner_file", problem.winner_file},
         {"winner_pipeline", problem.winner_file.empty() ? "" : results.winner_pipeline(problem)}});
  return Record().with({{"experiment", fs::path(experiment.file).filename().string()},
                        {"kernel", core::path_in(experiment.kernel).filename().string()},
                        {"has_baseline", experiment.baseline.has_value()},
                        {"axes", axes},
                        {"cases", cases}});
}

/// Only the leaders bring their main loop, which is most of a record.
void write_data(const Results& results, std::ostream& stream) {
  std::set<size_t> leaders;
  for (const Case& problem : results.cases())
    for (const size_t id : leaders_of(problem))
      leaders.insert(id);
  stream << R"({"about":)" << script_text(overview(results)) << R"(,"rows":[)";
  for (const Row& row : results.rows())
    stream << fmt::format(R"({}{{"case":{},"picks":[{}],"record":{}}})", row.id == 1 ? "\n" : ",\n",
                          row.case_index, fmt::join(row.variant.picks, ","),
                          script_text(results.describe(row, leaders.contains(row.id))));
  stream << "]}";
}

/// The scripts become one module, so their imports of each other are left out.
std::string without_imports(const std::string& part) {
  constexpr std::string_view import_end = ".js\";";
  const size_t last = part.rfind(import_end);
  return last == std::string::npos ? part : part.substr(last + import_end.size());
}

} // namespace

void write_page(const Results& results, std::ostream& stream) {
  const fs::path parts = core::Installation(core::executable_root()).configs() / "report";
  const std::string page = core::read_file(parts / "page.html");
  size_t done = 0;
  for (size_t open = 0; (open = page.find("{{", done)) != std::string::npos;) {
    const size_t close = page.find("}}", open);
    if (close == std::string::npos)
      break;
    stream << page.substr(done, open - done);
    done = close + 2;
    if (const std::string name = page.substr(open + 2, close - open - 2); name == "data")
      write_data(results, stream);
    else
      stream << without_imports(core::read_file(parts / name));
  }
  stream << page.substr(done);
}

} // namespace wavesmith::host::sweep
