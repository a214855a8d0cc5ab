// Gives each store to a buffer the non-temporal hint, so that results do not push operands out of
// the cache.
#include <wavesmith/machine.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 1> options{{
    {"bits", WS_OPTION_INTEGER, "2", "the cache bits: 1 is sc0, 2 is nt and 16 is sc1"},
}};

/// A store's sources are its data, offset, descriptor, scalar offset, immediate and cache bits.
constexpr size_t cache_bits = 5;

void hint_stores(Graph graph) {
  const int64_t bits = graph.option("bits").integer();
  if ((bits & ~0b10011) != 0)
    refuse("bits must be a sum of 1, 2 and 16, not {}", bits);

  int hinted = 0;
  for (const Op kernel : graph.ops("Kernel")) {
    machine::Code code(kernel);
    for (machine::Instruction& instruction : code.instructions) {
      if (!instruction.opcode.starts_with("buffer_store_"))
        continue;
      instruction.sources.resize(cache_bits);
      instruction.sources.push_back(machine::constant(static_cast<int32_t>(bits)));
      ++hinted;
    }
    code.save();
  }
  graph.remark("stores given the cache bits {}: {}", bits, hinted);
  graph.report("hinted_stores", hinted);
}

} // namespace

WAVESMITH_PLUGIN(.name = "MyPass", .version = "0.1", .summary = "Gives stores a cache hint",
                 .role = WS_MACHINE_PASS, WAVESMITH_OPTIONS(options), .needs = "selected",
                 .apply = entry<hint_stores>)
