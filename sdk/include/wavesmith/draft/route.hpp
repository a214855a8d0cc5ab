// How the two operands of a contraction go into a matrix instruction, and where their scales go:
// to the instruction, onto the operand, or onto the partial sum of each block.
#pragma once

#include <wavesmith/draft/factors.hpp>
#include <wavesmith/draft/operand_cost.hpp>
#include <wavesmith/draft/vector_unit.hpp>

namespace wavesmith {

/// One operand's way.
struct Feed {
  Expr values;           ///< which are converted to the instruction's type
  Expr own_scale;        ///< a tile that the instruction takes, or empty
  Expr sum_scale;        ///< for partial sums, or empty
  int64_t block = 0;     ///< over which that is constant; 0 for all of the axis
  double operations = 0; ///< vector instructions for each of a lane's values
};

struct Route {
  static constexpr int64_t longest_block = 128;

  MatrixInstruction instruction;
  bool is_crossed;           ///< the columns go into the instruction's a
  std::array<Feed, 2> feeds; ///< of the rows and of the columns
  bool converts_sums;        ///< the instruction adds integers for a sum of floats, or the reverse

  bool has_partial_sums() const {
    return converts_sums || feeds[0].sum_scale || feeds[1].sum_scale;
  }
  bool widens() const { return feeds[0].operations + feeds[1].operations > 0; }
  bool has_vector_work() const { return has_partial_sums() || widens(); }

  /// The terms of each partial sum, in a tile of this depth. More would take too many registers.
  int64_t block_in(int64_t depth) const {
    const int64_t whole = std::gcd(std::gcd(feeds[0].block, feeds[1].block), depth);
    int64_t block = std::max<int64_t>(longest_block / instruction.k, 1) * instruction.k;
    while (block > instruction.k && whole % block != 0)
      block -= instruction.k;
    return block;
  }

  /// The vector instructions of a wave that covers so many rows and columns, for all its lanes.
  double vector_operations(double rows, double columns, int64_t depth) const {
    constexpr double per_scale = 32; // to fetch and convert it, in every lane that has it
    const double sums = rows * columns * (converts_sums ? 2 : 1) + per_scale * (rows + columns);
    const auto deep = static_cast<double>(depth);
    return deep * (rows * feeds[0].operations + columns * feeds[1].operations) +
           (has_partial_sums() ? sums * deep / static_cast<double>(block_in(depth)) : 0);
  }
};

/// Finds the routes of two operands.
class Router {
public:
  using Sizes = std::array<double, 2>;

  using Filter = bool (*)(const Route&);

  /// With a filter, it knows only the routes that pass.
  Router(std::array<Factors, 2> operands, ws_type sum, Filter filter = nullptr)
      : graph_(operands[0].whole().context()), target_(graph_), operands_(std::move(operands)),
        sum_(sum), filter_(filter) {}

  explicit Router(Op contraction, Filter filter = nullptr)
      : Router({factors_along(contraction, 0), factors_along(contraction, 1)},
               contraction.connection("accumulator").type(), filter) {}

  /// The quickest for a wave that covers these rows and columns, if the instruction has any.
  std::optional<Route> route(const MatrixInstruction& instruction, const Sizes& wave) const {
    const bool adds_floats =
        instruction.d.type() == WS_F32 && sum_ == WS_I32 && bit_size(instruction.a.type()) == 16;
    const bool converts_sums = adds_floats || (instruction.d.type() == WS_I32 && sum_ == WS_F32);
    if (instruction.d.type() != sum_ && !converts_sums)
      return std::nullopt;
    const auto [known, is_new] = is_crossed_.try_emplace(instruction.name);
    const bool usual = known->second =
        is_new ? is_m_along_columns(graph_, instruction) : known->second;
    std::optional<Route> best;
    for (const Feed& rows : feeds(operands_[0], instruction, usual ? instruction.b : instruction.a))
      for (const Feed& columns :
           feeds(operands_[1], instruction, usual ? instruction.a : instruction.b))
        if (const Route route{instruction, usual, {rows, columns}, converts_sums};
            (!adds_floats || has_exact_blocks(route)) && (filter_ == nullptr || filter_(route)) &&
            (!best || cycles(route, wave) < cycles(*best, wave)))
          best = route;
    return best;
  }

  /// Of that wave, for each term. Vector work hides behind the multiplies, but not for nothing.
  double cycles(const Route& route, const Sizes& wave) const {
    const auto slot = static_cast<double>(vector_cycles(target_));
    constexpr double unhidden = 0.25;
    const MatrixInstruction& one = route.instruction;
    const int64_t depth = std::lcm(one.k, 128);
    const double count = std::ceil(wave[0] / static_cast<double>(one.m)) *
                         std::ceil(wave[1] / static_cast<double>(one.n)) /
                         static_cast<double>(one.k);
    const double vector = slot * route.vector_operations(wave[0], wave[1], depth) /
                          static_cast<double>(depth * target_.wave_size());
    const auto blocked = static_cast<double>(cycles_blocked(target_, one));
    // Long instructions leave more room for widening, where a wave has many of them.
    const double in_the_way = vector > 0 && !route.has_partial_sums() &&
                                      std::max(wave[0], wave[1]) >= 128 &&
                                      std::min(wave[0], wave[1]) >= 64
                                  ? count * blocked / 16
                                  : 0;
    return std::max(count * static_cast<double>(one.cycles), count * blocked + vector) +
           unhidden * vector + in_the_way;
  }

private:
  using Taken = std::vector<Factors::Factor>;

  /// Whether an f32 holds every partial sum of these integers.
  static bool has_exact_blocks(const Route& route) {
    auto largest = static_cast<double>(std::max(Route::longest_block, route.instruction.k));
    for (const Feed& feed : route.feeds) {
      const ValueSet values = ValueSet::of(feed.values);
      largest *= std::max(-values.low, values.high);
    }
    return largest <= 0x1p24;
  }

  static Factors factors_along(Op contraction, size_t side) {
    return {contraction, operand_along(contraction, rows_and_columns(contraction).at(side)),
            depth_axis(contraction)};
  }

  /// The instruction's own scale, if the operand has one.
  static Taken own_scale(const Factors& operand, const MatrixInstruction& instruction) {
    if (instruction.scales)
      for (const Factors::Factor& factor : operand.scales(instruction.scales->block))
        if (const Expr tile = unwidened(factor.value);
            coordinate_of(tile) && tile.type() == instruction.scales->a.type())
          return {factor};
    return {};
  }

  std::vector<Feed> feeds(const Factors& operand, const MatrixInstruction& instruction,
                          const OperandLayout& layout) const {
    const ws_type type = layout.type();
    const Taken own = own_scale(operand, instruction);
    const Expr scale = own.empty() ? Expr() : unwidened(own[0].value);
    std::vector<Feed> found;
    if (const Expr values = operand.without(own); type == sum_ || holds_exactly(type, values))
      found.push_back({values, scale, {}, 0, widening_cost(target_, values, type)});
    Taken others = operand.scales(instruction.k);
    if (const auto twice =
            std::ranges::find(others, own.empty() ? Expr() : own[0].value, &Factors::Factor::value);
        twice != others.end())
      others.erase(twice);
    // Partial sums may overflow or vanish where a bracket would not. The instruction's scale is
    // exact.
    if (others.empty() || type == sum_ || !std::ranges::all_of(others, &Factors::Factor::is_free))
      return found;
    int64_t block = 0;
    for (const Factors::Factor& factor : others)
      block = std::gcd(block, factor.block);
    const Expr sum_scale = operand.only(others);
    others.insert(others.end(), own.begin(), own.end());
    if (const Expr values = operand.without(others); holds_exactly(type, values))
      found.push_back({values, scale, sum_scale, block, widening_cost(target_, values, type)});
    return found;
  }

  Graph graph_;
  Target target_;
  std::array<Factors, 2> operands_;
  ws_type sum_;
  Filter filter_;
  mutable std::map<std::string_view, bool> is_crossed_; ///< by name, which many forms share
};

/// The rows and columns of each wave, once a contraction's tile is chosen.
inline Router::Sizes wave_tile(Op contraction) {
  const auto share = [](Coord axis) {
    const int64_t tile =
        axis.get("tile") ? axis.get("tile").integer() : axis.size().constant().value_or(1);
    return static_cast<double>(tile) / static_cast<double>(axis.get("waves").integer_or(1));
  };
  const auto [rows, columns] = rows_and_columns(contraction);
  return {share(rows), share(columns)};
}

/// The quickest route through a form of the contraction's `instruction`, if it has any.
inline std::optional<Route> chosen_route(Op contraction, Router::Filter filter = nullptr) {
  const Router router(contraction, filter);
  const Router::Sizes wave = wave_tile(contraction);
  std::optional<Route> best;
  for (const MatrixInstruction& form : Target(Graph(contraction.context())).matrix_instructions())
    if (form.name == contraction.get("instruction").string())
      if (const auto route = router.route(form, wave);
          route && (!best || router.cycles(*route, wave) < router.cycles(*best, wave)))
        best = route;
  return best;
}

} // namespace wavesmith
