#include "core/graph/coordinates.hpp"

#include "core/limits.hpp"

#include <algorithm>

namespace wavesmith::core {

namespace {

/// Whether an expression can mention it: "m" or "stride(A, m)".
bool is_parameter_name(std::string_view name) {
  constexpr std::string_view start = "stride(";
  if (!name.starts_with(start) || !name.ends_with(')'))
    return is_plain_name(name) && name != "true" && name != "false";
  const std::string_view both = name.substr(start.size(), name.size() - start.size() - 1);
  const size_t comma = both.find(", ");
  return comma != std::string_view::npos && is_plain_name(both.substr(0, comma)) &&
         is_plain_name(both.substr(comma + 2));
}

/// The attributes from which expressions take their facts.
bool bears_on_indices(std::string_view key) {
  constexpr std::array keys{"size", "min", "max", "multiple_of", "time", "value"};
  return std::ranges::count(keys, key) != 0;
}

} // namespace

std::string CoordinateGraph::free_name(std::string_view wanted) {
  if (!is_plain_name(wanted))
    fail("\"{}\" cannot name a coordinate", wanted);
  std::string name(wanted);
  if (!by_spelling_.contains("%" + name))
    return name;
  // The lowest free suffix depends on the graph alone, so a graph and its text grow alike.
  const std::string stem = name.substr(0, name.find('.'));
  int& suffix = last_suffix_[stem];
  do
    name = fmt::format("{}.{}", stem, ++suffix);
  while (by_spelling_.contains("%" + name));
  return name;
}

ws_coord CoordinateGraph::create(std::string_view kind, std::string_view name) {
  if (coordinates_.size() == limits::coordinates)
    refuse("the graph grows past the limit of {} coordinates", limits::coordinates);
  CoordData data{.kind = &coord_kind(kind)};
  if (data.is("Parameter")) {
    if (!is_parameter_name(name))
      fail("\"{}\" cannot name a parameter", name);
    data.name = data.spelling = values_.intern(name);
    if (by_spelling_.contains(data.name))
      fail("there is already a parameter named {}", name);
  } else {
    data.spelling = values_.intern("%" + free_name(name));
    data.name = data.spelling + 1;
  }
  data.vertex = graph_.add_vertex();
  data.in_use = data.is("LDS"); // by every barrier
  const ws_coord coordinate = coordinates_.add(data);
  by_spelling_.emplace(data.spelling, coordinate);
  touch(coordinate, false);
  return coordinate;
}

void CoordinateGraph::erase(ws_coord coordinate) {
  const CoordData& data = coordinates_[coordinate];
  for (const ws_edge edge : uses(coordinate))
    fail("{} cannot be erased while a {} edge reads it", data.spelling, edges_[edge].kind);
  if (data.definition.id != 0)
    erase(data.definition, coordinate);
  touch(coordinate, false);
  by_spelling_.erase(data.spelling);
  last_suffix_.clear();
  coordinates_.erase(coordinate);
}

void CoordinateGraph::set(ws_coord coordinate, std::string_view key, ws_value value) {
  CoordData& data = coordinates_[coordinate];
  const ws_value old = data.attributes.get(key);
  if (key == "type" && old.id != 0 && old.id != value.id)
    fail("the type of {} cannot change; make a new coordinate", data.spelling);
  if (data.attributes.set(values_, key, value))
    touch(coordinate, bears_on_indices(key));
}

ws_coord CoordinateGraph::find(std::string_view spelling) const {
  const auto found = by_spelling_.find(spelling);
  return found == by_spelling_.end() ? ws_coord{} : found->second;
}

std::vector<ws_coord> CoordinateGraph::list(const char* kind) {
  const CoordKind* wanted = kind == nullptr ? nullptr : &coord_kind(kind);
  std::vector<ws_coord> result;
  for (size_t i = 0; i < coordinates_.size(); ++i)
    if (const CoordData* data = find(coordinates_.handle(i));
        data != nullptr && (wanted == nullptr || data->kind == wanted))
      result.push_back(coordinates_.handle(i));
  return result;
}

ws_edge CoordinateGraph::create_edge(EdgeData edge, std::span<const ws_coord> sources) {
  if (edge.outputs.empty() || edge.inputs.empty())
    fail("a {} edge needs inputs and outputs", edge.kind);
  for (const ws_coord output : edge.outputs) {
    const CoordData& data = coordinates_[output];
    if (std::ranges::count(edge.outputs, output.id, &ws_coord::id) > 1)
      fail("{} is an output of this edge twice", data.spelling);
    if (data.definition.id != 0)
      fail("{} is already the output of an edge", data.spelling);
    for (const ws_coord source : sources)
      if (graph_.reaches(data.vertex, coordinates_[source].vertex))
        fail("{} would be defined through itself", data.spelling);
  }
  edge.vertex = graph_.add_vertex();
  const ws_edge handle = edges_.add(edge);
  edge_at_.emplace(edge.vertex, handle);
  for (const ws_coord source : sources)
    graph_.add_arc(coordinates_[source].vertex, edge.vertex);
  for (const ws_coord output : edge.outputs) {
    graph_.add_arc(edge.vertex, coordinates_[output].vertex);
    coordinates_[output].definition = handle;
    touch(output, coordinates_[output].kind->is_dimension);
  }
  return handle;
}

void CoordinateGraph::erase(ws_edge edge) { erase(edge, {}); }

void CoordinateGraph::erase(ws_edge edge, ws_coord with_output) {
  const EdgeData& data = edges_[edge];
  for (const ws_coord output : data.outputs) {
    coordinates_[output].definition = {};
    touch(output, output.id != with_output.id && coordinates_[output].kind->is_dimension);
  }
  graph_.isolate(data.vertex);
  edge_at_.erase(data.vertex);
  edges_.erase(edge);
}

std::vector<ws_edge> CoordinateGraph::uses(ws_coord coordinate) {
  std::vector<ws_edge> result;
  for (const Digraph::Vertex vertex : graph_.successors(coordinates_[coordinate].vertex))
    result.push_back(edge_at_.at(vertex));
  return result;
}

void CoordinateGraph::touch(ws_coord coordinate, bool alters_indices) {
  CoordData& data = coordinates_[coordinate];
  data.changed_at = ++revision_;
  epoch_ += data.in_use ? 1 : 0;
  index_epoch_ += data.in_use && alters_indices ? 1 : 0;
}

} // namespace wavesmith::core
