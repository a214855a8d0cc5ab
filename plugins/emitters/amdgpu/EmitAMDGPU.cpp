// The emitter for AMD's CDNA processors. docs/emitter.md describes its steps.
#include "allocate/allocate.hpp"
#include "encode/frame.hpp"
#include "hazards/hazards.hpp"
#include "link/link.hpp"
#include "select/select.hpp"
#include "waits/waits.hpp"

#include <launcher/header.hpp>
#include <wavesmith/draft/emitting.hpp>
#include <wavesmith/plugin.hpp>

namespace amdgpu {
namespace {

using namespace wavesmith;

constexpr std::string_view header_template =
#include "header_template.inc"
    ;

Budget budget_for(const Target& target, int waves) {
  const auto limit = [&](const char* key, int64_t hardware) {
    return static_cast<int>(std::min(target["registers"][key].integer(), hardware));
  };
  const int simds = limit("simds", waves);
  const int waves_per_simd = (waves + simds - 1) / simds;
  const int per_lane = limit("per_simd", 512) / waves_per_simd / 8 * 8;
  return {{limit("scalar", 102), limit("vector", 256), limit("accumulator", 256)}, per_lane};
}

/// The next thing to try when registers run out, if anything is left. Fewer temporaries come first,
/// because a wave that takes more than one file's worth has its SIMD to itself.
std::optional<Strategy> retreat(Strategy strategy, File lacking, bool accumulators_help) {
  Thrift& thrift = lacking == File::scalar ? strategy.scalars : strategy.vectors;
  if (lacking != File::accumulator && thrift == Thrift::none)
    thrift = Thrift::temporaries;
  else if (lacking == File::vector && accumulators_help &&
           strategy.accumulators == Accumulators::none)
    strategy.accumulators = Accumulators::all;
  else if (lacking == File::vector && accumulators_help && !strategy.fills_accumulator_file)
    strategy.fills_accumulator_file = true;
  else if (lacking == File::accumulator && strategy.accumulators == Accumulators::all)
    strategy.accumulators = Accumulators::first;
  else if (lacking != File::accumulator && thrift != Thrift::utmost)
    thrift = Thrift::utmost;
  else
    return std::nullopt;
  return strategy;
}

std::pair<Program, Usage> fit_into_registers(Survey& survey, const Interface& interface,
                                             const Processor& processor) {
  const Budget budget = budget_for(Target(Graph(survey.kernel().context())), interface.waves);
  const int64_t accumulators = survey.largest_accumulator_bytes() / 4;
  const bool accumulators_help = accumulators > 0 && budget.per_lane > budget.each.vector;
  Strategy strategy;
  if (accumulators_help && accumulators >= budget.each.vector)
    strategy.accumulators = Accumulators::all;
  while (true) {
    Program program = select_instructions(survey, interface, processor, strategy);
    const auto outcome = allocate_registers(program, budget);
    if (const Usage* usage = std::get_if<Usage>(&outcome))
      return {std::move(program), *usage};
    const auto& shortage = std::get<Shortage>(outcome);
    const std::optional<Strategy> next = retreat(strategy, shortage.file, accumulators_help);
    if (!next)
      refuse("{}", shortage.message);
    strategy = *next;
  }
}

/// The most that any of the kernels takes.
Fields resources_of(const std::vector<CompiledKernel>& kernels) {
  const auto most = [&](const auto& measure) {
    return measure(*std::ranges::max_element(kernels, {}, measure));
  };
  return {
      {"vgpr", most([](const CompiledKernel& kernel) { return kernel.usage.per_lane(); })},
      {"agpr", most([](const CompiledKernel& kernel) { return kernel.usage.accumulator; })},
      {"sgpr", most([](const CompiledKernel& kernel) { return kernel.usage.all_scalar(); })},
      {"lds_bytes", most([](const CompiledKernel& kernel) { return kernel.interface.lds_bytes; })},
      {"scratch_bytes", 0}};
}

void emit(Graph graph) {
  const Target target(graph);
  const Processor& processor = find_processor(target.name());
  if (target.wave_size() != 64)
    refuse("{} runs waves of 64 lanes, not {}", target.name(), target.wave_size());
  const Encoder encoder(processor);

  std::vector<CompiledKernel> kernels;
  std::vector<Value> launches;
  for (const Op op : graph.ops("Kernel")) {
    Survey survey(op);
    const Interface interface = describe_interface(survey, symbol_for(graph, kernels.size()));
    auto [program, usage] = fit_into_registers(survey, interface, processor);
    insert_waits(program);
    resolve_hazards(program, processor);
    kernels.push_back({interface, usage, encoder.encode(program, kernels.size())});
    const Fields launch = launch_of(op, interface.symbol, 0);
    graph.emit_launch(launch);
    launches.push_back(graph.value(launch));
  }
  if (kernels.empty())
    refuse("the graph has no Kernel");

  const std::string file = kernels.front().interface.symbol + ".s";
  const std::string object =
      encoder.assemble(write_assembly(processor, kernels, CodeAs::bytes), file);
  const std::string code = link_object(object, file);
  graph.emit_file(".hsaco", code);
  graph.emit_file(".s", write_assembly(processor, kernels, CodeAs::text));
  // A graph without a formula has nothing to name its parameters by.
  if (graph.root().get("compute"))
    graph.emit_file(".h", launcher::write_header(graph, {"HIP", header_template, UINT32_MAX, 65536},
                                                 launches, code));
  graph.report("resources", resources_of(kernels));
}

void assemble(Graph graph, const char* text, const char* file) {
  const Encoder encoder(find_processor(Target(graph).name()));
  graph.emit_file(".hsaco", link_object(encoder.assemble(text, file), file));
}

} // namespace
} // namespace amdgpu

WAVESMITH_PLUGIN(.name = "EmitAMDGPU", .version = "1.0",
                 .summary = "Emits a code object for gfx90a, gfx942 or gfx950", .role = WS_EMITTER,
                 .needs = "synchronised addressed arguments_lowered",
                 .apply = wavesmith::entry<amdgpu::emit>,
                 .assemble = wavesmith::entry<amdgpu::assemble, const char*, const char*>)
