#include "host/report/model_report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace wavesmith::host {
namespace {

using Lines = std::vector<std::pair<std::string, std::string>>;

std::string percent(Value share) { return fmt::format("{:.1f}%", 100 * share.real()); }

/// The largest losses come first.
std::string matrix_use(Value busy, Value idle) {
  auto shares = idle.entries();
  std::ranges::stable_sort(shares, std::greater(),
                           [](const auto& entry) { return entry.second.real(); });
  std::string text = fmt::format("matrix unit {} busy", percent(busy));
  const char* separator = "; idle: ";
  for (const auto& [cause, share] : shares)
    if (share.real() >= 0.0005)
      text += fmt::format("{}{} {}", std::exchange(separator, ", "), cause, percent(share));
  return text;
}

std::string launch_text(Value launch) {
  return fmt::format("{}: {} cycles, {} rounds of workgroups with a tail of {}, {} of hits in L2, "
                     "{} bytes of memory, bound by {}",
                     launch["symbol"].string(), launch["cycles"].integer(), launch["rounds"].real(),
                     percent(launch["tail"]), percent(launch["l2_hit_rate"]),
                     launch["memory_bytes"].integer(),
                     launch["bound"].string() == "bandwidth" ? "bandwidth" : "the compute units");
}

void add_loop(Value model, Lines& lines) {
  const Value loop = model["loop"];
  const Value phases = model["workgroup_cycles"];
  std::string executed = "a wave runs";
  for (const auto& [name, count] : loop["executed"].entries())
    if (count.real() != 0)
      executed += fmt::format(" {} {},", name, count.real());
  lines.insert(lines.end(),
               {{"modelled workgroup",
                 fmt::format("{} cycles before the main loop, {} in it, {} after it",
                             phases["before_loop"].integer(), phases["in_loop"].integer(),
                             phases["after_loop"].integer())},
                {"modelled main loop",
                 fmt::format("{} iterations of {} cycles, with {} LDS conflict cycles",
                             loop["iterations"].integer(), loop["cycles_per_iteration"].real(),
                             loop["lds_conflict_cycles"].real())},
                {"", executed.substr(0, executed.size() - 1)},
                {"", matrix_use(model["loop_matrix_busy"], loop["idle"])}});
}

} // namespace

Lines model_lines(Value model) {
  Lines lines{
      {"modelled time", fmt::format("{} microseconds at {} MHz; {} cycles of the peak clock",
                                    model["microseconds"].real(), model["clock_mhz"].integer(),
                                    model["cycles"].integer())},
      {"", matrix_use(model["kernel_matrix_busy"], model["idle"])}};
  for (const Value launch : model["launches"].items())
    lines.emplace_back("", launch_text(launch));
  if (const Value roofline = model["roofline"])
    lines.emplace_back(
        "modelled roofline",
        fmt::format("{} of it; {} alone would take {:.2f} microseconds", percent(roofline["share"]),
                    roofline["bound"].string() == "memory" ? "the traffic" : "the arithmetic",
                    roofline["seconds"].real() * 1e6));
  if (const Value occupancy = model["occupancy"])
    lines.emplace_back(
        "modelled occupancy",
        fmt::format(
            "workgroups {}, waves {} on a compute unit, limited by {}; this grid gives it {}",
            occupancy["workgroups"].integer(), occupancy["waves"].integer(),
            occupancy["limited_by"].string(), occupancy["resident_workgroups"].integer()));
  if (model["loop"])
    add_loop(model, lines);
  return lines;
}

} // namespace wavesmith::host
