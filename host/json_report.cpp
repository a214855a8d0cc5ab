// JSON, and the output of --json. No other file of the executable needs the JSON library.
#include "host/json.hpp"
#include "host/report.hpp"

#include <nlohmann/json.hpp>

namespace wavesmith::host {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(Value value) {
  Json result = value.kind() == WS_VALUE_LIST ? Json::array() : Json::object();
  switch (value.kind()) {
  case WS_VALUE_BOOL: return value.boolean();
  case WS_VALUE_INTEGER: return value.integer();
  case WS_VALUE_REAL: return value.real();
  case WS_VALUE_STRING: return value.string();
  case WS_VALUE_EXPR: return value.expr().text();
  case WS_VALUE_LIST:
    for (const Value item : value.items())
      result.push_back(json_of(item));
    return result;
  default:
    for (const auto& [key, item] : value.entries())
      result[std::string(key)] = json_of(item);
    return result;
  }
}

Data data_of(const Json& json) {
  if (json.is_boolean())
    return json.get<bool>();
  if (json.is_number())
    return json.is_number_float() ? Data(json.get<double>()) : Data(json.get<int64_t>());
  if (json.is_string())
    return json.get<std::string>();
  std::vector<Data> items;
  Fields fields;
  for (const auto& [key, item] : json.items())
    if (json.is_array())
      items.push_back(data_of(item));
    else if (!item.is_null())
      fields.emplace_back(key, data_of(item));
  return json.is_array() ? Data(items) : Data(fields);
}

/// A path or a message need not be UTF-8, but JSON must.
void print(const Json& json) {
  fmt::print("{}\n", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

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

std::string json_text(Value value) {
  return json_of(value).dump(-1, ' ', false, Json::error_handler_t::replace);
}

Value parse_json(Graph graph, std::string_view text) {
  try {
    return graph.value(data_of(Json::parse(text)));
  } catch (const Json::exception& error) {
    refuse("{}", error.what());
  }
}

} // namespace wavesmith::host
