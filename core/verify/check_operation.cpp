#include "core/expr/expr.hpp"
#include "core/graph/effects.hpp"
#include "core/graph/tiles.hpp"
#include "core/verify/checks.hpp"
#include "core/verify/scope.hpp"

#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/find.hpp>
#include <wavesmith/target.hpp>
#include <wavesmith/tiles.hpp>

#include <fmt/format.h>

namespace wavesmith::core {

namespace {

class OperationCheck : OperationScope {
public:
  OperationCheck(Op op, CheckedMultiplies& multiplies)
      : OperationScope(op), multiplies_(multiplies) {}

  void run() {
    check_attributes(store_, data_.attributes, data_.kind->attributes);
    check_connections();
    if (data_.is("Root") || data_.is("Kernel") != data_.parent->is("Root"))
      fail("kernels stand at the top level, and everything else inside them");
    check_bindings();

    if (data_.is("Kernel"))
      check_kernel();
    else if (data_.is("ForLoop"))
      check_loop();
    else if (data_.is("Conditional"))
      check_index("condition", WS_WAVE);
    else if (data_.is("Assign"))
      check_assign();
    else if (data_.is("Reduce") || data_.is("ReduceBlocks"))
      check_reduce();
    else if (data_.is("Shuffle"))
      check_shuffle();
    else if (data_.is("TensorContraction"))
      check_contraction();
    else if (data_.is("Multiply"))
      check_multiply();
    else if (data_.kind->has(Trait::access))
      check_access();
    else if (data_.is("CopyToLDS") || data_.is("CopyFromLDS"))
      check_copy();
    else if (data_.is("GroupMultiply"))
      check_group_multiply();
    else if (data_.is("Signal") || data_.is("Wait"))
      check_signal();
    else if (data_.is("Instruction"))
      check_named_instruction();
    else if (data_.is("SetPriority"))
      check_range("level", 3);
    if (const Coord lds = connection("lds"); lds && get("slot")) {
      check_index("slot", WS_WAVE);
      check_range("slot", lds.get("slots").integer_or(1) - 1);
    }
  }

private:
  [[gnu::always_inline]] Value get(std::string_view key) const {
    return store_.attribute(data_.attributes, key);
  }
  [[gnu::always_inline]] Coord connection(std::string_view role) const {
    return {&store_, data_.connection(role)};
  }
  const std::vector<Coord>& extent_of(Coord tile) const {
    return core::extent_of(store_, tile.raw());
  }

  void check_connections() {
    for (size_t i = 0; i < data_.connections.size(); ++i) {
      const Role& role = data_.kind->roles[i];
      const Coord coordinate(&store_, data_.connections[i]);
      if (!coordinate && role.optional)
        continue;
      if (!coordinate)
        fail("`{}` is not connected", role.name);
      const CoordData& data = store_.coordinates[coordinate.raw()];
      if (role.kinds.empty() && !data.is_storage())
        fail("`{}` must be storage, but is a {}", role.name, coordinate.kind());
      if (!role.kinds.empty() && !is_in(role.kinds, data.kind->name))
        fail("`{}` must be a {}, but is a {}", role.name, fmt::join(role.kinds, " or "),
             coordinate.kind());
    }
  }

  std::vector<Expr> exprs_of(const char* key) const {
    const Value value = get(key);
    return !value || value.kind() == WS_VALUE_LIST ? value.exprs() : std::vector{value.expr()};
  }

  void check_range(const char* key, int64_t max) const {
    if (const ws_facts facts = op_.resolve(key).facts(); facts.max < 0 || facts.min > max)
      fail("`{}` must lie between 0 and {}", key, max);
  }

  void require(const char* key) const {
    if (!get(key))
      fail("`{}` is missing", key);
  }

  void check_kernel() {
    if (const size_t axes = get("grid").items().size(); axes < 1 || axes > 3)
      fail("`grid` has one to three sizes");
    check_index("grid", WS_LAUNCH);
    check_range("waves", Target(Graph(&store_))["max_waves"].integer());
    for (const Coord argument : coordinates_of(get("arguments")))
      if (!argument.is("Argument"))
        fail("`arguments` lists %{}, which is not an Argument", argument.name());
  }

  void check_loop() {
    check_index("begin", WS_WORKGROUP);
    check_index("end", WS_WORKGROUP);
    if (is_counted(connection("counter")))
      fail("a loop around this one has the same counter");
  }

  void check_assign() {
    const Coord result = connection("result");
    cover(result);
    const Expr value = op_.resolve("value");
    if (value.type() != result.type())
      fail("the value is {}, but the result holds {}", type_name(value.type()),
           type_name(result.type()));
    if (value.time() > Expr(result).time())
      fail("the value varies per {}, but the result is one per {}", time_names.at(value.time()),
           time_names.at(Expr(result).time()));
    check_value(result, value);
  }

  void check_named_instruction() {
    const auto is_word = [](ws_type type) { return type == WS_F32 || type == WS_I32; };
    const Coord result = connection("result");
    if (result && !is_word(result.type()))
      fail("the result must hold f32 or i32, not {}", type_name(result.type()));
    if (result)
      cover(result);
    for (const Expr operand : exprs_of("operands")) {
      if (!is_word(operand.type()) && operand.type() != WS_I64)
        fail("an operand must be f32, i32 or an index, not {}", type_name(operand.type()));
      result ? check_value(result, op_.resolve(operand)) : check_scope(op_.resolve(operand), false);
    }
  }

  /// `space` is the tile whose elements the operation covers.
  void check_value(Coord space, Expr value) {
    check_scope(value, true);
    for (const Coord operand : references(value))
      if (operand.is("WaveTile") || operand.is("MacroTile"))
        check_operand(space, operand);
  }

  void check_operand(Coord space, Coord operand) {
    if (operand.is("MacroTile") != space.is("MacroTile"))
      fail("a MacroTile cannot meet registers of single lanes in one {}", op_.kind());
    for (const Coord dimension : extent_of(operand))
      if (!is_in(covered_, dimension) && is_open(dimension) && !dimension.size().is(1))
        fail("%{} runs over %{}, which the {} lacks", operand.name(), dimension.name(),
             data_.is("Reduce") ? "tile" : "result");
    cover(operand);
    if (!data_.is("Shuffle"))
      check_same_layout(op_, space, operand);
  }

  void check_reduce() {
    const Coord result = connection("result");
    const Coord tile = connection("tile");
    const std::string_view by = get("by").string();
    std::vector<Expr> values = get("factors").exprs();
    if (by != "sum" && by != "max" && by != "min")
      fail(R"(`by` is "sum", "max" or "min", not "{}")", by);
    if (values.empty() || (by != "sum" && values.size() > 1))
      fail("a {} has {} factor", by, by == "sum" ? "at least one" : "one");
    if (bit_size(result.type()) < 32 || result.type() == WS_TF32)
      fail("the result must hold f32, f64, i32 or i64, not {}", type_name(result.type()));
    for (const Expr factor : values)
      if (factor.type() != result.type())
        fail("a factor is {}, but the result holds {}", type_name(factor.type()),
             type_name(result.type()));
    cover(tile);
    check_operand(tile, result);
    for (const Coord axis : coordinates_of(result.get("axes")))
      if (!is_in(coordinates_of(tile.get("axes")), axis))
        fail("%{} runs over %{}, which the tile lacks", result.name(), axis.name());
    if (data_.is("ReduceBlocks") &&
        (tile.get("axes").items().empty() || result.get("axes") != tile.get("axes")))
      fail("the result and the tile must have the same `axes`, and at least one");
    if (result.get("axes") && !tile.get("axes"))
      fail("the result has `axes`, so the tile needs them too");
    if (get("where"))
      values.push_back(get("where").expr());
    for (const Expr value : values) {
      check_value(tile, op_.resolve(value));
      if (mentions(value, result))
        fail("a Reduce cannot read its own result");
    }
  }

  void check_shuffle() {
    const Coord result = connection("result");
    const Coord source = connection("source");
    if (source.type() != result.type() || bit_size(result.type()) < 32)
      fail("the source and the result must have one type of 32 or 64 bits, but hold {} and {}",
           type_name(source.type()), type_name(result.type()));
    if (const int64_t lanes = Target(Graph(&store_)).wave_size(); get("flip").integer() >= lanes)
      fail("`flip` must be below the wave size, {}", lanes);
    cover(result);
    check_operand(result, source);
  }

  void check_contraction() {
    const std::vector<Coord>& a = extent_of(connection("a"));
    const std::vector<Coord>& b = extent_of(connection("b"));
    for (const Coord axis : extent_of(connection("accumulator")))
      if (!is_in(a, axis) && !is_in(b, axis))
        fail("neither operand runs over %{}", axis.name());
    const ws_type sum = connection("accumulator").type();
    for (const char* role : {"a", "b"})
      if (const ws_type type = connection(role).type(); is_float(type) && !is_float(sum))
        fail("`{}` holds {}, so the accumulator must hold floats, not {}", role, type_name(type),
             type_name(sum));
  }

  void check_multiply() {
    std::vector<uint64_t> key{get("instruction").raw().id, data_.region.owner.id};
    for (const ws_coord tile : data_.connections) {
      key.push_back(tile.id);
      if (tile.id != 0)
        cover({&store_, tile});
    }
    for (const char* name : BoundDims(store_, op_.raw()).names())
      key.push_back(std::bit_cast<uintptr_t>(name));
    auto known = multiplies_.find(key);
    if (known == multiplies_.end())
      known = multiplies_.emplace(key, check_multiplied_tiles()).first;
    for (const Mismatch& mismatch : known->second)
      check_closed(op_, mismatch);
  }

  std::vector<Mismatch> check_multiplied_tiles() const {
    const MatrixInstruction instruction = Target(Graph(&store_)).instruction_of(op_);
    if (!instruction.scales && (connection("a_scale") || connection("b_scale")))
      fail("{} takes no scales", instruction.name);
    for (const auto& [role, layout] : instruction.roles()) {
      const Coord tile = connection(role);
      if (!tile)
        continue;
      if (tile.type() != layout.type())
        fail("`{}` must hold {}, but holds {}", role, type_name(layout.type()),
             type_name(tile.type()));
      const std::vector<Coord> dims = operand_dims(tile, layout.elements());
      if (open_dims(op_, dims) != dims)
        fail("the dimensions that make up one operand of %{} cannot be fixed", tile.name());
    }
    return check_matrix_layouts(op_, instruction);
  }

  void check_copy() {
    const Coord tensor = connection("tensor");
    const Coord lds = connection("lds");
    const std::vector<Coord> axes = coordinates_of(get("axes"));
    if (lds.type() != tensor.type() || bit_size(lds.type()) < 8)
      fail("a copy moves elements of one type, in whole bytes");
    const Value swizzle = lds.get("swizzle");
    if (axes.size() != 2 || axes[0].definition() || axes[1].definition() ||
        (swizzle ? bytes_of(lds.type(), axes[1].static_size()) != swizzle.integer()
                 : axes[0].static_size() != 1))
      fail("`axes` lists two free dimensions: one row, or rows that span the `swizzle` of %{}",
           lds.name());
    if (get("index").items().size() != tensor.get("sizes").items().size())
      fail("`index` must have one entry for each axis of %{}", tensor.name());
    check_index("position", WS_WAVE);
    covered_ = axes;
    check_index("index", WS_LANE);
    check_index("valid", WS_LANE);
    if (connection("signal"))
      check_signal();
  }

  void check_signal() {
    if (const Coord signal = connection("signal");
        !signal.get("arrivals") || signal.type() != WS_I64 || signal.get("size").integer() != 1)
      fail("a signal is an LDS of one i64 in each slot, with `arrivals`");
    check_index("slot", WS_WAVE);
    check_index("parity", WS_WAVE);
  }

  void check_group_multiply() {
    const MatrixInstruction instruction = group_instruction_of(op_);
    const int64_t columns = get("columns").integer();
    if (const int64_t most = Target(Graph(&store_))["groups"]["columns"].integer();
        columns % instruction.n != 0 || columns > most)
      fail("`columns` must be a multiple of {}, up to {}", instruction.n, most);
    for (const auto& [role, layout] : instruction.roles()) {
      const Coord operand = connection(role);
      const bool is_sum = std::string_view(role) == "accumulator";
      const int64_t elements = layout.elements() * (is_sum ? columns / instruction.n : 1);
      if (operand.type() != layout.type())
        fail("`{}` must hold {}, but holds {}", role, type_name(layout.type()),
             type_name(operand.type()));
      if (operand.is("LDS") && !operand.get("swizzle"))
        fail("%{} needs a `swizzle`", operand.name());
      if (const std::vector<Coord> open = open_dims(op_, dims_of(operand));
          operand.is("WaveTile") &&
          (element_count(open) != elements ||
           element_count(open_dims(op_, operand_dims(operand, elements))) != elements))
        fail("just the last dims of %{} must be open, with {} elements", operand.name(), elements);
    }
    if (connection("a").is("LDS"))
      require("a_position");
    for (const char* key : {"slot", "a_position", "b_position"})
      check_index(key, WS_WAVE);
  }

  void check_access() {
    const Coord tile = connection("tile");
    cover(tile);
    for (const char* role : {"tensor", "lds"})
      if (const Coord memory = connection(role);
          memory && store_.attribute(memory.raw(), "type") != store_.attribute(tile.raw(), "type"))
        fail("the tile holds {}, but %{} holds {}", type_name(tile.type()), memory.name(),
             type_name(memory.type()));
    if (tile.is("WaveTile"))
      check_width(tile);
    if (const Value cache = get("cache");
        cache && (cache.string() != "stream" || !connection("tensor")))
      fail(R"(`cache` is for an access to a tensor, and can be "stream")");
    if (get("instruction"))
      check_exchange(tile);
    if (get("offset")) {
      check_lowered(tile);
      return;
    }
    if (connection("lds")) {
      require("position");
      check_index("position", WS_LANE);
    }
    if (const Coord tensor = connection("tensor")) {
      require("index");
      if (data_.is("StoreTiled") && get("width").integer_or(1) == 1)
        for (const Expr entry : exprs_of("index"))
          check_value(tile, op_.resolve(entry));
      else
        check_index("index", WS_LANE);
      check_index("valid", WS_LANE);
      const size_t rank = tensor.get("sizes").items().size();
      for (const char* key : {"index", "inside", "max_stride"})
        if (get(key) && get(key).items().size() != rank)
          fail("`{}` must have {} entries, one for each axis of %{}", key, rank, tensor.name());
    }
  }

  void check_width(Coord tile) const {
    const int64_t width = get("width").integer_or(1);
    if (width > 1 && checked_elements(tile) % width != 0)
      fail("`width` must divide the {} elements of the tile", element_count(extent_of(tile)));
    for (const ws_effect& effect : effects(store_, op_.raw()))
      if (effect.storage.id == tile.raw().id && effect.first % width != 0)
        fail("the first element must be a multiple of `width`");
  }

  void check_exchange(Coord tile) const {
    if (!data_.is("LoadLDSTile"))
      fail("only a LoadLDSTile can name an `instruction`");
    const ExchangingRead read = Target(Graph(&store_)).exchanging_read(get("instruction").string());
    if (read.bits() != bit_size(tile.type()) || read.width() != get("width").integer_or(1))
      fail("{} needs elements of {} bits and a `width` of {}", read.name(), read.bits(),
           read.width());
  }

  void check_lowered(Coord tile) {
    if (!tile.is("WaveTile") ||
        std::ranges::any_of(extent_of(tile), [&](Coord dim) { return is_open(dim); }))
      fail("a lowered access is one instruction, so `at` must fix all the dims of a WaveTile");
    if (connection("tensor"))
      require("base");
    if (data_.is("LoadTileDirect2LDS"))
      require("destination");
    check_index("base", WS_WAVE);
    check_index("destination", WS_WAVE);
    check_index("offset", WS_LANE);
    check_index("valid", get("limit") ? WS_WAVE : WS_LANE);
    check_index("bit", WS_LANE);
    if (get("bit") && (bit_size(tile.type()) >= 8 || get("width").integer_or(1) != 1))
      fail("`bit` is for a single element of less than a byte");
  }

  CheckedMultiplies& multiplies_;
};

} // namespace

void check_operation(Op op, CheckedMultiplies& multiplies) { OperationCheck(op, multiplies).run(); }

} // namespace wavesmith::core
