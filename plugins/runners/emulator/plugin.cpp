// The emulator as a runner plugin.
#include "emulator.hpp"

#include <wavesmith/plugin.hpp>

namespace {

using wavesmith::Fields;
using wavesmith::Graph;

constexpr std::array<ws_option, 2> options{{
    {"threads", WS_OPTION_INTEGER, "0", "How many workgroups run at once; 0 for one on each core."},
    {"instruction_limit", WS_OPTION_INTEGER, "50000000",
     "A workgroup whose waves run more instructions than this is taken to be endless."},
}};

emulator::Options read_options(Graph graph) {
  const int64_t threads = graph.option("threads").integer();
  const int64_t limit = graph.option("instruction_limit").integer();
  if (threads < 0 || threads > 1024)
    wavesmith::refuse("emulator.threads must be from 0 to 1024, not {}", threads);
  if (limit < 1)
    wavesmith::refuse("emulator.instruction_limit must be at least 1, not {}", limit);
  return {std::string(graph.target()["name"].string()), uint32_t(threads), uint64_t(limit)};
}

void publish(Graph graph, const ws_run& run, const emulator::Report& report) {
  std::vector<Fields> findings;
  findings.reserve(report.findings.size());
  for (const emulator::Finding& finding : report.findings)
    findings.push_back({{"kind", emulator::kind_names[size_t(finding.kind)]},
                        {"message", finding.message},
                        {"instruction", finding.instruction},
                        {"offset", finding.offset}});
  graph.report("findings", findings);

  const emulator::Resources& resources = report.resources;
  graph.report("resources", Fields{{"vgpr", resources.vgpr},
                                   {"agpr", resources.agpr},
                                   {"sgpr", resources.sgpr},
                                   {"lds_bytes", resources.lds_bytes},
                                   {"scratch_bytes", resources.scratch_bytes}});

  const emulator::Counts& counts = report.counts;
  Fields traffic;
  for (size_t i = 0; i < counts.traffic.size(); ++i)
    traffic.emplace_back(run.tensors[i].name,
                         Fields{{"read_bytes", counts.traffic[i].read_bytes},
                                {"written_bytes", counts.traffic[i].written_bytes}});
  graph.report("traffic", traffic);

  Fields executed;
  for (size_t i = 0; i < counts.executed.size(); ++i)
    executed.emplace_back(emulator::class_names[i], counts.executed[i]);
  graph.report("executed", executed);
  graph.report("lds_conflict_cycles", counts.lds_conflict_cycles);
}

void run_code(Graph graph, const ws_run* run) {
  const auto bind = [&](const std::vector<uint64_t>& addresses) -> const ws_binding& {
    return wavesmith::bind_addresses(graph, *run, addresses);
  };
  try {
    publish(graph, *run, emulator::emulate(*run, bind, read_options(graph)));
  } catch (const emulator::Refusal& refusal) {
    wavesmith::refuse("{}", refusal.what());
  }
}

} // namespace

WAVESMITH_PLUGIN(.name = "emulator", .version = "0.1.0",
                 .summary = "Runs an AMDGPU code object on the CPU and checks it as it runs.",
                 .role = WS_CODE_RUNNER, WAVESMITH_OPTIONS(options),
                 .run = wavesmith::entry<run_code>)
