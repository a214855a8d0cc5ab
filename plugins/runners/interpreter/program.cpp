#include "program.hpp"

#include "strip.hpp"

#include <wavesmith/draft/boxes.hpp>
#include <wavesmith/draft/group_matrix.hpp>
#include <wavesmith/find.hpp>

namespace wavesmith::interpreter {
namespace {

constexpr int64_t max_waves = 128;
constexpr int64_t max_lds_bytes = 1 << 24;
constexpr std::array<const char*, 3> contraction_roles{"accumulator", "a", "b"};

/// The expression that an access sees at one element of its tile, whichever `at` names.
Expr at_element(Op access, Expr expr, Expr element) {
  const Coord tile = access.connection("tile");
  const std::vector<Expr> axes = tile.get("axes").exprs();
  const std::vector<Expr> layout = tile.get("layout").exprs();
  Substitution held;
  for (size_t i = 0; i < layout.size(); ++i)
    held.emplace_back(axes.at(i), layout[i]);
  const std::vector<Coord> dims = dims_of(tile);
  Substitution bound;
  for (const auto& [root, value] : bindings_of(access))
    if (!is_in(dims, root))
      bound.emplace_back(root, follow_edges(value));
  for (size_t i = dims.size(); i-- > 0; element = element / dims[i].static_size())
    bound.emplace_back(dims[i], element % dims[i].static_size());
  return substitute(follow_edges(substitute(follow_edges(expr), held)), bound);
}

/// Looks through Arguments, which lowering puts in place of parameters.
void collect_parameters(Expr expr, std::vector<std::string>& names) {
  for (const Coord coordinate : references(follow_edges(expr))) {
    if (coordinate.is("Argument"))
      collect_parameters(coordinate.get("value").expr(), names);
    else if (coordinate.is("Parameter"))
      names.push_back(coordinate.name());
  }
}

int64_t constant_attribute(Coord coordinate, const char* key) {
  if (const auto value = follow_edges(coordinate.get(key).expr()).constant())
    return *value;
  refuse("the {} of %{} must be a constant", key, coordinate.name());
}

ws_opcode combining(std::string_view by, ws_type type) {
  if (by == "sum")
    return WS_ADD;
  if (is_float(type))
    return by == "max" ? WS_MAX_NAN : WS_MIN_NAN;
  return by == "max" ? WS_MAX : WS_MIN;
}

class Translator {
public:
  Translator(Graph graph, Program& program) : graph_(graph), program_(program) {}

  std::vector<Step> region(const Region& region) {
    const std::vector<Op> ops = region.ops();
    std::unordered_map<Op, size_t, HandleHash> numbers;
    std::vector<Step> steps;
    steps.reserve(ops.size());
    for (const Op op : ops) {
      const size_t number = numbers[op] = steps.size();
      steps.push_back(step(op));
      for (const Op earlier : op.predecessors()) {
        steps[number].predecessors.push_back(numbers.at(earlier));
        steps[numbers.at(earlier)].successors.push_back(number);
      }
    }
    return steps;
  }

  void launch() {
    scope_ = {.op = program_.kernel};
    for (const Expr size : program_.kernel.get("grid").exprs())
      program_.grid.push_back(formula(size));
    for (const Expr argument : program_.kernel.get("arguments").exprs())
      formula(argument);
    // These go over copies, since translating can add to both lists.
    for (const auto& [index, node] : std::vector(program_.formulas.inputs()))
      if (index.is("Workgroup"))
        program_.workgroups.emplace_back(index, formula(index.size()));
    for (const Coord argument : std::vector(program_.formulas.arguments()))
      program_.arguments.emplace_back(argument, formula(argument));
  }

private:
  Step step(Op op) {
    scope_ = {.op = op};
    Step step{.op = op, .number = program_.step_count++, .action = action(op)};
    step.shared = scope_.shared;
    step.has_strip = bool(scope_.strip);
    if (has_groups_ && regions_of(op).empty() && !op.is("AwaitMultiplies"))
      for (const Coord tile : of_kind(storage_of(op), "WaveTile"))
        step.tiles.push_back(program_.formulas.tile(tile));
    for (const Coord dim : scope_.open)
      step.open.push_back({program_.formulas.input(dim, dim == scope_.strip), formula(dim.size())});
    if (op.descendants().empty())
      return step;
    step.regions[WS_BODY] = region(op.body());
    if (op.is("Conditional"))
      step.regions[WS_ELSE] = region(op.body(WS_ELSE));
    return step;
  }

  Action action(Op op) {
    if (is_access(op))
      return access(op);
    if (op.is("Assign")) {
      cover(op.connection("result"));
      return Assignment{place(op.connection("result")), attribute("value")};
    }
    if (op.is("Reduce") || op.is("ReduceBlocks"))
      return reduction(op);
    if (op.is("Shuffle")) {
      cover(op.connection("result"));
      return Shuffle{place(op.connection("result")), place(op.connection("source")),
                     op.get("flip").integer()};
    }
    if (op.is("Multiply"))
      return multiply(op);
    if (op.is("TensorContraction"))
      return contraction(op);
    if (op.is("Await"))
      return Await{buffer(op.connection("lds")), optional_attribute("slot")};
    if (op.is("ForLoop")) {
      const Coord counter = op.connection("counter");
      return Loop{program_.formulas.input(counter, false), attribute("begin"), attribute("end"),
                  resolved(follow_edges(counter.size()))};
    }
    if (op.is("Conditional"))
      return Branch{attribute("condition")};
    return op.is("Barrier") ? Action(Barrier{}) : asynchronous(op);
  }

  Action asynchronous(Op op) {
    if (op.is("CopyToLDS") || op.is("CopyFromLDS"))
      return copy(op);
    if (op.is("GroupMultiply"))
      return group_multiply(op);
    if (op.is("AwaitMultiplies") || op.is("AwaitCopies"))
      return Retirement{op.is("AwaitCopies"), op.get("pending").integer()};
    if ((op.is("Signal") || op.is("Wait")) && !program_.has_roles)
      refuse("signals need a kernel whose waves have roles: {}", op.text());
    if (op.is("Signal"))
      return Arrival{buffer(op.connection("signal")), attribute("slot"),
                     op.get("bytes").integer_or(0), op.get("loads").boolean_or(false),
                     op.get("everywhere").boolean_or(false)};
    if (op.is("Wait"))
      return Wait{buffer(op.connection("signal")), attribute("slot"), attribute("parity")};
    return {};
  }

  Copy copy(Op op) {
    const Coord lds = op.connection("lds");
    const Coord signal = op.connection("signal");
    if (signal && (!program_.has_roles || signal.get("slots") != lds.get("slots")))
      refuse("a copy's signal needs a kernel with roles, and as many slots as its buffer: {}",
             op.text());
    scope_.open = coordinates_of(op.get("axes"));
    scope_.strip = scope_.open.back();
    // Until there are roles, all waves would make the same copy.
    scope_.shared = op.is("CopyToLDS") && !program_.synchronised;
    const Expr position =
        op.get("position").expr() +
        (lds.get("swizzle") ? swizzled(lds, scope_.open[0], scope_.open[1]) : scope_.open[1]);
    return {{.stores = op.is("CopyFromLDS"),
             .tile = {.type = lds.type()},
             .tensor = tensor_side(op, false),
             .lds = LdsSide{buffer(lds), attribute("slot"), formula(position)}},
            signal ? std::optional(buffer(signal)) : std::nullopt,
            op.get("everywhere").boolean_or(false),
            bytes_of(lds.type(), element_count(scope_.open))};
  }

  GroupProduct group_multiply(Op op) {
    const bool is_a_shared = op.connection("a").is("LDS");
    const int64_t columns = op.get("columns").integer();
    const MatrixInstruction instruction = group_instruction_of(op);
    const auto [layout, is_new] =
        program_.group_layouts.try_emplace({instruction.name, columns, is_a_shared});
    if (is_new)
      layout->second = group_layout(graph_, instruction, columns, is_a_shared);
    const auto first_of_tile = [&](const char* role) {
      const Coord tile = op.connection(role);
      if (tile.is("LDS"))
        return Place{.type = tile.type()};
      return place(tile, as_substitution(element_at(open_dims(op, dims_of(tile)), 0)));
    };
    const auto in_lds = [&](const std::string& role) {
      return GroupProduct::Operand{buffer(op.connection(role.c_str())),
                                   attribute((role + "_position").c_str()),
                                   op.get((role + "_stride").c_str()).integer_or(0)};
    };
    return {
        {{first_of_tile("accumulator"), first_of_tile("a"), first_of_tile("b")}, &layout->second},
        is_a_shared ? std::optional(in_lds("a")) : std::nullopt,
        in_lds("b"),
        attribute("slot"),
        Target(graph_)["groups"]["waves"].integer(),
        op.get("fresh").boolean_or(false),
        op.get("closes").boolean_or(false)};
  }

  Formula resolved(Expr expr) { return program_.formulas.translate(scope_, expr); }
  Formula formula(Expr expr) { return resolved(scope_.op.resolve(expr)); }
  std::optional<Formula> optional_attribute(const char* key) {
    const Value value = scope_.op.get(key);
    return value ? std::optional(formula(value.expr())) : std::nullopt;
  }
  Formula attribute(const char* key) { return optional_attribute(key).value_or(Formula{}); }

  void add_open(const std::vector<Coord>& dims) {
    for (const Coord dim : open_dims(scope_.op, dims))
      add_once(scope_.open, dim);
  }

  void cover(Coord storage) {
    add_open(extent_of(storage));
    scope_.shared = storage.is("MacroTile");
    if (scope_.shared && !scope_.open.empty())
      scope_.strip = scope_.open.back();
  }

  Place place(Coord storage, const Substitution& fixed = {}) {
    const Expr position = program_.formulas.position_of(scope_.op, storage);
    Place place{program_.formulas.tile(storage), storage.type(),
                resolved(fixed.empty() ? position : substitute(position, fixed))};
    if (storage.is("Variable") && !is_float(place.type))
      place.promise = Expr(storage).facts();
    return place;
  }

  Reduction reduction(Op op) {
    const Coord result = op.connection("result");
    const Coord tile = op.connection("tile");
    cover(tile);
    Reduction reduction{place(result), combining(op.get("by").string(), result.type())};
    for (const Expr factor : op.get("factors").exprs())
      reduction.factors.push_back(formula(factor));
    reduction.where = formula(op.get("where") ? op.get("where").expr() : graph_.boolean(true));
    const int64_t block = op.is("ReduceBlocks") ? op.get("block").integer() : 1;
    if (result.is("WaveTile") && result.get("axes")) {
      reduction.spread = {point(tile, "axes", 1), point(result, "axes", block),
                          point(result, "layout", block)};
    } else if (block > 1) {
      const Coord last = coordinates_of(result.get("axes")).back();
      reduction.block_start = place(result, {{last, last / block * block}}).position;
    }
    return reduction;
  }

  /// `key` lists the index along each of the tile's axes. A `block` of the last counts as one.
  Point point(Coord tile, const char* key, int64_t block) {
    const std::vector<Coord> axes = coordinates_of(tile.get("axes"));
    const std::vector<Expr> indices = tile.get(key).exprs();
    Expr number = graph_.integer(0);
    Expr exists = graph_.boolean(true);
    for (size_t i = 0; i < axes.size(); ++i) {
      const Expr index = scope_.op.resolve(indices.at(i));
      number = number * axes[i].size() + index / (i + 1 == axes.size() ? block : 1);
      exists = exists & less_equal(0, index) & less(index, axes[i].size());
    }
    return {resolved(number), resolved(exists)};
  }

  Access access(Op op) {
    const Coord tile = op.connection("tile");
    cover(tile);
    Access access{.stores = op.is("StoreTiled") || op.is("StoreLDSTile"),
                  .width = scope_.shared ? 1 : op.get("width").integer_or(1),
                  .tile = place(tile)};
    if (op.get("offset"))
      access.lowered = {attribute("base"),           attribute("offset"),
                        attribute("immediate"),      attribute("destination"),
                        optional_attribute("valid"), optional_attribute("limit"),
                        optional_attribute("bit")};
    if (is_global_access(op))
      access.tensor = tensor_side(op, access.lowered.has_value());
    if (const Coord lds = op.connection("lds"))
      access.lds = {buffer(lds), attribute("slot"), attribute("position")};
    if (op.get("instruction") && !scope_.shared)
      add_exchange(op, access);
    return access;
  }

  void add_exchange(Op op, Access& access) {
    const std::string_view name = op.get("instruction").string();
    const auto [entry, is_new] = program_.exchanges.try_emplace(name);
    if (is_new)
      entry->second = exchange_of(graph_, Target(graph_).exchanging_read(name));
    access.exchange = &entry->second;
    if (access.lowered || !access.lds)
      return;
    const Expr first = program_.formulas.position_of(op, op.connection("tile"));
    for (int64_t i = 0; i < access.width; ++i) {
      const Formula position = resolved(at_element(op, op.get("position").expr(), first + i));
      access.parts.emplace_back(Place{access.tile.tile, access.tile.type, resolved(first + i)},
                                LdsSide{access.lds->buffer, access.lds->slot, position});
    }
  }

  TensorSide tensor_side(Op op, bool lowered) {
    const Coord tensor = op.connection("tensor");
    TensorSide side{.name = tensor.name()};
    collect_parameters(tensor.get("base").expr(), side.parameters);
    if (lowered)
      return side;
    side.base = formula(tensor.get("base").expr());
    side.valid = optional_attribute("valid");
    side.whole = op.get("whole").integer_or(1);
    side.aligned = op.get("aligned").integer_or(0);
    side.max_stride = op.get("max_stride").integers();
    const std::vector<Expr> index = op.get("index").exprs();
    const std::vector<Expr> sizes = tensor.get("sizes").exprs();
    const std::vector<Expr> strides = tensor.get("strides").exprs();
    for (size_t i = 0; i < index.size(); ++i)
      side.axes.push_back(
          {formula(index[i]), formula(sizes.at(i)), formula(strides.at(i)), is_inside(op, i)});
    return side;
  }

  size_t buffer(Coord lds) {
    std::vector<LdsBuffer>& buffers = program_.buffers;
    const auto found = std::ranges::find(buffers, lds, &LdsBuffer::coordinate);
    if (found != buffers.end())
      return found - buffers.begin();
    const auto bounded = [&](const char* key) {
      const int64_t value = constant_attribute(lds, key);
      if (value < 0 || value > max_lds_bytes)
        refuse("the {} of %{} is {}, which no LDS can have", key, lds.name(), value);
      return value;
    };
    const int bits = bit_size(lds.type());
    buffers.push_back({lds, bits, lds.get("slots") ? bounded("slots") : 1,
                       (bounded("size") * bits + 7) / 8,
                       lds.get("address") ? std::optional(bounded("address")) : std::nullopt,
                       lds.get("arrivals").integer_or(0), lds.get("swizzle").integer_or(0)});
    return buffers.size() - 1;
  }

  Product contraction(Op op) {
    scope_.shared = true;
    for (const char* role : contraction_roles)
      add_open(extent_of(op.connection(role)));
    Product product;
    for (size_t i = 0; i < contraction_roles.size(); ++i)
      product.operands[i] = place(op.connection(contraction_roles[i]));
    return product;
  }

  Product multiply(Op op) {
    const MatrixInstruction& instruction = instruction_of(op);
    const auto roles = instruction.roles();
    std::array<Substitution, role_count> first_element;
    for (size_t i = 0; i < roles.size(); ++i) {
      const Coord tile = op.connection(roles[i].first);
      if (!tile)
        continue;
      std::vector<Coord> outer = dims_of(tile);
      for (const Coord dim : operand_dims(tile, roles[i].second.elements())) {
        first_element[i].emplace_back(dim, graph_.integer(0));
        outer.pop_back();
      }
      add_open(outer);
    }
    Product product{.layout = &program_.layouts.at(form_of(op))};
    for (size_t i = 0; i < roles.size(); ++i)
      if (const Coord tile = op.connection(roles[i].first))
        product.operands[i] = place(tile, first_element[i]);
    return product;
  }

  static Form form_of(Op multiply) {
    return {multiply.get("instruction").string(), multiply.connection("a").type(),
            multiply.connection("b").type()};
  }

  /// Also gives the program its layout.
  const MatrixInstruction& instruction_of(Op multiply) {
    const Form form = form_of(multiply);
    if (!instructions_.contains(form)) {
      const MatrixInstruction instruction = Target(graph_).instruction_of(multiply);
      instructions_.emplace(form, instruction);
      program_.layouts[form] = matrix_layout(graph_, instruction);
    }
    return instructions_.at(form);
  }

  Graph graph_;
  Program& program_;
  bool has_groups_ = !program_.kernel.descendants("GroupMultiply").empty();
  Scope scope_;
  std::map<Form, MatrixInstruction> instructions_;
};

/// Buffers with an address lie there, and may overlap. The others come after them.
void place_buffers(Program& program) {
  int64_t& end = program.lds_bytes;
  for (const bool fixed : {true, false})
    for (LdsBuffer& buffer : program.buffers)
      if (buffer.address.has_value() == fixed) {
        buffer.start = buffer.address.value_or((end + 7) / 8 * 8);
        end = std::max(end, buffer.start + buffer.slots * buffer.slot_bytes);
      }
  if (end > max_lds_bytes)
    refuse("the kernel has {} bytes of LDS; the interpreter allows {}", end, max_lds_bytes);
}

} // namespace

Program translate(Graph graph, Op kernel) {
  Program program{.kernel = kernel,
                  .waves = kernel.get("waves").integer(),
                  .wave_size = Target(graph).wave_size(),
                  .synchronised = graph.has_property("synchronised")};
  program.has_roles = has_roles(kernel);
  program.synchronised = program.synchronised || program.has_roles;
  program.cluster = program.has_roles ? kernel.get("cluster").integer_or(1) : 1;
  if (program.cluster > Target(graph)["groups"]["cluster"].integer_or(1))
    refuse("the target has no clusters of {} workgroups", program.cluster);
  if (program.wave_size > strip_size || program.waves < 1 || program.waves > max_waves)
    refuse("the interpreter runs 1 to {} waves of up to {} lanes, not {} of {}", max_waves,
           strip_size, program.waves, program.wave_size);
  Translator translator(graph, program);
  program.body = translator.region(kernel.body());
  translator.launch();
  place_buffers(program);
  return program;
}

} // namespace wavesmith::interpreter
