// The output of --json.
#include "host/io/json.hpp"
#include "host/report/report.hpp"

#include <nlohmann/json.hpp>

namespace wavesmith::host {
namespace {

using host::json_of;

void print(const Json& json) { fmt::print("{}\n", json_text(json, 2)); }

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

Json json_of(const TrialResult& trial, const formula::Signature& signature) {
  Json result = json_of(trial.comparison);
  result["scalars"] = Json::object();
  for (size_t i = 0; i < trial.scalars.size(); ++i)
    result["scalars"][signature.scalars[i].name] = trial.scalars[i];
  return result;
}

void add_run(Json& json, const RunRecord& run) {
  const formula::Signature& signature = run.problem.signature;
  json["runner"] = run.runner;
  json["sizes"] = Json::object();
  for (size_t i = 0; i < signature.sizes.size(); ++i)
    json["sizes"][signature.sizes[i].name] = run.problem.sizes[i];
  json["launches"] = Json::array();
  for (const PackedLaunch& launch : run.verdict.real.launches)
    json["launches"].push_back(
        {{"symbol", launch.symbol}, {"grid", launch.grid}, {"workgroup", launch.workgroup}});
  json["workspace_bytes"] = run.verdict.real.workspace_bytes;
  if (!run.checked) {
    json["ok"] = nullptr;
    return;
  }
  json["check"] = json_of(run.verdict.total());
  json["check"]["whole"] = json_of(run.verdict.whole, signature);
  json["check"]["real"] = json_of(run.verdict.real, signature);
  json["findings"] = Json::array();
  for (const Value finding : run.verdict.findings) {
    json["findings"].push_back(json_of(finding));
    json["findings"].back().emplace("instruction", nullptr);
  }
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
  json["ok"] = !report.run || report.run->verdict.ok();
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
  if (!report.graph.empty())
    json["graph"] = report.graph;
  // No plugin can replace what the host found.
  for (const auto& [key, value] : report.parts)
    json.emplace(key, json_of(value));
  print(json);
}

void print_json(Value value) { print(json_of(value)); }

} // namespace wavesmith::host
