#include "program.hpp"

#include "strip.hpp"

#include <wavesmith/target.hpp>
#include <wavesmith/tiles.hpp>

namespace wavesmith::interpreter {
namespace {

constexpr int64_t max_waves = 128;
constexpr int64_t max_lds_bytes = 1 << 24;
constexpr std::array<const char*, 3> product_roles{"accumulator", "a", "b"};

std::vector<int64_t> operand_offsets(Graph graph, const MatrixInstruction& instruction,
                                     const OperandLayout& operand, int64_t rows, int64_t columns) {
  std::vector<int64_t> offsets(rows * columns, -1);
  const int64_t wave_size = Target(graph).wave_size();
  for (int64_t element = 0; element < operand.elements(); ++element)
    for (int64_t lane = 0; lane < wave_size; ++lane) {
      const auto position = operand.position(graph.integer(lane), graph.integer(element));
      const int64_t row = position[0].constant().value_or(-1);
      const int64_t column = position[1].constant().value_or(-1);
      if (row >= 0 && row < rows && column >= 0 && column < columns)
        offsets[row * columns + column] = element * strip_size + lane;
    }
  if (std::ranges::count(offsets, -1) != 0)
    refuse("the target's layouts for {} do not hold each entry of a matrix once", instruction.name);
  return offsets;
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
    return op.is("Barrier") ? Action(Barrier{}) : Action();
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
      if (std::ranges::count(scope_.open, dim) == 0)
        scope_.open.push_back(dim);
  }

  void cover(Coord storage) {
    add_open(extent_of(storage));
    scope_.shared = storage.is("MacroTile");
    if (scope_.shared && !scope_.open.empty())
      scope_.strip = scope_.open.back();
  }

  Place place(Coord storage, const Substitution& fixed = {}) {
    const Expr position = position_of(scope_.op, storage);
    Place place{program_.formulas.tile(storage), storage.type(),
                resolved(fixed.empty() ? position : substitute(position, fixed))};
    if (storage.is("Variable") && !is_float(place.type))
      place.promise = Expr(storage).facts();
    return place;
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
                        optional_attribute("valid"), optional_attribute("limit")};
    if (is_global_access(op))
      access.tensor = tensor_side(op, access.lowered.has_value());
    if (const Coord lds = op.connection("lds"))
      access.lds = {buffer(lds), attribute("slot"), attribute("position")};
    return access;
  }

  TensorSide tensor_side(Op op, bool lowered) {
    const Coord tensor = op.connection("tensor");
    TensorSide side{.name = tensor.name()};
    collect_parameters(tensor.get("base").expr(), side.parameters);
    if (lowered)
      return side;
    side.base = formula(tensor.get("base").expr());
    side.whole = op.get("whole").integer_or(1);
    side.max_stride = op.get("max_stride").integers();
    const std::vector<Expr> index = op.get("index").exprs();
    const std::vector<Expr> sizes = tensor.get("sizes").exprs();
    const std::vector<Expr> strides = tensor.get("strides").exprs();
    const std::vector<Value> inside = op.get("inside").items();
    for (size_t i = 0; i < index.size(); ++i)
      side.axes.push_back({formula(index[i]), formula(sizes.at(i)), formula(strides.at(i)),
                           i < inside.size() && inside[i].boolean()});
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
                       lds.get("address") ? std::optional(bounded("address")) : std::nullopt});
    return buffers.size() - 1;
  }

  Product contraction(Op op) {
    scope_.shared = true;
    for (const char* role : product_roles)
      add_open(extent_of(op.connection(role)));
    Product product;
    for (size_t i = 0; i < product_roles.size(); ++i)
      product.operands[i] = place(op.connection(product_roles[i]));
    return product;
  }

  Product multiply(Op op) {
    Product product{.layout = layout(op)};
    std::array<Substitution, 3> first_element;
    for (size_t i = 0; i < product_roles.size(); ++i) {
      const Coord tile = op.connection(product_roles[i]);
      const int64_t elements = std::ssize(product.layout->offsets[i]) / program_.wave_size;
      std::vector<Coord> outer = dims_of(tile);
      for (const Coord dim : operand_dims(tile, elements)) {
        first_element[i].emplace_back(dim, graph_.integer(0));
        outer.pop_back();
      }
      add_open(outer);
    }
    for (size_t i = 0; i < product_roles.size(); ++i)
      product.operands[i] = place(op.connection(product_roles[i]), first_element[i]);
    return product;
  }

  std::shared_ptr<const MatrixLayout> layout(Op multiply) {
    const std::string_view name = multiply.get("instruction").string();
    std::shared_ptr<const MatrixLayout>& known = layouts_[name];
    if (!known) {
      const MatrixInstruction it = Target(graph_).instruction_of(multiply);
      known = std::make_shared<MatrixLayout>(
          MatrixLayout{it.m,
                       it.n,
                       it.k,
                       {operand_offsets(graph_, it, it.d, it.m, it.n),
                        operand_offsets(graph_, it, it.a, it.m, it.k),
                        operand_offsets(graph_, it, it.b, it.k, it.n)}});
    }
    return known;
  }

  Graph graph_;
  Program& program_;
  Scope scope_;
  std::map<std::string_view, std::shared_ptr<const MatrixLayout>> layouts_;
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
