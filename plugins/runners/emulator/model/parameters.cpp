#include "model/parameters.hpp"

namespace emulator::model {
namespace {

struct Figure {
  const char* key;
  u32 Parameters::* field;
  u32 least;
};

constexpr u32 largest_figure = 1 << 24;

constexpr auto figures = std::to_array<Figure>({
    {"clock_mhz", &Parameters::clock_mhz, 1},
    {"waves_per_simd", &Parameters::waves_per_simd, 4},
    {"lds_granule_bytes", &Parameters::lds_granule_bytes, 1},
    {"launch_gap", &Parameters::launch_gap, 0},
    {"taken_branch", &Parameters::taken_branch, slot_cycles},
    {"barrier", &Parameters::barrier, 0},
    {"transcendental", &Parameters::transcendental, slot_cycles},
    {"valu_f64", &Parameters::valu_f64, slot_cycles},
    {"integer_multiply", &Parameters::integer_multiply, slot_cycles},
    {"matrix_blocks_valu", &Parameters::matrix_blocks_valu, slot_cycles},
    {"scalar_latency", &Parameters::scalar_latency, slot_cycles},
    {"lds_latency", &Parameters::lds_latency, slot_cycles},
    {"lds_queue", &Parameters::lds_queue, 1},
    {"lds_unaligned", &Parameters::lds_unaligned, 0},
    {"lds_write_per_dword", &Parameters::lds_write_per_dword, 0},
    {"lds_write_after_matrix", &Parameters::lds_write_after_matrix, 0},
    {"line_bytes", &Parameters::line_bytes, 16},
    {"sector_bytes", &Parameters::sector_bytes, 16},
    {"l1_bytes_per_cycle", &Parameters::l1_bytes_per_cycle, 1},
    {"l1_narrow", &Parameters::l1_narrow, 1},
    {"l1_wide", &Parameters::l1_wide, 1},
    {"memory_queue", &Parameters::memory_queue, 1},
    {"bytes_in_flight", &Parameters::bytes_in_flight, 1},
    {"l1_latency", &Parameters::l1_latency, slot_cycles},
    {"l2_latency", &Parameters::l2_latency, slot_cycles},
    {"memory_latency", &Parameters::memory_latency, slot_cycles},
    {"l2_gb_per_second", &Parameters::l2_gb_per_second, 1},
    {"memory_gb_per_second", &Parameters::memory_gb_per_second, 1},
});

u32 number(wavesmith::Value table, std::string_view prefix, const char* key, u32 least) {
  const wavesmith::Value value = table[key];
  if (!value || value.kind() != WS_VALUE_INTEGER || value.integer() < least ||
      value.integer() > largest_figure)
    refuse("the timing model needs '{}{}' in the target file, a whole number from {} to {}", prefix,
           key, least, largest_figure);
  return value.integer();
}

bool truth(wavesmith::Value table, const char* key) {
  if (!table[key] || table[key].kind() != WS_VALUE_BOOL)
    refuse("the timing model needs 'model.{}' in the target file, true or false", key);
  return table[key].boolean();
}

} // namespace

Parameters read_parameters(wavesmith::Value target) {
  const wavesmith::Value table = target["model"];
  if (!table || table.kind() != WS_VALUE_TABLE)
    refuse("the timing model needs a [model] table in the target file");
  Parameters parameters{number(target, "", "compute_units", 1),
                        number(target["registers"], "registers.", "per_simd", 1),
                        number(target["lds"], "lds.", "bytes", 0)};
  for (const auto& [key, field, least] : figures)
    parameters.*field = number(table, "model.", key, least);
  parameters.f32_matrix_overlaps_valu = truth(table, "f32_matrix_overlaps_valu");
  parameters.packed_f32_overlaps_matrix = truth(table, "packed_f32_overlaps_matrix");
  if (!std::has_single_bit(parameters.line_bytes) || !std::has_single_bit(parameters.sector_bytes))
    refuse("'model.line_bytes' and 'model.sector_bytes' in the target file must be powers of two");
  return parameters;
}

} // namespace emulator::model
