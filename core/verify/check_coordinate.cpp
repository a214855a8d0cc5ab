#include "core/graph/tiles.hpp"
#include "core/limits.hpp"
#include "core/verify/checks.hpp"

#include <wavesmith/target.hpp>
#include <wavesmith/tiles.hpp>

namespace wavesmith::core {

namespace {

bool is_dimension(Coord coordinate) {
  return store_of(coordinate.context()).coordinates[coordinate.raw()].kind->is_dimension;
}

void check_known_at_launch(Coord coordinate, const char* key) {
  visit_exprs(coordinate.get(key), [&](Expr expr) {
    if (expr.time() > WS_LAUNCH)
      fail("`{}` must be known at launch, but {} is not", key, expr.text());
  });
}

void check_distinct_roots(Coord tile, const char* key) {
  const std::vector<Coord> dimensions = coordinates_of(tile.get(key));
  for (const Coord dimension : dimensions) {
    if (!is_dimension(dimension) || dimension.definition() || dimension.is("Workgroup") ||
        dimension.is("Wavefront") || dimension.is("Lane"))
      fail("`{}` must list free dimensions, but %{} has a value", key, dimension.name());
    if (std::ranges::count(dimensions, dimension) > 1)
      fail("`{}` lists %{} twice", key, dimension.name());
  }
}

/// A lookup may stand there, since its tensor does not change.
void check_reads_no_storage(Expr expr) {
  for (const Coord used : references(expr))
    if (used.is_storage() && !used.is("Tensor"))
      fail("an index that operations share cannot read the storage %{}", used.name());
}

void check_wave_tile(Coord tile) {
  check_distinct_roots(tile, "dims");
  check_distinct_roots(tile, "axes");
  if (tile.get("axes").items().size() != tile.get("layout").items().size())
    fail("`layout` must have one entry for each of `axes`");
  for (const Expr entry : tile.get("layout").exprs())
    check_reads_no_storage(entry);
  checked_elements(tile);
}

void check_argument(Coord argument) {
  check_known_at_launch(argument, "value");
  const std::string_view passed = argument.get("type").string();
  const ws_type type = argument.get("value").expr().type();
  const bool as_integer = passed == "ptr" || passed == "i32" || passed == "u32" || passed == "i64";
  if (type != Expr(argument).type())
    fail("the type of an Argument's value cannot change");
  if (is_float(type) ? passed != type_name(type) : !as_integer)
    fail("a value of type {} cannot be passed as \"{}\"", type_name(type), passed);
}

void check_storage_edge(Edge edge, Coord output) {
  const Coord source = coordinate_of(edge.inputs()[0]);
  if (!output.is_storage() || !source || source.kind() != output.kind())
    fail("a {} edge joins two pieces of storage of one kind", edge.kind());
  if (edge.kind() == "View" && (!output.is("WaveTile") || output.type() != source.type() ||
                                checked_elements(output) != checked_elements(source)))
    fail("a View is a WaveTile with the type and the number of elements of its source");
}

void check_edge(Edge edge, Coord output) {
  const std::string_view kind = edge.kind();
  if (kind != "Flatten" && edge.outputs().size() != 1)
    fail("a {} edge has one output", kind);
  if (kind != "Tile" && edge.inputs().size() != 1)
    fail("a {} edge has one input", kind);
  if (kind == "Duplicate" || kind == "View") {
    check_storage_edge(edge, output);
    return;
  }
  if (!output.is("Dimension"))
    fail("the output of a {} edge must be a Dimension", kind);
  for (const Expr input : edge.inputs()) {
    if (input.type() != WS_I64)
      fail("the inputs of a {} edge must be indices", kind);
    check_reads_no_storage(input);
  }
  follow_edges(output);
}

} // namespace

void check_coordinate(Coord coordinate) {
  Store& store = store_of(coordinate.context());
  const CoordData& data = store.coordinates[coordinate.raw()];
  check_attributes(store, data.attributes, data.kind->attributes);
  if (const Edge edge = coordinate.definition())
    check_edge(edge, coordinate);
  Expr(coordinate).facts(); // which fails on a range with no value in it

  if (data.kind->is_dimension)
    check_known_at_launch(coordinate, "size");
  if (data.kind->is_dimension && coordinate.size().facts().max < 0)
    fail("`size` cannot be negative");
  if (data.is("Lane") && coordinate.static_size() != Target(Graph(&store)).wave_size())
    fail("its size must be the target's wave size, {}", Target(Graph(&store)).wave_size());
  if (const int64_t axis = data.is("Workgroup") ? coordinate.get("axis").integer_or(0) : 0;
      axis < 0 || axis > 2)
    fail("`axis` must be 0, 1 or 2");
  if (data.is("LDS") && coordinate.get("slots").integer_or(1) > limits::slots)
    fail("it may have at most {} slots", limits::slots);
  if (data.is("Argument"))
    check_argument(coordinate);
  if (data.is("MacroTile"))
    check_distinct_roots(coordinate, "axes");
  if (data.is("WaveTile"))
    check_wave_tile(coordinate);
  if (data.is("Tensor")) {
    for (const char* key : {"base", "sizes", "strides"})
      check_known_at_launch(coordinate, key);
    if (coordinate.get("sizes").items().size() != coordinate.get("strides").items().size())
      fail("`sizes` and `strides` must be equally long");
  }
}

} // namespace wavesmith::core
