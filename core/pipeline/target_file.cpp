#include "core/pipeline/target_file.hpp"

#include <wavesmith/suggest.hpp>

namespace wavesmith::core {
namespace {

/// Plugins may read keys of their own, so only a near miss of an absent key counts as a typo.
void refuse_typos(const Setting& table, const std::vector<std::string>& keys) {
  for (const Setting& item : table.table()) {
    if (std::ranges::find(keys, item.key) != keys.end())
      continue;
    for (const std::string& key : keys)
      if (table.find(key) == nullptr && edit_distance(item.key, key) <= 2)
        item.refuse("unknown key '{}'; did you mean '{}'?", item.key, key);
  }
}

void check_counts(const Setting& table, int64_t least, std::initializer_list<const char*> keys) {
  for (const char* key : keys)
    table.at(key).integer(least, INT32_MAX);
}

void check_memories(const Setting& target) {
  const Setting& registers = target.at("registers");
  refuse_typos(registers, {"vector", "accumulator", "scalar", "per_simd", "simds"});
  check_counts(registers, 1, {"vector", "per_simd", "simds"});
  check_counts(registers, 0, {"accumulator", "scalar"});

  const Setting& lds = target.at("lds");
  refuse_typos(lds, {"bytes", "banks", "max_access_bytes", "max_immediate"});
  check_counts(lds, 1, {"banks", "max_access_bytes"});
  check_counts(lds, 0, {"bytes", "max_immediate"});

  const Setting& global = target.at("global");
  refuse_typos(global, {"max_access_bytes", "max_immediate", "unaligned_access", "offset_limit",
                        "direct_to_lds_bytes"});
  check_counts(global, 1, {"max_access_bytes"});
  check_counts(global, 0, {"max_immediate"});
  global.at("unaligned_access").boolean();
  if (const Setting* limit = global.find("offset_limit"))
    limit->integer(1, int64_t{1} << 32);
  for (const Setting& width : global.list_at("direct_to_lds_bytes"))
    width.integer(1, INT32_MAX);
}

void check_operand(const Setting& operand, Graph graph) {
  refuse_typos(operand, {"type", "row", "column"});
  const Setting& type = operand.at("type");
  if (!find_type(type.string()))
    type.refuse("unknown type '{}'", type.text);
  for (const char* key : {"row", "column"}) {
    const Setting& position = operand.at(key);
    const std::string& text = position.string();
    try {
      graph.parse(text, {{"lane", 0}, {"element", 0}});
    } catch (const Error& error) {
      position.refuse("in the {} of '{}': {}", key, operand.key, error.what());
    }
  }
}

void check_matrix(const Setting& matrix, int64_t wave_size, Graph graph) {
  refuse_typos(matrix, {"name", "shape", "a", "b", "d"});
  matrix.at("name").string();
  const Setting& shape = matrix.at("shape");
  if (shape.list().size() != 3)
    shape.refuse("'shape' takes three numbers: [m, n, k]");
  const auto side = [&](size_t i) { return shape.items[i % 3].integer(1, 1 << 16); };
  for (size_t i = 0; i < 3; ++i)
    if (side(i) * side(i + 1) % wave_size != 0)
      shape.refuse("a {}x{} operand does not spread evenly over {} lanes", side(i), side(i + 1),
                   wave_size);
  for (const char* key : {"a", "b", "d"})
    check_operand(matrix.at(key), graph);
}

} // namespace

void check_target(const Setting& target, Graph graph) {
  refuse_typos(target, {"name", "emitter", "runner", "wave_size", "max_waves", "registers", "lds",
                        "global", "matrix"});
  target.at("name").string();
  for (const char* key : {"emitter", "runner"})
    if (const Setting* plugin = target.find(key))
      plugin->string();
  const int64_t wave_size = target.at("wave_size").integer(1, 1024);
  check_counts(target, 1, {"max_waves"});
  check_memories(target);
  for (const Setting& matrix : target.list_at("matrix"))
    check_matrix(matrix, wave_size, graph);
}

} // namespace wavesmith::core
