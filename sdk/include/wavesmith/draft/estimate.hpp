// What a tiled sum will take at the sizes of `--for-size`. It serves only to rank tilings;
// docs/performance.md says how well it does.
#pragma once

#include <wavesmith/draft/grid.hpp>
#include <wavesmith/draft/sum_step.hpp>

#include <utility>

namespace wavesmith {

class SumEstimate {
public:
  using Tile = StepSource::Tile;
  using Waves = StepSource::Waves;
  struct Plan {
    int64_t splits;
    double cycles;
  };

  /// In a share of a split sum.
  static constexpr int64_t least_steps = 2;

  SumEstimate(Op contraction, const Route& route)
      : graph_(contraction.context()), machine_(Target(graph_)), instruction_(route.instruction),
        outputs_(axes_of(contraction.connection("accumulator"))), summed_(summed_axes(contraction)),
        axes_{rows_and_columns(contraction)[0], rows_and_columns(contraction)[1],
              depth_axis(contraction)},
        step_(contraction, route, axes_) {
    is_grouped_ = {axes_[0] && axes_[0].get("group"), axes_[1] && axes_[1].get("group")};
    for (const Op op : enclosing(contraction, "Kernel").descendants())
      if (is_global_access(op) && std::ranges::count(step_.sources(), op, &Source::load) == 0 &&
          is_in(axes_of(op.connection("tile")), axes_[1]))
        add_result(op);
    read_sizes();
  }

  const SumStep& step() const { return step_; }
  const Route& route() const { return step_.route(); }

  /// For when the header's `for_size` has changed.
  void read_sizes() {
    if (std::exchange(sizes_read_, graph_.root().get("for_size")) == sizes_read_ && sizes_[0] != 0)
      return;
    sizes_ = {size_of(axes_[0], long_side), size_of(axes_[1], long_side),
              size_of(axes_[2], usual_depth)};
    batches_ = elements_of(without(outputs_, axes_));
    passes_ = elements_of(without(summed_, axes_));
    knows_all_ = std::ranges::all_of(joined(outputs_, summed_),
                                     [](Coord axis) { return expected_size(axis).has_value(); });
    input_bytes_ = 0;
    for (const Source& source : step_.sources())
      input_bytes_ += elements_in(source) * source.bits / 8;
  }

  /// Whether there are sizes to go by, and the machine's speeds are known.
  bool is_possible() const { return graph_.root().get("for_size") && machine_.is_described(); }

  /// Only the tiles of the last round are split, so that the device is about full once or twice.
  Plan best_plan(const Tile& tile, const Waves& waves, bool may_split) const {
    Plan best{1, time(tile, waves, 1)};
    const double rest = std::fmod(tiles_of(tile), machine_.units);
    if (!may_split || !knows_all_ || rest == 0 || tiles_of(tile) > 4 * machine_.units)
      return best;
    const double most = std::floor(steps_of(tile) / least_steps);
    const double once = std::min(machine_.units / rest, most);
    for (double splits : {once / 4, once / 3, once / 2, once * 3 / 4, once,
                          std::min(2 * machine_.units / rest, most)})
      if (splits = std::floor(splits); splits > 1)
        if (const double cycles = time(tile, waves, splits); cycles < best.cycles)
          best = {static_cast<int64_t>(splits), cycles};
    return best;
  }

  /// The partial tiles that a kernel with this many splits has room for.
  int64_t room_for(const Tile& tile, int64_t splits) const {
    const double rest = std::fmod(tiles_of(tile), machine_.units);
    return static_cast<int64_t>(std::max(machine_.units, rest * real(splits)));
  }

  /// Of a kernel that was planned for other sizes.
  double cycles_of(const Tile& tile, const Waves& waves, int64_t splits, int64_t room) const {
    const double rest = std::fmod(tiles_of(tile), machine_.units);
    return time(tile, waves,
                rest == 0 ? 1 : std::clamp(std::floor(real(room) / rest), 1.0, real(splits)));
  }

private:
  // What a size that is not given counts as. No tile fits the device better than another then.
  static constexpr double long_side = 1 << 16;
  static constexpr double usual_depth = 4096;
  static constexpr double usual_batch = 64;

  using Source = StepSource;

  static double real(int64_t value) { return static_cast<double>(value); }

  static double size_of(Coord axis, double otherwise) {
    const std::optional<int64_t> size = expected_size(axis);
    return size ? real(std::max<int64_t>(*size, 1)) : otherwise;
  }

  static double elements_of(const Axes& axes) {
    double count = 1;
    for (const Coord axis : axes)
      count *= size_of(axis, usual_batch);
    return count;
  }

  /// A tile may read an element often.
  double elements_in(const Source& source) const {
    double touched = elements_of(without(axes_of(source.load.connection("tile")), axes_));
    for (size_t i = 0; i < axes_.size(); ++i)
      touched *= source.has(i) ? std::ceil(sizes_.at(i) / real(source.block(i))) : 1;
    double held = 1;
    for (const Expr size : source.load.connection("tensor").get("sizes").exprs())
      held *= real(expected_value(size).value_or(INT32_MAX));
    return std::max(std::min(touched, held), 1.0);
  }

  void add_result(Op access) {
    const Coord tile = access.connection("tile");
    if (!is_in(axes_of(tile), axes_[0]))
      has_vectors_ = true;
    else if (seen_.insert(access.connection("tensor")).second)
      result_bits_.push_back(bit_size(tile.type()));
  }

  double count_along(const Tile& tile, size_t axis) const {
    const double count = sizes_.at(axis) / real(tile.at(axis));
    // Groups differ in length, and end half way through a tile on average.
    return is_grouped_.at(axis) ? std::max(count + 0.5, 1.0) : std::ceil(count);
  }
  double tiles_of(const Tile& tile) const {
    return batches_ * count_along(tile, 0) * count_along(tile, 1);
  }
  double steps_of(const Tile& tile) const { return passes_ * count_along(tile, 2); }
  /// The part of an average tile that lies inside.
  double fill_of(const Tile& tile, size_t axis) const {
    return sizes_.at(axis) / count_along(tile, axis) / real(tile.at(axis));
  }

  /// Of a step's bytes that lie inside, those that depend on one side.
  double side_bytes(const Tile& tile, size_t side) const {
    double bytes = 0;
    for (const Source& source : step_.sources())
      bytes += source.has(side) ? real(source.fetched_bytes(tile)) * fill_of(tile, side) : 0;
    return std::max(bytes, 1.0);
  }

  /// A die's workgroups share the operands of a band of tiles.
  double missed_share(const Tile& tile, double on_die, double tiles) const {
    const double together = std::min(on_die, tiles);
    const double down = count_along(tile, 0);
    const double across = count_along(tile, 1);
    const double band = real(band_for(static_cast<int64_t>(down)));
    const double rows = std::min(down, std::max(std::min(band, together), together / across));
    const double columns = std::min(across, together / rows + (together < tiles ? 0.5 : 0));
    const double a = side_bytes(tile, 0);
    const double b = side_bytes(tile, 1);
    return std::min(1.0, (rows * a + columns * b) / std::min(together, down * across) / (a + b));
  }

  double store_cost(int64_t blocks, bool is_partial) const {
    const auto [known, is_new] = store_costs_.try_emplace({blocks, is_partial}, INFINITY);
    const bool usual = is_new && is_m_along_columns(graph_, instruction_);
    const std::vector<int> bits =
        is_partial ? std::vector{bit_size(instruction_.d.type())} : result_bits_;
    for (const bool side : {usual, !usual})
      if (is_new && (side == usual || is_symmetric(instruction_)))
        known->second =
            std::min(known->second, result_rows(graph_, instruction_, side, blocks, bits).cost);
    return known->second;
  }

  double time(const Tile& tile, const Waves& waves, double splits) const {
    const double element_cycles = 7.75 * slot_; // of the epilogue, for each of a lane's sums
    const double vector_cycles = 1.75 * slot_;  // more, if it reads vectors
    const double tiles = tiles_of(tile);
    const double shared = splits > 1 ? std::fmod(tiles, machine_.units) : 0;
    const double steps = std::ceil(steps_of(tile) / splits);
    const SumStep::Loop loop = step_.loop_of(tile, waves,
                                             {tiles - shared + shared * splits, steps,
                                              side_bytes(tile, 0) + side_bytes(tile, 1),
                                              std::min(fill_of(tile, 0), fill_of(tile, 1))});
    const double area = real(tile[0] * tile[1]) * fill_of(tile, 0) * fill_of(tile, 1);
    const auto batch = [&](double count, double parts, double length) {
      if (count == 0)
        return cycle_count::Batch();
      const double workgroups = count * parts;
      const double resident = std::min(loop.resident, std::ceil(workgroups / machine_.units));
      const double on_die =
          std::ceil(std::min(workgroups, machine_.units * resident) / machine_.dies);
      return cycle_count::Batch{workgroups, resident, length, missed_share(tile, on_die, count),
                                area * (parts > 1 ? products_ : 1) *
                                    store_cost(tile[1] / waves[1] / instruction_.n, parts > 1)};
    };
    const double sums = products_ * real(tile[0] * tile[1]) / real(step_.threads_of(waves));
    const double each = element_cycles + (has_vectors_ ? vector_cycles : 0);
    const cycle_count::Work work{
        .step = loop.step,
        .batches = {batch(tiles - shared, 1, steps_of(tile)), batch(shared, splits, steps)},
        .input_bytes = input_bytes_,
        .output_bytes = tiles * area * std::reduce(result_bits_.begin(), result_bits_.end()) / 8,
        .partial_bytes = shared * splits * area * products_ * bit_size(instruction_.d.type()) / 8,
        .splits = splits,
        .epilogue_cycles = sums * each,
        .code_bytes = loop.code_bytes + sums * (splits > 1 ? 12 : 6 * each / slot_)};
    return cycle_count::Count(machine_, work).time();
  }

  Graph graph_;
  cycle_count::Machine machine_;
  MatrixInstruction instruction_;
  Axes outputs_;
  Axes summed_;
  Axes axes_; ///< rows, columns and depth
  SumStep step_;
  Value sizes_read_;
  double products_ = step_.products();
  double slot_ = real(wavesmith::vector_cycles(Target(graph_))); ///< of an instruction's issue
  std::array<double, 3> sizes_{};
  std::array<bool, 3> is_grouped_{};
  double batches_ = 1;
  double passes_ = 1; ///< along the depth, for the other summed axes
  bool knows_all_ = false;
  double input_bytes_ = 0;
  std::vector<int> result_bits_; ///< of the tensors that the epilogue moves whole tiles of
  std::set<Coord> seen_;
  bool has_vectors_ = false;
  mutable std::map<std::pair<int64_t, bool>, double> store_costs_;
};

} // namespace wavesmith
