#include "host/launch/launcher.hpp"

#include <wavesmith/draft/arithmetic.hpp>

namespace wavesmith::host {

struct Launcher::ArgumentType {
  std::string_view name;
  ws_type stored_as;
  int64_t min = 0;
  int64_t max = 0;
  std::string_view what;

  int64_t bytes() const { return bit_size(stored_as) / 8; }
};

namespace {

using core::Setting;

constexpr int64_t max_argument_offset = 1 << 16;
constexpr size_t usual_argument_bytes = 768;
constexpr int64_t tensor_map_bytes = 128;

const std::vector<Setting>& dimensions(const Setting& setting) {
  if (setting.list().empty() || setting.items.size() > 3)
    setting.refuse("'{}' takes one to three sizes", setting.key);
  return setting.items;
}

} // namespace

void PackedLaunch::lend(std::vector<ws_launch>& launches, std::vector<ws_tensor_map>& maps) const {
  for (const ws_tensor_map& map : tensor_maps)
    maps.emplace_back(map).launch = launches.size();
  launches.push_back({symbol.c_str(),
                      {grid[0], grid[1], grid[2]},
                      {workgroup[0], workgroup[1], workgroup[2]},
                      dynamic_lds,
                      static_cast<uint32_t>(arguments.size()),
                      arguments.data()});
}

Launcher::Launcher(const Setting& table, const formula::Signature& signature)
    : addresses_(formula::names_of(signature.tensors)) {
  const auto declare = [&](const std::string& name, ws_type type, bool varies) {
    evaluation_.declare(
        context_.graph().add_coordinate("Parameter", name, {{"type", type_name(type)}}), varies);
  };
  addresses_.emplace_back(workspace_name);
  for (const std::string& name : addresses_)
    declare(name, WS_I64, true);
  for (const formula::Size& size : signature.sizes)
    declare(size.name, WS_I64, false);
  for (const formula::Scalar& scalar : signature.scalars)
    declare(scalar.name, scalar.type, true);
  for (const formula::Tensor& tensor : signature.tensors)
    for (size_t axis = 0; axis < tensor.indices.size(); ++axis)
      declare(stride_name(tensor, axis), WS_I64, false);

  std::vector<std::string> keys{"symbol",      "when",      "workgroup",  "grid",
                                "dynamic_lds", "arguments", "tensor_maps"};
  for (const Setting& further : table.list_at("then"))
    further.allow_only(keys);
  // `sizes` and `tensors` repeat the formula, for launchers that cannot read one.
  keys.insert(keys.end(), {"format", "target", "product", "code", "sizes", "tensors", "requires",
                           "read_if", "workspace_bytes", "then"});
  table.allow_only(keys);
  if (table.find("code") != nullptr)
    launches_.push_back(read_launch(table));
  for (const Setting& further : table.list_at("then"))
    launches_.push_back(read_launch(further));

  if (const Setting* conditions = table.find("read_if"))
    conditions->allow_only(formula::names_of(signature.tensors));
  for (const Setting& condition : table.table_at("read_if"))
    read_if_.emplace(condition.key, read_condition(condition, "read_if"));
  for (const Setting& entry : table.list_at("requires")) {
    entry.allow_only({"holds", "message"});
    requirements_.emplace_back(read_condition(entry.at("holds"), "holds"),
                               entry.at("message").string());
  }
  if (const Setting* bytes = table.find("workspace_bytes")) {
    read_integer(*bytes);
    workspace_bytes_ = read_without_addresses(*bytes);
  }
}

Launcher::Written Launcher::read_expression(const Setting& setting) {
  if (setting.kind == WS_VALUE_LIST || setting.kind == WS_VALUE_TABLE)
    setting.refuse("'{}' takes a number, or an expression in quotes", setting.key);
  try {
    const Expr expr = setting.kind == WS_VALUE_STRING
                          ? context_.graph().parse(setting.text)
                          : context_.graph().value(setting.data()).expr();
    return {expr, evaluation_.add(expr), setting};
  } catch (const Error& error) {
    setting.refuse("in '{}': {}", setting.key, error.what());
  }
}

Launcher::Written Launcher::read_integer(const Setting& setting) {
  Written written = read_expression(setting);
  if (is_float(written.expr.type()))
    setting.refuse("a whole number is needed here, but {} is {}", written.expr.text(),
                   type_name(written.expr.type()));
  return written;
}

Launcher::Written Launcher::read_without_addresses(const Setting& setting) {
  Written written = read_expression(setting);
  for (const Coord parameter : references(written.expr))
    if (formula::has(addresses_, parameter.name()))
      setting.refuse("'{}' cannot depend on the address {}", setting.key, parameter.name());
  return written;
}

Launcher::Written Launcher::read_condition(const Setting& setting, std::string_view key) {
  Written written = read_without_addresses(setting);
  if (written.expr.type() != WS_BOOL)
    setting.refuse("{} takes a condition, such as \"beta != 0\"", key);
  return written;
}

Launcher::Argument Launcher::read_argument(const Setting& entry,
                                           const std::vector<Argument>& earlier) {
  static constexpr std::array<ArgumentType, 6> types{
      {{"ptr", WS_I64, INT64_MIN, INT64_MAX},
       {"i32", WS_I32, INT32_MIN, INT32_MAX, "an argument of type i32"},
       {"u32", WS_I32, 0, UINT32_MAX, "an argument of type u32"},
       {"i64", WS_I64, INT64_MIN, INT64_MAX},
       {"f32", WS_F32},
       {"f64", WS_F64}}};
  entry.allow_only({"offset", "type", "value"});
  const Setting& name = entry.at("type");
  const ArgumentType* type = formula::find_named(types, name.string());
  if (type == nullptr)
    name.refuse("unknown argument type '{}'{}", name.text,
                suggest(name.text, formula::names_of(types)));
  const int64_t offset = entry.at("offset").integer(0, max_argument_offset);
  if (offset % type->bytes() != 0)
    entry.refuse("an argument of type {} needs an offset that is a multiple of {}", type->name,
                 type->bytes());
  for (const Argument& other : earlier)
    if (offset < other.offset + other.type->bytes() && other.offset < offset + type->bytes())
      entry.refuse("this argument overlaps the one at offset {}", other.offset);
  const Setting& value = entry.at("value");
  const Written written = is_float(type->stored_as) ? read_expression(value) : read_integer(value);
  return {offset, type, written, written.expr.type()};
}

Launcher::TensorMap Launcher::read_tensor_map(const Setting& entry, const Launch& launch) {
  entry.allow_only({"offset", "element_bytes", "swizzle_bytes", "box", "base", "sizes", "strides"});
  const auto number = [](const Setting& setting, int64_t least, int64_t most) {
    return static_cast<uint32_t>(setting.integer(least, most));
  };
  const size_t rank = entry.at("sizes").list().size();
  if (rank < 1 || rank > 5 || entry.at("box").list().size() != rank ||
      entry.at("strides").list().size() != rank - 1)
    entry.refuse("a tensor map has 1 to 5 sizes, as many in its box, and one stride fewer");
  TensorMap map{{.offset = number(entry.at("offset"), 0, max_argument_offset),
                 .element_bytes = number(entry.at("element_bytes"), 1, 8),
                 .swizzle_bytes = number(entry.at("swizzle_bytes"), 0, 128),
                 .rank = static_cast<uint32_t>(rank)},
                read_integer(entry.at("base"))};
  const auto reaches_it = [&](const Argument& one) { return one.offset >= map.fixed.offset; };
  if (map.fixed.offset % tensor_map_bytes != 0 || std::ranges::any_of(launch.arguments, reaches_it))
    entry.refuse("a tensor map lies at a multiple of {}, after the arguments", tensor_map_bytes);
  for (size_t axis = 0; axis < rank; ++axis) {
    map.fixed.box[axis] = number(entry.at("box").items[axis], 1, 256);
    map.sizes.push_back(read_integer(entry.at("sizes").items[axis]));
  }
  for (const Setting& stride : entry.at("strides").items)
    map.strides.push_back(read_integer(stride));
  return map;
}

ws_tensor_map Launcher::TensorMap::at(const Slots& values) const {
  ws_tensor_map map = fixed;
  map.base = values[base.slot].integer;
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    map.sizes[axis] = sizes[axis].integer(values, 1, UINT32_MAX, "a tensor map's size");
  for (size_t axis = 0; axis < strides.size(); ++axis)
    map.strides[axis] = strides[axis].integer(values, 0, INT64_MAX, "a tensor map's stride");
  return map;
}

Launcher::Launch Launcher::read_launch(const Setting& table) {
  Launch launch{.symbol = table.at("symbol").string()};
  if (const Setting* when = table.find("when"))
    launch.when = read_condition(*when, "when");
  for (const Setting& size : dimensions(table.at("grid")))
    launch.grid.push_back(read_integer(size));
  size_t axis = 0;
  for (const Setting& size : dimensions(table.at("workgroup")))
    launch.workgroup.at(axis++) = size.integer(1, UINT16_MAX);
  const Setting* bytes = table.find("dynamic_lds");
  launch.dynamic_lds = read_integer(bytes != nullptr ? *bytes : Setting{.kind = WS_VALUE_INTEGER});
  for (const Setting& entry : table.at("arguments").list())
    launch.arguments.push_back(read_argument(entry, launch.arguments));
  for (const Setting& entry : table.list_at("tensor_maps"))
    launch.tensor_maps.push_back(read_tensor_map(entry, launch));
  return launch;
}

int64_t Launcher::Written::integer(const Slots& values, int64_t min, int64_t max,
                                   std::string_view what) const {
  const int64_t value = values[slot].integer;
  if (value < min || value > max)
    source.refuse("{} is {} here, but {} goes from {} to {}",
                  source.kind == WS_VALUE_STRING ? source.text : source.key, value, what, min, max);
  return value;
}

std::optional<size_t> Launcher::read_if(const std::string& tensor) const {
  const auto condition = read_if_.find(tensor);
  return condition == read_if_.end() ? std::nullopt : std::optional(condition->second.slot);
}

bool Launcher::reads(const std::string& tensor, const Parameters& parameters) const {
  const std::optional<size_t> slot = read_if(tensor);
  return !slot || evaluation_.run(parameters)[*slot].integer != 0;
}

std::vector<std::pair<std::string, std::array<uint32_t, 3>>> Launcher::kernels() const {
  std::vector<std::pair<std::string, std::array<uint32_t, 3>>> all;
  all.reserve(launches_.size());
  for (const Launch& launch : launches_)
    all.emplace_back(launch.symbol, launch.workgroup);
  return all;
}

int64_t Launcher::workspace_bytes(const Parameters& parameters) const {
  return workspace_bytes(evaluation_.run(parameters));
}

int64_t Launcher::workspace_bytes(const Slots& values) const {
  return workspace_bytes_ ? workspace_bytes_->integer(values, 0, INT64_MAX, "a size") : 0;
}

std::vector<std::vector<Expr>> Launcher::grids() const {
  std::vector<std::vector<Expr>> result;
  for (const Launch& launch : launches_)
    std::ranges::transform(launch.grid, std::back_inserter(result.emplace_back()), &Written::expr);
  return result;
}

std::vector<Expr> Launcher::conditions() const {
  std::vector<Expr> result;
  for (const Launch& launch : launches_)
    if (launch.when && std::ranges::count(result, launch.when->expr) == 0)
      result.push_back(launch.when->expr);
  return result;
}

std::vector<Expr> Launcher::expressions() const {
  std::vector<Expr> result;
  for (const Launch& launch : launches_) {
    std::ranges::transform(launch.grid, std::back_inserter(result), &Written::expr);
    for (const Argument& argument : launch.arguments)
      result.push_back(argument.value.expr);
    for (const TensorMap& map : launch.tensor_maps)
      std::ranges::transform(map.strides, std::back_inserter(result), &Written::expr);
  }
  return result;
}

std::vector<PackedLaunch> Launcher::pack(const Parameters& parameters) const {
  return pack(evaluation_.run(parameters));
}

std::vector<PackedLaunch> Launcher::pack(const Slots& values) const {
  for (const auto& [condition, message] : requirements_)
    if (values[condition.slot].integer == 0)
      refuse("{}", message);
  std::vector<PackedLaunch> result;
  for (const Launch& launch : launches_) {
    if (launch.when && values[launch.when->slot].integer == 0)
      continue;
    PackedLaunch packed{static_cast<size_t>(&launch - launches_.data()),
                        launch.symbol,
                        {1, 1, 1},
                        launch.workgroup,
                        0};
    for (size_t axis = 0; axis < launch.grid.size(); ++axis)
      packed.grid.at(axis) = launch.grid[axis].integer(values, 0, UINT32_MAX, "a grid's size");
    packed.dynamic_lds = launch.dynamic_lds.integer(values, 0, UINT32_MAX, "dynamic_lds");
    packed.arguments.reserve(usual_argument_bytes);
    for (const auto& [offset, type, value, value_type] : launch.arguments) {
      packed.arguments.resize(std::max<size_t>(packed.arguments.size(), offset + type->bytes()));
      char* place = packed.arguments.data() + offset;
      if (is_float(type->stored_as))
        write_element(type->stored_as, place, 0,
                      convert_scalar(WS_F64, value_type, values[value.slot]).real);
      else
        write_bits(type->stored_as, place, 0,
                   value.integer(values, type->min, type->max, type->what));
    }
    for (const TensorMap& map : launch.tensor_maps) {
      packed.arguments.resize(
          std::max<size_t>(packed.arguments.size(), map.fixed.offset + tensor_map_bytes));
      packed.tensor_maps.push_back(map.at(values));
    }
    result.push_back(std::move(packed));
  }
  return result;
}

} // namespace wavesmith::host
