#include "host/report/report.hpp"

#include "host/io/standard_output.hpp"
#include "host/io/toml_lines.hpp"
#include "host/report/check_report.hpp"
#include "host/report/model_report.hpp"

#include <wavesmith/find.hpp>

#include <fmt/format.h>
#include <nettle/sha2.h>

namespace wavesmith::host {
namespace {

void print_line(std::string_view title, std::string_view text) {
  print_result("{:<20} {}\n", title, text);
}

/// Tables read as "key value, key value".
std::string plain_text(Value value) {
  if (value.kind() != WS_VALUE_TABLE)
    return bare_text(value);
  std::vector<std::string> entries;
  for (const auto& [key, item] : value.entries())
    entries.push_back(fmt::format("{} {}", key, plain_text(item)));
  return fmt::format("{}", fmt::join(entries, ", "));
}

void print_part(std::string_view title, Value value) {
  const bool is_nested = value.kind() == WS_VALUE_TABLE && !value.entries().empty() &&
                         value.entries()[0].second.kind() == WS_VALUE_TABLE;
  if (!is_nested)
    return print_line(title, plain_text(value));
  for (const auto& [key, item] : value.entries())
    print_line(std::exchange(title, ""), fmt::format("{}: {}", key, plain_text(item)));
}

bool has_keys(Value table, std::initializer_list<const char*> keys) {
  return table.kind() == WS_VALUE_TABLE &&
         std::ranges::all_of(keys, [&](const char* key) { return bool(table[key]); });
}

void print_device(Value device) {
  print_line("device",
             fmt::format("{}: {}, {} compute units", plain_text(device["name"]),
                         plain_text(device["architecture"]), plain_text(device["compute_units"])));
  print_line("", plain_text(device["runtime"]));
}

void print_measured(Value measured) {
  const bool simulated = measured["simulated"].boolean_or(false);
  print_line(simulated ? "simulated time" : "measured time",
             fmt::format("{:.2f} microseconds, {:.4g} TFLOP/s, {:.4g} GB/s{}",
                         measured["seconds"].real() * 1e6, measured["tflops"].real(),
                         measured["gigabytes_per_second"].real(),
                         simulated ? "; made up by a mock, and no measurement" : ""));
  print_line("",
             fmt::format("the median of {} samples with a {} cache; the middle half spans {:.1f}%",
                         measured["samples"].items().size(), measured["cache"].string(),
                         100 * measured["spread"].real()));
}

void print_check(const RunRecord& run) {
  if (run.verdict == nullptr)
    return print_line("result", run.call.reported("measured")
                                    ? "not checked: it was only timed"
                                    : "not checked: only the timing was modelled");
  for (const auto& [title, text] : check_lines(*run.verdict))
    print_line(title, text);
  for (const std::string& fault : run.verdict->faults())
    print_result("  {}\n", fault);
  if (const std::string flags = run.verdict->repeat_flags(); !flags.empty())
    print_line("to repeat it, add", flags);
}

void print_call(const RunRecord& run) {
  const TrialResult& real = run.call;
  print_line("run", fmt::format("{} {} {}", sizes_text(run.problem),
                                real.reported("device") ? "through" : "in the", run.runner));
  for (const PackedLaunch& launch : real.launches)
    print_line(&launch == real.launches.data() ? "launches" : "",
               fmt::format("{}: {} workgroups of {} threads", launch.symbol,
                           fmt::join(launch.grid, "x"), fmt::join(launch.workgroup, "x")));
  if (real.workspace_bytes != 0)
    print_line("workspace", fmt::format("{} bytes", real.workspace_bytes));
}

void print_for_people(const Report& report) {
  print_line("kernel", fmt::format("{} for {}", report.name, report.target));
  if (report.run)
    print_call(*report.run);
  for (const auto& [key, value] : report.parts)
    if (key == "model" && value.kind() == WS_VALUE_TABLE && value["modelled"])
      for (const auto& [title, text] : model_lines(value))
        print_line(title, text);
    else if (key == "device" &&
             has_keys(value, {"name", "architecture", "compute_units", "runtime"}))
      print_device(value);
    else if (key == "measured" && report.run &&
             has_keys(value, {"tflops", "spread", "samples", "cache"}))
      print_measured(value);
    else if (key != "findings" && key != "coverage")
      print_part(key, value);
  for (const std::string& file : report.files)
    print_line(&file == report.files.data() ? "wrote" : "", file);
  if (report.run)
    print_check(*report.run);
}

} // namespace

void Report::add(const core::Answer& answer) {
  for (const auto& part : answer.exchange.report) {
    if (part.first == "warning") {
      add_once(warnings, plain_text(part.second));
      continue;
    }
    std::erase_if(parts, [&](const auto& earlier) { return earlier.first == part.first; });
    parts.push_back(part);
  }
}

void Report::set_code(std::string_view code) {
  sha256_ctx state{};
  std::array<uint8_t, SHA256_DIGEST_SIZE> digest{};
  sha256_init(&state);
  sha256_update(&state, code.size(), reinterpret_cast<const uint8_t*>(code.data()));
  sha256_digest(&state, digest.size(), digest.data());
  code_sha256 = fmt::format("{:02x}", fmt::join(digest, ""));
}

void print_timings(const std::vector<StepRecord>& records) {
  StepRecord total{.label = "total"};
  const auto print = [](const StepRecord& record) {
    fmt::print(stderr, "{:<28}{:>9.3f} ms{:>9.3f} ms\n", record.label, record.seconds * 1e3,
               record.verify_seconds * 1e3);
  };
  fmt::print(stderr, "{:<28}{:>12}{:>12}\n", "", "running", "verifying");
  for (const StepRecord& record : records) {
    print(record);
    total.seconds += record.seconds;
    total.verify_seconds += record.verify_seconds;
  }
  print(total);
}

void print_warnings(const Report& report) {
  for (const std::string& warning : report.warnings)
    fmt::print(stderr, "wavesmith: warning: {}\n", warning);
}

int print_report(const Report& report, bool json) {
  print_warnings(report);
  if (json)
    print_json_report(report);
  else
    print_for_people(report);
  return report.run && report.run->is_wrong() ? 1 : 0;
}

} // namespace wavesmith::host
