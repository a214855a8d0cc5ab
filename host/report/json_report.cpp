// The output of --json.
#include "host/io/json.hpp"
#include "host/io/standard_output.hpp"
#include "host/report/report.hpp"

#include <nlohmann/json.hpp>

namespace wavesmith::host {
namespace {

using host::json_of;

void print(const Json& json) { print_result("{}\n", json_text(json, 2)); }

Json json_of(const Comparison& comparison) {
  Json result;
  result["mismatches"] = comparison.mismatches;
  result["max_error"] = comparison.max_error;
  result["first_index"] = comparison.first ? Json(comparison.first->index) : Json();
  result["first_tensor"] = comparison.first ? Json(comparison.first->tensor) : Json();
  result["elements"] = comparison.elements;
  result["exact"] = comparison.exact;
  result["undecided"] = comparison.undecided;
  result["saturated"] = comparison.saturated;
  return result;
}

Json sizes_of(const Problem& problem) {
  Json result = Json::object();
  for (size_t i = 0; i < problem.sizes.size(); ++i)
    result[problem.signature.sizes[i].name] = problem.sizes[i];
  return result;
}

Json json_of(const Outcome& trial) {
  const Problem& problem = trial.setup.problem;
  Json result = json_of(trial.result.comparison);
  result["scalars"] = Json::object();
  for (size_t i = 0; i < trial.result.scalars.size(); ++i)
    result["scalars"][problem.signature.scalars[i].name] = trial.result.scalars[i];
  result["name"] = trial.setup.name;
  result["ok"] = trial.ok;
  result["sizes"] = sizes_of(problem);
  result["strides"] = Json::object();
  for (const Layout& layout : problem.tensors)
    result["strides"][layout.tensor.name] = layout.outer_strides();
  return result;
}

Json json_of(const Coverage& coverage) {
  Json result;
  result["share"] = coverage.share();
  result["instructions"] = coverage.instructions();
  result["ran"] = coverage.ran();
  result["branch_ways"] = coverage.ways();
  result["branch_ways_taken"] = coverage.ways_taken();
  result["loops"] = coverage.loops();
  result["loops_ran"] = coverage.loops_ran();
  const std::optional<Coverage::Turns> turns = coverage.main_loop();
  result["main_loop_ran"] = turns ? Json(turns != Coverage::Turns::None) : Json();
  result["main_loop_repeated"] = turns ? Json(turns == Coverage::Turns::Several) : Json();
  result["missed"] = Json::array();
  for (const auto& [first, last] : coverage.missed())
    result["missed"].push_back({{"first", first}, {"last", last}});
  return result;
}

void add_verdict(Json& json, const Verdict& verdict) {
  Json check = json_of(verdict.total());
  check["whole"] = json_of(verdict.whole());
  check["real"] = json_of(verdict.real());
  for (const Outcome& trial : verdict.trials)
    check["trials"].push_back(json_of(trial));
  const std::string flags = verdict.repeat_flags();
  check["repeat"] = flags.empty() ? Json() : Json(flags);
  json["check"] = std::move(check);
  json["coverage"] = verdict.coverage.is_known() ? json_of(verdict.coverage) : Json();
  json["findings"] = Json::array();
  for (const Value finding : verdict.findings) {
    json["findings"].push_back(json_of(finding));
    json["findings"].back().emplace("instruction", nullptr);
  }
}

void add_run(Json& json, const RunRecord& run) {
  json["runner"] = run.runner;
  json["sizes"] = sizes_of(run.problem);
  json["launches"] = Json::array();
  for (const PackedLaunch& launch : run.call.launches)
    json["launches"].push_back(
        {{"symbol", launch.symbol}, {"grid", launch.grid}, {"workgroup", launch.workgroup}});
  json["workspace_bytes"] = run.call.workspace_bytes;
  if (run.verdict != nullptr)
    add_verdict(json, *run.verdict);
  else
    json["ok"] = nullptr;
}

Json json_of(const StepRecord& step) {
  Json result;
  result["name"] = step.name;
  result["options"] = json_of(step.options);
  result["changed"] = step.changed;
  result["remarks"] = step.remarks;
  return result;
}

} // namespace

void print_json_report(const Report& report) {
  Json json;
  json["ok"] = !report.run || !report.run->is_wrong();
  json["name"] = report.name;
  json["target"] = report.target;
  if (report.run)
    add_run(json, *report.run);
  json["passes"] = Json::array();
  for (const StepRecord& step : report.steps) {
    if (step.role == WS_FRONTEND)
      json["frontend"] = json_of(step);
    else
      json["passes"].push_back(json_of(step));
  }
  json["code_sha256"] = report.code_sha256.empty() ? Json() : Json(report.code_sha256);
  json["files"] = report.files;
  json["warnings"] = report.warnings;
  if (!report.graph.empty())
    json["graph"] = report.graph;
  // No plugin can replace what the host found.
  for (const auto& [key, value] : report.parts)
    json.emplace(key, json_of(value));
  print(json);
}

void print_json(Value value) { print(json_of(value)); }

} // namespace wavesmith::host
