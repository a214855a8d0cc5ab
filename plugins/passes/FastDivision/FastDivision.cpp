// Replaces division by a launch-time value with a multiply and a shift, whose constants the
// launcher works out. Both operands must fit 32 bits, signed or unsigned.
#include <wavesmith/draft/arguments.hpp>
#include <wavesmith/plugin.hpp>

using namespace wavesmith;

namespace {

bool fits_32_bits(Expr expr) {
  const ws_facts facts = expr.facts();
  return facts.min >= INT32_MIN && facts.max <= UINT32_MAX;
}

class Divider {
public:
  struct Tally {
    int64_t replaced = 0;
    std::map<Expr, std::string_view> kept; ///< the divisors of those that stay, and why
  };

  Divider(Op kernel, Tally& tally) : kernel_(kernel), tally_(tally) {}

  Expr operator()(Expr node) const {
    const ws_opcode opcode = node.opcode();
    if ((opcode != WS_DIV && opcode != WS_MOD && opcode != WS_CEIL_DIV) || is_float(node.type()))
      return node;
    const Expr x = convert(WS_I64, node.operand(0));
    const Expr d = convert(WS_I64, node.operand(1));
    if (d.time() < WS_LAUNCH || node.time() <= WS_LAUNCH)
      return node;
    if (const std::string_view obstacle = obstacle_to(x, d); !obstacle.empty()) {
      tally_.kept.emplace(d, obstacle);
      return node;
    }
    ++tally_.replaced;

    Expr result = opcode == WS_CEIL_DIV ? 0 - quotient(0 - x, d) : quotient(x, d);
    if (opcode == WS_MOD)
      result = x - result * d;
    const ws_facts range = make_expr(opcode, {x, d}).facts();
    result = within(select(equal(d, 0), x.like(0), result), range.min, range.max);
    // The one i32 quotient that overflows wraps, where a conversion would saturate.
    return node.type() == WS_I64 ? result
                                 : convert(node.type(), select(less(INT32_MAX, result), x, result));
  }

private:
  std::string_view obstacle_to(Expr x, Expr d) const {
    // The result names its dividend several times, so a chain of divisions grows exponentially.
    constexpr int64_t most_terms = 2000;
    if (d.time() > WS_LAUNCH)
      return "the divisor is not known at launch";
    if (!fits_32_bits(x) || !fits_32_bits(d))
      return "an operand may not fit 32 bits";
    return terms_in(x) > most_terms ? "it ends a long chain of divisions" : "";
  }

  int64_t terms_in(Expr expr) const {
    int64_t& terms = terms_[expr];
    if (terms == 0)
      for (terms = 1; const Expr operand : expr.operands())
        terms += terms_in(operand);
    return terms;
  }

  /// Rounding down commutes with flipping all bits, which brings a negative x into range.
  Expr quotient(Expr x, Expr d) const {
    const Expr dividend = select(less(d, 0), 0 - x, x);
    const Expr sign = select(less(dividend, 0), x.like(-1), x.like(0));
    const ws_facts range = dividend.facts();
    const Expr magnitude = within(dividend ^ sign, 0, std::max(range.max, ~range.min));
    return unsigned_quotient(magnitude, select(less(d, 0), 0 - d, d)) ^ sign;
  }

  /// With s = ceil(log2 d), 2^(32+s) / d rounded up has 33 bits, and is close enough to give the
  /// exact quotient of every 32-bit x. Its top bit is the `+ x`.
  Expr unsigned_quotient(Expr x, Expr d) const {
    const Expr shift = make_expr(WS_BIT_WIDTH, {d - 1});
    const Expr low_bits = within(((1 << shift) - d) * (int64_t{1} << 32) / d + 1, 0, UINT32_MAX);
    return (make_expr(WS_MUL_HIGH, {x, argument(low_bits)}) + x) >> argument(shift);
  }

  Expr argument(Expr value) const {
    const Expr definition = without_promises(expand_arguments(value));
    const Coord known = find_argument(kernel_, definition);
    return known ? known : add_argument(kernel_, definition);
  }

  Op kernel_;
  Tally& tally_;
  mutable std::map<Expr, int64_t> terms_;
};

void speed_up_division(Graph graph) {
  Divider::Tally tally;
  for (const Op kernel : graph.ops("Kernel")) {
    const BottomUp replace_divisions{Divider(kernel, tally)};
    for (const Op op : kernel.descendants())
      rewrite_exprs(op, replace_divisions);
  }
  if (tally.replaced > 0)
    graph.remark("divisions that become a multiply and a shift: {}", tally.replaced);
  else if (tally.kept.empty())
    graph.remark("the kernel does not divide by a launch-time value");
  for (const auto& [divisor, obstacle] : tally.kept)
    graph.remark("a division by {} stays: {}", divisor.text(), obstacle);
}

} // namespace

WAVESMITH_PLUGIN(.name = "FastDivision", .version = "1.0",
                 .summary = "Divides by launch-time values with a multiply and a shift",
                 .role = WS_PASS, .needs = "addressed", .excludes = "arguments_lowered",
                 .apply = entry<speed_up_division>)
