// Picks the cheapest arithmetic that the stored results allow. A multiplication is fused with the
// addition that follows it. Where a value ends up only in floats of 16 bits or fewer, exp, rsqrt
// and division take the hardware's own instructions, which lose a few bits of an f32.
#include <wavesmith/draft/workspace.hpp>
#include <wavesmith/plugin.hpp>
#include <wavesmith/rewire.hpp>

#include <cmath>
#include <numbers>

using namespace wavesmith;

namespace {

constexpr std::array<ws_option, 2> options{{
    {"fuse", WS_OPTION_BOOL, "true", "whether a * b + c is rounded only once"},
    {"quick", WS_OPTION_BOOL, "true",
     "whether exp, rsqrt and division may lose bits that no output has room for"},
}};

Expr real(Expr like, double value) {
  return Graph(like.context()).literal(like.type(), {.real = value});
}

/// Whether the least error in an operand can make a large one in the result.
bool magnifies(Expr node) {
  const auto is_infinite = [](Expr x) {
    return x.opcode() == WS_LITERAL && is_float(x.type()) && std::isinf(x.node().literal.real);
  };
  if (!is_float(node.type()))
    return std::ranges::none_of(node.operands(), is_infinite);
  const ws_opcode opcode = node.opcode();
  return opcode == WS_FLOOR || opcode == WS_ROUND || opcode == WS_SIN || opcode == WS_COS ||
         opcode == WS_POW || node.type() == WS_E8M0;
}

/// A value is often computed twice, as for a maximum and then for its place. It must then compare
/// equal to itself, but the two copies need not be fused alike.
bool compares_values(Expr node) {
  const auto is_computed = [](Expr x) { return is_float(x.type()) && x.time() > WS_LAUNCH; };
  return node.type() == WS_BOOL && node.node().arity == 2 &&
         std::ranges::all_of(node.operands(), is_computed);
}

/// The storage whose contents may reach some `goals`, or a node that `is_sensitive`.
class Upstream {
public:
  Upstream(Graph graph, bool (*is_sensitive)(Expr), const std::vector<Coord>& goals = {})
      : is_sensitive_(is_sensitive), found_(goals.begin(), goals.end()) {
    std::vector<Op> ops = graph.ops();
    std::erase_if(ops, [](Op op) { return !regions_of(op).empty(); });
    for (const Op op : ops)
      visit_exprs(op.attributes(), [&](Expr expr) { add_read_by(expr); });
    if (!found_.empty())
      add_sources(ops);
  }

  bool contains(Coord storage) const { return found_.contains(origin_of(storage, "View")); }

private:
  void add_read_by(Expr expr) {
    if (!seen_.insert(expr).second)
      return;
    if (!is_sensitive_(expr)) {
      for (const Expr part : expr.operands())
        add_read_by(part);
      return;
    }
    for (const Coord leaf : references(expr))
      if (leaf.is_storage())
        found_.insert(origin_of(leaf, "View"));
  }

  void add_sources(const std::vector<Op>& ops) {
    std::map<Coord, std::set<Coord>> sources;
    for (const Op op : ops) {
      const std::vector<Effect> effects = op.effects();
      for (const Effect& written : effects)
        for (const Effect& read : effects)
          if (written.writes && !read.writes)
            sources[written.storage].insert(read.storage);
    }
    for (std::vector<Coord> open(found_.begin(), found_.end()); !open.empty();) {
      const Coord storage = open.back();
      open.pop_back();
      for (const Coord source : sources[storage])
        if (found_.insert(source).second)
          open.push_back(source);
    }
  }

  bool (*is_sensitive_)(Expr);
  std::set<Expr> seen_;
  std::set<Coord> found_;
};

/// The storage whose last bits may show in an output.
Upstream exact_storage(Graph graph) {
  std::vector<Coord> wide = graph.coordinates("Tensor");
  std::erase_if(wide, [](Coord tensor) {
    return is_in_workspace(tensor) || (is_float(tensor.type()) && bit_size(tensor.type()) <= 16);
  });
  return {graph, magnifies, wide};
}

class Quickener {
public:
  explicit Quickener(Op assign) : assign_(assign) {}

  Expr operator()(Expr expr) {
    if (magnifies(expr) || expr.time() <= WS_LAUNCH)
      return expr;
    if (!done_.contains(expr)) {
      std::vector<Expr> operands = expr.operands();
      for (Expr& operand : operands)
        operand = (*this)(operand);
      const Expr node = rebuild(expr, operands);
      done_.emplace(expr, node.type() == WS_F32 ? quick(node) : node);
    }
    return done_.at(expr);
  }

private:
  Expr quick(Expr node) const {
    switch (node.opcode()) {
    case WS_EXP:
      return make_expr(WS_QUICK_EXP2, {node.operand(0) * real(node, std::numbers::log2e)});
    case WS_EXP2: return make_expr(WS_QUICK_EXP2, {node.operand(0)});
    case WS_RSQRT: return make_expr(WS_QUICK_RSQRT, {node.operand(0)});
    case WS_DIV: return quotient(node.operand(0), node.operand(1));
    case WS_TANH:
      return assign_.get("rough").boolean_or(false) ? coarse_tanh(node.operand(0)) : node;
    default: return node;
    }
  }

  /// Near 0 its error is as large as near 1, which only an exponent can bear.
  static Expr coarse_tanh(Expr x) {
    const Expr power = make_expr(WS_QUICK_EXP2, {x * real(x, 2 * std::numbers::log2e)});
    return make_expr(WS_FMA, {make_expr(WS_QUICK_RCP, {power + 1}), real(x, -2), x.like(1)});
  }

  /// The least e8m0 is a subnormal f32, which a quick reciprocal would read as zero.
  static bool may_be_scale(Expr value) {
    return value.opcode() == WS_SELECT
               ? may_be_scale(value.operand(1)) || may_be_scale(value.operand(2))
               : value.opcode() == WS_CONVERT && value.operand(0).type() == WS_E8M0;
  }

  /// The reciprocal of a huge divisor would be subnormal and lost, so such a one is scaled down.
  Expr quotient(Expr a, Expr b) const {
    if (b.opcode() == WS_LITERAL)
      return std::isnormal(1 / static_cast<float>(b.node().literal.real)) ? a * (1 / b) : a / b;
    // Even the least power of two, which is subnormal, has an exact reciprocal.
    if (b.opcode() == WS_CONVERT && b.operand(0).type() == WS_E8M0)
      return a * once(1 / b, b.operand(0));
    if (may_be_scale(b))
      return a / b;
    const Expr is_huge = less(real(b, 0x1p96), make_expr(WS_ABS, {b}));
    const Expr scale = once(select(is_huge, real(b, 0x1p-32), b.like(1)), b);
    return a * once(make_expr(WS_QUICK_RCP, {b * scale}), b) * scale;
  }

  /// What depends only on a tile that the Assign broadcasts is worked out beforehand.
  Expr once(Expr value, Expr source) const {
    const Coord tile = coordinate_of(source);
    if (!tile || !tile.is("WaveTile"))
      return value;
    const std::vector<Coord> dims = open_dims(assign_, dims_of(tile));
    if (element_count(dims) >= element_count(open_dims(assign_, dims_of(result_of(assign_)))))
      return value;
    const Coord kept =
        Graph(tile.context())
            .add_coordinate("WaveTile", "divisor", {{"type", "f32"}, {"dims", dims}});
    insert_before(assign_, assign_.region()
                               .add("Assign", {{"value", value}, {"at", assign_.get("at")}})
                               .connect("result", kept));
    return kept;
  }

  Op assign_;
  std::map<Expr, Expr> done_;
};

/// Differences are left alone: `x * y - max(x * y)` must still be 0 at the largest.
Expr fused(Expr node) {
  if (node.opcode() != WS_ADD || !is_float(node.type()))
    return node;
  for (const size_t side : {1, 0})
    if (const Expr product = node.operand(side);
        product.opcode() == WS_MUL && product.time() > WS_LAUNCH)
      return make_expr(WS_FMA, {product.operand(0), product.operand(1), node.operand(1 - side)});
  return node;
}

Expr fuse_within(Expr expr, std::map<Expr, Expr>& done) {
  if (expr.node().arity == 0 || compares_values(expr))
    return expr;
  if (!done.contains(expr)) {
    std::vector<Expr> operands = expr.operands();
    for (Expr& operand : operands)
      operand = fuse_within(operand, done);
    done.emplace(expr, fused(operands == expr.operands() ? expr : rebuild(expr, operands)));
  }
  return done.at(expr);
}

bool has_dear_function(Expr expr, std::set<Expr>& seen) {
  const ws_opcode opcode = expr.opcode();
  return is_float(expr.type()) && seen.insert(expr).second &&
         (opcode == WS_EXP || opcode == WS_EXP2 || opcode == WS_RSQRT || opcode == WS_DIV ||
          opcode == WS_TANH ||
          std::ranges::any_of(expr.operands(), [&](Expr x) { return has_dear_function(x, seen); }));
}

int64_t quicken(Graph graph) {
  std::vector<Op> assigns = graph.ops("Assign");
  std::erase_if(assigns, [](Op assign) {
    std::set<Expr> seen;
    return !has_dear_function(assign.get("value").expr(), seen);
  });
  if (assigns.empty())
    return 0;
  const Upstream exact = exact_storage(graph);
  std::erase_if(assigns, [&](Op assign) {
    return exact.contains(result_of(assign)) && !assign.get("rough").boolean_or(false);
  });
  for (const Op assign : assigns)
    assign.set("value", Quickener(assign)(assign.get("value").expr()));
  return std::ssize(assigns);
}

void select_arithmetic(Graph graph) {
  if (graph.option("quick").boolean())
    graph.remark("values that may use quick functions: {}", quicken(graph));
  if (!graph.option("fuse").boolean())
    return;
  const Upstream compared(graph, compares_values);
  std::map<Expr, Expr> done;
  for (const Op assign : graph.ops("Assign"))
    if (!compared.contains(result_of(assign)))
      assign.set("value", fuse_within(assign.get("value").expr(), done));
}

} // namespace

WAVESMITH_PLUGIN(.name = "SelectArithmetic", .version = "1.0",
                 .summary = "Fuses multiplications and additions, and picks quick functions",
                 .role = WS_PASS, WAVESMITH_OPTIONS(options), .needs = "reductions_lowered",
                 .excludes = "addressed", .apply = entry<select_arithmetic>)
