#include "core/pipeline/target_file.hpp"

#include "core/abi/context.hpp"
#include "core/pipeline/files.hpp"
#include "core/pipeline/format_key.hpp"
#include "core/pipeline/spellings.hpp"
#include "core/pipeline/typos.hpp"

#include <map>
#include <mutex>
#include <numeric>

namespace wavesmith::core {
namespace {

void check_counts(const Setting& table, int64_t least, std::initializer_list<const char*> keys) {
  for (const char* key : keys)
    table.at(key).integer(least, INT32_MAX);
}

void check_type(const Setting& type) {
  if (!find_type(type.string()))
    type.refuse("unknown type '{}'", type.text);
}

void check_lane_formulas(const Setting& table, Graph graph,
                         std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    const Setting& formula = table.at(key);
    const std::string& text = formula.string();
    try {
      graph.parse(text, {{"lane", 0}, {"element", 0}});
    } catch (const Error& error) {
      formula.refuse("in '{}': {}", key, error.what());
    }
  }
}

void check_lds(const Setting& lds, Graph graph) {
  refuse_typos(lds, {"bytes", "banks", "max_access_bytes", "max_immediate", "read_groups",
                     "exchanging_reads"});
  check_counts(lds, 1, {"banks", "max_access_bytes"});
  check_counts(lds, 0, {"bytes", "max_immediate"});
  for (const Setting& groups : lds.list_at("read_groups")) {
    refuse_typos(groups, {"bytes", "banks", "group"});
    check_counts(groups, 1, {"bytes", "banks"});
    check_lane_formulas(groups, graph, {"group"});
  }
  for (const Setting& read : lds.list_at("exchanging_reads")) {
    refuse_typos(read, {"name", "bits", "width", "to_lane", "to_element"});
    read.at("name").string();
    check_counts(read, 1, {"bits", "width"});
    check_lane_formulas(read, graph, {"to_lane", "to_element"});
  }
}

void check_memories(const Setting& target) {
  const Setting& registers = target.at("registers");
  refuse_typos(registers, {"vector", "accumulator", "scalar", "per_simd", "simds", "reserve"});
  check_counts(registers, 1, {"vector", "per_simd", "simds"});
  check_counts(registers, 0, {"accumulator", "scalar"});
  if (registers.find("reserve"))
    check_counts(registers, 0, {"reserve"});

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

void check_layouts(const Setting& matrix, Graph graph, std::initializer_list<const char*> keys) {
  for (const char* key : keys) {
    refuse_typos(matrix.at(key), {"row", "column"});
    check_lane_formulas(matrix.at(key), graph, {"row", "column"});
  }
}

void check_matrix(const Setting& matrix, int64_t wave_size, Graph graph) {
  refuse_typos(matrix, {"shape", "cycles", "a", "b", "d", "forms", "scales", "a_scale", "b_scale"});
  check_counts(matrix, 1, {"cycles"});
  const Setting& shape = matrix.at("shape");
  if (shape.list().size() != 3)
    shape.refuse("'shape' takes three numbers: [m, n, k]");
  const auto side = [&](size_t i) { return shape.items[i % 3].integer(1, 1 << 16); };
  // Several lanes may hold the same factor, but not the same sum.
  for (size_t i = 0; i < 3; ++i)
    if (const int64_t count = side(i) * side(i + 1);
        count % wave_size != 0 && (i == 0 || wave_size % count != 0))
      shape.refuse("a {}x{} operand does not spread evenly over {} lanes", side(i), side(i + 1),
                   wave_size);
  check_layouts(matrix, graph, {"a", "b", "d"});
  for (const Setting& form : matrix.at("forms").list()) {
    form.at("name").string();
    for (const char* key : {"a", "b", "d"})
      check_type(form.at(key));
  }
  if (const Setting* scales = matrix.find("scales")) {
    check_type(scales->at("type"));
    const int64_t block = scales->at("block").integer(1, side(2));
    if (side(2) % block != 0 || std::gcd(side(0), side(1)) * side(2) / block % wave_size != 0)
      scales->refuse("blocks of {} do not give each of {} lanes equally many scales", block,
                     wave_size);
    check_layouts(matrix, graph, {"a_scale", "b_scale"});
  }
}

void check_groups(const Setting& groups, Graph graph) {
  refuse_typos(groups, {"waves", "rows", "columns", "row_bytes", "cluster", "a", "d", "forms"});
  check_counts(groups, 1, {"waves", "rows", "columns", "row_bytes", "cluster"});
  check_layouts(groups, graph, {"a", "d"});
  for (const Setting& form : groups.at("forms").list()) {
    form.at("name").string();
    check_counts(form, 1, {"k"});
    for (const char* key : {"a", "b", "d"})
      check_type(form.at(key));
    if (const Setting* bits = form.find("sum_bits"))
      bits->integer(8, 24);
  }
}

void overlay(const Setting& changes, Setting& table) {
  for (const Setting& change : changes.table()) {
    const auto old = std::ranges::find(table.items, change.key, &Setting::key);
    if (old == table.items.end())
      table.items.push_back(change);
    else if (change.kind == WS_VALUE_TABLE)
      overlay(change, *old);
    else
      *old = change;
  }
}

void choose_product(Setting& target, const std::string& product) {
  Setting changes = target.at("products").at(product);
  changes.items.emplace_back(target.at("product")).text = product;
  overlay(changes, target);
}

/// `graph` only parses its layouts.
void check_target(const Setting& target, Graph graph) {
  check_format(target, target_format);
  refuse_typos(target, {"format",
                        "name",
                        "dies",
                        "model",
                        "emitter",
                        "runner",
                        "wave_size",
                        "max_waves",
                        "vector_cycles",
                        "registers",
                        "lds",
                        "global",
                        "matrix",
                        "groups",
                        "compute_units",
                        "max_grid_threads",
                        "types",
                        "flushed_types",
                        "pair_conversions",
                        "pair_roundings",
                        "options",
                        "aliases",
                        "features"});
  for (const Setting& options : target.table_at("options"))
    options.table();
  // Without one of these, --for-size would quietly tune less well. Runners check the rest.
  if (const Setting* model = target.find("model"))
    refuse_typos(*model, {"clock_mhz", "launch_gap", "bytes_in_flight", "memory_latency",
                          "l2_gb_per_second", "memory_gb_per_second"});
  target.at("name").string();
  if (const Setting* groups = target.find("groups"))
    check_groups(*groups, graph);
  for (const char* key : {"emitter", "runner"})
    if (const Setting* plugin = target.find(key))
      plugin->string();
  const int64_t wave_size = target.at("wave_size").integer(1, 1024);
  check_counts(target, 1, {"max_waves"});
  for (const char* key : {"compute_units", "dies", "vector_cycles"})
    if (const Setting* count = target.find(key))
      count->integer(1, INT32_MAX);
  if (const Setting* threads = target.find("max_grid_threads"))
    threads->integer(1, INT64_MAX);
  for (const char* key : {"types", "flushed_types", "pair_conversions"})
    std::ranges::for_each(target.list_at(key), check_type);
  check_memories(target);
  check_lds(target.at("lds"), graph);
  for (const Setting& matrix : target.list_at("matrix"))
    check_matrix(matrix, wave_size, graph);
}

} // namespace

/// A process parses and checks each file once, for as long as its text stays the same.
std::shared_ptr<const TargetFile> read_target(const std::filesystem::path& file,
                                              const std::string& product) {
  static std::mutex mutex;
  static std::map<std::pair<std::string, std::string>,
                  std::pair<std::string, std::shared_ptr<const TargetFile>>>
      known;
  std::string text = read_file(file);
  const std::scoped_lock lock(mutex);
  auto& [known_text, target] = known[{file, product}];
  if (target == nullptr || text != known_text) {
    Setting settings = parse_toml(text, file);
    if (!product.empty())
      choose_product(settings, product);
    respell_target_types(settings);
    check_target(settings, Context().graph());
    Data data = settings.data();
    target = std::make_shared<const TargetFile>(TargetFile{std::move(settings), std::move(data)});
    known_text = std::move(text);
  }
  return target;
}

} // namespace wavesmith::core
