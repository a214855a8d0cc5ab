// Walks the coordinate graph for every access, and splits its address into what the hardware adds
// up: a uniform base, an offset for each lane, and an immediate. Afterwards every expression of
// every operation is written in roots.
#include <wavesmith/draft/dataflow.hpp>
#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/lookup.hpp>
#include <wavesmith/draft/vectors.hpp>
#include <wavesmith/draft/wrappers.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/variables.hpp>

#include <unordered_map>

using namespace wavesmith;

namespace {

/// It stands last in a simplified sum.
int64_t constant_in(Expr sum) {
  const ws_opcode opcode = sum.opcode();
  if (opcode != WS_ADD && opcode != WS_SUB)
    return sum.constant().value_or(0);
  return constant_in(sum.operand(1)) * (opcode == WS_ADD ? 1 : -1);
}

/// Rounds down.
Expr in_bytes(ws_type type, Expr elements) {
  const int64_t group = group_size(type);
  const Expr bytes = elements * bytes_of(type, group);
  return group == 1 ? bytes : bytes / group;
}

/// An index, as a sum of three.
struct Parts {
  explicit Parts(Expr index) : uniform(index.like(0)), per_lane(uniform) {
    for (const Expr term : terms_of(index)) {
      if (const auto value = term.constant())
        constant += *value;
      else if (term.time() <= (has_lookup(term) ? WS_WAVE : WS_WORKGROUP))
        uniform = uniform + term;
      else
        per_lane = per_lane + term;
    }
  }

  Expr uniform;
  Expr per_lane;
  int64_t constant = 0;
};

class Addresser {
public:
  Addresser(Graph graph, Op kernel) : graph_(graph), target_(graph), kernel_(kernel) {}

  void run() {
    const std::vector<Op> ops = kernel_.descendants();
    if (!ops.empty())
      keep_workgroup_indices(ops.front());
    for (const Op op : ops) {
      if (is_access(op) && !op.get("offset"))
        lower_access(op);
      else
        resolve_attributes(op);
      drop_spent_bindings(op);
    }
    for (const Definition& original : originals_) {
      for (const Coord output : original.outputs)
        output.definition().erase();
      graph_.add_edge(original.kind.c_str(), original.outputs, original.inputs);
    }
  }

private:
  struct Definition {
    std::string kind;
    std::vector<Coord> outputs;
    std::vector<Expr> inputs;
  };

  /// A workgroup's place in the grid takes divisions, so each step of it is worked out once.
  void keep_workgroup_indices(Op first) {
    set_order(kernel_.body(), kernel_.body().ops());
    const auto is_fixed = [own = workgroups_of(kernel_)](Coord root) {
      return root.is("Parameter") || root.is("Tensor") || is_in(own, root);
    };
    std::set<Coord> pending;
    for (const Coord dimension : graph_.coordinates("Dimension"))
      if (const Expr index = follow_edges(dimension);
          index.time() == WS_WORKGROUP && std::ranges::all_of(references(index), is_fixed))
        pending.insert(dimension);
    name_again(pending);
    while (!pending.empty())
      keep(*pending.begin(), pending, first);
  }

  /// Passes that split a loop spell its bounds out, and copy them into many operations. All that
  /// those are made of would stay in registers.
  void name_again(const std::set<Coord>& dimensions) const {
    const auto starts_at_zero = [](Op loop) { return loop.get("begin").expr().is(0); };
    std::vector<Op> loops = kernel_.descendants("ForLoop");
    std::erase_if(loops, [](Op loop) { return loop.descendants("Multiply").empty(); });
    if (std::ranges::all_of(loops, starts_at_zero))
      return;
    Substitution meanings;
    Substitution names;
    for (const Coord dimension : dimensions)
      if (const Expr meaning = follow_edges(dimension); meaning.opcode() == WS_WITHIN) {
        meanings.emplace_back(dimension, meaning);
        names.emplace_back(meaning, dimension);
      }
    for (const Op op : kernel_.descendants())
      rewrite_exprs(op, [&](Expr expr) { return substitute(substitute(expr, meanings), names); });
  }

  /// Until the kernel is done, the dimension's edge leads to a Variable.
  void keep(Coord dimension, std::set<Coord>& pending, Op first) {
    if (pending.erase(dimension) == 0)
      return;
    const Edge edge = dimension.definition();
    const Definition original{std::string(edge.kind()), edge.outputs(), edge.inputs()};
    for (const Expr input : original.inputs)
      for (const Coord earlier : references(input))
        keep(earlier, pending, first);
    std::vector<Expr> values;
    for (const Coord output : original.outputs) {
      // The edge's other outputs may follow a loop.
      const bool is_fixed = pending.erase(output) != 0 || output == dimension;
      const Expr index = follow_edges(output);
      const bool is_trivial =
          !is_fixed || index.opcode() == WS_REFERENCE || index.time() < WS_WORKGROUP;
      values.push_back(
          is_trivial ? index
                     : compute_before(first, output.name() + "_index", in_stretches(index, first)));
    }
    edge.erase();
    for (size_t i = 0; i < values.size(); ++i)
      graph_.add_edge("Map", {original.outputs[i]}, {values[i]});
    originals_.push_back(original);
  }

  /// Each division will name its dividend several times, so a long chain is kept in stretches.
  Expr in_stretches(Expr index, Op first) {
    constexpr int longest = 4;
    std::map<Expr, int> depths;
    return BottomUp([&](Expr node) {
      int depth = 0;
      for (const Expr operand : node.operands())
        depth = std::max(depth, depths[operand]);
      depth += node.opcode() == WS_DIV && node.time() == WS_WORKGROUP && !node.operand(1).constant()
                   ? 1
                   : 0;
      depths[node] = depth;
      if (depth < longest)
        return node;
      const auto [known, is_new] = quotients_.try_emplace(node);
      return known->second = is_new ? compute_before(first, "quotient", node) : known->second;
    })(index);
  }

  static void resolve_attributes(Op op) {
    for (const auto& [key, value] : op.attributes().entries())
      if (key != "at")
        op.set(std::string(key).c_str(), map_exprs(value, [&](Expr e) { return op.resolve(e); }));
  }

  /// Only the bindings that choose registers still have work to do.
  static void drop_spent_bindings(Op op) {
    if (!op.get("at"))
      return;
    std::vector<Coord> dims;
    for (const Coord storage : op.mentions())
      for (const Coord dim : dims_of(storage))
        dims.push_back(dim);
    Bindings bindings = bindings_of(op);
    if (std::erase_if(bindings, [&](const auto& bound) { return !is_in(dims, bound.first); }) != 0)
      set_bindings(op, bindings);
  }

  void lower_access(Op op) {
    if (op.get("slot"))
      op.set("slot", op.resolve(op.get("slot").expr()));
    if (is_lds_access(op)) {
      set_offset(op, lds_address(op), target_["lds"]);
    } else {
      lower_global(op);
      if (op.connection("lds"))
        op.set("destination", first_lane(lds_address(op)));
    }
    for (const char* spent : {"index", "position", "inside", "whole", "overrun", "max_stride",
                              "max_offset", "aligned", "apart"})
      op.unset(spent);
  }

  Expr first_lane(Expr address) const {
    Substitution lanes;
    for (const Coord lane : of_kind(references(address), "Lane"))
      lanes.emplace_back(lane, graph_.integer(0));
    return substitute(address, lanes);
  }

  Expr lds_address(Op op) {
    const Coord lds = op.connection("lds");
    const Expr slot = op.get("slot") ? op.get("slot").expr() : graph_.integer(0);
    const Value exchange = op.get("instruction");
    const Expr position = exchange
                              ? fetched_position(op, target_.exchanging_read(exchange.string()), 0)
                              : op.resolve(op.get("position").expr());
    const Expr element = slot * lds.get("size").integer() + position;
    set_bit(op, element);
    return in_bytes(lds.type(), element) + lds.get("address").integer();
  }

  /// A single element of less than a byte must say where in its byte it lies.
  static void set_bit(Op op, Expr element) {
    if (const int bits = bit_size(op.connection("tile").type());
        bits < 8 && op.get("width").integer_or(1) == 1)
      op.set("bit", element * bits % 8);
  }

  /// Moves as much of the constant as fits into the immediate. Returns the offset.
  static Expr set_offset(Op op, Expr sum, Value memory) {
    const int64_t constant = constant_in(sum);
    const int64_t immediate =
        constant < 0 ? 0 : constant % (memory["max_immediate"].integer_or(0) + 1);
    const Expr offset = sum - immediate;
    op.set("offset", offset).set("immediate", immediate);
    return offset;
  }

  /// The constant in the index of the tile's first element.
  int64_t origin(Op op, Expr index) const {
    Substitution corner;
    for (const Expr axis : op.connection("tile").get("axes").exprs())
      corner.emplace_back(axis, graph_.integer(0));
    // A raw tile's index names its dims itself.
    if (!op.connection("tile").get("axes"))
      for (const Coord dim : dims_of(op.connection("tile")))
        corner.emplace_back(dim, graph_.integer(0));
    return corner.empty() ? 0 : constant_in(op.resolve(substitute(follow_edges(index), corner)));
  }

  const Parts& parts_of(Expr index) { return parts_.try_emplace(index, index).first->second; }

  /// An instruction takes its address from single registers, not from tiles.
  void keep_loaded_indices(Op op) {
    std::vector<Expr> index = op.get("index").exprs();
    for (Expr& entry : index) {
      if (of_kind(references(entry), "WaveTile").empty())
        continue;
      entry = compute_before(op, "loaded_index", op.resolve(entry));
      const Op assign = op.predecessors().front();
      set_bindings(assign, bindings_of(op));
      drop_spent_bindings(assign);
      op.set("index", index);
    }
  }

  void lower_global(Op op) {
    keep_loaded_indices(op);
    const Coord tensor = op.connection("tensor");
    const std::vector<Expr> index = op.get("index").exprs();
    const std::vector<Expr> strides = tensor.get("strides").exprs();
    const std::vector<int64_t> bounds = op.get("max_stride").integers();
    Expr base = tensor.get("base").expr();
    Expr sum = graph_.integer(0);
    Expr across_rows = sum; // what `max_offset` speaks of
    set_bit(op, sum);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const bool is_bounded = axis < bounds.size() && bounds[axis] >= 0;
      Expr stride = is_bounded ? within(strides[axis], 0, bounds[axis]) : strides[axis];
      Expr written = index[axis];
      if (strides[axis].is_multiple_of(group_size(tensor.type()))) {
        stride = in_bytes(tensor.type(), stride);
      } else if (axis + 1 == index.size()) {
        set_bit(op, op.resolve(written * stride));
        written = in_bytes(tensor.type(), written * stride);
        stride = graph_.integer(1);
      } else {
        refuse("the rows of %{} must start on whole bytes", tensor.name());
      }
      const Parts& parts = parts_of(op.resolve(written));
      // Steps ahead go into the base, so that all steps share their lane offsets, unless they fit
      // the immediate. A direct load's immediate would move its destination too.
      const int64_t ahead = stride.constant() && !op.connection("lds")
                                ? std::min<int64_t>(parts.constant < 0 ? origin(op, written) : 0, 0)
                                : origin(op, written);
      base = base + (parts.uniform + ahead) * stride;
      Expr& part = op.get("max_offset") && axis + 1 < index.size() ? across_rows : sum;
      part = part + parts.per_lane * stride + (parts.constant - ahead) * stride;
    }
    if (const Value most = op.get("max_offset"))
      sum = sum + within(across_rows, 0, bytes_of(tensor.type(), most.integer()));
    op.set("base", base);
    const Expr offset = set_offset(op, sum, target_["global"]);
    std::vector<Expr> given =
        op.get("valid") ? conjuncts_of(op.resolve("valid")) : std::vector<Expr>();
    const Expr limit =
        op.get("apart") && fits_limit(op, offset) ? take_rows_limit(op, given) : Expr();
    mask(op, offset, in_range(op), given);
    if (limit)
      op.set("limit", limit);
  }

  /// Takes a bound on the rows out of the conditions, and gives the offset at which they end.
  Expr take_rows_limit(Op op, std::vector<Expr>& conditions) {
    const auto axis = static_cast<size_t>(op.get("apart").integer());
    const Coord tensor = op.connection("tensor");
    const Expr row = op.resolve(op.get("index").exprs()[axis]);
    const auto bound = std::ranges::find_if(conditions, [&](Expr condition) {
      return condition.opcode() == WS_LT && condition.operand(0) == row &&
             condition.operand(1).time() <= WS_WORKGROUP;
    });
    const Expr stride = tensor.get("strides").exprs()[axis];
    if (bound == conditions.end() || stride.constant() || !op.connection("tile").get("axes") ||
        !stride.is_multiple_of(group_size(tensor.type())))
      return {};
    const Expr first =
        within(parts_of(row).uniform + origin(op, op.get("index").exprs()[axis]), 0, INT32_MAX);
    const int64_t most =
        element_count(axes_of(op.connection("tile"))) / contiguous_axis(op).static_size();
    const Expr rows = maximum(minimum(bound->operand(1) - first, most), 0);
    conditions.erase(bound);
    return rows * in_bytes(tensor.type(), within(stride, 0, op.get("max_stride").integers()[axis]));
  }

  bool fits_limit(Op op, Expr offset) const {
    const Value limit = target_["global"]["offset_limit"];
    const int64_t reach = op.get("immediate").integer() +
                          bytes_of(op.connection("tile").type(), op.get("width").integer_or(1));
    return limit && offset.facts().min >= 0 && offset.facts().max <= limit.integer() - reach;
  }

  Expr in_range(Op op) {
    const std::vector<Expr> index = op.get("index").exprs();
    const std::vector<Expr> sizes = op.connection("tensor").get("sizes").exprs();
    Expr valid = graph_.boolean(true);
    for (size_t axis = 0; axis < index.size(); ++axis) {
      if (is_inside(op, axis))
        continue;
      const Expr position = op.resolve(index[axis]);
      const Parts& parts = parts_of(position);
      // Written so that the accesses of a tile share the right side, and differ in the constant.
      valid = valid & less(parts.constant, sizes[axis] - parts.uniform - parts.per_lane) &
              less_equal(0, position);
    }
    return valid;
  }

  /// Where the hardware checks the range of an offset, a mask costs nothing once it is folded in.
  void mask(Op op, Expr offset, Expr valid, const std::vector<Expr>& given) const {
    const Value limit = target_["global"]["offset_limit"];
    if (fits_limit(op, offset)) {
      Expr uniform = graph_.boolean(true);
      for (const Expr part : given) {
        Expr& all = part.time() <= WS_WAVE ? uniform : valid;
        all = all & part;
      }
      op.set("offset", select(valid, offset, limit.expr())).set("limit", limit);
      valid = uniform;
    } else {
      valid = valid & all_of(graph_, given);
    }
    op.set("valid", valid.is(1) ? Data(Value()) : Data(valid));
  }

  Graph graph_;
  Target target_;
  Op kernel_;
  std::vector<Definition> originals_;
  std::map<Expr, Expr> quotients_;
  std::unordered_map<Expr, Parts, HandleHash> parts_;
};

void assign_index_expressions(Graph graph) {
  for (const Op kernel : graph.ops("Kernel"))
    Addresser(graph, kernel).run();
}

} // namespace

WAVESMITH_PLUGIN(.name = "AssignIndexExpressions", .version = "1.0",
                 .summary = "Gives every access its base, offset, immediate and mask",
                 .role = WS_PASS, .needs = "single_accesses lds_allocated", .excludes = "addressed",
                 .establishes = "addressed",
                 .apply = entry<through_wrappers<assign_index_expressions>>)
